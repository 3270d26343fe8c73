"""The size and type that all figures share, so that they go into a paper as they are."""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from io import BytesIO
from textwrap import fill
from typing import Any, Literal

import matplotlib as mpl
import matplotlib.style
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path

from fadapt.analysis.formats import one_line
from fadapt.errors import InputError

# Inches, as ICML prints them. IEEE's are a little wider, so a figure is never scaled down.
WIDTHS = {"two-column": 6.75, "one-column": 3.25}
INCHES = 3, 20
Format = Literal["pdf", "png", "svg"]
DPI = 200
SMALL = 7.5  # Points. No type is smaller.
LINE = 0.125  # Inches from one line of text to the next...
SPACING = 1.05  # ...at this line spacing.

_FAMILY = ["STIXGeneral", "DejaVu Sans"]  # Both come with Matplotlib. The first is like Times.
_EMBEDDING: Any = {"pdf.fonttype": 42, "ps.fonttype": 42}  # Publishers refuse the default, Type 3.
_UNDATED = {"pdf": {"CreationDate": None}, "svg": {"Date": None}, "png": {}}
STYLE: Any = _EMBEDDING | {
    "font.family": _FAMILY,
    "font.size": 8,
    "mathtext.fontset": "stix",
    "figure.dpi": DPI,
    "figure.titlesize": 8,
    "axes.titlesize": 8.5,
    "axes.titlepad": 3,
    "axes.titley": 1.0,  # Nothing lies above a panel, so Matplotlib need not search for room.
    "axes.labelpad": 2,
    "axes.linewidth": 0.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "lines.linewidth": 1.1,
    "lines.scale_dashes": False,  # or a thick line's gaps would not show in the legend
    "lines.markersize": 3.2,
    "lines.markeredgewidth": 0.6,
    "legend.frameon": False,
    "legend.handlelength": 3.2,
    "legend.handletextpad": 0.5,
    "legend.columnspacing": 1.2,
    "legend.labelspacing": 0.25,
    "legend.borderpad": 0.1,
    "legend.borderaxespad": 0.3,
    "svg.hashsalt": "fadapt",
    **{
        f"{axis}tick.{key}": value
        for axis in "xy"
        for key, value in {
            "labelsize": SMALL,
            "major.size": 2,
            "major.width": 0.5,
            "major.pad": 2,
        }.items()
    },
}
"""Matplotlib's settings for the report's figures."""


@contextmanager
def styled() -> Iterator[None]:
    """`STYLE`, whatever the user's own settings are."""
    with mpl.style.context(["default", STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield


def inches_of(width: str | float) -> float:
    with suppress(ValueError, TypeError):
        inches = WIDTHS.get(str(width)) or float(str(width).removesuffix("in"))
        if INCHES[0] <= inches <= INCHES[1]:
            return inches
    raise InputError(
        f"A width is {' or '.join(WIDTHS)}, or from {INCHES[0]} to {INCHES[1]} inches, "
        f"not {width!r:.60}."
    )


@cache
def length(label: str) -> float:
    """The inches that the longest line takes, at the usual size."""
    font = FontProperties(family=_FAMILY, size=STYLE["font.size"])
    sizes = (text_to_path.get_text_width_height_descent(x, font, False) for x in label.split("\n"))
    return max(size[0] for size in sizes) / 72


def text(label: str, room: float, lines: int = 5) -> str:
    """A name wrapped to `room` inches, which Matplotlib will not read as mathematics."""
    wrapped = label = one_line(label)
    letters = len(label)
    while length(wrapped) > room and letters > 4:
        letters = max(4, min(letters - 1, int(1.1 * len(label) * room / length(label))))
        wrapped = _wrapped(label, letters, lines)
        if wrapped == "…":  # A first word that is too long for a line of its own.
            wrapped = label[: letters - 1] + "…"
    return wrapped.replace("$", r"\$")


def _wrapped(label: str, letters: int, lines: int) -> str:
    """A word that is too long for a line parts at its joints, as `joint=FR_calf` does."""
    words = (re.sub("[=_+/]", "\\g<0>\t", w) if len(w) > letters else w for w in label.split(" "))
    tabs: Any = {"expand_tabs": False, "replace_whitespace": False}  # Each is a place to part.
    return fill(" ".join(words), letters, max_lines=lines, placeholder="…", **tabs).replace(
        "\t", ""
    )


class Picture(Figure):
    """A figure that embeds its fonts however it is saved, and that notebooks show unasked."""

    def savefig(self, fname: Any, **options: Any) -> None:
        # PdfPages writes its fonts when it closes, under the settings that hold then.
        with mpl.rc_context({} if isinstance(fname, PdfPages) else _EMBEDDING):
            super().savefig(fname, **options)

    def encode(self, kind: str) -> bytes:
        file = BytesIO()
        with styled():
            self.savefig(file, format=kind, metadata=_UNDATED[kind])
        return file.getvalue()

    def freeze(self) -> None:
        """Lay the figure out once, which every later save would otherwise do again."""
        with styled():
            if engine := self.get_layout_engine():
                engine.execute(self)
            self.set_layout_engine(None)

    def _repr_png_(self) -> bytes:
        return self.encode("png")

"""The look that all figures share: one colour and one marker for each algorithm."""

from collections.abc import Iterable, Sequence
from io import BytesIO
from itertools import cycle
from textwrap import fill
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, NullLocator

from fadapt.analysis.cells import ALGORITHMS, Cell, short
from fadapt.analysis.formats import one_line

# Okabe and Ito's colours for ours and Paul Tol's for plugins, both made for colour-blind readers.
COLOURS = dict(
    zip(ALGORITHMS, ["#D55E00", "#CC79A7", "#009E73", "#0072B2", "#E69F00", "#000000"], strict=True)
)
_PLUGIN_COLOURS = ["#56B4E9", "#882255", "#332288", "#999933"]
MARKERS = "osD^vP*X<>ph"
DASHES = ["-", (0, (5, 1.5)), (0, (1, 1)), (0, (5, 1.2, 1, 1.2)), (0, (3, 1, 1, 1, 1, 1))]
GREY = "#777777"
DPI = 150
BASELINES: dict[str, dict[str, Any]] = {
    "best found": {"color": "#BBBBBB", "linewidth": 2.5, "zorder": 1},
    "idle": {"color": GREY, "linewidth": 1, "linestyle": (0, (1, 2)), "zorder": 1},
}
RC: Any = {
    "font.family": ["STIXGeneral", "DejaVu Sans"],  # The first embeds four times as fast.
    "font.size": 10.5,
    "axes.titlesize": 11.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "axes.titley": 1.0,  # Nothing lies above a panel, so Matplotlib need not search for room.
    "legend.frameon": False,
    "pdf.fonttype": 42,
    "text.usetex": False,
}

Palette = dict[str, dict[str, Any]]


def palette(cells: Iterable[Cell]) -> Palette:
    """The colour and marker of each method: those of its algorithm."""
    algos = {cell.method: cell["algo"] for cell in cells}
    plugins = sorted(set(algos.values()) - COLOURS.keys())
    colours = COLOURS | dict(zip(plugins, cycle(_PLUGIN_COLOURS)))
    markers = dict(zip(colours, cycle(MARKERS)))
    return {method: {"color": colours[a], "marker": markers[a]} for method, a in algos.items()}


def text(label: str, width: int = 48) -> str:
    """A name as wrapped text that Matplotlib will not read as mathematics."""
    return fill(one_line(label), width, max_lines=4, placeholder="…").replace("$", r"\$")


def pair_labels(pairs: Sequence[tuple[str, str]]) -> list[str]:
    """`a vs b` for each pair of methods, without the qualifiers that all of them share."""
    shared = set.intersection(*(set(name.split(", ")[1:]) for pair in pairs for name in pair))
    return [
        " vs ".join(", ".join(p for p in name.split(", ") if p not in shared) for name in pair)
        for pair in pairs
    ]


class Picture(Figure):
    """A figure that notebooks show without pyplot."""

    def encode(self, kind: str) -> bytes:
        file = BytesIO()
        options: Any = {"metadata": {"CreationDate": None}} if kind == "pdf" else {}
        self.savefig(file, format=kind, dpi=DPI, **options)
        return file.getvalue()

    def freeze(self) -> None:
        """Lay the figure out once, which every later save would otherwise do again."""
        self.set_dpi(DPI)
        if engine := self.get_layout_engine():
            engine.execute(self)
        self.set_layout_engine(None)

    def _repr_png_(self) -> bytes:
        return self.encode("png")


def grid(
    count: int, columns: int, size: tuple[float, float], margin: tuple[float, float], **shared: Any
) -> tuple[Picture, list[Axes]]:
    """`count` panels of `size` inches each, with `margin` more for labels and the legend."""
    columns = min(columns, count)
    rows = -(-count // columns)
    inches = max(6, columns * size[0] + margin[0]), rows * size[1] + margin[1]
    figure = Picture(figsize=inches, layout="constrained")
    axes = list(figure.subplots(rows, columns, squeeze=False, **shared).flat)
    for spare in axes[count:]:
        spare.remove()
    return figure, axes[:count]


def legend(figure: Figure, entries: dict[str, Artist]) -> None:
    """A legend below the panels, which makes the figure taller by what it needs."""
    if not entries:
        return
    labels: Sequence[str] = [text(label, 64) for label in entries]
    longest = max(len(line) for label in labels for line in label.splitlines())
    columns = max(1, int(figure.get_figwidth() / (0.064 * longest + 0.7)))
    lines = -(-sum(label.count("\n") + 1 for label in labels) // columns)
    figure.set_figheight(figure.get_figheight() + 0.2 * lines)
    figure.legend(
        entries.values(), labels, loc="outside lower center", ncols=columns, handlelength=3
    )


def decades(floor: float, top: float, most: int) -> list[float]:
    """At most `most` evenly spaced powers of ten, from the last under `top` down to `floor`."""
    powers = floor * 10 ** np.arange(np.floor(np.log10(top / floor)), -1, -1)
    return list(powers[:: -(-len(powers) // most)])


def plain_ticks(axis: Axis) -> None:
    """20k in place of 20000 or 2 x 10^4."""
    axis.set_major_formatter(FuncFormatter(lambda value, _: short(round(value, 9))))
    axis.set_minor_locator(NullLocator())


def rows_grid(
    titles: Sequence[str], labels: Sequence[str], **shared: Any
) -> tuple[Picture, list[Axes]]:
    """A panel for each title, side by side, with one labelled row for each of `labels`."""
    count = len(titles)
    headings = [text(title, 22 if count > 3 else 32) for title in titles]
    top = 0.2 * max(heading.count("\n") for heading in headings)
    wrapped = [text(label, 56) for label in labels]
    lines = [label.splitlines() for label in wrapped]
    height = len(labels) * (0.06 + 0.15 * max(map(len, lines)))
    margin = 0.3 + 0.068 * max(len(line) for label in lines for line in label)
    width = 1.9 if count > 3 else 2.8
    figure, panels = grid(count, count, (width, height), (margin, 1.1 + top), **shared)
    for axes, heading in zip(panels, headings, strict=True):
        axes.set_title(heading)
        axes.set(ylim=(len(labels) - 0.4, -0.6), yticks=[])
        axes.spines["left"].set_visible(False)
        stripes = [(row - 0.5, row + 0.5) for row in range(0, len(labels), 2)]
        boxes = [[(0, top), (1, top), (1, bottom), (0, bottom)] for top, bottom in stripes]
        shade = PolyCollection(
            boxes, color="#F3F3F3", zorder=0, transform=axes.get_yaxis_transform()
        )
        axes.add_collection(shade, autolim=False)
    panels[0].set_yticks(range(len(labels)), wrapped)
    panels[0].tick_params(axis="y", length=0)
    return figure, panels

"""The figures' files. Drawing is most of a report's work, so unchanged ones are used again."""

import json
import pickle
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

import matplotlib as mpl

from fadapt.analysis.plots.style import WIDTHS, inches_of
from fadapt.analysis.study import Study

STAMPS = "figures.json"


def figure_path(name: str, width: str, suffix: str) -> str:
    """Where a figure lies in the report. Widths other than two columns have a folder each."""
    folder = width if width in WIDTHS else f"{inches_of(width):g}in"
    return f"figures/{folder}/{name}.{suffix}".replace("figures/two-column/", "figures/")


class Drawings:
    """A file's stamp is a digest of its contents, all that it was drawn from, and the code."""

    def __init__(self, study: Study) -> None:
        self.study, (first, *others) = study, study.config.widths
        formats = study.config.formats
        # The page shows the first width as a PNG, whatever the formats.
        self.formats = {first: tuple(dict.fromkeys([*formats, "png"]))}
        self.formats |= dict.fromkeys(others, formats)
        sources = (file.read_bytes() for file in sorted(Path(__file__).parent.rglob("*.py")))
        self._code = sha256(b"".join([*sources, mpl.__version__.encode()])).digest()
        self.stamps: dict[str, str] = {}
        self._earlier: dict[str, str] = {}
        with suppress(OSError, ValueError, TypeError):
            self._earlier = dict(json.loads((study.report / STAMPS).read_bytes()))

    def files(self, name: str) -> dict[str, bytes]:
        """One figure in every width and format, by its paths in the report."""
        # Pickling only turns the drawing's arguments into bytes. Nothing is ever unpickled.
        recipe = sha256(self._code + pickle.dumps(self.study.plots[name].make)).digest()
        made: dict[str, bytes] = {}
        for width, formats in self.formats.items():
            paths = {kind: figure_path(name, width, kind) for kind in formats}
            kept = {kind: self._unchanged(path, recipe) for kind, path in paths.items()}
            if not all(kept.values()):
                figure = self.study.figure(name, width)
                figure.freeze()
                kept = {kind: contents or figure.encode(kind) for kind, contents in kept.items()}
            made |= {paths[kind]: contents for kind, contents in kept.items()}
        self.stamps |= {path: _stamp(recipe, contents) for path, contents in made.items()}
        return made

    def _unchanged(self, path: str, recipe: bytes) -> bytes:
        """The file as the last report wrote it, or nothing if it must be drawn."""
        with suppress(OSError):
            contents = (self.study.report / path).read_bytes()
            if _stamp(recipe, contents) == self._earlier.get(path):
                return contents
        return b""


def _stamp(recipe: bytes, contents: bytes) -> str:
    return sha256(recipe + contents).hexdigest()[:16]

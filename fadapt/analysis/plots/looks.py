"""How methods are told apart: by colour, and without it by dashes and markers."""

from collections.abc import Iterable
from itertools import cycle
from typing import Any

from fadapt.analysis.cells import ALGORITHMS, Cell, method_position

# All eight stay apart for colour-blind readers, and the algorithms' six also in their lightness.
PALETTE = ["#B43800", "#F0B428", "#EE77AE", "#0B4495", "#00935F", "#000000", "#5BC3FC", "#7A1F4D"]
COLOURS = dict(zip(ALGORITHMS, PALETTE, strict=False))
_SPARES = (3, 0, 7, 5, 4, 2, 6, 1)  # The order in which further methods get a free colour.
MARKERS = "osD^vPX*<phd"
DASHES = [
    "-",
    (0, (6, 2.5)),
    (0, (1.1, 1.2)),
    (0, (3.2, 1.6)),
    (0, (4.5, 1.5, 1.1, 1.5)),
    (0, (9, 1.8, 2, 1.8)),
    (0, (3, 1.2, 1.1, 1.2, 1.1, 1.2)),
    (0, (1.1, 1, 1.1, 2.8)),
]
GREY = "#777777"
BASELINES: dict[str, dict[str, Any]] = {
    "best found": {"color": "#CCCCCC", "linewidth": 2, "zorder": 1},
    "idle": {"color": GREY, "linewidth": 0.7, "linestyle": (0, (0.7, 2)), "zorder": 1},
}
HOLLOW: dict[str, Any] = {"markerfacecolor": "white"}
FROZEN: dict[str, Any] = HOLLOW | {"marker": ">", "markersize": 4, "linestyle": ""}

Looks = dict[str, dict[str, Any]]
"""Each method's arguments for `Axes.plot`."""


class Palette:
    """The first method of an algorithm has that algorithm's look, in every report."""

    def __init__(self, cells: Iterable[Cell]) -> None:
        ordered = sorted(cells, key=method_position)
        self.methods = {cell.method: (cell["algo"], cell.colour) for cell in ordered}

    def looks(self, methods: Iterable[str]) -> Looks:
        """For one figure. While there are colours for all, a method has one look throughout."""
        wanted = set(methods)
        few = len(self.methods) <= len(PALETTE)
        looks = _assign({name: it for name, it in self.methods.items() if few or name in wanted})
        return {name: look for name, look in looks.items() if name in wanted}


def _assign(methods: dict[str, tuple[str, str]]) -> Looks:
    """`methods` gives each one's algorithm, and the colour that the user chose for it, if any."""
    algos = dict.fromkeys(algo for algo, _ in methods.values())
    own = {algo: ALGORITHMS.index(algo) for algo in algos if algo in ALGORITHMS}
    spares = cycle([index for index in _SPARES if index not in own.values()])
    own |= {algo: next(spares) for algo in algos if algo not in own}
    looks, seen = {}, set()
    for position, (method, (algo, chosen)) in enumerate(methods.items()):
        if len(methods) > len(PALETTE):  # Too many for a colour each: they share the algorithm's.
            colour, shape = own[algo], position
        else:
            colour = shape = next(spares) if algo in seen else own[algo]
        seen.add(algo)
        looks[method] = {
            "color": chosen or PALETTE[colour],
            "marker": MARKERS[shape % len(MARKERS)],
            "linestyle": DASHES[shape % len(DASHES)],
            "linewidth": 1.1 if shape // len(DASHES) % 2 == 0 else 1.9,
        }
    return looks

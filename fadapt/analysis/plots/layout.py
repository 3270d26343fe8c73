"""Fitting panels, their labels and a legend into a given width. Lengths are in inches."""

from collections.abc import Sequence
from math import ceil
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.collections import PolyCollection
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, NullLocator

from fadapt.analysis.cells import short
from fadapt.analysis.plots.style import LINE, SPACING, Picture, length, text

Legend = dict[str, Artist]
TALLEST = 7.5  # Panels, with a legend and a caption still to fit on the page.
_HANDLE = 0.55  # What a legend's entry takes, besides its text.


class Grid:
    """A panel for each title, in rows as even as they can be.

    Each is `narrowest` at least, after `margin` is taken from the width for the labels on the left.
    """

    def __init__(
        self, titles: Sequence[str], width: float, narrowest: float, margin: float = 0
    ) -> None:
        self.rows = ceil(len(titles) / max(1, int((width - margin) / narrowest)))
        self.columns = ceil(len(titles) / self.rows)
        self.width, self.each = width, (width - margin) / self.columns
        self.titles = titles

    def make(self, height: float, room: float, **shared: Any) -> tuple[Picture, list[Axes]]:
        """Panels of that `height`, with titles wrapped to `room`."""
        titles = [text(title, 0.94 * room) for title in self.titles]
        around = 0.3 + LINE * max(map(lines, titles))
        figure = Picture(figsize=(self.width, self.rows * (height + around)), layout="constrained")
        panels = list(figure.subplots(self.rows, self.columns, squeeze=False, **shared).flat)
        for spare in panels[len(titles) :]:
            spare.remove()
        for axes, title in zip(panels, titles, strict=False):
            axes.set_title(title, linespacing=SPACING)
            axes.tick_params(labelbottom=True)
        return figure, panels[: len(titles)]

    def label(self, figure: Picture, labels: Sequence[str], room: float) -> None:
        """Name each panel's x axis, unless the one below it says the same."""
        wrapped = [text(label, room) for label in labels]
        below = [*wrapped[self.columns :], *[None] * self.columns]
        for axes, label, next_one in zip(figure.axes, wrapped, below, strict=False):
            axes.set_xlabel("" if label == next_one else label, linespacing=SPACING)
        grow(figure, LINE * max(map(lines, wrapped)))


def lines(label: str) -> int:
    return label.count("\n") + 1 if label else 0


def grow(figure: Picture, inches: float) -> None:
    figure.set_figheight(figure.get_figheight() + inches)


def rows_grid(
    titles: Sequence[str], labels: Sequence[str], width: float, notes: float = 0, **shared: Any
) -> tuple[Grid, Picture, list[Axes], Legend]:
    """Panels with a row for each of `labels`, and `notes` inches free on the right of each.

    Where the labels would make it taller than a page, rows are numbered, and the legend names them.
    """

    def fitted(wrapped: list[str]) -> tuple[Grid, float]:
        grid = Grid(titles, width, 0.9 + notes, margin=0.05 + max(map(length, wrapped)))
        return grid, len(wrapped) * (0.012 + 0.118 * max(map(lines, wrapped)))

    wrapped, key = [text(label, 0.42 * width) for label in labels], Legend()
    grid, height = fitted(wrapped)
    if grid.rows * (height + 0.45) > TALLEST and (grid.rows > 1 or max(map(lines, wrapped)) > 1):
        wrapped = [str(number + 1) for number in range(len(labels))]
        key = {f"{n + 1}: {label}": Line2D([], [], linestyle="") for n, label in enumerate(labels)}
        grid, height = fitted(wrapped)
    figure, panels = grid.make(height + 0.03, grid.each - notes - 0.1, **shared)
    stripes = [(row - 0.5, row + 0.5) for row in range(0, len(labels), 2)]
    boxes = [[(0, top), (1, top), (1, bottom), (0, bottom)] for top, bottom in stripes]
    for axes in panels:
        axes.set(ylim=(len(labels) - 0.4, -0.6), yticks=[])
        axes.spines["left"].set_visible(False)
        across = axes.get_yaxis_transform()
        shade = PolyCollection(boxes, color="#F3F3F3", linewidth=0, zorder=0, transform=across)
        axes.add_collection(shade, autolim=False)
    for axes in panels[:: grid.columns]:
        axes.set_yticks(range(len(labels)), wrapped, va="center", linespacing=SPACING)
        axes.tick_params(axis="y", length=0, pad=3.5)
    return grid, figure, panels, key


def legend(figure: Picture, entries: Legend) -> None:
    """Below the panels, in as few rows as fit. The figure grows by what it needs."""
    if not entries:
        return
    room = 0.96 * figure.get_figwidth()
    labels = [text(label, room - _HANDLE) for label in entries]
    for rows in range(1, len(labels) + 1):
        columns = np.array_split(labels, ceil(len(labels) / rows))
        if sum(_HANDLE + max(map(length, column)) for column in columns) <= room:
            break
    grow(figure, 0.05 + max(sum(0.02 + LINE * lines(x) for x in column) for column in columns))
    made = figure.legend(entries.values(), labels, loc="outside lower center", ncols=len(columns))
    for label in (label for label in made.texts if lines(label.get_text()) > 1):
        label.set_linespacing(SPACING)


def pair_labels(pairs: Sequence[tuple[str, str]]) -> list[str]:
    """`a vs b` for each pair of methods, without the qualifiers that all of them share."""
    shared = set.intersection(*(set(name.split(", ")[1:]) for pair in pairs for name in pair))
    return [
        " vs ".join(", ".join(p for p in name.split(", ") if p not in shared) for name in pair)
        for pair in pairs
    ]


def decades(floor: float, top: float, most: int) -> list[float]:
    """At most `most` evenly spaced powers of ten, from the last under `top` down to `floor`."""
    powers = floor * 10 ** np.arange(np.floor(np.log10(top / floor)), -1, -1)
    return list(powers[:: -(-len(powers) // most)])


def ticks_in(inches: float) -> int:
    """How many numbers an x axis has room for."""
    return int(np.clip(inches / 0.36, 2, 7))


def plain_ticks(axis: Axis) -> None:
    """20k in place of 20000 or 2 x 10^4."""
    axis.set_major_formatter(FuncFormatter(lambda x, _: short(round(x, 9)).replace("-", "−")))
    axis.set_minor_locator(NullLocator())

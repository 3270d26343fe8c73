"""Figures with a row for each method: an estimate as a dot, and its interval as a line."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from fadapt.analysis.plots import layout
from fadapt.analysis.plots.looks import BASELINES, FROZEN, GREY, HOLLOW, Looks
from fadapt.analysis.plots.style import SMALL, Picture, length

MOST_ROWS = 40
_BAR: dict[str, Any] = {"linestyle": "-", "linewidth": 1.1, "markersize": 3.8}
_HEAD = ("robot", "fault", "faults", "method", "versus", "hardware", "seeds", "failed")


@dataclass(frozen=True)
class Dots:
    """How to draw one column of a table."""

    column: str
    label: str
    wide: bool = False  # Whether values are never negative, and may span powers of ten.
    frozen: str | None = None  # The column of the frozen policy's value.
    never: str | None = None  # The column that counts the seeds that never got there.
    # Vertical lines: the name of a baseline, and a number or a column.
    lines: dict[str, float | str] = field(default_factory=dict)
    even: float | None = None  # The value that means no difference.
    unit: bool = False  # Whether the axis runs from 0 to 1, whatever the values.

    def data(self, table: pd.DataFrame) -> pd.DataFrame:
        """The columns of `table` that name a row, or that are drawn."""
        drawn = [self.column + end for end in ("", "_low", "_high", "_seeds")]
        wanted = [*_HEAD, *drawn, self.frozen, self.never, *self.lines.values()]
        return table[[name for name in table if name in wanted]]


def draw(
    panels: list[tuple[str, pd.DataFrame, Dots]], rows: list[str], looks: Looks, width: float
) -> Picture:
    """One panel for each title, table and column. A table's `row` column holds one of `rows`."""
    # Scores get an axis each: one fault's frozen policy would squeeze every other panel.
    same = len({dots.column for _, _, dots in panels}) == 1 and panels[0][2].wide
    cut, rows = len(rows) > MOST_ROWS, rows[:MOST_ROWS]
    records = [table[table["row"].isin(rows)].to_dict("records") for _, table, _ in panels]
    noted = zip(panels, records, strict=True)
    notes = max(length(_note(row, dots)) for (_, _, dots), shown in noted for row in shown)
    titles = [title for title, _, _ in panels]
    grid, figure, all_axes, entries = layout.rows_grid(titles, rows, width, notes, sharex=same)
    for axes, shown, (_, table, dots) in zip(all_axes, records, panels, strict=True):
        for row in shown:
            entries |= _draw_row(axes, rows.index(row["row"]), row, dots, looks[row["method"]])
        entries |= _draw_lines(axes, table, dots)
    for axes, (_, table, dots) in zip(all_axes, panels, strict=True):
        scope = pd.concat([each for _, each, _ in panels]) if same else table
        values = scope.filter(regex=f"^{dots.column}").to_numpy()
        _scale(axes, values, dots.wide, layout.ticks_in(grid.each - notes))
    grid.label(figure, [dots.label for _, _, dots in panels], grid.each - notes - 0.1)
    if cut:
        figure.suptitle(f"The first {MOST_ROWS} rows; the table has all")
    layout.legend(figure, entries)
    return figure


def _scale(axes: Axes, values: np.ndarray, wide: bool, most: int) -> None:
    """Logarithmic where that is allowed and the values span much, with room for a zero."""
    positive = values[np.isfinite(values) & (values > 0)]
    if wide and len(positive) and positive.max() > 15 * positive.min():
        floor = 10 ** np.floor(np.log10(positive.min()))
        ticks = layout.decades(floor, 1.5 * positive.max(), most)
        axes.set_xscale("symlog", linthresh=floor, linscale=0.6)
        zero = bool((values == 0).any())
        axes.set_xticks([0, *ticks] if zero else ticks)
        axes.set_xlim(-0.3 * floor if zero else 0.8 * floor, 1.5 * positive.max())
    else:
        axes.xaxis.set_major_locator(MaxNLocator(most, steps=[1, 2, 5, 10]))
        if wide:
            top = positive.max() if len(positive) else 1
            axes.set_xlim(-0.05 * top, 1.08 * top)
    if not np.isfinite(values).any():
        axes.set_xticks([])
    layout.plain_ticks(axes.xaxis)


def _note(row: dict[str, Any], dots: Dots) -> str:
    """The seeds that the dot does not stand for."""
    notes = []
    if (counted := row.get(f"{dots.column}_seeds")) is not None and counted < row["seeds"]:
        notes.append(f"{counted} of {row['seeds']} seeds")
    if dots.never and row.get(dots.never, 0) > 0:
        notes.append(f"{row[dots.never]:.0f} never")
    elif row.get("failed"):
        notes.append(f"{row['failed']} failed")
    return ", ".join(notes)


def _draw_row(
    axes: Axes, y: int, row: dict[str, Any], dots: Dots, look: dict[str, Any]
) -> layout.Legend:
    entries: layout.Legend = {}
    low, high = (row.get(f"{dots.column}_{end}", np.nan) for end in ("low", "high"))
    if np.isfinite(value := row[dots.column]):
        if row.get("seeds") == 1:
            look = look | HOLLOW
            entries["single seed"] = Line2D([], [], color=GREY, marker="o", linestyle="", **HOLLOW)
        xs = [low, value, 1e12 if high == np.inf else high]  # "Never" runs off the edge.
        axes.plot(xs, [y] * 3, markevery=[1], **look | _BAR)
    if dots.frozen and np.isfinite(row[dots.frozen]):
        axes.plot(row[dots.frozen], y, color=look["color"], zorder=1.5, **FROZEN)
        entries["frozen policy"] = Line2D([], [], color=GREY, **FROZEN)
    if note := _note(row, dots):
        axes.text(1.01, y, note, transform=axes.get_yaxis_transform(), va="center", fontsize=SMALL)
    return entries


def _draw_lines(axes: Axes, table: pd.DataFrame, dots: Dots) -> layout.Legend:
    entries: layout.Legend = {}
    for name, where in dots.lines.items():
        level = table[where].mean() if isinstance(where, str) else where
        if np.isfinite(level):
            entries[name] = axes.axvline(level, **BASELINES[name])
    if dots.unit:
        axes.set_xlim(-0.05, 1.05)
    if dots.even is not None:
        axes.axvline(dots.even, color=GREY, linewidth=0.5, zorder=1)
    return entries

"""Figures with a row for each method: an estimate as a dot, and its interval as a line."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from fadapt.analysis import style
from fadapt.analysis.style import BASELINES, GREY, Palette, Picture, text

MOST_ROWS = 40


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


def draw(
    panels: list[tuple[str, pd.DataFrame, Dots]], rows: list[str], palette: Palette
) -> Picture:
    """One panel for each title, table and column. A table's `row` column holds one of `rows`."""
    # Scores get an axis each: one fault's frozen policy would squeeze every other panel.
    same = len({dots.column for _, _, dots in panels}) == 1 and panels[0][2].wide
    cut, rows = len(rows) > MOST_ROWS, rows[:MOST_ROWS]
    figure, all_axes = style.rows_grid([title for title, _, _ in panels], rows, sharex=same)
    entries: dict[str, Artist] = {}
    for axes, (_, table, dots) in zip(all_axes, panels, strict=True):
        shown = table[table["row"].isin(rows)]
        entries |= _panel(axes, shown, dots, [rows.index(row) for row in shown["row"]], palette)
        axes.set_xlabel(text(dots.label, 26 if len(panels) > 3 else 40))
    for axes, (_, table, dots) in zip(all_axes, panels, strict=True):
        scope = pd.concat([each for _, each, _ in panels]) if same else table
        _scale(axes, scope.filter(regex=f"^{dots.column}").to_numpy(), dots.wide)
    if cut:
        figure.suptitle(f"The first {MOST_ROWS} rows; the table has all")
    style.legend(figure, entries)
    return figure


def _scale(axes: Axes, values: np.ndarray, wide: bool) -> None:
    """Logarithmic where that is allowed and the values span much, with room for a zero."""
    positive = values[np.isfinite(values) & (values > 0)]
    if wide and len(positive) and positive.max() > 15 * positive.min():
        floor = 10 ** np.floor(np.log10(positive.min()))
        ticks = style.decades(floor, 1.5 * positive.max(), most=4)
        axes.set_xscale("symlog", linthresh=floor, linscale=0.6)
        zero = bool((values == 0).any())
        axes.set_xticks([0, *ticks] if zero else ticks)
        axes.set_xlim(-0.3 * floor if zero else 0.8 * floor, 1.5 * positive.max())
    else:
        axes.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
        if wide:
            top = positive.max() if len(positive) else 1
            axes.set_xlim(-0.05 * top, 1.08 * top)
    style.plain_ticks(axes.xaxis)


def _panel(
    axes: Axes, table: pd.DataFrame, dots: Dots, ys: list[int], palette: Palette
) -> dict[str, Artist]:
    entries: dict[str, Artist] = {}
    edge = axes.get_yaxis_transform()
    for y, row in zip(ys, table.to_dict("records"), strict=True):
        look, value = palette[row["method"]], row[dots.column]
        low, high = (row.get(f"{dots.column}_{end}", np.nan) for end in ("low", "high"))
        if np.isfinite(value):
            # An interval that reaches "never" runs off the edge.
            axes.plot([low, 1e12 if high == np.inf else high], [y, y], color=look["color"])
            axes.plot(value, y, markersize=5, **look)
        if dots.frozen and np.isfinite(row[dots.frozen]):
            tick: Any = {
                "marker": ">",
                "markerfacecolor": "white",
                "markersize": 5,
                "linestyle": "",
            }
            axes.plot(row[dots.frozen], y, color=look["color"], zorder=1.5, **tick)
            entries["frozen policy"] = Line2D([], [], color=GREY, **tick)
        notes = []
        if (counted := row.get(f"{dots.column}_seeds")) is not None and counted < row["seeds"]:
            notes.append(f"{counted} of {row['seeds']} seeds")
        elif row.get("seeds") == 1:
            notes.append("1 seed")
        if dots.never and row[dots.never] > 0:
            notes.append(f"{row[dots.never]:.0f} never")
        elif row.get("failed"):
            notes.append(f"{row['failed']} failed")
        if notes:
            axes.text(1.01, y, ", ".join(notes), transform=edge, va="center", fontsize=8.5)
    for name, where in dots.lines.items():
        level = table[where].mean() if isinstance(where, str) else where
        if np.isfinite(level):
            entries[name] = axes.axvline(level, **BASELINES[name])
    if dots.unit:
        axes.set_xlim(-0.04, 1.04)
    if dots.even is not None:
        axes.axvline(dots.even, color=GREY, linewidth=0.6, zorder=1)
    return entries

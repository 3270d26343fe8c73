"""Figures made of lines: against steps, or against severity."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from fadapt.analysis.cells import Cell, group, method_position
from fadapt.analysis.plots import layout
from fadapt.analysis.plots.layout import Grid, Legend
from fadapt.analysis.plots.looks import BASELINES, FROZEN, GREY, HOLLOW, Looks, Palette
from fadapt.analysis.plots.style import Picture
from fadapt.analysis.statistics import mean, mean_band

MOST_LINES = 12


def _panels(
    titles: Sequence[str], width: float, looks: Looks
) -> tuple[Grid, Picture, list[Axes], Legend]:
    grid = Grid(titles, width, narrowest=1.55)
    figure, panels = grid.make(np.clip(0.55 * grid.each, 0.95, 2), grid.each - 0.35)
    for axes in panels:
        axes.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
        layout.plain_ticks(axes.yaxis)
    return grid, figure, panels, {name: Line2D([], [], **look) for name, look in looks.items()}


def _steps_axis(axes: Axes, budgets: Sequence[float], first: float, inches: float) -> str:
    """Logarithmic, from the `first` evaluation on, where budgets differ by more than five times.

    Returns the axis's label.
    """
    ticks = layout.ticks_in(inches)
    if log := max(budgets) > 5 * min(budgets):
        floor = 10 ** np.floor(np.log10(max(1, first)))
        axes.set_xscale("symlog", linthresh=floor, linscale=0.6 if ticks > 3 else 1)
        axes.set_xticks([0, *layout.decades(floor, max(budgets), ticks)])
    else:
        axes.xaxis.set_major_locator(MaxNLocator(ticks, steps=[1, 2, 5, 10], integer=True))
    axes.set_xlim(0, max(budgets) * (1.15 if log else 1.03))
    layout.plain_ticks(axes.xaxis)
    return "steps (log scale)" if log else "steps"


def curves(cells: Sequence[Cell], kind: str, palette: Palette, width: float) -> Picture:
    """A panel for each task: of the return, or for `fall-curves` of the share of falls.

    For `transfer`, learning from scratch is the grey background.
    """
    tasks = group(cells, lambda cell: cell.panel)
    best = {title: sorted(task, key=_level)[-MOST_LINES:] for title, task in tasks.items()}
    looks = palette.looks(cell.method for task in best.values() for cell in task)
    for cell in cells:
        if kind == "transfer" and cell["transfer"] == "none" and cell.method in looks:
            looks[cell.method] |= {"color": cell.colour or GREY}
    cut = {t: f" (best {MOST_LINES} of {len(c)})" for t, c in tasks.items() if len(c) > MOST_LINES}
    grid, figure, panels, entries = _panels([t + cut.get(t, "") for t in tasks], width, looks)
    labels = []
    for axes, task in zip(panels, best.values(), strict=True):
        evaluated = [run.curve.steps for cell in task for run in cell.runs if run.curve]
        first = min((steps[1] for steps in evaluated if len(steps) > 1), default=1)
        labels.append(_steps_axis(axes, [cell["steps"] for cell in task], first, grid.each - 0.3))
        for cell in sorted(task, key=method_position):
            if kind == "fall-curves":
                entries |= _draw_mean(axes, *cell.series("falls"), looks[cell.method], (0, 1))
            else:
                entries |= _draw_cell(axes, cell, looks[cell.method])
        if kind == "fall-curves":
            axes.set_ylim(-0.03, 1.03)
        else:
            entries |= _draw_task(axes, task)
    for axes in panels[:: grid.columns]:
        axes.set_ylabel("share of falls" if kind == "fall-curves" else "return")
    real = "real " if any(cell.in_twin for cell in cells) else ""
    grid.label(figure, [real + label for label in labels], grid.each)
    layout.legend(figure, entries)
    return figure


def _level(cell: Cell) -> float:
    return np.nan_to_num(mean(cell.values["asymptote"]).value, nan=-np.inf, neginf=-np.inf)


def _draw_task(axes: Axes, task: Sequence[Cell]) -> Legend:
    """Draws what a panel's methods share, sets its axes, and returns the legend entries."""
    entries: Legend = {}
    idle, best = task[0].along
    curves = [run.curve for cell in task for run in cell.runs if run.curve]
    means = [cell.curves[1].mean(axis=0) for cell in task if len(cell.curves[0])]
    if means and min(map(np.min, means)) > (idle + max(map(np.max, means))) / 2:
        idle = np.nan  # So far below every curve that it would only squeeze them.
    for name, level in (("best found", best), ("idle", idle)):
        if np.isfinite(level):
            entries[name] = axes.axhline(level, **BASELINES[name])
    if task[0].scheduled:
        steps, _, severity, _ = max(curves, key=lambda curve: curve.steps[-1])
        entries["severity (full at the top)"] = axes.fill_between(
            steps, severity, color="#EEEEEE", zorder=0, transform=axes.get_xaxis_transform()
        )
    # An untrained policy is far below idle, and would squeeze the part that matters.
    starts = [
        cell.curves[1][:, 0].mean() for cell in task if cell.keeps_policy and len(cell.curves[0])
    ]
    ends = np.array(
        [idle, best, *map(_level, task), *starts, *map(np.max, means), *(m[-1] for m in means)]
    )
    ends = ends[np.isfinite(ends)]
    if means and np.isfinite(idle) and (span := np.ptp(ends)):
        low, high = axes.get_ylim()
        axes.set_ylim(max(low, ends.min() - 0.3 * span), min(high, ends.max() + 0.08 * span))
    return entries


def _parted(axes: Axes, *columns: np.ndarray) -> list[np.ndarray]:
    """A gap after step 0 on a log axis, where a line would show learning that nobody measured."""
    log = axes.get_xscale() != "linear"
    return [np.insert(column, 1, np.nan) if log else column for column in columns]


def _draw_mean(
    axes: Axes,
    steps: np.ndarray,
    values: np.ndarray,
    look: dict[str, Any],
    bounds: tuple[float, float] = (-np.inf, np.inf),
) -> Legend:
    """The mean over the seeds that have `values`, with its interval."""
    entries: Legend = {}
    if not len(values := values[~np.isnan(values).any(axis=1)]):
        return entries
    steps, centre, low, high = _parted(axes, steps, *mean_band(values).clip(*bounds))
    if len(values) == 1:
        look = look | HOLLOW
        entries["single seed"] = Line2D([], [], color=GREY, marker="o", linestyle="", **HOLLOW)
    marks = np.unique(np.linspace(0, len(steps) - 1, 4).astype(int)[1:]).tolist()
    marks += [0, 2] if np.isnan(steps).any() else []  # The gap's two ends.
    axes.plot(steps, centre, markevery=marks, **look)
    axes.fill_between(steps, low, high, color=look["color"], alpha=0.15, linewidth=0)
    return entries


def _draw_cell(axes: Axes, cell: Cell, look: dict[str, Any]) -> Legend:
    """Draws one method on one task, and returns the legend entries that this calls for."""
    colour, entries = look["color"], _draw_mean(axes, *cell.curves, look)
    for run in cell.runs:
        if run.curve and run.status != "finished":
            marker, name = ("x", "failed") if run.status == "failed" else ("|", "unfinished")
            thin: Any = {"linewidth": 0.4, "marker": marker, "markersize": 4}
            line = _parted(axes, *run.curve[:2])
            axes.plot(*line, color=colour, markevery=[-1], alpha=0.7, **thin)
            entries[f"{name} seed"] = Line2D([], [], color=GREY, **thin)
    if not len(cell.curves[0]):
        return entries
    dashed: Any = {"linewidth": 0.35, "linestyle": (0, (3, 3))}
    axes.axhline(_level(cell), color=colour, zorder=1.5, **dashed)
    entries["asymptote"] = Line2D([], [], color=GREY, **dashed)
    if cell.keeps_policy and not cell.scheduled and not cell.healthy:
        start = cell.curves[1][:, 0].mean()
        axes.plot(0, start, color=colour, clip_on=False, in_layout=False, zorder=5, **FROZEN)
        entries["frozen policy"] = Line2D([], [], color=GREY, **FROZEN)
    return entries


def severity(table: pd.DataFrame, name: str, palette: Palette, width: float) -> Picture:
    """One sweep's score (where there is one) and return against the fault's severity."""
    swept = table.groupby("method", sort=False).filter(lambda rows: len(rows) > 1)
    table = swept if len(swept) else table
    leaders = table.groupby("method", sort=False)["final_return"].mean().nlargest(MOST_LINES)
    table = table[table["method"].isin(leaders.index)]
    looks = palette.looks(table["method"])
    plots = [("final_return", "frozen_return", "final return (mean)")]
    if table["score"].notna().any():
        plots.insert(0, ("score", "frozen_score", "final score (IQM)"))
    grid, figure, panels, entries = _panels([""] * len(plots), width, looks)
    faint: Any = HOLLOW | {"linewidth": 0.5}
    for axes, (column, frozen, label) in zip(panels, plots, strict=True):
        for method, rows in table.groupby("method", sort=False):
            x, look = rows["severity"], looks[method]
            axes.plot(x, rows[column], **look)
            axes.vlines(x, rows[f"{column}_low"], rows[f"{column}_high"], color=look["color"])
            if rows[frozen].notna().any():
                axes.plot(x, rows[frozen], **look | faint)
                entries["frozen policy"] = Line2D([], [], color=GREY, marker="o", **faint)
        levels = table.drop_duplicates("severity").sort_values("severity")
        for baseline, key, score in (("best found", "best", 1), ("idle", "idle", 0)):
            if levels[key].notna().any():
                y = np.full(len(levels), score) if column == "score" else levels[key]
                (entries[baseline],) = axes.plot(levels["severity"], y, **BASELINES[baseline])
        axes.set_ylabel(label)
    grid.label(figure, [f"severity of {name}"] * len(plots), grid.each - 0.4)
    layout.legend(figure, entries)
    return figure


def t_tests(points: pd.DataFrame, palette: Palette, width: float) -> Picture:
    """A row for each pair and a mark for each test: the winner's, where there is one."""
    pairs = list(dict.fromkeys(zip(points["method"], points["versus"], strict=True)))
    tasks = dict(list(points.groupby("panel", sort=False)))
    grid, figure, panels, key = layout.rows_grid(list(tasks), layout.pair_labels(pairs), width)
    looks = palette.looks(method for pair in pairs for method in pair)
    dots: Any = {"linestyle": "", "marker": ".", "markersize": 1.5, "color": "#999999"}
    labels, winners = [], dict[str, Any]()
    for axes, rows in zip(panels, tasks.values(), strict=True):
        met = zip(rows["method"], rows["versus"], strict=True)
        x, y = rows["step"].to_numpy(), np.array([pairs.index(pair) for pair in met])
        winner = np.where(rows["difference"] > 0, rows["method"], rows["versus"])
        decided = (rows["adjusted_p"] < 0.05).to_numpy()
        axes.plot(x[~decided], y[~decided], **dots)
        for method in dict.fromkeys(winner[decided]):
            won = decided & (winner == method)
            look: Any = looks[method] | {"linestyle": "", "markersize": 2.4, "clip_on": False}
            (winners[method],) = axes.plot(x[won], y[won], in_layout=False, **look)
        ends = list(rows.groupby(y)["step"].max())
        labels.append(_steps_axis(axes, ends, x[x > 0].min(), grid.each - 0.1))
    grid.label(figure, labels, grid.each - 0.1)
    entries = key | {f"{method} is ahead": winners[method] for method in looks if method in winners}
    layout.legend(figure, entries | {"no significant difference": Line2D([], [], **dots)})
    return figure

"""Figures made of lines: against steps, or against severity."""

from collections import Counter
from collections.abc import Sequence
from itertools import chain, cycle
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from fadapt.analysis import style
from fadapt.analysis.cells import Cell, group, method_position
from fadapt.analysis.statistics import mean, mean_band
from fadapt.analysis.style import BASELINES, DASHES, GREY, Palette, Picture, text

MOST_LINES = 12


def _panels(count: int, **shared: Any) -> tuple[Picture, list[Axes]]:
    size = (3.7, 2.9) if count > 1 else (6, 3.6)
    return style.grid(count, 2 if count == 4 else 3, size, (0.2, 0.4), **shared)


def _looks(methods: Sequence[str], palette: Palette) -> Palette:
    """Methods of one algorithm share its colour, and differ in their dashes."""
    looks, used = {}, Counter[str]()
    for method in dict.fromkeys(methods):
        colour = palette[method]["color"]
        dashes = DASHES[used[colour] % len(DASHES)]
        width = 1.5 + used[colour] // len(DASHES)
        looks[method] = palette[method] | {"linestyle": dashes, "linewidth": width, "markersize": 4}
        used[colour] += 1
    return looks


def _steps_axis(axes: Axes, budgets: Sequence[float], first: float, ticks: int = 6) -> None:
    """Logarithmic, from the `first` evaluation on, where budgets differ by more than five times."""
    if max(budgets) > 5 * min(budgets):
        floor = 10 ** np.floor(np.log10(first))
        axes.set_xscale("symlog", linthresh=floor, linscale=0.6)
        axes.set_xticks([0, *style.decades(floor, max(budgets), most=ticks)])
        axes.set_xlabel("steps (log scale)")
    else:
        axes.xaxis.set_major_locator(MaxNLocator(ticks, steps=[1, 2, 5, 10], integer=True))
        axes.set_xlabel("steps")
    axes.set_xlim(0, max(budgets) * 1.03)
    style.plain_ticks(axes.xaxis)


def learning_curves(cells: Sequence[Cell], palette: Palette, transfers: bool = False) -> Picture:
    """A panel for each fault. With `transfers`, learning from scratch is the grey background."""
    tasks = group(cells, lambda cell: cell.fault)
    levels = {
        cell: np.nan_to_num(mean(cell.values["asymptote"]).value, nan=-np.inf) for cell in cells
    }
    best = {f: sorted(t, key=lambda c: -levels[c])[:MOST_LINES] for f, t in tasks.items()}
    shown = sorted((cell for task in best.values() for cell in task), key=method_position)
    if transfers:
        scratch = [cell.method for cell in shown if cell["transfer"] == "none"]
        palette = palette | {method: {"color": GREY, "marker": ""} for method in scratch}
    looks = _looks([cell.method for cell in shown], palette)
    entries: dict[str, Artist] = {method: Line2D([], [], **look) for method, look in looks.items()}
    figure, panels = _panels(len(tasks))
    for axes, (fault, task) in zip(panels, best.items(), strict=True):
        curves = [run.curve for cell in task for run in cell.runs if run.curve]
        first = min((curve.steps[1] for curve in curves if len(curve.steps) > 1), default=1)
        _steps_axis(axes, [cell["steps"] for cell in task], max(1, first))
        for cell in sorted(task, key=method_position):
            entries |= _draw_cell(axes, cell, looks[cell.method])
        entries |= _draw_task(axes, task, [levels[cell] for cell in task])
        cut = f" (best {len(task)} of {len(tasks[fault])})" if len(task) < len(tasks[fault]) else ""
        axes.set(title=text(fault + cut, 40), ylabel="return")
    style.legend(figure, entries)
    return figure


def _draw_task(axes: Axes, task: Sequence[Cell], asymptotes: Sequence[float]) -> dict[str, Artist]:
    """Draws what a panel's methods share, sets its axes, and returns the legend entries."""
    entries: dict[str, Artist] = {}
    idle, best = task[0].along
    curves = [run.curve for cell in task for run in cell.runs if run.curve]
    means = [cell.curves[1].mean(axis=0) for cell in task if len(cell.curves[0])]
    if means and min(map(np.min, means)) > (idle + max(map(np.max, means))) / 2:
        idle = np.nan  # So far below every curve that it would only squeeze them.
    for name, level in (("best found", best), ("idle", idle)):
        if np.isfinite(level):
            entries[name] = axes.axhline(level, **BASELINES[name])
    if task[0].scheduled:
        steps, _, severity = max(curves, key=lambda curve: curve.steps[-1])
        entries["severity (full at the top)"] = axes.fill_between(
            steps, severity, color="#EEEEEE", zorder=0, transform=axes.get_xaxis_transform()
        )
    # An untrained policy is far below idle, and would squeeze the part that matters.
    starts = [
        cell.curves[1][:, 0].mean() for cell in task if cell.keeps_policy and len(cell.curves[0])
    ]
    ends = np.array(
        [idle, best, *asymptotes, *starts, *map(np.max, means), *(m[-1] for m in means)]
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


def _draw_cell(axes: Axes, cell: Cell, look: dict[str, Any]) -> dict[str, Artist]:
    """Draws one method on one task, and returns the legend entries that this calls for."""
    colour, entries = look["color"], dict[str, Artist]()
    for run in cell.runs:
        if run.curve and run.status != "finished":
            marker, name = (
                ("x", "failed seed") if run.status == "failed" else ("|", "unfinished seed")
            )
            thin: Any = {"linewidth": 0.5, "marker": marker, "markersize": 6}
            line = _parted(axes, *run.curve[:2])
            axes.plot(*line, color=colour, markevery=[-1], alpha=0.7, **thin)
            entries[name] = Line2D([], [], color=GREY, **thin)
    steps, returns = cell.curves
    if not len(steps):
        return entries
    steps, centre, low, high = _parted(axes, steps, *mean_band(returns))
    if len(returns) == 1:
        look = look | {"markerfacecolor": "white"}
        entries["single seed"] = Line2D(
            [], [], color=GREY, marker="o", markerfacecolor="white", linestyle=""
        )
    marks = np.unique(np.linspace(0, len(steps) - 1, 4).astype(int)[1:]).tolist()
    marks += [0, 2] if np.isnan(steps).any() else []  # The gap's two ends.
    axes.plot(steps, centre, markevery=marks, **look)
    axes.fill_between(steps, low, high, color=colour, alpha=0.15, linewidth=0)
    dashed: Any = {"linewidth": 0.6, "linestyle": (0, (6, 5))}
    axes.axhline(mean(cell.values["asymptote"]).value, color=colour, zorder=1.5, **dashed)
    entries["asymptote"] = Line2D([], [], color=GREY, **dashed)
    if cell.keeps_policy and not cell.scheduled and not cell.healthy:
        arrow: Any = {"marker": ">", "markersize": 7, "markerfacecolor": "white", "linestyle": ""}
        axes.plot(0, centre[0], color=colour, clip_on=False, in_layout=False, zorder=5, **arrow)
        entries["frozen policy"] = Line2D([], [], color=GREY, **arrow)
    return entries


def severity(table: pd.DataFrame, name: str, palette: Palette) -> Picture:
    """One sweep's score (where there is one) and return against the fault's severity."""
    swept = table.groupby("method", sort=False).filter(lambda rows: len(rows) > 1)
    table = swept if len(swept) else table
    leaders = table.groupby("method", sort=False)["final_return"].mean().nlargest(MOST_LINES)
    table = table[table["method"].isin(leaders.index)]
    looks = _looks(list(table["method"]), palette)
    entries: dict[str, Artist] = {method: Line2D([], [], **look) for method, look in looks.items()}
    plots = [("final_return", "frozen_return", "final return (mean)")]
    if table["score"].notna().any():
        plots.insert(0, ("score", "frozen_score", "final score (IQM)"))
    figure, panels = style.grid(len(plots), 2, (4.6, 3.2), (0.2, 0.4))
    faint: Any = {"linewidth": 0.7, "markerfacecolor": "white", "markersize": 5}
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
        axes.set(xlabel=text(f"severity of {name}"), ylabel=label)
    style.legend(figure, entries)
    return figure


def t_tests(points: pd.DataFrame, palette: Palette) -> Picture:
    """A row for each pair and a mark for each test, coloured by the winner where there is one."""
    pairs = list(dict.fromkeys(zip(points["method"], points["versus"], strict=True)))
    faults = points.groupby("fault", sort=False)
    figure, panels = style.rows_grid([fault for fault, _ in faults], style.pair_labels(pairs))
    entries: dict[str, Artist] = {}
    names, looks = {}, Palette()
    for algo, own in group(dict.fromkeys(chain(*pairs)), lambda m: m.split(", ")[0]).items():
        # Methods of one algorithm share its colour, and here differ in their markers.
        for method, marker in zip(own, cycle(style.MARKERS)):
            names[method] = algo if len(own) == 1 else method
            looks[method] = palette[method] | ({} if len(own) == 1 else {"marker": marker})
    for axes, (_, rows) in zip(panels, faults, strict=True):
        y = np.array(
            [pairs.index(pair) for pair in zip(rows["method"], rows["versus"], strict=True)]
        )
        winner = rows["method"].where(rows["difference"] > 0, rows["versus"])
        decided = (rows["adjusted_p"] < 0.05).to_numpy()
        dots: Any = {"linestyle": "", "marker": ".", "markersize": 2, "color": "#AAAAAA"}
        (entries["no significant difference"],) = axes.plot(
            rows["step"][~decided], y[~decided], **dots
        )
        for method in dict.fromkeys(winner[decided]):
            won = decided & (winner == method).to_numpy()
            look: Any = looks[method] | {"linestyle": "", "markersize": 3.5, "clip_on": False}
            (entries[f"{names[method]} is ahead"],) = axes.plot(rows["step"][won], y[won], **look)
        ends = rows.groupby(y)["step"].max()
        _steps_axis(axes, list(ends), rows["step"][rows["step"] > 0].min(), ticks=2)
    style.legend(figure, dict(sorted(entries.items())))
    return figure

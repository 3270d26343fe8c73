"""Which figures a study calls for."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, count

import matplotlib as mpl
import pandas as pd

from fadapt.analysis import dots, lines, style, tables
from fadapt.analysis.cells import Cell, group, method_position, sweeps
from fadapt.analysis.dots import Dots
from fadapt.analysis.metrics import scratch_twins
from fadapt.analysis.style import Palette, Picture

MOST_PANELS = 6
_SCORE = Dots("score", "score (IQM; idle is 0)", frozen="frozen_score", lines={"best found": 1})
_RETURN = Dots("final_return", "return (mean)", frozen="frozen_return", lines={"idle": "idle"})
_STEPS = Dots("steps_to_asymptote", "steps (median)", wide=True, never="never_settled")
_SECONDS = Dots("seconds_to_asymptote", "seconds (median)", wide=True, never="never_settled")
_RECOVERY = Dots("steps_to_recover", "steps (median)", wide=True, never="never_recovered")
_RETENTION = Dots(
    "retention", "share retained", frozen="frozen_retention", lines={"best found": "best_retention"}
)
_CHANCE = Dots("probability", "probability that the first is better", even=0.5, unit=True)
_COSTS = {
    "training time": Dots("hours_per_million_steps", "hours per million steps a seed", wide=True),
    "CPU memory": Dots("shared_cpu_peak_mb", "peak MB, shared by a stack", even=0),
    "GPU memory": Dots("shared_gpu_peak_mb", "peak MB, shared by a stack", even=0),
}
# Each kind of figure with a panel for each fault: its table, and the columns to try in turn.
_BY_FAULT = {
    "final": (tables.final, [_SCORE, _RETURN]),
    "asymptote": (tables.speed, [_STEPS]),
    "seconds": (tables.speed, [_SECONDS]),
    "retention": (tables.retention, [_RETENTION]),
    "recovery": (tables.recovery, [_RECOVERY]),
    "regret": (tables.recovery, [Dots("regret", "regret (mean)", even=0)]),
}


@dataclass(frozen=True)
class Plot:
    """A figure that can be drawn: its kind, and the robot and runs that it is about."""

    kind: str
    subject: str
    make: Callable[[], Picture]
    detail: str = ""

    def draw(self) -> Picture:
        with mpl.rc_context(style.RC):
            return self.make()


def plan(cells: Sequence[Cell], made: Mapping[str, pd.DataFrame]) -> dict[str, Plot]:
    """Each figure, under a name that is safe for a file."""
    palette = style.palette(cells)
    plots: dict[str, Plot] = {}
    for robot, own in group(cells, lambda cell: cell.robot).items():
        rows = {name: t[t["robot"] == robot] for name, t in made.items() if "robot" in t}
        featured = _featured(own)
        for plot in chain(
            _curve_plots(featured, rows.get("t_test_points"), palette),
            _fault_plots(featured, palette),
            _summary_plots(own, rows, palette),
        ):
            subject = _join(robot, plot.subject)
            stem = re.sub(r"[^a-z0-9]+", "-", f"{plot.kind} {subject}".lower())[:80].strip("-")
            names = (stem if n == 1 else f"{stem}-{n}" for n in count(1))
            plots[next(n for n in names if n not in plots)] = replace(plot, subject=subject)
    return plots


def _join(*parts: str) -> str:
    return "; ".join(filter(None, parts))


def _featured(cells: Sequence[Cell]) -> list[Cell]:
    """All but the inner severities of a sweep, which have a figure of their own."""
    inner = set()
    for sweep in sweeps(cells):
        levels = [cell["severity"] for cell in sweep]
        ends = min(levels), max(levels)
        inner |= {cell for cell in sweep if not cell.standard and cell["severity"] not in ends}
    return [cell for cell in cells if cell not in inner]


def _sheets(
    cells: Sequence[Cell], subject: Callable[[Cell], str], final: bool = False
) -> Iterator[tuple[str, list[Cell]]]:
    """The cells that share a figure: one subject, one kind of fault, the same episodes."""

    def key(cell: Cell) -> tuple[str, range]:
        return _join(subject(cell), cell.fault_kind), cell.episodes(final)

    sheets = sorted(
        group(cells, key).items(), key=lambda item: min(map(method_position, item[1]))[:3]
    )
    for (title, _), members in sheets:
        faults = list(dict.fromkeys(cell.fault for cell in members))
        for start in range(0, len(faults), MOST_PANELS):
            yield title, [c for c in members if c.fault in faults[start : start + MOST_PANELS]]


def _curve_plots(
    cells: list[Cell], points: pd.DataFrame | None, palette: Palette
) -> Iterator[Plot]:
    def curves(kind: str, subject: str, sheet: list[Cell]) -> Plot:
        draw = partial(lines.learning_curves, sheet, palette, transfers=kind == "transfer")
        return Plot(kind, subject, draw, f"{len(sheet[0].episodes(False))} episodes a point")

    drawn = [cell for cell in cells if any(run.curve for run in cell.runs)]
    for subject, sheet in _sheets(drawn, lambda cell: cell.regime):
        yield curves("curves", subject, sheet)
        if points is not None:
            methods, faults = {cell.method for cell in sheet}, {cell.fault for cell in sheet}
            within = points["method"].isin(methods) & points["versus"].isin(methods)
            if len(tests := points[within & points["fault"].isin(faults)]):
                yield Plot("t-tests", subject, partial(lines.t_tests, tests, palette))

    twins = scratch_twins(drawn)
    for family in group(twins, lambda cell: cell.learner).values():
        wanted = {*family, *(twins[cell] for cell in family)}
        for subject, sheet in _sheets([cell for cell in drawn if cell in wanted], lambda _: ""):
            yield curves("transfer", _join(family[0]["algo"], family[0].training, subject), sheet)


def _fault_plots(cells: list[Cell], palette: Palette) -> Iterator[Plot]:
    for subject, sheet in _sheets(cells, lambda cell: cell.training, final=True):
        order = [cell.method for cell in sorted(sheet, key=method_position)]
        for kind, (tabulate, choices) in _BY_FAULT.items():
            table = tabulate(sheet)
            # Regret is an average over a run's own budget, so it ranks only equal ones.
            if kind != "regret" or (len(table) and table["steps"].nunique() == 1):
                yield from _dot_plot(kind, subject, table, "fault", choices, order, palette)


def _summary_plots(
    cells: list[Cell], made: Mapping[str, pd.DataFrame], palette: Palette
) -> Iterator[Plot]:
    by_method = {cell.method: cell for cell in sorted(cells, key=method_position)}
    order = list(by_method)
    kinds = {cell.fault: "healthy" if cell.healthy else cell.fault_kind for cell in cells}

    def parts(name: str, subject: Callable[[Cell], str]) -> Iterator[tuple[str, pd.DataFrame]]:
        if name in made:
            subjects = made[name]["method"].map(lambda method: subject(by_method[method]))
            for (title, faults), table in made[name].groupby([subjects, "faults"], sort=False):
                yield _join(title, kinds.get(faults.partition("; ")[0], "")), table

    for subject, table in parts("overall", lambda cell: cell.training):
        if table["tasks"].max() > 1:  # For one fault it would repeat the figure of final results.
            choices = [_SCORE, Dots("retention", "share retained (IQM)")]
            yield from _dot_plot("overall", subject, table, "faults", choices, order, palette)
    for subject, table in parts("improvement", lambda cell: cell.regime):
        rows = style.pair_labels(list(zip(table["method"], table["versus"], strict=True)))
        table = table.assign(row=rows)
        yield from _dot_plot("improvement", subject, table, "faults", [_CHANCE], order, palette)
    for sweep in sweeps([cell for cell in cells if cell.count("finished")]):
        name = sweep[0]["fault"]
        yield Plot("severity", name, partial(lines.severity, tables.severity(sweep), name, palette))
    if "cost" in made:
        # Cost hardly depends on the fault, so each method shows its median over them.
        columns = [each.column for each in _COSTS.values()]
        costs = made["cost"].groupby(["method", "hardware"], as_index=False)[columns].median()
        for subject, table in costs.groupby(costs["method"].map(lambda m: by_method[m].training)):
            table, rows = _rows(table, order, timed=True)
            if panels := [(t, table, d) for t, d in _COSTS.items() if (table[d.column] > 0).any()]:
                yield Plot("cost", subject, partial(dots.draw, panels, rows, palette))


def _rows(table: pd.DataFrame, order: Sequence[str], timed: bool) -> tuple[pd.DataFrame, list[str]]:
    """`table` with a label for each row, and the labels in the `order` of their methods."""
    labels = table.get("row", table["method"])
    if timed and table["hardware"].nunique() > 1:
        labels = labels + ", on " + table["hardware"].replace("", "unknown hardware")
    pairs = sorted(zip(table["method"], labels, strict=True), key=lambda pair: order.index(pair[0]))
    return table.assign(row=labels), list(dict.fromkeys(label for _, label in pairs))


def _dot_plot(
    kind: str,
    subject: str,
    table: pd.DataFrame,
    by: str,
    choices: Sequence[Dots],
    order: Sequence[str],
    palette: Palette,
) -> Iterator[Plot]:
    """A panel for each value of the column `by`, and a row for each method."""
    for choice in choices:
        if len(table) and table[choice.column].notna().any():
            shown, rows = _rows(table, order, timed=choice is _SECONDS)
            panels = [(title, part, choice) for title, part in shown.groupby(by, sort=False)]
            yield Plot(kind, subject, partial(dots.draw, panels, rows, palette))
            return

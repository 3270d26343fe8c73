"""Which figures a study calls for, and the data of each."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, count

import pandas as pd

from fadapt.analysis import tables
from fadapt.analysis.attachments import Attachment
from fadapt.analysis.cells import Cell, group, method_position, sweeps
from fadapt.analysis.config import ReportConfig
from fadapt.analysis.metrics import from_scratch
from fadapt.analysis.plots import dots, layout, lines
from fadapt.analysis.plots.dots import Dots
from fadapt.analysis.plots.heat_map import heat_map
from fadapt.analysis.plots.looks import Palette
from fadapt.analysis.plots.style import Picture, inches_of, styled
from fadapt.analysis.statistics import mean

MOST_PANELS, MOST_CHOSEN_PANELS = 6, 12
_SCORE = Dots("score", "score (IQM)", frozen="frozen_score", lines={"best found": 1})
_RETURN = Dots("final_return", "return (mean)", frozen="frozen_return", lines={"idle": "idle"})
_STEPS = Dots("steps_to_asymptote", "steps (median)", wide=True, never="never_settled")
_SECONDS = Dots("seconds_to_asymptote", "seconds (median)", wide=True, never="never_settled")
_RECOVERY = Dots("steps_to_recover", "steps (median)", wide=True, never="never_recovered")
_WAIT = Dots("seconds_to_recover", "seconds (median)", wide=True, never="never_recovered")
_RETENTION = Dots(
    "retention", "share retained", frozen="frozen_retention", lines={"best found": "best_retention"}
)
_FALLS = Dots("final_falls", "share of falls", frozen="frozen_falls", unit=True)
_CHANCE = Dots("probability", "probability that the first is better", even=0.5, unit=True)
_COSTS = {
    "training time": Dots("hours_per_million_steps", "hours per million steps a seed", wide=True),
    "CPU memory": Dots("shared_cpu_peak_mb", "peak MB, shared by a stack", even=0),
    "GPU memory": Dots("shared_gpu_peak_mb", "peak MB, shared by a stack", even=0),
}
# Each kind of figure with a panel for each task: its table, and the columns to try in turn.
_BY_TASK = {
    "final": ("final", [_SCORE, _RETURN]),
    "asymptote": ("speed", [_STEPS]),
    "seconds": ("speed", [_SECONDS]),
    "retention": ("retention", [_RETENTION]),
    "recovery": ("recovery", [_RECOVERY]),
    "recovery-seconds": ("recovery", [_WAIT]),
    "regret": ("recovery", [Dots("regret", "regret (mean)", even=0)]),
    "falls": ("falls", [_FALLS]),
}
_NAMES = ["robot", "fault", "method"]


@dataclass(frozen=True)
class Plot:
    """A figure that can be drawn: its kind, the runs that it is about, and the numbers in it."""

    kind: str
    subject: str
    data: pd.DataFrame
    make: Callable[[float], Picture]
    detail: str = ""

    def draw(self, width: str | float) -> Picture:
        with styled():
            return self.make(inches_of(width))


def plan(
    cells: Sequence[Cell],
    made: Mapping[str, pd.DataFrame],
    stress_tests: Sequence[Attachment],
    config: ReportConfig,
) -> dict[str, Plot]:
    """Each figure, under a name that is safe for a file."""
    plots = []
    for title, own in group(cells, lambda cell: cell.sheet).items():
        found = _Planner(own, made, config).plots()
        plots += [replace(plot, subject=_join(title, plot.subject)) for plot in found]
    # The first tested seed of each cell stands for it. The tables have every seed.
    for test, *_ in group(stress_tests, lambda t: (*t.cell.names.values(), t.name)).values():
        subject = test.caption.removesuffix("stress.csv").removesuffix("stress/").strip("/; ")
        plots.append(Plot("stress", subject, test.contents[0], partial(heat_map, test.contents[0])))
    names = file_names(f"{plot.kind} {plot.subject}" for plot in plots)
    return dict(zip(names, plots, strict=True))


def file_names(titles: Iterable[str]) -> list[str]:
    """A different one for each title."""
    taken: dict[str, None] = {}
    for title in titles:
        stem = re.sub(r"[^a-z0-9]+", "-", title.lower())[:80].strip("-")
        names = (stem if n == 1 else f"{stem}-{n}" for n in count(1))
        taken[next(name for name in names if name not in taken)] = None
    return list(taken)


def _join(*parts: str) -> str:
    return "; ".join(filter(None, parts))


class _Planner:
    """The figures of one robot, or of the robots that the user has put side by side."""

    def __init__(
        self, cells: list[Cell], made: Mapping[str, pd.DataFrame], config: ReportConfig
    ) -> None:
        self.cells, self.made, self.config = cells, made, config
        self.palette = Palette(cells)
        # The inner severities of a sweep have a figure of their own, unless the user asks for them.
        inner = set()
        for sweep in [] if config.panels else sweeps(cells):
            levels = [cell["severity"] for cell in sweep]
            ends = min(levels), max(levels)
            inner |= {cell for cell in sweep if not cell.standard and cell["severity"] not in ends}
        self.featured = [cell for cell in cells if cell not in inner]

    def plots(self) -> Iterator[Plot]:
        return chain(self._curves(), self._by_task(), self._summaries(), self._costs())

    def _sheets(
        self, cells: Iterable[Cell], subject: Callable[[Cell], str], final: bool = False
    ) -> Iterator[tuple[str, list[Cell]]]:
        """The cells that share a figure: one subject, one kind of fault, the same episodes."""
        sheets = group(cells, lambda c: (_join(subject(c), c.fault_kind), c.episodes(final)))
        most = MOST_CHOSEN_PANELS if self.config.panels else MOST_PANELS
        for key in sorted(sheets, key=lambda key: min(map(method_position, sheets[key]))[:4]):
            panels = list(group(sheets[key], lambda cell: cell.panel).values())
            for start in range(0, len(panels), most):
                yield key[0], list(chain(*panels[start : start + most]))

    def _rows(self, name: str, cells: Sequence[Cell]) -> pd.DataFrame:
        """The rows of a table that are about `cells`, each with the title of its `panel`."""
        wanted = pd.DataFrame(cell.names | {"panel": cell.panel} for cell in cells)
        return wanted.merge(self.made[name], on=_NAMES) if name in self.made else pd.DataFrame()

    def _curves(self) -> Iterator[Plot]:
        def curves(kind: str, subject: str, sheet: list[Cell]) -> Plot:
            data = tables.curves(sheet, "falls") if kind == "fall-curves" else _returns(sheet)
            draw = partial(lines.curves, sheet, kind, self.palette)
            return Plot(
                kind, subject, data, draw, f"{len(sheet[0].episodes(False))} episodes a point"
            )

        drawn = [cell for cell in self.featured if any(run.curve for run in cell.runs)]
        for subject, sheet in self._sheets(drawn, lambda cell: cell.regime):
            yield curves("curves", subject, sheet)
            if any((cell.series("falls")[1] > 0).any() for cell in sheet):
                yield curves("fall-curves", subject, sheet)
        paired = bool(self.config.pair)
        for subject, sheet in self._sheets(drawn, lambda cell: "" if paired else cell.regime):
            if len(tests := self._rows("t_test_points", sheet)):
                tests = tests[tests["versus"].isin({cell.method for cell in sheet})]
            if len(tests):
                draw = partial(lines.t_tests, tests, self.palette)
                yield Plot("t-tests", subject, tests.drop(columns="panel"), draw)
        partners = from_scratch(drawn)
        for family in group(partners, lambda cell: cell.learner).values():
            wanted = {*family, *(partners[cell] for cell in family)}
            for subject, sheet in self._sheets((c for c in drawn if c in wanted), lambda _: ""):
                yield curves(
                    "transfer", _join(family[0]["algo"], family[0].training, subject), sheet
                )

    def _by_task(self) -> Iterator[Plot]:
        for subject, sheet in self._sheets(self.featured, lambda c: c.training, final=True):
            for kind, (name, choices) in _BY_TASK.items():
                table = self._rows(name, sheet)
                # Regret is an average over a run's own budget, so it ranks only equal ones.
                if kind != "regret" or (len(table) and table["steps"].nunique() == 1):
                    yield from self._dots(kind, subject, table, "panel", choices)

    def _summaries(self) -> Iterator[Plot]:
        for subject, table in self._across_faults("overall", lambda cell: cell.training):
            if table["tasks"].max() > 1:  # For one fault it would repeat the final results.
                choices = [_SCORE, Dots("retention", "share retained (IQM)")]
                yield from self._dots("overall", subject, table, "faults", choices)
        for subject, table in self._across_faults("improvement", lambda cell: cell.regime):
            rows = layout.pair_labels(list(zip(table["method"], table["versus"], strict=True)))
            yield from self._dots(
                "improvement", subject, table.assign(row=rows), "faults", [_CHANCE]
            )
        for sweep in sweeps([cell for cell in self.cells if cell.count("finished")]):
            name, table = sweep[0]["fault"], tables.severity(sweep)
            draw = partial(lines.severity, table, name, self.palette)
            yield Plot("severity", _join(_robot(sweep[0]), name), table, draw)

    def _across_faults(
        self, name: str, subject: Callable[[Cell], str]
    ) -> Iterator[tuple[str, pd.DataFrame]]:
        """The parts of a table whose rows name several `faults`."""
        for cells in group(self.cells, lambda c: c.robot).values() if name in self.made else []:
            table = self.made[name][self.made[name]["robot"] == cells[0].robot]
            kinds = {cell.fault: "healthy" if cell.healthy else cell.fault_kind for cell in cells}
            subjects = table["method"].map({cell.method: subject(cell) for cell in cells})
            for (title, faults), part in table.groupby([subjects, "faults"], sort=False):
                yield _join(_robot(cells[0]), title, kinds.get(faults.partition("; ")[0], "")), part

    def _costs(self) -> Iterator[Plot]:
        """Cost hardly depends on the fault, so each method shows its median over them."""
        columns = [each.column for each in _COSTS.values()]
        for subject, cells in group(self.cells, lambda c: _join(_robot(c), c.training)).items():
            if len(costs := self._rows("cost", cells)):
                keys = ["robot", "method", "hardware"]
                data = costs.groupby(keys, as_index=False, sort=False)[columns].median()
                table, rows = self._labelled(data, timed=True)
                if panels := [(t, table, d) for t, d in _COSTS.items() if data[d.column].max() > 0]:
                    looks = self.palette.looks(table["method"])
                    yield Plot("cost", subject, data, partial(dots.draw, panels, rows, looks))

    def _labelled(self, table: pd.DataFrame, timed: bool) -> tuple[pd.DataFrame, list[str]]:
        """`table` with a label for each row, and the labels in the order of their methods."""
        labels, order = table.get("row", table["method"]), list(self.palette.methods)
        if timed and table["hardware"].nunique() > 1:
            labels = labels + ", on " + table["hardware"].replace("", "unknown hardware")
        pairs = sorted(zip(table["method"], labels, strict=True), key=lambda p: order.index(p[0]))
        return table.assign(row=labels), list(dict.fromkeys(label for _, label in pairs))

    def _dots(
        self, kind: str, subject: str, table: pd.DataFrame, by: str, choices: Sequence[Dots]
    ) -> Iterator[Plot]:
        """A panel for each value of the column `by`, with the first choice that every robot has."""
        usable = [each for each in choices if len(table) and table[each.column].notna().any()]
        common = [c for c in usable if table.groupby("robot")[c.column].count().all()]
        for choice in (common or usable)[:1]:
            if choice in (_STEPS, _RECOVERY) and table["simulated_steps"].notna().any():
                choice = replace(choice, label=f"real {choice.label}")
            shown, rows = self._labelled(table, timed=choice in (_SECONDS, _WAIT))
            panels = [(title, part, choice) for title, part in shown.groupby(by, sort=False)]
            draw = partial(dots.draw, panels, rows, self.palette.looks(table["method"]))
            yield Plot(kind, subject, choice.data(table), draw)


def _robot(cell: Cell) -> str:
    """Its robot, unless that is what all figures of its sheet are about."""
    return "" if cell.sheet else cell.robot


def _returns(cells: Sequence[Cell]) -> pd.DataFrame:
    """The mean curves, with the levels that are drawn beside them."""
    curves = tables.curves(cells)
    levels = pd.DataFrame(
        cell.names | {"asymptote": mean(cell.values["asymptote"]).value} | cell.along._asdict()
        for cell in cells
    )
    return curves.merge(levels, on=_NAMES) if len(curves) else levels

"""A folder of runs, as tables and figures."""

from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd
from tqdm import tqdm

from fadapt.analysis import comparisons, metrics, tables
from fadapt.analysis.attachments import Attachments
from fadapt.analysis.baselines import References
from fadapt.analysis.cells import Cell
from fadapt.analysis.choosing import Selection
from fadapt.analysis.config import read_config
from fadapt.analysis.names import pool
from fadapt.analysis.plots.plan import Plot, plan
from fadapt.analysis.plots.style import Picture
from fadapt.analysis.runs import Problem, read_runs
from fadapt.errors import InputError, unknown
from fadapt.files import write_atomically

REPORT_FOLDER = "report"
_NO_T_TEST = (
    "no t-test, which needs two finished seeds of each, and both evaluated after step 0 within "
    "the shorter budget. Training with eval.also_at adds early evaluations"
)
_COMPACT = (
    "final_return",
    "score",
    "final_distance",
    "frozen_return",
    "healthy_return",
    "steps_to_recover",
)


class Study:
    """The runs below `folder`.

    `threshold` is the score, or the share of the score before the fault, that counts as working.
    `report` is the report's folder, which holds the idle and best-found returns. `choices` such as
    `methods` and `names` are the fields of `ReportConfig`; `config` is a YAML file that holds some.
    """

    def __init__(
        self,
        folder: str | PathLike[str],
        threshold: float | None = None,
        report: str | PathLike[str] | None = None,
        config: str | PathLike[str] | None = None,
        **choices: Any,
    ) -> None:
        self.config = read_config(config, choices | {"threshold": threshold})
        self.folder, self.threshold = Path(folder).expanduser(), self.config.threshold
        self.report = Path(report).expanduser() if report else self.folder / REPORT_FOLDER
        runs, self._damage = read_runs(self.folder)
        self._selection = Selection(pool(runs), self.config)
        self.references = References(self.report / "references")
        self.use_references()

    def use_references(self) -> None:
        """Take each cell's baselines from `references`, and drop results that came before."""
        for name in ("cells", "seeds", "curves", "_t_tests", "tables", "plots"):
            vars(self).pop(name, None)
        for cell in self._selection.chosen:
            run = cell.runs[0]
            healthy = self.references.get(f"{cell.robot}, none", run, {"name": "none"}, 0)
            broken = self.references.get(f"{cell.robot}, {cell.fault}", run, *cell.ending)
            final, along = cell.episodes(final=True), cell.episodes(final=False)
            cell.final, cell.along = broken.over(final), broken.over(along)
            cell.healthy_final, cell.healthy_along = healthy.over(final), healthy.over(along)

    @cached_property
    def cells(self) -> list[Cell]:
        """The chosen pools of seeds, with their metrics."""
        metrics.measure(self._selection.chosen, self._selection.every, self.threshold)
        return self._selection.shown()

    @cached_property
    def attachments(self) -> Attachments:
        """The stress tests, diagnoses and videos in the chosen runs' folders."""
        return Attachments(self.folder, self.cells)

    @property
    def problems(self) -> list[Problem]:
        """Damaged files, tasks that lack their baselines, and chosen pairs that lack a t-test."""
        lacking = [
            Problem(reference.label, f"no idle or best-found return: {reference.failure}")
            for reference in self.references.incomplete()
        ]
        tested = set(self._t_tests.filter(["robot", "method", "versus"]).itertuples(False, None))
        untested = [
            Problem(f"{method} against {rival} on {robot}", _NO_T_TEST)
            for robot, method, rival in sorted(self._selection.pairs - tested)
        ]
        return self._damage + self.attachments.problems + lacking + untested

    @cached_property
    def _t_tests(self) -> pd.DataFrame:
        return comparisons.t_test_points(self.cells, self._selection.pairs)

    @cached_property
    def seeds(self) -> pd.DataFrame:
        """Every metric of every seed."""
        return tables.seeds(self.cells, metrics.NAMES)

    @cached_property
    def curves(self) -> pd.DataFrame:
        """The mean learning curves, with their intervals."""
        return tables.curves(self.cells)

    @cached_property
    def tables(self) -> dict[str, pd.DataFrame]:
        """The report's tables by name. One that these runs cannot fill is left out."""
        cells, pairs, points = self.cells, self._selection.pairs, self._t_tests
        made = {
            "problems": pd.DataFrame(self.problems),
            "incomplete": tables.incomplete(cells),
            "coverage": tables.coverage(cells),
            "overall": comparisons.overall(cells),
            "final": tables.final(cells),
            "improvement": comparisons.improvement(cells, pairs),
            "t_tests": comparisons.t_tests(points),
            "t_test_points": points,
            "speed": tables.speed(cells),
            "retention": tables.retention(cells),
            "recovery": tables.recovery(cells),
            "transfer": comparisons.transfer(cells),
            "severity": tables.severity(cells),
            "falls": tables.falls(cells),
            "diagnoses": self.attachments.diagnoses(),
            "stress": self.attachments.stress(),
            "breaking_points": self.attachments.breaking_points(),
            "cost": tables.cost(cells),
            "seeds": tables.seeds(cells, _COMPACT),
        }
        return {name: table for name, table in made.items() if len(table)}

    @cached_property
    def plots(self) -> dict[str, Plot]:
        """The report's figures by name, each with its `data`, but not yet drawn."""
        plots = plan(self.cells, self.tables, self.attachments.stress_tests, self.config)
        known = dict.fromkeys([*(plot.kind for plot in plots.values()), *plots])
        for name in self.config.figures:
            if name not in known:
                error = unknown("figure", name, known)
                raise InputError(f"These runs give no such figure. {error}")
        wanted = set(self.config.figures or known)
        return {name: plot for name, plot in plots.items() if wanted & {name, plot.kind}}

    def figure(self, name: str, width: str | float | None = None) -> Picture:
        """Draw one of `plots` as a Matplotlib figure: `one-column`, `two-column` or in inches."""
        if name not in self.plots:
            raise unknown("figure", name, self.plots)
        return self.plots[name].draw(self.config.widths[0] if width is None else width)


def fill_references(study: Study) -> None:
    """Compute and store the idle and best-found returns that `study` lacks."""
    lacking = study.references.incomplete()
    if not lacking:
        return
    from fadapt.experiment.code import task_digests
    from fadapt.experiment.reference import returns

    study.references.folder.mkdir(parents=True, exist_ok=True)
    total = sum(len(reference.missing()) for reference in lacking)
    with tqdm(total=total, desc="Baselines", unit="episode", disable=None, leave=False) as bar:
        for reference in lacking:
            seeds = reference.missing()
            try:
                if (
                    any(reference.code.values())
                    and task_digests(reference.recipe) != reference.code
                ):
                    raise InputError("the environment's or the fault's code has changed since")
                found = returns(reference.recipe, reference.clock, seeds)
                for seed, pair in zip(seeds, found, strict=True):
                    reference.returns[seed] = pair
                    bar.update()
            except Exception as error:  # A user's own environment may raise anything.
                reference.failure = str(error) or type(error).__name__
            else:
                write_atomically(reference.path, reference.as_json())
    study.use_references()

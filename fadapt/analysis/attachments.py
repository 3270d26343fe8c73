"""What other commands leave in a run's folder: stress tests, diagnoses and videos."""

import json
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from io import StringIO
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fadapt.analysis.cells import Cell, flatten, short
from fadapt.analysis.runs import Problem, Run, read_file, separator_of
from fadapt.analysis.schemas import Diagnosis, validated
from fadapt.analysis.tables import frame

LARGEST_VIDEO_MB = 100
_SIGNATURES = {".gif": (0, b"GIF8"), ".mp4": (4, b"ftyp")}
_LABELS = ("fault", "part", "target", "settings")
_RESULTS = ("severity", "return", "retention", "falls")


class Attachment(NamedTuple):
    cell: Cell
    run: Run
    name: str  # Its path inside the run's folder.
    contents: Any

    @property
    def head(self) -> dict[str, Any]:
        return self.cell.names | {"seed": self.run.facts["seed"]}

    @property
    def caption(self) -> str:
        cell, seed = self.cell, self.run.facts["seed"]
        return f"{cell.robot}; {cell.method}; trained on {cell.fault}; seed {seed}; {self.name}"


class Attachments:
    """Those of the runs of `cells`. A damaged one is named in `problems` and left out."""

    def __init__(self, root: Path, cells: Sequence[Cell]) -> None:
        self.root, self.cells = root, cells
        self.problems: list[Problem] = []
        self.stress_tests = list(self._find("*/stress.csv", self._stress_test))
        self._diagnoses = list(self._find("diagnosis.json", self._diagnosis))
        self.videos = [
            video
            for suffix in _SIGNATURES
            for pattern in (f"*{suffix}", f"*/*{suffix}")
            for video in self._find(pattern, self._video)
        ]

    def stress(self) -> pd.DataFrame:
        def row(test: Attachment) -> dict[str, Any]:
            table, points = test.contents
            healthy, broken = (rows for _, rows in table.groupby(table["fault"] != "none"))
            worst = broken.sort_values("return").iloc[0]
            return test.head | {
                "file": test.name,
                "cases": len(broken),
                "episodes": int(healthy["episodes"].iloc[0]),
                "healthy_return": healthy["return"].iloc[0],
                "mean_retention": broken["retention"].mean(),
                "mean_falls": broken["falls"].mean(),
                "breaking_points": len(points),
                "worst_case": f"{worst['fault']} on {worst['target']} {worst['settings']}".strip(),
                "worst_return": worst["return"],
            }

        return frame(map(row, self.stress_tests))

    def breaking_points(self) -> pd.DataFrame:
        return frame(
            test.head | {"file": test.name, "tested_fault": point.pop("fault")} | point
            for test in self.stress_tests
            for point in test.contents[1].to_dict("records")
        )

    def diagnoses(self) -> pd.DataFrame:
        def row(found: Attachment) -> dict[str, Any]:
            (best, *others), facts = found.contents.hypotheses, found.run.facts
            truth = flatten(facts["recipe"]["fault"])
            name = truth.pop("name")
            settings = [f"{k}={short(v)}" for k, v in truth.items() if v not in ("constant", None)]
            outcome = facts.get("twin") and ("new" if facts["twin"]["improved"] else "old")
            return found.head | {
                "true_fault": " ".join([name, *settings]),
                "diagnosis": str(best) if found.contents.explained else "none explains the log",
                "confidence": best.confidence if found.contents.explained else np.nan,
                "runner_up": str(others[0]) if others and found.contents.explained else "",
                "real_steps": facts["steps"],
                "simulated_steps": found.run.number("simulated_steps"),
                "policy_kept": outcome or "",
                "frozen_return": found.run.number("initial_return"),
                "final_return": found.run.number("final_return"),
            }

        return frame(map(row, self._diagnoses))

    def _find(self, pattern: str, read: Callable[[Path], Any]) -> Iterator[Attachment]:
        for cell in self.cells:
            for run in cell.runs:
                folder = self.root / run.folder
                for path in sorted(folder.glob(pattern)):
                    name = path.relative_to(folder).as_posix()
                    if "/." not in f"/{name}" and (contents := read(path)) is not None:
                        yield Attachment(cell, run, name, contents)

    def _stress_test(self, path: Path) -> tuple[pd.DataFrame, pd.DataFrame] | None:
        """Its table, and the parts that give way."""
        read = partial(read_file, self.root, problems=self.problems)
        table = read(path, _parse_stress)
        points = read(path.with_name("breaking_points.csv"), partial(_parse, numbers=_RESULTS))
        return (
            None if table is None or points is None else (table, points.dropna(subset="severity"))
        )

    def _diagnosis(self, path: Path) -> Diagnosis | None:
        def parse(text: str) -> Diagnosis:
            return validated(json.loads(text), Diagnosis)

        return read_file(self.root, path, parse, self.problems)

    def _video(self, path: Path) -> Path | None:
        start, signature = _SIGNATURES[path.suffix]
        try:
            with path.open("rb") as file:
                cause = "" if file.read(8)[start:].startswith(signature) else "not a video"
            if path.stat().st_size > LARGEST_VIDEO_MB * 2**20:
                cause = f"larger than the limit of {LARGEST_VIDEO_MB} MB"
        except OSError as error:
            cause = str(error.strerror)
        if cause:
            self.problems.append(Problem(path.relative_to(self.root).as_posix(), cause))
        return None if cause else path


def _parse(text: str, numbers: Sequence[str]) -> pd.DataFrame:
    separator = separator_of(text)
    table = pd.read_csv(StringIO(text), sep=separator, dtype=str, keep_default_na=False)
    table = table.rename(columns=lambda name: name.strip().lower())
    if any(list(table).count(name) != 1 for name in (*_LABELS, *numbers)):
        raise ValueError(f"its first line must name {', '.join((*_LABELS, *numbers))} once each")
    table = table[[*_LABELS, *numbers]].fillna("").map(str.strip)
    table = table[(table != "").any(axis=1)]
    for name in numbers:
        column = table[name].str.replace(",", ".") if separator == ";" else table[name]
        table[name] = column.replace("", "nan").astype(float)
    return table


def _parse_stress(text: str) -> pd.DataFrame:
    table = _parse(text, (*_RESULTS, "episodes"))
    if (table["fault"] == "none").sum() != 1 or len(table) < 2:
        raise ValueError("must have one row whose fault is none, and others beside it")
    if not np.isfinite(table[["severity", "episodes"]]).all(axis=None):
        raise ValueError("has a row that lacks its severity or episodes")
    return table

"""Finding and reading run folders. A damaged file is named and costs only what it held."""

import csv
import json
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import yaml

from fadapt.analysis import schemas
from fadapt.errors import InputError
from fadapt.files import parse_record

SIZE_LIMIT_MB = {".yaml": 1, ".json": 1, ".csv": 200}
_POOLED = (
    "algo",
    "algo_settings",
    "transfer",
    "pretrain_fault",
    "adapt",
    "twin_steps",
    "twin_copies",
    "settings",
    "steps",
    "eval",
    "copies",
    "code",
)


class Problem(NamedTuple):
    where: str
    problem: str


class Curve(NamedTuple):
    steps: np.ndarray
    returns: np.ndarray
    severity: np.ndarray
    falls: np.ndarray  # NaN in runs that did not record them.


@dataclass
class Run:
    """One seed. `facts` is its summary.json, or its identity alone while it has none."""

    folder: str
    facts: dict[str, Any]
    status: str
    checkpoint: Any = None  # The user's own, where a transfer started from one.
    curve: Curve | None = None

    @cached_property
    def pool(self) -> str:
        """Equal for the seeds of one experiment. A model counts by its contents, not its path."""
        env, fault = self.facts["recipe"]["env"], self.facts["recipe"]["fault"]
        env = env | {"model": None} if "model_digest" in env else env
        return digest([env, fault, *(self.facts.get(key) for key in _POOLED)])

    @property
    def hardware(self) -> str:
        """The GPU that trained it, or else the CPU."""
        parts = (self.facts.get("provenance") or {}).get("hardware") or {}
        return parts.get("gpu") or parts.get("cpu") or ""

    def number(self, key: str) -> float:
        """The number at a dotted key of the facts, or NaN."""
        value: Any = self.facts
        for part in key.split("."):
            value = (value or {}).get(part)
        return np.nan if value is None else float(value)


def digest(value: Any) -> str:
    """A short name for JSON-like data, the same whether 1 was saved as 1 or as 1.0."""
    plain = json.loads(json.dumps(value, default=str), parse_int=float)
    return sha256(json.dumps(plain, sort_keys=True).encode()).hexdigest()[:16]


def read_runs(root: Path) -> tuple[list[Run], list[Problem]]:
    """Every run below `root`, each once, and all that was wrong on the way."""
    if not root.is_dir():
        raise InputError(f"{root} is not a folder.")
    runs: dict[tuple[Any, ...], Run] = {}
    problems: list[Problem] = []
    for folder, names in _candidates(root, problems):
        run = _read_run(root, folder, names, problems)
        if run is None:
            continue
        key = (run.pool, run.facts["seed"])
        if key in runs:
            run, copy = sorted(
                [runs[key], run], key=lambda r: (r.status != "finished", not r.curve)
            )
            problems.append(Problem(copy.folder, f"the same run as {run.folder}; counted once"))
        runs[key] = run
    if not runs:
        details = "".join(f"\n  {where}: {problem}" for where, problem in problems[:10])
        raise InputError(f"No readable run below {root}. Train with output_dir={root}.{details}")
    return list(runs.values()), problems


def _candidates(root: Path, problems: list[Problem]) -> Iterator[tuple[Path, set[str]]]:
    def closed(error: OSError) -> None:
        problems.append(Problem(os.path.relpath(error.filename, root), str(error.strerror)))

    seen = set()
    for name, folders, files in os.walk(root, onerror=closed, followlinks=True):
        real = Path(name).resolve()
        folders[:] = [] if real in seen else sorted(f for f in folders if not f.startswith("."))
        if real not in seen and {"config.yaml", "summary.json"}.intersection(files):
            yield Path(name), set(files)
        seen.add(real)


def read_file(root: Path, path: Path, parse: Callable[[str], Any], problems: list[Problem]) -> Any:
    """What `parse` makes of the file's text, or None with the cause added to `problems`."""
    try:
        if path.stat().st_size > SIZE_LIMIT_MB[path.suffix] * 2**20:
            raise ValueError(f"larger than the limit of {SIZE_LIMIT_MB[path.suffix]} MB")
        return parse(path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError:
        cause = "not UTF-8 text; save it as UTF-8"
    except OSError as error:
        cause = str(error.strerror)
    except (ValueError, RecursionError, csv.Error, yaml.YAMLError) as error:
        cause = " ".join(str(error).split())
    problems.append(Problem(path.relative_to(root).as_posix(), cause))
    return None


def _read_run(root: Path, folder: Path, names: set[str], problems: list[Problem]) -> Run | None:
    def read(name: str, parse: Callable[[str], Any]) -> Any:
        return read_file(root, folder / name, parse, problems)

    certain = bool({"summary.json", "metrics.csv"} & names)
    config = read("config.yaml", lambda text: _parse_config(text, certain)) or {}
    summary = read("summary.json", _parse_summary) if "summary.json" in names else None
    if not (summary or config):
        return None
    status = (
        summary["status"] if summary else "damaged" if "summary.json" in names else "unfinished"
    )
    facts = summary or {key: config["run"].get(key) for key in schemas.Identity.model_fields}
    run = Run(folder.relative_to(root).as_posix(), facts, status, config.get("checkpoint"))
    if "metrics.csv" in names or status == "finished":
        end = run.facts["steps_taken"] if status == "finished" else None
        run.curve = read("metrics.csv", lambda text: _parse_metrics(text, end))
    return run


def _parse_config(text: str, certain: bool) -> dict[str, Any] | None:
    config = parse_record(text)
    identity = config.get("run") if isinstance(config, dict) else None
    if isinstance(identity, dict) and (certain or "format" in identity):
        return config | {"run": schemas.facts(identity, schemas.Identity)}
    if certain:
        raise ValueError("has no 'run' section")
    return None  # Other tools write files of this name too.


def _parse_summary(text: str) -> dict[str, Any]:
    return schemas.facts(json.loads(text), schemas.Summary)


def separator_of(text: str) -> str:
    """Spreadsheets save with tabs too, and in many countries with semicolons and decimal commas."""
    return max(",;\t", key=text.lstrip().partition("\n")[0].count)


def _parse_metrics(text: str, end: int | None) -> Curve | None:
    separator = separator_of(text)
    lines = (text.replace(",", ".") if separator == ";" else text).splitlines()
    numbered = enumerate(csv.reader(lines, delimiter=separator), 1)
    rows = [(number, row) for number, row in numbered if "".join(row).strip()]
    if len(rows) < 2:
        if end is None:
            return None
        raise ValueError("holds no evaluation")
    header = [name.strip().lower() for name in rows[0][1]]
    wanted = ["step", "eval_return", "severity"]
    if any(header.count(name) != 1 for name in wanted):
        raise ValueError(f"its first line must name {', '.join(wanted)} once each")
    columns = [header.index(name) for name in (*wanted, "eval_falls") if name in header]
    values, unrecorded = [], [np.nan] * (len(Curve._fields) - len(columns))
    for number, row in rows[1:]:
        if len(row) != len(header):
            raise ValueError(f"line {number} has {len(row)} cells, not {len(header)}")
        try:
            values.append([float(row[column].strip() or "nan") for column in columns] + unrecorded)
        except ValueError as error:
            raise ValueError(f"line {number}: {error}") from None
    table = np.array(values)
    usable = np.isfinite(table[:, :2]).all(axis=1)
    if end is not None and not usable.all():
        raise ValueError(f"line {rows[usable.argmin() + 1][0]} lacks its step or eval_return")
    if not usable.any():
        return None
    curve = Curve(*table[usable][table[usable, 0].argsort()].T)
    if not np.diff(curve.steps).all():
        raise ValueError(f"has step {curve.steps[np.diff(curve.steps).argmin()]:.0f} twice")
    if end is not None and (curve.steps[0], curve.steps[-1]) != (0, end):
        raise ValueError(
            f"covers steps {curve.steps[0]:.0f} to {curve.steps[-1]:.0f}, not 0 to {end}"
        )
    return curve

"""One seed's run folder."""

import csv
import io
import json
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml
from safetensors import SafetensorError, safe_open

from fadapt.errors import InputError
from fadapt.files import parse_record, write_atomically
from fadapt.training.history import Row

FORMAT = 2
COLUMNS = ("step", "eval_return", "eval_distance", "train_return", "severity")


@dataclass(frozen=True)
class RunFolder:
    """config.yaml comes first and summary.json last. progress.json exists only in between."""

    path: Path

    @staticmethod
    def of(parent: Path, seed: int) -> "RunFolder":
        return RunFolder(parent / f"seed_{seed}")

    @property
    def checkpoint(self) -> Path:
        return self.path / "checkpoint.safetensors"

    @property
    def staged(self) -> Path:
        """The next checkpoint, until the rest of the stack has written theirs."""
        return self.path / ".staged.safetensors"

    @property
    def log(self) -> Path:
        """The real steps that a twin was fitted to."""
        return self.path / "log.csv"

    @property
    def status(self) -> str:
        return self.summary().get("status", "unfinished")

    def damage(self) -> str | None:
        """What is wrong with the checkpoint, if anything, and what to do about it."""
        try:
            with safe_open(self.checkpoint, "numpy"):
                return None
        except FileNotFoundError:
            fault = "is missing"
        except (OSError, SafetensorError):
            fault = "is truncated or damaged"
        return (
            f"{self.checkpoint} {fault}. Restore it from a backup, or delete the folder "
            f"{self.path} and run the command again to train that seed anew."
        )

    def config(self) -> dict[str, Any]:
        return self._read("config.yaml", "run")

    def progress(self) -> dict[str, Any]:
        return self._read("progress.json", "stack")

    def summary(self) -> dict[str, Any]:
        return self._read("summary.json", "status")

    def write_config(self, config: dict[str, Any]) -> None:
        plain = json.loads(json.dumps(config))  # no shared parts, which YAML would write as aliases
        text = yaml.safe_dump(plain, sort_keys=False, allow_unicode=True)
        write_atomically(self.path / "config.yaml", text)

    def write_progress(self, progress: dict[str, Any]) -> None:
        write_atomically(self.path / "progress.json", json.dumps(progress))

    def write_metrics(self, rows: list[Row], name: str = "metrics.csv") -> None:
        columns = dict.fromkeys([*COLUMNS, *(key for row in rows for key in row)])
        text = io.StringIO()
        writer = csv.DictWriter(text, columns, lineterminator="\n")
        writer.writeheader()
        writer.writerows(map(available, rows))
        write_atomically(self.path / name, text.getvalue())

    def write_diagnosis(self, diagnosis: dict[str, Any]) -> None:
        write_atomically(self.path / "diagnosis.json", json.dumps(diagnosis, indent=2) + "\n")

    def write_summary(self, summary: dict[str, Any]) -> None:
        write_atomically(self.path / "summary.json", json.dumps(summary, indent=2) + "\n")
        (self.path / "progress.json").unlink(missing_ok=True)

    def _read(self, name: str, needed: str) -> dict[str, Any]:
        """The file's mapping, which is empty if there is no such file."""
        file = self.path / name
        try:
            text = file.read_text("utf-8-sig")
            contents = json.loads(text) if file.suffix == ".json" else parse_record(text)
            if not isinstance(contents, dict) or needed not in contents:
                raise ValueError(f"it has no {needed!r}")
        except (FileNotFoundError, NotADirectoryError):
            return {}
        except (OSError, ValueError, yaml.YAMLError) as error:
            raise InputError(f"Cannot read {file} ({error}). Repair it or delete it.") from None
        return contents


def rows_of(rows: list[Row], seed: int) -> list[Row]:
    """One seed's rows, without the seed."""
    return [{k: v for k, v in row.items() if k != "seed"} for row in rows if row["seed"] == seed]


def available(row: Row) -> Row:
    """`row` without the values that were not measured."""
    return {name: value for name, value in row.items() if not math.isnan(value)}

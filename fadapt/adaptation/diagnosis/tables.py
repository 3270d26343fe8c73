"""A log as CSV text: a row for each observation, with the action that followed it."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from fadapt.adaptation.diagnosis.episodes import Episode
from fadapt.errors import InputError

_DELIMITERS = ",;\t| "
_COLUMN = re.compile(r"(obs|act)(?:ervations?|ions?)?[ _.\-\[]*(\d{1,6})\]?")
_MISSING = {"", "nan", "na", "n/a", "#n/a", "null", "none"}
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?", re.ASCII)


class _Row(NamedTuple):
    line: int
    episode: str | None
    step: float | None
    observation: list[float]
    action: list[float] | None


def write_table(episodes: Sequence[Episode]) -> str:
    text, (seen, taken) = io.StringIO(), episodes[0]
    writer = csv.writer(text, lineterminator="\n")
    names = [f"obs_{i}" for i in range(seen.shape[1])]
    writer.writerow(["episode", "step", *names, *(f"action_{i}" for i in range(taken.shape[1]))])
    for number, (seen, taken) in enumerate(episodes):
        actions = [*taken, [""] * taken.shape[1]]
        writer.writerows(
            [number, step, *observation, *action]
            for step, (observation, action) in enumerate(zip(seen, actions, strict=True))
        )
    return text.getvalue()


def read_table(text: str) -> list[Episode]:
    """An `InputError` gives the cause, for the caller to place."""
    try:
        rows = list(_Table(text).rows())
    except csv.Error as error:
        raise InputError(f"it is not CSV ({error}).") from None
    groups = [rows[:1]] if rows else []
    for before, row in pairwise(rows):
        if _continues(before, row):
            groups[-1].append(row)
        else:
            groups.append([row])
    return [
        (np.array([row.observation for row in own]), np.array([row.action for row in own[:-1]]))
        for own in groups
    ]


def _continues(before: _Row, row: _Row) -> bool:
    """Whether these two rows are of one episode."""
    if row.episode is None and (before.action is None or row.step == 0 != before.step):
        return False
    if row.episode != before.episode:
        return False
    if before.action is None:
        raise InputError(f"line {before.line} has no action, though its episode goes on.")
    if row.step is not None and before.step is not None and row.step != before.step + 1:
        raise InputError(
            f"line {row.line} has step {row.step:g} after step {before.step:g}. Keep every step, "
            "in order, or begin a new episode there."
        )
    return True


class _Table:
    """The header is the first line that names an observation's and an action's columns."""

    def __init__(self, text: str) -> None:
        lines = io.StringIO(text, newline=None).readlines()
        self._line, delimiter, self._names = _find_header(lines)
        self._reader = _cells(lines[self._line :], delimiter)
        self._seen, self._taken = (self._numbered(kind) for kind in ("obs", "act"))
        self._marks: dict[str, str] = {}

    def _numbered(self, kind: str) -> list[int]:
        """The places of one kind's columns, in the order of their numbers."""
        matches = enumerate(map(_COLUMN.fullmatch, self._names))
        found = sorted((int(match[2]), at) for at, match in matches if match and match[1] == kind)
        for wanted, (number, at) in enumerate(found, min(found[0][0], 1)):
            if number != wanted:
                trouble = "twice" if number < wanted else f"but no column numbered {wanted}"
                raise InputError(f"its header has {self._names[at]} {trouble}.")
        return [at for _, at in found]

    def rows(self) -> Iterator[_Row]:
        first, episode = self._line, None
        for cells in self._reader:
            self._line, cells = first + self._reader.line_num, _tidy(cells)
            if not any(cells) or cells[0].startswith("#") or cells == self._names:
                continue
            if any(cells[len(self._names) :]):
                raise InputError(f"line {self._line} has more cells than the header has names.")
            cells += [""] * (len(self._names) - len(cells))
            named = dict(zip(self._names, cells, strict=False))
            episode = named.get("episode") or episode  # A spreadsheet may give it only once.
            step = self._number(cells, self._names.index("step")) if "step" in named else None
            seen = [self._number(cells, at) for at in self._seen]
            has_action = any(cells[at] not in _MISSING for at in self._taken)
            taken = [self._number(cells, at) for at in self._taken] if has_action else None
            yield _Row(self._line, episode, step, seen, taken)

    def _number(self, cells: list[str], at: int) -> float:
        """A file may write its decimals with points or with commas, but not with both."""
        cell, where = cells[at], f"line {self._line}, column {self._names[at]}"
        if not _NUMBER.fullmatch(cell):
            found = f"has {'NaN' if cell == 'nan' else repr(cell[:40])}" if cell else "is empty"
            raise InputError(f"{where} {found}, where a number is needed.")
        for mark, other in (".,", ",."):
            if mark in cell and other in self._marks:
                raise InputError(
                    f"{where} has {cell}, but {self._marks[other]}. Write all decimals with a "
                    "point, and do not separate thousands."
                )
            if mark in cell and mark not in self._marks:
                self._marks[mark] = f"{where} has {cell}"
        return float(cell.replace(",", "."))


def _find_header(lines: list[str]) -> tuple[int, str, list[str]]:
    """Its line's number, the delimiter, and the names."""
    for number, line in enumerate(lines, 1):
        for delimiter in _DELIMITERS if "obs" in line.lower() else "":
            names = _tidy(next(_cells([line.lstrip("# ")], delimiter), []))
            if {match[1] for match in map(_COLUMN.fullmatch, names) if match} == {"obs", "act"}:
                return number, delimiter, names
    raise InputError(
        "no line is a header with the columns obs_0, obs_1, ... and action_0, action_1, ..."
    )


def _cells(lines: list[str], delimiter: str) -> Any:
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True)


def _tidy(cells: list[str]) -> list[str]:
    return [cell.strip().lower().replace("\N{MINUS SIGN}", "-") for cell in cells]

"""Picking cells with words such as `sac`, `transfer=all` and `fault=rom,dead`, or by a name."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any

from fadapt.analysis.cells import Cell, flatten, group, short
from fadapt.errors import InputError, unknown

ASPECTS = ("robot", "fault", "method")
_METHOD_KEYS = ("algo", "transfer", "adapt", "reward", "preset")
_BUDGET_KEYS = ("steps", "copies", "healthy_steps", "twin_steps", "twin_copies")
_OUTSIDE_BRACKETS = r"(?![^\[]*\])"

Word = tuple[str, str]
"""A key and its value. A word on its own, such as `sac`, has an empty key."""


def parse(text: str) -> list[Word]:
    """Each key in `text`, with what follows its `=`."""
    text = re.sub(r"\s*=\s*", "=", text.strip())
    words = re.split(r"(?:,?\s+|,(?=[\w.]+=))" + _OUTSIDE_BRACKETS, text)
    pairs = (word.split("=", 1) if "=" in word else ["", word] for word in words)
    return [(key.lower(), value) for key, value in pairs]


class Selector:
    """A cell fits if it has every word. Values with commas between them are alternatives."""

    def __init__(self, text: str, without: Iterable[str] = ()) -> None:
        self.text = text
        self.terms = [
            [(key, _plain(value)) for value in re.split("," + _OUTSIDE_BRACKETS, values)]
            for key, values in parse(text)
            if key not in without
        ]

    def rank(self, cell: Cell, *aspects: str) -> tuple[int, ...] | None:
        """Which alternative of each word the cell has, or None if it does not fit."""
        own = set().union(*(_words(cell, aspect) for aspect in aspects))
        found = [[i for i, word in enumerate(term) if word in own] for term in self.terms]
        return tuple(each[0] for each in found) if all(found) else None

    def spells_out(self, name: str) -> bool:
        return _spelling(name) <= {word for term in self.terms for word in term}

    def fitting(self, cells: Sequence[Cell], *aspects: str) -> dict[Cell, tuple[int, ...]]:
        """The rank of each cell that fits. There is one at least, and no word is misspelt."""
        known = set().union(*(_words(cell, aspect) for cell in cells for aspect in aspects))
        what = "run" if aspects == ASPECTS else " or ".join(aspects)
        for key, value in (word for term in self.terms for word in term if word not in known):
            if values := sorted(each for other, each in known if other == key):
                raise unknown(key or what, value, values)
            raise unknown(f"{what} setting", key, sorted({other for other, _ in known} - {""}))
        ranks = {cell: self.rank(cell, *aspects) for cell in cells}
        if not (fit := {cell: rank for cell, rank in ranks.items() if rank is not None}):
            names = dict.fromkeys(" / ".join(cell.names[a] for a in aspects) for cell in cells)
            raise InputError(f"Nothing fits all of {self.text!r}. There are: {listing(names)}.")
        return fit

    def named(self, cells: Sequence[Cell], *aspects: str) -> dict[Cell, tuple[int, ...]]:
        """As `fitting`, but a whole name means no longer one: `sac` is not `sac, transfer=all`."""
        fit = self.fitting(cells, *aspects)
        named: dict[Cell, tuple[int, ...]] = {}
        for (_, rank), alike in group(fit, lambda cell: (cell.robot, fit[cell])).items():
            whole = [cell for cell in alike if self.spells_out(cell.names[aspects[-1]])]
            named |= dict.fromkeys(whole or alike, rank)
        return named


def listing(names: Iterable[str], most: int = 20) -> str:
    quoted = [repr(name) for name in names]
    return ", ".join(quoted[:most]) + (f" and {len(quoted) - most} more" * (len(quoted) > most))


def _plain(value: str) -> str:
    """One spelling for 10k, 1e4 and 10000, and for none and null."""
    text = "".join(value.lower().split())
    if number := re.fullmatch(r"([-+\d][-+\d_.e]*|\.\d+)([km]?)", text):
        with suppress(ValueError):
            return f"{float(number[1]) * {'': 1, 'k': 1e3, 'm': 1e6}[number[2]]:.10g}"
    return "none" if text == "null" else text


def _spelling(name: str) -> set[Word]:
    return {word for term in Selector(name).terms for word in term}


@lru_cache(maxsize=10_000)
def _words(cell: Cell, aspect: str) -> set[Word]:
    """Those of its name, and its settings as the training command spells them."""
    settings = {(key.lower(), _plain(short(v))) for key, v in _settings(cell, aspect).items()}
    return settings | _spelling(cell.names[aspect])


def _settings(cell: Cell, aspect: str) -> dict[str, Any]:
    if aspect == "robot":
        return {"env": cell["env"], "robot": cell["env"]} | flatten(cell["recipe"]["env"], "env")
    if aspect == "fault":
        own = flatten(cell["recipe"]["fault"], "fault")
        return {"fault": cell["fault"], "severity": cell["severity"]} | own
    nested = {"algo": cell["algo_settings"] or {}, "eval": cell["eval"], "env": cell.history}
    settings = flatten(nested | {"pretrain_fault": cell["pretrain_fault"]})
    plain = {key: cell[key] for key in _METHOD_KEYS + _BUDGET_KEYS}
    return plain | settings | {"pretrain_fault": cell["pretrain_fault"]["name"]}

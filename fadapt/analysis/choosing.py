"""Applying a user's choices to the cells: which are shown, in what order and under what names."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from typing import Any

from fadapt.analysis.cells import Cell, group, method_position, short
from fadapt.analysis.config import ReportConfig, within
from fadapt.analysis.runs import Run
from fadapt.analysis.selectors import ASPECTS, Selector, listing, parse
from fadapt.errors import InputError, unknown
from fadapt.experiment.options import parse_seeds


class Selection:
    """`chosen` holds the chosen cells in order, still under the names that their runs give them.

    Each entry is checked against `every` cell, so that one file can serve several selections.
    """

    def __init__(self, every: Sequence[Cell], config: ReportConfig) -> None:
        self.every, self.config = every, config
        with within("runs"):
            runs = self._runs()
        with within("panels"):
            panels = self._places(config.panels, "robot", "fault")
        with within("methods"):
            methods = self._places(config.methods, "method")
        cells = [cell for cell in every if runs[cell] and cell in panels and cell in methods]
        if not cells:
            raise InputError("No run fits the chosen runs, panels and methods all at once.")
        tasks = group(sorted(cells, key=panels.__getitem__), lambda c: (c.robot, c.fault)).values()
        narrowed = ([replace(c, runs=runs[c], place=methods[c]) for c in task] for task in tasks)
        self.chosen = [cell for task in narrowed for cell in sorted(task, key=method_position)]
        self._changes: dict[Cell, dict[str, Any]] = {cell: {**cell.names} for cell in self.chosen}
        with within("names"):
            for aspect, entries in group(config.names, self._aspect_of).items():
                self._rename(aspect, entries)
        with within("colours"):
            for cell, entry in self._closest(config.colours, "method").items():
                self._changes[cell]["colour"] = config.colours[entry]
        self._arrange()
        with within("pair"):
            self.pairs = {found for pair in config.pair for found in self._pairs(*pair)}

    def shown(self) -> list[Cell]:
        """The chosen cells as the user wants to see them."""
        return [replace(cell, **changes) for cell, changes in self._changes.items()]

    def _runs(self) -> dict[Cell, list[Run]]:
        wanted = set()
        for entry in self.config.runs:
            cells = Selector(entry, without=_FILTERS).fitting(self.every, *ASPECTS)
            runs = [run for cell in cells for run in cell.runs]
            for key, value in parse(entry):
                runs = _FILTERS[key](runs, value) if key in _FILTERS else runs
            wanted |= {run.folder for run in runs}
        return {c: [r for r in c.runs if r.folder in wanted or not wanted] for c in self.every}

    def _places(self, entries: Sequence[str], *aspects: str) -> dict[Cell, tuple[int, ...]]:
        """Where each cell that is asked for stands: with the first entry that names it."""
        places: dict[Cell, tuple[int, ...]] = {} if entries else dict.fromkeys(self.every, ())
        for index, entry in enumerate(entries):
            for cell, rank in Selector(entry).named(self.every, *aspects).items():
                places.setdefault(cell, (index, *rank))
        return places

    def _closest(self, entries: Iterable[str], aspect: str) -> dict[Cell, str]:
        """For each cell that any of `entries` fits, the one with the most words."""
        selectors = sorted(map(Selector, entries), key=lambda selector: len(selector.terms))
        for selector in selectors:
            selector.fitting(self.every, aspect)
        return {c: s.text for s in selectors for c in self.chosen if s.rank(c, aspect) is not None}

    def _aspect_of(self, entry: str) -> str:
        selector = Selector(entry)
        cells = selector.fitting(self.every, *ASPECTS)
        for aspect in reversed(ASPECTS):
            if any(selector.rank(cell, aspect) is not None for cell in cells):
                return aspect
        raise InputError(f"{entry!r} must name a method, a fault or a robot, and only one of them.")

    def _rename(self, aspect: str, entries: list[str]) -> None:
        """Where one entry fits several names, each keeps the parts that tell it from the others."""
        closest = self._closest(entries, aspect)
        for robot in group(self.chosen, lambda c: "" if aspect == "robot" else c.robot).values():
            for entry, cells in group(
                (c for c in robot if c in closest), closest.__getitem__
            ).items():
                parts = {cell: cell.names[aspect].split(", ") for cell in cells}
                shared = set.intersection(*map(set, parts.values()))
                for cell in cells:
                    rest = [part for part in parts[cell] if part not in shared]
                    self._changes[cell][aspect] = ", ".join([self.config.names[entry], *rest])
            for name, cells in group(robot, lambda cell: self._changes[cell][aspect]).items():
                if len(old := {cell.names[aspect] for cell in cells}) > 1:
                    raise InputError(f"{listing(sorted(old))} would both be called {name!r}.")

    def _arrange(self) -> None:
        """What the user lists together is drawn and compared together."""
        panels = [Selector(entry) for entry in self.config.panels]
        by_robot = any(all(s.rank(c, "fault") is None for c in self.every) for s in panels)
        varied = [a for a in ASPECTS[:2] if len({c.names[a] for c in self.chosen}) > 1]
        together = by_robot and "robot" in varied
        unequal = together and len({cell["steps"] for cell in self.chosen}) > 1
        for cell, changes in self._changes.items():
            # Budgets are named where they differ on a robot. Here they differ in a figure.
            if unequal and changes["method"] == cell.method and ", steps=" not in cell.method:
                changes["method"] += f", steps={short(cell['steps'])}"
            changes["sheet"] = "" if together else changes["robot"]
            changes["panel"] = ", ".join(changes[a] for a in (varied if together else ["fault"]))
            changes |= {"fault_kind": ""} if self.config.panels else {}
            changes |= {"regime": "", "training": ""} if self.config.methods else {}

    def _pairs(self, *entries: str) -> Iterator[tuple[str, str, str]]:
        """On each robot that has both: its name, and those of the two methods."""
        sides = [self._side(entry) for entry in entries]
        meetings = [
            (self._changes[first], self._changes[second])
            for first in sides[0]
            for second in sides[1]
            if (first.robot, first.fault) == (second.robot, second.fault)
            and first.episodes(True) == second.episodes(True)
            and first is not second
        ]
        if not meetings:
            raise InputError(
                f"{entries[0]!r} and {entries[1]!r} must be two methods that ran on the same "
                "robot and fault, and were evaluated on the same episodes."
            )
        return ((first["robot"], first["method"], second["method"]) for first, second in meetings)

    def _side(self, entry: str) -> list[Cell]:
        """The cells of the one method on each robot that `entry` means, by either of its names."""
        renamed = [cell for cell in self.chosen if self._changes[cell]["method"] == entry]
        cells = renamed or list(Selector(entry).named(self.chosen, "method"))
        for robot in group(cells, lambda cell: cell.robot).values():
            if len(methods := dict.fromkeys(cell.method for cell in robot)) > 1:
                raise InputError(f"{entry!r} fits several methods. Name one: {listing(methods)}.")
        return cells


def _by_seed(runs: list[Run], text: str) -> list[Run]:
    seeds = set(parse_seeds(text))
    if not (kept := [run for run in runs if run.facts["seed"] in seeds]):
        raise unknown("seed", text, sorted({run.facts["seed"] for run in runs}))
    return kept


def _by_folder(runs: list[Run], text: str) -> list[Run]:
    literal = text.replace("[", "[[]")  # Only * and ? are wildcards.
    patterns = [f"{each.removeprefix('./').rstrip('/')}/*" for each in literal.split(",")]
    if not (kept := [r for r in runs if any(fnmatchcase(f"{r.folder}/", p) for p in patterns)]):
        raise InputError(f"No such run is in {text!r}. One is in {runs[0].folder!r}.")
    return kept


_FILTERS = {"seed": _by_seed, "folder": _by_folder}

"""Finding the likely suspects, by trying all on the stretch of the log that is explained worst."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from fadapt.adaptation.diagnosis.evidence import Evidence
from fadapt.adaptation.diagnosis.replay import Replay
from fadapt.adaptation.diagnosis.sensors import Array
from fadapt.adaptation.diagnosis.suspects import Lineup, Suspect
from fadapt.faults import Fault

_WINDOW = 72  # Steps. What no sensor measures takes the first twenty to come right.
_SHORTLISTS = 10, 6  # How many suspects get each further try of a size.


class Lead(NamedTuple):
    cost: float
    """Less that of doing without the suspect."""
    suspect: Suspect
    value: float | None


def worst_steps(costs: Array) -> Array:
    """The stretch of the log in which one reading has the highest of these costs.

    Over all readings it would often be a landing, which is hard to predict on any robot.
    """
    length = min(_WINDOW, len(costs))
    sums = sliding_window_view(costs, length, axis=0).sum(2)
    return sums.max(1).argmax() + np.arange(length)


class Screening:
    """Looks for one fault more than `faults`, which leave `errors` at `steps`."""

    def __init__(
        self,
        replay: Replay,
        evidence: Evidence,
        faults: Sequence[Fault],
        steps: Array,
        errors: Array,
    ) -> None:
        self._replay, self._evidence, self._faults = replay, evidence, faults
        self._steps, self._errors = steps, errors
        self._costs = evidence.costs(errors, steps).sum(1)
        self._tried: dict[Suspect, dict[float | None, tuple[float, Array]]] = {}

    def leads(self, known: Sequence[Suspect]) -> list[Lead]:
        """The suspects that can go with the `known` ones, each at its best size, best first."""
        lineup = Lineup(self._replay, self._steps, self._errors, self._evidence.tolerances)
        suspects = [new for new in lineup if not any(map(new.excludes, known))]
        self._try([(s, value) for s in suspects for value in (s.size.probes if s.size else [None])])
        for length in _SHORTLISTS:
            hopes = [hope for suspect in self._tried for hope in self._next_sizes(suspect)]
            hopes.sort(key=lambda hope: hope.cost)
            self._try([(suspect, value) for _, suspect, value in hopes[:length]])
        return sorted(map(self._best, self._tried), key=lambda lead: lead.cost)

    def _try(self, wanted: list[tuple[Suspect, float | None]]) -> None:
        parts = self._replay.robot.parts
        if wanted := [pair for pair in wanted if pair[0].is_possible(parts, pair[1])]:
            robots = [[*self._faults, suspect.fault(value)] for suspect, value in wanted]
            results = self._replay.errors(robots, self._steps)
            for (suspect, value), errors in zip(wanted, results, strict=True):
                self._tried.setdefault(suspect, {})[value] = self._cost(suspect, errors), errors

    def _cost(self, suspect: Suspect, errors: Array) -> float:
        """A size that does harm is not let off by saying that the fault is absent."""
        changes = self._evidence.costs(errors, self._steps).sum(1) - self._costs
        present, cost = self._evidence.onsets(changes, self._replay.episodes[self._steps])
        cost = cost + changes[present].sum() if present.any() else changes.sum()
        return suspect.cost + float(min(cost, changes.sum()))

    def _best(self, suspect: Suspect) -> Lead:
        tried = self._tried[suspect]
        value = min(tried, key=lambda value: tried[value][0])
        return Lead(tried[value][0], suspect, value)

    def _next_sizes(self, suspect: Suspect) -> list[Lead]:
        """Where the line through the best size and its nearest neighbour promises least cost."""
        (cost, _, value), size, tried = self._best(suspect), suspect.size, self._tried[suspect]
        if size is None or value is None:
            return []
        if size.is_whole:
            sizes = {size.allowed(value - 1), size.allowed(value + 1)} - tried.keys()
            return [Lead(cost, suspect, other) for other in sorted(sizes)]
        points = {at: errors for at, (_, errors) in tried.items() if at is not None}
        errors = points.pop(value)
        points |= {} if size.healthy is None else {size.healthy: self._errors}
        if not points:
            return []
        other = min(points, key=lambda at: abs(at - value))
        slope = (points[other] - errors) / (other - value)
        wanted = size.allowed(value + self._evidence.along(errors, slope, self._steps))
        if wanted in tried or abs(wanted - value) < 0.02 * abs(value):
            return []
        promised = self._cost(suspect, errors + (wanted - value) * slope)
        return [Lead(min(cost, promised), suspect, wanted)]

"""`fault=random`: another fault in each episode, which follows from its reset seed."""

from dataclasses import dataclass, fields, replace
from typing import Annotated, Any, NamedTuple, Self

import numpy as np

from fadapt.errors import InputError, unknown
from fadapt.faults.base import Fault, blend
from fadapt.faults.parts import Parts
from fadapt.faults.registry import RANDOM, Catalogue
from fadapt.faults.schedules import Constant
from fadapt.faults.settings import Names
from fadapt.settings import IN_CONF, Fraction, Within, defaults_from

USUAL_EPISODE = 150  # steps, assumed where an environment states no limit
AT_ONCE = 0.25  # the share of faults that are there from an episode's first step
_STREAM = 2**16  # beyond the stream of any one fault


@dataclass(frozen=True)
class Case:
    """Faults that strike together, or none, and how often in proportion to the other cases."""

    faults: tuple[Any, ...]
    weight: float = 1.0


@dataclass(frozen=True)
@defaults_from("fault/random")
class RandomFault(Fault):
    """Each episode draws one of `cases`, or else up to two of `kinds` on any parts."""

    name = RANDOM
    part = "robot"
    kinds: Names = IN_CONF
    healthy: Fraction = IN_CONF
    pairs: Fraction = IN_CONF
    cases: tuple[Case, ...] = IN_CONF
    onset: Annotated[int, Within(0, 10**9)] | None = IN_CONF
    focus: Fraction = IN_CONF

    def validate(self) -> None:
        known = Catalogue()
        for kind in self.kinds:
            if kind not in known or known[kind].name != kind:
                raise unknown("kind of fault", kind, [k for k in known if k != "structural"])
        self.require("kinds", bool(self.kinds), "the name of at least one fault")
        self.require("healthy", self.healthy < 1, "below 1")
        self.require("pairs", self.healthy + self.pairs <= 1, "at most 1 less `healthy`")
        if self.schedule != Constant():
            raise InputError("random takes no schedule: `onset` says when its faults strike.")
        for key in ("kinds", "healthy", "pairs") if self.cases else ():
            if getattr(self, key) != getattr(RandomFault, key):
                raise InputError(f"random: `cases` is all that is drawn, so leave out `{key}`.")
        if any(isinstance(fault, RandomFault) for fault in self.members):
            raise InputError("random: a case cannot itself be random.")

    @property
    def members(self) -> list[Fault]:
        """The faults of its cases, or else each of its kinds."""
        listed = [fault for case in self.cases for fault in case.faults]
        return listed if self.cases else [Catalogue()[kind] for kind in self.kinds]

    def timed(self, episode_steps: int | None) -> Self:
        """With an `onset` that suits episodes of this length, unless it has one."""
        usual = (episode_steps or USUAL_EPISODE) // 3
        return replace(self, onset=usual) if self.onset is None else self


class Entry(NamedTuple):
    """What a lottery can draw: a case, or one kind on one part in sizes from mild to severe."""

    faults: tuple[Fault, ...]
    weight: float
    place: Any = None
    """Two faults in one place are not drawn together."""


class Lottery:
    """A random fault on one robot, which must be healthy now. It keeps nothing of any episode."""

    def __init__(self, fault: RandomFault, parts: Parts) -> None:
        self.fault = fault
        self.entries = [Entry(case.faults, case.weight) for case in fault.cases]
        for member in fault.members:
            if fault.cases:
                member.locate(parts)
            elif found := _entries(member, parts):
                self.entries += found
            elif fault.kinds != RandomFault.kinds:
                raise InputError(f"random: {member.name} cannot act on any part of this robot.")
        if not self.entries:
            raise InputError("random: none of its kinds can act on this environment.")
        weights = np.array([entry.weight for entry in self.entries])
        self.shares = weights / weights.sum()
        self._ends = self.shares.cumsum()[:-1]

    @staticmethod
    def among(faults: list[Fault], parts: Parts) -> "Lottery | None":
        """That of the random fault in this list. Copies that share their `parts` share it too."""
        drawn = [fault for fault in faults if isinstance(fault, RandomFault)]
        if not drawn:
            return None
        if len(drawn) > 1:
            raise InputError("Give random only once. Its `pairs` draws two faults at a time.")
        if not (parts.lottery and parts.lottery.fault == drawn[0]):
            parts.lottery = Lottery(drawn[0], parts)
        return parts.lottery

    def worst_cases(self) -> list[tuple[Fault, ...]]:
        """The faults of each entry, at their most severe."""
        return [entry.faults if self.fault.cases else entry.faults[-1:] for entry in self.entries]

    @staticmethod
    def stream(seed: int | None) -> np.random.Generator:
        """Follows from the reset seed, apart from the task's stream and every fault's."""
        return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(_STREAM,)))

    def pick(self, rng: np.random.Generator) -> list[int]:
        """The entries of an episode: none, one or two."""
        count, *spots = rng.random(3)
        first, second = self._ends.searchsorted(spots, "right").tolist()
        if self.fault.cases:
            return [first]
        if count < self.fault.healthy:
            return []
        apart = self.entries[first].place != self.entries[second].place
        return [first, second] if apart and count >= 1 - self.fault.pairs else [first]

    def draw(self, rng: np.random.Generator) -> tuple[list[Fault], int]:
        """An episode's faults, and the step of it at which they strike."""
        picked = [self.entries[index].faults for index in self.pick(rng)]
        faults = list(picked[0]) if self.fault.cases else [_sized(each, rng) for each in picked]
        latest = self.fault.timed(None).onset or 0
        return faults, 0 if rng.random() < AT_ONCE else int(rng.integers(latest + 1))


def _entries(kind: Fault, parts: Parts) -> list[Entry]:
    """One for each part that this kind can break. Their weights sum to 1."""
    indices = parts.own[kind.part]
    if kind.part == "joint" and parts.has_motors:  # The others may only stand for free flight.
        indices = np.flatnonzero(parts.joints_moved.any(0)).tolist()
    sizes = {index: tuple(kind.grades(parts, index).values()) for index in indices}
    sizes = {index: faults for index, faults in sizes.items() if faults}
    return [
        Entry(faults, 1 / len(sizes), parts.body_of(kind.part, index) or (kind.part, index))
        for index, faults in sizes.items()
    ]


def _sized(sizes: tuple[Fault, ...], rng: np.random.Generator) -> Fault:
    """A fault anywhere from the mildest of `sizes` to the most severe, in either direction."""
    rank, share = divmod(rng.random() * (len(sizes) - 1), 1)
    mild, severe = sizes[int(rank)], sizes[min(int(rank) + 1, len(sizes) - 1)]
    ends = {f.name: (getattr(mild, f.name), getattr(severe, f.name)) for f in fields(mild)}
    settings = {key: _between(a, b, share) for key, (a, b) in ends.items() if a != b}
    if mild.is_signed and mild.main and rng.random() < 0.5:
        settings[mild.main] = -settings.get(mild.main, getattr(mild, mild.main))
    return replace(mild, **settings) if settings else mild


def _between(mild: Any, severe: Any, share: float) -> Any:
    if isinstance(mild, float) and isinstance(severe, float):
        return blend(mild, severe, share)
    return mild if share < 0.5 else severe

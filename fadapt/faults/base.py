"""What every fault has, and the two ways in which one can act."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from fadapt.errors import InputError
from fadapt.faults.editor import Editor
from fadapt.faults.parts import Parts
from fadapt.faults.registry import register
from fadapt.faults.schedules import Constant, Random, Schedule
from fadapt.faults.settings import Validated

if TYPE_CHECKING:
    from fadapt.faults.injection import Channel

HARMS = 3
"""The numbers that `Fault.harm` gives."""

Sizes = list[dict[str, Any]]
"""Sets of a fault's settings, from mild to severe."""


@dataclass(frozen=True)
class Fault(Validated):
    """A description of damage. It holds no state, so one object can break many environments."""

    part: ClassVar[str]
    """The kind of part it is aimed at, which is also the field that names the target."""
    main: ClassVar[str | None] = None
    """The field that says how bad the damage is."""
    is_local: ClassVar[bool] = False
    """True if on a shipped robot it hits one part by default, though its class says "all"."""
    is_signed: ClassVar[bool] = False
    """True if minus its main number is the same damage in the other direction."""
    schedule: Schedule = field(default=Constant(), kw_only=True)

    def __init_subclass__(cls) -> None:
        if "name" in vars(cls):
            register(cls)

    def __post_init__(self) -> None:
        if not hasattr(self, "name"):
            raise InputError(f"The fault {type(self).__name__} needs a `name`.")
        self.require("schedule", isinstance(self.schedule, Schedule), "a Schedule")
        super().__post_init__()

    @property
    def level(self) -> float | None:
        """How bad the damage is at full severity, in the fault's own units."""
        return getattr(self, self.main) if self.main else None

    def locate(self, parts: Parts) -> list[int]:
        """The indices of the parts it breaks. Raises `InputError` if it could not break them."""
        if not parts.labels[self.part]:
            raise InputError(f"{self.name} needs {_NEEDS[self.part]}; this environment has none.")
        target = getattr(self, self.part)
        obstacles = {index: self.obstacle(parts, index) for index in parts.find(self.part, target)}
        usable = [index for index, obstacle in obstacles.items() if not obstacle]
        for index, obstacle in obstacles.items():
            if obstacle and not (target == "all" and usable):
                label = parts.labels[self.part][index]
                raise InputError(f"{self.name} cannot affect {self.part} {label!r}: {obstacle}.")
        return usable

    def edits_model(self, parts: Parts) -> bool:
        """Whether it acts on this robot through the model, and not through a signal."""
        return isinstance(self, ModelFault)

    def harm(self, severity: float) -> tuple[float, float, float]:
        """What critics are told: how far it harms a motor's force, the mechanism and a signal."""
        return (0, severity, 0) if self.part in ("joint", "body") else (0, 0, severity)

    def obstacle(self, parts: Parts, index: int) -> str | None:
        """Why the fault would do nothing to this part, if that is so."""
        return None

    def sizes(self, parts: Parts, index: int) -> Sizes:
        """The settings that stress tests and random faults try on this part, mild to severe."""
        return [*({"schedule": Random(low=s, high=s)} for s in (0.25, 0.5, 0.75)), {}]

    def grades(self, parts: Parts, index: int) -> dict[float, Self]:
        """This fault on one part at each of its `sizes`, by severity: from above 0 up to 1.

        It leaves out those that could not act there, so it may be empty.
        """
        graded = {}
        aim: dict[str, Any] = {self.part: parts.labels[self.part][index], "schedule": Constant()}
        sizes = self.sizes(parts, index)
        for rank, size in enumerate(sizes, 1):
            with suppress(InputError):
                fault = replace(self, **(aim | size))
                fault.locate(parts)
                graded[rank / len(sizes)] = fault
        return graded


class ModelFault(Fault):
    """Changes the MuJoCo model."""

    def edit(self, editor: Editor, index: int, severity: float) -> None:
        """Damage one part. Called when a severity changes, after earlier edits are undone."""
        raise NotImplementedError

    def edit_all(self, editor: Editor, indices: list[int], severity: float) -> None:
        for index in indices:
            self.edit(editor, index, severity)


class SignalFault(Fault):
    """Changes actions on their way in or observations on their way out, in any environment."""

    stays_in_bounds: ClassVar[bool] = False
    """True if it only mixes values that are within the bounds, so that it needs no clipping."""

    def distorts(self, parts: Parts, indices: list[int]) -> bool:
        """False where edits to the model do all of its work."""
        return True

    def leaves_bounds(self, parts: Parts) -> bool:
        return not self.stays_in_bounds

    def distort(self, signal: np.ndarray, channel: "Channel") -> np.ndarray:
        """The damaged signal. Called at every step."""
        raise NotImplementedError


def blend(healthy: float, broken: float, severity: float) -> float:
    """Exactly `healthy` at severity 0 and exactly `broken` at 1."""
    return (1 - severity) * healthy + severity * broken


def rounded(size: float) -> float:
    """A size to three digits, which is easier to read in a table and to type."""
    return float(f"{size:.3g}")


_NEEDS = {
    "joint": "a MuJoCo model with joints",
    "body": "a MuJoCo model",
    "actuator": "a Box of real-valued actions",
    "sensor": "real-valued observations, in a Box or a Dict",
}

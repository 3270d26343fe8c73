"""Finding a kind of fault by name: built in, installed as an entry point, or the user's own."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import MISSING, dataclass, field, fields, replace
from functools import cache
from importlib.metadata import EntryPoints, entry_points
from typing import TYPE_CHECKING, Any

from fadapt.errors import InputError
from fadapt.settings import CONF

if TYPE_CHECKING:
    from fadapt.faults.base import Fault

ENTRY_POINTS = "fadapt.faults"
RANDOM = "random"
"""The fault that draws others. It is no kind of damage, so no catalogue lists it."""
BUILT_IN: dict[str, type["Fault"]] = {}
_PARTS = ("joint", "body", "actuator", "sensor")
_users: dict[str, type["Fault"]] = {}


def register(kind: type["Fault"]) -> None:
    """Called for each Fault subclass that sets `name`. A notebook may define one again."""
    if kind.__module__.startswith("fadapt.faults."):
        BUILT_IN.update({} if kind.name == RANDOM else {kind.name: kind})
    elif not (isinstance(kind.name, str) and re.fullmatch(r"\w+", kind.name)):
        raise InputError(f"A fault's name is letters, digits and underscores, not {kind.name!r}.")
    elif (CONF / "fault" / f"{kind.name}.yaml").is_file():
        raise InputError(f"The name {kind.name!r} belongs to a built-in fault; choose another.")
    else:
        _users[kind.name] = kind


@dataclass(frozen=True, eq=False)
class Catalogue(Mapping[str, "Fault"]):
    """What each fault's name means on one robot.

    `aims` holds the joint, body, actuator and sensor that a fault hits unless it is told another.
    `own` holds the robot's own settings for a name, with a `kind` if the name is not one.
    """

    aims: Mapping[str, Any] = field(default_factory=dict)
    own: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)

    @property
    def shipped(self) -> list[str]:
        """The names that do not come from a user's code."""
        kinds = sorted(BUILT_IN, key=lambda name: _PARTS.index(BUILT_IN[name].part))
        return list(dict.fromkeys([*kinds, "structural", *self.own]))

    def __getitem__(self, name: str) -> "Fault":
        if name not in self:
            raise KeyError(name)
        settings = dict(self.own.get(name, {}))
        if name == "structural" and "kind" not in settings:
            return replace(self["bent"], **settings)
        fault = _kind(settings.pop("kind", name))()
        if fault.part in self.aims and (fault.is_local or getattr(fault, fault.part) == ()):
            settings.setdefault(fault.part, self.aims[fault.part])
        return replace(fault, **settings)

    def __contains__(self, name: object) -> bool:
        return name in self.shipped or name in _users or name in _installed().names

    def __iter__(self) -> Iterator[str]:
        return iter(dict.fromkeys([*self.shipped, *sorted(_installed().names), *_users]))

    def __len__(self) -> int:
        return sum(1 for _ in self)


@cache
def _installed() -> EntryPoints:
    return entry_points(group=ENTRY_POINTS)


def _kind(name: str) -> type["Fault"]:
    if name in BUILT_IN:
        return BUILT_IN[name]
    if name not in _users:
        _installed()[name].load()
    if name not in _users:
        raise InputError(f"The entry point {name!r} defines no fault with that `name`.")
    kind = _users[name]
    if getattr(kind, "part", None) not in _PARTS:
        raise InputError(
            f"The fault {name!r} must extend JointFault, BodyFault, ActuatorFault or SensorFault."
        )
    if kind.__annotations__ and "__dataclass_fields__" not in vars(kind):
        raise InputError(f"The fault {name!r} has settings, so it needs @dataclass(frozen=True).")
    for setting in fields(kind):
        if setting.default is MISSING and setting.default_factory is MISSING:
            raise InputError(f"The fault {name!r} needs a default for {setting.name!r}.")
    return kind

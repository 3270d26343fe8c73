"""The faults that a diagnosis considers, each with at most one number that is to be fitted."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fadapt.adaptation.diagnosis.nominal import Nominal
from fadapt.adaptation.diagnosis.replay import Replay
from fadapt.adaptation.diagnosis.sensors import Array
from fadapt.errors import InputError
from fadapt.faults import AddedMass, Fault, GroundFriction, Weakened
from fadapt.faults.kinds.gains import GainFault
from fadapt.faults.kinds.links import LinkFault
from fadapt.faults.kinds.signals import unit
from fadapt.faults.parts import Parts
from fadapt.faults.readings import own_rows

MAX_DELAY = 25
_USUAL_DELAYS = 1, 2, 3, 5
_COST = 6.0  # Of any one fault: a healthy robot is as likely as some hundreds of them together.
_SIZE_COST, _RARE_COST = 2.0, 2.0
_LIMIT_COST = 10.0  # Any limit at the log's extremes holds a noisy simulation nearer to it.
_JOINTS_TRIED = 4
_MASSES_VARIED = 9


@dataclass(frozen=True)
class Size:
    """How a number becomes a fault's settings, and what values it can have."""

    settings: Callable[[float], dict[str, Any]]
    probes: tuple[float, ...]
    """The values to try first."""
    low: float
    high: float
    healthy: float | None = 0.0
    """The value at which there is no fault, if the errors change smoothly up to it."""
    least: float = 0.0
    """Nearer than this to `healthy`, it is not called a fault."""
    is_whole: bool = False

    def allowed(self, value: float) -> float:
        if self.healthy is not None and abs(value - self.healthy) < self.least:
            value = self.healthy + np.copysign(self.least, value - self.healthy)
        value = min(max(value, self.low), self.high)
        return round(value) if self.is_whole else float(f"{value:.4g}")

    def step(self, value: float, noise: float) -> float:
        """Short enough for a slope, and long enough for that not to be lost in the `noise`."""
        scale = 0.0 if self.is_whole else max(abs(value), 0.1 * (self.healthy is None))
        return scale * min(max(noise, 0.02), 0.25)


@dataclass(frozen=True, eq=False)
class Suspect:
    """A kind of fault on one part. `cost` says how unlikely it is before the log is seen."""

    name: str
    template: Fault
    size: Size | None
    cost: float

    @property
    def part(self) -> str:
        target = getattr(self.template, self.template.part)
        return ",".join(map(str, target)) if isinstance(target, tuple) else str(target)

    def fault(self, value: float | None) -> Fault:
        if self.size is None or value is None:
            return self.template
        return replace(self.template, **self.size.settings(value))

    def is_possible(self, parts: Parts, value: float | None) -> bool:
        with suppress(InputError):
            return bool(self.fault(value).locate(parts))
        return False

    def slightness(self, value: float | None) -> float:
        """1 where it is as small as it may be, and 0 from twice that size on."""
        if self.size is None or self.size.healthy is None or value is None:
            return 0.0
        return max(2 - abs(value - self.size.healthy) / self.size.least, 0.0)

    def moved(self, parts: Parts, value: float, change: float) -> float:
        """`value` with as much of `change` as keeps it a possible fault of the same direction."""
        if self.size is None:
            return value
        if (healthy := self.size.healthy) is not None:
            room = max(abs(value - healthy) - self.size.least, 0.0)
            change = max(change, -room) if value > healthy else min(change, room)
        wanted = self.size.allowed(value + change)
        return wanted if self.is_possible(parts, wanted) else value

    def excludes(self, other: "Suspect") -> bool:
        """Whether both would be accounts of the same damage."""
        kinds = (type(self.template), GainFault, LinkFault)
        alike = any(isinstance(self.template, k) and isinstance(other.template, k) for k in kinds)
        return alike and self.part == other.part


def variations(robot: Nominal) -> list[Fault]:
    """Ways in which healthy robots differ from the model, each by as much as is usual at most."""
    parts, model = robot.parts, robot.parts.model
    gain, mass, friction = (robot.spreads[name] for name in ("gain", "mass", "friction"))
    bodies = [b for b in np.argsort(-model.body_mass).tolist() if parts.can_move(b)]
    faults: list[Fault] = [
        *(Weakened(label, scale=1 - gain) for label in parts.labels["actuator"]),
        *(
            AddedMass(body, mass=mass * model.body_mass[body])
            for body in bodies[:_MASSES_VARIED]
            if model.body_mass[body]
        ),
        GroundFriction(scale=1 - friction),
    ]
    return [fault for fault in faults if Suspect("", fault, None, 0).is_possible(parts, None)]


class Lineup:
    """The suspects for `errors`, which some robot leaves at `steps` of the log."""

    def __init__(self, replay: Replay, steps: Array, errors: Array, tolerances: Array) -> None:
        self._robot, self._parts, self._replay = replay.robot, replay.robot.parts, replay
        self._steps, self._errors, self._tolerances = steps, errors / tolerances, tolerances
        self._least = 2 * self._robot.spreads["gain"]
        """A force must change by about this share to stand out among healthy robots."""

    def __iter__(self) -> Iterator[Suspect]:
        parts = self._parts
        sizes = np.log1p(np.square(self._errors)).mean(0) * self._robot.observer.of_joint
        driven = np.flatnonzero(parts.joints_moved.any(0))
        joints = driven[np.argsort(-sizes.max(1)[driven])[:_JOINTS_TRIED]].tolist()
        for index in np.flatnonzero(parts.joints_moved[:, joints].any(1)).tolist():
            yield from self._of_motors([index])
        if len(parts.labels["actuator"]) > 1:
            yield from self._of_motors(list(range(len(parts.labels["actuator"]))))
        for joint in joints:
            yield from self._of_joint(joint)
        yield from self._of_sensors()
        yield from self._of_bodies()

    def _suspect(
        self, name: str, target: Any, size: Size | None = None, cost: float = 0
    ) -> Suspect:
        fault = self._robot.catalogue[name]
        labels = self._parts.labels[fault.part]
        target = labels[target] if isinstance(target, int) else target
        cost += _COST + _SIZE_COST * bool(size) + (target == "all")
        aim: dict[str, Any] = {fault.part: target}
        return Suspect(name, replace(fault, **aim), size, cost)

    def _of_motors(self, indices: list[int]) -> Iterator[Suspect]:
        target = indices[0] if len(indices) == 1 else "all"
        least = min(self._least, 0.5)
        yield self._suspect("actuator", target, Size(_as("scale"), (0.5,), 0.05, 1, 1.0, least))
        stronger = Size(_as("scale"), (2.0,), 1, 10, 1.0, 4 * least)
        yield self._suspect("actuator", target, stronger, _RARE_COST)
        yield self._suspect("dead", target)
        yield self._suspect("reversed", target)
        delays = tuple({*_USUAL_DELAYS, self._likeliest_delay(indices)})
        delay = Size(_as("steps"), delays, 1, MAX_DELAY, None, is_whole=True)
        yield self._suspect("delayed", target, delay)
        half = unit(self._robot.catalogue["biased"], self._parts, indices[0])  # type: ignore[arg-type]
        bias = Size(_as("offset"), (half / 4,), -2 * half, 2 * half, least=least * half / 2)
        yield self._suspect("biased", target, bias, _RARE_COST)

    def _likeliest_delay(self, indices: list[int]) -> int:
        """That for which the change it makes to the commands is most like the errors."""
        entries = [entry for i in indices for entry in self._parts.entries("actuator", i)]
        actions, delays = self._replay.actions[:, entries], np.arange(1, MAX_DELAY + 1)
        changes = actions[(self._steps - delays[:, None]).clip(0)] - actions[self._steps]
        fresh = self._errors[1:] - self._robot.slack * self._errors[:-1]  # Less what was kept.
        shares = np.einsum("dsa,sr->dar", changes[:, 1:], np.tanh(fresh / 4)) ** 2
        likeness = shares.max(2) / (np.square(changes).sum(1) + 1e-12)
        return int(delays[likeness.sum(1).argmax()])

    def _of_joint(self, joint: int) -> Iterator[Suspect]:
        parts, model, catalogue = self._parts, self._parts.model, self._robot.catalogue
        yield self._suspect("locked", joint)
        own = float(model.dof_damping[model.jnt_dofadr[joint]])
        mild, *_, most = (size["added"] for size in catalogue["damping"].sizes(parts, joint))

        def damping(added: float) -> dict[str, float]:
            scale = round(1 + added / own, 3) if own else 1.0
            return {"scale": scale, "added": 0.0 if own else added}

        yield self._suspect(
            "damping", joint, Size(damping, (mild,), 0, most, least=self._least * mild)
        )
        peak = float(parts.peak_torques[joint])
        friction = Size(_as("torque"), (peak / 10,), 0, 0.8 * peak, least=self._least * peak / 10)
        yield self._suspect("friction", joint, friction, _RARE_COST)
        for cost, limits in self._ranges(joint):
            size = Size(limits, (0.015, 0.07), -0.05, 1.0, None)
            yield self._suspect("rom", joint, size, cost + _LIMIT_COST * self._robot.noise.any())

    def _ranges(self, joint: int) -> Iterator[tuple[float, Callable[[float], dict[str, Any]]]]:
        """Limits are soft, so each lies some way inside the angles that the joint reached.

        Where only one limit was met, the other is best taken to mirror it.
        """
        model = self._parts.model
        place, since = model.jnt_qposadr[joint], self._steps[len(self._steps) // 4]
        angles = self._replay.poses[since:, place]
        home = (model.key_qpos[0] if model.nkey else model.qpos0)[place]
        low, high, reach = angles.min(), angles.max(), np.abs(angles - home).max()
        ends = model.jnt_range[joint] if model.jnt_limited[joint] else (low - 100, high + 100)

        def inside(start: float, end: float, *sides: int) -> Callable[[float], dict[str, Any]]:
            return lambda by: {
                "range": np.add((start, end), np.multiply(sides, by)).round(4).tolist()
            }

        yield 0.0, inside(home - reach, home + reach, 1, -1)
        yield _RARE_COST, inside(low, high, 1, -1)
        yield _RARE_COST, inside(low, ends[1], 1, 0)
        yield _RARE_COST, inside(ends[0], high, 0, -1)

    def _of_sensors(self) -> Iterator[Suspect]:
        parts = self._parts
        usable = [i for i in np.flatnonzero(self._robot.used).tolist() if not parts.is_steady(i)]
        targets: list[tuple[Any, int]] = [(index, index) for index in usable]
        usual, noise = self._robot.catalogue["sensor_offset"], self._robot.noise
        with suppress(InputError):
            if len(together := usual.locate(parts)) > 1:
                targets.append((getattr(usual, usual.part), together[0]))
        for target, index in targets:
            error = float(self._tolerances[index])
            is_angle = self._robot.observer.groups[index] == 0  # Its sign decides what touches.
            probes = (3 * error, -3 * error) if is_angle else (3 * error,)
            size = Size(_as("offset"), probes, -1e3, 1e3, least=error / 2 + 4 * noise[index])
            yield self._suspect("sensor_offset", target, size)

    def _of_bodies(self) -> Iterator[Suspect]:
        parts, catalogue = self._parts, self._robot.catalogue
        own = catalogue["structural"].name if "structural" in catalogue.own else None
        bodies = [body for body in own_rows(parts.model)["body"].tolist() if parts.can_move(body)]
        for kind, size in (
            ("bent", Size(_as("angle"), (-30.0, 30.0), -150, 150, least=50 * self._least)),
            ("shortened", Size(_as("scale"), (0.8,), 0.1, 1, 1.0, self._least / 2)),
        ):
            name = "structural" if kind == own else kind
            for body in bodies:
                suspect = self._suspect(name, body, size, _RARE_COST)
                link: Any = suspect.template
                if suspect.is_possible(parts, None) and link.is_ready(parts, body):
                    yield suspect
        loaded = {max(bodies, key=lambda body: parts.model.body_mass[body])}
        with suppress(InputError):
            loaded.update(catalogue["mass"].locate(parts))
        for body in sorted(loaded):
            light, usual, _, heavy = (s["mass"] for s in catalogue["mass"].sizes(parts, body))
            load = Size(_as("mass"), (usual,), 0, 5 * heavy, least=4 * light)
            yield self._suspect("mass", body, load, _RARE_COST)
        grip = Size(
            _as("scale"), (0.3,), 0.02, 1, 1.0, min(2 * self._robot.spreads["friction"], 0.9)
        )
        yield self._suspect("ground_friction", "all", grip, _RARE_COST)


def _as(setting: str) -> Callable[[float], dict[str, Any]]:
    return lambda value: {setting: value}

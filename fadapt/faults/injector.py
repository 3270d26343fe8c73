"""Breaking one robot, whatever steps it."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from fadapt.errors import InputError
from fadapt.faults.base import Fault, ModelFault, SignalFault
from fadapt.faults.editor import Editor
from fadapt.faults.injection import Channel, Injection, Slip
from fadapt.faults.kinds.joints import SlippingJoint
from fadapt.faults.kinds.links import LinkFault
from fadapt.faults.lottery import Lottery, RandomFault
from fadapt.faults.parts import Parts
from fadapt.faults.schedules import Constant
from fadapt.faults.specs import read_faults


class Injector:
    """Applies `faults` to one robot: to its model, its commands and its readings.

    Copies of a robot can share their `parts`, if each gives its own `model`. An episode is:

        injector.reset(seed)           # before the task resets, since it may edit the model
        injector.begin(data.qpos)      # after it has
        seen = injector.reading(observation)
        ...
        action = injector.command(action)
        injector.disturb(data.qpos)
        ...                            # step the physics
        injector.advance()
        seen = injector.reading(observation)

    A caller with many copies may skip `command` unless `commands`, `disturb` unless `slips`, and
    `reading` unless `readings`, so that a healthy copy is free. `advance` edits the model only if
    `is_about_to_change`.
    """

    def __init__(self, parts: Parts, faults: Any = None, model: Any = None) -> None:
        self.parts, listed = parts, [fault for _, fault in read_faults(faults)]
        self.faults, self.lottery = listed, Lottery.among(listed, parts)
        """As given. Of a random one, `injections` holds what this episode has drawn."""
        self._fixed = [
            _inject(fault, slot, parts)
            for slot, fault in enumerate(listed)
            if not isinstance(fault, RandomFault)
        ]
        self._rng: np.random.Generator | None = None
        self._age = 0  # steps of this episode
        self._editor = Editor(parts, parts.model if model is None else model)
        fixed = [each.fault for each in self._fixed]
        for faults in self.lottery.worst_cases() if self.lottery else [()]:
            _check([*fixed, *faults], parts)
        self._arrange(self._fixed)
        self.set_clock(0)

    def _arrange(self, injections: list[Injection]) -> None:
        self.injections, parts = injections, self.parts
        channels = [each for each in injections if isinstance(each, Channel)]
        # A motor's own fault comes last, whatever went wrong on the way to it.
        self.commands = sorted(
            (each for each in channels if each.fault.part == "actuator"),
            key=lambda each: each.fault.edits_model(parts),
        )
        self.readings = [each for each in channels if each.fault.part == "sensor"]
        self.slips = [each for each in injections if isinstance(each, Slip)]
        # Links first: they work out their inertia from the mass of the bare link.
        self._edits = sorted(
            (each for each in injections if each.fault.edits_model(parts)),
            key=lambda each: not isinstance(each.fault, LinkFault),
        )
        self._scheduled = any(each.fault.schedule != Constant() for each in injections)
        self._onset = max((each.onset for each in injections), default=0)
        self._note_severity()

    def set_clock(self, step: int, stride: int = 1) -> None:
        """Put the schedules at `step`. Each `advance` then adds `stride`; 0 freezes them."""
        self.clock, self.stride = step, stride
        self._follow_schedules()

    def reset(self, seed: int | None = None) -> None:
        """Forget the last episode. The faults' randomness follows from `seed`."""
        self._age = 0
        for injection in self._fixed:
            injection.reset(seed)
        if self.lottery:
            self._draw(self.lottery, seed)
        self._follow_schedules(edited=bool(self.lottery))

    def _draw(self, lottery: Lottery, seed: int | None) -> None:
        if seed is not None or self._rng is None:
            self._rng = lottery.stream(seed)
        self._editor.undo()
        faults, onset = lottery.draw(self._rng)
        drawn = [_inject(fault, slot, self.parts) for slot, fault in enumerate(faults)]
        for injection in drawn:
            injection.onset = onset
            injection.reset(int(self._rng.integers(2**63)))
        self._arrange(self._fixed + drawn)

    def begin(self, qpos: np.ndarray) -> None:
        """Note the episode's first pose, which a servo holds until a late command arrives."""
        if self.commands:
            rest = self.parts.rest(qpos)
            for channel in self.commands:
                channel.rest = rest

    def command(self, action: Any) -> Any:
        """The action that reaches the motors."""
        for channel in self.commands:
            action = channel.transmit(np.asarray(action))
        return action

    def disturb(self, qpos: np.ndarray) -> None:
        """Move the joints that slip, in place."""
        for slip in self.slips:
            slip.move(qpos)

    def advance(self) -> None:
        """Count a step."""
        changes = self.is_about_to_change()
        self.clock += self.stride
        self._age += 1
        if changes:
            self._follow_schedules()

    def is_about_to_change(self) -> bool:
        """Whether the next `advance` may change a severity."""
        if self._age + 1 == self._onset:
            return True
        if not (self._scheduled and self.stride):
            return False
        clock = self.clock + self.stride
        return any(each.due(clock, self._age) != each.severity for each in self.injections)

    def reading(self, observation: Any) -> Any:
        """The observation that reaches the agent."""
        if not self.readings:
            return observation
        layout = self.parts.layout
        signal = layout.pack(observation) if layout else observation
        for channel in self.readings:
            signal = channel.transmit(np.asarray(signal))
        return layout.unpack(signal, observation) if layout else signal

    def take_edits(self) -> set[str]:
        """The model's fields that were written since the last call; mostly, none.

        The constants that follow from them have been recomputed too, by `mj_setConst`.
        """
        written, self._editor.written = self._editor.written, set()
        return written

    @contextmanager
    def lifted(self) -> Iterator[None]:
        """The model is healthy within this block, so that a task can vary its masses and gains."""
        self._editor.undo()
        try:
            yield
        finally:
            self._edit()

    def remove(self) -> None:
        """Leave the model healthy, for another injector to take over."""
        self._editor.undo()
        self._editor.finish()

    def _follow_schedules(self, edited: bool = False) -> None:
        for injection in self.injections:
            severity = injection.due(self.clock, self._age)
            if severity != injection.severity:
                injection.set_severity(severity)
                edited = edited or injection in self._edits
        self._note_severity()
        if edited:
            self._edit()

    def _note_severity(self) -> None:
        self.severity = sum(each.severity for each in self.injections) / (len(self.injections) or 1)
        """The mean of the faults' severities now."""

    def _edit(self) -> None:
        self._editor.undo()
        for injection in self._edits:
            if injection.severity and isinstance(injection.fault, ModelFault):
                injection.fault.edit_all(self._editor, injection.indices, injection.severity)
        self._editor.finish()


def _check(faults: list[Fault], parts: Parts) -> None:
    """Refuse faults that could not act together, or that lack their code."""
    seen = set()
    for fault in faults:
        kind = type(fault)
        if issubclass(kind, SignalFault) and kind.distort is SignalFault.distort:
            raise InputError(f"The fault {fault.name!r} must define `distort`.")
        inherited = issubclass(kind, ModelFault) and kind.edit is ModelFault.edit
        if inherited and kind.edit_all is ModelFault.edit_all and fault.edits_model(parts):  # type: ignore[attr-defined]
            raise InputError(f"The fault {fault.name!r} must define `edit`.")
        for body in fault.locate(parts) if isinstance(fault, LinkFault) else []:
            label = parts.labels["body"][body]
            if body in seen:
                raise InputError(f"Only one fault may bend or shorten the link {label!r}.")
            if isinstance(fault, LinkFault) and not fault.is_ready(parts, body):
                raise InputError(f"This model has no room for {fault.name} on {label!r}.")
            seen.add(body)


def _inject(fault: Fault, slot: int, parts: Parts) -> Injection:
    indices = fault.locate(parts)
    if isinstance(fault, SignalFault) and fault.distorts(parts, indices):
        return Channel(fault, indices, slot, parts)
    if isinstance(fault, SlippingJoint):
        return Slip(fault, indices, slot, parts)
    return Injection(fault, indices, slot)

"""The running state of one fault in one environment."""

from collections import deque
from functools import cached_property
from typing import Any

import numpy as np

from fadapt.faults.base import Fault, SignalFault
from fadapt.faults.parts import Parts

_BLOCK = 51  # Steps of noise drawn at once, to save calls: all that a Reacher episode needs.


class Injection:
    """A fault, the parts it was found to hit, its severity now and its own random stream."""

    def __init__(self, fault: Fault, indices: list[int], slot: int) -> None:
        self.fault, self.indices, self._slot = fault, indices, slot
        self.severity = 0.0
        self.draw = 0.0
        self.onset = 0
        """The step of each episode before which it does nothing."""
        self._seed: int | None = None

    def reset(self, seed: int | None) -> None:
        if seed is not None:
            self._seed = seed
            vars(self).pop("rng", None)
        if self.fault.schedule.is_random:
            self.draw = self.rng.random()

    def due(self, clock: int, age: int) -> float:
        """Its severity at this step of training, which is `age` steps into an episode."""
        return self.fault.schedule.severity(clock, self.draw) if age >= self.onset else 0.0

    def set_severity(self, severity: float) -> None:
        self.severity = severity

    @cached_property
    def rng(self) -> np.random.Generator:
        """Follows from the reset seed, apart from the task's stream and every other fault's."""
        return np.random.default_rng(np.random.SeedSequence(self._seed, spawn_key=(self._slot,)))


class Channel(Injection):
    """A signal fault's injection, with the memory that delays and frozen readings need."""

    fault: SignalFault

    def __init__(self, fault: SignalFault, indices: list[int], slot: int, parts: Parts) -> None:
        super().__init__(fault, indices, slot)
        self.parts, space = parts, parts.spaces[fault.part]
        self.dtype = space.dtype
        self._low, self._high = space.low, space.high
        bounded = space.bounded_below.any() or space.bounded_above.any()
        by_mujoco = fault.part == "actuator" and parts.clamps_actions
        self._clips = bool(bounded) and fault.leaves_bounds(parts) and not by_mujoco
        self.mask = np.zeros(space.shape, bool)
        """True for the entries that the fault hits."""
        self.mask.flat[[e for index in indices for e in parts.entries(fault.part, index)]] = True
        self.rest = parts.rest() if fault.part == "actuator" else np.zeros_like(space.low)
        """The command that asks for nothing, at the start of this episode."""
        self.set_severity(0.0)
        self.reset(None)

    def reset(self, seed: int | None) -> None:
        super().reset(seed)
        self._age = 0.0
        self.memory: dict[str, Any] = {}
        """For the fault's own use. It is emptied at each reset, and when the severity changes."""
        self.history: deque[np.ndarray] = deque()
        self._drawn: list[np.ndarray] = []

    def set_severity(self, severity: float) -> None:
        self.severity = severity
        self.share = (severity * self.mask).astype(self.dtype)
        """The severity on the entries hit, and 0 on the others."""
        self.remainder = 1 - self.share
        self.level = self.share * (self.fault.level or 0.0)
        """The fault's main number times `share`."""
        self._drawn, self.memory = [], {}

    def transmit(self, signal: np.ndarray) -> np.ndarray:
        """Pass one action or observation through the fault, and keep it within its bounds."""
        # Even when healthy: a delay needs the past. A copy, as the signal is its sender's.
        distorted = self.fault.distort(signal.copy(), self)
        if not self.severity:
            return signal
        distorted = np.asarray(distorted, np.promote_types(signal.dtype, self.dtype))
        if self._clips:
            return np.minimum(np.maximum(distorted, self._low), self._high)
        return distorted

    def age(self) -> float:
        """The steps for which the fault has been present in this episode, before this one."""
        age = self._age
        self._age = age + 1 if self.severity else 0.0
        return age

    def noise(self) -> np.ndarray:
        """Gaussian noise with standard deviation `level`."""
        if not self._drawn:
            block = self.rng.standard_normal((_BLOCK, *self.mask.shape), self.level.dtype)
            self._drawn = list(block * self.level)
        return self._drawn.pop()

    def survivors(self) -> np.ndarray:
        """0 with probability `level`, and otherwise 1."""
        if not self._drawn:
            block = self.rng.random((_BLOCK, *self.mask.shape)) >= self.level
            self._drawn = list(block.astype(self.level.dtype))
        return self._drawn.pop()

    def delayed(self, signal: np.ndarray, steps: int, before: np.ndarray) -> np.ndarray:
        """`signal` with the entries hit up to `steps` late; `before` precedes the episode."""
        if not self.history:
            self.history = deque([before.copy()] * (steps + 1), steps + 1)
        self.history.appendleft(signal)
        return np.where(self.mask, self.history[int(steps * self.severity + 0.5)], signal)

    def held(self, signal: np.ndarray) -> np.ndarray:
        """The last signal before the fault struck, or else the first of the episode."""
        if not (self.severity and self.history):
            self.history = deque([signal])
        return self.history[0]


class Slip(Injection):
    """The injection of a fault that moves joints, by its main number at each step."""

    def __init__(self, fault: Fault, indices: list[int], slot: int, parts: Parts) -> None:
        super().__init__(fault, indices, slot)
        model = parts.model
        limited = model.jnt_limited[indices, None]
        limits = np.where(limited, model.jnt_range[indices], (-np.inf, np.inf))
        self._limits = dict(zip(model.jnt_qposadr[indices].tolist(), limits.tolist(), strict=True))

    def move(self, qpos: np.ndarray) -> None:
        """A joint slips no further than its limits."""
        slip = self.severity * (self.fault.level or 0.0)
        for place, (low, high) in self._limits.items():
            now = qpos.item(place)
            qpos[place] = min(max(now + slip, min(low, now)), max(high, now))

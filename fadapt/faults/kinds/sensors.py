"""Faults in what the agent sees. They never touch the reward or the physics."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from fadapt.faults.base import SignalFault, Sizes, rounded
from fadapt.faults.injection import Channel
from fadapt.faults.kinds.signals import Delay, Fixed, Noise, Offset, unit
from fadapt.faults.parts import Parts
from fadapt.faults.settings import Target
from fadapt.settings import IN_CONF, defaults_from


@dataclass(frozen=True)
class SensorFault(SignalFault):
    """Changes entries of the observation. A subclass defines `distort`."""

    part = "sensor"
    shows_the_past: ClassVar[bool] = False
    sensor: Target = "all"

    def obstacle(self, parts: Parts, index: int) -> str | None:
        if self.shows_the_past and parts.is_steady(index):
            return "its reading does not change during an episode"
        return None


@dataclass(frozen=True)
@defaults_from("fault/sensor_frozen")
class FrozenSensor(SensorFault):
    """The reading stays as it was when the fault struck, or when the episode began."""

    name = "sensor_frozen"
    is_local = True
    shows_the_past = stays_in_bounds = True

    def distort(self, signal: np.ndarray, channel: Channel) -> np.ndarray:
        return channel.remainder * signal + channel.share * channel.held(signal)

    def sizes(self, parts: Parts, index: int) -> Sizes:
        return [{}]


@dataclass(frozen=True)
@defaults_from("fault/sensor_stuck")
class StuckSensor(Fixed, SensorFault):
    """The reading is always `value`."""

    name = "sensor_stuck"
    is_local = True


@dataclass(frozen=True)
@defaults_from("fault/sensor_offset")
class SensorOffset(Offset, SensorFault):
    """`offset` is added to the reading."""

    name = "sensor_offset"
    is_local = True


@dataclass(frozen=True)
@defaults_from("fault/sensor_drift")
class SensorDrift(SensorFault):
    """The reading's error grows by `rate` at each step, from zero in every episode."""

    name = "sensor_drift"
    is_local = is_signed = True
    main = "rate"
    rate: float = IN_CONF

    def validate(self) -> None:
        self.require("rate", self.rate != 0, "other than 0")

    def distort(self, signal: np.ndarray, channel: Channel) -> np.ndarray:
        return signal + channel.level * channel.age()

    def sizes(self, parts: Parts, index: int) -> Sizes:
        return [
            {"rate": rounded(share * unit(self, parts, index))}
            for share in (0.001, 0.003, 0.01, 0.03)
        ]


@dataclass(frozen=True)
@defaults_from("fault/sensor_noise")
class SensorNoise(Noise, SensorFault):
    """Gaussian noise with standard deviation `std` is added to the reading."""

    name = "sensor_noise"


@dataclass(frozen=True)
@defaults_from("fault/sensor_dropout")
class SensorDropout(SensorFault):
    """At each step, each reading is zero with this `probability`."""

    name = "sensor_dropout"
    main = "probability"
    probability: float = IN_CONF

    def validate(self) -> None:
        self.require("probability", 0 < self.probability <= 1, "above 0 and at most 1")

    def obstacle(self, parts: Parts, index: int) -> str | None:
        return "it always reads 0" if parts.is_zero(index) else None

    def distort(self, signal: np.ndarray, channel: Channel) -> np.ndarray:
        return signal * channel.survivors()

    def sizes(self, parts: Parts, index: int) -> Sizes:
        return [{"probability": probability} for probability in (0.1, 0.25, 0.5, 1)]


@dataclass(frozen=True)
@defaults_from("fault/sensor_delay")
class SensorDelay(Delay, SensorFault):
    """The reading is `steps` steps old. Early in an episode, it is the first one."""

    name = "sensor_delay"
    shows_the_past = True

    def distort(self, signal: np.ndarray, channel: Channel) -> np.ndarray:
        return channel.delayed(signal, self.steps, before=signal)

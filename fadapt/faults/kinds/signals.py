"""The kinds of damage that commands and readings share."""

from dataclasses import dataclass

import numpy as np

from fadapt.faults.base import SignalFault, Sizes, rounded
from fadapt.faults.injection import Channel
from fadapt.faults.parts import Parts
from fadapt.settings import IN_CONF

MAX_DELAY = 10_000
_VAST = 1e4


def unit(fault: SignalFault, parts: Parts, index: int) -> float:
    """A large error in this signal: half of its range, or 1 if its bounds say nothing of that."""
    low, high = parts.bounds(fault.part, index)
    return (high - low) / 2 if high - low < _VAST else 1.0


@dataclass(frozen=True)
class Fixed(SignalFault):
    main = "value"
    stays_in_bounds = True
    value: float = IN_CONF

    def obstacle(self, parts: Parts, index: int) -> str | None:
        low, high = parts.bounds(self.part, index)
        if not low <= self.value <= high:
            signals = "commands" if self.part == "actuator" else "readings"
            return f"value {self.value} lies outside its {signals}, [{low:g}, {high:g}]"
        return super().obstacle(parts, index)

    def distort(self, signal: np.ndarray, channel: Channel) -> np.ndarray:
        return channel.remainder * signal + channel.level

    def sizes(self, parts: Parts, index: int) -> Sizes:
        """Ever further from the usual signal, on the side that has more room."""
        (low, high), size = parts.bounds(self.part, index), unit(self, parts, index)
        if self.part == "sensor":
            usual = size * round(parts.usual_readings.item(index) / size, 1)
        else:
            usual = (low + high) / 2 if high - low < _VAST else 0.0
        size = size if high - usual > 0.99 * size else -size
        values = (round(usual + share * size, 6) for share in (0, 0.25, 0.5, 1))
        return [{"value": min(max(value, low), high)} for value in values]


@dataclass(frozen=True)
class Offset(SignalFault):
    main = "offset"
    is_signed = True
    offset: float = IN_CONF

    def validate(self) -> None:
        self.require("offset", self.offset != 0, "other than 0")

    def distort(self, signal: np.ndarray, channel: Channel) -> np.ndarray:
        return signal + channel.level

    def sizes(self, parts: Parts, index: int) -> Sizes:
        return [
            {"offset": rounded(share * unit(self, parts, index))} for share in (0.1, 0.25, 0.5, 1)
        ]


@dataclass(frozen=True)
class Noise(SignalFault):
    main = "std"
    std: float = IN_CONF

    def validate(self) -> None:
        self.require("std", self.std > 0, "positive")

    def distort(self, signal: np.ndarray, channel: Channel) -> np.ndarray:
        return signal + channel.noise()

    def sizes(self, parts: Parts, index: int) -> Sizes:
        return [{"std": rounded(share * unit(self, parts, index))} for share in (0.03, 0.1, 0.3, 1)]


@dataclass(frozen=True)
class Delay(SignalFault):
    main = "steps"
    stays_in_bounds = True
    steps: int = IN_CONF

    def validate(self) -> None:
        self.require("steps", 1 <= self.steps <= MAX_DELAY, f"from 1 to {MAX_DELAY}")

    def sizes(self, parts: Parts, index: int) -> Sizes:
        return [{"steps": steps} for steps in (1, 2, 4, 8)]

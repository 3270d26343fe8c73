"""How well a simulation's errors speak for it. Costs are negative log probabilities."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import block_diag
from scipy.ndimage import maximum_filter1d

from fadapt.adaptation.diagnosis.replay import Replay, rms
from fadapt.adaptation.diagnosis.sensors import Array

_TAILS = 4.0  # Student's degrees of freedom. A foot that lands a moment early is a large error.
_WEIGHT = 0.06  # The errors of neighbouring steps and readings are far from independent.
_LEAST_SCALE = 0.1  # Of the tolerance, however exact the robot.
_ONSET_COST, _LEAST_DURATION = 3.0, 8
_CHAOS = 1.5
_DEVIATIONS = 1.8  # How many standard deviations the largest usual variation is.
_ALL = slice(None)
_MOST_GROUPS = 8
_VAGUE = 1e-3  # The precision of a prior that says almost nothing.


class Fit(NamedTuple):
    cost: float
    errors: Array
    """Those that are left."""
    shifts: Array
    """How far to go along each of the slopes that were given."""
    deviations: Array


class Evidence:
    """Judges errors, which have the shape (..., step, reading)."""

    def __init__(self, replay: Replay) -> None:
        self.tolerances, self._used = replay.tolerances, replay.robot.used
        self._noise, self._chaos = self.tolerances**2, np.zeros(replay.after.shape)
        self._knows_noise = bool(replay.robot.noise.any())
        self.level = 1.0
        """The usual error, as a share of the tolerance."""
        episodes = replay.episodes
        self._groups = episodes * min(_MOST_GROUPS, episodes[-1] + 1) // (episodes[-1] + 1)
        self._variations = np.zeros((0, *replay.after.shape))

    def vary(self, changes: Array) -> None:
        """Take note of how the errors change with each way in which healthy robots differ.

        Where many of them make a difference, as when a foot lands, no error is a surprise.
        """
        if len(changes):
            self._variations = changes / _DEVIATIONS
            self._chaos = _CHAOS * maximum_filter1d(np.square(changes).mean(0), 3, axis=0)

    def calibrate(self, errors: Array, rivals: Sequence[Array] = ()) -> None:
        """Take the usual size of these errors for that of the noise.

        If the model says nothing of noise, some readings may be far better than the rest. Each
        then has as little noise as any of the `rivals` leaves in it.
        """
        sizes = self._sizes(errors)
        usual = self.level = float(np.median(sizes[self._used]))
        sizes = sizes.clip(usual / 1.5, usual * 1.5)
        if not self._knows_noise:
            sizes = np.min([sizes, *map(self._sizes, rivals)], axis=0)
        self._noise = np.square(self.tolerances * np.maximum(sizes, _LEAST_SCALE))

    def _sizes(self, errors: Array) -> Array:
        return np.quantile(np.abs(errors), 0.68, axis=0) / self.tolerances

    def costs(self, errors: Array, steps: Any = _ALL) -> Array:
        return _WEIGHT * (_TAILS + 1) / 2 * np.log1p(errors**2 / self._spreads(steps))

    def misfits(self, errors: Array) -> Array:
        """Each reading's root mean square error over its tolerance, with the few largest capped."""
        sizes = np.abs(errors)
        return rms(np.minimum(sizes, np.quantile(sizes, 0.95, axis=0))) / self.tolerances

    def onsets(self, changes: Array, episodes: Array) -> tuple[Array, float]:
        """A mask of the steps at which a fault seems present, and the cost of it not being all.

        `changes` are what it adds to each step's cost. In each episode it may begin at any step,
        or not at all, and then it stays.
        """
        gains = -changes
        present, cost = np.zeros(len(gains), bool), 0.0
        for steps in np.split(np.arange(len(gains)), np.flatnonzero(np.diff(episodes)) + 1):
            rest = np.append(gains[steps][::-1].cumsum()[::-1], 0.0)
            rest[1:] -= _ONSET_COST
            rest[max(1, len(steps) + 1 - _LEAST_DURATION) : -1] = -np.inf
            onset = int(rest.argmax())
            present[steps[onset:]] = True
            cost += _ONSET_COST * (onset > 0)
        return present, cost

    def along(self, errors: Array, slope: Array, steps: Array) -> float:
        """The multiple of `slope` that, added to `errors`, leaves the least cost."""
        left = np.zeros_like(errors)  # Plain least squares first, which no start can mislead.
        for _ in range(4):
            weighted = self._weights(left, steps) * slope
            shift = -float(np.vdot(weighted, errors) / (np.vdot(weighted, slope) + 1e-12))
            left = errors + shift * slope
        return shift

    def fit(self, errors: Array, slopes: Array | None = None) -> Fit:
        """The least cost over the `variations`, and over shifts along `slopes`.

        Half of a variation is the robot's own, and half may change from one episode to the next.
        """
        count, groups = len(self._variations), self._groups[-1] + 1
        slopes = self._variations[:0] if slopes is None else slopes
        shared = np.linalg.inv((np.eye(groups) + 1) / 2)
        prior = block_diag(np.kron(shared, np.eye(count)), _VAGUE * np.eye(len(slopes)))
        columns, own = np.concatenate([self._variations, slopes]), np.arange(len(slopes))
        blocks = [
            (steps, np.r_[g * count : (g + 1) * count, groups * count + own], columns[:, steps])
            for g in range(groups)
            for steps in [self._groups == g]
        ]
        left = errors.copy()
        for _ in range(4):
            weights, curvature, pull = self._weights(left), prior.copy(), np.zeros(len(prior))
            for steps, places, block in blocks:
                flat = block.reshape(len(places), errors[steps].size)
                weighted = flat * weights[steps].ravel()
                curvature[np.ix_(places, places)] += weighted @ flat.T
                pull[places] -= weighted @ errors[steps].ravel()
            found = np.linalg.solve(curvature, pull)
            for steps, places, block in blocks:
                left[steps] = errors[steps] + np.tensordot(found[places], block, 1)
        cost = self.costs(left).sum() + found @ prior @ found / 2
        deviations = np.sqrt(np.linalg.inv(curvature).diagonal()[groups * count :])
        return Fit(float(cost), left, found[groups * count :], deviations)

    def _weights(self, errors: Array, steps: Any = _ALL) -> Array:
        return _WEIGHT * (_TAILS + 1) / (self._spreads(steps) + errors**2)

    def _spreads(self, steps: Any) -> Array:
        return _TAILS * (self._noise + self._chaos[steps])

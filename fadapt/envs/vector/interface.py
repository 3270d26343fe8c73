"""The one interface through which training and evaluation step robots."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from fadapt.faults.lottery import Lottery

Indices = NDArray[np.intp]
Observations = dict[str, NDArray[Any]]
"""Named groups, each with a row for every copy in the call. A Box is the one group `obs`."""


class Step(NamedTuple):
    """What a step gave, with an entry for every copy in the call."""

    obs: Observations
    """The true next observations, also where an episode has ended."""
    reward: NDArray[np.float64]
    terminated: NDArray[np.bool_]
    truncated: NDArray[np.bool_]
    diverged: dict[int, str]
    """The copies whose physics became unstable, with the cause. Their entries mean nothing."""
    restarted: Indices | None = None
    """The copies that spent this step on a reset, as some vector environments must."""


class Copies(ABC):
    """`count` copies of one robot and task. None resets by itself, and none affects another.

    A copy's course depends only on its reset seed, its actions and the clock, so replaying them
    restores it.
    """

    count: int
    observation_space: gym.Space[Any]  # of one copy
    action_space: gym.spaces.Box
    envs: Sequence[Any] = ()
    """The Gymnasium environments, or vector environments, behind the copies, if there are any."""
    resets_alone = True
    """Whether some copies can be given a seeded reset without the others."""
    lottery: Lottery | None = None
    """What every copy draws its fault from, if reset seeds decide that."""
    outcome_is_return = True
    """Whether `outcomes` gives the returns themselves."""

    @abstractmethod
    def reset(self, which: Indices, seeds: Sequence[int]) -> Observations:
        """Begin a new episode in the copies `which`."""

    @abstractmethod
    def step(self, which: Indices, actions: NDArray[Any]) -> Step:
        """Step the copies `which`, by a row of actions each, in the environment's units."""

    @abstractmethod
    def set_clock(self, which: Indices, step: int, stride: int) -> None:
        """Put these copies' fault schedules at `step`. Each of their steps then adds `stride`."""

    @abstractmethod
    def severities(self, which: Indices) -> NDArray[np.float64]:
        """How far each copy's fault is applied now, from 0 to 1."""

    @abstractmethod
    def goal_distances(self, which: Indices) -> NDArray[np.float64]:
        """The true distances to the goal now. NaN where the task has none."""

    def outcomes(self, which: Indices, returns: NDArray[np.float64]) -> NDArray[np.float64]:
        """The terminal-only rewards of the episodes that have just ended with these returns."""
        return returns

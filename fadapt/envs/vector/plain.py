"""Copies that are ordinary Gymnasium environments, stepped one after another."""

from collections.abc import Mapping, Sequence
from traceback import walk_tb
from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from fadapt.envs import state
from fadapt.envs.layers import attribute, single_spaces
from fadapt.envs.observations import PRIVILEGED, group_shapes, stacked
from fadapt.envs.vector.interface import Copies, Indices, Observations, Step
from fadapt.errors import InputError, SimulationDiverged

_RESET = (
    "The environment's reset must take seed and options, and return (observation, info) with a "
    "dict as info, as in Gymnasium."
)
_STEP = (
    "The environment's step must return (observation, reward, terminated, truncated, info), as in "
    "Gymnasium."
)


class PlainCopies(Copies):
    def __init__(self, envs: Sequence[gym.Env[Any, Any]]) -> None:
        self.envs, self.count = envs, len(envs)
        self.observation_space, self.action_space = single_spaces(envs[0])
        self.outcome_is_return = state.outcome_is_return(envs[0])
        self._shapes = group_shapes(self.observation_space)
        self._privileged = bool(attribute(envs[0], "privileged_size"))
        self.lottery = state.lottery(envs[0])
        self._starts: dict[int, tuple[Any, Any]] = {}

    def reset(self, which: Indices, seeds: Sequence[int]) -> Observations:
        for index, seed in zip(which.tolist(), seeds, strict=True):
            self._starts[index] = checked_reset(self.envs[index], int(seed))
        return self._groups(*zip(*(self._starts[index] for index in which.tolist()), strict=True))

    def step(self, which: Indices, actions: NDArray[Any]) -> Step:
        results, diverged = [], {}
        for index, action in zip(which.tolist(), actions, strict=False):
            try:
                results.append(checked_step(self.envs[index], action))
            except SimulationDiverged as error:
                diverged[index] = str(error)
                obs, info = self._starts[index]
                results.append((obs, 0.0, False, False, info))
        obs, rewards, terminated, truncated, infos = zip(*results, strict=False)
        return Step(
            self._groups(obs, infos),
            _column(rewards, np.float64, "reward"),
            _column(terminated, np.bool_, "terminated"),
            _column(truncated, np.bool_, "truncated"),
            diverged,
        )

    def _groups(self, obs: Sequence[Any], infos: Sequence[Any]) -> Observations:
        groups = stacked(obs, self._shapes)
        if self._privileged:
            groups[PRIVILEGED] = np.array([info[PRIVILEGED] for info in infos])
        return groups

    def set_clock(self, which: Indices, step: int, stride: int) -> None:
        for index in which:
            state.set_clock(self.envs[index], step, stride=stride)

    def severities(self, which: Indices) -> NDArray[np.float64]:
        return np.array([state.severity(self.envs[index]) for index in which], float)

    def goal_distances(self, which: Indices) -> NDArray[np.float64]:
        return np.array([state.goal_distance(self.envs[index]) for index in which], float)

    def outcomes(self, which: Indices, returns: NDArray[np.float64]) -> NDArray[np.float64]:
        ended = zip(which, returns, strict=True)
        return np.array([state.outcome(self.envs[index], total) for index, total in ended])


def checked_reset(env: Any, seed: Any, **options: Any) -> tuple[Any, Any]:
    """`env.reset`, or an error that says how it departs from Gymnasium's."""
    try:
        result = env.reset(seed=seed, **options)
    except (TypeError, ValueError) as error:
        if not _is_about_the_api(error):
            raise
        raise InputError(f"{_RESET} It gave: {error}.") from error
    if not (isinstance(result, tuple) and len(result) == 2 and isinstance(result[1], Mapping)):
        raise InputError(f"{_RESET} It returned {result!r:.80}.")
    return result


def checked_step(env: Any, action: Any) -> tuple[Any, ...]:
    """`env.step`, likewise."""
    try:
        obs, reward, terminated, truncated, info = env.step(action)
    except (TypeError, ValueError) as error:
        if not _is_about_the_api(error):
            raise
        raise InputError(f"{_STEP} It gave: {error}.") from error
    return obs, reward, terminated, truncated, info


def _is_about_the_api(error: Exception) -> bool:
    """Whether it arose in calling the user's method or unpacking its result, and not inside it."""
    frame, _ = list(walk_tb(error.__traceback__))[-1]
    outside = frame.f_globals["__name__"].startswith(("fadapt.", "gymnasium."))
    return outside and any(words in str(error) for words in ("unpack", "keyword", "assignment"))


def _column(values: Sequence[Any], dtype: type, name: str) -> NDArray[Any]:
    try:
        column: NDArray[Any] = np.array(values, dtype)
        return column if column.ndim == 1 else column.reshape(len(values))
    except (TypeError, ValueError):
        raise InputError(
            f"The environment's step must return one value as {name}, not {values[0]!r}."
        ) from None

"""Making a log, by playing a policy."""

from collections.abc import Callable
from typing import Any

import gymnasium as gym
import numpy as np

from fadapt.adaptation.diagnosis.episodes import Episode, widths
from fadapt.envs.layers import single_spaces
from fadapt.envs.observations import PLAIN
from fadapt.settings import checked_seed, checked_steps

_MEMORY, _SWAY = 0.7, 0.25  # Of random actions: the share kept, and the size of what is added.


def record(policy: Any, env: gym.Env, steps: int = 250, seed: int = 0) -> list[Episode]:
    """Play `steps` steps, in as many episodes as that takes.

    `policy` is whatever `evaluate` takes, or None for smooth random actions.
    """
    steps, seed = checked_steps(steps), checked_seed(seed)
    widths(env)  # It refuses the spaces that a log cannot hold.
    act = _wanderer(env, seed) if policy is None else _player(policy, env)
    episodes: list[Episode] = []
    while steps:
        seen, taken, ended = [np.array(env.reset(seed=None if episodes else seed)[0])], [], False
        while steps and not ended:
            taken.append(act(seen[-1]))
            observation, _, terminated, truncated, _ = env.step(taken[-1].copy())
            seen.append(np.array(observation))
            steps, ended = steps - 1, bool(terminated or truncated)
        episodes.append((np.array(seen), np.array(taken)))
    return episodes


def _player(policy: Any, env: gym.Env) -> Callable[[np.ndarray], np.ndarray]:
    from fadapt.training.policies import UserPolicy  # It imports torch, unlike a diagnosis.

    play = UserPolicy(policy, env)
    return lambda observation: play({PLAIN: observation[None]}, np.zeros(1, np.intp), 1)[0]


def _wanderer(env: gym.Env, seed: int) -> Callable[[np.ndarray], np.ndarray]:
    space, rng = single_spaces(env)[1], np.random.default_rng(seed)
    low, high = np.nan_to_num([space.low, space.high], neginf=-1, posinf=1)
    share = np.zeros(space.shape)

    def act(_: np.ndarray) -> np.ndarray:
        share[:] = (_MEMORY * share + _SWAY * rng.standard_normal(space.shape)).clip(-1, 1)
        return ((high + low + share * (high - low)) / 2).astype(space.dtype)

    return act

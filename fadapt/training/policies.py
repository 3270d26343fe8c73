"""Whatever `evaluate` is given, as one function from observations to actions."""

import inspect
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from fadapt.agents.base import Agent
from fadapt.envs.layers import AnyEnv, single_spaces
from fadapt.envs.observations import nested
from fadapt.envs.vector.interface import Indices, Observations
from fadapt.errors import InputError


def check_spaces(agent: Agent, env: AnyEnv, acting_only: bool = False) -> None:
    found, own = agent.spaces_of(env), agent.spaces
    if acting_only:
        found = replace(found, privileged=own.privileged)
    if found != own:
        raise InputError(
            f"The agent was built for {own.unlike(found)}, but this environment has "
            f"{found.unlike(own)}."
        )


class AgentPolicy:
    """The greedy policies of an agent's seeds."""

    def __init__(self, agent: Agent, env: AnyEnv) -> None:
        check_spaces(agent, env, acting_only=True)
        self.agent, self.seeds = agent, len(agent.seeds)

    def __call__(self, obs: Observations, places: Indices, width: int) -> NDArray[Any]:
        """`places` says where each observation lies in a grid `(seeds, width)`."""
        spaces = self.agent.spaces
        rows = np.zeros((len(places), spaces.obs_size), np.float32)
        spaces.pack({name: obs[name] for name in spaces.actor_shapes}, rows)
        grid = np.zeros((self.seeds * width, spaces.obs_size), np.float32)
        grid[places] = rows
        flat = torch.from_numpy(grid).view(self.seeds, width, -1).to(self.agent.device)
        return self.agent.act(flat).reshape(len(grid), *spaces.action_shape)[places]


class Remembered(Exception):
    """A policy that played episodes side by side has shown a memory, so they must be replayed."""


class UserPolicy:
    """A function of one observation, or anything with such a `predict`."""

    seeds = 1

    def __init__(self, policy: Any, env: AnyEnv) -> None:
        self.function = getattr(policy, "predict", policy)
        if not callable(self.function):
            raise InputError(
                f"A policy is an agent, a function or has predict(), unlike {policy!r:.80}."
            )
        self.observation_space, self.action_space = single_spaces(env)
        with suppress(ValueError):  # It has no signature to read.
            if "deterministic" in inspect.signature(self.function).parameters:
                self.function = partial(self.function, deterministic=True)
        self.takes_batches: bool | None = None
        self._has_memory = False
        self._earlier: tuple[Observations, NDArray[Any]] | None = None  # and its first action

    def _ask(self, groups: Observations) -> NDArray[Any]:
        own = {name: group.copy() for name, group in groups.items()}  # It may write to them.
        result = self.function(nested(own, self.observation_space))
        if isinstance(result, tuple) and len(result) == 2 and np.ndim(result[0]):
            result = result[0]  # Stable-Baselines3 adds a hidden state.
        result = result.detach().cpu() if isinstance(result, torch.Tensor) else result
        return np.array(result, self.action_space.dtype)

    def _one(self, obs: Observations, row: int) -> NDArray[Any]:
        shape = self.action_space.shape
        try:
            return self._ask({name: group[row] for name, group in obs.items()}).reshape(shape)
        except (ValueError, RuntimeError, IndexError) as error:
            raise InputError(
                f"The policy does not map an observation in {self.observation_space!s:.200} to an "
                f"action of shape {shape}: {error}"
            ) from error

    def remembers(self, obs: Observations) -> bool:
        """Whether its action depends on more than the observation, so episodes cannot overlap."""
        if not self._has_memory:
            self._earlier = obs, self._one(obs, 0)
            self._one(obs, -1)
            self._ask_again()
        return self._has_memory

    def _ask_again(self) -> None:
        """Twice, so that a memory which goes round in a cycle cannot come back to where it was."""
        if self._earlier:
            obs, action = self._earlier
            again = (self._one(obs, 0) for _ in range(2))
            self._has_memory = not all(np.array_equal(a, action, equal_nan=True) for a in again)

    def __call__(self, obs: Observations, places: Indices, width: int) -> NDArray[Any]:
        actions = self._side_by_side(obs) if len(places) > 1 else self._one(obs, 0)[None]
        return np.clip(actions, self.action_space.low, self.action_space.high)

    def _side_by_side(self, obs: Observations) -> NDArray[Any]:
        """Batches are used once the policy has shown that they give the same actions.

        A memory may show only late in an episode, so each step repeats a question of the last.
        """
        first, count = self._one(obs, 0), len(next(iter(obs.values())))
        if self.takes_batches:
            actions = self._ask(obs).reshape(count, *self.action_space.shape)
        else:
            actions = np.array([first, *(self._one(obs, row) for row in range(1, count))])
            self.takes_batches = self.takes_batches is None and self._agrees(obs, actions)
        self._ask_again()
        if self._has_memory:
            raise Remembered
        self._earlier = obs, first
        return actions

    def _agrees(self, obs: Observations, actions: NDArray[Any]) -> bool:
        try:
            together = self._ask(obs)
        except Exception:  # It was written for one observation.
            return False
        telling = np.ptp(actions, axis=0).max() > 1e-3
        return bool(
            telling
            and together.shape == actions.shape
            and np.allclose(together, actions, atol=1e-5)
        )


Policy = AgentPolicy | UserPolicy

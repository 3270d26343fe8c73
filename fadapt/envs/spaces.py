"""Between an environment's spaces and the flat vectors and [-1, 1] actions that agents use."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property
from math import prod
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import VectorEnv
from numpy.typing import NDArray

from fadapt.envs.layers import attribute, single_spaces
from fadapt.envs.observations import PLAIN, PRIVILEGED, group_shapes, named
from fadapt.envs.state import episode_steps, lottery
from fadapt.envs.vector.source import borrowed
from fadapt.errors import InputError, unknown

CLOCK = "episode_progress"
"""The privileged group of a terminal reward: the episode's elapsed share, and its return so far."""
NO_BOUND = 1e9  # An action bound this large stands for infinity.


@dataclass(frozen=True)
class Spaces:
    """All that an agent knows of its environment. Plain values, so it is stored as JSON."""

    obs_shape: list[int]
    action_shape: list[int]
    action_dtype: str
    low: list[float]
    high: list[float]
    privileged: dict[str, int] = field(default_factory=dict)
    """The sizes of the groups that only critics see. They follow the actor's entries."""
    episode_steps: int | None = field(default=None, compare=False)
    """The longest that an episode lasts, if the environment says so."""
    copies: int = field(default=1, compare=False)
    """How many copies of the robot a seed trains on, unless `fit` is told otherwise."""
    groups: dict[str, list[int]] = field(default_factory=dict)
    """The shapes of the actor's groups, if the observation is a Dict."""
    random_faults: bool = field(default=False, compare=False)
    """Whether each episode draws a fault of its own."""
    pays_at_end: bool = field(default=False, compare=False)
    """Whether the task's own reward comes only at the end of an episode."""
    motor_columns: list[list[int]] = field(default_factory=list, compare=False)
    """Each motor's own entries of the observation, if the privileged values end with its harm."""

    def unlike(self, other: "Spaces") -> str:
        """The first two of its settings that differ from those of `other`, for a message."""
        own = {each.name: getattr(self, each.name) for each in fields(self) if each.compare}
        differing = [f"{key}={own[key]}" for key in own if own[key] != getattr(other, key)]
        return " and ".join(differing[:2])

    @staticmethod
    def of(
        env: Any,
        unbounded: float,
        privileged: Sequence[str] = (),
        for_critics: bool = False,
        clock: bool = False,
    ) -> "Spaces":
        """`env` is an environment, a vector environment, or a function that makes either.

        An action entry with an infinite bound gets a range `2 * unbounded` wide. The actor never
        sees the `privileged` groups of a Dict observation. They are kept only `for_critics`, and
        so is the `clock` that a terminal reward needs.
        """
        with borrowed(env) as made:
            obs, action = single_spaces(made)
            seen, hidden = _split(group_shapes(obs), privileged)
            if size := attribute(made, "privileged_size"):
                hidden[PRIVILEGED] = int(size)
            if clock:
                hidden[CLOCK] = 2
            is_dict = isinstance(obs, gym.spaces.Dict)
            low, high = _bounds(action, unbounded)
            vector = made if isinstance(made, VectorEnv) else None
            return Spaces(
                [sum(map(prod, seen.values()))] if is_dict else seen[PLAIN],
                list(action.shape),
                action.low.dtype.name,
                low,
                high,
                privileged=hidden if for_critics else {},
                episode_steps=episode_steps(made),
                copies=vector.num_envs if vector else attribute(made, "default_copies", 1),
                groups=seen if is_dict else {},
                random_faults=bool(lottery(made)),
                pays_at_end=bool(attribute(made, "pays_at_end", False)),
                motor_columns=_motor_columns(made, obs),
            )

    @property
    def actor_size(self) -> int:
        return prod(self.obs_shape)

    @property
    def obs_size(self) -> int:
        """The actor's entries and the privileged ones."""
        return self.actor_size + sum(self.privileged.values())

    @property
    def action_size(self) -> int:
        return prod(self.action_shape)

    @cached_property
    def actor_shapes(self) -> dict[str, tuple[int, ...]]:
        """The groups that the actor sees, in their order in a flat observation."""
        groups = self.groups or {PLAIN: self.obs_shape}
        return {name: tuple(groups[name]) for name in sorted(groups)}

    @cached_property
    def columns(self) -> dict[str, slice]:
        """Where each group lies in a flat observation."""
        sizes = {name: prod(shape) for name, shape in self.actor_shapes.items()} | self.privileged
        ends = np.cumsum(list(sizes.values())).tolist()
        return {name: slice(end - sizes[name], end) for name, end in zip(sizes, ends, strict=True)}

    def flatten(self, obs: Any) -> NDArray[np.float32]:
        """A user's observations, with any leading axes, as rows with no privileged values."""
        given, rows = named(obs), None
        for name, shape in self.actor_shapes.items():
            array = self._group(given, name)
            lead = array.shape[: array.ndim - len(shape)] if rows is None else rows.shape[:-1]
            if array.shape != (*lead, *shape):
                of = f" in {name!r}" if self.groups else ""
                raise InputError(f"Expected observations of shape {shape}{of}, not {array.shape}.")
            if rows is None:
                rows = np.zeros((*lead, self.obs_size), np.float32)
            rows[..., self.columns[name]] = array.reshape(*lead, prod(shape))
        assert rows is not None
        return rows

    def _group(self, given: Mapping[str, Any], name: str) -> NDArray[np.float32]:
        if name not in given:
            wanted = f"a dict with the keys {list(self.groups)}" if self.groups else "an array"
            raise InputError(f"Expected {wanted} as the observation, but {name!r} is missing.")
        try:
            return np.asarray(given[name], np.float32)
        except (TypeError, ValueError):
            raise InputError(f"Expected numbers as observations, not {given[name]!r}.") from None

    def pack(self, groups: Mapping[str, NDArray[Any]], rows: NDArray[np.float32]) -> None:
        """Write the groups that the agent takes, privileged ones too, into flat `rows`."""
        for name, columns in self.columns.items():
            if name in groups:
                rows[:, columns] = groups[name].reshape(len(rows), -1)

    @cached_property
    def _range(self) -> tuple[NDArray[np.float64], ...]:
        low, high = np.array(self.low), np.array(self.high)
        return low, high, (high + low) / 2, (high - low) / 2

    def to_env(self, actions: NDArray[Any]) -> NDArray[Any]:
        """Flat actions in [-1, 1], with any leading axes, in the environment's units and shape."""
        low, high, centre, radius = self._range
        scaled = np.minimum(np.maximum(centre + radius * actions, low), high)
        return scaled.astype(self.action_dtype).reshape(*actions.shape[:-1], *self.action_shape)


def _motor_columns(env: Any, obs: gym.Space[Any]) -> list[list[int]]:
    """Unknown where a wrapper has changed the observation's size."""
    names = attribute(env, "observation_names", ())
    return attribute(env, "motor_columns", []) if obs.shape == (len(names),) else []


def _split(
    shapes: Mapping[str, tuple[int, ...]], privileged: Sequence[str]
) -> tuple[dict[str, list[int]], dict[str, int]]:
    """The shapes of the actor's groups and the others' sizes. A key covers those inside it."""
    hidden = set()
    for key in privileged:
        covered = {name for name in shapes if f"{name}/".startswith(f"{key}/")}
        if not covered and key != PRIVILEGED:
            raise unknown("privileged observation", key, shapes)
        hidden |= covered
    seen = {name: list(shape) for name, shape in shapes.items() if name not in hidden}
    if not sum(map(prod, seen.values())):
        raise InputError("The actor would see nothing: the observation is empty or all privileged.")
    return seen, {name: prod(shapes[name]) for name in sorted(hidden)}


def _bounds(action: gym.spaces.Box, unbounded: float) -> tuple[list[float], list[float]]:
    low, high = action.low.astype(float).ravel(), action.high.astype(float).ravel()
    limit = min(NO_BOUND, float(np.finfo(action.low.dtype.name).max))
    no_low, no_high = low <= -limit, high >= limit
    low = np.where(no_low, np.where(no_high, -unbounded, high - 2 * unbounded), low)
    return low.tolist(), np.where(no_high, low + 2 * unbounded, high).tolist()

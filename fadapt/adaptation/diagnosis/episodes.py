"""A log in memory: a list of episodes, each its observations and its actions."""

from collections.abc import Iterable, Sequence
from typing import Any

import gymnasium as gym
import numpy as np

from fadapt.envs.layers import attribute, single_spaces
from fadapt.errors import InputError

Episode = tuple[np.ndarray, np.ndarray]
"""There is one more observation than there are actions."""
MIN_STEPS = 20
_ABSURD = 1e9


def widths(env: gym.Env) -> tuple[int, int]:
    """The number of entries in an observation, and in an action."""
    seen, taken = single_spaces(env)
    if not isinstance(seen, gym.spaces.Box):
        raise InputError("A log holds observations in a Box, not in a Dict.")
    return seen.low.size, taken.low.size


def checked_episodes(episodes: Any, env: gym.Env) -> list[Episode]:
    """As arrays of floats, if they could be of this robot. Those with no step are left out."""
    if isinstance(episodes, str | bytes | dict) or not isinstance(episodes, Iterable):
        raise InputError(
            f"episodes must be a list of (observations, actions), not {type(episodes).__name__}."
        )
    found = [_checked(episode, f"Episode {n}", env) for n, episode in enumerate(episodes)]
    if (steps := sum(len(taken) for _, taken in found)) < MIN_STEPS:
        raise InputError(
            f"The log is too short to tell: it has {steps} steps. A diagnosis needs at least "
            f"{MIN_STEPS}, and does best with 250 or more."
        )
    return [episode for episode in found if len(episode[1])]


def last_steps(episodes: Sequence[Episode], count: int) -> list[Episode]:
    kept: list[Episode] = []
    for seen, taken in reversed(episodes):
        if count > 0:
            kept.insert(0, (seen[-count - 1 :], taken[-count:]))
            count -= len(taken)
    return kept


def _checked(episode: Any, where: str, env: gym.Env) -> Episode:
    if not (isinstance(episode, tuple | list) and len(episode) == 2):
        raise InputError(
            f"{where} is not a pair (observations, actions). A log of one episode is "
            "[(observations, actions)]."
        )
    seen, taken = (
        _rows(rows, width, what, where)
        for rows, width, what in zip(episode, widths(env), ("observation", "action"), strict=True)
    )
    if len(seen) != len(taken) + 1:
        raise InputError(
            f"{where} has {len(seen)} observations and {len(taken)} actions. It needs one more "
            "observation than actions: the one before each action, and the last."
        )
    names = attribute(env, "observation_names") or []
    for rows, what, known in ((seen, "observation", names), (taken, "action", [])):
        for step, entry in np.argwhere(~(np.abs(rows) < _ABSURD))[:1]:
            value, name = rows[step, entry], f" ({known[entry]})" if entry < len(known) else ""
            raise InputError(
                f"{where} has {'NaN' if np.isnan(value) else f'the value {value:g}'} in its "
                f"{what} at step {step}, entry {entry}{name}. End the episode before the gap, "
                "and begin another after it."
            )
    return seen, taken


def _rows(given: Any, width: int, what: str, where: str) -> np.ndarray:
    try:
        rows = np.asarray(given, float)
    except (TypeError, ValueError, RuntimeError) as error:
        raise InputError(
            f"{where}: its {what}s are not rows of numbers, all of one length ({error})."
        ) from None
    if rows.ndim == 1 and (width == 1 or not rows.size):
        rows = rows.reshape(-1, width)
    if rows.ndim != 2 or rows.shape[1] != width:
        found = f"a width of {rows.shape[1]}" if rows.ndim == 2 else f"the shape {rows.shape}"
        raise InputError(
            f"{where}: its {what}s have {found}, but each {what} of this robot has {width} "
            "entries. Give a row for each step, and the robot and settings (such as history) "
            "that the log was made with."
        )
    return rows

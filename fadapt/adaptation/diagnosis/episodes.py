"""A log in memory: a list of episodes, each its observations and its actions."""

from collections.abc import Iterable, Sequence
from os import PathLike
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


def as_episodes(episodes: Any, sizes: tuple[int, int] | None = None) -> list[Episode]:
    """As arrays of numbers. Without a robot's `widths`, all must have those of the first."""
    if isinstance(episodes, str | bytes | dict) or not isinstance(episodes, Iterable):
        hint = " Read a file with load_log." * isinstance(episodes, str | PathLike)
        kind = type(episodes).__name__
        raise InputError(f"episodes must be a list of (observations, actions), not {kind}.{hint}")
    found: list[Episode] = []
    for number, episode in enumerate(episodes):
        seen, taken = _paired(episode, sizes, f"Episode {number}")
        sizes = (seen.shape[1], taken.shape[1]) if len(taken) else sizes
        found.append((seen, taken))
    return found


def checked_episodes(episodes: Any, env: gym.Env) -> list[Episode]:
    """As arrays of floats, if they could be of this robot. Those with no step are left out."""
    found = [(s.astype(float), t.astype(float)) for s, t in as_episodes(episodes, widths(env))]
    names = attribute(env, "observation_names") or []
    for number, episode in enumerate(found):
        _check_values(episode, names, f"Episode {number}")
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


def _paired(episode: Any, sizes: tuple[int, int] | None, where: str) -> Episode:
    if not (isinstance(episode, tuple | list) and len(episode) == 2):
        raise InputError(
            f"{where} is not a pair (observations, actions). A log of one episode is "
            "[(observations, actions)]."
        )
    sides = zip(episode, sizes or (None, None), ("observation", "action"), strict=True)
    seen, taken = (_rows(rows, width, what, where) for rows, width, what in sides)
    if len(seen) != len(taken) + 1:
        raise InputError(
            f"{where} has {len(seen)} observations and {len(taken)} actions. It needs one more "
            "observation than actions: the one before each action, and the last."
        )
    return seen, taken


def _check_values(episode: Episode, names: Sequence[str], where: str) -> None:
    for rows, what, known in zip(episode, ("observation", "action"), (names, ()), strict=True):
        for step, entry in np.argwhere(~(np.abs(rows) < _ABSURD))[:1]:
            value, name = rows[step, entry], f" ({known[entry]})" if entry < len(known) else ""
            raise InputError(
                f"{where} has {'NaN' if np.isnan(value) else f'the value {value:g}'} in its "
                f"{what} at step {step}, entry {entry}{name}. End the episode before the gap, "
                "and begin another after it."
            )


def _rows(given: Any, width: int | None, what: str, where: str) -> np.ndarray:
    try:
        rows = np.asarray(given)
        rows = rows if rows.dtype == np.float32 else rows.astype(float)
    except (TypeError, ValueError, RuntimeError) as error:
        raise InputError(
            f"{where}: its {what}s are not rows of numbers, all of one length ({error})."
        ) from None
    if rows.ndim == 1 and (width in (1, None) or not rows.size):
        rows = rows.reshape(-1, width or 1)
    if rows.ndim != 2 and not width:
        raise InputError(f"{where}: its {what}s have the shape {rows.shape}, not a row each.")
    if width and (rows.ndim != 2 or rows.shape[1] != width):
        found = f"a width of {rows.shape[1]}" if rows.ndim == 2 else f"the shape {rows.shape}"
        raise InputError(
            f"{where}: its {what}s have {found}, but each {what} of this robot has {width} "
            "entries. Give a row for each step, and the robot and settings (such as history) "
            "that the log was made with."
        )
    return rows

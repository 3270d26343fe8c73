"""Saving the episodes in progress, and restoring them by playing their actions again."""

from collections import deque
from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fadapt.envs.normalising import (
    measuring,
    normalises_rewards,
    restore_statistics,
    save_statistics,
)
from fadapt.envs.vector.stack import EnvStack

Arrays = dict[str, NDArray[Any]]
_LEARNED = "learned."
_PER_COPY = ("numbers", "began", "returns", "flat")


def save_episodes(stack: EnvStack) -> tuple[list[dict[str, Any]], Arrays]:
    """Plain data for each seed, and arrays that start with the seed axis.

    The arrays' shapes do not depend on the seeds, so that any seeds' checkpoints can be stacked.
    """
    seeds, kept = len(stack.keys), len(stack.actions)
    span = max(min(stack.spaces.episode_steps or stack.ticks, stack.ticks), kept)
    actions = np.zeros((stack.copies.count, span, stack.spaces.action_size), np.float32)
    if kept:
        actions[:, span - kept :] = np.stack(stack.actions, 1)
    actions[np.arange(stack.ticks - span, stack.ticks) < stack.began[:, None]] = 0
    arrays = {name: getattr(stack, name).copy() for name in _PER_COPY} | {"actions": actions}
    arrays |= {name: live.copy() for name, live in _curriculum(stack).items()}
    members = [
        vars(tally) | {"recent": list(tally.recent), "key": key, "ticks": stack.ticks}
        for tally, key in zip(stack.tallies, stack.keys, strict=True)
    ]
    learned = [save_statistics(env) for env in stack.copies.envs]
    for name in learned[0] if learned else ():
        arrays[f"{_LEARNED}{name}"] = np.stack([each[name] for each in learned])
    return members, {k: v.reshape(seeds, len(v) // seeds, *v.shape[1:]) for k, v in arrays.items()}


def restore_episodes(stack: EnvStack, members: Sequence[dict[str, Any]], arrays: Arrays) -> bool:
    """Returns whether the replay arrived where the saved episodes were."""
    saved = {k: np.concatenate(v) for k, v in arrays.items()}
    for name in _PER_COPY:
        setattr(stack, name, saved[name].copy())
    for name, live in _curriculum(stack).items():
        live[:] = saved[name]
    stack.keys, stack.ticks = [member["key"] for member in members], members[0]["ticks"]
    for slot, (tally, member) in enumerate(zip(stack.tallies, members, strict=True)):
        tally.recent.extend(member["recent"])
        tally.diverged, tally.strikes = member["diverged"], member["strikes"]
        if member["failure"]:
            stack.fail(slot, member["failure"])
    stack.actions = deque(saved["actions"].swapaxes(0, 1).copy())
    learned = {k.removeprefix(_LEARNED): v for k, v in saved.items() if k.startswith(_LEARNED)}
    with ExitStack() as meanwhile:
        for index, env in enumerate(stack.copies.envs if learned else ()):
            restore_statistics(env, {name: array[index] for name, array in learned.items()})
            meanwhile.enter_context(measuring(env))
        return not len(stack.live) or _replay(stack)


def _curriculum(stack: EnvStack) -> Arrays:
    return stack.curriculum.state() if stack.curriculum else {}


def _replay(stack: EnvStack) -> bool:
    """Each copy joins in at the tick where its episode began."""
    live, began, arrived = stack.live, stack.began[stack.live], stack.flat.copy()
    returns = np.zeros_like(stack.returns)

    def note(which: Any, groups: Any) -> None:
        rows = arrived[which]
        stack.spaces.pack(groups, rows)
        arrived[which] = rows

    for tick in range(int(began.min()), stack.ticks + 1):
        if len(starting := live[began == tick]):
            stack.set_clock(starting, tick)
            note(starting, stack.copies.reset(starting, stack.reset_seeds(starting)))
        if tick < stack.ticks:
            playing = live[began <= tick]
            actions = stack.actions[tick - stack.ticks][playing]
            step = stack.copies.step(playing, stack.spaces.to_env(actions))
            if step.diverged or (step.terminated | step.truncated).any():
                return False
            note(playing, step.obs)
            returns[playing] += step.reward
    rescaled = any(map(normalises_rewards, stack.copies.envs[:1]))
    same_rewards = rescaled or np.array_equal(returns[live], stack.returns[live])
    return same_rewards and np.array_equal(arrived, stack.flat)

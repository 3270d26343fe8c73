"""Reading and setting what training needs from an environment, under any wrappers."""

from typing import Any

import gymnasium as gym
from gymnasium.envs.mujoco import pusher_v4, pusher_v5, reacher_v4, reacher_v5

from fadapt.envs.layers import AnyEnv, attribute, layers, workers_with, wrappers
from fadapt.envs.tasks.single import TaskEnv
from fadapt.envs.tasks.sparse import PointRobot, Sparse, body_distance
from fadapt.faults.lottery import Lottery

_REACHERS = (reacher_v4.ReacherEnv, reacher_v5.ReacherEnv)
_PUSHERS = (pusher_v4.PusherEnv, pusher_v5.PusherEnv)


def set_clock(env: AnyEnv, step: int, *, frozen: bool = False, stride: int = 1) -> None:
    """Put the fault schedules at training step `step`. Each step adds `stride`, unless `frozen`."""
    for layer in _faulty(env):
        layer.set_clock(step, frozen=frozen, stride=stride)
    if workers := workers_with(env, "injector"):
        workers.call("set_clock", step, frozen=frozen, stride=stride)


def clock(env: AnyEnv) -> int:
    """The training step that the fault schedules have reached; 0 where there can be none."""
    workers = workers_with(env, "injector")
    clocks = workers.get_attr("clock") if workers else [layer.clock for layer in _faulty(env)]
    return max(clocks, default=0)


def severity(env: gym.Env) -> float:
    """How far the fault is applied now, from 0 (healthy) to 1. Of several faults, the mean."""
    severities = [layer.severity for layer in _faulty(env) for _ in layer.injections]
    return sum(severities) / len(severities) if severities else 0.0


def onsets(env: AnyEnv) -> list[int]:
    """The step at which each fault begins. A run no longer than that misses it."""
    workers = workers_with(env, "injector")
    found = workers.get_attr("injections") if workers else [f.injections for f in _faulty(env)]
    return [each.fault.schedule.onset for injections in found for each in injections]


def lottery(env: AnyEnv) -> Lottery | None:
    """What each episode's fault is drawn from, if it is random."""
    workers = workers_with(env, "injector")
    found = workers.get_attr("lottery") if workers else [layer.lottery for layer in _faulty(env)]
    return next(filter(None, found), None)


def episode_steps(env: AnyEnv) -> int | None:
    """The longest that an episode lasts, if any layer of `env` says so."""
    limits = [layer.horizon for layer in wrappers(env, Sparse | PointRobot)]
    limits += [layer._max_episode_steps for layer in wrappers(env, gym.wrappers.TimeLimit)]
    declared = attribute(env, "_max_episode_steps") or (env.spec and env.spec.max_episode_steps)
    return min(limits, default=declared or None)


def goal_distance(env: gym.Env) -> float | None:
    """The true distance to the goal now, whatever the sensors say. None if there is no goal."""
    core = env.unwrapped
    if isinstance(core, _REACHERS):
        return body_distance(core, "fingertip", "target")
    if isinstance(core, TaskEnv):
        return core.goal_distance()
    if isinstance(core, _PUSHERS):
        return body_distance(core, "object", "goal")
    return min(core.distances()) if isinstance(core, PointRobot) else None


def outcome_is_return(env: gym.Env) -> bool:
    return not isinstance(env.unwrapped, _REACHERS) or bool(wrappers(env, Sparse))


def outcome(env: gym.Env, episode_return: float) -> float:
    """The terminal-only reward of an episode just ended: 1 - distance on Reacher, or its return."""
    if outcome_is_return(env):
        return episode_return
    return 1 - body_distance(env.unwrapped, "fingertip", "target")


def _faulty(env: AnyEnv) -> list[Any]:
    """The layers that apply faults."""
    return [layer for layer in layers(env) if hasattr(type(layer), "injections")]

"""The twin: the nominal robot, with the faults that its log speaks for."""

from collections import Counter
from collections.abc import Mapping
from contextlib import closing
from typing import Any

import gymnasium as gym
import numpy as np

from fadapt.adaptation.diagnosis import diagnose
from fadapt.adaptation.diagnosis.episodes import checked_episodes
from fadapt.envs import make_env, recipe
from fadapt.envs.layers import wrappers
from fadapt.envs.tasks.single import TaskEnv
from fadapt.errors import InputError

LEAST_CONFIDENCE = 0.01  # of a hypothesis that is still trained on
SIZES = 16  # drawn for each hypothesis, from the intervals of its severities
_CHANGING = gym.ActionWrapper, gym.ObservationWrapper, gym.RewardWrapper


def settings_of(env: gym.Env) -> dict[str, Any]:
    """The arguments of `make_env` for the healthy robot, if they give the task that `env` is."""
    try:
        settings = recipe(env)["env"]
    except InputError:
        raise InputError(
            "A twin is built by make_env. Give the robot's name, such as 'Hopper-v5', or an "
            "environment that got all its faults from make_env."
        ) from None
    with closing(make_env(**settings)) as rebuilt:
        given, kept = (Counter(map(type, wrappers(each, _CHANGING))) for each in (env, rebuilt))
    for kind in given - kept:
        raise InputError(
            f"The twin would lack the wrapper {kind.__name__}, which was put on after make_env. "
            "Give it as make_env(..., wrappers=[...])."
        )
    return settings


class Twin:
    """It is given the settings of the healthy `robot`, as `make_env` takes them, and a log."""

    def __init__(self, robot: Mapping[str, Any], episodes: Any) -> None:
        self.robot = dict(robot)
        with closing(make_env(**robot)) as healthy:
            episodes = checked_episodes(episodes, healthy)
            self.diagnosis = diagnose(healthy, episodes)
            core = healthy.unwrapped
            self._notices = isinstance(core, TaskEnv) and core.task.settings.history > 0
        self.real_steps = sum(len(actions) for _, actions in episodes)
        self.cases = self._cases() if self.diagnosis.explained else []
        """The faults that its episodes draw from, each with a `weight`."""

    def _cases(self) -> list[dict[str, Any]]:
        rng, cases = np.random.default_rng(0), []
        for hypothesis in self.diagnosis:
            if hypothesis.confidence >= LEAST_CONFIDENCE:
                drawn = [hypothesis.sample(rng) or {"name": "none"} for _ in range(SIZES)]
                drawn = drawn if drawn[1:] != drawn[:-1] else drawn[:1]
                cases += [case | {"weight": hypothesis.confidence / len(drawn)} for case in drawn]
        return cases

    def make_env(self) -> gym.Env:
        """The robot as it is now, for all that the log can tell."""
        return self._broken(onset=0)

    def make_training_env(self) -> gym.Env:
        """A policy that sees its past also meets the fault in mid-stride, as it may come and go."""
        return self._broken(onset=None if self._notices else 0)

    def _broken(self, onset: int | None) -> gym.Env:
        fault = {"name": "random", "cases": self.cases, "onset": onset, "focus": 0}
        return make_env(**self.robot, fault=fault)

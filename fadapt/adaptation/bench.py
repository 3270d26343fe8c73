"""Playing one policy on many broken versions of one robot, side by side."""

import warnings
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from copy import copy
from functools import partial
from math import ceil
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.envs.mujoco import MujocoEnv

from fadapt.adaptation.forking import forked_map
from fadapt.adaptation.given import only_seed
from fadapt.agents.base import Agent
from fadapt.envs import clock, set_clock
from fadapt.envs.idle import idle_return
from fadapt.envs.layers import wrappers
from fadapt.envs.making import find_robot
from fadapt.envs.normalising import measuring
from fadapt.envs.observations import named
from fadapt.envs.tasks.single import TaskEnv
from fadapt.envs.vector.batch import dangles
from fadapt.envs.vector.interface import Copies
from fadapt.envs.vector.physics import threads
from fadapt.envs.vector.plain import PlainCopies
from fadapt.envs.vector.source import Source
from fadapt.errors import InputError
from fadapt.faults import FaultyEnv
from fadapt.faults.base import Fault
from fadapt.faults.kinds.links import LinkFault
from fadapt.faults.parts import Parts
from fadapt.faults.specs import KINDS
from fadapt.training.evaluation import Evaluation, play
from fadapt.training.policies import AgentPolicy, Policy, Remembered, UserPolicy

BATCHED_COPIES = 256  # at once, on a task with a batch of its own
PLAIN_COPIES = 32
FIRST_LOOKS = 10  # resets, over which the usual readings are averaged


class Bench:
    """The robot is as the user set it up, with its edits, its wrappers and any faults it has."""

    def __init__(self, policy: Any, source: Source) -> None:
        self.source, env = source, source.first
        if not isinstance(env, gym.Env):
            raise InputError("A stress test makes its own copies: give it one environment.")
        if source.why_only_one:
            raise InputError(
                f"A stress test breaks copies of the environment, but this one cannot be copied: "
                f"{source.why_only_one}. Give a function that makes a new, independent one."
            )
        if isinstance(policy, Agent):
            only_seed(policy.seeds)
        kind = AgentPolicy if isinstance(policy, Agent) else UserPolicy
        self.policy: Policy = kind(policy, env)
        layer = next(iter(wrappers(env, FaultyEnv)), None)
        self.parts: Parts = copy(layer.parts) if layer else Parts.of(env)
        self.present: list[Fault] = layer.injector.faults if layer else []
        made = getattr(layer, "recipe", None)
        shipped = find_robot(made["env"]["name"]).faults if made else KINDS
        self.catalogue = getattr(layer, "catalogue", shipped)
        if self.parts.labels["sensor"]:
            self.parts.usual_readings = self._first_readings()

    def _first_readings(self) -> np.ndarray:
        """As a fault meets them: beneath any history or wrapper around the robot's faults."""
        with measuring(robot := self.robot()):
            layer, layout = next(iter(wrappers(robot, FaultyEnv)), robot), self.parts.layout
            seen = [layer.reset(seed=seed)[0] for seed in range(FIRST_LOOKS)]
        return np.mean([layout.pack(obs) if layout else np.ravel(obs) for obs in seen], axis=0)

    def robot(self, fault: Fault | None = None) -> gym.Env:
        """A copy with one more fault. Schedules stand still, as in an evaluation."""
        env: Any = self.source.another()
        if fault and (layers := wrappers(env, FaultyEnv)):
            _replace_faults(layers[0], [*self.present, fault])
        elif fault:
            env = FaultyEnv(env, fault)
        set_clock(env, clock(self.source.first), frozen=True)
        return env

    def act(self, observation: Any) -> np.ndarray:
        groups = {name: np.asarray(group)[None] for name, group in named(observation).items()}
        return self.policy(groups, np.zeros(1, np.intp), 1)[0]

    def takes(self, fault: Fault) -> bool:
        """Whether the model has room for it. Only changing a link's shape may need a new model."""
        try:
            if isinstance(fault, LinkFault):
                with self.source.briefly():
                    self.robot(fault)
        except InputError as error:
            warnings.warn(f"Cells of {fault.name} are left out: {error}", stacklevel=1)
            return False
        return True

    def idle(self, seeds: range) -> float:
        """The mean return with no command, and no added fault."""
        with measuring(robot := self.robot()):
            return float(np.mean([idle_return(robot, seed) for seed in seeds]))

    def play(
        self, faults: Sequence[Fault | None], seeds: range, count: Callable[[int], Any]
    ) -> Evaluation:
        """Arrays `(faults, episodes)`. `count` is told of the episodes as they are done."""
        try:
            return self._play(faults, seeds, count)
        except Remembered:
            return self._play(faults, seeds, count)

    def _play(
        self, faults: Sequence[Fault | None], seeds: range, count: Callable[[int], Any]
    ) -> Evaluation:
        most = BATCHED_COPIES if self.source.batches else PLAIN_COPIES
        groups = _groups(faults, 1 if self._policy_remembers(seeds) else most)
        result = Evaluation.empty(len(faults), len(seeds))
        work = partial(self._play_group, seeds)
        pieces = [[faults[row] for row in rows] for rows in groups]
        with closing(forked_map(work, pieces, self._processes())) as played:
            for rows, part in zip(groups, played, strict=True):
                for name, values in vars(part).items():
                    getattr(result, name)[rows] = values
                count(part.returns.size)
        return result

    def _processes(self) -> int:
        """Gymnasium's robots step on one core. Only what is known to survive a fork gets more."""
        policy, source = self.policy, self.source
        on_cpu = isinstance(policy, AgentPolicy) and policy.agent.device.type == "cpu"
        plain = isinstance(source.first.unwrapped, MujocoEnv) and not source.why_not_copyable
        return threads() if on_cpu and plain else 1

    def _play_group(self, seeds: range, faults: Sequence[Fault | None]) -> Evaluation:
        result = Evaluation.empty(len(faults), len(seeds))
        with ExitStack() as cleanup:
            copies, every = self._copies(faults, cleanup), np.arange(len(faults))
            for turn in range(len(seeds)):
                # Copies play different episodes, so that a policy can show it takes batches.
                episodes = (every + turn) % len(seeds)
                starts, cells = seeds.start + episodes, (every, episodes)
                play(self.policy, copies, every, starts, every, len(every), result, cells)
        return result

    def _policy_remembers(self, seeds: range) -> bool:
        if not isinstance(self.policy, UserPolicy):
            return False
        with ExitStack() as cleanup:
            copies = self._copies([None, None], cleanup)
            return self.policy.remembers(copies.reset(np.arange(2), [seeds[0], seeds[0] + 1]))

    def _copies(self, faults: Sequence[Fault | None], cleanup: ExitStack) -> Copies:
        if self.source.batches:
            each = [[*self.present, *([fault] if fault else [])] for fault in faults]
            copies: Copies = self.source.batches(len(faults), faults=each)
            copies.set_clock(np.arange(len(faults)), clock(self.source.first), 0)
            return copies
        cleanup.enter_context(self.source.briefly())
        robots = [self.robot(fault) for fault in faults]
        for robot in robots:
            cleanup.enter_context(measuring(robot))
        return PlainCopies(robots)


def _groups(faults: Sequence[Fault | None], most: int) -> list[np.ndarray]:
    """Dangling links play apart, so that every copy has the model that it would have alone."""
    apart = np.array([dangles(fault) for fault in faults])
    kinds = (rows for rows in (np.flatnonzero(~apart), np.flatnonzero(apart)) if len(rows))
    return [group for rows in kinds for group in np.array_split(rows, ceil(len(rows) / most))]


def _replace_faults(layer: FaultyEnv, faults: list[Fault]) -> None:
    """In place, so that they act beneath any history or wrapper, as those of `make_env` do."""
    core = layer.unwrapped
    if isinstance(core, TaskEnv):
        core.task.model = core.copies.nominal_model()  # with the user's edits
        layer.injector = core.break_with(faults)
        vars(layer).pop("parts", None)  # Those of the model that it had.
    else:
        layer.injector.remove()
        vars(layer).update(vars(FaultyEnv(layer.env, faults)))

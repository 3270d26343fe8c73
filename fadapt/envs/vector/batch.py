"""Copies of a `Task`, stepped together over `mujoco.batch`, each with a fault of its own."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from copy import copy
from typing import Any

import gymnasium as gym
import mujoco
import numpy as np

from fadapt.envs.robots.growing import has_stumps
from fadapt.envs.tasks.base import Array, State, Task
from fadapt.envs.tasks.variation import FIELDS, Variation
from fadapt.envs.vector.interface import Copies, Indices, Observations, Step
from fadapt.envs.vector.physics import Physics
from fadapt.errors import InputError
from fadapt.faults import DanglingLink, Injector
from fadapt.faults.base import HARMS
from fadapt.faults.lottery import RandomFault
from fadapt.faults.parts import Parts
from fadapt.faults.specs import read_faults

_BLOCK = 32  # Steps of sensor noise that a copy draws at once.


class TaskCopies(Copies):
    """`faults` has an entry for each copy. `model` replaces the task's, and must be healthy.

    The group `obs` is a frame for now and one for each step of history, and then the goal. A frame
    is the readings and the action that led to them. The group `privileged` is what the task keeps
    hidden, and then the harm at each motor's joint: to force, to the mechanism and to signals.
    """

    def __init__(
        self, task: Task, faults: Sequence[Any], limit: int | None = None, model: Any = None
    ) -> None:
        if any(map(dangles, faults)) and not has_stumps(model or task.model):
            task, model = task.with_stumps(model or task.model), None
        self.task, self.count, self.limit = task, len(faults), limit
        self.physics = Physics(model or task.model, self.count)
        self.variation = Variation(self.physics.model, task.settings)
        self.action_space = task.action_space
        count, readings, motors = self.count, len(task.sensors), len(task.action_space.low)
        self._frames = np.zeros((count, task.settings.history + 1, readings + motors), np.float32)
        self._goals = np.zeros((count, len(task.goal_names)))
        self._sites = np.zeros((count, len(task.sites), 3))
        self._ages = np.zeros(count, int)
        self._damage = np.zeros((count, HARMS * motors), np.float32)
        self._noise = np.zeros((count, _BLOCK, readings), np.float32)
        self._noise_sizes = np.zeros((count, readings), np.float32)
        self._rngs = [np.random.default_rng(0)] * count
        self.observation_space = _unbounded(self._frames[0].size + len(task.goal_names))
        self.privileged_size = task.hidden(self.state(np.arange(1))).size + HARMS * motors
        self.parts = self.parts_of(model or task.model)
        self.injectors = [self._injector(index, fault) for index, fault in enumerate(faults)]
        if len({injector.lottery for injector in self.injectors}) == 1:
            self.lottery = self.injectors[0].lottery

    def parts_of(self, model: Any) -> Parts:
        """A fault's sensors are the readings of one step, and not the whole observation."""
        task, readings = self.task, _unbounded(len(self.task.sensors))
        parts = Parts(model, task.action_space, readings, list(task.sensors), task.offsets)
        parts.can_gain_joints = True
        return parts

    def _injector(self, index: int, fault: Any) -> Injector:
        self.physics.load(index)
        injector = Injector(self.parts, fault, self.physics.model)
        self.physics.store(index, injector.take_edits())
        return injector

    def reset(self, which: Indices, seeds: Sequence[int]) -> Observations:
        seeded = zip(which.tolist(), seeds, strict=True)
        self.physics.reset(which, [self._begin(index, int(seed)) for index, seed in seeded])
        self._ages[which] = 0
        self._frames[which] = 0
        self._note_sites(which)
        now = self.state(which)
        self._frames[which] = self._frame(which, now)[:, None]
        return self._groups(which, now)

    def _begin(self, index: int, seed: int) -> dict[str, Array]:
        """Draw a robot, a goal and a first pose for one copy."""
        task, rng = self.task, np.random.default_rng(seed)
        self._goals[index], start = task.start(rng)
        with self._editing(index, FIELDS) as injector:
            injector.reset(seed)
            with injector.lifted():
                self.variation.apply(self.physics.model, rng)
            injector.begin(start["qpos"])
        level = task.settings.noise * rng.uniform(0.5, 1.5)
        self._noise_sizes[index] = level * np.fromiter(task.sensors.values(), float)
        self._rngs[index] = rng
        return start

    def step(self, which: Indices, actions: Array) -> Step:
        return self.step_with_terms(which, actions)[0]

    def step_with_terms(self, which: Indices, actions: Array) -> tuple[Step, dict[str, Array]]:
        """A step, with the weighted terms whose sum is its reward."""
        task, physics, before = self.task, self.physics, self.state(which)
        actions = self._bounded(actions, len(which))
        commands = actions.copy()
        for row, index in enumerate(which.tolist()):
            if self.injectors[index].commands:
                commands[row] = self.injectors[index].command(actions[row])
            if self.injectors[index].slips:
                self.injectors[index].disturb(physics.qpos[index])
        physics.ctrl[which] = task.offsets.home + commands
        diverged = physics.step(which, task.servos.substeps, task.reads_sites)
        self._advance(which)
        self._note_sites(which)

        now = self.state(which)._replace(action=actions)
        self._frames[which, 1:] = self._frames[which, :-1]
        self._frames[which, 0] = self._frame(which, now)
        terms = task.terms(before, now, physics.forces[which])
        terms = {name: weight * terms[name] for name, weight in task.settings.rewards.items()}
        reward = sum(terms.values(), np.zeros(len(which)))
        truncated = self._ages[which] >= (self.limit or np.inf)
        return Step(self._groups(which, now), reward, task.failed(now), truncated, diverged), terms

    def _bounded(self, actions: Array, rows: int) -> Array:
        low, high = self.action_space.low, self.action_space.high
        actions = np.ascontiguousarray(actions, np.float32)
        if actions.shape != (rows, len(low)):
            raise InputError(f"Expected actions of shape {low.shape}, not {actions.shape[1:]}.")
        return np.minimum(np.maximum(actions, low), high)

    def _advance(self, which: Indices) -> None:
        self._ages[which] += 1
        for index in which.tolist():
            if self.injectors[index].is_about_to_change():
                with self._editing(index) as injector:
                    injector.advance()
            else:
                self.injectors[index].advance()

    def state(self, which: Indices) -> State:
        action = self._frames[which, 0, len(self.task.sensors) :]
        qpos, qvel = self.physics.qpos[which], self.physics.qvel[which]
        return State(qpos, qvel, self._sites[which], action, self._goals[which])

    def _note_sites(self, which: Indices) -> None:
        self._sites[which] = self.physics.sites[which[:, None], self.task.sites]

    def _frame(self, which: Indices, now: State) -> Array:
        """The readings as noisy and broken sensors give them, and the action."""
        places = self._ages[which] % _BLOCK
        for index in which[places == 0].tolist():
            draws = self._rngs[index].standard_normal(self._noise.shape[1:], np.float32)
            self._noise[index] = draws * self._noise_sizes[index]
        readings = self.task.readings(now).astype(np.float32) + self._noise[which, places]
        for row, index in enumerate(which.tolist()):
            if self.injectors[index].readings:
                readings[row] = self.injectors[index].reading(readings[row].copy())
        return np.concatenate([readings, now.action], 1)

    def _groups(self, which: Indices, now: State) -> Observations:
        frames = self._frames[which].reshape(len(which), self._frames[0].size)
        hidden = [self.task.hidden(now), self._damage[which]]
        return {
            "obs": np.concatenate([frames, now.goal], 1, dtype=np.float32),
            "privileged": np.concatenate(hidden, 1, dtype=np.float32),
        }

    def set_clock(self, which: Indices, step: int, stride: int) -> None:
        for index in which.tolist():
            with self._editing(index) as injector:
                injector.set_clock(step, stride)

    def severities(self, which: Indices) -> Array:
        return np.array([self.injectors[index].severity for index in which], float)

    def goal_distances(self, which: Indices) -> Array:
        return self.task.goal_distances(self.state(which))

    @contextmanager
    def _editing(self, index: int, also: Sequence[str] = ()) -> Iterator[Injector]:
        """Within this block the copy's injector may write to the model, and we to `also`."""
        injector = self.injectors[index]
        self.physics.load(index)
        yield injector
        self.physics.store(index, injector.take_edits().union(also))
        self._note_damage(index)

    def _note_damage(self, index: int) -> None:
        damage = np.zeros((self.physics.model.nbody, HARMS))
        for injection in self.injectors[index].injections:
            for part in injection.indices if injection.severity else ():
                body = self.parts.body_of(injection.fault.part, part) or 0
                damage[body] = np.maximum(damage[body], injection.fault.harm(injection.severity))
        self._damage[index] = damage[self.task.servos.bodies].T.ravel()

    def adopt_edits(self) -> None:
        """For a batch of one: keep a user's edits of the model through the next variations."""
        with self.injectors[0].lifted():
            self.variation.adopt_edits(self.physics.model)

    def nominal_model(self) -> Any:
        """For a batch of one: its model with a user's edits, but with no fault or variation."""
        self.adopt_edits()
        with self.injectors[0].lifted():
            model = copy(self.physics.model)
        self.variation.remove(model)
        mujoco.mj_setConst(model, self.parts.scratch)
        return model


def dangles(faults: Any) -> bool:
    """Whether these faults need a larger model, which all the copies of their batch then share."""
    listed = [fault for _, fault in read_faults(faults)]
    drawn = [each for fault in listed if isinstance(fault, RandomFault) for each in fault.members]
    return any(isinstance(fault, DanglingLink) for fault in listed + drawn)


def _unbounded(size: int) -> gym.spaces.Box:
    return gym.spaces.Box(-np.inf, np.inf, (size,), np.float32)

"""The healthy robot as its model describes it: all that a diagnosis knows besides the log."""

from abc import ABC, abstractmethod
from contextlib import suppress
from copy import deepcopy
from typing import Any

import gymnasium as gym
import mujoco
import numpy as np
from gymnasium.envs.mujoco import MujocoEnv

from fadapt.adaptation.diagnosis.sensors import (
    Array,
    FittedReadings,
    Observer,
    linear_map,
    try_states,
)
from fadapt.adaptation.given import as_env
from fadapt.envs.layers import attribute, wrappers
from fadapt.envs.making import find_robot
from fadapt.envs.tasks.base import State, Task
from fadapt.envs.tasks.single import TaskEnv
from fadapt.envs.vector.physics import Physics
from fadapt.errors import InputError
from fadapt.faults.editor import quietly
from fadapt.faults.parts import Parts
from fadapt.faults.registry import Catalogue
from fadapt.faults.reloading import reload

_LEAST_SPREADS = {"mass": 0.15, "friction": 0.3, "gain": 0.05}
# Servos keep a simulation near the log, so it need take on little of the noise: least of all that
# of the tilt, which moves the feet a long way.
_SLACKS = 0.9, 0.75
_TARGET_SHARE = 0.4
_KEEP_READINGS = (gym.wrappers.DtypeObservation, gym.wrappers.TimeAwareObservation)


class Nominal(ABC):
    """`env` gives the spaces and the wrappers. Its own model, state and faults are never read."""

    parts: Parts
    observer: Observer
    substeps: int
    start: Array
    """The state in which episodes begin, as a row of a batch."""
    used: Array
    """A mask of the readings that can be predicted. They begin the observation."""
    noise: Array
    slack: Array | float = 0.0
    """The share of a small error in each reading that a simulation keeps."""
    settling = 0
    """The steps that a simulation needs to find the state that no sensor measures."""
    fresh_sites = False
    goals = 0
    """How many entries end the observation with a goal, on which readings may depend."""

    def __init__(self, env: gym.Env, catalogue: Catalogue) -> None:
        self.catalogue, self.spreads = catalogue, _LEAST_SPREADS
        self._reshaping = wrappers(env, gym.ActionWrapper)

    def own_actions(self, actions: Array) -> Array:
        """The actions that reach the task, from those given to its wrappers."""
        for wrapper in self._reshaping:
            actions = np.array([wrapper.action(action) for action in actions])
        return actions

    def controls(self, actions: Array) -> Array:
        return actions

    @abstractmethod
    def read(self, physics: Physics, goal: Array, logged: Array) -> Array:
        """What perfect sensors would read in each simulation."""

    def correct(self, physics: Physics, found: Array, wanted: Array, anew: bool) -> None:
        """Move the simulations that read `found` to `wanted`. `anew` is for their first step."""
        self.observer.correct(physics.qpos, physics.qvel, found, wanted)


class NominalTask(Nominal):
    settling = 20

    def __init__(self, env: gym.Env, core: TaskEnv) -> None:
        task: Task = core.task
        super().__init__(env, attribute(env, "catalogue") or task.catalogue())
        model, data = task.model, mujoco.MjData(task.model)
        self._task, self.parts = task, core.copies.parts_of(model)
        self.substeps, self.fresh_sites = task.servos.substeps, task.reads_sites
        self.goals, self.used = len(task.goal_names), np.ones(len(task.sensors), bool)
        self.noise = task.settings.noise * np.fromiter(task.sensors.values(), float)
        self.slack = np.where([name.startswith("gravity.") for name in task.sensors], *_SLACKS)
        self.spreads = {
            name: max(least, getattr(task.settings, f"vary_{name}"))
            for name, least in _LEAST_SPREADS.items()
        }

        def read() -> Array:
            fields = data.qpos, data.qvel, data.site_xpos[task.sites], data.ctrl
            return task.readings(State(*(f[None] for f in (*fields, np.zeros(self.goals)))))

        trials = try_states(model, data, read)
        self.observer = Observer(model, trials, list(task.sensors))
        self._targets = linear_map(trials.qpos, trials.lengths) if task.servos.by_speed else None
        mujoco.mj_resetDataKeyframe(model, data, 0)
        self.start = _state(model, data)

    def own_actions(self, actions: Array) -> Array:
        space = self._task.action_space
        return super().own_actions(actions).clip(space.low, space.high)

    def controls(self, actions: Array) -> Array:
        return self._task.offsets.home + actions

    def read(self, physics: Physics, goal: Array, logged: Array) -> Array:
        sites = physics.sites[:, self._task.sites]
        return self._task.readings(State(physics.qpos, physics.qvel, sites, physics.ctrl, goal))

    def correct(self, physics: Physics, found: Array, wanted: Array, anew: bool) -> None:
        before = physics.qpos.copy()
        super().correct(physics, found, wanted, anew)
        if self._targets is not None:  # A servo that is given speeds has a target that none sees.
            moved = (physics.qpos - before) @ self._targets
            physics.batch.bind("act")[:] += moved if anew else _TARGET_SHARE * moved


class NominalGymnasium(Nominal):
    def __init__(self, env: gym.Env, core: Any) -> None:
        super().__init__(env, _catalogue(env))
        with quietly():
            core = deepcopy(core)  # Gymnasium builds it anew, from its file.
        with suppress(InputError):  # Then no hypothesis can bend its links.
            reload(core, list(range(core.model.nbody)), [])
        model, data = core.model, core.data
        self.parts, self.substeps = Parts.of(core), core.frame_skip
        mujoco.mj_resetData(model, data)
        data.qpos, data.qvel = core.init_qpos, core.init_qvel
        self.start = _state(model, data)
        trials = try_states(model, data, core._get_obs)
        self._readings = FittedReadings(trials, data, core._get_obs)
        self.observer = Observer(model, trials, [])
        self.used, self.noise = self._readings.known, np.zeros(len(self._readings.known))
        if not (self.parts.has_motors and self.used.any()):
            raise InputError(
                "A diagnosis needs actions that are the model's controls, and observations that "
                "hold its joints' positions and speeds."
            )

    def read(self, physics: Physics, goal: Array, logged: Array) -> Array:
        found = self._readings(physics.qpos, physics.qvel, physics.batch.bind("xpos"))
        limits = self._readings.limits
        return np.where(np.abs(logged) < limits, found, found.clip(-limits, limits))


def one_env(env: Any, options: dict[str, Any]) -> gym.Env:
    """The environment that `env` is or names."""
    if not isinstance(env, str | gym.Env):
        raise InputError(f"Give a robot's name or one environment, not {env!r:.80}.")
    return as_env(env, options)


def nominal(env: gym.Env) -> Nominal:
    core = env.unwrapped
    for wrapper in wrappers(env, gym.ObservationWrapper):
        if not isinstance(wrapper, (*_KEEP_READINGS, gym.wrappers.FlattenObservation)):
            raise InputError(
                f"A diagnosis needs the robot's own readings, which {type(wrapper).__name__} "
                "changes. Record the log beneath that wrapper."
            )
    if isinstance(core, TaskEnv):
        return NominalTask(env, core)
    if isinstance(core, MujocoEnv) and hasattr(core, "_get_obs"):
        return NominalGymnasium(env, core)
    raise InputError(
        f"A diagnosis works from the robot's MuJoCo model, and {type(core).__name__} has none "
        "that it can read. It takes go1, walk, reach and Gymnasium's MuJoCo robots."
    )


def _catalogue(env: gym.Env) -> Catalogue:
    """What the names of faults mean to `make_env` on this robot."""
    made, spec = attribute(env, "recipe"), env.unwrapped.spec
    with suppress(InputError):
        return find_robot(made["env"]["name"] if made else spec.id if spec else "").faults
    return Catalogue()


def _state(model: Any, data: Any) -> Array:
    kind = mujoco.mjtState.mjSTATE_INTEGRATION.value
    state = np.empty(mujoco.mj_stateSize(model, kind))
    mujoco.mj_getState(model, data, state, kind)
    return state

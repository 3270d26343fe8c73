"""A `Task` as an ordinary Gymnasium environment: a batch of one."""

from collections.abc import Sequence
from functools import cached_property
from typing import Annotated, Any, cast

import gymnasium as gym
import mujoco
import numpy as np
from gymnasium.envs.mujoco import MujocoRenderer

from fadapt.envs.robots.scenes import CAMERA
from fadapt.envs.tasks.base import Array, Task
from fadapt.envs.vector.batch import TaskCopies
from fadapt.errors import InputError, SimulationDiverged
from fadapt.faults import Fault, FaultyEnv, Injector
from fadapt.faults.parts import Parts
from fadapt.faults.registry import Catalogue
from fadapt.faults.specs import as_data, read_faults
from fadapt.settings import Size, Within, checked

_ONLY = np.zeros(1, np.intp)
_Pixels = Annotated[int, Within(1, 8192)]
_STATE = mujoco.mjtState.mjSTATE_INTEGRATION.value


class TaskEnv(gym.Env[Array, Array]):
    """`model` and `data` are the robot as it is now, and what is written to them takes effect."""

    def __init__(
        self, task: Task, render_mode: str | None = None, width: int = 480, height: int = 480
    ) -> None:
        if render_mode not in (None, "rgb_array"):
            raise InputError(f"render_mode must be 'rgb_array' or None, not {render_mode!r}.")
        self.metadata = {"render_modes": ["rgb_array"], "render_fps": task.rate}
        self.task, self.render_mode, self.dt = task, render_mode, 1 / task.rate
        self._size = checked("height", height, _Pixels), checked("width", width, _Pixels)
        self._renderer: Any = None
        self.guesses, self.sensor_names = task.guesses, tuple(task.sensors)
        self.default_copies, self.offsets = task.default_copies, task.offsets
        self.break_with(None)
        self.observation_space = self.copies.observation_space
        self.action_space = self.copies.action_space
        self.privileged_size = self.copies.privileged_size

    def break_with(self, faults: Any) -> Injector:
        """Start afresh, with a robot that has these faults."""
        self.copies = TaskCopies(self.task, [faults])
        self.task, self.model = self.copies.task, self.copies.physics.model
        self.data = mujoco.MjData(self.model)
        self.close()  # A renderer would go on drawing the old model.
        self._update_data()
        return self.copies.injectors[0]

    @property
    def observation_names(self) -> list[str]:
        """What each entry of the observation holds. `[-2]` marks one that is two steps old."""
        frame = [*self.sensor_names, *(f"{motor}.action" for motor in self.task.servos.names)]
        ages = ["", *(f"[-{age + 1}]" for age in range(self.task.settings.history))]
        return [*(name + age for age in ages for name in frame), *self.task.goal_names]

    @property
    def motor_columns(self) -> list[list[int]]:
        """For each motor, where its commands and its joint's readings lie in the observation."""
        names, found = self.observation_names, []
        for name, motor in zip(self.task.servos.names, self.task.servos.motors, strict=True):
            joint = self.model.joint(motor.joints[0]).name
            own = f"{joint}.position", f"{joint}.velocity", f"{name}.action"
            found.append([i for i, entry in enumerate(names) if entry.startswith(own)])
        return found

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        super().reset(seed=seed)
        self.copies.adopt_edits()
        seed = int(self.np_random.integers(2**63)) if seed is None else seed
        obs, info = self._show(self.copies.reset(_ONLY, [seed]))
        return obs, info | {"severity": self.copies.injectors[0].severity}

    def step(self, action: Array) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        injector = self.copies.injectors[0]
        clock, severity = injector.clock, injector.severity
        mujoco.mj_getState(self.model, self.data, self.copies.physics.batch.state[0], _STATE)
        step, terms = self.copies.step_with_terms(_ONLY, np.asarray(action)[None])
        obs, info = self._show(step.obs)
        for cause in step.diverged.values():
            raise SimulationDiverged(f"The simulation diverged at step {clock}. MuJoCo: {cause}")
        info |= {f"reward_{name}": float(term[0]) for name, term in terms.items()}
        info["severity"] = severity
        return obs, float(step.reward[0]), bool(step.terminated[0]), False, info

    def _show(self, groups: dict[str, Array]) -> tuple[Array, dict[str, Any]]:
        self._update_data()
        return groups["obs"][0], {"privileged": groups["privileged"][0]}

    def _update_data(self) -> None:
        mujoco.mj_setState(self.model, self.data, self.copies.physics.batch.state[0], _STATE)
        mujoco.mj_forward(self.model, self.data)

    def goal_distance(self) -> float | None:
        distance = float(self.copies.goal_distances(_ONLY)[0])
        return None if np.isnan(distance) else distance

    def render(self) -> Any:
        if self.render_mode is None:
            return None
        if self._renderer is None:
            view, (height, width) = self.model.vis.global_, self._size
            view.offwidth, view.offheight = max(view.offwidth, width), max(view.offheight, height)
            self._renderer = MujocoRenderer(
                self.model, self.data, width=width, height=height, camera_name=CAMERA
            )
        return self._renderer.render(self.render_mode)

    def close(self) -> None:
        if self._renderer is not None:
            self._renderer.close()
        self._renderer = None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_renderer": None}  # An OpenGL context cannot be copied.


class FaultyTask(FaultyEnv):
    """The `FaultyEnv` of a `TaskEnv`, which applies its faults itself, beneath its history.

    `catalogue` says what the names of faults mean. By default the task suits them to its model.
    """

    def __init__(self, env: gym.Env, faults: Any, catalogue: Catalogue | None = None) -> None:
        self._task_env = cast(TaskEnv, env.unwrapped)
        self.catalogue = self._task_env.task.catalogue() if catalogue is None else catalogue
        self._limit = env.spec.max_episode_steps if env.spec else None
        self._faults = self._read(faults)
        gym.utils.RecordConstructorArgs.__init__(self, faults=list(map(as_data, self._faults)))
        gym.Wrapper.__init__(self, env)
        self.injector = self._task_env.break_with(self._faults)

    @cached_property
    def parts(self) -> Parts:
        """Those of the robot as it is now. The injector's stay healthy."""
        return self._task_env.copies.parts_of(self._task_env.model)

    def _read(self, spec: Any) -> list[Fault]:
        return [fault for _, fault in read_faults(spec, self.catalogue, self._limit)]

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        return self.env.reset(seed=seed, options=options)

    def step(self, action: Any) -> Any:
        return self.env.step(action)

    def make_copies(self, count: int, faults: Sequence[Any] | None = None) -> TaskCopies:
        """`count` copies of this robot, with its faults, or with one entry of `faults` in each."""
        count = checked("copies", count, Size)
        if faults is None:
            each = [self._faults] * count
        elif len(faults) == count:
            each = [self._read(spec) for spec in faults]
        else:
            raise InputError(f"Give a fault or None for each of {count} copies, not {len(faults)}.")
        limit = self.spec.max_episode_steps if self.spec else None
        copies = TaskCopies(self._task_env.task, each, limit, self._task_env.copies.nominal_model())
        copies.set_clock(np.arange(count), self.injector.clock, self.injector.stride)
        return copies

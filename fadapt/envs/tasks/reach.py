"""Bringing the tip of any arm to random goals."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Self

import mujoco
import numpy as np

from fadapt.envs.robots.arms import Arm
from fadapt.envs.robots.scenes import posed
from fadapt.envs.tasks.base import Array, State, Task, TaskSettings, length
from fadapt.envs.tasks.single import TaskEnv
from fadapt.faults.parts import Offsets
from fadapt.settings import Positive

ARM = Path(__file__).parents[1] / "robots" / "arm.xml"
_ATTEMPTS = 100


@dataclass(frozen=True, kw_only=True)
class ReachSettings(TaskSettings):
    spread: Positive
    site: str | None
    reach: Positive | None


class Reach(Task):
    """An action is a speed for each servo's target, so that no action means staying in place."""

    rate = 25
    default_copies = 64
    reads_sites = True
    goal_names = ("goal.x", "goal.y", "goal.z")

    def __init__(self, path: Path, settings: ReachSettings) -> None:
        self.build = partial(Arm, path, settings, self.rate)
        arm = self.build()
        super().__init__(settings, arm.servos)
        self.model, self.sites, self.guesses = arm.model, [arm.site], arm.guesses
        self.offsets = Offsets(np.zeros(self.model.nu))
        self.sensors = self.joint_sensors(position=0.001, velocity=0.01)
        self.sensors |= {f"to_goal.{axis}": 0.001 * arm.reach for axis in "xyz"}
        self._reach, self._marker, self._spread = arm.reach, arm.marker, settings.spread
        self._scratch = posed(self.model, self.model.key_qpos[0])
        self._contacts = self._scratch.ncon  # Some models touch themselves in any pose.
        joints = self.model.dof_jntid[self.servos.dofs]
        limited, ranges = self.model.jnt_limited[joints, None], self.model.jnt_range[joints]
        self._limits = np.where(limited, ranges, [-np.inf, np.inf]).T

    def with_stumps(self, model: Any) -> Self:
        task = super().with_stumps(model)
        task._scratch = posed(task.model, task.model.key_qpos[0])
        return task

    def start(self, rng: np.random.Generator) -> tuple[Array, dict[str, Array]]:
        """The goal is where the healthy arm has its tip in a random pose, so it can be reached."""
        goal = self._random_pose(rng, self._spread).site_xpos[self.sites[0]].copy()
        data, markers = self._random_pose(rng, 0.1), self.model.key_mpos[0].reshape(-1, 3).copy()
        markers[self._marker] = goal
        targets = data.actuator_length.copy()
        return goal, {"qpos": data.qpos.copy(), "act": targets, "mocap_pos": markers}

    def _random_pose(self, rng: np.random.Generator, spread: float) -> Any:
        """Within `spread` radians of home on each joint, and free of collisions."""
        data, places = self._scratch, self.servos.qpos
        home = self.model.key_qpos[0, places]
        for attempt in range(_ATTEMPTS + 1):
            near = spread * (1 - attempt / _ATTEMPTS) * self.servos.joint_units
            data.qpos[places] = rng.uniform(*np.clip([home - near, home + near], *self._limits))
            mujoco.mj_fwdPosition(self.model, data)
            if data.ncon <= self._contacts:
                break
        return data

    def readings(self, now: State) -> Array:
        return np.concatenate([*self.joint_readings(now), now.goal - now.sites[:, 0]], 1)

    def hidden(self, now: State) -> Array:
        """The true way from the tip to the goal, and its length."""
        way = now.goal - now.sites[:, 0]
        return np.concatenate([way, length(way)[:, None]], 1) / self._reach

    def terms(self, before: State, now: State, forces: Array) -> dict[str, Array]:
        distance = self.goal_distances(now) / self._reach
        return {
            "distance": -distance,
            "closeness": 1 / (1 + distance / 0.05),
            "speed": -np.square(now.action / self.action_space.high).mean(1),
            "jerk": -self.jerk(before, now),
        }

    def goal_distances(self, now: State) -> Array:
        return length(now.goal - now.sites[:, 0])


def make(
    xml_file: str | Path = ARM,
    render_mode: str | None = None,
    width: int = 480,
    height: int = 480,
    **settings: Any,
) -> TaskEnv:
    task = Reach(Path(xml_file), ReachSettings.given(settings, "reach"))
    return TaskEnv(task, render_mode, width, height)

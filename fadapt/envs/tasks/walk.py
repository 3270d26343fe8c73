"""Walking at a commanded velocity, for any legged robot with a free base."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import mujoco
import numpy as np

from fadapt.envs.robots.walkers import Walker
from fadapt.envs.tasks.base import Array, State, Task, TaskSettings, length
from fadapt.envs.tasks.single import TaskEnv
from fadapt.errors import InputError
from fadapt.faults.parts import Offsets
from fadapt.settings import Positive

GO1 = Path(__file__).parents[1] / "robots" / "go1.xml"
GO1_COMMANDS = np.array([[-0.5, -0.3, -0.6], [1.3, 0.3, 0.6]])
_SKIMMING = 0.06  # A foot lower than this share of its leg counts as near the ground.
_OMITTED = np.array([0.05, 0.5, 0.5])  # How often each is 0: people mostly steer straight ahead.
MIN_UP, MIN_HEIGHT = 0.6, 0.45  # Below either, the robot has fallen.
_HEADING, _VERTICAL, _UP = slice(0, 4, 3), slice(6, 9), slice(8, 9)  # Of a flat rotation matrix.
Three = tuple[float, float, float]


@dataclass(frozen=True, kw_only=True)
class WalkSettings(TaskSettings):
    command: Three | None
    command_low: Three | None
    command_high: Three | None
    feet: tuple[str, ...] | None
    leg_length: Positive | None
    forward: Three | None
    must_stand: bool


class Walk(Task):
    """Follow a forward speed, a sideways speed and a turning rate, and do not fall.

    No term of the reward prefers one leg or one order of steps, so a broken robot is free to limp.
    """

    rate = 50
    default_copies = 128
    goal_names = ("command.forward", "command.sideways", "command.turn")

    def __init__(self, path: Path, settings: WalkSettings) -> None:
        self.build = partial(Walker, path, settings, self.rate)
        robot = self.build()
        super().__init__(settings, robot.servos)
        self.model, self.sites, self.guesses = robot.model, robot.sites, robot.guesses
        self.offsets = Offsets(robot.controls)
        self.sensors = {f"gyro.{axis}": 0.05 for axis in "xyz"}
        self.sensors |= {f"gravity.{axis}": 0.01 for axis in "xyz"}
        self.sensors |= self.joint_sensors(position=0.005, velocity=0.25)

        self._pace = robot.pace
        low, high = (GO1_COMMANDS * [self._pace, self._pace, 1 / self._pace]).round(2)
        self._commands = np.array([settings.command_low or low, settings.command_high or high])
        self.guesses["command_low"], self.guesses["command_high"] = self._commands.tolist()
        if (self._commands[0] > self._commands[1]).any():
            raise InputError("No entry of env.command_low may be above that of env.command_high.")
        if settings.command:
            self._commands[:] = settings.command
        self._place, self._speed = robot.base_qpos, robot.base_dof
        self._level, self._leg = robot.level, robot.leg_length
        self._height = self.model.key_qpos[0, self._place + 2] - robot.level
        self._load = robot.load / self.servos.units
        self._products = _rotation_terms(robot.axes)
        self.axes = robot.axes

    def start(self, rng: np.random.Generator) -> tuple[Array, dict[str, Array]]:
        qpos, servos = self.model.key_qpos[0].copy(), self.servos
        qpos[servos.qpos] += 0.05 * servos.joint_units * rng.uniform(-1, 1, len(servos.qpos))
        command = rng.uniform(*self._commands) * (rng.random(3) >= _OMITTED)
        return command.clip(*self._commands), {"qpos": qpos}

    def readings(self, now: State) -> Array:
        gravity = -self._trunk(now, _VERTICAL)
        return np.concatenate([self._spin(now), gravity, *self.joint_readings(now)], 1)

    def hidden(self, now: State) -> Array:
        """The trunk's velocity in the heading's frame, its height, and the feet's heights."""
        heights = [self._heights(now)[:, None], (now.sites[..., 2] - self._level) / self._height]
        return np.concatenate([self._velocity(now), *heights], 1)

    def terms(self, before: State, now: State, forces: Array) -> dict[str, Array]:
        velocity, spin = self._velocity(now), self._spin(now) * self._pace
        error = length(velocity[:, :2] - now.goal[:, :2]) / self._pace
        sliding = length(now.sites[..., :2] - before.sites[..., :2]) * self.rate / self._pace
        lift = (np.maximum(now.sites[..., 2], before.sites[..., 2]) - self._level) / self._leg
        bends = (now.qpos - self.model.key_qpos[0]).take(self.servos.qpos, 1)
        return {
            "tracking": 1 - error,
            "alive": 1.0 - self.failed(now),
            "turning": -np.abs(spin[:, 2] - now.goal[:, 2] * self._pace),
            "tilt": -np.square(self._trunk(now, _VERTICAL)[:, :2]).sum(1),
            "sway": -np.square(spin[:, :2]).sum(1),
            "bounce": -np.square(velocity[:, 2] / self._pace),
            "crouch": -np.maximum(0.8 - self._heights(now), 0),
            "posture": -np.square(bends / self.servos.joint_units).mean(1),
            "scuffing": -(sliding * (1 - lift / _SKIMMING).clip(0, 1)).mean(1),
            "effort": -np.square(forces / self._load).mean(1),
            "jerk": -self.jerk(before, now) * min(self._pace, 1) ** 2,  # Short legs step fast.
        }

    def failed(self, now: State) -> Array:
        return (self._trunk(now, _UP)[:, 0] < MIN_UP) | (self._heights(now) < MIN_HEIGHT)

    def _trunk(self, now: State, entries: slice) -> Array:
        """Entries of the flat rotation matrix whose columns are forward, left and up."""
        quat = now.qpos[:, self._place + 3 : self._place + 7]
        products = (quat[:, :, None] * quat[:, None]).reshape(-1, 1, 16)
        return (products * self._products[entries]).sum(2)

    def _heights(self, now: State) -> Array:
        return (now.qpos[:, self._place + 2] - self._level) / self._height

    def _spin(self, now: State) -> Array:
        return (now.qvel[:, None, self._speed + 3 : self._speed + 6] * self.axes.T).sum(2)

    def _velocity(self, now: State) -> Array:
        heading = self._trunk(now, _HEADING)
        cos, sin = (heading / np.maximum(length(heading), 1e-9)[:, None]).T
        x, y, z = now.qvel[:, self._speed : self._speed + 3].T
        return np.stack([cos * x + sin * y, cos * y - sin * x, z], 1)


def _rotation_terms(axes: Array) -> Array:
    """Each entry of a quaternion's matrix, times `axes`, is a sum over products of its parts."""

    def matrix(quat: Array) -> Array:
        entries = np.empty(9)
        mujoco.mju_quat2Mat(entries, quat)
        return (entries.reshape(3, 3) @ axes).ravel()

    parts = np.eye(4)
    pairs = [(matrix(a + b) - matrix(a) - matrix(b)) / 2 for a in parts for b in parts]
    return np.ascontiguousarray(np.transpose(pairs))


def make(
    xml_file: str | Path | None = None,
    render_mode: str | None = None,
    width: int = 480,
    height: int = 480,
    **settings: Any,
) -> TaskEnv:
    if xml_file is None:
        raise InputError("env=walk needs your robot: set env.model=FILE. Or try env=go1.")
    task = Walk(Path(xml_file), WalkSettings.given(settings, "walk"))
    return TaskEnv(task, render_mode, width, height)


def make_go1(xml_file: str | Path = GO1, **options: Any) -> TaskEnv:
    return make(xml_file, **WalkSettings.defaults("walk", "go1") | options)

"""The sparse tasks of the CFlowNets paper (Li et al., 2023), whose only reward comes last.

Each ends after a fixed number of steps, so its observation ends with the step count.
"""

import math
from typing import Any, ClassVar, SupportsFloat

import gymnasium as gym
import numpy as np
from gymnasium.spaces import Box
from PIL import Image, ImageDraw


class PointRobot(gym.Env):
    """Takes 12 unit steps from the origin, at headings from 0° (action -1) to 90° (action 1)."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": 5}  # noqa: RUF012
    goals = ((5.0, 10.0), (10.0, 5.0))
    horizon = 12
    sensor_names = ("x", "y", "step")

    def __init__(self, render_mode: str | None = None) -> None:
        self.render_mode = render_mode
        self.action_space = Box(-1, 1, (1,))
        self.observation_space = Box(0, self.horizon, (3,), np.float64)
        self.path = [(0.0, 0.0)]

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        super().reset(seed=seed)
        self.path = [(0.0, 0.0)]
        return np.zeros(3), {}

    def step(self, action: np.ndarray) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        heading = (min(max(float(action[0]), -1), 1) + 1) * math.pi / 4
        (x, y), steps = self.path[-1], len(self.path)
        self.path.append((x + math.cos(heading), y + math.sin(heading)))
        ended = steps >= self.horizon
        reward = sum(1 / (distance**0.6 + 0.5) for distance in self.distances()) if ended else 0.0
        return np.array([*self.path[-1], steps]), reward, ended, False, {}

    def distances(self) -> list[float]:
        """How far the robot is from each goal."""
        return [math.dist(self.path[-1], goal) for goal in self.goals]

    def render(self) -> Any:
        def pixel(point: tuple[float, float]) -> tuple[float, float]:
            return 20 + 30 * point[0], 380 - 30 * point[1]

        image = Image.new("RGB", (400, 400), "white")
        pen = ImageDraw.Draw(image)
        for goal in self.goals:
            pen.circle(pixel(goal), 10, "seagreen")
        pen.line([pixel(point) for point in self.path], "steelblue", 3)
        pen.circle(pixel(self.path[-1]), 6, "steelblue")
        return np.array(image)


class Sparse(gym.Wrapper, gym.utils.RecordConstructorArgs):
    """Replaces a task's rewards with one at the end of a 50-step episode."""

    horizon: ClassVar[int] = 50
    pays_at_end = True
    sensor_names = ("step",)

    def __init__(self, env: gym.Env) -> None:
        gym.utils.RecordConstructorArgs.__init__(self)
        gym.Wrapper.__init__(self, env)
        size = math.prod(env.observation_space.shape or ()) + 1
        self.observation_space = Box(-np.inf, np.inf, (size,), np.float64)
        self.steps = 0

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        observation, info = self.env.reset(seed=seed, options=options)
        self.steps = 0
        return np.concatenate((observation, (0.0,))), info

    def step(self, action: Any) -> tuple[np.ndarray, SupportsFloat, bool, bool, dict[str, Any]]:
        observation, _, _, truncated, info = self.env.step(action)
        self.steps += 1
        ended = self.steps >= self.horizon
        reward = self.final_reward() if ended else 0.0
        return np.concatenate((observation, (float(self.steps),))), reward, ended, truncated, info

    def final_reward(self) -> float:
        raise NotImplementedError


class ReacherGoal(Sparse):
    """Pays minus the fingertip's last distance from the goal."""

    def final_reward(self) -> float:
        return -body_distance(self.unwrapped, "fingertip", "target")


class SwimmerSparse(Sparse):
    """Pays the distance swum, in any direction, over the length of a step in seconds."""

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        observation, info = super().reset(seed=seed, options=options)
        self._start = info["x_position"], info["y_position"]
        return observation, info

    def final_reward(self) -> float:
        core: Any = self.unwrapped
        return math.dist(core.data.qpos[:2], self._start) / core.dt


def body_distance(core: Any, one: str, other: str) -> float:
    return math.dist(core.get_body_com(one), core.get_body_com(other))

"""The entries of an observation: where they lie, and what they are called."""

from collections.abc import Iterator
from functools import reduce
from operator import getitem
from typing import Any

import gymnasium as gym
import mujoco
import numpy as np

EXTRA = "fadapt:"
"""Begins the name of all that a fault adds to a model, which no observation shows."""
STUMP = f"{EXTRA}stump:"


def own_rows(model: Any) -> dict[str, np.ndarray]:
    """Where the task's own bodies, joints and coordinates lie in a model that has stumps."""
    stumps = [body for body in range(model.nbody) if model.body(body).name.startswith(STUMP)]
    joints = model.body_jntadr[stumps]
    return {
        "body": np.delete(np.arange(model.nbody), stumps),
        "joint": np.delete(np.arange(model.njnt), joints),
        "qpos": np.delete(np.arange(model.nq), model.jnt_qposadr[joints]),
        "dof": np.delete(np.arange(model.nv), model.jnt_dofadr[joints]),
    }


class Layout:
    """The real-valued entries of a Dict observation, as one vector."""

    def __init__(self, space: gym.spaces.Dict) -> None:
        boxes = dict(_boxes(space, ()))
        sizes = [box.low.size for box in boxes.values()]
        self._places = {
            path: range(end - size, end)
            for path, size, end in zip(boxes, sizes, np.cumsum(sizes), strict=True)
        }
        self.groups = {".".join(map(str, path)): list(at) for path, at in self._places.items()}
        """The entries under each key. Nested keys are joined by dots."""
        self.names = [f"{key}.{i}" for key, at in self.groups.items() for i in range(len(at))]
        empty = [np.zeros(0, np.float32)]
        low = np.concatenate([*empty, *(box.low.ravel() for box in boxes.values())])
        high = np.concatenate([*empty, *(box.high.ravel() for box in boxes.values())])
        self.space = gym.spaces.Box(low, high, dtype=low.dtype.type)

    def pack(self, observation: Any) -> np.ndarray:
        return np.concatenate([np.ravel(reduce(getitem, at, observation)) for at in self._places])

    def unpack(self, vector: np.ndarray, observation: Any) -> Any:
        """A copy of `observation` that holds these values."""
        for path, at in self._places.items():
            observation = _replaced(observation, path, vector[at.start : at.stop])
        return observation


def _boxes(space: gym.Space, path: tuple[Any, ...]) -> Iterator[tuple[tuple[Any, ...], Any]]:
    if isinstance(space, gym.spaces.Dict):
        for key, inner in space.spaces.items():
            yield from _boxes(inner, (*path, key))
    elif size_of(space):
        yield path, space


def _replaced(tree: Any, path: tuple[Any, ...], values: np.ndarray) -> Any:
    if not path:
        return values.reshape(np.shape(tree)).astype(np.asarray(tree).dtype)
    return {**tree, path[0]: _replaced(tree[path[0]], path[1:], values)}


def size_of(space: gym.Space) -> int:
    """The number of entries in a Box of real numbers; 0 for any other space."""
    is_real = isinstance(space, gym.spaces.Box) and np.issubdtype(space.dtype, np.floating)
    return int(np.prod(space.shape or ())) if is_real else 0


def is_locomotion(core: Any) -> bool:
    """Whether this is one of Gymnasium's tasks whose observation begins with qpos and qvel."""
    return "skipped_qpos" in getattr(core, "observation_structure", {})


def sensor_names(env: gym.Env, model: Any) -> list[str]:
    """The names of an observation's first entries, as far as they are known."""
    joints = [model.joint(i).name for i in range(model.njnt)] if model else []
    return [*_sensor_names(env.unwrapped, joints), *_extra_sensors(env)] if _is_flat(env) else []


def _extra_sensors(env: gym.Env) -> tuple[str, ...]:
    """Names that a task gives to the entries it adds to the end of the observation."""
    return env.get_wrapper_attr("sensor_names") if env.has_wrapper_attr("sensor_names") else ()


def _is_flat(env: gym.Env) -> bool:
    """Whether the observation is still laid out as the task made it."""
    own = size_of(env.unwrapped.observation_space)
    return env.observation_space.shape in {(own,), (own + len(_extra_sensors(env)),)}


def _sensor_names(core: Any, joints: list[str]) -> list[str]:
    """What the first entries of the observation hold, in Gymnasium's MuJoCo tasks."""

    def each(owners: list[str], *suffixes: str) -> list[str]:
        return [f"{owner}.{suffix}" for owner in owners for suffix in suffixes]

    task = {kind.__name__ for kind in type(core).__mro__}
    if "ReacherEnv" in task and len(joints) == 4:
        arm = joints[:2]
        angles = each(arm, "cos") + each(arm, "sin")
        names = angles + each(["goal"], *"xy") + each(arm, "velocity") + each(["error"], *"xyz")
        return names[: size_of(core.observation_space)]
    if "PusherEnv" in task:
        places = each(["fingertips", "object", "goal"], *"xyz")
        return each(joints[:7], "position") + each(joints[:7], "velocity") + places
    if not is_locomotion(core):
        return []
    positions, velocities = [], []
    for joint, kind in zip(joints, core.model.jnt_type, strict=True):
        if joint.startswith(EXTRA):
            continue
        position, velocity = _COORDINATES.get(int(kind), ("position", "velocity"))
        positions += each([joint], *position.split())
        velocities += each([joint], *velocity.split())
    return positions[core.observation_structure["skipped_qpos"] :] + velocities


_COORDINATES = {
    mujoco.mjtJoint.mjJNT_FREE.value: ("x y z qw qx qy qz", "vx vy vz wx wy wz"),
    mujoco.mjtJoint.mjJNT_BALL.value: ("qw qx qy qz", "wx wy wz"),
}

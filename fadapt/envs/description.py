"""What each entry of an observation and an action means, for someone who has only the policy."""

from math import prod
from typing import Any

import gymnasium as gym
import mujoco

from fadapt.envs.layers import attribute, layers
from fadapt.envs.spaces import Spaces
from fadapt.envs.tasks.single import TaskEnv
from fadapt.envs.tasks.walk import Walk
from fadapt.envs.wrapping import History
from fadapt.faults.parts import Parts

Entry = dict[str, Any]

_UNITS = {  # by a reading's name, or the part of it before or after its last dot
    "command.turn": "rad/s",
    "command": "m/s",
    "gyro": "rad/s",
    **dict.fromkeys(["gravity", "cos", "sin", "qw", "qx", "qy", "qz"], "1"),
    **dict.fromkeys(["vx", "vy", "vz"], "m/s"),
    **dict.fromkeys(["wx", "wy", "wz"], "rad/s"),
    **dict.fromkeys(["x", "y", "z"], "m"),
}


def describe(spaces: Spaces, env: gym.Env | None) -> dict[str, Any]:
    """The flat `observation` and `action`, entry by entry, and the `control_period` in seconds.

    What `env` does not tell is None, and a name is then the entry's place.
    """
    places = [
        f"{key}.{i}" for key, shape in spaces.actor_shapes.items() for i in range(prod(shape))
    ]
    observation: list[Entry] = [{"name": name, "unit": None} for name in places]
    action: list[Entry] = [
        {"name": f"action.{i}", "unit": None, "low": low, "high": high}
        for i, (low, high) in enumerate(zip(spaces.low, spaces.high, strict=True))
    ]
    if env is None:
        return {"observation": observation, "action": action, "control_period": None}
    parts: Parts = attribute(env, "parts") or Parts.of(env)
    if parts.spaces["actuator"] == env.action_space and parts.has_motors:
        for index, entry in enumerate(action):
            entry |= _motor(env, parts, index)
    names = [] if spaces.groups else _observation_names(env, parts, action)
    units = {f"{entry['name']}.action": entry["unit"] for entry in action}
    for entry, name in zip(observation, names, strict=False):
        if isinstance(name, str):
            now = name.rpartition("[-")[0] or name
            entry |= {"name": name, "unit": units.get(now) or _unit(now, parts.model)}
            entry |= _axis(env, now)
    return {"observation": observation, "action": action, "control_period": attribute(env, "dt")}


def _observation_names(env: gym.Env, parts: Parts, action: list[Entry]) -> list[str | int]:
    """`[-2]` marks an entry that is two steps old. Unknown wrappers may have moved any of them."""
    core, sensors = env.unwrapped, parts.labels["sensor"]
    names: list[Any] = core.observation_names if isinstance(core, TaskEnv) else sensors
    for layer in reversed(layers(env)):
        if isinstance(layer, History):
            ages = ["", *(f"[-{age + 1}]" for age in range(layer.length))]
            names = [name + age if isinstance(name, str) else 0 for age in ages for name in names]
            names += [f"{entry['name']}.action{age}" for age in ages[:-1] for entry in action]
        elif isinstance(layer, gym.ObservationWrapper):
            return []
    return names if (len(names),) == env.observation_space.shape else []


def _motor(env: gym.Env, parts: Parts, index: int) -> Entry:
    label, core = parts.labels["actuator"][index], env.unwrapped
    entry: Entry = {"name": label} if isinstance(label, str) else {}
    if not isinstance(core, TaskEnv):
        return entry | {"meaning": "the actuator's control in the MuJoCo model"}
    servos, motor = core.task.servos, core.task.servos.motors[index]
    unit = None if motor.on_tendon else _length(parts.model, motor.joints[0])
    if servos.by_speed:
        entry |= {"unit": unit and f"{unit}/s", "meaning": "the speed of a position servo's target"}
    else:
        entry |= {"unit": unit, "meaning": "a position servo's target, less home"}
        entry["home"] = float(core.task.offsets.home[index])
    stops = parts.model.actuator_actrange if servos.by_speed else parts.model.actuator_ctrlrange
    entry["target_range"] = stops[index].tolist()
    gains = {"stiffness": servos.stiffness, "damping": servos.damping, "torque": servos.torque}
    return entry | {name: float(values[index]) for name, values in gains.items()}


def _axis(env: gym.Env, name: str) -> Entry:
    """A walker's inertial readings are along forward, left and up, whatever its trunk's axes."""
    task, (sensor, _, axis) = getattr(env.unwrapped, "task", None), name.partition(".")
    if isinstance(task, Walk) and sensor in ("gyro", "gravity") and axis in ("x", "y", "z"):
        return {"axis": task.axes[:, "xyz".index(axis)].tolist()}
    return {}


def _unit(name: str, model: Any) -> str | None:
    owner, _, quantity = name.rpartition(".")
    if model is None:
        return None
    joint = mujoco.mj_name2id(model, mujoco.mjtObj.mjOBJ_JOINT, owner)
    if joint >= 0 and quantity in ("position", "velocity"):
        return _length(model, joint) + ("/s" if quantity == "velocity" else "")
    return _UNITS.get(name) or _UNITS.get(owner) or _UNITS.get(quantity)


def _length(model: Any, joint: int) -> str:
    return "m" if model.jnt_type[joint] == mujoco.mjtJoint.mjJNT_SLIDE.value else "rad"

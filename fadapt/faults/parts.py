"""The parts of a robot that a fault can be aimed at, and their names."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import gymnasium as gym
import mujoco
import numpy as np

from fadapt.errors import InputError, unknown
from fadapt.faults import motors, readings
from fadapt.faults.motors import driven_joint
from fadapt.faults.settings import Target

_RESHAPING = (gym.wrappers.RescaleAction, gym.wrappers.ClipAction)


@dataclass(frozen=True)
class Offsets:
    """Says that actions are offsets from a pose: the servos get `home + scale * action`."""

    home: np.ndarray
    scale: np.ndarray | float = 1.0


class Parts:
    """A robot's joints, bodies, actuators and sensors (its observation's entries).

    `labels[kind][i]` is the name of part `i`, or its number if it has no name of its own.
    `model` is an `MjModel`, or None outside MuJoCo. `sensor_names` name the first entries of the
    observation. Without `offsets`, an action is the model's controls. `rescaling` gives the
    task's own actions, and how ours map to them, where wrappers lie between the two.
    """

    def __init__(
        self,
        model: Any,
        action_space: gym.Space,
        observation_space: gym.Space,
        sensor_names: Sequence[str] = (),
        offsets: Offsets | None = None,
        rescaling: tuple[gym.Space, Offsets] | None = None,
    ) -> None:
        self.model, self.offsets = model, offsets
        own_actions, self._rescaled = rescaling or (action_space, Offsets(np.zeros(1)))
        self.can_gain_joints = False
        """Whether a joint that a fault adds can be hidden from the task."""
        self.lottery: Any = None
        """What a random fault can draw on this robot, once that has been worked out."""
        is_dict = isinstance(observation_space, gym.spaces.Dict)
        self.layout = readings.Layout(observation_space) if is_dict else None  # type: ignore[arg-type]
        self.spaces: dict[str, Any] = {
            "actuator": action_space,
            "sensor": self.layout.space if self.layout else observation_space,
        }
        actions, sensors = (readings.size_of(space) for space in self.spaces.values())
        self.usual_readings = np.zeros(sensors)
        """What the sensors read as an episode begins, once a stress test has looked."""
        self.has_motors = model is not None and actions == model.nu > 0
        """Whether each entry of an action stands for one control of the model."""
        self.is_direct = self.has_motors and not offsets and _same_bounds(own_actions, model)
        """Whether the task takes those controls themselves as its actions."""
        names: dict[str, list[str]] = {"joint": [], "body": [], "actuator": [""] * actions}
        self._aliases = {"sensor": self.layout.groups} if self.layout else {}
        if model is not None:
            geoms = [model.geom(i) for i in range(model.ngeom)]
            self._aliases["body"] = {geom.name: geom.bodyid.tolist() for geom in geoms if geom.name}
            names["joint"] = [model.joint(i).name for i in range(model.njnt)]
            names["body"] = [_body_name(model, i) for i in range(model.nbody)]
        if self.has_motors:
            names["actuator"] = [_actuator_name(model, i) for i in range(model.nactuator)]
            # Faults blur these, so they are read while the model is as it was given.
            self.has_feedback = motors.have_feedback(model)
            self.positions = motors.position_controls(model)
        unnamed = self.layout.names if self.layout else [""] * sensors
        names["sensor"] = [*sensor_names, *unnamed[len(sensor_names) :]][:sensors]
        self.own = {kind: list(range(len(found))) for kind, found in names.items()}
        """The indices that users count: all but those of a dangling link's hinge and end."""
        if model is not None:
            rows = readings.own_rows(model)
            self.own |= {kind: rows[kind].tolist() for kind in ("body", "joint")}
        self.labels = {kind: _labels(found, self.own[kind]) for kind, found in names.items()}

    @classmethod
    def of(cls, env: gym.Env) -> "Parts":
        """An environment's parts. It may give its own `sensor_names` and `offsets`."""
        core: Any = env.unwrapped
        model, data = getattr(core, "model", None), getattr(core, "data", None)
        if not (isinstance(model, mujoco.MjModel) and isinstance(data, mujoco.MjData)):
            model = None
        sensors = readings.sensor_names(env, model)
        offsets = getattr(core, "offsets", None)
        offsets = offsets if isinstance(offsets, Offsets) else None
        spaces = env.action_space, env.observation_space
        parts = cls(model, *spaces, sensors, offsets, _rescaling(env))
        parts.can_gain_joints = readings.is_locomotion(core)
        return parts

    @cached_property
    def scratch(self) -> Any:
        """An `MjData` that anything may overwrite."""
        return mujoco.MjData(self.model)

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if key != "scratch"}

    @cached_property
    def joints_moved(self) -> np.ndarray:
        """A mask with a row for each of the model's actuators, of the joints that it acts on."""
        return motors.joints_moved(self.model, self.scratch)

    @cached_property
    def peak_torques(self) -> np.ndarray:
        """The most that the motors can exert on each joint; on a passive one, on any joint."""
        peaks = motors.peak_torques(self.model, self.scratch)
        return np.where(peaks > 1e-9, peaks, peaks.max() or 1.0)

    @cached_property
    def zero(self) -> np.ndarray:
        """The action that reaches the task as zero."""
        return self._as_action(np.zeros(self.spaces["actuator"].low.size))

    def _as_action(self, own: np.ndarray) -> np.ndarray:
        space = self.spaces["actuator"]
        action = (own - self._rescaled.home) / self._rescaled.scale
        return action.reshape(space.shape).astype(space.dtype)

    @cached_property
    def takes_positions(self) -> bool:
        """Whether some entries of an action are absolute positions, for which zero is not rest."""
        return bool(self.is_direct and self.positions.any())

    @property
    def clamps_actions(self) -> bool:
        """Whether MuJoCo itself keeps every action within its bounds."""
        limited = self.is_direct and self.model.actuator_ctrllimited.all()
        return bool(limited and not self.disabled("clampctrl"))

    def disabled(self, *flags: str) -> str | None:
        """As an obstacle, the first of these flags of `<option>` that the model turns off."""
        for flag in flags:
            bit = getattr(mujoco.mjtDisableBit, f"mjDSBL_{flag.upper()}").value
            if self.model.opt.disableflags & bit:
                return f'the model has <flag {flag}="disable"/>'
        return None

    def entries(self, kind: str, index: int) -> list[int]:
        """Where an actuator lies in the action, or a sensor in the observation."""
        has_several = kind == "actuator" and self.has_motors
        return list(motors.controls(self.model, index)) if has_several else [index]

    def bounds(self, kind: str, index: int) -> tuple[float, float]:
        """The range that all the entries of an actuator or a sensor allow."""
        space, entries = self.spaces[kind], self.entries(kind, index)
        low, high = space.low.flat[entries], space.high.flat[entries]
        # By way of text, so that a bound of 0.7 in float32 still admits 0.7.
        return float(str(low.max(initial=-np.inf))), float(str(high.min(initial=np.inf)))

    def rest(self, qpos: np.ndarray | None = None) -> np.ndarray:
        """The action that asks for nothing: zero, but a position servo holds the pose `qpos`."""
        space = self.spaces["actuator"]
        action = np.zeros(space.low.size)
        if self.is_direct or (self.has_motors and self.offsets):
            if qpos is not None and self.positions.any():
                held = motors.holding_controls(self.model, self.scratch, qpos)
                action = np.where(self.positions, held, 0)
            if self.offsets:
                known = ~self.positions | (qpos is not None)
                action = known * (action - self.offsets.home) / self.offsets.scale
        return self._as_action(action).clip(space.low, space.high)

    def find(self, kind: str, target: Target) -> list[int]:
        """The indices of the parts that `target` names, in order and without repeats."""
        labels = self.labels[kind]
        if target == "all":
            return list(self.own[kind])
        wanted = [target] if isinstance(target, str | int) else target
        if not wanted:
            raise InputError(f"Name the {kind} to break: one of {', '.join(map(str, labels))}.")
        known = {str(number): [index] for number, index in enumerate(self.own[kind])}
        known |= self._aliases.get(kind, {})
        known |= {str(label): [index] for index, label in enumerate(labels)}
        for name in wanted:
            if str(name) not in known:
                raise unknown(kind, name, labels)
        return sorted({index for name in wanted for index in known[str(name)]})

    def body_of(self, kind: str, index: int) -> int | None:
        """The body that a part belongs to, where that is known."""
        if kind == "body":
            return index
        if kind == "actuator":
            joint = driven_joint(self.model, index) if self.has_motors else None
        elif kind == "sensor":
            name = str(self.labels["sensor"][index]).rpartition(".")[0]
            joint = self.labels["joint"].index(name) if name in self.labels["joint"] else None
        else:
            joint = index
        return None if joint is None else int(self.model.jnt_bodyid[joint])

    def can_move(self, body: int) -> bool:
        """False for scenery and for markers such as a goal, which nothing drives or touches."""
        model = self.model
        if model.body_weldid[body] == 0:
            return False
        joints = [driven_joint(model, i) for i in range(model.nactuator)]
        if None in joints or model.neq:  # A tendon or a constraint may reach anywhere.
            return True
        tree = model.body_rootid == model.body_rootid[body]
        solid = model.body_contype | model.body_conaffinity
        solid[model.geom_bodyid[[*model.pair_geom1, *model.pair_geom2]]] = 1
        return bool(tree[model.jnt_bodyid[joints]].any() or solid[tree].any())

    def is_steady(self, sensor: int) -> bool:
        """Whether this reading stays the same throughout an episode."""
        return str(self.labels["sensor"][sensor]).startswith("goal.") or self.is_zero(sensor)

    def is_zero(self, sensor: int) -> bool:
        """Whether this reading is always 0, as the height of a planar arm above its goal is."""
        return self.labels["sensor"][sensor] == "error.z"


def _labels(names: list[str], own: list[int]) -> list[str | int]:
    return [n if n and names.count(n) == 1 else own.index(i) for i, n in enumerate(names)]


def _body_name(model: Any, index: int) -> str:
    body = model.body(index)
    return body.name or (model.geom(body.geomadr[0]).name if body.geomnum[0] else "")


def _actuator_name(model: Any, index: int) -> str:
    joint = driven_joint(model, index)
    return model.actuator(index).name or ("" if joint is None else model.joint(joint).name)


def _same_bounds(space: Any, model: Any) -> bool:
    limited, bounds = model.actuator_ctrllimited, np.stack([space.low.ravel(), space.high.ravel()])
    return np.allclose(bounds.T[limited], model.actuator_ctrlrange[limited], atol=1e-6)


def _rescaling(env: gym.Env) -> tuple[gym.Space, Offsets]:
    """The actions beneath any rescaling or clipping, and how those of `env` map to them."""
    layer, space, size = env, env.action_space, readings.size_of(env.action_space)
    home, scale = np.zeros(size), np.ones(size)
    while isinstance(layer, gym.Wrapper):
        if isinstance(layer, _RESHAPING) and layer.action_space == space:
            space = layer.env.action_space
            if isinstance(layer, gym.wrappers.RescaleAction):
                start, end = (np.ravel(layer.action(np.full(space.shape, x))) for x in (0.0, 1.0))
                home, scale = start + (end - start) * home, (end - start) * scale
        layer = layer.env
    return space, Offsets(home, scale)

"""Position servos in place of a model's own actuators, with its own gains where it has any."""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, replace
from math import ceil
from typing import Any, Self

import mujoco
import numpy as np

from fadapt.envs.robots.scenes import label, one_axis_joints, rounded
from fadapt.errors import InputError, unknown

_JOINT, _TENDON = mujoco.mjtTrn.mjTRN_JOINT, mujoco.mjtTrn.mjTRN_TENDON
_IN_PARENT = mujoco.mjtTrn.mjTRN_JOINTINPARENT
_HOLDING = 50.0  # The natural frequency, in rad/s, of a joint that has lost its motor.


@dataclass(frozen=True)
class Motor:
    """What drives a joint or a tendon, in units of that joint or tendon. NaN is not known."""

    name: str
    on_tendon: bool
    target: int
    joints: tuple[int, ...]
    torque: float = np.nan
    stiffness: float = np.nan
    damping: float = np.nan
    armature: float = 0.0
    drag: float = 0.0


def find_motors(model: Any, wanted: str | Sequence[str] | None = None) -> list[Motor]:
    """The model's motors, or those `wanted`: names of actuators or of joints, or `all` joints."""
    own = [motor for index in range(model.nactuator) if (motor := _motor(model, index))]
    joints = {label(model.joint(joint)): int(joint) for joint in one_axis_joints(model)}
    known = {name: Motor(name, False, joint, (joint,)) for name, joint in joints.items()}
    known |= {label(model.joint(m.target)): m for m in own[::-1] if not m.on_tendon}
    names = joints if wanted == "all" else [wanted] if isinstance(wanted, str) else wanted or ()
    known |= {motor.name: motor for motor in own if wanted != "all"}
    for name in names:
        if name not in known:
            raise unknown("actuator or joint in env.motors", name, known)
    chosen: dict[tuple[bool, int], Motor] = {}
    for motor in own if wanted is None else [known[name] for name in names]:
        chosen.setdefault((motor.on_tendon, motor.target), motor)
    if not chosen:
        raise InputError(
            "The model has no motors: no actuators on its hinges, slides or tendons. Set "
            "env.motors=all to give every joint a servo, or list the joints in env.motors."
        )
    return list(chosen.values())


def _motor(model: Any, index: int) -> Motor | None:
    kind, target = mujoco.mjtTrn(model.actuator_trntype[index]), int(model.actuator_trnid[index, 0])
    if kind in (_JOINT, _IN_PARENT) and target in one_axis_joints(model):
        joints, fallback = [target], label(model.joint(target))
    elif kind == _TENDON:
        data = mujoco.MjData(model)
        mujoco.mj_fwdPosition(model, data)
        row = slice(model.ten_J_rowadr[target], None)
        count = model.ten_J_rownnz[target]
        dofs = model.ten_J_colind[row][:count][np.abs(data.ten_J[row][:count]) > 1e-9]
        joints = np.intersect1d(model.dof_jntid[dofs], one_axis_joints(model)).tolist()
        fallback = label(model.tendon(target))
    else:
        return None
    output, control = model.actuator_outadr[index], model.actuator_ctrladr[index]
    gear, bias = abs(model.actuator_gear[output, 0]), model.actuator_biasprm[index]
    is_servo = model.actuator_biastype[index] == mujoco.mjtBias.mjBIAS_AFFINE.value and bias[1] < 0
    is_plain = not (model.actuator_biastype[index] or model.actuator_gaintype[index])
    limits = []
    if model.actuator_forcelimited[index]:
        limits.append(gear * np.abs(model.actuator_forcerange[index]).max())
    if is_plain and model.actuator_ctrllimited[control]:
        commands = np.abs(model.actuator_ctrlrange[control] * model.actuator_gainprm[index, 0])
        limits.append(gear * commands.max())
    if kind != _TENDON and model.jnt_actfrclimited[target]:
        limits.append(np.abs(model.jnt_actfrcrange[target]).max())
    stiffness, damping = gear**2 * np.abs(bias[1:3]) if is_servo else (np.nan, np.nan)
    motor = Motor(
        model.actuator(index).name or fallback,
        kind == _TENDON,
        target,
        tuple(joints),
        min(limits, default=np.nan),
        stiffness,
        damping,
        gear**2 * model.actuator_armature[index],
        gear**2 * model.actuator_damping[index],
    )
    return motor if joints and gear else None


class Servos:
    """One servo for each of `motors`. It is given the place to go to, or if `by_speed`, a speed."""

    stiffness: np.ndarray
    damping: np.ndarray
    torque: np.ndarray
    substeps: int

    def __init__(
        self, model: Any, motors: list[Motor], size: float, by_speed: bool = False
    ) -> None:
        self.motors, self.by_speed = motors, by_speed
        self.names = [motor.name for motor in motors]
        driven = list(dict.fromkeys(joint for motor in motors for joint in motor.joints))
        self.joints = [label(model.joint(joint)) for joint in driven]
        self.qpos, self.dofs = model.jnt_qposadr[driven], model.jnt_dofadr[driven]
        self.bodies = model.jnt_bodyid[[motor.joints[0] for motor in motors]]
        slides = model.jnt_type == mujoco.mjtJoint.mjJNT_SLIDE.value
        self.joint_units = np.where(slides[driven], size / 2, 1.0)
        """What a radian is worth on each joint: 1, or some metres on a slide."""
        self.units = np.array([_unit(model, motor, size) for motor in motors])
        """The same for each motor."""
        own = (_motor(model, index) for index in range(model.nactuator))
        self._idle = {joint for motor in own if motor for joint in motor.joints} - set(driven)
        self._own_timestep = model.opt.timestep

    def replace_actuators(self, spec: Any) -> None:
        for actuator in spec.actuators:
            spec.delete(actuator)
        for motor in self.motors:
            target = (spec.tendons if motor.on_tendon else spec.joints)[motor.target]
            target.name = target.name or str(motor.target)
            servo = spec.add_actuator(name=motor.name, target=target.name, group=0)
            # It would otherwise take on the model's defaults, whatever those are.
            servo.trntype, servo.gear = _TENDON if motor.on_tendon else _JOINT, np.eye(6)[0]
            servo.gaintype, servo.biastype = (
                mujoco.mjtGain.mjGAIN_FIXED,
                mujoco.mjtBias.mjBIAS_AFFINE,
            )
            servo.gainprm[:], servo.biasprm[:] = 0, 0
            dynamics = mujoco.mjtDyn.mjDYN_INTEGRATOR if self.by_speed else mujoco.mjtDyn.mjDYN_NONE
            servo.dyntype, servo.actdim, servo.ctrlspec, servo.inheritrange = dynamics, -1, 0, 0
            servo.ctrllimited, servo.forcelimited, servo.actlimited = True, True, self.by_speed
            servo.ctrlrange = servo.forcerange = [-1, 1]
            servo.actrange = [-1, 1] if self.by_speed else [0, 0]
            servo.armature, servo.damping[0] = motor.armature, motor.drag
            servo.delay, servo.nsample = 0, 0

    def inertias(self, model: Any) -> np.ndarray:
        """The least that each motor has to move, in a model that has these servos."""
        return 1 / model.actuator_acc0

    def choose_gains(self, settings: Any, stiffness: np.ndarray, lag: float) -> None:
        """A setting comes first, then the model's own value, and last `stiffness`.

        A servo that we size has a damping of `lag` seconds times its stiffness.
        """
        self.stiffness = self._chosen("stiffness", settings, stiffness)
        self.damping = self._chosen("damping", settings, lag * self.stiffness)
        self.torque = self._chosen("torque", settings, self.stiffness * self.units)

    def _chosen(self, name: str, settings: Any, guess: np.ndarray) -> np.ndarray:
        given, own = getattr(settings, name), np.array([getattr(m, name) for m in self.motors])
        if given is None:
            return np.where(np.isnan(own), list(map(rounded, guess)), own)
        if isinstance(given, tuple) and len(given) != len(own):
            raise InputError(
                f"env.{name} must be one number, or one for each of the {len(own)} motors "
                f"({', '.join(self.names)}), not {len(given)}."
            )
        return np.broadcast_to(given, own.shape).astype(float)

    def choose_substeps(self, model: Any, given: int | None, rate: int, longest: float) -> None:
        """As few as keep the servos stable, with a timestep of at most `longest`."""
        inertia = self.inertias(model)
        stable = 1 / max(np.sqrt(self.stiffness / inertia).max(), (self.damping / inertia).max())
        is_own = not any(np.isnan(motor.stiffness) for motor in self.motors)
        timestep = min(longest, max(stable, self._own_timestep if is_own else 2e-4))
        self.substeps = given or ceil(round(1 / rate / timestep, 6))

    def install(self, model: Any, data: Any, rate: int, bounds: np.ndarray) -> np.ndarray:
        """Make the pose in `data` home. Returns the controls that hold it.

        The controls may differ from those by `bounds`.
        """
        model.opt.timestep = 1 / rate / self.substeps
        model.actuator_gainprm[:, 0], model.actuator_biasprm[:, 1] = self.stiffness, -self.stiffness
        model.actuator_biasprm[:, 2] = -self.damping
        model.actuator_forcerange[:] = np.outer(self.torque, [-1, 1])
        places = data.actuator_length.copy()
        travel = np.array([_travel(model, motor) for motor in self.motors])
        home = np.zeros_like(places) if self.by_speed else places
        model.actuator_ctrlrange[:] = home[:, None] + np.outer(bounds, [-1, 1])
        if self.by_speed:
            model.actuator_actrange[:], model.key_act[0] = travel, places
        else:
            model.actuator_ctrlrange[:] = model.actuator_ctrlrange.clip(*travel.T[..., None])
        model.key_qpos[0], model.key_ctrl[0] = data.qpos, home
        for joint in self._idle:
            dof, place = model.jnt_dofadr[joint], model.jnt_qposadr[joint]
            inertia = 1 / model.dof_invweight0[dof]
            model.qpos_spring[place] = data.qpos[place]
            model.jnt_stiffness[joint] = inertia * _HOLDING**2
            model.dof_damping[dof] += 2 * inertia * _HOLDING
        mujoco.mj_setConst(model, mujoco.MjData(model))
        return home

    def renumbered(self, rows: dict[str, np.ndarray]) -> Self:
        """The same servos in a larger model, which has the bodies and joints at these `rows`."""
        servos, joints = copy(self), rows["joint"].tolist()
        servos.qpos, servos.dofs = rows["qpos"][self.qpos], rows["dof"][self.dofs]
        servos.bodies = rows["body"][self.bodies]
        servos.motors = [
            replace(
                motor,
                target=motor.target if motor.on_tendon else joints[motor.target],
                joints=tuple(joints[joint] for joint in motor.joints),
            )
            for motor in self.motors
        ]
        return servos

    def guesses(self) -> dict[str, Any]:
        gains = {name: getattr(self, name).tolist() for name in ("stiffness", "damping", "torque")}
        return {"motors": self.names, **gains, "substeps": self.substeps}


def _unit(model: Any, motor: Motor, size: float) -> float:
    if motor.on_tendon:
        first = model.tendon_adr[motor.target]
        is_linear = model.wrap_type[first] != mujoco.mjtWrap.mjWRAP_JOINT.value
        if is_linear:
            return size / 10
    is_slide = model.jnt_type[motor.joints[0]] == mujoco.mjtJoint.mjJNT_SLIDE.value
    return size / 2 if is_slide else 1.0


def _travel(model: Any, motor: Motor) -> np.ndarray:
    part = model.tendon(motor.target) if motor.on_tendon else model.joint(motor.target)
    return part.range if part.limited[0] else np.array([-1e3, 1e3])

"""Position servos in place of a model's own actuators, with its own gains where it has any."""

from copy import copy
from dataclasses import replace
from math import ceil
from typing import Any, Self

import mujoco
import numpy as np

from fadapt.envs.robots.motors import JOINT, TENDON, Motor, driven_joints, own_motors
from fadapt.envs.robots.scenes import posed, rounded
from fadapt.errors import InputError

_HOLDING = 50.0  # The natural frequency, in rad/s, of a joint that has lost its motor.


class Servos:
    """One servo for each of `motors`. It is given the place to go to, or if `by_speed`, a speed."""

    stiffness: np.ndarray
    damping: np.ndarray
    torque: np.ndarray
    armature: np.ndarray
    substeps: int

    def __init__(
        self, model: Any, motors: list[Motor], size: float, by_speed: bool = False
    ) -> None:
        self.motors, self.by_speed = motors, by_speed
        self.names = [motor.name for motor in motors]
        driven = driven_joints(motors)
        self.joints = [model.joint(joint).name for joint in driven]
        self.qpos, self.dofs = model.jnt_qposadr[driven], model.jnt_dofadr[driven]
        self.bodies = model.jnt_bodyid[[motor.joints[0] for motor in motors]]
        slides = model.jnt_type == mujoco.mjtJoint.mjJNT_SLIDE.value
        units = np.where(slides, size / 2, 1.0)
        self.joint_units = units[driven]
        """What a radian is worth on each joint: 1, or some metres on a slide."""
        self.units = np.array([units[motor.joints[0]] * motor.lever for motor in motors])
        """The same for each motor."""
        self._idle = set(driven_joints(own_motors(model))) - set(driven)
        self._own_timestep = model.opt.timestep

    def replace_actuators(self, spec: Any) -> None:
        for actuator in spec.actuators:
            spec.delete(actuator)
        for motor in self.motors:
            target = (spec.tendons if motor.on_tendon else spec.joints)[motor.target]
            servo = spec.add_actuator(name=motor.name, target=target.name, group=0)
            # It would otherwise take on the model's defaults, whatever those are.
            servo.trntype, servo.gear = TENDON if motor.on_tendon else JOINT, np.eye(6)[0]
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

    def known_torques(self, settings: Any) -> np.ndarray:
        """The limits that the settings or the model give, and NaN where neither does."""
        return self._chosen("torque", settings, np.full(len(self.motors), np.nan))

    def choose_gains(self, settings: Any, stiffness: np.ndarray, lag: float) -> None:
        """A setting comes first, then the model's own value, and last `stiffness`.

        A servo that we size has a damping of `lag` seconds times its stiffness.
        """
        self.stiffness = self._chosen("stiffness", settings, stiffness)
        self.damping = self._chosen("damping", settings, lag * self.stiffness)
        self.torque = self._chosen("torque", settings, self.stiffness * self.units)

    def choose_timestep(
        self, settings: Any, model: Any, qpos: np.ndarray, rate: int, longest: float
    ) -> None:
        """As few substeps as keep `model` stable in this pose, each lasting at most `longest`.

        Where we damp a joint that has no armature, its motor gets the rotor that makes `longest`
        stable. A bare hand or foot is so light that it would need hundreds of substeps.
        """
        longest = 1 / rate / _substeps(rate, longest)
        rotors = model.dof_armature[model.jnt_dofadr[[motor.joints[0] for motor in self.motors]]]
        bare = [np.isnan(motor.damping) and not motor.armature for motor in self.motors]
        needed = 1.05 * longest * np.maximum(self.damping, longest * self.stiffness)
        self.armature = self._chosen("armature", settings, needed, bare & (rotors == 0))
        model = copy(model)
        model.actuator_armature[:] = self.armature
        mujoco.mj_setConst(model, mujoco.MjData(model))
        data, mobility = posed(model, qpos), np.empty((model.nv, model.nv))
        mujoco.mj_solveM(model, data, mobility, np.eye(model.nv))
        moments = np.zeros((model.nout, model.nv))
        rows = data.moment_rownnz, data.moment_rowadr, data.moment_colind
        mujoco.mju_sparse2dense(moments, data.actuator_moment, *rows)

        def fastest(gains: np.ndarray, levers: np.ndarray) -> float:
            scaled = np.sqrt(gains.clip(0))[:, None] * levers
            return max(np.linalg.eigvalsh(scaled @ mobility @ scaled.T).max(), 1e-9)

        servos = min(fastest(self.stiffness, moments) ** -0.5, 1 / fastest(self.damping, moments))
        springs = fastest(model.jnt_stiffness[model.dof_jntid], np.eye(model.nv)) ** -0.5
        is_own = not any(np.isnan(motor.damping) for motor in self.motors)
        least = self._own_timestep if is_own else 2e-4
        timestep = min(longest, max(servos, least), max(springs, self._own_timestep))
        self.substeps = settings.substeps or _substeps(rate, timestep)

    def _chosen(self, name: str, settings: Any, guess: np.ndarray, where: Any = False) -> Any:
        """A guess stands in for values that the model lacks, and for those `where`."""
        given, own = getattr(settings, name), np.array([getattr(m, name) for m in self.motors])
        if given is None:
            return np.where(np.isnan(own) | where, list(map(rounded, guess)), own)
        if isinstance(given, tuple) and len(given) != len(own):
            raise InputError(
                f"env.{name} must be one number, or one for each of the {len(own)} motors "
                f"({', '.join(self.names)}), not {len(given)}."
            )
        return np.broadcast_to(given, own.shape).astype(float)

    def install(self, model: Any, data: Any, rate: int, bounds: np.ndarray) -> np.ndarray:
        """Make the pose in `data` home. Returns the controls that hold it.

        The controls may differ from those by `bounds`.
        """
        model.opt.timestep = 1 / rate / self.substeps
        model.actuator_gainprm[:, 0], model.actuator_biasprm[:, 1] = self.stiffness, -self.stiffness
        model.actuator_biasprm[:, 2], model.actuator_armature[:] = -self.damping, self.armature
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
        names = "stiffness", "damping", "torque", "armature"
        gains = {name: getattr(self, name).tolist() for name in names}
        return {"motors": self.names, **gains, "substeps": self.substeps}


def _substeps(rate: int, longest: float) -> int:
    return ceil(round(1 / rate / longest, 6))


def _travel(model: Any, motor: Motor) -> np.ndarray:
    kind = "tendon" if motor.on_tendon else "jnt"
    limited, ends = (getattr(model, f"{kind}_{key}")[motor.target] for key in ("limited", "range"))
    return ends if limited else np.array([-1e3, 1e3])

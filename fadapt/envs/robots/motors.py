"""What a model's own actuators say of its motors: what they drive, how hard and how stiffly."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import mujoco
import numpy as np

from fadapt.envs.robots.scenes import one_axis_joints, posed
from fadapt.errors import InputError, unknown

JOINT, TENDON = mujoco.mjtTrn.mjTRN_JOINT, mujoco.mjtTrn.mjTRN_TENDON
_IN_PARENT = mujoco.mjtTrn.mjTRN_JOINTINPARENT
_RINGING = 0.005  # A servo whose damping is under this many seconds of its stiffness has none.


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
    lever: float = 1.0
    """How far a tendon moves for one unit of its main joint, which comes first in `joints`."""


def own_motors(model: Any) -> list[Motor]:
    return [motor for index in range(model.nactuator) if (motor := _motor(model, index))]


def in_pose(model: Any, motors: list[Motor], qpos: np.ndarray) -> list[Motor]:
    """With the levers that their tendons have in this pose."""

    def lever(motor: Motor) -> float:
        levers = _levers(model, motor.target, qpos) if motor.on_tendon else {}
        return levers.get(motor.joints[0], motor.lever)

    return [replace(motor, lever=lever(motor)) for motor in motors]


def driven_joints(motors: Sequence[Motor]) -> list[int]:
    return list(dict.fromkeys(joint for motor in motors for joint in motor.joints))


def find_motors(model: Any, wanted: str | Sequence[str] | None = None) -> list[Motor]:
    """The model's motors, or those `wanted`: names of actuators or of joints, or `all` joints."""
    if wanted is None:
        _refuse_ball_joints(model)
    own = own_motors(model)
    joints = {model.joint(joint).name: int(joint) for joint in one_axis_joints(model)}
    known = {name: Motor(name, False, joint, (joint,)) for name, joint in joints.items()}
    known |= {model.joint(m.target).name: m for m in own[::-1] if not m.on_tendon}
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
    motors = list(chosen.values())
    _check_angles(model, driven_joints(motors))
    return motors


def _check_angles(model: Any, joints: list[int]) -> None:
    hinges = [j for j in joints if model.jnt_type[j] == mujoco.mjtJoint.mjJNT_HINGE.value]
    if hinges and model.jnt_limited[hinges].all():
        widest = np.degrees(np.ptp(model.jnt_range[hinges], axis=1).max())
        if widest < 13:  # From -2π to 2π, read as degrees.
            raise InputError(
                f"No motor can turn its joint by more than {widest:.2g} degrees. If the model's "
                'ranges are in radians, add <compiler angle="radian"/> to it.'
            )


def _refuse_ball_joints(model: Any) -> None:
    on_joints = np.isin(model.actuator_trntype, [JOINT.value, _IN_PARENT.value])
    for joint in model.actuator_trnid[on_joints, 0]:
        if model.jnt_type[joint] == mujoco.mjtJoint.mjJNT_BALL.value:
            raise InputError(
                f"A servo cannot drive the ball joint {model.joint(joint).name!r}. Write it as "
                "three hinges, or list the other motors in env.motors to leave it loose."
            )


def _motor(model: Any, index: int) -> Motor | None:
    kind, target = mujoco.mjtTrn(model.actuator_trntype[index]), int(model.actuator_trnid[index, 0])
    if kind in (JOINT, _IN_PARENT) and target in one_axis_joints(model):
        levers, fallback = {target: 1.0}, model.joint(target).name
    elif kind == TENDON:
        levers, fallback = _levers(model, target, model.qpos0), model.tendon(target).name
    else:
        return None
    if not levers:
        return None
    joints = sorted(levers, key=levers.__getitem__, reverse=True)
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
    if kind != TENDON and model.jnt_actfrclimited[target]:
        limits.append(np.abs(model.jnt_actfrcrange[target]).max())
    stiffness, damping = gear**2 * np.abs(bias[1:3]) if is_servo else (np.nan, np.nan)
    drag, lever = gear**2 * model.actuator_damping[index], levers[joints[0]]
    passive = drag + model.dof_damping[model.jnt_dofadr[joints[0]]] / lever**2
    passive += model.tendon_damping[target] if kind == TENDON else 0
    if damping == 0 and passive < _RINGING * stiffness:
        damping = np.nan
    motor = Motor(
        model.actuator(index).name or fallback,
        kind == TENDON,
        target,
        tuple(joints),
        min(limits, default=np.nan),
        stiffness,
        damping,
        gear**2 * model.actuator_armature[index],
        drag,
        lever,
    )
    return motor if gear else None


def _levers(model: Any, tendon: int, qpos: np.ndarray) -> dict[int, float]:
    """How far a tendon moves for one unit of each hinge or slide that it crosses."""
    first = model.ten_J_rowadr[tendon]
    row = slice(first, first + model.ten_J_rownnz[tendon])
    joints, levers = model.dof_jntid[model.ten_J_colind[row]], posed(model, qpos).ten_J[row]
    crossed = np.isin(joints, one_axis_joints(model)) & (np.abs(levers) > 1e-9)
    return dict(zip(joints[crossed].tolist(), np.abs(levers[crossed]).tolist(), strict=True))

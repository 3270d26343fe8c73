"""Faults that multiply the force of a motor, for each kind of actuator that MuJoCo has."""

from dataclasses import dataclass

import numpy as np
from mujoco import mjtBias, mjtDyn, mjtGain, mjtJoint, mjtTrn

from fadapt.errors import InputError
from fadapt.faults import motors
from fadapt.faults.base import ModelFault, Sizes, blend
from fadapt.faults.editor import Editor
from fadapt.faults.injection import Channel
from fadapt.faults.kinds.actuators import ActuatorFault
from fadapt.faults.parts import Parts
from fadapt.settings import IN_CONF, defaults_from

_TENDON = mjtTrn.mjTRN_TENDON.value
_MUSCLE = mjtGain.mjGAIN_MUSCLE.value


class GainFault(ActuatorFault, ModelFault):
    """Multiplies a motor's force, its limits included. Outside MuJoCo it multiplies the command.

    A negative gain turns a plain motor's force round. An actuator with feedback of its own, such
    as a servo, would run away if that were done to it, so it gets the opposite command.
    """

    @property
    def gain(self) -> float:
        raise NotImplementedError

    def locate(self, parts: Parts) -> list[int]:
        indices = super().locate(parts)
        for index in indices if parts.has_motors else []:
            if reason := _difficulty(parts, index, indices, self.gain):
                label = parts.labels["actuator"][index]
                raise InputError(f"{self.name} cannot act on actuator {label!r}: {reason}.")
        return indices

    def edits_model(self, parts: Parts) -> bool:
        return parts.has_motors

    def harm(self, severity: float) -> tuple[float, float, float]:
        gain = blend(1, self.gain, severity)
        return abs(1 - abs(gain)), 0, float(gain < 0)

    def distorts(self, parts: Parts, indices: list[int]) -> bool:
        part_way = -0.5 if self.gain < 0 else 0.5
        return bool((_factors(parts, indices, part_way) != 1).any())

    def leaves_bounds(self, parts: Parts) -> bool:
        return not parts.has_motors

    def distort(self, signal: np.ndarray, channel: Channel) -> np.ndarray:
        if "factors" not in channel.memory:
            gain = blend(1, self.gain, channel.severity)
            factors = _factors(channel.parts, channel.indices, gain)
            channel.memory["factors"] = factors.reshape(channel.mask.shape).astype(channel.dtype)
        zero = channel.parts.zero
        return zero + (signal - zero) * channel.memory["factors"]

    def edit_all(self, editor: Editor, indices: list[int], severity: float) -> None:
        gain = blend(1, self.gain, severity)
        for index in indices if abs(gain) != 1 else []:
            _scale(editor, index, abs(gain))
        turned = [index for index in indices if gain < 0 and _reverse(editor, index)]
        for field, owner, sharers in _shared_limits(editor.parts):
            if sharers <= set(indices):
                _scale_range(editor, field, owner, gain if sharers <= set(turned) else abs(gain))
        # MuJoCo clamps a control only after it has been multiplied.
        if editor.parts.is_direct and any(editor.parts.has_feedback):
            for control, factor in enumerate(_factors(editor.parts, indices, gain)):
                _scale_range(editor, "actuator_ctrlrange", control, factor)


@dataclass(frozen=True)
@defaults_from("fault/actuator")
class Weakened(GainFault):
    """The motor gives `scale` times its force."""

    name = "actuator"
    main = "scale"
    scale: float = IN_CONF

    @property
    def gain(self) -> float:
        return self.scale

    def validate(self) -> None:
        self.require("scale", 0 <= self.scale != 1, "0 or more, and other than 1, which is healthy")

    def sizes(self, parts: Parts, index: int) -> Sizes:
        return [{"scale": scale} for scale in (0.75, 0.5, 0.25, 0.1)]


@dataclass(frozen=True)
@defaults_from("fault/dead")
class Dead(GainFault):
    """The motor gives no force."""

    name = "dead"
    gain = 0.0
    is_local = True

    def sizes(self, parts: Parts, index: int) -> Sizes:
        return [{}]


@dataclass(frozen=True)
@defaults_from("fault/reversed")
class Reversed(GainFault):
    """The motor is wired backwards; a servo aims at the mirror image of its target."""

    name = "reversed"
    gain = -1.0
    is_local = True

    def sizes(self, parts: Parts, index: int) -> Sizes:
        return [{}]


def _difficulty(parts: Parts, index: int, indices: list[int], gain: float) -> str | None:
    """Why the force of this actuator cannot be multiplied exactly, if that is so."""
    model = parts.model
    if (
        model.actuator_plugin[index] >= 0
        or model.actuator_gaintype[index] == mjtGain.mjGAIN_USER.value
        or model.actuator_biastype[index] == mjtBias.mjBIAS_USER.value
    ):
        return "a plugin or a callback computes its force"
    if gain < 0:
        kind, (constant, _, viscous) = (
            model.actuator_gaintype[index],
            model.actuator_gainprm[index, :3],
        )
        if kind == mjtGain.mjGAIN_AFFINE.value and viscous and not constant:
            return "a damper can only resist"
        return "a muscle can only pull" if kind == _MUSCLE else None
    if model.flg_gravcomp and (parts.joints_moved[index] & model.jnt_actgravcomp).any():
        return "it also compensates for gravity. Remove `actuatorgravcomp` from its joint"
    for _, _, sharers in _shared_limits(parts) if gain else []:
        if index in sharers and (others := sharers - set(indices)):
            names = ", ".join(str(parts.labels["actuator"][other]) for other in sorted(others))
            return (
                f"it shares an `actuatorfrcrange` with {names}. Aim the fault at them all, or "
                "give each a `forcerange` of its own"
            )
    return None


def _shared_limits(parts: Parts) -> list[tuple[str, int, set[int]]]:
    """Each joint's and tendon's limit on the sum of forces, with the actuators that it binds."""
    model, limits = parts.model, []
    for joint in np.flatnonzero(model.jnt_actfrclimited):
        limits.append(("jnt_actfrcrange", joint, parts.joints_moved[:, joint]))
    for tendon in np.flatnonzero(model.tendon_actfrclimited):
        pulls = (model.actuator_trntype == _TENDON) & (model.actuator_trnid[:, 0] == tendon)
        limits.append(("tendon_actfrcrange", tendon, pulls))
    return [
        (field, int(owner), sharers)
        for field, owner, mask in limits
        if (
            sharers := {
                i for i in np.flatnonzero(mask).tolist() if not motors.is_disabled(model, i)
            }
        )
    ]


def _factors(parts: Parts, indices: list[int], gain: float) -> np.ndarray:
    """What multiplies each entry of the action: the part of a gain that no model edit gives."""
    model, factors = parts.model, np.ones(parts.spaces["actuator"].low.size)
    if not parts.has_motors:
        factors[indices] = gain
        return factors
    for index in indices:
        if gain < 0 and _mirrors_action(parts, index):
            own = motors.controls(model, index)
            factors[own[1:] if motors.takes_quaternion(model, index) else own] = -1
        if (feedforward := motors.control_named(model, index, "ff")) is not None:
            factors[feedforward] *= abs(gain)
    return factors


def _mirrors_action(parts: Parts, index: int) -> bool:
    """Whether the opposite command takes more than a change of sign in the actuator's gain."""
    model, joint = parts.model, motors.driven_joint(parts.model, index)
    wraps = model.actuator_trntype[index] == mjtTrn.mjTRN_SITE.value or (
        joint is not None and model.jnt_type[joint] == mjtJoint.mjJNT_BALL.value
    )
    return parts.has_feedback[index] and (
        wraps
        or not parts.is_direct
        or model.actuator_gaintype[index] not in motors.AFFINE
        or model.actuator_dyntype[index] != mjtDyn.mjDYN_NONE.value
    )


def _reverse(editor: Editor, index: int) -> bool:
    """Wire an actuator backwards. True if that turns its force round, and so its limits too."""
    if not editor.parts.has_feedback[index]:
        _scale(editor, index, -1.0)
        return True
    if not _mirrors_action(editor.parts, index):
        editor.scale("actuator_gainprm", index, -1.0)
    return False


def _scale(editor: Editor, index: int, gain: float) -> None:
    """Multiply the force of one actuator, but for its feedforward input."""
    model = editor.model
    if _is_only_geared(editor.parts, index):
        editor.scale("actuator_gear", model.actuator_outadr[index], gain)
        return
    _scale_range(editor, "actuator_forcerange", index, gain)
    if model.actuator_gaintype[index] == mjtGain.mjGAIN_DCMOTOR.value:
        # The same voltage drives `gain` times the current, which warms the windings as before.
        gain = max(gain, 1e-30)
        editor.scale("actuator_gainprm", (index, 0), 1 / gain)  # resistance
        editor.scale("actuator_gainprm", (index, [4, 5, 6]), gain)  # kp, ki, kd
        editor.scale("actuator_dynprm", (index, 2), 1 / gain)  # thermal resistance
        editor.scale("actuator_dynprm", (index, [1, 3, 5, 6]), gain)  # di/dt, capacity, bristles
        editor.scale("actuator_biasprm", (index, [0, 3, 4]), gain)  # cogging, friction
        return
    for field, is_muscle in (
        ("actuator_gainprm", model.actuator_gaintype[index] == _MUSCLE),
        ("actuator_biasprm", model.actuator_biastype[index] == mjtBias.mjBIAS_MUSCLE.value),
    ):
        editor.scale(field, (index, slice(2, 4) if is_muscle else slice(3)), gain)


def _is_only_geared(parts: Parts, index: int) -> bool:
    """Whether the gear multiplies this actuator's force and does nothing else."""
    model = parts.model
    through = model.actuator_trntype[index]
    return not (
        parts.has_feedback[index]
        or model.actuator_gaintype[index] != mjtGain.mjGAIN_FIXED.value
        or through == mjtTrn.mjTRN_BODY.value
        or (through == _TENDON and model.tendon_actfrclimited[model.actuator_trnid[index, 0]])
        or model.actuator_damping[index]
        or model.actuator_dampingpoly[index].any()
        or model.actuator_armature[index]
    )


def _scale_range(editor: Editor, field: str, index: int, factor: float) -> None:
    if factor != 1:
        editor.set(field, index, np.sort(getattr(editor.model, field)[index] * factor))

"""Faults in joints."""

import math
from dataclasses import dataclass
from typing import Any, ClassVar

import mujoco
import numpy as np

from fadapt.faults.base import ModelFault, Sizes, blend, rounded
from fadapt.faults.editor import Editor
from fadapt.faults.motors import driven_joint
from fadapt.faults.parts import Parts
from fadapt.faults.schedules import Constant
from fadapt.faults.settings import Range, Target
from fadapt.settings import IN_CONF, defaults_from

INERT = "nothing drives or touches it"
_ONE_AXIS = (mujoco.mjtJoint.mjJNT_HINGE.value, mujoco.mjtJoint.mjJNT_SLIDE.value)


@dataclass(frozen=True)
class JointFault(ModelFault):
    """Changes hinges and slides of the model. A subclass defines `edit`."""

    part = "joint"
    needs: ClassVar[tuple[str, ...]] = ()
    """The flags of `<option>` without which MuJoCo would ignore it."""
    joint: Target = ()

    def obstacle(self, parts: Parts, index: int) -> str | None:
        if parts.model.jnt_type[index] not in _ONE_AXIS:
            return "it is neither a hinge nor a slide"
        return (
            parts.disabled(*self.needs) if parts.can_move(parts.model.jnt_bodyid[index]) else INERT
        )


@dataclass(frozen=True)
@defaults_from("fault/rom")
class RangeLimit(JointFault):
    """The joint moves only within `range` (radians or metres), and within its own limits."""

    name = "rom"
    needs = ("constraint", "limit")
    range: Range = IN_CONF

    @property
    def limits(self) -> tuple[float, float]:
        return self.range if isinstance(self.range, tuple) else (-self.range, self.range)

    @property
    def level(self) -> float:
        low, high = self.limits
        return (high - low) / 2

    def validate(self) -> None:
        self.require("range", self.level > 0, "a positive number, or [low, high] with low < high")

    def obstacle(self, parts: Parts, index: int) -> str | None:
        (low, high), (own_low, own_high) = self.limits, self._healthy(parts.model, index)
        own = f"its own range, [{own_low:.4g}, {own_high:.4g}] (angles are in radians)"
        if low <= own_low and high >= own_high:
            return f"range {self.range} covers all of {own}"
        if low >= own_high or high <= own_low:
            return f"range {self.range} lies outside {own}"
        return super().obstacle(parts, index)

    def edit(self, editor: Editor, index: int, severity: float) -> None:
        (low, high), (own_low, own_high) = self.limits, self._healthy(editor.model, index)
        low, high = max(low, own_low), min(high, own_high)
        editor.set(
            "jnt_range", index, (blend(own_low, low, severity), blend(own_high, high, severity))
        )
        editor.set("jnt_limited", index, True)

    def _healthy(self, model: Any, index: int) -> list[float]:
        """On a joint without limits, wear closes in from half a turn further out."""
        if model.jnt_limited[index]:
            return model.jnt_range[index].tolist()
        return [self.limits[0] - math.pi, self.limits[1] + math.pi]

    def sizes(self, parts: Parts, index: int) -> Sizes:
        home, own = _home(parts, index), parts.model.jnt_range[index].tolist()
        low, high = own if parts.model.jnt_limited[index] else (home - math.pi, home + math.pi)
        home = home if low <= home <= high else (low + high) / 2
        kept = ((blend(home, low, s), blend(home, high, s)) for s in (0.5, 0.25, 0.1, 0.03))
        return [{"range": (round(low, 4), round(high, 4))} for low, high in kept]


@dataclass(frozen=True)
@defaults_from("fault/damping")
class Damping(JointFault):
    """The joint's viscous damping is multiplied by `scale`, then raised by `added` (N m s)."""

    name = "damping"
    needs = ("damper",)
    scale: float = IN_CONF
    added: float = IN_CONF

    @property
    def level(self) -> float:
        return self.added if self.scale == 1 else self.scale

    def validate(self) -> None:
        self.require("scale", self.scale >= 0, "0 or more")
        self.require("added", self.added >= 0, "0 or more")
        self.require("scale", self.scale != 1 or self.added > 0, "other than 1, which is healthy")

    def obstacle(self, parts: Parts, index: int) -> str | None:
        if self.scale != 1 and not _dampers(parts.model, index):
            return super().obstacle(parts, index) or (
                "it has no damping to multiply, so set scale=1 and give `added`"
            )
        return super().obstacle(parts, index)

    def edit(self, editor: Editor, index: int, severity: float) -> None:
        for field, row in _dampers(editor.model, index):
            editor.scale(field, row, blend(1, self.scale, severity))
        editor.add("dof_damping", editor.model.jnt_dofadr[index], severity * self.added)

    def sizes(self, parts: Parts, index: int) -> Sizes:
        """Enough that the motors can turn it at only 20, 10, 3 and 1 radians a second."""
        model, most = parts.model, parts.peak_torques[index]
        if model.opt.integrator == mujoco.mjtIntegrator.mjINT_RK4.value:  # More would be unstable.
            most = min(
                most, 2 / (model.dof_invweight0[model.jnt_dofadr[index]] * model.opt.timestep)
            )
        return [{"scale": 1, "added": rounded(most / speed)} for speed in (20, 10, 3, 1)]


@dataclass(frozen=True)
@defaults_from("fault/friction")
class DryFriction(JointFault):
    """The joint resists any motion with a constant `torque` (N m, or N on a slide)."""

    name = "friction"
    needs = ("constraint", "frictionloss")
    main = "torque"
    torque: float = IN_CONF

    def validate(self) -> None:
        self.require("torque", self.torque > 0, "positive")

    def edit(self, editor: Editor, index: int, severity: float) -> None:
        editor.add("dof_frictionloss", editor.model.jnt_dofadr[index], severity * self.torque)

    def sizes(self, parts: Parts, index: int) -> Sizes:
        peak = parts.peak_torques[index]
        return [{"torque": rounded(share * peak)} for share in (0.05, 0.15, 0.4, 0.8)]


@dataclass(frozen=True)
@defaults_from("fault/locked")
class LockedJoint(JointFault):
    """The joint seizes where it stands.

    It is a brake that nothing can overcome. Below full severity, it holds that share of the
    torque that the joint's motors can give.
    """

    name = "locked"
    needs = ("constraint", "frictionloss")

    def locate(self, parts: Parts) -> list[int]:
        indices = super().locate(parts)
        if self.schedule != Constant():
            _ = parts.peak_torques  # Worked out now, before another fault can weaken the motors.
        return indices

    def edit(self, editor: Editor, index: int, severity: float) -> None:
        model = editor.model
        dof = model.jnt_dofadr[index]
        grip = 1e9 if severity == 1 else severity * editor.parts.peak_torques[index]
        editor.add("dof_frictionloss", dof, grip)
        # MuJoCo's friction is soft and creeps under load. These are its hardest settings.
        editor.set("dof_solimp", (dof, slice(2)), mujoco.mjMAXIMP)
        editor.set("dof_solref", dof, (2 * model.opt.timestep, 1))
        if severity == 1:  # A joint that starts beyond a limit would be dragged back to it.
            editor.set("jnt_limited", index, False)

    def sizes(self, parts: Parts, index: int) -> Sizes:
        return [{}]


@dataclass(frozen=True)
@defaults_from("fault/slipping")
class SlippingJoint(JointFault):
    """The joint moves `slip` further at every step, as if its gear had lost a tooth."""

    name = "slipping"
    main = "slip"
    is_signed = True
    slip: float = IN_CONF

    def validate(self) -> None:
        self.require("slip", self.slip != 0, "other than 0")

    def edits_model(self, parts: Parts) -> bool:
        return False

    def sizes(self, parts: Parts, index: int) -> Sizes:
        model = parts.model
        travel = np.ptp(model.jnt_range[index]) if model.jnt_limited[index] else 2 * math.pi
        return [{"slip": rounded(share * travel)} for share in (0.001, 0.003, 0.01, 0.03)]


def _dampers(model: Any, joint: int) -> list[tuple[str, int]]:
    """The fields and rows of the model that damp a joint: its own, and its motors'."""
    rows = [("dof", model.jnt_dofadr[joint])]
    rows += [("actuator", i) for i in range(model.nactuator) if driven_joint(model, i) == joint]
    found = [(f"{owner}_{kind}", row) for owner, row in rows for kind in ("damping", "dampingpoly")]
    return [(field, row) for field, row in found if getattr(model, field)[row].any()]


def _home(parts: Parts, joint: int) -> float:
    """Where a joint usually stands."""
    model = parts.model
    for i in range(model.nactuator) if parts.offsets and parts.has_motors else []:
        control = model.actuator_ctrladr[i]
        if parts.offsets and driven_joint(model, i) == joint and parts.positions[control]:
            return float(
                parts.offsets.home[control] / model.actuator_gear[model.actuator_outadr[i], 0]
            )
    return float((model.key_qpos[0] if model.nkey else model.qpos0)[model.jnt_qposadr[joint]])

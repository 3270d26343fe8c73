"""Finding a legged robot's trunk, feet and front from its shape alone."""

from collections.abc import Iterable, Sequence
from typing import Any

import mujoco
import numpy as np

from fadapt.envs.robots.motors import Motor
from fadapt.envs.robots.scenes import (
    farthest_point,
    lineage,
    one_axis_joints,
    posed,
    solid_geoms,
)
from fadapt.errors import InputError, unknown

_SECONDS = 3.0  # For which it must stand. Soft legs take a while to give way.
_NUDGE = 0.1  # In m/s, for a robot that is a metre tall.


def find_trunk(model: Any, motors: list[Motor]) -> int:
    """The free body that carries the most motors."""
    roots = [int(model.body_rootid[model.jnt_bodyid[motor.joints[0]]]) for motor in motors]
    free = model.jnt_bodyid[model.jnt_type == mujoco.mjtJoint.mjJNT_FREE.value]
    if not (carriers := [root for root in roots if root in free]):
        raise InputError(
            "The model has no free base, so it cannot walk. Give its trunk a <freejoint/>, or "
            "for an arm set env=reach."
        )
    return max(carriers, key=carriers.count)


def check_world(model: Any, trunk: int) -> None:
    """Refuse what would let a robot seem to stand, and never let it walk."""
    *sideways, up = model.opt.gravity
    switches = mujoco.mjtDisableBit.mjDSBL_GRAVITY.value | mujoco.mjtDisableBit.mjDSBL_CONTACT.value
    if not np.hypot(*sideways) < -up or model.opt.disableflags & switches:
        raise InputError(
            'To walk, the model needs contacts, and gravity along -z: <option gravity="0 0 -9.81"/>'
            ", with neither disabled in its <flag>."
        )
    ties = np.isin(model.eq_type, [mujoco.mjtEq.mjEQ_WELD.value, mujoco.mjtEq.mjEQ_CONNECT.value])
    for tie in np.flatnonzero(ties & model.eq_active0.astype(bool)):
        ends = [model.eq_obj1id[tie], model.eq_obj2id[tie]]
        on_sites = model.eq_objtype[tie] == mujoco.mjtObj.mjOBJ_SITE.value
        roots = model.body_rootid[model.site_bodyid[ends] if on_sites else ends]
        if trunk in roots and not model.body_dofnum[roots].all():
            raise InputError(
                "The model has no free base: an <equality> ties the robot to the world. Remove "
                'that, or give it active="false".'
            )


class Stance:
    """A pose with its lowest point on the ground, and the feet that it stands on.

    The feet are the ends of the limbs that come near the ground, unless `feet` names them.
    """

    def __init__(
        self, model: Any, trunk: int, qpos: np.ndarray, level: float, feet: Sequence[str] | None
    ) -> None:
        self.trunk, self.level = trunk, level
        base = model.jnt_qposadr[model.body_jntadr[trunk]]
        self.qpos, self.up = qpos.copy(), slice(base + 2, base + 3)
        self.qpos[base : base + 2] = model.qpos0[base : base + 2]
        soles = find_soles(model, posed(model, self.qpos), trunk)
        self.qpos[self.up] += level - min(point[2] for _, point in soles.values())
        self.height = float(self.qpos[self.up][0] - level)
        self.data = posed(model, self.qpos)
        soles = find_soles(model, self.data, trunk)
        ends = _named(model, feet, soles) if feet else limb_ends(model, soles)
        low = max(0.25 * self.height, 1e-3)
        self.feet = dict(soles[end] for end in ends if feet or soles[end][1][2] - level < low)
        """The point at which each foot's body touches the ground."""

    def leg_length(self, model: Any) -> float:
        """The mean, from the hip along the joints to the sole."""
        paths = self._paths(model)
        return float(np.mean([np.linalg.norm(np.diff(p, axis=0), axis=1).sum() for p in paths]))

    def forward(self, model: Any, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """Which of two level axes of the trunk it faces along. The first wins a close call."""
        axes = np.array([first, second])
        ways = axes @ self.data.xmat[self.trunk].reshape(3, 3).T
        hips, soles = (np.array([path[end] for path in self._paths(model)]) for end in (0, -1))
        spreads, legs = np.ptp(hips @ ways.T, axis=0), soles - hips
        if len(hips) == 2:  # A biped's hips are side by side, and its toes point ahead.
            best = np.argmin(spreads)
            toes = [self.data.xipos[foot] - self.data.xpos[foot] for foot in self.feet]
            is_backward = np.mean(toes, 0) @ ways[best] < 0.02 * legs[:, 2].mean()
            has_ankles = all(map(has_ankle, self._paths(model)))
            return -axes[best] if is_backward and has_ankles else axes[best]
        # Legs beneath a body swing best along it. Sprawling ones stand in rows along it.
        are_beneath = (np.hypot(*legs[:, :2].T) < -0.6 * legs[:, 2]).all()
        scores = self._swings(model, ways) if are_beneath else spreads
        return axes[int(scores[1] > 1.1 * scores[0])]

    def _swings(self, model: Any, ways: np.ndarray) -> np.ndarray:
        """How far the joints, all told, move the soles along each of `ways`."""
        dofs, jacobian = model.jnt_dofadr[one_axis_joints(model)], np.zeros((3, model.nv))
        total = np.zeros(len(ways))
        for foot, sole in self.feet.items():
            mujoco.mj_jac(model, self.data, jacobian, None, sole, foot)
            total += np.abs(ways @ jacobian[:, dofs]).sum(1)
        return total

    def _paths(self, model: Any) -> list[np.ndarray]:
        return list(leg_paths(model, self.data, self.feet).values())

    def trouble(self, model: Any) -> str | None:
        """What goes wrong when it stands at the model's keyframe and is nudged, if anything."""
        data, trunk = mujoco.MjData(model), self.trunk
        mujoco.mj_resetDataKeyframe(model, data, 0)
        base = model.body_dofadr[trunk]  # Unless nudged, a symmetric robot balances on an edge.
        data.qvel[base : base + 2] = _NUDGE * np.sqrt(self.height)
        mujoco.mj_step(model, data, round(_SECONDS / model.opt.timestep))
        if data.warning.number.any():
            return "its simulation diverges. Try more env.substeps, or a lower env.stiffness"
        height = data.qpos[self.up][0] - self.level
        if height < -self.height:
            return "it falls through the floor. Set env.floor=true to add one that it touches"
        upright = data.xmat[trunk, 6:] @ self.data.xmat[trunk, 6:] > 0.9
        bodies = model.body_weldid[model.geom_bodyid[data.contact.geom]]
        grounded = bodies[(bodies == 0).any(1)].max(1)
        grounded = grounded[model.body_rootid[grounded] == trunk]
        others = np.setdiff1d(grounded, model.body_weldid[list(self.feet)])
        if upright and height > 0.6 * self.height and not len(others):
            return None
        outcome = f"it sinks to {max(height, 0) / self.height:.0%} of its height"
        if len(others):
            outcome = f"it rests on {model.body(others[0]).name}, which is not among env.feet"
        outcome = outcome if upright else "it tips over"
        if self._overloaded(model):
            return f"{outcome}, with motors at their limit. Raise env.torque, or set env.home"
        return f"{outcome}. Give a pose in which it stands as env.home, or raise env.stiffness"

    def _overloaded(self, model: Any) -> bool:
        """Whether a motor has to give all it has, early in the attempt to stand."""
        data = mujoco.MjData(model)
        mujoco.mj_resetDataKeyframe(model, data, 0)
        for _ in range(round(0.3 / model.opt.timestep)):
            mujoco.mj_step(model, data)
            if (np.abs(data.actuator_force) >= model.actuator_forcerange[:, 1]).any():
                return True
        return False


def find_soles(model: Any, data: Any, trunk: int) -> dict[int, tuple[int, np.ndarray]]:
    """For each rigid piece of the robot, the body that has its lowest point, and that point."""
    own = solid_geoms(model) & (model.body_rootid[model.geom_bodyid] == trunk)
    if not own.any():
        raise InputError(
            "The robot cannot stand: none of its geoms can touch the ground. Give its feet a "
            "contype or a conaffinity."
        )
    points = [(model.geom_bodyid[g], farthest_point(model, data, g)) for g in np.flatnonzero(own)]
    points.sort(key=lambda pair: -pair[1][2])
    return dict(sorted({int(model.body_weldid[b]): (int(b), p) for b, p in points}.items()))


def limb_ends(model: Any, soles: dict[int, Any]) -> list[int]:
    """The pieces that carry no other solid piece, apart from the trunk."""
    carriers = {body for piece in soles for body in lineage(model, piece)[:-1]}
    return [piece for piece in soles if piece not in carriers and model.body_parentid[piece]]


def _named(model: Any, feet: Sequence[str], soles: dict[int, Any]) -> list[int]:
    bodies = {model.body(body).name: body for body in range(model.nbody)}
    bodies |= {model.geom(g).name: model.geom_bodyid[g] for g in range(model.ngeom)} | bodies
    pieces = {name: int(model.body_weldid[body]) for name, body in bodies.items() if name}
    pieces = {name: p for name, p in pieces.items() if p in soles and model.body_parentid[p]}
    for name in feet:
        if name not in pieces:
            raise unknown("body in env.feet", name, pieces)
    return [pieces[name] for name in feet]


def spine(model: Any, feet: Iterable[int]) -> set[int]:
    """The bodies that carry all of several feet, and so belong to no leg."""
    lines = [set(lineage(model, foot)) for foot in feet]
    shared = set.intersection(*lines) if len(lines) > 1 else set()
    return shared if all(line - shared for line in lines) else set()


def leg_paths(model: Any, data: Any, feet: dict[int, np.ndarray]) -> dict[int, np.ndarray]:
    """For each foot, the places of its leg's joints from the hip on, and then of its sole."""
    joints, shared, paths = one_axis_joints(model), spine(model, feet), {}
    for foot, sole in feet.items():
        leg = [body for body in lineage(model, foot) if body not in shared]
        own = joints[np.isin(model.jnt_bodyid[joints], leg)]
        paths[foot] = np.array([*data.xanchor[own], sole])
    return paths


def has_ankle(path: np.ndarray) -> bool:
    """Whether a leg has a joint just above its sole."""
    return len(path) > 3 and path[-2, 2] - path[-1, 2] < 0.25 * (path[0, 2] - path[-1, 2])

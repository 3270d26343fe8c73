"""Making any arm's MJCF model ready to reach: its tip, its servos, a floor and a goal's marker."""

from pathlib import Path
from typing import Any

import mujoco
import numpy as np

from fadapt.envs.robots import scenes
from fadapt.envs.robots.motors import Motor, driven_joints, find_motors, in_pose
from fadapt.envs.robots.scenes import lineage
from fadapt.envs.robots.servos import Servos
from fadapt.errors import InputError, unknown
from fadapt.faults import compile_with_spares

_TIP, _MARKER = "fadapt:tip", "fadapt:goal"
_SLIDE = mujoco.mjtJoint.mjJNT_SLIDE.value
_LONGEST_TIMESTEP = 0.01
_SAG = 0.02  # Radians by which a servo that we size yields to the arm's weight.


class Arm:
    """`settings` are a `ReachSettings`. Each one that is None is found from the model."""

    def __init__(self, path: Path, settings: Any, rate: int) -> None:
        spec, drawn = scenes.read_spec(path)
        motors = find_motors(drawn, settings.motors)
        tip_name = settings.site or _likely_tip(drawn, motors)
        hand, site = _find_tip(drawn, tip_name)
        chain, root = lineage(drawn, hand), int(drawn.body_rootid[hand])
        if settings.motors is None:  # Not a gripper's, which do not move the tip.
            motors = [m for m in motors if np.isin(drawn.jnt_bodyid[list(m.joints)], chain).any()]
        _check_chain(drawn, chain, motors, tip_name)
        as_drawn = scenes.within_limits(drawn, driven_joints(motors))
        home = drawn.key_qpos[0] if drawn.nkey else as_drawn
        if settings.home is not None:
            home = scenes.given_pose(drawn, root, settings.home)
        data = scenes.posed(drawn, home)
        tip = _far_end(drawn, data, hand) if site is None else data.site_xpos[site]
        self.reach = settings.reach or scenes.rounded(_reach(drawn, data, chain, tip))

        self.servos = Servos(drawn, in_pose(drawn, motors, home), self.reach, by_speed=True)
        self.servos.replace_actuators(spec)
        scenes.add_site(spec, data, hand, tip, _TIP)
        floor = _furnish(spec, drawn, data, root, settings.floor, self.reach)
        self.spec, self.model = spec, compile_with_spares(spec)
        self.site, self.marker = self.model.site(_TIP).id, self.model.body(_MARKER).mocapid[0]
        self._size_servos(settings, data, rate)
        bounds = settings.action_scale * self.servos.units
        self.servos.install(self.model, scenes.posed(self.model, home), rate, bounds)
        self._check_holding()
        joints = drawn.jnt_qposadr[scenes.one_axis_joints(drawn, root)]
        self.guesses = {"site": tip_name, "home": home[joints].tolist(), "reach": self.reach}
        self.guesses |= {"floor": floor, **self.servos.guesses()}

    def _size_servos(self, settings: Any, data: Any, rate: int) -> None:
        """Stiff enough for the weight that each carries, and quick enough for its inertia."""
        model, servos = self.model, self.servos
        lever = np.linalg.norm(data.subtree_com[servos.bodies] - data.xpos[servos.bodies], axis=1)
        joints = [motor.joints[0] for motor in servos.motors]
        pulleys = np.array([motor.lever for motor in servos.motors])
        lever = np.where(model.jnt_type[joints] == _SLIDE, pulleys / servos.units, lever)
        weight = np.linalg.norm(model.opt.gravity) * model.body_subtreemass[servos.bodies]
        heaviest = model.dof_M0[model.jnt_dofadr[joints]]
        stiffness = np.maximum(weight * lever / _SAG, 20**2 * heaviest) / pulleys**2
        servos.choose_gains(settings, stiffness, lag=0.04)
        servos.choose_timestep(settings, model, data.qpos, rate, _LONGEST_TIMESTEP)

    def _check_holding(self) -> None:
        model, data = self.model, mujoco.MjData(self.model)
        mujoco.mj_resetDataKeyframe(model, data, 0)
        mujoco.mj_kinematics(model, data)
        start = data.site_xpos[self.site].copy()
        mujoco.mj_step(model, data, round(0.5 / model.opt.timestep))
        if data.warning.number.any():
            raise InputError(
                "The arm's simulation diverges. Try more env.substeps, or a lower env.stiffness."
            )
        if (drift := np.linalg.norm(data.site_xpos[self.site] - start)) > 0.3 * self.reach:
            raise InputError(
                f"The arm cannot hold its home pose: its tip moves by {drift:.2g} m. Raise "
                "env.torque or env.stiffness, drive more joints with env.motors, or set env.home."
            )


def _reach(model: Any, data: Any, chain: list[int], tip: np.ndarray) -> float:
    """From the first joint along the others to the tip, and the travel of the slides."""
    joints = np.flatnonzero(np.isin(model.jnt_bodyid, chain))
    along = np.linalg.norm(np.diff([*data.xanchor[joints], tip], axis=0), axis=1).sum()
    travels = np.ptp(model.jnt_range[joints[model.jnt_type[joints] == _SLIDE]], axis=1)
    return max(along + np.linalg.norm(travels), 0.01)


def _likely_tip(model: Any, motors: list[Motor]) -> str:
    """The farthest site on the last link before any fingers, or else that link."""
    coupled = model.eq_type == mujoco.mjtEq.mjEQ_JOINT.value  # One finger often mimics the other.
    joints = {*driven_joints(motors), *model.eq_obj1id[coupled], *model.eq_obj2id[coupled]} - {-1}
    moved = {int(model.jnt_bodyid[joint]) for joint in joints}
    chains = [[link for link in lineage(model, body) if link in moved] for body in sorted(moved)]
    chain = max(chains, key=len)
    forks = [other for other in chains if other[-1] not in chain]
    shared = [len(set(chain) & set(other)) for other in forks]
    chain = chain[: min([n for n in shared if n >= max(len(chain) - 3, 2)], default=None)]
    data = scenes.posed(model, model.qpos0)
    for link in chain[:-3:-1]:  # A site beyond the last link's joint makes that link a lone jaw.
        sites = np.flatnonzero(model.body_weldid[model.site_bodyid] == link)
        away = np.linalg.norm(data.site_xpos[sites] - data.xpos[link], axis=1)
        to_last = np.linalg.norm(data.xpos[chain[-1]] - data.xpos[link])
        if len(sites) and away.max() >= 1.2 * to_last:
            return model.site(sites[np.argmax(away)]).name
    return model.body(chain[-1]).name


def _find_tip(model: Any, name: str) -> tuple[int, int | None]:
    """The body that a site's or a body's name stands for, and the site if it is one."""
    known: dict[str, tuple[int, int | None]] = {
        model.body(body).name: (body, None) for body in range(1, model.nbody)
    }
    known |= {model.site(s).name: (int(model.site_bodyid[s]), s) for s in range(model.nsite)}
    if name not in known:
        raise unknown("site or body in env.site", name, known)
    return known[name]


def _check_chain(model: Any, chain: list[int], motors: list[Motor], tip: str) -> None:
    joints = np.flatnonzero(np.isin(model.jnt_bodyid, chain))
    if mujoco.mjtJoint.mjJNT_FREE.value in model.jnt_type[joints]:
        raise InputError(
            "The model has a free base, but an arm must be fixed. Remove its <freejoint/>, or for "
            "a legged robot set env=walk."
        )
    if not any(joint in joints for motor in motors for joint in motor.joints):
        raise InputError(f"No motor moves {tip!r}. Choose another env.site, or set env.motors=all.")


def _far_end(model: Any, data: Any, body: int) -> np.ndarray:
    """Where the line from a body's origin through its centre leaves it, and all that it carries."""
    geoms = [geom for geom in range(model.ngeom) if body in lineage(model, model.geom_bodyid[geom])]
    way = data.subtree_com[body] - data.xpos[body]
    if not geoms or np.linalg.norm(way) < 1e-6:
        return data.xpos[body]
    way /= np.linalg.norm(way)
    points = np.array([scenes.farthest_point(model, data, geom, way) for geom in geoms])
    return data.xpos[body] + way * ((points - data.xpos[body]) @ way).max()


def _furnish(spec: Any, model: Any, data: Any, root: int, floor: bool | None, reach: float) -> bool:
    """Add a floor below all that moves, a camera and the goal's marker. True if it added one."""
    if floor is None:
        planes = model.geom_type == mujoco.mjtGeom.mjGEOM_PLANE.value
        floor = not planes.any() and scenes.ground_level(model, root) is None
    if floor:
        moving = np.flatnonzero(model.body_weldid[model.geom_bodyid])
        lowest = min((scenes.farthest_point(model, data, geom)[2] for geom in moving), default=0)
        scenes.add_floor(spec, model, 0 if lowest > 0 else lowest - 0.05 * reach, condim=1)
    scenes.add_view(spec, model, root, 2.2 * reach, 0.35 * reach)
    marker = spec.worldbody.add_body(name=_MARKER, mocap=True)
    ball = mujoco.mjtGeom.mjGEOM_SPHERE
    marker.add_site(type=ball, size=[0.025 * reach] * 3, rgba=[0.2, 0.9, 0.3, 0.7], group=0)
    return floor

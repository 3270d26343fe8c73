"""The extra body and hinge on which a broken link dangles, which no task sees."""

import math
from typing import Any

import mujoco
import numpy as np

from fadapt.faults.link import Link
from fadapt.faults.readings import STUMP, own_rows
from fadapt.faults.spares import add_spare, capsule_of, hide, hinge_of, spare_of

_READINGS = {
    "qpos": ("qpos",),
    "dof": ("qvel", "qfrc_actuator"),
    "body": ("cinert", "cvel", "cfrc_ext"),
}


def stump_of(model: Any, link: int) -> int | None:
    children = np.flatnonzero(model.body_parentid == link).tolist()
    return next((body for body in children if model.body(body).name.startswith(STUMP)), None)


def can_dangle(model: Any, body: int) -> bool:
    """Whether it is a link on a hinge, with no other joint beyond it."""
    beyond = np.flatnonzero(model.body_weldid[model.body_parentid] == body).tolist()
    jointed = {child for child in beyond if model.body_jntnum[child]} - {stump_of(model, body)}
    is_link = capsule_of(model, body) is not None and hinge_of(model, body) is not None
    return is_link and not jointed and not model.body(body).name.startswith(STUMP)


def fixed_to_end(link: Link) -> dict[str, list[int]]:
    """The bodies, geoms and sites that go with a link's end when it breaks, such as a foot."""
    model = link.model
    found = {kind: [i for k, i in link.carried if k == kind] for kind in ("body", "geom", "site")}
    found["body"] = [body for body in found["body"] if not model.body_jntnum[body]]
    for body in found["body"]:  # The list grows as it is read.
        found["body"] += np.flatnonzero(model.body_parentid == body).tolist()
        geoms = np.flatnonzero(model.geom_bodyid == body).tolist()
        found["geom"] += [geom for geom in geoms if geom != spare_of(model, body)]
        found["site"] += np.flatnonzero(model.site_bodyid == body).tolist()
    return found


def add_stumps(spec: Any, plain: Any, links: list[int]) -> None:
    """Give each link a child on a hinge like its own, with doubles of the geoms at its end."""
    bodies = spec.bodies  # A spec forgets ids at its first edit.
    for index in sorted(set(links)):
        link, name = Link(plain, index), f"{STUMP}{index}"
        stump = bodies[index].add_body(name=name, pos=link.start + link.length * link.direction)
        hinge = mujoco.mjtJoint.mjJNT_HINGE
        stump.add_joint(name=name, type=hinge, axis=link.hinge_axis, range=(-1, 1))
        for geom in (link.geom, *fixed_to_end(link)["geom"]):
            double = add_spare(spec, stump, plain.geom(geom), f"{name}:{geom}")
            double.mass = 1e-3  # A moving body must compile with one.


def hide_stumps(model: Any, plain: Any) -> None:
    """Make the stumps weightless, invisible and untouchable until they are used."""
    own = own_rows(model)["body"]
    for field in ("body_mass", "body_inertia"):
        getattr(model, field)[:] = 0
        getattr(model, field)[own] = getattr(plain, field)
    data = mujoco.MjData(model)
    mujoco.mj_kinematics(model, data)
    for stump in np.setdiff1d(np.arange(model.nbody), own):
        _take_over_end(model, data, stump)
        joint, dof = model.body_jntadr[stump], model.body_dofadr[stump]
        model.jnt_limited[joint], model.jnt_range[joint] = True, (-math.pi, math.pi)
        model.qpos0[model.jnt_qposadr[joint]] = 0
        model.jnt_stiffness[joint] = model.dof_frictionloss[dof] = 0
        model.dof_armature[dof] = model.dof_damping[dof] = 1
    mujoco.mj_setConst(model, data)


def _take_over_end(model: Any, data: Any, stump: int) -> None:
    """Put each double where its geom is. The sites move over, unless a tendon runs through them."""

    def attach(kind: str, item: int, original: int) -> None:
        frame, facing = data.xmat[stump].reshape(3, 3), np.empty(4)
        place, turn = (getattr(data, f"{kind}_{field}")[original] for field in ("xpos", "xmat"))
        mujoco.mju_mat2Quat(facing, (frame.T @ turn.reshape(3, 3)).ravel())
        getattr(model, f"{kind}_pos")[item] = (place - data.xpos[stump]) @ frame
        getattr(model, f"{kind}_quat")[item] = facing

    link = Link(model, int(model.body_parentid[stump]))
    end = fixed_to_end(link)
    for double, geom in enumerate((link.geom, *end["geom"]), model.body_geomadr[stump]):
        hide(model, double, geom)
        attach("geom", double, geom)
    threaded = model.wrap_objid[model.wrap_type == mujoco.mjtWrap.mjWRAP_SITE.value]
    for site in set(end["site"]) - set(threaded.tolist()):
        model.site_bodyid[site] = stump
        attach("site", site, site)


class Disguise:
    """Lets a task start and observe its episodes on the model that it was made for."""

    def __init__(self, core: Any, model: Any) -> None:
        self._core, self._plain = core, (core.model, core.data)
        self.rows = own_rows(model)

    def put_on(self) -> None:
        self._core.reset_model, self._core._get_obs = self._reset_model, self._get_obs

    def copy_state(self, data: Any) -> None:
        """Put the larger model's `data` in the state that the task chose."""
        _, plain = self._plain
        data.qpos[self.rows["qpos"]], data.qvel[self.rows["dof"]] = plain.qpos, plain.qvel

    def _reset_model(self) -> Any:
        core = self._core
        mujoco.mj_resetData(*self._plain)
        self._on_plain(type(core).reset_model)
        self.copy_state(core.data)
        mujoco.mj_forward(core.model, core.data)
        return self._get_obs()

    def _get_obs(self) -> Any:
        data, (_, plain) = self._core.data, self._plain
        for kind, fields in _READINGS.items() if data is not plain else ():
            for field in fields:
                getattr(plain, field)[:] = getattr(data, field)[self.rows[kind]]
        return self._on_plain(type(self._core)._get_obs)

    def _on_plain(self, method: Any) -> Any:
        core = self._core
        real, (core.model, core.data) = (core.model, core.data), self._plain
        try:
            return method(core)
        finally:
            core.model, core.data = real

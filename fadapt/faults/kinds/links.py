"""Faults in the shape of a link: a body built on a capsule."""

import math
from dataclasses import dataclass

import mujoco
import numpy as np

from fadapt.faults.base import Sizes, blend
from fadapt.faults.editor import Editor
from fadapt.faults.kinds.bodies import BodyFault
from fadapt.faults.link import (
    Link,
    capsule_inertia,
    particles,
    place,
    rotate,
    rotate_all,
    weigh,
    weigh_capsule,
    weigh_particles,
)
from fadapt.faults.parts import Parts
from fadapt.faults.spares import capsule_of, hinge_of, retire, spare_of, wake
from fadapt.faults.stumps import can_dangle, fixed_to_end, stump_of
from fadapt.settings import IN_CONF, defaults_from


class LinkFault(BodyFault):
    def obstacle(self, parts: Parts, index: int) -> str | None:
        links = [b for b in range(parts.model.nbody) if capsule_of(parts.model, b) is not None]
        if index not in links:
            names = ", ".join(str(parts.labels["body"][body]) for body in links) or "none"
            return f"it is not a link, a body built on a capsule. The links are: {names}"
        return super().obstacle(parts, index)

    def is_ready(self, parts: Parts, index: int) -> bool:
        """False if the model must first be compiled again, by `compile_with_spares`."""
        return not parts.model.body_simple[index]  # Its centre of mass is compiled in.


@dataclass(frozen=True)
@defaults_from("fault/bent")
class BentLink(LinkFault):
    """The link is bent at its middle by `angle` degrees, and all that it carries follows.

    It bends about `axis`, in the body's frame: by default that of its hinge. Without
    `moves_mass`, the link's own inertia stays that of the straight link.
    """

    name = "bent"
    main = "angle"
    is_signed = True
    angle: float = IN_CONF
    axis: tuple[float, ...] | None = IN_CONF
    moves_mass: bool = IN_CONF

    def validate(self) -> None:
        self.require("angle", 0 < abs(self.angle) < 180, "between -180 and 180, and other than 0")
        self.require("axis", self.axis is None or len(self.axis) == 3, "[x, y, z]")

    def obstacle(self, parts: Parts, index: int) -> str | None:
        if obstacle := super().obstacle(parts, index):
            return obstacle
        link = Link(parts.model, index)
        if not self._normal(link).any():
            return "give an `axis` to bend about, [x, y, z], that does not run along the link"
        solid = parts.model.body_bvhnum[index] > 0 and not parts.disabled("constraint", "contact")
        if not (self.moves_mass or solid or link.carried):
            return "it carries and touches nothing, so its mass must move"
        return None

    def is_ready(self, parts: Parts, index: int) -> bool:
        return spare_of(parts.model, index) is not None

    def sizes(self, parts: Parts, index: int) -> Sizes:
        return [{"angle": angle} for angle in (10, 20, 45, 90)]

    def edit(self, editor: Editor, index: int, severity: float) -> None:
        model, link = editor.model, Link(editor.model, index)
        angle, normal = math.radians(severity * self.angle), self._normal(link)
        turn = np.array([math.cos(angle / 2), *math.sin(angle / 2) * normal])
        onward, spare = rotate(link.direction, turn), spare_of(model, index) or 0

        wake(editor, spare, link.geom)
        place(editor, link.geom, link.start, link.direction, link.length / 2)
        place(editor, spare, link.middle, onward, link.length / 2)
        for kind, item in link.carried:
            offset, facing = getattr(model, f"{kind}_pos")[item] - link.middle, np.empty(4)
            mujoco.mju_mulQuat(facing, turn, getattr(model, f"{kind}_quat")[item])
            editor.set(f"{kind}_pos", item, link.middle + rotate(offset, turn))
            editor.set(f"{kind}_quat", item, facing)

        if self.moves_mass and link.mass and link.is_uniform:
            _weigh_halves(editor, link, angle, normal, onward)
        elif self.moves_mass and link.mass:
            points = link.particles()
            outer = link.along(points) > 0
            points[outer] = link.middle + rotate_all(points[outer] - link.middle, turn)
            weigh_particles(editor, index, points, np.full(len(points), link.mass / len(points)))

    def _normal(self, link: Link) -> np.ndarray:
        """The unit axis of the bend, square to the link; zero if there is none."""
        axis = link.hinge_axis if self.axis is None else np.array(self.axis)
        square = axis - (axis @ link.direction) * link.direction
        size = math.sqrt(square @ square)
        return square / size if size > 1e-6 else np.zeros(3)


def _weigh_halves(
    editor: Editor, link: Link, angle: float, normal: np.ndarray, onward: np.ndarray
) -> None:
    """Two equal capsules form a V, whose principal axes are its normal, bisector and chord."""
    across, along = capsule_inertia(link.mass, link.radius, link.length / 2)
    cos2, sin2 = math.cos(angle / 2) ** 2, math.sin(angle / 2) ** 2
    spread = link.mass * cos2 * (link.length / 4) ** 2
    moments = (
        across + spread,
        across * cos2 + along * sin2 + spread,
        across * sin2 + along * cos2,
    )
    chord = (link.direction + onward) / (2 * math.sqrt(cos2))
    bisector, frame = np.empty(3), np.empty(4)
    mujoco.mju_cross(bisector, chord, normal)  # Twenty times as fast as NumPy's.
    mujoco.mju_mat2Quat(frame, np.array([normal, bisector, chord]).T.ravel())
    centre = link.middle + (onward - link.direction) * (link.length / 8)
    weigh(editor, link.body, link.mass, centre, frame, moments)


@dataclass(frozen=True)
@defaults_from("fault/shortened")
class ShortenedLink(LinkFault):
    """The link keeps `scale` of its length and loses the mass of the rest, as if it snapped."""

    name = "shortened"
    main = "scale"
    scale: float = IN_CONF

    def validate(self) -> None:
        self.require("scale", 0 < self.scale < 1, "between 0 and 1")

    def sizes(self, parts: Parts, index: int) -> Sizes:
        return [{"scale": scale} for scale in (0.9, 0.75, 0.5, 0.25)]

    def edit(self, editor: Editor, index: int, severity: float) -> None:
        link = Link(editor.model, index)
        length = link.length * blend(1, self.scale, severity)
        place(editor, link.geom, link.start, link.direction, length)
        for kind, item in link.carried:
            editor.add(f"{kind}_pos", item, (length - link.length) * link.direction)

        if link.mass and link.is_uniform:
            weigh_capsule(editor, index, link.geom, link.mass_of(length))
        elif link.mass:
            points, share = link.particles(), length / link.length
            reach = link.along(points) + link.length / 2
            points -= np.outer(reach.clip(0, link.length) * (1 - share), link.direction)
            kept = np.where((reach > 0) & (reach < link.length), share, 1)
            weigh_particles(editor, index, points, kept * link.mass / len(points))


@dataclass(frozen=True)
@defaults_from("fault/dangling")
class DanglingLink(LinkFault):
    """The link breaks at `scale` of its length, and the rest hangs on a passive hinge.

    The hinge has the axis, damping and armature of the link's own, and no observation shows it.
    Below full severity, it resists with the rest of the torque that the link's motors can give.
    """

    name = "dangling"
    main = "scale"
    scale: float = IN_CONF

    def validate(self) -> None:
        self.require("scale", 0 < self.scale < 1, "between 0 and 1")

    def obstacle(self, parts: Parts, index: int) -> str | None:
        if obstacle := super().obstacle(parts, index):
            return obstacle
        if not parts.can_gain_joints:
            return "only go1, walk, reach and Gymnasium's locomotion tasks can gain a hinge"
        if not can_dangle(parts.model, index):
            return "only a link on a hinge, at the end of a limb, can dangle"
        return None

    def is_ready(self, parts: Parts, index: int) -> bool:
        return stump_of(parts.model, index) is not None

    def sizes(self, parts: Parts, index: int) -> Sizes:
        return [{"scale": scale} for scale in (0.9, 0.75, 0.5, 0.25)]

    def edit(self, editor: Editor, index: int, severity: float) -> None:
        model, link = editor.model, Link(editor.model, index)
        stump, end, kept = stump_of(model, index) or 0, fixed_to_end(link), self.scale * link.length
        first, crack = model.body_geomadr[stump], link.start + kept * link.direction
        shift = model.body_pos[stump] - crack
        editor.set("body_pos", stump, crack)
        editor.add("site_pos", model.site_bodyid == stump, shift)
        for double, geom in enumerate(end["geom"], first + 1):
            wake(editor, double, geom)
            retire(editor, geom)
            editor.add("geom_pos", double, shift)
        wake(editor, first, link.geom)
        place(editor, link.geom, link.start, link.direction, kept)
        place(editor, first, np.zeros(3), link.direction, link.length - kept)
        _share_mass(editor, link, stump, kept)
        _hand_over(editor, [body for body in end["body"] if model.body_mass[body]], stump)
        hinge, dof = hinge_of(model, index), model.body_dofadr[stump]
        for field in ("dof_armature", "dof_damping"):
            editor.set(field, dof, getattr(model, field)[model.jnt_dofadr[hinge]])
        if severity < 1:
            editor.set("dof_frictionloss", dof, (1 - severity) * editor.parts.peak_torques[hinge])


def _share_mass(editor: Editor, link: Link, stump: int, kept: float) -> None:
    """Each piece of a link weighs as a capsule does, or else as the part of it on that side."""
    model = editor.model
    if not link.is_uniform and link.mass:
        points = link.particles()
        order = np.argsort(link.along(points))
        inner = np.sum(link.along(points) < kept - link.length / 2).clip(100, len(points) - 100)
        masses = np.full(len(points), link.mass / len(points))
        weigh_particles(editor, link.body, points[order[:inner]], masses[:inner])
        points = points[order[inner:]] - model.body_pos[stump]
        weigh_particles(editor, stump, points, masses[inner:])
    else:
        weigh_capsule(editor, link.body, link.geom, link.mass_of(kept))
        weigh_capsule(editor, stump, model.body_geomadr[stump], link.mass_of(link.length - kept))


def _hand_over(editor: Editor, bodies: list[int], stump: int) -> None:
    """Add the mass of these bodies, which are fixed to its link, to a stump's."""
    model, link = editor.model, int(editor.model.body_parentid[stump])
    if bodies:
        loaded = [body for body in (stump, *bodies) if model.body_mass[body]]
        points = np.concatenate([particles(model, body, link) for body in loaded])
        each = len(points) // len(loaded)
        masses = np.repeat(model.body_mass[loaded] / each, each)
        weigh_particles(editor, stump, points - model.body_pos[stump], masses)
        editor.set("body_mass", bodies, 0)
        editor.set("body_inertia", bodies, 0)

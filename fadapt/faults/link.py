"""The geometry and the mass of a link: a body built on a capsule."""

import math
from typing import Any

import mujoco
import numpy as np

from fadapt.faults.editor import Editor
from fadapt.faults.spares import capsule_of, hinge_of, spare_of

_STEPS = np.linspace(-1, 1, 12)
_GRID = np.stack(np.meshgrid(*[_STEPS / _STEPS.std()] * 3), axis=-1).reshape(-1, 3)


class Link:
    """A straight link in its body's frame. It starts at the end nearer to its joint."""

    def __init__(self, model: Any, body: int) -> None:
        self.model, self.body, self.geom = model, body, capsule_of(model, body) or 0
        self.radius, half, _ = model.geom_size[self.geom].tolist()
        self.length = 2 * half
        self.mass = float(model.body_mass[body])
        self.middle = model.geom_pos[self.geom].copy()
        self.direction = rotate(np.array([0.0, 0.0, 1.0]), model.geom_quat[self.geom])
        hinge = hinge_of(model, body)
        self.hinge_axis = np.zeros(3) if hinge is None else model.jnt_axis[hinge]
        if self.along(np.zeros(3) if hinge is None else model.jnt_pos[hinge]) > 0:
            self.direction *= -1
        self.start = self.middle - half * self.direction
        own = self.geom, spare_of(model, body)
        places = {
            "body": {b: _mount(model, b) for b in _where(model.body_parentid, body)},
            "site": {s: model.site_pos[s] for s in _where(model.site_bodyid, body)},
            "geom": {g: model.geom_pos[g] for g in _where(model.geom_bodyid, body) if g not in own},
        }
        self.carried = [
            (kind, item)
            for kind, points in places.items()
            for item, point in points.items()
            if self.along(point) > 0
        ]
        """The bodies, sites and other geoms beyond its middle."""

    def along(self, points: np.ndarray) -> Any:
        """How far beyond the middle of the link these points lie."""
        return (points - self.middle) @ self.direction

    @property
    def is_uniform(self) -> bool:
        """Whether the body's inertia is just that of its capsule."""
        across, along = capsule_inertia(self.mass, self.radius, self.length)
        moments = sorted(self.model.body_inertia[self.body].tolist())
        offset = math.dist(self.model.body_ipos[self.body].tolist(), self.middle.tolist())
        misfit = math.dist(moments, sorted((along, across, across)))
        return offset < 1e-6 * self.length and misfit < 1e-6 * across

    def mass_of(self, length: float) -> float:
        """The mass of a capsule that is as thick and as dense, but has another length."""
        caps = 4 / 3 * self.radius  # The length of cylinder that weighs as much as both ends.
        return self.mass * (length + caps) / (self.length + caps)

    def particles(self) -> np.ndarray:
        """Where equal masses lie that fill a box with the body's centre of mass and inertia."""
        return particles(self.model, self.body, self.body)


def particles(model: Any, body: int, carrier: int) -> np.ndarray:
    """A body's particles, in the frame of itself or of a `carrier` to which it is fixed."""
    moments = model.body_inertia[body]
    spread = np.sqrt((moments.sum() / 2 - moments).clip(0) / model.body_mass[body])
    points = model.body_ipos[body] + rotate_all(_GRID * spread, model.body_iquat[body])
    while body != carrier:
        points = model.body_pos[body] + rotate_all(points, model.body_quat[body])
        body = model.body_parentid[body]
    return points


def place(
    editor: Editor, geom: int, start: np.ndarray, direction: np.ndarray, length: float
) -> None:
    """Lay a capsule from `start`."""
    facing = np.empty(4)
    mujoco.mju_quatZ2Vec(facing, direction)
    editor.set("geom_pos", geom, start + length / 2 * direction)
    editor.set("geom_quat", geom, facing)
    editor.set("geom_size", (geom, 1), length / 2)


def weigh(
    editor: Editor, body: int, mass: float, centre: np.ndarray, frame: np.ndarray, moments: Any
) -> None:
    editor.set("body_mass", body, mass)
    editor.set("body_ipos", body, centre)
    editor.set("body_iquat", body, frame)
    editor.set("body_inertia", body, moments)


def weigh_capsule(editor: Editor, body: int, geom: int, mass: float) -> None:
    """Give a body the inertia of this capsule alone."""
    model = editor.model
    across, along = capsule_inertia(mass, model.geom_size[geom, 0], 2 * model.geom_size[geom, 1])
    weigh(editor, body, mass, model.geom_pos[geom], model.geom_quat[geom], (across, across, along))


def weigh_particles(editor: Editor, body: int, points: np.ndarray, masses: np.ndarray) -> None:
    centre = masses @ points / masses.sum()
    spreads, axes = np.linalg.eigh(((points - centre).T * masses) @ (points - centre))
    frame = np.empty(4)
    mujoco.mju_mat2Quat(frame, (axes * np.sign(np.linalg.det(axes))).ravel())
    weigh(editor, body, masses.sum(), centre, frame, spreads.sum() - spreads)


def capsule_inertia(mass: float, radius: float, length: float) -> tuple[float, float]:
    """A solid capsule's moments about its centre: across it and along it."""
    cylinder = mass * length / (length + 4 / 3 * radius)
    ends = mass - cylinder
    across = cylinder * (radius**2 / 4 + length**2 / 12)
    across += ends * (2 / 5 * radius**2 + length**2 / 4 + 3 / 8 * length * radius)
    return across, (cylinder / 2 + 2 / 5 * ends) * radius**2


def rotate(vector: np.ndarray, quaternion: np.ndarray) -> np.ndarray:
    result = np.empty(3)
    mujoco.mju_rotVecQuat(result, vector, quaternion)
    return result


def rotate_all(points: np.ndarray, quaternion: np.ndarray) -> np.ndarray:
    matrix = np.empty(9)
    mujoco.mju_quat2Mat(matrix, quaternion)
    return points @ matrix.reshape(3, 3).T


def _where(owners: np.ndarray, body: int) -> list[int]:
    return [item for item, owner in enumerate(owners.tolist()) if owner == body]


def _mount(model: Any, body: int) -> np.ndarray:
    """Where a body is fixed to its parent, in the parent's frame."""
    hinge = hinge_of(model, body)
    if hinge is None:
        return model.body_pos[body]
    return model.body_pos[body] + rotate(model.jnt_pos[hinge], model.body_quat[body])

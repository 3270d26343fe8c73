"""The second capsule that a link needs before it can bend. A compiled model cannot grow."""

from collections.abc import Iterable
from typing import Any

import mujoco
import numpy as np

from fadapt.faults.editor import Editor, quietly
from fadapt.faults.readings import EXTRA

_CAPSULE = mujoco.mjtGeom.mjGEOM_CAPSULE
_HINGE = mujoco.mjtJoint.mjJNT_HINGE
_NAME = EXTRA + "spare:{}"
_NEVER = 1024.0  # Taken from the margin of a contact pair, which has no other switch.
_PAIR_SETTINGS = (
    *("condim", "friction", "solref", "solreffriction", "solimp"),
    *("margin", "gap", "adhesion"),
)


def capsule_of(model: Any, body: int) -> int | None:
    """The geom that makes a body a link: its longest capsule. Scenery has none."""
    if not model.body_weldid[body]:
        return None
    first, spare = int(model.body_geomadr[body]), spare_of(model, body)
    geoms = (geom for geom in range(first, first + model.body_geomnum[body]) if geom != spare)
    capsules = [geom for geom in geoms if model.geom_type[geom] == _CAPSULE.value]
    return max(capsules, key=lambda geom: model.geom_size[geom, 1], default=None)


def hinge_of(model: Any, body: int) -> int | None:
    joints = range(model.body_jntadr[body], model.body_jntadr[body] + model.body_jntnum[body])
    return next((joint for joint in joints if model.jnt_type[joint] == _HINGE.value), None)


def spare_of(model: Any, body: int) -> int | None:
    geom = mujoco.mj_name2id(model, mujoco.mjtObj.mjOBJ_GEOM.value, _NAME.format(body))
    return None if geom < 0 else geom


def wake(editor: Editor, spare: int, capsule: int) -> None:
    """Make a spare as visible and as solid as its link's capsule."""
    model = editor.model
    for field in ("geom_contype", "geom_conaffinity", "geom_rgba", "geom_fluid"):
        editor.set(field, spare, getattr(model, field)[capsule])
    if model.npair and len(pairs := _pairs_of(model, spare)):
        editor.add("pair_margin", pairs, _NEVER)


def retire(editor: Editor, geom: int) -> None:
    """Make a geom invisible and untouchable."""
    for field, place in (("contype", geom), ("conaffinity", geom), ("rgba", (geom, 3))):
        editor.set(f"geom_{field}", place, 0)
    editor.set("geom_fluid", geom, 0)
    if len(pairs := _pairs_of(editor.model, geom)):
        editor.add("pair_margin", pairs, -_NEVER)


@quietly()
def compile_with_spares(spec: Any, bodies: Iterable[int] | None = None) -> Any:
    """The model of an `MjSpec`, in which `bodies` (by default, all its links) are ready to bend.

    Each gains a capsule that is invisible, massless and untouchable until it is used.
    """
    spec = spec.copy()
    plain = spec.compile()
    wanted = range(plain.nbody) if bodies is None else set(bodies)
    links = [b for b in wanted if capsule_of(plain, b) is not None and spare_of(plain, b) is None]
    for link in links:  # Not by `id`, which a spec forgets at its first edit.
        body = spec.bodies[link]
        body.simple = False
        add_spare(spec, body, plain.geom(capsule_of(plain, link)), _NAME.format(link))
    model = spec.compile()
    for body in links:
        hide(model, spare_of(model, body) or 0, capsule_of(model, body) or 0)
    mujoco.mj_setConst(model, mujoco.MjData(model))
    return model


def add_spare(spec: Any, body: Any, capsule: Any, name: str) -> Any:
    """Add a placeholder to `body`, with a copy of each contact pair that names `capsule`."""
    solid = {"contype": capsule.contype[0], "conaffinity": capsule.conaffinity[0]}
    for pair in list(spec.pairs):
        if capsule.name and capsule.name in (pair.geomname1, pair.geomname2):
            other = pair.geomname2 if pair.geomname1 == capsule.name else pair.geomname1
            twin = spec.add_pair(geomname1=other, geomname2=name)
            for key in _PAIR_SETTINGS:
                setattr(twin, key, getattr(pair, key))
    return body.add_geom(name=name, type=_CAPSULE, size=[1e-3, 1e-3, 0], mass=0, **solid)


def hide(model: Any, spare: int, capsule: int) -> None:
    """Make a spare like its link's capsule, but invisible and untouchable."""
    for name in dir(model):
        if name.startswith("geom_") and name != "geom_bodyid":
            getattr(model, name)[spare] = getattr(model, name)[capsule]
    model.geom_contype[spare] = model.geom_conaffinity[spare] = 0
    model.geom_rgba[spare, 3] = model.geom_fluid[spare] = 0
    model.pair_margin[_pairs_of(model, spare)] -= _NEVER


def _pairs_of(model: Any, geom: int) -> np.ndarray:
    return np.flatnonzero((model.pair_geom1 == geom) | (model.pair_geom2 == geom))

"""A robot's model with a hidden hinge at the end of each limb, on which a broken link dangles."""

from typing import Any

import mujoco
import numpy as np

from fadapt.faults import compile_with_spares
from fadapt.faults.readings import own_rows
from fadapt.faults.stumps import add_stumps, can_dangle, hide_stumps

_WHOLE_NUMBERS = ("contype", "conaffinity", "condim", "priority", "group")


def has_stumps(model: Any) -> bool:
    return len(own_rows(model)["body"]) < model.nbody


def with_stumps(spec: Any, model: Any, root: int) -> Any:
    """`model` was compiled from `spec`, and keeps its edits. Only the tree of `root` grows."""
    limbs = np.flatnonzero(model.body_rootid == root).tolist()
    add_stumps(spec, model, [body for body in limbs if can_dangle(model, body)])
    grown = compile_with_spares(spec, own_rows(spec.compile())["body"].tolist())
    _copy_parameters(model, grown)
    hide_stumps(grown, model)
    return grown


def _copy_parameters(model: Any, grown: Any) -> None:
    own = own_rows(grown)
    geoms = np.isin(grown.geom_bodyid, own["body"])
    rows: dict[str, Any] = dict.fromkeys(("actuator_", "site_", "tendon_", "eq_", "key_"), ...)
    rows |= {"body_": own["body"], "jnt_": own["joint"], "dof_": own["dof"], "qpos": own["qpos"]}
    rows |= {"geom_": geoms, "pair_": geoms[grown.pair_geom1] & geoms[grown.pair_geom2]}
    columns = {"key_qpos": (..., own["qpos"]), "key_qvel": (..., own["dof"])}
    for field in dir(model):
        for prefix in filter(field.startswith, rows):
            values = getattr(model, field)
            if values.dtype.kind in "fb" or field.endswith(_WHOLE_NUMBERS):
                getattr(grown, field)[columns.get(field, rows[prefix])] = values
    for option in dir(mujoco.MjOption):
        if not option.startswith("_"):
            setattr(grown.opt, option, getattr(model.opt, option))

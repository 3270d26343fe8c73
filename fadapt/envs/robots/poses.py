"""The poses in which a legged robot may stand: those that it comes with, and a crouch."""

from collections.abc import Iterator
from typing import Any

import mujoco
import numpy as np

from fadapt.envs.robots.legs import find_soles, has_ankle, leg_paths, limb_ends, spine
from fadapt.envs.robots.scenes import lineage, one_axis_joints, posed, within_limits

_CROUCH, _BIPEDS_CROUCH = 0.75, 0.9  # Straight legs are bent to this share of their length.


def likely_poses(model: Any, trunk: int, driven: list[int]) -> Iterator[np.ndarray]:
    """The possible keyframes, a crouch if the legs are drawn straight, and the pose as drawn.

    A keyframe that only repeats the drawing comes last, as it may have straight legs.
    """
    joints = one_axis_joints(model, trunk)
    limited = joints[model.jnt_limited[joints].astype(bool)]
    is_new = (model.key_qpos != model.qpos0)[:, model.jnt_qposadr[joints]].any(1)
    for qpos in model.key_qpos[is_new]:
        values = qpos[model.jnt_qposadr[limited]]
        if np.allclose(values, values.clip(*model.jnt_range[limited].T), atol=1e-3):
            yield qpos
    data = posed(model, model.qpos0)
    soles = find_soles(model, data, trunk)
    paths = leg_paths(model, data, dict(soles[end] for end in limb_ends(model, soles)))
    lowest = min(point[2] for _, point in soles.values())
    straight = {
        foot: path
        for foot, path in paths.items()
        if _hangs_straight(path) and path[-1, 2] - lowest < 0.25 * (path[0, 2] - lowest)
    }
    if len(straight) > 1:
        yield _crouch(model, trunk, straight, driven)
    yield within_limits(model, driven)
    yield from model.key_qpos[~is_new]


def _hangs_straight(path: np.ndarray) -> bool:
    """Whether a leg has a thigh and a shin, its two longest pieces, that point down together."""
    steps = np.diff(path, axis=0)
    lengths = np.linalg.norm(steps, axis=1)
    two = np.argsort(lengths)[-2:]
    has_knee = len(two) == 2 and lengths[two[0]] > 0.3 * lengths[two[1]]
    return bool(has_knee and -steps[two, 2].sum() > 0.9 * lengths[two].sum())


def _crouch(model: Any, trunk: int, paths: dict[int, np.ndarray], driven: list[int]) -> np.ndarray:
    """The pose that raises these feet straight up, with as little bending as it can.

    Feet on ankles stay level, linkages stay closed, and a biped's weight comes over its feet.
    """
    from scipy.optimize import least_squares  # Slow to import, and seldom needed.

    data, feet, is_biped = posed(model, model.qpos0), list(paths), len(paths) == 2
    soles = np.array([path[-1] for path in paths.values()])
    local = np.einsum("fi,fij->fj", soles - data.xpos[feet], data.xmat[feet].reshape(-1, 3, 3))
    drop = np.mean([path[0, 2] - path[-1, 2] for path in paths.values()])
    wanted = soles + np.array([0, 0, (1 - (_BIPEDS_CROUCH if is_biped else _CROUCH)) * drop])
    joints = _bendable(model, trunk, feet, driven)
    steered = np.isin(model.body_weldid, model.jnt_bodyid[joints])
    flat = [foot for foot in feet if has_ankle(paths[foot]) and steered[foot]]
    level = data.xmat[flat].copy()
    places, start = model.jnt_qposadr[joints], within_limits(model, driven)
    limits = np.where(model.jnt_limited[joints, None], model.jnt_range[joints], [-np.inf, np.inf])

    def errors(angles: np.ndarray) -> np.ndarray:
        data.qpos[places] = angles
        mujoco.mj_fwdPosition(model, data)
        at = data.xpos[feet] + np.einsum("fij,fj->fi", data.xmat[feet].reshape(-1, 3, 3), local)
        misses = at - wanted
        if is_biped:
            lowest = find_soles(model, data, trunk)  # A round foot rolls.
            under = [data.xipos[f] if f in flat else lowest[model.body_weldid[f]][1] for f in feet]
            support = np.mean(under, axis=0)
            misses[:, :2] += (support - data.subtree_com[trunk] - misses.mean(0))[:2]
        lengths = np.concatenate([misses.ravel(), 30 * data.efc_pos[: data.ne]]) / drop
        tilts = (data.xmat[flat] - level).ravel()
        return np.concatenate([lengths, tilts, 0.02 * (angles - start[places])])

    if len(joints):
        data.qpos = start
        nudged = (start[places] - 0.01).clip(*limits.T)  # A straight knee has no way to choose.
        start[places] = least_squares(errors, nudged, bounds=tuple(limits.T)).x.round(2) + 0.0
        start[places] = start[places].clip(*limits.T)
    return start


def _bendable(model: Any, trunk: int, feet: list[int], driven: list[int]) -> np.ndarray:
    """The legs' driven joints, and where there are linkages, all the joints that have no spring."""
    joints, shared = one_axis_joints(model, trunk), spine(model, feet)
    legs = [body for foot in feet for body in lineage(model, foot)]
    moved = np.isin(joints, driven) & np.isin(model.jnt_bodyid[joints], legs)
    if model.neq:
        moved |= model.jnt_stiffness[joints] == 0
    return joints[moved & ~np.isin(model.jnt_bodyid[joints], list(shared))]

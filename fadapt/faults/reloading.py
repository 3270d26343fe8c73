"""Giving a running Gymnasium environment another model."""

from pathlib import Path
from typing import Any

import mujoco
import numpy as np
from gymnasium.envs.mujoco import MujocoEnv

from fadapt.errors import InputError
from fadapt.faults.editor import quietly
from fadapt.faults.readings import own_rows
from fadapt.faults.spares import compile_with_spares
from fadapt.faults.stumps import Disguise, add_stumps, hide_stumps


def install(core: Any, model: Any, data: Any) -> None:
    """Make an environment simulate and draw `model`."""
    for owner in (core, getattr(core, "mujoco_renderer", None)):
        if owner is not None and owner.model is not model:
            owner.model, owner.data = model, data


@quietly()
def reload(core: Any, bending: list[int], dangling: list[int]) -> Disguise | None:
    """Compile the environment's file again, with room for these links to bend or to dangle."""
    if not isinstance(core, MujocoEnv):
        raise InputError(
            "This link can change shape only in a Gymnasium `MujocoEnv`, or in a model made by "
            "`fadapt.faults.compile_with_spares`."
        )
    alias = f"{core.fullpath}.xml"  # Unlike `MjModel`, a spec refuses arm.XML and arm.mjcf.
    spec = mujoco.MjSpec.from_file(alias, {alias: Path(core.fullpath).read_bytes()})
    spec.visual.global_.offwidth = core.model.vis.global_.offwidth
    spec.visual.global_.offheight = core.model.vis.global_.offheight
    if not np.array_equal(_contents(spec.compile()), _contents(core.model)):
        raise InputError(
            "Reshaping this link reloads the model, which would lose the edits already made to it. "
            "Give all the faults to one wrapper, and edit the model afterwards."
        )
    add_stumps(spec, core.model, dangling)
    model = compile_with_spares(spec, own_rows(spec.compile())["body"][bending].tolist())
    data, disguise = mujoco.MjData(model), Disguise(core, model) if dangling else None
    if disguise:
        hide_stumps(model, core.model)
        disguise.copy_state(data)
        disguise.put_on()
    else:
        mujoco.mj_copyState(model, core.data, data, mujoco.mjtState.mjSTATE_INTEGRATION.value)
    mujoco.mj_forward(model, data)
    core.close()  # A viewer that is already open would go on drawing the old model.
    core.mujoco_renderer._viewers.clear()
    core.mujoco_renderer.viewer = None
    install(core, model, data)
    return disguise


def _contents(model: Any) -> np.ndarray:
    buffer = np.zeros(mujoco.mj_sizeModel(model), np.uint8)
    mujoco.mj_saveModel(model, None, buffer)
    return buffer

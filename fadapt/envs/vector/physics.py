"""Many simulations on MuJoCo's thread pool, each with its own version of one model."""

import os
from collections.abc import Collection
from contextlib import suppress
from copy import copy
from operator import attrgetter
from typing import Any

import mujoco
import numpy as np
from mujoco.batch import Batch, SimulationError

from fadapt.cores import available_cores
from fadapt.envs.vector.interface import Indices
from fadapt.settings import Size, checked

THREADS = "FADAPT_PHYSICS_THREADS"
_KINEMATICS = mujoco.mjtStage.mjSTAGE_POS.value
_NOTHING = mujoco.mjtStage.mjSTAGE_NONE.value


class Physics:
    """`count` simulations, which share their meshes and whatever else has not been edited.

    To edit one: `load` it, write to `model`, and `store` the fields written. A single simulation
    runs on `model` itself, so that a user's edits act on it too.
    """

    def __init__(self, model: Any, count: int) -> None:
        self.model, self.count = copy(model), count
        self._edited: set[str] = set()
        self._start()

    def _start(self) -> None:
        self.batch = Batch(self.model, self.count, min(self.count, threads()))
        self.batch.reset(keyframe=0 if self.model.nkey else -1, stage=_NOTHING)
        self._scratch = mujoco.MjData(self.model)
        self.qpos, self.qvel, self.ctrl = map(self.batch.bind, ("qpos", "qvel", "ctrl"))
        self.sites, self.forces = map(self.batch.bind, ("site_xpos", "actuator_force"))

    def load(self, index: int) -> None:
        """Make `model` this simulation's."""
        if self.count > 1:
            self.batch.get_model(index, self.model)

    def store(self, index: int, fields: Collection[str]) -> None:
        """Give this simulation these fields of `model`, with the constants that follow."""
        if fields and self.count == 1:
            mujoco.mj_setConst(self.model, self._scratch)
        elif fields:
            self._edited.update(fields)
            for field in fields:
                rows, values = self.batch.expand(field), attrgetter(field)(self.model)
                rows[index] = values[: rows.shape[1]] if rows.ndim > 1 else values
            self.batch.set_const([index])

    def reset(self, which: Indices, starts: list[dict[str, np.ndarray]]) -> None:
        """Go to the model's keyframe, and then overwrite the parts of the state in `starts`."""
        ids = self._ids(which)
        self.batch.reset(ids, keyframe=0, stage=_NOTHING)
        for index, start in zip(which, starts, strict=True):
            for field, values in start.items():
                self.batch.bind(field)[index] = values
        self.batch.forward(ids, _KINEMATICS)

    def step(self, which: Indices, substeps: int, fresh_sites: bool) -> dict[int, str]:
        """Returns the simulations that diverged, with MuJoCo's reason.

        Without `fresh_sites`, `sites` are those of one substep before the end.
        """
        failures = {}
        try:
            self.batch.step(self._ids(which), substeps, _KINEMATICS if fresh_sites else _NOTHING)
        except SimulationError as error:
            failures = {index: self.batch.error(index) for index in error.ids.tolist()}
        # MuJoCo does not raise when it diverges: it counts a warning and starts again.
        details, counts = np.moveaxis(self.batch.warning[which], 2, 0)
        for row, kind in zip(*counts.nonzero(), strict=True):
            failures.setdefault(int(which[row]), mujoco.mju_warningText(kind, details[row, kind]))
        return failures

    def _ids(self, which: Indices) -> Indices:
        if self.count == 1:
            self.batch.set_models(self.model)  # It must be told again after any edit.
        return np.sort(which)

    def __getstate__(self) -> dict[str, Any]:
        rows = {field: self.batch.expand(field).copy() for field in self._edited}
        return {"model": self.model, "count": self.count, "rows": rows, "state": self.batch.state}

    def __setstate__(self, saved: dict[str, Any]) -> None:
        self.model, self.count, self._edited = saved["model"], saved["count"], set(saved["rows"])
        self._start()
        for field, rows in saved["rows"].items():
            self.batch.expand(field)[:] = rows
        if self._edited:
            self.batch.set_const()
        self.batch.state[:] = saved["state"]


def threads() -> int:
    """The threads that step a batch: `FADAPT_PHYSICS_THREADS`, or else one for each core."""
    given: Any = os.environ.get(THREADS)
    if not given:
        return available_cores()
    with suppress(ValueError):
        given = int(given)
    return checked(THREADS, given, Size)

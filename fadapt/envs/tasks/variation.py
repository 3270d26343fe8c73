"""The small differences between one robot and the next, drawn for each episode."""

from typing import Any

import numpy as np

from fadapt.envs.tasks.base import TaskSettings
from fadapt.faults.readings import own_rows

FIELDS = (
    *("body_mass", "body_inertia", "geom_friction", "pair_friction"),
    *("actuator_gainprm", "actuator_biasprm"),
)


class Variation:
    """Multiplies each body's mass, each servo's gains and all friction by factors around 1."""

    def __init__(self, model: Any, settings: TaskSettings) -> None:
        self._spreads = settings.vary_mass, settings.vary_friction, settings.vary_gain
        self.nominal = {field: getattr(model, field).copy() for field in FIELDS}
        self._written = dict(self.nominal)
        own = own_rows(model)["body"]  # A seed draws the same robot with or without stumps.
        self._sizes = len(own), 1, model.nu
        self._draws = np.searchsorted(own, np.arange(model.nbody), "right") - 1

    def apply(self, model: Any, rng: np.random.Generator) -> None:
        mass, friction, gain = (
            1 + spread * rng.uniform(-1, 1, (size, 1))
            for spread, size in zip(self._spreads, self._sizes, strict=True)
        )
        factors = mass[self._draws, 0], mass[self._draws], friction, friction, gain, gain
        for field, factor in zip(FIELDS, factors, strict=True):
            self._written[field] = getattr(model, field)[:] = self.nominal[field] * factor

    def adopt_edits(self, model: Any) -> None:
        """Take the values that someone else has written since `apply` as nominal from now on."""
        for field in FIELDS:
            values = getattr(model, field).copy()
            edited = values != self._written[field]
            self.nominal[field] = np.where(edited, values, self.nominal[field])
            self._written[field] = values

    def remove(self, model: Any) -> None:
        for field in FIELDS:
            getattr(model, field)[:] = self.nominal[field]

"""Where a dynamics model is known to be poor, so that its errors there raise no alarm."""

import torch
from torch import Tensor

from fadapt.agents.buffers import Transitions
from fadapt.agents.replay import ReplayAgent
from fadapt.nn import Adam, Group

FLOOR = 0.01  # standardised errors below this are all alike
CAUTION = 2.0  # a power: the model errs more on new rows than on those that it has learned


class ErrorModel(Group):
    """Predicts by what factor the model's error in a transition exceeds its typical error.

    That is large in rarely visited states, and at impacts. A fault shows where it is small.
    """

    def __init__(self, agent: ReplayAgent, part: str) -> None:
        inputs, options = agent.obs_size + agent.action_size, {"output_scale": 0.1, "part": part}
        self.network = agent.mlp(inputs, agent.obs_size, (64, 64), activation="silu", **options)
        self.optimiser, self._scaled = Adam(self.network, lr=1e-2), agent.scaled

    def _log_factor(self, batch: Transitions) -> Tensor:
        return self.network(self._scaled(batch.obs), batch.action)

    def fit(self, batch: Transitions, errors: Tensor, pace: Tensor) -> None:
        level = (errors.abs() + FLOOR).log()
        excess = level - level.mean(1, keepdim=True)
        self.optimiser.minimise((self._log_factor(batch) - excess).square().mean((1, 2)), pace)

    @torch.no_grad()
    def discount(self, batch: Transitions, errors: Tensor) -> Tensor:
        """The sizes of the `errors`, as they would be in typical transitions."""
        return (errors.abs() + FLOOR) * (-CAUTION * self._log_factor(batch)).exp()

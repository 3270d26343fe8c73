"""Telling the harm at each motor from that motor's own readings and commands."""

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from fadapt.agents.base import Agent
from fadapt.faults.base import HARMS
from fadapt.nn import Group

SALIENCE = 4.0  # Harm is rare, so an actor would overlook it among standardised inputs.


class FaultEstimator(Group):
    """One small network serves every motor, so it learns from the faults of them all.

    Each motor also has an input of its own, by which the network can tell a hip from a knee.
    """

    def __init__(self, agent: Agent, hidden: tuple[int, ...]) -> None:
        columns = torch.tensor(agent.spaces.motor_columns, device=agent.device)
        self.motors, self._columns = len(columns), columns.flatten()
        self.size = HARMS * self.motors
        self._identity = torch.eye(self.motors, device=agent.device)
        self.network = agent.mlp(columns.shape[1] + self.motors, HARMS, hidden)

    def __call__(self, obs: Tensor) -> Tensor:
        """From standardised observations to the actor's inputs, one for each privileged harm."""
        return SALIENCE * self._logits(obs, frozen=True).sigmoid()

    def loss(self, obs: Tensor, harm: Tensor) -> Tensor:
        logits, truth = self._logits(obs, frozen=False), harm.clamp(0, 1)
        return binary_cross_entropy_with_logits(logits, truth, reduction="none").mean((1, 2))

    def _logits(self, obs: Tensor, frozen: bool) -> Tensor:
        own = obs.index_select(-1, self._columns).unflatten(-1, (self.motors, -1))
        rows = torch.cat([own, self._identity.expand(*own.shape[:-1], -1)], -1).flatten(1, 2)
        logits = self.network(rows, frozen=frozen).unflatten(1, (-1, self.motors))
        return logits.mT.flatten(2)

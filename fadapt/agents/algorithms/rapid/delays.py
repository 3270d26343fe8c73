"""Commands that reach the motors late."""

from collections.abc import Sequence

import torch
from torch import Tensor

from fadapt.agents.base import Agent
from fadapt.nn import Variable


class Delays(Variable):
    """By how many steps each motor's commands are late, as `(seeds, 1, size)`."""

    def __init__(self, agent: Agent, longest: int) -> None:
        super().__init__(agent.zeros(1, agent.action_size).long())
        self.longest = longest
        self.in_use: tuple[int, ...] = ()  # those other than 0 that any motor of any seed has

    def refresh(self) -> None:
        self.in_use = tuple(sorted({*self.value.flatten().tolist()} - {0}))

    def arriving(self, commands: Sequence[Tensor]) -> Tensor:
        """What the motors get after an episode's `commands`, each `(seeds, heads, batch, size)`."""
        action = commands[-1]
        for delay in self.in_use:
            late = commands[-1 - delay] if delay < len(commands) else torch.zeros_like(action)
            action = torch.where(self.value[:, None] == delay, late, action)
        return action

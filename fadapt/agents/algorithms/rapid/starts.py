"""Where imagined rollouts begin."""

import torch
from torch import Tensor

from fadapt.agents.base import Agent
from fadapt.agents.buffers import Transitions
from fadapt.nn import Group, Rng, Variable

KEPT = 256


class Starts(Group):
    """The first observations of each seed's latest episodes."""

    def __init__(self, agent: Agent) -> None:
        self.seen = Variable(agent.zeros(KEPT + 1, agent.obs_size), "buffer")
        self.count = Variable(agent.zeros(1).long(), "buffer")
        self.under_way = agent.per_copy()

    def observe(self, step: Transitions) -> None:
        is_first = self.under_way.value == 0
        number = is_first.cumsum(1)
        kept = is_first & (number <= KEPT)
        slot = torch.where(kept, (self.count.value + number - 1) % KEPT, KEPT)  # KEPT: a bin
        self.seen.value.scatter_(1, slot[..., None].expand_as(step.obs), step.obs)
        self.count.value += number[:, -1:]
        self.under_way.value.copy_(1 - step.ended)

    def revise(self, before: Tensor, after: Tensor) -> None:
        """Replace each start that is among the observations `before` by its match in `after`."""
        seen = self.seen.value
        found, index = (seen[:, :, None] == before[:, None]).all(3).max(2, keepdim=True)
        seen.copy_(torch.where(found, after.take_along_dim(index, 1), seen))

    def sample(self, count: int, jitter: float, rng: Rng) -> Tensor:
        """One start plus `jitter` times the difference of two more: new starts of the same kind."""
        index = rng.integers(3 * count, self.count.value.clamp(max=KEPT))
        a, b, c = self.seen.value.take_along_dim(index[..., None], 1).chunk(3, 1)
        return a + jitter * (b - c)

"""Training more often on the random faults that go worst."""

import numpy as np
from numpy.typing import NDArray

from fadapt.faults.lottery import Lottery

MEMORY = 10  # episodes of a case, over which its return is averaged


class Curriculum:
    """Prefers the reset seeds whose faults have given a training seed its lowest returns.

    An episode's fault follows from its reset seed alone, so the robots know nothing of this, and
    evaluation meets the same faults whatever has been learned. Priorities go by rank, as in Jiang
    et al., "Prioritized level replay" (2021), so that a hopeless case cannot crowd out the others.
    """

    def __init__(self, lottery: Lottery, seeds: int, width: int) -> None:
        self.lottery, self.width = lottery, width
        self.returns = np.zeros((seeds, len(lottery.entries)))
        self.counts = np.zeros(self.returns.shape, np.int64)
        self.reset_seeds = np.zeros(seeds * width, np.int64)  # of the episodes in progress

    def choose(self, copy: int, reset_seed: int) -> None:
        """Give a copy `reset_seed`, or one that follows from it, by rejection sampling."""
        priorities = self.priorities(copy // self.width)
        rng = np.random.default_rng([reset_seed, 1])
        while True:
            picked = self._picked(reset_seed)
            if rng.random() * priorities.max() <= (priorities[picked].mean() if picked else 1):
                break
            reset_seed = int(rng.integers(2**31, 2**32))
        self.reset_seeds[copy] = reset_seed

    def note(self, copy: int, episode_return: float) -> None:
        """A copy's episode has ended. One with two faults says little of either."""
        picked = self._picked(int(self.reset_seeds[copy]))
        if len(picked) == 1:
            at = copy // self.width, picked[0]
            self.counts[at] += 1
            self.returns[at] += (episode_return - self.returns[at]) / min(self.counts[at], MEMORY)

    def priorities(self, slot: int) -> NDArray[np.float64]:
        """What multiplies each entry's share of the draws. Untried ones count as the hardest."""
        returns = np.where(self.counts[slot], self.returns[slot], -np.inf)
        hardness = np.square(len(returns) - np.sort(returns).searchsorted(returns))
        focus = self.lottery.fault.focus
        return 1 - focus + focus * hardness / (hardness * self.lottery.shares).sum()

    def state(self) -> dict[str, NDArray[np.generic]]:
        """The live arrays, by the names under which they are saved."""
        names = ("returns", "counts", "reset_seeds")
        return {f"curriculum.{name}": getattr(self, name) for name in names}

    def _picked(self, reset_seed: int) -> list[int]:
        return self.lottery.pick(self.lottery.stream(reset_seed))

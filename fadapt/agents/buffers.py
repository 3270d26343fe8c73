"""Transitions, and the buffer that stores them on the agent's device."""

import torch
from torch import Tensor
from torch.nn.functional import pad

from fadapt.errors import InputError
from fadapt.nn import Rng, State, Stateful

NARROWEST = 500  # rows: recent ones are drawn from at least this many


class Transitions:
    """Named views of packed rows `(seeds, batch, width)`. Packing makes each copy a single one.

    `action` is in [-1, 1]. `next_obs` is the true final observation where an episode ended.
    `terminated` is 1 where nothing follows; `ended` is 1 there and at time limits too.
    """

    def __init__(self, rows: Tensor, obs_size: int) -> None:
        self.rows, self.obs_size = rows, obs_size

    @staticmethod
    def width(obs_size: int, action_size: int) -> int:
        return 2 * obs_size + action_size + 3

    @property
    def obs(self) -> Tensor:
        return self.rows[..., : self.obs_size]

    @property
    def next_obs(self) -> Tensor:
        return self.rows[..., self.obs_size : 2 * self.obs_size]

    @property
    def action(self) -> Tensor:
        return self.rows[..., 2 * self.obs_size : -3]

    @property
    def reward(self) -> Tensor:
        return self.rows[..., -3]

    @property
    def terminated(self) -> Tensor:
        return self.rows[..., -2]

    @property
    def ended(self) -> Tensor:
        return self.rows[..., -1]

    def bootstrap(self, next_value: Tensor, discount: float) -> Tensor:
        """The reward plus the discounted `next_value`, which a time limit does not cut off."""
        return torch.addcmul(self.reward, 1 - self.terminated, next_value, value=discount)


class Buffer(Stateful):
    """The last `capacity` transitions of each seed. On a CPU, unfilled rows take no memory.

    Rows lie in the order (seed, time, copy), so a row's successor is `copies` rows later. A row is
    known by its age, which is 0 for the latest.
    """

    part = "buffer"

    def __init__(
        self,
        seeds: int,
        capacity: int,
        obs_size: int,
        action_size: int,
        device: torch.device,
        recency: float = 0.0,
    ) -> None:
        self.capacity, self.obs_size, self.recency = capacity, obs_size, recency
        self.added, self.copies = 0, 1
        width = Transitions.width(obs_size, action_size)
        try:
            self._rows = torch.empty(seeds, capacity, width, device=device)
        except RuntimeError as error:
            if "allocate" not in str(error):
                raise
            raise InputError(
                f"{capacity:,} transitions for each of {seeds} seeds would take "
                f"{4e-9 * seeds * capacity * width:,.1f} GB of memory, which {device} does not "
                "have. Ask for fewer copies or seeds, or a smaller buffer_size or rollout."
            ) from None
        self._offsets = torch.arange(seeds, device=device)[:, None] * capacity
        # Counts of rows, where a captured graph can see them change: all that were added, those
        # that each seed has forgotten, and those from before the current phase.
        self._added, self._oldest, self._earlier = (self._offsets * 0 for _ in range(3))

    def __len__(self) -> int:
        return min(self.added, self.capacity)

    def begin(self, copies: int) -> None:
        """A new phase starts, from new episodes in `copies` copies."""
        if copies == self.copies:
            self.end_episodes()
        else:  # no older row's successor can be found any more
            self._rows[:, : len(self), -1] = 1
        self.copies = copies
        self._earlier.fill_(self.added)

    def end_episodes(self) -> None:
        """Mark each copy's latest row as an episode's last: the next comes from a fresh start."""
        latest = torch.arange(max(self.added - self.copies, 0), self.added) % self.capacity
        self._rows[:, latest, -1] = 1

    def add(self, step: Transitions) -> None:
        """Store one transition for each seed and copy."""
        start, count = self.added % self.capacity, step.rows.shape[1]
        if start + count > self.capacity:
            for piece in step.rows.tensor_split([self.capacity - start], 1):
                self.add(Transitions(piece, self.obs_size))
            return
        self._rows.narrow(1, start, count).copy_(step.rows)
        self.added += count
        self._added.fill_(self.added)

    def replace_latest(self, rows: Transitions) -> None:
        """Overwrite the last rows, which are given oldest first."""
        places = torch.arange(self.added - rows.rows.shape[1], self.added) % self.capacity
        self._rows[:, places] = rows.rows

    def clear(self) -> None:
        self.added = 0
        for count in (self._added, self._oldest, self._earlier):
            count.zero_()

    def forget(self, seeds: Tensor, keep: Tensor) -> None:
        """For the seeds in the mask `(seeds, 1)`, stop sampling all but the last `keep` rows."""
        self._oldest.copy_(
            torch.where(seeds, (self._added - keep).maximum(self._oldest), self._oldest)
        )

    def size(self) -> Tensor:
        """How many rows each seed holds, forgotten ones included, as `(seeds, 1)`."""
        return self._added.clamp(max=self.capacity)

    def valid(self) -> Tensor:
        """How many rows each seed samples from, as `(seeds, 1)`."""
        return (self._added - self._oldest).clamp(max=self.capacity)

    def back(self, ages: Tensor) -> Transitions:
        """The rows of these `ages`, which is `(seeds, batch)`."""
        index = (self._added - 1 - ages) % self.capacity + self._offsets
        rows = self._rows.flatten(0, 1).index_select(0, index.flatten())
        return Transitions(rows.unflatten(0, index.shape), self.obs_size)

    def latest(self, count: int) -> Transitions:
        """The last `count` rows, oldest first."""
        ages = torch.arange(count - 1, -1, -1, device=self._rows.device)
        return self.back(ages[None])

    def sample_ages(self, count: int, rng: Rng) -> Tensor:
        """Uniform draws, of which the share `recency` come from the current phase alone."""
        below = self.valid()
        if self.recency:
            recent = (self._added - self._earlier).clamp(min=NARROWEST).minimum(below)
            chosen = torch.arange(count, device=below.device) < round(self.recency * count)
            below = torch.where(chosen, recent, below)
        return rng.integers(count, below)

    def sample(self, count: int, rng: Rng) -> Transitions:
        return self.back(self.sample_ages(count, rng))

    def onward(self, ages: Tensor, steps: int, discount: float) -> Transitions:
        """Transitions that each span up to `steps` rows from those at `ages`, within an episode.

        Rewards are summed with their discounts. `terminated` also takes in the discount of the
        further steps, so that `bootstrap` gives the n-step target.
        """
        batch = self.back(ages)
        if steps == 1:
            return batch
        ahead = torch.arange(steps, device=ages.device)[:, None]
        later = ages[:, None] - ahead * self.copies  # (seeds, steps, batch)
        index = (self._added[..., None] - 1 - later) % self.capacity + self._offsets[..., None]
        reward, _, ended = self._rows.flatten(0, 1)[index, -3:].unbind(-1)
        goes_on = ((ended == 0) & (later >= self.copies))[:, :-1].cumprod(1)
        further = goes_on.sum(1)
        rewards = torch.where(goes_on > 0, reward[:, 1:] * discount ** ahead[1:], 0.0)
        last = self.back(ages - further * self.copies)
        batch.reward.add_(rewards.sum(1))
        batch.next_obs.copy_(last.next_obs)
        batch.terminated.copy_(1 - (1 - last.terminated) * discount**further)
        batch.ended.copy_(last.ended)
        return batch

    def sample_episodes(self, count: int, rng: Rng) -> tuple[Tensor, Tensor]:
        """The ages of all rows of `count` whole episodes, and weights that average over episodes.

        Padding up to the longest episode has weight zero. Until a seed has finished an episode,
        it gets one in progress.
        """
        copies, valid = self.copies, self.valid()
        ages = torch.arange(len(self) - len(self) % copies, device=valid.device)[None]
        ends = self._rows[..., -1].gather(1, (self._added - 1 - ages) % self.capacity) > 0
        # An episode reaches back to the row after its copy's previous ending, or to the oldest.
        beyond = ages + (valid - ages + copies - 1) // copies * copies
        marks = torch.where(ends, ages, beyond).minimum(beyond).unflatten(1, (-1, copies))
        earlier = marks.flip(1).cummin(1).values.flip(1).flatten(1)[:, copies:]
        earlier = pad(earlier, (0, copies), value=2**62).minimum(beyond)
        whole = ends & (ages < valid) & ((earlier < valid) | (valid == self._added))
        found = whole.cumsum(1)
        number = (rng.integers(count, found[:, -1:]) + 1).minimum(found[:, -1:])
        last = torch.searchsorted(found, number)
        first = earlier.gather(1, last) - copies
        times = torch.arange(0, int((first - last).max()) + 1, copies, device=valid.device)
        rows, last = first[:, None] - times[:, None], last[:, None]
        return rows.maximum(last).flatten(1), (rows >= last).flatten(1) / count

    def state(self) -> State:
        return {
            "rows": self._rows[:, : len(self)],
            "added": self._added,
            "oldest": self._oldest,
            "earlier": self._earlier,
            "copies": torch.full_like(self._added, self.copies),
        }

    def restore(self, state: State) -> None:
        """Keeps the latest rows that fit, so the saved buffer may have had another capacity."""
        rows, added = state["rows"].to(self._rows.device), int(state["added"][0])
        saved, kept = rows.shape[1], min(rows.shape[1], self.capacity)
        self.added = added if kept == min(added, self.capacity) else kept
        self.copies = int(state["copies"][0])
        ages = torch.arange(1, kept + 1, device=rows.device)
        self._rows[:, (self.added - ages) % self.capacity] = rows[:, (added - ages) % max(saved, 1)]
        self._added.fill_(self.added)
        self._oldest.copy_((state["oldest"] - (added - self.added)).clamp(min=0))
        self._earlier.copy_((state["earlier"] - (added - self.added)).clamp(min=0))

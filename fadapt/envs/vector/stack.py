"""The training episodes of a stack of seeds, each on its own copies of the robot."""

from collections import deque
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fadapt.envs.spaces import CLOCK, Spaces
from fadapt.envs.vector.curriculum import Curriculum
from fadapt.envs.vector.interface import Copies, Indices, Observations, Step

RECENT_EPISODES = 10  # or one for each copy, if that is more
PATIENCE = 5
"""A seed fails once its diverged episodes outnumber sound ones by this many for each copy."""
USUAL_EPISODE = 100  # steps: the clock's scale where an episode has no known limit


class Tally:
    """How one seed's episodes have gone."""

    def __init__(self, copies: int) -> None:
        self.recent: deque[float] = deque(maxlen=max(RECENT_EPISODES, copies))
        self.diverged = self.strikes = 0
        self.failure: str | None = None


class EnvStack:
    """Steps every live seed's copies, resets them, and packs rows as `Transitions` reads them.

    Arrays here have a row for each copy of each seed. Every reset is seeded and the actions since
    are kept, so a state can be restored by replay. A seed that fails gives rows of zeros.
    """

    def __init__(
        self,
        copies: Copies,
        spaces: Spaces,
        keys: Sequence[Sequence[int]],
        terminal_reward: bool,
        clock: int,
        frozen: bool = False,
    ) -> None:
        """`keys` names each seed's stream of reset seeds. Fault schedules start at `clock`."""
        self.copies, self.spaces, self.terminal_reward = copies, spaces, terminal_reward
        self.keys, self.width = [list(key) for key in keys], copies.count // len(keys)
        self.first_clock, self.stride = clock, 0 if frozen else self.width
        self.tallies = [Tally(self.width) for _ in keys]
        self.live = np.arange(copies.count)
        self.ticks = 0
        self.numbers = np.zeros(copies.count, np.int64)  # of the episodes in progress
        self.began = np.zeros(copies.count, np.int64)  # their first ticks
        self.returns = np.zeros(copies.count)
        self.actions: deque[NDArray[np.float32]] = deque()  # back to the earliest of those ticks
        self.flat = np.zeros((copies.count, spaces.obs_size), np.float32)
        shape = (copies.count, 2 * spaces.obs_size + spaces.action_size + 3)
        self._first = np.zeros(shape, np.float32)  # each episode's first transition
        self._size, self._any_new = spaces.obs_size, True
        lottery, self.curriculum = copies.lottery, None
        if lottery and lottery.fault.focus:
            self.curriculum = Curriculum(lottery, len(keys), self.width)
        self.set_clock(self.live, 0)
        self._reset(self.live)

    @property
    def obs(self) -> NDArray[np.float32]:
        """`(seeds, copies, size)`. The array is not written to again."""
        return self.flat.reshape(len(self.keys), self.width, -1)

    def step(self, actions: NDArray[np.float32]) -> NDArray[np.float32]:
        """`actions` is `(seeds, copies, size)`, and the result `(seeds, copies, width)`."""
        size, rows = self._size, np.zeros(self._first.shape, np.float32)
        rows[:, :size] = self.flat
        taken = actions.reshape(len(rows), -1).astype(np.float32)
        if not np.isfinite(taken).all():
            for index in np.flatnonzero(~np.isfinite(taken).all(1)).tolist():
                self.fail(index // self.width, "action is not finite")
        rows[:, 2 * size : -3] = taken
        self.actions.append(taken)
        self.ticks += 1
        if len(self.live) == len(rows):
            self._advance(slice(None), rows, taken)
        else:
            live, part = self.live, rows[self.live]
            if len(live):
                self._advance(live, part, taken[live])
            rows[:], rows[live] = 0, part
        return rows.reshape(len(self.keys), self.width, -1)

    def _advance(self, at: Any, rows: NDArray[np.float32], actions: NDArray[np.float32]) -> None:
        """Step the live copies, which `at` picks out, and complete their `rows`."""
        live, size = self.live, self._size
        step = self.copies.step(live, self.spaces.to_env(actions))
        ended = step.terminated | step.truncated
        self.returns[at] += step.reward
        self._pack(step.obs, at, rows[:, size : 2 * size])
        rows[:, -3], rows[:, -2], rows[:, -1] = step.reward, step.terminated, ended
        broken = self._broken(step, rows) if step.diverged or not np.isfinite(rows).all() else {}
        if self.terminal_reward:  # The outcome is all there is, so nothing follows it.
            rows[:, -3], rows[:, -2] = 0, ended
            if ended.any():
                rows[ended, -3] = self.copies.outcomes(live[ended], self.returns[live[ended]])
        if broken:  # Their episodes are cut off as by a time limit, in a step that changes nothing.
            places = np.searchsorted(live, list(broken))
            rows[places, size : 2 * size], rows[places, -3:] = rows[places, :size], (0, 0, 1)
            ended[places] = True
        self.flat = self.flat.copy()
        self.flat[at] = rows[:, size : 2 * size]
        if step.restarted is not None:
            self._fill_in(step.restarted, rows)
        if self._any_new:
            new = self.began[at] == self.ticks - 1
            self._first[live[new]] = rows[new]
        self._any_new = step.restarted is not None
        if ended.any():
            self._conclude(live[ended], broken)

    def _pack(self, groups: Observations, at: Any, rows: NDArray[np.float32]) -> None:
        self.spaces.pack(groups, rows)
        if CLOCK in self.spaces.privileged:
            clock, age = rows[:, self.spaces.columns[CLOCK]], self.ticks - self.began[at]
            clock[:, 0] = age / (self.spaces.episode_steps or age + USUAL_EPISODE)
            clock[:, 1] = self.returns[at] if self.copies.outcome_is_return else 0

    def _broken(self, step: Step, rows: NDArray[np.float32]) -> dict[int, str]:
        """The copies whose step cannot be used, with the cause."""
        causes = {}
        for place in np.flatnonzero(~np.isfinite(rows).all(1)):
            name = "observation" if np.isfinite(rows[place, -3]) else "reward"
            causes[int(self.live[place])] = f"{name} is not finite"
        return causes | step.diverged

    def _fill_in(self, restarted: Indices, rows: NDArray[np.float32]) -> None:
        """A step spent on a reset is no transition, so the last episode's first stands in.

        That one was not chosen by how it turned out, so repeating it biases nothing.
        """
        places = np.searchsorted(self.live, restarted)
        rows[places] = self._first[restarted]
        rows[places, -1] = 1
        self.began[restarted], self.returns[restarted] = self.ticks, 0
        if CLOCK in self.spaces.privileged:
            self.flat[restarted, self.spaces.columns[CLOCK]] = 0

    def _conclude(self, which: Indices, broken: dict[int, str]) -> None:
        for index in which.tolist():
            tally = self.tallies[index // self.width]
            if index not in broken:
                tally.recent.append(float(self.returns[index]))
                tally.strikes = max(tally.strikes - 1, 0)
                if self.curriculum:
                    self.curriculum.note(index, self.returns[index])
                continue
            tally.diverged += 1
            tally.strikes += 1
            if tally.strikes >= PATIENCE * self.width:
                self.fail(index // self.width, broken[index])
        if broken:
            which = which[np.isin(which, self.live)]
            self.set_clock(which, self.ticks)
        self.numbers[which] += 1
        self._reset(which)

    def _reset(self, which: Indices) -> None:
        if not len(which):
            return
        self.began[which], self.returns[which], self._any_new = self.ticks, 0, True
        if self.curriculum:
            for index, seed in zip(which.tolist(), self._numbered_seeds(which), strict=True):
                self.curriculum.choose(index, seed)
        rows = np.zeros((len(which), self._size), np.float32)
        self._pack(self.copies.reset(which, self.reset_seeds(which)), which, rows)
        sound = np.all(np.isfinite(rows), axis=1)
        self.flat[which] = np.where(sound[:, None], rows, 0)
        for _ in range(len(self.actions) - (self.ticks - int(self.began[self.live].min()))):
            self.actions.popleft()
        if not sound.all():
            spoilt = which[~sound]
            self._conclude(spoilt, dict.fromkeys(spoilt.tolist(), "observation is not finite"))

    def reset_seeds(self, which: Indices) -> list[int]:
        """Those of the episodes in progress. They lie beyond any evaluation seed."""
        if self.curriculum:
            return self.curriculum.reset_seeds[which].tolist()
        return self._numbered_seeds(which)

    def _numbered_seeds(self, which: Indices) -> list[int]:
        seeds = []
        for index in which.tolist():
            slot, copy = divmod(index, self.width)
            entropy = [*self.keys[slot], int(self.numbers[index])]
            stream = np.random.SeedSequence(entropy, spawn_key=(copy,) if copy else ())
            seeds.append(2**31 + int(stream.generate_state(1)[0]) // 2)
        return seeds

    def set_clock(self, which: Indices, tick: int) -> None:
        self.copies.set_clock(which, self.first_clock + tick * self.stride, self.stride)

    def restart(self) -> None:
        """Give up the episodes in progress, and begin new ones."""
        self.flat = self.flat.copy()
        self.numbers[self.live] += 1
        self.set_clock(self.live, self.ticks)
        self._reset(self.live)

    def fail(self, slot: int, cause: str) -> None:
        """Stop stepping a seed. Its first cause stands."""
        self.tallies[slot].failure = self.tallies[slot].failure or cause
        self.live = self.live[self.live // self.width != slot]

    def severities(self) -> NDArray[np.float64]:
        """For each seed, the mean over its copies."""
        every = self.copies.severities(np.arange(self.copies.count))
        return every.reshape(-1, self.width).mean(1)

"""Playing the greedy policy on fixed episodes, alike for every algorithm."""

from contextlib import closing
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fadapt import envs
from fadapt.agents.base import Agent
from fadapt.envs.vector.interface import Copies, Indices
from fadapt.envs.vector.proving import ProvingGround
from fadapt.envs.vector.source import Source
from fadapt.errors import InputError
from fadapt.nn.conditions import one_thread, standard_conditions
from fadapt.settings import EvalConfig
from fadapt.training.policies import AgentPolicy, Policy, Remembered, UserPolicy

LONGEST_EPISODE = 100_000


@dataclass
class Evaluation:
    """Arrays `(seeds, episodes)`. NaN marks a diverged episode, or a task with no goal."""

    returns: NDArray[np.float64]
    distances: NDArray[np.float64]
    lengths: NDArray[np.int64]
    terminated: NDArray[np.bool_]
    """Whether the task ended the episode, as by a fall, and not a time limit."""

    @staticmethod
    def empty(*shape: int) -> "Evaluation":
        unknown = np.full(shape, np.nan)
        return Evaluation(np.zeros(shape), unknown, np.zeros(shape, int), np.zeros(shape, bool))

    def falls(self, limit: int | None) -> NDArray[np.bool_]:
        """Which episodes the task ended short of their `limit`. Some tasks end every one at it."""
        return self.terminated & (self.lengths < (limit or np.inf))


class Evaluator:
    """Plays fixed episodes, as many side by side as the proving ground has room for."""

    def __init__(self, policy: Policy, ground: ProvingGround) -> None:
        self.policy, self.ground = policy, ground

    def __call__(self, first_seed: int, episodes: int, clock: int) -> Evaluation:
        """Faults stay at the severity that they have at training step `clock`."""
        try:
            return self._play_all(first_seed, episodes, clock)
        except Remembered:
            return self._play_all(first_seed, episodes, clock)

    def _play_all(self, first_seed: int, episodes: int, clock: int) -> Evaluation:
        seeds, result = self.policy.seeds, Evaluation.empty(self.policy.seeds, episodes)
        turns = seeds if self.ground.in_place else 1  # Seeds take turns on a single environment.
        with self.ground.open() as copies:
            every, width = np.arange(copies.count), copies.count * turns // seeds
            copies.set_clock(every, clock, 0)
            slots, lanes = np.divmod(every, width)
            if self._must_play_singly(copies, first_seed):
                width, lanes = 1, lanes * episodes
            for turn, start in product(range(turns), range(0, episodes, width)):
                self._play(copies, slots + turn, start + lanes, first_seed, result)
        return result

    def _must_play_singly(self, copies: Copies, first_seed: int) -> bool:
        if copies.count == 1 or not isinstance(self.policy, UserPolicy):
            return False
        which = np.arange(2 if copies.resets_alone else copies.count)
        return self.policy.remembers(copies.reset(which, (first_seed + which).tolist()))

    def _play(
        self, copies: Copies, slots: Indices, episodes: Indices, first_seed: int, result: Evaluation
    ) -> None:
        """Each copy plays one of `episodes` for the seed in one of `slots`."""
        playing = np.flatnonzero(episodes < result.returns.shape[1])
        width = int(episodes[playing].max() - episodes[0] + 1)
        places = slots * width + episodes - episodes[0]
        seeds = first_seed + episodes
        play(self.policy, copies, playing, seeds, places, width, result, (slots, episodes))


def play(
    policy: Policy,
    copies: Copies,
    playing: Indices,
    seeds: Indices,
    places: Indices,
    width: int,
    result: Evaluation,
    cells: tuple[Indices, Indices],
) -> None:
    """One episode in each of the copies `playing`.

    Every copy has a reset seed, a place in the policy's grid, and a row and a column of `result`.
    """
    slots, episodes = cells
    begun = playing if copies.resets_alone else np.arange(copies.count)
    obs = copies.reset(begun, seeds[begun].tolist())
    obs = {name: group[np.isin(begun, playing)] for name, group in obs.items()}
    returns = np.zeros(len(playing))
    for length in range(1, LONGEST_EPISODE + 1):
        actions = policy(obs, places[playing], width)
        lost = ~np.isfinite(actions.reshape(len(playing), -1)).all(1)
        if lost.any():
            actions[lost] = np.clip(0, copies.action_space.low, copies.action_space.high)
        step = copies.step(playing, actions)
        obs, returns = step.obs, returns + step.reward
        if step.diverged:
            lost |= np.isin(playing, list(step.diverged))
        over = step.terminated | step.truncated | lost
        if over.any():
            at = slots[playing[over]], episodes[playing[over]]
            distances = copies.goal_distances(playing[over])
            result.returns[at] = np.where(lost[over], np.nan, returns[over])
            result.distances[at] = np.where(lost[over], np.nan, distances)
            result.lengths[at], result.terminated[at] = length, (step.terminated & ~lost)[over]
            playing, returns = playing[~over], returns[~over]
            if not len(playing):
                return
            obs = {name: group[~over] for name, group in obs.items()}
    raise InputError(
        f"An episode did not end within {LONGEST_EPISODE:,} steps. "
        "Wrap the environment in gymnasium.wrappers.TimeLimit."
    )


def evaluate(
    agent: Any,
    env: Any,
    episodes: int = EvalConfig.final_episodes,
    first_seed: int = EvalConfig.first_seed,
) -> Evaluation:
    """The task's own return, and more, for each seed and episode.

    `agent` may also be a function from an observation to an action, or anything with such a
    `predict`. `env` is whatever `fit` takes.
    """
    config, ours = EvalConfig(episodes=episodes, first_seed=first_seed), isinstance(agent, Agent)
    with closing(Source(env)) as source, standard_conditions() if ours else one_thread():
        policy = AgentPolicy(agent, source.first) if ours else UserPolicy(agent, source.first)
        side_by_side = config.episodes if ours or source.batches else 1
        ground, clock = ProvingGround(source, policy.seeds, side_by_side), envs.clock(source.first)
        try:
            return Evaluator(policy, ground)(config.first_seed, config.episodes, clock)
        finally:
            if ground.in_place:
                envs.set_clock(source.first, clock)

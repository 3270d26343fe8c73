"""Measuring a run as it goes: its evaluations, its rows of metrics and its failures."""

import math
import time
from statistics import fmean

import numpy as np
from numpy.typing import NDArray

from fadapt import envs
from fadapt.agents.base import Agent
from fadapt.envs.state import episode_steps
from fadapt.envs.vector.proving import ProvingGround
from fadapt.envs.vector.source import Source
from fadapt.envs.vector.stack import EnvStack
from fadapt.settings import EvalConfig
from fadapt.training.evaluation import Evaluation, Evaluator
from fadapt.training.history import History, Row
from fadapt.training.policies import AgentPolicy


class Monitor:
    """Keeps the `History` of a run of at most `steps` steps."""

    def __init__(
        self, agent: Agent, source: Source, stack: EnvStack, config: EvalConfig | None, steps: int
    ) -> None:
        self.agent, self.stack, self.config = agent, stack, config or EvalConfig()
        self.every, self.last_step = self.config.interval(steps), steps - steps % stack.width
        self.onsets = [step - stack.first_clock for step in envs.onsets(source.first)]
        self.time_limit = episode_steps(source.first)
        most = max(self.config.episodes, self.config.final_episodes)
        self.ground = config and ProvingGround(source, len(agent.seeds), most, stack.copies)
        self.evaluator = self.ground and Evaluator(AgentPolicy(agent, source.first), self.ground)
        self.history = History(failures=dict(agent.failures))
        self.seconds = 0.0  # spent on evaluation

    def is_due(self, step: int) -> bool:
        """Whether the copies' latest step has reached or passed a step to be measured."""
        width, marks = self.stack.width, self.config.also_at
        if step % self.every < width or step == self.last_step:
            return True
        return bool(marks) and any(step - width < mark <= step for mark in marks)

    def evaluate(self, episodes: int) -> Evaluation:
        assert self.evaluator, "Evaluation is turned off."
        start = time.perf_counter()
        clock = self.stack.first_clock + self.agent.step
        result = self.evaluator(self.config.first_seed, episodes, clock)
        if self.evaluator.ground.in_place and self.agent.step < self.last_step:
            self.agent.end_episode()
            self.stack.restart()
        self.seconds += time.perf_counter() - start
        return result

    def refresh(self) -> None:
        """The user has had the environment, and may have edited it or evaluated on it."""
        if self.ground:
            self.ground.refresh()
            if self.ground.in_place:
                self.stack.restart()

    def measure(self) -> list[Row]:
        """Add a row for each seed that has not failed, and return them."""
        agent, stack = self.agent, self.stack
        severities, alarms = stack.severities(), agent.alarms()
        scores = self._scores() if self.evaluator else [{} for _ in agent.seeds]
        self.note_failures(inspect_all=True)
        rows = []
        for slot, (seed, tally) in enumerate(zip(agent.seeds, stack.tallies, strict=True)):
            if tally.failure:
                self.history.final_return.pop(seed, None)
                self.history.final_distance.pop(seed, None)
                self.history.final_falls.pop(seed, None)
                continue
            row = {"seed": seed, "step": agent.step} | scores[slot]
            row["train_return"] = fmean(tally.recent or [math.nan])
            row |= {"severity": float(severities[slot]), "diverged": tally.diverged}
            row |= self._detection(alarms[slot]) if alarms else {}
            rows.append(row | {k: float(v[slot]) for k, v in sorted(agent.metrics.items())})
        self.history.rows += rows
        return rows

    def _scores(self) -> list[Row]:
        """Diverged episodes are counted and left out. If half of them diverge, the seed fails."""
        config, history, scores = self.config, self.history, []
        final = self.agent.step == self.last_step
        result = self.evaluate(max(config.episodes, config.final_episodes if final else 0))
        for slot, seed in enumerate(self.agent.seeds):
            returns, distances = result.returns[slot], result.distances[slot]
            lost = ~np.isfinite(returns)
            falls = np.where(lost, np.nan, result.falls(self.time_limit)[slot])
            if max(lost.mean(), lost[: config.episodes].mean()) >= 0.5:
                self.stack.fail(slot, "eval_return is not finite")
            scores.append(
                {
                    "eval_return": _mean(returns[: config.episodes]),
                    "eval_distance": _mean(distances[: config.episodes]),
                    "eval_falls": _mean(falls[: config.episodes]),
                    "eval_diverged": int(lost.sum()),
                }
            )
            if final:
                history.final_return[seed] = _mean(returns[: config.final_episodes])
                history.final_distance[seed] = _mean(distances[: config.final_episodes])
                history.final_falls[seed] = _mean(falls[: config.final_episodes])
        return scores

    def _detection(self, alarms: list[int]) -> Row:
        """Judge alarms by the robot's first change. A fault that it had from birth is none."""
        trained_before = self.agent.experience > self.agent.step
        changes = (max(step, 0) for step in self.onsets if step > 0 or trained_before)
        onset = min(changes, default=self.last_step)
        delays = [step - onset for step in alarms if step > onset]
        return {
            "detection_delay": min(delays, default=math.nan),
            "false_alarms": len(alarms) - len(delays),
        }

    def note_failures(self, inspect_all: bool = False) -> None:
        """Name the quantity at fault: a bad action usually comes from a bad loss or weight."""
        agent, stack = self.agent, self.stack
        if len(stack.live) == stack.copies.count and not inspect_all:
            return
        for slot, (seed, tally) in enumerate(zip(agent.seeds, stack.tallies, strict=True)):
            if seed in self.history.failures or not (tally.failure or inspect_all):
                continue
            causes = [f"{name} is not finite" for name in agent.non_finite(slot)[:1]]
            causes += [tally.failure] if tally.failure else []
            if causes:
                tally.failure = f"{'; '.join(causes)} (step {agent.step})"
                self.history.failures[seed] = agent.failures[seed] = tally.failure
                stack.fail(slot, tally.failure)


def _mean(values: NDArray[np.float64]) -> float:
    return fmean(values[np.isfinite(values)].tolist() or [math.nan])

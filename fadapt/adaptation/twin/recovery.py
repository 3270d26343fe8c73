"""Learning in the twin, and choosing the policy to hand back."""

from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from typing import Any

import gymnasium as gym
import numpy as np

from fadapt.adaptation.diagnosis import Diagnosis
from fadapt.adaptation.diagnosis.nominal import one_env
from fadapt.adaptation.given import only_seed
from fadapt.adaptation.twin.budgets import simulated_steps
from fadapt.adaptation.twin.simulator import Twin, settings_of
from fadapt.agents.base import Agent
from fadapt.errors import InputError
from fadapt.nn.conditions import standard_conditions
from fadapt.settings import Size, checked, checked_steps
from fadapt.training.evaluation import evaluate
from fadapt.training.fitting import fit
from fadapt.training.policies import check_spaces

TRIALS = 100  # episodes on which the old and the new policy are compared
_FIRST_TRIAL = 500_000_000  # a reset seed that neither evaluation nor training uses


@dataclass(frozen=True)
class Recovery:
    """The outcome of `recover`. Printed, it says what was found and what was done."""

    agent: Agent
    """The one to put on the robot: a new agent if `improved`, and otherwise the old one."""
    diagnosis: Diagnosis
    real_steps: int
    simulated_steps: int = 0
    """Those that were learned from."""
    improved: bool = False
    reason: str = "No twin could be made."
    old_return: float | None = None
    """The mean return in the twin, as is `new_return`."""
    new_return: float | None = None

    def __repr__(self) -> str:
        kept = "The new policy takes over." if self.improved else "The old policy is kept."
        return f"{self.diagnosis.verdict()} {self.reason} {kept}"


def recover(
    agent: Agent,
    env: str | gym.Env,
    episodes: Any,
    steps: int | None = None,
    copies: int | None = None,
    *,
    progress: bool = True,
    **options: Any,
) -> Recovery:
    """Name the fault in a log, and train a copy of `agent` in a simulator that has it.

    `env`, `episodes` and `options` are as for `diagnose`, but an environment must come from
    `make_env`. `steps` and `copies` are simulated, and default to those of ordinary training.
    `agent` is left as it is.
    """
    if not isinstance(agent, Agent):
        raise InputError(f"Only a fadapt agent can go on learning, not {agent!r:.80}.")
    only_seed(agent.seeds)
    given = one_env(env, options)
    check_spaces(agent, given)
    copies = checked("copies", agent.spaces.copies if copies is None else copies, Size)
    steps = simulated_steps(agent.config, agent.spaces, copies) if steps is None else steps
    steps, twin = checked_steps(steps), Twin(settings_of(given), episodes)
    if not twin.cases:
        return choose(twin, agent, None)
    learner = learner_from(agent, copies)
    with suppress(FloatingPointError):  # `choose` tells of it
        fit(learner, twin.make_training_env, steps, copies, eval=False, progress=progress)
    return choose(twin, agent, learner)


def learner_from(agent: Agent, copies: int) -> Agent:
    """A copy that explores afresh, without transitions of the robot as it used to be."""
    settings = asdict(agent.config)
    learner = type(agent)(agent.spaces, agent.seeds, copies=copies, device=agent.device, **settings)
    with standard_conditions():
        learner.inherit(agent.checkpoint(), [p for p in agent.config.parts if p != "buffer"])
        learner.explore_afresh()
    return learner


def choose(twin: Twin, old: Agent, new: Agent | None) -> Recovery:
    """The new policy must beat the old in the twin, by the standard error of their difference."""
    kept = Recovery(old, twin.diagnosis, twin.real_steps, new.step if new else 0)
    if new is None:
        return kept
    for cause in new.failures.values():
        return replace(kept, reason=f"Learning in the twin failed: {cause}.")
    returns = np.concatenate(
        [evaluate(agent, twin.make_env, TRIALS, _FIRST_TRIAL).returns for agent in (old, new)]
    )
    if not (sound := np.isfinite(returns)).any():
        return replace(kept, reason="Every episode in the twin diverged.")
    before, after = np.where(sound, returns, returns[sound].min())
    improved = bool(np.mean(after - before) > np.std(after - before) / np.sqrt(TRIALS))
    return replace(
        kept,
        agent=new if improved else old,
        improved=improved,
        reason=f"In the twin, {new.step:,} simulated steps took the return from "
        f"{before.mean():.2f} to {after.mean():.2f}.",
        old_return=float(before.mean()),
        new_return=float(after.mean()),
    )

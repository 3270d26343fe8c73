"""Logging a robot as its user could: through `reset` and `step`, and nothing else."""

from typing import Any

import gymnasium as gym
import numpy as np

from fadapt.adaptation.diagnosis.episodes import Episode
from fadapt.adaptation.diagnosis.recording import record
from fadapt.agents.base import Agent
from fadapt.errors import InputError

NOISE = 0.1  # of the actions, scaled to [-1, 1]: a motor that the policy rests would tell nothing
_STREAM = 2  # training and pre-training have 0 and 1


def record_robot(agent: Agent, env: gym.Env, steps: int) -> list[Episode]:
    """The observations and actions of `steps` steps of the policy, with a little noise."""
    rng, spaces = np.random.default_rng([only_seed(agent), _STREAM]), agent.spaces
    spread = NOISE * np.subtract(spaces.high, spaces.low).reshape(spaces.action_shape) / 2
    first = int(rng.integers(2**31, 2**32))  # beyond any evaluation seed
    return record(lambda obs: rng.normal(agent.predict(obs), spread), env, steps, first)


def only_seed(agent: Any) -> int:
    """A log is of one policy on one robot."""
    if not isinstance(agent, Agent):
        raise InputError(f"Only a fadapt agent can go on learning, not {agent!r:.80}.")
    if len(agent.seeds) > 1:
        raise InputError(
            f"This agent holds the seeds {agent.seeds}, and a robot runs one policy. "
            f"Choose it with agent.select({agent.seeds[0]})."
        )
    return agent.seeds[0]

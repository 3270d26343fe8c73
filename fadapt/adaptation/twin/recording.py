"""Logging a robot as its user could: through `reset` and `step`, and nothing else."""

import gymnasium as gym
import numpy as np

from fadapt.adaptation.diagnosis.episodes import Episode
from fadapt.adaptation.diagnosis.recording import record
from fadapt.adaptation.given import only_seed
from fadapt.agents.base import Agent

NOISE = 0.1  # of the actions, scaled to [-1, 1]: a motor that the policy rests would tell nothing
_STREAM = 2  # training and pre-training have 0 and 1


def record_robot(agent: Agent, env: gym.Env, steps: int) -> list[Episode]:
    """The observations and actions of `steps` steps of the policy, with a little noise."""
    rng, spaces = np.random.default_rng([only_seed(agent.seeds), _STREAM]), agent.spaces
    spread = NOISE * np.subtract(spaces.high, spaces.low).reshape(spaces.action_shape) / 2
    first = int(rng.integers(2**31, 2**32))  # beyond any evaluation seed
    return record(lambda obs: rng.normal(agent.predict(obs), spread), env, steps, first)

"""How many steps a recovery takes, unless the user says. No torch here."""

from dataclasses import replace

from fadapt.agents.configs import AgentConfig
from fadapt.envs.spaces import Spaces

REAL_STEPS = 250  # five seconds at 50 Hz


def simulated_steps(config: AgentConfig, spaces: Spaces, copies: int) -> int:
    """As many as the algorithm takes to learn the task on one kind of robot."""
    return config.budget(replace(spaces, copies=copies, random_faults=False))

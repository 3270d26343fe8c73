"""How many steps a recovery takes, unless the user says. No torch here."""

from dataclasses import replace

from fadapt.agents.configs import AgentConfig
from fadapt.agents.rule import PARALLEL
from fadapt.envs.spaces import Spaces

REAL_STEPS = 250  # five seconds at 50 Hz


def simulated_steps(config: AgentConfig, spaces: Spaces, copies: int) -> int:
    """As many as learning the task takes, or two thirds of the large budgets of many copies."""
    steps = config.budget(replace(spaces, copies=copies, random_faults=False))
    return steps * 2 // 3 if copies >= PARALLEL else steps

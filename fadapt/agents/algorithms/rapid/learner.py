"""What Rapid asks of each way of learning a policy inside its model."""

from abc import ABC, abstractmethod

from torch import Tensor

from fadapt.agents.algorithms.rapid.delays import Delays
from fadapt.agents.algorithms.rapid.dynamics import Dynamics
from fadapt.agents.algorithms.rapid.rewards import RewardModel
from fadapt.agents.buffers import Transitions
from fadapt.agents.detection.agent import DetectingAgent
from fadapt.nn import Group, State


class Learner(Group, ABC):
    """A policy on standardised states, and whatever trains it."""

    longest_delay = 0
    """Up to how many steps late it can imagine its commands to arrive."""

    def __init__(
        self, agent: DetectingAgent, dynamics: Dynamics, rewards: RewardModel, delays: Delays
    ) -> None:
        self._dynamics, self._rewards, self._delays = dynamics, rewards, delays
        self._visible = agent.visible
        self.build(agent)

    @abstractmethod
    def build(self, agent: DetectingAgent) -> None:
        """Create networks and optimisers as attributes."""

    @abstractmethod
    def outputs(self, state: Tensor) -> Tensor:
        """The actions, before tanh."""

    @abstractmethod
    def improve(self, agent: DetectingAgent) -> State:
        """One update. Returns values to log."""

    def observe(self, step: Transitions) -> None:
        """Take note of a real transition of each seed and copy."""

    def revise(self, before: Transitions, after: Transitions) -> None:
        """Some transitions that it has observed have been corrected."""

    def end_episode(self) -> None:
        """The next transitions begin new episodes."""

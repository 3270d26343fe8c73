"""What agents with a dynamics model share: they watch its errors for a change in the robot."""

from abc import abstractmethod

import torch
from torch import Tensor

from fadapt.agents.buffers import Transitions
from fadapt.agents.detection.cusum import BLOCK, Detector
from fadapt.agents.detection.error_model import ErrorModel
from fadapt.agents.replay import ReplayAgent
from fadapt.agents.rule import LONG
from fadapt.nn import captured

ERROR_BATCH = 128
OFTEN = 0.15  # a share of the steps
OPENING = 150  # steps, in which an episode is still on known ground


class DetectingAgent(ReplayAgent):
    model_part = "weights"

    def build(self) -> None:
        super().build()
        self.detector, self.error_model = (
            Detector(self, self.model_part),
            ErrorModel(self, self.model_part),
        )
        self._now = torch.zeros((), dtype=torch.long, device=self.device)

    @abstractmethod
    def prediction_errors(self, batch: Transitions) -> Tensor:
        """The model's standardised error for each entry of the observation."""

    def trust(self) -> Tensor:
        """For each seed, near 0 at a change, and back at 1 after `recovery_steps` more steps."""
        return (self.detector.since.value / self.config.recovery_steps).clamp(max=1)

    def begin(self, budget: int) -> None:
        super().begin(budget)
        self.detector.alarms.value.zero_()

    def observe(self, step: Transitions) -> None:
        super().observe(step)
        modelled = self.warm and not self.normaliser.empty
        if self.config.detect_faults and modelled and self.passed(self.rounded_up(BLOCK)):
            self._now.fill_(self.step)
            self.metrics["prediction_error"], since = self._watch()
            if since.any():
                self.respond(since)

    def respond(self, since: Tensor) -> None:
        """Each seed's robot changed `since` steps ago, unless that is 0. It is `(seeds, 1)`."""
        self.detector.restart(since, self.buffer)

    @captured
    def _watch(self) -> tuple[Tensor, Tensor]:
        ages = torch.arange(self.rounded_up(BLOCK), device=self.device)
        latest = self.buffer.back(ages % self.buffer.size())
        sample = self.buffer.sample(ERROR_BATCH, self.rng)
        with torch.no_grad():
            errors, known_errors = self.prediction_errors(latest), self.prediction_errors(sample)
        sizes = self.error_model.discount(latest, errors)
        sizes = torch.where(self._comes_and_goes(sample), self.detector.usual.value.exp(), sizes)
        since = self.detector.watch(sizes, self._now, self._is_far_into_episode())
        self.error_model.fit(sample, known_errors, self.detector.pace())
        return errors.abs().mean((1, 2)), since

    def _comes_and_goes(self, sample: Transitions) -> Tensor:
        """The readings that are often exactly zero, and not always, such as contact forces.

        Their errors come in bursts on a healthy robot too, so they are no evidence.
        """
        zeros = (sample.obs == 0).float().mean(1, keepdim=True)
        return (zeros > OFTEN) & (self.normaliser.spread > 0)

    def _is_far_into_episode(self) -> Tensor | bool:
        """Never where episodes are so long, or endless, that the next is not worth waiting for."""
        if not OPENING < (self.spaces.episode_steps or 0) <= LONG or self.copies > 1:
            return False
        ages = torch.arange(OPENING, device=self.device) % self.buffer.size()
        return self.buffer.back(ages).ended.amax(1, keepdim=True) == 0

    def alarms(self) -> list[list[int]] | None:
        if not self.config.detect_faults:
            return None
        return [[step for step in steps if step] for steps in self.detector.alarms.value.tolist()]

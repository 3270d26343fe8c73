"""Noticing that the robot has changed, from a dynamics model's prediction errors."""

import torch
from torch import Tensor

from fadapt.agents.base import Agent
from fadapt.agents.buffers import Buffer
from fadapt.nn import Group, Variable

BLOCK = 10  # steps between looks
MEMORY = 100  # looks over which the usual error is averaged
CREEP = 0.002  # how fast the usual log-error may rise, so that it does not follow wear
CALM = 3.0  # standard deviations: a larger log-error says nothing of the usual spread
NEVER = 1e12  # steps since a change, if there has been none
MOST_ALARMS = 256  # whose steps are kept
SOONEST, LATEST = 5, 50  # looks after an alarm, between which more evidence confirms it
HELD = 3  # looks after an alarm, at which that count stops until another episode begins

# (slack, cap, threshold) in standard deviations.
TESTS = (
    (1.5, 4.0, 10.5),  # lasting errors
    (4.0, 20.0, 14.0),  # large errors that come and go, as at a new joint limit
    (0.75, 3.0, 40.0),  # small errors
)
LARGE = 1  # the place of the test for large errors


class Detector(Group):
    """CUSUM tests (Page, 1954) on the log-error of each observation entry, seed by seed.

    An alarm alone changes nothing, so a false one does no harm and leaves the tests as sharp as
    before. It is confirmed if they fire again a little later. What the detector knows is the usual
    error of one model, so it is kept in the same `part` as that model.
    """

    def __init__(self, agent: Agent, part: str) -> None:
        def tracked(*shape: int) -> Variable:
            return Variable(agent.zeros(*shape), part)

        self._config = agent.config
        size, tests = agent.obs_size, len(TESTS)
        self.looks = tracked(1, 1)
        self.mean, self.usual, self.variance = tracked(1, size), tracked(1, size), tracked(1, size)
        self.evidence, self.run = tracked(tests, size), tracked(tests, size)
        self.since = Variable(agent.zeros(1) + NEVER, part)  # steps since the last change
        self._waited = Variable(agent.zeros(1) + NEVER, part)  # looks since the last alarm
        self.alarms = Variable(agent.zeros(MOST_ALARMS).long(), "episode")
        self._count = torch.arange(MOST_ALARMS, device=agent.device)
        self._tests = torch.tensor(TESTS, device=agent.device).T[..., None]

    def has_fired(self) -> Tensor:
        """1 for each seed whose robot has ever changed, as `(seeds, 1, 1)`."""
        return (self.since.value < NEVER / 2).float()[..., None]

    def pace(self) -> Tensor:
        """1, or 0 while a seed's fresh alarm awaits confirmation, as `(seeds, 1)`.

        The models that are watched must pause then, or they would learn the evidence away.
        """
        return ((self._waited.value >= 2 * SOONEST) | self._is_relearning()).float()

    def _is_relearning(self) -> Tensor:
        """Soon after a change, a model has spells of larger errors that are no further change."""
        return self.since.value < 2 * self._config.detection_settling

    def watch(self, sizes: Tensor, step: Tensor, far_in: Tensor | bool = False) -> Tensor:
        """Look at the `sizes` of the latest errors, which are `(seeds, steps, size)`.

        A seed that is `far_in` to an episode may have got into a pose that its model has never
        seen, and stay there. So its alarm waits for the next episode, which starts on known ground.

        Returns the steps since a change that this look confirms, or else 0, as `(seeds, 1)`.
        """
        evidence, run, (slack, cap, threshold) = self.evidence.value, self.run.value, self._tests
        steps, waited = sizes.shape[1], self._waited.value
        self.since.value += steps
        waited += ~((waited == HELD) & far_in)

        z_score = self._z_score(sizes.mean(1, keepdim=True).log(), steps)
        evidence.add_(z_score.minimum(cap) - slack).clamp_(min=0)
        run.add_(1).mul_(evidence > 0)  # looks since the evidence began to mount
        shortest = torch.where(evidence > threshold, run, NEVER).flatten(1).amin(1, keepdim=True)
        fired = shortest < NEVER / 2
        is_gross = ((evidence > threshold) & (run >= SOONEST))[:, LARGE].any(1, keepdim=True)
        evidence.mul_(~fired[..., None])

        is_news = fired & (shortest <= waited)  # and not more of what raised the last alarm
        free = self._count == (self.alarms.value > 0).sum(1, keepdim=True)
        self.alarms.value.add_(free * is_news * step)
        waited.mul_(~fired | (waited <= LATEST))
        confirmed = fired & (waited >= SOONEST) & (is_gross | ~self._is_relearning())
        waited.masked_fill_(confirmed, LATEST)  # nothing is left to confirm
        for stale in run, self.looks.value:
            stale.mul_(~confirmed[..., None])
        # The run's first look may straddle the change, so it does not count.
        return (confirmed * steps * (shortest - 1).clamp(min=1)).long()

    def _z_score(self, level: Tensor, steps: int) -> Tensor:
        """How unusual each log-error is. It also counts towards what is usual."""
        looks, mean, usual, variance = (
            v.value for v in (self.looks, self.mean, self.usual, self.variance)
        )
        known = (looks * steps / self._config.detection_settling).clamp(max=1)
        settled = known == 1
        z_score = (level - usual) / variance.sqrt().clamp(min=self._config.detection_floor)
        # A new model is not tested until it has settled. After a change it is, more leniently.
        has_alarmed = self._waited.value[..., None] < NEVER / 2
        z_score *= torch.where(has_alarmed, known.sqrt(), settled)

        looks += 1
        rate, calm = 1 / looks.clamp(max=MEMORY), z_score < CALM
        variance.lerp_((level - mean).square() * (1 - rate), rate * calm)
        mean.lerp_(level, rate * (settled | calm))
        usual.copy_(torch.where(settled, mean.minimum(usual + CREEP), mean))
        return z_score

    def restart(self, since: Tensor, buffer: Buffer) -> None:
        """Where `since` is not 0, start a recovery without the older transitions."""
        changed = since > 0
        buffer.forget(changed, since)
        self.since.value.copy_(torch.where(changed, since, self.since.value))

"""Faults of the signals alone: sensors that are off by a constant, and commands that are late.

The robot is still the one that the model knows. So such a fault is measured against the model and
undone in every transition, and nothing that has been learned is lost.
"""

import torch
from torch import Tensor

from fadapt.agents.algorithms.rapid.delays import Delays
from fadapt.agents.algorithms.rapid.dynamics import Dynamics
from fadapt.agents.algorithms.rapid.rewards import RewardModel
from fadapt.agents.buffers import Buffer, Transitions
from fadapt.agents.detection.agent import DetectingAgent
from fadapt.nn import Group, Variable, full_precision

FEWEST, MOST = 50, 128  # transitions from which a fault is measured
# The most of the misfit that a correction may leave. Offsets can mimic other faults in part.
LEFT_BY_DELAYS, LEFT_BY_OFFSETS = 0.7, 0.5
ROUNDS = 8  # of Gauss-Newton
NUDGE = 0.01  # standard deviations, for finite differences
SPARSITY = 0.02  # the weight of the belief that most sensors are sound


class Calibration(Group):
    """Turns readings and commands into the states and actions that the robot really had.

    Hypotheses about a fault lie along axis 1 of a tensor, and transitions along axis 2.
    """

    def __init__(
        self, agent: DetectingAgent, dynamics: Dynamics, rewards: RewardModel, delays: Delays
    ) -> None:
        self._dynamics, self._rewards, self._delays = dynamics, rewards, delays
        self._states, self._detector = agent.normaliser, agent.detector
        self.offsets = Variable(agent.zeros(1, agent.obs_size))
        self.commands = agent.per_copy(delays.longest + 1, agent.action_size)  # the latest first
        sizes = agent.obs_size, (delays.longest + 1) * agent.action_size
        self.raw = Buffer(len(agent.seeds), MOST, *sizes, agent.device)  # `commands` as actions
        self.raw.part = "episode"

    def observe(self, step: Transitions) -> Transitions:
        """`step`, corrected."""
        commands = self.commands.value
        commands.copy_(torch.cat([step.action[:, :, None], commands[:, :, :-1]], 2))
        raw = _joined(step.obs, step.next_obs, commands.flatten(2), step)
        commands.mul_(1 - step.ended[..., None, None])
        self.raw.add(raw)
        return self._corrected(raw)

    def end_episode(self) -> None:
        self.commands.value.zero_()

    @torch.no_grad()
    @full_precision()
    def explain(self, since: Tensor, buffer: Buffer) -> tuple[Tensor, Transitions]:
        """Look for a fault of the signals that began `since` steps ago, and adopt it if it fits.

        Returns the seeds for which one did, and the buffer's latest rows as they should now be.
        """
        count = min(len(self.raw), len(buffer))
        raw, stored = self.raw.latest(count), buffer.latest(count)
        ages = torch.arange(count - 1, -1, -1, device=since.device)
        used = since.clamp(min=FEWEST, max=count)
        weights, enough = ((ages < used) / used)[:, None], (since > 0) & (used >= FEWEST)

        def misfit() -> Tensor:
            return (weights * _misfit(self._errors(self._corrected(raw).rows[:, None]))).sum(2)

        explained = torch.zeros_like(enough)
        for variable, fit, most_left in (
            (self._delays, self._fit_delays, LEFT_BY_DELAYS),
            (self.offsets, self._fit_offsets, LEFT_BY_OFFSETS),
        ):
            earlier, bar = variable.value.clone(), most_left * misfit()
            variable.value.copy_(fit(raw, weights))
            fits = enough & (misfit() < bar)
            variable.value.copy_(torch.where(fits[..., None], variable.value, earlier))
            variable.refresh()
            explained |= fits

        # The change may fall anywhere among the rows, or between a row's two readings.
        fixed = self._corrected(raw)
        after = _joined(fixed.obs, fixed.next_obs, fixed.action, stored)
        halfway = _joined(stored.obs, fixed.next_obs, fixed.action, stored)
        versions = torch.stack([stored.rows, after.rows, halfway.rows], 1)
        best = (explained * _misfit(self._errors(versions)).argmin(1))[:, None, :, None]
        return explained, Transitions(versions.take_along_dim(best, 1)[:, 0], raw.obs_size)

    def _corrected(
        self, raw: Transitions, *, offsets: Tensor | None = None, delays: Tensor | None = None
    ) -> Transitions:
        offsets = self.offsets.value if offsets is None else offsets
        delays = self._delays.value if delays is None else delays
        commands = raw.action.unflatten(2, (-1, delays.shape[-1]))
        action = commands.take_along_dim(delays[:, None], 2)[:, :, 0]
        return _joined(raw.obs - offsets, raw.next_obs - offsets, action, raw)

    def _fit_delays(self, raw: Transitions, weights: Tensor) -> Tensor:
        """The best delay for all motors together, and then for each in turn."""
        best, size = self._delays.value, self.commands.value.shape[-1]
        choices = torch.arange(self.commands.value.shape[2], device=best.device)[:, None]
        alone = torch.eye(size, dtype=torch.bool, device=best.device)
        for motors in (alone.any(0), *alone):
            tried = torch.where(motors, choices, best)
            versions = [self._corrected(raw, delays=each).rows for each in tried.split(1, 1)]
            best = _best(tried, _misfit(self._errors(torch.stack(versions, 1))), weights)
        return best

    def _fit_offsets(self, raw: Transitions, weights: Tensor) -> Tensor:
        """Gauss-Newton on the model's errors, in standard deviations of each reading."""
        mean, std, spread = self._states.mean, self._states.std, self._states.spread
        nudges = NUDGE * torch.eye(raw.obs_size, device=std.device)
        evident = (spread != std) * (weights @ raw.next_obs - mean)  # where a reading is constant

        def errors_at(offsets: Tensor) -> Tensor:
            in_units = (evident + offsets * spread).split(1, 1)
            versions = [self._corrected(raw, offsets=each).rows for each in in_units]
            return self._errors(torch.stack(versions, 1))

        def linearised(offsets: Tensor) -> tuple[Tensor, Tensor, Tensor]:
            errors = errors_at(offsets)
            slopes = (errors_at(offsets + nudges) - errors) / NUDGE
            weighted = slopes * weights[..., None] / (1 + errors.square())
            return errors.flatten(2), slopes.flatten(2), weighted.flatten(2)

        # First each sensor alone: one can stand in for another well enough to trap a joint search.
        tried = (self.offsets.value / std).repeat(1, raw.obs_size, 1)
        for _ in range(ROUNDS):
            errors, slopes, weighted = linearised(tried)
            curvature = (weighted * slopes).sum(2) + SPARSITY
            tried -= ((weighted * errors).sum(2) / curvature).diag_embed()
        offsets = _best(tried, _misfit(errors_at(tried)), weights)

        # Then all together, with a pull to 0 that comes to spare large offsets.
        for done in range(1, ROUNDS + 1):
            errors, slopes, weighted = linearised(offsets)
            pull = SPARSITY / (offsets.abs() + 0.5**done).square()
            curvature = weighted @ slopes.mT + pull[:, 0].diag_embed()
            gradient = (weighted * errors).sum(2) + (pull * offsets)[:, 0]
            offsets = offsets - torch.linalg.solve_ex(curvature, gradient).result[:, None]
        return evident + offsets * spread

    def _errors(self, rows: Tensor) -> Tensor:
        """The errors in the next state and in the reward, over their usual sizes."""
        usual = self._detector.usual.value.exp()
        batch = Transitions(rows.flatten(1, 2), usual.shape[-1])
        state = self._dynamics.errors(batch, slow=True) / usual
        reward = self._rewards.errors(batch) / usual.mean(2, keepdim=True)
        return torch.cat([state, reward], 2).unflatten(1, rows.shape[1:3])


def _misfit(errors: Tensor) -> Tensor:
    """Of each row: Cauchy's negative log-likelihood, which a few impacts do not dominate."""
    return errors.square().log1p().sum(-1)


def _best(hypotheses: Tensor, misfits: Tensor, weights: Tensor) -> Tensor:
    return hypotheses.take_along_dim((weights * misfits).sum(2, True).argmin(1, True), 1)


def _joined(obs: Tensor, next_obs: Tensor, action: Tensor, rest: Transitions) -> Transitions:
    return Transitions(torch.cat([obs, next_obs, action, rest.rows[..., -3:]], -1), rest.obs_size)

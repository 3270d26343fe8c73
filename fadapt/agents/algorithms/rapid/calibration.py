"""Faults of the signals alone: readings that are off by a constant, and late or reversed commands.

The robot is still the one that the model knows. So such a fault is measured against the model and
undone in every transition, and nothing that has been learned is lost.
"""

from itertools import product

import torch
from torch import Tensor

from fadapt.agents.algorithms.rapid.delays import Delays
from fadapt.agents.algorithms.rapid.dynamics import Dynamics
from fadapt.agents.algorithms.rapid.rewards import RewardModel
from fadapt.agents.buffers import Buffer, Transitions
from fadapt.agents.detection.agent import DetectingAgent
from fadapt.nn import Group, Variable, full_precision

FEWEST, MOST = 50, 128  # transitions from which a fault is measured
CLEARLY, WHOLLY = 0.8, 0.5  # shares of the misfit that a correction may leave
ROUNDS = 8  # of Gauss-Newton
NUDGE = 0.01  # standard deviations, for finite differences
SPARSITY = 0.02  # the weight of the belief that most sensors are sound

Trial = dict[Variable, Tensor]
"""Other values for some of the faults' variables, with one hypothesis for each row of axis 1."""


class Calibration(Group):
    """Turns readings and commands into the states and actions that the robot really had."""

    def __init__(
        self, agent: DetectingAgent, dynamics: Dynamics, rewards: RewardModel, delays: Delays
    ) -> None:
        self._dynamics, self._rewards, self._delays = dynamics, rewards, delays
        self._states, self._detector = agent.normaliser, agent.detector
        self.offsets = Variable(agent.zeros(1, agent.obs_size))
        self.signs = Variable(agent.zeros(1, agent.action_size) + 1)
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

        Returns the seeds whose change that explains wholly, and the buffer's latest rows as they
        should now be.
        """
        count = min(len(self.raw), len(buffer))
        raw, stored = self.raw.latest(count), buffer.latest(count)
        ages = torch.arange(count - 1, -1, -1, device=since.device)
        used = since.clamp(min=FEWEST, max=count)
        weights, enough = ((ages < used) / used)[:, None], (since > 0) & (used >= FEWEST)

        def misfit(trial: Trial) -> Tensor:
            return (weights * _misfit(self._errors_with(trial, raw))).sum(2)

        at_first = left = misfit({self.signs: self.signs.value})
        # Offsets can mimic other faults in part, so more is asked of them.
        for fit, share in (self._fit_motors, CLEARLY), (self._fit_offsets, WHOLLY):
            found = fit(raw, weights)
            fits = enough & ((with_found := misfit(found)) < share * left)
            left = torch.where(fits, with_found, left)
            for variable, value in found.items():
                variable.value.copy_(torch.where(fits[..., None], value, variable.value))
                variable.refresh()

        rows = torch.where((left < at_first)[..., None], self._revised(raw, stored), stored.rows)
        return left < WHOLLY * at_first, Transitions(rows, raw.obs_size)

    def _revised(self, raw: Transitions, stored: Transitions) -> Tensor:
        """The `stored` rows, corrected from where the change fits best, even in mid-transition."""
        fixed = self._corrected(raw)
        halfway = _joined(stored.obs, fixed.next_obs, fixed.action, stored).rows
        wholly = _joined(fixed.obs, fixed.next_obs, fixed.action, stored).rows
        versions = torch.stack([stored.rows, halfway, wholly], 1)
        before, during, after = _misfit(self._errors(versions)).unbind(1)
        costs = (before - after).cumsum(1) - before + during.minimum(after)
        late = torch.arange(costs.shape[1], device=costs.device) - costs.argmin(1, keepdim=True)
        straddles = (late == 0) & (during < after)
        rows = torch.where((late < 0)[..., None], stored.rows, wholly)
        return torch.where(straddles[..., None], halfway, rows)

    def _corrected(self, raw: Transitions, trial: Trial | None = None) -> Transitions:
        """By the faults that have been found, or by those on `trial` in their place."""
        offsets, signs, delays = (
            (trial or {}).get(each, each.value) for each in (self.offsets, self.signs, self._delays)
        )
        commands = raw.action.unflatten(2, (-1, delays.shape[-1]))
        action = signs * commands.take_along_dim(delays[:, None], 2)[:, :, 0]
        return _joined(raw.obs - offsets, raw.next_obs - offsets, action, raw)

    def _fit_motors(self, raw: Transitions, weights: Tensor) -> Trial:
        """The best sign and delay for all motors together, and then for each in turn."""
        signs, delays = self.signs, self._delays
        pairs = product((1, -1), range(delays.longest + 1))
        choices = delays.value.new_tensor([*pairs]).T[..., None]
        best: Trial = {signs: signs.value, delays: delays.value}
        alone = torch.eye(signs.value.shape[-1], dtype=torch.bool, device=weights.device)
        for motors in (alone.any(0), *alone):
            trial = {v: torch.where(motors, c, best[v]) for v, c in zip(best, choices, strict=True)}
            best = self._best(trial, raw, weights)
        return best

    def _fit_offsets(self, raw: Transitions, weights: Tensor) -> Trial:
        """Gauss-Newton on the model's errors, in standard deviations of each reading."""
        mean, std, spread = self._states.mean, self._states.std, self._states.spread
        nudges = NUDGE * torch.eye(raw.obs_size, device=std.device)
        evident = (spread != std) * (weights @ raw.next_obs - mean)  # where a reading is constant

        def trial(offsets: Tensor) -> Trial:
            return {self.offsets: evident + offsets * spread}

        def linearised(offsets: Tensor) -> tuple[Tensor, Tensor, Tensor]:
            errors = self._errors_with(trial(offsets), raw)
            slopes = (self._errors_with(trial(offsets + nudges), raw) - errors) / NUDGE
            weighted = slopes * weights[..., None] / (1 + errors.square())
            return errors.flatten(2), slopes.flatten(2), weighted.flatten(2)

        # First each sensor alone: one can stand in for another well enough to trap a joint search.
        tried = (self.offsets.value / std).repeat(1, raw.obs_size, 1)
        for _ in range(ROUNDS):
            errors, slopes, weighted = linearised(tried)
            curvature = (weighted * slopes).sum(2) + SPARSITY
            tried -= ((weighted * errors).sum(2) / curvature).diag_embed()
        offsets = self._best(trial(tried), raw, weights)[self.offsets] / std

        # Then all together, with a pull to 0 that comes to spare large offsets.
        for done in range(1, ROUNDS + 1):
            errors, slopes, weighted = linearised(offsets)
            pull = SPARSITY / (offsets.abs() + 0.5**done).square()
            curvature = weighted @ slopes.mT + pull[:, 0].diag_embed()
            gradient = (weighted * errors).sum(2) + (pull * offsets)[:, 0]
            offsets = offsets - torch.linalg.solve_ex(curvature, gradient).result[:, None]
        return trial(offsets)

    def _best(self, trial: Trial, raw: Transitions, weights: Tensor) -> Trial:
        misfits = (weights * _misfit(self._errors_with(trial, raw))).sum(2, keepdim=True)
        index = misfits.argmin(1, keepdim=True)
        return {variable: values.take_along_dim(index, 1) for variable, values in trial.items()}

    def _errors_with(self, trial: Trial, raw: Transitions) -> Tensor:
        hypotheses = zip(*(values.split(1, 1) for values in trial.values()), strict=True)
        versions = [self._corrected(raw, dict(zip(trial, h, strict=True))).rows for h in hypotheses]
        return self._errors(torch.stack(versions, 1))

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


def _joined(obs: Tensor, next_obs: Tensor, action: Tensor, rest: Transitions) -> Transitions:
    return Transitions(torch.cat([obs, next_obs, action, rest.rows[..., -3:]], -1), rest.obs_size)

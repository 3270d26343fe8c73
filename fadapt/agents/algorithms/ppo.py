"""PPO: Schulman et al., "Proximal policy optimization algorithms" (2017), with GAE (2016)."""

import math

import torch
from einops import rearrange
from torch import Tensor
from torch.nn.functional import pad

from fadapt.agents.algorithms.configs import PPOConfig
from fadapt.agents.algorithms.estimation import FaultEstimator
from fadapt.agents.base import Agent
from fadapt.agents.buffers import Buffer, Transitions
from fadapt.agents.returns import discounted_sums
from fadapt.envs.spaces import CLOCK
from fadapt.nn import Normaliser, State, Variable, captured

ESTIMATOR_BATCH = 512


class PPO(Agent):
    """A Gaussian policy, improved on each fresh rollout within a clipped probability ratio.

    Where the critic sees privileged observations, an estimator learns to tell them from what the
    actor sees, and the actor is given its estimates (Ji et al., 2022).
    """

    name = "ppo"
    Config = PPOConfig
    config: PPOConfig

    def build(self) -> None:
        config, size = self.config, self.action_size
        # Actor and critic are separate networks of one shape, so they run as one product.
        self.networks = self.mlp(self.obs_size, size, members=2, layer_norm=config.layer_norm)
        self._actor, self._critic = map(self.networks.member, (0, 1))  # views, to run one alone
        self._initialise_orthogonally()
        self.log_std = Variable(
            (self.zeros(1, size) + math.log(config.initial_std)).requires_grad_()
        )
        options = {"eps": 1e-5} if config.optimiser == "adam" else {}
        self.optimiser = self.optimiser_for(
            self.networks, self.log_std, max_norm=config.max_grad_norm, **options
        )
        self._build_estimators()
        self.return_scale = Normaliser(len(self.seeds), 1, self.device, noise=0)
        self._pace = self.zeros(1) + 1  # 0 for a seed that `target_kl` has stopped
        self._new_rollout()

    def _build_estimators(self) -> None:
        """A terminal reward's clock comes last, and is left out: no reading could tell it."""
        config, spaces, networks = self.config, self.spaces, []
        self._hidden_size = sum(n for name, n in spaces.privileged.items() if name != CLOCK)
        self.estimator = self.fault_estimator = None
        size = self._hidden_size if config.estimator is not None else 0
        if size and config.fault_estimator is not None and spaces.motor_columns:
            self.fault_estimator = FaultEstimator(self, config.fault_estimator)
            networks, size = [self.fault_estimator.network], size - self.fault_estimator.size
        if size:
            self.estimator = self.mlp(self.actor_size, size, config.estimator, output_scale=0.1)
            options = {"lr": config.estimator_lr}
            self.estimator_optimiser = self.optimiser_for(self.estimator, *networks, **options)

    def _initialise_orthogonally(self) -> None:
        """Gain √2 in hidden layers, 0.01 for the actor's output and 1 for the critic's."""
        tensors = list(self.networks.state().values())
        for weight, bias in zip(tensors[::2], tensors[1::2], strict=True):
            draw = self.initial_rng.normal(*weight.shape[1:])
            left, _, right = torch.linalg.svd(draw, full_matrices=False)
            weight.copy_(left @ right * (1 if weight is tensors[-2] else math.sqrt(2)))
            bias.zero_()
        tensors[-2][:, 0] *= 0.01
        self.networks.refresh()

    def _new_rollout(self) -> None:
        config, sizes = self.config, (self.obs_size, self.action_size)
        least = config.least_horizon * self.copies if self.copies > 1 else 0
        length = self.rounded_up(max(config.rollout, least))
        self.rollout = Buffer(len(self.seeds), length, *sizes, self.device)
        self.rollout.begin(self.copies)

    # Acting.

    def _actors_view(self, scaled_obs: Tensor) -> Tensor:
        """With estimates, or else zeros, in place of the privileged entries."""
        if not self.spaces.privileged:
            return scaled_obs
        seen = self.visible(scaled_obs)
        if self.estimator:
            harm = [self.fault_estimator(seen)] if self.fault_estimator else []
            seen = torch.cat([seen, self.estimator(seen, frozen=True), *harm], -1)
        return pad(seen, (0, self.obs_size - seen.shape[-1]))

    def _mean(self, obs: Tensor) -> Tensor:
        return self._actor(self._actors_view(self.scaled(obs)))

    def policy(self, obs: Tensor) -> Tensor:
        return self._mean(obs).clamp(-1, 1)

    @captured
    def explore(self, obs: Tensor) -> Tensor:
        """The ratio needs the draw itself, so it is clipped only on its way to the robot."""
        noise = self.action_rng.normal(obs.shape[1], self.action_size)
        return self._mean(obs).addcmul(self.log_std.value.exp(), noise)

    # Learning.

    def begin(self, budget: int) -> None:
        super().begin(budget)
        self._new_rollout()

    def end_episode(self) -> None:
        self.rollout.end_episodes()

    @torch.no_grad()
    def explore_afresh(self) -> None:
        self.log_std.value.clamp_(min=math.log(self.config.initial_std / 2))

    def observe(self, step: Transitions) -> None:
        self.rollout.add(step)
        if self.rollout.added == self.rollout.capacity or self.step == self.budget:
            self._learn(self.rollout.added)
            self.rollout.clear()

    def _learn(self, count: int) -> None:
        config, steps = self.config, self.rollout.latest(count)
        self.decay_lr(self.step - count)
        table = self._table(steps)
        self._pace.fill_(1)
        for _ in range(config.epochs):
            for batch in self._batches(table, config.batch_size):
                self.metrics["loss"] = self._update(batch)
        self.metrics |= self._diagnostics(table[:, : config.batch_size * self.copies])
        for batch in self._batches(steps.obs, ESTIMATOR_BATCH) if self.estimator else ():
            self.metrics["estimator_loss"] = self._update_estimator(batch)
        if self.step < self.budget:  # only now, so that the rollout was on-policy; never last
            self.normaliser.update(steps.obs)

    def _batches(self, table: Tensor, size: int) -> tuple[Tensor, ...]:
        """Shuffled, and even in size: a tiny last one does harm."""
        count = table.shape[1]
        orders = self.rng.uniform(count).argsort()
        shuffled = [rows.index_select(0, order) for rows, order in zip(table, orders, strict=True)]
        return torch.stack(shuffled).tensor_split(max(round(count / size), 1), 1)

    def _mean_and_value(self, scaled_obs: Tensor, estimates: Tensor) -> tuple[Tensor, Tensor]:
        inputs = scaled_obs
        if self.spaces.privileged:
            inputs = torch.stack([torch.cat([self.visible(inputs), estimates], -1), inputs], 1)
        mean, critic = self.networks(inputs).unbind(1)
        return mean, critic[..., 0]

    def _log_density(self, action: Tensor, mean: Tensor) -> Tensor:
        """Up to a constant, which cancels in the ratio."""
        log_std = self.log_std.value
        return -torch.add(log_std, ((action - mean) / log_std.exp()).square(), alpha=0.5).sum(-1)

    def _sums(self, terms: Tensor, carry: Tensor) -> Tensor:
        """Discounted sums along each copy's own steps."""
        series = (
            rearrange(x, "seed (t copy) -> seed t copy", copy=self.copies) for x in (terms, carry)
        )
        return discounted_sums(*series).flatten(1)

    @torch.no_grad()
    def _table(self, steps: Transitions) -> Tensor:
        """For each step: observation, estimates, action, log-density, value, advantage, return."""
        config, goes_on, obs = self.config, 1 - steps.ended, self.scaled(steps.obs)
        if config.normalise_reward:
            returns = self._sums(steps.reward, config.discount * goes_on)
            self.return_scale.update(returns[..., None])
            steps.reward.div_(self.return_scale.std[..., 0])
        seen = self._actors_view(obs)
        mean, value = self._actor(seen), self._critic(obs)[..., 0]
        next_value = self._critic(self.scaled(steps.next_obs))[..., 0]
        td_error = steps.bootstrap(next_value, config.discount) - value
        advantage = self._sums(td_error, config.discount * config.gae_lambda * goes_on)
        columns = [self._log_density(steps.action, mean), value, advantage, advantage + value]
        estimates = seen[..., self.actor_size :]
        return torch.cat([obs, estimates, steps.action, torch.stack(columns, -1)], -1)

    def _compare(self, batch: Tensor) -> tuple[Tensor, ...]:
        """The log of the probability ratio and the value now, then the table's last columns."""
        sizes = [self.obs_size, self.obs_size - self.actor_size, self.action_size, 4]
        obs, estimates, action, rest = batch.split_with_sizes(sizes, -1)
        old_log_density, *columns = rest.unbind(-1)
        mean, value = self._mean_and_value(obs, estimates)
        return self._log_density(action, mean) - old_log_density, value, *columns

    @captured
    def _update(self, batch: Tensor) -> Tensor:
        config = self.config
        log_ratio, value, old_value, advantage, target = self._compare(batch)
        if advantage.shape[1] > 1:
            advantage = torch.layer_norm(advantage, advantage.shape[1:], eps=1e-16)
        gain = clipped_gain(log_ratio.exp(), advantage, config.clip)
        if config.value_clip is not None:
            value = value.clamp(old_value - config.value_clip, old_value + config.value_clip)
        value_error = (value - target).square()

        loss = (config.value_weight * value_error - gain).mean(1)
        if config.entropy_weight:
            loss = loss - config.entropy_weight * self.log_std.value.sum((1, 2))
        if config.target_kl is None:
            return self.optimiser.minimise(loss)
        self._pace.mul_(_divergence(log_ratio.detach())[:, None] <= config.target_kl)
        return self.optimiser.minimise(loss, self._pace)

    @captured
    def _update_estimator(self, obs: Tensor) -> Tensor:
        assert self.estimator
        scaled, end = self.scaled(obs), self.actor_size + self._hidden_size
        estimates = self.estimator(self.visible(scaled))
        middle = self.actor_size + estimates.shape[-1]
        loss = (estimates - scaled[..., self.actor_size : middle]).square().mean((1, 2))
        if self.fault_estimator:
            loss = loss + self.fault_estimator.loss(scaled, obs[..., middle:end])
        return self.estimator_optimiser.minimise(loss)

    @torch.no_grad()
    def _diagnostics(self, batch: Tensor) -> State:
        log_ratio, value, old_value, advantage, target = self._compare(batch)
        spread = target.var(1, correction=0).clamp(min=1e-12)
        return {
            "approx_kl": _divergence(log_ratio),
            "clip_fraction": (log_ratio.expm1().abs() > self.config.clip).float().mean(1),
            "explained_variance": 1 - advantage.var(1, correction=0) / spread,
            "value_loss": (value - target).square().mean(1),
            "value": old_value.mean(1),
            "std": self.log_std.value.exp().mean((1, 2)),
        }


def clipped_gain(ratio: Tensor, advantage: Tensor, clip: float) -> Tensor:
    """Equation 7: moving the ratio further than `clip` from 1 gains nothing more."""
    return torch.minimum(ratio * advantage, ratio.clamp(1 - clip, 1 + clip) * advantage)


def _divergence(log_ratio: Tensor) -> Tensor:
    """An estimate, never negative, of the KL divergence from the old policy to the new."""
    log_ratio = log_ratio.clamp(max=20)
    return (log_ratio.expm1() - log_ratio).mean(1)

"""SAC: Haarnoja et al., "Soft actor-critic algorithms and applications" (2018)."""

import math

import torch
from torch import Tensor

from fadapt.agents.algorithms.configs import SACConfig
from fadapt.agents.replay import ReplayAgent
from fadapt.agents.squashing import output_penalty, squashed_gaussian
from fadapt.nn import Adam, State, Variable, captured


class SAC(ReplayAgent):
    """A stochastic actor that maximises return and entropy, with twin critics."""

    name = "sac"
    Config = SACConfig
    config: SACConfig

    def build(self) -> None:
        super().build()
        config = self.config
        self.actor = self.mlp(self.actor_size, 2 * self.action_size)
        self.critics = self.critic_network(self.obs_size + self.action_size, members=2)
        self.target_critics = self.critics.target()
        self.log_temperature = Variable(
            (self.zeros(1) + math.log(config.temperature)).requires_grad_()
        )
        self.actor_optimiser = self.optimiser_for(self.actor, lr=config.lr * config.actor_lr_ratio)
        self.critic_optimiser = self.optimiser_for(self.critics)
        self.temperature_optimiser = Adam(self.log_temperature, lr=config.lr)

    def policy(self, obs: Tensor) -> Tensor:
        return self.actor(self.visible(self.scaled(obs)))[..., : self.action_size].tanh()

    @captured
    def perturbed(self, obs: Tensor) -> Tensor:
        noise = self.action_rng.normal(obs.shape[1], self.action_size)
        return squashed_gaussian(self.actor(self.visible(self.scaled(obs))), noise)[0]

    def update(self, number: int) -> State:
        config = self.config
        return self._update(number % config.policy_delay == 0, number % config.target_every == 0)

    @captured
    def _update(self, actor_is_due: bool, targets_are_due: bool) -> State:
        config, batch = self.config, self.sample()
        obs, next_obs = self.scaled(batch.obs), self.scaled(batch.next_obs)
        noise, next_noise = self.rng.normal(2, config.batch_size, self.action_size).unbind(1)

        temperature = self.log_temperature.value.detach().exp()
        if not config.learn_temperature:
            temperature = torch.full_like(temperature, config.temperature)

        with torch.no_grad():
            next_action, log_density = squashed_gaussian(
                self.actor(self.visible(next_obs)), next_noise
            )
            next_q = self.target_critics(next_obs, next_action)[..., 0].amin(1)
            target = batch.bootstrap(next_q - temperature * log_density, config.discount)
        errors = self.fit_loss(self.critics(obs, batch.action), target[:, None, :, None])
        critic_loss = self.critic_optimiser.minimise(errors.mean((1, 2, 3)))
        metrics = {"critic_loss": critic_loss, "q": target.mean(1)}

        if actor_is_due:
            outputs = self.actor(self.visible(obs))
            action, log_density = squashed_gaussian(outputs, noise)
            q = torch.minimum(*self.critics(obs, action, frozen=True)[..., 0].unbind(1))
            loss = (temperature * log_density - q).mean(1)
            if config.action_l2:
                means = outputs[..., : self.action_size]
                loss = loss + output_penalty(means, None, config.action_l2)
            loss = self.actor_optimiser.minimise(loss)
            entropy = -log_density.detach().mean(1)
            metrics |= {"actor_loss": loss, "entropy": entropy, "temperature": temperature[:, 0]}
            if config.learn_temperature:  # the gradient of log(temperature) * (entropy - target)
                excess = entropy - config.entropy_per_action * self.action_size
                self.temperature_optimiser.step([excess[:, None]])
        if targets_are_due:
            self.target_critics.follow(self.critics, config.target_rate)
        return metrics

"""What DDPG and TD3 share: a deterministic actor, explored with additive noise."""

from torch import Tensor

from fadapt.agents.buffers import Transitions
from fadapt.agents.replay import ReplayAgent
from fadapt.agents.squashing import output_penalty
from fadapt.nn import captured


class DeterministicAgent(ReplayAgent):
    def build(self) -> None:
        super().build()
        config = self.config
        self.actor = self.mlp(self.actor_size, self.action_size, output_scale=config.output_scale)
        self.target_actor = self.actor.target()
        self.actor_optimiser = self.optimiser_for(self.actor, lr=config.lr * config.actor_lr_ratio)
        self.drift = self.per_copy(self.action_size)

    def policy(self, obs: Tensor) -> Tensor:
        return self.actor(self.visible(self.scaled(obs))).tanh()

    def actions_and_penalty(self, obs: Tensor) -> tuple[Tensor, Tensor]:
        config, outputs = self.config, self.actor(self.visible(obs))
        return outputs.tanh(), output_penalty(outputs, config.output_limit, config.action_l2)

    @captured
    def perturbed(self, obs: Tensor) -> Tensor:
        noise = self.config.noise_std * self.action_rng.normal(obs.shape[1], self.action_size)
        if self.config.noise == "ou" and obs.shape[1] == self.copies:
            noise += (1 - self.config.ou_theta) * self.drift.value
            self.drift.value.copy_(noise)
        return (self.policy(obs) + noise).clamp(-1, 1)

    def observe(self, step: Transitions) -> None:
        if self.config.noise == "ou":  # each episode's noise starts from zero
            self.drift.value.mul_(1 - step.ended[..., None])
        super().observe(step)

"""A policy that imagines a few steps, with a learned value beyond them.

On a robot with contacts, a model's errors add up within a few steps. So the critics learn mostly
from real transitions, and the actor climbs them through the model (Clavera et al., 2020).
"""

import torch
from torch import Tensor

from fadapt.agents.algorithms.rapid.learner import Learner
from fadapt.agents.detection.agent import DetectingAgent
from fadapt.agents.squashing import output_penalty
from fadapt.nn import State

OUTPUT_LIMIT = 2.0  # beyond this, the actor's output before tanh is penalised


class ActorCritic(Learner):
    """States are standardised, and rewards are in the critics' units."""

    def build(self, agent: DetectingAgent) -> None:
        self.actor = agent.mlp(agent.actor_size, agent.action_size, output_scale=0.1)
        self.critics = agent.critic_network(agent.obs_size + agent.action_size, members=2)
        self.target_critics = self.critics.target()
        self.actor_optimiser = agent.optimiser_for(self.actor)
        self.critic_optimiser = agent.optimiser_for(self.critics)

    def outputs(self, state: Tensor) -> Tensor:
        return self.actor(state)

    def improve(self, agent: DetectingAgent) -> State:
        config, rng, batch = agent.config, agent.rng, agent.sample()
        simulate, wiring = self._dynamics.simulator(), self._dynamics.wiring()[:, 0]
        unit = agent.return_scale.unit if agent.return_scale else 1.0
        reward_unit = self._rewards.rewards.std[..., 0] / unit

        def act(state: Tensor) -> tuple[Tensor, Tensor]:
            outputs = wiring * self.actor(self._visible(state))
            noise = 0.5 * config.noise_std * rng.normal(*outputs.shape[1:])
            return (outputs.tanh() + noise).clamp(-1, 1), outputs

        def imagine(state: Tensor, action: Tensor) -> tuple[Tensor, Tensor, Tensor]:
            reward, survival = self._rewards(state, action)
            next_state = simulate(state[:, None], action[:, None])[:, 0]
            return reward * reward_unit, config.discount * survival, next_state

        # Imagined steps start from states of any age, since a fault outdates only what follows.
        starts = agent.scaled(
            agent.buffer.back(rng.integers(config.rollouts, agent.buffer.size())).obs
        )
        action, outputs = act(starts)
        reward, carry, state = imagine(starts, action)

        # The critics learn from real transitions, and from the first imagined ones.
        with torch.no_grad():
            following = torch.cat([agent.scaled(batch.next_obs), state], 1)
            values = self.target_critics(following, act(following)[0])[..., 0].amin(1)
            real, imagined = values.split([config.batch_size, config.rollouts], 1)
            target = torch.cat(
                [batch.bootstrap(real, config.discount), reward + carry * imagined], 1
            )
            inputs = (
                torch.cat([agent.scaled(batch.obs), starts], 1),
                torch.cat([batch.action, action], 1),
            )
        errors = agent.fit_loss(self.critics(*inputs), target[:, None, :, None])
        critic_loss = self.critic_optimiser.minimise(errors.mean((1, 2, 3)))
        self.target_critics.follow(self.critics, config.critic_rate)

        # The actor climbs the mean of the estimates that imagine 0 to `horizon` steps.
        states, actions, earned, alive = [starts], [action], [0 * reward], [0 * reward + 1]
        for step in range(config.horizon):
            if step:
                reward, carry, state = imagine(states[-1], actions[-1])
            earned.append(earned[-1] + alive[-1] * reward)
            alive.append(alive[-1] * carry)
            states.append(state)
            actions.append(act(state)[0])
        q = self.critics(torch.cat(states, 1), torch.cat(actions, 1), frozen=True)[..., 0].mean(1)
        value = (torch.cat(earned, 1) + torch.cat(alive, 1) * q).mean(1)
        penalty = output_penalty(outputs, OUTPUT_LIMIT, config.action_l2)
        actor_loss = self.actor_optimiser.minimise(penalty - value, agent.trust() ** 4)
        return {"actor_loss": actor_loss, "critic_loss": critic_loss, "q": target.mean(1)}

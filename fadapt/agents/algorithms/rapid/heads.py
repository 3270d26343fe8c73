"""Policies that learn from whole imagined episodes."""

import torch
from einops import rearrange
from torch import Tensor

from fadapt.agents.algorithms.rapid.learner import Learner
from fadapt.agents.algorithms.rapid.starts import Starts
from fadapt.agents.buffers import Transitions
from fadapt.agents.detection.agent import DetectingAgent
from fadapt.agents.returns import discounted_sums
from fadapt.nn import State, Variable

PLAUSIBLE = 4.0  # standard deviations: a rollout that ends further out is not continued
VALUE_SCALE = 0.1  # keeps the critics' outputs near 1


class Heads(Learner):
    """Several actor-critic heads compete in imagination, and a gate picks the one that acts.

    Gradients cannot move a policy between families of solutions, such as the two ways that an
    elbow can fold. So each head must open an episode with its own pattern of signs. All play the
    same imagined episodes, and each learns most from those that it wins.
    """

    longest_delay = 10

    def build(self, agent: DetectingAgent) -> None:
        heads, rollouts = agent.config.heads, agent.config.rollouts
        self.starts = Starts(agent)
        self.actors = agent.mlp(
            agent.actor_size, agent.action_size, output_scale=0.1, members=heads
        )
        self.critics = agent.mlp(agent.obs_size, 1, output_scale=0.1, members=heads)
        self.gate = agent.mlp(agent.actor_size, heads, output_scale=0.1)
        self.actor_optimiser = agent.optimiser_for(self.actors, max_norm=1.0)
        self.value_optimiser = agent.optimiser_for(self.critics, self.gate)
        # Where the last imagined rollouts ended, and each head's share of their episodes.
        self.rollout_ends = Variable(agent.zeros(heads, rollouts, agent.obs_size) + PLAUSIBLE)
        self.shares = Variable(agent.zeros(heads, rollouts))
        head, entry = torch.arange(heads)[:, None, None], torch.arange(agent.action_size)
        self._signs = ((-1.0) ** (head + head // 2 * entry)).to(agent.device)  # ++, --, +-, -+

    def outputs(self, state: Tensor) -> Tensor:
        """The chosen head's actions, before tanh."""
        outputs, head = self.actors(state), self.gate(state).argmax(-1)[:, None, :, None]
        return outputs.gather(1, head.expand_as(outputs[:, :1])).squeeze(1)

    def observe(self, step: Transitions) -> None:
        self.starts.observe(step)

    def revise(self, before: Transitions, after: Transitions) -> None:
        self.starts.revise(before.obs, after.obs)

    def end_episode(self) -> None:
        self.starts.under_way.value.zero_()

    def improve(self, agent: DetectingAgent) -> State:
        """Tensors are (seeds, heads, rollouts, size), or have a time axis after the first."""
        config, rng, ends = agent.config, agent.rng, self.rollout_ends.value
        step, wiring = self._dynamics.simulator(), self._dynamics.wiring()

        # Half of the rollouts begin an episode, and half go on from the last update's.
        fresh = agent.scaled(self.starts.sample(config.rollouts, config.jitter, rng))
        implausible = ends.abs().amax((1, 3)) >= PLAUSIBLE
        begins = (implausible | (rng.uniform(config.rollouts) < 0.5))[:, None]
        states = [torch.where(begins[..., None], fresh[:, None], ends)]
        outputs, commands, actions = [], [], []
        for _ in range(config.horizon):
            outputs.append(self.actors(self._visible(states[-1])))
            commands.append(wiring * outputs[-1].tanh())
            actions.append(self._delays.arriving(commands))
            states.append(step(states[-1], actions[-1]))
        last = states.pop()
        visited, output = torch.stack(states, 1), torch.stack(outputs, 1)

        # A rollout's value is its undiscounted rewards, then its critic's estimate of the rest.
        reward, survival = self._rewards(visited, torch.stack(actions, 1))
        rest = self.critics(last, frozen=True)[..., 0] / VALUE_SCALE
        terms = torch.cat([reward, rest.minimum(self._rewards.best_return())[:, None]], 1)
        alive = survival.clamp(min=1e-12).log().cumsum(1).exp()  # cumprod's backward would branch
        value = terms[:, 0] + (alive * terms[:, 1:]).sum(1)

        won = (value.detach() / config.rivalry).softmax(1)
        shares = torch.where(begins, won, self.shares.value)
        if config.heads > 1:
            wrong_way = (0.02 - self._signs * output[:, : config.opening]).relu().sum((1, 4))
            value = value - 10 * begins * wrong_way
        saturation = output.square().mean((1, 4))
        loss = (0.03 * saturation - (config.floor + shares) * value).sum(1).mean(1)
        actor_loss = self.actor_optimiser.minimise(loss, agent.trust() ** 4)

        with torch.no_grad():
            goes_on = rng.uniform(*last.shape[1:3]) < alive[:, -1]
            ends.copy_(torch.where(goes_on[..., None], last, PLAUSIBLE))
            self.shares.value.copy_(shares)
            carry = config.discount * torch.cat([survival, survival[:, :1]], 1)
            returns = discounted_sums(terms, carry)[:, :-1]
        critic_loss = self._fit_values(visited.detach()[:, ::2], returns[:, ::2], shares)
        return {"actor_loss": actor_loss, "critic_loss": critic_loss}

    def _fit_values(self, visited: Tensor, returns: Tensor, shares: Tensor) -> Tensor:
        """Each critic learns its head's returns; the gate learns whose rollouts win."""
        visited, returns = (
            rearrange(x, "seed time head ... -> seed head time ...") for x in (visited, returns)
        )
        errors = self.critics(visited)[..., 0] - VALUE_SCALE * returns
        critic_loss = errors.square().mean((1, 2, 3))
        log_chances = self.gate(self._visible(visited)).log_softmax(-1)
        own = log_chances.diagonal(dim1=1, dim2=-1).mean(1)
        self.value_optimiser.minimise(critic_loss - (shares.mT * own).sum(2).mean(1))
        return critic_loss.detach()

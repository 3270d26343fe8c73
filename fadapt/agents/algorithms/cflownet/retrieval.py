"""The retrieval network G: from a state and an action, the parent state that it came from."""

import torch
from torch import Tensor

from fadapt.agents.buffers import Transitions
from fadapt.agents.replay import ReplayAgent
from fadapt.nn import Adam, Flag, Group, Normaliser, Rng


class Retrieval(Group):
    """A backward dynamics model. It also gives the reward of the edge from each parent."""

    def __init__(self, agent: ReplayAgent) -> None:
        self.config, self.scaled, size = agent.config, agent.scaled, agent.obs_size
        self.loss = agent.fit_loss
        self.network = agent.regressor(
            size + agent.action_size,
            size + 1,
            self.config.retrieval_hidden,
            activation=self.config.retrieval_activation,
            part="retrieval",
        )
        self.optimiser = Adam(
            self.network, lr=self.config.retrieval_lr, weight_decay=self.config.weight_decay
        )
        self.targets = Normaliser(len(agent.seeds), size + 1, agent.device)
        self.pretrained = Flag(len(agent.seeds), part="retrieval")

    def _target(self, batch: Transitions) -> Tensor:
        parent = batch.obs - batch.next_obs if self.config.retrieve_difference else batch.obs
        return torch.cat([parent, batch.reward[..., None]], -1)

    def measure(self, rows: Transitions) -> None:
        if self.config.normalise:
            self.targets.update(self._target(rows))

    def _outputs(self, batch: Transitions) -> tuple[Tensor, Tensor]:
        outputs = self.network(self.scaled(batch.next_obs), batch.action)
        return outputs, self.targets(self._target(batch), clip=False)

    def errors(self, batch: Transitions) -> Tensor:
        """Prediction minus truth: the parent's entries, then the reward.

        An entry that has never varied is predicted exactly, whatever the network says of it.
        """
        (outputs, target), scales = self._outputs(batch), self.targets
        return outputs[..., : target.shape[-1]] * (scales.spread / scales.std) - target

    def fit(self, batch: Transitions, pace: Tensor) -> Tensor:
        losses = self.loss(*self._outputs(batch))
        losses = losses if self.config.credit == "edge" else losses[..., :-1]
        return self.optimiser.minimise(losses.mean((1, 2)), pace)

    @torch.no_grad()
    def __call__(self, next_obs: Tensor, actions: Tensor) -> tuple[Tensor, Tensor]:
        """Parents and rewards for `actions`, which is `(seeds, count, batch, size)`."""
        state = self.scaled(next_obs)[:, None]
        outputs = self.targets.invert(self.network(state, actions, outputs=state.shape[-1] + 1))
        parents, rewards = outputs[..., :-1], outputs[..., -1]
        return parents + next_obs[:, None] if self.config.retrieve_difference else parents, rewards

    def edges_into(self, batch: Transitions, rng: Rng) -> tuple[Tensor, Tensor, Tensor]:
        """States, actions and rewards of edges into `next_obs`: the real one, then retrieved."""
        config, shape = self.config, (self.config.parents, *batch.action.shape[1:])
        obs, taken, reward = (x[:, None] for x in (batch.obs, batch.action, batch.reward))
        if config.parents == 0:
            return obs, taken, reward
        if config.parent_noise is None:
            actions = rng.actions(*shape)
            parents, rewards = self(batch.next_obs, actions)
            pairs = (obs, parents), (taken, actions), (reward, rewards)
            parents, actions, rewards = (torch.cat(pair, 1) for pair in pairs)
            return parents, actions, rewards
        nearby = taken.add(rng.normal(*shape), alpha=config.parent_noise).clamp(-1, 1)
        actions = torch.cat([taken, nearby], 1)
        parents, rewards = self(batch.next_obs, actions)
        # G's error on the real edge is known, and nearby edges share most of it.
        return parents + (obs - parents[:, :1]), actions, rewards + (reward - rewards[:, :1])

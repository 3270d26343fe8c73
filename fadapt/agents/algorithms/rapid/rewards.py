"""What an action earns, and whether it ends the episode."""

from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from fadapt.agents.buffers import Transitions
from fadapt.agents.replay import ReplayAgent
from fadapt.nn import Adam, Group, Normaliser, Variable

RARELY = 4.0  # an untrained network ends an episode with probability sigmoid(-RARELY)
OPTIMISM = 0.2  # standard deviations by which a predicted reward may beat the best yet seen


class RewardModel(Group):
    """A network on standardised states. A group lasso removes the inputs that do not matter."""

    def __init__(self, agent: ReplayAgent) -> None:
        self.config = config = agent.config
        self._states, self._loss = agent.normaliser, agent.error_loss
        inputs = agent.obs_size + agent.action_size
        self.network = agent.mlp(
            inputs, 2 + config.weigh_errors, config.model_hidden, activation="relu"
        )
        self.mean_network = self.network.target()
        self.optimiser = Adam(
            self.network, lr=config.payoff_lr, weight_decay=config.model_weight_decay, beta2=0.99
        )
        self.rewards = Normaliser(len(agent.seeds), 1, agent.device, noise=0)
        self.ceiling = Variable(agent.zeros(1, 1) - 1e30, "normaliser")

    def measure(self, rows: Transitions) -> None:
        if self.rewards.empty:  # once: values are in these units
            self.rewards.update(rows.reward[..., None])

    def settle(self, experience: int) -> None:
        """Slow learning down for good. A fault rarely changes the reward, and the group lasso
        leaves weights so small that a restarted learning rate would wipe them out.
        """
        self.optimiser.scale_lr(1 / (1 + experience / 200))

    def fit(self, batch: Transitions) -> Tensor:
        best = (batch.reward[..., None] / self.rewards.std).amax(1, keepdim=True)
        self.ceiling.value.clamp_(min=best + OPTIMISM)
        reward, end, *log_size = self.network(self._states(batch.obs), batch.action).split(1, -1)
        errors = reward - self.rewards(batch.reward[..., None], clip=False)
        reward_loss = self._loss(errors, log_size[0] if log_size else errors)
        ended = batch.terminated[..., None]
        end_loss = binary_cross_entropy_with_logits(end - RARELY, ended, reduction="none")
        loss = self.optimiser.minimise((reward_loss + end_loss).mean((1, 2)))
        self.network.shrink_inputs(self.optimiser.lr * self.config.sparsity)
        self.mean_network.follow(self.network, self.config.target_rate)
        return loss

    def errors(self, batch: Transitions) -> Tensor:
        """Predicted minus true rewards, standardised, as `(seeds, batch, 1)`."""
        reward = self.mean_network(self._states(batch.obs), batch.action, outputs=1)
        return reward - self.rewards(batch.reward[..., None], clip=False)

    def __call__(self, state: Tensor, action: Tensor) -> tuple[Tensor, Tensor]:
        """The reward, in standard deviations, and the chance that the episode goes on."""
        reward, end, *_ = self.mean_network(state, action).flatten(1, -2).split(1, -1)
        reward = (reward + self.rewards.mean / self.rewards.std).minimum(self.ceiling.value)
        return reward.view(state.shape[:-1]), (RARELY - end).sigmoid().view(state.shape[:-1])

    def best_return(self) -> Tensor:
        """A bound on any discounted return, so that a policy cannot chase a fantasy."""
        return self.ceiling.value.clamp(min=0) / max(1 - self.config.discount, 1e-3)

"""What an action does to the state, and how that is learned again after a fault."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn.functional import huber_loss

from fadapt.agents.buffers import Buffer, Transitions
from fadapt.agents.detection.agent import DetectingAgent
from fadapt.nn import MLP, Adam, Group, Normaliser, Rng, Variable

HELD_OUT = 30  # of the newest rows, so that a fault is noticed before it has bent the network
SLOW_RATE = 0.005  # of an average that lags, but is spared the noise of a high learning rate


class Dynamics(Group):
    """A network on standardised states, behind a linear adapter on the action.

    The adapter alone can express a motor that is weak, reversed or biased, and a change in
    damping, so it fits those from a few steps. It and a flag input are on only for transitions
    after a change. Running averages of both make the predictions.
    """

    def __init__(self, agent: DetectingAgent) -> None:
        self.config = config = agent.config
        self._states, self._loss = agent.normaliser, agent.error_loss
        inputs = agent.obs_size + agent.action_size
        self.adapter = agent.mlp(inputs, agent.action_size, (), output_scale=0.0)
        self.network = agent.regressor(inputs + 1, agent.obs_size, config.model_hidden)
        self.network.state()["weight0"][..., -1] = 0  # at first the flag changes nothing
        self.network.refresh()
        self.mean_adapter, self.mean_network = self.adapter.target(), self.network.target()
        self.slow_network = self.network.target()
        self.optimiser = agent.optimiser_for(
            self.network, lr=config.model_lr, weight_decay=config.model_weight_decay
        )
        self.adapter_optimiser = Adam(self.adapter, lr=config.adapter_lr, beta2=0.99)
        self.changes = Normaliser(len(agent.seeds), agent.obs_size, agent.device)
        self.original = Variable(agent.zeros(1).long(), "buffer")  # rows before the first change
        self._flag, self._pace = agent.detector.has_fired, agent.detector.pace

    def measure(self, rows: Transitions) -> None:
        self.changes.update(rows.next_obs - rows.obs)

    def simulator(self) -> Callable[[Tensor, Tensor], Tensor]:
        """A differentiable function from states `(seeds, heads, batch, size)` to the next."""
        std, limit, flag = self._states.std, self._states.limit, self._flag()[:, None]
        gain, drift = (self.changes.spread / std)[:, None], (self.changes.mean / std)[:, None]

        def step(state: Tensor, action: Tensor) -> Tensor:
            change = _change(self.mean_adapter, self.mean_network, state, action, flag)
            return torch.addcmul(state + drift, change[..., : state.shape[-1]], gain).clamp(
                -limit, limit
            )

        return step

    def errors(self, batch: Transitions, slow: bool = False) -> Tensor:
        """Predicted minus true changes of state, standardised. `slow`: by the slower average."""
        network = self.slow_network if slow else self.mean_network
        change, _, truth = self._outputs(self.mean_adapter, network, batch, self._flag())
        return change * self.changes.spread / self.changes.std - truth  # as `simulator` scales it

    def _outputs(
        self, adapter: MLP, network: MLP, batch: Transitions, flag: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """The predicted changes, the log-sizes of their errors, and the true changes."""
        outputs = _change(adapter, network, self._states(batch.obs), batch.action, flag)
        change, log_size = outputs.tensor_split([batch.obs_size], -1)
        return change, log_size, self.changes(batch.next_obs - batch.obs, clip=False)

    def gains(self) -> Tensor:
        """Each motor's strength by the adapter, relative to the original: `(seeds, 1, size)`."""
        weight = self.mean_adapter.state()["weight0"]
        return 1 + weight[..., -weight.shape[-2] :].diagonal(dim1=-2, dim2=-1)

    def wiring(self) -> Tensor:
        """-1 for each motor that is reversed, and otherwise 1, as `(seeds, 1, 1, size)`."""
        return torch.where(self.gains() < -0.2, -1.0, 1.0)[:, None]

    def fit(self, buffer: Buffer, rng: Rng, trust: Tensor, unchanged: Tensor) -> Tensor:
        """One step. Learning shifts from the adapter to the whole network as `trust` rises.

        `unchanged` is the network's pace for as long as the robot has never changed.
        """
        config = self.config
        explained = (4 * (self.gains() - 1).abs().amax(-1) - 0.5).clamp(0, 1)  # by a changed motor
        batch, flags = self._mixed_batch(buffer, rng, config.retention * explained)
        change, log_size, truth = self._outputs(self.adapter, self.network, batch, flags)
        errors = change - truth

        # Weighted errors give precision, but make little of rare impacts, as at a new joint limit.
        zero, unexplained = torch.zeros_like(errors), self._flag() - explained[..., None]
        impacts = unexplained * huber_loss(errors, zero, reduction="none", delta=2.0)
        loss = (self._loss(errors, log_size) + config.impact_weight * impacts).mean((1, 2))

        counted = (self._pace()[:, 0] * loss).sum()  # or momentum would build up during a pause
        grads = torch.autograd.grad(counted, [self.network.value, self.adapter.value])
        pace = torch.where(self._flag()[:, 0] > 0, trust.square(), unchanged)
        self.optimiser.step([grads[0]], self._pace() * pace)
        pace = self._pace() * (1 - 0.97 * trust)
        self.adapter_optimiser.step([grads[1]], pace)
        step_size = self.adapter_optimiser.lr * pace[..., None]
        self.adapter.shrink_inputs(step_size * config.adapter_sparsity)
        self.mean_adapter.follow(self.adapter, config.target_rate)
        self.mean_network.follow(self.network, config.target_rate)
        self.slow_network.follow(self.network, SLOW_RATE)
        return loss.detach()

    def _mixed_batch(
        self, buffer: Buffer, rng: Rng, most_old: Tensor
    ) -> tuple[Transitions, Tensor]:
        """Rows since the last change, mixed with some from before the first; and their flags.

        Old rows stop the network from forgetting, but only a change that the adapter explains
        leaves them true. After any other, they would teach it to pass through a new joint limit.
        """
        count, valid, original = self.config.batch_size, buffer.valid(), self.original.value
        original.copy_(torch.where(original > 0, original, buffer.size() - valid))
        unused = buffer.size() - valid  # fewer than `original` once the buffer has wrapped
        old = original.minimum(unused)
        is_old = rng.uniform(count) < most_old * old / (old + 2 * valid)
        held_out = (valid // 10).clamp(max=HELD_OUT) * (self._flag()[:, 0] == 0)
        index = rng.integers(count, torch.where(is_old, old, valid - held_out))
        ages = torch.where(is_old, buffer.size() - 1 - index, held_out + index)
        return buffer.back(ages), self._flag() * ~is_old[..., None]


def _change(adapter: MLP, network: MLP, state: Tensor, action: Tensor, flag: Tensor) -> Tensor:
    felt = torch.addcmul(action, flag, adapter(state, action))
    return network(state, felt, flag)

"""The networks that both CFlowNets have, and how they are kept up to date."""

from abc import abstractmethod
from collections.abc import Iterable
from functools import partial

import torch
from torch import Tensor
from torch.nn.functional import pad, softplus

from fadapt.agents.algorithms.cflownet.proposal import Candidates, Learned, Uniform
from fadapt.agents.algorithms.cflownet.retrieval import Retrieval
from fadapt.agents.algorithms.configs import CFlowNetConfig
from fadapt.agents.buffers import Buffer, Transitions
from fadapt.agents.detection.agent import DetectingAgent
from fadapt.nn import MLP, Normaliser, State, Variable, captured

CHUNK_EDGES = {"cpu": 4096, "cuda": 262_144}  # edges whose gradient is computed at once


class FlowAgent(DetectingAgent):
    """Learns a flow F(s, a) whose inflow matches its outflow, and acts in proportion to it.

    Actions and flows have an axis of edges: `(seeds, edges, batch, size)`, `(seeds, edges, batch)`.
    """

    Config = CFlowNetConfig
    config: CFlowNetConfig
    model_part = "retrieval"

    def build(self) -> None:
        super().build()
        config = self.config
        self.flow = self.critic_network(self.obs_size + self.action_size)
        self.flows = [self.flow]
        if config.twin_flows and config.credit == "edge":
            self.flows.append(self.critic_network(self.obs_size + self.action_size))
        self.target_flows = [x.target() if config.target_network else x for x in self.flows]
        self.target_flow = self.target_flows[0]
        self.retrieval = Retrieval(self)
        self.proposal = Learned(self) if config.proposal == "learned" else Uniform(self)
        self.optimiser = self.optimiser_for(*self.flows, *self.proposal.trained)
        if not config.acts_by_proposal:
            draws = self.proposal.fixed_draws(config.candidates, self.initial_rng)
            self.greedy_draws = Variable(draws.to(self.device))
        self.rewards = Normaliser(len(self.seeds), 1, self.device, noise=0)
        self.lowest_reward = Variable(self.zeros(1), "normaliser")
        self.rows_per_obs = config.candidates
        edges = config.parents + config.children + 2
        self._chunk = config.chunk or max(CHUNK_EDGES[self.device.type] // edges, 1)

    @abstractmethod
    def losses(self, ages: Tensor) -> State:
        """Values `(seeds, batch)` for the rows at `ages`. Those named `*_loss` are lowered."""

    # Flows.

    def log_flows(self, network: MLP, obs: Tensor, actions: Tensor, frozen: bool = False) -> Tensor:
        """log F for `actions`, from one scaled state or from one each."""
        outputs = network(obs if obs.ndim == 4 else obs[:, None], actions, frozen=frozen, outputs=1)
        return self.as_log_flows(outputs[..., 0])

    def as_log_flows(self, outputs: Tensor) -> Tensor:
        if self.config.flow == "softplus":
            return softplus(outputs.clamp(min=-80)).log()
        return outputs / self.output_unit()

    def output_unit(self) -> Tensor:
        """How much of the flow network's output makes 1 in log F, as `(seeds, 1, 1)`."""
        if self.config.flow == "softplus":
            return self.zeros(1, 1) + 1
        if self.return_scale:
            return self.config.temperature * self.rewards.std / self.return_scale.unit[..., None]
        return self.zeros(1, 1) + self.config.temperature

    def proposal_losses(self, obs: Tensor, drawn: Candidates, log_weights: Tensor) -> State:
        """What fits a learned proposal to the flows out of the scaled states `obs`."""
        return self.proposal.losses(drawn, log_weights, partial(self.log_preferences, obs))

    def log_preferences(self, obs: Tensor, actions: Tensor) -> Tensor:
        """The logarithm of what `actions` are chosen in proportion to."""
        return self.with_prior(self.log_flows(self.flow, obs, actions, frozen=True), actions)

    def with_prior(self, log_flows: Tensor, actions: Tensor) -> Tensor:
        """Flows times a Gaussian prior on actions, whose precision grows with `action_l2`."""
        if not self.config.action_l2:
            return log_flows
        return log_flows - self.config.action_l2 / self.output_unit() * actions.square().mean(-1)

    def policy(self, obs: Tensor) -> Tensor:
        obs = self.scaled(obs)
        if self.config.acts_by_proposal and isinstance(self.proposal, Learned):
            return self.proposal.mean(obs)
        actions = self.proposal.place(obs, self.greedy_draws.value)
        return pick(actions, self.log_preferences(obs, actions).argmax(1))

    # Going down the losses.

    def descend(self, number: int) -> State:
        """One step down the mean losses of a random batch, of states or of whole episodes."""
        if not self.config.whole_episodes:
            return self._descend_on_states()
        ages, weights = self.buffer.sample_episodes(self.config.batch_size, self.rng)
        padding = (0, -ages.shape[1] % self._chunk)  # so that every chunk draws alike
        metrics = self._descend(pad(ages, padding), pad(weights, padding))
        self.rng.rekey(number)  # other seeds' longer episodes have taken more draws
        return metrics

    @captured
    def _descend_on_states(self) -> State:
        count = self.config.batch_size
        return self._descend(
            self.buffer.sample_ages(count, self.rng), self.zeros(count) + 1 / count
        )

    def _descend(self, ages: Tensor, weights: Tensor) -> State:
        """The gradient is added up chunk by chunk, which bounds the memory."""
        chunks = zip(ages.split(self._chunk, 1), weights.split(self._chunk, 1), strict=True)
        metrics, grads = self._gradient(*next(chunks))
        totals = [*metrics.values(), *grads]
        if ages.shape[1] > self._chunk:  # the next call overwrites a captured method's results
            totals = [total.clone() for total in totals]
        for chunk in chunks:
            more, grads = self._gradient(*chunk)
            for total, term in zip(totals, [*more.values(), *grads], strict=True):
                total += term
        self.optimiser.step(
            totals[len(metrics) :], self.trust() if self.config.detect_faults else None
        )
        if self.config.target_network:
            for target, flow in zip(self.target_flows, self.flows, strict=True):
                target.follow(flow, self.config.target_rate)
        return dict(zip(metrics, totals, strict=False))

    @captured
    def _gradient(self, ages: Tensor, weights: Tensor) -> tuple[State, list[Tensor]]:
        means = {name: (weights * values).sum(1) for name, values in self.losses(ages).items()}
        lowered = torch.stack([mean for name, mean in means.items() if name.endswith("_loss")])
        grads = self.optimiser.gradient(lowered)
        return {name: mean.detach() for name, mean in means.items()}, grads

    # The retrieval network.

    def measure(self, rows: Transitions) -> None:
        if self.normaliser.empty:  # flows cannot be negative, so such rewards are shifted
            self.lowest_reward.value.clamp_(max=rows.reward.amin(1, keepdim=True))
        super().measure(rows)
        self.retrieval.measure(rows)
        if self.rewards.empty and self.config.normalise:  # once: the temperature is in these units
            self.rewards.update(rows.reward[..., None])

    def tune_retrieval(self, number: int) -> State:
        """Pre-train it on the warm-up if nothing else has, and then keep it up to date."""
        if not self.retrieval.pretrained:
            self._pretrain_on(self.buffer, self.config.warmup)
        if number % self.config.retrieval_every:
            return {}
        return {"retrieval_loss": self._fit_retrieval(self.buffer)}

    @captured
    def _fit_retrieval(self, buffer: Buffer) -> Tensor:
        batch = buffer.sample(self.config.batch_size, self.rng)
        return self.retrieval.fit(batch, self.detector.pace())

    def _pretrain_on(self, buffer: Buffer, steps: int) -> None:
        optimiser = self.retrieval.optimiser
        before, updates = optimiser.lr_factor, round(steps * self.config.pretrain_updates)
        optimiser.scale_lr(self.config.pretrain_lr / self.config.retrieval_lr)
        for done in range(updates):
            self._fit_retrieval(buffer)
            self.on_pretraining(done, updates)
        self.on_pretraining(updates, updates)
        optimiser.scale_lr(before)
        self.retrieval.pretrained.set()

    def wants_extra_steps(self) -> int:
        return 0 if self.retrieval.pretrained else self.config.pretrain_steps

    def pretrain(self, steps: Iterable[Transitions]) -> None:
        count = self.config.pretrain_steps
        buffer = Buffer(len(self.seeds), count, self.obs_size, self.action_size, self.device)
        for step in steps:
            buffer.add(step)
        self.measure(buffer.latest(count))
        self._pretrain_on(buffer, count)

    def prediction_errors(self, batch: Transitions) -> Tensor:
        return self.retrieval.errors(batch)[..., :-1]


def pick(actions: Tensor, index: Tensor) -> Tensor:
    """For each state, the action on the edge `index`."""
    return actions.gather(1, index[:, None, :, None].expand_as(actions[:, :1])).squeeze(1)

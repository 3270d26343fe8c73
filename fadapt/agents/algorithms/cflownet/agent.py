"""The default CFlowNet: rewards multiply edges, and candidates come from a learned proposal.

docs/cflownet.md gives the reason for each departure from published.py.
"""

import math
from functools import reduce
from typing import Any

import torch
from torch import Tensor

from fadapt.agents.algorithms.cflownet.flows import FlowAgent, pick
from fadapt.agents.algorithms.cflownet.published import PublishedCFlowNet
from fadapt.errors import InputError
from fadapt.nn import MLP, State, captured


class CFlowNet(FlowAgent):
    """Learns a flow F(s, a) whose inflow matches its outflow, and acts in proportion to it."""

    name = "cflownet"

    def __new__(cls, *args: Any, preset: str | None = None, **options: Any) -> Any:
        """With `credit=state`, as in `preset=thesis`, the agent is the published one."""
        if (cls.Config.presets.get(preset or "", {}) | options).get("credit") != "state":
            return super().__new__(cls)
        if cls is not CFlowNet:
            raise InputError(f"For credit=state, {cls.__name__} must extend PublishedCFlowNet.")
        return PublishedCFlowNet(*args, preset=preset, **options)

    @captured
    def perturbed(self, obs: Tensor) -> Tensor:
        obs = self.scaled(obs)
        actions, log_density, _ = self.proposal.sample(obs, self.config.candidates, self.action_rng)
        log_weights = self.log_preferences(obs, actions) - log_density
        return pick(actions, self.action_rng.choice(log_weights))

    def update(self, number: int) -> State:
        return self.tune_retrieval(number) | self.descend(number)

    def losses(self, ages: Tensor) -> State:
        config, batch = self.config, self.buffer.back(ages)

        # Inflow: the real edge into the next state, and retrieved ones near it.
        parents, actions, rewards = self.retrieval.edges_into(batch, self.rng)
        parents = self.scaled(parents)
        reward_unit = config.temperature * self.rewards.std

        # Outflow: sampled edges out of the state that `n_step` steps led to.
        path = (
            self.buffer.onward(ages, config.n_step, config.discount) if config.n_step > 1 else batch
        )
        state = self.scaled(path.next_obs)
        drawn = self.proposal.sample(state, config.children, self.rng)
        each = (self.log_flows(target, state, drawn.actions) for target in self.target_flows)
        log_flows = reduce(torch.minimum, each)
        log_weights = self.with_prior(log_flows, drawn.actions) - drawn.log_density
        if config.outflow == "sum":
            log_outflow = log_weights.logsumexp(1) - math.log(config.children)
        else:
            log_outflow = (log_weights.detach().softmax(1) * log_flows).sum(1)
        log_later = (path.reward - batch.reward) / reward_unit[:, 0]

        def loss(flow: MLP) -> Tensor:
            outputs = flow(parents, actions)
            log_inflows = self.as_log_flows(outputs[..., 0]) - rewards / reward_unit
            error = mismatch(log_inflows, log_outflow, path.terminated, config.discount) - log_later
            return self.error_loss(error * self.output_unit()[:, 0], outputs[:, 0, :, -1])

        return {
            "flow_loss": reduce(torch.add, map(loss, self.flows)),
            "log_outflow": log_outflow.detach(),
        } | self.proposal_losses(state, drawn, log_weights)


CFlowNet.register(PublishedCFlowNet)  # so that `isinstance` holds for whatever `CFlowNet` gives


def mismatch(
    log_inflows: Tensor, log_outflow: Tensor, terminated: Tensor, discount: float
) -> Tensor:
    """log mean(inflows) - γ log outflow, each inflow already divided by its edge's reward."""
    inflow = log_inflows.logsumexp(1) - math.log(log_inflows.shape[1])
    return inflow - discount * (1 - terminated) * log_outflow

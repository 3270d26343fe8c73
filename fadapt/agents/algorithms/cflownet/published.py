"""Algorithm 1 of the thesis, from top to bottom. Comments give its line numbers.

Lines 1 to 4 and 8 to 10 are those of any agent with a replay buffer, and G's pre-training is in
flows.py. Flows are kept as logarithms, `(seeds, edges, batch)`.
"""

import math

import torch
from torch import Tensor

from fadapt.agents.algorithms.cflownet.flows import FlowAgent, pick
from fadapt.nn import State, captured


class PublishedCFlowNet(FlowAgent, registered=False):
    """What `CFlowNet` gives with `credit=state`, as in `preset=thesis`."""

    name = "cflownet"

    @captured
    def perturbed(self, obs: Tensor) -> Tensor:
        obs = self.scaled(obs)
        # 5: sample M actions. Uniform ones all have the density 1.
        actions, log_density, _ = self.proposal.sample(obs, self.config.candidates, self.action_rng)
        # 6: their flows make the action probability buffer P.
        log_probabilities = self.log_preferences(obs, actions) - log_density
        # 7: draw from P.
        return pick(actions, self.action_rng.choice(log_probabilities))

    def update(self, number: int) -> State:
        # 11: fine-tune G. 12 and 19: go down the loss of a random minibatch of episodes.
        return self.tune_retrieval(number) | self.descend(number)

    def losses(self, ages: Tensor) -> State:
        config, batch = self.config, self.buffer.back(ages)
        state = self.scaled(batch.next_obs)

        # 13, 14: K actions into each state, and their parents by G. The real edge joins them.
        parents, actions_in, _ = self.retrieval.edges_into(batch, self.rng)
        # 15, 16: inflows.
        log_inflows = self.log_flows(self.flow, self.scaled(parents), actions_in)

        # 13: K actions out of each state. The one that was taken next joins them.
        drawn = self.proposal.sample(state, config.children, self.rng)
        taken = self.buffer.back((ages - self.copies).clamp(min=0)).action[:, None]
        # 17, 18: outflows or reward, with λ = K.
        log_flows = self.log_flows(self.target_flow, state, torch.cat([drawn.actions, taken], 1))
        sampled = log_flows[:, :-1] - drawn.log_density
        log_outflows = torch.cat([sampled, log_flows[:, -1:]], 1)
        paid = batch.terminated if config.reward == "terminal" else 1
        reward = config.children * (batch.reward - paid * self.lowest_reward.value).clamp(min=0)

        # 19: the continuous loss function.
        error = mismatch(log_inflows, log_outflows, reward, batch.terminated, config.epsilon)
        return {
            "flow_loss": self.regression_loss(error, torch.zeros_like(error)),
            "log_inflow": log_inflows.detach().logsumexp(1),
        } | self.proposal_losses(state, drawn, self.with_prior(sampled, drawn.actions))


def mismatch(
    log_inflows: Tensor, log_outflows: Tensor, reward: Tensor, terminated: Tensor, epsilon: float
) -> Tensor:
    """Equation 3.21: log(ε + Σ inflows) - log(ε + λ R + Σ outflows), with `reward` as λ R.

    A state where the episode has `terminated` has no outflow.
    """
    log_outflows = log_outflows.masked_fill(terminated[:, None] > 0, -math.inf)
    inflow = _log_total(log_inflows, torch.full_like(reward, epsilon))
    return inflow - _log_total(log_outflows, epsilon + reward)


def _log_total(log_flows: Tensor, extra: Tensor) -> Tensor:
    """log(extra + Σ flows)."""
    return torch.cat([extra.log()[:, None], log_flows], 1).logsumexp(1)

import math

import gymnasium as gym
import numpy as np
import pytest
import torch

import fadapt
from fadapt.agents import CFlowNet
from fadapt.agents.algorithms.cflownet.agent import mismatch as edge_mismatch
from fadapt.agents.algorithms.cflownet.published import mismatch as published_mismatch
from fadapt.nn import eagerly
from fadapt.testing import Drift

QUICK = {"eval": {"every": 10_000, "episodes": 1, "final_episodes": 1}, "progress": False}


TINY = {"hidden": (16,), "retrieval_hidden": (16,), "candidates": 8, "pretrain_steps": 20}
TINY |= {"warmup": 20, "batch_size": 2, "parents": 3, "children": 3, "update_every": 2}
LAST = torch.tensor([[0.0, 1.0]])  # an inner state, then an episode's last


def test_equation_3_21_by_hand():
    inflows = torch.tensor([[[1.0, 2.0], [3.0, 4.0]]])
    outflows = torch.tensor([[[5.0, 2.0], [9.0, 9.0]]])
    mismatch = published_mismatch(inflows.mT.log(), outflows.mT.log(), 2 * 0.5 * LAST, LAST, 1.0)
    # (1 + 3) against (1 + 7); then (1 + 7) against (1 + 2 x 0.5), with no outflow.
    assert mismatch[0].tolist() == pytest.approx([math.log(4 / 8), math.log(8 / 2)])


def test_edge_credit_by_hand():
    inflows = torch.tensor([[[4.0, 12.0], [6.0, 2.0]]])
    rewards = torch.tensor([[[2.0, 3.0], [1.0, 1.0]]])
    outflow = torch.tensor([[16.0, 99.0]])
    mismatch = edge_mismatch((inflows / rewards).mT.log(), outflow.log(), LAST, 0.5)
    # mean(4/2, 12/3) = 3 against 16^0.5; then mean(6, 2) = 4 against 1.
    assert mismatch[0].tolist() == pytest.approx([math.log(3 / 4), math.log(4)])


def thesis_agent(**settings):
    small = {"hidden": (16,), "retrieval_hidden": (16,), "candidates": 8, "pretrain_steps": 20}
    agent = CFlowNet(Drift(), [0, 1], preset="thesis", device="cpu", **small | settings)
    return agent, fadapt.fit(agent, Drift(), 40, **QUICK)


def test_the_thesis_loss_of_a_constant_flow_by_hand():
    agent, history = thesis_agent(parents=3, children=3, batch_size=500, reward="terminal")
    assert history.extra_steps == 20
    assert agent.experience == len(agent.buffer) == 40
    for tensor in agent.flow.state().values():
        tensor.zero_()  # every flow is softplus(0) = log 2, and there are four each way
    agent.flow.refresh()
    ages, weights = agent.buffer.sample_episodes(5, agent.rng)
    rows = agent.buffer.back(ages)
    at_end = (
        math.log(1 + 4 * math.log(2))
        - (1 + 3 * (rows.reward - agent.lowest_reward.value).clamp(min=0)).log()
    ).square()
    expected = (weights * rows.terminated * at_end).sum(1)
    torch.testing.assert_close(agent._descend(ages, weights)["flow_loss"], expected)


def test_the_chunked_gradient_equals_the_whole_one():
    def gradient(chunk):
        agent, _ = thesis_agent(parents=3, children=3, chunk=chunk)
        ages, weights = agent.buffer.sample_episodes(6, agent.rng)
        ages, weights = ages[:, :20], weights[:, :20]
        # Parents and children are drawn in turn for each chunk; give each state the same ones.
        table = torch.rand(2, 2, 3, ages.shape[1], 2, generator=torch.Generator().manual_seed(0))
        draws = iter([side for piece in table.split(chunk, 3) for side in piece])
        agent.rng.actions = lambda *shape: next(draws)
        seen = []
        agent.optimiser.step = lambda grads, pace: seen.append(grads[0].clone())
        agent.buffer.sample_episodes = lambda *_: (ages, weights)
        with eagerly():
            agent.descend(0)
        return seen[0]

    whole = gradient(20)
    assert whole.norm() > 0
    torch.testing.assert_close(gradient(5), whole)


@pytest.mark.parametrize("difference", [True, False])
def test_retrieval_recovers_known_parents(difference):
    settings = {"warmup": 400, "pretrain_updates": 3, "retrieve_difference": difference}
    agent = CFlowNet(Drift(), device="cpu", update_every=1, **settings)
    fadapt.fit(agent, Drift(), 400, **QUICK)
    torch.manual_seed(0)
    state = torch.cat([torch.rand(1, 20, 2) - 0.5, torch.full((1, 20, 1), 3 / 7)], -1)
    actions = torch.rand(1, 5, 20, 2) * 2 - 1
    parents, rewards = agent.retrieval(state, actions)
    move = torch.cat([actions * torch.tensor([0.4, 0.2]), torch.full((1, 5, 20, 1), 1 / 7)], -1)
    assert (parents - (state[:, None] - move)).abs().mean() < 0.02
    assert (rewards - (1 - state[:, None, :, :2].norm(dim=-1))).abs().mean() < 0.05


@pytest.mark.parametrize("proposal", ["uniform", "learned"])
def test_actions_are_sampled_in_proportion_to_their_flow(proposal):
    agent = CFlowNet(Drift(), device="cpu", proposal=proposal, candidates=1024, greedy="best")
    agent.log_flows = lambda network, obs, actions, frozen: torch.where(
        actions[..., 0] > 0.5, 3.0, 1.0
    ).log()
    with torch.no_grad():
        actions = agent.perturbed(torch.zeros(1, 2000, 3))
    # A quarter of the actions have three times the flow: half of it.
    assert (actions[..., 0] > 0.5).float().mean().item() == pytest.approx(0.5, abs=0.04)
    greedy = agent.predict(np.zeros(3))
    assert greedy[0] > 2  # 0.5 in the environment's units


def test_negative_rewards_reach_the_published_loss():
    def weights(sign):
        env = gym.wrappers.TransformReward(Drift(), lambda reward: sign * reward - 5)
        agent = CFlowNet(env, preset="thesis", reward="dense", device="cpu", **TINY)
        fadapt.fit(agent, env, 30, **QUICK)
        return agent.flow.value

    assert not torch.equal(weights(1), weights(-1))


def test_whole_episodes_of_any_length_leave_seeds_independent():
    def weights(seeds):
        agent = CFlowNet(Drift(), seeds, preset="thesis", device="cpu", chunk=4, **watchful)
        fadapt.fit(agent, Drift(), 60, **QUICK)
        networks = agent.flow, agent.error_model.network
        return torch.cat([network.state()["weight0"].flatten(1) for network in networks], 1)

    watchful = TINY | {"detect_faults": True}
    stacked = weights([1, 2, 3, 4])
    for slot, seed in enumerate([1, 2, 3, 4]):
        torch.testing.assert_close(weights([seed])[0], stacked[slot], atol=2e-4, rtol=0)


@pytest.mark.parametrize("levels", [(3.0, 7.0), (7.0, 3.0)])
def test_twin_flows_are_both_matched_to_the_lesser_outflow(levels):
    settings = {"normalise_reward": False, "weigh_errors": False, "parents": 0, "discount": 0.5}
    env = gym.wrappers.TransformReward(gym.make("Pendulum-v1"), lambda _: 0.0)
    agent = CFlowNet(env, device="cpu", twin_flows=True, temperature=0.5, hidden=(4,), **settings)
    fadapt.fit(agent, env, 20, eval=False, progress=False)
    for network, level in zip(agent.flows + agent.target_flows, (2.0, 4.0, *levels), strict=True):
        for tensor in network.state().values():
            tensor.zero_()
        network.state()["bias1"].fill_(level)
        network.refresh()
    losses = agent.losses(torch.zeros(1, 1, dtype=torch.long))
    assert losses["log_outflow"].item() == pytest.approx(3 / 0.5)
    assert losses["flow_loss"].item() == pytest.approx((2 - 1.5) ** 2 + (4 - 1.5) ** 2)


@pytest.mark.parametrize("credit", ["edge", "state"])
@pytest.mark.parametrize("proposal", ["uniform", "learned"])
def test_where_flows_are_alike_actions_follow_the_prior(proposal, credit):
    settings = {"proposal": proposal, "candidates": 256, "normalise_reward": False, "hidden": (4,)}
    agent = CFlowNet(
        Drift(), device="cpu", credit=credit, temperature=0.1, action_l2=2.5, **settings
    )
    for tensor in agent.flow.state().values():
        tensor.zero_()
    agent.flow.refresh()
    with torch.no_grad(), eagerly():
        actions = agent.perturbed(agent.zeros(1000, agent.obs_size))
    # exp(-2.5 / 0.1 * (a² + b²) / 2) is a Gaussian of variance 1 / 25 in each of two actions.
    assert actions.std(1)[0].tolist() == pytest.approx([0.2, 0.2], abs=0.02)

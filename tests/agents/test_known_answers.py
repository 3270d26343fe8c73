"""Tiny tasks whose values and best actions are known."""

import gymnasium as gym
import numpy as np
import pytest
import torch
from torch.distributions import Normal, TanhTransform, TransformedDistribution

import fadapt
from fadapt.agents import DDPG, PPO, SAC, TD3
from fadapt.agents.returns import discounted_sums
from fadapt.agents.squashing import squashed_gaussian

QUICK = {"eval": {"every": 10_000, "episodes": 1, "final_episodes": 1}, "progress": False}


class Corridor(gym.Env):
    """States 0, 1, 2, 2, ... with rewards 0, 1, 2, 2, ...; episodes end on entering state 2.

    If that ending is a time limit, half of the episodes start in state 2, so its value is learned.
    """

    observation_space = gym.spaces.Box(0, 1, (3,))
    action_space = gym.spaces.Box(-1, 1, (1,))

    def __init__(self, terminates):
        self.terminates = terminates

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.state = 0 if self.terminates or self.np_random.random() < 0.5 else 2
        return np.eye(3, dtype=np.float32)[self.state], {}

    def step(self, action):
        reward, self.state = float(self.state), min(self.state + 1, 2)
        end = self.state == 2
        obs = np.eye(3, dtype=np.float32)[self.state]
        return obs, reward, end and self.terminates, end and not self.terminates, {}


def values(agent):
    """The agent's estimate of the return from states 0 and 1."""
    obs = torch.eye(3)[None, :2]
    action = agent.policy(obs)
    match agent.name:
        case "ddpg":
            return agent.critic(obs, action)[0, :, 0]
        case "td3" | "sac":
            return agent.critics(obs, action)[0, 0, :, 0]
        case "ppo":
            return agent.networks(obs)[0, 1, :, 0]
        case "cflownet":
            return agent.flow(obs, action)[0, :, 0]


LEARNING = {"normalise": False, "discount": 0.5, "lr": 1e-2, "hidden": (32,), "optimiser": "adam"}
REPLAY = LEARNING | {
    "target_rate": 0.2,
    "normalise_reward": False,
    "warmup": 20,
    "n_step": 1,
    "weight_decay": 0,
    "update_every": 1,
}
SETTINGS = {
    "ppo": LEARNING | {"normalise_reward": False, "epochs": 8},
    "sac": REPLAY | {"temperature": 1e-4, "learn_temperature": False},
    "cflownet": REPLAY | {"temperature": 0.01, "parents": 0},
}


@pytest.mark.parametrize("name", ["ddpg", "td3", "sac", "ppo", "cflownet"])
@pytest.mark.parametrize(("terminates", "expected"), [(True, [0.5, 1]), (False, [1.5, 3])])
def test_values_are_discounted_and_bootstrap_through_time_limits(name, terminates, expected, small):
    env = Corridor(terminates)
    agent = fadapt.agents.registry.agent_class(name)(
        env, **small(name) | SETTINGS.get(name, REPLAY)
    )
    fadapt.fit(agent, env, 800, **QUICK)
    assert values(agent).tolist() == pytest.approx(expected, abs=0.08)


class Bandit(gym.Env):
    observation_space = gym.spaces.Box(0, 1, (1,), np.float64)
    action_space = gym.spaces.Box(np.array([10.0, -3.0]), np.array([20.0, -1.0]), dtype=np.float64)
    best, width = np.array([17.0, -2.5]), np.array([5.0, 1.0])

    def reset(self, *, seed=None, options=None):
        return np.ones(1), {}

    def step(self, action):
        return np.ones(1), -float((((action - self.best) / self.width) ** 2).sum()), True, False, {}


def test_the_best_action_is_found_in_the_environments_units(algorithm, small):
    settings = {"lr": 1e-2, "hidden": (32, 32)} | ({} if algorithm is PPO else {"warmup": 150})
    agent = algorithm(Bandit(), **small(algorithm.name) | settings)
    fadapt.fit(agent, Bandit(), 1000 if algorithm is PPO else 700, **QUICK)
    assert np.abs((agent.predict(np.ones(1)) - Bandit.best) / Bandit.width).max() < 0.2


def test_the_squashed_log_density_matches_pytorchs():
    torch.manual_seed(0)
    outputs, noise = torch.randn(50, 4, dtype=torch.float64) / 2, torch.randn(50, 2).double()
    action, log_density = squashed_gaussian(outputs, noise)
    normal = Normal(outputs[:, :2], outputs[:, 2:].exp())
    expected = TransformedDistribution(normal, TanhTransform()).log_prob(action).sum(-1)
    torch.testing.assert_close(log_density, expected)
    saturated = squashed_gaussian(torch.tensor([[50.0, 0.0]]), torch.zeros(1, 1))[1]
    assert saturated.item() == pytest.approx(100 - np.log(4) - 0.5 * np.log(2 * np.pi))


def test_the_temperature_steers_entropy_to_its_target(small):
    settings = small("sac") | {"lr": 2e-2, "batch_size": 64, "update_every": 1}
    agent = SAC(Bandit(), entropy_per_action=-0.3, **settings)
    fadapt.fit(agent, Bandit(), 800, **QUICK)
    assert agent.metrics["entropy"].item() == pytest.approx(-0.6, abs=0.3)


def test_discounted_sums_by_hand_and_against_a_loop():
    sums = discounted_sums(torch.tensor([[1.0, 2, 3, 4]]), torch.tensor([[0.5, 0, 0.5, 0.5]]))
    assert sums.tolist() == [[2, 2, 5, 4]]
    torch.manual_seed(0)
    terms, carry, running = torch.randn(3, 37), torch.rand(3, 37), 0
    for t in reversed(range(37)):
        running = terms[:, t] + carry[:, t] * running
        torch.testing.assert_close(discounted_sums(terms, carry)[:, t], running)


@pytest.mark.parametrize("algorithm", [DDPG, TD3])
def test_ornstein_uhlenbeck_noise_has_its_autocorrelation(algorithm, small):
    agent = algorithm(Bandit(), noise="ou", noise_std=0.05, ou_theta=0.2, **small("td3"))
    with torch.no_grad():
        noise = np.array(
            [agent.perturbed(torch.ones(1, 1, 1))[0, 0, 0].item() for _ in range(3000)]
        )
    assert np.corrcoef(noise[1:], noise[:-1])[0, 1] == pytest.approx(0.8, abs=0.04)


def test_the_terminal_reward_is_the_outcome_at_the_last_step_alone():
    env = fadapt.make_env("reacher")
    agent = SAC(env, reward="terminal", warmup=1000)
    fadapt.fit(agent, env, 100, **QUICK)
    rows = agent.buffer.latest(100)
    assert rows.reward[0].nonzero().flatten().tolist() == [49, 99]
    assert torch.equal(rows.terminated, rows.ended)
    distance = rows.next_obs[0, 49, 8:11].norm().item()
    assert rows.reward[0, 49].item() == pytest.approx(1 - distance, abs=1e-5)


def test_a_saturated_deterministic_actor_comes_back(small):
    agent = DDPG(Bandit(), **small("ddpg") | {"lr": 3e-2, "lr_decay": False})
    agent.actor.state()["bias2"][:] = 12.0  # tanh has no gradient left here
    agent.actor.refresh()
    fadapt.fit(agent, Bandit(), 300, **QUICK)
    assert agent.actor(agent.scaled(torch.ones(1, 1, 1))).abs().max() < 3


def test_where_its_critics_are_flat_sacs_actor_pays_for_its_means(small):
    settings = small("sac") | {"temperature": 1e-9, "action_l2": 0.5, "warmup": 100}
    agent = SAC(Bandit(), **settings)
    fadapt.fit(agent, Bandit(), 20, **QUICK)
    for network in agent.actor, agent.critics:
        for tensor in network.state().values():
            tensor.zero_()
    agent.actor.state()["bias2"][..., : agent.action_size] = 3.0
    agent.critic_optimiser.scale_lr(0)
    agent.actor.refresh(), agent.critics.refresh()
    assert agent.update(0)["actor_loss"].item() == pytest.approx(0.5 * 3**2)

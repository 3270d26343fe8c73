"""The parts of the algorithms' updates, against values worked out by hand."""

import gymnasium as gym
import pytest
import torch

import fadapt
from fadapt.agents import DDPG, PPO, SAC, TD3, Rapid
from fadapt.agents.algorithms.ppo import clipped_gain
from fadapt.faults import FaultyEnv, Reversed
from fadapt.testing import Drift, check_agent


def fit(agent, env, steps, **options):
    return fadapt.fit(agent, env, steps, eval=False, progress=False, **options)


def test_ppo_clips_only_the_side_that_would_gain():
    ratio = torch.tensor([0.5, 1.0, 1.5, 0.5, 1.0, 1.5], requires_grad=True)
    gain = clipped_gain(ratio, torch.tensor([2.0, 2, 2, -2, -2, -2]), 0.2)
    assert gain.tolist() == pytest.approx([1, 2, 2.4, -1.6, -2, -3])
    assert torch.autograd.grad(gain.sum(), ratio)[0].tolist() == [2, 2, 0, 0, -2, -2]


def test_a_tighter_clip_or_a_kl_stop_keeps_ppos_policy_nearer():
    def moved(**settings):
        usual = {"rollout": 128, "batch_size": 128, "epochs": 60, "lr": 6e-3, "hidden": (16,)}
        agent = PPO(Drift(), device="cpu", **usual | settings)
        fit(agent, Drift(), 128)
        return agent.metrics["approx_kl"].item()

    free = moved(clip=100)
    assert moved(clip=0.05) < free / 5
    assert 0.005 < moved(clip=100, target_kl=0.005) < 0.01 < free


def test_ppos_minibatches_are_even_whatever_the_number_of_copies():
    agent, sizes = PPO(Drift(), rollout=256, batch_size=64, epochs=1, copies=5, device="cpu"), []
    agent._update = lambda batch: sizes.append(batch.shape[1]) or agent.zeros()
    fit(agent, Drift(), 260)
    assert sizes == [65] * 4


@pytest.mark.parametrize("algorithm", [TD3, SAC])
@pytest.mark.parametrize("values", [(3.0, 7.0), (7.0, 3.0)])
def test_targets_take_the_lower_of_the_twin_critics(algorithm, small, values):
    cold = {"temperature": 1e-9} if algorithm is SAC else {}
    settings = small("td3") | cold | {"discount": 0.5, "n_step": 1, "warmup": 100}
    env = gym.wrappers.TransformReward(gym.make("Pendulum-v1"), lambda _: 1.0)
    agent = algorithm(env, **settings)
    fit(agent, env, 20)
    for tensor in agent.target_critics.state().values():
        tensor.zero_()
    agent.target_critics.state()["bias2"][0, :, 0, 0] = torch.tensor(values)
    agent.target_critics.refresh()
    assert agent.update(1)["q"].item() == pytest.approx(1 + 0.5 * 3)


@pytest.mark.parametrize(("copies", "expected"), [(1, 21), (4, 22), (20, 16)])
def test_updates_follow_the_steps_of_all_copies_up_to_a_limit(small, copies, expected):
    agent, numbers = TD3(Drift(), **small("td3") | {"update_every": 2}), []
    agent.update = lambda number: numbers.append(number) or {}
    fit(agent, Drift(), 60 if copies < 20 else 40, copies=copies)
    assert numbers == list(range(numbers[0], numbers[0] + expected))


def test_sacs_actor_and_temperature_move_only_in_every_third_update(small):
    agent = SAC(Drift(), **small("sac") | {"policy_delay": 3, "lr_decay": False})
    fit(agent, Drift(), 30)
    parts = agent.critics, agent.actor, agent.log_temperature
    for number in range(6):
        before = [part.value.detach().clone() for part in parts]
        agent.update(number)
        moved = [not torch.equal(part.value, old) for part, old in zip(parts, before, strict=True)]
        assert moved == [True, number % 3 == 0, number % 3 == 0]


@pytest.mark.parametrize("algorithm", [DDPG, TD3, SAC])
def test_the_actor_alone_is_slowed_by_its_ratio(algorithm, small):
    def first_steps(ratio):
        settings = small("td3") | {"warmup": 100, "weight_decay": 0, "actor_lr_ratio": ratio}
        agent = algorithm(Drift(), **settings)
        fit(agent, Drift(), 20)
        networks = agent.actor, agent.critic if algorithm is DDPG else agent.critics
        before = [network.value.detach().clone() for network in networks]
        agent.update(0)
        return [(new.value - old).norm().item() for new, old in zip(networks, before, strict=True)]

    actor, critic = first_steps(1.0)
    assert first_steps(0.25) == pytest.approx([actor / 4, critic], rel=1e-3)


def test_observations_are_clipped_in_standard_deviations():
    agent = PPO(Drift(), device="cpu", clip_obs=3)
    agent.normaliser.update(torch.tensor([[[-1.0] * 3, [3.0] * 3]]))  # mean 1, deviation 2
    assert agent.scaled(torch.tensor([[[5.0, 9.0, -99.0]]])).tolist() == [[[2, 3, -3]]]


def test_every_algorithm_conforms_with_the_long_tasks_settings(algorithm, small):
    tasks = algorithm.Config.task_rule["tasks"]
    long = {k: v for k, v in (tasks["long"] | tasks.get("wide", {})).items() if k != "steps"}
    check_agent(algorithm, copies=3, **long | small(algorithm.name))


def test_a_trained_agent_restarts_at_a_lower_rate(small):
    agent = SAC(Drift(), **small("sac") | {"lr_restart": 0.5, "lr": 0.01})
    fit(agent, Drift(), 30)
    rates = []
    agent.update = lambda number: rates.append(agent.actor_optimiser.lr.item()) or {}
    fit(agent, Drift(), 10)  # a quarter of all its steps
    assert rates == pytest.approx([0.005 * (1 - step / 10) for step in range(10)])


def test_shrink_and_perturb_acts_once_after_a_transfer_and_only_on_critics(small):
    agent = TD3(Drift(), **small("td3") | {"shrink_perturb": 0.25})
    agent.update = lambda number: {}
    critics, actor = agent.critics.value.clone(), agent.actor.value.clone()
    fit(agent, Drift(), 30)
    assert torch.equal(agent.critics.value, critics)
    fresh = (twin := agent.select(0)).critics.draw(twin.initial_rng)
    fit(agent, Drift(), 30)
    torch.testing.assert_close(agent.critics.value, 0.75 * critics + 0.25 * fresh)
    assert torch.equal(agent.actor.value, actor)


class Slider(gym.Env):
    """A point that is paid for being near 0, for ten steps."""

    observation_space, action_space = gym.spaces.Box(-4, 4, (1,)), gym.spaces.Box(-1, 1, (1,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.x = self.np_random.uniform(-1, 1, 1).astype("f")
        return self.x, {}

    def step(self, action):
        self.x = (self.x + 0.3 * action).astype("f")
        return self.x, -abs(float(self.x[0])), False, False, {}


def test_rapid_recovers_from_a_reversed_motor():
    healthy = gym.wrappers.TimeLimit(Slider(), 10)
    broken = FaultyEnv(gym.wrappers.TimeLimit(Slider(), 10), Reversed())
    cheap = {"hidden": (16,), "model_hidden": (32, 32), "horizon": 5, "heads": 1}
    agent = Rapid(healthy, device="cpu", **cheap)
    fit(agent, healthy, 1200)
    before, frozen = (fadapt.evaluate(agent, env, 20).returns.mean() for env in (healthy, broken))
    fit(agent, broken, 400)
    assert agent.alarms()[0]
    assert frozen < -6 < -1.2 < before  # the best is about -0.3, and idling earns -5
    assert fadapt.evaluate(agent, broken, 20).returns.mean() > -2

import gymnasium as gym
import numpy as np
import pytest
import torch

import fadapt
from fadapt.agents.algorithms.ppo import PPO
from fadapt.envs.spaces import Spaces
from fadapt.envs.vector.plain import PlainCopies
from fadapt.envs.vector.stack import EnvStack
from fadapt.faults import FaultyEnv
from fadapt.settings import EvalConfig
from fadapt.training.loop import Trainer

TINY = {"hidden": [8], "estimator": [8], "rollout": 16, "least_horizon": 4, "device": "cpu"}


class Paid(gym.Env):
    """One step, which pays the command that arrives."""

    action_space = observation_space = gym.spaces.Box(-1, 1, (1,))

    def reset(self, *, seed=None, options=None):
        return np.zeros(1, np.float32), {}

    def step(self, action):
        return np.zeros(1, np.float32), float(action[0]), True, False, {}


def paid(**settings):
    fault = {"name": "random", "cases": ["none", "dead", "reversed"], "onset": 0}
    return FaultyEnv(Paid(), fault | settings)


def rewards(actions, steps=600, **settings):
    """Of a stack in which each seed always takes its own action."""
    copies = PlainCopies([paid(**settings) for _ in actions])
    stack = EnvStack(copies, Spaces.of(paid(), 1), [[s] for s in range(len(actions))], False, 0)
    return np.array([stack.step(np.reshape(actions, (-1, 1, 1)))[:, 0, -3] for _ in range(steps)]).T


def test_each_seed_meets_its_own_worst_case_most_often():
    forward, backward = rewards([1, -1], focus=1)
    for earned in (forward, backward):  # For one it is `reversed`, and for the other `none`.
        shares = [np.mean(earned == reward) for reward in (-1, 0, 1)]
        assert shares == pytest.approx(np.array([9, 4, 1]) / 14, abs=0.05)
    np.testing.assert_array_equal(rewards([1], 100, focus=1)[0], forward[:100])
    assert np.mean(rewards([1], focus=0) == -1) == pytest.approx(1 / 3, abs=0.05)


def test_evaluation_draws_the_same_faults_whatever_training_prefers():
    agent, env = PPO(paid(), **TINY), paid(focus=1)
    history = fadapt.fit(agent, env, 64, eval={"every": 64, "final_episodes": 30}, progress=False)
    assert history.final_return[0] == pytest.approx(
        fadapt.evaluate(agent, paid(focus=0), 30).returns.mean()
    )


@pytest.mark.parametrize("robot", ["reacher", "go1"])
def test_resuming_is_exact(robot):
    def trainer():
        env = fadapt.make_env(robot, {"name": "random", "focus": 1}, max_episode_steps=6)
        few = EvalConfig(every=400, episodes=1, final_episodes=1)
        return Trainer(PPO(env, [0, 1], copies=2, **TINY), env, 120, few, 2)

    whole, resumed = trainer(), trainer()
    for _ in range(34):
        whole.advance()
    resumed.restore(whole.checkpoint())
    for each in (whole, resumed):
        while not each.done:
            each.advance()
    ends = whole.checkpoint().tensors, resumed.checkpoint().tensors
    assert ends[0]["episodes/curriculum.counts"].sum() > 20
    assert all(torch.equal(tensor, ends[1][name]) for name, tensor in ends[0].items())


class Told(Paid):
    """The privileged group holds a function of the reading, and a coin that nothing could tell."""

    observation_space = gym.spaces.Dict(
        reading=gym.spaces.Box(-1, 1, (1,)), privileged=gym.spaces.Box(-1, 1, (2,))
    )

    def reset(self, *, seed=None, options=None):
        reading, coin = np.random.default_rng(seed).uniform(-1, 1, 2).astype(np.float32)
        self.obs = {"reading": np.array([reading]), "privileged": np.array([abs(reading), coin])}
        return self.obs, {}

    def step(self, action):
        return self.obs, 0.0, True, False, {}


def test_the_estimator_learns_what_can_be_told_and_the_actor_sees_no_more():
    agent = PPO(
        Told(),
        **TINY | {"estimator": [16], "epochs": 1, "estimator_lr": 0.05},
    )
    fadapt.fit(agent, Told(), 1200, eval=False, progress=False)
    rows = torch.zeros(1, 9, 3)
    rows[..., 0] = torch.linspace(-1, 1, 9)
    guessed = agent.normaliser.invert(agent._actors_view(agent.scaled(rows)))
    assert (guessed[..., 1] - rows[..., 0].abs()).abs().mean() < 0.1  # A constant is off by 0.28.
    told = torch.cat([rows[..., :1], torch.rand(1, 9, 2)], -1)
    assert torch.equal(agent.policy(told), agent.policy(rows))


def test_without_privileged_observations_there_is_no_estimator():
    agents = [PPO(Paid(), **TINY | {"estimator": widths}) for widths in ([8], None)]
    for agent in agents:
        fadapt.fit(agent, Paid(), 32, eval=False, progress=False)
    ours, plain = (agent.checkpoint().tensors for agent in agents)
    assert ours.keys() == plain.keys() and all(torch.equal(ours[k], plain[k]) for k in ours)


def test_a_motors_columns_are_its_own():
    env = fadapt.make_env("go1", history=1)
    names = np.array(env.unwrapped.observation_names)[Spaces.of(env, 1).motor_columns[4]]
    entries = ("position", "velocity", "action")
    assert [*names] == [f"FL_thigh_joint.{entry}{age}" for age in ("", "[-1]") for entry in entries]


def test_the_fault_estimator_tells_which_motor_is_harmed_and_how():
    """Here a motor is locked if it reads no speed, and reversed if it moves against its command."""
    agent = PPO(
        fadapt.make_env("go1", "random", history=0), fault_estimator=[16], estimator_lr=0.08, **TINY
    )
    generator = torch.Generator().manual_seed(0)
    for _ in range(100):
        kind, command = (torch.randint(n, (1, 16, 12), generator=generator) for n in (3, 2))
        obs = torch.zeros(1, 16, agent.obs_size)
        obs[..., 30:42], obs[..., 18:30] = 2 * command - 1, (2 * command - 1) * (1 - kind)
        obs[..., -24:] = torch.cat([kind == 1, kind == 2], -1)
        agent._update_estimator(obs)
    told = agent._actors_view(obs * (torch.arange(agent.obs_size) < agent.actor_size))
    assert ((told[..., -36:] > 2) == obs[..., -36:]).float().mean() > 0.97  # Never guessing: 0.78


def test_random_faults_get_a_longer_budget_and_a_fault_estimator():
    healthy, random = (PPO(fadapt.make_env("go1", fault)) for fault in (None, "random"))
    assert random.spaces == healthy.spaces  # so either policy runs on either robot
    assert random.config.budget(random.spaces) > 4 * healthy.config.budget(healthy.spaces)
    assert random.fault_estimator and not healthy.fault_estimator


def test_a_stress_test_adds_its_faults_to_random_ones():
    env, push = paid(), lambda obs: np.ones(1)
    env.reset(seed=0)
    table = fadapt.stress_test(push, env, faults="dead", episodes=12)
    assert table["return"][0] == pytest.approx(fadapt.evaluate(push, env, 12).returns.mean())

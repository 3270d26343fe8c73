"""Recovering in a twin, from Python."""

from types import SimpleNamespace

import gymnasium as gym
import numpy as np
import pytest
import torch

import fadapt
from fadapt.adaptation.diagnosis import UnexplainedLog
from fadapt.adaptation.twin import recovery
from fadapt.adaptation.twin.recording import record_robot
from fadapt.adaptation.twin.simulator import Twin, settings_of
from fadapt.agents import PPO, registry
from fadapt.errors import InputError

WEAK = {"name": "actuator", "actuator": "joint0", "scale": 0.3}


@pytest.fixture(autouse=True)
def few_trials(monkeypatch):
    monkeypatch.setattr(recovery, "TRIALS", 6)


def ppo(push=0.0, **settings):
    """Its actions are all about `push`, which on Reacher only costs."""
    agent = PPO(fadapt.make_env("reacher"), hidden=[8], rollout=100, device="cpu", **settings)
    list(agent.networks.state().values())[-1][:, 0] += push
    agent.networks.refresh()
    return agent


@pytest.fixture(scope="module")
def log():
    """The robot shows nothing but its spaces, `reset` and `step`."""
    robot = fadapt.make_env("reacher", WEAK)
    shown = ("observation_space", "action_space", "reset", "step")
    return record_robot(ppo(), SimpleNamespace(**{key: getattr(robot, key) for key in shown}), 70)


def tensors(agent):
    return {name: tensor.clone() for name, tensor in agent.checkpoint().tensors.items()}


def test_a_log_has_the_steps_that_were_asked_for(log):
    assert [(len(seen), len(taken)) for seen, taken in log] == [(51, 50), (21, 20)]


def test_the_twin_has_the_robots_fault(log):
    env = Twin({"name": "reacher"}, log).make_env()
    gears = []
    for seed in range(30):
        env.reset(seed=seed)
        gears.append(env.unwrapped.model.actuator_gear[:, 0].copy())
    assert np.mean(gears, 0) == pytest.approx([60, 200], rel=0.1)
    assert 0 < np.ptp(gears, axis=0)[0] < 30  # its size is still a little uncertain


def test_a_better_policy_is_handed_back_and_the_given_one_is_unharmed(log):
    agent, robot = ppo(0.6, lr=0.02), fadapt.make_env("reacher", WEAK)
    before = tensors(agent)
    result = fadapt.recover(agent, "reacher", log, 501, copies=2, progress=False)
    assert (result.improved, result.real_steps, result.simulated_steps) == (True, 70, 500)
    old, new = (fadapt.evaluate(each, robot, 3).returns.mean() for each in (agent, result.agent))
    assert new > old + 5
    torch.testing.assert_close(tensors(agent), before, rtol=0, atol=0)
    assert (agent.experience, agent.copies) == (0, 1)

    misleading = fadapt.make_env("reacher", "reversed")
    again = fadapt.recover(agent, misleading, log, 501, copies=2, progress=False)
    torch.testing.assert_close(tensors(again.agent), tensors(result.agent), rtol=0, atol=0)


@pytest.mark.parametrize(("lr", "words"), [(3.0, "took the return"), (1e12, "failed")])
def test_a_policy_that_learning_spoils_is_kept(lr, words, log):
    agent = ppo(lr=lr)
    result = fadapt.recover(agent, "reacher", log, 300, progress=False)
    assert result.agent is agent and words in str(result) and "old policy is kept" in str(result)


def test_a_log_that_nothing_explains_changes_nothing(log):
    agent, rng = ppo(0.6), np.random.default_rng(0)
    scrambled = [(seen, rng.uniform(-1, 1, taken.shape)) for seen, taken in log]
    with pytest.warns(UnexplainedLog):
        result = fadapt.recover(agent, "reacher", scrambled, progress=False)
    assert result.agent is agent and result.simulated_steps == 0
    assert "No hypothesis explains" in str(result)


@pytest.mark.parametrize("algo", [name for name in registry.BUILT_IN if name != "ppo"])
def test_the_learner_keeps_the_policy_but_not_the_old_robots_transitions(algo):
    env, obs = fadapt.make_env("reacher"), np.ones(11)
    agent = registry.agent_class(algo)(env, hidden=[8], warmup=10, batch_size=8, device="cpu")
    fadapt.fit(agent, env, 12, eval=False, progress=False)
    learner = recovery.learner_from(agent, 2)
    assert (len(learner.buffer), len(agent.buffer), learner.warm) == (0, 12, True)
    np.testing.assert_array_equal(learner.predict(obs), agent.predict(obs))
    fadapt.fit(learner, env, 24, eval=False, progress=False)
    assert (learner.predict(obs) != agent.predict(obs)).all()


def test_a_settled_ppo_explores_again():
    agent = ppo()
    agent.log_std.value.data.fill_(-9)
    actions = recovery.learner_from(agent, 1).predict(np.zeros((500, 11)), explore=True)
    assert actions.std() > 0.1


@pytest.mark.parametrize(
    "wrap",
    [
        lambda env: gym.wrappers.TransformAction(env, np.negative, env.action_space),
        lambda env: gym.wrappers.TransformObservation(env, np.negative, env.observation_space),
        lambda env: gym.wrappers.ClipReward(env, -0.1, 0),
    ],
)
def test_a_wrapper_that_the_twin_would_lack_is_refused(wrap, log):
    env = wrap(fadapt.make_env("reacher"))
    with pytest.raises(InputError, match=f"lack the wrapper {type(env).__name__}"):
        fadapt.recover(ppo(), env, log, 10)


def test_a_twin_has_the_wrappers_of_make_env_and_needs_no_recorders():
    env = fadapt.make_env("reacher", wrappers=["ClipAction"])
    rebuilt = fadapt.make_env(**settings_of(gym.wrappers.RecordEpisodeStatistics(env)))
    assert isinstance(rebuilt, gym.wrappers.ClipAction)
    with pytest.raises(InputError, match="Give the robot's name"):
        settings_of(gym.make("Hopper-v5"))


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"agent": len}, "Only a fadapt agent"),
        ({"agent": lambda: PPO(fadapt.make_env("reacher"), [3, 4], hidden=[8])}, r"select\(3\)"),
        ({"env": "hopper"}, "was built for"),
        ({"env": 3}, "robot's name or one environment"),
        ({"episodes": []}, "too short"),
        ({"episodes": "log.csv"}, "with load_log"),
        ({"steps": 0}, "steps must be"),
        ({"steps": 3, "copies": 4}, "copies=4"),
    ],
)
def test_a_mistake_is_named(change, words, log):
    given = {"agent": ppo, "env": "reacher", "episodes": log} | change
    with pytest.raises(InputError, match=words):
        fadapt.recover(**given | {"agent": len if given["agent"] is len else given["agent"]()})

"""Rapid measures faults of the signals, and undoes them."""

from copy import deepcopy

import gymnasium as gym
import numpy as np
import pytest
import torch

import fadapt
from fadapt.agents import Rapid
from fadapt.agents.algorithms.rapid.delays import Delays
from fadapt.faults import Biased, Delayed, FaultyEnv, Reversed, SensorOffset, Sudden


class Dial(gym.Env):
    """A pointer between two stops, which is paid for being near 0."""

    observation_space, action_space = gym.spaces.Box(-4, 4, (2,)), gym.spaces.Box(-1, 1, (1,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.angle = self.np_random.uniform(-1.2, 1.2)
        return self.reading(), {}

    def step(self, action):
        self.angle = np.clip(self.angle + 0.3 * action[0], -1.2, 1.2)
        return self.reading(), -abs(float(self.angle)), False, False, {}

    def reading(self):
        return np.array([np.cos(self.angle), np.sin(self.angle)], np.float32)


def dial(*faults):
    env = gym.wrappers.TimeLimit(Dial(), 20)
    return FaultyEnv(env, list(faults)) if faults else env


def fit(agent, env, steps):
    fadapt.fit(agent, env, steps, eval=False, progress=False)
    return agent


def score(agent, env):
    return fadapt.evaluate(agent, env, 10).returns.mean()


@pytest.fixture(scope="module")
def trained():
    cheap = {"hidden": (16,), "model_hidden": (32, 32), "horizon": 10, "heads": 1, "updates": 1}
    return fit(Rapid(dial(), device="cpu", policy_every=4, **cheap), dial(), 1400)


def recovered(trained, env, steps):
    """The agent, and the share of the fault's cost that it has won back."""
    agent = fit(deepcopy(trained), env, steps)
    healthy, frozen = score(trained, dial()), score(trained, env)
    return agent, (score(agent, env) - frozen) / (healthy - frozen)


def test_an_offset_that_strikes_in_mid_episode_is_taken_out_of_every_transition(trained):
    env = dial(SensorOffset(sensor=1, offset=0.4, schedule=Sudden(start=15)))
    agent = fit(deepcopy(trained), env, 160)
    assert agent.signal_faults()["offsets"][0] == pytest.approx([0, 0.4], abs=0.03)
    rows = agent.buffer.latest(agent.buffer.valid().item())
    assert rows.rows.shape[1] == 1560
    starts = agent.learner.starts.seen.value[:, :78]
    for readings in rows.obs, rows.next_obs, starts:  # Sound readings lie on the unit circle.
        assert (readings.norm(dim=2) - 1).abs().max() < 0.04
    assert agent.predict([0.8, 1.0]) == pytest.approx(trained.predict([0.8, 0.6]), abs=0.1)


def test_a_delay_is_measured_and_the_policy_learns_to_bear_it(trained, tmp_path):
    agent, share = recovered(trained.with_settings(policy_every=1), dial(Delayed(steps=2)), 400)
    assert share > 0.5
    agent.save(tmp_path / "agent")
    assert fadapt.load(tmp_path / "agent").signal_faults()["delays"].tolist() == [[2]]


def test_a_reversed_motor_is_found_though_it_pins_the_robot_at_a_stop(trained):
    agent, share = recovered(trained, dial(Reversed()), 200)
    assert agent.signal_faults()["signs"].tolist() == [[-1]]
    assert share > 0.95


def test_another_fault_is_not_taken_for_one_of_the_signals(trained):
    agent = fit(deepcopy(trained), dial(Biased(offset=0.5)), 160)
    found = {name: values.tolist() for name, values in agent.signal_faults().items()}
    assert found == {"offsets": [[0, 0]], "delays": [[0]], "signs": [[1]]}
    assert agent.buffer.valid().item() <= 160


def test_imagined_commands_arrive_by_each_motors_own_delay():
    delays = Delays(Rapid(dial(), [0, 1], device="cpu"), 10)
    delays.restore({"value": torch.tensor([[[2]], [[0]]])})
    commands = [torch.full((2, 1, 1, 1), value) for value in (1.0, 2.0, 3.0, 4.0)]
    arrived = [delays.arriving(commands[:count]).flatten().tolist() for count in (1, 2, 3, 4)]
    assert arrived == [[0, 1], [0, 2], [1, 3], [2, 4]]

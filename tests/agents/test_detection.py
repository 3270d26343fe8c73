import gymnasium as gym
import numpy as np
import pytest
import torch

import fadapt
from fadapt.agents import CFlowNet, Rapid
from fadapt.agents.buffers import Buffer, Transitions
from fadapt.agents.detection.cusum import BLOCK, Detector
from fadapt.faults import FaultyEnv, Reversed, Sudden
from fadapt.testing import Drift


def watch(sizes, far_in=()):
    """Alarms and valid rows for two seeds: the first's errors are steady, the second's `sizes`."""
    agent = Rapid(Drift(), [0, 1], device="cpu")
    detector, buffer = Detector(agent, "weights"), Buffer(2, 10**5, 3, 2, agent.device)
    torch.manual_seed(0)
    for look, size in enumerate(sizes, 1):
        for _ in range(BLOCK):
            buffer.add(Transitions(torch.zeros(2, 1, 11), 3))
        errors = torch.randn(2, BLOCK, 3) * torch.tensor([0.05, float(size)])[:, None, None]
        since = detector.watch(errors.abs(), torch.tensor(look * BLOCK), look in far_in)
        detector.restart(since, buffer)
    alarms = [[step for step in row if step] for row in detector.alarms.value.tolist()]
    return alarms, buffer.valid().flatten().tolist()


def test_a_jump_is_found_once_and_older_rows_are_dropped():
    alarms, valid = watch([0.05] * 100 + [0.5] * 100)
    assert alarms[0] == []
    assert len(alarms[1]) == 1
    assert 1000 < alarms[1][0] <= 1060
    assert valid[0] == 2000
    assert 950 <= valid[1] <= 1030


def test_slow_wear_is_found_and_learning_is_not():
    assert watch([0.05] * 100 + list(np.geomspace(0.05, 0.5, 400)))[0][1]
    assert not watch(list(np.geomspace(1, 0.02, 300)))[0][1]


def test_an_alarm_that_is_not_confirmed_drops_nothing():
    alarms, valid = watch([0.05] * 100 + [5.0] * 4 + [0.05] * 60 + [5.0] * 4 + [0.05] * 10)
    assert alarms[1] == [1010, 1650]
    assert valid[1] == 1780


def test_a_strange_pose_that_ends_with_its_episode_drops_nothing():
    alarms, valid = watch([0.05] * 140 + [5.0] * 60 + [0.05] * 100, far_in=range(116, 200))
    assert len(alarms[1]) == 1
    assert valid[1] == 3000


def test_errors_that_outlast_their_episode_are_a_change_from_where_they_began():
    assert watch([0.05] * 140 + [5.0] * 59, far_in=range(116, 200))[1][1] == 1990
    _, valid = watch([0.05] * 140 + [5.0] * 70, far_in=range(116, 200))
    assert 680 <= valid[1] <= 700


@pytest.mark.parametrize(
    ("limit", "steps", "waits"), [(400, 140, False), (400, 200, True), (400, 450, False)]
)
def test_an_agent_knows_how_far_into_an_episode_it_is(limit, steps, waits):
    env = gym.make("Pendulum-v1", max_episode_steps=limit)
    agent = Rapid(env, device="cpu", warmup=1000)
    fadapt.fit(agent, env, 5, eval=False, progress=False)
    fadapt.fit(agent, env, steps, eval=False, progress=False)
    assert agent._is_far_into_episode().item() == waits


def with_reading(read):
    space = gym.spaces.Box(-np.inf, np.inf, (4,))
    return gym.wrappers.TransformObservation(Drift(), lambda obs: np.append(obs, read(obs)), space)


@pytest.mark.parametrize("algorithm", [CFlowNet, Rapid])
def test_a_reading_that_never_varies_is_predicted_without_error(algorithm, small):
    env = with_reading(lambda obs: 0.0)
    agent = algorithm(env, **small(algorithm.name))
    fadapt.fit(agent, env, 30, eval=False, progress=False)
    sizes = agent.prediction_errors(agent.buffer.latest(30)).abs().mean(1)[0]
    assert (sizes > 0).tolist() == [True, True, True, False]


@pytest.mark.parametrize(
    ("read", "ignored"), [(lambda obs: max(obs[0], 0), True), (lambda obs: 0.0, False)]
)
def test_a_reading_that_comes_and_goes_is_not_watched(read, ignored):
    env = with_reading(read)
    agent = Rapid(env, device="cpu", warmup=1000)
    fadapt.fit(agent, env, 200, eval=False, progress=False)
    agent.measure(rows := agent.buffer.latest(200))
    assert agent._comes_and_goes(rows)[0, 0, [0, 1, 3]].tolist() == [False, False, ignored]


@pytest.mark.parametrize("calm", [1, 5, 20, 60])
def test_a_false_alarm_does_not_delay_a_true_one(calm):
    def found(blip):
        alarms, valid = watch([0.05] * 100 + [blip] * 2 + [0.05] * calm + [0.15] * 20)
        return [step - 1020 - 10 * calm for step in alarms[1]], valid[1]

    (plain,), _ = found(0.05)
    (false, true), kept = found(5.0)
    assert false < 0 < true <= plain + 10 <= 70
    assert 150 <= kept <= 200


def test_a_second_change_is_found_while_the_first_is_being_learned():
    alarms, valid = watch([0.05] * 100 + [0.5] * 8 + [*np.geomspace(0.2, 0.1, 22)] + [5.0] * 20)
    assert len(alarms[1]) == 2
    assert 1300 < alarms[1][1] <= 1400
    assert valid[1] <= 200


def test_rapid_notices_a_reversed_motor_and_logs_the_delay(small):
    env = FaultyEnv(Drift(), Reversed(actuator=0, schedule=Sudden(start=1000)))
    env.action_space.contains = lambda action: True
    agent = Rapid(env, **small("rapid") | {"updates": 1, "early_policy_every": 20, "warmup": 200})
    last = fadapt.fit(agent, env, 1200, eval={"every": 600}, progress=False).rows[-1]
    assert 0 < last["detection_delay"] <= 100
    assert last["false_alarms"] == 0


def test_the_usual_error_is_kept_with_the_model_and_not_with_the_buffer(small):
    old = Rapid(Drift(), **small("rapid"))
    fadapt.fit(old, Drift(), 60, progress=False)
    looks = {}
    for part in ("weights", "buffer"):
        new = Rapid(Drift(), **small("rapid"))
        new.inherit(old.checkpoint(), [part])
        looks[part] = new.detector.looks.value.item()
    assert looks == {"weights": 5, "buffer": 0}


@pytest.mark.parametrize("experience", [0, 30])
def test_an_alarm_between_two_faults_is_not_false(small, experience):
    faults = [Reversed(actuator=i, schedule=Sudden(start=10 + 20 * i)) for i in range(2)]
    env = FaultyEnv(Drift(), faults)
    agent = Rapid(env, **small("rapid"))
    agent.alarms, agent.experience = lambda: [[5, 15]], experience
    last = fadapt.fit(agent, env, 40, progress=False).rows[-1]
    assert (last["false_alarms"], last["detection_delay"]) == (1, 5)


@pytest.mark.parametrize(("experience", "false_alarms"), [(0, 1), (30, 0)])
def test_a_constant_fault_is_a_change_only_to_a_trained_agent(small, experience, false_alarms):
    env = FaultyEnv(Drift(), Reversed(actuator=0))
    agent = Rapid(env, **small("rapid"))
    agent.alarms, agent.experience = lambda: [[5]], experience
    assert fadapt.fit(agent, env, 10, progress=False).rows[-1]["false_alarms"] == false_alarms

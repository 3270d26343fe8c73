import json
from collections import Counter
from dataclasses import dataclass

import gymnasium as gym
import numpy as np
import pytest

from fadapt import make_env
from fadapt.envs import recipe
from fadapt.errors import InputError
from fadapt.faults import ActuatorFault, FaultyEnv, RandomFault
from fadapt.faults.registry import BUILT_IN


def random(**settings):
    return {"name": "random", **settings}


def draws(env, count):
    return [env.lottery.draw(env.lottery.stream(seed)) for seed in range(count)]


def episode(env, seed, steps=12):
    actions = np.random.default_rng(0).uniform(-0.3, 0.3, (steps, *env.action_space.shape))
    rows = [env.reset(seed=seed)[0], *(env.step(a.astype(np.float32))[0] for a in actions)]
    return np.array(rows)


def test_draws_follow_the_settings():
    found = draws(make_env("go1", random(healthy=0.3, pairs=0.2)), 2000)
    counts = np.bincount([len(faults) for faults, _ in found]) / len(found)
    assert counts == pytest.approx([0.3, 0.5 + 0.2 / 12, 0.2 * 11 / 12], abs=0.03)
    every = [fault for faults, _ in found for fault in faults]
    assert len({(fault.name, getattr(fault, fault.part)) for fault in every}) == 4 * 12
    scales = [fault.scale for fault in every if fault.name == "actuator"]
    assert 0.1 <= min(scales) < 0.12 and 0.7 < max(scales) <= 0.75 and len({*scales}) == len(scales)
    assert {onset for _, onset in found} == {*range(101)}
    for faults, _ in found:
        assert len({getattr(fault, fault.part) for fault in faults}) == len(faults)


def test_offsets_go_both_ways_and_only_driven_joints_lock():
    found = draws(make_env("hopper", random(kinds=["biased", "locked"])), 200)
    every = [fault for faults, _ in found for fault in faults]
    assert {np.sign(fault.offset) for fault in every if fault.name == "biased"} == {-1, 1}
    locked = {fault.joint for fault in every if fault.name == "locked"}
    assert locked == {"thigh_joint", "leg_joint", "foot_joint"}


@pytest.mark.parametrize("robot", ["reacher", "go1"])
def test_an_episode_is_that_of_the_drawn_faults_given_by_hand(robot):
    env = make_env(robot, random(onset=8, pairs=0.5))
    for seed in range(5):
        rows = episode(env, seed)  # on a robot that the earlier episodes have broken
        faults, onset = env.lottery.draw(env.lottery.stream(seed))
        by_hand = {"faults": faults, "schedule": "sudden", "start": onset} if faults else None
        np.testing.assert_array_equal(rows, episode(make_env(robot, by_hand), seed))


def test_every_kind_can_be_drawn_beside_a_fixed_fault():
    kinds = list(BUILT_IN)
    env = make_env("hopper", ["noisy", random(kinds=kinds, onset=1, pairs=0.8)])
    first, met = episode(env, 0, 3), set()
    for seed in range(100):
        assert np.isfinite(episode(env, seed, 2)).all()
        assert env.injections[0].fault.name == "noisy"
        met |= {each.fault.name for each in env.injections[1:]}
    assert met == {*kinds}
    np.testing.assert_array_equal(episode(env, 0, 3), first)


def test_each_copy_of_a_batch_draws_as_a_single_robot_does():
    env = make_env("go1", random(onset=3))
    copies, which = env.make_copies(4), np.arange(4)
    copies.set_clock(which, 0, 0)  # as in evaluation
    actions = np.random.default_rng(0).uniform(-0.3, 0.3, (6, 12)).astype(np.float32)
    for seeds in (which, which + 4):
        rows = [copies.reset(which, seeds)["obs"]]
        rows += [copies.step(which, np.tile(action, (4, 1))).obs["obs"] for action in actions]
    np.testing.assert_array_equal(
        np.stack(rows, 1), [episode(env, seed, 6) for seed in range(4, 8)]
    )


def test_resets_without_a_seed_go_on_drawing_from_the_last_one():
    def names(env):
        env.reset(seed=3)
        return [env.reset() and [each.fault for each in env.injections] for _ in range(8)]

    env = make_env("reacher", "random")
    assert names(env) == names(env) and len(set(map(str, names(env)))) > 3


def test_cases_are_drawn_by_weight_and_within_their_range_of_severity():
    cases = [
        {"name": "dead", "actuator": 0, "schedule": "random", "low": 0.6, "high": 0.8, "weight": 5},
        {"faults": ["locked", "reversed"], "weight": 4},
        "none",
    ]
    env, met = make_env("reacher", random(cases=cases, onset=0)), Counter()
    for seed in range(400):
        severity = env.reset(seed=seed)[1]["severity"]
        met[len(env.injections)] += 1 / 400
        assert 0.6 <= severity <= 0.8 if len(env.injections) == 1 else severity in (0, 1)
    assert [met[0], met[1], met[2]] == pytest.approx([0.1, 0.5, 0.4], abs=0.06)
    made = json.loads(json.dumps(recipe(env)))
    assert recipe(make_env(**made["env"], fault=made["fault"])) == made
    assert not made["fault_is_default"]


def test_the_onset_suits_the_episode():
    made = recipe(make_env("hopper", "random", max_episode_steps=600))
    assert (made["fault"]["onset"], made["fault_is_default"]) == (200, True)


def test_a_users_kind_and_a_robot_without_joints():
    @dataclass(frozen=True)
    class Halved(ActuatorFault):
        name = "halved_command"

        def distort(self, signal, channel):
            return signal * (1 - channel.share / 2)

    env = FaultyEnv(gym.make("Pendulum-v1"), RandomFault(kinds="halved_command", onset=0))
    sent = {env.reset(seed=s) and env.injector.command(np.ones(1)).item() for s in range(40)}
    assert sent == {1, 0.875, 0.75, 0.625, 0.5}
    usual = {f.name for faults, _ in draws(make_env("Pendulum-v1", "random"), 40) for f in faults}
    assert usual == {"actuator", "dead", "reversed"}


def test_critics_are_told_the_kind_of_harm_from_its_onset():
    faults = [
        {"name": "actuator", "actuator": 0, "scale": 0.25},
        {"name": "locked", "joint": "FR_thigh_joint"},
        {"name": "reversed", "actuator": 2},
    ]
    env = make_env("go1", {"faults": faults, "schedule": "sudden", "start": 1})
    assert not env.reset(seed=0)[1]["privileged"][-36:].any()
    harm = env.step(np.zeros(12))[4]["privileged"][-36:].reshape(3, 12)
    np.testing.assert_array_equal(harm, np.eye(3, 12) * [[0.75], [1], [1]])


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (random(kinds=["ded"]), "ded.*dead"),
        (random(kinds=["random"]), "kind of fault"),
        (random(kinds=[]), "at least one"),
        (random(kinds=3), "list of names"),
        (random(kinds=["dead", "ground_friction"]), "ground_friction cannot act"),
        (random(healthy=1, pairs=0), "below 1"),
        (random(healthy=0.5, pairs=0.6), "pairs"),
        (random(focus=2), "focus"),
        (random(onset=-1), "onset"),
        (random(schedule="sudden", start=5), "no schedule"),
        (random(cases="dead"), "must be a list"),
        (random(cases=["dead"], healthy=0.5), "leave out `healthy`"),
        (random(cases=["random"]), "cannot itself"),
        (random(cases=[{"name": "dead", "weight": -1}]), "weight"),
        (random(cases=[{"name": "dead", "actuator": "knee"}]), "knee"),
        (["bent", random(kinds="shortened")], "Only one fault"),
        ("random+random", "only once"),
    ],
)
def test_bad_settings_are_refused(fault, message):
    with pytest.raises(InputError, match=message):
        make_env("reacher", fault)

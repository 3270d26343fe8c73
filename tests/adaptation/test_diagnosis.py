"""A diagnosis names the fault that was put in, at its size."""

import warnings
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

import fadapt
from fadapt.adaptation.diagnosis import UnexplainedLog, diagnose, record
from fadapt.adaptation.diagnosis.screening import worst_steps
from fadapt.errors import InputError

HEXAPOD = Path(__file__).parents[1] / "envs" / "models" / "hexapod.xml"


def log(name, fault=None, steps=100, **options):
    return record(None, fadapt.make_env(name, fault=fault, **options), steps, seed=3)


def named(hypothesis):
    return {(finding.kind, finding.part) for finding in hypothesis.findings}


def broken_by_hand(kind):
    """Gymnasium's own Reacher, broken without fadapt's faults."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        env = gym.make("Reacher-v4")
    model = env.unwrapped.model
    if kind == "rom":
        model.joint("joint1").range[:] = -0.6, 0.6
    elif kind == "damping":
        model.dof_damping[1] *= 8
    elif kind == "actuator":
        model.actuator_gear[:, 0] *= 0.3
    elif kind == "structural":
        bend = np.radians(-55)
        model.body("fingertip").pos[:2] = 0.05 + 0.06 * np.cos(bend), 0.06 * np.sin(bend)
    else:
        model.actuator_gear[1, 0] *= -1
    return env


@pytest.mark.parametrize(
    ("kind", "part", "severity"),
    [
        ("rom", "joint1", 0.6),
        ("damping", "joint1", 8),
        ("actuator", "all", 0.3),
        ("structural", "body1", -55),
        ("reversed", "joint1", None),
    ],
)
def test_reachers_faults_are_named_and_sized_without_a_look_at_the_broken_model(
    kind, part, severity
):
    env = broken_by_hand(kind)
    episodes = record(None, env, 100)
    best = fadapt.diagnose(env, episodes)[0]
    assert (best.kind, best.part) == (kind, part)
    assert best.severity == (severity and pytest.approx(severity, rel=0.02))
    assert best.confidence > 0.9
    assert best.misfit < 0.1


def test_the_fault_that_is_returned_makes_the_same_robot():
    pair = [{"name": "structural", "angle": 60}, {"name": "delayed", "actuator": 0, "steps": 5}]
    episodes = log("reacher", pair)
    best = diagnose("reacher", episodes)[0]
    assert named(best) == {("structural", "body1"), ("delayed", "joint0")}
    for (seen, _), (again, _) in zip(episodes, log("reacher", best.fault), strict=True):
        np.testing.assert_allclose(again, seen, atol=1e-3)


def test_a_weak_motor_that_starts_in_mid_log_on_a_robot_that_falls():
    weak = {"name": "actuator", "actuator": "RL_calf_joint", "scale": 0.3}
    env = fadapt.make_env("go1", fault=weak | {"schedule": "sudden", "start": 50})
    episodes = record(None, env, 150)
    diagnosis = diagnose(env, episodes)
    (finding,) = diagnosis[0].findings
    assert len(episodes) > 1
    assert (finding.kind, finding.part) == ("actuator", "RL_calf_joint")
    assert finding.onset == pytest.approx(50, abs=10)
    assert finding.severity == pytest.approx(0.3, abs=0.08)
    assert 0 < finding.uncertainty < 0.08
    scales = [diagnosis[0].sample(np.random.default_rng(seed))["scale"] for seed in range(200)]
    assert np.ptp(scales) == pytest.approx(2 * 1.96 * finding.uncertainty, rel=0.1)


@pytest.mark.parametrize(
    ("name", "options", "fault"),
    [
        ("go1", {"history": 0}, {"name": "sensor_offset", "sensor": "FL_hip_joint.position"}),
        ("walk", {"model": HEXAPOD}, {"name": "locked", "joint": 5}),
        ("reach", {}, {"name": "dead", "actuator": "shoulder"}),
        ("half_cheetah", {"history": 2}, {"name": "reversed", "actuator": "fthigh"}),
        ("InvertedDoublePendulum-v5", {}, {"name": "delayed", "actuator": 0, "steps": 3}),
    ],
)
def test_other_robots_need_no_code_of_their_own(name, options, fault):
    env = fadapt.make_env(name, fault=fault, **options)
    (injection,) = env.get_wrapper_attr("injections")
    label = env.get_wrapper_attr("parts").labels[injection.fault.part][injection.indices[0]]
    best = diagnose(name, record(None, env, 80), **options)[0]
    assert named(best) == {(fault["name"], label)}
    fadapt.make_env(name, fault=best.fault, **options)


@pytest.mark.parametrize(
    ("name", "real", "told"),
    [
        ("go1", {"noise": 2.0}, {}),
        ("reacher", {"fault": {"name": "sensor_noise", "std": 0.002}}, {}),
        ("hopper", {"fault": {"name": "mass", "body": "torso", "mass": 0.5}}, {}),
        (
            "pusher",
            *[{"wrappers": {"name": "RescaleAction", "min_action": 0, "max_action": 1}}] * 2,
        ),
    ],
)
def test_a_healthy_robot_is_healthy_with_noise_and_masses_that_are_not_told(name, real, told):
    diagnosis = diagnose(name, log(name, steps=80, **real), **told)
    assert (diagnosis[0].kind, diagnosis[0].fault) == ("healthy", None)
    assert sum(each.confidence for each in diagnosis) == pytest.approx(1)


def test_a_log_may_begin_in_mid_motion():
    ((seen, taken),) = log("reach", steps=50)
    assert diagnose("reach", [(seen[10:], taken[10:])])[0].kind == "healthy"


def test_noise_on_some_readings_does_not_hide_what_the_others_show():
    best = diagnose("reacher", log("reacher", ["damping", {"name": "sensor_noise", "std": 0.005}]))[
        0
    ]
    assert (best.kind, best.severity) == ("damping", pytest.approx(5, rel=0.1))


def test_a_landing_does_not_draw_the_search_away_from_one_bad_reading():
    costs = np.zeros((250, 30))
    costs[:10], costs[150:, 7] = 1.0, 0.5
    assert worst_steps(costs)[0] >= 150


def test_it_says_when_nothing_explains_the_log():
    swapped = [(seen, taken[:, ::-1]) for seen, taken in log("reacher")]
    with pytest.warns(UnexplainedLog, match="No hypothesis explains the log"):
        diagnosis = diagnose("reacher", swapped)
    assert not diagnosis.explained
    assert (diagnosis[0].kind, diagnosis[0].fault) == ("unexplained", None)
    assert diagnosis.misfit > 1
    assert sum(each.confidence for each in diagnosis) == pytest.approx(1)
    assert "healthy" in set(diagnosis.to_dataframe()["kind"])


def test_a_long_log_tells_of_its_end():
    dead = {"name": "dead", "actuator": "joint0", "schedule": "sudden", "start": 1120}
    diagnosis = diagnose("reacher", log("reacher", dead, 1200))
    first = diagnosis.to_dataframe().iloc[0]
    assert list(first[["rank", "kind", "part", "onset"]]) == [1, "dead", "joint0", 1120]
    assert str(diagnosis).startswith("Most likely: dead joint0 from step 1120.")


def with_nan(seen, taken):
    seen = seen.copy()
    seen[7, 2] = np.nan
    return [(seen, taken)]


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda o, a: [(o[:, :9], a)], "observations have a width of 9, .* has 11"),
        (lambda o, a: [(o, a[:, :1])], "actions have a width of 1, .* has 2"),
        (lambda o, a: [(o, a), (o[1:], a)], "Episode 1 has 50 observations and 50 actions"),
        (lambda o, a: [(o, a + np.inf)], "the value inf in its action at step 0"),
        (with_nan, "NaN in its observation at step 7, entry 2"),
        (lambda o, a: [(o[:6], a[:5])], "too short to tell: it has 5 steps"),
        (lambda o, a: [], "too short to tell: it has 0 steps"),
        (lambda o, a: (o, a), r"not a pair .* \[\(observations, actions\)\]"),
        (lambda o, a: [([*o[:-1], o[-1, :3]], a)], "all of one length"),
        (lambda o, a: "log.csv", "must be a list"),
    ],
)
def test_a_bad_log_gets_its_cause(spoil, cause):
    with pytest.raises(InputError, match=cause):
        diagnose("reacher", spoil(*log("reacher", steps=50)[0]))


def test_a_robot_at_rest_is_not_called_healthy():
    episodes = record(lambda _: np.zeros(2), fadapt.make_env("reacher", fault="dead"), 50)
    with pytest.raises(InputError, match="its action never changes"):
        diagnose("reacher", episodes)


def test_a_robot_without_a_model_is_refused():
    with pytest.raises(InputError, match="MuJoCo model"):
        diagnose("Pendulum-v1", log("Pendulum-v1"))

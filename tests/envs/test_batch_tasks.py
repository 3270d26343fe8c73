"""Tasks over `mujoco.batch`: many copies agree with one environment, whatever breaks them."""

import pickle

import mujoco
import numpy as np
import pytest

from fadapt.envs import clock, clone, goal_distance, make_env, onsets, recipe, set_clock, severity
from fadapt.envs.robots.catalogue import ROBOTS
from fadapt.errors import InputError, SimulationDiverged

STEADY = {"vary_mass": 0, "vary_friction": 0, "vary_gain": 0, "noise": 0}
CALF = "FR_calf_joint"


def actions_for(env, steps, seed=0):
    space = env.action_space
    draws = np.random.default_rng(seed).uniform(-0.5, 0.5, (steps, *space.shape))
    return (draws * space.high).astype(np.float32)


def alone(env, seed, actions):
    """Rows of observation, privileged values and reward."""
    obs, info = env.reset(seed=seed)
    rows = [[*obs, *info["privileged"], 0.0]]
    for action in actions:
        obs, reward, _, _, info = env.step(action)
        rows.append([*obs, *info["privileged"], reward])
    return np.array(rows)


def together(copies, which, seeds, actions):
    """The same rows, as (copy, step, entry), when all take the same actions."""
    which = np.array(which)
    groups = copies.reset(which, seeds)
    rows = [np.column_stack([groups["obs"], groups["privileged"], np.zeros(len(which))])]
    for action in actions:
        step = copies.step(which, np.tile(action, (len(which), 1)))
        rows.append(np.column_stack([step.obs["obs"], step.obs["privileged"], step.reward]))
    return np.stack(rows, 1)


@pytest.mark.parametrize(("robot", "threads"), [("go1", "1"), ("go1", "3"), ("reach", "2")])
def test_each_copy_matches_one_environment_with_its_fault(robot, threads, monkeypatch):
    monkeypatch.setenv("FADAPT_PHYSICS_THREADS", threads)
    names = ROBOTS[robot].shipped if threads != "1" else ["dead"]
    names = [name for name in names if name != "dangling"]  # It has a larger model.
    faults = [None, *({"name": name, "schedule": "sudden", "start": 3} for name in names)]
    faults += ["bent+noisy+sensor_delay", {"name": "mass+actuator", "schedule": "random"}]
    env = make_env(robot)
    actions, which = actions_for(env, 10), np.arange(len(faults))[::-1]
    rows = together(env.make_copies(len(faults), faults), which, 50 + which, actions)
    for index, row in zip(which.tolist(), rows, strict=True):
        expected = alone(make_env(robot, faults[index]), 50 + index, actions)
        np.testing.assert_array_equal(row, expected, err_msg=str(faults[index]))


def test_a_copy_depends_neither_on_its_past_nor_on_the_others():
    env = make_env("go1", {"name": "shortened+delayed", "schedule": "intermittent", "period": 8})
    copies, actions = env.make_copies(4), actions_for(env, 40)
    together(copies, [0, 1, 2], [1, 2, 3], actions[:7])
    copies.set_clock(np.array([1]), 0, 1)
    np.testing.assert_array_equal(together(copies, [1], [9], actions)[0], alone(env, 9, actions))


def test_the_physics_is_mujocos_own():
    env = make_env("go1", "mass")
    env.reset(seed=0)
    model, data = env.unwrapped.model, pickle.loads(pickle.dumps(env.unwrapped.data))
    for action in actions_for(env, 20):
        env.step(action)
        data.ctrl = np.tile([0, 0.9, -1.8], 4) + action
        mujoco.mj_step(model, data, round(0.02 / model.opt.timestep))
    np.testing.assert_allclose(env.unwrapped.data.qpos, data.qpos, atol=1e-9)
    np.testing.assert_allclose(env.unwrapped.data.body("trunk").xpos, data.qpos[:3], atol=1e-9)


def test_copies_end_at_the_time_limit_and_keep_their_own_clocks():
    fault = {"name": "dead", "schedule": "gradual", "end": 100}
    copies, both = make_env("go1", fault, max_episode_steps=3).make_copies(2), np.arange(2)
    copies.set_clock(both[:1], 10, 5)
    copies.set_clock(both[1:], 40, 0)
    copies.reset(both, [0, 1])
    ends = [copies.step(both, np.zeros((2, 12))).truncated.tolist() for _ in range(3)]
    assert ends == [[False, False], [False, False], [True, True]]
    assert copies.severities(both).tolist() == [0.25, 0.4]


def test_a_diverged_copy_is_reported_and_recovers_at_its_reset():
    env = make_env("go1")
    copies, which, actions = env.make_copies(3), np.array([2, 0]), actions_for(env, 3)
    copies.reset(which, [0, 1])
    copies.physics.qvel[2, 7] = np.nan
    assert list(copies.step(which, np.zeros((2, 12))).diverged) == [2]
    np.testing.assert_array_equal(together(copies, [2], [5], actions)[0], alone(env, 5, actions))
    assert not copies.step(which, np.zeros((2, 12))).diverged
    env.unwrapped.data.qvel[7] = np.nan
    with pytest.raises(SimulationDiverged, match="QVEL"):
        env.step(actions[0])


def test_variation_composes_with_faults_and_does_not_add_up():
    faults = [{"name": "mass", "body": "trunk", "mass": 3}, {"name": "actuator", "scale": 0.25}]
    healthy, broken = make_env("go1"), make_env("go1", faults)
    usual, model, masses = healthy.unwrapped.model, broken.unwrapped.model, []
    for seed in range(40):
        healthy.reset(seed=seed), broken.reset(seed=seed)
        assert model.body("trunk").mass == pytest.approx(usual.body("trunk").mass + 3)
        assert model.body_subtreemass[1] == pytest.approx(model.body_mass.sum())
        assert model.actuator_gainprm[:, 0] == pytest.approx(usual.actuator_gainprm[:, 0] / 4)
        masses.append(usual.body("trunk").mass[0] / 5.204)
    assert 0.85 <= min(masses) < 0.9 and 1.1 < max(masses) <= 1.15


def test_reversed_mirrors_the_offset_from_home():
    healthy, broken = make_env("go1"), make_env("go1", {"name": "reversed", "actuator": CALF})
    actions = actions_for(healthy, 15)
    alone(broken, 0, actions)
    actions[:, 2] *= -1
    alone(healthy, 0, actions)
    np.testing.assert_allclose(broken.unwrapped.data.qpos, healthy.unwrapped.data.qpos, atol=1e-9)


def test_sensor_faults_hit_the_readings_before_they_enter_the_history():
    fault = {"name": "sensor_offset", "sensor": f"{CALF}.position", "offset": 0.5}
    env = make_env("go1", fault | {"schedule": "sudden", "start": 2}, history=2)
    actions, names = actions_for(env, 4), env.unwrapped.observation_names
    rows = alone(env, 0, actions)
    errors = (rows - alone(make_env("go1", history=2), 0, actions))[:, : len(names)]
    hit = [[names[entry] for entry in np.flatnonzero(row)] for row in errors]
    now, last, before = (f"{CALF}.position{age}" for age in ("", "[-1]", "[-2]"))
    assert hit == [[], [], [now], [now, last], [now, last, before]]
    assert rows[4, names.index(f"{CALF}.action[-2]")] == actions[1, 2]


def test_edits_of_the_model_and_the_state_take_effect_and_reach_the_copies():
    env, core = (env := make_env("go1", "mass", **STEADY)), env.unwrapped
    core.model.body("FR_hip").mass = 2
    core.model.opt.gravity[2] = -3
    actions = actions_for(env, 5)
    rows = alone(env, 0, actions)
    assert core.model.body("FR_hip").mass == 2
    np.testing.assert_array_equal(together(env.make_copies(2), [1], [0], actions)[0], rows)
    env.reset(seed=0)
    core.data.qpos[2] = 5
    env.step(np.zeros(12))
    assert core.data.subtree_com[1, 2] > 4.9
    assert core.data.qvel[2] == pytest.approx(-3 * 0.02, abs=0.02)


@pytest.mark.parametrize("copier", [clone, lambda env: pickle.loads(pickle.dumps(env))])
@pytest.mark.parametrize("robot", ["go1", "reach"])
def test_a_clone_goes_on_as_the_original_does(robot, copier):
    env = make_env(robot, {"name": "bent+noisy", "schedule": "sudden", "start": 5})
    actions = actions_for(env, 8)
    alone(env, 0, actions[:3])
    twin = copier(env)
    seen = [[each.step(action)[0] for action in actions] for each in (env, twin)]
    np.testing.assert_array_equal(*seen)
    assert (clock(twin), severity(twin), onsets(twin)) == (11, 1, [5, 5])
    set_clock(twin, 0, frozen=True)
    assert (severity(twin), severity(env), recipe(twin)) == (0, 1, recipe(env))


def test_goal_distances_ignore_broken_sensors():
    env = make_env("reach", {"name": "sensor_offset", "sensor": "to_goal.x", "offset": 1})
    copies, actions = env.make_copies(2), actions_for(env, 5)
    obs = alone(env, 3, actions)[-1]
    together(copies, [1], [3], actions)
    goal = obs[env.unwrapped.observation_names.index("goal.x") :][:3]
    expected = np.linalg.norm(env.unwrapped.data.site("tip").xpos - goal)
    assert goal_distance(env) == pytest.approx(expected, abs=1e-6)
    assert copies.goal_distances(np.array([1])) == goal_distance(env)
    assert goal_distance(make_env("go1")) is None


def test_bad_input_is_refused(monkeypatch):
    env = make_env("go1")
    env.reset(seed=0)
    with pytest.raises(InputError, match=r"shape \(12,\), not \(3,\)"):
        env.step(np.zeros(3))
    with pytest.raises(InputError, match="each of 3 copies, not 1"):
        env.make_copies(3, ["dead"])
    monkeypatch.setenv("FADAPT_PHYSICS_THREADS", "0")
    with pytest.raises(InputError, match="FADAPT_PHYSICS_THREADS must be from 1"):
        env.make_copies(2)

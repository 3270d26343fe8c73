"""The stress test, against evaluating each fault by hand."""

import json
import subprocess
import sys
from ctypes.util import find_library
from dataclasses import dataclass

import gymnasium as gym
import imageio.v3 as iio
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import fadapt
from fadapt.agents import SAC
from fadapt.envs import recipe
from fadapt.errors import InputError
from fadapt.faults import ActuatorFault, registry
from fadapt.stress import breaking_points, heat_map, main


def stress(policy, env, **options):
    return fadapt.stress_test(policy, env, **{"episodes": 2, "progress": False} | options)


def by_hand(policy, env, episodes=2):
    """Each episode's return, and whether the task ended it."""
    results = []
    for seed in range(10_000, 10_000 + episodes):
        (obs, _), total, over = env.reset(seed=seed), 0, (False, False)
        while not any(over):
            obs, reward, *over, _ = env.step(policy(obs))
            total += reward
        results.append((total, over[0] and not over[1]))
    return np.transpose(results)


def linear(env):
    """A policy that every entry of the observation moves."""
    shape = env.action_space.shape + env.observation_space.shape
    weights = np.random.default_rng(0).normal(0, 0.1, shape)
    return lambda obs: np.float32(env.action_space.high * np.tanh((weights * obs).sum(1)))


def reaching(obs):
    """Pulls Reacher's fingertip to its goal."""
    shoulder, elbow = np.arctan2(obs[2:4], obs[:2])
    lower = 0.11 * np.array([-np.sin(shoulder + elbow), np.cos(shoulder + elbow)])
    whole = lower + 0.1 * np.array([-np.sin(shoulder), np.cos(shoulder)])
    return np.float32(-12 * np.array([whole, lower]) @ obs[8:10] - 0.02 * obs[6:8]).clip(-1, 1)


@pytest.mark.parametrize(
    ("robot", "options", "targets"),
    [
        ("reacher", {"max_episode_steps": 10}, ["joint1", "body1", "error.x"]),
        ("hopper", {"max_episode_steps": 10, "history": 1}, ["leg*", "world"]),
        ("go1", {"max_episode_steps": 10}, ["FR_calf*", "world"]),
        ("go1", {"max_episode_steps": 5, "wrappers": ["ClipAction"]}, ["gyro.x", "trunk"]),
        ("Pendulum-v1", {"max_episode_steps": 10}, None),
    ],
)
def test_cells_agree_with_each_fault_made_by_hand(robot, options, targets):
    env = fadapt.make_env(robot, **options)
    policy = linear(fadapt.make_env(robot, **options | {"wrappers": None}))
    table = stress(policy, robot, targets=targets, **options)
    assert table["fault"][0] == "none" and table["return"][0] == by_hand(policy, env)[0].mean()
    assert table["return"].nunique() > len(table) / 2
    for row in table.drop_duplicates("fault", keep="last").to_dict("records"):
        returns, falls = by_hand(policy, fadapt.make_env(robot, row["spec"], **options))
        assert (row["return"], row["falls"]) == pytest.approx((returns.mean(), falls.mean())), row


def test_every_kind_is_tried_on_every_part_that_it_can_break():
    table = stress(reaching, "reacher", episodes=1, max_episode_steps=2)
    targets = table.groupby("fault")["target"].agg(set)
    assert targets["dead"] == targets["locked"] == {"joint0", "joint1"}
    assert len(targets["sensor_noise"]) == 11 and targets["bent"] == {"body0", "body1"}
    assert {"structural", "ground_friction"}.isdisjoint(targets.index) and len(targets) > 20
    weak = table.query("fault == 'actuator' and target == 'joint0'")
    assert list(weak["severity"]) == [0.25, 0.5, 0.75, 1]
    assert list(weak["settings"]) == [f"scale={spec['scale']}" for spec in weak["spec"]]


@pytest.mark.parametrize(
    ("robot", "options", "sensor", "values"),
    [
        ("go1", {}, "gravity.z", [-1, -0.75, -0.5, 0]),
        ("hopper", {"history": 2}, "rootz.position", [1.2, 1.45, 1.7, 2.2]),
        ("MountainCarContinuous-v0", {}, "0", [-0.54, -0.315, -0.09, 0.36]),
    ],
)
def test_a_stuck_sensor_strays_ever_further_from_its_usual_reading(robot, options, sensor, values):
    options = options | {"max_episode_steps": 2}
    policy = linear(fadapt.make_env(robot, **options))
    table = stress(policy, robot, faults="sensor_stuck", targets=sensor, **options)
    assert [spec["value"] for spec in table["spec"][1:]] == pytest.approx(values, abs=0.101)


def test_a_users_fault_is_tried_at_four_shares(monkeypatch):
    monkeypatch.setattr(registry, "_users", {})

    @dataclass(frozen=True)
    class Cut(ActuatorFault):
        name = "cut"

        def distort(self, signal, channel):
            return signal * channel.remainder

    table = stress(reaching, "reacher", targets="joint0", max_episode_steps=5)
    cut = table[table["fault"] == "cut"]
    assert list(cut["settings"]) == ["applied to 25%", "applied to 50%", "applied to 75%", ""]
    env = fadapt.make_env(max_episode_steps=5)
    for kept, found in zip((0.75, 0.5, 0.25, 0), cut["return"], strict=True):
        returns, _ = by_hand(lambda obs, kept=kept: reaching(obs) * [kept, 1], env)
        assert found == pytest.approx(returns.mean())


def test_a_case_whose_episodes_diverge_does_not_hold():
    table = stress(reaching, "reacher", faults=["actuator"], episodes=2)
    assert breaking_points(table, 0)["severity"].isna().all()
    table.loc[2, ["diverged", "return", "retention"]] = 2, np.nan, np.nan
    assert breaking_points(table, 0)["severity"].dropna().tolist() == [table.loc[2, "severity"]]


def test_intervals_retention_and_breaking_points():
    table = stress(reaching, "reacher", faults=["reversed", "actuator", "rom"], episodes=6)
    row = table.query("fault == 'reversed'").iloc[0]
    healthy, idle = (by_hand(p, fadapt.make_env(), 6)[0] for p in (reaching, lambda _: np.zeros(2)))
    broken = by_hand(reaching, fadapt.make_env(fault=row["spec"]), 6)[0]
    for name, values in (("return", broken), ("change", broken - healthy)):
        interval = stats.ttest_1samp(values, 0).confidence_interval()
        assert (row[f"{name}_low"], row[f"{name}_high"]) == pytest.approx(interval)
    assert row["retention"] == pytest.approx((broken - idle).mean() / (healthy - idle).mean())
    assert row["worst_seed"] == 10_000 + (broken - healthy).argmin()
    assert (row["falls"], row["falls_high"]) == pytest.approx((0, 3.8415 / 9.8415), abs=1e-4)
    points = breaking_points(table, 0.97).set_index(["fault", "target"])["severity"]
    for key, cells in table[1:].groupby(["fault", "target"]):
        expected = cells.loc[cells["retention"] < 0.97, "severity"].min()
        assert points[key] == pytest.approx(expected, nan_ok=True)
    assert points.nunique() > 1 and points.dropna().is_monotonic_increasing


def test_a_part_gives_way_where_the_robot_falls():
    def balancing(obs):
        return np.float32([obs @ [0.5, 8, 0.7, 1]]).clip(-3, 3)

    options = {"faults": ["dead", "noisy"], "max_episode_steps": 100}
    table = stress(balancing, "InvertedPendulum-v5", **options)
    assert list(table["falls"][:3]) == [0, 1, 0]
    points = breaking_points(table.assign(retention=np.nan)).set_index("fault")
    assert points.loc["dead", "severity"] == 1


@pytest.mark.parametrize(("robot", "motor"), [("hopper", "leg_joint"), ("go1", "FR_calf_joint")])
@pytest.mark.parametrize("wrap", [lambda env: env, lambda env: gym.wrappers.ClipReward(env, 0, 9)])
def test_the_users_edits_faults_and_wrappers_stay(robot, motor, wrap):
    def made(*faults):
        env = fadapt.make_env(robot, ["delayed", *faults], max_episode_steps=15)
        env.unwrapped.model.opt.gravity[2] = -3
        return wrap(env)

    env = made()
    policy = linear(env)
    expected = [
        by_hand(policy, each)[0].mean() for each in (env, made({"name": "dead", "actuator": motor}))
    ]
    assert list(stress(policy, env, faults="dead", targets=motor)["return"]) == pytest.approx(
        expected
    )
    assert by_hand(policy, env)[0].mean() == expected[0]


def test_cells_that_would_lose_an_edit_are_left_out_with_a_warning():
    env = fadapt.make_env(max_episode_steps=2)
    env.unwrapped.model.opt.gravity[2] = -3
    with pytest.warns(UserWarning, match="bent are left out.*lose the edits"):
        table = stress(reaching, env, targets="body1")
    assert set(table["fault"]) == {"none", "mass", "shortened"}


def test_our_agents_and_stable_baselines_models_on_a_plain_gymnasium_robot():
    from stable_baselines3 import PPO

    def make():
        return gym.make("InvertedPendulum-v5", max_episode_steps=20)

    ours, theirs = (
        SAC(make(), hidden=[8], device="cpu"),
        PPO("MlpPolicy", make(), seed=0, device="cpu"),
    )
    for model, policy in (
        (ours, ours.predict),
        (theirs, lambda x: theirs.predict(x, deterministic=True)[0]),
    ):
        table = stress(model, make, faults="stuck")
        broken = fadapt.make_env("InvertedPendulum-v5", table["spec"][4], max_episode_steps=20)
        expected = [by_hand(policy, env).mean(axis=1) for env in (make(), broken)]
        np.testing.assert_allclose(table.loc[[0, 4], ["return", "falls"]], expected)


def test_the_table_is_the_same_on_any_number_of_cores(monkeypatch):
    monkeypatch.setattr("fadapt.adaptation.bench.PLAIN_COPIES", 2)
    agent, tables = SAC(fadapt.make_env("hopper"), hidden=[8], device="cpu"), []
    options = {"faults": ["noisy", "bent"], "targets": "leg*", "max_episode_steps": 10}
    for cores in "13":
        monkeypatch.setenv("FADAPT_PHYSICS_THREADS", cores)
        tables.append(stress(agent, "hopper", **options))
    assert tables[0]["return"].nunique() > 6
    pd.testing.assert_frame_equal(*tables, check_exact=True)


def test_environments_from_a_function_are_closed_group_by_group(monkeypatch):
    monkeypatch.setattr("fadapt.adaptation.bench.PLAIN_COPIES", 2)
    changes = []

    class Counted(gym.Wrapper):
        def close(self):
            changes.append(-1)

    def make():
        changes.append(1)
        return Counted(gym.make("Pendulum-v1", max_episode_steps=2))

    table = stress(lambda _: np.zeros(1), make, episodes=1)
    assert len(table) > 50 and np.cumsum(changes).max() < 8


def test_a_policy_with_a_memory_plays_one_episode_at_a_time():
    class Smoothed:
        action = np.zeros(2, np.float32)

        def __call__(self, obs):
            self.action = 0.3 * self.action + 0.7 * reaching(obs)
            return self.action

    table = stress(Smoothed(), "reacher", faults="actuator", targets="joint0")
    expected = [by_hand(Smoothed(), fadapt.make_env(fault=s))[0].mean() for s in table["spec"]]
    assert list(table["return"]) == pytest.approx(expected, rel=0.05)


@pytest.mark.parametrize(
    ("policy", "options", "cause"),
    [
        (lambda _: np.zeros(3), {}, r"action of shape \(2,\)"),
        ("policy.onnx", {}, "A policy is an agent"),
        (reaching, {"faults": "deed"}, "Did you mean 'dead'"),
        (reaching, {"faults": "dead", "targets": "joint2"}, "Valid choices: joint0, joint1"),
        (reaching, {"faults": "ground_friction"}, "cannot act on this robot"),
        (reaching, {"faults": 3.5}, "Unknown fault '3.5'"),
        (reaching, {"episodes": 0}, "episodes must be"),
        (reaching, {"first_seed": -1}, "first_seed must be"),
        (reaching, {"episode": 3}, "Unknown reacher setting"),
    ],
)
def test_bad_input_is_refused(policy, options, cause):
    with pytest.raises(InputError, match=cause):
        stress(policy, "reacher", **options)


def test_an_agent_of_another_size_or_of_several_seeds_is_refused():
    env = fadapt.make_env()
    with pytest.raises(InputError, match=r"for action_shape=\[2\].* has action_shape=\[3\]"):
        stress(SAC(env, hidden=[8], device="cpu"), "hopper")
    with pytest.raises(InputError, match=r"seeds \[0, 1\].*select\(0\)"):
        stress(SAC(env, [0, 1], hidden=[8], device="cpu"), env)
    with pytest.raises(InputError, match="give them to make_env"):
        stress(reaching, env, history=2)


def test_the_heat_map_puts_each_cell_in_its_place():
    table = stress(reaching, "reacher", faults=["actuator", "reversed"], episodes=6)
    table["target"] = table["target"].replace("joint1", r"$\broken$")
    figure = heat_map(table)
    figure.encode("png")
    axes = figure.axes[0]
    cells, colours = axes.collections[0].get_paths(), axes.collections[0].get_facecolor()
    assert [label.get_text() for label in axes.get_xticklabels()] == ["actuator", "reversed"]
    assert [int(cell.vertices[0, 0]) for cell in cells] == [0] * 8 + [1] * 2
    assert [cell.vertices[0, 1] for cell in cells] == [0] * 4 + [1] * 4 + [0, 1]
    ranks = stats.spearmanr(colours.sum(axis=1), table["retention"][1:].clip(0, 1))
    assert ranks.statistic > 0.95


@pytest.fixture
def run(tmp_path):
    env, folder = fadapt.make_env("go1", "locked", max_episode_steps=20), tmp_path / "mon essai é"
    folder.mkdir()
    SAC(env, hidden=[8], device="cpu").save(folder / "checkpoint.safetensors")
    (folder / "config.yaml").write_text(json.dumps({"run": {"recipe": recipe(env), "steps": 9}}))
    return folder


@pytest.mark.skipif(
    sys.platform == "linux" and not (find_library("OSMesa") or find_library("EGL")),
    reason="needs libosmesa6",
)
def test_the_command_writes_tables_a_heat_map_and_a_film(run):
    options = ["--faults", "dead,locked", "--targets", "FR_*", "--episodes", "2"]
    command = [sys.executable, "-m", "fadapt.stress", run, "env.command=[1,0,0]", *options]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "14/14" in done.stderr and "of 6 pairs" in done.stdout
    table = pd.read_csv(run / "stress/stress.csv")
    for row in (0, 6):
        env = fadapt.make_env(
            "go1", json.loads(table["spec"][row]), command=[1, 0, 0], max_episode_steps=20
        )
        expected = fadapt.evaluate(fadapt.load(run), env, 2).returns.mean()
        assert table["return"][row] == pytest.approx(expected, rel=1e-6)
    assert len(pd.read_csv(run / "stress/breaking_points.csv")) == 6
    assert iio.imread(run / "stress/heat_map.png").std() > 20
    red, green, blue = iio.imread(run / "stress/worst_case.gif", index=0)[..., :3].T.astype(int)
    marked = (red > 170) & (green < 110) & (blue < 30)
    assert not marked[:360].any() and marked[360:].sum() > 30


def test_a_narrower_test_keeps_the_earlier_one(run, monkeypatch):
    monkeypatch.setenv("MUJOCO_GL", "osmesa")
    for targets in ("FR_*", "FR_hip*", "FR_hip*"):
        main([str(run), "--faults", "dead", "--targets", targets, "--episodes", "1", "--no-video"])
    found = {file.parent.name: len(pd.read_csv(file)) for file in run.glob("*/stress.csv")}
    assert found == {"stress_1": 4, "stress": 2}
    assert len(list(run.glob("stress_1/*"))) == len(list(run.glob("stress/*"))) == 4


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["{run}/missing"], "No run folder"),
        (["{run}/.."], "is not a run folder"),
        (["{run}", "--threshold", "50"], "from 0 to 1"),
        (["{run}", "steps=3"], "Expected fault=NAME"),
        (["{run}", "{run}"], "one path too many"),
        (["{run}", "env=hopper"], "was built for"),
        (["{run}", "env=walk", "env.model=missing.xml"], "missing.xml"),
        (["{run}", "-o", "{run}/config.yaml"], "Cannot write the results"),
    ],
)
def test_the_command_names_a_mistake(run, arguments, cause, capsys, monkeypatch):
    monkeypatch.setenv("MUJOCO_GL", "osmesa")
    with pytest.raises(SystemExit, match="2"):
        main([argument.format(run=run) for argument in arguments])
    assert cause in capsys.readouterr().err

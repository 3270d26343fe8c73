"""Every shipped robot and fault, through `make_env`, Gymnasium and Stable-Baselines3."""

import json
import subprocess
import sys
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
import yaml
from gymnasium.utils.env_checker import check_env

from fadapt.envs import make_env, recipe
from fadapt.envs.robots.catalogue import ROBOTS, TASKS
from fadapt.errors import InputError
from fadapt.faults import BentLink, Damping, RangeLimit, Weakened
from fadapt.faults.registry import BUILT_IN
from fadapt.faults.specs import as_data

CONF = Path(__file__).parents[2] / "conf"


@pytest.mark.filterwarnings("ignore")  # The checker dislikes wrappers and unbounded readings.
@pytest.mark.parametrize("robot", ROBOTS)
def test_every_shipped_fault_changes_the_trajectory_and_passes_the_checker(robot, play):
    steps = min(ROBOTS[robot].episode_steps, 80)
    healthy = play(make_env(robot), steps)
    check_env(make_env(robot), skip_render_check=True)
    for name in ROBOTS[robot].shipped:
        env = make_env(robot, name)
        broken = play(env, steps)
        assert np.abs(broken - healthy).max() > 0.01, name
        check_env(env, skip_render_check=True)
        made = json.loads(json.dumps(recipe(env)))
        assert (made["fault"]["name"], made["fault_is_default"]) == (name, True)
        rebuilt = make_env(**made["env"], fault=made["fault"])
        assert recipe(rebuilt) == made
        np.testing.assert_array_equal(play(rebuilt, 10), broken[:11])
    for name in set(ROBOTS[robot].faults.shipped) - set(ROBOTS[robot].shipped):
        with pytest.raises(InputError):
            make_env(robot, name)


@pytest.mark.parametrize("robot", list(ROBOTS)[:7])
def test_robots_have_the_four_faults_of_the_benchmark(robot):
    assert {"rom", "damping", "actuator", "structural"} <= set(ROBOTS[robot].shipped)


def test_each_name_has_a_config_file():
    faults = {"none", "random"}.union(*(robot.faults.shipped for robot in ROBOTS.values()))
    for group, names in (("env", TASKS), ("fault", faults)):
        files = {path.stem: yaml.safe_load(path.read_text()) for path in (CONF / group).iterdir()}
        assert {stem: file["name"] for stem, file in files.items()} == {n: n for n in names}


@pytest.mark.parametrize("name", BUILT_IN)
def test_a_config_file_holds_every_default_of_its_class(name):
    written = yaml.safe_load((CONF / "fault" / f"{name}.yaml").read_text())
    shown = as_data(BUILT_IN[name]())
    assert written | {"schedule": "constant", "repair": None} == shown


@pytest.mark.parametrize("robot", list(ROBOTS)[:7])
def test_a_robots_file_holds_its_facts(robot):
    facts = yaml.safe_load((CONF / "env" / f"{robot}.yaml").read_text())
    assert make_env(robot).spec.id == facts["task"]
    assert recipe(make_env(robot, "locked"))["fault"]["joint"] == facts["aims"]["joint"]
    for name, settings in facts["faults"].items():
        settings.pop("kind", None)
        assert settings.items() <= recipe(make_env(robot, name))["fault"].items()


@pytest.mark.filterwarnings("ignore:.*out of date")
@pytest.mark.parametrize(
    "make",
    [
        lambda: gym.make("fadapt/Hopper-rom-v0"),
        lambda: gym.make("fadapt/ReacherGoal-structural-v0"),
        lambda: gym.make("fadapt/Ant-ankle_rom-v0"),
        lambda: make_env("point_robot", "dead+noisy"),
        lambda: make_env("reacher", {"name": "bent+rom", "schedule": "sudden", "start": 3}),
    ],
)
def test_a_spec_survives_json(make, play):
    rebuilt = gym.make(gym.envs.registration.EnvSpec.from_json(make().spec.to_json()))
    np.testing.assert_array_equal(play(rebuilt, 10), play(make(), 10))


@pytest.mark.parametrize(
    "spellings",
    [
        [None, "none", [], {"name": "none"}],
        [
            "damping",
            ["damping"],
            Damping(1),
            Damping(["joint1", "1"], 5),
            {"name": "damping", "scale": 5},
        ],
        ["actuator", Weakened([1, 0]), {"name": "actuator", "schedule": "constant"}],
        ["rom", RangeLimit("joint1", [-1, 1])],
        [
            "structural",
            BentLink("body1", moves_mass=False),
            {"name": "structural", "body": "link1"},
        ],
        ["rom+dead", ["rom", "dead"], {"faults": ["rom", {"name": "dead"}]}],
    ],
)
def test_equal_faults_have_equal_recipes(spellings):
    first, *others = (json.dumps(recipe(make_env(fault=fault))) for fault in spellings)
    assert others == [first] * len(others)


def test_a_recipe_spells_out_every_setting():
    fault = {"name": "actuator", "scale": 0.3, "schedule": "gradual", "end": 50}
    env = make_env("hopper", fault, ctrl_cost_weight=1, healthy_reward=1, render_mode="rgb_array")
    timing = {"schedule": "gradual", "start": 0, "end": 50, "stages": 100, "repair": None}
    assert recipe(env) == {
        "env": {"name": "hopper", "ctrl_cost_weight": 1.0},
        "fault": {"name": "actuator", "actuator": "all", "scale": 0.3, **timing},
        "fault_is_default": False,
        "severity": 0.3,
    }


@pytest.mark.parametrize("change", [{"repair": 9}, {"joint": 0}, {"scale": 4}])
def test_any_change_makes_a_fault_not_the_default(change):
    assert not recipe(make_env(fault={"name": "damping"} | change))["fault_is_default"]


def test_a_gymnasium_id_of_a_shipped_robot_has_its_faults(play):
    np.testing.assert_array_equal(
        play(make_env("Hopper-v5", "rom")), play(make_env("hopper", "rom"))
    )
    assert recipe(make_env("Reacher-v5", "dead"))["fault"]["actuator"] == "joint1"


def test_any_mujoco_task_takes_a_fault_with_a_target(play):
    theirs = gym.make("InvertedPendulum-v5")
    theirs.unwrapped.model.dof_damping[1] *= 5
    ours = make_env("InvertedPendulum-v5", {"name": "damping", "joint": "hinge"})
    np.testing.assert_array_equal(play(ours), play(theirs))


def test_registered_ids_take_faults_and_time_limits(play):
    expected = play(make_env(fault="actuator"))
    np.testing.assert_array_equal(play(gym.make("fadapt/Reacher-actuator-v0")), expected)
    env = gym.make("fadapt/Reacher-v0", fault=Weakened(), max_episode_steps=70)
    np.testing.assert_array_equal(play(env), expected)
    assert [env.step(np.zeros(2))[3] for _ in range(30)] == [False] * 29 + [True]
    assert recipe(env)["env"] == {"name": "reacher", "max_episode_steps": 70}
    assert recipe(gym.make("fadapt/PointRobot-dead-v0")) == recipe(make_env("point_robot", "dead"))


SUBPROCESSES = """
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import SubprocVecEnv

if __name__ == "__main__":
    envs = make_vec_env("fadapt.envs:fadapt/Reacher-actuator-v0", 2, vec_env_cls=SubprocVecEnv)
    PPO("MlpPolicy", envs, n_steps=64, n_epochs=1, device="cpu").learn(128)
    print(envs.get_attr("clock"), envs.get_attr("severity"))
    envs.close()
"""


def test_stable_baselines_trains_in_subprocesses():
    pytest.importorskip("stable_baselines3")
    done = subprocess.run([sys.executable, "-c", SUBPROCESSES], capture_output=True, text=True)
    assert done.stdout == "[64, 64] [1.0, 1.0]\n", done.stderr


def test_faults_need_neither_torch_nor_the_robots():
    code = (
        "import sys, fadapt.faults; assert 'fadapt.envs' not in sys.modules; "
        "import fadapt.envs; assert 'torch' not in sys.modules"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0

"""The `copies` key: its default, its record, and the cores that a stack's physics gets."""

import pytest
import yaml

import fadapt
from fadapt.agents import PPO, SAC
from fadapt.cli.configs import Command
from fadapt.cli.launching import jobs_of
from fadapt.experiment import sweep

HERD = """
import os
import gymnasium as gym
from gymnasium.envs.classic_control import PendulumEnv

class Herd(PendulumEnv):
    default_copies = 3

    def step(self, action):  # every return tells how many threads the physics was given
        obs, _, *rest = super().step(action)
        return obs, float(os.environ.get("FADAPT_PHYSICS_THREADS", 0)), *rest

gym.register("Herd-v0", Herd, max_episode_steps=1)
"""


@pytest.fixture(scope="module")
def herd(tmp_path_factory):
    file = tmp_path_factory.mktemp("herd") / "herd.py"
    file.write_text(HERD)
    return f"plugins={file} env=Herd-v0"


@pytest.mark.parametrize(
    ("line", "before", "after"),
    [("", None, 3), ("copies=5", None, 5), ("transfer=all", 3, 1), ("transfer=all copies=2", 2, 2)],
)
def test_the_default_is_the_tasks_and_one_after_a_transfer(line, before, after, herd):
    (job,) = jobs_of(Command(f"{herd} algo=sac {line}".split()))
    assert (job.healthy and job.healthy.copies, job.copies) == (before, after)


def test_an_agent_keeps_the_values_of_its_healthy_phase(herd, monkeypatch):
    (alone,) = jobs_of(Command(f"{herd} algo=ppo".split()))
    monkeypatch.setattr(type(alone.make_env().unwrapped), "default_copies", 64)
    (job,) = jobs_of(Command(f"{herd} algo=ppo transfer=all".split()))
    assert job.algo_settings == job.healthy.algo_settings != alone.algo_settings


@pytest.mark.parametrize(
    ("line", "before", "after"),
    [("copies=16", None, 1_500_000), ("", None, 1_500_000), ("transfer=all", 1_500_000, 10_000)],
)
def test_the_budget_goes_by_the_copies_of_each_phase(line, before, after, herd, monkeypatch):
    (job,) = jobs_of(Command(f"{herd} algo=ppo".split()))
    assert job.steps == 500_000
    if "copies" not in line:
        monkeypatch.setattr(type(job.make_env().unwrapped), "default_copies", 64)
    (job,) = jobs_of(Command(f"{herd} algo=ppo {line}".split()))
    assert (job.healthy and job.healthy.steps, job.steps) == (before, after)


@pytest.mark.parametrize(
    ("built", "given", "steps"), [(16, None, 1_500_000), (16, 1, 500_000), (1, 16, 1_500_000)]
)
def test_fit_goes_by_the_copies_of_its_call(built, given, steps):
    env, quick = fadapt.make_env("reacher"), {"episodes": 1}
    agent = PPO(env, copies=built, hidden=[8], device="cpu")
    fadapt.fit(agent, env, copies=given, eval=quick, callback=lambda *_: True, progress=False)
    assert agent.budget == steps


def test_a_run_with_copies_matches_training_in_python(lab, tiny):
    lab.train("copies=4 steps=103")
    (run,) = lab.runs(format=2, copies=4, steps=103, steps_taken=100)
    assert yaml.safe_load((run["folder"] / "config.yaml").read_text())["copies"] == 4
    env = fadapt.make_env("reacher")
    agent = SAC(env, 0, device="cpu", **tiny("sac"))
    evaluation = {"every": 50, "episodes": 1, "final_episodes": 2}
    history = fadapt.fit(agent, env, 103, copies=4, eval=evaluation, progress=False)
    assert run["final_return"] == history.final_return[0]


def test_a_larger_budget_continues_exactly(lab, other):
    line = "algo.lr_decay=false copies=4"
    lab.train(f"{line} steps=70")
    lab.train(f"{line} steps=130")
    other.train(f"{line} steps=130")
    assert lab.results(steps=130, continued_from=70) == other.results(steps=130)


def test_stacks_share_the_idle_cores(lab, herd, monkeypatch):
    monkeypatch.setattr(sweep, "available_cores", lambda: 6)
    lab.train(f"{herd} steps=3 workers=6 seed=0")
    lab.train(f"{herd} steps=3 workers=6 seed=1-2")
    assert [run["final_return"] for run in lab.runs()] == [6, 3, 3]


def test_a_runs_config_given_back_is_the_same_run(lab, herd):
    lab.train(f"{herd} fault=actuator transfer=all healthy_steps=6 steps=2 eval.every=null")
    for run in lab.runs():
        (job,) = jobs_of(Command([], config_path=str(run["folder"])))
        assert job.run(0).path == run["folder"]
    (broken,) = lab.runs(fault="actuator")
    file = broken["folder"] / "config.yaml"
    (job,) = jobs_of(Command(["seed=4", "fault.scale=0.1"], config_name=str(file)))
    assert (job.seeds, job.recipe["severity"]) == ((4,), 0.1)

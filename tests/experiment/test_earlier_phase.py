"""What the phase before a transfer trains on, and what the phase after it takes over."""

import json
import shutil

import pytest

import fadapt
from fadapt.agents import PPO
from fadapt.cli.configs import Command
from fadapt.cli.launching import jobs_of
from fadapt.envs import recipe
from fadapt.errors import InputError


def job_of(line, **flags):
    (job,) = jobs_of(Command(line.split(), **flags))
    return job


@pytest.mark.parametrize("fault", ["=dead", "=actuator {}.scale=0.2", "=[rom,dead]", "=null"])
def test_the_earlier_phase_is_the_run_on_that_fault(fault):
    before, alone = (key + fault.format(key) for key in ("pretrain_fault", "fault"))
    job = job_of(f"algo=sac fault=damping transfer=all {before}")
    assert (job.healthy.folder, job.fault) == (job_of(f"algo=sac {alone}").folder, "damping")


def test_it_may_be_a_file_in_the_users_fault_group(tmp_path):
    (tmp_path / "fault").mkdir()
    (tmp_path / "fault" / "tired.yaml").write_text("name: actuator\nscale: 0.7\n")
    job = job_of("transfer=all pretrain_fault=tired", config_dir=str(tmp_path))
    assert (job.healthy.recipe["severity"], job.fault) == (0.7, "none")


@pytest.mark.parametrize(
    ("line", "words"),
    [("pretrain_fault=dead", "needs transfer"), ("pretrain_fault=ded transfer=all", "'dead'")],
)
def test_a_mistake_is_named(line, words):
    with pytest.raises(InputError, match=words):
        job_of(line)


def test_the_return_before_the_fault_is_that_on_the_healthy_robot(lab):
    lab.train("fault=rom pretrain_fault=reversed transfer=all healthy_steps=40 steps=2")
    (before,), (after,) = lab.runs(fault="reversed"), lab.runs(fault="rom")
    healthy = fadapt.evaluate(fadapt.load(before["folder"]), fadapt.make_env("reacher"), 2)
    assert after["healthy_return"] == pytest.approx(healthy.returns.mean())
    assert after["healthy_return"] != pytest.approx(before["final_return"])
    assert job_of("", config_path=str(after["folder"])).run(0).path == after["folder"]


def test_a_checkpoints_task_holds_unless_the_user_says_otherwise(lab, tmp_path):
    lab.train("env=reach env.history=3 env.noise=0 env.max_episode_steps=3 copies=1 steps=2")
    (run,) = lab.runs()
    line = f"algo=sac env=reach transfer=all checkpoint={run['folder']}"
    assert job_of(line).recipe["env"] == run["recipe"]["env"]
    assert "env.history=3" in lab.train(f"{line} env.noise=1.0 steps=1").err
    (after,) = lab.runs(transfer="all")
    assert after["recipe"]["env"] == {"name": "reach", "history": 3, "max_episode_steps": 3}
    assert job_of("", config_path=str(after["folder"])).run(0).path == after["folder"]

    beside = shutil.copy(run["folder"] / "checkpoint.safetensors", run["folder"] / "other")
    assert "noise" not in job_of(f"{line} checkpoint={beside} env.history=3").recipe["env"]


def test_a_checkpoint_of_another_algorithm_or_robot_says_what_to_type(tmp_path):
    env = fadapt.make_env("hopper")
    PPO(env, hidden=[8], device="cpu").save(tmp_path / "checkpoint.safetensors")
    line = f"transfer=all checkpoint={tmp_path}"
    with pytest.raises(InputError, match=r"action_shape=\[3\].*env=reacher has.*Give the env=NAME"):
        job_of(f"{line} algo=ppo")

    (tmp_path / "config.yaml").write_text(json.dumps({"run": {"recipe": recipe(env)}}))
    for given, wanted in [
        ("", "algo=ppo env=hopper"),
        ("env=hopper", "algo=ppo"),
        ("algo=ppo", "env=hopper"),
        ("algo=ppo fault=dead fault.actuator=leg_joint", "env=hopper"),
    ]:
        with pytest.raises(InputError, match=rf"give {wanted}\.$"):
            job_of(f"{line} {given}")
        assert job_of(f"{line} {given} {wanted}").label.startswith("env=hopper")


def test_one_walking_robot_gets_minutes_and_not_hours():
    assert job_of("algo=ppo env=go1 fault=dead transfer=all").steps == 10_000
    env, quick = fadapt.make_env("go1", max_episode_steps=2), {"episodes": 1}
    agent = PPO(env, hidden=[8], device="cpu")
    fadapt.fit(agent, env, 2, copies=1, eval=False, progress=False)
    fadapt.fit(agent, env, eval=quick, callback=lambda *_: True, progress=False)
    assert agent.budget == 10_000

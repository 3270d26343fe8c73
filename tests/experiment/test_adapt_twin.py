"""`adapt=twin` under the training command."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
import torch

import fadapt
from fadapt.adaptation.diagnosis.logs import load_log
from fadapt.adaptation.twin import recovery
from fadapt.agents import PPO
from fadapt.cli.configs import Command
from fadapt.cli.launching import jobs_of
from fadapt.experiment import training
from fadapt.experiment.stacks import plan

SECRET = """
from dataclasses import dataclass
from fadapt.faults import Reversed

@dataclass(frozen=True)
class Miswired(Reversed):
    name = "miswired"
"""


@pytest.fixture
def line(tmp_path):
    """From a policy that pushes for nothing, so that a few steps improve it."""
    quick = {"hidden": [8], "rollout": 100, "batch_size": 25, "lr": 0.02, "discount": 0}
    agent = PPO(fadapt.make_env("reacher"), device="cpu", **quick)
    list(agent.networks.state().values())[-1][:, 0] += 0.6
    agent.networks.refresh()
    agent.save(tmp_path / "agent")
    return f"algo=ppo transfer=all checkpoint={tmp_path}/agent adapt=twin steps=60 twin_steps=400"


@pytest.fixture
def here(lab, monkeypatch):
    """Trains in this process, with few trials, until it has been asked `patience` times to stop."""
    monkeypatch.setattr(recovery, "TRIALS", 4)
    monkeypatch.setattr("fadapt.experiment.stack_run.REPORT_EVERY", 0)

    def train(line, patience=10**6):
        (job,), asked = jobs_of(Command(lab.arguments(line, None))), iter(range(patience))
        for stack in plan(job, 1, gpu=False):
            training.train(stack, {}, lambda *_: None, lambda: next(asked, None) is None)
        return job.run(job.seeds[0]).path

    return train


def test_the_policy_follows_from_the_log_and_the_nominal_model_alone(line, lab, tmp_path):
    (tmp_path / "secret.py").write_text(SECRET)
    fault = f"plugins={tmp_path}/secret.py fault=miswired fault.actuator=joint0"
    printed = lab.train(f"{line} {fault}", algo=None).out
    (run,) = lab.runs(adapt="twin", steps_taken=60, simulated_steps=400, copies=1)
    log = load_log(run["folder"] / "log.csv")
    assert sum(len(actions) for _, actions in log) == 60

    # No broken robot exists in this process.
    alone = fadapt.recover(fadapt.load(tmp_path / "agent"), "reacher", log, 400, progress=False)
    handed = fadapt.load(run["folder"]).networks.state()
    torch.testing.assert_close(handed, alone.agent.networks.state(), rtol=0, atol=0)
    assert run["twin"]["improved"] and run["final_return"] > run["initial_return"]

    kept = json.loads((run["folder"] / "diagnosis.json").read_text())["hypotheses"][0]
    assert kept["fault"] == {"name": "reversed", "actuator": "joint0"}
    curve = pd.read_csv(run["folder"] / "metrics.csv")
    assert curve[["step", "simulated_steps"]].to_numpy().tolist() == [[0, 0], [59, 0], [60, 400]]
    assert curve.eval_return[0] == curve.eval_return[1] < curve.eval_return[2]
    assert printed.split("\n")[1].split()[4:7] == ["twin", "60", "400"]
    assert "reversed joint0" in printed
    (again,) = jobs_of(Command([], config_path=str(run["folder"])))
    assert again.run(0).path == run["folder"]


def test_a_stopped_run_ends_as_an_unbroken_one_and_spends_no_more_real_steps(line, lab, here):
    folder = here(f"{line} fault=actuator")
    whole = lab.results()
    (folder / "summary.json").unlink()  # as if killed just before its end
    here(f"{line} fault=actuator")
    assert lab.results() == whole

    shutil.rmtree(folder)
    here(f"{line} fault=actuator", patience=150)
    logged = (folder / "log.csv").stat().st_mtime_ns
    assert not lab.runs() and 0 < fadapt.load(folder).step < 400
    here(f"{line} fault=actuator")
    assert lab.results() == whole and (folder / "log.csv").stat().st_mtime_ns == logged


def test_an_unexplained_log_leaves_the_old_policy(line, lab, here, tmp_path):
    folder = here(f"{line} fault=noisy fault.actuator=all fault.std=2")
    (run,) = lab.runs(status="finished", simulated_steps=0)
    assert "old policy is kept" in run["twin"]["verdict"]
    assert run["final_return"] == pytest.approx(run["initial_return"])
    old, handed = (fadapt.load(at).predict(np.ones(11)) for at in (tmp_path / "agent", folder))
    np.testing.assert_array_equal(handed, old)


def test_the_robot_is_one_and_its_twins_are_many():
    line = "algo=ppo env=go1 fault=dead transfer=all adapt=twin seed=0-2"
    (job,) = jobs_of(Command(line.split()))
    assert (job.steps, job.copies, job.twin, job.healthy.twin) == (250, 1, (10**6, 128), None)
    assert [stack.seeds for stack in plan(job, 1, gpu=False)] == [(0,), (1,), (2,)]


@pytest.mark.parametrize(
    ("mistake", "words"),
    [
        ("transfer=none", "transfer=all"),
        ("transfer=buffer", "trained policy"),
        ("adapt=twni", "'twin'"),
        ("steps=5", "at least 20"),
        ("steps=1000000", "log to fit in"),
        ("twin_steps=3 copies=4", "too few"),
        ("env=point_robot", "cannot make a twin"),
    ],
)
def test_a_mistake_is_named_before_anything_trains(mistake, words, lab):
    assert words in lab.train(f"transfer=all adapt=twin {mistake}", status=2).err
    assert not lab.root.exists()

"""What a command writes, and what a second command does with it."""

import csv
import json

import pytest
import torch
import yaml

import fadapt
from fadapt.agents import SAC
from fadapt.agents.checkpoint import Checkpoint
from fadapt.agents.registry import BUILT_IN

CONSTANT = "algo.lr_decay=false"


def rows(run):
    with (run["folder"] / "metrics.csv").open() as file:
        return list(csv.DictReader(file))


def test_a_run_folder_matches_training_in_python(lab, tiny):
    outcome = lab.train("fault=actuator -m seed=3,5 steps=120 workers=1")
    env = fadapt.make_env("reacher", "actuator")
    agent = SAC(env, [3, 5], device="cpu", **tiny("sac"))
    evaluation = {"every": 50, "episodes": 1, "final_episodes": 2}
    history = fadapt.fit(agent, env, 120, eval=evaluation, progress=False)
    assert [run["seed"] for run in lab.runs(status="finished", stack_size=2)] == [3, 5]
    for run in lab.runs():
        assert run["final_return"] == history.final_return[run["seed"]]
        expected = [row["eval_return"] for row in history.rows if row["seed"] == run["seed"]]
        assert [float(row["eval_return"]) for row in rows(run)] == expected
        assert [row["step"] for row in rows(run)] == ["0", "50", "100", "120"]
        assert rows(run)[0]["train_return"] == ""
        config = yaml.safe_load((run["folder"] / "config.yaml").read_text())
        assert config["run"].items() <= run.items()
        assert fadapt.load(run["folder"]).seeds == [run["seed"]]
    assert "2/2" in outcome.out
    assert f"{sum(history.final_return.values()) / 2:.2f} ± " in outcome.out


def test_costs_and_provenance(lab):
    lab.train("seed=0-2 steps=60 stack_size=2")
    pair, _, alone = lab.runs()
    assert pair["seconds"]["shared"] and pair["memory_mb"]["shared"]
    assert not alone["seconds"]["shared"] and not alone["memory_mb"]["shared"]
    phases = [alone["seconds"][name] for name in ("setup", "train", "evaluate", "save")]
    assert min(phases) > 0
    assert sum(phases) == pytest.approx(alone["seconds"]["total"], abs=0.01)
    assert 50 < alone["memory_mb"]["cpu_mean"] <= alone["memory_mb"]["cpu_peak"]
    assert alone["provenance"]["versions"]["torch"] == torch.__version__


def test_pretraining_is_shown(lab):
    outcome = lab.train("algo.pretrain_steps=40 steps=2", "cflownet")
    assert "Pre-training env=reacher fault=none algo=cflownet: 0 of 40." in outcome.err


def test_the_same_command_gives_the_same_numbers(lab, other):
    lab.train("seed=0-1 steps=80")
    other.train("seed=0-1 steps=80")
    assert lab.results() == other.results()


def test_finished_runs_are_skipped_and_never_overwritten(lab):
    lab.train("seed=0-1 steps=60")
    before = lab.stamps()
    assert "Skipping 2 runs" in lab.train("seed=0-1 steps=60").err
    assert lab.stamps() == before
    assert "Training 1 run " in lab.train("seed=0-2 steps=60").err
    lab.train("steps=60 algo.lr=0.123")
    lab.train("steps=40")
    assert before.items() <= lab.stamps().items()
    assert len(lab.runs()) == 5


@pytest.mark.parametrize(
    ("algo", "setting"),
    [("sac", "fault=rom transfer=all healthy_steps=40")]
    + [(name, "") for name, kind in BUILT_IN.items() if not kind(lr_decay=False).depends_on_budget],
)
def test_a_larger_budget_continues_exactly(algo, setting, lab, other):
    lab.train(f"{CONSTANT} {setting} steps=70", algo)
    before = lab.stamps()
    assert "Continuing" in lab.train(f"{CONSTANT} {setting} steps=130", algo).err
    other.train(f"{CONSTANT} {setting} steps=130", algo)
    assert lab.results(steps=130, continued_from=70) == other.results(steps=130)
    assert before.items() <= lab.stamps().items()


def test_an_unsound_continuation_starts_afresh_and_says_why(lab):
    lab.train("algo.lr_decay=true steps=50")
    assert "depends on the budget" in lab.train("algo.lr_decay=true steps=100").err
    short = f"{CONSTANT} eval.every=null env.max_episode_steps=2"
    lab.train(f"{short} steps=40")
    assert "eval.every=2 would continue it" in lab.train(f"{short} steps=60").err
    assert len(lab.runs(continued_from=None)) == 4
    lab.train(f"{short} steps=80")
    assert lab.runs(steps=80)[0]["continued_from"] == 40


def test_a_seed_that_goes_nan_fails_alone(lab, plugin):
    arguments = [*plugin, "algo.trouble=diverge", "seed=0-2", "steps=80", "workers=1"]
    last = lab.train(arguments, status=1).err.splitlines()[-1]
    assert [run["status"] for run in lab.runs()] == ["finished", "failed", "finished"]
    assert lab.runs(seed=1)[0]["final_return"] is None
    assert "FAILED" in last and "seed=1" in last and "_loss is not finite" in last

    lab.train([*arguments, "transfer=buffer", "healthy_steps=80", "steps=20"], status=1)
    after = lab.runs(transfer="buffer")
    assert [run["status"] for run in after] == ["finished", "failed", "finished"]
    assert "healthy phase failed" in after[1]["error"]


def test_failed_jobs_do_not_stop_a_sweep(lab, plugin):
    outcome = lab.train([*plugin, "algo.trouble=exception,crash,none", "steps=50"], status=1)
    assert [run["algo_settings"]["trouble"] for run in lab.runs(status="finished")] == ["none"]
    first, second = outcome.err.splitlines()[-2:]
    assert "ZeroDivisionError: a bug" in first and "SIGKILL" in second


def test_a_sweep_trains_each_healthy_agent_once(lab):
    sweep = "fault=rom,damping,actuator,structural transfer=weights,buffer,all"
    outcome = lab.train(f"{sweep} healthy_steps=60 steps=5 seed=0-1 workers=1")
    assert "Training 26 runs in 13 stacks" in outcome.err
    healthy = lab.runs(fault="none", transfer="none", steps=60)
    assert len(healthy) == 2 and len(lab.runs(status="finished")) == 26
    assert len(lab.runs(healthy_return=healthy[1]["final_return"], seed=1, healthy_steps=60)) == 12
    assert "Skipping 2 runs" in lab.train("steps=60 seed=0-1").err


@pytest.mark.parametrize("algo", BUILT_IN)
def test_the_hand_over_keeps_the_policy(algo, lab):
    lab.train("fault=reversed transfer=weights healthy_steps=70 steps=5", algo)
    (healthy,), (broken,) = lab.runs(fault="none"), lab.runs(fault="reversed")
    env = fadapt.make_env("reacher", "reversed")
    frozen = fadapt.evaluate(fadapt.load(healthy["folder"], "cpu"), env, 2).returns[0]
    assert broken["initial_return"] == frozen.mean()
    alone = fadapt.evaluate(fadapt.load(healthy["folder"], "cpu"), env, 1).returns[0, 0]
    assert float(rows(broken)[0]["eval_return"]) == alone
    assert fadapt.load(broken["folder"]).experience == 75


def test_each_mode_keeps_its_parts(lab):
    lab.train("fault=rom transfer=weights,buffer,all healthy_steps=60 steps=5")
    saved = {run["transfer"]: Checkpoint.read(run["folder"]) for run in lab.runs(fault="rom")}
    kept = {k: (c.shared["experience"], int(c.tensors["buffer/added"])) for k, c in saved.items()}
    assert kept == {"weights": (65, 5), "buffer": (5, 65), "all": (65, 65)}


def test_starting_from_the_users_checkpoint(lab, tmp_path):
    env, file = fadapt.make_env("reacher", "rom"), tmp_path / "mine.safetensors"
    agent = SAC(env, 9, device="cpu", hidden=[7], activation="tanh")
    agent.save(file)
    line = f"fault=rom transfer=weights checkpoint={file} steps=3 seed=0-1"
    lab.train(line, algo=None)
    frozen = fadapt.evaluate(agent, env, 2).returns.mean()
    assert [run["initial_return"] for run in lab.runs()] == pytest.approx([frozen] * 2)
    healthy = fadapt.evaluate(agent, fadapt.make_env("reacher"), 2).returns.mean()
    assert [run["healthy_return"] for run in lab.runs()] == pytest.approx([healthy] * 2)
    assert "holds a sac agent" in lab.train(f"{line} algo=td3", None, status=2).err
    assert "fits these settings" in lab.train(f"{line} algo.hidden=[8]", None, status=2).err
    SAC(env, 10, device="cpu", hidden=[7], activation="tanh").save(file)
    lab.train(line, algo=None)
    assert len(lab.runs()) == 4


def test_starting_from_a_folder_of_runs(lab, other):
    other.train("steps=50 seed=0-1")
    folder = other.runs()[0]["folder"].parent
    lab.train(f"transfer=all checkpoint={folder} steps=3 seed=0-1")
    started = [run["initial_return"] for run in lab.runs(healthy_steps=50)]
    assert started == pytest.approx([run["final_return"] for run in other.runs()])
    assert [run["healthy_return"] for run in lab.runs()] == pytest.approx(started)
    assert "seed_2" in lab.train(f"transfer=all checkpoint={folder} seed=2", status=2).err


def test_a_damaged_summary_is_named_and_kept(lab):
    lab.train("steps=3")
    file = lab.runs()[0]["folder"] / "summary.json"
    file.write_text(json.dumps({"status": "finished"})[:-3])
    before = lab.stamps()
    assert str(file) in lab.train("steps=3", status=2).err
    assert lab.stamps() == before

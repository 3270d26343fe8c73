import json
import shutil

import pytest

from fadapt.analysis import Study
from fadapt.errors import InputError
from fadapt.experiment.folders import RunFolder


def test_different_settings_and_tasks_are_apart_and_named_by_the_difference(folder):
    evaluation = {"every": None, "episodes": 5, "final_episodes": 3, "first_seed": 10000}
    for seed in range(2):
        folder.add(seed=seed)
    folder.add(algo_settings={"lr": 0.0003, "hidden": [64, 64]})
    folder.add(algo="ppo", reward="terminal")
    folder.add(algo="cflownet", reward="terminal", preset="thesis")
    folder.add(algo="ddpg")
    folder.add(algo="ddpg", eval=evaluation)
    folder.add(algo="mine", settings="a")
    folder.add(algo="mine", settings="b")
    folder.add(algo="rapid", fault={"name": "actuator", "scale": 0.3})
    folder.add(algo="rapid", env={"name": "reacher", "max_episode_steps": 80})
    table = Study(folder.root).tables["coverage"]
    assert list(table[["robot", "fault", "method", "finished"]].itertuples(False, None)) == [
        ("reacher", "actuator", "ddpg, eval.episodes=2", 1),
        ("reacher", "actuator", "ddpg, eval.episodes=5", 1),
        ("reacher", "actuator", "sac, lr=0.0003", 1),
        ("reacher", "actuator", "sac, lr=0.001", 2),
        ("reacher", "actuator", "mine, settings=a", 1),
        ("reacher", "actuator", "mine, settings=b", 1),
        ("reacher", "actuator", "ppo, reward=terminal", 1),
        ("reacher", "actuator", "cflownet, preset=thesis", 1),
        ("reacher", "actuator, scale=0.3", "rapid", 1),
        ("reacher, max_episode_steps=80", "actuator", "rapid", 1),
    ]


def test_a_fault_without_a_size_is_named_by_its_target(folder):
    folder.add(fault={"name": "dead", "actuator": "joint0"}, fault_is_default=False)
    assert folder.study().seeds["fault"].tolist() == ["dead, actuator=joint0"]


def test_two_faults_at_once_are_named_by_their_targets(folder):
    faults = [{"name": "dead", "actuator": "hip"}, {"name": "locked", "joint": "knee"}]
    folder.add(fault={"name": "dead+locked", "faults": faults}, fault_is_default=False)
    assert list(Study(folder.root).seeds["fault"]) == ["dead+locked, hip+knee"]


def test_unequal_budgets_are_named_even_between_algorithms(folder):
    folder.add()
    folder.add(steps=20_000)
    folder.add(algo="ppo", steps=500_000)
    names = list(Study(folder.root).tables["coverage"]["method"])
    assert names == ["sac, steps=400", "sac, steps=20k", "ppo, steps=500k"]


def test_one_model_at_two_paths_is_one_robot(folder):
    for seed, path in enumerate(["/a/arm.xml", "C:\\b\\arm.xml"]):
        env = {"name": "reacher", "model": path, "model_digest": "0123456789"}
        folder.add(seed=seed, env=env, settings="same")
    (row,) = Study(folder.root).tables["coverage"].to_dict("records")
    assert (row["robot"], row["finished"]) == ("reacher, model=arm.xml (01234567)", 2)


def test_unfinished_failed_and_single_seeds_are_shown_as_such(folder):
    folder.add([-40, -7])
    folder.add([-40, -30], seed=1, status="unfinished")
    (folder.add([-40, -30], seed=2, status="failed") / "metrics.csv").unlink()
    study = folder.study()
    assert list(study.tables["incomplete"]["status"]) == ["unfinished", "failed"]
    assert list(study.tables["incomplete"]["error"]) == ["", "loss is NaN"]
    assert study.tables["coverage"]["note"][0] == "single seed: no interval"
    assert list(study.curves["return"]) == [-40, -7] and not study.problems


@pytest.mark.parametrize(
    ("name", "damage", "cause", "finished"),
    [
        ("summary.json", lambda b: b[:200], "line", 1),
        ("summary.json", lambda b: b"[]", "not a mapping", 1),
        ("summary.json", lambda b: b.replace(b'"format": 1', b'"format": 3'), "format 3", 1),
        ("summary.json", lambda b: b.replace(b'turn": -7', b'turn": "-7"'), "final_return", 1),
        ("summary.json", lambda b: b.replace(b'turn": -7', b'turn": NaN'), "final_return", 1),
        ("summary.json", lambda b: b.decode().encode("utf-16"), "UTF-8", 1),
        ("summary.json", lambda b: b + b" " * 2**20, "limit of 1 MB", 1),
        ("config.yaml", lambda b: b"", "'run'", 2),
        ("config.yaml", lambda b: b"run: [", "parsing", 2),
        ("metrics.csv", lambda b: b"", "no evaluation", 2),
        ("metrics.csv", lambda b: b[:-12], "line 6 has 2 cells", 2),
        ("metrics.csv", lambda b: b[: b.index(b"400")], "0 to 300, not 0 to 400", 2),
        ("metrics.csv", lambda b: b"Results\n" + b, "first line must name", 2),
        ("metrics.csv", lambda b: b.replace(b"-8", b"oops"), "line 3", 2),
        ("metrics.csv", lambda b: b.replace(b"-8", b""), "line 3", 2),
        ("metrics.csv", lambda b: b.replace(b"200", b"100"), "step 100 twice", 2),
    ],
)
def test_a_damaged_file_is_named_and_the_rest_reported(folder, name, damage, cause, finished):
    folder.add()
    path = folder.add(seed=1) / name
    path.write_bytes(damage(path.read_bytes()))
    study = folder.study()
    ((where, problem),) = study.problems
    assert folder.root / where == path and cause in problem
    assert list(study.tables["final"].loc[0, ["seeds", "final_return"]]) == [finished, -7]


@pytest.mark.parametrize("marks", [",.", ";,", "\t."])
def test_files_saved_again_on_windows_give_the_same_numbers(folder, marks):
    run = folder.add([-40.5, -8.25, -7.125])
    before = folder.study().seeds
    header, *rows = (run / "metrics.csv").read_text().splitlines()
    text = "\n".join([header.title(), *reversed(rows), ",,,,", ""])
    (run / "metrics.csv").write_text(text.translate(str.maketrans(",.", marks)))
    for path in run.iterdir():
        path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    study = Study(folder.root)
    assert study.seeds.equals(before) and not study.problems


def test_copies_count_once_and_foreign_files_not_at_all(folder):
    run = folder.add()
    shutil.copytree(run, folder.root / "zz backup")
    (folder.root / "loop").symlink_to(folder.root)
    (folder.root / "wandb").mkdir()
    (folder.root / "wandb" / "config.yaml").write_text(json.dumps({"run": {"value": {"seed": 0}}}))
    study = folder.study()
    assert len(study.seeds) == 1
    assert [where for where, _ in study.problems] == ["zz backup"]


@pytest.mark.parametrize("extra", ["a: &a [1]\nb: [*a, *a]", "a: " + "[" * 99], ids=len)
def test_a_config_that_could_explode_is_named(folder, extra):
    folder.add()
    (file,) = folder.root.rglob("config.yaml")
    file.write_text(f"{file.read_text()}\n{extra}")
    assert "an alias, or more than 50 levels" in Study(folder.root).problems[0].problem
    with pytest.raises(InputError, match="an alias"):
        RunFolder(file.parent).config()


def test_a_folder_without_runs_is_refused(tmp_path):
    with pytest.raises(InputError, match="is not a folder"):
        Study(tmp_path / "typo")
    with pytest.raises(InputError, match="No readable run"):
        Study(tmp_path)


def test_missing_baselines_are_named_and_the_returns_still_reported(folder):
    folder.add()
    study = Study(folder.root)
    assert [where for where, _ in study.problems] == ["reacher, none", "reacher, actuator"]
    assert study.tables["final"]["final_return"][0] == -7
    assert not study.report.exists()

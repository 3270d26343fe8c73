import json
import subprocess
import sys

import pandas as pd
import pytest

from fadapt import dashboard, report
from fadapt.analysis import Study, baselines
from fadapt.experiment import reference
from fadapt.tracking import service


def test_runs_of_the_train_command_are_reported(tmp_path, capsys):
    options = (
        "algo=sac fault=actuator transfer=weights steps=60 healthy_steps=60 seed=0-1 workers=1"
    )
    small = "eval.every=30 eval.episodes=1 eval.final_episodes=2 wandb.mode=disabled"
    command = [sys.executable, "-m", "fadapt.train", *options.split(), *small.split()]
    subprocess.run(command, check=True, cwd=tmp_path)
    report.main([str(tmp_path / "outputs")])
    assert capsys.readouterr().out.startswith("Runs: 4 finished")
    seeds = pd.read_csv(tmp_path / "outputs/report/tables/seeds.csv")
    (path,) = tmp_path.glob("outputs/reacher/actuator/*/seed_1/summary.json")
    summary = json.loads(path.read_text())
    idle, best = pd.DataFrame(reference.returns(summary["recipe"], 0, [10000, 10001])).mean()
    assert seeds["score"][3] == pytest.approx((summary["final_return"] - idle) / (best - idle))
    assert seeds["frozen_return"][3] == pytest.approx(summary["initial_return"])


def test_references_are_computed_once_and_again_when_damaged(folder, monkeypatch):
    asked = []

    def returns(recipe, clock, seeds):
        asked.append(seeds)
        return [(-12, -4)] * len(seeds)

    monkeypatch.setattr(reference, "returns", returns)
    folder.add(fault="none")
    for _ in range(2):
        report.fill_references(Study(folder.root))
    folder.add(fault="none", eval={"episodes": 2, "final_episodes": 4, "first_seed": 10000})
    report.fill_references(Study(folder.root))
    assert asked == [[10000, 10001, 10002], [10003]]
    next(folder.root.glob("report/references/*")).write_text('{"returns": [')
    study = Study(folder.root)
    assert study.seeds["score"].isna().all()
    report.fill_references(study)
    assert list(study.seeds["score"]) == [0.625, 0.625] and not study.problems


def test_cached_references_do_not_outlive_the_simulator_that_made_them(folder, monkeypatch):
    folder.add()
    assert not folder.study().problems
    monkeypatch.setattr(baselines, "version", lambda package: "99")
    monkeypatch.setattr(baselines, "simulator", baselines.simulator.__wrapped__)
    assert Study(folder.root).seeds["score"].isna().all()


def test_a_robot_that_cannot_be_rebuilt_is_named(folder, tmp_path, capsys):
    folder.add([-40], env={"name": "Gone-v0"}, fault="none", status="unfinished")
    report.main([str(folder.root), "--output", str(tmp_path / "elsewhere")])
    assert "Unknown env 'Gone-v0'" in capsys.readouterr().out
    assert (tmp_path / "elsewhere/index.html").exists() and not (folder.root / "report").exists()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--wandb", "a/b/c"], "ENTITY/PROJECT"),
        (["--threshold", "90"], "at most 1"),
        (["--output", __file__], "Cannot write the report"),
    ],
)
def test_bad_options_give_a_message(folder, capsys, arguments, cause):
    folder.add()
    with pytest.raises(SystemExit, match="2"):
        report.main([str(folder.root), *arguments])
    assert cause in capsys.readouterr().err


def test_a_report_logged_offline_holds_its_tables_and_images(folder, tmp_path, monkeypatch):
    for name in ("WANDB_DATA_DIR", "WANDB_CACHE_DIR"):
        monkeypatch.setenv(name, str(tmp_path))
    folder.stress(folder.add([-40, -30], falls=[1, 0], status="unfinished"))
    study = folder.study()
    command = [sys.executable, "-m", "fadapt.report", str(folder.root), "--wandb", "team/arms"]
    assert (
        "wandb sync" in subprocess.run(command, check=True, capture_output=True, text=True).stdout
    )
    (run,) = study.report.glob("wandb/offline-run-*")
    (image,) = run.glob("files/media/images/figures/curves*")
    assert image.read_bytes() == (study.report / "figures/curves-reacher.png").read_bytes()
    (film,) = run.glob("files/media/videos/*")
    assert film.read_bytes() == next(folder.root.glob("*/*/stress/*.gif")).read_bytes()
    assert len(list(run.glob("files/media/images/figures/stress*"))) == 1
    assert len(list(run.glob("files/media/table/tables/*"))) == len(study.tables)
    logged = json.loads(next(run.glob("files/media/table/tables/coverage*")).read_text())
    assert logged["data"] == study.tables["coverage"].to_numpy().tolist()


def test_the_dashboard_needs_a_login(capsys):
    with pytest.raises(SystemExit, match="2"):
        dashboard.main(["arms"])
    assert "wandb login" in capsys.readouterr().err


def test_the_workspace_that_would_be_sent(monkeypatch, capsys):
    api, sent = pytest.importorskip("wandb_workspaces.workspaces._api"), []

    def upsert(view):
        sent.append(view)
        return {"upsertView": {"view": {"name": view.name, "id": "1"}}}

    monkeypatch.setattr(api, "upsert_view2", upsert)
    monkeypatch.setattr(api, "app_url", lambda: "https://wandb.invalid")
    monkeypatch.setattr(service, "chosen_mode", lambda: "online")
    with pytest.raises(SystemExit, match="2"):
        dashboard.main(["team/arms", "fault=rom"])
    dashboard.main(["team/arms", "reacher", "rom+dead"])
    assert capsys.readouterr().out.startswith("https://wandb.invalid/team/arms?nw=")
    spec = json.loads(sent[0].spec.model_dump_json(by_alias=True, exclude_none=True))["section"]
    (runs,) = spec["runSets"]
    assert [key["name"] for key in runs["grouping"]] == ["run.value.algo", "group"]
    filters = json.dumps(runs["filters"])
    assert all(part in filters for part in ('["reacher"]', '["rom+dead"]', '"report"'))
    curve = spec["panelBankConfig"]["sections"][0]["panels"][0]["config"]
    assert (curve["xAxis"], curve["metrics"], curve["groupBy"]) == (
        "step",
        ["eval_return"],
        "group",
    )
    assert all(
        key in json.dumps(spec)
        for key in ("figures/curves", "tables/recovery", "videos", "eval_falls", "#0B4495")
    )

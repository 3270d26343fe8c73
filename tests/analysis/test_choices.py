"""Choosing what a report shows, from Python, a YAML file and the command."""

import re
import textwrap

import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_hex

from fadapt import report
from fadapt.analysis import Study
from fadapt.errors import InputError

TUNED = "sac, transfer=all"


@pytest.fixture
def runs(folder):
    """Three methods on two faults of the arm, where PPO ends ahead. The hopper has PPO alone."""
    for seed in range(2):
        add = {"seed": seed}
        folder.add([-40, -4 - seed], fault="none", **add)
        folder.add([1, 50 + seed], fault="none", algo="ppo", env={"name": "hopper"}, **add)
        for fault in ("rom", "damping"):
            folder.add([-40, -8 - seed / 8], fault=fault, **add)
            folder.add([-40, -6 - seed / 8], fault=fault, algo="ppo", **add)
            folder.add([-9, -7 - seed / 8], fault=fault, transfer="all", healthy_return=-4, **add)
    folder.study()
    return folder.root


def shown(study, *columns):
    return list(study.seeds[list(columns)].drop_duplicates().itertuples(False, None))


@pytest.mark.parametrize(
    ("chosen", "count"),
    [
        ("env=reacher", 14),
        ("algo=sac fault=rom,damping", 8),
        ("ALGO = sac, transfer=none", 6),
        ({"algo": ["ppo", "sac"], "fault": "rom", "seed": 1}, 3),
        ({"algo": {"ppo"}, "fault": np.array(["rom"]), "seed": np.array([1, 1000])}, 1),
        (["hopper", "rom seed=0-0"], 5),
        ("steps=0.4k algo.lr=1e-3 algo.hidden=[64, 64] preset=null", 16),
    ],
)
def test_runs_are_chosen_in_the_words_of_the_train_command(runs, chosen, count):
    assert len(Study(runs, runs=chosen).seeds) == count


def test_runs_are_chosen_by_their_folder(runs):
    first = min(path.name for path in runs.glob("*") if path.name != "report")
    assert len(Study(runs, runs=f"folder={first}/").seeds) == 2
    assert len(Study(runs, runs="folder=*/seed_1").seeds) == 8


def test_brackets_in_a_folders_name_are_text(folder):
    for name, seed in (("try[1]", 0), ("try1", 1)):
        folder.add(seed=seed).parent.rename(folder.root / name)
    assert list(Study(folder.root, runs="folder=try[1]").seeds["seed"]) == [0]


def test_choosing_changes_no_number(runs):
    whole = Study(runs).seeds.query("fault == 'rom' and method != 'ppo'").reset_index(drop=True)
    assert whole["retention"].notna().all() and whole["jump_start"].notna().any()
    pd.testing.assert_frame_equal(Study(runs, panels="rom", methods="algo=sac").seeds, whole)
    alone = Study(runs, panels="rom", methods="transfer=all").seeds
    pd.testing.assert_frame_equal(alone, whole[2:].reset_index(drop=True))


def test_order_names_and_colours_reach_the_figures_and_tables(runs):
    study = Study(
        runs,
        panels=["damping", "rom"],
        methods=[TUNED, "ppo,sac"],
        names={"sac": "SAC", "ppo": "PPO $1", "rom": "Short range", "reacher": "Arm"},
        colours={"sac": "teal", "sac transfer=all": "#123456"},
    )
    methods = ["SAC, transfer=all", "PPO $1", "SAC"]
    assert shown(study, "robot", "fault", "method") == [
        ("Arm", fault, method) for fault in ("damping", "Short range") for method in methods
    ]
    figure = study.figure("curves-arm")
    assert [axes.get_title() for axes in figure.axes] == ["damping", "Short range"]
    legend = figure.legends[0]
    assert [text.get_text().replace("\\", "") for text in legend.texts[:3]] == methods
    colours = [to_hex(line.get_color()) for line in legend.legend_handles[:3]]
    assert colours == ["#123456", "#00935f", "#008080"]
    rows = study.figure("final-arm").axes[0].get_yticklabels()
    assert [row.get_text().replace("\\", "") for row in rows] == methods


def test_a_whole_name_means_that_method_alone(runs):
    assert shown(Study(runs, methods="sac"), "method") == [("sac",)]
    assert shown(Study(runs, methods="algo=sac"), "method") == [("sac",), (TUNED,)]


def test_robots_can_be_the_panels_of_one_figure(runs):
    study = Study(runs, panels=["hopper", "reacher none"])
    assert [axes.get_title() for axes in study.figure("curves").axes] == ["hopper", "reacher"]
    assert list(study.plots["final"].data["robot"]) == ["hopper", "reacher"]


def test_a_method_has_one_name_on_all_the_robots_of_a_figure(runs, folder):
    folder.add(fault="none", env={"name": "ant"})
    folder.add(fault="none", env={"name": "ant"}, algo="ppo", steps=800)
    methods = Study(runs, panels=["reacher none", "ant"]).seeds["method"]
    assert set(methods) == {"sac, steps=400", "ppo, steps=800"}


@pytest.mark.parametrize("first", [TUNED, "transfer=all", "Tuned"])
def test_only_the_chosen_pair_is_tested_and_in_its_order(runs, first):
    study = Study(runs, pair=[first, "ppo"], names={TUNED: "Tuned"})
    for name in ("improvement", "t_tests"):
        assert set(study.tables[name][["method", "versus"]].itertuples(False)) == {("Tuned", "ppo")}
    assert list(study.tables["improvement"]["probability"]) == [0]
    assert list(study.plots["t-tests-reacher"].data["difference"]) == [31, -1, 31, -1]


def test_a_chosen_pair_without_a_t_test_is_named(runs):
    assert not Study(runs, pair=["sac", "ppo"]).problems
    study = Study(runs, pair=["sac", "ppo"], runs="seed=0")
    ((where, problem),) = study.problems
    assert where == "sac against ppo on reacher" and "two finished seeds" in problem


def test_methods_that_are_listed_together_meet_once(runs):
    tests = Study(runs, panels="rom", methods=["sac", TUNED]).tables["t_tests"]
    assert tests[["method", "versus", "points"]].to_numpy().tolist() == [["sac", TUNED, 2]]


def test_the_command_adds_to_the_file(runs, tmp_path):
    file = tmp_path / "mon article.yaml"
    text = "methods: [ppo, sac]\npanels: [damping]\nnames:\n  sac: Café\nfigures: final\n"
    file.write_text(text, encoding="utf-8-sig", newline="\r\n")
    options = "--panels rom --name ppo PPO --color ppo red --runs seed=0 --widths 4 --formats svg"
    report.main([str(runs), "--config", str(file), *options.split()])
    figures = runs / "report/figures"
    assert sorted(path.relative_to(figures).as_posix() for path in figures.rglob("*.*")) == [
        "4in/final-reacher.png",
        "4in/final-reacher.svg",
        "final-reacher.csv",
    ]
    data = pd.read_csv(figures / "final-reacher.csv")[["fault", "method", "seeds", "score"]]
    assert data.round(2).to_numpy().tolist() == [["rom", "PPO", 1, 1], ["rom", "Café", 1, 0.67]]
    drawing = (figures / "4in/final-reacher.svg").read_text(encoding="utf-8")
    assert 'width="288pt"' in drawing and "#ff0000" in drawing


def test_the_manuals_file_is_valid(runs, folder, tmp_path, request):
    manual = (request.config.rootpath / "docs/report.md").read_text(encoding="utf-8")
    file = tmp_path / "paper.yaml"
    file.write_text(textwrap.dedent(re.search(r"```yaml\n(.*?)```", manual, re.S)[1]))
    study = folder.study(config=file)
    assert set(study.seeds["method"]) == {"PPO", "SAC", "SAC, fine-tuned"}
    assert {plot.kind for plot in study.plots.values()} == set(study.config.figures)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("method: [sac]", "paper.yaml: Unknown choice 'method'. Did you mean 'methods'"),
        ("", "a key and a value"),
        ("- sac", "a key and a value"),
        ("methods: [sac", "line 1"),
        ("methods: {sac: SAC}", "In methods: expected a list"),
        ("methods: [sca]", "In methods: Unknown method 'sca'. Did you mean 'sac'"),
        ("methods: [sac, [ppo]]", "expected some text"),
        ("methods: ppo transfer=all", "Nothing fits all of 'ppo transfer=all'"),
        ("panels: [dead]", "In panels: Unknown robot or fault 'dead'"),
        ("runs: algos=sac", "Did you mean 'algo'"),
        ("runs: algo=sac,pop", "Unknown algo 'pop'"),
        ("runs: seed=7-9", "Unknown seed '7-9'. Valid choices: 0, 1"),
        ("runs: folder=nowhere", "No such run is in 'nowhere'"),
        ("runs: hopper\nmethods: sac", "No run fits"),
        ("names: {ppo: sac}", "'ppo', 'sac' would both be called 'sac'"),
        ("names: {ppo: no}", "Put it in quotes"),
        ("names: {sac rom: Mine}", "only one of them"),
        ("colours:\n  sac: #123456", "needs quotes"),
        ("colors: {sac: bleu}", "'bleu' is not a colour"),
        ("colours: {td3: red}", "In colours: Unknown method 'td3'"),
        ("pair: [sac]", "expected two methods"),
        ("pair: [sac, sac]", "must be two methods"),
        ("pair: [algo=sac, ppo]", f"fits several methods. Name one: 'sac', '{TUNED}'"),
        ("figures: curve", "Did you mean 'curves'"),
        ("widths: 85", "from 3 to 20 inches"),
        ("formats: [jpg]", "Valid choices: pdf, png, svg"),
        ("threshold: 90", "at most 1"),
    ],
)
def test_a_bad_choice_is_named_and_nothing_is_written(runs, tmp_path, capsys, text, cause):
    (tmp_path / "paper.yaml").write_text(text)
    with pytest.raises(SystemExit, match="2"):
        report.main([str(runs), "--config", str(tmp_path / "paper.yaml")])
    assert cause in capsys.readouterr().err
    assert [path.name for path in (runs / "report").iterdir()] == ["references"]


def test_a_missing_file_is_named(runs):
    with pytest.raises(InputError, match=r"absent\.yaml: No such file"):
        Study(runs, config="absent.yaml")

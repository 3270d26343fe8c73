"""Stress tests, falls and videos reach the report from the runs' folders."""

import pytest

from fadapt.analysis import page


def test_stress_tests_are_summarised_and_one_seed_is_drawn(folder):
    for seed in range(2):
        folder.stress(folder.add(seed=seed))
    folder.stress(folder.add(algo="ppo"))
    study = folder.study(methods="sac")
    columns = ["seed", "cases", "mean_retention", "mean_falls", "breaking_points", "worst_case"]
    assert study.tables["stress"][columns].round(3).to_numpy().tolist() == [
        [seed, 3, 0.6, 0.25, 1, "dead on knee"] for seed in range(2)
    ]
    assert list(study.tables["breaking_points"]["target"]) == ["knee", "knee"]
    assert [plot.kind for plot in study.plots.values()].count("stress") == 1
    assert len(page.videos(study)) == 2


def test_a_stress_test_saved_by_a_spreadsheet_reads_the_same(folder):
    test = folder.stress(folder.add())
    expected = folder.study().tables["stress"]
    for file in test.glob("*.csv"):
        text = file.read_text().replace(",", ";").replace("0.", "0,") + ";;;\n"
        file.write_text(text, encoding="utf-8-sig", newline="\r\n")
    assert folder.study().tables["stress"].equals(expected)


@pytest.mark.parametrize(
    ("name", "old", "new", "cause"),
    [
        ("stress.csv", b"retention", b"kept", "its first line must name"),
        ("stress.csv", b"none,", b"dead,", "one row whose fault is none"),
        ("stress.csv", b"knee,1,", b"knee,,", "lacks its severity"),
        ("breaking_points.csv", b"0.75", b"often", "often"),
        ("worst_case.gif", b"GIF", b"<p>", "not a video"),
    ],
)
def test_a_damaged_file_is_named_and_the_run_still_reported(folder, name, old, new, cause):
    file = folder.stress(folder.add()) / name
    file.write_bytes(file.read_bytes().replace(old, new))
    study = folder.study()
    ((where, problem),) = study.problems
    assert where.endswith(f"stress/{name}") and cause in problem and "final" in study.tables


def test_falls_are_shown_for_the_robots_that_fall(folder):
    folder.add([-9, -7], falls=[0, 0])
    folder.add([-9, -7], env={"name": "ant"})
    folder.add([-9, -7], falls=[0.8, 0], env={"name": "go1"}, transfer="all")
    study = folder.study()
    table = study.tables["falls"][["robot", "frozen_falls", "final_falls"]]
    assert table.to_numpy().tolist() == [["go1", 0.8, 0]]
    assert [name for name in study.plots if "fall" in name] == [
        "fall-curves-go1-transfer-all",
        "falls-go1",
    ]

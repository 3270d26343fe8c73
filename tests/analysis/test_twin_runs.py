"""Runs that learn in a twin, or that trained on faults first, are methods of their own."""

import pytest

TUNED = {"transfer": "all", "healthy_return": -4, "steps": 250}
RANDOM = {"name": "random", "healthy": 0.1}


def test_ways_of_adapting_are_named_apart_and_meet_on_one_robot(folder):
    same = {"settings": "same"}
    folder.add(**TUNED, **same)
    folder.add(**TUNED, **same, env={"name": "reacher", "history": 4})
    for share in (0.1, 0.5):
        folder.add(**TUNED, **same, pretrain_fault=RANDOM | {"healthy": share})
    for steps in (10_000, 20_000):
        folder.twin(**same, twin_steps=steps)
    study = folder.study()
    assert [name.removeprefix("sac, transfer=all") for name in study.seeds["method"]] == [
        "",
        ", history=4",
        ", adapt=twin, twin_steps=10k",
        ", adapt=twin, twin_steps=20k",
        ", pretrain_fault=random, pretrain_fault.healthy=0.1",
        ", pretrain_fault=random, pretrain_fault.healthy=0.5",
    ]
    assert len(study.tables["improvement"]) == 15
    for words, count in (("adapt=robot", 4), ("pretrain_fault=none adapt=robot", 2)):
        assert len(folder.study(runs=words).seeds) == count


def test_real_and_simulated_steps_are_counted_apart(folder):
    folder.twin()
    folder.add([-10, -6.2, -6.2], **TUNED)
    study = folder.study()
    robot, twin = study.seeds.to_dict("records")
    assert (twin["steps_to_recover"], twin["simulated_steps"]) == (250, 10_000)
    assert (twin["asymptote"], twin["seconds_to_recover"]) == pytest.approx((-6.2, 50))
    assert twin["hours_per_million_steps"] == pytest.approx(41 / 3600 / 10_250 * 1e6)
    assert (robot["steps_to_recover"], robot["seconds_to_recover"]) == pytest.approx((125, 1.8))
    assert list(study.tables["recovery"]["simulated_steps"].fillna(0)) == [0, 10_000]
    assert study.figure("curves-reacher-transfer-all").axes[0].get_xlabel() == "real steps"


def test_a_diagnosis_stands_beside_the_true_fault(folder):
    folder.twin()
    folder.twin(seed=1, explained=False, twin={"improved": False}, simulated_steps=0)
    (folder.twin(seed=2) / "diagnosis.json").write_text('{"explained": true, "hypotheses": [{}]}')
    study = folder.study()
    table = study.tables["diagnoses"][["true_fault", "diagnosis", "runner_up", "policy_kept"]]
    assert table.to_numpy().tolist() == [
        ["actuator scale=0.5", "actuator joint1 (0.48)", "healthy", "new"],
        ["actuator scale=0.5", "none explains the log", "", "old"],
    ]
    assert [problem for _, problem in study.problems] == ["lacks hypotheses.0.kind"]

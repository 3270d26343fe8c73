"""Logs on disk, and the command that reads them."""

import re
import subprocess
import sys

import numpy as np
import pytest

import fadapt
from fadapt.adaptation.diagnosis import load_log, logs, record, save_log
from fadapt.cli.commands.diagnose import main
from fadapt.errors import InputError
from fadapt.faults import Weakened

CLEAN = """\
episode,step,obs_0,obs_1,action_0
0,0,1.5,-2,0.25
0,1,3,4e-1,-0.5
0,2,5,6,
1,0,7,8,1
1,1,9,10,
"""
EXPECTED = [([[1.5, -2], [3, 0.4], [5, 6]], [[0.25], [-0.5]]), ([[7, 8], [9, 10]], [[1]])]


def without_labels(text):
    return "\n".join(line.split(",", 2)[2] for line in text.splitlines())


def backwards(text):
    return "\n".join(",".join(line.split(",")[::-1]) for line in text.splitlines())


def read(tmp_path, contents, name="log.csv"):
    (tmp_path / name).write_bytes(contents.encode() if isinstance(contents, str) else contents)
    return [(seen.tolist(), taken.tolist()) for seen, taken in load_log(tmp_path / name)]


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        "sep=;\n" + CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t"),
        "# " + CLEAN.replace(",\n", ",nan\n").replace(",", "  "),
        "Observations of Tuesday\n\n" + CLEAN.replace("\n1,0", "\n,,,,\n# again\n1,0") + "\n\n",
        CLEAN.replace(",", ", ").replace("obs_", "Observation ").replace("-2", "\N{MINUS SIGN}2"),
        CLEAN.replace("obs_1", "obs[2]").replace("obs_0", "obs[1]").replace("action_0", "act1"),
        CLEAN.replace("\n", ",note\n"),
        CLEAN.replace("\n0,1", "\n,1").replace("\n0,2", "\n,2"),
        CLEAN.replace(",\n", ",0.125\n"),
        without_labels(CLEAN),
        backwards(CLEAN),
    ],
)
def test_a_csv_as_people_save_it_reads_as_a_clean_one(tmp_path, text):
    assert read(tmp_path, text) == EXPECTED


@pytest.mark.parametrize(
    ("contents", "cause"),
    [
        (CLEAN.replace("4e-1", "NaN"), "line 3, column obs_1 has NaN"),
        (CLEAN.replace("4e-1", ""), "line 3, column obs_1 is empty"),
        (CLEAN.replace("4e-1", '"1,234"'), "has 1,234, but line 2, column obs_0 has 1.5"),
        (CLEAN.replace("1.5", "1,5"), "line 2 has more cells than the header"),
        (CLEAN.replace("-0.5", ""), "line 3 has no action, though its episode goes on"),
        (CLEAN.replace("0,1,3,4e-1,-0.5\n", ""), "line 3 has step 2 after step 0"),
        (CLEAN.replace("obs_1", "obs_2"), "no column numbered 1"),
        (CLEAN.replace("obs_1", "obs_0"), "obs_0 twice"),
        (CLEAN.partition("\n")[2], "no line is a header"),
        (CLEAN.encode("utf-16"), "save it as CSV in UTF-8"),
    ],
)
def test_a_bad_csv_gets_its_cause(tmp_path, contents, cause):
    with pytest.raises(InputError, match=f"log.csv: .*{cause}"):
        read(tmp_path, contents)


@pytest.mark.parametrize("name", ["log.csv", "log.npz"])
def test_a_saved_log_comes_back_in_order(tmp_path, name):
    episodes = record(None, fadapt.make_env("reacher", max_episode_steps=2), 23)
    save_log(tmp_path / name, episodes)
    loaded = load_log(tmp_path / name)
    assert [len(taken) for _, taken in loaded] == [2] * 11 + [1]
    for (seen, taken), (again, retaken) in zip(episodes, loaded, strict=True):
        np.testing.assert_array_equal(again, seen)
        np.testing.assert_array_equal(retaken.astype(np.float32), taken)


@pytest.mark.parametrize(
    ("episodes", "cause"),
    [
        ([], "needs an episode"),
        ((np.zeros((3, 2)), np.zeros((2, 1))), "Episode 0 is not a pair"),
        ([*EXPECTED, ([[1], [2]], [[3]])], "Episode 2: its observations have a width of 1"),
        ([([["=1+1"], ["b"]], [[1]])], "not rows of numbers"),
        ([(np.zeros((2, 2, 2)), [[1]])], r"shape \(2, 2, 2\)"),
    ],
)
def test_what_is_no_log_does_not_replace_one(tmp_path, episodes, cause):
    (tmp_path / "log.csv").write_text(CLEAN)
    with pytest.raises(InputError, match=cause):
        save_log(tmp_path / "log.csv", episodes)
    assert (tmp_path / "log.csv").read_text() == CLEAN


def test_one_motors_actions_may_be_a_flat_list(tmp_path):
    save_log(tmp_path / "log.csv", [(seen, np.ravel(taken)) for seen, taken in EXPECTED])
    assert read(tmp_path, (tmp_path / "log.csv").read_text()) == EXPECTED


@pytest.mark.parametrize("robot", ["reacher", "go1"])
def test_the_longest_log_that_may_be_recorded_can_be_read(robot, tmp_path, monkeypatch):
    monkeypatch.setattr(logs, "MAX_LOG_BYTES", 100_000)
    env = fadapt.make_env(robot)
    with pytest.raises(InputError, match="at most") as refusal:
        logs.check_length(1000, env, "steps")
    most = int(re.search(r"at most (\d+)", str(refusal.value))[1])
    logs.check_length(most, env, "steps")
    save_log(tmp_path / "log.csv", record(None, env, most))
    assert sum(len(taken) for _, taken in load_log(tmp_path / "log.csv")) == most
    assert (tmp_path / "log.csv").stat().st_size > 50_000


def test_an_archive_may_hold_one_episode_or_a_stack(tmp_path):
    seen, taken = np.arange(24.0).reshape(2, 4, 3), np.ones((2, 3, 1))
    np.savez(tmp_path / "one.npz", observations=seen[1], actions=taken[1])
    np.savez(tmp_path / "two.npz", observations=seen, actions=taken)
    assert [each[0][0, 0] for each in load_log(tmp_path / "one.npz")] == [12]
    assert [each[0][0, 0] for each in load_log(tmp_path / "two.npz")] == [0, 12]


def test_a_bad_archive_gets_its_cause(tmp_path, monkeypatch):
    path = tmp_path / "log.npz"
    np.savez(path, obs=np.zeros((3, 2)), actions=np.zeros((2, 1)))
    with pytest.raises(InputError, match=r"no array named observations\. Its arrays are: obs, act"):
        load_log(path)
    np.savez(path, observations=np.array([{}]), actions=np.zeros((2, 1)))
    with pytest.raises(InputError, match="Object arrays cannot be loaded"):
        load_log(path)
    with pytest.raises(InputError, match="not a zip file"):
        read(tmp_path, CLEAN, "log.npz")
    monkeypatch.setattr(logs, "MAX_LOG_BYTES", 5000)
    np.savez_compressed(path, observations=np.zeros((999, 2)), actions=np.zeros((998, 1)))
    with pytest.raises(InputError, match="larger than the limit"):
        load_log(path)


def test_the_command_records_a_log_names_its_fault_and_writes_it_for_training(tmp_path, capsys):
    log, found = str(tmp_path / "log.csv"), tmp_path / "found.yaml"
    main(["reacher", log, "--record", "60", "fault=actuator", "fault.scale=0.4", "-o", str(found)])
    assert "Most likely: actuator all 0.4" in capsys.readouterr().out
    (injection,) = fadapt.make_env("reacher", fault=found).injections
    assert isinstance(injection.fault, Weakened)
    assert injection.fault.scale == pytest.approx(0.4, abs=0.005)
    for words, cause in [
        (["reacher", log, "--record", "60"], "exists already"),
        (["reacher", log + "x", "--record", "10000000"], "--record must be .* at most"),
        (["reacher", log, "fault=dead"], "not told the fault"),
        (["hopper", log], "actions have a width of 2"),
        (["reacher", log + "x"], "No such file"),
    ]:
        with pytest.raises(SystemExit, match="2"):
            main(words)
        assert re.search(cause, capsys.readouterr().err)


def test_the_function_outlives_the_import_of_the_module_and_needs_no_torch():
    code = """
import sys, fadapt
from fadapt.diagnose import record
episodes = record(None, fadapt.make_env("reacher"), 20)
print(fadapt.diagnose("reacher", episodes)[0], "torch" in sys.modules)
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "healthy False\n"

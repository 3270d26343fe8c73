"""`python -m fadapt.describe` and `python -m fadapt.render`."""

import os
import re
import subprocess
import sys
from ctypes.util import find_library
from pathlib import Path

import imageio.v3 as iio
import numpy as np
import pytest
import yaml

from fadapt import describe, render
from fadapt.envs import make_env, recipe
from fadapt.envs.robots.catalogue import ROBOTS

needs_opengl = pytest.mark.skipif(
    sys.platform == "linux" and not (find_library("OSMesa") or find_library("EGL")),
    reason="needs libosmesa6",
)


@pytest.fixture(autouse=True)
def _own_environment(monkeypatch):
    monkeypatch.setattr(os, "environ", os.environ | {"COLUMNS": "300"})


def film(*arguments):
    """In a new process, as MuJoCo chooses how to draw when it is first imported."""
    command = [sys.executable, "-m", "fadapt.render", "--size", "200", *map(str, arguments)]
    headless = {key: value for key, value in os.environ.items() if key != "DISPLAY"}
    done = subprocess.run(command, capture_output=True, text=True, env=headless)
    assert done.returncode == 0, done.stderr
    return Path(done.stdout.strip())


def damage(pixels):
    red, green, blue = np.moveaxis(pixels[..., :3].astype(int), -1, 0)
    return (red > 170) & (green > 30) & (green < 100) & (blue < 20)


@pytest.mark.parametrize("robot", ROBOTS)
def test_describe_lists_parts_and_the_faults_that_apply(robot, capsys):
    describe.main([robot])
    available = re.split("Faults that need|Schedules", capsys.readouterr().out)[0]
    parts, _, faults = available.partition("Faults")
    assert re.findall(r"(?m)^ (\w+)", faults)[1:] == ROBOTS[robot].shipped
    for labels in make_env(robot).parts.labels.values():
        assert {label for label in labels if isinstance(label, str)} <= set(parts.split())


def test_describe_shows_what_was_found_from_the_model_as_settings_that_work(capsys):
    describe.main(["go1", "env.stiffness=40"])
    shown = capsys.readouterr().out
    found = re.findall(r"(?m)^ (env\.\S+)$", shown)
    assert f"env.stiffness=[{','.join(['40'] * 12)}]" in found and "Sensors (30)" in shown
    assert len(found) == len(make_env("go1").unwrapped.guesses)
    describe.main(["go1", *found])
    assert capsys.readouterr().out == shown


def test_describe_shows_a_users_model_as_text(xml, capsys):
    Path("mon bras.xml").write_text(xml("reacher", ("joint0", "[red]épaule")), encoding="utf-8")
    describe.main(["reacher", "env.model=mon bras.xml"])
    assert re.search(r"0 +\[red\]épaule +hinge +unlimited +1", capsys.readouterr().out)


def test_describe_reads_values_as_training_does_and_offers_faults_for_the_healthy_robot(capsys):
    describe.main(["reacher", "fault=[rom,bent]", "fault.range=[-1e-1,2e-1]"])
    shown = capsys.readouterr().out
    assert re.search(r"joint1 +hinge +\[-0.1,0.2\]", shown)
    assert re.findall(r"(?m)^ (\w+)", shown.partition("why")[2]) == ["ground_friction", "dangling"]


@pytest.mark.parametrize(
    ("command", "arguments", "message"),
    [
        (describe, ["hoper"], "Did you mean 'hopper'?"),
        (describe, ["hopper", "steps=3"], "Expected fault=NAME"),
        (render, ["."], "is not a run folder"),
        (render, ["outputs/missing"], "No run folder"),
        (render, ["reacher", "fault=rom", "fault.range=[1,"], "as one value"),
        (render, ["reacher", "fault.range=0", "fault=rom"], "range must be"),
        (render, ["reacher", "-o", "arm.avi"], ".gif, .mp4, .png"),
        (render, ["reacher", "-o", "missing/arm.gif"], "does not exist"),
        (render, ["reacher", "--seconds", "nan"], "seconds must"),
        (render, ["reacher", "--size", "9999"], "size must"),
    ],
)
def test_mistakes_get_a_message_and_no_file(command, arguments, message, capsys):
    os.environ["MUJOCO_GL"] = "osmesa"
    with pytest.raises(SystemExit, match="2"):
        command.main(arguments)
    assert message in capsys.readouterr().err
    assert not list(Path().iterdir())


@needs_opengl
def test_a_bent_link_is_highlighted_and_looks_bent_once_the_fault_strikes():
    path = film(
        *("reacher", "fault=structural", "fault.angle=90", "fault.schedule=sudden"),
        *("fault.start=4", "--seconds", 0.2),
    )
    frames = iio.imread(path, index=None)
    assert (path.name, frames.shape[:3]) == ("reacher-structural.gif", (5, 200, 400))
    marked = damage(frames)
    assert not marked[:, :, :200].any()
    assert marked.any(axis=(1, 2)).tolist() == [False, False, True, True, True]
    width, length = np.linalg.eigvalsh(np.cov(np.nonzero(marked[-1]))) ** 0.5
    assert width / length > 0.35  # A right angle gives 0.5, and the straight link 0.2.


@needs_opengl
def test_a_run_is_filmed_with_its_own_policy_and_fault(tmp_path):
    from fadapt.agents import SAC

    pytest.importorskip("imageio_ffmpeg")
    env = make_env("hopper", {"name": "dead", "schedule": "sudden", "start": 500})
    folder = tmp_path / "mon essai é"
    folder.mkdir()
    SAC(env, seed=0).save(folder / "checkpoint.safetensors")
    (folder / "config.yaml").write_text(yaml.dump({"run": {"recipe": recipe(env), "steps": 900}}))
    frames = iio.imread(film(folder, "--seconds", 0.2, "-o", "run.mp4"), index=None)
    assert frames.shape == (5, 200, 400, 3)
    marked = damage(frames).reshape(5, 200, 2, 200).sum(axis=(1, 3))
    assert np.all(marked[:, 1] > marked[:, 0] + 20)


@needs_opengl
def test_a_task_outside_mujoco_draws_itself():
    path = film("point_robot", "fault=stuck", "fault.value=1", "--seconds", 2.6, "-o", "end.png")
    red, green, blue = iio.imread(path)[:, 200:].astype(int).transpose(2, 0, 1)
    _, columns = np.nonzero((blue > green + 20) & (green > red))
    assert 5 < columns.min() < columns.max() < 15  # Straight up the left edge.

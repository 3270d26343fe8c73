"""The manual's links lead somewhere, its reference is whole, and its examples run."""

import inspect
import re
import shlex
import shutil
from functools import partial
from importlib import import_module
from itertools import islice
from pathlib import Path

import gymnasium as gym
import pytest

import fadapt
from fadapt.agents import PPO, SAC
from fadapt.cli.commands import describe, report
from fadapt.cli.configs import Command
from fadapt.cli.main import run

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"
PAGES = {page.name: page for page in [ROOT / "README.md", *sorted(DOCS.glob("*.md"))]}
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.S | re.M)
# These need a reader's own files or a second process. Plugins and exports have tests of their own.
LEFT_OUT = re.compile(
    r"RUN_FOLDER\b(?!\")|plugins=|my_package|my_arm|my_hopper|^# my_|onnx|stable_baselines3"
)


def text(page):
    return PAGES[page].read_text("utf-8")


def blocks(page, language):
    return [code for kind, code in BLOCK.findall(text(page)) if kind == language]


def commands(page, name):
    """The arguments of each `python -m fadapt.NAME` in the page's shell blocks."""
    script = "".join(blocks(page, "sh")).replace("\\\n", " ")
    lines = re.findall(rf"python -m fadapt\.{name} (.*)", script)
    return [shlex.split(line, comments=True) for line in lines if not LEFT_OUT.search(line)]


def run_python(page):
    """A page's blocks share their names, as the cells of a notebook do."""
    names = {"__name__": "reader"}
    for code in blocks(page, "python"):
        if not LEFT_OUT.search(code):
            exec(compile(code, page, "exec"), names)
    return names


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def anchors(page):
    titles = re.findall(r"^#+ (.*)", BLOCK.sub("", page.read_text("utf-8")), re.M)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def test_every_link_leads_to_a_file_and_a_heading():
    broken = []
    for name, page in PAGES.items():
        for link in re.findall(r"\]\((?!https?:)([^)]+)\)", BLOCK.sub("", text(name))):
            file, _, anchor = link.partition("#")
            target = page.parent / file if file else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{name}: {link}")
    assert broken == []


def test_the_contents_list_every_page():
    listed = set(re.findall(r"\(([\w-]+\.md)", text("index.md")))
    assert listed == PAGES.keys() - {"README.md", "index.md"}


MODULES = ["", ".agents", ".analysis", ".diagnose", ".export", ".stress"]


def test_the_reference_has_every_public_name():
    public = {name for module in MODULES for name in import_module(f"fadapt{module}").__all__}
    assert public - set(re.findall(r"`(\w+)[(`]", text("python.md"))) == {"main"}


def test_the_references_signatures_are_those_of_the_code():
    homes = [import_module(f"fadapt{module}") for module in [*MODULES[1:], ".faults", ".testing"]]
    tables = "\n".join(re.findall(r"^\|.*", text("python.md"), re.M))
    printed = re.findall(r"`(agent\.)?(\w+)(\(.*?\))`", tables)
    assert set(fadapt.__all__) <= {name for _, name, _ in printed}
    for is_method, name, signature in printed:
        found = (getattr(home, name, None) for home in ([SAC] if is_method else [*homes, fadapt]))
        bare = [
            parameter.replace(annotation=parameter.empty)
            for parameter in inspect.signature(next(filter(callable, found))).parameters.values()
            if parameter.name != "self"
        ]
        assert name + signature == name + str(inspect.Signature(bare))


@pytest.mark.parametrize("page", [page for page in PAGES if commands(page, "train")])
def test_training_commands_are_accepted(page, capsys, monkeypatch):
    every_job = Command.points
    monkeypatch.setattr(Command, "points", lambda command: islice(every_job(command), 2))
    shutil.copy(DOCS / "my_robot.xml", ".")
    SAC(fadapt.make_env("reacher")).save("agent.safetensors")
    for code in blocks(page, "yaml"):
        if named := re.match(r"# (\S+\.yaml)\n", code):
            Path(named[1]).parent.mkdir(parents=True, exist_ok=True)
            Path(named[1]).write_text(code, "utf-8")
    for words in commands(page, "train"):
        assert run([*words, "--cfg", "job"]) == 0, (words, capsys.readouterr().err)


@pytest.mark.parametrize(
    ("page", "outcome"),
    [
        ("README.md", lambda n: n["agent"].experience > 0),
        ("python.md", lambda n: n["action"] in n["env"].action_space),
        ("environments.md", lambda n: n["result"].returns.shape == (1, 5)),
        ("faults.md", lambda n: isinstance(n["env"], gym.Wrapper)),
        ("hardware.md", lambda n: fadapt.load("agent.safetensors").experience == 100),
        ("robots.md", lambda n: n["step"].reward.shape == (3,)),
        ("diagnosis.md", lambda n: n["best"].part == "FL_calf_joint"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_python_examples_run(page, outcome, monkeypatch):
    fit, once = fadapt.fit, {"every": 64, "episodes": 1, "final_episodes": 1}
    monkeypatch.setattr(fadapt, "fit", lambda agent, env, *_, **__: fit(agent, env, 64, eval=once))
    assert outcome(run_python(page))


def test_a_stress_tests_case_can_be_played_again(monkeypatch):
    PPO(fadapt.make_env("go1")).save("RUN_FOLDER")
    brief = partial(fadapt.stress_test, faults="dead", targets=["F*"], episodes=1)
    monkeypatch.setattr(fadapt, "stress_test", brief)
    monkeypatch.setattr("fadapt.envs.video.record", lambda *_: None)  # It needs OpenGL.
    names = run_python("stress.md")
    again = fadapt.evaluate(names["policy"], names["env"], episodes=1)
    assert again.returns.mean() == names["case"]["return"]
    assert Path("heat_map.pdf").read_bytes().startswith(b"%PDF")


def test_getting_started_leads_to_a_report_and_a_figure(capsys):
    page = "getting-started.md"
    tiny = "healthy_steps=50 steps=50 eval.every=50 eval.episodes=1 eval.final_episodes=1"
    (robot,), (training,), (reporting,) = map(
        partial(commands, page), ("describe", "train", "report")
    )
    describe.main(robot)
    assert run([*training, *tiny.split(), "seed=0", "workers=1", "wandb.mode=disabled"]) == 0
    report.main([*reporting, "--figures", "curves-reacher", "--widths", "one-column"])
    assert "Runs: 4 finished. Wrote outputs/report/index.html" in capsys.readouterr().out
    assert run_python(page)["agent"].experience == 100
    run_python("report.md")
    assert Path("curves.pdf").read_bytes().startswith(b"%PDF")

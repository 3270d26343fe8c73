"""A run is reused only for the code that made it."""

import sys
from pathlib import Path

import gymnasium as gym
import pytest

from fadapt.cli.configs import Command
from fadapt.cli.launching import jobs_of, train
from fadapt.experiment import code
from fadapt.faults import registry

FILES = {
    "own_task/__init__.py": """
import gymnasium as gym
gym.register("Own-v0", "own_task.arm:Arm", max_episode_steps=2, kwargs={"g": 9.0})
""",
    "own_task/arm.py": """
from gymnasium.envs.classic_control import PendulumEnv

class Arm(PendulumEnv):
    def step(self, action):
        from .pay import REWARD
        obs, _, *rest = super().step(action)
        return obs, REWARD, *rest
""",
    "own_task/pay.py": "REWARD = 1.0\n",
    "own_task/unused.py": "",
    "own_wrapper.py": "import gymnasium as gym\nclass Mine(gym.Wrapper): ...\n",
    "own_fault.py": "from fadapt.faults import Dead\nclass Mine(Dead): name = 'own'\n",
    "own_helper.py": "import own_deeper\n",
    "own_deeper.py": "RATE = 1\n",
    "own_agent.py": """
import sys, pathlib
sys.path.append(str(pathlib.Path(__file__).parent))
import own_helper
from fadapt.agents import SAC

class Own(SAC):
    name = "own"
""",
}
TASK = "env=own_task:Own-v0"


@pytest.fixture
def home(tmp_path, monkeypatch):
    for name, text in FILES.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.chdir(tmp_path)
    yield tmp_path
    registry._users.pop("own", None)
    gym.registry.pop("Own-v0", None)
    for name in [name for name in sys.modules if name.startswith(("own_", "fadapt_plugin_own"))]:
        del sys.modules[name]


def job(line):
    return jobs_of(Command(line.split() if isinstance(line, str) else line))[0]


def changed_by(name, line):
    before = job(line)
    Path(name).write_text(Path(name).read_text() + "\nEDITED = True\n")
    after = job(line)
    changed = {
        part for part, was in before.code.identity().items() if after.code.identity()[part] != was
    }
    assert (before.folder != after.folder) == bool(changed)
    return changed


@pytest.mark.parametrize(
    ("name", "algo", "changed"),
    [
        ("own_task/__init__.py", "own", {"env"}),
        ("own_task/arm.py", "own", {"env"}),
        ("own_task/pay.py", "own", {"env"}),
        ("own_task/unused.py", "own", set()),
        ("own_agent.py", "own", {"algo"}),
        ("own_deeper.py", "own", {"algo"}),
        ("own_deeper.py", "sac", set()),
    ],
)
def test_an_edit_changes_the_runs_that_use_that_file(name, algo, changed, home):
    assert changed_by(name, f"{TASK} plugins=own_agent.py algo={algo}") == changed


def test_a_wrapper_counts_on_a_shipped_robot(home):
    assert changed_by("own_wrapper.py", "env.wrappers=[own_wrapper:Mine]") == {"env"}


@pytest.mark.parametrize("task", ["", TASK])
def test_a_users_fault_counts_only_after_it_strikes(task, home):
    line = f"{task} plugins=own_fault.py fault=own transfer=all"
    healthy = job(line).healthy.folder
    assert changed_by("own_fault.py", line) == {"fault"}
    after = job(line)
    assert (after.healthy.folder, after.healthy.code.env) == (healthy, after.code.env)


@pytest.mark.parametrize("setting", ["kinds", "cases"])
def test_a_users_fault_counts_where_it_may_be_drawn(setting, home):
    line = f"plugins=own_fault.py fault=random fault.{setting}=[dead,own]"
    assert changed_by("own_fault.py", line) == {"fault"}


def test_a_plugin_is_the_same_code_when_a_notebook_imports_it(home):
    trained = job("plugins=own_fault.py fault=own")
    __import__("own_fault")
    assert registry._users["own"].__module__ == "own_fault"
    assert code.task_digests(trained.recipe) == {"env": None, "fault": trained.code.fault}


def test_line_endings_do_not_count(home):
    before, file = job(TASK), home / "own_task" / "arm.py"
    file.write_text(file.read_text(), "utf-8-sig", newline="\r\n")
    assert job(TASK).folder == before.folder
    assert code.task_digests(before.recipe) == {"env": before.code.env, "fault": None}


@pytest.mark.parametrize("change", [{"max_episode_steps": 7}, {"kwargs": {"g": 1.0}}])
def test_a_registration_counts_wherever_it_is_made(change, monkeypatch):
    before = job("env=Pendulum-v1")
    for key, value in change.items():
        monkeypatch.setattr(gym.spec("Pendulum-v1"), key, value)
    assert job("env=Pendulum-v1").code.env != before.code.env


def test_the_model_of_a_users_task_counts(home):
    xml = Path(gym.make("InvertedPendulum-v5").unwrapped.fullpath).read_text()
    (home / "pole.xml").write_text(xml)
    (home / "own_task" / "__init__.py").write_text(
        "import gymnasium as gym\n"
        "from gymnasium.envs.mujoco.inverted_pendulum_v5 import InvertedPendulumEnv\n"
        "gym.register('Own-v0', lambda: InvertedPendulumEnv('./pole.xml'), max_episode_steps=2)\n"
    )
    before = job(TASK)
    (home / "pole.xml").write_text(xml.replace("-9.81", "-1.62"))
    assert job(TASK).code.env != before.code.env


def test_shipped_code_goes_by_the_revision_of_the_rules(monkeypatch):
    before = job("algo=sac fault=rom")
    own = {"env": None, "fault": None, "algo": None}
    assert before.identity(0)["code"] == {"rules": code.RULES} | own
    monkeypatch.setattr(code, "RULES", code.RULES + 1)
    assert job("algo=sac fault=rom").lineage != before.lineage


def test_an_edit_during_a_sweep_reaches_only_the_next_command(lab, home):
    planned = job(lab.arguments(f"{TASK} steps=4", "sac"))
    (home / "own_task" / "pay.py").write_text("REWARD = 5.0\n")
    assert train([planned]) == 0
    lab.train(f"{TASK} steps=4")
    returns = {run["settings"] == planned.digest: run["final_return"] for run in lab.runs()}
    assert returns == {True: 2.0, False: 10.0}

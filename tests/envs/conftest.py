from pathlib import Path

import gymnasium as gym
import mujoco
import numpy as np
import pytest
from gymnasium.envs.mujoco.mujoco_env import expand_model_path

from fadapt.envs import goal_distance


@pytest.fixture(autouse=True)
def _in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # MuJoCo writes its log file to the working folder.


@pytest.fixture
def play():
    """Rows of observation and reward under seeded actions, held long enough to reach limits."""

    def play(env, steps=40, seed=0, change=lambda step, action: action):
        draws = np.random.default_rng(seed).uniform(-1, 1, (steps, *env.action_space.shape))
        draws = np.repeat(draws[::8], 8, axis=0)[:steps]
        draws[3::4] *= 0.05
        rows = [[*env.reset(seed=seed)[0], 0.0]]
        for step, action in enumerate((draws * env.action_space.high).astype(np.float32)):
            observation, reward, *_ = env.step(change(step, action))
            rows.append([*observation, reward])
        return np.array(rows)

    return play


@pytest.fixture
def reach():
    """Each episode's first and last distance to the goal, under damped least squares."""

    def reach(env, episodes, steps, gain):
        model, data, (motors,) = env.unwrapped.model, env.unwrapped.data, env.action_space.shape
        tip, jacobian, firsts, lasts = model.site("fadapt:tip").id, np.zeros((3, model.nv)), [], []
        for seed in range(episodes):
            env.reset(seed=seed)
            firsts.append(goal_distance(env))
            for _ in range(steps):
                mujoco.mj_jacSite(model, data, jacobian, None, tip)
                arm, way = jacobian[:, :motors], data.mocap_pos[0] - data.site_xpos[tip]
                env.step(gain * arm.T @ np.linalg.solve(arm @ arm.T + 1e-3 * np.eye(3), way))
            lasts.append(goal_distance(env))
        return firsts, lasts

    return reach


@pytest.fixture
def xml():
    """The text of one of Gymnasium's models, with each `old` replaced by its `new`."""

    def xml(name, *edits):
        text = Path(expand_model_path(f"{name}.xml")).read_text()
        for old, new in edits:
            assert old in text
            text = text.replace(old, new)
        return text

    return xml


@pytest.fixture
def compiled(xml, tmp_path):
    """Gymnasium's own environment, on a model that MuJoCo compiled from edited text."""

    def compiled(task, name, *edits):
        path = tmp_path / "edited.xml"
        path.write_text(xml(name, *edits))
        return gym.make(task, xml_file=str(path))

    return compiled

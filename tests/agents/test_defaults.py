"""Defaults are written once, in conf/algo, and one rule suits them to a task."""

from dataclasses import asdict, dataclass

import gymnasium as gym
import pytest

import fadapt
from fadapt.agents import SAC, TD3
from fadapt.agents.registry import agent_class
from fadapt.agents.rule import values_for
from fadapt.settings import read_conf
from fadapt.testing import Drift

CONF = {"lr": 0.008, "n_step": 1, "hidden": [64], "layer_norm": False}
CONF["tasks"] = {
    "short": {"steps": 1000},
    "long": {"steps": 3000, "lr": 0.002, "n_step": 5, "hidden": [256], "layer_norm": True},
    "parallel": {"lr": 0.1, "n_step": 2},
    "wide": {"lr": 0.0005},
    "terminal": {"n_step": 9},
}


def lasting(steps):
    return gym.wrappers.TimeLimit(Drift(), steps)


def test_the_rule_by_hand():
    short = {"steps": 1000, "lr": 0.008, "n_step": 1, "hidden": [64], "layer_norm": False}
    assert values_for(CONF, 50, 1, False) == values_for(CONF, 7, 15, False) == short
    assert values_for(CONF, 5000, 1, False) == CONF["tasks"]["long"]
    # 224 steps are half way from 50 to 1,000, in logarithms.
    middle = {"steps": 2000, "lr": 0.005, "n_step": 3, "hidden": [256], "layer_norm": True}
    assert values_for(CONF, 224, 1, False) == middle
    assert values_for(CONF, 50, 16, True) == short | {"lr": 0.1, "n_step": 9, "discount": 0.98}


@pytest.mark.parametrize(
    ("steps", "copies", "obs_size", "lr"),
    [(1000, 1, 64, 0.0005), (1000, 1, 63, 0.002), (50, 1, 64, 0.008), (1000, 16, 64, 0.1)],
)
def test_wide_observations_count_only_on_long_episodes_with_few_copies(steps, copies, obs_size, lr):
    assert values_for(CONF, steps, copies, False, obs_size=obs_size)["lr"] == lr


@pytest.mark.parametrize(("steps", "kind"), [(50, "short"), (1000, "long")])
def test_a_constructor_agrees_with_its_file(algorithm, steps, kind):
    conf, agent = read_conf(f"algo/{algorithm.name}"), algorithm(lasting(steps), device="cpu")
    expected = conf | conf["tasks"][kind]
    assert agent.config.budget(agent.spaces) == expected.pop("steps")
    del expected["name"], expected["tasks"]
    got = {k: list(v) if isinstance(v, tuple) else v for k, v in asdict(agent.config).items()}
    assert expected.items() <= got.items()


def test_a_given_setting_stays_even_if_it_equals_the_files():
    lr = read_conf("algo/sac")["lr"]
    assert SAC(lasting(1000), device="cpu").config.lr != lr
    assert SAC(lasting(1000), device="cpu", lr=lr).config.lr == lr
    assert SAC(lasting(1000), device="cpu", preset="thesis").config.n_step == 1


@pytest.mark.parametrize("name", ["cflownet", "ddpg", "td3", "sac", "ppo"])
def test_the_thesis_preset_fixes_whatever_the_rule_would_change_of_its_learning(name):
    tasks = read_conf(f"algo/{name}")["tasks"]
    changed = {key for kind in ("long", "wide", "parallel", "terminal") for key in tasks[kind]}
    of_parts_that_it_lacks = ("steps", "statistics_steps", "proposal_", "detection_")
    free = changed - agent_class(name).Config.presets["thesis"].keys()
    assert [key for key in free if not key.startswith(of_parts_that_it_lacks)] == []


def test_a_task_that_pays_at_the_end_gets_the_defaults_of_a_terminal_reward():
    config = TD3(fadapt.make_env("reacher_goal", "dead"), device="cpu").config
    assert (config.reward, config.discount, config.action_l2) == ("dense", 0.98, 0.3)


def test_a_subclasss_own_defaults_stay():
    @dataclass(frozen=True, kw_only=True)
    class Slow(SAC.Config):
        default_steps = 77
        lr: float = 1e-5

    agent = type("Mine", (SAC,), {"Config": Slow})(lasting(1000), device="cpu")
    assert (agent.config.lr, agent.config.budget(agent.spaces)) == (1e-5, 77)
    assert agent.config.discount == read_conf("algo/sac")["tasks"]["long"]["discount"]

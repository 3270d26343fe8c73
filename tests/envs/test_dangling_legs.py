"""A dangling link on the tasks over `mujoco.batch`, where it takes a foot with it."""

import pickle
import re
from pathlib import Path

import numpy as np
import pytest

from fadapt.envs import make_env, recipe
from fadapt.envs.tasks.walk import GO1

STEADY = {"vary_mass": 0, "vary_friction": 0, "vary_gain": 0, "noise": 0}
LATER = {"name": "dangling", "schedule": "sudden", "start": 12}
CALF = r'(?s)<geom class="calf"/>\s*<body name="RL_foot".*?</body>'
HALF = 0.136 * (0.1065 + 0.04 / 3) / (0.213 + 0.04 / 3)  # A capsule's mass, at half the length.
PIECE = f'<geom class="calf" fromto="0 0 0 0 0 -0.1065" mass="{HALF}"/>'
BROKEN = (
    f'{PIECE}<body pos="0 0 -0.1065"><joint name="crack" range="-3.141593 3.141593"/>{PIECE}'
    '<geom name="RL_foot" class="foot" pos="0 0 -0.1065"/></body>'
)


def saved(text):
    Path("robot.xml").write_text(text)
    return "robot.xml"


def test_go1s_dangling_calf_matches_a_model_that_is_written_so():
    ours = make_env("go1", {"name": "dangling", "body": "RL_calf"}, **STEADY)
    text = re.sub(CALF, BROKEN, GO1.read_text()).replace('-1.8"/>', '-1.8 0"/>')
    theirs = make_env("go1", model=saved(text), must_stand=False, **STEADY)
    ours.reset(seed=0), theirs.reset(seed=0)
    theirs.unwrapped.data.qpos[:3] = ours.unwrapped.data.qpos[:3]
    for action in np.random.default_rng(0).uniform(-0.2, 0.2, (20, 12)):
        (seen, *_, info), (expected, *_) = ours.step(action), theirs.step(action)
        np.testing.assert_allclose(seen, expected, atol=1e-3)
    data = theirs.unwrapped.data
    assert abs(data.joint("crack").qpos[0]) > 0.5
    sole = ours.unwrapped.data.site("fadapt:foot:3").xpos
    assert np.linalg.norm(sole - data.geom("RL_foot").xpos) == pytest.approx(0.023, abs=1e-4)
    assert info["privileged"][-36:].reshape(3, 12).any(0).tolist() == [False] * 11 + [True]


@pytest.mark.parametrize(("robot", "body"), [("go1", "FR_calf"), ("reach", "tool")])
def test_until_it_breaks_a_seed_gives_the_healthy_robot(robot, body, play):
    ours, healthy = play(make_env(robot, LATER | {"body": body}), 30), play(make_env(robot), 30)
    np.testing.assert_allclose(ours[:13], healthy[:13], atol=1e-4)
    assert np.abs(ours - healthy).max() > 1e-3


def test_a_link_with_its_own_inertia_keeps_its_mass_and_its_centre():
    inertial = '<inertial pos="0.005 0 -0.12" mass="0.2" diaginertia="1e-3 1e-3 4e-5"/>'
    model = saved(
        GO1.read_text().replace('<geom class="calf"/>', f'{inertial}<geom class="calf"/>')
    )
    found = []
    for fault in (None, "dangling"):
        core = (env := make_env("go1", fault, model=model)).unwrapped
        env.reset(seed=1)
        calf = core.model.body("FR_calf").id
        found.append([core.model.body_subtreemass[calf], *core.data.subtree_com[calf]])
    np.testing.assert_allclose(*found, atol=1e-9)
    assert core.model.body_mass[calf] < 0.12


def test_numbers_mean_the_same_parts_beside_a_dangling_link(play):
    model = saved(re.sub(r'<(body|geom) name="\w+"', r"<\1", GO1.read_text()))
    others = [{"name": "locked", "joint": 12}, {"name": "bent", "body": 16}, "sensor_frozen"]
    env = make_env("walk", [LATER | {"body": 8}, *others], model=model)
    expected = play(make_env("walk", others, model=model), 12)
    np.testing.assert_allclose(play(env, 12), expected, atol=1e-4)
    written = recipe(env)["fault"]["faults"]
    assert [written[1]["joint"], written[2]["body"]] == ["RL_calf_joint", "body16"]


def test_copies_dangle_each_in_its_own_way_and_keep_a_users_edits():
    def made(fault):
        env = make_env("go1", fault)
        env.unwrapped.model.body("RL_thigh").mass = 3
        env.unwrapped.model.opt.gravity[2] = -5
        return env

    faults = ["dangling", {"name": "dangling", "body": "RL_calf", "scale": 0.25}, None, "bent"]
    copies, every = made(None).make_copies(4, faults), np.arange(4)
    copies.reset(every, [3] * 4)
    copies = pickle.loads(pickle.dumps(copies))
    steps = [copies.step(every, np.full((4, 12), 0.1)) for _ in range(15)]
    for fault, seen, reward in zip(faults, steps[-1].obs["obs"], steps[-1].reward, strict=True):
        (env := made(fault)).reset(seed=3)
        last = [env.step(np.full(12, 0.1)) for _ in range(15)][-1]
        np.testing.assert_allclose([*seen, reward], [*last[0], last[1]], atol=1e-4)


@pytest.mark.parametrize("robot", ["go1", "ant"])
def test_a_random_fault_draws_dangling_and_bent_links_and_mends_them(robot):
    fault = {"name": "random", "kinds": ["dangling", "bent"], "onset": 0, "pairs": 0}
    env, seen = make_env(robot, fault), set()
    model = env.unwrapped.model
    stumps = [body for body in range(model.nbody) if "stump" in model.body(body).name]
    for seed in range(20):
        env.reset(seed=seed)
        names = [injection.fault.name for injection in env.injections]
        assert np.count_nonzero(model.body_mass[stumps]) == names.count("dangling")
        seen.update(names)
    assert seen == {"dangling", "bent"}

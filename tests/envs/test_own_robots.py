"""`env=go1`, and `env=walk` and `env=reach` on models whose parts must be found by their shape."""

import re
from ctypes.util import find_library
from pathlib import Path

import mujoco
import numpy as np
import pytest

from fadapt.cli.commands import describe
from fadapt.envs import make_env, recipe
from fadapt.envs.tasks.reach import ARM
from fadapt.envs.tasks.walk import GO1
from fadapt.errors import InputError

HEXAPOD = Path(__file__).parent / "models" / "hexapod.xml"
STEADY = {"vary_mass": 0, "vary_friction": 0, "vary_gain": 0, "noise": 0}
JOINTS = [
    f"{leg}_{part}_joint" for leg in ("FR", "FL", "RR", "RL") for part in ("hip", "thigh", "calf")
]
NO_KEY = (r"(?s)<keyframe>.*</keyframe>", "")
NO_MOTORS = (r"(?s)<actuator>.*</actuator>", "")
TORQUE_MOTORS = [
    (r'<position kp="\d+" kv="[\d.]+" force', "<motor ctrl"),
    ("<position force", "<motor ctrl"),
    ("<position", "<motor"),
]
GRIPPER = [
    (
        r'<site name="tip".*',
        "".join(
            f'<body pos="0.03 {y} 0.07"><joint name="{name}" type="slide" range="-0.02 0.02"/>'
            '<geom type="box" size="0.005 0.005 0.02" pos="0 0 0.02"/></body>'
            for name, y in (("left", 0.03), ("right", -0.03))
        ),
    ),
    (
        "</actuator>",
        '<position name="grip" tendon="both"/></actuator><tendon><fixed name="both">'
        '<joint joint="left" coef="0.5"/><joint joint="right" coef="-0.5"/></fixed></tendon>',
    ),
    ('0.7 0"', '0.7 0 0.01 -0.01"'),
]


def edited(source, *edits, name="robot.xml"):
    text = source.read_text()
    for pattern, new in edits:
        text, count = re.subn(pattern, new, text)
        assert count, pattern
    Path(name).write_text(text)
    return name


def scaled(source, factor):
    """The model at another size, with the masses and torques that go with it."""

    def times(power):
        return lambda m: f'{m[1]}="{" ".join(str(float(x) * factor**power) for x in m[2].split())}"'

    powers = {"pos|size|fromto": 1, "mass": 3, "gear": 4, "damping": 4.5, "armature": 5}
    return edited(source, *((rf'({keys})="([^"]+)"', times(p)) for keys, p in powers.items()))


def idle(env, steps=100):
    """The last step's results, after doing nothing."""
    env.reset(seed=0)
    return [env.step(np.zeros(env.action_space.shape)) for _ in range(steps)][-1]


def guesses(*arguments, **options):
    return make_env(*arguments, **options).get_wrapper_attr("guesses")


def test_go1_has_the_published_figures():
    model = make_env("go1").unwrapped.model
    assert [model.actuator(i).name for i in range(model.nu)] == JOINTS
    masses = [model.body(f"RL_{part}").mass[0] for part in ("hip", "thigh", "calf", "foot")]
    assert [*masses[:2], sum(masses[2:])] == pytest.approx([0.68, 1.009, 0.196])
    assert model.body_mass.sum() == pytest.approx(5.204 + 4 * (0.68 + 1.009 + 0.196))
    assert model.actuator_forcerange[:, 1].tolist() == [23.7, 23.7, 35.55] * 4
    assert model.jnt_range[1:4].tolist() == [[-0.863, 0.863], [-0.686, 4.501], [-2.818, -0.888]]
    data = mujoco.MjData(model)
    mujoco.mj_kinematics(model, data)
    foot = data.body("FR_foot").xpos - data.body("trunk").xpos
    assert foot == pytest.approx([0.1881, -0.04675 - 0.08, -2 * 0.213])


@pytest.mark.parametrize("yaw", [0, 2.0])
def test_readings_and_tracking_are_in_the_robots_own_frame(yaw):
    env = make_env("go1", command=[0.7, -0.2, 0.3], rewards={"tracking": 1}, **STEADY)
    env.reset(seed=0)
    model, data = env.unwrapped.model, env.unwrapped.data
    mujoco.mju_euler2Quat(data.qpos[3:7], np.array([yaw, 0.2, -0.3]), "zyx")
    data.qpos[2], data.qvel[:6] = 1, [0.5, 0.4, 0, 1, -2, 0.5]
    obs, reward, _, _, info = env.step(np.zeros(12))
    seen = dict(zip(env.unwrapped.observation_names, obs, strict=True))
    frame, spin = data.body("trunk").xmat.reshape(3, 3), np.empty(6)
    mujoco.mj_objectVelocity(model, data, mujoco.mjtObj.mjOBJ_XBODY, 1, spin, True)
    assert [seen[f"gyro.{axis}"] for axis in "xyz"] == pytest.approx(spin[:3], abs=1e-5)
    assert [seen[f"gravity.{axis}"] for axis in "xyz"] == pytest.approx(-frame[2], abs=1e-6)
    assert seen["RL_thigh_joint.velocity"] == pytest.approx(data.joint("RL_thigh_joint").qvel[0])
    assert obs[-3:] == pytest.approx([0.7, -0.2, 0.3])
    wanted = (0.7 - 0.2j) * np.exp(1j * np.arctan2(frame[1, 0], frame[0, 0]))
    assert info["reward_tracking"] == pytest.approx(
        1 - abs(complex(*data.qvel[:2]) - wanted), abs=2e-3
    )
    assert reward == pytest.approx(sum(v for k, v in info.items() if k.startswith("reward_")))


def test_the_actor_cannot_see_the_trunks_velocity():
    seen = []
    for speed in (0, 2):
        env = make_env("go1")
        env.reset(seed=0)
        env.unwrapped.data.qpos[2], env.unwrapped.data.qvel[0] = 1, speed
        obs, _, _, _, info = env.step(np.zeros(12))
        seen.append(obs)
        assert info["privileged"][0] == pytest.approx(speed, abs=0.01)
    np.testing.assert_allclose(*seen, atol=1e-5)


@pytest.mark.parametrize(
    ("up", "height", "fallen"), [(0.65, 2, False), (0.55, 2, True), (1, 0.5, False), (1, 0.4, True)]
)
def test_a_fall_is_a_tilt_or_a_low_trunk(up, height, fallen):
    env = make_env("go1")
    env.reset(seed=0)
    model, data = env.unwrapped.model, env.unwrapped.data
    model.opt.disableflags |= mujoco.mjtDisableBit.mjDSBL_CONTACT.value
    data.qpos[2] *= height
    mujoco.mju_euler2Quat(data.qpos[3:7], np.array([np.arccos(up), 0, 0]), "xyz")
    assert env.step(np.zeros(12))[2] == fallen


def test_commands_are_drawn_for_each_episode():
    env = make_env(
        "walk", model=HEXAPOD, command_low=np.array([0, -1, 0.5]), command_high=[1, 0, 0.5]
    )
    commands = np.array([env.reset(seed=seed)[0][-3:] for seed in range(60)])
    assert commands.min(0) == pytest.approx([0, -1, 0.5], abs=0.1)
    assert commands.max(0) == pytest.approx([1, 0, 0.5], abs=0.1)


@pytest.mark.parametrize(
    ("fault", "distance"),
    [(None, 0.213), ("shortened", 0.1065), ("bent", 0.213 * np.cos(np.pi / 8))],
)
def test_the_foot_follows_its_damaged_calf(fault, distance):
    env = make_env("go1", fault and {"name": fault, "body": "RL_calf"})
    env.reset(seed=0)
    data = env.unwrapped.data
    calf = data.geom("RL_foot").xpos - data.joint("RL_calf_joint").xanchor
    assert np.linalg.norm(calf) == pytest.approx(distance)


@pytest.mark.parametrize("factor", [0.2, 1, 3])
def test_a_hexapod_of_any_size_gets_a_floor_and_servos_and_stands(factor):
    env = make_env("walk", model=scaled(HEXAPOD, factor))
    found = env.get_wrapper_attr("guesses")
    assert found["feet"] == [f"tibia{leg}" for leg in range(1, 7)]
    assert found["leg_length"] == pytest.approx(0.486 * factor, rel=0.01)
    assert found["torque"] == pytest.approx([20 * factor**4] * 18)
    assert not idle(env)[2]
    assert 0.19 < env.unwrapped.data.qpos[2] / factor < 0.26
    assert np.abs(env.unwrapped.data.qvel).max() < 0.1


def test_straight_legs_with_no_keyframe_are_bent_over_their_feet():
    found = guesses("walk", model=edited(GO1, NO_KEY, *TORQUE_MOTORS))
    assert found["home"] == pytest.approx([0, 0.75, -1.5] * 4, abs=0.06)
    assert found["stiffness"] == pytest.approx([35] * 12, abs=2)
    assert found["torque"] == [23.7, 23.7, 35.55] * 4


@pytest.mark.parametrize("leg", ["0 2.6 -2.7 ", "0 0.4 -0.8 "])
def test_a_keyframe_that_lies_down_or_breaks_a_limit_is_passed_over(leg):
    first = f'<keyframe><key name="home" qpos="0 0 1 1 0 0 0 {leg * 4}"/>'
    model = edited(GO1, ('"home"', '"other"'), ("<keyframe>", first))
    assert guesses("walk", model=model)["home"] == [0, 0.9, -1.8] * 4


def test_a_scene_with_includes_meshes_props_and_its_own_floor():
    Path("assets").mkdir()
    corners = "".join(f"v {x} {y} {z}\n" for x in (-2, 2) for y in (-2, 2) for z in (-2, 2))
    Path("assets/cube.obj").write_text(corners)
    edited(GO1, ('type="sphere" size="0.023"', 'type="mesh" mesh="cube"'), NO_KEY)
    Path("scene.xml").write_text(
        '<mujoco><compiler meshdir="assets"/><asset><mesh file="cube.obj" scale=".01 .01 .01"/>'
        '</asset><worldbody><geom type="plane" size="0 0 1" pos="0 0 -1" contype="1"/>'
        '<body pos="3 0 0"><freejoint/><geom size="0.1"/></body></worldbody>'
        '<include file="robot.xml"/></mujoco>'
    )
    env = make_env("walk", model="scene.xml")
    found = env.get_wrapper_attr("guesses")
    assert (found["floor"], len(found["feet"]), idle(env)[2]) == (False, 4, False)
    assert env.unwrapped.data.body("trunk").xpos[2] == pytest.approx(-0.7, abs=0.05)


@pytest.mark.parametrize(("task", "model"), [("walk", HEXAPOD), ("walk", GO1), ("reach", ARM)])
def test_giving_the_guesses_back_changes_nothing(task, model):
    env = make_env(task, "rom+locked+mass", model=model)
    found = env.get_wrapper_attr("guesses")
    made = recipe(env)
    again = make_env(**made["env"], **found, fault=made["fault"])
    assert again.get_wrapper_attr("guesses") == found
    np.testing.assert_array_equal(idle(again, 10)[0], idle(env, 10)[0])


def test_describe_prints_guesses_and_default_faults_and_takes_nested_settings(capsys):
    describe.main(["walk", f"env.model={HEXAPOD}", "env.rewards.jerk=10"])
    printed = capsys.readouterr().out
    assert "env.feet=[tibia1,tibia2,tibia3,tibia4,tibia5,tibia6]" in printed
    assert re.search(r"locked +joint=knee1", printed)


def test_each_guess_can_be_overridden():
    given = {"home": [0, 0.7, -1.4] * 4, "motors": JOINTS[1:], "forward": [0, -1, 0], "substeps": 8}
    env = make_env("go1", stiffness=60, damping=2, torque=30, **given, **STEADY)
    idle(env)
    model, data = env.unwrapped.model, env.unwrapped.data
    assert data.qpos[7:] == pytest.approx(given["home"], abs=0.15)
    assert (model.nu, model.opt.timestep) == (11, 0.0025)
    assert [*model.actuator_biasprm[0, 1:3], *model.actuator_forcerange[0]] == [-60, -2, -30, 30]
    data.qpos[2], data.qvel[1] = 1, -1
    assert env.step(np.zeros(11))[4]["privileged"][:2] == pytest.approx([1, 0], abs=0.05)


@pytest.mark.parametrize(
    ("task", "source", "edits", "cause", "remedy"),
    [
        ("walk", GO1, [NO_MOTORS], "no motors.*env.motors=all", {"motors": "all"}),
        ("reach", ARM, [NO_MOTORS], "no motors.*env.motors=all", {"motors": "all"}),
        ("walk", GO1, [("23.7", "1"), ("35.55", "1")], "cannot stand.*env.torque", {"torque": 30}),
        ("walk", GO1, [('kp="35"', 'kp="2"')], "cannot stand.*env.stiffness", {"stiffness": 40}),
        ("reach", ARM, [("-80 80", "-1 1")], "cannot hold.*env.torque", {"torque": 80}),
        ("walk", ARM, [], "no free base.*env=reach", None),
        ("reach", GO1, [], "free base.*env=walk", None),
        ("walk", GO1, [("</worldbody>", "")], "Cannot use the model", None),
        ("walk", GO1, [('conaffinity="1"', 'conaffinity="0"')], "none of its geoms", None),
    ],
)
def test_a_model_that_cannot_work_gets_the_cause_and_its_remedy(task, source, edits, cause, remedy):
    model = edited(source, *edits)
    with pytest.raises(InputError, match=cause):
        make_env(task, model=model)
    if remedy:
        assert not idle(make_env(task, model=model, **remedy), 50)[2]


@pytest.mark.parametrize(
    ("task", "options", "message"),
    [
        ("walk", {}, "env.model=FILE"),
        ("walk", {"model": "nowhere.xml"}, "No such file"),
        ("go1", {"home": "sit"}, r"keyframe \(home\) or list 12 values"),
        ("go1", {"home": [0] * 12}, "FR_calf_joint at 0, outside its range"),
        ("go1", {"home": [0, 2.4, -1] * 4}, "cannot stand.*env.home"),
        ("go1", {"feet": ["FR_fot"]}, "Did you mean 'FR_foot'"),
        ("go1", {"feet": ["FR_foot", "RL_foot"]}, "not among env.feet"),
        ("go1", {"floor": False}, "env.floor=true"),
        ("go1", {"forward": [0, 0, 1]}, "no level part"),
        ("go1", {"stiffness": [1, 2]}, "each of the 12 motors"),
        ("go1", {"command": [1, 0]}, "command"),
        ("go1", {"command_low": [2, 0, 0]}, "command_high"),
        ("go1", {"rewards": {"traking": 1}}, "Did you mean 'tracking'"),
        ("go1", {"history": -1}, "history must be from 0"),
        ("go1", {"comand": 1}, "Did you mean 'command'"),
        ("reach", {"site": "tips"}, "Did you mean 'tip'"),
        ("reach", {"site": "base"}, "No motor moves 'base'"),
        ("reach", {"motors": ["elbo"]}, "Did you mean 'elbow'"),
    ],
)
def test_bad_settings_are_refused(task, options, message):
    with pytest.raises(InputError, match=message):
        make_env(task, **options)


@pytest.mark.parametrize(
    ("edits", "options", "site", "motors"),
    [
        ([], {}, "tip", 6),
        ([], {"site": "forearm"}, "forearm", 3),
        ([NO_KEY, *TORQUE_MOTORS[::2]], {}, "tip", 6),
        (GRIPPER, {}, "tool", 6),
    ],
)
def test_a_textbook_controller_reaches_the_goals_of_any_arm(edits, options, site, motors, reach):
    env = make_env("reach", model=edited(ARM, *edits), max_episode_steps=200, **options)
    assert (env.get_wrapper_attr("guesses")["site"], env.action_space.shape) == (site, (motors,))
    model, data = env.unwrapped.model, env.unwrapped.data
    firsts, lasts = reach(env, episodes=5, steps=75, gain=5)
    assert np.mean(firsts) > 0.2 and max(lasts) < 0.01
    assert data.qpos[6:] == pytest.approx(model.key_qpos[0, 6:], abs=2e-3)  # The fingers stay.


@pytest.mark.skipif(not find_library("OSMesa"), reason="needs OSMesa")
@pytest.mark.parametrize("task", ["go1", "reach"])
def test_the_camera_keeps_the_robot_in_view(task, monkeypatch):
    monkeypatch.setenv("MUJOCO_GL", "osmesa")
    env = make_env(task, render_mode="rgb_array", width=96, height=64)
    env.reset(seed=0)
    env.unwrapped.data.qpos[0] += 2
    env.step(np.zeros(env.action_space.shape))
    with_robot = env.render()
    env.unwrapped.model.geom_rgba[1:, 3] = 0
    changed = (env.render() != with_robot).any(2)
    env.close()
    assert with_robot.shape == (64, 96, 3)
    assert changed.mean() > 0.01 and not changed[:, [0, -1]].any()

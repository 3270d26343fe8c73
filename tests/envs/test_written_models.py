"""`walk` and `reach` on models as people write them, with no keyframe and no armature."""

import re
import shlex
from pathlib import Path

import mujoco
import numpy as np
import pytest

from fadapt.cli.commands import describe
from fadapt.envs import description, make_env, recipe
from fadapt.envs.spaces import Spaces
from fadapt.errors import InputError

MODELS = Path(__file__).parent / "models"
HEXAPOD = (MODELS / "hexapod.xml").read_text()
STEADY = {"vary_mass": 0, "vary_friction": 0, "vary_gain": 0, "noise": 0}
MOTOR = '<motor joint="@{}" ctrlrange="-25 25"/>'
TOE = (
    '<body name="@toe" pos="0 0 -.2"><joint name="@spring" type="slide" range="0 .03" '
    'stiffness="3000" damping="20"/><geom size=".02" pos="0 0 -.03" mass=".04"/></body>'
)
FOOT = (
    '<body name="@foot" pos="0 0 -.2"><joint name="@ankle" range="-50 50"/>'
    '<geom type="box" size=".08 .04 .01" pos=".03 0 -.03" mass=".2"/></body>'
)
BALL = '<body pos="0 0 -.2"><joint name="@ankle" type="ball"/><geom size=".02"/></body>'
TURN, BEND = 'axis="0 0 1" range="-170 170"', 'axis="0 1 0" range="0 150"'
SEVEN = [(joint, "0 0 .15") for joint in (TURN, BEND) * 4][:7]
FINGERS = "".join(
    f'<body pos="0 0 .15"><joint name="{name}" type="slide" axis="0 {y} 0" range="0 .04"/>'
    f'<geom size=".005" pos="0 {0.02 * y} .07"/><site pos="0 0 .07"/></body>'
    for name, y in (("finger", 1), ("thumb", -1))
)
JAW = (
    '<site name="grasp" pos="0 0 .23"/><body pos=".05 0 .15"><joint name="finger" axis="0 1 0"/>'
    '<geom size=".005" pos="0 0 .07"/></body>'
)


def walker(rows=(0.2, -0.2), motor=MOTOR, end="", thigh="", knee=None, extra=""):
    """Two straight legs for each of `rows`. In the other arguments, @ stands for a leg's name."""
    legs, rest = "", ""
    for number, (x, y) in enumerate((x, y) for x in rows for y in (0.1, -0.1)):
        legs += (
            f'<body name="@thigh" pos="{x} {y} 0"><joint name="@roll" axis="1 0 0" range="-35 35"/>'
            '<joint name="@hip" range="-100 100"/><geom class="limb" mass=".7"/>'
            f'{thigh}<body name="@shin" pos="0 0 -.2"><joint name="@knee" range="-150 0"/>'
            f'<site name="@lug" pos="-.03 0 .01"/><geom class="limb" mass=".2"/>{end}'
            "</body></body>"
        ).replace("@", f"leg{number}_")
        motors = motor.format("roll") + motor.format("hip") + (knee or motor.format("knee"))
        motors += motor.format("ankle") if "@ankle" in end else ""
        rest += f"<actuator>{motors}</actuator>{extra}".replace("@", f"leg{number}_")
    return (
        '<mujoco><default><joint axis="0 1 0"/><default class="limb">'
        '<geom type="capsule" size=".015" fromto="0 0 0 0 0 -.2"/></default></default>'
        '<worldbody><body name="trunk" pos="0 0 .6"><freejoint/>'
        f'<geom type="box" size=".2 .06 .04" mass="6"/>{legs}</body></worldbody>{rest}</mujoco>'
    )


def arm(links, end="", extra=""):
    bodies, place = "", "0 0 0"
    for number, (joint, tip) in enumerate(links):
        bodies += f'<body name="link{number}" pos="{place}"><joint name="q{number}" {joint}/>'
        bodies, place = f'{bodies}<geom type="capsule" size=".02" fromto="0 0 0 {tip}"/>', tip
    motors = "".join(f'<motor joint="q{number}"/>' for number in range(len(links)))
    motors += '<position joint="finger" kp="50"/>' if end else ""
    return (
        f'<mujoco><worldbody><body pos="0 0 1">{bodies}{end}{"</body>" * (len(links) + 1)}'
        f"</worldbody><actuator>{motors}</actuator>{extra}</mujoco>"
    )


def turned(text, euler, back="0 0 0"):
    """The same robot, in a trunk whose axes point other ways."""
    trunk = r"(?s)(<body [^>]*)>\s*<freejoint/>(.*)(</body>\s*</worldbody>)"
    return re.sub(
        trunk, rf'\1 euler="{back}"><freejoint/><frame euler="{euler}">\2</frame>\3', text
    )


def made(text, task="walk", **options):
    path = Path("my robots") / "robot.xml"
    path.parent.mkdir(exist_ok=True)
    path.write_text(text, encoding="utf-8")
    return make_env(task, model=path, **options)


def stands_still(env):
    env.reset(seed=0)
    fell = [env.step(np.zeros(env.action_space.shape))[2] for _ in range(150)]
    return not any(fell) and np.abs(env.unwrapped.data.qvel).max() < 0.3


@pytest.mark.parametrize(
    "motor",
    [
        MOTOR,
        '<motor joint="@{}"/>',
        '<position joint="@{}" kp="50"/>',
        '<velocity joint="@{}" kv="2" forcerange="-25 25"/>',
        '<general joint="@{}" dyntype="filter" dynprm=".02" gainprm="25" ctrlrange="-1 1"/>',
    ],
)
def test_any_actuator_becomes_a_calm_servo_that_needs_few_substeps(motor):
    env = made(walker(motor=motor))
    assert env.unwrapped.guesses["substeps"] == 4 and stands_still(env)
    steps = np.random.default_rng(0).normal(0, 0.25, (30, 12))
    assert max(env.step(step) and np.abs(env.unwrapped.data.qvel).max() for step in steps) < 40


def test_a_models_own_armature_and_damped_servos_are_kept():
    text = walker(motor='<position joint="@{}" kp="50" kv="2"/>')
    found = made(text).unwrapped.guesses
    assert (found["damping"], found["armature"]) == ([2] * 12, [0] * 12)
    text = walker().replace('<joint axis="0 1 0"/>', '<joint axis="0 1 0" armature="1e-4"/>')
    assert made(text).unwrapped.guesses["armature"] == [0] * 12


@pytest.mark.parametrize("pulley", [1, 0.02])
def test_a_knee_on_a_pulley_moves_as_one_with_a_motor_on_it(pulley):
    cable = f'<tendon><fixed name="@cable"><joint joint="@knee" coef="{pulley}"/></fixed></tendon>'
    motor = f'<motor tendon="@cable" ctrlrange="{-25 / pulley} {25 / pulley}"/>'
    poses = []
    for text in (walker(), walker(knee=motor, extra=cable)):
        env = made(text, fault="rom+friction+damping", **STEADY)
        env.reset(seed=0)
        for _ in range(20):
            env.step(0.2 * env.action_space.high)
        poses.append(env.unwrapped.data.qpos)
    np.testing.assert_allclose(*poses, atol=5e-3)


def test_a_knee_that_a_cable_pulls_stands():
    cable = '<spatial name="@cable"><site site="@eye"/><site site="@lug"/></spatial>'
    eye, motor = '<site name="@eye" pos="-.04 0 -.1"/>', '<motor tendon="@cable"/>'
    assert stands_still(made(walker(thigh=eye, knee=motor, extra=f"<tendon>{cable}</tendon>")))


def test_a_crouch_leaves_springs_slack():
    env = made(walker(end=TOE))
    assert env.unwrapped.guesses["home"][3::4] == [0] * 4 and stands_still(env)


def test_a_crouch_keeps_a_linkage_closed():
    rod = (
        '<body name="@crank"><joint name="@crank"/><geom size=".01" pos="-.02 0 0" contype="0" '
        'conaffinity="0" mass=".1"/><body name="@rod" pos="-.04 0 0"><joint name="@rod"/>'
        '<geom class="limb" mass=".05" contype="0" conaffinity="0"/></body></body>'
    )
    pin = '<connect body1="@rod" body2="@shin" anchor="0 0 -.2" solref=".01 1" solimp=".99 .999"/>'
    env = made(walker(thigh=rod, knee=MOTOR.format("crank"), extra=f"<equality>{pin}</equality>"))
    _, _, crank, _, knee = env.unwrapped.guesses["home"][:5]
    assert crank == pytest.approx(knee, abs=0.02) and knee < -1 and stands_still(env)


def test_a_biped_bends_its_knees_and_stands_on_flat_feet():
    env = made(walker(rows=[0], end=FOOT))
    _, hip, knee, ankle = env.unwrapped.guesses["home"][:4]
    assert knee < -0.5 and hip + knee + ankle == pytest.approx(0, abs=0.02) and stands_still(env)


@pytest.mark.parametrize(("name", "feet"), [("biped", 2), ("small_quadruped", 4)])
def test_the_manuals_other_walkers_stand(name, feet):
    env = make_env("walk", model=MODELS / f"{name}.xml")
    assert len(env.unwrapped.guesses["feet"]) == feet and stands_still(env)


def test_gymnasiums_ant_and_humanoid(xml):
    assert stands_still(made(xml("ant")))
    core = made(xml("humanoid"), must_stand=False).unwrapped
    assert core.guesses["feet"] == ["right_foot", "left_foot"] and core.guesses["substeps"] < 7
    assert core.guesses["leg_length"] == pytest.approx(0.87, abs=0.06)  # The spine is no leg.
    between = (core.data.body("right_foot").xipos + core.data.body("left_foot").xipos) / 2
    assert core.data.subtree_com[1, :2] == pytest.approx(between[:2], abs=0.02)


@pytest.mark.parametrize(
    ("text", "forward"),
    [
        (walker(rows=(0.07, -0.07)), [1, 0, 0]),
        (turned(walker(), "0 0 90"), [0, 1, 0]),
        (turned(walker(), "-90 0 -90", back="90 0 0"), [0, 0, 1]),
        (turned(walker(rows=[0], end=FOOT), "0 0 -90"), [0, -1, 0]),
        (HEXAPOD, [1, 0, 0]),
        (turned(HEXAPOD, "0 0 90"), [0, 1, 0]),
    ],
    ids=["wide", "along y", "y up", "biped", "hexapod", "hexapod along y"],
)
def test_the_front_is_found_from_the_legs_and_an_export_tells_it(text, forward):
    env = made(text, must_stand=False, **STEADY)
    assert env.unwrapped.guesses["forward"] == forward
    obs, _ = env.reset(seed=0)
    down = -env.unwrapped.data.xmat[1, 6:]
    said = description.describe(Spaces.of(env, 1), env)["observation"]
    assert said[0]["axis"] == forward
    assert [entry["axis"] @ down for entry in said[3:6]] == pytest.approx(obs[3:6], abs=1e-6)


def test_an_export_tells_where_a_target_stops():
    env = made(walker())
    env.reset(seed=0)
    roll = description.describe(Spaces.of(env, 1), env)["action"][0]
    assert roll["target_range"] == pytest.approx(np.radians([-35, 35])) and roll["high"] > 0.7


def test_a_nameless_robots_default_faults_hit_one_motor_and_its_joint():
    text = re.sub(r'<actuator>.*?</actuator>| name="[^"]+"', "", walker())
    env = made(text, fault="dead+locked", motors="all")
    dead, locked = recipe(env)["fault"]["faults"]
    model = env.unwrapped.model
    assert model.actuator(dead["actuator"]).trnid[0] == model.joint(locked["joint"]).id == 3
    assert np.flatnonzero(model.actuator_gainprm[:, 0] == 0).tolist() == [2]


@pytest.mark.parametrize(
    "edit", [(r'<body name="\w+"', "<body"), ("leg0_", "it's é, (1) $"), (r"leg(\d)_shin", r"\1")]
)
def test_what_describe_prints_can_be_typed_into_a_shell(edit, capsys):
    Path("a dog.xml").write_text(re.sub(*edit, walker()), encoding="utf-8")
    describe.main(["walk", "env.model=a dog.xml"])
    shown = capsys.readouterr().out.partition("unless you set them")[2]
    describe.main(["walk", "env.model=a dog.xml", *shlex.split(shown)])
    assert capsys.readouterr().out.endswith(shown)


@pytest.mark.parametrize(
    ("text", "message", "remedy"),
    [
        (walker(motor='<motor joint="@{}" ctrlrange="-1 1"/>'), "env.torque", {"torque": 25}),
        (walker(rows=[0.15]).replace("-150 0", "-1 1"), "must_stand=false", {"must_stand": False}),
    ],
    ids=["no gear", "stilts"],
)
def test_the_setting_that_a_refusal_names_mends_it(text, message, remedy):
    with pytest.raises(InputError, match=f"cannot stand.*{message}"):
        made(text)
    assert made(text, **remedy).unwrapped.guesses["feet"][0] == "leg0_shin"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (walker(end=BALL), "ball joint 'leg0_ankle'.*three hinges"),
        (re.sub('range="-[^2]+?"', 'range="-1.5 1.5"', walker()), '3 degrees.*angle="radian"'),
        (walker(extra='<option gravity="0 -9.81 0"/>'), "gravity along -z"),
        (walker(extra='<equality><weld body1="trunk"/></equality>'), "no free base.*equality"),
    ],
    ids=["ball joint", "radians", "y up", "hoist"],
)
def test_a_model_that_could_never_walk_is_refused(text, message):
    with pytest.raises(InputError, match=message):
        made(text)


@pytest.mark.parametrize(
    "text",
    [
        walker(extra='<keyframe><key name="@zero"/></keyframe>'),
        walker(extra='<option actuatorgroupdisable="0"><flag actuation="disable"/></option>'),
        walker().replace("-150 0", "-720 0"),
    ],
    ids=["keyframe of zeros", "motors switched off", "wide range"],
)
def test_these_leave_the_crouch_as_it_is(text):
    expected = made(walker()).unwrapped.guesses["home"]
    assert made(text).unwrapped.guesses["home"] == pytest.approx(expected, abs=0.02)


@pytest.mark.parametrize(("shape", "added"), [("box", True), ("plane", False)])
def test_a_robot_cannot_walk_off_a_small_floor(shape, added):
    floor = f'<worldbody><geom type="{shape}" size="1 1 .1"/>'
    env = made(walker().replace("<worldbody>", floor))
    env.reset(seed=0)
    env.unwrapped.data.qpos[0] = 5
    assert not any(env.step(np.zeros(12))[2] for _ in range(30))
    assert env.unwrapped.guesses["floor"] == added
    model = env.unwrapped.model  # A film shows tiles passing by.
    assert (model.geom_matid[model.geom_type == mujoco.mjtGeom.mjGEOM_PLANE.value] >= 0).all()


@pytest.mark.parametrize(
    ("text", "site", "motors"),
    [
        (arm(SEVEN), "link6", 7),
        (
            arm(SEVEN, FINGERS, '<equality><joint joint1="finger" joint2="thumb"/></equality>'),
            "link6",
            7,
        ),
        (arm(SEVEN[:5], JAW), "grasp", 5),
        (
            arm([(TURN, ".3 0 0"), (BEND, ".2 0 0"), ('type="slide" range="0 .2"', "0 0 -.1")]),
            "link2",
            3,
        ),
        (
            arm(
                [
                    (f'type="slide" axis="{a}" range="-.4 .4"', "0 0 -.001")
                    for a in ("1 0 0", "0 1 0", "0 0 1")
                ]
            ),
            "link2",
            3,
        ),
    ],
    ids=["seven joints", "mimic gripper", "lone jaw", "slide", "gantry"],
)
def test_an_arm_runs_in_few_substeps_and_can_reach_its_goals(text, site, motors, reach):
    env = made(text, "reach", max_episode_steps=200)
    found = env.unwrapped.guesses
    assert (found["site"], len(found["motors"]), found["substeps"]) == (site, motors, 4)
    firsts, lasts = reach(env, episodes=3, steps=100, gain=4)
    assert np.mean(firsts) > 0.1 and np.median(lasts) < 0.01  # A limit can trap this controller.

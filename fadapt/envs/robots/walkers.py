"""Making any legged MJCF model ready to walk: a floor, servos, and a pose that it can hold."""

from copy import copy
from pathlib import Path
from typing import Any

import numpy as np

from fadapt.envs.robots import scenes
from fadapt.envs.robots.legs import Stance, check_world, find_trunk
from fadapt.envs.robots.motors import driven_joints, find_motors, in_pose
from fadapt.envs.robots.poses import likely_poses
from fadapt.envs.robots.servos import Servos
from fadapt.errors import InputError
from fadapt.faults import compile_with_spares

_GRAVITY = 9.81
_ROAMING = 8.0  # Metres that a robot may walk in an episode, for which it needs ground.
_GO1_LEG = 0.521  # Metres from hip to sole. The next four figures are for legs of this length.
_LONGEST_TIMESTEP = 0.00625
_STIFFNESS = 4.3  # For each radian, in units of `load`.
_SLOWEST = 25.0  # The least natural frequency of a servo, in rad/s.
_SATURATION = 0.25  # A weak motor, such as an arm's, gives its all no nearer than this, in rad.
_LAG = 0.03  # A servo's damping over its stiffness, in seconds.


class Walker:
    """`settings` are a `WalkSettings`. Each one that is None is found from the model."""

    def __init__(self, path: Path, settings: Any, rate: int) -> None:
        spec, drawn = scenes.read_spec(path)
        self._settings, self._rate = settings, rate
        motors = find_motors(drawn, settings.motors)
        trunk = find_trunk(drawn, motors)
        self._motors = [
            m for m in motors if drawn.body_rootid[drawn.jnt_bodyid[m.joints[0]]] == trunk
        ]
        base = drawn.body_jntadr[trunk]
        self.base_qpos, self.base_dof = int(drawn.jnt_qposadr[base]), int(drawn.jnt_dofadr[base])
        check_world(drawn, trunk)
        grounds = [scenes.ground_level(drawn, trunk, _ROAMING * way) for way in (0, 1, 1j, -1, -1j)]
        self.level = grounds[0] or 0.0
        floor = None in grounds if settings.floor is None else settings.floor
        Servos(drawn, self._motors, 1.0).replace_actuators(spec)
        if floor:
            scenes.add_floor(spec, drawn, self.level)

        stance = self._find_stance(drawn, spec.compile(), trunk)
        for number, (foot, sole) in enumerate(stance.feet.items()):
            scenes.add_site(spec, stance.data, foot, sole, f"fadapt:foot:{number}")
        scenes.add_view(spec, drawn, trunk, 3.2 * self.leg_length, -0.3 * stance.height)
        self.spec, self.model = spec, compile_with_spares(spec)
        self.controls = self._install(self.model, stance)
        self.model.key_qpos[0, stance.up] += 0.02 * stance.height  # Room for a varied first pose.
        self.sites = [self.model.site(f"fadapt:foot:{n}").id for n in range(len(stance.feet))]
        self.axes = _axes(drawn, stance, settings.forward)
        """The columns are forward, left and up, in the trunk's frame."""
        joints = drawn.jnt_qposadr[scenes.one_axis_joints(drawn, trunk)]
        self.guesses = {
            "feet": [drawn.body(foot).name for foot in stance.feet],
            "home": stance.qpos[joints].tolist(),
            "leg_length": self.leg_length,
            "forward": self.axes[:, 0].tolist(),
            "floor": floor,
            **self.servos.guesses(),
        }

    def _find_stance(self, drawn: Any, plain: Any, trunk: int) -> Stance:
        """The first likely pose in which it stands, with servos no stiffer than that needs."""
        settings, troubles = self._settings, []
        given = settings.home is not None
        poses = [scenes.given_pose(drawn, trunk, settings.home)] if given else None
        for pose in poses or likely_poses(drawn, trunk, driven_joints(self._motors)):
            stance = Stance(drawn, trunk, pose, self.level, settings.feet)
            if not stance.feet or stance.height <= 0:
                continue
            for firmness in (1, 2, 4):
                self._size_servos(drawn, plain, stance, firmness)
                self._install(trial := copy(plain), stance)
                if not (trouble := settings.must_stand and stance.trouble(trial)):
                    return stance
                troubles.append(trouble)
        trouble = next(iter(troubles), "no limb reaches the ground. Give a pose as env.home")
        raise InputError(
            f"The robot cannot stand: {trouble}. One that has to balance needs "
            "env.must_stand=false."
        )

    def _size_servos(self, drawn: Any, plain: Any, stance: Stance, firmness: float) -> None:
        settings = self._settings
        self.leg_length = settings.leg_length or scenes.rounded(stance.leg_length(drawn))
        self.pace = float(np.sqrt(self.leg_length / _GO1_LEG))
        """Robots of one shape move alike if speeds and times go with the root of their size."""
        weight = _GRAVITY * drawn.body_subtreemass[stance.trunk]
        self.load = weight / len(stance.feet) * self.leg_length / 2
        """The torque of one foot's share of the weight, on a lever of half a leg."""
        motors = in_pose(drawn, self._motors, stance.qpos)
        servos = self.servos = Servos(drawn, motors, self.leg_length)
        holding = _STIFFNESS * self.load / servos.units**2
        moving = (_SLOWEST / self.pace) ** 2 / plain.actuator_acc0
        usable = servos.known_torques(settings) / servos.units / _SATURATION
        stiffness = np.fmin(np.maximum(holding, moving), usable)
        servos.choose_gains(settings, firmness * stiffness, _LAG * self.pace)
        longest = _LONGEST_TIMESTEP * min(1.0, self.pace)
        servos.choose_timestep(settings, plain, stance.qpos, self._rate, longest)

    def _install(self, model: Any, stance: Stance) -> np.ndarray:
        bounds = self._settings.action_scale * self.servos.units
        return self.servos.install(model, scenes.posed(model, stance.qpos), self._rate, bounds)


def _axes(model: Any, stance: Stance, forward: tuple[float, ...] | None) -> np.ndarray:
    """Up is the trunk's axis that is nearest to the vertical."""
    vertical = stance.data.xmat[stance.trunk, 6:]
    nearest = np.argmax(np.abs(vertical))
    up = np.sign(vertical[nearest]) * np.eye(3)[nearest]
    ahead = np.array(forward or stance.forward(model, *np.delete(np.eye(3), nearest, 0)))
    ahead = ahead - (ahead @ up) * up
    if not ahead.any():
        raise InputError(f"env.forward must not be {list(forward or ())}, which has no level part.")
    ahead = ahead / np.linalg.norm(ahead) + 0.0
    return np.stack([ahead, np.cross(up, ahead), up], 1)

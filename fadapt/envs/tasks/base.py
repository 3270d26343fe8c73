"""A task whose readings, reward and ending are written once, over arrays."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from copy import copy, deepcopy
from dataclasses import dataclass, fields
from functools import cache
from typing import Annotated, Any, ClassVar, NamedTuple, Self

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from fadapt.envs.robots.growing import with_stumps
from fadapt.envs.robots.scenes import rounded
from fadapt.envs.robots.servos import Servos
from fadapt.errors import unknown
from fadapt.faults.editor import quietly
from fadapt.faults.parts import Offsets
from fadapt.faults.readings import own_rows
from fadapt.faults.registry import Catalogue
from fadapt.settings import NonNegative, Positive, Settings, Within, checked, read_conf

Array = NDArray[Any]
Spread = Annotated[float, Within(0, 0.9)]


@dataclass(frozen=True, kw_only=True)
class TaskSettings(Settings):
    """What every such task takes. The files in conf/env explain each setting."""

    history: Annotated[int, Within(0, 1000)]
    rewards: dict[str, NonNegative]
    action_scale: Positive
    vary_mass: Spread
    vary_friction: Spread
    vary_gain: Spread
    noise: NonNegative
    home: str | tuple[float, ...] | None
    motors: str | tuple[str, ...] | None
    stiffness: Positive | tuple[Positive, ...] | None
    damping: NonNegative | tuple[NonNegative, ...] | None
    torque: Positive | tuple[Positive, ...] | None
    armature: NonNegative | tuple[NonNegative, ...] | None
    substeps: Annotated[int, Within(1, 1000)] | None
    floor: bool | None

    @classmethod
    def defaults(cls, *files: str) -> dict[str, Any]:
        """The values in these files of conf/env. A later file overrides an earlier one."""
        values = {key: value for file in files for key, value in _read(file).items()}
        return deepcopy({field.name: values[field.name] for field in fields(cls)})

    @classmethod
    def given(cls, values: dict[str, Any], *files: str) -> Self:
        """`values` over the `defaults`. The weights of reward terms that it omits stay."""
        defaults = cls.defaults(*files)
        weights = checked("rewards", values.get("rewards", {}), dict[str, Any])
        for name in weights:
            if name not in defaults["rewards"]:
                raise unknown("reward term", name, defaults["rewards"])
        return cls.of(defaults | values | {"rewards": defaults["rewards"] | weights})


@cache
def _read(file: str) -> dict[str, Any]:
    return read_conf(f"env/{file}")


class State(NamedTuple):
    """The true state of some copies, a row for each."""

    qpos: Array
    qvel: Array
    sites: Array
    """The places of the task's `sites`, as (copy, site, xyz)."""
    action: Array
    """The one that led here, as the agent gave it."""
    goal: Array


class Task(ABC):
    """A robot and what it is asked to do. It keeps nothing of any episode.

    A row of a result must depend on the same row of the state alone, down to the last bit: use
    no matrix products, and select columns with `take`, which keeps the rows contiguous.
    """

    rate: ClassVar[int]
    """Steps in a second."""
    default_copies: ClassVar[int]
    reads_sites: ClassVar[bool] = False
    """Whether `sites` must be of the very end of a step, which costs some time."""

    model: Any
    """The healthy robot, with one keyframe, from which episodes start."""
    build: Callable[[], Any]
    """Makes the robot again. Its `spec` could not be kept, since a spec cannot be pickled."""
    offsets: Offsets
    sites: list[int]
    sensors: dict[str, float]
    """The name of each reading, with the size of its noise."""
    goal_names: tuple[str, ...]
    guesses: dict[str, Any]
    """The value that was used for each setting that can be found from the model."""

    def __init__(self, settings: TaskSettings, servos: Servos) -> None:
        self.settings, self.servos = settings, servos
        scale = np.float32(settings.action_scale) * servos.units.astype(np.float32)
        self.action_space = gym.spaces.Box(-scale, scale)

    @abstractmethod
    def start(self, rng: np.random.Generator) -> tuple[Array, dict[str, Array]]:
        """An episode's goal, and the fields of `MjData` that differ from the keyframe."""

    @abstractmethod
    def readings(self, now: State) -> Array:
        """What perfect sensors would measure."""

    @abstractmethod
    def hidden(self, now: State) -> Array:
        """What helps to predict the reward, though the robot cannot measure it."""

    @abstractmethod
    def terms(self, before: State, now: State, forces: Array) -> dict[str, Array]:
        """The parts of a step's reward, by the names of their weights. Costs are negative."""

    def failed(self, now: State) -> Array:
        """Whether the episode ends here."""
        return np.zeros(len(now.qpos), bool)

    def goal_distances(self, now: State) -> Array:
        return np.full(len(now.qpos), np.nan)

    @quietly()
    def with_stumps(self, model: Any) -> Self:
        """The same task on `model`, with the hidden hinges that a dangling link needs."""
        task, root = copy(self), model.body_rootid[self.servos.bodies[0]]
        task.model = with_stumps(self.build().spec, model, root)
        task.servos = self.servos.renumbered(own_rows(task.model))
        return task

    def catalogue(self) -> Catalogue:
        """Faults sized to the model, and aimed at its third motor: on most, a knee or an elbow."""
        model, servos = self.model, self.servos
        motor = min(2, len(servos.motors) - 1)
        joint, body = servos.motors[motor].joints[0], int(servos.bodies[motor])
        home = model.key_qpos[0, model.jnt_qposadr[joint]]
        lever = servos.motors[motor].lever
        reach = 0.2 * servos.units[motor] / lever
        aims = {"joint": joint, "actuator": motor, "body": body}
        sizes = {
            "rom": {"range": np.array([home - reach, home + reach]).round(3).tolist()},
            "damping": {"scale": 1.0, "added": rounded(0.1 * servos.stiffness[motor] * lever**2)},
            "friction": {"torque": rounded(0.15 * servos.torque[motor] * lever)},
            "mass": {"mass": rounded(2 * model.body_subtreemass[body])},
        }
        return Catalogue(aims | {"sensor": f"{model.joint(joint).name}.position"}, sizes)

    def joint_readings(self, now: State) -> list[Array]:
        return [now.qpos.take(self.servos.qpos, 1), now.qvel.take(self.servos.dofs, 1)]

    def joint_sensors(self, position: float, velocity: float) -> dict[str, float]:
        """Names for `joint_readings`, with this much noise on each kind."""
        kinds = {"position": position, "velocity": velocity}
        return {f"{joint}.{kind}": kinds[kind] for kind in kinds for joint in self.servos.joints}

    def jerk(self, before: State, now: State) -> Array:
        """The mean square of the action's change, in radians or their like."""
        return np.square((now.action - before.action) / self.servos.units).mean(1)


def length(vectors: Array) -> Array:
    return np.sqrt(np.square(vectors).sum(-1))

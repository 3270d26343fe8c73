"""Building an environment from names and settings, and recovering them from it."""

import inspect
import math
from copy import deepcopy
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import gymnasium as gym
import numpy as np
from gymnasium.envs.registration import EnvSpec, load_env_creator
from gymnasium.wrappers import TimeLimit
from pydantic import AllowInfNan

from fadapt.envs.layers import wrappers
from fadapt.envs.robots import models
from fadapt.envs.robots.catalogue import ROBOTS, TASKS, Robot
from fadapt.envs.tasks.single import FaultyTask
from fadapt.envs.wrapping import History, read_wrappers, wrap
from fadapt.errors import InputError, unknown
from fadapt.faults import FaultyEnv
from fadapt.faults.editor import quietly
from fadapt.faults.parts import Parts
from fadapt.faults.specs import Catalogue, Named, read_faults, write_fault
from fadapt.settings import Within, checked, checked_steps

_NO_LIMIT = -1  # As in `gymnasium.make`.
_LIMITS: dict[str, Any] = {
    "frame_skip": Annotated[int, Within(1, 10_000)],
    "history": Annotated[int, Within(0, 1000)],
    "reset_noise_scale": Annotated[float, Within(0, 1000)],
}
_Bound = Annotated[float, AllowInfNan(), Within(-math.inf, math.inf)]
_KINDS = {bool: bool, int: int | float, float: float}  # Gymnasium writes some weights as `1`.
_VIEWING = ("render_mode", "width", "height", "camera_id", "camera_name", "default_camera_config")


def make_env(name: str = "reacher", fault: Any = None, **options: Any) -> gym.Env:
    """An ordinary Gymnasium environment: the robot or Gymnasium id `name`, broken by `fault`.

    `fault` is a name, a `Fault`, a mapping such as `{"name": "actuator", "scale": 0.3}`, a YAML
    file's path, or a list of them. `options` are `model` (an MJCF file to use in place of the
    task's own), `max_episode_steps`, `wrappers` (a list of names, or of mappings with a `name`),
    `history` (how many past steps to show), and the arguments of the task's Gymnasium class.
    """
    robot = find_robot(name)
    read_faults(fault, robot.faults)  # A typo is reported before any model is loaded.
    outer = _take_outer(name, robot, options)
    options = _check_options(name, robot, options)
    task = _make_task(name, robot, options)
    limit = task.spec.max_episode_steps if task.spec else None
    if robot.is_batched:
        env: FaultyEnv = FaultyTask(task, fault, None if "model" in options else robot.faults)
        catalogue = env.get_wrapper_attr("catalogue")
        described = _describe(
            read_faults(fault, catalogue, limit), catalogue, env.injector.parts, limit
        )
    else:
        faults = read_faults(fault, robot.faults, limit)
        described = _describe(faults, robot.faults, Parts.of(task), limit)
        env = FaultyEnv(task, [fault for _, fault in faults])
    settings = {key: value for key, value in options.items() if key not in _VIEWING}
    vars(env)["recipe"] = {"env": {"name": name, **settings, **outer}, **described}
    wrapped = wrap(env, outer.get("wrappers", []))
    return History(wrapped, outer["history"]) if "history" in outer else wrapped


def recipe(env: gym.Env) -> dict[str, Any]:
    """Plain data from which `make_env(**recipe["env"], fault=recipe["fault"])` rebuilds `env`."""
    faulty = wrappers(env, FaultyEnv)
    if len(faulty) != 1 or not hasattr(faulty[0], "recipe"):
        raise InputError(
            "Only an environment that got all its faults from `make_env` has a recipe."
        )
    made = deepcopy(faulty[0].recipe)
    if "wrappers" in made["env"] and wrappers(env, TimeLimit) != wrappers(faulty[0], TimeLimit):
        return made  # The outer limit is one of its own wrappers.
    robot, limit = find_robot(made["env"]["name"]), env.spec and env.spec.max_episode_steps
    made["env"].pop("max_episode_steps", None)
    if limit != robot.episode_steps:  # `gymnasium.make` may have set it, outside `make_env`.
        made["env"]["max_episode_steps"] = limit or _NO_LIMIT
    return made


def find_robot(name: str) -> Robot:
    """A shipped robot, or a Gymnasium task, whose faults are a shipped robot's if it is one."""
    if not isinstance(name, str):
        raise InputError(f"An environment's name must be text, not {name!r}.")
    if name in TASKS:
        return TASKS[name]
    module, _, task_id = name.rpartition(":")
    try:
        if module:
            __import__(module)
        task = gym.spec(task_id)
    except ImportError as error:
        raise InputError(f"Cannot import the module of env {name!r}: {error}.") from None
    except gym.error.Error as error:
        message = unknown("env", name, [*TASKS, "a Gymnasium id such as Pendulum-v1"])
        raise InputError(f"{message} Gymnasium says: {error}") from None
    if task.namespace == "fadapt":
        raise InputError(f"Give {name!r} as env={task.kwargs['name']} and a fault.")
    known = (r for r in ROBOTS.values() if r.task.name == task.name and not r.is_batched)
    twin = None if task.namespace else next(known, None)
    return twin if twin and twin.task.id == task.id else replace(twin or Robot(task), task=task)


def _take_outer(name: str, robot: Robot, options: dict[str, Any]) -> dict[str, Any]:
    """Move out of `options` those that go around the faults. A task may keep its own history."""
    outer: dict[str, Any] = {"wrappers": read_wrappers(options.pop("wrappers", None))}
    if options.get("history", 0) is None:
        del options["history"]
    if "history" in options and "history" not in _arguments(name, robot.task)[0]:
        outer["history"] = checked("env.history", options.pop("history"), _LIMITS["history"])
    return {key: value for key, value in outer.items() if value}


def _check_options(name: str, robot: Robot, options: dict[str, Any]) -> dict[str, Any]:
    """The options that differ from the task's defaults, in one spelling."""
    defaults, is_open = _arguments(name, robot.task)
    if takes_model := "xml_file" in defaults:
        del defaults["xml_file"]
        defaults |= {"model": None, "model_digest": None}
    defaults |= {"max_episode_steps": robot.episode_steps}
    chosen = {}
    for key, value in sorted(options.items()):
        if key not in defaults and not is_open:
            raise unknown(f"{name} setting", key, defaults)
        value = _plain(value if key in _VIEWING else _checked_like(defaults.get(key), value, key))
        if key not in defaults or value != _plain(defaults[key]):
            chosen[key] = value

    limit = chosen.get("max_episode_steps", _NO_LIMIT)
    if limit != _NO_LIMIT and robot.horizon:
        raise InputError(f"Episodes of {name} always last {robot.horizon} steps, not {limit}.")
    if takes_model and "model" in chosen:
        path = Path(str(chosen["model"])).expanduser().resolve()
        digest = models.identify(path, as_it_is=not robot.is_batched)
        if chosen.get("model_digest", digest) != digest:
            raise InputError(f"The model {path} has changed since this run was made.")
        chosen |= {"model": str(path), "model_digest": digest}
    return chosen


def _arguments(name: str, task: EnvSpec) -> tuple[dict[str, Any], bool]:
    """A task's arguments with their defaults, and whether it may take others besides."""
    try:
        creator: Any = task.entry_point
        creator = load_env_creator(creator) if isinstance(creator, str) else creator
    except (ImportError, gym.error.Error) as error:
        raise InputError(f"Cannot load env {name!r}: {error}") from None
    makers = creator.__mro__ if inspect.isclass(creator) else [creator]
    defaults: dict[str, Any] = {}
    for maker in makers:  # A class passes the arguments it does not name on to its parent.
        parameters = inspect.signature(maker).parameters.values()
        named = [p for p in parameters if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)]
        own = [p for p in named if maker is creator or p.default is not p.empty]
        defaults |= {p.name: p.default for p in own if p.name not in defaults}
        if len(named) == len(parameters):
            return defaults | task.kwargs, False
    return defaults | task.kwargs, True


def _checked_like(default: Any, value: Any, key: str) -> Any:
    """`value`, if it is of the same kind as `default`."""
    name = f"env.{key}"
    if key.endswith("_range") and isinstance(default, tuple) and len(default) == 2:
        ends = checked(name, value, tuple[_Bound, _Bound])
        if ends[0] > ends[1]:
            raise InputError(f"{name} must be [low, high], with low first, not {list(ends)}.")
        return ends
    if isinstance(value, list | tuple) and type(default) not in _KINDS:
        return [_checked_like(None, item, f"{key}[{i}]") for i, item in enumerate(value)]
    if key == "max_episode_steps":
        return value if value == _NO_LIMIT else checked_steps(value, name)
    may_be_infinite = math.isinf(default) if isinstance(default, float) else default is None
    if may_be_infinite and isinstance(value, float):
        return checked(name, value, _Bound)
    hint = _LIMITS.get(key) if isinstance(default, int | float) else None
    return checked(name, value, hint or _KINDS.get(type(default), Any))


def _plain(value: Any) -> Any:
    value = value.tolist() if isinstance(value, np.ndarray | np.generic) else value
    return [_plain(item) for item in value] if isinstance(value, list | tuple) else value


def _make_task(name: str, robot: Robot, options: dict[str, Any]) -> gym.Env:
    arguments: dict[str, Any] = {"max_episode_steps": robot.episode_steps} | options
    path = arguments.pop("model", None) if arguments.pop("model_digest", None) else None
    if path:
        arguments["xml_file"] = path
    bare = replace(robot.task, order_enforce=False, disable_env_checker=True)
    try:
        with quietly():
            env = gym.make(bare, **arguments)
    except InputError:
        raise
    except (TypeError, ValueError, ArithmeticError, ImportError, gym.error.Error) as error:
        raise InputError(f"Cannot make env {name!r}: {error}") from error
    if robot.is_batched:  # It has checked its settings and tried its model.
        return env
    typed = [key for key in options if key not in (*_VIEWING, "max_episode_steps", "model_digest")]
    if path or (typed and name in ROBOTS):  # Gymnasium checks few of them before the first step.
        models.try_out(env, " with ".join(f"env.{key}={options[key]}" for key in typed))
    return robot.sparse(env) if robot.sparse else env


def _describe(
    faults: list[Named], catalogue: Catalogue, parts: Parts, limit: int | None
) -> dict[str, Any]:
    written = [write_fault(name, fault, parts) for name, fault in faults]
    names = dict.fromkeys(name for name, _ in faults)
    described = {"name": "+".join(names), "faults": written} if faults else {"name": "none"}
    once_each = len(names) == len(faults)  # `actuator+actuator` also goes by `actuator`.
    return {
        "fault": written[0] if len(faults) == 1 else described,
        "fault_is_default": once_each
        and all(_is_default(w, catalogue, parts, limit) for w in written),
        "severity": faults[0][1].level if len(faults) == 1 else None,
    }


def _is_default(
    written: dict[str, Any], catalogue: Catalogue, parts: Parts, limit: int | None
) -> bool:
    try:
        return written == write_fault(*read_faults(written["name"], catalogue, limit)[0], parts)
    except InputError:  # The default is aimed at a part that this model lacks.
        return False

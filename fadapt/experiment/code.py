"""The code behind a result: fadapt's own rules, and the user's environments and plugins."""

import inspect
import json
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from hashlib import sha256
from pathlib import Path
from typing import Any

import numpy as np

from fadapt import envs
from fadapt.agents import registry
from fadapt.envs.layers import AnyEnv, layers
from fadapt.envs.making import find_robot
from fadapt.envs.robots import models
from fadapt.envs.robots.catalogue import ROBOTS
from fadapt.errors import InputError
from fadapt.experiment import modules
from fadapt.faults import RandomFault
from fadapt.faults.specs import read_faults

RULES = 2
"""The revision of fadapt's learning rules and physics. A release that changes results raises it."""


@dataclass(frozen=True)
class Code:
    """Digests of the user's code, or None where there is none, and the files that they cover."""

    env: str | None
    fault: str | None
    algo: str | None
    sources: modules.Sources = field(compare=False, repr=False)
    rules: int

    @staticmethod
    def of(recipe: Mapping[str, Any], env: AnyEnv, algo: str, plugins: Sequence[Path]) -> "Code":
        task, facts = _env_code(recipe, env)
        damage, learner = _fault_code(recipe), _algo_code(algo, plugins)
        sources = {file.path: file.text for file in (*task, *damage, *learner)}
        sources = {file: modules.read(file) for file in plugins} | sources
        return Code(_digest(task, facts), _digest(damage, {}), _digest(learner, {}), sources, RULES)

    def identity(self) -> dict[str, Any]:
        return {"rules": self.rules, "env": self.env, "fault": self.fault, "algo": self.algo}


def task_digests(recipe: Mapping[str, Any]) -> dict[str, str | None]:
    """`code.env` and `code.fault` of a run made now. Raises `InputError` if none could be made."""
    env = envs.make_env(**recipe["env"], fault=recipe["fault"])
    return {"env": _digest(*_env_code(recipe, env)), "fault": _digest(_fault_code(recipe), {})}


def digest(value: Any) -> str:
    return sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:10]


def _env_code(recipe: Mapping[str, Any], env: AnyEnv) -> tuple[list[modules.File], dict[str, Any]]:
    """The files of the task and its wrappers; and its registration and its model."""
    name, core = recipe["env"]["name"], env.unwrapped
    roots, facts = [*_named_modules(recipe["env"])], {}
    for layer in layers(env):
        roots += _homes(type(layer))
    if name not in ROBOTS:
        task = find_robot(name).task
        entry = [task.entry_point, task.kwargs, task.max_episode_steps, task.additional_wrappers]
        facts["registration"] = _described(entry, roots)
    files = modules.behind(roots)
    if files and "model" not in recipe["env"] and (model := getattr(core, "fullpath", None)):
        facts["model"] = _model_digest(Path(model))
    return files, facts


def _fault_code(recipe: Mapping[str, Any]) -> list[modules.File]:
    faults = read_faults(recipe["fault"], find_robot(recipe["env"]["name"]).faults)
    drawn = (each for _, f in faults for each in (f.members if isinstance(f, RandomFault) else [f]))
    return modules.behind(home for fault in drawn for home in _homes(type(fault)))


def _algo_code(algo: str, plugins: Sequence[Path]) -> list[modules.File]:
    """A plugin that defines no class can only be there to change others' code, so it counts."""
    roots = []
    if algo not in registry.BUILT_IN:
        agent = registry.agent_class(algo)
        roots = [*_homes(agent), *_homes(agent.Config)]
    for name, module in list(sys.modules.items()):
        if name.startswith(modules.PLUGIN) and Path(module.__file__ or "") in plugins:
            classes = (value for value in vars(module).values() if inspect.isclass(value))
            roots += [] if any(kind.__module__ == name for kind in classes) else [name]
    stems = [file.stem for file in plugins]  # of two with one name, only the last has its module
    twins = [file for file in plugins if stems.count(file.stem) > 1]
    return modules.behind(roots) + [modules.File("", file, modules.read(file)) for file in twins]


def _homes(thing: Any) -> list[str]:
    """The modules that define a function, or a class and its ancestors."""
    return [each.__module__ for each in getattr(thing, "__mro__", [thing])]


def _named_modules(value: Any) -> Iterator[str]:
    """The imported modules that `value` names, as in `module:name` or `module.name`."""
    if isinstance(value, str):
        name = value.partition(":")[0] if ":" in value else value.rpartition(".")[0]
        if name in sys.modules:
            yield name
    elif isinstance(value, list | Mapping):
        for item in [*value, *value.values()] if isinstance(value, Mapping) else value:
            yield from _named_modules(item)


def _described(value: Any, roots: list[str], depth: int = 8) -> Any:
    """`value` as plain data that is the same in every process. `roots` gains its code's modules."""
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, Path):
        return value.name
    if value is None or isinstance(value, str | int | float):
        roots += _named_modules(value)
        return value
    if inspect.isclass(value) or inspect.isroutine(value):
        roots += [home for home in _homes(value) if home]
        return value.__qualname__
    if depth == 0:
        return None
    if isinstance(value, Mapping):
        return {str(key): _described(item, roots, depth - 1) for key, item in value.items()}
    if isinstance(value, list | tuple | set | frozenset):
        items = [_described(item, roots, depth - 1) for item in value]
        return items if isinstance(value, list | tuple) else sorted(items, key=str)
    public = {k: v for k, v in getattr(value, "__dict__", {}).items() if not k.startswith("_")}
    bound = [getattr(value, key, None) for key in ("func", "args", "keywords")]  # of a partial
    return _described([type(value), public, bound], roots, depth - 1)


def _model_digest(path: Path) -> str | None:
    try:
        return models.identify(path)
    except InputError:  # the task knows better what it needs, or has deleted a temporary file
        return sha256(path.read_bytes()).hexdigest() if path.is_file() else None


def _digest(files: list[modules.File], facts: dict[str, Any]) -> str | None:
    """The same for any folder and line ending, and whether a root is a plugin or imported."""
    contents = sorted(
        ("" if file.is_root else file.module, modules.fingerprint(file.text)) for file in files
    )
    return digest([contents, facts]) if contents or facts else None

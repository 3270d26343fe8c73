"""From a composed config to what `make_job` takes: the user's own keys, as plain values."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from copy import deepcopy
from functools import cache
from typing import Any

from hydra.core.hydra_config import HydraConfig
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import InterpolationKeyError

from fadapt.cli.sources import NAMED, changed, hydras_errors, shipped
from fadapt.envs.making import find_robot
from fadapt.errors import InputError
from fadapt.experiment.jobs import make_job
from fadapt.settings import read_conf

Tree = dict[str, Any]


def plain(config: DictConfig) -> Tree:
    """Interpolations see each setting's real value, wherever that comes from."""
    choices = (config.get("hydra") or HydraConfig.get()).runtime.choices  # a trial has no such node
    chosen: Tree = {group: {} for group in NAMED if choices.get(group)}  # so its file must name it
    own = _merged(_top_level() | chosen, written(config))
    with hydras_errors():
        if interpolations(own):
            own = _resolved(own, config)
        OmegaConf.to_container(OmegaConf.masked_copy(config, _keys(config)), throw_on_missing=True)
    return _for_job(own, config)


def written(config: DictConfig) -> Tree:
    """The job's own part of `config`, with interpolations as they were typed."""
    values: Any = OmegaConf.to_container(OmegaConf.masked_copy(config, _keys(config)))
    of_a_run = all(isinstance(values.get(key), dict) for key in ("run", "wandb", "eval"))
    return _without_record(values) if of_a_run and "format" in values["run"] else values


def interpolations(tree: Tree, path: tuple[str, ...] = ()) -> list[tuple[str, ...]]:
    """The path of each value that holds an interpolation."""
    found = []
    for key, value in tree.items():
        if isinstance(value, dict):
            found += interpolations(value, (*path, key))
        elif "${" in str(value):
            found.append((*path, key))
    return found


def holder(tree: Any, path: tuple[str, ...]) -> Any:
    """The mapping in which `path` ends."""
    for key in path[:-1]:
        tree = tree[key]
    return tree


def _keys(config: DictConfig) -> list[str]:
    return [str(key) for key in config if key != "hydra"]


@cache
def _top_level() -> Tree:
    """What conf/config.yaml gives, for a primary config that does not include it."""
    values = read_conf("config")
    choices = [pair for entry in values["defaults"] if entry != "_self_" for pair in entry.items()]
    groups = {group: {"name": name} for group, name in choices if group in NAMED}
    seed = read_conf(f"seed/{dict(choices)['seed']}")
    return groups | seed | {k: v for k, v in values.items() if k not in ("defaults", "hydra")}


def _resolved(own: Tree, config: DictConfig) -> Tree:
    """Resolve what the user's keys suffice for, and the rest against the job that these make."""
    given = {key: value for key, value in own.items() if value is not None}
    values = deepcopy(own)
    unknown = list(_fill(values, interpolations(own), given, config))
    if unknown:
        partial = deepcopy(values)
        for path in unknown:
            del holder(partial, path)[path[-1]]
        partial = _merged(_top_level(), partial)
        real = partial | {group: _files_values(partial, group) for group in NAMED}
        with suppress(InputError):  # it may lack a setting that it needs
            real = _merged(real, make_job(_for_job(partial, config)).config())
        for path in _fill(values, unknown, _merged(real, given), config):
            typed = holder(own, path)[path[-1]]
            raise InputError(f"{'.'.join(path)}={typed} refers to a setting that does not exist.")
    return values


def _fill(
    values: Tree, paths: list[tuple[str, ...]], known: Tree, config: DictConfig
) -> Iterator[tuple[str, ...]]:
    """Resolve `paths` in `values` against `known`. Yields those that refer to something else."""
    scope = OmegaConf.create(json.loads(json.dumps(known, default=str)))
    OmegaConf.copy_cache(config, scope)  # `${now:...}` is one moment for a whole command
    for path in paths:
        try:
            value = holder(scope, path)[path[-1]]
            if OmegaConf.is_config(value):
                value = OmegaConf.to_container(value, resolve=True)
            holder(values, path)[path[-1]] = value
        except InterpolationKeyError:
            yield path
    OmegaConf.copy_cache(scope, config)


def _files_values(tree: Tree, group: str) -> Any:
    chosen = tree[group]
    return shipped(group, chosen.get("name")) | chosen if isinstance(chosen, dict) else chosen


def _for_job(own: Tree, config: DictConfig) -> Tree:
    """Without the keys that only serve interpolations, or the facts in a copy of a shipped file."""
    referred = re.findall(r"\$\{\s*\.*(\w+)", str(written(config)))
    kept = {key: value for key, value in own.items() if key in _top_level() or key not in referred}
    for group in ("env", "preset", "algo"):
        if isinstance(kept[group], dict):
            facts = shipped(group, kept[group].get("name"))
            if group == "algo":
                facts = {"tasks": facts["tasks"]} if "tasks" in facts else {}
            elif group == "env" and facts:  # a default, once typed, outranks a checkpoint's value
                settings = {"max_episode_steps", *find_robot(facts["name"]).task.kwargs}
                facts = {key: value for key, value in facts.items() if key not in settings}
            kept[group] = changed(kept[group], facts)
    return kept


def _without_record(values: Tree) -> Tree:
    """A run's config.yaml as settings: what was derived from other settings is derived again."""
    run = values.pop("run")
    values["wandb"].pop("id", None)
    for key in ("reward", "healthy_steps"):
        if values.get(key) == run.get(key) and (key == "reward" or values.get("checkpoint")):
            values[key] = None
    if values.get("copies") == 1 and run.get("healthy_copies") not in (None, 1):
        values["copies"] = None
    if values["eval"].get("every") == max(run.get("steps", 0) // 20, 1):
        values["eval"]["every"] = None
    return values


def _merged(below: Tree, above: Tree) -> Tree:
    merged = deepcopy(below)
    for key, value in above.items():
        nested = isinstance(value, dict) and isinstance(merged.get(key), dict)
        merged[key] = _merged(merged[key], value) if nested else value
    return merged

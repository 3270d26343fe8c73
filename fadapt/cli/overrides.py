"""Turning overrides as users type them into overrides as Hydra takes them."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import islice, product
from math import prod

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Glob, Override, Quote, QuotedString
from hydra.errors import HydraException

from fadapt.cli.sources import NAMED, shipped
from fadapt.errors import InputError, unknown
from fadapt.settings import CONF

MAX_JOBS = 10_000
BUNDLES = ("study", "search")  # groups whose files set top-level keys
TEXT = ("seed", "output_dir", "wandb.project", "wandb.entity")  # a comma in these is no sweep
FAULTS = ("fault", "pretrain_fault")
# `~KEY` leaves these at their defaults.
REMOVABLE = ("env.", "fault.", "pretrain_fault.", "algo.", "eval.", "hydra")

Groups = Mapping[str, Sequence[str]]


def parse(argument: str) -> Override:
    """Text that Hydra's grammar refuses, such as a path with an accent, is quoted for it."""
    key, equals, value = argument.partition("=")
    if not equals and not key.startswith("~"):
        raise InputError(f"Expected KEY=VALUE, such as algo=sac, not {argument!r}.")
    if equals and not value.strip():
        raise InputError(f"{key}= needs a value.")
    if key.lstrip("+") in TEXT and value != "null" and value[0] not in "'\"":
        argument = f"{key}={quoted(value)}"
    parser = OverridesParser.create()
    try:
        return parser.parse_overrides([argument])[0]
    except HydraException as error:
        cause = str(error).splitlines()[0]
    listed = value.startswith("[") and value.endswith("]")
    pieces = ",".join(map(quoted, re.split(r",(?![^{]*})", value[1:-1] if listed else value)))
    try:
        return parser.parse_overrides([f"{key}={f'[{pieces}]' if listed else pieces}"])[0]
    except HydraException:
        raise InputError(f"Cannot read {argument!r}: {cause}") from None


def last_of_each(overrides: Iterable[Override]) -> list[Override]:
    """A later override of a key replaces an earlier one."""
    return list({override.key_or_group: override for override in overrides}.values())


def expand(overrides: Iterable[Override], groups: Groups) -> list[list[Override]]:
    """Every combination of the swept values."""
    axes = [_lines_of(override, groups) for override in last_of_each(overrides)]
    if prod(map(len, axes)) > MAX_JOBS:
        raise InputError(f"The sweep has more than the limit of {MAX_JOBS:,} jobs.")
    return [list(point) for point in product(*([parse(line) for line in axis] for axis in axes))]


def _lines_of(override: Override, groups: Groups) -> list[str]:
    if not override.is_sweep_override():
        return [str(override.input_line)]
    if isinstance(pattern := override.value(), Glob):
        if override.key_or_group not in groups:
            raise InputError(f"{override.input_line}: glob needs a group. List the values: a,b,c.")
        values = pattern.filter([n for n in groups[override.key_or_group] if n[0] != "_"])
    elif override.is_discrete_sweep():
        values = list(islice(override.sweep_string_iterator(), MAX_JOBS + 1))
    else:
        raise InputError(f"{override.input_line} needs a search: see docs/clusters.md.")
    if not values:
        raise InputError(f"{override.input_line} holds no value.")
    return [f"{override.get_key_element()}={value}" for value in values]


def for_hydra(overrides: Iterable[Override], groups: Groups, listed: Collection[str]) -> list[str]:
    """Any key may be set without `+`, since fadapt's own settings refuse the unknown ones.

    `listed` are the groups in the primary config's defaults list.
    """
    lines = []
    for override in overrides:
        key, line = override.key_or_group, override.input_line or ""
        text, value = line.partition("=")[2], override.value()
        name = value.text if isinstance(value, QuotedString) else value
        if key in (*FAULTS, "preset") and name is None:
            name = "none"
        if override.is_delete() and not key.startswith(REMOVABLE):
            raise InputError(f"{line}: {key} cannot be removed. Give it a value.")
        plus = "" if key in listed else "+"
        if key in BUNDLES:
            if name not in groups[key]:
                raise unknown(key, text, groups[key])
            lines.append(f"{plus}{key}@_global_={name}")
        elif override.is_delete() and value is None and _has_default(key, groups):
            lines += [f"++{key}=0", line]  # Hydra deletes only what is there
        elif override.is_delete() or key.startswith("hydra"):
            lines.append(line)
        elif key in NAMED and name in groups[key]:
            lines.append(f"{plus}{key}={name}")
            if (CONF / key / f"{name}.yaml").exists():
                lines += _naming(key, str(name))
        elif key in FAULTS and isinstance(name, list):
            lines.append(f"++{key}.faults={text}")
        elif key == "pretrain_fault" and name in groups["fault"] and not shipped("fault", name):
            lines.append(f"+fault@{key}={name}")  # a file of the user's own
        elif key == "pretrain_fault" and not isinstance(name, dict):
            lines += _naming(key, text if value else "none")
        elif key in NAMED and isinstance(name, list):
            raise InputError(f"{key} takes one name. To sweep, write {key}=a,b without brackets.")
        elif key in NAMED and not isinstance(name, dict):
            lines += _naming(key, text)
        elif key in groups and key not in (*NAMED, "seed"):  # a group of the user's own
            lines.append(plus + line.lstrip("+"))
        else:
            lines.append(f"++{key}={text}")
    return lines


def _has_default(key: str, groups: Groups) -> bool:
    group, _, setting = key.partition(".")
    return any(setting in shipped(group, name) for name in groups.get(group, ()))


def _naming(key: str, name: str) -> list[str]:
    """Overrides that choose `name`, even where a study names another or lists its own faults."""
    return [f"++{key}.name={name}", *([f"++{key}.faults=null"] if key in FAULTS else [])]


def quoted(text: str) -> str:
    return QuotedString(text, Quote.single).with_quotes()

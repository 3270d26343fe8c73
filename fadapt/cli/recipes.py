"""Changing a robot's recipe with the words that training takes, for the commands that show it."""

from collections.abc import Iterable
from typing import Any

from fadapt.cli.overrides import parse
from fadapt.errors import InputError

HEALTHY_REACHER = {"env": {"name": "reacher"}, "fault": {"name": "none"}}


def env_arguments(recipe: dict[str, Any], words: Iterable[str]) -> dict[str, Any]:
    """The arguments for `make_env`: those in `recipe`, changed by `words`."""
    groups = {group: dict(recipe[group]) for group in ("env", "fault")}
    # Names come first, so that choosing a group does not discard the settings given for it.
    for word in sorted(words, key=lambda word: "." in word.partition("=")[0]):
        key, equals, _ = word.partition("=")
        group, _, setting = key.partition(".")
        if not equals and "/" in word:
            raise InputError(
                f"{word} is one path too many. If a * matched several, write out the one you mean."
            )
        if not equals or group not in groups:
            raise InputError(
                f"Expected fault=NAME, fault.KEY=VALUE or env.KEY=VALUE, not {word!r}."
            )
        override = parse(word)
        if override.is_sweep_override():
            raise InputError(f"Cannot read {word!r} as one value. A list is written [a,b].")
        value = override.value()
        if setting == "model":
            groups[group].pop("model_digest", None)
        if setting:
            groups[group] = _with(groups[group], setting, value)
        elif group == "fault" and isinstance(value, list):
            groups[group] = {"faults": value}
        else:
            groups[group] = {"name": value}
    return groups["env"] | {"fault": groups["fault"]}


def _with(settings: Any, key: str, value: Any) -> dict[str, Any]:
    """A copy of `settings` that has `value` at `key`, which may be dotted as `rewards.jerk` is."""
    settings = settings if isinstance(settings, dict) else {}
    first, _, rest = key.partition(".")
    return settings | {first: _with(settings.get(first), rest, value) if rest else value}

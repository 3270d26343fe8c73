"""The robot and the agent, as the functions of this package take them. No torch here."""

from collections.abc import Sequence
from typing import Any

from fadapt.envs import make_env
from fadapt.errors import InputError


def as_env(env: Any, options: dict[str, Any]) -> Any:
    """The robot of that name, or else `env` as it is."""
    if isinstance(env, str):
        return make_env(env, **options)
    if options:
        raise InputError(
            f"Options such as {next(iter(options))!r} go with a robot's name. "
            "This environment is made already: give them to make_env."
        )
    return env


def only_seed(seeds: Sequence[int]) -> int:
    if len(seeds) > 1:
        raise InputError(
            f"The agent holds the seeds {seeds}, and a robot runs one policy. "
            f"Choose it with agent.select({seeds[0]})."
        )
    return seeds[0]

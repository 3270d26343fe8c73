"""The one rule that suits an algorithm's defaults to a task, from what can be seen of it."""

import math
from collections.abc import Mapping
from typing import Any

SHORT, LONG = 50, 1000  # steps in an episode
UNKNOWN = 200  # steps, assumed where an environment states no limit
PARALLEL = 16  # copies
WIDE = 64  # entries in an observation


def values_for(
    conf: Mapping[str, Any],
    episode_steps: int | None,
    copies: int,
    terminal: bool,
    random_faults: bool = False,
    obs_size: int = 0,
) -> dict[str, Any]:
    """The values that the `tasks` of an algorithm's file in conf/algo give for this task.

    Between short and long episodes, numbers are interpolated on the logarithm of the length, and
    anything else is the nearer one's, as is everything with `nearer`. On top of that apply, in
    this order, `parallel` or else `wide`, `random`, `parallel_random` and `terminal`. Random
    faults also double `steps`.
    """
    tasks = conf["tasks"]
    short = {**conf, **tasks["short"]}
    share = math.log((episode_steps or UNKNOWN) / SHORT) / math.log(LONG / SHORT)
    share = min(max(share, 0), 1)
    share = round(share) if tasks.get("nearer") else share
    values = {key: _between(short[key], long, share) for key, long in tasks["long"].items()}
    if copies >= PARALLEL:
        values |= tasks.get("parallel", {})
    elif obs_size >= WIDE and share >= 0.5:
        values |= tasks.get("wide", {})
    if random_faults:
        values["steps"] *= 2
        values |= tasks.get("random", {})
        values |= tasks.get("parallel_random", {}) if copies >= PARALLEL else {}
    if terminal:  # the one reward must still count at an episode's start
        values |= {"discount": round(1 - 1 / (episode_steps or UNKNOWN), 6)} | tasks.get(
            "terminal", {}
        )
    return values


def _between(short: Any, long: Any, share: float) -> Any:
    if share in (0, 1) or not {type(short), type(long)} <= {int, float}:
        return short if share < 0.5 else long
    value = float(f"{short + share * (long - short):.3g}")
    return round(value) if isinstance(short, int) and isinstance(long, int) else value

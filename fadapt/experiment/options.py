"""The top-level settings of an experiment. Their defaults are in conf/config.yaml."""

import re
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator

from fadapt.errors import InputError
from fadapt.settings import NonNegative, Settings, Size, Steps, Within, checked_seed
from fadapt.tracking.projects import split_project

MAX_SEEDS = 10_000
Several = Annotated[int, Within(1, MAX_SEEDS)]


def _has_a_name(values: Any) -> Any:
    if not (isinstance(values, dict) and isinstance(values.get("name"), str)):
        raise ValueError("a mapping such as {name: NAME}")
    return values


def _only_a_name(values: dict[str, Any]) -> dict[str, Any]:
    if extra := sorted(values.keys() - {"name"}):
        raise ValueError(f"a name alone, with no preset.{extra[0]}")
    return values


Named = Annotated[dict[str, Any], BeforeValidator(_has_a_name)]


@dataclass(frozen=True, kw_only=True)
class WandbConfig(Settings):
    mode: Literal["auto", "online", "offline", "disabled"]
    project: str
    entity: str | None

    def __post_init__(self) -> None:
        super().__post_init__()
        split_project(self.project, self.entity)


@dataclass(frozen=True, kw_only=True)
class ExperimentConfig(Settings):
    """One point of a sweep, as the user wrote it."""

    env: Named
    fault: Any
    algo: Named
    preset: Annotated[Named, AfterValidator(_only_a_name)]
    seed: Any
    steps: Steps | None
    copies: Size | None
    reward: str | None
    transfer: str | list[str]
    healthy_steps: int | None
    pretrain_fault: Any
    checkpoint: str | None
    adapt: Literal["robot", "twin"]
    twin_steps: Steps | None
    plugins: str | list[str]
    eval: dict[str, Any]
    output_dir: str
    device: str
    workers: Several | None
    stack_size: Several | None
    save_every: NonNegative
    wandb: dict[str, Any]


def parse_seeds(value: Any) -> tuple[int, ...]:
    """The seeds in `3`, `0-9`, `0,4,7`, `0-2,7`, `range(0,10)` or a list of those, sorted."""
    text = ",".join(map(str, value)) if isinstance(value, list | tuple) else str(value)
    seeds: set[int] = set()
    for piece in re.split(r",(?![^(]*\))", text.strip().removeprefix("[").removesuffix("]")):
        if found := re.fullmatch(r"\s*(\d{1,20})\s*(?:-\s*(\d{1,20})\s*)?", piece):
            span = range(int(found[1]), int(found[2] or found[1]) + 1)
        elif re.fullmatch(r"\s*range\( *\d{1,20} *(, *\d{1,20} *(, *[1-9]\d* *)?)?\)\s*", piece):
            span = range(*map(int, re.findall(r"\d+", piece)))
        else:
            raise InputError(
                f"seed must be like 3, 0-9, 0,4,7 or range(0,10), with no negative number, "
                f"not {text!r}."
            )
        if not span:
            raise InputError(
                f"seed={piece.strip()} holds no seed: a range runs upwards, as in 0-9."
            )
        checked_seed(span[-1])
        seeds.update(span[: MAX_SEEDS + 1])
        if len(seeds) > MAX_SEEDS:
            raise InputError(f"seed={text:.40} holds more than the limit of {MAX_SEEDS:,} seeds.")
    return tuple(sorted(seeds))

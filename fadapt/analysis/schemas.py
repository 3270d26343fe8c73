"""What the report needs from a run's config.yaml, summary.json and diagnosis.json."""

from math import isfinite
from typing import Any, Literal, Self, TypeVar

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeInt,
    PositiveInt,
    ValidationError,
    model_validator,
)

FORMATS = (1, 2)


class _Section(BaseModel):
    model_config = ConfigDict(strict=True, extra="allow")


class _Env(_Section):
    name: str


class _Fault(_Section):
    name: str
    faults: list[dict[str, Any]] = []


class _Recipe(_Section):
    env: _Env
    fault: _Fault


class _Evaluation(_Section):
    episodes: PositiveInt
    final_episodes: PositiveInt
    first_seed: int


class _Code(_Section):
    rules: int = 1
    env: str | None = None
    fault: str | None = None
    algo: str | None = None


class Identity(_Section):
    """Which experiment a run belongs to. The defaults are for the keys that format 1 lacks."""

    env: str
    fault: str
    algo: str
    transfer: str
    settings: str
    reward: str
    seed: int
    steps: PositiveInt
    healthy_steps: int
    fault_is_default: bool
    recipe: _Recipe
    eval: _Evaluation
    severity: float | None = None
    preset: str | None = None
    pretrain_fault: _Fault = _Fault(name="none")
    adapt: str = "robot"
    twin_steps: PositiveInt | None = None
    twin_copies: PositiveInt | None = None
    algo_settings: dict[str, Any] | None = None
    copies: PositiveInt = 1
    steps_taken: PositiveInt | None = None
    code: _Code = Field(default_factory=_Code)


class _Seconds(_Section):
    setup: float | None = None
    train: float | None = None


class _Memory(_Section):
    cpu_mean: float | None = None
    cpu_peak: float | None = None
    gpu_mean: float | None = None
    gpu_peak: float | None = None


class _Hardware(_Section):
    cpu: str | None = None
    gpu: str | None = None


class _Provenance(_Section):
    hardware: _Hardware | None = None


class _Twin(_Section):
    improved: bool


class Summary(Identity):
    """A run that has ended."""

    status: Literal["finished", "failed"]
    final_return: float | None = None
    final_distance: float | None = None
    final_falls: float | None = None
    initial_return: float | None = None
    healthy_return: float | None = None
    extra_steps: float | None = None
    simulated_steps: NonNegativeInt = 0
    twin: _Twin | None = None
    stack_size: float | None = None
    seconds: _Seconds | None = None
    memory_mb: _Memory | None = None
    provenance: _Provenance | None = None

    @model_validator(mode="after")
    def _has_a_result(self) -> Self:
        missing = self.final_return is None or not isfinite(self.final_return)
        if self.status == "finished" and missing:
            raise ValueError("is finished but has no finite final_return")
        return self


class _Finding(_Section):
    kind: str
    part: str
    severity: float | None = None


class _Hypothesis(_Section):
    kind: str
    confidence: float
    findings: list[_Finding]

    def __str__(self) -> str:
        sizes = ("" if f.severity is None else f" ({f.severity:.3g})" for f in self.findings)
        found = (f"{f.kind} {f.part}{size}" for f, size in zip(self.findings, sizes, strict=True))
        return " + ".join(found) or self.kind


class Diagnosis(_Section):
    """The diagnosis.json of a run with `adapt=twin`. The likeliest hypothesis comes first."""

    explained: bool
    hypotheses: list[_Hypothesis] = Field(min_length=1)


Model = TypeVar("Model", bound=BaseModel)


def validated(contents: Any, schema: type[Model]) -> Model:
    """Raises a ValueError that says what is wrong."""
    if not isinstance(contents, dict):
        raise ValueError("the top level is not a mapping")
    try:
        return schema.model_validate(contents)
    except ValidationError as error:
        problem = error.errors()[0]
        name = ".".join(map(str, problem["loc"]))
        if problem["type"] == "missing":
            raise ValueError(f"lacks {name}") from None
        cause = f"has {name} = {problem['input']!r:.40}: {problem['msg']}"
        raise ValueError(problem.get("ctx", {}).get("error", cause)) from None


def facts(contents: Any, schema: type[Identity]) -> dict[str, Any]:
    """`contents` as format 2 would give them, or a ValueError that says what is wrong."""
    if isinstance(contents, dict) and (number := contents.get("format")) not in FORMATS:
        known = " and ".join(map(str, FORMATS))
        raise ValueError(f"has format {number!r:.40}, and this fadapt reads formats {known}")
    run = validated(contents, schema)
    taken = run.steps_taken or run.steps
    defaults = {"copies": run.copies, "adapt": run.adapt, "pretrain_fault": {"name": "none"}}
    return defaults | contents | {"steps_taken": taken, "code": run.code.model_dump()}

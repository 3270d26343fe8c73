"""Frozen dataclasses that check their values, whether typed in Python, YAML or a shell."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cache
from typing import Annotated, Any, ClassVar, get_type_hints

import numpy as np
from pydantic import (
    AfterValidator,
    BeforeValidator,
    StrictInt,
    StrictStr,
    ValidationError,
    WrapValidator,
)

from fadapt.errors import InputError
from fadapt.settings import checked


def _expecting(description: str) -> WrapValidator:
    """For `Annotated`: one message for a union, in place of one for each of its members."""

    def check(value: Any, validate: Callable[[Any], Any]) -> Any:
        try:
            return validate(_plain(value))
        except ValidationError:
            raise ValueError(description) from None

    return WrapValidator(check)


def _plain(value: Any) -> Any:
    """`value` with Python's numbers in place of NumPy's, and a tuple for any sequence."""
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    is_list = isinstance(value, Iterable) and not isinstance(value, str | Mapping)
    return tuple(map(_plain, value)) if is_list else value


def _one_if_symmetric(limits: Any) -> Any:
    return limits[1] if isinstance(limits, tuple) and 0 < limits[1] == -limits[0] else limits


Target = Annotated[
    StrictStr | StrictInt | Sequence[StrictStr | StrictInt],
    _expecting("a name, an index or a list of them"),
]
"""One part by name or index, several of them, or "all"."""
Names = Annotated[
    tuple[StrictStr, ...],
    _expecting("a name or a list of names"),
    BeforeValidator(lambda names: [names] if isinstance(names, str) else names),
    AfterValidator(lambda names: tuple(dict.fromkeys(names))),
]
Range = Annotated[
    float | tuple[float, float],
    _expecting("one finite number or [low, high]"),
    AfterValidator(_one_if_symmetric),
]
"""Low and high, or one number r for -r to r."""


@dataclass(frozen=True)
class Validated:
    """A fault or a schedule: its fields are checked against their types, then by `validate`."""

    name: ClassVar[str]

    def __post_init__(self) -> None:
        for field in fields(self):
            label, hint = f"{self.name}: {field.name}", _hints(type(self))[field.name]  # type: ignore[arg-type]
            object.__setattr__(self, field.name, checked(label, getattr(self, field.name), hint))
        self.validate()

    def validate(self) -> None:
        """Refuse values that are impossible, or that would change nothing, on any robot."""

    def require(self, key: str, holds: bool, expected: str) -> None:
        if not holds:
            raise InputError(f"{self.name}: {key} must be {expected}, not {getattr(self, key)!r}.")


@cache
def _hints(kind: type) -> dict[str, Any]:
    return get_type_hints(kind, include_extras=True)

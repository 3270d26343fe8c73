"""Faults as plain data: from names, mappings and YAML files, and back."""

from collections.abc import Mapping, Sequence
from dataclasses import MISSING, asdict, fields, replace
from os import PathLike
from pathlib import Path
from typing import Any

from fadapt.errors import InputError, unknown
from fadapt.faults.base import Fault
from fadapt.faults.lottery import Case, RandomFault
from fadapt.faults.parts import Parts
from fadapt.faults.registry import BUILT_IN, RANDOM, Catalogue
from fadapt.faults.schedules import SCHEDULES, Schedule
from fadapt.files import read_yaml
from fadapt.settings import Positive, checked

MAX_FAULTS = 1000

Named = tuple[str, Fault]

KINDS = Catalogue()
"""Each kind of fault at its defaults, before a robot chooses its targets."""


def read_faults(
    spec: Any, catalogue: Catalogue = KINDS, episode_steps: int | None = None
) -> list[Named]:
    """The faults that `spec` describes, each with the name it goes by.

    `spec` is None, a `Fault`, a name from `catalogue`, names joined by "+", a YAML file's path,
    a mapping of such a `name` (or of a list, `faults`) and settings, or a list of any of these.
    A random fault suits its onset to `episode_steps`.
    """
    return [
        (name, fault.timed(episode_steps) if isinstance(fault, RandomFault) else fault)
        for name, fault in _read(spec, catalogue, in_file=False)
    ]


def write_fault(name: str, fault: Fault, parts: Parts) -> dict[str, Any]:
    """The one mapping, with every setting filled in, that `read_faults` turns into `fault`."""
    if isinstance(fault, RandomFault):
        return as_data(fault)
    indices, labels = fault.locate(parts), parts.labels[fault.part]
    target: Any = [labels[index] for index in indices]
    if len(indices) == 1 < len(labels):
        (target,) = target
    elif all(i in indices or fault.obstacle(parts, i) for i in parts.own[fault.part]):
        target = "all"
    return as_data(replace(fault, **{fault.part: target})) | {"name": name}


def as_data(fault: Fault) -> dict[str, Any]:
    """A mapping that JSON can hold, and that `read_faults` turns into `fault`."""
    own = {key: getattr(fault, key) for key in _keys(fault)}
    own = {key: list(value) if isinstance(value, tuple) else value for key, value in own.items()}
    if isinstance(fault, RandomFault):
        return {"name": fault.name, **own, "cases": list(map(_write_case, fault.cases))}
    return {"name": fault.name, **own, "schedule": fault.schedule.name, **asdict(fault.schedule)}


def _write_case(case: Case) -> dict[str, Any]:
    faults = {"faults": list(map(as_data, case.faults))} if case.faults else {"name": "none"}
    return faults | {"weight": case.weight}


def _read_cases(specs: Any, catalogue: Catalogue, in_file: bool) -> list[Case]:
    """Each is anything that `read_faults` reads. A mapping may add a `weight`."""
    if isinstance(specs, str) or not isinstance(specs, Sequence):
        raise InputError(f"random: cases must be a list of faults, not {specs!r}.")
    _check_count(len(specs))
    cases = []
    for given in specs:
        spec = dict(given) if isinstance(given, Mapping) else given
        weight = spec.pop("weight", 1) if isinstance(spec, dict) else 1
        faults = tuple(fault for _, fault in _read(spec, catalogue, in_file))
        cases.append(Case(faults, checked("random: a case's weight", weight, Positive)))
    return cases


def _read(spec: Any, catalogue: Catalogue, in_file: bool) -> list[Named]:
    if spec is None:
        return []
    if isinstance(spec, Fault):
        plain = replace(spec, schedule=Fault.schedule)
        known = (name for name in catalogue.shipped if name not in BUILT_IN or name == spec.name)
        return [(next((name for name in known if catalogue[name] == plain), spec.name), spec)]
    if isinstance(spec, str | PathLike):
        spec = {"name": spec}
    if isinstance(spec, Sequence):
        faults: list[Named] = []
        for item in spec:
            faults += _read(item, catalogue, in_file)
            _check_count(len(faults))
        return faults
    if not isinstance(spec, Mapping) or not (spec.get("name") or spec.get("faults")):
        raise InputError(f"A fault needs a `name`, such as {{name: actuator}}. Got {spec!r}.")

    settings = dict(spec)
    name, listed = settings.pop("name", ""), settings.pop("faults", None)
    if listed is not None:
        faults = _read(listed, catalogue, in_file)
    elif isinstance(name, PathLike) or str(name).lower().endswith((".yaml", ".yml")):
        if in_file:
            raise InputError(f"A fault file cannot name another file ({name}).")
        faults = _read_file(Path(name).expanduser(), catalogue)
    else:
        names = [part.strip() for part in str(name).split("+")]
        _check_count(len(names))
        for part in names:
            if part not in ("none", RANDOM) and part not in catalogue:
                raise unknown("fault", part, ["none", *catalogue, RANDOM, "a .yaml file"])
        faults = [
            (part, RandomFault() if part == RANDOM else catalogue[part])
            for part in names
            if part != "none"
        ]
    if "cases" in settings and any(isinstance(fault, RandomFault) for _, fault in faults):
        settings["cases"] = _read_cases(settings["cases"], catalogue, in_file)
    return _adjust(faults, settings)


def _check_count(count: int) -> None:
    if count > MAX_FAULTS:
        raise InputError(f"{count} faults are too many: the limit is {MAX_FAULTS}.")


def _read_file(path: Path, catalogue: Catalogue) -> list[Named]:
    try:
        if not (contents := read_yaml(path)):
            raise InputError("it lists no fault.")
        return _read(contents, catalogue, in_file=True)
    except InputError as error:
        raise InputError(f"Cannot use the fault file {path}: {error}") from None


def _adjust(faults: list[Named], settings: dict[str, Any]) -> list[Named]:
    """Give each setting to every fault, or schedule, that has one of that name."""
    if settings and not faults:
        raise InputError(
            f"The fault 'none' has no settings, but got {', '.join(map(str, settings))}."
        )
    chosen = settings.pop("schedule", None)
    if isinstance(chosen, Mapping):
        settings |= chosen
        chosen = settings.pop("name", "")
    if not (chosen is None or isinstance(chosen, Schedule) or str(chosen) in SCHEDULES):
        raise unknown("schedule", chosen, SCHEDULES)
    timings = [SCHEDULES.get(str(chosen), chosen) or fault.schedule for _, fault in faults]

    valid = [key for owner in (*(fault for _, fault in faults), *timings) for key in _keys(owner)]
    for key in settings:
        if key not in valid:
            if homes := [name for name, kind in SCHEDULES.items() if key in _keys(kind)]:
                raise InputError(f"The setting {key!r} needs schedule={' or '.join(homes)}.")
            names = "+".join(dict.fromkeys(name for name, _ in faults))
            raise unknown(f"{names} setting", key, dict.fromkeys([*valid, "schedule"]))

    adjusted = []
    for (name, fault), timing in zip(faults, timings, strict=True):
        if timing is type(fault.schedule):
            timing = fault.schedule
        schedule = _schedule(timing, _pick(settings, timing))
        adjusted.append((name, replace(fault, schedule=schedule, **_pick(settings, fault))))
    return adjusted


def _schedule(timing: Schedule | type[Schedule], settings: dict[str, Any]) -> Schedule:
    if isinstance(timing, Schedule):
        return replace(timing, **settings)
    for field in fields(timing):
        if field.default is MISSING and field.name not in settings:
            raise InputError(f"schedule={timing.name} needs the setting {field.name!r}.")
    return timing(**settings)


def _keys(owner: Any) -> list[str]:
    return [field.name for field in fields(owner) if field.name != "schedule"]


def _pick(settings: dict[str, Any], owner: Any) -> dict[str, Any]:
    return {key: settings[key] for key in _keys(owner) if key in settings}

"""Pooling runs into cells, and naming each cell by what sets it apart from the others."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import PureWindowsPath
from typing import Any

from fadapt.analysis.cells import Cell, flatten, group, method_position, rank, short
from fadapt.analysis.runs import Run

_FAULTS = ("none", "rom", "damping", "actuator", "structural", "reversed")
_PARTS = ("joint", "body", "actuator", "sensor")


def pool(runs: Iterable[Run]) -> list[Cell]:
    """Named cells, in the order in which the report shows them."""
    ordered = sorted(runs, key=lambda run: run.facts["seed"])
    cells = [Cell(members) for members in group(ordered, lambda run: run.pool).values()]
    for cell in cells:
        cell.robot = _robot_name(cell["recipe"]["env"])
        _classify(cell)
    for family in group(cells, lambda cell: cell.robot).values():
        _name_versions(family)
    for family in group(cells, lambda cell: (cell.robot, cell["fault"])).values():
        _name_faults(family)
    for robot in group(cells, lambda cell: cell.robot).values():
        unequal = len({cell["steps"] for cell in robot}) > 1
        for family in group(robot, _stem).values():
            _name_methods(family, unequal)
    return sorted(cells, key=_position)


def _classify(cell: Cell) -> None:
    if cell.scheduled or not cell.standard:
        cell.fault_kind = "scheduled faults" if cell.scheduled else "other faults"
    if cell["preset"] or cell["reward"] != "dense":
        key = "preset" if cell["preset"] else "reward"  # A preset's algorithms differ in reward.
        cell.training = f"{key}={cell[key]}"
    transfer = "" if cell["transfer"] == "none" else f"transfer={cell['transfer']}"
    cell.regime = ", ".join(filter(None, [transfer, cell.training]))


def _differences(settings: Sequence[Mapping[str, Any]]) -> list[list[str]]:
    """For each of several settings, `key=value` for the keys in which they differ.

    After the third, a key is named only if it tells more of them apart.
    """
    texts = [{key: short(value) for key, value in each.items()} for each in settings]
    labels: list[list[str]] = [[] for _ in settings]
    keys = dict.fromkeys(key for each in texts for key in each)
    for index, key in enumerate(k for k in keys if len({each.get(k) for each in texts}) > 1):
        longer = [
            [*label, f"{key}={each[key]}"] if key in each else label
            for label, each in zip(labels, texts, strict=True)
        ]
        if index < 3 or len(set(map(tuple, longer))) > len(set(map(tuple, labels))):
            labels = longer
    return labels


def _robot_name(env: Mapping[str, Any]) -> str:
    """A recipe holds only the options that differ from the task's own, so all are named."""
    options = {key: short(value) for key, value in flatten(env).items()}
    options = {key: text for key, text in options.items() if key not in ("name", "history")}
    if "model_digest" in options:
        file = PureWindowsPath(options.get("model", "")).name  # It knows both kinds of slash.
        options["model"] = f"{file} ({options.pop('model_digest')[:8]})"
    return ", ".join([env["name"], *(f"{key}={text}" for key, text in options.items())])


def _code(cell: Cell, part: str) -> dict[str, str]:
    """The digest of the user's own env, fault or algo, if it is theirs."""
    return {"code": cell["code"][part]} if cell["code"][part] else {}


def _name_versions(family: list[Cell]) -> None:
    """A robot under other rules or other code is another robot, so the two never meet."""
    versions = [{"rules": cell["code"]["rules"]} | _code(cell, "env") for cell in family]
    for cell, extra in zip(family, _differences(versions), strict=True):
        cell.robot = ", ".join([cell.robot, *extra])


def _name_faults(family: list[Cell]) -> None:
    """The default keeps the plain name. The others add what they change, and their schedule."""
    settings = [flatten(cell["recipe"]["fault"]) for cell in family]
    usual = next((each for each, cell in zip(settings, family, strict=True) if cell.standard), {})
    changes = [
        {k: v for k, v in each.items() if v != usual.get(k) and not k.endswith("schedule")}
        for each in settings
    ]
    changes = [_code(cell, "fault") | each for cell, each in zip(family, changes, strict=True)]
    for cell, each, extra in zip(family, settings, _differences(changes), strict=True):
        timing = [str(v) for k, v in each.items() if k.endswith("schedule") and v != "constant"]
        extra = timing + extra
        if not (extra or cell.standard):
            size = cell["severity"]
            extra = _targets(each) if size is None else [f"severity {short(size)}"]
        cell.fault = ", ".join([cell["fault"], *extra])


def _targets(fault: Mapping[str, Any]) -> list[str]:
    """What a fault without a size is aimed at, which is all that can set it apart."""
    several = "+".join(short(fault[key]) for key in fault if key.partition(".")[2].endswith(_PARTS))
    return [f"{key}={short(fault[key])}" for key in _PARTS if key in fault] or [several or "custom"]


def _stem(cell: Cell) -> str:
    """What a method's name always says."""
    pretraining = cell["pretrain_fault"]["name"]
    origin = "" if pretraining == "none" else f"pretrain_fault={pretraining}"
    return ", ".join(filter(None, [cell["algo"], cell.regime, origin, "adapt=twin" * cell.in_twin]))


def _name_methods(family: list[Cell], with_budget: bool) -> None:
    """One name for one way of training, on every task of a robot."""

    def known(cell: Cell) -> dict[str, Any]:
        keys = "pretrain_fault", "healthy_steps", "copies", "twin_steps", "twin_copies"
        facts = {key: cell[key] for key in keys}
        return _code(cell, "algo") | cell.history | flatten(facts | (cell["algo_settings"] or {}))

    def other(cell: Cell) -> dict[str, Any]:
        return flatten({"eval": cell["eval"], "checkpoint": cell.runs[0].checkpoint})

    for cell, extra in zip(family, _differences([known(cell) for cell in family]), strict=True):
        budget = f"steps={short(cell['steps'])}" if with_budget else ""
        cell.method = ", ".join(filter(None, [_stem(cell), budget, *extra]))
    # Where two cells of one task still share a name, look further, and last of all at the digest.
    for namesakes in group(family, lambda cell: cell.method).values():
        if len({cell.fault for cell in namesakes}) < len(namesakes):
            for cell, extra in zip(
                namesakes, _differences([other(c) for c in namesakes]), strict=True
            ):
                cell.method = ", ".join([cell.method, *extra])
    for namesakes in group(family, lambda cell: (cell.fault, cell.method)).values():
        for cell in namesakes if len(namesakes) > 1 else []:
            cell.method += f", settings={cell['settings']}"


def _position(cell: Cell) -> tuple[Any, ...]:
    robot = rank(cell["env"], ["reacher"]), cell.robot
    fault = (
        not cell.standard,
        cell.scheduled,
        rank(cell["fault"], _FAULTS),
        cell["severity"] or 0,
        cell.fault,
    )
    return robot, fault, method_position(cell)

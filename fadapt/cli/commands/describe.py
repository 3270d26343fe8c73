"""List a robot's joints, actuators, bodies and sensors, and the faults it can have."""

import argparse
import re
import shlex
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import mujoco
from hydra.core.override_parser.types import Quote, QuotedString
from rich.console import Console
from rich.table import Table

from fadapt.cli.commands.arguments import add_plugins, import_plugins
from fadapt.cli.recipes import HEALTHY_REACHER, env_arguments
from fadapt.envs import make_env
from fadapt.envs.layers import attribute
from fadapt.envs.making import find_robot
from fadapt.errors import InputError
from fadapt.faults.parts import Parts
from fadapt.faults.schedules import SCHEDULES
from fadapt.faults.specs import Catalogue, write_fault

_PLAIN_NAME = r"(?!(null|true|false|inf|nan)$)[a-z_][\w/.:-]*"


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m fadapt.describe", description=__doc__)
    parser.add_argument("robot", help="such as reacher, ant or Pendulum-v1")
    parser.add_argument("settings", nargs="*", help="such as env.model=my.xml")
    add_plugins(parser)
    given = parser.parse_intermixed_args(arguments)
    words = [f"env={given.robot.removeprefix('env=')}", *given.settings]
    try:
        import_plugins(given.plugin)
        options = env_arguments(HEALTHY_REACHER, words)
        fault = options.pop("fault")
        healthy, broken = attribute(make_env(**options), "parts"), make_env(**options, fault=fault)
    except InputError as error:
        parser.exit(2, f"{error}\n")
    console = Console(markup=False, emoji=False, highlight=False)
    catalogue = attribute(broken, "catalogue", find_robot(options["name"]).faults)
    for table in (*_part_tables(attribute(broken, "parts")), *_fault_tables(catalogue, healthy)):
        if table.rows:
            console.print(table, "")
    console.print(f"Schedules (fault.schedule=...): {', '.join(SCHEDULES)}")
    if guesses := attribute(broken, "guesses"):
        console.print("\nFound from the model, unless you set them", style="bold")
        for name, value in guesses.items():
            console.print(f" {_setting(name, value)}", soft_wrap=True)


def _part_tables(parts: Parts) -> Iterator[Table]:
    model = parts.model

    def joint(i: int) -> tuple[Any, ...]:
        kind = mujoco.mjtJoint(model.jnt_type[i]).name.removeprefix("mjJNT_").lower()
        limits = model.jnt_range[i].tolist() if model.jnt_limited[i] else "unlimited"
        return kind, limits, model.dof_damping[model.jnt_dofadr[i]]

    def actuator(i: int) -> tuple[Any, ...]:
        space = parts.spaces["actuator"]
        gear = model.actuator_gear[i, 0] if parts.has_motors else ""
        return [float(space.low.flat[i]), float(space.high.flat[i])], gear

    def body(i: int) -> tuple[Any, ...]:
        return model.body_mass[i], parts.labels["body"][model.body_parentid[i]] if i else ""

    for title, kind, columns, details in (
        ("Joints", "joint", ("type", "range", "damping"), joint),
        ("Actuators", "actuator", ("commands", "gear"), actuator),
        ("Bodies", "body", ("mass", "parent"), body),
    ):
        rows = ((i, _name(label), *details(i)) for i, label in enumerate(parts.labels[kind]))
        yield _table(title, ("index", "name", *columns), rows)

    sensors = parts.labels["sensor"]
    named = [(i, label) for i, label in enumerate(sensors) if _name(label)]
    yield _table(f"Sensors ({len(sensors)})", ("index", "name"), [*named, *_unnamed(sensors)])


def _unnamed(sensors: list[str | int]) -> list[tuple[str, str]]:
    indices = [label for label in sensors if isinstance(label, int)]
    return [(f"{indices[0]}-{indices[-1]}", "(by index only)")] if indices else []


def _fault_tables(catalogue: Catalogue, parts: Parts) -> Iterator[Table]:
    available, others = [], []
    for name, fault in catalogue.items():
        try:
            written = write_fault(name, fault, parts)
        except InputError as error:
            others.append((name, str(error)))
            continue
        shown = (key for key in written if key not in ("name", "schedule", "repair"))
        settings = " ".join(f"{key}={_text(written[key])}" for key in shown)
        available.append((name, settings, (type(fault).__doc__ or "").splitlines()[0]))
    yield _table("Faults", ("name", "defaults", "effect"), available)
    yield _table("Faults that need other settings, or another robot", ("name", "why"), others)


def _table(title: str, columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> Table:
    table = Table(title=title, title_justify="left", title_style="bold", box=None)
    for column in columns:
        table.add_column(column, overflow="fold")
    for row in rows:
        table.add_row(*map(_text, row))
    return table


def _name(label: str | int) -> str:
    return label if isinstance(label, str) else ""


def _setting(name: str, value: Any) -> str:
    """As it must be typed: names that Hydra or a shell would take apart are quoted."""

    def quoted(item: Any) -> Any:
        if not isinstance(item, str) or re.fullmatch(_PLAIN_NAME, item, re.ASCII | re.IGNORECASE):
            return item
        return QuotedString(item, Quote.double).with_quotes()

    value = [*map(quoted, value)] if isinstance(value, list) else quoted(value)
    word = f"env.{name}={_text(value)}"
    return shlex.quote(word) if '"' in word else word


def _text(value: Any) -> str:
    if isinstance(value, list | tuple):
        return f"[{','.join(map(_text, value))}]"
    if value is None or isinstance(value, bool):
        return {None: "null", True: "true", False: "false"}[value]
    return f"{value:.4g}" if isinstance(value, float) else str(value)

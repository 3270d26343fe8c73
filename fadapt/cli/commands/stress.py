"""Find the faults that break a trained policy: every kind, on every part, at several severities."""

import argparse
import json
from collections.abc import Sequence
from contextlib import suppress
from itertools import count
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

from fadapt.cli.commands.arguments import add_plugins, choose_backend, import_plugins, read_run
from fadapt.cli.recipes import env_arguments
from fadapt.errors import InputError, SimulationDiverged
from fadapt.files import write_atomically
from fadapt.settings import EvalConfig, Fraction, checked

SHOWN = 12  # breaking points
FILES = "stress.csv", "breaking_points.csv", "heat_map.png", "heat_map.pdf", "worst_case.gif"


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m fadapt.stress", description=__doc__)
    add = parser.add_argument
    add("folder", type=Path, metavar="RUN_FOLDER", help="one seed's folder")
    add("settings", nargs="*", help="changes to the robot, such as env.command=[1,0,0]")
    add("-o", "--output", type=Path, metavar="DIR", help="default: RUN_FOLDER/stress")
    add("--faults", type=_names, metavar="A,B", help="only these kinds of fault")
    add("--targets", type=_names, metavar="A,B", help="only these parts, such as 'FR_*'")
    add("--episodes", type=int, help="for each cell (default: 3 to 10, by the size of the test)")
    add("--first-seed", type=int, default=EvalConfig.first_seed, help="of the episodes")
    add("--threshold", type=float, default=0.5, help="the retention below which a part gives way")
    add("--no-video", action="store_true", help="do not film the worst case")
    add_plugins(parser)
    given = parser.parse_intermixed_args(arguments)
    try:
        _stress(given)
    except InputError as error:
        parser.exit(2, f"{error}\n")
    except OSError as error:
        parser.exit(2, f"Cannot write the results: {error}. Choose another place with --output.\n")
    except KeyboardInterrupt:
        parser.exit(130)


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",")]


def _stress(given: argparse.Namespace) -> None:
    checked("--threshold", given.threshold, Fraction)
    healthy = read_run(given.folder)["recipe"] | {"fault": {"name": "none"}}
    options = env_arguments(healthy, given.settings)
    with suppress(InputError):  # Only the video needs it, and will say so.
        choose_backend()
    from fadapt.adaptation.stress import breaking_points, film_worst_case, stress_test
    from fadapt.agents.base import load

    import_plugins(given.plugin)
    agent, robot = load(given.folder, "cpu"), options.pop("name")
    output = (given.output or given.folder / "stress").expanduser()
    output.mkdir(parents=True, exist_ok=True)
    TemporaryFile(dir=output).close()  # so that no test is run whose results could not be kept
    chosen = {key: getattr(given, key) for key in ("faults", "targets", "episodes", "first_seed")}
    table = stress_test(agent, robot, **chosen, **options)
    points = breaking_points(table, given.threshold)
    _write(table, points, output, keep_earlier=not given.output)
    print(_summary(table, points))
    film = output / "worst_case.gif"
    film.unlink(missing_ok=True)  # It would be of another test than the tables.
    try:
        if not given.no_video:
            film_worst_case(table, agent, robot, film, **options)
    except (InputError, SimulationDiverged) as error:
        print(f"No video of the worst case: {error}")
    print(f"Wrote {output}")


def _write(table: Any, points: Any, output: Path, keep_earlier: bool) -> None:
    from fadapt.analysis.formats import to_csv
    from fadapt.analysis.plots.heat_map import heat_map

    table = table.assign(spec=table["spec"].map(json.dumps))
    cases, weakest = (
        to_csv(t).encode("utf-8-sig") for t in (table, points.fillna({"settings": ""}))
    )
    file = output / "stress.csv"
    if keep_earlier and file.is_file() and file.read_bytes() != cases:
        _set_aside(output)
    write_atomically(file, cases)
    write_atomically(output / "breaking_points.csv", weakest)
    figure = heat_map(table)
    figure.freeze()
    for kind in ("png", "pdf"):
        write_atomically(output / f"heat_map.{kind}", figure.encode(kind))


def _set_aside(output: Path) -> None:
    """A second, narrower test must not cost the results of the first."""
    places = (output.with_name(f"{output.name}_{number}") for number in count(1))
    aside = next(place for place in places if not place.exists())
    aside.mkdir()
    for name in FILES:
        with suppress(FileNotFoundError):
            (output / name).rename(aside / name)
    print(f"Moved the earlier test to {aside}")


def _summary(table: Any, points: Any) -> str:
    from fadapt.analysis.formats import one_line

    healthy, broken = table.iloc[0], points.dropna(subset="severity")
    lines = [
        f"Healthy: a return of {healthy['return']:.4g}, with {healthy['falls']:.0%} falls, over "
        f"{healthy['episodes']} episodes.",
        f"{len(broken)} of {len(points)} pairs of a fault and a part give way.",
    ]
    for worst in table[1:].dropna(subset="return").nsmallest(1, "return").to_dict("records"):
        cell = one_line(f"{worst['fault']} on {worst['target']} {worst['settings']}".strip())
        lines.append(f"The worst case is {cell}, with a return of {worst['return']:.4g}.")
    if table["retention"].isna().all():
        lines.append("The healthy policy is no better than idle, so only falls count.")
    if len(broken):
        shown = broken.head(SHOWN).drop(columns="part").dropna(axis=1, how="all")
        formats = {"target": one_line, "falls": "{:.0%}".format}
        text = shown.to_string(index=False, formatters=formats, float_format="{:.3g}".format)
        lines += ["The weakest:", text]
    return "\n".join(lines)

"""Name a robot's fault from a log of its observations and actions."""

import argparse
import json
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import yaml

from fadapt.cli.commands.arguments import add_plugins, import_plugins, read_run
from fadapt.cli.recipes import HEALTHY_REACHER, env_arguments
from fadapt.errors import InputError, SimulationDiverged
from fadapt.files import write_atomically


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m fadapt.diagnose", description=__doc__)
    add = parser.add_argument
    add("robot", metavar="ROBOT", help="a name such as go1, or one seed's run folder")
    add("log", type=Path, metavar="LOG", help="a .csv or .npz file")
    add("settings", nargs="*", help="such as env.model=my.xml; with --record also fault=dead")
    add("-o", "--output", type=Path, metavar="FILE.yaml", help="write the fault, for fault=FILE")
    add("--record", type=int, metavar="STEPS", help="first simulate LOG, with the run's policy or "
        "with random actions")  # fmt: skip
    add("--seed", type=int, default=0, help="of the recording")
    add_plugins(parser)
    given = parser.parse_intermixed_args(arguments)
    try:
        _diagnose(given)
    except (InputError, SimulationDiverged) as error:
        parser.exit(2, f"{error}\n")
    except OSError as error:
        parser.exit(2, f"Cannot write a file: {error}.\n")
    except KeyboardInterrupt:
        parser.exit(130)


def _diagnose(given: argparse.Namespace) -> None:
    if given.output and given.output.suffix.lower() not in (".yaml", ".yml"):
        raise InputError(f"--output must be a .yaml file, not {given.output}.")
    if given.record is None and any(word.startswith("fault") for word in given.settings):
        raise InputError("A diagnosis is not told the fault. fault=... goes only with --record.")
    import_plugins(given.plugin)
    from fadapt.adaptation.diagnosis import UnexplainedLog, diagnose, load_log

    options, folder = _robot(given.robot, given.settings)
    fault = options.pop("fault")
    if given.record is not None:
        _record(given, options | {"fault": fault}, folder)
    episodes = load_log(given.log)
    with warnings.catch_warnings(action="ignore", category=UnexplainedLog):  # It is printed.
        diagnosis = diagnose(options.pop("name"), episodes, **options)
    print(diagnosis)
    if found := diagnosis[0].fault:
        print(f"\nFor make_env: {json.dumps(found)}")
    if given.output and diagnosis.explained:
        contents = yaml.safe_dump(found or {"name": "none"}, sort_keys=False)
        write_atomically(given.output.expanduser(), contents)
        print(f"Wrote {given.output}.")
    elif given.output:
        print(f"Did not write {given.output}.")


def _robot(word: str, settings: list[str]) -> tuple[dict[str, Any], Path | None]:
    """The arguments for `make_env`, and the run's folder if `word` is one."""
    from fadapt.envs.robots.catalogue import TASKS

    folder = Path(word).expanduser()
    if word not in TASKS and folder.exists():
        healthy = read_run(folder)["recipe"] | {"fault": {"name": "none"}}
        return env_arguments(healthy, settings), folder
    named = HEALTHY_REACHER | {"env": {"name": word.removeprefix("env=")}}
    return env_arguments(named, settings), None


def _record(given: argparse.Namespace, options: dict[str, Any], folder: Path | None) -> None:
    from fadapt.adaptation.diagnosis import record, save_log
    from fadapt.adaptation.diagnosis.logs import check_length
    from fadapt.envs import make_env

    robot = make_env(**options)
    check_length(given.record, robot, "--record")
    if given.log.expanduser().exists():
        raise InputError(f"{given.log} exists already. Record to another file, or delete it.")
    policy = None
    if folder:
        from fadapt.agents.base import load

        policy = load(folder, "cpu")
    save_log(given.log, record(policy, robot, given.record, given.seed))
    print(f"Recorded {given.record} steps in {given.log}.\n")

"""The training command's flags, help and exit status."""

import argparse
import json

import yaml
from omegaconf import OmegaConf

from fadapt.agents import registry
from fadapt.cli import launching
from fadapt.cli.configs import Command
from fadapt.cli.overrides import CONF
from fadapt.errors import InputError
from fadapt.experiment.jobs import Job, make_job
from fadapt.experiment.transfer import NothingToKeep

USAGE = """Train agents on broken robots. Give settings as KEY=VALUE; several values make a sweep.

  python -m fadapt.train algo=cflownet fault=actuator -m seed=0-9
  python -m fadapt.train algo=sac fault=rom,damping transfer=all healthy_steps=50000 steps=10000
  python -m fadapt.train algo=td3 algo.lr=1e-3 fault=actuator fault.scale=0.3
  python -m fadapt.train study=grid
"""


def run(arguments: list[str]) -> int:
    """Returns 0, 1 if a run failed or is unfinished, or 2 for bad input."""
    try:
        return _run(arguments)
    except InputError as error:
        launching.say(f"Error: {error}")
        return 2


def _run(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(
        "python -m fadapt.train",
        description=USAGE,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        add_help=False,
    )
    parser.add_argument("overrides", nargs="*", metavar="KEY=VALUE")
    parser.add_argument("-h", "--help", action="store_true", help="show this; add algo=NAME")
    parser.add_argument("-m", "--multirun", action="store_true", help="optional, and anywhere")
    parser.add_argument("-c", "--cfg", choices=["job", "hydra"], help="show the config, not train")
    parser.add_argument("--resolve", action="store_true", help=argparse.SUPPRESS)
    parser.add_argument("-cd", "--config-dir", metavar="DIR", help="your own config groups")
    flags = parser.parse_intermixed_args(arguments)
    command = Command(flags.overrides, flags.config_dir)

    if flags.help:
        print(parser.format_help(), _settings(command), sep="\n")
    elif flags.cfg == "hydra":
        print(OmegaConf.to_yaml(command.base.hydra), end="")
    elif flags.cfg:
        configs = [job.config() for job in jobs_of(command)]
        print(yaml.safe_dump_all(configs, sort_keys=False), end="")
    elif command.uses("sweeper"):
        return launching.search(command, jobs_of(command)[0])
    elif command.uses("launcher"):
        return launching.submit(command, jobs_of(command))
    else:
        return launching.train(jobs_of(command))
    return 0


def jobs_of(command: Command) -> list[Job]:
    """Every job of the sweep, each checked before any trains."""
    jobs, left_out = [], []
    for config in command.points():
        try:
            jobs.append(make_job(config))
        except NothingToKeep as error:
            left_out.append(error)
    if not jobs:
        raise left_out[0]
    notes = [f"Left out of the sweep: {error}" for error in left_out]
    if not any(job.parts for job in jobs):
        if any(job.options.checkpoint for job in jobs):
            raise InputError(
                "checkpoint needs transfer=weights, buffer or all: what to keep of it."
            )
        if any(job.options.healthy_steps for job in jobs):
            notes.append("healthy_steps has no effect with transfer=none.")
    for job in jobs:
        if job.checkpoint and job.options.healthy_steps:
            notes.append("healthy_steps has no effect with a checkpoint.")
    for note in dict.fromkeys(notes):
        launching.say(note)
    return jobs


def _settings(command: Command) -> str:
    """The groups, the top-level settings with their comments, and one algorithm's settings."""
    job = make_job(next(command.points()))  # first, as it imports the plugins
    groups = command.groups | {"algo": registry.names()}
    groups["env"] = [*groups["env"], "or a Gymnasium id"]
    groups["fault"] = [*groups["fault"], "or a YAML file"]
    lines = ["choices:"]
    lines += [
        f"  {name}: {', '.join(n for n in found if n[0] != '_')}" for name, found in groups.items()
    ]
    commented = (CONF / "config.yaml").read_text("utf-8").partition("# Settings\n")[2]
    lines += ["", "settings:", *(f"  {line}" for line in commented.splitlines())]
    shown = {"algo": job.algo_settings, "eval": job.eval_settings, "fault": job.recipe["fault"]}
    lines += ["", f"settings of algo={job.algo} (steps={job.steps}), evaluation and the fault:"]
    for group, values in shown.items():
        lines += [
            f"  {group}.{k}={json.dumps(v, separators=(',', ':'))}" for k, v in values.items()
        ]
    return "\n".join(lines).replace('"', "")

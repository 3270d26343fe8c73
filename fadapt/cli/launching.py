"""Checking the jobs of a command, and training them on this machine."""

import sys
from contextlib import suppress

from omegaconf import DictConfig
from tqdm import tqdm

from fadapt.cli import results
from fadapt.cli.configs import Command
from fadapt.cli.resolving import plain
from fadapt.errors import InputError
from fadapt.experiment.jobs import Job, NoSuchRobot, make_job, with_healthy_phases
from fadapt.experiment.progress import count
from fadapt.experiment.sweep import Errors, run_sweep
from fadapt.experiment.transfer import NothingToKeep


def say(message: str) -> None:
    """Print a note without breaking the progress bar. A full disk or a closed pipe loses it."""
    with suppress(OSError):
        tqdm.write(message, sys.stderr)


def jobs_of(command: Command) -> list[Job]:
    """Every job of the sweep, each checked before any trains."""
    return [job for _, job in checked_points(command)]


def checked_points(command: Command) -> list[tuple[DictConfig, Job]]:
    points, left_out = [], []
    passable = (NothingToKeep, NoSuchRobot) if command.globs & {"env", "fault"} else NothingToKeep
    for config in command.points():
        try:
            points.append((config, make_job(plain(config))))
        except passable as error:
            left_out.append(error)
    if not points:
        raise left_out[0]
    jobs = [job for _, job in points]
    notes = [f"Left out of the sweep: {error}" for error in left_out]
    if not any(job.parts for job in jobs):
        if any(job.options.checkpoint for job in jobs):
            raise InputError(
                "checkpoint needs transfer=weights, buffer or all: what to keep of it."
            )
        if any(job.options.healthy_steps for job in jobs):
            notes.append("healthy_steps has no effect with transfer=none.")
        if any(map(_asks_to_pretrain, jobs)):
            raise InputError(
                "pretrain_fault is for the phase before a transfer, so it needs transfer=all or "
                "the like. To train on that fault alone, give it as fault."
            )
    if any(job.options.twin_steps for job in jobs) and not any(job.twin for job in jobs):
        notes.append("twin_steps has no effect without adapt=twin.")
    for job in (job for job in jobs if job.checkpoint):
        if job.options.healthy_steps:
            notes.append("healthy_steps has no effect with a checkpoint.")
        if _asks_to_pretrain(job):
            notes.append("pretrain_fault has no effect with a checkpoint.")
        kept = [f"env.{k}={v}" for k, v in job.inherited_env.items() if k not in job.options.env]
        notes += [f"As in the checkpoint's run: {' '.join(kept)}"] if kept else []
    for note in dict.fromkeys(notes):
        say(note)
    return points


def _asks_to_pretrain(job: Job) -> bool:
    fault = job.options.pretrain_fault
    if isinstance(fault, dict):
        fault = fault.get("faults") or fault.get("name")
    return fault not in (None, "none")


def train(jobs: list[Job]) -> int:
    """Train here. Returns the exit status."""
    jobs = with_healthy_phases(jobs)
    if ended := sum(len(job.seeds) - len(job.seeds_left()) for job in jobs):
        say(f"Skipping {count(ended, 'run')} already done.")
    return conclude(jobs, run_sweep(jobs, say), "It was stopped.")


def conclude(jobs: list[Job], errors: Errors, otherwise: str) -> int:
    print(results.table(jobs), *results.verdicts(jobs), sep="\n", flush=True)
    failures = results.failures(jobs, errors, otherwise)
    for line in failures:
        say(line)
    return 1 if failures else 0

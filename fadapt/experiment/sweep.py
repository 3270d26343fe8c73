"""Training many jobs on one machine: every core busy, and healthy phases before what needs them."""

import os
import signal
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice
from multiprocessing.connection import wait
from pathlib import Path
from typing import Any

from fadapt.cores import available_cores
from fadapt.errors import InputError
from fadapt.experiment import processes
from fadapt.experiment.jobs import Job
from fadapt.experiment.progress import Progress
from fadapt.experiment.stacks import Stack, count_workers, plan, remaining
from fadapt.experiment.worker import Event, Worker
from fadapt.tracking.runs import Mirror

RETRY_AFTER = 1.0  # seconds, for runs that another process holds
GRACE = 60.0  # seconds that a stack gets to write its checkpoint, after a signal

Errors = dict[Path, str]
"""Why a run, known by its folder, was left unfinished."""


@dataclass(eq=False)
class Task:
    stack: Stack
    not_before: float = 0.0
    training: bool = False


def run_sweep(jobs: list[Job], say: Callable[[str], None]) -> Errors:
    """Train whatever is left of `jobs`, which must include their healthy phases.

    A signal makes every stack checkpoint, and then has the effect that it would have had.
    """
    errors: Errors = {}
    while jobs := [job for job in jobs if job.seeds_left()]:
        for job in jobs:
            check_writable(job.folder)
        processes.start_server()
        with processes.shielded():
            mirror = Mirror(any(job.options.wandb["mode"] != "disabled" for job in jobs))
        signals: list[int] = []
        try:
            sweep = Sweep(jobs, _survey(jobs), mirror, say)
            with processes.noting_signals() as signals:
                errors = sweep.run(signals)
        finally:
            for message in mirror.close(hurry=bool(signals)):
                say(message)
        if not signals:
            break
        say("Stopped. The same command goes on from the checkpoints.")
        for number in dict.fromkeys(signals):
            signal.raise_signal(number)  # returns only if a launcher wants the job to go on
    return errors


def check_writable(folder: Path) -> None:
    """Without making `folder`, so that a refused command leaves nothing behind."""
    existing = next(path for path in (folder, *folder.parents) if os.path.lexists(path))
    try:
        tempfile.TemporaryFile(dir=existing).close()
    except OSError as error:
        raise InputError(
            f"Cannot write to {existing}: {error.strerror}. Choose another output_dir."
        ) from None


def _survey(jobs: list[Job]) -> dict[str, Any]:
    worker = Worker(jobs)
    try:
        kind, result = worker.receive()
    finally:
        worker.close()
    if kind == "error":
        raise InputError(result)
    return result


class Sweep:
    """Hands stacks to worker processes, and passes on what they report."""

    def __init__(
        self, jobs: list[Job], origins: dict[str, Any], mirror: Mirror, say: Callable[[str], None]
    ) -> None:
        self.origins, self.mirror = origins, mirror
        gpu = any(origin["hardware"]["gpu"] for origin in origins.values())
        self.workers = count_workers(jobs[0], gpu)
        self.cores = available_cores()
        stacks = [stack for job in jobs for stack in plan(job, self.workers, gpu)]
        self.waiting = [Task(stack) for stack in stacks]
        self.running: dict[Worker, Task] = {}
        self.errors: Errors = {}
        self.progress = Progress(stacks, self.workers, say)

    def run(self, signals: list[int]) -> Errors:
        try:
            while (self.waiting or self.running) and not signals:
                self._start_ready()
                self._listen()
            for worker in self.running:
                worker.ask_to_stop()
            deadline = time.monotonic() + GRACE
            while self.running and signals.count(signal.SIGINT) < 2 and time.monotonic() < deadline:
                self._listen()
                for worker, task in list(self.running.items()):
                    if not task.training and not worker.pipe.poll():  # it has nothing to save
                        self._retire(worker)
        finally:
            for worker in list(self.running):
                self._retire(worker)
            self.progress.close()
        return self.errors

    def _start_ready(self) -> None:
        """Stacks that start while workers are idle share the idle cores, for their physics."""
        ready = (task for task in self.waiting if self._is_ready(task))
        starting = list(islice(ready, max(self.workers - len(self.running), 0)))
        for task in starting:
            self.waiting.remove(task)
        busy = len(self.running) + len(starting)
        for task in starting:
            origin = self.origins[task.stack.job.options.device]
            self.running[Worker(task.stack, origin, max(self.cores // busy, 1))] = task

    def _is_ready(self, task: Task) -> bool:
        others = (other.stack for other in [*self.running.values(), *self.waiting])
        return task.not_before <= time.monotonic() and not any(map(task.stack.needs, others))

    def _listen(self) -> None:
        ready = wait([worker.pipe for worker in self.running], timeout=0.1)
        for worker in [worker for worker in self.running if worker.pipe in ready]:
            self._handle(worker, worker.receive())

    def _handle(self, worker: Worker, event: Event) -> None:
        task = self.running[worker]
        stack, job = task.stack, task.stack.job
        match event:
            case "step", step:
                task.training = True
                self.progress.update(stack, step)
            case "pretraining", done, total:
                self.progress.pretrains(stack, done, total)
            case "open" | "rows" | "close" as kind, seed, details:
                self.mirror.send(
                    kind, job.run(seed).path, details, job.options.wandb, job.output_dir
                )
            case "note", message:
                self.progress.say(message)
            case "left", seed, cause:
                self.errors[job.run(seed).path] = cause
            case ("busy",):
                self._retire(worker)
                self.progress.waits(stack)
                later = time.monotonic() + RETRY_AFTER
                self.waiting += [Task(rest, later) for rest in remaining(job, [stack.seeds])]
            case kind, message:
                self._retire(worker)
                if kind == "error":
                    self.errors = {run.path: message for run in stack.runs} | self.errors

    def _retire(self, worker: Worker) -> None:
        del self.running[worker]
        worker.close()

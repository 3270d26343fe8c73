"""Which seeds train together, and what is left to do for them."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from fadapt.cores import available_cores
from fadapt.errors import InputError
from fadapt.experiment.folders import RunFolder
from fadapt.experiment.jobs import Job
from fadapt.experiment.locks import Busy, holding

CPU_STACK_SIZE = 10  # twice as many would be only 6 to 8% quicker a seed


@dataclass(frozen=True)
class Stack:
    """Seeds of one job that one process trains together."""

    job: Job
    seeds: tuple[int, ...]
    resumes: bool = False
    continues: Path | None = None
    """The folder of finished runs with a smaller budget that these go on from."""

    @property
    def runs(self) -> list[RunFolder]:
        return [self.job.run(seed) for seed in self.seeds]

    def needs(self, other: "Stack") -> bool:
        """Whether `other` trains the healthy phase of one of these seeds."""
        healthy = self.job.healthy
        return bool(
            healthy and healthy.folder == other.job.folder and {*self.seeds} & {*other.seeds}
        )

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Be the only writer of these runs, which are still as they were when this was planned."""
        with holding([run.path for run in self.runs]):
            if remaining(self.job, [self.seeds]) != [self]:
                raise Busy
            yield


def split(seeds: Sequence[int], workers: int, most: int) -> list[tuple[int, ...]]:
    """Even groups of at most `most` seeds, in a number that keeps all the workers busy."""
    count = min(len(seeds), workers * math.ceil(len(seeds) / (most * workers)))
    cuts = [math.ceil(i * len(seeds) / count) for i in range(count + 1)]
    return [tuple(seeds[cuts[i] : cuts[i + 1]]) for i in range(count)]


def count_workers(job: Job, gpu: bool) -> int:
    return job.options.workers or (1 if gpu else available_cores())


def plan(job: Job, workers: int, gpu: bool) -> list[Stack]:
    """Split all the seeds before leaving any out, so that a second try has the same stacks."""
    if size := 1 if job.twin else job.options.stack_size:  # each seed has a twin of its own
        return remaining(job, split(job.seeds, 1, size))
    return remaining(job, split(job.seeds, workers, len(job.seeds) if gpu else CPU_STACK_SIZE))


def remaining(job: Job, groups: Sequence[Sequence[int]]) -> list[Stack]:
    """Stacks for those seeds of `groups` that have not ended."""
    todo = {seed for group in groups for seed in group if not job.run(seed).summary()}
    stacks = []
    for seed in sorted(todo):
        if seed in todo and job.run(seed).checkpoint.exists():
            stacks.append(Stack(job, _companions(job, seed), resumes=True))
            todo -= {*stacks[-1].seeds}
    for group in groups:
        origins = defaultdict(list)
        for seed in sorted(todo.intersection(group)):
            origins[_continuable(job, seed)].append(seed)
        stacks += [Stack(job, tuple(seeds), continues=origin) for origin, seeds in origins.items()]
    return stacks


def _companions(job: Job, seed: int) -> tuple[int, ...]:
    """A stopped stack goes on with the same members, because rounding may depend on them."""
    members = job.run(seed).progress().get("stack", [])
    others = ((other, job.run(other)) for other in members if other != seed)
    return tuple(sorted([seed, *(other for other, run in others if _waits_with(run, members))]))


def _waits_with(run: RunFolder, members: list[int]) -> bool:
    saved = run.checkpoint.exists() or run.staged.exists()
    return saved and not run.summary() and run.progress().get("stack") == members


def shorter_runs(job: Job, seed: int) -> list[tuple[int, int, Path]]:
    """Steps, `eval.every` and parent folder of the seed's finished runs with a smaller budget."""
    found = []
    for folder in job.folder.parent.glob(job.folder.name.replace(job.digest, f"{job.lineage}*")):
        run = RunFolder.of(folder, seed)
        with suppress(InputError):  # damage to another run must not stop this one
            summary = run.summary()
            if (
                summary.get("status") == "finished"
                and summary["steps"] < job.steps
                and not run.damage()
            ):
                found.append((summary["steps"], summary["eval"]["every"], folder))
    return sorted(found, reverse=True)


def _continuable(job: Job, seed: int) -> Path | None:
    """The longest run that is exactly the beginning of this one, evaluations included."""
    runs = [] if job.depends_on_budget else shorter_runs(job, seed)
    return next((at for _, every, at in runs if job.eval_settings["every"] % every == 0), None)

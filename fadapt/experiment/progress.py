"""Telling the user what will be trained, and how far it has got."""

import io
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from tqdm import tqdm

from fadapt.experiment.stacks import Stack, shorter_runs

LOG_EVERY = 15.0  # seconds between lines, where the output is not a terminal


class Progress:
    """One bar for the sweep. A step counts for less in an algorithm that takes more of them."""

    def __init__(self, stacks: list[Stack], workers: int, say: Callable[[str], None]) -> None:
        self.say = say
        self.steps: dict[Path, int] = {}
        self.next_note: dict[Path, float] = {}
        self.awaited: set[Path] = set()
        runs = sum(len(stack.seeds) for stack in stacks)
        say(
            f"Training {count(runs, 'run')} in {count(len(stacks), 'stack')}, "
            f"{min(workers, len(stacks))} at a time."
        )
        for note in dict.fromkeys(note for stack in stacks for note in _notes(stack)):
            say(note)
        self.terminal = terminal = sys.stderr.isatty()
        self.bar = tqdm(
            total=sum(len(s.seeds) * s.job.learning_steps / s.job.default_steps for s in stacks),
            bar_format="{percentage:3.0f}% |{bar:30}| {elapsed} so far, {remaining} left",
            file=sys.stderr if terminal else io.StringIO(),
            mininterval=0.2 if terminal else LOG_EVERY,
            maxinterval=LOG_EVERY,
            miniters=0,
            smoothing=0,
            leave=False,
        )

    def update(self, stack: Stack, step: int) -> None:
        key, weight = stack.runs[0].path, len(stack.seeds) / stack.job.default_steps
        if key not in self.steps:  # steps taken earlier say nothing of today's speed
            self.bar.total -= weight * step
        gain = weight * (step - self.steps.get(key, step))
        if self.bar.update(max(min(gain, self.bar.total - self.bar.n), 0)) and not self.terminal:
            self.say(str(self.bar))
        self.steps[key] = step

    def pretrains(self, stack: Stack, done: int, total: int) -> None:
        """Its steps and then its updates are outside the budget, and so outside the bar."""
        key, now = stack.runs[0].path, time.monotonic()
        if now >= self.next_note.get(key, now):
            self.next_note[key] = now + LOG_EVERY
            self.say(f"Pre-training {stack.job.label}: {done:,} of {total:,}.")

    def waits(self, stack: Stack) -> None:
        if stack.job.folder not in self.awaited:
            self.awaited.add(stack.job.folder)
            self.say(f"Waiting for another process that is training {stack.job.label}.")

    def close(self) -> None:
        self.bar.close()


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def _notes(stack: Stack) -> Iterator[str]:
    job = stack.job
    if stack.resumes:
        yield f"Resuming {job.label}, seeds {', '.join(map(str, stack.seeds))}."
    elif stack.continues:
        yield f"Continuing {job.label} from the shorter runs in {stack.continues.name}."
    elif not job.twin and (shorter := shorter_runs(job, stack.seeds[0])):
        steps, every, _ = shorter[0]
        reason = (
            "what it learns depends on the budget"
            if job.depends_on_budget
            else f"it was evaluated at other steps (eval.every={every} would continue it)"
        )
        yield f"Not continuing the {steps:,}-step run of {job.label}: {reason}."

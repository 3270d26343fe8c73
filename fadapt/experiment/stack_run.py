"""Training one stack into its run folders."""

import math
import secrets
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import partial
from statistics import fmean
from typing import Any

from fadapt.agents import registry
from fadapt.agents.base import Agent
from fadapt.agents.checkpoint import Checkpoint
from fadapt.envs import make_env
from fadapt.errors import InputError
from fadapt.experiment import saving
from fadapt.experiment.code import Code
from fadapt.experiment.folders import RunFolder, available, rows_of
from fadapt.experiment.jobs import Job
from fadapt.experiment.stacks import Stack
from fadapt.experiment.usage import Usage
from fadapt.nn.device import choose_device
from fadapt.training.evaluation import evaluate
from fadapt.training.history import History, Row
from fadapt.training.loop import Trainer

REPORT_EVERY = 0.25  # seconds between looks at the memory, the clock and the request to stop
METRICS_EVERY = 5.0  # seconds, at least, between rewrites of metrics.csv

Send = Callable[..., None]


class Session(ABC):
    """One process's work on a stack. It keeps the run folders up to date while a `Trainer` runs."""

    def __init__(self, stack: Stack, origin: dict[str, Any], send: Send) -> None:
        self.job, self.seeds, self.runs = stack.job, stack.seeds, stack.runs
        self.origin, self.send = origin, send
        self.rows_sent = 0
        self.saved: list[RunFolder] = []
        """The folders whose checkpoints it goes on from."""
        earlier = {}
        if stack.resumes:
            self.saved, earlier = self.runs, self.runs[0].progress()
        elif stack.continues:
            self.saved = [RunFolder.of(stack.continues, seed) for seed in self.seeds]
            earlier = self.saved[0].summary()
            earlier["continued_from"] = earlier["steps"]
        self.usage, self.seconds_evaluating = Usage(earlier), 0.0
        self.members = earlier.get("stack", list(self.seeds))
        self.continued_from = earlier.get("continued_from")
        self.initial: list[float | None] = [None] * len(self.seeds)
        if not stack.resumes:
            for run in self.runs:
                run.staged.unlink(missing_ok=True)
            saving.settle(self.runs)

    @abstractmethod
    def run(self, stopped: Callable[[], bool]) -> None:
        """Work until done or `stopped()`."""

    def check_code(self, env: Any) -> None:
        job = self.job
        if Code.of(job.recipe, env, job.algo, job.plugins) != job.code:
            raise InputError("Its code or its model changed after the command began. Run it again.")

    def open(self) -> None:
        for seed in self.seeds:
            self.send("open", seed, begin(self.job, seed))
        self.usage.enter("train")

    def train(self, trainer: Trainer, stopped: Callable[[], bool]) -> bool:
        """Returns whether it got to the end. Either way, its checkpoint has been written."""
        every = self.job.options.save_every
        saved, written, rows = time.monotonic(), -math.inf, 0
        while not trainer.done:
            self._report(trainer)
            now = time.monotonic()
            if stopped():
                self._save(trainer)
                return False
            if now - saved >= every:
                self._save(trainer)
                saved = now = time.monotonic()
            elif now - written >= METRICS_EVERY and len(trainer.history.rows) > rows:
                with self.usage.timing("save"):
                    self.write_metrics(trainer.history.rows)
                written, rows = now, len(trainer.history.rows)
            until = min(now + REPORT_EVERY, saved + every)
            trainer.advance()
            while not trainer.done and time.monotonic() < until:
                trainer.advance()
        self._report(trainer)
        self._save(trainer)
        return True

    def _report(self, trainer: Trainer) -> None:
        self.usage.sample(trainer.agent.device)
        self.send("step", trainer.agent.step)
        if rows := trainer.history.rows[self.rows_sent :]:
            self.rows_sent += len(rows)
            self.send_rows(rows)

    def send_rows(self, rows: list[Row]) -> None:
        for seed in self.seeds:
            self.send("rows", seed, [available(row) for row in rows_of(rows, seed)])

    def write_metrics(self, rows: list[Row]) -> None:
        for seed, run in zip(self.seeds, self.runs, strict=True):
            run.write_metrics(rows_of(rows, seed))

    def _save(self, trainer: Trainer) -> None:
        self.seconds_evaluating = trainer.seconds_evaluating
        with self.usage.timing("save"):
            progress = {"stack": self.members} | self._costs()
            for run in self.runs:
                run.write_progress(progress)
            checkpoint = trainer.checkpoint()
            for member, initial in zip(checkpoint.members, self.initial, strict=True):
                member["initial_return"] = initial
            saving.commit(checkpoint, self.runs)
            self.write_metrics(trainer.history.rows)

    def _costs(self) -> dict[str, Any]:
        self.usage.sample(choose_device(self.job.options.device))
        costs = self.usage.record(self.seconds_evaluating, shared=len(self.members) > 1)
        return costs | {"continued_from": self.continued_from}

    def finish(self, history: History, **more: Any) -> None:
        costs = self._costs() | {"provenance": self.origin}
        for seed, initial in zip(self.seeds, self.initial, strict=True):
            results = {
                "error": history.failures.get(seed),
                "final_return": history.final_return.get(seed),
                "final_distance": _number(history.final_distance.get(seed, math.nan)),
                "final_falls": history.final_falls.get(seed),
                "initial_return": initial,
                "extra_steps": history.extra_steps,
                "stack_size": len(self.members),
            }
            self.send("close", seed, conclude(self.job, seed, results | more | costs))

    def measure_initial(self, trainer: Trainer) -> None:
        frozen = trainer.evaluate(self.job.evaluation.final_episodes).returns
        self.initial = [_number(fmean(returns)) for returns in frozen]


class StackRun(Session):
    """Learning on the job's own robots."""

    def run(self, stopped: Callable[[], bool]) -> None:
        job, agent = self.job, new_agent(self.job, self.seeds, self.job.options.device)
        if job.parts and not self.saved:
            hand_over(job, agent)
        trainer = Trainer(agent, job.make_env, job.steps, job.evaluation, job.copies)
        trainer.on_pretraining = self._report_pretraining
        self.check_code(trainer.source.first)
        if self.saved:
            checkpoint = saving.read_stack([run.checkpoint for run in self.saved], self.seeds)
            trainer.restore(checkpoint)
            self.initial = [member["initial_return"] for member in checkpoint.members]
        self.open()
        if not trainer.started:
            trainer.advance()
            if job.parts:
                self.measure_initial(trainer)
        if self.train(trainer, stopped):
            self.finish(trainer.history)
            trainer.close()

    def _report_pretraining(self, done: int, total: int) -> None:
        if 100 * done // total > 100 * (done - 1) // total:
            self.send("pretraining", done, total)


def new_agent(job: Job, seeds: tuple[int, ...], device: str) -> Agent:
    for file in job.plugins:
        registry.import_plugin(file)
    kind = registry.agent_class(job.algo)
    return kind(job.make_env, seeds, copies=job.copies, device=device, **job.algo_settings)


def hand_over(job: Job, agent: Agent) -> None:
    agent.inherit(_earlier_phase(job, agent.seeds), job.parts)


def _earlier_phase(job: Job, seeds: Sequence[int]) -> Checkpoint:
    if job.checkpoint:
        job.checkpoint.check_unchanged()
    return saving.read_stack([job.source(seed) for seed in seeds], seeds)


def begin(job: Job, seed: int) -> dict[str, Any]:
    """The run's config. It is written once, so the W&B id in it survives a restart."""
    run = job.run(seed)
    if not run.config():
        config: dict[str, Any] = job.config() | {"seed": seed, "run": job.identity(seed)}
        config["wandb"]["id"] = secrets.token_hex(6)
        run.write_config(config)
    return run.config()


def conclude(job: Job, seed: int, results: dict[str, Any]) -> dict[str, Any]:
    summary = job.identity(seed) | {"status": "failed" if results["error"] else "finished"}
    summary |= dict.fromkeys(["error", "final_return", "final_distance", "final_falls"])
    summary |= {"initial_return": None, "healthy_return": _healthy_return(job, seed)}
    summary |= {"extra_steps": 0, "simulated_steps": 0, "twin": None} | results
    job.run(seed).write_summary(summary)
    return summary


def _healthy_return(job: Job, seed: int) -> float | None:
    """What the policy earned on the healthy robot, whatever it was trained on."""
    if job.healthy:
        if (run := job.healthy.run(seed)).status != "finished":
            return None
        if job.healthy.fault == "none":
            return run.summary()["final_return"]
        if run.damage():
            return None
    elif not job.checkpoint:
        return None
    try:
        earlier = _earlier_phase(job, (seed,))
    except (InputError, OSError):  # It has gone or changed since, which must not cost this run.
        return None
    agent = registry.agent_class(job.algo).from_checkpoint(earlier, "cpu")
    robot, config = partial(make_env, **job.recipe["env"]), job.evaluation
    result = evaluate(agent, robot, config.final_episodes, config.first_seed)
    return _number(fmean(result.returns[0]))


def _number(value: float) -> float | None:
    return value if math.isfinite(value) else None

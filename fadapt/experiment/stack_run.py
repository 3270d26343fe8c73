"""Training one stack into its run folders."""

import math
import secrets
import time
from collections.abc import Callable
from functools import partial
from statistics import fmean
from typing import Any

from fadapt.agents import registry
from fadapt.agents.base import Agent, load
from fadapt.envs import make_env
from fadapt.errors import InputError
from fadapt.experiment import saving
from fadapt.experiment.code import Code
from fadapt.experiment.folders import RunFolder, available, rows_of
from fadapt.experiment.jobs import Job
from fadapt.experiment.stacks import Stack
from fadapt.experiment.usage import Usage
from fadapt.training.evaluation import evaluate
from fadapt.training.loop import Trainer

REPORT_EVERY = 0.25  # seconds between looks at the memory, the clock and the request to stop
METRICS_EVERY = 5.0  # seconds, at least, between rewrites of metrics.csv

Send = Callable[..., None]


class StackRun:
    """A `Trainer` that keeps its run folders up to date."""

    def __init__(self, stack: Stack, origin: dict[str, Any], send: Send) -> None:
        self.job, self.seeds, self.runs = job, seeds, runs = stack.job, stack.seeds, stack.runs
        self.origin, self.send = origin, send
        self.rows_sent = 0
        if stack.resumes:
            saved, earlier = runs, runs[0].progress()
        elif stack.continues:
            saved = [RunFolder.of(stack.continues, seed) for seed in seeds]
            earlier = saved[0].summary() | {"continued_from": saved[0].summary()["steps"]}
        else:
            saved, earlier = [], {}
        self.usage = Usage(earlier)
        self.members = earlier.get("stack", list(seeds))
        self.continued_from = earlier.get("continued_from")

        if not stack.resumes:
            for run in runs:
                run.staged.unlink(missing_ok=True)
            saving.settle(runs)
        self.agent = agent = new_agent(job, seeds, job.options.device)
        if job.parts and not saved:
            hand_over(job, agent)
        self.trainer = Trainer(agent, job.make_env, job.steps, job.evaluation, job.copies)
        self.trainer.on_pretraining = self._report_pretraining
        if Code.of(job.recipe, self.trainer.source.first, job.algo, job.plugins) != job.code:
            raise InputError("Its code or its model changed after the command began. Run it again.")
        self.initial: list[float | None] = [None] * len(seeds)
        if saved:
            checkpoint = saving.read_stack([run.checkpoint for run in saved], seeds)
            self.trainer.restore(checkpoint)
            self.initial = [member["initial_return"] for member in checkpoint.members]
        for seed in seeds:
            send("open", seed, begin(job, seed))

    def run(self, stopped: Callable[[], bool]) -> None:
        trainer, job = self.trainer, self.job
        self.usage.enter("train")
        if not trainer.started:
            trainer.advance()
            if job.parts:
                frozen = trainer.evaluate(job.evaluation.final_episodes).returns
                self.initial = [_number(fmean(returns)) for returns in frozen]
        saved, written, rows = time.monotonic(), -math.inf, 0
        while not trainer.done:
            self._report()
            now = time.monotonic()
            if stopped():
                self._save()
                return
            if now - saved >= job.options.save_every:
                self._save()
                saved = now = time.monotonic()
            elif now - written >= METRICS_EVERY and len(trainer.history.rows) > rows:
                with self.usage.timing("save"):
                    self._write_metrics()
                written, rows = now, len(trainer.history.rows)
            until = min(now + REPORT_EVERY, saved + job.options.save_every)
            trainer.advance()
            while not trainer.done and time.monotonic() < until:
                trainer.advance()
        self._report()
        self._save()
        self._finish()
        trainer.close()

    def _report(self) -> None:
        self.usage.sample(self.agent.device)
        self.send("step", self.agent.step)
        if rows := self.trainer.history.rows[self.rows_sent :]:
            self.rows_sent += len(rows)
            for seed in self.seeds:
                self.send("rows", seed, [available(row) for row in rows_of(rows, seed)])

    def _report_pretraining(self, done: int, total: int) -> None:
        if 100 * done // total > 100 * (done - 1) // total:
            self.send("pretraining", done, total)

    def _costs(self) -> dict[str, Any]:
        self.usage.sample(self.agent.device)
        costs = self.usage.record(self.trainer.seconds_evaluating, shared=len(self.members) > 1)
        return costs | {"continued_from": self.continued_from}

    def _write_metrics(self) -> None:
        for seed, run in zip(self.seeds, self.runs, strict=True):
            run.write_metrics(rows_of(self.trainer.history.rows, seed))

    def _save(self) -> None:
        with self.usage.timing("save"):
            progress = {"stack": self.members} | self._costs()
            for run in self.runs:
                run.write_progress(progress)
            checkpoint = self.trainer.checkpoint()
            for member, initial in zip(checkpoint.members, self.initial, strict=True):
                member["initial_return"] = initial
            saving.commit(checkpoint, self.runs)
            self._write_metrics()

    def _finish(self) -> None:
        history, costs = self.trainer.history, self._costs()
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
            summary = conclude(self.job, seed, results | costs | {"provenance": self.origin})
            self.send("close", seed, summary)


def new_agent(job: Job, seeds: tuple[int, ...], device: str) -> Agent:
    for file in job.plugins:
        registry.import_plugin(file)
    kind = registry.agent_class(job.algo)
    return kind(job.make_env, seeds, copies=job.copies, device=device, **job.algo_settings)


def hand_over(job: Job, agent: Agent) -> None:
    if job.checkpoint:
        job.checkpoint.check_unchanged()
    agent.inherit(saving.read_stack([job.source(s) for s in agent.seeds], agent.seeds), job.parts)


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
    summary |= {"extra_steps": 0} | results
    job.run(seed).write_summary(summary)
    return summary


def _healthy_return(job: Job, seed: int) -> float | None:
    """What the policy earned on the healthy robot, whatever it was trained on."""
    if not job.healthy or (run := job.healthy.run(seed)).status != "finished":
        return None
    if job.healthy.fault == "none":
        return run.summary()["final_return"]
    if run.damage():
        return None
    robot, config = partial(make_env, **job.recipe["env"]), job.evaluation
    result = evaluate(load(run.path, "cpu"), robot, config.final_episodes, config.first_seed)
    return _number(fmean(result.returns[0]))


def _number(value: float) -> float | None:
    return value if math.isfinite(value) else None

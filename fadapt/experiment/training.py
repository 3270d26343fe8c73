"""Training one stack into its run folders. All of this runs in a worker process."""

import math
import secrets
import time
from collections.abc import Callable
from dataclasses import replace
from statistics import fmean
from typing import Any

import torch

from fadapt.agents import registry
from fadapt.agents.base import Agent
from fadapt.envs.vector.source import Source
from fadapt.errors import InputError
from fadapt.experiment import modules, saving
from fadapt.experiment.code import Code
from fadapt.experiment.folders import RunFolder, available, rows_of
from fadapt.experiment.jobs import Job
from fadapt.experiment.stacks import Stack, count_workers, plan
from fadapt.experiment.usage import Usage, provenance
from fadapt.nn.device import choose_device
from fadapt.training.limits import checked_copies
from fadapt.training.loop import Trainer

REPORT_EVERY = 0.25  # seconds between looks at the memory, the clock and the request to stop
METRICS_EVERY = 5.0  # seconds, at least, between rewrites of metrics.csv

Send = Callable[..., None]


def survey(jobs: list[Job]) -> dict[str, dict[str, Any]]:
    """The checks that need torch. Returns the provenance that goes with each `device` setting."""
    for job in jobs:
        modules.pin(job.code.sources)
    for job in jobs:
        gpu = choose_device(job.options.device).type == "cuda"
        workers = count_workers(job, gpu)
        at_once = sum(len(stack.seeds) for stack in plan(job, workers, gpu)[:workers])
        agent = _new_agent(replace(job, copies=1), job.seeds[:1], "cpu")
        checked_copies(job.copies, agent, Source(job.make_env), job.steps, at_once)
        for seed in job.seeds if job.checkpoint else ():
            _hand_over(job, _new_agent(job, (seed,), "cpu"))
    return {name: provenance(choose_device(name)) for name in {j.options.device for j in jobs}}


def train(stack: Stack, origin: dict[str, Any], send: Send, stopped: Callable[[], bool]) -> None:
    """Train until done or `stopped()`. `send(event, *details)` reports along the way."""
    torch.set_num_threads(1)  # more would change the rounding, and other stacks have the cores
    modules.pin(stack.job.code.sources)
    with stack.locked():
        if stack.resumes:
            saving.settle(stack.runs)
        seeds = tuple(seed for seed in stack.seeds if _can_start(stack, seed, origin, send))
        if seeds:
            StackRun(replace(stack, seeds=seeds), origin, send).run(stopped)


def _can_start(stack: Stack, seed: int, origin: dict[str, Any], send: Send) -> bool:
    """If not, the cause is reported, and the other seeds go on without this one."""
    job, obstacle = stack.job, None
    if stack.resumes:
        obstacle = job.run(seed).damage()
    elif job.healthy and not stack.continues:
        healthy = job.healthy.run(seed)
        if healthy.status == "failed":
            cause = f"its healthy phase failed: {healthy.summary()['error']}"
            _begin(job, seed)
            _conclude(job, seed, {"error": cause, "provenance": origin})
            return False
        finished = healthy.status == "finished"
        obstacle = healthy.damage() if finished else "Its healthy phase did not finish."
    if obstacle:
        send("left", seed, obstacle)
    return not obstacle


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
        self.agent = agent = _new_agent(job, seeds, job.options.device)
        if job.parts and not saved:
            _hand_over(job, agent)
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
            send("open", seed, _begin(job, seed))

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
            summary = _conclude(self.job, seed, results | costs | {"provenance": self.origin})
            self.send("close", seed, summary)


def _new_agent(job: Job, seeds: tuple[int, ...], device: str) -> Agent:
    for file in job.plugins:
        registry.import_plugin(file)
    kind = registry.agent_class(job.algo)
    return kind(job.make_env, seeds, copies=job.copies, device=device, **job.algo_settings)


def _hand_over(job: Job, agent: Agent) -> None:
    if job.checkpoint:
        job.checkpoint.check_unchanged()
    agent.inherit(saving.read_stack([job.source(s) for s in agent.seeds], agent.seeds), job.parts)


def _begin(job: Job, seed: int) -> dict[str, Any]:
    """The run's config. It is written once, so the W&B id in it survives a restart."""
    run = job.run(seed)
    if not run.config():
        config: dict[str, Any] = job.config() | {"seed": seed, "run": job.identity(seed)}
        config["wandb"]["id"] = secrets.token_hex(6)
        run.write_config(config)
    return run.config()


def _conclude(job: Job, seed: int, results: dict[str, Any]) -> dict[str, Any]:
    healthy = job.healthy.run(seed).summary() if job.healthy else {}
    summary = job.identity(seed) | {"status": "failed" if results["error"] else "finished"}
    summary |= dict.fromkeys(["error", "final_return", "final_distance", "final_falls"])
    summary |= {"initial_return": None, "healthy_return": healthy.get("final_return")}
    summary |= {"extra_steps": 0} | results
    job.run(seed).write_summary(summary)
    return summary


def _number(value: float) -> float | None:
    return value if math.isfinite(value) else None

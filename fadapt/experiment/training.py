"""What a worker process does: it checks jobs, or trains one stack."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import torch

from fadapt.envs.vector.source import Source
from fadapt.experiment import modules, saving
from fadapt.experiment.jobs import Job
from fadapt.experiment.stack_run import Send, StackRun, begin, conclude, hand_over, new_agent
from fadapt.experiment.stacks import Stack, count_workers, plan
from fadapt.experiment.twin_run import TwinRun, check_twin
from fadapt.experiment.usage import provenance
from fadapt.nn.device import choose_device
from fadapt.training.limits import checked_copies


def survey(jobs: list[Job]) -> dict[str, dict[str, Any]]:
    """The checks that need torch. Returns the provenance that goes with each `device` setting."""
    for job in jobs:
        modules.pin(job.code.sources)
    for job in jobs:
        gpu = choose_device(job.options.device).type == "cuda"
        workers = count_workers(job, gpu)
        at_once = sum(len(stack.seeds) for stack in plan(job, workers, gpu)[:workers])
        agent = new_agent(replace(job, copies=1), job.seeds[:1], "cpu")
        checked_copies(job.copies, agent, Source(job.make_env), job.steps, at_once)
        if job.twin:
            check_twin(job)
            checked_copies(job.twin.copies, agent, Source(job.make_env), job.twin.steps, at_once)
        for seed in job.seeds if job.checkpoint else ():
            hand_over(job, new_agent(job, (seed,), "cpu"))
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
            session = TwinRun if stack.job.twin else StackRun
            session(replace(stack, seeds=seeds), origin, send).run(stopped)


def _can_start(stack: Stack, seed: int, origin: dict[str, Any], send: Send) -> bool:
    """If not, the cause is reported, and the other seeds go on without this one."""
    job, obstacle = stack.job, None
    if stack.resumes:
        obstacle = job.run(seed).damage()
    needs_source = bool(job.twin) or not (stack.resumes or stack.continues)
    if job.healthy and needs_source and not obstacle:
        healthy = job.healthy.run(seed)
        if healthy.status == "failed":
            cause = f"its healthy phase failed: {healthy.summary()['error']}"
            begin(job, seed)
            conclude(job, seed, {"error": cause, "provenance": origin})
            return False
        finished = healthy.status == "finished"
        obstacle = healthy.damage() if finished else "Its healthy phase did not finish."
    if obstacle:
        send("left", seed, obstacle)
    return not obstacle

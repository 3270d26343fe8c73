"""The table that a command ends with, and its list of failures."""

import os
from collections import defaultdict
from statistics import fmean, stdev
from typing import Any

from fadapt.experiment.jobs import Job
from fadapt.experiment.sweep import Errors


def table(jobs: list[Job]) -> str:
    """One line for each job, over its finished seeds. Columns that say nothing are left out."""
    rows = [_row(job) for job in jobs]
    columns = [[name, *(row[name] for row in rows)] for name in rows[0]]
    columns = [column for column in columns if any(column[1:])]
    padded = [[cell.ljust(max(map(len, column))) for cell in column] for column in columns]
    return "\n".join("  ".join(line).rstrip() for line in zip(*padded, strict=True))


def _row(job: Job) -> dict[str, str]:
    summaries = [job.run(seed).summary() for seed in job.seeds]
    finished = [summary for summary in summaries if summary.get("status") == "finished"]
    return {
        "env": job.env,
        "fault": job.fault,
        "algo": job.algo,
        "transfer": job.transfer if job.parts else "",
        "adapt": "twin" if job.twin else "",
        "steps": f"{job.steps:,}",
        "simulated": _simulated(finished) if job.twin else "",
        "copies": f"{job.copies:,}" if job.copies > 1 else "",
        "finished": f"{len(finished)}/{len(summaries)}",
        "return at step 0": _spread(finished, "initial_return"),
        "final return (mean ± sd)": _spread(finished, "final_return"),
        "folder": min(os.path.relpath(job.folder), str(job.folder), key=len),
    }


def _simulated(summaries: list[dict[str, Any]]) -> str:
    """A seed takes none if no twin explains its log."""
    steps = sorted(summary["simulated_steps"] for summary in summaries)
    return " to ".join(f"{number:,}" for number in dict.fromkeys(steps[:1] + steps[-1:]))


def verdicts(jobs: list[Job]) -> list[str]:
    """What each twin found, and which policy it handed back."""
    return [
        f"{job.label} seed={seed} ({job.folder.name}): {twin['verdict']}"
        for job in jobs
        for seed in job.seeds
        if job.twin and (twin := job.run(seed).summary().get("twin"))
    ]


def _spread(summaries: list[dict[str, Any]], key: str) -> str:
    values = [summary[key] for summary in summaries if summary.get(key) is not None]
    if not values:
        return ""
    return f"{fmean(values):.2f}" + (f" ± {stdev(values):.2f}" if len(values) > 1 else "")


def failures(jobs: list[Job], errors: Errors, otherwise: str) -> list[str]:
    """A line for each cause in each job. `otherwise` is the cause where none is known."""
    lines = []
    for job in jobs:
        seeds = defaultdict(list)
        for seed in job.seeds:
            run = job.run(seed)
            if run.status == "failed":
                seeds["FAILED", run.summary()["error"]].append(str(seed))
            elif run.status == "unfinished":
                seeds["UNFINISHED", errors.get(run.path, otherwise)].append(str(seed))
        lines += [
            f"{state} {job.label} seed={','.join(members)} ({job.folder.name}): {cause}"
            for (state, cause), members in seeds.items()
        ]
    return lines

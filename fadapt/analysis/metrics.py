"""The numbers measured on each seed. NaN means not known; an infinite time means never."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from fadapt.analysis import statistics
from fadapt.analysis.baselines import Baseline
from fadapt.analysis.cells import Cell, group
from fadapt.analysis.runs import Curve, Run

TAIL = 0.2  # The asymptote is the mean over this last part of the budget...
NEAR = 0.05  # ...and is reached within this part of its distance from idle.
HOLD = 3  # Evaluations in a row for which a level must be held.

NAMES = (
    "final_return",
    "final_distance",
    "final_falls",
    "score",
    "frozen_return",
    "frozen_score",
    "frozen_falls",
    "healthy_return",
    "retention",
    "frozen_retention",
    "learner_loss",
    "asymptote",
    "steps_to_asymptote",
    "seconds_to_asymptote",
    "steps_to_score",
    "drop",
    "jump_start",
    "regret",
    "steps_to_recover",
    "seconds_to_recover",
    "simulated_steps",
    "hours_per_million_steps",
)


class Before(NamedTuple):
    """The return before the fault, on the final episodes and on the curve's."""

    final: float
    along: float


def asymptote(curve: Curve) -> float:
    return float(curve.returns[curve.steps >= (1 - TAIL) * curve.steps[-1]].mean())


def steps_to(level: float, steps: np.ndarray, returns: np.ndarray) -> float:
    """Steps from the first evaluation to the first at `level` that the next ones hold.

    A run that has lost the level again by its end never reached it.
    """
    if np.isnan(level):
        return np.nan
    if (returns[-HOLD:] < level).all():
        return np.inf
    reached = np.append(returns >= level, [True] * (HOLD - 1))
    held = np.convolve(reached, np.ones(HOLD), "valid") == HOLD
    return float(steps[held.argmax()] - steps[0]) if held.any() else np.inf


def time_average(steps: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The area under each curve of `values`, divided by its length."""
    if len(steps) == 1:
        return values[..., 0]
    return np.trapezoid(values, steps) / (steps[-1] - steps[0])


def from_scratch(cells: Sequence[Cell]) -> dict[Cell, Cell]:
    """For each transfer, the same learner from scratch on the same task and episodes."""
    partners = {}
    for family in group(cells, lambda c: (c.robot, c.fault, c.learner, c.episodes(False))).values():
        scratch = [cell for cell in family if cell["transfer"] == "none" and len(cell.curves[0])]
        for cell in family:
            if scratch and cell["transfer"] != "none":
                partners[cell] = min(scratch, key=partial(_unlikeness, cell))
    return partners


def _unlikeness(cell: Cell, other: Cell) -> tuple[bool, bool, int]:
    """Least for as many copies, and then for the nearest budget that is no shorter."""
    longer = other["steps"] - cell["steps"]
    return other["copies"] != cell["copies"], longer < 0, abs(longer)


def measure(cells: Sequence[Cell], every: Sequence[Cell], threshold: float) -> None:
    """Fill in `values` of `cells`. Their healthy and from-scratch runs are sought in `every`."""
    scratch = from_scratch([*every, *cells])
    healthy = group((c for c in every if c.healthy), lambda c: (c.robot, c.learner))
    for cell in cells:
        partners = healthy.get((cell.robot, cell.learner), [])
        cold = scratch[cell].curves[1][:, 0].mean() if cell in scratch else np.nan
        rows = [
            _measure_run(cell, run, _before(cell, run, partners), cold, threshold)
            for run in cell.runs
        ]
        cell.values = {name: np.array([row.get(name, np.nan) for row in rows]) for name in NAMES}
        # A seed that failed reached nothing, and counts wherever its siblings are measured.
        failed = np.array([run.status == "failed" for run in cell.runs])
        for name, values in cell.values.items():
            hopeless = (
                name.endswith("_to_recover") and not cell.healthy and not cell.count("finished")
            )
            if hopeless or ("_to_" in name and not np.isnan(values).all()):
                values[failed] = np.inf


def _before(cell: Cell, run: Run, partners: Sequence[Cell]) -> Before:
    """What this seed's healthy phase earned, or the same method on the healthy robot."""
    if cell.healthy and cell["transfer"] == "none":
        return Before(np.nan, np.nan)
    finished = [(c, r) for c in partners for r in c.runs if r.status == "finished"]
    if cell["transfer"] != "none":
        final = run.number("healthy_return")
        sources = [(c, r) for c, r in finished if r.number("final_return") == final]
    else:
        wanted = cell.method, cell.episodes(True)
        alike = [(c, r) for c, r in finished if (c.method, c.episodes(True)) == wanted]
        sources = [(c, r) for c, r in alike if r.facts["seed"] == run.facts["seed"]] or alike
        final = statistics.mean([r.number("final_return") for _, r in sources]).value
    episodes = cell.episodes(False)
    ends = [r.curve.returns[-1] for c, r in sources if r.curve and c.episodes(False) == episodes]
    if ends:
        return Before(final, float(np.mean(ends)))
    # With no healthy curve, the return is carried over to the curve's episodes.
    scale = np.nan_to_num(cell.healthy_along.span / cell.healthy_final.span, nan=1)
    return Before(final, cell.healthy_along.idle + (final - cell.healthy_final.idle) * scale)


def _measure_run(
    cell: Cell, run: Run, before: Before, cold: float, threshold: float
) -> dict[str, float]:
    if run.status != "finished":
        return {}
    final, healthy = run.number("final_return"), before.final
    starts_frozen = cell.keeps_policy and not cell.scheduled
    frozen = run.number("initial_return") if starts_frozen else np.nan
    gain = healthy - cell.healthy_final.idle
    gain = gain if gain > 0 else np.nan
    seconds = run.number("seconds.train") / (run.number("stack_size") or 1)
    simulated = run.facts.get("simulated_steps", 0)
    hours_per_step = seconds / 3600 / (cell["steps_taken"] + simulated)
    # A twin is diagnosed and fitted while it is set up, and the robot waits for that too.
    waited = seconds + (run.number("seconds.setup") if cell.in_twin else 0)
    seconds_per_step = waited / cell["steps_taken"]
    row = {
        "final_return": final,
        "final_distance": run.number("final_distance"),
        "final_falls": run.number("final_falls"),
        "score": cell.final.score(final),
        "frozen_return": frozen,
        "frozen_score": cell.final.score(frozen),
        "healthy_return": healthy,
        "retention": (final - cell.healthy_final.idle) / gain,
        "frozen_retention": (frozen - cell.healthy_final.idle) / gain,
        "learner_loss": cell.final.best - final,
        "drop": healthy - frozen,
        "simulated_steps": simulated if cell.in_twin else np.nan,
        "hours_per_million_steps": hours_per_step * 1e6,
    }
    if run.curve is None:
        return row
    steps, returns, _, falls = run.curve
    level = returns[-1] if cell.in_twin else asymptote(run.curve)  # It has only one new policy.
    floor = returns[0] if np.isnan(cell.along.idle) else cell.along.idle
    # A seed that ends no better than idle would otherwise look like the fastest learner.
    near = np.inf if level <= cell.along.idle else level - NEAR * abs(level - floor)
    settled = steps_to(near, steps, returns)
    row |= {"asymptote": level, "jump_start": returns[0] - cold}
    row["frozen_falls"] = falls[0] if starts_frozen else np.nan
    if not cell.scheduled:
        row |= {
            "steps_to_asymptote": settled,
            "seconds_to_asymptote": settled * seconds_per_step,
            "steps_to_score": steps_to(
                cell.along.idle + threshold * cell.along.span, steps, returns
            ),
        }
    row |= {} if cell.healthy else _recovery(cell, run.curve, before.along, threshold)
    return row | {"seconds_to_recover": row.get("steps_to_recover", np.nan) * seconds_per_step}


def _recovery(cell: Cell, curve: Curve, before: float, threshold: float) -> dict[str, float]:
    """What happens from the fault onwards, against the return before it."""
    steps, returns, severity, _ = curve
    row, onset, full = {}, 0, 0
    if cell.scheduled:
        if not (severity > 0).any():
            return {}
        onset = int((severity > 0).argmax())
        full = int(severity.argmax()) if (np.diff(severity) >= 0).all() else onset
        if onset:
            before = returns[onset - 1]
            row["drop"] = before - returns[full]
    level = _recovered(cell.healthy_along, cell.along, before, threshold)
    return row | {
        "regret": float(before - time_average(steps[onset:], returns[onset:])),
        "steps_to_recover": steps_to(level, steps[full:], returns[full:]),
    }


def _recovered(healthy: Baseline, broken: Baseline, before: float, threshold: float) -> float:
    """The return that counts as recovered. A fault that makes idling worse does not lower it."""
    gain = before - healthy.idle
    if gain <= 0:
        return np.inf  # A policy that was no better than idle has nothing to get back to.
    if np.isnan(healthy.span) or (np.isnan(broken.span) and not np.isnan(broken.idle)):
        return healthy.idle + threshold * gain
    shortfall = 1 - threshold * gain / healthy.span
    return broken.best - shortfall * np.minimum(broken.span, healthy.span)

"""Tables that set methods against each other, always on the same tasks and episodes."""

from collections.abc import Collection, Sequence
from itertools import combinations, permutations

import numpy as np
import pandas as pd

from fadapt.analysis import statistics
from fadapt.analysis.cells import Cell, group, method_position
from fadapt.analysis.metrics import from_scratch, time_average
from fadapt.analysis.statistics import Estimate, iqm, mean
from fadapt.analysis.tables import frame

ALL_PAIRS_UP_TO = 8  # Among more methods than this, only the leader meets each of the others.

Pairs = Collection[tuple[str, str, str]]
"""The user's choice of whom to compare: a robot, a method and its rival. Empty leaves it to us."""


def _arena(cell: Cell) -> tuple[str, bool, str, range]:
    """Equal for cells whose final results may be summarised together."""
    return cell.robot, cell.healthy, cell.fault_kind, cell.episodes(True)


def _suites(cells: Sequence[Cell]) -> list[list[Cell]]:
    """For each method on each robot, its cells on each kind of fault, and the healthy one."""
    concluded = [cell for cell in cells if cell.concluded]
    suites = group(concluded, lambda cell: (cell.method, _arena(cell))).values()
    robots = list(dict.fromkeys(cell.robot for cell in cells))
    return sorted(
        suites,
        key=lambda s: (robots.index(s[0].robot), _arena(s[0])[1:3], method_position(s[0])),
    )


def overall(cells: Sequence[Cell]) -> pd.DataFrame:
    def across(suite: list[Cell], name: str) -> Estimate:
        tasks = [cell.by_seed(name) for cell in suite]
        return iqm(tasks) if all(tasks) else Estimate()

    return frame(
        {
            "robot": suite[0].robot,
            "faults": "; ".join(cell.fault for cell in suite),
            "method": suite[0].method,
            "steps": suite[0]["steps"],
            "tasks": len(suite),
            "seeds": min(cell.count("finished") for cell in suite),
            "failed": sum(cell.count("failed") for cell in suite),
            "score": across(suite, "score"),
            "frozen_score": across(suite, "frozen_score").value,
            "retention": across(suite, "retention"),
        }
        for suite in _suites(cells)
    )


def _pairs(
    rivals: Sequence[Cell], strengths: Sequence[float], chosen: Pairs
) -> list[tuple[int, int]]:
    if chosen:
        every = permutations(enumerate(rivals), 2)
        return [(i, j) for (i, a), (j, b) in every if (a.robot, a.method, b.method) in chosen]
    if len(strengths) <= ALL_PAIRS_UP_TO:
        return list(combinations(range(len(strengths)), 2))
    leader = int(np.argmax(strengths))
    return [(leader, other) for other in range(len(strengths)) if other != leader]


def _strength(cell: Cell) -> float:
    """The mean score, which unlike the return compares across faults. Without one, the return."""
    name = "final_return" if np.isnan(cell.final.span) else "score"
    return mean(cell.values[name]).value if cell.count("finished") else -np.inf


def improvement(cells: Sequence[Cell], chosen: Pairs) -> pd.DataFrame:
    rows = []
    leagues = group(_suites(cells), lambda s: ("" if chosen else s[0].regime, _arena(s[0])))
    for rivals in leagues.values():
        strengths = [float(np.mean([_strength(cell) for cell in suite])) for suite in rivals]
        for i, j in _pairs([suite[0] for suite in rivals], strengths, chosen):
            shared = [(a, b) for a in rivals[i] for b in rivals[j] if a.fault == b.fault]
            if not shared:
                continue
            returns = [(_outcomes(a), _outcomes(b)) for a, b in shared]
            rows.append(
                {
                    "robot": rivals[i][0].robot,
                    "faults": "; ".join(a.fault for a, _ in shared),
                    "method": rivals[i][0].method,
                    "versus": rivals[j][0].method,
                    "seeds": min(cell.count("finished") for pair in shared for cell in pair),
                    "probability": statistics.probability_of_improvement(returns),
                }
            )
    return frame(rows)


def _outcomes(cell: Cell) -> dict[int, float]:
    """Final returns, with each failed seed below every finished one."""
    failed = {run.facts["seed"]: -1e300 for run in cell.runs if run.status == "failed"}
    return cell.by_seed("final_return") | failed


def _common_steps(first: Cell, second: Cell) -> np.ndarray:
    """The evaluation points of the one evaluated less often, as far as both ran."""
    end = min(first["steps"], second["steps"])
    return min((cell.curves[0][cell.curves[0] <= end] for cell in (first, second)), key=len)


def t_test_points(cells: Sequence[Cell], chosen: Pairs) -> pd.DataFrame:
    tested = [cell for cell in cells if len(cell.curves[1]) > 1]
    leagues = group(
        tested, lambda c: (c.robot, c.fault, "" if chosen else c.regime, c.episodes(False))
    )
    contests = [
        (rivals[i], rivals[j])
        for rivals in leagues.values()
        for i, j in _pairs(rivals, [_strength(cell) for cell in rivals], chosen)
    ]
    if not chosen:
        met = set(map(frozenset, contests))
        partners = from_scratch(cells).items()
        contests += [pair for pair in partners if {*pair} <= {*tested} and {*pair} not in met]

    parts = []
    for first, second in contests:
        steps = _common_steps(first, second)
        if len(steps) < 2:
            continue  # One had stopped before the other was evaluated after any training.
        test = statistics.welch(first.returns_at(steps), second.returns_at(steps))
        columns = {
            "versus": second.method,
            "step": steps.astype(int),
            "difference": test.difference,
            "t": test.t,
            "p": test.p,
            "adjusted_p": statistics.bonferroni(test.p),
        }
        parts.append(pd.DataFrame(first.names | columns))
    return pd.concat(parts, ignore_index=True) if parts else pd.DataFrame()


def t_tests(points: pd.DataFrame) -> pd.DataFrame:
    if points.empty:
        return points
    significant = points["adjusted_p"] < 0.05
    marked = points.assign(
        ahead=significant & (points["difference"] > 0),
        behind=significant & (points["difference"] < 0),
    )
    pairs = marked.groupby(["robot", "fault", "method", "versus"], sort=False)
    return pairs.agg(
        points=("step", "size"),
        last_step=("step", "max"),
        ahead=("ahead", "sum"),
        behind=("behind", "sum"),
        smallest_adjusted_p=("adjusted_p", "min"),
    ).reset_index()


def transfer(cells: Sequence[Cell]) -> pd.DataFrame:
    def gain(first: np.ndarray, second: np.ndarray) -> Estimate:
        return Estimate(*map(float, statistics.welch(first, second)[:3]))

    rows, partners = [], from_scratch(cells)
    for cell in cells:
        if cell not in partners or not len(cell.curves[0]):
            continue
        partner = partners[cell]
        steps = _common_steps(cell, partner)
        warm, cold = cell.returns_at(steps), partner.returns_at(steps)
        area, last = Estimate(), Estimate()
        if len(steps) > 1:
            area = gain(time_average(steps, warm), time_average(steps, cold))
            last = gain(warm[:, -1], cold[:, -1])
        rows.append(
            cell.names
            | {
                "versus": partner.method,
                "seeds": len(warm),
                "versus_seeds": len(cold),
                "last_step": int(steps[-1]),
                "jump_start": gain(warm[:, 0], cold[:, 0]),
                "mean_gain": area,
                "gain_at_end": last,
            }
        )
    return frame(rows)

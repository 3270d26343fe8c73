"""How often a diagnosis names the fault and its joint, as a confusion matrix.

    python benchmarks/diagnosis.py --policies RUN_FOLDER ...
    python benchmarks/diagnosis.py --model go2.xml --policies RUN_FOLDER ...

Each case is a new robot with its own masses, friction, gains and noise. The cases take turns with
each policy and with random actions. In half of the cases the fault starts after 50 steps. A case is
right if the first hypothesis has exactly the faults that were put in, each on its own part.
"""

import argparse
import time
import warnings
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd

import fadapt
from fadapt.diagnose import UnexplainedLog, record

ONSET = 50
KINDS = {
    "weak": ("actuator", "actuator", "scale", (0.25, 0.1, 0.25, 0.4, 0.25, 0.6)),
    "dead": ("dead", "actuator", None, ()),
    "locked": ("locked", "joint", None, ()),
    "reversed": ("reversed", "actuator", None, ()),
    "delayed": ("delayed", "actuator", "steps", (2, 1, 2, 3, 5, 8)),
    "offset": ("sensor_offset", "sensor", "offset", (0.3, -0.1, 0.3, -0.5, 0.08, 0.15)),
}
"""For each: the fault's name, its part, the setting of its size, and the sizes that take turns."""
Faults = list[dict[str, Any]]


def cases(task: Any, given: argparse.Namespace) -> Iterator[tuple[str, Faults]]:
    rng, motors = np.random.default_rng(given.first_seed), len(task.servos.names)

    def fault(kind: str, motor: int, turn: int = 0) -> dict[str, Any]:
        name, part, setting, sizes = KINDS[kind]
        joint = task.model.joint(task.servos.motors[motor].joints[0]).name
        parts = {"actuator": task.servos.names[motor], "joint": joint}
        sized = {setting: sizes[turn % len(sizes)]} if setting else {}
        return {"name": name, part: parts.get(part, f"{joint}.position"), **sized}

    yield from (("healthy", []) for _ in range(given.healthy))
    for kind in KINDS:
        for turn, motor in enumerate(rng.permutation(motors)[: given.joints]):
            yield kind, [fault(kind, motor, turn)]
    for _ in range(given.pairs):
        kinds, places = rng.choice(list(KINDS), 2), rng.choice(motors, 2, replace=False)
        yield "two faults", [fault(*pair) for pair in zip(kinds, places, strict=True)]


def judge(faults: Faults, best: Any) -> dict[str, Any]:
    def aim(fault: dict[str, Any]) -> tuple[str, str]:
        return fault["name"], next(fault[k] for k in ("actuator", "joint", "sensor") if k in fault)

    found = {(each.kind, each.part) for each in best.findings}
    is_right = found == set(map(aim, faults)) and best.kind != "unexplained"
    titles = {name: kind for kind, (name, *_) in KINDS.items()}
    named = "two faults" if len(found) > 1 else titles.get(best.kind, best.kind)
    row = {"named": named, "right": is_right, "confidence": best.confidence}
    size = faults[0].get("scale", faults[0].get("offset")) if len(faults) == 1 else None
    if is_right and size:
        error = abs(best.severity - size)
        row |= {"size error": error, "covered": error < 1.96 * best.findings[0].uncertainty}
    return row


loaded = cache(fadapt.load)


def run(given: argparse.Namespace, number: int, truth: str, faults: Faults) -> dict[str, Any]:
    warnings.simplefilter("ignore", UnexplainedLog)
    policy, onset = [*given.policies, None][number % (len(given.policies) + 1)], number // 3 % 2
    sudden = [fault | {"schedule": "sudden", "start": ONSET * onset} for fault in faults]
    env = make(given, sudden)
    episodes = record(policy and loaded(policy), env, given.steps, given.first_seed + number)
    start = time.process_time()
    best = fadapt.diagnose(env, episodes)[0]
    row = judge(faults, best) | {"truth": truth, "seconds": time.process_time() - start}
    if row["right"] and len(faults) == 1 and onset:
        row["onset error"] = abs(best.findings[0].onset - ONSET)
    if not row["right"]:
        print(f"Case {number}, {faults}: {best}, misfit {best.misfit:.2f}", flush=True)
    return row | {"policy": policy or "random actions"}


def make(given: argparse.Namespace, faults: Faults) -> Any:
    options = {"name": "walk", "model": given.model} if given.model else {"name": "go1"}
    return fadapt.make_env(fault=faults, **options)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", help="a legged robot's MJCF file (default: go1)")
    parser.add_argument("--policies", nargs="*", default=[], metavar="RUN_FOLDER")
    parser.add_argument("--steps", type=int, default=250)
    parser.add_argument("--healthy", type=int, default=24, help="cases without a fault")
    parser.add_argument("--joints", type=int, help="for each kind (default: all)")
    parser.add_argument("--pairs", type=int, default=6, help="cases with two faults")
    parser.add_argument("--first-seed", type=int, default=30000)
    parser.add_argument("--workers", type=int, default=2)
    given = parser.parse_args()
    truths, faults = zip(*cases(make(given, []).unwrapped.task, given), strict=True)
    with ProcessPoolExecutor(given.workers) as pool:
        report(pd.DataFrame(pool.map(partial(run, given), range(len(truths)), truths, faults)))


def report(table: pd.DataFrame) -> None:
    matrix = pd.crosstab(table["truth"], table["named"]).reindex(table["truth"].unique())
    totals = table.groupby("truth")["right"].agg(right="sum", cases="size")
    print(matrix.join(totals).to_string(), end="\n\n")
    print(table.groupby("policy")["right"].agg(right="sum", cases="size"), end="\n\n")
    print(table.groupby("right")["confidence"].mean(), end="\n\n")
    measures = table.reindex(columns=["size error", "covered", "onset error", "seconds"])
    print(measures.astype(float).describe(percentiles=[0.5, 0.9]).round(3))


if __name__ == "__main__":
    main()

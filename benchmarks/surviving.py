"""How well a walking policy tracks 1 m/s after each kind of fault, and after two at once.

    python benchmarks/surviving.py RUN_FOLDER [RUN_FOLDER ...]

A fault strikes one joint after 50 steps, and the next 250 are scored, on every joint three times.
Tracking is the mean of max(0, 1 - velocity error), and 0 from a fall onwards. For two faults, each
episode draws two kinds and two joints. All the episodes of a column are copies of one batch.
"""

import argparse
from pathlib import Path
from typing import Any

import numpy as np
import yaml
from walking import START, tracking

import fadapt

Faults = list[dict[str, Any]]


def columns(joints: list[str], weak: float, seed: int) -> dict[str, list[Faults]]:
    """The faults of each episode of each column."""
    kinds: dict[str, tuple[str, dict[str, Any]]] = {
        "weak": ("actuator", {"name": "actuator", "scale": weak}),
        "locked": ("joint", {"name": "locked"}),
        "dead": ("actuator", {"name": "dead"}),
        "reversed": ("actuator", {"name": "reversed"}),
    }

    def fault(kind: str, joint: str) -> dict[str, Any]:
        part, spec = kinds[kind]
        return spec | {part: str(joint), "schedule": "sudden", "start": START}

    rng = np.random.default_rng(seed)
    table: dict[str, list[Faults]] = {"healthy": [[] for _ in joints]}
    table |= {kind: [[fault(kind, joint)] for joint in joints] for kind in kinds}
    table["two faults"] = [
        [*map(fault, rng.choice(list(kinds), 2), rng.choice(joints, 2, replace=False))]
        for _ in joints * 2
    ]
    return table


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("runs", type=Path, nargs="+", help="folders of runs, or folders above them")
    parser.add_argument("--weak", type=float, default=0.25, help="the force that is left")
    parser.add_argument("--first-episode", type=int, default=10_000, help="its reset seed")
    parser.add_argument("--by-joint", action="store_true", help="show each joint's tracking too")
    given = parser.parse_args()
    for config in (file for at in given.runs for file in sorted(at.rglob("config.yaml"))):
        policy = fadapt.load(config.parent)
        env = fadapt.make_env(**yaml.safe_load(config.read_text())["env"] | {"command": [1, 0, 0]})
        joints = list(env.get_wrapper_attr("task").servos.joints)
        print(config.parent)
        for name, faults in columns(joints * 3, given.weak, given.first_episode).items():
            copies = env.get_wrapper_attr("make_copies")(len(faults), faults)
            seeds = range(given.first_episode, given.first_episode + len(faults))
            scores, up = tracking(policy, copies, seeds, 1.0)
            shown = given.by_joint and faults[0] and not faults[0][1:]
            each = scores.reshape(-1, len(joints)).mean(0) if shown else []
            print(
                f"{name:>12} {scores.mean():.3f} {up.mean():4.0%} up", *(f"{x:.2f}" for x in each)
            )


if __name__ == "__main__":
    main()

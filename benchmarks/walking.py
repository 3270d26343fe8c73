"""Train on a walking or reaching task, and report the result with its time and memory.

    python benchmarks/walking.py --seeds 0 1 2 3 4
    python benchmarks/walking.py env=walk env.model=tests/envs/models/hexapod.xml
    python benchmarks/walking.py env=reach algo=sac

Each seed is one training command, timed as a whole. A walker is then told to go straight ahead at
1 m/s. Its tracking is the mean of max(0, 1 - velocity error) over five seconds, after one to get
going, and 0 from a fall onwards. An arm is scored by its last distance from the goal.
"""

import argparse
import resource
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import psutil
import yaml

import fadapt

START, SCORED = 50, 250


def train(overrides: list[str], folder: Path) -> dict[str, float]:
    """Run the command. Its memory is the peak of all its processes together."""
    command = [sys.executable, "-m", "fadapt.train", *overrides, f"output_dir={folder}"]
    began, used, peak = time.monotonic(), _cpu_of_children(), 0
    with psutil.Popen(command, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            with suppress(psutil.Error):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(member.memory_info().rss for member in family))
            time.sleep(0.5)
    if process.returncode:
        sys.exit(f"Failed: {' '.join(command)}")
    return {"s": time.monotonic() - began, "CPU s": _cpu_of_children() - used, "GB": peak / 1e9}


def _cpu_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def tracking(policy: Any, copies: Any, seeds: range, speed: float) -> tuple[np.ndarray, np.ndarray]:
    """For an episode of each copy, its mean tracking and whether it stayed up."""
    which = np.arange(len(seeds))
    groups, up, scores = copies.reset(which, seeds), np.ones(len(seeds), bool), []
    for _ in range(START + SCORED):
        groups, _, fell, *_ = copies.step(which, policy.predict(groups["obs"]))
        up &= ~fell
        error = np.hypot(groups["privileged"][:, 0] - speed, groups["privileged"][:, 1])
        scores.append(up * np.maximum(0, 1 - error))
    return np.mean(scores[START:], 0), up


def score(policy: Any, options: dict[str, Any], seeds: range, speed: float) -> dict[str, float]:
    walks = options["name"] != "reach"
    env = fadapt.make_env(**options | ({"command": [speed, 0, 0]} if walks else {}))
    copies, which = env.get_wrapper_attr("make_copies")(len(seeds)), np.arange(len(seeds))
    if walks:
        scores, up = tracking(policy, copies, seeds, speed)
        return {"tracking": scores.mean(), "up": up.mean()}
    groups = copies.reset(which, seeds)
    for _ in range(copies.limit):
        groups = copies.step(which, policy.predict(groups["obs"])).obs
    centimetres = 100 * copies.goal_distances(which)
    return {"mean cm": centimetres.mean(), "within 3 cm": np.mean(centimetres < 3)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("overrides", nargs="*", help="of algo=ppo env=go1")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0])
    parser.add_argument("--speed", type=float, default=1.0, help="in m/s")
    parser.add_argument("--first-episode", type=int, default=10_000, help="its reset seed")
    parser.add_argument("--keep", type=Path, help="a new folder for the runs")
    given = parser.parse_args()
    overrides = {"algo": "ppo", "env": "go1"} | dict(o.split("=", 1) for o in given.overrides)
    episodes = range(given.first_episode, given.first_episode + 100)
    with tempfile.TemporaryDirectory() as scratch:
        for seed in given.seeds:
            folder = (given.keep or Path(scratch)) / str(seed)
            words = [f"{key}={value}" for key, value in (overrides | {"seed": seed}).items()]
            costs = train(words, folder)
            (config,) = folder.glob("**/seed_*/config.yaml")
            options = yaml.safe_load(config.read_text())["env"]
            figures = score(fadapt.load(config.parent), options, episodes, given.speed) | costs
            print(f"seed {seed}:", *(f"{v:.3g} {k}," for k, v in figures.items()), flush=True)


if __name__ == "__main__":
    main()

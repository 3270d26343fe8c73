"""How well a walking policy tracks 1 m/s once it has adapted to a fault, in a twin or on the robot.

    python benchmarks/recovery.py RUN_FOLDER [RUN_FOLDER ...]
    python benchmarks/recovery.py RUN_FOLDER --counts 1 1 1 2 1 2 --methods twin

Each folder is one seed's run, healthy or with fault=random. The cases are those of surviving.py:
each kind of fault on every joint, and pairs. For each case and method one training command adapts
the policy to the broken robot. It is then scored on 36 episodes in which the fault strikes after
50 steps, and on 36 that have it from the start. Finished runs are reused.
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import yaml
from surviving import Faults, columns
from walking import tracking

import fadapt

METHODS = {"twin": "adapt=twin steps=250", "robot250": "steps=250", "robot10000": "steps=10000"}
EPISODES = 36


def constant(faults: Faults) -> Faults:
    return [{k: v for k, v in fault.items() if k not in ("schedule", "start")} for fault in faults]


def name_of(faults: Faults) -> str:
    return "+".join(f"{f['name']}:{f.get('joint') or f['actuator']}" for f in faults) or "none"


def adapt(run: Path, faults: Faults, words: list[str], folder: Path) -> Path:
    """Returns the folder of the adapted run."""
    config = yaml.safe_load((run / "config.yaml").read_text())
    spec = yaml.safe_dump(constant(faults), default_flow_style=True, width=1000).strip()
    words = [f"{group}={config[group]['name']}" for group in ("algo", "env")] + words
    words += [f"fault={spec if faults else 'none'}", f"seed={config['seed']}", "transfer=all"]
    words += [f"checkpoint={run}", f"output_dir={folder}", "wandb.mode=disabled"]
    subprocess.run([sys.executable, "-m", "fadapt.train", *words], check=True, stdout=sys.stderr)
    return max(folder.rglob("summary.json"), key=lambda file: file.stat().st_mtime).parent


def score(run: Path, env: Any, faults: Faults, first: int) -> dict[str, float]:
    each = [faults] * EPISODES + [constant(faults)] * EPISODES
    copies = env.get_wrapper_attr("make_copies")(len(each), each)
    scores, up = tracking(fadapt.load(run), copies, range(first, first + len(each)), 1.0)
    (struck, born), stayed = scores.reshape(2, -1).mean(1).tolist(), up[:EPISODES].mean()
    return {"tracking": struck, "up": stayed, "from the start": born}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("runs", type=Path, nargs="+")
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=list(METHODS))
    parser.add_argument("--counts", type=int, nargs=6, default=[1, *[12] * 5], help="by column")
    parser.add_argument("--set", nargs="+", default=[], help="further KEY=VALUE for training")
    parser.add_argument("--first-episode", type=int, default=10_000, help="its reset seed")
    parser.add_argument("--output", type=Path, default=Path("outputs/recovery"))
    given, rows = parser.parse_args(), []
    for run in given.runs:
        config = yaml.safe_load((run / "config.yaml").read_text())
        env = fadapt.make_env(**config["env"] | {"command": [1, 0, 0]})
        table = columns(list(env.get_wrapper_attr("task").servos.joints), 0.25, given.first_episode)
        rng, origin = np.random.default_rng(config["seed"]), config["run"]["fault"]
        for (column, cases), count in zip(table.items(), given.counts, strict=True):
            for faults in (cases[index] for index in rng.permutation(len(cases))[:count]):
                for method in ["frozen", *given.methods]:
                    row = {"trained on": origin, "method": method, "column": column}
                    row["case"], adapted = name_of(faults), run
                    if method != "frozen":
                        folder = given.output / run.parent.name / run.name / row["case"] / method
                        adapted = adapt(run, faults, METHODS[method].split() + given.set, folder)
                    rows.append(row | score(adapted, env, faults, given.first_episode))
                    print(json.dumps(rows[-1]), flush=True)
    keys = ["trained on", "method"]
    means = pd.DataFrame(rows).pivot_table("tracking", keys, "column", sort=False)
    print(means.round(3).to_string())


if __name__ == "__main__":
    main()

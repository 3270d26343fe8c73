"""Remedies for learning on after a transfer, compared on Reacher.

Usage: python benchmarks/remedies.py [--algos sac td3 ddpg ppo] [--seeds 3]
Each agent learns the healthy arm, and then each broken one for 5,000 steps (PPO for 50,000).
Seeds and goals are not the evaluation's, so defaults may be chosen by the result.
"""

import argparse
from typing import Any

import numpy as np

import fadapt
from fadapt.agents import Agent, registry

FAULTS = ("rom", "actuator", "reversed")
OFF_POLICY = {
    "None": {"recency": 0.0, "lr_restart": 0.0},
    "`recency`": {"lr_restart": 0.0},
    "`recency` and `lr_restart`: the default": {},
    "The default, with `shrink_perturb=0.2`": {"shrink_perturb": 0.2},
    "The default, with `shrink_perturb=1`": {"shrink_perturb": 1.0},
}
ON_POLICY = {
    "None": {"lr_restart": 0.0},
    "`lr_restart`: the default": {},
    "`target_kl=0.03`": {"lr_restart": 0.0, "target_kl": 0.03},
}


def mean_return(healthy: Agent, fault: str, steps: int, settings: dict[str, Any]) -> float:
    agent, env = healthy.with_settings(**settings), fadapt.make_env("reacher", fault)
    fadapt.fit(agent, env, steps, eval=False, progress=False)
    return float(np.mean(fadapt.evaluate(agent, env, 50, 20_000).returns))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--algos", nargs="+", default=["sac", "td3", "ddpg", "ppo"])
    parser.add_argument("--seeds", type=int, default=3)
    args = parser.parse_args()
    print(f"| Algorithm | Remedy | {' | '.join(FAULTS)} |\n" + "| --- " * (2 + len(FAULTS)) + "|")
    for algo in args.algos:
        env = fadapt.make_env("reacher")
        healthy = registry.agent_class(algo)(env, range(100, 100 + args.seeds))
        fadapt.fit(healthy, env, healthy.config.budget(healthy.spaces), eval=False, progress=False)
        steps, remedies = (50_000, ON_POLICY) if algo == "ppo" else (5000, OFF_POLICY)
        for label, settings in remedies.items():
            cells = (f"{mean_return(healthy, fault, steps, settings):.2f}" for fault in FAULTS)
            print(f"| {algo} | {label} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()

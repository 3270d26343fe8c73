"""The time that `Online.act` and `observe` take together in a control loop on Reacher.

It also compares what the agent learns there with what `fit` teaches it in as many steps.

python benchmarks/online.py [--algos sac rapid] [--steps 10000] [--rate 50]
"""

import argparse
import time
from copy import deepcopy

import numpy as np

import fadapt
from fadapt.agents import registry


def measure(algo: str, steps: int, rate: float) -> str:
    env = fadapt.make_env("reacher")
    agent = registry.agent_class(algo)(env, device="cpu")
    fitted = deepcopy(agent)
    fadapt.fit(fitted, env, steps, eval=False, progress=False)
    before = fadapt.evaluate(agent, env, 20).returns.mean()
    obs, latencies, backlog = env.reset(seed=0)[0], [], 0
    with fadapt.Online(agent) as learner:
        for _ in range(steps):
            start = time.perf_counter()
            action = learner.act(obs)
            acted = time.perf_counter()
            obs, reward, terminated, truncated, _ = env.step(action)
            time.sleep(max(start + 1 / rate - time.perf_counter(), 0))
            woke = time.perf_counter()  # `act` follows at once, as the update is starting.
            learner.observe(obs, float(reward), terminated, truncated)
            latencies.append(acted - start + time.perf_counter() - woke)
            backlog = max(backlog, learner.backlog)
            if terminated or truncated:
                obs = env.reset()[0]
    after, by_fit = (fadapt.evaluate(each, env, 20).returns.mean() for each in (agent, fitted))
    median, high, most = 1000 * np.percentile(latencies, [50, 99, 100])
    return (
        f"| {algo} | {median:.2f} | {high:.2f} | {most:.1f} | {backlog} "
        f"| {before:.1f} | {after:.1f} | {by_fit:.1f} |"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--algos", nargs="+", default=["sac", "rapid"])
    parser.add_argument("--steps", type=int, default=10_000, help="SAC needs thousands")
    parser.add_argument("--rate", type=float, default=50, help="of the loop, in Hz")
    options = parser.parse_args()
    latency = "Median, ms | 99% | Worst | Longest backlog"
    print(f"| Algorithm | {latency} | Return before | After | After `fit` |")
    print("| --- " * 8 + "|")
    for algo in options.algos:
        print(measure(algo, options.steps, options.rate), flush=True)


if __name__ == "__main__":
    main()

"""Which faults break a policy, on which parts, and from which severity on."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from os import PathLike
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import pandas as pd
from scipy import stats
from tqdm.auto import tqdm

from fadapt.adaptation.bench import Bench
from fadapt.adaptation.cases import Case, Names, list_cases
from fadapt.adaptation.given import as_env
from fadapt.agents.base import Agent
from fadapt.envs import video
from fadapt.envs.state import episode_steps
from fadapt.envs.vector.source import Source
from fadapt.errors import InputError
from fadapt.faults.specs import as_data, read_faults
from fadapt.nn.conditions import one_thread, standard_conditions
from fadapt.settings import EvalConfig, Fraction, Within, checked
from fadapt.training.evaluation import Evaluation

BUDGET = 1_500_000
"""By default each cell gets as many episodes as fit in this many steps, within `EPISODES`."""
EPISODES = 3, 10
THRESHOLD = 0.5


def stress_test(
    policy: Any,
    env: Any = "reacher",
    *,
    faults: Names = None,
    targets: Names = None,
    episodes: int | None = None,
    first_seed: int = EvalConfig.first_seed,
    progress: bool = True,
    **options: Any,
) -> pd.DataFrame:
    """Play `policy` under each kind of fault, on each part, at several severities.

    `policy` is whatever `evaluate` takes. `env` is a robot's name, with `options` as for
    `make_env`, or an environment, or a function that makes one. The result has a row for each
    cell. Its first is the healthy control, and all play the same episodes.
    """
    first_seed = EvalConfig(first_seed=first_seed).first_seed
    episodes = checked("episodes", episodes, Annotated[int, Within(1, 10_000)] | None)
    with _bench(policy, env, options) as bench:
        cases = list_cases(bench.parts, bench.catalogue, faults, targets, bench.takes)
        limit = episode_steps(bench.source.first)
        if episodes is None:
            steps = len(cases) * (limit or BUDGET)
            episodes = int(np.clip(BUDGET // max(steps, 1), *EPISODES))
        seeds = range(first_seed, first_seed + episodes)
        total = (len(cases) + 1) * episodes
        with tqdm(total=total, desc="Stress test", unit="episode", disable=not progress) as bar:
            played = bench.play([None, *(case.fault for case in cases)], seeds, bar.update)
        return _table(cases, played, seeds, bench.idle(seeds), limit)


def breaking_points(table: pd.DataFrame, threshold: float = THRESHOLD) -> pd.DataFrame:
    """For each fault and target of a stress test, the mildest severity at which it gives way.

    There the retention is below `threshold`, or half of the episodes more end in a fall than on
    the healthy robot, or half diverge. The weakest parts come first. One that holds has NaN as its
    severity.
    """
    healthy = table["fault"] == "none"
    cells = table[~healthy].sort_values("severity", kind="stable")
    broken = cells["retention"] < checked("threshold", threshold, Fraction)
    broken |= cells["falls"] - table.loc[healthy, "falls"].max() >= 0.5
    broken |= cells["diverged"] >= cells["episodes"] / 2
    keys = ["fault", "part", "target"]
    first = cells.loc[broken, [*keys, "severity", "settings", "return", "retention", "falls"]]
    points = table.loc[~healthy, keys].drop_duplicates()
    points = points.merge(first.drop_duplicates(keys), how="left", on=keys)
    return points.sort_values(["severity", "return"], kind="stable", ignore_index=True)


def film_worst_case(
    table: pd.DataFrame,
    policy: Any,
    env: Any,
    path: str | PathLike[str],
    *,
    seconds: float = 4,
    size: int = 360,
    **options: Any,
) -> None:
    """Film the cell with the lowest return beside the healthy robot, on its worst episode."""
    cells = table[table["fault"] != "none"].dropna(subset="return")
    if cells.empty:
        raise InputError("The table has no fault with a return, so there is no worst case.")
    worst = cells.iloc[int(cells["return"].argmin())]
    if isinstance(env, str):
        options = {"render_mode": "rgb_array"} | options
    with _bench(policy, env, options) as bench:
        ((_, fault),) = read_faults(worst["spec"], bench.catalogue)
        caption = f"{worst['fault']}: {worst['target']}\n{worst['settings']}".strip()
        film = video.Film(Path(path).expanduser(), seconds, size, int(worst["worst_seed"]))
        robots = bench.robot(), bench.robot(fault)
        video.record(film, *robots, lambda obs, _: bench.act(obs), caption)


@contextmanager
def _bench(policy: Any, env: Any, options: dict[str, Any]) -> Iterator[Bench]:
    source = Source(as_env(env, options))
    with closing(source), standard_conditions() if isinstance(policy, Agent) else one_thread():
        yield Bench(policy, source)


def _table(
    cases: Sequence[Case], played: Evaluation, seeds: range, idle: float, limit: int | None
) -> pd.DataFrame:
    """Row 0 of `played` is the healthy robot's."""
    healthy = {"fault": "none", "target": "", "severity": 0.0, "part": "", "settings": ""}
    labels = pd.DataFrame([healthy | {"spec": {"name": "none"}}, *map(_labels, cases)])
    returns = pd.DataFrame(played.returns, columns=list(seeds))
    changes = returns - returns.iloc[0]
    gain = returns.iloc[0].mean() - idle
    falls = played.falls(limit).sum(axis=1)
    wilson = {k: stats.binomtest(k, len(seeds)).proportion_ci(method="wilson") for k in {*falls}}
    results = {
        **_mean("return", returns),
        **_mean("change", changes),
        "retention": 1 + changes.mean(axis=1) / gain if gain > 1e-9 * abs(idle) else np.nan,
        "falls": falls / len(seeds),
        "falls_low": [wilson[count].low for count in falls],
        "falls_high": [wilson[count].high for count in falls],
        "diverged": returns.isna().sum(axis=1),
        "episodes": len(seeds),
        "worst_seed": changes.fillna(np.inf).idxmin(axis=1),
    }
    front, back = labels.iloc[:, :3], labels.iloc[:, 3:]
    return front.assign(**results).join(back)


def _labels(case: Case) -> dict[str, Any]:
    return {
        "fault": case.name,
        "target": case.target,
        "severity": case.severity,
        "part": case.fault.part,
        "settings": case.settings,
        "spec": as_data(case.fault) | {"name": case.name},
    }


def _mean(name: str, values: pd.DataFrame) -> dict[str, pd.Series]:
    """Each row's mean over the episodes that did not diverge, with Student's 95% interval."""
    mean = values.mean(axis=1)
    reach = values.sem(axis=1) * stats.t.ppf(0.975, values.count(axis=1) - 1)
    return {name: mean, f"{name}_low": mean - reach, f"{name}_high": mean + reach}

"""Tables with one row for each cell or seed. An estimate `x` comes with `x_low` and `x_high`."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from fadapt.analysis.cells import Cell, sweeps
from fadapt.analysis.statistics import Estimate, iqm, known, mean, mean_band, median_time


def frame(rows: Iterable[Mapping[str, Any]]) -> pd.DataFrame:
    """Rows as a table, with each estimate spread over three columns."""

    def spread(row: Mapping[str, Any]) -> dict[str, Any]:
        flat: dict[str, Any] = {}
        for name, value in row.items():
            if isinstance(value, Estimate):
                flat.update(zip((name, f"{name}_low", f"{name}_high"), value, strict=True))
            else:
                flat[name] = value
        return flat

    return pd.DataFrame(map(spread, rows))


def _having(cells: Iterable[Cell], *names: str) -> list[Cell]:
    return [cell for cell in cells if any(len(known(cell.values[name])) for name in names)]


def _head(cell: Cell) -> dict[str, Any]:
    counts = {"seeds": cell.count("finished"), "failed": cell.count("failed")}
    simulated = mean(cell.values["simulated_steps"]).value
    return cell.names | {"steps": cell["steps"], "simulated_steps": simulated} | counts


def _reached(cell: Cell, name: str) -> dict[str, Any]:
    """How many seeds got there, how many never did, and the median time counting both."""
    times = known(cell.values[f"steps_to_{name}"])
    never = int(np.isinf(times).sum())
    word = {"recover": "recovered", "score": "scored", "asymptote": "settled"}[name]
    counts = (len(times) - never, never) if len(times) else (np.nan, np.nan)
    return {word: counts[0], f"never_{word}": counts[1], f"steps_to_{name}": median_time(times)}


def coverage(cells: Sequence[Cell]) -> pd.DataFrame:
    def row(cell: Cell) -> dict[str, Any]:
        counts = {
            status: cell.count(status) for status in ("finished", "failed", "unfinished", "damaged")
        }
        note = {0: "no finished seed", 1: "single seed: no interval"}.get(counts["finished"], "")
        return cell.names | {
            "steps": cell["steps"],
            "settings": cell["settings"],
            **counts,
            "note": note,
        }

    return frame(map(row, cells))


def incomplete(cells: Sequence[Cell]) -> pd.DataFrame:
    return frame(
        {
            "folder": run.folder,
            "status": run.status,
            "steps": cell["steps"],
            "last_step": run.curve.steps[-1] if run.curve else np.nan,
            "error": str(run.facts.get("error") or ""),
        }
        for cell in cells
        for run in cell.runs
        if run.status != "finished"
    )


def final(cells: Sequence[Cell]) -> pd.DataFrame:
    return frame(
        _head(cell)
        | {
            "episodes": len(cell.episodes(final=True)),
            "final_return": mean(cell.values["final_return"]),
            "score": iqm([cell.by_seed("score")]),
            "worst_score": pd.Series(cell.values["score"]).min(),
            "frozen_score": iqm([cell.by_seed("frozen_score")]).value,
            "final_distance": mean(cell.values["final_distance"]).value,
            "frozen_return": mean(cell.values["frozen_return"]).value,
            "idle": cell.final.idle,
            "best": cell.final.best,
        }
        for cell in cells
        if cell.concluded
    )


def speed(cells: Sequence[Cell]) -> pd.DataFrame:
    return frame(
        _head(cell)
        | {"asymptote": mean(cell.values["asymptote"])}
        | _reached(cell, "asymptote")
        | {"seconds_to_asymptote": median_time(cell.values["seconds_to_asymptote"])}
        | _reached(cell, "score")
        | {"hardware": cell.hardware}
        for cell in _having(cells, "asymptote")
    )


def cost(cells: Sequence[Cell]) -> pd.DataFrame:
    def row(cell: Cell) -> dict[str, Any]:
        def average(key: str) -> float:
            return mean([run.number(key) for run in cell.runs if run.status == "finished"]).value

        memory = ("cpu_mean", "cpu_peak", "gpu_mean", "gpu_peak")
        return _head(cell) | {
            "extra_steps": average("extra_steps"),
            "seeds_sharing": average("stack_size"),
            "hours_per_million_steps": mean(cell.values["hours_per_million_steps"]).value,
            "shared_seconds": average("seconds.train"),
            **{f"shared_{name}_mb": average(f"memory_mb.{name}") for name in memory},
            "hardware": cell.hardware,
        }

    return frame(map(row, _having(cells, "final_return")))


def retention(cells: Sequence[Cell]) -> pd.DataFrame:
    return frame(
        _head(cell)
        | {
            "healthy_return": mean(cell.values["healthy_return"]).value,
            "final_return": mean(cell.values["final_return"]).value,
            "retention_seeds": len(known(cell.values["retention"])),
            "retention": mean(cell.values["retention"]),
            "frozen_retention": mean(cell.values["frozen_retention"]).value,
            "best_retention": cell.healthy_final.score(cell.final.best),
            "damage_cost": cell.healthy_final.best - cell.final.best,
            "learner_loss": mean(cell.values["learner_loss"]),
        }
        for cell in _having(cells, "retention", "learner_loss")
        if not cell.healthy
    )


def recovery(cells: Sequence[Cell]) -> pd.DataFrame:
    return frame(
        _head(cell)
        | {name: mean(cell.values[name]) for name in ("drop", "regret")}
        | _reached(cell, "recover")
        | {"seconds_to_recover": median_time(cell.values["seconds_to_recover"])}
        | {"hardware": cell.hardware}
        for cell in _having(cells, "drop", "regret", "steps_to_recover")
        if not cell.healthy
    )


def falls(cells: Sequence[Cell]) -> pd.DataFrame:
    """Only for the robots that fell at some time."""
    falling = {c.robot for c in cells for run in c.runs if run.curve and run.curve.falls.max() > 0}
    falling |= {cell.robot for cell in cells if (cell.values["final_falls"] > 0).any()}
    return frame(
        _head(cell)
        | {
            "frozen_falls": mean(cell.values["frozen_falls"]).value,
            "final_falls": Estimate(*np.clip(mean(cell.values["final_falls"]), 0, 1)),
        }
        for cell in _having(cells, "final_falls")
        if cell.robot in falling
    )


def severity(cells: Sequence[Cell]) -> pd.DataFrame:
    return frame(
        _head(cell)
        | {
            "severity": cell["severity"],
            "score": iqm([cell.by_seed("score")]),
            "frozen_score": iqm([cell.by_seed("frozen_score")]).value,
            "final_return": mean(cell.values["final_return"]),
            "frozen_return": mean(cell.values["frozen_return"]).value,
            "idle": cell.final.idle,
            "best": cell.final.best,
        }
        for sweep in sweeps(_having(cells, "final_return"))
        for cell in sorted(sweep, key=lambda cell: cell["severity"])
    )


def seeds(cells: Sequence[Cell], names: Iterable[str]) -> pd.DataFrame:
    names = list(names)
    return frame(
        cell.names
        | {"settings": cell["settings"], "steps": cell["steps"], "seed": run.facts["seed"]}
        | {"status": run.status, **{name: cell.values[name][index] for name in names}}
        for cell in cells
        for index, run in enumerate(cell.runs)
    )


def curves(cells: Sequence[Cell], column: str = "return") -> pd.DataFrame:
    """The mean `return`, or the mean share of `falls`, at each evaluation."""
    parts = []
    for cell in cells:
        steps, values = cell.curves if column == "return" else cell.series(column)
        if len(values := values[~np.isnan(values).any(axis=1)]):
            band = mean_band(values) if column == "return" else mean_band(values).clip(0, 1)
            head = {"seeds": len(values), "step": steps.astype(int)}
            ends = dict(zip((column, f"{column}_low", f"{column}_high"), band, strict=True))
            parts.append(pd.DataFrame(cell.names | head | ends))
    return pd.concat(parts, ignore_index=True) if parts else pd.DataFrame()

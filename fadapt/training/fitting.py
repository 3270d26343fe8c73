"""`fit`: training from Python, with a progress bar."""

import warnings
from collections.abc import Callable, Mapping
from contextlib import closing
from statistics import fmean
from typing import Any

from tqdm.auto import tqdm

from fadapt.agents.base import Agent
from fadapt.errors import InputError
from fadapt.nn.conditions import standard_conditions
from fadapt.settings import EvalConfig, Size, checked
from fadapt.training.history import History, Row
from fadapt.training.loop import Trainer

Callback = Callable[[Agent, list[Row]], bool | None]


def fit(
    agent: Agent,
    env: Any,
    steps: int | None = None,
    copies: int | None = None,
    *,
    eval: Mapping[str, Any] | bool | None = None,
    callback: Callback | None = None,
    progress: bool = True,
) -> History:
    """Train `agent` on `env` for `steps` steps a seed. It may be called again, on another env.

    `env` is an environment, a vector environment, or a function that makes either. Each seed gets
    `copies` of it, and `steps` is summed over them. `eval` holds settings of `EvalConfig`, or is
    False for no evaluation. `callback(agent, rows)` is called after each measurement, with one row
    for each seed, and stops training by returning True. Ctrl-C stops it too; the agent stays
    usable and the history so far is returned.
    """
    robots = checked("copies", copies or agent.copies, Size)
    if steps is None:
        steps = agent.config.phase_budget(agent.spaces, robots, agent.experience > 0)
    evaluation = _evaluation(eval)
    with standard_conditions(), closing(Trainer(agent, env, steps, evaluation, copies)) as trainer:
        try:
            _run(trainer, callback, progress)
        except KeyboardInterrupt:
            warnings.warn(f"Training was interrupted at step {agent.step:,}.", stacklevel=2)
    if failures := trainer.history.failures:
        message = " ".join(f"Seed {seed} failed: {cause}." for seed, cause in failures.items())
        if len(failures) == len(agent.seeds):
            raise FloatingPointError(message)
        warnings.warn(message, stacklevel=2)
    return trainer.history


def _evaluation(given: Any) -> EvalConfig | None:
    if given is False:
        return None
    if given is None or given is True or isinstance(given, Mapping):
        return EvalConfig.of(given if isinstance(given, Mapping) else {})
    if not isinstance(given, EvalConfig):
        raise InputError(f"eval must be a mapping of settings, or False, not {given!r}.")
    return given


def _run(trainer: Trainer, callback: Callback | None, progress: bool) -> None:
    agent, name = trainer.agent, type(trainer.agent).__name__
    with tqdm(desc=name, total=trainer.steps, unit="step", disable=not progress) as bar:

        def show_pretraining(done: int, total: int) -> None:
            if done in (0, total):
                bar.set_description(name if done else f"{name} pre-training", refresh=False)
                bar.reset(trainer.steps if done else total)
            else:
                bar.update(done - bar.n)

        trainer.on_pretraining = show_pretraining
        while not trainer.done:
            rows = trainer.advance()
            bar.update(agent.step - bar.n)
            if rows:
                shown = "eval_return" if "eval_return" in rows[0] else "train_return"
                bar.set_postfix({shown: fmean(row[shown] for row in rows)}, refresh=False)
                if callback and callback(agent, rows):
                    break
                if callback and not trainer.done:
                    trainer.monitor.refresh()

"""From a robot and its log to ranked hypotheses."""

import warnings
from collections import defaultdict
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import expit, softmax

from fadapt.adaptation.diagnosis.episodes import checked_episodes, last_steps
from fadapt.adaptation.diagnosis.nominal import nominal, one_env
from fadapt.adaptation.diagnosis.replay import Replay
from fadapt.adaptation.diagnosis.results import (
    HEALTHY,
    UNEXPLAINED,
    Diagnosis,
    Finding,
    Hypothesis,
    Spec,
)
from fadapt.adaptation.diagnosis.search import Account, Guess, Search
from fadapt.errors import InputError
from fadapt.faults.parts import Parts
from fadapt.faults.specs import as_data

MAX_STEPS = 1000
"""Of a longer log only the end is used, which tells how the robot is now."""
_DOUBT = 10.0  # How quickly confidence is lost as the misfit passes 1.

_ROUGHNESS = 1.4  # A broken robot stumbles and drags its limbs, which is harder to predict.


class UnexplainedLog(UserWarning):
    """No hypothesis explains a log, so the first one's `fault` of None does not mean healthy."""


def diagnose(env: Any, episodes: Any, **options: Any) -> Diagnosis:
    """Hypotheses of what is wrong with a robot, the likeliest first.

    `env` is a robot's name, with `options` as for `make_env`, or an environment, of which only
    the healthy model is used. `episodes` is a list of `(observations, actions)`, in the order in
    which they happened, each with one more observation than actions.
    """
    env = one_env(env, options)
    episodes, robot = checked_episodes(episodes, env), nominal(env)
    replay = Replay(robot, last_steps(episodes, MAX_STEPS))
    skipped = sum(len(actions) for _, actions in episodes) - len(replay.steps)
    diagnosis = _ranked(Search(replay), robot.parts, skipped)
    if diagnosis[0].kind == HEALTHY and not np.ptp(replay.actions, axis=0).any():
        raise InputError(
            "The log tells too little: its action never changes, so most faults would not show. "
            "Record the robot while it moves."
        )
    if not diagnosis.explained:
        warnings.warn(diagnosis.verdict(), UnexplainedLog, stacklevel=2)
    return diagnosis


def _ranked(search: Search, parts: Parts, skipped: int) -> Diagnosis:
    accounts = search.run()
    shares = softmax([-search.cost(account) for account in accounts])
    alike: dict[frozenset[tuple[str, str]], list[int]] = defaultdict(list)
    for index, account in enumerate(accounts):
        alike[frozenset((g.suspect.name, g.suspect.part) for g in account.guesses)].append(index)
    ranked = []
    for indices in sorted(alike.values(), key=lambda indices: -shares[indices].sum()):
        account = accounts[indices[0]]
        findings = tuple(_finding(guess, parts, skipped) for guess in account.guesses)
        kind, misfits = "+".join(f.kind for f in findings) or HEALTHY, _misfits(search, account)
        share = float(shares[indices].sum())
        ranked.append((Hypothesis(kind, share, float(misfits.max()), findings), misfits.argmax()))
    hypotheses, (best, worst_reading) = [each for each, _ in ranked], ranked[0]
    if best.misfit > 1:
        doubt = float(expit(_DOUBT * np.log(best.misfit)))
        hypotheses = [replace(h, confidence=h.confidence * (1 - doubt)) for h in hypotheses]
        hypotheses.insert(0, Hypothesis(UNEXPLAINED, doubt, best.misfit))
    label = parts.labels["sensor"][worst_reading]
    return Diagnosis(hypotheses, label if isinstance(label, str) else f"entry {label}")


def _misfits(search: Search, account: Account) -> np.ndarray:
    misfits = search.evidence.misfits(search.evidence.fit(account.errors).errors)
    return misfits / (_ROUGHNESS if account.guesses else 1)


def _finding(guess: Guess, parts: Parts, skipped: int) -> Finding:
    suspect, value, deviation, onset = guess

    def spec(at: float | None) -> Spec:
        data = as_data(suspect.fault(at)) | {"name": suspect.name}
        return {key: data[key] for key in data if key not in ("schedule", "repair")}

    low = high = value
    uncertainty = 0.0
    if value is not None and deviation:
        low, high = (suspect.moved(parts, value, by * deviation) for by in (-1.96, 1.96))
        if low != high:
            levels = [suspect.fault(end).level or 0.0 for end in (low, high)]
            uncertainty = deviation * abs((levels[1] - levels[0]) / (high - low))
    severity, extremes = suspect.fault(value).level, (spec(low), spec(high))
    return Finding(
        suspect.name, suspect.part, severity, uncertainty, skipped + onset, spec(value), extremes
    )

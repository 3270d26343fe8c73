"""The search for the faults that account for a log: one at a time, and the likeliest first."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from fadapt.adaptation.diagnosis.evidence import Evidence
from fadapt.adaptation.diagnosis.replay import Replay
from fadapt.adaptation.diagnosis.screening import Lead, Screening, worst_steps
from fadapt.adaptation.diagnosis.sensors import Array
from fadapt.adaptation.diagnosis.suspects import Suspect, variations
from fadapt.faults import Fault

_FINALISTS = 5
_DECISIVE = 12.0  # A difference in cost on a few steps that the whole log will not overturn.
_GLARING = 40.0  # One that no difference between healthy robots comes near.
_PAIR_COST = 9.0  # A small second fault can always make up for some misfit of the first.
_SLIGHT_COST = 7.0  # Of a size that borders on the range of healthy robots.
_REFITS = 4
_BIAS = 0.3  # Noise also skews a size, by about this share of it for errors at the tolerance.


class Guess(NamedTuple):
    suspect: Suspect
    value: float | None
    deviation: float = 0.0
    onset: int = 0


Guesses = tuple[Guess, ...]


@dataclass(frozen=True, eq=False)
class Account:
    """Some faults, and the errors that they leave. Where the last is absent, `base` holds."""

    guesses: Guesses
    errors: Array
    present: Array
    """A mask of the steps that have all of the faults."""
    base: "Account | None" = None
    prior_cost: float = 0.0
    is_settled: bool = True


class Search:
    def __init__(self, replay: Replay) -> None:
        self._replay, self.evidence, self._parts = replay, Evidence(replay), replay.robot.parts
        self._healthy = Account((), replay.follow([]), np.ones(len(replay.steps), bool))
        self._costs: dict[Account, float] = {}

    def run(self) -> list[Account]:
        """The accounts that were tried on the whole log, best first. One has no fault."""
        healthy = self._healthy
        self.evidence.calibrate(healthy.errors)
        leads = self._screen(healthy, healthy.errors)
        self._vary([each.suspect.fault(each.value) for each in leads[:1] if each.cost < -_GLARING])
        accounts = [healthy, *self._weigh(healthy, leads)]
        if (first := self._settle_best(accounts)).guesses:
            errors = self._replay.follow(_faults(first.guesses))
            accounts += self._weigh(first, self._screen(first, errors))
            if len(pair := self._settle_best(accounts).guesses) == 2:
                # The first was chosen while the second confused the picture, so choose again.
                errors = self._replay.follow(_faults(pair[1:]))
                second = self._joined(healthy, pair[1:], errors)
                accounts += self._weigh(second, self._screen(second, errors))
                self._settle_best(accounts)
        return sorted(accounts, key=self.cost)

    def cost(self, account: Account) -> float:
        if account not in self._costs:
            slight = sum(guess.suspect.slightness(guess.value) for guess in account.guesses)
            cost = self.evidence.fit(account.errors).cost + account.prior_cost
            self._costs[account] = cost + _SLIGHT_COST * slight
        return self._costs[account]

    def _screen(self, base: Account, errors: Array) -> list[Lead]:
        steps = worst_steps(self.evidence.costs(errors) * base.present[:, None])
        faults, known = _faults(base.guesses), [guess.suspect for guess in base.guesses]
        leads = Screening(self._replay, self.evidence, faults, steps, errors[steps]).leads(known)
        return [lead for lead in leads[:_FINALISTS] if _is_close(lead.cost, leads[0].cost)]

    def _vary(self, faults: list[Fault]) -> None:
        """Measure what the differences between healthy robots do, on one with these faults."""
        varied = [[*faults, variation] for variation in variations(self._replay.robot)]
        errors = self._replay.errors([faults, *varied])
        self.evidence.vary(errors[1:] - np.median(errors, axis=0))

    def _weigh(self, base: Account, leads: list[Lead]) -> list[Account]:
        wanted = [(*base.guesses, Guess(lead.suspect, lead.value)) for lead in leads]
        return self._fit(base, wanted, first_free=len(base.guesses)) if wanted else []

    def _settle_best(self, accounts: list[Account]) -> Account:
        """Measure the noise on the best account, and fit its sizes until they stay."""
        for _ in range(_REFITS):
            best = min(accounts, key=self.cost)
            rivals = [each.errors[best.present] for each in accounts]
            self.evidence.calibrate(self.evidence.fit(best.errors).errors[best.present], rivals)
            self._costs.clear()
            leaders = sorted(accounts, key=self.cost)[:2]
            without = self.cost(leaders[0].base or leaders[0])
            gains = [self.cost(each) - without for each in leaders]
            loose = [
                each
                for each, gain in zip(leaders, gains, strict=True)
                if not each.is_settled and gain < 0 and _is_close(gain, gains[0])
            ]
            for each in loose:
                (accounts[accounts.index(each)],) = self._fit(each.base or each, [each.guesses], 0)
            if not loose:
                break
        return min(accounts, key=self.cost)

    def _fit(self, base: Account, wanted: list[Guesses], first_free: int) -> list[Account]:
        """Replay the whole log with each set of guesses, and improve their sizes by one step."""
        brackets = [self._brackets(guesses, first_free) for guesses in wanted]
        variants = [
            [guesses, *(_with(guesses, i, value=end) for i, ends in found.items() for end in ends)]
            for guesses, found in zip(wanted, brackets, strict=True)
        ]
        results = iter(self._replay.errors([_faults(each) for own in variants for each in own]))
        accounts = []
        for own, found in zip(variants, brackets, strict=True):
            errors = np.array([next(results) for _ in own])
            tried = [self._joined(base, *pair) for pair in zip(own, errors, strict=True)]
            best = min(tried, key=self.cost)
            slopes = (errors[2::2] - errors[1::2]) * best.present[:, None]
            account = self._resized(best, found, slopes)
            is_settled = account.is_settled and best is tried[0] and not first_free
            accounts.append(replace(account, is_settled=is_settled))
        return accounts

    def _brackets(self, guesses: Guesses, first_free: int) -> dict[int, tuple[float, float]]:
        """A value on each side of each size that can change smoothly, by its place in `guesses`."""
        brackets: dict[int, tuple[float, float]] = {}
        for index, (suspect, value, *_) in list(enumerate(guesses))[first_free:]:
            if value is not None and suspect.size:
                step = suspect.size.step(value, self.evidence.level)
                low, high = (suspect.moved(self._parts, value, by) for by in (-step, step))
                brackets |= {index: (low, high)} if low != high else {}
        return brackets

    def _joined(self, base: Account, guesses: Guesses, errors: Array) -> Account:
        """The last of `guesses` added to `base`, from the steps on at which it does better."""
        changes = (self.evidence.costs(errors) - self.evidence.costs(base.errors)).sum(1)
        present, cost = self.evidence.onsets(changes, self._replay.episodes)
        if not present.any():
            present, cost = base.present, 0.0
        guesses = _with(guesses, len(guesses) - 1, onset=int(present.argmax()))
        errors = np.where(present[:, None], errors, base.errors)
        if np.array_equal(present, base.present):  # Faults that begin together are one event.
            cost = 0.0
        cost += base.prior_cost + guesses[-1].suspect.cost + _PAIR_COST * bool(base.guesses)
        return Account(guesses, errors, present, base, cost)

    def _resized(
        self, account: Account, brackets: dict[int, tuple[float, float]], slopes: Array
    ) -> Account:
        """A step of Gauss and Newton. `slopes` are the changes of the errors across `brackets`."""
        guesses, errors, is_settled = account.guesses, account.errors, True
        fit = self.evidence.fit(errors, slopes)
        for row, (index, (low, high)) in enumerate(brackets.items()):
            suspect, old, width = guesses[index].suspect, guesses[index].value or 0.0, high - low
            new = suspect.moved(self._parts, old, width * fit.shifts[row].clip(-1, 1))
            deviation = np.hypot(fit.deviations[row] * width, _BIAS * self.evidence.level * new)
            guesses = _with(guesses, index, value=new, deviation=float(deviation))
            errors = errors + (new - old) / width * slopes[row]
            is_settled &= abs(new - old) < 0.15 * width
        return replace(account, guesses=guesses, errors=errors, is_settled=is_settled)


def _is_close(cost: float, best: float) -> bool:
    return cost < best + max(_DECISIVE, -best / 2)


def _faults(guesses: Sequence[Guess]) -> list[Fault]:
    return [guess.suspect.fault(guess.value) for guess in guesses]


def _with(guesses: Guesses, index: int, **changes: float) -> Guesses:
    return (*guesses[:index], guesses[index]._replace(**changes), *guesses[index + 1 :])  # type: ignore[arg-type]

"""What a diagnosis says: ranked hypotheses, each of up to two findings."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

HEALTHY, UNEXPLAINED = "healthy", "unexplained"
Spec = dict[str, Any]


@dataclass(frozen=True)
class Finding:
    """One fault on one part."""

    kind: str
    """The name that `make_env` knows it by."""
    part: str
    severity: float | None
    """In the fault's own units, such as a weak motor's `scale`. None if it has no size."""
    uncertainty: float
    """The standard deviation of `severity`."""
    onset: int
    """The first step of the log that it explains, counted across episodes."""
    fault: Spec
    extremes: tuple[Spec, Spec] = field(repr=False)
    """The fault at either end of the 95% interval of its size."""

    def sample(self, rng: np.random.Generator) -> Spec:
        """The fault, with a size drawn evenly between the `extremes`."""
        (low, high), share = self.extremes, rng.random()
        sizes = (key for key in low if low[key] != high[key])
        return low | {k: (low[k] + share * np.subtract(high[k], low[k])).tolist() for k in sizes}

    def __str__(self) -> str:
        size = "" if self.severity is None else f" {self.severity:.3g}"
        size += f" ± {self.uncertainty:.2g}" if self.uncertainty else ""
        return f"{self.kind} {self.part}{size}" + (f" from step {self.onset}" if self.onset else "")


@dataclass(frozen=True)
class Hypothesis:
    """One account of the log. With two findings, `kind` and `part` join theirs by a plus."""

    kind: str
    confidence: float
    misfit: float
    """The error left in the reading that it predicts worst. Up to 1, it explains the log."""
    findings: tuple[Finding, ...] = ()

    @property
    def part(self) -> str | None:
        return "+".join(finding.part for finding in self.findings) or None

    @property
    def severity(self) -> float | None:
        """That of its only finding."""
        return self.findings[0].severity if len(self.findings) == 1 else None

    @property
    def fault(self) -> Spec | None:
        """For `make_env`: the robot as it is at the end of the log."""
        return self._joined([dict(finding.fault) for finding in self.findings])

    def sample(self, rng: np.random.Generator) -> Spec | None:
        """Like `fault`, with each size drawn from its 95% interval."""
        return self._joined([finding.sample(rng) for finding in self.findings])

    def _joined(self, faults: list[Spec]) -> Spec | None:
        if len(faults) > 1:
            return {"name": self.kind, "faults": faults}
        return faults[0] if faults else None

    def __str__(self) -> str:
        return " and ".join(map(str, self.findings)) or self.kind


class Diagnosis(list[Hypothesis]):
    """Hypotheses, the likeliest first. Their confidences add up to 1, and one is `healthy`.

    If none explains the log, the first is of the kind `unexplained`, and the nearest follow it.
    """

    def __init__(self, hypotheses: Iterable[Hypothesis], worst_reading: str) -> None:
        super().__init__(hypotheses)
        self.worst_reading = worst_reading
        """The reading that sets `misfit`."""

    @property
    def explained(self) -> bool:
        return self[0].kind != UNEXPLAINED

    @property
    def misfit(self) -> float:
        """That of the hypothesis that fits best."""
        return self[0].misfit

    def to_dataframe(self) -> pd.DataFrame:
        """A row for each finding, so a hypothesis of two faults has two rows of one `rank`."""
        own = ["kind", "part", "severity", "uncertainty", "onset"]
        rows = [
            {"rank": rank, "confidence": each.confidence, "misfit": each.misfit}
            | {key: getattr(finding, key, None) for key in own}
            for rank, each in enumerate(self, 1)
            for finding in each.findings or [each]
        ]
        table = pd.DataFrame(rows, columns=["rank", *own, "confidence", "misfit"])
        return table.astype({"severity": float, "uncertainty": float, "onset": "Int64"})

    def verdict(self) -> str:
        if self.explained:
            return f"Most likely: {self[0]}."
        return (
            f"No hypothesis explains the log: the best leaves an error in {self.worst_reading} "
            f"that is {self.misfit:.1f} times the tolerance. The fault may be of another kind, or "
            "the log of another robot or in other units."
        )

    def __str__(self) -> str:
        rows = (f"{each.confidence:10.1%}  {each.misfit:6.2f}  {each}" for each in self)
        return "\n".join([self.verdict(), "", "confidence  misfit  hypothesis", *rows])

    __repr__ = __str__

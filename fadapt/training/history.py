"""What a training run measured."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

Row = dict[str, Any]


@dataclass(repr=False)
class History:
    """The record of one call of `fit`. The dictionaries are keyed by seed."""

    rows: list[Row] = field(default_factory=list)
    """One for each seed and evaluation: `seed`, `step`, `eval_return`, ..., the agent's losses."""
    final_return: dict[int, float] = field(default_factory=dict)
    final_distance: dict[int, float] = field(default_factory=dict)
    final_falls: dict[int, float] = field(default_factory=dict)
    """The share of the final episodes that the task ended before their time limit."""
    failures: dict[int, str] = field(default_factory=dict)
    extra_steps: int = 0
    """Random steps taken outside the budget, for pre-training."""

    def to_dataframe(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame(self.rows)

    def plot(self, column: str | None = None, ax: "Axes | None" = None, **style: Any) -> "Axes":
        """The mean over seeds against steps, with their range shaded. `style` goes to the line."""
        import matplotlib.pyplot as plt

        ax, table = ax or plt.subplots()[1], self.to_dataframe()
        column = column or ("eval_return" if "eval_return" in table else "train_return")
        curve = table.groupby("step")[column].agg(["mean", "min", "max"])
        (line,) = ax.plot(curve.index, curve["mean"], **style)
        ax.fill_between(
            curve.index, curve["min"], curve["max"], color=line.get_color(), alpha=0.2, lw=0
        )
        ax.set(xlabel="environment steps", ylabel=column.replace("_", " "))
        return ax

    def __repr__(self) -> str:
        finals = {seed: round(value, 2) for seed, value in self.final_return.items()}
        failures = f", failures {self.failures}" if self.failures else ""
        return f"<History: {len(self.rows)} rows, final returns {finals}{failures}>"

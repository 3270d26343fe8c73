"""A cell: the seeds that may be pooled, and what they have in common."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, reduce
from typing import Any, TypeVar

import numpy as np

from fadapt.analysis.baselines import Baseline
from fadapt.analysis.runs import Run, digest

ALGORITHMS = ("cflownet", "ddpg", "td3", "sac", "ppo", "rapid")
_TRANSFERS = ("none", "weights", "buffer", "all")

Item = TypeVar("Item")
Key = TypeVar("Key", bound=Hashable)


@dataclass(eq=False)
class Cell:
    """The seeds of one task, one set of settings and one budget: all that may be pooled."""

    runs: list[Run]
    robot: str = ""
    fault: str = ""
    method: str = ""
    # What keeps cells in separate figures and summaries. Each is empty for the usual case.
    fault_kind: str = ""  # Scheduled faults, or others that are not standard.
    training: str = ""  # A preset, or a reward other than the dense.
    regime: str = ""  # `training`, and the transfer. Only methods of one regime are rivals.
    # Where and how the user wants it shown.
    sheet: str = ""  # The robot that its figures are about. Empty where robots share figures.
    panel: str = ""
    place: tuple[int, ...] = ()
    colour: str = ""
    # On the final episodes and on the curve's, for this task and for the healthy robot.
    final: Baseline = field(default_factory=Baseline)
    along: Baseline = field(default_factory=Baseline)
    healthy_final: Baseline = field(default_factory=Baseline)
    healthy_along: Baseline = field(default_factory=Baseline)
    # Each per-seed metric, in the order of `runs`.
    values: dict[str, np.ndarray] = field(default_factory=dict)

    def __getitem__(self, key: str) -> Any:
        return self.runs[0].facts.get(key)

    @property
    def names(self) -> dict[str, str]:
        return {"robot": self.robot, "fault": self.fault, "method": self.method}

    @property
    def healthy(self) -> bool:
        return self["fault"] == "none"

    @property
    def standard(self) -> bool:
        """Whether the robot is healthy, or its fault constant and at the default severity."""
        return self.healthy or self["fault_is_default"]

    @property
    def keeps_policy(self) -> bool:
        """Whether the evaluation at step 0 is of the healthy policy, frozen."""
        return bool({"all", "weights"}.intersection(self["transfer"].split("+")))

    @property
    def in_twin(self) -> bool:
        """Whether it learned in a simulator, so that its steps are only the real ones."""
        return self["adapt"] == "twin"

    @cached_property
    def scheduled(self) -> bool:
        """Whether the fault changes during the run."""
        fault = self["recipe"]["fault"]
        return any(
            part.get("schedule", "constant") != "constant" or part.get("repair") is not None
            for part in fault.get("faults") or [fault]
        )

    @property
    def ending(self) -> tuple[dict[str, Any], int]:
        """The fault and its clock as the run leaves them. Complete wear is the constant fault."""
        fault = self["recipe"]["fault"]
        lasting = fault.get("schedule") in ("sudden", "gradual") and fault.get("repair") is None
        if lasting and fault.get("end", 0) <= self["steps_taken"]:
            rest = {k: v for k, v in fault.items() if k not in ("start", "end", "stages")}
            return rest | {"schedule": "constant"}, 0
        return fault, self["steps_taken"] if self.scheduled else 0

    @property
    def learner(self) -> str:
        """Equal for cells whose agents differ at most in task, budget, copies and transfer."""
        settings = [self[key] for key in ("algo", "algo_settings", "reward", "preset")]
        return digest([settings, self["code"]["algo"], self.history])

    @property
    def history(self) -> dict[str, int]:
        """`env.history`, if it is set. It changes what a policy sees, so it is part of a method."""
        return {key: value for key, value in self["recipe"]["env"].items() if key == "history"}

    @property
    def hardware(self) -> str:
        """What the finished seeds were timed on."""
        names = {run.hardware for run in self.runs if run.status == "finished"}
        return " and ".join(sorted(names - {""}))

    def returns_at(self, steps: np.ndarray) -> np.ndarray:
        """Each finished seed's return at `steps`, interpolated between its evaluations."""
        return np.array([np.interp(steps, self.curves[0], seed) for seed in self.curves[1]])

    def episodes(self, final: bool) -> range:
        """The reset seeds of the final evaluation, or of those along the curve."""
        first = self["eval"]["first_seed"]
        return range(first, first + self["eval"]["final_episodes" if final else "episodes"])

    def by_seed(self, name: str) -> dict[int, float]:
        """One metric of each seed that has it."""
        pairs = zip(self.runs, self.values[name], strict=True)
        return {run.facts["seed"]: value for run, value in pairs if not np.isnan(value)}

    def count(self, status: str) -> int:
        return sum(run.status == status for run in self.runs)

    @property
    def concluded(self) -> bool:
        """Whether any seed has finished or failed."""
        return bool(self.count("finished") or self.count("failed"))

    @cached_property
    def curves(self) -> tuple[np.ndarray, np.ndarray]:
        """The steps that all finished seeds evaluated, and their returns: (seeds, steps)."""
        return self.series("returns")

    def series(self, name: str) -> tuple[np.ndarray, np.ndarray]:
        """As `curves`, for any field of a run's curve."""
        curves = [run.curve for run in self.runs if run.curve and run.status == "finished"]
        if not curves:
            return np.empty(0), np.empty((0, 0))
        steps = reduce(np.intersect1d, [curve.steps for curve in curves])
        return steps, np.array([getattr(c, name)[c.steps.searchsorted(steps)] for c in curves])


def group(items: Iterable[Item], key: Callable[[Item], Key]) -> dict[Key, list[Item]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return dict(groups)


def flatten(value: Any, name: str = "") -> dict[str, Any]:
    """Nested settings under dotted names. A list of plain values stays one value."""
    if isinstance(value, list) and any(isinstance(item, Mapping) for item in value):
        value = dict(enumerate(value))
    if not isinstance(value, Mapping):
        return {name: value}
    inner = (flatten(item, f"{name}.{key}" if name else str(key)) for key, item in value.items())
    return {key: item for part in inner for key, item in part.items()}


def short(value: Any) -> str:
    """A setting as it reads best in a label: 50k, 0.3, [64,64]."""
    if isinstance(value, list):
        return f"[{','.join(map(short, value))}]"
    if isinstance(value, bool) or not isinstance(value, int | float):
        return str(value)
    for size, suffix in ((10**6, "M"), (10**3, "k")):
        if abs(value) >= size and value % (size // 10) == 0:
            return f"{value / size:g}{suffix}"
    return f"{value:.0f}" if value % 1 == 0 else f"{value:.6g}"


def rank(name: str, order: Sequence[str]) -> tuple[int, str]:
    """Sorts the names of `order` first, as they stand there, and the others by alphabet."""
    return order.index(name) if name in order else len(order), name


def method_position(cell: Cell) -> tuple[Any, ...]:
    return (
        cell.place,
        bool(cell["preset"]),
        cell.training,
        rank(cell["transfer"], _TRANSFERS),
        rank(cell["algo"], ALGORITHMS),
        cell["pretrain_fault"]["name"] != "none",
        cell.in_twin,
        cell["steps"],
        cell.method,
    )


def sweeps(cells: Iterable[Cell]) -> list[list[Cell]]:
    """Each set of cells whose constant fault was run at several severities, all else equal."""
    found = []
    graded = [cell for cell in cells if cell["severity"] is not None and not cell.scheduled]
    for family in group(
        graded, lambda cell: (cell.robot, cell["fault"], cell.episodes(True))
    ).values():
        rests = {cell: flatten(cell["recipe"]["fault"]) for cell in family}
        for key in list(rests[family[0]]):
            if all(rests[cell].get(key) == cell["severity"] for cell in family):
                for rest in rests.values():
                    del rest[key]
        for alike in group(rests.items(), lambda pair: digest(pair[1])).values():
            if len({cell["severity"] for cell, _ in alike}) > 1:
                found.append([cell for cell, _ in alike])
    return found

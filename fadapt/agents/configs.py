"""The settings that algorithms share. No torch here: a typo is reported at once.

The defaults here are those that a plugin starts from. A built-in algorithm's are in conf/algo.
"""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from typing import Annotated, Any, ClassVar, Literal, Self

from fadapt.agents.rule import SHORT, values_for
from fadapt.envs.spaces import Spaces
from fadapt.errors import unknown
from fadapt.settings import (
    Count,
    Fraction,
    Kind,
    NonNegative,
    Positive,
    Settings,
    Size,
    Widths,
    Within,
    defaults_from,
    read_conf,
)

Activation = Literal["relu", "silu", "tanh"]
Optimiser = Literal["adam", "muon"]
PARTS = ("weights", "normaliser", "optimiser", "buffer", "retrieval")
ADAPTING_STEPS = 10_000  # for each robot: 200 seconds at 50 Hz


def with_normalisers(parts: Collection[str]) -> set[str]:
    """`parts` and what must go with them: a network is useless without its inputs' scales."""
    return {*parts, "normaliser"} if {"weights", "retrieval"} & {*parts} else {*parts}


def _plain(value: Any) -> Any:
    return list(value) if isinstance(value, tuple) else value


def conf_of(algo: str) -> Callable[[Kind], Kind]:
    """Give a class of settings its defaults and its `task_rule`, from conf/algo."""

    def apply(kind: Any) -> Any:
        kind.task_rule = conf = read_conf(f"algo/{algo}")
        kind.default_steps = conf["tasks"]["short"]["steps"]
        return defaults_from(f"algo/{algo}")(kind)

    return apply


def thesis_preset(algo: str) -> dict[str, dict[str, Any]]:
    """An algorithm's `presets`, from conf/preset/thesis.yaml."""
    preset = read_conf("preset/thesis")
    return {"thesis": preset["all"] | ({} if algo == "ppo" else preset["replay"]) | preset[algo]}


@dataclass(frozen=True, kw_only=True)
class AgentConfig(Settings):
    """What every agent has. Subclass it as a frozen dataclass to add settings."""

    default_steps: ClassVar[int] = 50_000
    presets: ClassVar[dict[str, dict[str, Any]]] = {}
    task_rule: ClassVar[dict[str, Any]] = {}
    """The contents of its file in conf/algo, whose `tasks` change some defaults."""
    parts: ClassVar[tuple[str, ...]] = ("weights", "normaliser", "optimiser", "buffer")
    """The parts that a transfer can keep."""

    reward: Literal["dense", "terminal"] = "dense"  # what the agent trains on
    precision: Literal["auto", "bfloat16", "float32"] = "auto"  # of hidden layers, in training
    normalise: bool = True  # standardise observations
    clip_obs: Positive = 10.0  # and keep them within so many standard deviations
    lr_decay: bool = False  # lower every learning rate linearly, to zero at the end of the budget
    lr_restart: Fraction = 0.0  # a trained agent's rates restart at (its steps' share) ** this
    unbounded_action: Positive = 10.0  # stands in for an infinite bound of the action space
    privileged: tuple[str, ...] = ("privileged",)  # Dict keys that the actor never sees
    asymmetric: bool = False  # critics see those, and a terminal reward's clock

    @classmethod
    def preset(cls, preset: str | None = None, /, **settings: Any) -> Self:
        """The defaults, then the preset's values, then `settings`."""
        if preset is not None and preset not in cls.presets:
            raise unknown(
                f"{cls.__name__.removesuffix('Config')} preset", preset, [None, *cls.presets]
            )
        given = {**cls.presets.get(preset or "", {}), **settings}
        config = cls.of(given)
        base = cls.task_rule  # a default that a subclass has changed is its own, too
        own = {key for key in base if _plain(getattr(cls, key, None)) != base[key]}
        object.__setattr__(config, "_free", base.keys() - given.keys() - own)
        return config

    def spaces_of(self, env: Any) -> Spaces:
        """`env` as an agent with these settings sees it."""
        clock = self.reward == "terminal"
        return Spaces.of(env, self.unbounded_action, self.privileged, self.has_critic_view, clock)

    def resolved(self, spaces: Spaces, copies: int | None = None) -> Self:
        """These settings, with the values for this task of those that `preset` was not given."""
        free = getattr(self, "_free", ())
        values = self._for_task(spaces, copies or spaces.copies)
        return replace(self, **{key: value for key, value in values.items() if key in free})

    def budget(self, spaces: Spaces) -> int:
        """The steps to train for, unless the user says."""
        values = self._for_task(spaces, spaces.copies)
        if values and self.default_steps == self.task_rule["tasks"]["short"]["steps"]:
            return values["steps"]
        return self.default_steps

    def phase_budget(self, spaces: Spaces, copies: int, adapting: bool) -> int:
        """The same on `copies` robots. A task made for many gives a few only a little time."""
        steps = self.budget(replace(spaces, copies=copies))
        return min(steps, ADAPTING_STEPS * copies) if adapting and copies < spaces.copies else steps

    def _for_task(self, spaces: Spaces, copies: int) -> dict[str, Any]:
        if not self.task_rule:
            return {}
        terminal = self.reward == "terminal" or spaces.pays_at_end
        seen = spaces.episode_steps, copies, terminal, spaces.random_faults, spaces.actor_size
        return values_for(self.task_rule, *seen)

    @property
    def has_critic_view(self) -> bool:
        """Whether observations in training hold more than the actor's entries."""
        return self.asymmetric

    @property
    def depends_on_budget(self) -> bool:
        """Whether a longer run would have learned differently, so a finished one cannot go on."""
        return self.lr_decay


@dataclass(frozen=True, kw_only=True)
class ReplayConfig(AgentConfig):
    """Agents that learn from a replay buffer."""

    hidden: Widths = (64, 64, 64)
    activation: Activation = "relu"
    layer_norm: bool = False  # in critics
    optimiser: Optimiser = "muon"
    lr: Positive = 8e-3
    lr_decay: bool = True
    weight_decay: NonNegative = 0.05  # decoupled, as in AdamW
    weigh_errors: bool = False  # divide each squared error by its learned usual size
    huber: Positive | None = None  # error at which the loss turns linear, and seeks the median
    normalise_reward: bool = False  # divide rewards by the size of the discounted return
    batch_size: Size = 256
    buffer_size: Size = 1_000_000
    discount: Fraction = 0.96
    n_step: Annotated[int, Within(1, 1000)] = 1  # rewards summed before a target bootstraps
    target_rate: Fraction = 0.05  # Polyak step of the target networks
    warmup: Annotated[int, Within(2, 10**9)] = 500  # steps of uniform random actions
    update_every: Size = 2  # steps between rounds of updates
    updates: Size = 1  # updates in each round
    most_rounds: Size = 8  # for each step of all the copies
    statistics_steps: Count = 10_000  # after this much experience, the standardisation stays fixed
    recency: Fraction = 0.0  # after a transfer, the share of a batch drawn from the new rows
    shrink_perturb: Fraction = 0.0  # after a transfer, how far critics move to fresh weights

    def _for_task(self, spaces: Spaces, copies: int) -> dict[str, Any]:
        """The first statistics need an episode, or a good part of one, from every copy."""
        values = super()._for_task(spaces, copies)
        if "warmup" in values:
            steps = spaces.episode_steps or SHORT
            steps = steps if self.reward == "terminal" else min(steps, SHORT)
            values["warmup"] = max(values["warmup"], min(copies * steps, self.buffer_size))
        return values

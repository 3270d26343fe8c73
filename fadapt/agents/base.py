"""The interface that every algorithm implements, and what they all get for it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from os import PathLike
from typing import Any, ClassVar

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from torch import Tensor
from torch.nn.functional import pad

from fadapt.agents import registry
from fadapt.agents.buffers import Transitions
from fadapt.agents.checkpoint import Checkpoint
from fadapt.agents.configs import AgentConfig
from fadapt.agents.restoring import Restorable
from fadapt.envs.spaces import Spaces
from fadapt.errors import InputError
from fadapt.nn import (
    MLP,
    Adam,
    Muon,
    Normaliser,
    Optimiser,
    PerCopy,
    Rng,
    State,
    Stateful,
    Variable,
    eagerly,
    forget_recordings,
    full_precision,
)
from fadapt.nn.conditions import ordinary_tensors, standard_conditions
from fadapt.nn.device import choose_device
from fadapt.nn.groups import Native
from fadapt.nn.precision import product_dtype
from fadapt.settings import Size, checked, checked_seed

MOST_ROWS = 32_768  # through a network at once, for each seed, when acting
FEWEST_ROWS = 4  # fewer take another kernel, whose rounding would make actions depend on the batch


class _Config:
    """An agent's settings, which are fixed: its networks and recordings were built on them."""

    def __get__(self, agent: Any, owner: Any = None) -> Any:
        return self if agent is None else agent._config

    def __set__(self, agent: Any, config: Any) -> None:
        raise InputError(
            "An agent's settings are fixed. agent.with_settings(lr=...) gives a copy with others."
        )


def _ignore(done: int, total: int) -> None:
    pass


class Agent(Restorable, ABC):
    """One algorithm, trained for one seed or for a stack of independent seeds.

    A subclass sets `name` and `Config` and writes `build`, `policy`, `explore` and `observe`.
    Tensors are `(seeds, batch, size)`, and actions lie in [-1, 1]. Every attribute that is a
    `Stateful` (network, optimiser, buffer, ...) is saved, loaded and transferred.
    """

    Config: ClassVar[type[AgentConfig]] = AgentConfig
    config: Any = _Config()
    rows_per_obs = 1
    """How many rows one action takes through a network. Large batches are split to fit."""

    def __init_subclass__(cls, registered: bool = True) -> None:
        if registered and "name" in vars(cls):
            registry.register(cls)

    def __init__(
        self,
        env: Any,
        seed: int | Iterable[int] = 0,
        *,
        copies: int | None = None,
        device: str | torch.device = "auto",
        preset: str | None = None,
        **settings: Any,
    ) -> None:
        """`env` is an environment, a vector environment, a function that makes one, or `Spaces`."""
        self._config = config = self.Config.preset(preset, **settings)
        self.seeds = [
            checked_seed(s)
            for s in (seed if isinstance(seed, Iterable) and not isinstance(seed, str) else [seed])
        ]
        if not self.seeds or len(set(self.seeds)) < len(self.seeds):
            raise InputError(f"Give at least one seed, and none twice, not {self.seeds}.")
        self.spaces = spaces = env if isinstance(env, Spaces) else self.spaces_of(env)
        self.obs_size, self.actor_size = spaces.obs_size, spaces.actor_size
        self.action_size = spaces.action_size
        self.copies = spaces.copies if copies is None else checked("copies", copies, Size)
        self._config = config.resolved(spaces, self.copies)
        self.device = choose_device(device)
        self.experience = 0  # steps that the weights have learned from, over all calls of `fit`
        self.step, self.budget = 0, 1  # of the current call
        self.metrics: State = {}  # the latest losses and the like, one value for each seed
        self.failures: dict[int, str] = {}  # seeds that have stopped learning, and why
        self.on_pretraining: Callable[[int, int], object] = _ignore  # told how far it has got
        self._dtype, self._built_for = product_dtype(config.precision, self.device), self.copies
        self.rng = Rng(self.seeds, "learn", self.device)
        self.action_rng = Rng(self.seeds, "explore", self.device)
        self.initial_rng = Rng(self.seeds, "initialise", torch.device("cpu"))
        with ordinary_tensors():
            self.normaliser = Normaliser(
                len(self.seeds), self.obs_size, self.device, config.clip_obs
            )
            self.build()
        components = self.components()
        self._optimisers = [x for x in components.values() if isinstance(x, Optimiser)]
        for name, item in components.items():
            if isinstance(item, Native) and item.learns and len(self.seeds) > 1:
                raise InputError(
                    f"{type(self).__name__}.{name} has no seed axis, so the seeds would share it. "
                    "Use `self.mlp` and `self.optimiser_for`, or train one seed at a time."
                )

    def spaces_of(self, env: Any) -> Spaces:
        """`env` as this agent would see it."""
        return self.config.spaces_of(env)

    # What an algorithm writes.

    @abstractmethod
    def build(self) -> None:
        """Create networks, optimisers and buffers as attributes."""

    @abstractmethod
    def policy(self, obs: Tensor) -> Tensor:
        """Greedy actions. The same observation always gives the same action."""

    @abstractmethod
    def explore(self, obs: Tensor) -> Tensor:
        """Training actions. Draw from `self.action_rng`."""

    @abstractmethod
    def observe(self, step: Transitions) -> None:
        """Take in a transition of each seed and copy, and learn if due. Draw from `self.rng`."""

    def begin(self, budget: int) -> None:
        """Training starts, for `budget` steps, from a new episode in each of `copies` copies."""
        self.step, self.budget = 0, budget
        if self.copies != self._built_for:
            self._built_for = self.copies
            forget_recordings(self)
        for optimiser in self._optimisers:
            optimiser.scale_lr(1)
        for item in self.components().values():
            if isinstance(item, PerCopy):
                item.clear(self.copies)

    def end_episode(self) -> None:
        """The episodes in progress were cut short, and the next transitions begin new ones."""

    def explore_afresh(self) -> None:
        """The robot has changed, so exploration that has died down should start again."""

    def wants_extra_steps(self) -> int:
        """How many random steps outside the budget `pretrain` needs before training starts."""
        return 0

    def pretrain(self, steps: Iterable[Transitions]) -> None:
        """Learn from those steps."""
        raise NotImplementedError

    def alarms(self) -> list[list[int]] | None:
        """The steps at which each seed has noticed a fault, if this agent looks for them."""
        return None

    # Helpers for algorithms.

    def mlp(
        self, inputs: int, outputs: int, hidden: Iterable[int] | None = None, **options: Any
    ) -> MLP:
        """A network for each seed. `hidden` and `activation` default to those settings."""
        sizes = [inputs, *(self.config.hidden if hidden is None else hidden), outputs]
        options.setdefault("activation", getattr(self.config, "activation", "relu"))
        return MLP(sizes, self.initial_rng, self.device, self._dtype, **options)

    def optimiser_for(self, *variables: Variable, **options: Any) -> Optimiser:
        """An optimiser by the `optimiser`, `lr` and `weight_decay` settings, or by `options`."""
        options = {"lr": self.config.lr, "weight_decay": self.config.weight_decay} | options
        if self.config.optimiser == "muon":
            return Muon(*variables, dtype=self._dtype, **options)
        return Adam(*variables, **options)

    def scaled(self, obs: Tensor) -> Tensor:
        """Observations as the networks take them: by the rows that `normaliser` has been given."""
        return self.normaliser(obs) if self.config.normalise else obs

    def visible(self, obs: Tensor) -> Tensor:
        """The entries that an actor may see. With `asymmetric`, privileged ones follow them."""
        return obs[..., : self.actor_size]

    def per_copy(self, *shape: int) -> PerCopy:
        """State `(seeds, copies, *shape)` of the episodes in progress. It is zero as they begin."""
        return PerCopy(self.zeros(self.copies, *shape), "episode")

    def passed(self, every: int) -> int:
        """How many multiples of `every` steps the copies' latest step has reached."""
        return self.experience // every - (self.experience - self.copies) // every

    def rounded_up(self, steps: int) -> int:
        """The fewest steps, from `steps` up, that the copies can take together."""
        return steps + -steps % self.copies

    def zeros(self, *shape: int) -> Tensor:
        """Zeros of shape `(seeds, *shape)`."""
        return torch.zeros(len(self.seeds), *shape, device=self.device)

    def decay_lr(self, elapsed: int) -> None:
        """Apply the `lr_decay` setting, as of `elapsed` steps into the budget."""
        if self.config.lr_decay:
            share = self.budget / (self.budget + self.experience - self.step)
            for optimiser in self._optimisers:
                optimiser.scale_lr(share**self.config.lr_restart * (1 - elapsed / self.budget))

    # Using a trained agent.

    def predict(self, obs: ArrayLike, *, explore: bool = False) -> NDArray[Any]:
        """The greedy action, in the environment's units, for one observation or a batch.

        With several seeds the result gains a leading seed axis. With `explore`, actions are drawn
        as in training.
        """
        rows = self.spaces.flatten(obs)
        lead = rows.shape[:-1]
        flat = torch.from_numpy(rows.reshape(1, -1, self.obs_size)).to(self.device)
        actions = self.act(flat.expand(len(self.seeds), -1, -1), explore=explore)
        actions = actions.reshape(len(self.seeds), *lead, *self.spaces.action_shape)
        return actions[0] if len(self.seeds) == 1 else actions

    def act(self, obs: Tensor, *, explore: bool = False) -> NDArray[Any]:
        """Each seed's actions for its own batch of observations, in the environment's units."""
        choose = self.explore if explore else self.policy
        with standard_conditions(), torch.no_grad(), eagerly(), full_precision():
            rows = obs if explore else pad(obs, (0, 0, 0, max(FEWEST_ROWS - obs.shape[1], 0)))
            pieces = rows.split(max(MOST_ROWS // self.rows_per_obs, 1), 1)
            actions = np.concatenate([choose(piece).cpu().numpy() for piece in pieces], 1)
        return self.spaces.to_env(actions[:, : obs.shape[1]])

    def __repr__(self) -> str:
        return (
            f"<{type(self).__name__}: seeds {self.seeds}, {self.experience:,} steps, {self.device}>"
        )

    def non_finite(self, slot: int, components: dict[str, Stateful] | None = None) -> list[str]:
        """The names of one seed's losses and networks that hold a NaN or an infinity.

        Finding the `components` takes time, so a caller that asks often passes them.
        """
        named = [(name, [value]) for name, value in self.metrics.items()]
        for name, item in (components or self.components()).items():
            if item.part in ("weights", "retrieval"):
                named.append((name, list(item.state().values())))
        return [name for name, values in named if not all(v[slot].sum().isfinite() for v in values)]


def load(path: str | PathLike[str], device: str | torch.device = "auto") -> Agent:
    """The agent in a checkpoint file or a run folder. Import a plugin's file first."""
    checkpoint = Checkpoint.read(path)
    return registry.agent_class(checkpoint.shared["algo"]).from_checkpoint(checkpoint, device)

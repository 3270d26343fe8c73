"""Every algorithm's settings and their defaults. No torch here: a typo is reported at once."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Literal, Self

from fadapt.agents import thesis
from fadapt.errors import InputError, unknown
from fadapt.settings import Count, Fraction, NonNegative, Positive, Settings, Size, Widths, Within

Activation = Literal["relu", "silu", "tanh"]
Optimiser = Literal["adam", "muon"]
PARTS = ("weights", "normaliser", "optimiser", "buffer", "retrieval")


def with_normalisers(parts: Collection[str]) -> set[str]:
    """`parts` and what must go with them: a network is useless without its inputs' scales."""
    return {*parts, "normaliser"} if {"weights", "retrieval"} & {*parts} else {*parts}


@dataclass(frozen=True, kw_only=True)
class AgentConfig(Settings):
    """What every agent has. Subclass it as a frozen dataclass to add settings."""

    default_steps: ClassVar[int] = 50_000
    presets: ClassVar[dict[str, dict[str, Any]]] = {}
    parts: ClassVar[tuple[str, ...]] = ("weights", "normaliser", "optimiser", "buffer")
    """The parts that a transfer can keep."""

    reward: Literal["dense", "terminal"] = "dense"  # what the agent trains on
    precision: Literal["auto", "bfloat16", "float32"] = "auto"  # of hidden layers, in training
    normalise: bool = True  # standardise observations
    lr_decay: bool = False  # lower every learning rate linearly, to zero at the end of the budget
    unbounded_action: Positive = 10.0  # stands in for an infinite bound of the action space

    @classmethod
    def preset(cls, preset: str | None = None, /, **settings: Any) -> Self:
        """The defaults, then the preset's values, then `settings`."""
        if preset is not None and preset not in cls.presets:
            raise unknown(
                f"{cls.__name__.removesuffix('Config')} preset", preset, [None, *cls.presets]
            )
        return cls.of({**cls.presets.get(preset or "", {}), **settings})

    @property
    def depends_on_budget(self) -> bool:
        """Whether a longer run would have learned differently, so a finished one cannot go on."""
        return self.lr_decay


@dataclass(frozen=True, kw_only=True)
class ReplayConfig(AgentConfig):
    """Agents that learn from a replay buffer."""

    hidden: Widths = (64, 64, 64)
    activation: Activation = "relu"
    optimiser: Optimiser = "muon"
    lr: Positive = 8e-3
    lr_decay: bool = True
    weight_decay: NonNegative = 0.05  # decoupled, as in AdamW
    huber: Positive | None = 0.01  # error at which the loss turns from squared to linear
    batch_size: Size = 256
    buffer_size: Size = 1_000_000
    discount: Fraction = 0.96
    target_rate: Fraction = 0.05  # Polyak step of the target networks
    warmup: Annotated[int, Within(2, 10**9)] = (
        500  # steps of uniform random actions before learning starts
    )
    update_every: Size = 2  # steps between rounds of updates
    updates: Size = 1  # updates in each round
    statistics_steps: Count = 10_000  # after this much experience, the standardisation stays fixed

    @classmethod
    def preset(cls, preset: str | None = None, /, **settings: Any) -> Self:
        if settings.get("reward") == "terminal":  # a nearly absolute loss ignores rare rewards
            settings = {"huber": None} | settings
        return super().preset(preset, **settings)


@dataclass(frozen=True, kw_only=True)
class DeterministicConfig(ReplayConfig):
    """What DDPG and TD3 share."""

    noise: Literal["gaussian", "ou"] = "gaussian"  # ou: Ornstein-Uhlenbeck
    noise_std: NonNegative = 0.2  # in actions scaled to [-1, 1]
    ou_theta: Fraction = 0.15
    output_limit: Positive | None = None  # beyond this, the actor's output before tanh is penalised
    output_scale: Positive = 0.1  # of the actor's last layer at the start


@dataclass(frozen=True, kw_only=True)
class DDPGConfig(DeterministicConfig):
    presets: ClassVar = {"thesis": thesis.DDPG}

    output_limit: Positive | None = 2.0
    late_action: bool = False  # the action joins the critic at its second layer, as in the paper
    critic_l2: NonNegative = 0.0

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.late_action and not self.hidden:
            raise InputError("late_action needs at least one hidden layer.")


@dataclass(frozen=True, kw_only=True)
class TD3Config(DeterministicConfig):
    presets: ClassVar = {"thesis": thesis.TD3}

    policy_delay: Size = 2  # critic updates for each actor update
    target_noise: NonNegative = 0.05  # target policy smoothing
    target_noise_clip: NonNegative = 0.2


@dataclass(frozen=True, kw_only=True)
class SACConfig(ReplayConfig):
    presets: ClassVar = {"thesis": thesis.SAC}

    temperature: Positive = 0.1  # its first value, if it is learned
    target_every: Size = 1  # updates for each move of the target networks
    learn_temperature: bool = True
    entropy_per_action: float = -0.6  # the target entropy is this times the number of actions


@dataclass(frozen=True, kw_only=True)
class PPOConfig(AgentConfig):
    default_steps: ClassVar[int] = 500_000
    parts: ClassVar = ("weights", "normaliser", "optimiser")
    presets: ClassVar = {"thesis": thesis.PPO}

    hidden: Widths = (64, 64, 64)
    activation: Activation = "relu"
    optimiser: Optimiser = "muon"
    lr: Positive = 4e-3
    lr_decay: bool = True
    rollout: Size = 1024  # steps between updates
    epochs: Size = 5
    batch_size: Size = 256
    discount: Fraction = 0.95
    gae_lambda: Fraction = 0.8
    clip: Positive = 0.2
    value_clip: Positive | None = None
    value_weight: NonNegative = 0.5
    entropy_weight: NonNegative = 0.0
    weight_decay: NonNegative = 0.03
    max_grad_norm: Positive | None = 0.5
    initial_std: Positive = 0.4  # of the policy, in actions scaled to [-1, 1]
    normalise_reward: bool = True  # divide rewards by the spread of the discounted return

    @property
    def depends_on_budget(self) -> bool:
        return True  # the last rollout is cut short at the budget


@dataclass(frozen=True, kw_only=True)
class CFlowNetConfig(ReplayConfig):
    """docs/cflownet.md gives the equation behind each departure from the thesis."""

    default_steps: ClassVar[int] = 30_000
    parts: ClassVar = PARTS
    presets: ClassVar = {"thesis": thesis.CFLOWNET}

    hidden: Widths = (96, 96, 96)
    batch_size: Size = 128
    lr: Positive = 5e-3
    weight_decay: NonNegative = 0.1
    huber: Positive | None = 0.005
    discount: Fraction = 0.965

    flow: Literal["log", "softplus"] = "log"  # the output is temperature * log F, or F by softplus
    temperature: Positive = 0.09  # in standard deviations of the warm-up's rewards
    credit: Literal["edge", "state"] = "edge"  # rewards multiply edges, or leave states as flow
    epsilon: Positive = 1.0  # of equation 3.21, with credit=state
    outflow: Literal["average", "sum"] = "average"  # with credit=edge: average log-flows, or sum
    target_network: bool = True  # outflows come from a slow copy and take no gradient
    whole_episodes: bool = False  # batch_size counts episodes, not states
    chunk: Size | None = None  # states whose gradient is computed at once; None: by the device

    proposal: Literal["learned", "uniform"] = "learned"
    proposal_hidden: Widths = (64, 64, 64)
    greedy: Literal["mean", "best"] = "mean"  # the learned proposal's mean, or the best candidate
    candidates: Annotated[int, Within(3, 10**6)] = 16  # in the action probability buffer
    children: Annotated[int, Within(3, 10**5)] = 5  # sampled outflows of each state
    parents: Annotated[int, Within(0, 10**5)] = 1  # retrieved inflows, beside the real one
    parent_noise: Positive | None = 0.1  # their spread around the real action; None: uniform

    retrieval_hidden: Widths = (48, 48)
    retrieval_activation: Activation = "silu"
    retrieve_difference: bool = True  # predict parent - state, not the parent
    retrieval_lr: Positive = 6e-3
    retrieval_every: Size = 4  # flow updates for each update of the retrieval network
    pretrain_steps: Count = 0  # random steps outside the budget; 0: pre-train on the warm-up's
    pretrain_updates: NonNegative = 0.5  # for each of those steps
    pretrain_lr: Positive = 6e-3
    detect_faults: bool = True  # on a jump in retrieval error, drop the older transitions
    recovery_steps: Size = 1000  # after an alarm, steps over which flows return to full pace


@dataclass(frozen=True, kw_only=True)
class RapidConfig(ReplayConfig):
    """`updates`, `batch_size` and `huber` are the model's; `hidden` and `lr` are the heads'."""

    default_steps: ClassVar[int] = 10_000

    hidden: Widths = (64, 64)
    activation: Activation = "silu"
    lr: Positive = 1.5e-2
    weight_decay: NonNegative = 0.01
    warmup: Annotated[int, Within(2, 10**9)] = 300
    discount: Fraction = 0.95
    huber: Positive | None = 0.02
    statistics_steps: Count = 2000
    batch_size: Size = 128
    updates: Size = 2
    update_every: Size = 1
    target_rate: Fraction = 0.1  # of the running averages of the model's networks
    noise_std: NonNegative = 0.25  # of exploration, in actions scaled to [-1, 1]
    detect_faults: bool = True  # on a jump in model error, re-identify from newer transitions

    model_hidden: Widths = (64, 64)
    model_lr: Positive = 8e-3
    model_weight_decay: NonNegative = 0.03
    payoff_lr: Positive = 1.5e-2  # falls with experience, and never starts again
    sparsity: NonNegative = 0.035  # group lasso on the payoff network's inputs
    adapter_sparsity: NonNegative = 0.15  # the same, on the adapter's
    impact_weight: NonNegative = 0.2  # of squared dynamics errors, after an unexplained change
    retention: Fraction = 0.5  # the most that rows from before a fault make up of a batch
    adapter_lr: Positive = 3e-2
    recovery_steps: Size = 200  # after an alarm, steps over which learning leaves the adapter

    heads: Annotated[int, Within(1, 64)] = 4
    opening: Size = 4  # an episode's first steps, in which each head keeps to its signs
    rivalry: Positive = 0.5  # a head that is this far behind gets 1/e of the share; in reward stds
    floor: NonNegative = 0.1  # how much a head still learns from an episode that it loses
    rollouts: Size = 32  # imagined, for each head and update
    horizon: Annotated[int, Within(1, 1000)] = 20
    jitter: NonNegative = 0.5  # how far imagined starts stray from real ones
    policy_every: Size = 10  # model updates for each update of the heads
    early_policy_every: Size = 4  # the same, in the first early_steps of a run
    early_steps: Count = 1000

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.normalise:
            raise InputError("rapid imagines in standardised units, so it needs normalise=true.")

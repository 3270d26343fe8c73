"""The types of the built-in algorithms' settings. conf/algo has their values and meanings."""

from dataclasses import dataclass
from typing import Annotated, ClassVar, Literal

from fadapt.agents.configs import (
    PARTS,
    Activation,
    AgentConfig,
    Optimiser,
    ReplayConfig,
    conf_of,
    thesis_preset,
)
from fadapt.errors import InputError
from fadapt.settings import (
    IN_CONF,
    Count,
    Fraction,
    NonNegative,
    Positive,
    Size,
    Widths,
    Within,
)


@dataclass(frozen=True, kw_only=True)
class DeterministicConfig(ReplayConfig):
    """What DDPG and TD3 share."""

    noise: Literal["gaussian", "ou"] = IN_CONF
    noise_std: NonNegative = IN_CONF
    ou_theta: Fraction = IN_CONF
    output_limit: Positive | None = IN_CONF
    action_l2: NonNegative = IN_CONF
    actor_lr_ratio: Positive = IN_CONF
    output_scale: Positive = IN_CONF


@dataclass(frozen=True, kw_only=True)
@conf_of("ddpg")
class DDPGConfig(DeterministicConfig):
    presets: ClassVar = thesis_preset("ddpg")

    late_action: bool = IN_CONF
    critic_l2: NonNegative = IN_CONF

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.late_action and not self.hidden:
            raise InputError("late_action needs at least one hidden layer.")


@dataclass(frozen=True, kw_only=True)
@conf_of("td3")
class TD3Config(DeterministicConfig):
    presets: ClassVar = thesis_preset("td3")

    policy_delay: Size = IN_CONF
    target_noise: NonNegative = IN_CONF
    target_noise_clip: NonNegative = IN_CONF


@dataclass(frozen=True, kw_only=True)
@conf_of("sac")
class SACConfig(ReplayConfig):
    presets: ClassVar = thesis_preset("sac")

    temperature: Positive = IN_CONF
    learn_temperature: bool = IN_CONF
    entropy_per_action: float = IN_CONF
    actor_lr_ratio: Positive = IN_CONF
    action_l2: NonNegative = IN_CONF
    policy_delay: Size = IN_CONF
    target_every: Size = IN_CONF


@dataclass(frozen=True, kw_only=True)
@conf_of("ppo")
class PPOConfig(AgentConfig):
    parts: ClassVar = ("weights", "normaliser", "optimiser")
    presets: ClassVar = thesis_preset("ppo")

    hidden: Widths = IN_CONF
    activation: Activation = IN_CONF
    layer_norm: bool = IN_CONF
    optimiser: Optimiser = IN_CONF
    lr: Positive = IN_CONF
    weight_decay: NonNegative = IN_CONF
    max_grad_norm: Positive | None = IN_CONF
    rollout: Size = IN_CONF
    least_horizon: Size = IN_CONF
    epochs: Size = IN_CONF
    batch_size: Size = IN_CONF
    discount: Fraction = IN_CONF
    gae_lambda: Fraction = IN_CONF
    clip: Positive = IN_CONF
    target_kl: Positive | None = IN_CONF
    value_clip: Positive | None = IN_CONF
    value_weight: NonNegative = IN_CONF
    entropy_weight: NonNegative = IN_CONF
    initial_std: Positive = IN_CONF
    estimator: Widths | None = IN_CONF
    fault_estimator: Widths | None = IN_CONF
    estimator_lr: Positive = IN_CONF
    normalise_reward: bool = IN_CONF

    @property
    def depends_on_budget(self) -> bool:
        return True  # the last rollout is cut short at the budget


@dataclass(frozen=True, kw_only=True)
class DetectingConfig(ReplayConfig):
    """What CFlowNet and Rapid share: they watch a dynamics model's errors."""

    detect_faults: bool = IN_CONF
    detection_settling: Size = IN_CONF
    detection_floor: Positive = IN_CONF
    recovery_steps: Size = IN_CONF


@dataclass(frozen=True, kw_only=True)
@conf_of("cflownet")
class CFlowNetConfig(DetectingConfig):
    parts: ClassVar = PARTS
    presets: ClassVar = thesis_preset("cflownet")

    credit: Literal["edge", "state"] = IN_CONF
    flow: Literal["log", "softplus"] = IN_CONF
    temperature: Positive = IN_CONF
    epsilon: Positive = IN_CONF
    outflow: Literal["average", "sum"] = IN_CONF
    target_network: bool = IN_CONF
    twin_flows: bool = IN_CONF
    whole_episodes: bool = IN_CONF
    chunk: Size | None = IN_CONF

    proposal: Literal["learned", "uniform"] = IN_CONF
    proposal_hidden: Widths = IN_CONF
    proposal_gradient: Literal["weighted", "pathwise"] = IN_CONF
    action_l2: NonNegative = IN_CONF
    greedy: Literal["mean", "best"] = IN_CONF
    candidates: Annotated[int, Within(3, 10**6)] = IN_CONF
    children: Annotated[int, Within(3, 10**5)] = IN_CONF
    parents: Annotated[int, Within(0, 10**5)] = IN_CONF
    parent_noise: Positive | None = IN_CONF

    retrieval_hidden: Widths = IN_CONF
    retrieval_activation: Activation = IN_CONF
    retrieve_difference: bool = IN_CONF
    retrieval_lr: Positive = IN_CONF
    retrieval_every: Size = IN_CONF
    pretrain_steps: Count = IN_CONF
    pretrain_updates: NonNegative = IN_CONF
    pretrain_lr: Positive = IN_CONF

    @property
    def acts_by_proposal(self) -> bool:
        """Whether the greedy policy is the learned proposal's mean, which asks no flow."""
        return self.greedy == "mean" and self.proposal == "learned"

    @property
    def has_critic_view(self) -> bool:
        return self.asymmetric and self.acts_by_proposal


@dataclass(frozen=True, kw_only=True)
@conf_of("rapid")
class RapidConfig(DetectingConfig):
    noise_std: NonNegative = IN_CONF

    model_hidden: Widths = IN_CONF
    model_lr: Positive = IN_CONF
    model_weight_decay: NonNegative = IN_CONF
    payoff_lr: Positive = IN_CONF
    sparsity: NonNegative = IN_CONF
    adapter_sparsity: NonNegative = IN_CONF
    impact_weight: NonNegative = IN_CONF
    retention: Fraction = IN_CONF
    adapter_lr: Positive = IN_CONF

    value: Literal["imagined", "replayed"] = IN_CONF
    action_l2: NonNegative = IN_CONF
    critic_rate: Fraction = IN_CONF
    heads: Annotated[int, Within(1, 64)] = IN_CONF
    opening: Size = IN_CONF
    rivalry: Positive = IN_CONF
    floor: NonNegative = IN_CONF
    rollouts: Size = IN_CONF
    horizon: Annotated[int, Within(1, 1000)] = IN_CONF
    jitter: NonNegative = IN_CONF
    policy_every: Size = IN_CONF
    early_policy_every: Size = IN_CONF
    early_steps: Count = IN_CONF

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.normalise:
            raise InputError("rapid imagines in standardised units, so it needs normalise=true.")

"""Reading checkpoints of earlier formats."""

from typing import Any

import torch

from fadapt.nn import State

_RENAMED = {"doubt.": "error_model."}
_RENAMED_IN_RAPID = _RENAMED | {
    "payoff.": "reward_model.",
    "dreams/": "learner.rollout_ends/",
    "judge_optimiser/": "learner.value_optimiser/",
    "starts.is_first/": "learner.starts.under_way/",
    **{name: f"learner.{name}" for name in ("actors/", "critics/", "gate/", "shares/", "starts.")},
    "actor_optimiser/": "learner.actor_optimiser/",
}
# Settings that format 1 lacks, with the values that describe its agents. Each is added where all
# the settings on its left are found, so that a plugin gets those of the class that it extends.
_RAPID = ("rivalry", "payoff_lr")
_IMPLIED: dict[tuple[str, ...], dict[str, Any]] = {
    ("unbounded_action",): {"asymmetric": False, "clip_obs": 10.0},
    ("gae_lambda", "value_clip", "value_weight", "initial_std"): {"layer_norm": False},
    ("statistics_steps", "update_every", "huber"): {
        "layer_norm": False,
        "weigh_errors": False,
        "normalise_reward": False,
        "n_step": 1,
    },
    ("detect_faults", "recovery_steps"): {"detection_settling": 500, "detection_floor": 0.2},
    ("entropy_per_action", "target_every"): {
        "policy_delay": 1,
        "action_l2": 0.0,
        "actor_lr_ratio": 1.0,
    },
    ("ou_theta", "output_limit"): {"actor_lr_ratio": 1.0},
    ("retrieval_hidden", "proposal_hidden"): {
        "proposal_gradient": "weighted",
        "action_l2": 0.0,
        "twin_flows": False,
    },
    _RAPID: {"value": "imagined"},
}


def from_format_1(shared: dict[str, Any], tensors: State) -> tuple[dict[str, Any], State]:
    """The header and the tensors of a format 1 checkpoint, as format 2 has them."""
    settings = shared["settings"]
    for known, implied in _IMPLIED.items():
        settings = implied | settings if settings.keys() >= {*known} else settings
    upgraded = dict(tensors)
    for name, tensor in tensors.items():
        group, _, entry = name.partition("/")
        if entry == "mean0":  # an optimiser, whose rate was not saved
            upgraded[f"{group}/lr_factor"] = torch.ones(len(tensor), dtype=torch.float64)
        elif entry == "oldest":  # a buffer
            upgraded[f"{group}/earlier"] = torch.zeros_like(tensor)
            upgraded[f"{group}/copies"] = torch.ones_like(tensor)
        elif group == "dynamics.mean_network" and settings.keys() >= {*_RAPID}:
            upgraded[f"dynamics.slow_network/{entry}"] = tensor
        elif group == "starts.is_first":
            upgraded[name] = 1 - tensor.float()
    names = _RENAMED_IN_RAPID if settings.keys() >= {*_RAPID} else _RENAMED
    renamed = {_renamed(name, names): tensor for name, tensor in upgraded.items()}
    return shared | {"settings": settings, "copies": 1, "lacks_private": True}, renamed


def _renamed(name: str, names: dict[str, str]) -> str:
    old = next((old for old in names if name.startswith(old)), None)
    return name.replace(old, names[old], 1) if old else name

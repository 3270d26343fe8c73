"""When a robot breaks, which learning algorithm gets it working again, and how soon?"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fadapt.adaptation.diagnosis import diagnose
    from fadapt.adaptation.stress import stress_test
    from fadapt.adaptation.twin.recovery import recover
    from fadapt.agents.base import load
    from fadapt.envs import make_env
    from fadapt.training.evaluation import evaluate
    from fadapt.training.fitting import fit
    from fadapt.training.online import Online

__all__ = ["Online", "diagnose", "evaluate", "fit", "load", "make_env", "recover", "stress_test"]

# Imported on first use, so that `--help` and config errors do not wait for torch.
_HOMES = {
    "Online": "training.online",
    "diagnose": "adaptation.diagnosis",
    "evaluate": "training.evaluation",
    "fit": "training.fitting",
    "load": "agents.base",
    "make_env": "envs",
    "recover": "adaptation.twin.recovery",
    "stress_test": "adaptation.stress",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'fadapt' has no attribute {name!r}")
    return getattr(import_module(f"fadapt.{_HOMES[name]}"), name)

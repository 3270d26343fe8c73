"""What an agent keeps when its robot breaks, and where that comes from."""

from collections.abc import Sequence
from dataclasses import dataclass
from hashlib import file_digest
from pathlib import Path
from typing import Any

from fadapt.agents.configs import PARTS, with_normalisers
from fadapt.envs.spaces import Spaces
from fadapt.errors import InputError, unknown
from fadapt.experiment.folders import RunFolder


class NothingToKeep(InputError):
    """The transfer names a part that this algorithm lacks. A sweep leaves such a job out."""


def resolve_transfer(
    transfer: str | Sequence[str], algo: str, owned: Sequence[str]
) -> tuple[str, tuple[str, ...]]:
    """The transfer's one name, and the parts of `owned` that it keeps."""
    modes = {
        "none": set(),
        "weights": with_normalisers(["weights", "retrieval"]) & {*owned},
        "buffer": {"buffer"},
        "all": {*owned},
    }
    known = list(dict.fromkeys([*PARTS, *owned]))
    if isinstance(transfer, str) and transfer in modes:
        kept = modes[transfer]
    else:
        asked = transfer if isinstance(transfer, list | tuple) else str(transfer).split("+")
        for part in asked:
            if part not in known:
                raise unknown("transfer", part, [*modes, f"or a list of [{','.join(known)}]"])
        kept = {*asked} | with_normalisers(asked) & {*owned}
    if missing := sorted(kept - {*owned}):
        raise NothingToKeep(
            f"{algo} has no {missing[0]} to keep, so that transfer means nothing for it. "
            f"Its parts are {', '.join(owned)}."
        )
    if "optimiser" in kept and "weights" not in kept:
        raise InputError("An optimiser's state means nothing without its weights: keep both.")
    parts = tuple(part for part in owned if part in kept)
    return next((name for name in modes if modes[name] == kept), "+".join(parts)), parts


@dataclass(frozen=True)
class OwnCheckpoint:
    """The user's checkpoint for every seed, or a folder of runs that has one for each."""

    path: Path
    digest: str
    shared: dict[str, Any]
    env: dict[str, Any]
    """The settings of the task that it was trained on, if it lies in a run folder."""

    @staticmethod
    def at(location: str, seeds: Sequence[int]) -> "OwnCheckpoint":
        from fadapt.agents.checkpoint import Checkpoint  # imports torch, which other jobs can spare

        path = Path(location).expanduser().resolve()
        if _holds_runs(path):
            runs = [RunFolder.of(path, seed) for seed in seeds]
            for run in runs:
                if run.status != "finished":
                    raise InputError(f"checkpoint: {run.path} holds no finished run.")
                if damage := run.damage():
                    raise InputError(f"checkpoint: {damage}")
            shared = Checkpoint.read(runs[0].checkpoint).shared
            return OwnCheckpoint(path, runs[0].summary()["settings"], shared, _task_of(runs[0]))
        path = RunFolder(path).checkpoint if path.is_dir() else path
        shared = Checkpoint.read(path).shared
        run = RunFolder(path.parent)
        env = _task_of(run) if path == run.checkpoint else {}
        return OwnCheckpoint(path, _file_digest(path), shared, env)

    def advice(self, algo: str, env: str) -> str:
        """What to type in place of this algorithm and robot, as far as that is known."""
        names = ("algo", self.shared["algo"], algo), ("env", self.env.get("name", env), env)
        words = " ".join(f"{key}={own}" for key, own, given in names if own != given)
        return words and f" For this checkpoint, give {words}."

    def check_spaces(self, spaces: Spaces, env: str) -> None:
        if (own := Spaces(**self.shared["spaces"])) != spaces:
            usual = " Give the env=NAME and the env.KEY settings that it was trained with."
            raise InputError(
                f"{self.path} was trained on {own.unlike(spaces)}, but env={env} has "
                f"{spaces.unlike(own)}.{self.advice(self.shared['algo'], env) or usual}"
            )

    def check_unchanged(self) -> None:
        if self.path.is_file() and _file_digest(self.path) != self.digest:
            raise InputError(f"{self.path} changed after the command began. Run it again.")

    def file(self, seed: int) -> Path:
        return RunFolder.of(self.path, seed).checkpoint if self.path.is_dir() else self.path


def _task_of(run: RunFolder) -> dict[str, Any]:
    try:
        env = run.config()["run"]["recipe"]["env"]
    except (InputError, KeyError, TypeError):  # another tool's config.yaml, or none
        return {}
    return {key: value for key, value in env.items() if key != "model_digest"}


def _file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return file_digest(file, "sha256").hexdigest()


def _holds_runs(path: Path) -> bool:
    return not RunFolder(path).checkpoint.exists() and any(path.glob("seed_*"))

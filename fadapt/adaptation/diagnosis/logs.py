"""Logs on disk: CSV, or NumPy's .npz."""

import re
import zipfile
import zlib
from collections.abc import Sequence
from os import PathLike
from pathlib import Path

import gymnasium as gym
import numpy as np

from fadapt.adaptation.diagnosis.episodes import MIN_STEPS, Episode, as_episodes, widths
from fadapt.adaptation.diagnosis.tables import read_table, write_table
from fadapt.errors import InputError
from fadapt.files import replacing, write_atomically

MAX_LOG_BYTES = 100_000_000
_TOO_LARGE = f"it is larger than the limit of {MAX_LOG_BYTES:,} bytes. Keep only its end."
_CELL_BYTES = {4: 16, 8: 25}  # The most that a number of so many bytes takes in CSV.


def check_length(steps: int, env: gym.Env, name: str) -> None:
    """Refuse to record a log that would be too short to tell, or too large to read again."""
    sizes = zip(widths(env), (env.observation_space, env.action_space), strict=True)
    row = sum(width * _CELL_BYTES[4 if space.dtype == np.float32 else 8] for width, space in sizes)
    most = MAX_LOG_BYTES // (row + _CELL_BYTES[4])
    if not MIN_STEPS <= steps <= most:
        raise InputError(
            f"{name} must be at least {MIN_STEPS} to tell a fault, and at most {most:,} for this "
            f"robot's log to fit in {MAX_LOG_BYTES:,} bytes. It is {steps:,}."
        )


def save_log(path: str | PathLike[str], episodes: Sequence[Episode]) -> None:
    """Write `episodes` as .npz if `path` ends so, and otherwise as CSV."""
    path = Path(path).expanduser()
    episodes = [episode for episode in as_episodes(episodes) if len(episode[1])]
    if not episodes:
        raise InputError("A log needs an episode with at least one action.")
    if not _is_archive(path):
        return write_atomically(path, write_table(episodes))
    arrays = {f"observations_{n}": seen for n, (seen, _) in enumerate(episodes)}
    arrays |= {f"actions_{n}": taken for n, (_, taken) in enumerate(episodes)}
    with replacing(path) as partial, partial.open("wb") as file:
        np.savez(file, **arrays)  # type: ignore[arg-type]


def load_log(path: str | PathLike[str]) -> list[Episode]:
    """The episodes in a CSV or .npz file. Reading one runs no code."""
    path = Path(path).expanduser()
    try:
        if _is_archive(path):
            return _read_archive(path)
        with path.open("rb") as file:
            contents = file.read(MAX_LOG_BYTES + 1)
        if len(contents) > MAX_LOG_BYTES:
            raise InputError(_TOO_LARGE)
        return read_table(contents.decode("utf-8-sig"))
    except UnicodeDecodeError:
        cause = "save it as CSV in UTF-8, or as .npz."
    except (OSError, ValueError, EOFError, MemoryError, zipfile.BadZipFile, zlib.error) as error:
        cause = getattr(error, "strerror", None) or str(error)
    raise InputError(f"Cannot read the log {path}: {cause}")


def _is_archive(path: Path) -> bool:
    return path.suffix.lower() == ".npz"


def _read_archive(path: Path) -> list[Episode]:
    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_LOG_BYTES:
            raise InputError(_TOO_LARGE)
    with np.load(path, allow_pickle=False) as arrays:
        matches = (re.fullmatch(r"(?:observations|actions)(_\d+)?", name) for name in arrays)
        endings = {match[1] or "" for match in matches if match} or {""}
        episodes: list[Episode] = []
        for ending in sorted(endings, key=lambda ending: int(ending[1:] or -1)):
            names = f"observations{ending}", f"actions{ending}"
            for name in names:
                if name not in arrays:
                    found = ", ".join(list(arrays)[:10]) or "none"
                    raise InputError(f"it has no array named {name}. Its arrays are: {found}.")
            seen, taken = (np.asarray(arrays[name]) for name in names)
            is_stack = seen.ndim == taken.ndim == 3 and len(seen) == len(taken)
            episodes += zip(seen, taken, strict=True) if is_stack else [(seen, taken)]
        return episodes

"""Logs on disk: CSV, or NumPy's .npz."""

import re
import zipfile
import zlib
from collections.abc import Sequence
from os import PathLike
from pathlib import Path

import numpy as np

from fadapt.adaptation.diagnosis.episodes import Episode
from fadapt.adaptation.diagnosis.tables import read_table, write_table
from fadapt.errors import InputError
from fadapt.files import replacing, write_atomically

MAX_LOG_BYTES = 100_000_000
_TOO_LARGE = f"it is larger than the limit of {MAX_LOG_BYTES:,} bytes. Keep only its end."


def save_log(path: str | PathLike[str], episodes: Sequence[Episode]) -> None:
    """Write `episodes` as .npz if `path` ends so, and otherwise as CSV."""
    path = Path(path).expanduser()
    episodes = [(np.asarray(seen), np.asarray(taken)) for seen, taken in episodes]
    if not episodes or any(
        seen.ndim != 2 or taken.ndim != 2 or len(seen) != len(taken) + 1 for seen, taken in episodes
    ):
        raise InputError(
            "A log needs episodes, each with one more row of observations than actions."
        )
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

"""What a user may choose about a report, from Python, the command or a YAML file."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, fields
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import Annotated, Any

from matplotlib.colors import is_color_like, to_hex

from fadapt.analysis.cells import short
from fadapt.analysis.formats import one_line
from fadapt.analysis.plots.style import WIDTHS, Format, inches_of
from fadapt.errors import InputError, unknown
from fadapt.files import read_yaml
from fadapt.settings import Within, checked

LONGEST = 300  # characters in an entry
MOST_ENTRIES = 200


@dataclass(frozen=True)
class ReportConfig:
    """The entries of `runs` to `pair` are selectors. An empty choice leaves it to the report."""

    runs: tuple[str, ...] = ()
    panels: tuple[str, ...] = ()
    methods: tuple[str, ...] = ()
    names: dict[str, str] = field(default_factory=dict)
    colours: dict[str, str] = field(default_factory=dict)
    pair: tuple[tuple[str, ...], ...] = ()
    figures: tuple[str, ...] = ()
    widths: tuple[str, ...] = tuple(WIDTHS)
    formats: tuple[str, ...] = ("pdf",)
    threshold: float = 0.9


@contextmanager
def within(place: object) -> Iterator[None]:
    """Says in an error where the mistake is."""
    try:
        yield
    except InputError as error:
        raise InputError(f"In {place}: {error}") from None


def read_config(file: str | PathLike[str] | None, given: Mapping[str, Any]) -> ReportConfig:
    """What is `given` replaces the file's choice, but adds to its names and colours."""
    chosen = {}
    if file is not None:
        with within(file):
            contents = read_yaml(Path(file).expanduser())
            if not isinstance(contents, dict):
                raise InputError(
                    "it must hold lines with a key and a value, such as methods: [sac]"
                )
            chosen = _checked(contents)
    for key, value in _checked(given).items():
        chosen[key] = chosen.get(key, {}) | value if isinstance(value, dict) else value
    return ReportConfig(**chosen)


def _checked(given: Mapping[Any, Any]) -> dict[str, Any]:
    keys, chosen = [each.name for each in fields(ReportConfig)], {}
    for spelling, value in given.items():
        key = "colours" if spelling == "colors" else spelling
        if key not in keys:
            raise unknown("choice", key, keys)
        with within(key):
            if value is not None and _listed(value):
                chosen[key] = _READERS.get(key, _entries)(value)
    return chosen


def _text(value: Any) -> str:
    if not isinstance(value, str) or not value.strip():
        hint = "" if isinstance(value, list | dict | str) else " Put it in quotes."
        raise InputError(f"expected some text, not {value!r:.60}.{hint}")
    if len(value) > LONGEST:
        raise InputError(f"{value:.30}... is longer than the limit of {LONGEST} characters.")
    return one_line(value.strip())


def _selector(entry: Any) -> str:
    """`{algo: [sac, ppo], seed: 0-4}` is another way to write `algo=sac,ppo seed=0-4`."""
    if isinstance(entry, Mapping):
        entry = " ".join(f"{k}={','.join(map(_spelt, _listed(v)))}" for k, v in entry.items())
    return _text(entry)


def _spelt(value: Any) -> str:
    """Whole numbers stay whole, since a seed cannot be written as 1k."""
    return str(value) if isinstance(value, int) else short(value)


def _listed(value: Any) -> list[Any]:
    """Any collection will do, such as the array that a table's `unique` gives."""
    value = value.tolist() if hasattr(value, "tolist") else value
    several = isinstance(value, Collection) and not isinstance(value, str | bytes | Mapping)
    values = list(islice(value, MOST_ENTRIES + 1)) if several else [value]
    if len(values) > MOST_ENTRIES:
        raise InputError(f"there are more than the limit of {MOST_ENTRIES} entries.")
    return values


def _entries(value: Any) -> tuple[str, ...]:
    if isinstance(value, Mapping):
        raise InputError("expected a list, such as [first, second].")
    return tuple(map(_selector, _listed(value)))


def _words(value: Any) -> tuple[str, ...]:
    """Plain words, which may also have commas between them."""
    entries = (short(entry) for entry in _listed(value))
    return tuple(dict.fromkeys(w for entry in entries for w in entry.replace(",", " ").split()))


def _mapping(value: Any) -> dict[str, str]:
    if not isinstance(value, Mapping):
        raise InputError(f"expected lines of the form METHOD: VALUE, not {value!r:.60}.")
    for key in _listed(list(value)):
        if value[key] is None:
            raise InputError(f"{key!r:.60} has no value. Text with a # or a comma needs quotes.")
    return {_text(key): _text(item) for key, item in value.items()}


def _colours(value: Any) -> dict[str, str]:
    colours = _mapping(value)
    for colour in colours.values():
        if not is_color_like(colour) or colour.lower() == "none":
            raise InputError(f"{colour!r} is not a colour. Give one such as '#0B4495' or teal.")
    return {key: to_hex(colour) for key, colour in colours.items()}


def _pairs(value: Any) -> tuple[tuple[str, ...], ...]:
    several = all(isinstance(entry, list | tuple) for entry in _listed(value))
    pairs = tuple(map(_entries, value if several else [value]))
    if any(len(pair) != 2 for pair in pairs):
        raise InputError("expected two methods, as in [sac, ppo]. A name with commas needs quotes.")
    return pairs


def _widths(value: Any) -> tuple[str, ...]:
    widths = _words(value)
    for width in widths:
        inches_of(width)
    return widths or ReportConfig.widths


def _formats(value: Any) -> tuple[str, ...]:
    formats = (word.lower().lstrip(".") for word in _words(value))
    return tuple(checked("format", name, Format) for name in formats)


def _threshold(value: Any) -> float:
    with suppress(InputError):
        return checked("threshold", value, Annotated[float, Within(1e-9, 1)])
    raise InputError(f"it must be above 0 and at most 1, not {value!r:.60}.")


_READERS: dict[str, Any] = {
    "runs": lambda value: tuple(map(_selector, _listed(value))),
    "names": _mapping,
    "colours": _colours,
    "pair": _pairs,
    "figures": _words,
    "widths": _widths,
    "formats": _formats,
    "threshold": _threshold,
}

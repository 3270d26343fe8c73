"""Composing conf/ with Hydra, for one job or for each point of a sweep."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import hydra
from hydra.core.global_hydra import GlobalHydra
from hydra.core.override_parser.types import Override
from hydra.errors import HydraException
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException
from yaml import YAMLError

from fadapt.cli.overrides import (
    BUNDLES,
    CONF,
    NAMED,
    expand,
    for_hydra,
    last_of_each,
    parse,
    quoted,
)
from fadapt.errors import InputError

EXTRAS = {"hydra/launcher/submitit": "slurm", "hydra/sweeper/optuna": "search"}


class Command:
    """The overrides of one command line, with what they compose to before any sweep."""

    def __init__(self, arguments: list[str], config_dir: str | None) -> None:
        self.overrides = last_of_each(parse(argument) for argument in arguments)
        for override in self.overrides:
            key = override.key_or_group
            if override.is_sweep_override() and (key in BUNDLES or key.startswith("hydra")):
                raise InputError(f"{key} takes one value. Give each a command of its own.")
        self.fixed = [override for override in self.overrides if not override.is_sweep_override()]
        self.search_path = [] if config_dir is None else [_search_path(config_dir)]
        with _hydra():
            loader = GlobalHydra.instance().config_loader()
            self.groups = {
                name: loader.get_group_options(
                    name, config_name="config", overrides=self.search_path
                )
                for name in (*NAMED, *BUNDLES)
            }
            self.base = self._compose(self.fixed)

    def uses(self, plugin: str) -> bool:
        """Whether a `launcher` or a `sweeper` other than Hydra's basic one was chosen."""
        return self.base.hydra.runtime.choices[f"hydra/{plugin}"] != "basic"

    def lines(self, overrides: list[Override]) -> list[str]:
        return [*self.search_path, *for_hydra(overrides, self.groups)]

    def points(self) -> Iterator[dict[str, Any]]:
        """The config of each job. The command line's values replace those that a study sweeps."""
        swept = self.base.hydra.sweeper.get("params") or {}
        if self.uses("sweeper") or (not swept and self.fixed == self.overrides):
            with _hydra():  # a search varies this one config as it goes
                config = plain(self.base)
            yield config
            return
        for key, values in swept.items():
            if OmegaConf.is_config(values):
                raise InputError(f"In hydra.sweeper.params, write {key}: a,b,c on one line.")
        overrides = [*(parse(f"{key}={values}") for key, values in swept.items()), *self.overrides]
        for point in expand(overrides):
            with _hydra():
                config = plain(self._compose(point))
            yield config

    def _compose(self, overrides: list[Override]) -> DictConfig:
        return hydra.compose("config", self.lines(overrides), return_hydra_config=True)


def plain(config: DictConfig) -> dict[str, Any]:
    """The job's own part of `config`, as ordinary Python values."""
    own = OmegaConf.masked_copy(config, [str(key) for key in config if key != "hydra"])
    values: Any = OmegaConf.to_container(own, resolve=True, throw_on_missing=True)
    return values


def _search_path(config_dir: str) -> str:
    """The override that adds the user's groups, which Hydra searches after the shipped ones."""
    folder = Path(config_dir).expanduser().resolve()
    if not folder.is_dir():
        raise InputError(f"--config-dir: {folder} is not a folder.")
    for shipped in CONF.glob("*/*.yaml"):
        own = folder / shipped.relative_to(CONF)
        if own.is_file() and own.read_bytes() != shipped.read_bytes():
            raise InputError(f"--config-dir: a shipped config would hide {own}. Rename that file.")
    return f"hydra.searchpath=[{quoted(f'file://{folder}')}]"


@contextmanager
def _hydra() -> Iterator[None]:
    try:
        with hydra.initialize_config_dir(str(CONF), version_base="1.3"):
            yield
    except InputError:
        raise
    except UnicodeDecodeError:
        raise InputError("A config file is not UTF-8 text. Save it as UTF-8.") from None
    except (HydraException, OmegaConfBaseException, YAMLError, OSError, ValueError) as error:
        message = str(error).partition("Config search path")[0].strip()
        for option, extra in EXTRAS.items():
            if f"Could not find '{option}" in message:
                message += f"\nIt comes with: pip install 'fadapt[{extra}]'"
        raise InputError(f"{message} {error.__cause__ or ''}".strip()) from None

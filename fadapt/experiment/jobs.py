"""A job: one fully resolved and checked configuration, with the seeds to train it for."""

import json
import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from fadapt import envs
from fadapt.adaptation.twin.budgets import REAL_STEPS, simulated_steps
from fadapt.agents import registry
from fadapt.agents.configs import AgentConfig
from fadapt.errors import InputError
from fadapt.experiment.code import Code, digest
from fadapt.experiment.folders import FORMAT, RunFolder
from fadapt.experiment.options import ExperimentConfig, WandbConfig, parse_seeds
from fadapt.experiment.transfer import NothingToKeep, OwnCheckpoint, resolve_transfer
from fadapt.settings import THESIS_EVAL, THESIS_STEPS, EvalConfig, checked_steps


class NoSuchRobot(InputError):
    """The environment cannot be made with this fault. A sweep over a glob leaves such a job out."""


class Simulation(NamedTuple):
    """The budget of a twin."""

    steps: int
    copies: int


@dataclass(frozen=True, kw_only=True)
class Job:
    """Plain data, so that it can travel to a worker process or to a cluster's node."""

    options: ExperimentConfig
    seeds: tuple[int, ...]
    recipe: dict[str, Any]
    algo: str
    algo_settings: dict[str, Any]
    plugins: tuple[Path, ...]
    code: Code
    depends_on_budget: bool
    default_steps: int
    preset: str | None
    steps: int
    copies: int
    evaluation: EvalConfig
    transfer: str
    parts: tuple[str, ...]
    healthy: "Job | None"
    checkpoint: OwnCheckpoint | None
    twin: Simulation | None
    """With a twin, `steps` and `copies` are those of the real robot."""
    inherited_env: dict[str, Any]
    """The task's settings in the phase before a transfer. They hold unless others are given."""
    output_dir: Path

    @property
    def env(self) -> str:
        return self.recipe["env"]["name"]

    @property
    def fault(self) -> str:
        return self.recipe["fault"]["name"]

    @property
    def pretrain_fault(self) -> dict[str, Any]:
        return self.healthy.recipe["fault"] if self.healthy else {"name": "none"}

    @property
    def label(self) -> str:
        transfer = f" transfer={self.transfer}" if self.parts else ""
        transfer += " adapt=twin" if self.twin else ""
        return f"env={self.env} fault={self.fault} algo={self.algo}{transfer}"

    @property
    def steps_taken(self) -> int:
        """All the copies step together, so the last few steps of the budget may be left."""
        return self.steps - self.steps % self.copies

    @property
    def learning_steps(self) -> int:
        """Those that take the time. `default_steps` is their usual number."""
        steps, copies = self.twin or (self.steps, self.copies)
        return steps - steps % copies

    @property
    def healthy_steps(self) -> int:
        if self.checkpoint:
            return self.checkpoint.shared["experience"]
        return self.healthy.steps if self.healthy else 0

    @property
    def eval_settings(self) -> dict[str, Any]:
        return _plain(asdict(self.evaluation)) | {"every": self.evaluation.interval(self.steps)}

    @cached_property
    def lineage(self) -> str:
        """A digest of all that affects results, but the seed, the budget and `eval.every`."""
        env = self.recipe["env"]
        robot = env | {"model": None} if "model_digest" in env else env  # wherever the file lies
        origin = self.checkpoint.digest if self.checkpoint else self.healthy and self.healthy.digest
        agent = [
            self.algo,
            self.algo_settings,
            self.code.identity(),
            self.parts,
            origin,
            self.copies,
            *(self.twin or ()),
        ]
        return digest([robot, self.recipe["fault"], agent, self.eval_settings | {"every": None}])

    @cached_property
    def digest(self) -> str:
        """A digest of all that affects results, but the seed. It begins with `lineage`."""
        return self.lineage + digest([self.steps, self.eval_settings["every"]])[:6]

    @cached_property
    def folder(self) -> Path:
        name = self.algo + (f"-{self.transfer}" if self.parts else "")
        name += "-twin" if self.twin else ""
        parent = self.output_dir / _file_name(self.env) / _file_name(self.fault)
        return parent / f"{_file_name(name)}-{self.digest}"

    def run(self, seed: int) -> RunFolder:
        return RunFolder.of(self.folder, seed)

    def seeds_left(self) -> list[int]:
        """The seeds whose runs have neither finished nor failed."""
        return [seed for seed in self.seeds if not self.run(seed).summary()]

    def source(self, seed: int) -> Path:
        """The checkpoint that this seed's transfer starts from."""
        if self.healthy:
            return self.healthy.run(seed).checkpoint
        assert self.checkpoint is not None
        return self.checkpoint.file(seed)

    def make_env(self) -> Any:
        return envs.make_env(**self.recipe["env"], fault=self.recipe["fault"])

    def identity(self, seed: int) -> dict[str, Any]:
        """What config.yaml, under `run`, and summary.json both say of a run."""
        return {
            "format": FORMAT,
            "env": self.env,
            "fault": self.fault,
            "algo": self.algo,
            "transfer": self.transfer,
            "adapt": self.options.adapt,
            "settings": self.digest,
            "fault_is_default": self.recipe["fault_is_default"],
            "severity": self.recipe["severity"],
            "recipe": self.recipe,
            "code": self.code.identity(),
            "seed": seed,
            "steps": self.steps,
            "steps_taken": self.steps_taken,
            "copies": self.copies,
            "twin_steps": self.twin and self.twin.steps,
            "twin_copies": self.twin and self.twin.copies,
            "healthy_copies": self.healthy and self.healthy.copies,
            "healthy_steps": self.healthy_steps,
            "pretrain_fault": self.pretrain_fault,
            "reward": self.algo_settings["reward"],
            "preset": self.preset,
            "algo_settings": self.algo_settings,
            "eval": self.eval_settings,
        }

    def config(self) -> dict[str, Any]:
        """The command's settings, with every default filled in."""
        overruled = {k: v for k, v in self.options.env.items() if k in self.inherited_env}
        return asdict(self.options) | {
            "env": overruled | self.recipe["env"],
            "fault": self.recipe["fault"],
            "algo": {"name": self.algo, **self.algo_settings},
            "seed": list(self.seeds),
            "steps": self.steps,
            "copies": (self.twin or self).copies,
            "twin_steps": self.twin and self.twin.steps,
            "reward": self.algo_settings["reward"],
            "transfer": self.transfer,
            "healthy_steps": self.healthy_steps,
            "pretrain_fault": self.pretrain_fault,
            "checkpoint": self.checkpoint and str(self.checkpoint.path),
            "eval": self.eval_settings,
        }


def make_job(config: Mapping[str, Any]) -> Job:
    """Check and resolve `config`. Only a plugin or the user's own checkpoint imports torch."""
    options = ExperimentConfig.of(config)
    WandbConfig.of(options.wandb)
    seeds, plugins = parse_seeds(options.seed), _import_plugins(options.plugins)
    algo, preset = options.algo["name"], options.preset["name"]
    preset, thesis = None if preset == "none" else preset, preset == "thesis"
    transfer, parts = resolve_transfer(options.transfer, algo, registry.config_class(algo).parts)
    in_twin = options.adapt == "twin"
    if in_twin and "weights" not in parts:
        raise NothingToKeep(
            f"adapt=twin needs a trained policy to run on the robot, which transfer={transfer} "
            "does not keep. Give transfer=all."
        )
    own = OwnCheckpoint.at(options.checkpoint, seeds) if options.checkpoint and parts else None
    agent = _agent_config(options, preset, own)
    healthy = _healthy_phase(config, options) if parts and not own else None

    earlier = healthy.recipe["env"] if healthy else own.env if own else {}
    inherited_env = earlier if earlier.get("name") == options.env["name"] else {}
    advice = own.advice(algo, options.env["name"]) if own else ""
    env = _make_env(inherited_env | options.env, options.fault, advice)
    spaces, recipe = agent.spaces_of(env), _plain(envs.recipe(env))
    if own:
        own.check_spaces(spaces, options.env["name"])
    copies = options.copies or (1 if parts and not in_twin else spaces.copies)
    agent = agent.of(healthy.algo_settings) if healthy else agent.resolved(spaces, copies)
    default_steps = agent.phase_budget(spaces, copies, adapting=bool(parts))
    steps = options.steps or (THESIS_STEPS if thesis else default_steps)
    twin = None
    if in_twin:
        default_steps = simulated_steps(agent, spaces, copies)
        twin = Simulation(options.twin_steps or default_steps, copies)
        steps, copies = options.steps or REAL_STEPS, 1
    job = Job(
        options=options,
        seeds=seeds,
        recipe=recipe,
        algo=algo,
        algo_settings=_plain(asdict(agent)),
        plugins=plugins,
        code=Code.of(recipe, env, algo, plugins),
        depends_on_budget=agent.depends_on_budget or in_twin,
        default_steps=default_steps,
        preset=preset,
        steps=steps,
        copies=copies,
        evaluation=EvalConfig.of((THESIS_EVAL if thesis else {}) | options.eval),
        transfer=transfer,
        parts=parts,
        healthy=healthy,
        checkpoint=own,
        twin=twin,
        inherited_env=inherited_env,
        output_dir=Path(options.output_dir).expanduser().absolute(),
    )
    if not job.learning_steps:
        raise InputError(
            f"{(twin or job).steps:,} steps are too few for copies={(twin or job).copies}: "
            "steps are summed over the copies."
        )
    if (onset := max(envs.onsets(env), default=0)) >= job.steps_taken:
        raise InputError(
            f"The fault begins at step {onset:,}, so steps={steps} would never meet it."
        )
    return job


def _import_plugins(files: str | list[str]) -> tuple[Path, ...]:
    listed = files if isinstance(files, list) else [files]
    plugins = tuple(Path(file).expanduser().resolve() for file in listed)
    for file in plugins:
        registry.import_plugin(file)
    return plugins


def _agent_config(
    options: ExperimentConfig, preset: str | None, own: OwnCheckpoint | None
) -> AgentConfig:
    """The defaults, then the preset's or the checkpoint's settings, then the user's."""
    settings = dict(options.algo)
    algo = settings.pop("name")
    if options.reward and settings.setdefault("reward", options.reward) != options.reward:
        raise InputError("reward and algo.reward are one setting, but were given two values.")
    if own and own.shared["algo"] != algo:
        mismatch = f"{own.path} holds a {own.shared['algo']} agent, but algo is {algo}."
        raise InputError(mismatch + own.advice(algo, options.env["name"]))
    if own and not preset:
        settings = own.shared["settings"] | settings
    return registry.config_class(algo).preset(preset, **settings)


def _healthy_phase(config: Mapping[str, Any], options: ExperimentConfig) -> Job:
    steps = options.healthy_steps
    phase = {"fault": options.pretrain_fault, "pretrain_fault": "none"}
    phase |= {"transfer": "none", "healthy_steps": None, "adapt": "robot"}
    budget = None if steps is None else checked_steps(steps, "healthy_steps")
    return make_job({**config, **phase, "steps": budget})


def _make_env(settings: dict[str, Any], fault: Any, advice: str) -> Any:
    if "fault" in settings:
        raise InputError("Give the fault as fault=NAME, not as env.fault.")
    try:
        return envs.make_env(**settings, fault=fault)
    except InputError as error:
        raise NoSuchRobot(f"{error}{advice}") from error


def with_healthy_phases(jobs: list[Job]) -> list[Job]:
    """Healthy phases first, and each job once, however many others share it."""
    merged: dict[Path, Job] = {}
    for job in [*(job.healthy for job in jobs if job.healthy), *jobs]:
        first = merged.setdefault(job.folder, job)
        merged[job.folder] = replace(first, seeds=tuple(sorted({*first.seeds, *job.seeds})))
    return list(merged.values())


def _plain(value: Any) -> Any:
    return json.loads(json.dumps(value))


def _file_name(name: str) -> str:
    return re.sub(r"[^\w+-]", "_", name)[:60]

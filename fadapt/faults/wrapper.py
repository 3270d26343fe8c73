"""The Gymnasium wrapper that applies faults."""

from itertools import chain
from typing import Any, SupportsFloat

import gymnasium as gym
import mujoco
import numpy as np

from fadapt.errors import SimulationDiverged
from fadapt.faults.injection import Injection
from fadapt.faults.injector import Injector
from fadapt.faults.kinds.links import DanglingLink, LinkFault
from fadapt.faults.lottery import Lottery
from fadapt.faults.parts import Parts
from fadapt.faults.reloading import install, reload
from fadapt.faults.specs import as_data, read_faults
from fadapt.faults.stumps import Disguise

_NO_WARNINGS = np.zeros(mujoco.mjtWarning.mjNWARNING.value, np.intc)
_CALM = _NO_WARNINGS.tobytes()


class FaultyEnv(gym.Wrapper, gym.utils.RecordConstructorArgs):
    """Breaks `env` with `faults`: `Fault` objects, or anything that `read_faults` reads.

    Schedules follow `clock`, which counts steps across episodes. `severity` is the mean of the
    faults' severities now, and `info["severity"]` is the one that a step ran under.
    """

    _disguise: Disguise | None = None

    def __init__(self, env: gym.Env, faults: Any = None) -> None:
        named = read_faults(faults, episode_steps=env.spec.max_episode_steps if env.spec else None)
        parts, listed = Parts.of(env), [fault for _, fault in named]
        # As plain data, so that the environment's spec can be saved as JSON.
        gym.utils.RecordConstructorArgs.__init__(self, faults=[as_data(f) for f in listed])
        gym.Wrapper.__init__(self, env)
        lottery = Lottery.among(listed, parts)
        every = [*listed, *chain(*lottery.worst_cases())] if lottery else listed
        links = [(f, body) for f in every if isinstance(f, LinkFault) for body in f.locate(parts)]
        if lacking := [(fault, body) for fault, body in links if not fault.is_ready(parts, body)]:
            dangling = [body for fault, body in lacking if isinstance(fault, DanglingLink)]
            bending = [body for fault, body in lacking if not isinstance(fault, DanglingLink)]
            self._disguise = reload(env.unwrapped, bending, dangling)
            parts = Parts.of(env)
        self.injector = Injector(parts, listed)
        self._watch()

    @property
    def parts(self) -> Parts:
        return self.injector.parts

    @property
    def injections(self) -> list[Injection]:
        return self.injector.injections

    @property
    def lottery(self) -> Lottery | None:
        """What each episode's fault is drawn from, if it is random."""
        return self.injector.lottery

    @property
    def clock(self) -> int:
        return self.injector.clock

    @property
    def severity(self) -> float:
        return self.injector.severity

    def set_clock(self, step: int, *, frozen: bool = False, stride: int = 1) -> None:
        """Put the schedules at `step`. Each step then adds `stride`, or nothing if `frozen`."""
        self.injector.set_clock(step, 0 if frozen else stride)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        core: Any = self.unwrapped
        self.injector.reset(seed)
        observation, info = self.env.reset(seed=seed, options=options)
        self._watch()
        if self.parts.model is not None:
            self.injector.begin(core.data.qpos)
        info["severity"] = self.severity
        return self.injector.reading(observation), info

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        injector = self.injector
        if injector.slips:
            injector.disturb(self.unwrapped.data.qpos)  # type: ignore[attr-defined]
        observation, reward, terminated, truncated, info = self.env.step(injector.command(action))
        if self._warnings.tobytes() != _CALM:
            raise self._divergence()
        info["severity"] = injector.severity
        injector.advance()
        return injector.reading(observation), reward, terminated, truncated, info

    def _watch(self) -> None:
        """MuJoCo does not raise when it diverges: it counts a warning and starts again."""
        core: Any = self.unwrapped
        self._warnings = _NO_WARNINGS if self.parts.model is None else core.data.warning.number

    def _divergence(self) -> SimulationDiverged:
        core: Any = self.unwrapped
        kind = int(np.flatnonzero(self._warnings)[0])
        cause = mujoco.mju_warningText(kind, core.data.warning[kind].lastinfo)
        return SimulationDiverged(f"The simulation diverged at step {self.clock}. MuJoCo: {cause}")

    # Gymnasium copies and pickles a MuJoCo environment by building a new, healthy one.

    def __getstate__(self) -> dict[str, Any]:
        core: Any = self.unwrapped
        physics = None if self.parts.model is None else (core.model, core.data)
        return vars(self) | {"physics": physics}

    def __setstate__(self, state: dict[str, Any]) -> None:
        physics = state.pop("physics")
        vars(self).update(state)
        if physics:
            install(self.unwrapped, *physics)
        if self._disguise:
            self._disguise.put_on()
        self._watch()

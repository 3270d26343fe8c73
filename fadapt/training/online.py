"""Learning inside the user's own control loop, which never waits for an update."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from copy import deepcopy
from os import PathLike
from threading import Event, Lock
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray

from fadapt.agents.base import Agent
from fadapt.agents.buffers import Transitions
from fadapt.envs.observations import named
from fadapt.errors import InputError
from fadapt.nn import PerCopy, eagerly, full_precision
from fadapt.nn.conditions import one_thread

ENDLESS = 10**15  # steps: a budget so far off that learning rates do not decay
HEAD_START = 0.003  # seconds for which an update waits for the `act` that usually follows `observe`
_NOT_FOR_ACTING = ("buffer", "optimiser", "rng", "episode")


class Online:
    """`agent` learns in a thread of its own, while a copy of its latest policy acts.

    Call `act` and `observe` in turn, from one thread. Leave `agent` alone until `close`.
    """

    def __init__(self, agent: Agent) -> None:
        _check(agent)
        self.agent, self.spaces = agent, agent.spaces
        agent.copies = 1
        agent.begin(ENDLESS)
        self.steps = 0
        """How many transitions have been observed."""
        self.alarms: list[int] = []
        """The steps at which the agent has noticed a change in the robot, if it looks for one."""
        self._actor, self._acting = deepcopy(agent), Lock()
        ours, theirs = agent.components(), self._actor.components()
        self._components = ours
        self._shared = [(ours[k], v) for k, v in theirs.items() if v.part not in _NOT_FOR_ACTING]
        self._episodic = [item for item in theirs.values() if isinstance(item, PerCopy)]
        self._typical = agent.normaliser.mean[0].cpu().numpy().copy()
        self._pending: tuple[NDArray[np.float32], NDArray[np.float32]] | None = None
        self._acted = Event()
        self._learner = ThreadPoolExecutor(1, "fadapt-learner")
        self._error: BaseException | None = None
        self._learned, self._closed = 0, False

    @property
    def backlog(self) -> int:
        """How many observed transitions the agent has yet to take in. None is ever dropped."""
        return self.steps - self._learned

    def act(self, obs: Any, *, explore: bool = True) -> NDArray[Any]:
        """The action to take now, in the environment's units."""
        self._require_open()
        row = self._row(obs)
        if self._pending:  # What came of the last action is unknown.
            self._submit(self.agent.end_episode)
        with self._acting, one_thread(), torch.inference_mode(), eagerly(), full_precision():
            choose = self._actor.explore if explore else self._actor.policy
            action = (
                choose(torch.from_numpy(row)[None].to(self._actor.device))[0].cpu().numpy().copy()
            )
        self._pending = row, action
        self._acted.set()
        return self.spaces.to_env(action[0])

    def observe(
        self, next_obs: Any, reward: float, terminated: bool = False, truncated: bool = False
    ) -> None:
        """Report what came of the last action. If learning has failed, this raises its error."""
        self._require_open()
        self._raise_any_error()
        if not self._pending:
            raise InputError("Call act before each call of observe.")
        (obs, action), following = self._pending, self._row(next_obs)
        ended = bool(terminated or truncated)
        tail = np.array([[_finite_reward(reward), bool(terminated), ended]], np.float32)
        self._pending, self.steps = None, self.steps + 1
        for item in self._episodic if ended else ():
            item.clear(1)
        self._acted.clear()
        self._submit(self._learn, np.concatenate([obs, following, action, tail], 1))

    def save(self, path: str | PathLike[str]) -> None:
        """Wait until the agent has caught up, and write it for `fadapt.load`."""
        if not self._closed:
            self._learner.submit(lambda: None).result()
        self._hand_back()
        self.agent.save(path)

    def close(self) -> None:
        """Wait until the agent has caught up, and stop. Then it can be used like any other."""
        if not self._closed:
            self._closed = True
            self._learner.shutdown()
            self._hand_back()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _row(self, obs: Any) -> NDArray[np.float32]:
        """One flat observation. A privileged group that is not given is taken to be typical."""
        with np.errstate(over="ignore"):
            seen = self.spaces.flatten(obs)
        if seen.ndim > 1:
            raise InputError(f"Give one observation at a time, not {seen.shape[:-1]} of them.")
        row, given = self._typical.copy(), named(obs)
        row[0, : self.spaces.actor_size] = seen[: self.spaces.actor_size]
        for name, size in self.spaces.privileged.items():
            if name in given and np.size(given[name]) != size:
                raise InputError(f"Expected {size} values in {name!r}, not {np.size(given[name])}.")
            if name in given:
                row[0, self.spaces.columns[name]] = np.ravel(given[name])
        if not np.isfinite(row).all():
            entries = np.flatnonzero(~np.isfinite(row)).tolist()
            raise InputError(f"The observation is NaN or infinite in the entries {entries}.")
        return row

    def _require_open(self) -> None:
        if self._closed:
            raise InputError("This Online has been closed. Make a new one to go on.")

    def _raise_any_error(self) -> None:
        if self._error:
            raise self._error

    def _hand_back(self) -> None:
        self._raise_any_error()
        self.agent.action_rng.restore(self._actor.action_rng.state())

    # The learner's thread.

    def _submit(self, work: Callable[..., None], *arguments: Any) -> None:
        def guarded() -> None:
            try:
                with one_thread():
                    work(*arguments)
            except Exception as error:
                self._error = self._error or error

        self._learner.submit(guarded)

    def _learn(self, row: NDArray[np.float32]) -> None:
        """Only finite weights ever reach the actor."""
        if self._error:
            return
        if self.backlog == 1:  # Two busy threads would take turns at the interpreter.
            self._acted.wait(HEAD_START)
        agent = self.agent
        agent.step += 1
        agent.experience += 1
        agent.observe(Transitions(torch.from_numpy(row)[None].to(agent.device), agent.obs_size))
        for name in agent.non_finite(0, self._components):
            agent.failures[agent.seeds[0]] = cause = f"{name} is not finite (step {agent.step})"
            raise FloatingPointError(f"Learning has stopped: {cause}.")
        states = [ours.state() for ours, _ in self._shared]
        with self._acting:
            for (_, theirs), state in zip(self._shared, states, strict=True):
                theirs.restore(state)
            self._actor.step, self._actor.experience = agent.step, agent.experience
        self.alarms = (agent.alarms() or [[]])[0]
        self._learned += 1


def _check(agent: Agent) -> None:
    if not isinstance(agent, Agent):
        raise InputError(f"Online takes one of fadapt's agents, not {type(agent).__name__}.")
    if len(agent.seeds) > 1:
        raise InputError(f"One robot needs one seed, not {agent.seeds}: see agent.select.")
    for cause in agent.failures.values():
        raise InputError(f"The agent has failed, and cannot learn on: {cause}.")
    if agent.config.reward == "terminal":
        raise InputError("Online takes rewards as they are given, so not reward='terminal'.")
    if agent.wants_extra_steps():
        raise InputError("The agent needs its pre-training first, which fadapt.fit does.")
    if torch.get_default_dtype() != torch.float32:  # All threads share it.
        raise InputError("Online needs PyTorch's default dtype to be float32.")


def _finite_reward(reward: Any) -> float:
    with suppress(TypeError, ValueError):
        if abs(value := float(np.asarray(reward).item())) <= float(np.finfo(np.float32).max):
            return value
    raise InputError(f"The reward must be one finite number, not {reward!r}.")

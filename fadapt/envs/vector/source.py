"""Where copies come from: an environment, a vector environment, or a function that makes one."""

import inspect
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import gymnasium as gym
from gymnasium.envs.mujoco import MujocoEnv
from gymnasium.vector import VectorEnv

from fadapt.envs import probing, state
from fadapt.envs.cloning import clone
from fadapt.envs.layers import AnyEnv, attribute, wrappers
from fadapt.envs.references import reachable
from fadapt.envs.vector.adapter import VectorCopies
from fadapt.envs.vector.interface import Copies
from fadapt.envs.vector.plain import PlainCopies
from fadapt.errors import InputError


class Source:
    """Makes copies of what the user gave. `first` is the environment itself, or the first made."""

    def __init__(self, env: Any) -> None:
        self.function = env if callable(env) and not isinstance(env, gym.Env | VectorEnv) else None
        held = reachable(env, through_functions=True) if self.function else []
        self.first: AnyEnv = _checked(_call(env) if self.function else env)
        if any(part is self.first.unwrapped for part in held):  # as with `lambda: env`
            self.function = None
        self._made = [self.first] if self.function else []
        self.size = self.first.num_envs if isinstance(self.first, VectorEnv) else None
        """The members of a vector environment."""
        self.batches = "recipe" in vars(self.first) and attribute(self.first, "make_copies")
        """The task's own maker of a batch, if it has one and nothing is wrapped around it."""

    def batch(self, count: int) -> Copies | None:
        return self.batches(count) if self.batches else None

    @cached_property
    def why_not_copyable(self) -> str | None:
        return probing.why_not_copyable(self.first)

    @cached_property
    def why_only_one(self) -> str | None:
        """Why no other can be had beside `first`. Ask before an episode begins, as it may try."""
        if not (self.why_not_copyable and self.function):
            return self.why_not_copyable
        try:
            other = self.another()
        except Exception as error:  # Its port or licence may be taken.
            return f"making a second one failed with {error!r}"
        reached = state.clock(self.first)
        shared = probing.interfere(self.first, other)
        state.set_clock(self.first, reached)
        return probing.SHARED if shared else None

    def another(self) -> AnyEnv:
        """A new one from the function, or else a copy."""
        if not self.function:
            return clone(self.first)
        made = _checked(_call(self.function))
        if made.unwrapped is self.first.unwrapped:
            raise InputError("The function must make a new environment each time it is called.")
        self._made.append(made)
        return made

    def for_training(self, seeds: int, copies: int, evaluated: bool = True) -> Copies:
        """The first of them is `first`. With no evaluation, a function is taken at its word."""
        if batch := self.batch(seeds * copies):
            return batch
        count = seeds if self.size else seeds * copies
        if self.function and not evaluated:
            self.why_only_one = None
        if (evaluated or count > 1) and self.why_only_one and count > 1:
            raise InputError(
                f"{seeds} seeds with {copies} copies each need environments of their own, but this "
                f"one cannot be copied: {self.why_only_one}. Give a function that makes a new, "
                "independent environment, or train one seed with one copy."
            )
        return as_copies([self.first, *(self.another() for _ in range(count - 1))])

    @contextmanager
    def briefly(self) -> Iterator[None]:
        """What the function makes within this block is closed at its end."""
        earlier = len(self._made)
        try:
            yield
        finally:
            self.close(earlier)

    def close(self, keep: int = 0) -> None:
        """Close what the function made, but for the first `keep`."""
        while len(self._made) > keep:
            self._made.pop().close()


def as_copies(envs: Sequence[Any]) -> Copies:
    return VectorCopies(envs) if isinstance(envs[0], VectorEnv) else PlainCopies(envs)


@contextmanager
def borrowed(env: Any) -> Iterator[AnyEnv]:
    """The environment, or one that the function `env` makes for as long as it is needed."""
    source = Source(env)
    try:
        yield source.first
    finally:
        source.close()


def _call(function: Any) -> Any:
    try:
        inspect.signature(function).bind()
    except TypeError as error:
        raise InputError(
            f"A function that makes environments gets no arguments: {error}."
        ) from None
    except ValueError:  # It has no signature to read.
        pass
    return function()


def _checked(env: Any) -> AnyEnv:
    if not isinstance(env, gym.Env | VectorEnv):
        raise InputError(
            "Expected a Gymnasium environment, a vector environment or a function that makes one, "
            f"not {type(env).__name__}: see fadapt.make_env."
        )
    for core in wrappers(env, MujocoEnv):
        if not (core.frame_skip >= 1 and core.dt > 0):
            raise InputError(
                f"The environment's time does not advance: frame_skip is {core.frame_skip} and "
                f"its model's timestep {core.model.opt.timestep}."
            )
    return env

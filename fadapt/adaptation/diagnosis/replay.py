"""Playing a log's actions on simulated robots, each with its own faults."""

from collections.abc import Sequence

import mujoco
import numpy as np

from fadapt.adaptation.diagnosis.episodes import Episode
from fadapt.adaptation.diagnosis.nominal import Nominal
from fadapt.adaptation.diagnosis.sensors import Array
from fadapt.envs.vector.physics import Physics
from fadapt.faults import Fault, Injector
from fadapt.faults.editor import quietly

_SMALL = 2.0  # In tolerances. What an error has beyond that is corrected at once.
_AT_REST = 2.5  # The speeds of a robot at rest, at most, in units of their noise.
_DIVERGED = 1e6


def rms(values: Array) -> Array:
    return np.sqrt(np.square(values).mean(0))


class Replay:
    """After each step a simulation is moved to the logged readings, so errors do not add up.

    The steps of all episodes are numbered in one row.
    """

    def __init__(self, robot: Nominal, episodes: Sequence[Episode]) -> None:
        self.robot, width = robot, len(robot.used)
        before = np.concatenate([seen[:-1] for seen, _ in episodes])
        self.before, self._goals = before[:, :width], before[:, before.shape[1] - robot.goals :]
        self.after = np.concatenate([seen[1:, :width] for seen, _ in episodes])
        self.actions = robot.own_actions(np.concatenate([taken for _, taken in episodes]))
        self.episodes = np.repeat(np.arange(len(episodes)), [len(taken) for _, taken in episodes])
        self.steps = np.arange(len(self.actions))
        self._begins = np.diff(self.episodes, prepend=-1) > 0
        self._states = np.tile(robot.start, (len(self.steps), 1))
        self.poses = np.zeros((len(self.steps), robot.parts.model.nq))
        """`qpos` before each step."""
        self.tolerances, self._counted = self._tolerances(), self._counted_steps()

    def follow(self, faults: Sequence[Fault]) -> Array:
        """The `errors` of one robot, whose states are kept for replays of parts of the log."""
        return self.errors([faults], keep=True)[0]

    @quietly()
    def errors(
        self, robots: Sequence[Sequence[Fault]], steps: Array | None = None, keep: bool = False
    ) -> Array:
        """The logged readings less the predicted ones, as (robot, step, reading)."""
        robot, steps = self.robot, self.steps if steps is None else steps
        physics, everyone = Physics(robot.parts.model, len(robots)), np.arange(len(robots))
        physics.batch.bind("xpos")  # It is filled in only from then on.
        injectors = [self._break(physics, index, faults) for index, faults in enumerate(robots)]
        controls = np.stack([robot.controls(self._commands(each)[steps]) for each in injectors], 1)
        offsets = np.array([each.reading(np.zeros(len(robot.used))) for each in injectors])
        errors = np.empty((len(robots), len(steps), len(robot.used)))
        small = _SMALL * self.tolerances
        for place, step in enumerate(steps.tolist()):
            goal = self._goals[step : step + 1]
            if self._begins[step] or not place:
                self._jump(physics, step, self.before[step] - offsets)
            if keep:
                self.poses[step] = physics.qpos[0]
                self._states[step] = robot.start if self._begins[step] else physics.batch.state[0]
            physics.ctrl[:] = controls[place]
            diverged = physics.step(everyone, robot.substeps, robot.fresh_sites)
            logged = self.after[step] - offsets
            found = robot.read(physics, goal, logged)
            errors[:, place] = logged - found
            kept = robot.slack * errors[:, place].clip(-small, small)
            robot.correct(physics, found, logged - kept, anew=False)
            if diverged:
                errors[list(diverged), place] = _DIVERGED
                physics.batch.warning[:] = 0
        return (
            np.nan_to_num(errors).clip(-_DIVERGED, _DIVERGED)
            * robot.used
            * self._counted[steps, None]
        )

    def _tolerances(self) -> Array:
        """For each reading, the error to allow: for noise, and for a share of its motion."""
        robot, changes = self.robot, self.after - self.before
        motion = rms(changes)
        for group in range(3):  # A joint that stands still would have no tolerance at all.
            if (members := (robot.observer.groups == group) & robot.used).any():
                motion[members] = np.maximum(motion[members], rms(motion[members]) / 2)
        jitter = np.minimum(rms(np.diff(changes, axis=0)) / np.sqrt(6), self.after.std(0) / 4)
        return np.sqrt((3 * robot.noise) ** 2 + (1.5 * jitter) ** 2 + (0.2 * motion) ** 2 + 1e-8)

    def _counted_steps(self) -> Array:
        """A mask that leaves out the first steps of an episode that begins in mid-motion."""
        robot, counted = self.robot, np.ones(len(self.steps), bool)
        speeds = robot.observer.groups == 1
        for first, length in zip(self.steps[self._begins], np.bincount(self.episodes), strict=True):
            if robot.settling and rms(self.before[first, speeds]) > _AT_REST * rms(
                robot.noise[speeds]
            ):
                counted[first : first + min(robot.settling, length // 2)] = False
        return counted

    def _break(self, physics: Physics, index: int, faults: Sequence[Fault]) -> Injector:
        physics.load(index)
        injector = Injector(self.robot.parts, faults, physics.model)
        physics.store(index, injector.take_edits())
        return injector

    def _commands(self, injector: Injector) -> Array:
        if not injector.commands:
            return self.actions
        commands = self.actions.copy()
        for step, action in enumerate(self.actions):
            if self._begins[step]:
                injector.reset(0)
                injector.begin(self.poses[step])
            commands[step] = injector.command(action)
        return commands

    def _jump(self, physics: Physics, step: int, logged: Array) -> None:
        physics.batch.state[:] = self._states[step]
        physics.batch.forward(stage=mujoco.mjtStage.mjSTAGE_POS.value)
        found = self.robot.read(physics, self._goals[step : step + 1], logged)
        self.robot.correct(physics, found, logged, anew=True)

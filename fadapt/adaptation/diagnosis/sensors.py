"""How a robot's readings follow from its state, and how much of the state they pin down.

Both are found by trying random states, so no robot needs code of its own.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import mujoco
import numpy as np

Array = np.ndarray
_EXACT = 1e-7
_FAST = 1e3


class Trials(NamedTuple):
    """Random states, a row for each, and what the robot read in them."""

    qpos: Array
    qvel: Array
    xpos: Array
    lengths: Array
    readings: Array


def try_states(model: Any, data: Any, read: Callable[[], Array]) -> Trials:
    """`read` gives the readings in the state that `data` holds."""
    rng, rows = np.random.default_rng(0), []
    for _ in range(2 * max(model.nq + model.nv, 3 * model.nbody) + 10):
        mujoco.mj_resetData(model, data)
        mujoco.mj_integratePos(model, data.qpos, rng.uniform(-1, 1, model.nv), 1.0)
        data.qvel = rng.uniform(-1, 1, model.nv)
        mujoco.mj_fwdKinematics(model, data)
        mujoco.mj_transmission(model, data)
        fields = data.qpos, data.qvel, data.xpos, data.actuator_length, read()
        rows.append([np.array(field, float).ravel() for field in fields])
    return Trials(*map(np.array, zip(*rows, strict=True)))


def linear_map(inputs: Array, outputs: Array) -> Array:
    """The weights of the outputs that are affine in `inputs`. Others get a column of zeros."""
    inputs, outputs = inputs - inputs.mean(0), outputs - outputs.mean(0)
    weights = np.linalg.lstsq(inputs, outputs, rcond=1e-9)[0]
    is_exact = np.abs(inputs @ weights - outputs).max(0) < 10 * _EXACT
    return weights * is_exact * (np.abs(weights) > 100 * _EXACT)


class Observer:
    """Moves simulated robots to where their readings say they are, and leaves the rest alone.

    What no sensor measures, such as a walker's height and speed, stays as the simulation has it.
    """

    def __init__(self, model: Any, trials: Trials, names: list[Any]) -> None:
        positions, velocities, cos, sin = (
            linear_map(block, trials.readings) for block in _blocks(trials.qpos, trials.qvel)
        )
        self._positions, self._velocities = np.linalg.pinv(positions), np.linalg.pinv(velocities)
        self._angles = np.flatnonzero(cos.any(1) & sin.any(1) & ~positions.any(1))
        self._cos, self._sin = cos[self._angles].argmax(1), sin[self._angles].argmax(1)
        places = (positions != 0) | (cos != 0) | (sin != 0)
        self.groups = np.select([places.any(0), velocities.any(0)], [0, 1], 2)
        """For each reading: 0 for a position, 1 for a speed, and 2 for any other."""
        self.of_joint = places[model.jnt_qposadr] | (velocities != 0)[model.jnt_dofadr]
        """A mask of readings for each joint."""
        self._gravity = [names.index(name) for name in _axes("gravity") if name in names]
        if self._gravity:
            gyro = self._velocities[[names.index(name) for name in _axes("gyro")]]
            dofs = np.flatnonzero(np.abs(gyro).max(0) > _EXACT)
            self._to_trunk = gyro[:, dofs]
            first = model.jnt_qposadr[model.dof_jntid[dofs[0]]] + 3
            self._quat = slice(first, first + 4)

    def correct(self, qpos: Array, qvel: Array, found: Array, wanted: Array) -> None:
        """Change states that read `found`, in place."""
        errors = wanted - found
        qpos += errors @ self._positions
        qvel += errors @ self._velocities
        if len(self._angles):
            now, then = (each[:, self._cos] + 1j * each[:, self._sin] for each in (found, wanted))
            qpos[:, self._angles] += np.angle(then * now.conj())
        if self._gravity:
            now, then = (each[:, self._gravity] @ self._to_trunk for each in (found, wanted))
            qpos[:, self._quat] = _turned(qpos[:, self._quat], then, now)


class FittedReadings:
    """A Gymnasium task's observation, for many states at once.

    `known` marks the entries that are positions, speeds, sines, cosines or places of bodies.
    """

    def __init__(self, trials: Trials, data: Any, read: Callable[[], Array]) -> None:
        blocks = [*_blocks(trials.qpos, trials.qvel), trials.xpos]
        self.known, weights = np.zeros(trials.readings.shape[1], bool), []
        for block in blocks:
            weights.append(linear_map(block, trials.readings) * ~self.known)
            self.known |= weights[-1].any(0)
        self._weights = np.concatenate(weights)
        self._constant = (trials.readings - np.hstack(blocks) @ self._weights).mean(0)
        data.qvel = _FAST
        fast = np.abs(read())
        self.limits = np.where(weights[1].any(0) & (fast < _FAST / 2), fast, np.inf)
        """Some tasks clip their speeds."""

    def __call__(self, qpos: Array, qvel: Array, xpos: Array) -> Array:
        features = np.hstack([*_blocks(qpos, qvel), xpos.reshape(len(xpos), -1)])
        return features @ self._weights + self._constant


def _blocks(qpos: Array, qvel: Array) -> list[Array]:
    return [qpos, qvel, np.cos(qpos), np.sin(qpos)]


def _axes(sensor: str) -> list[str]:
    return [f"{sensor}.{axis}" for axis in "xyz"]


def _product_table() -> Array:
    table, units = np.empty((4, 4, 4)), np.eye(4)
    for left, right in np.ndindex(4, 4):
        mujoco.mju_mulQuat(table[left, right], units[left], units[right])
    return table.reshape(16, 4)


_PRODUCTS = _product_table()
_CROSS = _PRODUCTS.reshape(4, 4, 4)[1:, 1:].reshape(9, 4) * [-1, 1, 1, 1]  # dot, then cross


def _turned(quats: Array, starts: Array, ends: Array) -> Array:
    """`quats`, each followed by the least rotation that takes one direction to the other."""
    turns = (starts[:, :, None] * ends[:, None]).reshape(-1, 9) @ _CROSS
    turns[:, 0] += np.sqrt(np.square(turns).sum(1)) + 1e-12
    quats = (quats[:, :, None] * turns[:, None]).reshape(-1, 16) @ _PRODUCTS
    return quats / np.sqrt(np.square(quats).sum(1, keepdims=True))

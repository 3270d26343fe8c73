"""What a checkpoint needs, besides the agent, for training to go on bit for bit."""

import warnings

import torch

from fadapt.agents.checkpoint import Checkpoint
from fadapt.envs.vector.replay import restore_episodes, save_episodes
from fadapt.errors import InputError
from fadapt.training.history import History
from fadapt.training.monitor import Monitor


def save(monitor: Monitor, started: bool) -> Checkpoint:
    checkpoint, history = monitor.agent.checkpoint(), monitor.history
    checkpoint.shared["loop"] = {
        "started": started,
        "extra_steps": history.extra_steps,
        "copies": monitor.stack.width,
    }
    members, arrays = save_episodes(monitor.stack)
    checkpoint.tensors |= {f"episodes/{name}": torch.from_numpy(a) for name, a in arrays.items()}
    for saved, episodes in zip(checkpoint.members, members, strict=True):
        seed = saved["seed"]
        saved["episodes"] = episodes
        saved["rows"] = [row for row in history.rows if row["seed"] == seed]
        if seed in history.final_return:
            saved["final"] = [history.final_return[seed], history.final_distance[seed]]
        if seed in history.final_falls:
            saved["falls"] = history.final_falls[seed]
    return checkpoint


def restore(monitor: Monitor, checkpoint: Checkpoint) -> bool:
    """Returns whether the saved run had started."""
    agent, stack, loop = monitor.agent, monitor.stack, checkpoint.shared.get("loop", {})
    if loop.get("copies") != stack.width:
        raise InputError(f"The checkpoint is not of a run in progress with copies={stack.width}.")
    agent.restore(checkpoint)
    arrays = {name: tensor.numpy() for name, tensor in checkpoint.group("episodes").items()}
    if not restore_episodes(stack, [saved["episodes"] for saved in checkpoint.members], arrays):
        warnings.warn(
            "The environment did not repeat its episode from the same reset seed and actions, so "
            "training goes on from a new episode, and not exactly as an unbroken run would.",
            stacklevel=3,
        )
        agent.end_episode()
        stack.restart()
    monitor.history = history = History(extra_steps=loop["extra_steps"])
    for saved in checkpoint.members:
        seed = saved["seed"]
        history.rows += [row for row in saved["rows"] if monitor.is_due(row["step"])]
        if saved["episodes"]["failure"]:
            history.failures[seed] = saved["episodes"]["failure"]
        elif agent.step == monitor.last_step and "final" in saved:
            history.final_return[seed], history.final_distance[seed] = saved["final"]
            history.final_falls |= {seed: saved["falls"]} if "falls" in saved else {}
    history.rows.sort(key=lambda row: row["step"])
    return loop["started"]

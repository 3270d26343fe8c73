"""One W&B run for each run folder, kept in a process of its own so that training never waits."""

import glob
import multiprocessing
import os
import secrets
import shlex
import shutil
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from fadapt.tracking import service
from fadapt.tracking.projects import split_project

PATIENCE, PATIENCE_IN_A_HURRY = 30.0, 3.0  # seconds that W&B gets to finish, once training has
RESULTS = (
    "status",
    "error",
    "final_return",
    "final_distance",
    "final_falls",
    "initial_return",
    "healthy_return",
    "steps_taken",
    "simulated_steps",
    "twin",
)

_told: set[str] = set()  # a search has a mirror for each trial


class Mirror:
    """The command's handle on the W&B process. Nothing here blocks or raises, but `close` waits."""

    def __init__(self, enabled: bool) -> None:
        self.enabled = enabled
        if enabled:
            context = multiprocessing.get_context("spawn")
            self.pipe, theirs = context.Pipe()
            self.process = context.Process(target=_serve, args=(theirs,))
            self.process.start()
            theirs.close()
            self.sender, self.used = ThreadPoolExecutor(1), False

    def send(
        self, event: str, run: Path, details: Any, options: dict[str, Any], root: Path
    ) -> None:
        """`open` a run with its config, add `rows`, or `close` it with its summary."""
        if options["mode"] != "disabled":
            self.used = True
            self.sender.submit(self.pipe.send, (event, run, details, options, root))

    def close(self, hurry: bool) -> list[str]:
        """Finish every run. Returns what the user should be told."""
        if not self.enabled:
            return []
        self.sender.submit(self.pipe.send, None)
        try:
            if not self.used:
                return []
            if self.pipe.poll(PATIENCE_IN_A_HURRY if hurry else PATIENCE):
                notes = [note for note in self.pipe.recv() if note not in _told]
                _told.update(notes)
                return notes
            return ["W&B did not finish in time. The run folders hold everything."]
        except (EOFError, OSError):
            return ["W&B stopped working. The run folders hold everything."]
        finally:
            self.process.kill()
            self.process.join()
            self.sender.shutdown(cancel_futures=True)


def _serve(pipe: Connection) -> None:
    os.environ.setdefault("WANDB_ERROR_REPORTING", "false")
    os.environ["WANDB_SILENT"] = "true"
    runs = Runs()
    with suppress(Exception):  # import it while the workers start; `open` reports a failure
        import wandb  # noqa: F401
    with suppress(EOFError, OSError):  # the command was killed
        while message := pipe.recv():
            runs.handle(*message)
    for folder in list(runs.live):
        runs.handle("close", folder, None)
    with suppress(OSError):
        pipe.send(list(runs.notes.values()))


class Runs:
    """The W&B runs that are open."""

    def __init__(self) -> None:
        self.live: dict[Path, Any] = {}
        self.logged: dict[Path, int] = {}  # the last step that a resumed online run already has
        self.notes: dict[str, str] = {}
        self.unreachable = False

    def handle(self, event: str, folder: Path, details: Any, *place: Any) -> None:
        try:
            if event == "open":
                self.live[folder] = run = self._open(details, *place)
                self.logged[folder] = run.summary.get("step", -1) if run.resumed else -1
            elif event == "rows" and folder in self.live:
                run = self.live[folder]
                for row in details:
                    if row["step"] > self.logged[folder]:
                        run.log(row, step=row["step"], commit=True)
            elif folder in self.live:
                _finish(self.live.pop(folder), details)
        except Exception as error:
            self.notes.setdefault(
                "error", f"W&B failed ({error}). The run folders hold everything."
            )

    def _open(self, config: dict[str, Any], options: dict[str, Any], root: Path) -> Any:
        import wandb

        mode = service.chosen_mode() if options["mode"] == "auto" else options["mode"]
        if mode == "disabled":
            return wandb.init(mode="disabled", reinit="create_new")
        name, run = config["wandb"]["id"], None
        earlier = list((root / "wandb").glob(f"offline-run-*-{glob.escape(name)}*"))
        start = partial(_init, config, options, root)
        if mode == "online" and not self.unreachable:
            try:
                run = _go_online(start, name)
                self.notes["online"] = f"W&B: {run.project_url}"
            except wandb.Error as error:
                self.unreachable = True
                self.notes["unreachable"] = f"W&B could not go online ({error})."
        if run is None:
            run = start(mode="offline", id=name)
            pattern = shlex.quote(str(root / "wandb")) + "/offline-run-*"
            self.notes["offline"] = (
                f"W&B logged offline. To upload: wandb login && wandb sync {pattern}"
            )
        # This attempt logs every row again, and syncing a stopped one would overwrite it.
        for folder in earlier:
            shutil.rmtree(folder, ignore_errors=True)
        return run


def _go_online(start: Callable[..., Any], name: str) -> Any:
    """W&B never takes the id of a deleted run again, so a refusal is followed by a new id."""
    import wandb

    if not service.logged_in():
        raise wandb.Error("not logged in")
    try:
        return start(mode="online", resume="allow", id=name)
    except wandb.errors.AuthenticationError:
        raise
    except wandb.Error:
        return start(mode="online", id=secrets.token_hex(6))


def _init(config: dict[str, Any], options: dict[str, Any], root: Path, **how: Any) -> Any:
    import wandb

    facts = config["run"]
    names = [facts["env"], facts["fault"], facts["algo"]]
    tags = [*names, *([f"transfer={facts['transfer']}"] if facts["transfer"] != "none" else [])]
    tags += ["adapt=twin"] if facts.get("adapt") == "twin" else []
    entity, project = split_project(options["project"], options["entity"])
    run = wandb.init(
        project=project,
        entity=entity,
        dir=root,
        name=f"{'-'.join(tags)}-seed{facts['seed']}",
        group=f"{'-'.join(tags)[:100]}-{facts['settings']}",
        tags=[tag[:64] for tag in tags],
        config=config,
        reinit="create_new",
        settings=service.run_settings(),
        **how,
    )
    run.define_metric("*", step_metric="step")
    return run


def _finish(run: Any, summary: dict[str, Any] | None) -> None:
    """`summary` is None for a run that was stopped."""
    if summary:
        run.summary.update({key: summary[key] for key in (*RESULTS, "seconds", "memory_mb")})
    run.finish(exit_code=0 if summary and summary["status"] == "finished" else 1)

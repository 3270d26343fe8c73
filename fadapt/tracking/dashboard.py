"""The W&B workspace that compares runs, and a report logged as one run."""

import re
import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
import wandb

from fadapt.errors import InputError
from fadapt.tracking import service
from fadapt.tracking.projects import split_project

REPORT_JOB = "report"
_CURVES = {
    "eval_return": "Return",
    "eval_distance": "Final distance to the goal",
    "eval_falls": "Share of episodes that end in a fall",
    "train_return": "Return while training",
    "severity": "Severity of the fault",
}
_BARS = {
    "Final results": {
        "final_return": "Final return",
        "final_falls": "Final share of falls",
        "initial_return": "Return before any update, after a transfer",
        "healthy_return": "Return before the fault",
    },
    "Time and memory, shared by a stack": {
        "seconds.train": "Training time (s)",
        "memory_mb.cpu_peak": "Peak CPU memory (MB)",
        "memory_mb.gpu_peak": "Peak GPU memory (MB)",
    },
}


def workspace(
    entity: str,
    project: str,
    tags: Sequence[str],
    sections: Sequence[Mapping[str, Any]],
    colours: Mapping[str, str],
) -> Any:
    """The unsaved workspace: live panels for the runs with all `tags`, then a report's sections."""
    try:
        import wandb_workspaces.reports.v2 as wr
        import wandb_workspaces.workspaces as ws
    except ImportError:
        raise InputError("The dashboard needs: pip install 'fadapt[dashboard]'") from None

    for tag in tags:
        if not re.fullmatch(r"[\w.+:/-]+", tag):  # The library would alter or misread the others.
            raise InputError(f"{tag!r} is not the plain name of an env, a fault or an algorithm.")
    # A run's group is its task and settings, so different ones are never averaged together.
    pooled: Any = {"groupby": "Group", "groupby_aggfunc": "mean", "groupby_rangefunc": "stderr"}
    panels: dict[str, list[Any]] = {
        "Learning curves (mean and standard error over seeds)": [
            wr.LinePlot(title=title, x="step", y=[key], aggregate=True, **pooled)
            for key, title in _CURVES.items()
        ]
    }
    for name, bars in _BARS.items():
        panels[name] = [
            wr.BarPlot(title=title, metrics=[key], **pooled) for key, title in bars.items()
        ]
    for section in sections:
        keys = [f"figures/{kind}" for kind in section["figures"]] + ["videos"] * (
            "videos" in section
        )
        panels[f"Report: {section['title']}"] = [
            *(wr.MediaBrowser(title=key.rpartition("/")[2], media_keys=[key]) for key in keys),
            *(wr.WeavePanelSummaryTable(table_name=f"tables/{name}") for name in section["tables"]),
        ]
    chosen = ws.And(*(ws.Tags().isin([tag]) for tag in tags))
    return ws.Workspace(
        entity=entity,
        project=project,
        name=re.sub(r"[^\w-]", " ", " ".join(["fadapt", *tags])),  # W&B refuses symbols here.
        sections=[
            ws.Section(name=name, panels=some, is_open=True) for name, some in panels.items()
        ],
        settings=ws.WorkspaceSettings(x_axis="step", max_runs=50),
        runset_settings=ws.RunsetSettings(
            filters=ws.Or(chosen, ws.Metric("JobType") == REPORT_JOB) if tags else "",
            groupby=[ws.Config("run.algo"), ws.Metric("Group")],
            group_colors=dict[Any, Any](colours),
        ),
    )


def create_workspace(name: str, *contents: Any) -> str:
    """Save a `workspace` in the project `name`, and return its address."""
    entity, project = split_project(name)
    if service.chosen_mode() != "online":
        raise InputError("A dashboard lives on W&B's servers. Run wandb login, and go online.")
    try:
        if not (entity := entity or wandb.Api().default_entity):
            raise InputError(f"Your W&B account has no default entity. Give ENTITY/{project}.")
        return workspace(entity, project, *contents).save().url
    except wandb.Error as error:
        raise InputError(f"W&B did not save the dashboard: {error}") from None


def log_report(
    name: str,
    tables: Mapping[str, pd.DataFrame],
    media: Mapping[str, Sequence[tuple[str, Path]]],
    folder: Path,
) -> str:
    """Log tables, and captioned images and videos, as a run. Returns what to tell the user."""
    entity, project = split_project(name)
    mode = service.chosen_mode()
    if mode == "disabled":
        return "W&B is disabled, so nothing was logged. To log, run: wandb enabled"
    try:
        with wandb.init(
            entity=entity,
            project=project,
            name="report",
            group=REPORT_JOB,
            job_type=REPORT_JOB,
            dir=folder,
            mode=mode,
            reinit="create_new",
            settings=service.run_settings(),
        ) as run:
            logged: dict[str, Any] = {
                f"tables/{key}": wandb.Table(dataframe=table.head(wandb.Table.MAX_ARTIFACT_ROWS))
                for key, table in tables.items()
            }
            for key, files in media.items():
                logged[key] = [
                    wandb.Image(path, caption=text)
                    if path.suffix == ".png"
                    else wandb.Video(path, caption=text)
                    for text, path in files
                ]
            run.log(logged)
            place = shlex.quote(str(Path(run.dir).parent))
            return (
                f"W&B: {run.url}"
                if mode == "online"
                else f"W&B logged offline. To upload: wandb sync {place}"
            )
    except wandb.Error as error:
        raise InputError(f"The report is written, but W&B did not take it: {error}") from None

"""Turn a folder of runs into a page, figures and tables."""

import argparse
import gc
from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from typing import Any

from tqdm import tqdm

from fadapt.analysis import Study, fill_references, page
from fadapt.analysis.drawings import figure_path
from fadapt.cli.commands.arguments import add_plugins, import_plugins
from fadapt.errors import InputError
from fadapt.tracking.projects import split_project


def log_to_wandb(study: Study, project: str) -> str:
    """Log a report that has been written. Returns where it went."""
    from fadapt.tracking.dashboard import log_report

    media = defaultdict(list)
    for name, plot in study.plots.items():
        path = figure_path(name, study.config.widths[0], "png")
        media[f"figures/{plot.kind}"].append((plot.subject, study.report / path))
    for path, video in page.videos(study).items():
        media["videos"].append((video.caption, study.report / path))
    return log_report(project, study.tables, media, study.report)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m fadapt.report", description=__doc__)
    add = parser.add_argument
    add("folder", nargs="?", default="outputs", help="where the runs are")
    add("--output", dest="report", metavar="DIR", help="where to write (default: FOLDER/report)")
    add("--config", metavar="FILE", help="a YAML file with any of the choices below")
    add("--wandb", metavar="[ENTITY/]PROJECT", help="also log the report as a run of this project")
    add_plugins(parser)
    add = parser.add_argument_group("choices", "These come before those in --config.").add_argument
    many: Any = {"nargs": "+", "action": "extend"}
    two: Any = {"nargs": 2, "action": "append"}
    add("--runs", nargs="+", action="append", metavar="WORD", help="such as env=reacher seed=0-4")
    add("--panels", **many, metavar="FAULT", help="these faults or robots, in this order")
    add("--methods", **many, metavar="METHOD", help="in order, such as ppo 'sac transfer=all'")
    add("--name", **two, metavar=("OLD", "NEW"), help="rename a method, a fault or a robot")
    add("--colour", "--color", **two, metavar=("METHOD", "COLOUR"), help="such as sac teal")
    add("--pair", **two, metavar="METHOD", help="test only the first against the second")
    add("--figures", **many, metavar="KIND", help="draw only these, such as curves final")
    add(
        "--widths", **many, metavar="WIDTH", help="one-column, two-column (default: both) or inches"
    )
    add("--formats", **many, metavar="FORMAT", help="pdf (default), png or svg")
    add("--threshold", type=float, help="the share of the earlier score that counts as recovered")
    return parser


def main(arguments: Sequence[str] | None = None) -> None:
    parser = _parser()
    given = vars(parser.parse_args(arguments))
    project = given.pop("wandb")
    given["runs"] = [" ".join(words) for words in given["runs"] or []]
    for key in ("name", "colour"):
        given[f"{key}s"] = dict(given.pop(key) or [])
    try:
        if project is not None:
            split_project(project)
        import_plugins(given.pop("plugin"))
        study = Study(**given)
        fill_references(study)
        gc.freeze()  # Drawing makes much garbage, and each collection would walk every run.
        path = page.write(study, partial(tqdm, desc="Figures", disable=None, leave=False))
        for where, problem in study.problems:
            print(f"Problem with {where}: {problem}")
        counts = study.seeds["status"].value_counts()
        print(f"Runs: {', '.join(f'{n} {status}' for status, n in counts.items())}. Wrote {path}")
        if project:
            print(log_to_wandb(study, project))
    except InputError as error:
        parser.exit(2, f"{error}\n")
    except OSError as error:
        parser.exit(2, f"Cannot write the report: {error}. Choose another place with --output.\n")

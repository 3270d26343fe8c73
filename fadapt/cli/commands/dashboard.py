"""Create a W&B workspace that compares the runs of a project."""

import argparse
from collections.abc import Sequence

from fadapt.errors import InputError


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m fadapt.dashboard", description=__doc__)
    parser.add_argument("project", metavar="[ENTITY/]PROJECT", help="where the runs were logged")
    parser.add_argument(
        "tags", nargs="*", metavar="NAME", help="show only runs with all these, such as reacher rom"
    )
    given = parser.parse_args(arguments)

    from fadapt.analysis.page import SECTIONS
    from fadapt.analysis.plots.looks import COLOURS
    from fadapt.tracking.dashboard import create_workspace

    try:
        print(create_workspace(given.project, given.tags, SECTIONS, COLOURS))
    except InputError as error:
        parser.exit(2, f"{error}\n")

"""The figures and the table of seeds that the manual shows, from the runs of the shipped studies.

Usage: python benchmarks/figures.py OUTPUT_DIR
Each figure is the report's own, drawn for the runs of one study.
"""

import json
import shutil
import sys
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from fadapt.agents import registry
from fadapt.analysis import Study
from fadapt.report import fill_references

DOCS = Path(__file__).parents[1] / "docs"
Summary = dict[str, Any]


def plain(run: Summary) -> bool:
    return run["env"] == "reacher" and run["reward"] == "dense" and not run["preset"]


def grid(run: Summary) -> bool:
    return run["transfer"] == "none" and (
        run["steps"] == registry.config_class(run["algo"]).default_steps
    )


FIGURES: dict[Callable[[Summary], bool], dict[str, str]] = {  # the runs: each file and its figure
    grid: {"curves": "curves-reacher", "final": "final-reacher"},
}


def main(source: Path) -> None:
    whole = Study(source)
    fill_references(whole)
    columns = ["robot", "fault", "method", "seed", "final_return", "score", "final_distance"]
    seeds = whole.seeds[[*columns, "frozen_return"]]
    seeds.to_csv(DOCS / "seeds.csv", index=False, float_format="%.3f")
    runs = {file.parent: json.loads(file.read_bytes()) for file in source.rglob("summary.json")}
    for chosen, figures in FIGURES.items():
        with TemporaryDirectory() as scratch:
            for folder in (folder for folder, run in runs.items() if plain(run) and chosen(run)):
                skipped = shutil.ignore_patterns("*.safetensors")
                shutil.copytree(folder, scratch / folder.relative_to(source), ignore=skipped)
            study = Study(scratch, report=whole.report)
            for name, figure in figures.items():
                study.figure(figure).savefig(DOCS / "img" / f"{name}.png", dpi=180)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))

"""The command `python -m fadapt.stress`, and its steps for use in Python."""

import sys

from fadapt.cli.commands.stress import main

if __name__ == "__main__":
    main()  # before the imports below, as MuJoCo chooses how to draw when it is imported
    sys.exit()

from fadapt.adaptation.stress import breaking_points, film_worst_case, stress_test
from fadapt.analysis.plots.heat_map import heat_map

__all__ = ["breaking_points", "film_worst_case", "heat_map", "main", "stress_test"]

"""A stress test as a picture: a row for each part, and a column for each fault and severity."""

from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import PolyCollection
from matplotlib.colors import Normalize

from fadapt.analysis.plots.layout import lines
from fadapt.analysis.plots.style import LINE, SPACING, Picture, inches_of, length, styled, text

MOST_ROWS = 16
_COLOURS = mpl.colormaps["magma"].with_extremes(bad="white")  # Its lightness rises throughout.
_GAP = 0.08  # between two kinds of fault, as a share of one's width
_ROW = 0.112  # inches


def heat_map(table: pd.DataFrame, width: str | float = "two-column") -> Picture:
    """A panel for each kind of part. The colour is the retention, or without one the return."""
    healthy, cells = table[table["fault"] == "none"].iloc[0], table[table["fault"] != "none"]
    if cells["retention"].notna().any():
        column, norm, label = "retention", Normalize(0, 1), "retention (1 is healthy, 0 is idle)"
    else:
        column, norm, label = "return", Normalize(*table["return"].agg(["min", "max"])), "return"
    colours, inches = ScalarMappable(norm, _COLOURS), inches_of(width)
    panels = {part: _weakest(rows) for part, rows in cells.groupby("part", sort=False)}
    heights = [_ROW * rows["target"].nunique() for rows in panels.values()]
    with styled():
        room = min(0.4 * inches, max(length(str(x)) for r in panels.values() for x in r["target"]))
        figure = Picture(figsize=(inches, 1), layout="constrained")
        all_axes = figure.subplots(len(panels), squeeze=False, height_ratios=heights)[:, 0]
        for axes, (part, rows) in zip(all_axes, panels.items(), strict=True):
            each = (inches - room - 0.15) / rows["fault"].nunique()
            _draw(axes, rows, colours.to_rgba(rows[column].to_numpy()), healthy["falls"], each)
            heights.append(_label(axes, rows, room, each) + 0.28)
            shown, there = (r["target"].nunique() for r in (rows, cells[cells["part"] == part]))
            cut = f" (weakest {shown} of {there})" if shown < there else ""
            title = text(f"{part.capitalize()} faults{cut}", inches - room)
            axes.set_title(title, loc="left", weight="bold")
        note = text(_note(healthy, cells), inches - 0.1)
        figure.suptitle(note, linespacing=SPACING)
        figure.set_figheight(sum(heights) + LINE * lines(note) + 0.6)
        bar: Any = {"location": "bottom", "aspect": 8 * inches, "shrink": 0.8, "pad": 0.01}
        figure.colorbar(colours, ax=all_axes, label=label, **bar)
    return figure


def _note(healthy: pd.Series, cells: pd.DataFrame) -> str:
    return (
        f"Healthy return {healthy['return']:.4g}, over {healthy['episodes']:.0f} episodes. "
        "Within a fault, severity grows to the right."
        + " A dot marks more falls than when healthy."
        * bool(cells["falls"].max() > healthy["falls"])
        + " A cross marks a simulation that diverged." * bool(cells["return"].isna().any())
    )


def _weakest(rows: pd.DataFrame) -> pd.DataFrame:
    """The part that each fault hurts most, and then those that are weakest on average."""
    worst = rows.sort_values("return").drop_duplicates("fault")["target"]
    others = rows.groupby("target", sort=False)["return"].mean().sort_values().index
    return rows[rows["target"].isin(list(dict.fromkeys([*worst, *others]))[:MOST_ROWS])]


def _draw(axes: Axes, rows: pd.DataFrame, colours: Any, healthy_falls: float, each: float) -> None:
    """`each` is the width of one kind of fault, in inches."""
    y, kind = (pd.factorize(rows[key])[0] for key in ("target", "fault"))
    grades = rows.groupby("fault")["severity"]
    width = (1 - _GAP) / grades.transform("nunique").to_numpy()
    left = kind + width * (grades.rank(method="dense").to_numpy() - 1)
    xs = np.stack([left, left + width, left + width, left], 1)
    ys = y[:, None] + np.array([0, 0, 1, 1])
    look: Any = {"facecolors": colours, "edgecolors": "#BBBBBB", "linewidths": 0.2}
    axes.add_collection(PolyCollection(list(np.stack([xs, ys], -1)), **look))
    size = min(2.4, 0.6 * 72 * each * width.min())
    mark: Any = {"linestyle": "", "markersize": size, "markeredgewidth": 0.3, "color": "black"}
    for marker, where in (("o", rows["falls"] > healthy_falls), ("x", rows["return"].isna())):
        spots = (left + width / 2)[where], y[where] + 0.5
        axes.plot(*spots, marker=marker, markerfacecolor="white", **mark)


def _label(axes: Axes, rows: pd.DataFrame, room: float, each: float) -> float:
    """Name the rows and columns. Returns the height that the columns' names take."""
    targets = [text(str(name), room, lines=1) for name in rows["target"].unique()]
    names = [name.removeprefix("sensor_").replace("_", " ") for name in rows["fault"].unique()]
    upright = any(length(word) > each for name in names for word in name.split())
    faults = [text(name, 0.9, lines=1) if upright else text(name, each) for name in names]
    axes.set_xticks(
        np.arange(len(faults)) + (1 - _GAP) / 2, faults, rotation=90 * upright, linespacing=SPACING
    )
    axes.set_yticks(np.arange(len(targets)) + 0.5, targets)
    axes.set(xlim=(0, len(faults) - _GAP), ylim=(len(targets), 0))
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    return max(map(length, faults)) if upright else LINE * max(map(lines, faults))

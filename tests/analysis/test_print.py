"""Figures go into a paper as they are: their size, type, fonts, colours and data."""

import io
import re
from itertools import combinations

import matplotlib as mpl
import numpy as np
import pytest
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.colors import to_rgb
from PIL import Image

from fadapt.analysis.cells import ALGORITHMS
from fadapt.analysis.plots import style
from fadapt.analysis.plots.looks import COLOURS, PALETTE

# Machado, Oliveira and Fernandes (2009), at full severity, on linear RGB.
VISION = {
    "usual": np.eye(3),
    "protanopia": [[0.152, 1.053, -0.205], [0.115, 0.786, 0.099], [-0.004, -0.048, 1.052]],
    "deuteranopia": [[0.367, 0.861, -0.228], [0.280, 0.673, 0.047], [-0.012, 0.043, 0.969]],
    "tritanopia": [[1.256, -0.077, -0.179], [-0.078, 0.931, 0.148], [0.005, 0.691, 0.304]],
}
TO_XYZ = np.array([[0.4124, 0.3576, 0.1805], [0.2126, 0.7152, 0.0722], [0.0193, 0.1192, 0.9505]])


def cielab(colours, vision):
    rgb = np.array([to_rgb(colour) for colour in colours])
    linear = np.where(rgb <= 0.04045, rgb / 12.92, ((rgb + 0.055) / 1.055) ** 2.4)
    xyz = (linear @ np.transpose(VISION[vision])).clip(0, 1) @ TO_XYZ.T / TO_XYZ.sum(axis=1)
    x, y, z = np.where(xyz > 0.008856, np.cbrt(xyz), 7.787 * xyz + 16 / 116).T
    return np.transpose([116 * y - 16, 500 * (x - y), 200 * (y - z)])


@pytest.mark.parametrize("vision", VISION)
def test_colours_stay_apart_for_colour_blind_readers(vision):
    seen = cielab([*PALETTE, "white"], vision)
    assert min(np.linalg.norm(a - b) for a, b in combinations(seen, 2)) > 20


def test_the_algorithms_colours_stay_apart_in_greyscale():
    assert np.diff(np.sort(cielab([*COLOURS.values(), "white"], "usual")[:, 0])).min() > 11


@pytest.mark.parametrize("methods", [6, 8, 12])
def test_lines_stay_apart_when_all_are_printed_in_black(folder, methods):
    for index in range(methods):
        folder.add(algo=ALGORITHMS[index % 6], algo_settings={"lr": index})
    figure = folder.study(colours={"steps=400": "black"}).figure("curves-reacher", "one-column")
    page = np.array(Image.open(io.BytesIO(figure.encode("png"))).convert("L")) < 128
    samples = []
    for handle in figure.legends[0].legend_handles[:methods]:
        x, y = handle.get_transform().transform(handle.get_xydata())[0].round().astype(int)
        samples.append(page[len(page) - y - 8 : len(page) - y + 8, x : x + 70])
    assert min((a ^ b).sum() / (a | b).sum() for a, b in combinations(samples, 2)) > 0.15


def labels(figure):
    """The text that is drawn."""
    found = [*figure.texts, *(text for legend in figure.legends for text in legend.texts)]
    for axes in figure.axes:
        found += [axes.title, axes.xaxis.label, axes.yaxis.label, *axes.texts]
        for axis in (axes.xaxis, axes.yaxis):
            low, high = sorted(axis.get_view_interval())
            ticks = axis.get_major_ticks(len(axis.get_majorticklocs()))
            found += [tick.label1 for tick in ticks if low <= tick.get_loc() <= high]
    return [text for text in found if text.get_text() and text.get_visible()]


@pytest.mark.parametrize(("width", "inches"), [("one-column", 3.25), ("two-column", 6.75)])
def test_type_is_readable_and_fits_the_page(folder, width, inches):
    for fault in ("rom", "damping", "actuator", "structural", "reversed"):
        for index, algo in enumerate(ALGORITHMS):
            for transfer in ("none", "weights", "all"):
                steps = 500_000 if index == 4 else 10_000
                given = {"transfer": transfer, "healthy_return": -5, "steps": steps}
                run = folder.add([-20, -9, -7 - index], fault=fault, algo=algo, **given)
    folder.stress(run)
    with mpl.rc_context({"font.size": 3, "savefig.bbox": "tight"}):
        study = folder.study()
        stress = next(name for name in study.plots if name.startswith("stress"))
        for name in ("curves-reacher-transfer-all", "recovery-reacher", stress):
            figure = study.figure(name, width)
            assert Image.open(io.BytesIO(figure.encode("png"))).width == inches * figure.dpi
            assert figure.get_figheight() < 9.5
            texts = labels(figure)
            boxes = [text.get_window_extent().padded(-1) for text in texts]
            assert min(text.get_fontsize() for text in texts) >= 7.5
            assert all(figure.bbox.count_contains(box.corners()) == 4 for box in boxes), name
            assert not any(a.overlaps(b) for a, b in combinations(boxes, 2)), name


def test_a_figure_can_be_edited_and_embeds_its_fonts_however_it_is_saved(folder):
    folder.add()
    figure, file = folder.study().figure("curves-reacher", "one-column"), io.BytesIO()
    figure.axes[0].set_ylabel("Jumps")
    figure.savefig(file, format="pdf")
    for pdf in (file.getvalue(), figure.encode("pdf")):
        assert b"/FontFile2" in pdf and b"/Type3" not in pdf
        assert re.search(rb"/MediaBox \[ 0 0 234 ", pdf)
    with PdfPages(file := io.BytesIO()) as pages:
        pages.savefig(figure)
    assert b"/J " in file.getvalue()  # Its text and its fonts are of one type.


def test_a_figures_data_are_what_it_draws(folder):
    for seed in range(3):
        folder.add([-11, -9 + seed, -7], seed=seed, falls=[1, seed / 2, 0.25])
    study = folder.study()
    for name, column, means in (
        ("curves-reacher", "return", [-11, -8, -7]),
        ("fall-curves-reacher", "falls", [1, 0.5, 0.25]),
    ):
        data, axes = study.plots[name].data, study.figure(name).axes[0]
        assert data[["step", column]].to_numpy().tolist() == axes.lines[0].get_xydata().tolist()
        assert list(data[column]) == means
    band = study.plots["curves-reacher"].data["return_high"]
    assert band[1] == pytest.approx(-8 + 4.3027 / np.sqrt(3), abs=1e-4)
    (row,) = study.plots["falls-reacher"].data[["final_falls_low", "final_falls"]].to_numpy()
    assert list(row) == list(study.figure("falls-reacher").axes[0].lines[0].get_xdata()[:2])
    assert row[1] == 0.25


@pytest.mark.parametrize("room", [0.6, 0.8, 1.0, 1.2])
def test_a_long_name_parts_at_its_joints(room):
    name = "reversed, actuator=RR_thigh_joint"
    lines = style.text(name, room).split("\n")
    assert len(lines) > 1 and all(line[-1] in ",=_" for line in lines[:-1])
    assert "".join(lines).replace(" ", "") == name.replace(" ", "")
    assert max(map(style.length, lines)) <= room

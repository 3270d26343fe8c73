import csv
import io
import re
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_hex

from fadapt.analysis import Study, formats, page
from fadapt.analysis.plots.looks import COLOURS
from fadapt.errors import InputError

NASTY = "=cmd|<script>$\\frac{$_&%#^~\n[x]"


class Parsed(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(text)

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))

    def handle_data(self, data):
        self.text += data


def test_a_whole_study_gives_every_figure_and_table(folder):
    rng = np.random.default_rng(0)

    def add(**given):
        for seed in range(2):
            folder.add(list(rng.normal([-20, -9, -7, -7], 0.1)), seed=seed, **given)

    for fault in ("none", "rom", {"name": "actuator", "scale": 0.5}):
        add(fault=fault)
        add(fault=fault, algo=NASTY)
    add(transfer="all", healthy_return=-5, falls=[1, 0.5, 0.5, 0])
    add(fault={"name": "actuator", "scale": 0.3})
    folder.twin(steps=400)
    folder.stress(folder.add(seed=2, status="failed", error=NASTY))
    (folder.add(seed=3) / "metrics.csv").write_text(NASTY)
    study = folder.study(widths="one-column")
    kinds = {plot.kind: name for name, plot in reversed(study.plots.items())}
    assert set(kinds) == {kind for section in page.SECTIONS for kind in section["figures"]}
    assert set(study.tables) == {name for section in page.SECTIONS for name in section["tables"]}
    study.plots = {name: study.plots[name] for name in kinds.values()}  # One of each is enough.

    parsed = Parsed(page.write(study).read_text(encoding="utf-8"))
    assert NASTY.replace("\n", " ") in parsed.text
    assert "script" not in {tag for tag, _ in parsed.tags}
    sources = [attrs["src"] for _, attrs in parsed.tags if "src" in attrs]
    films = [src for src in sources if not src.startswith("data:image/png")]
    assert len(sources) == len(kinds) + 1 and (study.report / films[0]).read_bytes()[:3] == b"GIF"
    links = {attrs["href"] for tag, attrs in parsed.tags if tag == "a" and attrs["href"][0] != "#"}
    assert links == {
        path.relative_to(study.report).as_posix() for path in study.report.glob("[ft]*/**/*.*")
    }
    assert len(links) == 3 * len(kinds) + 3 * len(study.tables)
    assert (study.report / "figures/one-column/curves-reacher.pdf").read_bytes().startswith(b"%PDF")


def test_an_algorithm_keeps_its_colour_and_budgets_far_apart_get_a_log_axis(folder):
    folder.add(fault="rom")
    folder.add(fault="damping")
    folder.add(fault="damping", algo="ppo", steps=40_000)
    figure = folder.study().figure("curves-reacher")
    colours = [
        [to_hex(line.get_color()).upper() for line in axes.lines if len(line.get_xdata()) >= 5]
        for axes in figure.axes
    ]
    assert colours == [[COLOURS["sac"]], [COLOURS["sac"], COLOURS["ppo"]]]
    assert [axes.get_xscale() for axes in figure.axes] == ["linear", "symlog"]
    gaps = [np.isnan(axes.lines[0].get_ydata()[1]) for axes in figure.axes]
    assert gaps == [False, True]  # On a log axis, nothing is drawn before the first evaluation.
    assert figure._repr_png_().startswith(b"\x89PNG")
    with pytest.raises(InputError, match="curves-reacher"):
        folder.study().figure("curves")


def test_regret_is_drawn_only_for_equal_budgets(folder):
    transfer = {"transfer": "all", "healthy_return": -5}
    folder.add(**transfer)
    assert "regret-reacher" in folder.study().plots
    folder.add(algo="ppo", steps=4000, **transfer)
    assert "regret-reacher" not in folder.study().plots


def test_times_on_different_hardware_are_kept_apart(folder):
    for fault, gpu in (("rom", None), ("damping", "H100")):
        folder.add(fault=fault, provenance={"hardware": {"cpu": "EPYC", "gpu": gpu}})
    study = folder.study()
    assert list(study.tables["cost"]["hardware"]) == ["EPYC", "H100"]
    for name in ("cost-reacher", "seconds-reacher"):
        rows = [label.get_text() for label in study.figure(name).axes[0].get_yticklabels()]
        assert rows == ["sac, on EPYC", "sac, on H100"]


def test_seeds_without_a_retention_are_counted_in_its_figure(folder):
    for algo, seed, healthy in (("td3", 0, -13), ("sac", 0, -13), ("sac", 1, -5), ("sac", 2, -5)):
        folder.add(algo=algo, seed=seed, transfer="all", healthy_return=healthy)
    notes = folder.study().figure("retention-reacher").axes[0].texts
    assert [note.get_text() for note in notes] == ["0 of 1 seeds", "2 of 3 seeds"]


def test_t_tests_tell_two_methods_of_one_algorithm_apart(folder):
    for seed in range(3):
        folder.add([-40, -7 + seed / 99, -9], seed=seed, algo_settings={"lr": 1})
        folder.add([-40, -9, -7 + seed / 99], seed=seed, algo_settings={"lr": 2})
    figure = folder.study().figure("t-tests-reacher")
    assert len({line.get_marker() for line in figure.axes[0].lines}) == 3
    assert "sac, lr=2 is ahead" in [label.get_text() for label in figure.legends[0].texts]


@pytest.mark.parametrize("status", ["unfinished", "failed"])
def test_a_study_with_nothing_finished_is_reported(folder, status):
    folder.add([-40], status=status)
    assert f"1 {status}" in page.write(folder.study()).read_text(encoding="utf-8")


def test_a_new_report_removes_only_its_own_stale_files(folder):
    run = folder.add([-40, -30], status="unfinished")
    report = page.write(folder.study()).parent
    (report / "figures" / "mine.png").write_text("mine")
    (run / "metrics.csv").unlink()
    page.write(folder.study())
    assert [path.name for path in (report / "figures").rglob("*.*")] == ["mine.png"]


def test_only_figures_that_changed_are_drawn_again(folder, monkeypatch):
    drawn, draw = [], Study.figure
    monkeypatch.setattr(Study, "figure", lambda *given: drawn.append(given[1]) or draw(*given))

    def report(**choices):
        drawn.clear()
        page.write(folder.study(figures="curves", widths="one-column", **choices))
        return [name.removeprefix("curves-") for name in drawn]

    folder.add()
    folder.add(env={"name": "ant"})
    assert (report(), report()) == (["reacher", "ant"], [])
    folder.add([-40, -30], seed=1, status="unfinished")
    assert report() == ["reacher"]
    (folder.root / "report/figures/one-column/curves-ant.pdf").write_text("edited")
    assert report() == ["ant"]
    assert report(colours={"sac": "red"}) == ["reacher", "ant"]


def test_names_stay_text_in_every_format():
    names = [NASTY, "+1", "@a", " -b", "a;=b", "plain"]
    table = pd.DataFrame({"method": names, "drop": -1.5, "drop_low": -2.0, "drop_high": np.inf})
    rows = list(csv.reader(io.StringIO(formats.to_csv(table))))[1:]
    assert [row[0][:3] for row in rows] == ["'=c", "'+1", "'@a", "' -", "a;'", "pla"]
    assert rows[0][1:] == ["-1.5", "-2", "inf"]
    shown = formats.show(table)
    assert formats.to_markdown(shown).splitlines()[2] == (
        r"| =cmd\|\<script\>\$\\frac{\$\_\&%\#^\~ \[x\] | -1.50 [-2.00, never] |"
    )
    assert formats.to_latex(shown).splitlines()[4] == (
        r"=cmd\textbar{}\textless{}script\textgreater{}\$\textbackslash{}frac\{\$\_\&\%\#"
        r"\textasciicircum{}\textasciitilde{} {[}x{]} & $-$1.50 [$-$2.00, never] \\"
    )


def test_small_times_are_not_rounded_away():
    table = pd.DataFrame({"hours_per_million_steps": [0.0312], "steps_to_recover": [1500.0]})
    assert formats.show(table).rows == [("0.0312", "1,500")]


def test_the_manual_defines_every_column(folder, request):
    manual = (request.config.rootpath / "docs" / "report.md").read_text(encoding="utf-8")
    folder.add()
    measured = set(folder.study().seeds.columns[7:])
    assert measured <= set(re.findall(r"`(\w+)`", manual))

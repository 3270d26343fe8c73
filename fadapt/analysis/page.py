"""The report's files: one self-contained page, and each figure and table beside it."""

import json
import warnings
from base64 import b64encode
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import matplotlib as mpl
import yaml
from jinja2 import Environment, StrictUndefined

from fadapt.analysis import formats, style
from fadapt.analysis.study import Study
from fadapt.files import write_atomically

_HERE = Path(__file__).parent
SECTIONS = yaml.safe_load((_HERE / "sections.yaml").read_bytes())
MANIFEST = "files.json"
OPEN_UP_TO = 30  # Rows. A longer table starts folded...
SHOWN_UP_TO = 3000  # ...and is cut here, on the page only.


def files(
    study: Study, progress: Callable[[Any], Iterable[str]] = iter
) -> Iterator[tuple[str, bytes]]:
    """The name and contents of each file of the report, ending with the page."""
    shown, images = {}, {}
    for name, table in study.tables.items():
        shown[name] = formats.show(table)
        yield f"tables/{name}.csv", formats.to_csv(table).encode("utf-8-sig")
        yield f"tables/{name}.md", formats.to_markdown(shown[name]).encode()
        yield f"tables/{name}.tex", formats.to_latex(shown[name]).encode()
    for name in progress(list(study.plots)):
        with mpl.rc_context(style.RC), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing")
            figure = study.figure(name)
            figure.freeze()
            png, pdf = figure.encode("png"), figure.encode("pdf")
        images[name] = b64encode(png).decode(), round(figure.get_figwidth() * 96)
        yield f"figures/{name}.png", png
        yield f"figures/{name}.pdf", pdf
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    page = environment.from_string((_HERE / "page.html").read_text(encoding="utf-8")).render(
        study=study,
        title=formats.one_line(study.folder.resolve().name),
        sections=SECTIONS,
        counts=study.seeds["status"].value_counts().to_dict(),
        kinds={plot.kind for plot in study.plots.values()},
        tables=shown,
        images=images,
        open_up_to=OPEN_UP_TO,
        shown_up_to=SHOWN_UP_TO,
    )
    yield "index.html", page.encode()


def write(study: Study, progress: Callable[[Any], Iterable[str]] = iter) -> Path:
    """Write the report into `study.report`, and return the page's path.

    Files of an earlier report that no longer apply are removed, and no others.
    """
    folder, written = study.report, []
    for name, contents in files(study, progress):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        write_atomically(folder / name, contents)
        written.append(name)
    with suppress(FileNotFoundError, ValueError, TypeError):
        stale = set(json.loads((folder / MANIFEST).read_bytes())) - set(written)
        for path in [*folder.glob("figures/*"), *folder.glob("tables/*")]:
            if path.relative_to(folder).as_posix() in stale:
                path.unlink()
    write_atomically(folder / MANIFEST, json.dumps(written, indent=0))
    return folder / "index.html"

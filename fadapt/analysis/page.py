"""The report's files: one page that holds every figure and table, and each of them beside it."""

import json
from base64 import b64encode
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml
from jinja2 import Environment, StrictUndefined

from fadapt.analysis import formats
from fadapt.analysis.attachments import Attachment
from fadapt.analysis.drawings import STAMPS, Drawings, figure_path
from fadapt.analysis.plots.plan import file_names
from fadapt.analysis.plots.style import inches_of
from fadapt.analysis.study import Study
from fadapt.files import write_atomically

_HERE = Path(__file__).parent
SECTIONS = yaml.safe_load((_HERE / "sections.yaml").read_bytes())
MANIFEST = "files.json"
OPEN_UP_TO = 30  # Rows. A longer table starts folded...
SHOWN_UP_TO = 3000  # ...and is cut here, on the page only.
MOST_VIDEOS = 24
PIXELS_PER_INCH = 140  # On a screen, figures are half as large again as in print.


def videos(study: Study) -> dict[str, Attachment]:
    """Those that the report shows, by their place in it."""
    shown = study.attachments.videos[:MOST_VIDEOS]
    names = file_names(
        f"{v.cell.robot} {v.cell.fault} {v.cell.method} {v.name[:-4]}" for v in shown
    )
    return {
        f"videos/{n}{video.contents.suffix}": video for n, video in zip(names, shown, strict=True)
    }


def files(
    study: Study, progress: Callable[[Any], Iterable[str]] = iter
) -> Iterator[tuple[str, bytes]]:
    """The name and contents of each file of the report, ending with the page."""
    shown, images, drawings, width = {}, {}, Drawings(study), study.config.widths[0]
    for name in progress(list(study.plots)):
        drawn = drawings.files(name)
        images[name] = b64encode(drawn[figure_path(name, width, "png")]).decode()
        yield from drawn.items()
        yield f"figures/{name}.csv", formats.to_csv(study.plots[name].data).encode("utf-8-sig")
    yield STAMPS, json.dumps(drawings.stamps, indent=0).encode()
    for name, table in study.tables.items():
        shown[name] = formats.show(table)
        yield f"tables/{name}.csv", formats.to_csv(table).encode("utf-8-sig")
        yield f"tables/{name}.md", formats.to_markdown(shown[name]).encode()
        yield f"tables/{name}.tex", formats.to_latex(shown[name]).encode()
    films = videos(study)
    for name, video in films.items():
        yield name, video.contents.read_bytes()
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    page = environment.from_string((_HERE / "page.html").read_text(encoding="utf-8")).render(
        study=study,
        title=formats.one_line(study.folder.resolve().name),
        sections=SECTIONS,
        counts=study.seeds["status"].value_counts().to_dict(),
        kinds={plot.kind for plot in study.plots.values()},
        tables=shown,
        images=images,
        pixels=round(PIXELS_PER_INCH * inches_of(width)),
        formats=drawings.formats,
        figure_path=figure_path,
        videos=films,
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
        for path in [
            p for part in ("figures", "tables", "videos") for p in folder.glob(f"{part}/**/*")
        ]:
            if path.relative_to(folder).as_posix() in stale:
                path.unlink()
    write_atomically(folder / MANIFEST, json.dumps(written, indent=0))
    return folder / "index.html"

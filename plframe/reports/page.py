"""One self-contained HTML page: no scripts, and nothing fetched."""

import io
import re
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from jinja2 import Environment, PackageLoader

from plframe.errors import InputError, require
from plframe.reports.tables import Grid
from plframe.runtime import replacing

# Names are data: as SVG text, and never parsed as mathematics.
_TEXT_STAYS_TEXT = {"svg.fonttype": "none", "text.parse_math": False, "text.usetex": False}
_NO_METADATA = dict.fromkeys(("Date", "Creator", "Format", "Type"))


class Section(NamedTuple):
    heading: str = ""
    tables: Sequence[Grid] = ()
    figures: Iterable[tuple[str, Any]] = ()
    """Titles and figures. Make them lazily, so that they are drawn in the page's style."""
    paragraphs: Sequence[str] = ()


def check_report(path: Path | None) -> None:
    if path is None:
        return
    if path.suffix.lower() != ".html":
        raise InputError(f"The report {path} must end in .html.")
    require("matplotlib", "matplotlib", "An HTML report")


@contextmanager
def _styled(**more: Any) -> Iterator[None]:
    import matplotlib

    style: Any = {**_TEXT_STAYS_TEXT, "font.size": 9, "svg.hashsalt": "plframe", **more}
    with matplotlib.rc_context(style), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # The browser's fonts draw the text.
        yield


def save_figures(sections: list[Section], folder: Path) -> list[Path]:
    """Each figure as PDF and as SVG, named for its section and caption."""
    paths: list[Path] = []
    with _styled(**{"pdf.fonttype": 42}):  # Publishers refuse Type 3 fonts.
        for section in sections:
            for caption, figure in section.figures:
                subject, _, detail = caption.partition(": ")
                detail = "" if re.search(r"\d", detail) else detail.partition(",")[0]
                words = re.findall(r"[^\W_]+", f"{section.heading} {subject} {detail}".lower())
                stem = "-".join(words).encode()[:150].decode(errors="ignore")
                taken = sum(path.stem.partition("_")[0] == stem for path in paths) // 2
                name = f"{stem}_{taken + 1}" if taken else stem
                for kind, date in (("pdf", "CreationDate"), ("svg", "Date")):
                    paths.append(folder / f"{name}.{kind}")
                    with replacing(paths[-1]) as stream:
                        figure.savefig(stream, format=kind, metadata={date: None})
    return paths


def render_page(title: str, sections: list[Section]) -> str:
    with _styled():
        drawn = [s._replace(figures=[(name, _svg(f)) for name, f in s.figures]) for s in sections]
    templates = Environment(loader=PackageLoader("plframe.reports"), autoescape=True)
    return templates.get_template("report.html").render(title=title, sections=drawn)


def _svg(figure: Any) -> str:
    buffer = io.StringIO()
    figure.savefig(buffer, format="svg", metadata=_NO_METADATA)
    return "<svg" + buffer.getvalue().partition("<svg")[2]

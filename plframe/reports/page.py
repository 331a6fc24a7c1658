"""One self-contained HTML page: no scripts, and nothing fetched."""

import io
import warnings
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from jinja2 import Environment, PackageLoader

from plframe.reports.tables import Grid

# Names are data: as SVG text, and never parsed as mathematics.
_TEXT_STAYS_TEXT = {"svg.fonttype": "none", "text.parse_math": False, "text.usetex": False}
_NO_METADATA = dict.fromkeys(("Date", "Creator", "Format", "Type"))


class Section(NamedTuple):
    heading: str = ""
    tables: Sequence[Grid] = ()
    figures: Iterable[tuple[str, Any]] = ()
    """Titles and figures. Make them lazily, so that they are drawn in the page's style."""
    paragraphs: Sequence[str] = ()


def render_page(title: str, sections: list[Section]) -> str:
    import matplotlib

    style: Any = {**_TEXT_STAYS_TEXT, "font.size": 9, "svg.hashsalt": "plframe"}
    with matplotlib.rc_context(style), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # The browser's fonts draw the text.
        drawn = [s._replace(figures=[(name, _svg(f)) for name, f in s.figures]) for s in sections]
    templates = Environment(loader=PackageLoader("plframe.reports"), autoescape=True)
    return templates.get_template("report.html").render(title=title, sections=drawn)


def _svg(figure: Any) -> str:
    buffer = io.StringIO()
    figure.savefig(buffer, format="svg", metadata=_NO_METADATA)
    return "<svg" + buffer.getvalue().partition("<svg")[2]

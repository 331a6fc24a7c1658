"""One self-contained HTML page: no scripts, and nothing fetched."""

import io
import warnings
from html import escape
from typing import Any

from plframe.composition import flags
from plframe.evaluation.comparison import Comparison
from plframe.evaluation.plots import SECTIONS
from plframe.evaluation.tables import Grid, grids

_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #1c2430; background: #fff;
       max-width: 72rem; margin: 2rem auto; padding: 0 1rem }
h2 { margin-top: 2.2rem; border-bottom: 1px solid #d5dae1 }
.table { overflow-x: auto; margin: 1.2rem 0 }
.table p, figcaption { color: #4b5666; margin: .2rem 0; overflow-wrap: anywhere }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: .25rem .9rem .25rem 0; text-align: left; border-bottom: 1px solid #e4e8ed }
.figures { display: flex; flex-wrap: wrap; gap: 1.2rem }
figure { margin: 0; max-width: 100% } figcaption { width: 0; min-width: 100% }
svg { max-width: 100%; height: auto }
"""
# Names are data: as SVG text, and never parsed as mathematics.
_TEXT_STAYS_TEXT = {"svg.fonttype": "none", "text.parse_math": False, "text.usetex": False}


def page(result: Comparison) -> str:
    import matplotlib

    experiment = result._experiment
    own_split = all(problem.data.test is not None for problem in experiment.problems)
    protocol = f"{experiment.repeats} × {experiment.folds}-fold cross-validation"
    protocol = "The file's own train/test split" if own_split else protocol
    parts = [f"<h1>{escape(experiment.title)}</h1>", f"<p>{protocol}, seed {experiment.seed}.</p>"]
    parts += map(_table, grids(result))
    style: Any = {**_TEXT_STAYS_TEXT, "font.size": 9, "svg.hashsalt": "plframe"}
    with matplotlib.rc_context(style), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # The browser's fonts draw the text.
        for heading, draw in SECTIONS.items():
            if figures := "".join(_figure(*each) for each in draw(result._series)):
                parts.append(f'<h2>{heading}</h2><div class="figures">{figures}</div>')
    systems = [[system.name, flags(system.model)] for system in experiment.systems]
    notes = dict.fromkeys(note for problem in experiment.problems for note in problem.data.notes)
    used = ", ".join(f"{name} {version}" for name, version in result.to_dict()["versions"].items())
    parts += ["<h2>Method</h2>", _table(Grid("", [["system", "flags"], *systems]))]
    parts += [f"<p>{escape(text)}</p>" for text in (*notes, used)]
    return (
        '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f"<title>{escape(experiment.title)}</title><style>{_STYLE}</style></head>\n"
        "<body>\n" + "\n".join(parts) + "\n</body></html>\n"
    )


def _table(grid: Grid) -> str:
    rows = "".join(
        "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in row) + "</tr>"
        for row, tag in zip(grid.rows, ["th", *["td"] * (len(grid.rows) - 1)], strict=True)
    )
    return f'<div class="table"><p>{escape(grid.caption)}</p><table>{rows}</table></div>'


def _figure(title: str, figure: Any) -> str:
    buffer = io.StringIO()
    figure.savefig(
        buffer, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type"))
    )
    svg = buffer.getvalue()
    return f"<figure>{svg[svg.index('<svg') :]}<figcaption>{escape(title)}</figcaption></figure>"

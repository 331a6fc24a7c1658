"""The page that shows a set of finished labels, and their voters."""

from collections.abc import Iterator
from typing import Any

from plframe.arrays import FloatArray
from plframe.data import Dataset
from plframe.errors import counted
from plframe.labelling.summary import in_words
from plframe.labelling.voters import require_voters, voter_report
from plframe.reports import Grid, Section, plots, render_page

_MOST_VOTERS = 200
_OF_VOTERS = (
    "These accuracies are estimated from the finished labels, and not from true ones. A mistake "
    "that voters share counts as right."
)


def labels_page(data: Dataset, confidence: FloatArray, scores: dict[str, Any], flags: str) -> str:
    def figures() -> Iterator[tuple[str, Any]]:
        yield counted(len(confidence), "row"), plots.histogram(confidence.max(axis=1), "confidence")

    sections = [
        Section("", paragraphs=[str(line) for line in in_words(scores)]),
        Section("Confidence", figures=figures()),
        *voter_sections(data, confidence),
        Section("Method", paragraphs=[flags, *data.notes]),
    ]
    return render_page(f"Labels of {data.name}", sections)


def voter_sections(data: Dataset, confidence: FloatArray | None = None) -> Iterator[Section]:
    """One section if the labels have known voters. Without `confidence`, from the votes alone."""
    if not len(data.y.voters):
        return
    report = voter_report(require_voters(data.y), confidence)
    shown = report.nlargest(_MOST_VOTERS, "votes").sort_index()
    caption = f"The {len(shown)} voters with most votes, of {len(report):,}." * (
        len(shown) < len(report)
    )
    cells = shown.fillna("").map(lambda v: f"{v:.3f}" if isinstance(v, float) else str(v))
    table = Grid(caption, [[name.replace("_", " ") for name in shown], *cells.to_numpy().tolist()])
    yield Section(f"Voters of {data.name}", [table], plots.voters(report), [_OF_VOTERS])

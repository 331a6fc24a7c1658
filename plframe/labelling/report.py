"""The pages that show a set of finished labels, and their voters."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from plframe.data import Dataset
from plframe.errors import counted, listing
from plframe.labelling.conclusion import conclusion
from plframe.labelling.error_report import error_section
from plframe.labelling.voters import require_voters, voter_report
from plframe.reports import Grid, Section, plots, render_page

if TYPE_CHECKING:
    from plframe.labelling.resolution import Resolution

_MOST_VOTERS = 200
_MOST_SHARES = 20_000
_MOST_CHARTS = 12
_OF_VOTERS = (
    "These accuracies are estimated from the finished labels, and not from true ones. A mistake "
    "that voters share counts as right, unless a reviewer's answers have shown it."
)
_VOTER_COLUMNS = (
    "Accuracy is the share of a voter's votes that are right, with a 95% interval from low to "
    "high. Chance is what the same votes would score if they were cast blindly. Confuses is the "
    "commonest mistake, as the label and then the vote, and confusion share is its share of the "
    "votes. Coverage is the share of the items voted on."
)
_ADVICE = {
    "drop": "Drop {voters}, for doing no better than chance: {names}.",
    "reversed": "Check how the answers of {voters} were recorded, as they seem reversed: {names}.",
    "repeats": "The mistakes of {voters} repeat another's, so those votes add little: {names}.",
}


def labels_page(
    resolved: "Resolution", shares: Any, min_confidence: float, run: dict[str, Any]
) -> str:
    """`run` has the fit's record, the `command`, and its `warnings`."""
    data, sure = resolved.data, resolved.confidence.max(axis=1)

    def figures() -> Iterator[tuple[str, Any]]:
        yield counted(len(sure), "row"), plots.histogram(sure, "confidence")

    versions = ", ".join(f"{name} {version}" for name, version in run["versions"].items())
    command = run["command"] or "a call from Python"
    made = [["command", command], ["method", run["flags"]], ["versions", versions]]
    sections = [
        Section("", paragraphs=[*conclusion(resolved, min_confidence, run["warnings"])]),
        _share_section(shares, n_blank=len(sure) - len(resolved.rows.labelled(min_confidence)))
        if len(resolved.rows.labelled(0))
        else Section(),
        *([voter_section(data, resolved.voter_report())] if len(data.y.voters) else ()),
        error_section(resolved),
        _reviewer_section(resolved),
        Section("Confidence", figures=figures()),
        Section(
            "How it was made", [Grid("", [["", ""], *made])], paragraphs=[" ".join(data.notes)]
        ),
    ]
    return render_page(f"Labels of {data.name}", sections)


def _reviewer_section(resolved: "Resolution") -> Section:
    answers = resolved.pooled.given
    if not answers.given.any():
        return Section()
    words = (
        f"{counted(int(answers.given.sum()), 'row')} have an answer, {answers.audit.sum():,} "
        "of them drawn at random."
    )
    if not resolved.dataset_store:
        return Section("Answers", paragraphs=[f"{words} Only a --store records who gave them."])
    counts = [[who, f"{n:,}"] for who, n in resolved.dataset_store.reviewers().most_common()]
    return Section(
        "Answers", [Grid("", [["reviewer", "rows answered"], *counts])], paragraphs=[words]
    )


def voters_page(data: Dataset, report: Any) -> str:
    return render_page(f"Voters of {data.name}", [voter_section(data, report)._replace(heading="")])


def _share_section(shares: Any, n_blank: int) -> Section:
    groups = [*shares.groupby("group", sort=False)] if "group" in shares else [("all rows", shares)]
    charts = ((str(name), plots.shares(part)) for name, part in groups[:_MOST_CHARTS])
    words = "The counted labels carry any bias that the labels have. "
    if shares["share"].isna().all():
        words += "With no audit, that cannot be corrected."
    else:
        words += "The audit corrects that, and gives a 95% interval from low to high."
    if n_blank:
        words += " The shares are of all the rows: one with a blank label counts by its best guess."
    if len(groups) > _MOST_CHARTS:
        words += f" The charts show the first {_MOST_CHARTS} of the {len(groups):,} groups."
    shown = shares[:_MOST_SHARES].dropna(axis=1, how="all")
    caption = f"The first {len(shown):,} of {len(shares):,} rows. --prevalence writes them all."
    caption *= len(shown) < len(shares)
    return Section("Class shares", [_grid(caption, shown, ".1%")], charts, [words])


def voter_sections(data: Dataset) -> Sequence[Section]:
    """One section, from the votes alone, if the labels have known voters."""
    return [voter_section(data, voter_report(require_voters(data.y)))] if len(data.y.voters) else []


def voter_section(data: Dataset, report: Any) -> Section:
    busiest = np.isin(report.index, report.nlargest(_MOST_VOTERS, "votes").index)
    shown = report[busiest | (report["advice"] != "keep")]
    shown = shown[["voter", "advice", *shown.columns.drop(["voter", "advice", "echoes"])]]
    caption = _VOTER_COLUMNS
    if len(shown) < len(report):
        caption += (
            f" Of {len(report):,} voters, these are the {_MOST_VOTERS} with most votes, and all "
            "whose advice is not to keep them."
        )
    table = _grid(caption, shown, ".3f")
    words = [_voters_conclusion(report), _OF_VOTERS]
    if (alpha := require_voters(data.y).tally()["alpha"]) is not None:
        words.append(f"Krippendorff's alpha is {alpha:.3f}: 1 is full agreement, and 0 is chance.")
    return Section(f"Voters of {data.name}", [table], plots.voters(report), words)


def _voters_conclusion(report: Any) -> str:
    sentences = [
        wording.format(voters=counted(len(names), "voter"), names=listing(names))
        for advice, wording in _ADVICE.items()
        if len(names := report["voter"][report["advice"].str.startswith(advice)])
    ]
    return " ".join(sentences) or "Nothing speaks against keeping every voter."


def _grid(caption: str, frame: Any, form: str) -> Grid:
    cells = frame.astype(object).where(frame.notna(), "")
    cells = cells.map(lambda v: format(v, form) if isinstance(v, float) else str(v))
    return Grid(caption, [[name.replace("_", " ") for name in frame], *cells.to_numpy().tolist()])

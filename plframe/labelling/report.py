"""The pages that show a set of finished labels, and their voters."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from plframe.data import Dataset
from plframe.errors import counted
from plframe.labelling.summary import in_words
from plframe.labelling.voters import require_voters, voter_report
from plframe.reports import Grid, Section, plots, render_page

if TYPE_CHECKING:
    from plframe.labelling.resolution import Resolution

_MOST_VOTERS = 200
_MOST_SHARES = 300
_MOST_CHARTS = 12
_OF_VOTERS = (
    "These accuracies are estimated from the finished labels, and not from true ones. A mistake "
    "that voters share counts as right, unless a reviewer's answers have shown it."
)


def labels_page(
    resolved: "Resolution", shares: Any, scores: dict[str, Any], run: dict[str, Any]
) -> str:
    """`run` has the fit's record, the `command`, and its `warnings`."""
    data, sure = resolved.data, resolved.confidence.max(axis=1)

    def figures() -> Iterator[tuple[str, Any]]:
        yield counted(len(sure), "row"), plots.histogram(sure, "confidence")

    versions = ", ".join(f"{name} {version}" for name, version in run["versions"].items())
    command = run["command"] or "a call from Python"
    made = [["command", command], ["method", run["flags"]], ["versions", versions]]
    sections = [
        Section("", paragraphs=[*_opening(resolved, scores, run["warnings"])]),
        _share_section(shares),
        *([voter_section(data, resolved.voter_report())] if len(data.y.voters) else ()),
        _reviewer_section(resolved),
        Section("Confidence", figures=figures()),
        Section(
            "How it was made", [Grid("", [["", ""], *made])], paragraphs=[" ".join(data.notes)]
        ),
    ]
    return render_page(f"Labels of {data.name}", sections)


def _opening(resolved: "Resolution", scores: dict[str, Any], warnings: list[str]) -> Iterator[str]:
    (n, q), answered = resolved.confidence.shape, int(resolved.pooled.answers.given.sum())
    yield (
        f"{resolved.data.name} has {counted(n, 'row')} in {counted(q, 'class')}. People have "
        f"answered {f'{answered:,}' if answered else 'none'} of them, and the other labels "
        "are estimates."
    )
    audit, lines = scores.get("audit"), [*in_words(scores)]
    lines.sort(key=lambda line: line.kind not in ("audit", "unaudited"))
    unchecked = "There is no audit, so how accurate the labels are is not known. " * (not audit)
    yield unchecked + " ".join(map(str, lines))
    yield from (f"Warning: {each}" for each in warnings) if warnings else ["Nothing was warned of."]
    if not audit or "unaudited" in scores:
        step = "audit the unchecked rows before anyone relies on them: plframe review --audit 100."
    elif scores.get("signed_off", {}).get("doubted"):
        step = "review the signed labels that the model now doubts. They come first in the queue."
    elif scores.get("signed_off", {}).get("rows") == n:
        step = "nothing. All the labels are signed off."
    else:
        step = (
            f"if {audit['low']:.1%}, the interval's low end, is good enough, sign the labels off "
        )
        step += "with --store and --sign-off. If not, review more rows."
    yield f"Next: {step}"


def _reviewer_section(resolved: "Resolution") -> Section:
    answers = resolved.pooled.given
    if not answers.given.any():
        return Section()
    words = (
        f"{counted(int(answers.given.sum()), 'row')} have an answer, {answers.audit.sum():,} "
        "of them drawn at random."
    )
    if not resolved.link:
        return Section("Answers", paragraphs=[f"{words} Only a --store records who gave them."])
    counts = [[who, f"{n:,}"] for who, n in resolved.link.reviewers().most_common()]
    return Section(
        "Answers", [Grid("", [["reviewer", "rows answered"], *counts])], paragraphs=[words]
    )


def voters_page(data: Dataset, report: Any) -> str:
    return render_page(f"Voters of {data.name}", [voter_section(data, report)._replace(heading="")])


def _share_section(shares: Any) -> Section:
    groups = [*shares.groupby("group", sort=False)] if "group" in shares else [("all rows", shares)]
    charts = ((str(name), plots.shares(part)) for name, part in groups[:_MOST_CHARTS])
    words = "The counted labels carry any bias that the labels have. "
    if shares["share"].isna().all():
        words += "With no audit, that cannot be corrected."
    else:
        words += "The audit corrects that, and gives a 95% interval from low to high."
    shown = shares[:_MOST_SHARES].dropna(axis=1, how="all")
    caption = f"The first {len(shown)} of {len(shares):,} rows." * (len(shown) < len(shares))
    return Section("Class shares", [_grid(caption, shown, ".1%")], charts, [words])


def voter_sections(data: Dataset) -> Sequence[Section]:
    """One section, from the votes alone, if the labels have known voters."""
    return [voter_section(data, voter_report(require_voters(data.y)))] if len(data.y.voters) else []


def voter_section(data: Dataset, report: Any) -> Section:
    shown = report.nlargest(_MOST_VOTERS, "votes").sort_index()
    shown = shown[["voter", "advice", *shown.columns.drop(["voter", "advice", "echoes"])]]
    caption = f"The {len(shown)} voters with most votes, of {len(report):,}."
    table = _grid(caption * (len(shown) < len(report)), shown, ".3f")
    words = [_OF_VOTERS]
    if (alpha := require_voters(data.y).tally()["alpha"]) is not None:
        words.append(f"Krippendorff's alpha is {alpha:.3f}: 1 is full agreement, and 0 is chance.")
    return Section(f"Voters of {data.name}", [table], plots.voters(report), words)


def _grid(caption: str, frame: Any, form: str) -> Grid:
    cells = frame.astype(object).where(frame.notna(), "")
    cells = cells.map(lambda v: format(v, form) if isinstance(v, float) else str(v))
    return Grid(caption, [[name.replace("_", " ") for name in frame], *cells.to_numpy().tolist()])

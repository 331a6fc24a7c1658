"""How finished labels compare with the majority's and with any true labels, which only score."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from plframe.arrays import BoolArray, FloatArray, IntArray
from plframe.confidence.pooled import PooledConfidence
from plframe.data import Dataset, class_indices
from plframe.errors import Finding
from plframe.messages import on_command_line
from plframe.review.audit import audit_of
from plframe.review.errors import ErrorCounts, errors_of
from plframe.runtime import row_blocks

_UNSEEN = "Only an audit finds wrong labels that look right."


def of_labels(data: Dataset, pooled: PooledConfidence, min_confidence: float) -> dict[str, Any]:
    """`summarise`, and where they apply `errors`, `audit`, `unaudited` and `signed_off`."""
    summary = summarise(data, pooled.confidence, pooled.labels)
    if pooled.fit.errors and pooled.fit.shows_outside:
        summary |= of_errors(pooled, ErrorCounts.of(pooled))
    if audit := audit_of(pooled, min_confidence):
        summary["audit"] = audit
        if len(rows := np.flatnonzero(~pooled.answers.covered)):
            ends = (rows + 1 if data.ids is None else data.ids[rows])[[0, -1]].tolist()
            summary["unaudited"] = {"rows": len(rows), "first": str(ends[0]), "last": str(ends[1])}
    if pooled.given.signed:
        summary["signed_off"] = {
            "rows": int(pooled.signed.sum()),
            "doubted": int(pooled.doubted.sum()),
        }
    return summary


def of_errors(
    pooled: PooledConfidence, counts: ErrorCounts, unheld: FloatArray | None = None
) -> dict[str, Any]:
    given = {name: getattr(counts, name) for name in ("rows", "single", "changed", "doubted")}
    return {"given_labels": given, "errors": errors_of(pooled, counts, unheld)}


def summarise(
    data: Dataset, confidence: FloatArray, labels: IntArray | None = None
) -> dict[str, Any]:
    """`votes` and `accuracy`, each None where it does not apply. A score comes with its rows."""
    sets, rows = data.y, np.arange(len(confidence))
    best = confidence.argmax(axis=1) if labels is None else labels
    summary: dict[str, Any] = {"votes": None, "accuracy": None}
    known = np.zeros(len(sets), bool) if data.truth is None else pd.notna(data.truth)
    truth = class_indices(data.truth, sets.classes) if known.any() else best
    if not (tally := sets.tally()):
        return summary | {"accuracy": _mean(best == truth, known)}
    blocks = row_blocks(len(sets), 2**22 // len(sets.classes))
    leading, voted = np.concatenate([_leading(sets[block].votes) for block in blocks]), sets.voted
    summary["votes"] = {
        **tally,
        "ties": int((voted & (leading.sum(axis=1) > 1)).sum()),
        "differ_from_majority": int((voted & ~leading[rows, best]).sum()),
    }
    credit = leading[rows, truth] * (truth >= 0) / leading.sum(axis=1)  # A tie shares the credit.
    return summary | {
        "accuracy": _mean(best == truth, known & voted),
        "majority_accuracy": _mean(credit, known & voted),
        "unvoted_accuracy": _mean(best == truth, known & ~voted),
    }


def _leading(counts: FloatArray) -> BoolArray:
    return np.asarray(counts >= counts.max(axis=1, keepdims=True) - 1e-9)


def audit_size(n_rows: int) -> int:
    """How many random rows to suggest."""
    return min(100, math.ceil(n_rows / 4))


def next_step(summary: dict[str, Any], review: Path | None, drawn: int, n_rows: int) -> Finding:
    """What is not yet known of the labels, and how to find it out."""
    size = audit_size(n_rows)
    answer = "answer the rows in {review}, and run this again with --answers."
    if drawn:
        check = answer
    elif on_command_line() or review:
        flags = f"--audit {size}" if review else f"--review review.html --audit {size}"
        check = f"add {flags} and answer those rows."
    else:
        check = f"answer random rows: `serve(audit={size})`, or `review(audit={size})`."
    if "unaudited" in summary:
        wording = f"To check those, {check}"
    elif "audit" not in summary:
        wording = f"The confidence is unchecked. To check it, {check}"
    elif review:
        wording = f"Next, {answer}"
    else:
        how = "add --review review.html" if on_command_line() else "use `serve()` or `review()`"
        wording = f"To mend more labels, {how}."
    return Finding("next", wording, review=review)


def _mean(values: FloatArray, rows: BoolArray) -> dict[str, Any] | None:
    return {"value": float(values[rows].mean()), "rows": int(rows.sum())} if rows.any() else None


def in_words(summary: dict[str, Any]) -> Iterator[Finding]:
    if summary["votes"]:
        wording = "{differ_from_majority:,} of {items:#label} differ from the majority's"
        ties = "; the vote was tied on {ties:,}." if summary["votes"]["ties"] else "."
        yield Finding("majority", wording + ties, **summary["votes"])
    if majority := summary.get("majority_accuracy"):
        wording = (
            "Accuracy {value:.3f}, against the majority's {majority:.3f}, on {rows:#item} with "
            "votes and a true label."
        )
        yield Finding("accuracy", wording, majority=majority["value"], **summary["accuracy"])
    elif summary["accuracy"]:
        wording = "Accuracy {value:.3f} on {rows:#row} with a true label."
        yield Finding("accuracy", wording, **summary["accuracy"])
    if unvoted := summary.get("unvoted_accuracy"):
        wording = "Accuracy {value:.3f} on {rows:#item} with a true label and no vote."
        yield Finding("unvoted-accuracy", wording, **unvoted)
    if "errors" in summary:
        yield from errors_in_words(summary)
    if audit := summary.get("audit"):
        rest = summary.get("unaudited")
        labels = "the {of:#label} that it was drawn from" if rest else "the labels"
        wording = (
            f"Audit: {labels} are "
            "{accuracy:.1%} right (95% interval {low:.1%} to {high:.1%}), "
            "from {rows:#random row}. Right means as the reviewer would answer."
        )
        yield Finding("audit", wording, **audit)
        if "skipped" in audit:
            wording = (
                "It drew {skipped:#more row} that got no clear answer. The interval allows for any "
                "outcome there, and the next review starts with those that are still in the data."
            )
            yield Finding("skipped-audit", wording, **audit)
        if rest:
            wording = "No audit speaks for the other {rows:#row}, from {first!r} to {last!r}."
            yield Finding("unaudited", wording, **rest)
    if signed := summary.get("signed_off"):
        yield Finding(
            "signed",
            "Signed off: {rows:#label}, of which the model now doubts {doubted:,}.",
            **signed,
        )


def errors_in_words(summary: dict[str, Any]) -> Iterator[Finding]:
    given, errors = summary["given_labels"], summary["errors"]
    are_single = 2 * given["single"] > given["rows"]
    if not (are_single or given["changed"] or errors["estimate"]):
        if given["doubted"]:
            wording = "In {doubted:#row} the features point outside the candidates: see `outside`."
            yield Finding("changed", wording, **given)
        return
    if are_single or given["changed"] or given["doubted"]:
        wording = (
            "Of {rows:#given label}, plframe changed {changed:,} and doubts {doubted:,} more: see "
            "the columns `error_probability` and `suggested_label`."
        )
        yield Finding("changed", wording, **given)
    if errors["low"] is not None:
        wording = (
            "By the audit, about {estimate:,} of the {rows:#given label} are wrong (95% interval "
            "{low:,} to {high:,})."
        )
    elif errors["estimate"]:
        wording = "Probably {estimate:,} or more are wrong. " + _UNSEEN
    else:
        wording = "No given label can be shown wrong. " + _UNSEEN
    yield Finding("errors", wording, rows=given["rows"], **errors)

"""How finished labels compare with the majority's and with any true labels, which only score."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from plframe.arrays import BoolArray, FloatArray
from plframe.data import Dataset, class_indices
from plframe.errors import Finding


def summarise(data: Dataset, confidence: FloatArray) -> dict[str, Any]:
    """`votes` and `accuracy`, each None where it does not apply. A score comes with its rows."""
    sets, best, rows = data.y, confidence.argmax(axis=1), np.arange(len(confidence))
    summary: dict[str, Any] = {"votes": None, "accuracy": None}
    known = np.zeros(len(sets), bool) if data.truth is None else pd.notna(data.truth)
    truth = class_indices(data.truth, sets.classes) if known.any() else best
    if not (tally := sets.tally()):
        return summary | {"accuracy": _mean(best == truth, known)}
    counts, voted = sets.prior, sets.voted
    leading = counts >= counts.max(axis=1, keepdims=True) - 1e-9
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


def next_step(audited: bool, review: Path | None, drawn: int, n_rows: int) -> Finding:
    """What is not yet known of the labels, and how to find it out."""
    answer = "answer the rows in {review}, and run this again with --answers."
    if audited:
        wording = f"Next, {answer}" if review else "To mend more labels, add --review review.html."
    elif drawn:
        wording = f"The confidence is unchecked. To check it, {answer}"
    else:
        wording = "The confidence is unchecked. To check it, add {flags} and answer those rows."
    flags = "--review review.html " * (not review) + f"--audit {min(100, -(-n_rows // 4))}"
    return Finding("next", wording, review=review, flags=flags)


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
    if audit := summary.get("audit"):
        wording = (
            "Audit: the labels are {accuracy:.1%} right (95% interval {low:.1%} to {high:.1%}), "
            "from {rows:#random row}."
        )
        yield Finding("audit", wording, **audit)

"""What `inspect_data` found, as a person reads it."""

from collections import defaultdict
from typing import Any

from plframe.errors import Finding, counted, listing
from plframe.runtime import aligned

_MOST_CLASSES = 50


def inspection_text(summary: dict[str, Any]) -> str:
    classes = sorted(summary["classes"].items(), key=lambda item: -item[1]["candidate"])
    sizes = counted(summary["rows"], "row"), counted(summary["features"], "feature")
    tested = f", and {counted(summary['test_rows'], 'test row')}" if summary["test_rows"] else ""
    parts = [f"{summary['name']}: {', '.join(sizes)}, {counted(len(classes), 'class')}{tested}"]
    if votes := summary["votes"]:
        by = " by {voters:#voter}" if votes["voters"] else ""
        alpha = "" if votes["alpha"] is None else "; Krippendorff's alpha {alpha:.3f}"
        wording = "{votes:#vote}" + by + " on {items:#item}" + alpha
        parts.append(str(Finding("votes", wording, **votes)))
    roles = defaultdict(list)
    for column, role in summary["roles"].items():
        roles[role].append(column)
    if roles:
        parts.append(aligned([["role", "columns"], *([r, listing(c)] for r, c in roles.items())]))
    if classes:
        rows = [[name, *counts.values()] for name, counts in classes[:_MOST_CLASSES]]
        if len(classes) > _MOST_CLASSES:
            rows.append([f"({len(classes) - _MOST_CLASSES} more)", "", ""])
        parts.append(aligned([["class", "candidate in", "alone in"], *rows]))
        parts.append(aligned([["set size", "rows"], *summary["set_sizes"].items()]))
    if summary["notes"]:
        parts.append("\n".join(f"note: {note}" for note in summary["notes"]))
    parts.append("\n".join(f"warning: {w}" for w in summary["warnings"]) or "Nothing looks wrong.")
    return "\n\n".join(parts)

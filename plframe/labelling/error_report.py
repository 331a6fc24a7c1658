"""The report's section on wrong labels: which classes are given for which, and the likeliest."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from plframe.reports import Grid, Section
from plframe.reports.tables import Picture
from plframe.review.rows import RowView

if TYPE_CHECKING:
    from plframe.labelling.resolution import Resolution

_MOST_PAIRS = 15
_MOST_ROWS = 30


def error_section(resolved: "Resolution") -> Section:
    pooled, sets = resolved.pooled, resolved.data.y
    if pooled.fit.errors is None or not len(rows := np.flatnonzero(pooled.outside >= 0)):
        return Section()
    rows = rows[np.argsort(-pooled.error_probability[rows], kind="stable")]
    names = sets.classes.astype(str)
    given = pd.Series([" | ".join(names[each]) for each in sets.mask[rows]])
    likely = pd.Series(names[pooled.outside[rows]])
    pairs = pd.DataFrame({"given": given, "likely": likely}).value_counts()
    confusions = Grid(
        f"Which classes are given for which, among the {len(rows):,} labels that were changed, "
        "corrected or doubted. The commonest pairs come first.",
        [["given", "for", "rows"], *([*pair, f"{n:,}"] for pair, n in pairs[:_MOST_PAIRS].items())],
    )

    view, lines = RowView(resolved.data), []
    for place in np.flatnonzero(~pooled.answers.given[rows])[:_MOST_ROWS].tolist():
        shown, chance = view.brief(int(rows[place])), pooled.error_probability[rows[place]]
        pictures = [Picture(each["name"], each["src"]) for each in shown["pictures"] if each["src"]]
        name, content = shown["id"] or str(shown["row"]), (pictures or [shown["text"]])[0]
        lines.append([name, given[place], likely[place], f"{chance:.1%}", content])
    header = ["row", "given", "suggested", "error probability", "content"]
    likeliest = Grid("The likeliest errors that no one has checked.", [header, *lines])
    return Section("Wrong labels", [confusions, likeliest] if lines else [confusions])

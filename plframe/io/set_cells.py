"""Sets of classes as the cells of a result table."""

import numpy as np

from plframe.arrays import BoolArray, FloatArray, LabelArray
from plframe.io.tables import cell_text


def set_cells(mask: BoolArray, classes: LabelArray, proba: FloatArray | None = None) -> LabelArray:
    """Joined by `|`, or as JSON where that could be misread. With `proba`, likeliest first."""
    names = np.array([str(name) for name in classes], dtype=object)
    write = cell_text if any("|" in name or name[:1] in "[{(" for name in names) else "|".join
    if proba is not None:
        places = (np.flatnonzero(row) for row in mask)
        ranked = (
            p[np.argsort(-row[p], kind="stable")] for p, row in zip(places, proba, strict=True)
        )
        return np.array([write(names[each].tolist()) for each in ranked], dtype=object)
    packed = np.packbits(mask, axis=1)
    _, first, same = np.unique(packed.view(f"V{packed.shape[1]}")[:, 0], True, True)
    return np.array([write(names[mask[row]].tolist()) for row in first], dtype=object)[same]

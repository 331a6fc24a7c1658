"""The most specific name that is sure enough, for a row whose class is not."""

from collections.abc import Mapping

import numpy as np

from plframe.arrays import BoolArray, FloatArray, LabelArray
from plframe.io.set_cells import set_cells


def fallback_names(
    proba: FloatArray,
    classes: LabelArray,
    coarse: Mapping[str, list[int]],
    min_confidence: float,
    own: BoolArray | None = None,
) -> LabelArray:
    """`coarse` has each name's classes, smallest first. No row gets a coarser one than `own`."""
    sure = proba.max(axis=1).round(6) >= min_confidence
    names = np.where(sure, classes.astype(object)[proba.argmax(axis=1)], np.array(None))
    sizes = np.full(len(proba), len(classes)) if own is None else own.sum(axis=1)
    rows = np.flatnonzero(~sure)
    for name, members in coarse.items():
        fits = proba[rows[:, None], members].sum(axis=1).round(6) >= min_confidence
        if own is not None:  # A name that is the row's own label needs no confidence.
            held = own[rows[:, None], members].sum(axis=1)
            fits = (fits | (held == sizes[rows])) & (held == len(members))
        names[rows[fits]], rows = name, rows[~fits]
    if own is not None and len(rows := rows[sizes[rows] < len(classes)]):
        names[rows] = set_cells(own[rows], classes)
    return names

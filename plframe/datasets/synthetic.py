"""Data sets that need no download. Their candidate sets are synthetic, and the same every time."""

import numpy as np

from plframe.data import CandidateSets, Dataset
from plframe.datasets.ambiguity import ambiguate
from plframe.errors import Finding

_MEANS = np.array([[0.0, 0.0], [3.0, 0.5], [1.5, 3.0]])
_SPREADS = np.array([[1.0, 0.8], [0.9, 1.2], [1.3, 0.9]])
_ROWS_PER_CLASS = 200
_PARTIAL = 0.45


def digits() -> Dataset:
    from sklearn.datasets import load_digits

    X, y = load_digits(return_X_y=True)
    wording = (
        "digits: scikit-learn's handwritten digits (Alpaydin & Kaynak, 1998). Its candidate sets "
        "are synthetic: 70% of the rows have two random false candidates."
    )
    return Dataset(X, ambiguate(y, p=0.7, r=2), y, "digits", findings=[Finding("credit", wording)])


def normal(at_borders: bool) -> Dataset:
    """The two sets of Li et al. (2022), section IV.D. The paper gives no means or sizes."""
    rng = np.random.default_rng(0)
    y = np.repeat(np.arange(3), _ROWS_PER_CLASS)
    X = _MEANS[y] + _SPREADS[y] * rng.normal(size=(len(y), 2))
    candidates = ambiguate(y, p=_PARTIAL)
    if at_borders:
        density = -0.5 * (((X[:, None] - _MEANS) / _SPREADS) ** 2).sum(2) - np.log(_SPREADS).sum(1)
        mask = np.eye(3, dtype=bool)[y]
        rivals = np.where(mask, -np.inf, density)
        gap = np.abs(density[mask] - rivals.max(axis=1))
        rows = np.argsort(gap)[: round(_PARTIAL * len(y))]
        mask[rows, rivals[rows].argmax(axis=1)] = True
        candidates = CandidateSets(mask)
    name = "normal-partial" if at_borders else "normal-uci"
    which = "nearest a border have the class across it" if at_borders else "have a random class"
    wording = "{name}: three synthetic Gaussians. 45% of the rows {which} as a false candidate."
    about = Finding("credit", wording, name=name, which=which)
    return Dataset(X, candidates, y, name, findings=[about])

"""Hypothesis strategies for partial-label data. They shrink towards tiny, whole-numbered cases."""

from typing import Any

import numpy as np
import pandas as pd
from hypothesis import strategies as st

from plframe.arrays import FloatArray
from plframe.data import CandidateSets, Votes
from plframe.space import Space

__all__ = [
    "candidate_sets",
    "confidences",
    "features",
    "problems",
    "solver_problems",
    "texts",
    "votes",
]


def _duplicate_rows(X: FloatArray) -> None:
    X[len(X) // 2 :] = X[0]


def _constant_feature(X: FloatArray) -> None:
    X[:, -1] = 3


def _collinear_features(X: FloatArray) -> None:
    X[:, 0] = -2 * X[:, -1]


def _identical_rows(X: FloatArray) -> None:
    X[:] = X[0]


_FLAWS = [_duplicate_rows, _constant_feature, _collinear_features, _identical_rows]
_SEEDS = st.integers(0, 2**16)


@st.composite
def features(draw: st.DrawFn, n_rows: int | None = None, n_features: int | None = None) -> Any:
    """Finite float64 arrays (n, d), by default with n from 2 to 30 and d from 1 to 12.

    They include duplicate rows, constant and collinear features, ties, more features than rows,
    and scales of 1e-8 and 1e8.
    """
    n = n_rows or draw(st.integers(2, 30))
    d = n_features or draw(st.integers(1, 12))
    X = 3 * np.random.default_rng(draw(_SEEDS)).normal(size=(n, d))
    X = X.round(draw(st.sampled_from([0, 6]))) + 0.0
    for flaw in draw(st.lists(st.sampled_from(_FLAWS), max_size=2)):
        flaw(X)
    return X * draw(st.sampled_from([1.0, 1.0, 1e-8, 1e8]))


@st.composite
def candidate_sets(draw: st.DrawFn, n_rows: int | None = None, n_classes: int | None = None) -> Any:
    """`CandidateSets`, by default of 2 to 30 rows and 2 to 6 classes.

    They include single candidates, rows that allow every class, and a class that no row allows.
    """
    n = n_rows or draw(st.integers(2, 30))
    q = n_classes or draw(st.integers(2, 6))
    rng = np.random.default_rng(draw(_SEEDS))
    mask = rng.random((n, q)) < draw(st.sampled_from([0.3, 0.0, 0.6, 1.0]))
    used = q - (q > 1 and draw(st.booleans()))
    mask[np.arange(n), rng.integers(used, size=n)] = True
    mask[: draw(st.integers(0, 2))] = True
    mask[:, used:] = False
    return CandidateSets(mask)


@st.composite
def confidences(draw: st.DrawFn, n_rows: int | None = None, n_classes: int | None = None) -> Any:
    """Confidence arrays (n, q): uniform on the candidates, or uneven as vote shares are."""
    sets = draw(candidate_sets(n_rows, n_classes))
    if not draw(st.booleans()):
        return sets.prior
    votes = np.random.default_rng(draw(_SEEDS)).choice([1, 2, 5, 1000], size=sets.shape)
    return CandidateSets.from_votes(votes * sets.mask).prior


@st.composite
def problems(draw: st.DrawFn) -> Any:
    """Pairs `(X, confidence)` with the same number of rows."""
    X = draw(features())
    return X, draw(confidences(len(X)))


@st.composite
def solver_problems(draw: st.DrawFn) -> Any:
    """Pairs `(gram, rhs)` exactly as `Space` poses them, the nearly singular ones included."""
    space = Space(draw(features()), draw(st.sampled_from(["euclidean", "cosine"])))
    rows = slice(draw(st.integers(1, 8)))
    neighbours = space.neighbors(draw(st.integers(1, 12))).indices
    return space.problems(space.embed(space.points[rows]), neighbours[rows])


@st.composite
def votes(draw: st.DrawFn) -> Any:
    """`Votes` of 1 to 6 voters on 1 to 30 items, in 2 to 6 classes.

    They include items and voters with no vote, votes for a set, voters who only ever say one
    thing, and a class that no vote names.
    """
    n, m, q = draw(st.integers(1, 30)), draw(st.integers(1, 6)), draw(st.integers(2, 6))
    rng = np.random.default_rng(draw(_SEEDS))
    used = q - draw(st.booleans())
    said = rng.integers(used, size=(1 if draw(st.booleans()) else n, m)) * np.ones((n, 1), int)
    extra = rng.random((n, m, used)) < draw(st.sampled_from([0.0, 0.0, 0.4]))
    cast = rng.random((n, m)) < draw(st.sampled_from([1.0, 0.6, 0.2]))
    cast[0, 0] = True
    labels = [
        {int(said[i, j]), *np.flatnonzero(extra[i, j]).tolist()} for i, j in np.argwhere(cast)
    ]
    table = pd.Series(labels, pd.MultiIndex.from_arrays(np.nonzero(cast))).unstack()
    return Votes.from_wide(table.reindex(index=range(n), columns=range(m)), classes=range(q))


_PHRASES = [
    "a",
    "the cat sat",
    "The cat sat",
    "!",
    "7",
    "猫が好きです",
    "naïve café",
    "😀",
    "a\nb",
    "word " * 600,
]


@st.composite
def texts(draw: st.DrawFn) -> Any:
    """Lists of 1 to 12 texts, none of them blank.

    They include repeats, single characters, punctuation alone, scripts without spaces, and a text
    of 600 words.
    """
    parts = st.lists(st.sampled_from(_PHRASES), min_size=1, max_size=3).map(" ".join)
    return draw(st.lists(parts, min_size=1, max_size=12))

"""Whether a new row is like the training rows at all. A classifier's confidence cannot say.

A row is unfamiliar if any of three things holds:

- a Gaussian process with a wide kernel is unsure there (Rasmussen & Williams, 2006, Eq. 2.26),
  which sees a new direction among hundreds of features;
- its nearest rows are far away, which sees a gap between clusters;
- it is nearer the centre than any training row, as a zero vector is among embeddings.

The first two are judged against the training rows, each left out in turn (their Eq. 5.12).
"""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import linalg, sparse
from sklearn.feature_extraction.text import HashingVectorizer
from sklearn.metrics.pairwise import rbf_kernel

from plframe.arrays import BoolArray, FloatArray
from plframe.errors import InputError
from plframe.runtime import parallel_map, row_blocks
from plframe.space import Space

MOST_ROWS = 3_000
FEWEST_ROWS = 20
_SHARPNESS = 0.15  # of the kernel, over the features' total variance
_NOISE = 1e-3
_NEIGHBOURS = 5


class Familiarity:
    def __init__(self, rows: FloatArray) -> None:
        """From distinct, standardised training rows."""
        if len(rows) < FEWEST_ROWS:
            raise InputError(
                f"Telling unfamiliar rows takes {FEWEST_ROWS} distinct training rows, and the "
                f"model has {len(rows)}."
            )
        self._rows = rows.astype(np.float64)
        self._gamma = _SHARPNESS / (self._rows.var(axis=0).sum() or 1.0)
        self._space = Space(self._rows, "euclidean")
        self._least_length = 0.8 * np.linalg.norm(self._rows, axis=1).min() * (rows.shape[1] > 10)

    @cached_property
    def _whitener(self) -> Any:
        gram = rbf_kernel(self._rows, gamma=self._gamma) + _NOISE * np.eye(len(self._rows))
        return linalg.lapack.dtrtri(linalg.cholesky(gram, lower=True), lower=True)[0]

    def unfamiliar(self, rows: FloatArray, share: float) -> BoolArray:
        """`share` of familiar rows may be flagged."""
        rows, whitener = rows.astype(np.float64), self._whitener

        def variance(block: slice) -> FloatArray:
            whitened = rbf_kernel(rows[block], self._rows, gamma=self._gamma) @ whitener.T
            return np.asarray(1 + _NOISE - (whitened**2).sum(axis=1))

        variances = np.concatenate(list(parallel_map(variance, row_blocks(len(rows), 512))))
        unsure = variances > _limit(1 / (whitener**2).sum(axis=0), 0.9 * share)
        usual, own = (self._space.neighbors(_NEIGHBOURS, r).distances.mean(1) for r in (None, rows))
        far = own > _limit(usual, 0.15 * share)
        return np.asarray(unsure | far | (np.linalg.norm(rows, axis=1) < self._least_length))


class Wording(NamedTuple):
    """How common runs of two to four characters are in the training texts.

    An encoder that learns from the texts treats them unlike new ones, so its features cannot say
    what is familiar.
    """

    counts: Any
    """A sparse row: the number of texts with each run."""
    usual: FloatArray
    """Each training text's surprise, with itself left out."""

    @classmethod
    def of(cls, column: Any) -> "Wording":
        runs = _runs(column.dropna().drop_duplicates())
        counts = (runs > 0).sum(axis=0).A1
        return cls(sparse.csr_array(counts[None]), runs @ -np.log((counts - 0.5).clip(0.5)))

    def unfamiliar(self, column: Any, share: float) -> BoolArray:
        surprise = _runs(column.fillna("")) @ -np.log(self.counts.toarray()[0] + 0.5)
        return np.asarray((surprise > _limit(self.usual, share)) & column.notna())


def _runs(texts: Any) -> Any:
    hashing = HashingVectorizer(
        analyzer="char",
        ngram_range=(2, 4),
        n_features=2**18,
        alternate_sign=False,
        binary=True,
        norm="l1",
    )
    return hashing.transform(f" {str(text)[:2000]} " for text in texts)


def _limit(values: FloatArray, share: float) -> float:
    return float(np.sort(values)[-max(int(share * (len(values) + 1)), 1)])

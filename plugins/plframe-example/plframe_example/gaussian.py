"""One round Gaussian for each class, as a predictor and as a disambiguator."""

from typing import Annotated, Self

import numpy as np

from plframe import FloatArray, Range, Space, progress


class Prototypes:
    """The nearest confidence-weighted class mean."""

    def fit(self, space: Space, confidence: FloatArray) -> Self:
        rows = space.embed(space.points)
        self.mass_ = confidence.sum(axis=0)
        self.means_ = confidence.T @ rows / self.mass_.clip(1e-12)[:, None]
        self.variance_ = float((confidence * self._distances(rows)).sum() / rows.size) + 1e-30
        return self

    def _distances(self, rows: FloatArray) -> FloatArray:
        return np.column_stack([((rows - mean) ** 2).sum(axis=1) for mean in self.means_])

    def posterior(self, rows: FloatArray, prior: FloatArray) -> FloatArray:
        logs = np.where(prior > 0, -0.5 * self._distances(rows) / self.variance_, -np.inf)
        weights = prior * np.exp(logs - logs.max(axis=1, keepdims=True))
        shares: FloatArray = weights / weights.sum(axis=1, keepdims=True)
        return shares

    def predict_proba(self, space: Space, queries: FloatArray) -> FloatArray:
        return self.posterior(space.embed(queries), self.mass_)


class GaussianEM:
    """Alternate between the class means and each row's posterior on its candidates.

    Parameters
    ----------
    n_steps : int
        Steps of EM.
    """

    def __init__(self, n_steps: Annotated[int, Range(1)] = 10) -> None:
        self.n_steps = n_steps

    def disambiguate(self, space: Space, prior: FloatArray) -> FloatArray:
        rows, confidence = space.embed(space.points), prior
        for _ in progress(range(self.n_steps), "Gaussian EM"):
            confidence = Prototypes().fit(space, confidence).posterior(rows, prior)
        return confidence

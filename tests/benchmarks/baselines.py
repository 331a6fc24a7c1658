"""What plframe is timed against, and the data for it."""

import numpy as np
from scipy import sparse
from scipy.optimize import nnls
from sklearn.neighbors import NearestNeighbors, NeighborhoodComponentsAnalysis
from sklearn.preprocessing import StandardScaler, normalize

from plframe.datasets import ambiguate


def synthetic(n, d, q, labelled=False, part=0):
    """Overlapping classes of three Gaussian clusters each. 90% of rows get a false candidate."""
    rng = np.random.default_rng(0)
    centres = 4 / d**0.5 * rng.normal(size=(3 * q, d))
    rng = np.random.default_rng(part) if part else rng
    clusters = rng.integers(3 * q, size=n)
    X = rng.standard_normal((n, d))
    X += centres[clusters]
    return X, ambiguate(clusters % q, p=0.9, r=1), *[clusters % q] * labelled


def plain_ipal(X, prior, k=10, alpha=0.95, steps=100):
    """scikit-learn's brute-force neighbours, a loop over SciPy's nnls, sparse × dense steps."""
    X = normalize(StandardScaler().fit_transform(X))
    search = NearestNeighbors(n_neighbors=k, algorithm="brute").fit(X)
    neighbours = search.kneighbors(return_distance=False)
    weights = np.array([nnls(X[row].T, x)[0] for row, x in zip(neighbours, X, strict=True)])
    weights /= weights.sum(axis=1, keepdims=True).clip(1e-300)
    starts = np.arange(len(X) + 1) * k
    graph = sparse.csr_array((weights.ravel(), neighbours.ravel(), starts), (len(X), len(X)))
    confidence, mask, anchor = prior, prior > 0, (1 - alpha) * prior
    for _ in range(steps):
        confidence = (alpha * (graph @ confidence) + anchor) * mask
        confidence /= confidence.sum(axis=1, keepdims=True)
    return (confidence * prior.sum(axis=0) / confidence.sum(axis=0).clip(1e-300)).argmax(axis=1)


def nca_objective(X, labels):
    """NCA's own loss and gradient, as it hands them to SciPy's optimiser."""
    import sys
    from unittest import mock

    class Caught(Exception):
        pass

    def catch(**call):
        raise Caught(lambda: call["fun"](call["x0"], *call["args"]))

    with mock.patch.object(
        sys.modules[NeighborhoodComponentsAnalysis.__module__], "minimize", catch
    ):
        try:
            NeighborhoodComponentsAnalysis(init="identity").fit(X, labels)
        except Caught as caught:
            return caught.args[0]

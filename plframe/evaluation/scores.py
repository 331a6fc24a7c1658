"""Scores that need candidate sets alone. Each is a scikit-learn scorer: pass it as `scoring`."""

from typing import Any

from plframe.data import class_indices
from plframe.model.base import scored_sets
from plframe.registry import build


def covering_rate(estimator: Any, X: Any, y: Any) -> float:
    """How often the predicted class is among the row's candidates.

    Parameters
    ----------
    estimator : classifier
        A fitted one, or a pipeline.
    X, y : array-like
        Features (n, d), and candidate sets.

    Examples
    --------
    >>> from plframe import PartialLabelClassifier
    >>> X = [[0.0], [1.0], [8.0], [9.0]]
    >>> model = PartialLabelClassifier(predictor="knn:n_neighbors=1").fit(X, list("aabb"))
    >>> covering_rate(model, [[0.5], [8.5]], [{"a"}, {"a", "b"}])
    1.0
    """
    return float(scored_sets(estimator, y).contains(estimator.predict(X)).mean())


def approximated_accuracy(estimator: Any, X: Any, y: Any) -> float:
    """The predicted class's share of the probability on the candidates, averaged over rows.

    Wang et al. (2025). Realistic evaluation of deep partial-label learning algorithms. ICLR.

    Parameters
    ----------
    estimator : classifier
        A fitted one, or a pipeline.
    X, y : array-like
        Features (n, d), and candidate sets.

    Examples
    --------
    >>> from plframe import PartialLabelClassifier
    >>> X = [[0.0], [1.0], [8.0], [9.0]]
    >>> model = PartialLabelClassifier(predictor="knn:n_neighbors=1").fit(X, list("aabb"))
    >>> approximated_accuracy(model, [[0.5], [8.5]], [{"a"}, {"a", "b"}])
    1.0
    """
    return _registered("approximated-accuracy", estimator, X, y)


def log_likelihood(estimator: Any, X: Any, y: Any) -> float:
    """The mean logarithm of the probability on the candidates, floored at 1e-12.

    Parameters
    ----------
    estimator : classifier
        A fitted one, or a pipeline.
    X, y : array-like
        Features (n, d), and candidate sets.

    Examples
    --------
    >>> from plframe import PartialLabelClassifier
    >>> X = [[0.0], [1.0], [8.0], [9.0]]
    >>> model = PartialLabelClassifier(predictor="knn:n_neighbors=1").fit(X, list("aabb"))
    >>> log_likelihood(model, [[0.5], [8.5]], [{"a"}, {"a", "b"}])
    0.0
    """
    return _registered("log-likelihood", estimator, X, y)


SCORERS = {s.__name__: s for s in (covering_rate, approximated_accuracy, log_likelihood)}


def _registered(name: str, estimator: Any, X: Any, y: Any) -> float:
    """A fold may lack classes, so columns are matched by name."""
    candidates = scored_sets(estimator, y)
    columns = class_indices(estimator.classes_, candidates.classes)
    mask = candidates.mask[:, columns] & (columns >= 0)
    return float(build("score", f"plframe/{name}").score(estimator.predict_proba(X), mask))

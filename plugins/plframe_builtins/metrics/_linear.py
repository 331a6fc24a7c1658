"""What makes the built-in metrics scikit-learn transformers, and the linear map they share."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from plframe import CandidateSets, FloatArray, InputError, check_parameters, row_blocks

_FLOATS = (np.float64, np.float32)
_MOST_FEATURES = 10_000


class Metric(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    def fit(self, X: Any, y: Any) -> Self:
        """Learn from confidence (n, q), or from any `y` that `CandidateSets` accepts."""
        check_parameters(self)
        X = validate_data(self, X, dtype=_FLOATS)
        confidence = y if _is_confidence(y) else CandidateSets(y).prior
        if len(confidence) != len(X):
            raise InputError(f"X has {len(X)} rows but y has {len(confidence)}.")
        self._learn(X, confidence)
        return self

    def _learn(self, X: FloatArray, confidence: FloatArray) -> None:
        raise NotImplementedError

    def _checked(self, X: Any) -> FloatArray:
        check_is_fitted(self)
        rows: FloatArray = validate_data(self, X, dtype=_FLOATS, reset=False)
        return rows

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


class LinearMetric(Metric):
    """A Mahalanobis distance, A = LᵀL, with L in `components_`."""

    n_components: int | None

    def _learn(self, X: FloatArray, confidence: FloatArray) -> None:
        d = X.shape[1]
        if d > _MOST_FEATURES:
            raise InputError(
                f"It learns a d×d matrix, and {d:,} features are past its limit of "
                f"{_MOST_FEATURES:,}. Reduce the features first, as with PCA."
            )
        if self.n_components is not None and self.n_components > d:
            raise InputError(f"n_components={self.n_components}, but there are {d} features.")
        self.mean_ = X.mean(axis=0, dtype=np.float64)
        components = self._components(X, confidence)[: self.n_components]
        # An eigenvector's sign is arbitrary: fix it, so that equal fits give equal output.
        leading = components[np.arange(len(components)), np.abs(components).argmax(axis=1)]
        self.components_ = components * np.where(leading < 0, -1.0, 1.0)[:, None]

    def _components(self, X: FloatArray, confidence: FloatArray) -> FloatArray:
        """The rows of L, the most important first."""
        raise NotImplementedError

    def transform(self, X: Any) -> FloatArray:
        """Map rows to points whose Euclidean distance is the learned one."""
        X = self._checked(X)
        points = np.empty((len(X), len(self.components_)), dtype=X.dtype)
        for block in row_blocks(len(X), 4096):
            points[block] = X[block] @ self.components_.T
        return points

    def get_feature_names_out(self, input_features: Any = None) -> FloatArray:
        """Names such as `spfml0`, `spfml1`."""
        check_is_fitted(self)
        prefix = type(self).__name__.lower()
        return np.array([f"{prefix}{i}" for i in range(len(self.components_))], dtype=object)


def factor(matrix: FloatArray) -> FloatArray:
    """L with LᵀL = A, longest row first. By eigenvalues, as A is only semi-definite."""
    values, vectors = np.linalg.eigh(matrix)
    rows: FloatArray = (vectors * np.sqrt(values.clip(0))).T[::-1]
    return rows


def shrunk(scatter: FloatArray, ridge: float) -> FloatArray:
    """The scatter plus `ridge` of its mean eigenvalue; the identity if it is zero."""
    size = np.trace(scatter) / len(scatter)
    identity = np.eye(len(scatter))
    result: FloatArray = scatter + ridge * size * identity if size > 1e-290 else identity
    return result


def _is_confidence(y: Any) -> bool:
    return bool(
        isinstance(y, np.ndarray)
        and y.ndim == 2
        and y.dtype.kind == "f"
        and y.min(initial=0) >= 0
        and np.allclose(y.sum(axis=1), 1)
    )

"""No metric learning."""

from typing import Any

from sklearn.base import OneToOneFeatureMixin

from plframe import FloatArray
from plframe_builtins.metrics._linear import Metric


class Identity(OneToOneFeatureMixin, Metric):  # type: ignore[misc]
    """Leave the scaled features as they are.

    Attributes
    ----------
    n_features_in_ : int
        d, the number of features seen in `fit`.

    Examples
    --------
    >>> Identity().fit_transform([[1.0, 2.0], [3.0, 4.0]], ["a", "b"]).tolist()
    [[1.0, 2.0], [3.0, 4.0]]
    """

    def _learn(self, X: FloatArray, confidence: FloatArray) -> None:
        """There is nothing to learn."""

    def transform(self, X: Any) -> FloatArray:
        """Return the rows unchanged."""
        return self._checked(X)

"""No metric learning."""

from typing import Any

from sklearn.base import OneToOneFeatureMixin

from plframe import FloatArray
from plframe_builtins.metrics._linear import Metric


class Identity(Metric):
    """Leave the scaled features as they are."""

    def _learn(self, X: FloatArray, confidence: FloatArray) -> None:
        """There is nothing to learn."""

    def transform(self, X: Any) -> FloatArray:
        """Return the rows unchanged."""
        return self._checked(X)

    def get_feature_names_out(self, input_features: Any = None) -> FloatArray:
        """The input's names."""
        names: FloatArray = OneToOneFeatureMixin.get_feature_names_out(self, input_features)
        return names

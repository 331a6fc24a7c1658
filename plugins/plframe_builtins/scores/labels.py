"""Scores against the true labels."""

from typing import Annotated

import numpy as np

from plframe import FloatArray, InputError, Range


class Accuracy:
    """How often the prediction is the true label.

    Examples
    --------
    >>> Accuracy().score(np.array(["a", "b"]), np.array(["a", "a"]))
    0.5
    """

    def score(self, truth: FloatArray, predicted: FloatArray) -> float:
        return float(np.mean(truth.astype(object) == predicted.astype(object)))


class Within:
    """How often a numbered class is predicted to within a tolerance, as FG-NET's MAE3 and MAE5.

    Parameters
    ----------
    tolerance : float
        The greatest difference that counts as right.

    Examples
    --------
    >>> Within(3).score(np.array([20, 30]), np.array([23, 34]))
    0.5
    """

    def __init__(self, tolerance: Annotated[float, Range(0)] = 1.0) -> None:
        self.tolerance = tolerance

    def score(self, truth: FloatArray, predicted: FloatArray) -> float:
        try:
            errors = np.abs(truth.astype(float) - predicted.astype(float))
        except ValueError as error:
            raise InputError(f"The classes must be numbers: {error}.") from error
        return float(np.mean(errors <= self.tolerance + 1e-9))

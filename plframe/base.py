"""What the two classifiers have in common: checking input, and reading off labels."""

from numbers import Integral, Real
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import has_fit_parameter

from plframe import limits
from plframe.candidates import CandidateSets, class_indices
from plframe.errors import InputError, listing
from plframe.features import as_rows, is_frame
from plframe.protocols import FloatArray, LabelArray


def checked_data(X: Any, y: Any) -> tuple[Any, CandidateSets]:
    X, candidates = as_rows(X), CandidateSets(y)
    (n, d), q = X.shape, len(candidates.classes)
    if n != len(candidates):
        hint = " Is y transposed?" if n == q else ""
        raise InputError(
            f"X has {n} rows but y has {len(candidates)}, so row {min(n, len(candidates))} "
            f"(counting from 0) has no partner.{hint}"
        )
    limits.check_features(d, "X")
    limits.check_memory(
        8.0 * n * (4 * q + 2 * d),
        f"A fit on {n:,} rows, {d:,} features and {q:,} classes",
        "Check that the right column is the label, or use fewer rows.",
    )
    return X, candidates


def candidates_for(classes: LabelArray, y: Any) -> CandidateSets:
    """Read `y` for scoring, taking bare indicator columns to stand for the fitted classes."""
    unnamed = isinstance(y, np.ndarray) or sparse.issparse(y)
    numbered = is_frame(y) and list(y.columns) == list(range(len(classes)))
    bare = (unnamed or numbered) and y.shape[1:] == (len(classes),)
    sets = CandidateSets(y, classes if bare and len(classes) > 1 else None)
    if (
        isinstance(sets.classes[0], str) != isinstance(classes[0], str)
        and (class_indices(sets.classes, classes) < 0).all()
    ):
        raise InputError(
            f"y has the classes {listing(sets.classes)}, but the model has {listing(classes)}: "
            "one side is text and the other numbers."
        )
    return sets


def seed_from(random_state: Any) -> int:
    if random_state is None:
        return int(np.random.default_rng().integers(2**31))
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(2**31))
    if isinstance(random_state, Integral) and 0 <= int(random_state) < 2**32:
        return int(random_state)
    raise InputError(f"The seed must be a whole number from 0 to 2**32 - 1, not {random_state!r}.")


def check_miss_rate(miss_rate: Any) -> None:
    if not (isinstance(miss_rate, Real) and 0 <= float(miss_rate) < 1):
        raise InputError(f"The miss rate must be at least 0 and below 1, not {miss_rate!r}.")


class BaseClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    classes_: LabelArray
    confidence_: FloatArray
    impute: bool

    def _resolve(self, candidates: CandidateSets, confidence: FloatArray, encoder: Any) -> None:
        self.classes_ = candidates.classes
        self.confidence_ = confidence
        self.transduction_ = self.classes_[confidence.argmax(axis=1)]
        self.n_features_in_: int = encoder.n_inputs_
        self.__dict__.pop("feature_names_in_", None)
        if encoder.names_ is not None:
            self.feature_names_in_ = np.array(encoder.names_, dtype=object)

    def predict_proba(self, X: Any) -> FloatArray:
        raise NotImplementedError

    def predict(self, X: Any) -> LabelArray:
        """The most probable class of each row."""
        best = self.predict_proba(X).argmax(axis=1)
        labels: LabelArray = self.classes_[best]
        return labels

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The covering rate: how often the prediction is among the row's candidates.

        On ordinary labels this is accuracy.
        """
        predicted = self.predict(X)
        covered = candidates_for(self.classes_, y).contains(predicted)
        return float(np.average(covered, weights=sample_weight))

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "classes_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.allow_nan = bool(self.impute)
        return tags


def fit_with_groups(model: Any, X: Any, y: Any, groups: Any, rows: Any = slice(None)) -> Any:
    """Fit, telling a model that makes folds of its own which of these `rows` belong together."""
    wanted = groups is not None and has_fit_parameter(model, "groups")
    return model.fit(X, y, groups=np.asarray(groups)[rows]) if wanted else model.fit(X, y)

"""Any estimator with `fit` and `predict`, seen through as much of the model interface as an
experiment needs."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, clone

from plframe.arrays import FloatArray
from plframe.data import CandidateSets, class_indices
from plframe.errors import InputError, listing, note
from plframe.model.base import Model
from plframe.model.pipelines import as_model, last_step
from plframe.model.training import Training, seed_from
from plframe.registry import contracts


def as_system(estimator: Any) -> Any:
    if isinstance(estimator, Foreign):
        return estimator
    if isinstance(last_step(estimator), Model):
        return as_model(estimator)
    if isinstance(estimator, type) or not all(hasattr(estimator, m) for m in ("fit", "predict")):
        raise InputError(
            f"A model must be an instance with `fit` and `predict`, not {estimator!r}."
        )
    return Foreign(estimator)


def _needs_labels(estimator: Any) -> bool:
    """scikit-learn's own classifiers would take the sets for several true labels a row."""
    estimator = last_step(estimator)
    inner = getattr(estimator, "estimator", None)
    if type(estimator).__module__.startswith("sklearn.model_selection") and inner is not None:
        return _needs_labels(inner)
    return str(getattr(estimator.fit, "__module__", "")).startswith("sklearn.")


class Foreign(BaseEstimator):  # type: ignore[misc]
    """It gets `CandidateSets` as `y`, which `numpy.asarray` turns into the (n, q) mask."""

    impute = True  # Missing values are its own to fill or refuse.

    def __init__(self, estimator: Any, random_state: int | None = None) -> None:
        self.estimator = estimator
        self.random_state = random_state

    def set_params(self, **params: Any) -> Self:
        self.random_state = params.pop("random_state", self.random_state)
        if params:
            try:
                self.estimator = clone(self.estimator).set_params(**params)
            except ValueError as error:
                raise InputError(str(error)) from error
        return self

    def __sklearn_clone__(self) -> "Foreign":
        return Foreign(clone(self.estimator, safe=False), self.random_state)

    def fit(self, X: Any, y: CandidateSets, groups: Any = None) -> Self:
        self.classes_, self.estimator_ = y.classes, clone(self.estimator, safe=False)
        names = self.estimator_.get_params() if hasattr(self.estimator_, "get_params") else {}
        seeds = [key for key in names if key.split("__")[-1] == "random_state"]
        for key in seeds:  # Its own seed holds, unless a repeat asks for another.
            if self.random_state is not None or names[key] is None:
                self.estimator_.set_params(**{key: self.random_state or 0})
        if _needs_labels(self.estimator_):
            note("drawn-labels", "An ordinary classifier learns from one random candidate a row.")
            draws = np.random.default_rng(seed_from(self.random_state or 0)).random((len(y), 1))
            drawn = (y.prior.cumsum(axis=1) > draws * (1 - 1e-9)).argmax(axis=1)
            self.estimator_.fit(X, y.classes[drawn])
        else:
            Training(X, y, groups).fit(self.estimator_)
        self.numbered_ = self._gives_columns(X, y)
        own = getattr(self.estimator_, "transduction_", None)
        best = (
            (y.prior * (self.predict_proba(X) + 1e-300)).argmax(axis=1)
            if own is None
            else self._places(own)
        )
        self.transduction_ = y.classes[best]
        return self

    def _gives_columns(self, X: Any, y: CandidateSets) -> bool:
        """Whether its labels are columns of the mask. Where the classes are numbers too, such as 1
        to q, the training rows' candidates settle it."""
        stated, columns = getattr(self.estimator_, "classes_", None), np.arange(len(y.classes))
        if _needs_labels(self.estimator_):
            return False
        if stated is not None:
            return np.array_equal(stated, columns)
        labels = np.asarray(self.estimator_.predict(X))
        if labels.shape != (len(y),) or not np.isin(labels.astype(object), columns).all():
            return False
        if (named := class_indices(labels, y.classes)).min() < 0 or (named == labels).all():
            return True
        rows = np.arange(len(y))
        gain = y.mask[rows, labels.astype(int)] * 1.0 - y.mask[rows, named]
        if abs(gain.sum()) <= 3 * np.abs(gain).sum() ** 0.5:
            raise InputError(
                f"{self.short_name()} predicts numbers that could be classes or columns. Give it "
                "`classes_`: the labels that it predicts, in the columns' order."
            )
        return bool(gain.sum() > 0)

    def _places(self, labels: Any) -> Any:
        labels = np.asarray(labels)
        known = np.arange(len(self.classes_)) if self.numbered_ else self.classes_
        if labels.ndim != 1 or (places := class_indices(labels, known)).min() < 0:
            found = listing(labels, 5) if labels.ndim == 1 else f"the shape {labels.shape}"
            raise InputError(f"{self.short_name()} must predict one class a row, not {found}.")
        return places

    def predict_proba(self, X: Any) -> FloatArray:
        proba = np.zeros((X.shape[0] if hasattr(X, "shape") else len(X), len(self.classes_)))
        if not hasattr(self.estimator_, "predict_proba"):
            proba[np.arange(len(proba)), self._places(self.estimator_.predict(X))] = 1
            return proba
        stated = getattr(self.estimator_, "classes_", None)
        places = np.arange(proba.shape[1]) if stated is None else self._places(stated)
        with contracts.blaming("predictor", self.estimator_):
            found = self.estimator_.predict_proba(X)
            proba[:, places] = contracts.checked_probabilities(found, (len(proba), len(places)))
        return proba

    def predict(self, X: Any) -> Any:
        return self.classes_[self.predict_proba(X).argmax(axis=1)]

    def check(self) -> None:
        """It checks its own parameters when it is fitted."""

    def short_name(self) -> str:
        return type(last_step(self.estimator)).__name__

    def flags(self) -> str:
        return " ".join(repr(self.estimator).split())

    def describe(self) -> dict[str, Any]:
        return {"estimator": self.flags()}

    def choice(self) -> None:
        return None

    def parts(self) -> list[Any]:
        return []

"""Pipelines and wrappers around our classifiers, seen through the model interface."""

from dataclasses import replace
from typing import Any

from sklearn import config_context
from sklearn.pipeline import Pipeline

from plframe.data import Schema, as_rows
from plframe.errors import InputError
from plframe.model.base import Model
from plframe.model.training import Training


def as_model(estimator: Any) -> Model:
    if isinstance(estimator, Pipeline) and isinstance(estimator[-1], Model):
        piped = Piped(estimator.steps)
        piped.__dict__ = vars(estimator)  # Fitting one fits the other.
        return piped
    if not isinstance(estimator, Model):
        raise InputError(
            "This takes one of plframe's classifiers, or a pipeline that ends in one; not "
            f"{type(estimator).__name__}. scikit-learn's tools take plframe's folds and scorers."
        )
    return estimator


def last_step(estimator: Any) -> Any:
    return last_step(estimator[-1]) if isinstance(estimator, Pipeline) else estimator


class Piped(Pipeline):  # type: ignore[misc]
    """Whatever the earlier steps do not change, the last one answers."""

    impute = True  # Missing values are the earlier steps' to fill or refuse.

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name == "steps":
            raise AttributeError(name)
        return getattr(self[-1], name)

    def _prepared(self, X: Any) -> Any:
        return as_rows(self[:-1].transform(X) if len(self) > 1 else X)

    def fit(self, X: Any, y: Any, groups: Any = None) -> Any:
        routed = {} if groups is None else {f"{self.steps[-1][0]}__groups": groups}
        self.schema_ = Schema.carried_by(X)
        with config_context(enable_metadata_routing=False):
            return super().fit(X, y, **routed)

    def set_params(self, **params: Any) -> Any:
        if "random_state" in params:
            self[-1].set_params(random_state=params.pop("random_state"))
        return super().set_params(**params)

    def held_out_proba(self, training: Training) -> Any:
        return self[-1].held_out_proba(replace(training, X=self._prepared(training.X)))

    def encoded(self, X: Any) -> Any:
        return self[-1].encoded(self._prepared(X))

    def unfamiliar(self, X: Any) -> Any:
        return self[-1].unfamiliar(self._prepared(X))

    def predict_sets(self, X: Any, coverage: float = 0.9) -> Any:
        return self[-1].predict_sets(self._prepared(X), coverage)

    def describe(self) -> dict[str, Any]:
        return {"pipeline": [repr(step) for _, step in self.steps[:-1]], **self[-1].describe()}

"""A scikit-learn pipeline that ends in one of our classifiers, seen through the model interface."""

from dataclasses import replace
from typing import Any

from sklearn.pipeline import Pipeline

from plframe.data import Dataset, Schema, as_rows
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
        return super().fit(X, y, **routed)

    def fit_dataset(self, data: Dataset, cache: Any = None) -> Any:
        return self.fit(data.X, data.y, data.groups)

    def embedded(self, data: Dataset) -> Dataset:
        return data

    def held_out_proba(self, training: Training) -> Any:
        return self[-1].held_out_proba(replace(training, X=self._prepared(training.X)))

    def sketch(self, X: Any) -> Any:
        return self[-1].sketch(self._prepared(X))

    def describe(self) -> dict[str, Any]:
        return {"pipeline": [repr(step) for _, step in self.steps[:-1]], **self[-1].describe()}

    def is_described_in_full(self) -> bool:
        return False

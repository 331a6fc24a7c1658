"""Any scikit-learn classifier, trained on the disambiguated labels."""

import difflib
import warnings
from typing import Any, Self

import numpy as np
from sklearn.base import clone, is_classifier
from sklearn.utils import all_estimators

from plframe import FloatArray, InputError, PlframeWarning, Space
from plframe_builtins._confidence import normalise_rows, softmax_over


class ScikitLearn:
    """A scikit-learn classifier on each row's most confident label.

    Pickles of scikit-learn models do not survive its upgrades, so a model file holds the class
    name, the parameters and the labels, and loading fits the classifier again.

    Parameters
    ----------
    estimator : str or classifier
        A class name from scikit-learn, such as `SVC`, or an instance.
    random_state : int, optional
        Given to the classifier, if its own is None.
    **options
        Parameters of the classifier, as in `sklearn:estimator=SVC,C=10`.

    Attributes
    ----------
    labels_ : ndarray of shape (n,)
        Each training row's most confident class. Ties are drawn by lot.
    seed_ : int
        The seed for a classifier that has none.
    sample_proba_ : ndarray of shape (min(n, 32), q)
        The first rows' probabilities, against which the fit after loading is checked.
    n_classes_ : int
        q, the number of classes.

    Examples
    --------
    >>> space = Space(np.array([[0.0], [1.0], [2.0], [7.0], [8.0], [9.0]]), "euclidean")
    >>> confidence = np.array([[1, 0], [0.5, 0.5], [1, 0], [0, 1], [0.5, 0.5], [0, 1]])
    >>> model = ScikitLearn("LogisticRegression", max_iter=500).fit(space, confidence)
    >>> model.predict_proba(space, np.array([[0.5], [8.5]])).argmax(axis=1).tolist()
    [0, 1]
    """

    def __init__(
        self, estimator: Any = "LogisticRegression", random_state: int | None = None, **options: Any
    ) -> None:
        self.estimator = estimator
        self.random_state = random_state
        self.options = options

    def fit(self, space: Space, confidence: FloatArray) -> Self:
        rng = np.random.default_rng(self.random_state)
        self.seed_ = int(rng.integers(2**31))
        # Ties are drawn by lot, or the first class would take every undecided row.
        best = confidence == confidence.max(axis=1, keepdims=True)
        self.labels_ = (best * (1 + rng.random(best.shape))).argmax(axis=1)
        self.n_classes_ = confidence.shape[1]
        self._train(space)
        self.sample_proba_ = self.predict_proba(space, space.points[:32])
        return self

    def _train(self, space: Space) -> None:
        model = self._classifier()
        unseeded = [
            name
            for name, value in model.get_params().items()
            if name.rpartition("__")[2] == "random_state" and value is None
        ]
        model.set_params(**dict.fromkeys(unseeded, self.seed_))
        for name, value in model.get_params().items():
            if name.endswith("class_weight") and isinstance(value, dict):
                raise InputError(
                    "Components never see class names, so class_weight cannot be a dict."
                )
            if name.endswith("decision_function_shape"):
                model.set_params(**{name: "ovr"})  # one score for each class
        try:
            several = len(np.unique(self.labels_)) > 1
            self._model = model.fit(space.points.copy(), self.labels_) if several else None
        except ValueError as error:
            raise InputError(f"{type(model).__name__} refused: {error}") from error

    def _classifier(self) -> Any:
        try:
            if isinstance(self.estimator, str):
                return _named_classifier(self.estimator)().set_params(**self.options)
            model = clone(self.estimator).set_params(**self.options)
        except (TypeError, ValueError) as error:
            raise InputError(str(error)) from error
        if not is_classifier(model):
            raise InputError(f"{model!r} is not a classifier.")
        return model

    def predict_proba(self, space: Space, queries: FloatArray) -> FloatArray:
        if not hasattr(self, "_model"):  # just loaded from a file
            self._train(space)
            if not np.allclose(self.predict_proba(space, space.points[:32]), self.sample_proba_):
                warnings.warn(
                    "Fitted again by this version of scikit-learn, the classifier gives slightly "
                    "different probabilities than when it was saved.",
                    PlframeWarning,
                    stacklevel=2,
                )
        model, queries = self._model, queries.copy()
        proba = np.zeros((len(queries), self.n_classes_))
        if model is None:
            proba[:, self.labels_[0]] = 1
        elif hasattr(model, "predict_proba"):
            proba[:, model.classes_] = model.predict_proba(queries)
        elif hasattr(model, "decision_function"):
            scores = model.decision_function(queries)
            scores = np.column_stack([-scores, scores]) if scores.ndim == 1 else scores
            proba[:, model.classes_] = softmax_over(scores, np.array(True))
        else:
            proba[np.arange(len(queries)), model.predict(queries)] = 1
        return normalise_rows(proba)


def _named_classifier(name: str) -> Any:
    # Only scikit-learn's own list is searched: a name from a model file must import nothing else.
    classes = dict(all_estimators("classifier"))
    short = name.rpartition(".")[2] if name.startswith("sklearn.") else name
    if short not in classes:
        near = ", ".join(difflib.get_close_matches(short, classes, cutoff=0.3))
        raise InputError(f"scikit-learn has no classifier {name!r}. The nearest are: {near}.")
    return classes[short]

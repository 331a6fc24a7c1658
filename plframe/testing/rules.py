"""The rules of the protocols. Each takes an unfitted component and one generated case."""

import copy
import json
import pickle
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import joblib
import numpy as np
from scipy import sparse
from scipy.optimize import nnls

from plframe.arrays import BoolArray, FloatArray, IntArray
from plframe.data import Ballots
from plframe.errors import ComponentError
from plframe.persistence.archive import Writer
from plframe.persistence.models import pack_state, unpack_values
from plframe.persistence.values import Unsavable
from plframe.registry import contracts, fresh, restore, values_of
from plframe.registry.contracts import BrokenRule
from plframe.space import Space


class Case:
    """One input. `learn` and `answer` are the two halves of the protocol."""

    def learn(self, component: Any) -> Any:
        return component

    def answer(self, component: Any) -> FloatArray:
        raise NotImplementedError

    def run(self, component: Any) -> FloatArray:
        return self.answer(self.learn(component))

    def arrays(self) -> dict[str, FloatArray]:
        return {name: value for name, value in vars(self).items() if isinstance(value, np.ndarray)}

    def __str__(self) -> str:
        shown = {name: f"np.array({array.tolist()})" for name, array in self.arrays().items()}
        return "\n".join(f"    {k} = {shown.get(k, repr(v))}" for k, v in vars(self).items())


def _fitted(component: Any, returned: Any) -> Any:
    if returned is not component:
        raise BrokenRule("returns self", f"fit must return self, not {type(returned).__name__}")
    return component


@dataclass
class MetricCase(Case):
    X: FloatArray
    confidence: FloatArray
    queries: FloatArray

    def learn(self, component: Any) -> Any:
        return _fitted(component, component.fit(self.X, self.confidence))

    def answer(self, component: Any) -> FloatArray:
        width = contracts.checked_points(component.transform(self.X), len(self.X)).shape[1]
        return contracts.checked_points(component.transform(self.queries), len(self.queries), width)


@dataclass
class DisambiguatorCase(Case):
    points: FloatArray
    prior: FloatArray
    geometry: str

    def answer(self, component: Any) -> FloatArray:
        candidates = self.prior > 0
        output = component.disambiguate(Space(self.points, self.geometry), self.prior)
        return contracts.checked_confidence(output, candidates)


@dataclass
class PredictorCase(Case):
    points: FloatArray
    confidence: FloatArray
    queries: FloatArray
    geometry: str

    def learn(self, component: Any) -> Any:
        return _fitted(component, component.fit(Space(self.points, self.geometry), self.confidence))

    def answer(self, component: Any) -> FloatArray:
        output = component.predict_proba(Space(self.points, self.geometry), self.queries)
        return contracts.checked_probabilities(
            output, (len(self.queries), self.confidence.shape[1])
        )


@dataclass
class SolverCase(Case):
    gram: FloatArray
    rhs: FloatArray

    def answer(self, component: Any) -> FloatArray:
        return contracts.checked_weights(component.solve(self.gram, self.rhs), self.rhs.shape)


@dataclass
class AggregatorCase(Case):
    counts: FloatArray
    voter: IntArray
    answers: BoolArray
    n_voters: int
    proba: FloatArray | None

    def answer(self, component: Any) -> FloatArray:
        counts = sparse.csr_array(self.counts)
        output = component.aggregate(
            Ballots(counts, self.voter, self.answers, self.n_voters), self.proba
        )
        self.counts = counts.toarray()  # so that a change to them shows
        return contracts.checked_probabilities(output, (len(self.counts), self.answers.shape[1]))


@dataclass
class EncoderCase(Case):
    """For an encoder of pictures, each text stands for a picture of noise that it seeds."""

    values: list[str]
    queries: list[str]

    def learn(self, component: Any) -> Any:
        given = [] if hasattr(component, "fingerprint") else self._as_taken(component, self.values)
        return _fitted(component, component.fit(given))

    def answer(self, component: Any) -> FloatArray:
        known, new = (
            component.encode(self._as_taken(component, v)) for v in (self.values, self.queries)
        )
        width = contracts.checked_points(known, len(self.values)).shape[1]
        return contracts.checked_points(new, len(self.queries), width)

    @staticmethod
    def _as_taken(component: Any, texts: list[str]) -> list[Any]:
        return [*map(contracts.medium_of(component).example, texts)]


@dataclass
class GeneratorCase(Case):
    truth: IntArray
    n_classes: int
    X: FloatArray

    def answer(self, component: Any) -> FloatArray:
        mask = component.generate(self.truth, self.n_classes, self.X, np.random.default_rng(0))
        return contracts.checked_sets(mask, (len(self.truth), self.n_classes)).astype(float)


@dataclass
class ScoreCase(Case):
    """The classes are numbers."""

    truth: IntArray
    proba: FloatArray
    candidates: FloatArray

    def answer(self, component: Any) -> FloatArray:
        labels = {"predicted": self.proba.argmax(axis=1), "classes": np.arange(self.proba.shape[1])}
        return np.array([contracts.scored(component, vars(self) | labels)])


def any_row_order(component: Any, case: Any) -> None:
    turned = ScoreCase(*(array[::-1] for array in case.arrays().values()))
    advice = "a score must not depend on the order of the rows"
    _require_same(case.run(fresh(component)), turned.run(fresh(component)), "row order", advice)


def _require_same(first: FloatArray, second: FloatArray, rule: str, advice: str) -> None:
    tolerance = 1e-9 * np.abs(first).max()
    if first.shape != second.shape or not np.allclose(first, second, rtol=0, atol=tolerance):
        raise BrokenRule(rule, advice)


def output_contract(component: Any, case: Case) -> None:
    """Shapes, finite values, the confidence contract, and inputs left unchanged."""
    given = copy.deepcopy(case)
    try:
        given.run(fresh(component))
    except ValueError as error:
        if "read-only" not in str(error):
            raise
        raise BrokenRule("inputs unchanged", "it must not write to the Space's arrays") from error
    for name, array in case.arrays().items():
        if not np.array_equal(array, getattr(given, name)):
            raise BrokenRule("inputs unchanged", f"it must not modify {name}: work on a copy")


def repeatability(component: Any, case: Case) -> None:
    first, second = case.run(fresh(component)), case.run(fresh(component))
    advice = "two runs with one seed must agree: draw all chance from a random_state parameter"
    _require_same(first, second, "repeatable", advice)


def cloning(component: Any) -> None:
    advice = "__init__ must store each parameter, unchanged, under its own name"
    try:
        original, copied = values_of(component), values_of(fresh(component))
    except ComponentError as error:
        raise BrokenRule("clone", f"{advice}: {error}") from error
    for name, value in original.items():
        if joblib.hash(copy.deepcopy(value)) != joblib.hash(copied[name]):
            raise BrokenRule("clone", f"{advice}, but {name}={value!r} becomes {copied[name]!r}")


def pickling(component: Any, case: Case) -> None:
    def sent(value: Any) -> Any:
        try:
            return pickle.loads(pickle.dumps(value))
        except Exception as error:
            raise BrokenRule("pickle", f"workers need to pickle it, but: {error}") from error

    learnt = case.learn(sent(fresh(component)))
    travelled = sent(learnt)
    expected = case.answer(learnt)
    sent(learnt)  # A disambiguator or solver gains its state only now.
    _require_same(expected, case.answer(travelled), "pickle", "pickling must not change its output")


def saving(component: Any, case: Case) -> None:
    learnt, writer = case.learn(fresh(component)), Writer()
    expected = case.answer(learnt)
    advice = "all fitted state must be arrays and plain values, in attributes that end in '_'"
    try:
        packed = json.loads(json.dumps(pack_state(learnt, writer.store)))
    except Unsavable as error:
        raise BrokenRule("save and load", f"{advice}; but {error}") from error
    fetch = writer.arrays.__getitem__
    loaded = type(component)(**unpack_values(packed["parameters"], fetch))
    restore(loaded, unpack_values(packed["state"], fetch))
    try:
        found = case.answer(loaded)
    except Exception as error:
        raise BrokenRule("save and load", f"{advice}; once loaded it raises {error!r}") from error
    _require_same(expected, found, "save and load", f"{advice}; once loaded its output differs")


def independence(component: Any, case: Any) -> None:
    # Rounding differs with the size of a batch, and would decide ties. Scattered rows have none.
    rng, scattered = (
        np.random.default_rng(0),
        [*case.arrays()][:1] + (["queries"] if case.arrays() else []),
    )
    case = replace(case, **{name: rng.normal(size=getattr(case, name).shape) for name in scattered})
    learnt = case.learn(fresh(component))
    together = case.answer(learnt)
    alone = replace(case, queries=case.queries[-1:]).answer(learnt)
    if not np.allclose(together[-1:], alone, rtol=0, atol=1e-4 * np.abs(together).max()):
        raise BrokenRule(
            "row by row",
            "a query's output must not depend on the other queries, as rows come in blocks of any "
            "size: learn what it needs in fit (tried on random features of these shapes)",
        )


def optimality(component: Any, case: Any) -> None:
    """Judged by the objective, since the weights themselves need not be unique."""
    for index, (gram, rhs, weights) in enumerate(
        zip(case.gram, case.rhs, case.run(fresh(component)), strict=True)
    ):
        root = np.linalg.cholesky(gram)
        target = np.linalg.solve(root, rhs)
        best = nnls(root.T, target, maxiter=100 * len(rhs))[0]
        found, least = (0.5 * w @ gram @ w - rhs @ w for w in (weights, best))
        if found > least + 1e-6 * (1 + abs(least)):
            raise BrokenRule(
                "optimal",
                f"it must minimise ½wᵀGw − rhsᵀw, but in problem {index} it reaches {found:.9g} "
                f"where w = {best.tolist()} reaches {least:.9g}",
            )


def symmetry(component: Any, case: Any) -> None:
    """Nothing may hang on the order of the items, the voters or the classes."""
    proba = None if case.proba is None else case.proba[::-1, ::-1]
    voter, answers = case.n_voters - 1 - case.voter, case.answers[:, ::-1]
    turned = AggregatorCase(case.counts[::-1], voter, answers, case.n_voters, proba)
    found, expected = turned.run(fresh(component))[::-1, ::-1], case.run(fresh(component))
    if not np.allclose(found, expected, rtol=0, atol=1e-3):
        raise BrokenRule(
            "symmetric", "renumbering the items, voters and classes must only reorder the result"
        )


def agreement(component: Any, case: Any) -> None:
    """Tried on three voters who agree on twelve items of each class."""
    q = case.answers.shape[1]
    truth, voter = np.tile(np.eye(q), (12, 1)), np.repeat(np.arange(3), q)
    agreed = AggregatorCase(
        np.tile(truth, 3), voter, np.tile(np.eye(q, dtype=bool), (3, 1)), 3, None
    )
    if (agreed.run(fresh(component)).argmax(axis=1) != truth.argmax(axis=1)).any():
        raise BrokenRule(
            "follows agreement", "where three voters always agree, their class must lead"
        )


RULES: dict[str, Callable[[Any, Case], None]] = {
    "output contract, inputs unchanged": output_contract,
    "repeatable under a seed": repeatability,
    "pickling": pickling,
    "save and load": saving,
}
RULES_BY_KIND: dict[str, dict[str, Callable[[Any, Case], None]]] = {
    "metric": {"row by row": independence},
    "predictor": {"row by row": independence},
    "encoder": {"row by row": independence},
    "score": {"any order of rows": any_row_order},
    "solver": {"optimality": optimality},
    "aggregator": {"symmetry": symmetry, "agreement": agreement},
}

"""Each rule must catch a component that breaks it."""

import numpy as np
import pytest

from helpers import cli
from plframe.registry import KINDS
from plframe.testing import check_component


class Metric:
    def fit(self, X, confidence):
        return self

    def transform(self, X):
        return X


class DropsARow(Metric):
    def transform(self, X):
        return X[1:]


class DividesByZero(Metric):
    def transform(self, X):
        return X / X.std(axis=0)


class ReturnsNothing(Metric):
    def fit(self, X, confidence):
        pass


class Mutates(Metric):
    def fit(self, X, confidence):
        X += 1
        return self


class Unseeded(Metric):
    def transform(self, X):
        return X + np.random.default_rng().normal()


class Renames(Metric):
    def __init__(self, size=1):
        self._size = size


class Doubles(Metric):
    def __init__(self, size=1):
        self.size = 2 * size


class HoldsALambda(Metric):
    def fit(self, X, confidence):
        self._function = lambda rows: rows
        return self


class HidesItsState:
    def fit(self, X, confidence):
        self.mean = X.mean(axis=0)
        return self

    def transform(self, X):
        return X - self.mean


class HoldsAnObject(Metric):
    def fit(self, X, confidence):
        self.helper_ = Metric()
        return self


class NeedsTenRows(Metric):
    def fit(self, X, confidence):
        self.tenth_ = X[9]
        return self


class CentresEachBatch(Metric):
    def transform(self, X):
        return X - X.mean(axis=0)


class Leaks:
    def disambiguate(self, space, prior):
        return np.full(prior.shape, 1 / prior.shape[1])


class Unnormalised:
    def disambiguate(self, space, prior):
        return 2 * prior


class WritesToTheSpace:
    def disambiguate(self, space, prior):
        space.points[0] = 0


class Negative:
    def fit(self, space, confidence):
        self.row_ = 2 * np.eye(confidence.shape[1])[0] - np.eye(confidence.shape[1])[1]
        return self

    def predict_proba(self, space, queries):
        return np.tile(self.row_, (len(queries), 1))


class Clips:
    def solve(self, gram, rhs):
        return np.linalg.solve(gram, rhs[:, :, None])[:, :, 0].clip(0)


@pytest.mark.parametrize(
    ("component", "rule"),
    [
        (DropsARow, "shape"),
        (DividesByZero, "finite"),
        (ReturnsNothing, "returns self"),
        (Mutates, "inputs unchanged"),
        (WritesToTheSpace, "inputs unchanged"),
        (Unseeded, "repeatable"),
        (Renames, "clone"),
        (Doubles, "clone"),
        (HoldsALambda, "pickle"),
        (HidesItsState, "save and load"),
        (HoldsAnObject, "save and load"),
        (NeedsTenRows, "no exception"),
        (CentresEachBatch, "row by row"),
        (Leaks, "candidates only"),
        (Unnormalised, "sums to one"),
        (Negative, "non-negative"),
        (Clips, "optimal"),
    ],
)
def test_a_wrong_component_fails_with_its_rule(component, rule):
    with pytest.raises(AssertionError) as caught:
        check_component(component())
    assert str(caught.value).count("\n  [") == 1 and f"[{rule}]" in str(caught.value)
    assert rule == "clone" or "Minimal input" in str(caught.value)


def test_the_input_is_minimal():
    with pytest.raises(AssertionError, match=r"X = np.array\(\[\[\S+\], \[\S+\]\]\)"):
        check_component(DropsARow())


@pytest.mark.slow
@pytest.mark.parametrize("kind", KINDS)
def test_a_new_plugin_conforms_and_is_never_overwritten(kind, monkeypatch):
    cli("plugins", "new", f"fresh-{kind}", "--kind", kind)
    assert "exists already" in cli("plugins", "new", f"fresh-{kind}", "--kind", kind, code=2).stderr
    monkeypatch.syspath_prepend(f"fresh-{kind}")
    module = __import__(f"plframe_fresh_{kind}.{kind}", fromlist=["*"])
    check_component(getattr(module, f"Fresh{kind.capitalize()}")())


def test_the_command():
    assert "optimality ... ok" in cli("plugins", "check", "nnls").stdout
    assert "[optimal]" in cli("plugins", "check", "qp:max_iter=1", code=1).stdout
    assert "letters" in cli("plugins", "new", "../up", "--kind", "metric", code=2).stderr

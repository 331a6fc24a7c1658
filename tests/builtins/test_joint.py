"""The methods that learn the confidence and the model together, and IPAL's other graphs."""

import numpy as np
import pandas as pd
import pytest

import oracles
from helpers import blobs, cli, cli_json, write_blobs
from plframe import ComponentError, PartialLabelClassifier, Space
from plframe_builtins.disambiguators.ipal import IPAL
from plframe_builtins.predictors.pl_aggd import PLAGGD
from plframe_builtins.predictors.sure import SURE

X, SETS, _ = blobs(18, d=6, spread=2.5, p=0.5)
QUERIES = X[:4] + 0.5


def assert_agree(model, confidence, scores, tolerance):
    model.fit(space := Space(X, "euclidean"), SETS.prior)
    np.testing.assert_allclose(model.training_confidence(), confidence, atol=tolerance)
    proba = scores.clip(0) / scores.clip(0).sum(axis=1, keepdims=True)
    np.testing.assert_allclose(model.predict_proba(space, QUERIES), proba, atol=tolerance)


def test_sure_takes_the_exact_steps():
    assert_agree(SURE(0.2, 0.3, 3, 0), *oracles.sure(X, SETS.mask, 0.2, 0.3, 3, QUERIES), 1e-5)


def test_pl_aggd_takes_the_exact_steps():
    expected = oracles.pl_aggd(X, SETS.mask, 4, 2.0, 0.05, 0.3, 2, QUERIES)
    assert_agree(PLAGGD(4, 2.0, 0.05, 0.3, 2), *expected, 2e-3)


@pytest.mark.parametrize("weights", ["gaussian", "mutual"])
def test_ipals_other_graphs(weights):
    X, sets, _ = blobs(60, spread=2.5)
    W, F = oracles.ipal_edges(X, 4, weights == "mutual"), sets.prior
    for _ in range(10):
        F = (0.9 * W @ F + 0.1 * sets.prior) * sets.mask
        F /= F.sum(axis=1, keepdims=True)
    found = IPAL(4, 0.9, 10, 0, False, weights).disambiguate(Space(X, "euclidean"), sets.prior)
    np.testing.assert_allclose(found, F, atol=1e-7)


class Joint:
    def __init__(self, outside=False):
        self.outside = outside

    def fit(self, space, confidence):
        FITS.append(self)
        last = confidence.shape[1] - 1 - ((confidence > 0) ^ self.outside)[:, ::-1].argmax(axis=1)
        self.labels_ = np.eye(confidence.shape[1])[last]
        return self

    def training_confidence(self):
        return self.labels_

    def predict_proba(self, space, queries):
        return np.tile(self.labels_.mean(axis=0), (len(queries), 1))


FITS = []


def test_a_joint_method_is_one_class_fitted_once():
    FITS.clear()
    model = PartialLabelClassifier(disambiguator="none", predictor=Joint()).fit(X, SETS)
    assert len(FITS) == 1 and model.transduction_.tolist() == [max(each) for each in SETS]
    with pytest.raises(ComponentError, match="Joint"):
        PartialLabelClassifier(disambiguator="none", predictor=Joint(True)).fit(X, SETS)


def test_disambiguate_uses_the_predictor():
    truth = write_blobs(p=1)
    cli("disambiguate", "pets.csv", "--preset", "clpl", "-o", "l.csv")
    assert (pd.read_csv("l.csv")["label"] == truth).mean() > 0.9


@pytest.mark.parametrize(
    ("preset", "protocol", "accuracy", "transductive"),
    [
        ("pl-aggd", ("--holdout", 0.5, "--repeats", 3), 0.711, 0.830),
        ("pl-knn", ("--holdout", 0.5, "--repeats", 3), 0.308, 0.586),
        ("clpl", ("--holdout", 0.5, "--repeats", 3), 0.662, 0.848),
        ("pl-svm", ("--holdout", 0.5, "--repeats", 3), 0.682, 0.832),
        ("sure", ("--folds", 10), 0.781, 0),
    ],
)
@pytest.mark.slow
def test_published_figures_on_lost(real_data, preset, protocol, accuracy, transductive):
    found = cli_json("compose", "lost", "--preset", preset, *protocol)
    assert found["accuracy"]["mean"] > accuracy - 0.03
    assert found["disambiguation_accuracy"]["mean"] > transductive - 0.03

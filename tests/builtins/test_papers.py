"""The fast code against the literal formulas, and against the published figures."""

import numpy as np
import pytest

import oracles
from helpers import blobs, cli_json
from plframe import CandidateSets, PartialLabelClassifier, PlframeWarning, Space
from plframe_builtins.disambiguators.ipal import IPAL
from plframe_builtins.metrics.spfml import SPFML, Objective

pytestmark = pytest.mark.slow


def problem(n, d, seed=0, spread=3.0):
    X, sets, _ = blobs(n, d, q=4, seed=seed, spread=spread)
    return X, [set(np.flatnonzero(row).tolist()) for row in sets.mask], sets.prior


@pytest.mark.parametrize(("single", "tolerance"), [(False, 1e-10), (True, 1e-4)])
def test_spfml_loss_and_gradient(single, tolerance, monkeypatch):
    from plframe import row_blocks

    monkeypatch.setattr("plframe_builtins.metrics.spfml.row_blocks", lambda n, _: row_blocks(n, 7))
    X, sets, prior = problem(30, 4)
    root = 0.2 * np.random.default_rng(1).normal(size=(4, 4))
    A = root @ root.T
    loss, gradient = Objective(X, prior, 0.7, single=single)(A)
    expected = oracles.spfml_gradient(A, X, sets, 0.7)
    assert loss == pytest.approx(oracles.spfml_loss(A, X, sets, 0.7), rel=tolerance)
    np.testing.assert_allclose(gradient, expected, atol=tolerance * np.abs(expected).max())


@pytest.mark.parametrize("batches", [None, [np.arange(10), np.arange(10, 24)]])
def test_spfml_gradient_matches_finite_differences(batches):
    X, _, prior = problem(24, 4)
    objective = Objective(X, prior, 2.0, batches, single=False)
    A, step = 0.1 * np.eye(4), np.random.default_rng(0).normal(size=(4, 4))
    step += step.T
    slope = (objective(A + 1e-6 * step)[0] - objective(A - 1e-6 * step)[0]) / 2e-6
    assert np.vdot(objective(A)[1], step) == pytest.approx(slope, rel=1e-6)


@pytest.mark.parametrize("rate", [1e-4, 6e-3])
def test_spfml_descent_steps(rate):
    X, sets, prior = problem(20, 4)
    X /= 3
    path = oracles.spfml_descent(X, sets, 0.5, rate, 0.3, steps=4)
    model = SPFML(0.5, "descent", rate, decay=0.3, max_iter=4).fit(X, prior)
    np.testing.assert_allclose(model.components_.T @ model.components_, path[-1], atol=1e-9)
    np.testing.assert_allclose(
        model.loss_curve_, [oracles.spfml_loss(A, X, sets, 0.5) for A in path]
    )
    assert any(np.linalg.eigvalsh(A)[0] < 1e-12 for A in path) == (rate > 1e-3)  # it projected


def test_spfml_default_reaches_at_least_the_loss_of_a_long_descent():
    X, _, prior = problem(40, 4)
    descent = SPFML(1.0, "descent", 2e-4, decay=0, max_iter=1500).fit(X / 3, prior)
    assert SPFML(1.0).fit(X / 3, prior).loss_curve_[-1] <= descent.loss_curve_[-1] * 1.0001


@pytest.mark.parametrize("rate", [0.1, 1e6])
def test_spfml_warns_when_it_diverges(rate):
    X, _, prior = problem(40, 4)
    with pytest.warns(PlframeWarning, match="diverged"):
        points = SPFML(optimizer="descent", learning_rate=rate).fit_transform(X, prior)
    assert np.isfinite(points).all()


@pytest.mark.parametrize("solver", ["nnls", "qp"])
@pytest.mark.parametrize("geometry", ["euclidean", "cosine"])
def test_ipal_confidence_and_predictions(geometry, solver):
    X, sets, prior = problem(110, 12)
    train, queries = X[:80], X[80:]
    model = PartialLabelClassifier(
        disambiguator=IPAL(6, 0.9, 30, tol=0),
        predictor="reconstruction:n_neighbors=6",
        solver=solver,
        scale="none",
        geometry=geometry,
    ).fit(train, sets[:80])
    if geometry == "cosine":
        X = X - train.mean(axis=0)
        X /= np.linalg.norm(X, axis=1, keepdims=True)
    plain, balanced = oracles.ipal_confidence(X[:80], sets[:80], 4, 6, 0.9, 30)
    labels = balanced.argmax(axis=1)
    np.testing.assert_allclose(model.confidence_, balanced / balanced.sum(1)[:, None], atol=1e-7)
    unbalanced = IPAL(6, 0.9, 30, 0, class_mass=False).disambiguate(model.space_, prior[:80])
    np.testing.assert_allclose(unbalanced, plain, atol=1e-7)
    expected = [oracles.ipal_predict(X[:80], labels, 4, 6, x) for x in X[80:]]
    assert model.predict(queries).tolist() == expected


def test_ipal_stops_once_converged():
    X, _, prior = problem(80, 8, spread=1)
    early, full = IPAL(max_iter=1000), IPAL(max_iter=1000, tol=0)
    found, expected = (each.disambiguate(Space(X), prior) for each in (early, full))
    np.testing.assert_allclose(found, expected, atol=1e-3)
    assert len(early.loss_curve_) < len(full.loss_curve_)


def test_reconstruction_never_picks_a_class_that_no_neighbour_has():
    model = PartialLabelClassifier(scale="none", geometry="euclidean")
    model.fit([[1.0, 0], [2, 0], [3, 1]], CandidateSets(["b", "c", "c"], ["a", "b", "c"]))
    np.testing.assert_allclose(model.predict_proba([[-1.0, -1]]), [[0, 1 / 3, 2 / 3]])


@pytest.mark.parametrize("weights", ["uniform", "distance"])
def test_pl_knn_votes(weights):
    X, sets, _ = problem(70, 5)
    model = PartialLabelClassifier.from_preset(
        "pl-knn", predictor=f"knn:weights={weights}", scale="none"
    )
    proba = model.fit(X[:50], sets[:50]).predict_proba(X[50:])
    votes = np.array(
        [oracles.pl_knn_predict(X[:50], sets, 4, 10, x, weights == "distance") for x in X[50:]]
    )
    np.testing.assert_allclose(proba, votes / votes.sum(axis=1, keepdims=True))


@pytest.mark.parametrize(
    ("preset", "margin", "published"),
    [
        ("ipal", 0.02, {"lost": 0.726, "msrcv2": 0.523, "birdsong": 0.708}),
        ("pl-knn", 0.025, {"lost": 0.388, "msrcv2": 0.445, "birdsong": 0.649}),
    ],
)
def test_table_4(real_data, preset, margin, published):
    for name, figure in published.items():
        found = cli_json("compose", name, "--preset", preset)["accuracy"]["mean"]
        assert found == pytest.approx(figure, abs=margin), name


@pytest.mark.parametrize(
    ("preset", "figure"), [("clpl", 0.413), ("pl-svm", 0.482), ("lsb-cmm", 0.456)]
)
def test_the_other_baselines_of_table_4(real_data, preset, figure):
    assert cli_json("compose", "msrcv2", "--preset", preset)["accuracy"]["mean"] >= figure - 0.03


def test_spfml_on_lost(real_data):
    result = cli_json("compose", "lost", "--preset", "spfml-knn", "--folds", 5)
    assert result["accuracy"]["mean"] >= 0.509

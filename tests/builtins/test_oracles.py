"""The metrics, the trained predictors and the balancing against their literal formulas."""

import numpy as np
import pytest
from scipy.special import softmax

import oracles
from helpers import blobs
from plframe import CandidateSets, Space, row_blocks
from plframe_builtins._balance import Rebalancer
from plframe_builtins.disambiguators.forest import ForestDisambiguator
from plframe_builtins.disambiguators.kernel import KernelDisambiguator
from plframe_builtins.metrics.gmml import GMML
from plframe_builtins.metrics.lda import LDA
from plframe_builtins.predictors.clpl import CLPL
from plframe_builtins.predictors.lsb_cmm import LSBCMM
from plframe_builtins.predictors.network import Network
from plframe_builtins.predictors.pl_svm import PLSVM


def problem(n=40, d=4, q=4):
    """Overlapping classes off the origin, and uneven confidence, so that every term counts."""
    X, sets, _ = blobs(n, d, q, spread=2.0)
    votes = sets.mask * np.random.default_rng(1).uniform(1, 4, sets.shape)
    return X * np.linspace(1, 2, d) + 3, votes / votes.sum(axis=1, keepdims=True)


def use_small_blocks(monkeypatch, module):
    monkeypatch.setattr(f"plframe_builtins.{module}.row_blocks", lambda n, _: row_blocks(n, 7))


@pytest.mark.parametrize("balance", [0, 0.3, 1])
@pytest.mark.parametrize("k", [3, 100])
def test_gmml_matrix(k, balance, monkeypatch):
    use_small_blocks(monkeypatch, "metrics.gmml")
    X, confidence = problem()
    L = GMML(k, balance, regularization=0.05).fit(X, confidence).components_
    expected = oracles.gmml_matrix(X, confidence, k, balance, 0.05)
    np.testing.assert_allclose(L.T @ L, expected, atol=1e-6)


@pytest.mark.parametrize("n_components", [None, 2])
def test_lda_matrix(n_components, monkeypatch):
    use_small_blocks(monkeypatch, "metrics.lda")
    X, confidence = problem()
    L = LDA(0.2, 0.05, n_components).fit(X, confidence).components_
    expected = oracles.lda_matrix(X, confidence, 0.2, 0.05, n_components)
    np.testing.assert_allclose(L.T @ L, expected, atol=1e-8)


def test_clpl_reaches_the_minimum_of_its_convex_loss(monkeypatch):
    use_small_blocks(monkeypatch, "predictors._linear")
    X, confidence = problem()
    space, Z = Space(X, "euclidean"), oracles.design(X, X)
    model = CLPL(0.05).fit(space, confidence)
    W = model.weights_
    slope = oracles.numeric_gradient(lambda W: oracles.clpl_loss(W, Z, confidence, 0.05), W)
    np.testing.assert_allclose(slope, 0, atol=1e-3)
    expected = softmax(oracles.design(X[:5] + 1, X) @ W, axis=1)
    np.testing.assert_allclose(model.predict_proba(space, X[:5] + 1), expected)


@pytest.mark.parametrize("copies", [1, 20], ids=["all rows", "batches"])
@pytest.mark.parametrize("penalty", [0.02, 0.3])
def test_pl_svm_reaches_a_local_minimum(penalty, copies):
    X, confidence = problem(28)
    confidence[:3] = 0.25  # Rows without a rival have no loss.
    sets = [set(np.flatnonzero(row >= row.max() / 2)) for row in confidence]
    # Copies of the rows leave the mean loss as it is.
    space, Z = Space(np.tile(X, (copies, 1)), "euclidean"), oracles.design(X, X)
    W = PLSVM(penalty, random_state=0).fit(space, np.tile(confidence, (copies, 1))).weights_
    least = oracles.pl_svm_loss(oracles.pl_svm_refit(W, Z, sets, penalty), Z, sets, penalty)
    assert oracles.pl_svm_loss(W, Z, sets, penalty) == pytest.approx(least, rel=0.005)


def test_lsb_cmm_rounds():
    X, confidence = problem(30, 2, 3)
    space, Z = Space(X, "euclidean"), oracles.design(X, X)
    homes = [*np.argsort(-confidence.sum(axis=0))] * 2
    regions, counts = np.ones((30, 6)), 0.4 + np.eye(3)[homes]
    for rounds in range(1, 5):
        model = LSBCMM(2, 0.5, 0.4, max_iter=rounds, tol=0).fit(space, confidence)
        shares, counts = oracles.lsb_cmm_e_step(regions, counts, confidence, 0.4)
        labels = counts / counts.sum(axis=1, keepdims=True)
        np.testing.assert_allclose(model.labels_, labels, atol=1e-6)

        def loss(W, shares=shares):
            return oracles.lsb_cmm_loss(W, Z, shares, 0.5)

        # An M step is only 10 steps of L-BFGS, so it ends near the minimum and not on it.
        np.testing.assert_allclose(oracles.numeric_gradient(loss, model.weights_), 0, atol=0.05)
        regions = oracles.stick_breaking(model.weights_, Z)
        np.testing.assert_allclose(model.predict_proba(space, X), regions @ labels, atol=1e-6)


def test_lsb_cmm_loss_and_gradient():
    rng = np.random.default_rng(0)
    X, W, shares = rng.normal(size=(20, 2)), rng.normal(size=(3, 3)), rng.dirichlet([1] * 4, 20)
    Z = oracles.design(X, X)
    reaching = np.column_stack([shares[:, k:].sum(axis=1) for k in range(3)])
    loss, gradient = LSBCMM(variance=0.5)._stick_loss(Z, reaching, Z.T @ shares[:, :3], W)
    assert loss == pytest.approx(oracles.lsb_cmm_loss(W, Z, shares, 0.5), rel=1e-6)
    expected = oracles.numeric_gradient(lambda W: oracles.lsb_cmm_loss(W, Z, shares, 0.5), W)
    np.testing.assert_allclose(gradient, expected, atol=1e-5)


def test_network_steps():
    X, prior = problem(30, 3, 3)
    space, Z = Space(X, "euclidean"), oracles.design(X, X)
    model = Network(5, 1, 12, 0.2, weight_decay=0.1, noise=0.3, random_state=0).fit(space, prior)
    # The seed's draws, in the network's order: first layer, noise, then rows and a noise window.
    rng = np.random.default_rng(0)
    start = [rng.normal(size=(4, 5)) / np.sqrt(4), np.zeros((5, 3)), np.zeros(3)]
    noise = rng.standard_normal((512, 4), dtype=np.float32) * [0.3, 0.3, 0.3, 0]
    draws = [(rng.integers(30, size=128), rng.integers(384)) for _ in range(12)]
    batches = [(rows, Z[rows] + noise[at : at + 128]) for rows, at in draws]
    layers = oracles.network_training(start, batches, prior, 0.2, 0.1)
    fitted = model.hidden_weights_, model.weights_, model.biases_
    for found, expected in zip(fitted, layers, strict=True):
        np.testing.assert_allclose(found, expected, atol=1e-4)
    expected = oracles.network_proba(layers, Z)
    np.testing.assert_allclose(model.predict_proba(space, X), expected, atol=1e-4)


def test_network_maximises_the_candidate_likelihood():
    # a·b³·(a + b)⁴·c² is greatest at (0.2, 0.6, 0.2). Copying the prior gives (0.3, 0.5, 0.2).
    prior = CandidateSets([{"a"}] + 3 * [{"b"}] + 4 * [{"a", "b"}] + 2 * [{"c"}]).prior
    space = Space(np.zeros((10, 1)), "euclidean")
    model = Network(8, weight_decay=0, noise=0, random_state=0).fit(space, prior)
    proba = model.predict_proba(space, np.zeros((1, 1)))
    np.testing.assert_allclose(proba, [[0.2, 0.6, 0.2]], atol=0.02)


@pytest.mark.parametrize("balance", ["none", "classes", "sets"])
def test_balance(balance):
    rng = np.random.default_rng(0)
    # Sets that differ only past the eighth class, which is where a packed row's first byte ends.
    pool = [{0, 1}, {0, 1, 8}, {0, 1, 9}, {2, 3, 4}, {4, 5, 6, 7}, {9}]
    sets = CandidateSets([pool[i] for i in rng.integers(6, size=50)] + [{3, 8}])
    prior = CandidateSets.from_votes(sets.mask * rng.integers(1, 4, sets.shape)).prior
    scores = rng.uniform(-0.2, 1, sets.shape)
    expected = oracles.rebalanced(prior, scores, 1.5, balance)
    np.testing.assert_allclose(Rebalancer(prior, balance)(scores, 1.5), expected, atol=1e-12)


def test_balance_by_set_frees_the_classes_that_one_set_swallows():
    # Each class wins every row of one set and loses every row of another: the totals look right.
    sets = CandidateSets(40 * [{0, 1}] + 40 * [{1, 2}] + 40 * [{2, 0}])
    rows, winner = np.arange(120), np.repeat([0, 1, 2], 40)
    truth = (winner + rows % 2) % 3
    scores = 0.1 + 0.5 * np.eye(3)[winner] + 0.2 * np.eye(3)[truth]
    by_class, by_set = (Rebalancer(sets.prior, b)(scores, 2) for b in ("classes", "sets"))
    assert (by_class.argmax(axis=1) == winner).all()
    assert (by_set.argmax(axis=1) == truth).all()


def test_balance_by_set_holds_a_rare_set_less_tightly():
    def favourite(rows):
        prior = CandidateSets(rows * [{0, 1}] + 500 * [{0}, {1}]).prior
        return Rebalancer(prior, "sets")(np.tile([0.9, 0.1], (len(prior), 1)), 2)[0, 0]

    assert 0.5 < favourite(100) < favourite(1) - 0.02


@pytest.mark.parametrize("method", [KernelDisambiguator, ForestDisambiguator])
def test_balance_by_set_spreads_a_set_over_its_classes(method):
    X, _, _ = blobs(90)
    # Every row of a set truly has its first class, so only the balancing can spread them.
    sets = CandidateSets([{i % 3, (i + 1) % 3} if i < 60 else {i % 3} for i in range(90)])
    rows = np.arange(60)
    by_class, by_set = (
        method(n_steps=3, balance=balance, random_state=0)
        .disambiguate(Space(X), sets.prior)[rows, rows % 3]
        .mean()
        for balance in ("classes", "sets")
    )
    assert by_class > 0.85 and 0.5 < by_set < 0.65

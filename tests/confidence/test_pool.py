import numpy as np
import pytest
from scipy.optimize import approx_fprime
from scipy.special import softmax

from helpers import crowd
from plframe import Votes
from plframe.confidence.pool import (
    FeatureTerm,
    Posterior,
    ScoreTerm,
    pooled_logits,
    score_statistic,
)
from plframe.confidence.voter_terms import audit_terms
from plframe.model import calibration_error


def drawn(proba, rng):
    return (proba.cumsum(axis=1) < rng.random((len(proba), 1))).sum(axis=1)


def test_the_gradient_matches_finite_differences():
    rng = np.random.default_rng(0)
    terms = [ScoreTerm(rng.normal(size=(40, 4)), 0.5), FeatureTerm(rng.normal(size=(40, 3)), 2.0)]
    terms += audit_terms(Votes.from_matrix(crowd(40, share=0.7)[0]))
    posterior = Posterior(rng.normal(size=(40, 4)), terms, rng.random((40, 4)) ** 4)
    at = rng.normal(size=posterior.size)
    numeric = approx_fprime(at, lambda units: posterior(units)[0], 1e-7)
    np.testing.assert_allclose(posterior(at)[1], numeric, atol=1e-4)


@pytest.mark.parametrize("sharpness", [0.4, 2.0])
def test_it_finds_each_views_worth_and_is_then_calibrated(sharpness):
    rng = np.random.default_rng(0)
    useful, useless = 2 * rng.normal(size=(2, 6000, 3))
    truth = drawn(softmax(sharpness * useful, axis=1), rng)
    terms, seen = [ScoreTerm(useful, 3.0), ScoreTerm(useless, 3.0)], slice(3000)
    weights = Posterior(0, [term.take(seen) for term in terms], np.eye(3)[truth[seen]]).mode()
    np.testing.assert_allclose(np.ravel(weights), [sharpness, 0], atol=0.1)
    proba = softmax(pooled_logits(0, terms, weights), axis=1)[3000:]
    assert calibration_error(proba.max(axis=1), proba.argmax(axis=1) == truth[3000:]) < 0.03


def test_rows_that_allow_every_class_leave_the_prior():
    view = ScoreTerm(np.random.default_rng(0).normal(size=(50, 3)), 1.0)
    assert Posterior(0, [view], np.ones((50, 3))).mode()[0] == pytest.approx(0, abs=1e-9)


def test_a_gram_matrix_holds_the_products_of_the_rows_own_gradients():
    rng = np.random.default_rng(0)
    slope = rng.normal(size=(12, 4))
    terms = [FeatureTerm(rng.normal(size=(12, 3)), 2.0)]
    for term in terms + audit_terms(Votes.from_matrix(crowd(12, share=0.7)[0])):
        own = np.array([term.take([i]).gradient(slope[[i]]).ravel() for i in range(12)])
        np.testing.assert_allclose(term.gram(slope), own @ own.T, atol=1e-12)


def test_the_score_statistic_tells_a_real_term_from_noise():
    found = []
    for seed in range(100):
        rng = np.random.default_rng(seed)
        values = rng.normal(size=(150, 5))
        for effect in (0, 1):
            truth = drawn(softmax(effect * values[:, :3], axis=1), rng)
            found.append(score_statistic(FeatureTerm(values, 1.0), 1 / 3 - np.eye(3)[truth]))
    noise, real = np.reshape(found, (-1, 2)).T
    assert abs(noise.mean()) < 0.3 and 0.7 < noise.std() < 1.3 and real.min() > 3

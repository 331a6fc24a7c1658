import numpy as np
import pytest
from scipy.optimize import approx_fprime
from scipy.special import softmax

from helpers import crowd
from plframe import Votes
from plframe.confidence.pool import Features, Posterior, View, pooled_logits
from plframe.confidence.voter_terms import voter_terms
from plframe.model import calibration_error


def drawn(proba, rng):
    return (proba.cumsum(axis=1) < rng.random((len(proba), 1))).sum(axis=1)


def test_the_gradient_matches_finite_differences():
    rng = np.random.default_rng(0)
    terms = [View(rng.normal(size=(40, 4)), 0.5), Features(rng.normal(size=(40, 3)), 2.0)]
    terms += voter_terms(Votes.from_matrix(crowd(40, share=0.7)[0]))
    posterior = Posterior(rng.normal(size=(40, 4)), terms, rng.random((40, 4)) ** 4)
    at = rng.normal(size=posterior.size)
    numeric = approx_fprime(at, lambda units: posterior(units)[0], 1e-7)
    np.testing.assert_allclose(posterior(at)[1], numeric, atol=1e-4)


@pytest.mark.parametrize("sharpness", [0.4, 2.0])
def test_it_finds_each_views_worth_and_is_then_calibrated(sharpness):
    rng = np.random.default_rng(0)
    useful, useless = 2 * rng.normal(size=(2, 6000, 3))
    truth = drawn(softmax(sharpness * useful, axis=1), rng)
    terms, seen = [View(useful, 3.0), View(useless, 3.0)], slice(3000)
    weights = Posterior(0, [term.take(seen) for term in terms], np.eye(3)[truth[seen]]).mode()
    np.testing.assert_allclose(np.ravel(weights), [sharpness, 0], atol=0.1)
    proba = softmax(pooled_logits(0, terms, weights), axis=1)[3000:]
    assert calibration_error(proba.max(axis=1), proba.argmax(axis=1) == truth[3000:]) < 0.03


def test_rows_that_allow_every_class_leave_the_prior():
    view = View(np.random.default_rng(0).normal(size=(50, 3)), 1.0)
    assert Posterior(0, [view], np.ones((50, 3))).mode()[0] == pytest.approx(0, abs=1e-9)

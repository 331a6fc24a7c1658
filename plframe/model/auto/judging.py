"""Let features and voters judge each other.

A quick model learns from the votes. What it says of each item, out of fold, shows which voters to
trust. That gives better labels to learn from, and the round repeats.
"""

from dataclasses import replace

import numpy as np
from scipy.optimize import minimize
from scipy.special import softmax
from sklearn.metrics import roc_auc_score

from plframe.arrays import FloatArray
from plframe.data import CandidateSets
from plframe.errors import Finding
from plframe.model.auto.evidence import FEW_ROWS, logits
from plframe.model.auto.race import Race
from plframe.model.classifier import PartialLabelClassifier
from plframe.model.poll import Poll
from plframe.model.training import Training
from plframe.runtime import progress

_ROUNDS = 2
_FOLDS = 10
# Votes are noisy, so the ridge is twenty times the kernel's default.
_JUDGE = "plframe/identity", "plframe/none", "plframe/kernel:regularization=1"
_APART = 0.7
_PULL = 1.0  # How many rows' worth of evidence it takes to give the features any weight.


def judge(poll: Poll, training: Training, impute: bool, seed: int) -> FloatArray:
    """Calibrated probabilities (n, q) from the features, each from a model that lacked the row."""
    model = PartialLabelClassifier(*_JUDGE, impute=impute, random_state=seed)
    proba = None
    for _ in progress(range(_ROUNDS), "Judging the voters"):
        labels = CandidateSets.from_votes(poll.posterior(proba), poll.votes.classes)
        race = Race({"judge": model}, replace(training, y=labels), seed, None, n_folds=_FOLDS)
        race.run(dropping=False)
        proba = pooled(poll, [race.everywhere(race.runners[0])], labels.prior)
    assert proba is not None
    return proba


def set_apart(poll: Poll, training: Training, impute: bool, seed: int) -> Finding | None:
    """Whether the features give away which items got votes, as they do where rules cast them."""
    voted = poll.votes.voted
    if min(voted.sum(), (~voted).sum()) < FEW_ROWS:
        return None
    model = PartialLabelClassifier(*_JUDGE, impute=impute, random_state=seed)
    race = Race({"judge": model}, Training(training.X, CandidateSets(voted)), seed, None, n_folds=2)
    race.run(dropping=False)
    if (area := roc_auc_score(voted, race.everywhere(race.runners[0])[:, 1])) < _APART:
        return None
    wording = (
        "The {n:#item} with no vote are unlike those with votes (the features tell them apart with "
        "an AUC of {area:.2f}). Their confidence may be far too high: check a sample of them."
    )
    return Finding("unvoted-differ", wording, n=int((~voted).sum()), area=area)


def pooled(poll: Poll, views: list[FloatArray], labels: FloatArray) -> FloatArray:
    """Join held-out probabilities, each with the weight under which the votes are likeliest.

    The weights act on how far a view departs from the classes' overall shares, so features that
    say nothing leave just those shares.
    """
    voted = poll.votes.telling
    base = np.log((labels[voted].sum(axis=0) + 1) / (voted.sum() + labels.shape[1]))
    departures = np.array([logits(view) - logits(np.exp(base)) for view in views])
    sample = np.flatnonzero(voted)[:: -(-voted.sum() // 20_000)]
    seen, likelihood = departures[:, sample], poll.likelihood[sample]

    def objective(weights: FloatArray) -> tuple[float, FloatArray]:
        proba = softmax(base + np.tensordot(weights, seen, 1), axis=1)
        joint = proba * likelihood
        totals = joint.sum(axis=1, keepdims=True) + 1e-300
        slope = np.tensordot(seen, proba - joint / totals, 2)
        return _PULL * weights @ weights - np.log(totals).sum(), slope + 2 * _PULL * weights

    start = np.full(len(views), 1 / len(views))
    weights = minimize(objective, start, jac=True, bounds=[(0, 6)] * len(views)).x
    return np.asarray(softmax(base + np.tensordot(weights, departures, 1), axis=1))

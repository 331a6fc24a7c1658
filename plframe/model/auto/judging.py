"""Let features and voters judge each other.

A quick model learns from the votes. What it says of each item, out of fold, shows which voters to
trust. That gives better labels to learn from, and the round repeats.
"""

from dataclasses import replace

from sklearn.metrics import roc_auc_score

from plframe.arrays import FloatArray
from plframe.confidence.calibration import FEW_ROWS, pool_for_votes
from plframe.confidence.vote_model import VoteModel
from plframe.data import CandidateSets
from plframe.errors import Finding
from plframe.model.auto.race import Race
from plframe.model.classifier import PartialLabelClassifier
from plframe.model.training import Training
from plframe.runtime import progress

_ROUNDS = 2
_FOLDS = 10
# Votes are noisy, so the ridge is twenty times the kernel's default.
_JUDGE = "plframe/identity", "plframe/none", "plframe/kernel:regularization=1"
_APART = 0.7


def judge(voters: VoteModel, training: Training, impute: bool, seed: int) -> FloatArray:
    """Calibrated probabilities (n, q) from the features, each from a model that lacked the row."""
    model = PartialLabelClassifier(*_JUDGE, impute=impute, random_state=seed)
    proba = None
    for _ in progress(range(_ROUNDS), "Judging the voters"):
        labels = CandidateSets.from_votes(voters.posterior(proba), voters.votes.classes)
        race = Race({"judge": model}, replace(training, y=labels), seed, None, n_folds=_FOLDS)
        race.run(dropping=False)
        proba = pool_for_votes(voters, [race.everywhere(race.runners[0])], labels.prior)
    assert proba is not None
    return proba


def set_apart(voters: VoteModel, training: Training, impute: bool, seed: int) -> Finding | None:
    """Whether the features give away which items got votes, as they do where rules cast them."""
    voted = voters.votes.voted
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

"""The one place where what a row's features say is joined with its given labels."""

from plframe.arrays import FloatArray
from plframe.confidence.probabilities import bayes_rule
from plframe.confidence.vote_model import VoteModel
from plframe.confidence.widening import WidenedSets
from plframe.data import CandidateSets


def combine(
    proba: FloatArray, labels: CandidateSets | VoteModel, miss_rate: float = 0.0
) -> FloatArray:
    """Each row's confidence (n, q), from the probabilities that its features give.

    `miss_rate` is the share of the sets that miss the truth. Votes need none.
    """
    if isinstance(labels, VoteModel):
        return labels.posterior(proba)
    if not miss_rate:
        return bayes_rule(proba, labels.prior)
    widened = WidenedSets(labels, proba, miss_rate)
    return widened.doubted(bayes_rule(proba, widened.candidates.prior))

"""The one place where what a row's features say is joined with its given labels."""

from plframe.arrays import FloatArray
from plframe.confidence.label_noise import LabelNoise
from plframe.confidence.probabilities import bayes_rule, smoothed
from plframe.confidence.vote_model import VoteModel
from plframe.data import CandidateSets


def combine(
    proba: FloatArray, labels: CandidateSets | VoteModel, noise: LabelNoise | None = None
) -> FloatArray:
    """Each row's confidence (n, q), from the probabilities that its features give.

    Without a `noise`, a row stays within its set. Votes have a model of their own, and a noise
    only says how far the features may overrule a lone one.
    """
    if isinstance(labels, VoteModel):
        posterior = labels.posterior(proba)
        return posterior if noise is None else noise.restrained(posterior, labels.lone_mask())
    inside = bayes_rule(proba, labels.prior)
    return inside if noise is None else noise.joined(inside, smoothed(proba), labels.mask)

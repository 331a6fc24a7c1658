"""Labelling rules speak by choosing when to vote. Telling them from people, and hearing them."""

import numpy as np

from plframe import FloatArray
from plframe_builtins._confidence import normalise_rows
from plframe_builtins.aggregators._voters import FIRST_SKILL, Crowd

_PULL = 5.0  # in votes


def rule_likeness(crowd: Crowd, sets: bool) -> float:
    """From 0 for people to 1 for rules, by the share of the votes that come from one-answer voters.

    Those give one answer alone where the crowd would often give another. A crowd has a few such
    voters too, who do not try, so it takes 30% of the votes to count at all, and 60% to count in
    full. With `sets`, votes for a set count as well.
    """
    total = max(crowd.uses.sum(), 1e-12)
    usual, cast = (
        crowd.ballots.answer @ (crowd.uses @ crowd.shares / total),
        crowd.cast[crowd.voter],
    )
    narrow = 10 * (cast - crowd.uses + 1) < (1 - usual) * (cast + 2)
    like_rules = (crowd.by_voter(narrow) > 0)[crowd.voter] | (sets & ~crowd.single)
    return float(np.clip(crowd.uses @ like_rules / total / 0.3 - 1, 0, 1))


def firing_posterior(crowd: Crowd) -> FloatArray:
    """Naive Bayes on whether each rule fires, with its rates taken from an evenly weighted vote.

    This is one step of EM for the independent label model of Ratner et al. (2016). Data
    programming: creating large training sets, quickly. NIPS. Real rules are not independent, and
    further steps would take rules that fire together for rules that are right.
    """
    even = crowd.knowing(np.full(len(crowd.cast), FIRST_SKILL))
    first = crowd.posterior(even)
    classes, uses = first.sum(axis=0, dtype=np.float64) + 1, crowd.uses[:, None]
    given_fired = (crowd.tally(first) + _PULL * normalise_rows(even * classes)) / (uses + _PULL)
    rate = (uses * given_fired / classes).clip(1e-9, 0.99)
    return crowd.posterior(rate / (1 - rate), classes / classes.sum(), np.log1p(-rate).sum(axis=0))

"""Labelling rules speak by choosing when to vote. Telling them from people, and hearing them."""

import numpy as np
from numpy.typing import NDArray

from plframe import FloatArray
from plframe_builtins._confidence import normalise_rows
from plframe_builtins.aggregators._voters import FIRST_SKILL, Crowd

_PULL = 5.0  # in votes
_RARITY = 1.5
_FEWEST_CHECKED = 20
_MANY_IDLE = 0.24  # of all the votes


def rule_likeness(crowd: Crowd, sets: bool) -> float:
    """From 0 for people to 1 for rules, by the share of the votes that come from one-answer voters.

    Those give one answer alone where the crowd would often give another. A crowd has a few such
    voters too, who do not try, so it takes 30% of the votes to count at all, and 60% to count in
    full. With `sets`, votes for a set count as well.
    """
    like_rules = _one_answer(crowd)[crowd.voter] | (sets & ~crowd.single)
    return float(np.clip(crowd.uses @ like_rules / max(crowd.uses.sum(), 1e-12) / 0.3 - 1, 0, 1))


def _one_answer(crowd: Crowd) -> NDArray[np.bool_]:
    usual = crowd.ballots.answer @ (crowd.uses @ crowd.shares / max(crowd.uses.sum(), 1e-12))
    cast = crowd.cast[crowd.voter]
    return np.asarray(crowd.by_voter(10 * (cast - crowd.uses + 1) < (1 - usual) * (cast + 2)) > 0)


def idle_voters(crowd: Crowd) -> NDArray[np.bool_]:
    """The one-answer voters whose answer, by the others' votes, is no commoner where they give it.

    A few do no harm. Many would pass for rules, and outvote the rest.
    """
    narrow = _one_answer(crowd)
    if crowd.cast @ narrow < _MANY_IDLE * crowd.cast.sum():
        return narrow & False
    others = crowd.counts @ (crowd.shares * ~narrow[crowd.voter, None])
    seen, answer = others.any(axis=1), crowd.ballots.answer
    others, uses = normalise_rows(others, 0), crowd.counts.T @ seen
    checked = crowd.by_voter(uses)
    usual = crowd.by_voter(uses * (answer @ others.sum(axis=0))) / max(seen.sum(), 1)
    found = crowd.by_voter((crowd.tally(others) * answer).sum(axis=1))
    idle = narrow & (checked >= np.maximum(_FEWEST_CHECKED, 0.8 * crowd.cast))
    idle &= found - usual < 0.1 * (checked - usual)
    return np.asarray(idle & (crowd.cast @ idle >= _MANY_IDLE * crowd.cast.sum()))


def firing_posterior(crowd: Crowd) -> FloatArray:
    """Naive Bayes on whether each rule fires, with its rates taken from a weighted vote.

    This is one step of EM for the independent label model of Ratner et al. (2016). Data
    programming: creating large training sets, quickly. NIPS. Real rules are not independent, and
    further steps would take rules that fire together for rules that are right.

    In the vote, a rule counts for more the more seldom it fires, as a rare word does in a search.
    A rule that fires on half of the items would otherwise make its class seem that common.
    """
    coverage = (crowd.uses / crowd.voted.sum()).clip(0.01, 0.6)[:, None]
    odds = coverage ** (-_RARITY * crowd.shares)
    first = crowd.posterior(odds)
    classes, uses = first.sum(axis=0, dtype=np.float64) + 1, crowd.uses[:, None]
    even = crowd.knowing(np.full(len(crowd.cast), FIRST_SKILL))
    given_fired = (crowd.tally(first) + _PULL * normalise_rows(even * classes)) / (uses + _PULL)
    rate = (uses * given_fired / classes).clip(1e-9, 0.99)
    return crowd.posterior(rate / (1 - rate), classes / classes.sum(), np.log1p(-rate).sum(axis=0))

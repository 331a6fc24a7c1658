"""What the finished labels say of each voter."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse, stats

from plframe.arrays import FloatArray, LabelArray
from plframe.confidence.vote_model import VoteModel
from plframe.data import Ballots, Dataset, Votes
from plframe.data.agreement import single_votes
from plframe.errors import Finding, InputError, Notice, PlframeWarning, tell
from plframe.labelling.inspection import unheard_classes
from plframe.registry import contracts
from plframe.registry.contracts import BrokenRule
from plframe.runtime import row_blocks, using_threads

_PULL = 2.0  # in votes, towards the crowd's accuracy
_ENOUGH_OVERLAP = 20


def aggregate(votes: Votes, aggregator: Any = "blend", *, proba: Any = None) -> FloatArray:
    """Turn votes into class probabilities.

    Parameters
    ----------
    votes : Votes
        The votes on n items, in q classes.
    aggregator : str or Aggregator
        A registered name, a spec, or an instance.
    proba : array-like of shape (n, q), optional
        What a classifier of your own says of each item. It must not have seen the item's votes.

    Returns
    -------
    ndarray of shape (n, q)
        Its rows follow `votes.items`, and its columns `votes.classes`.

    Examples
    --------
    >>> votes = Votes.from_matrix([[0, 0, 1], [1, 1, 1], [0, -1, -1]])
    >>> votes.classes[aggregate(votes).argmax(axis=1)].tolist()
    [0, 1, 0]
    """
    if proba is not None:
        try:
            proba = contracts.checked_probabilities(proba, _checked(votes).shape)
        except BrokenRule as error:
            raise InputError(
                f"`proba` is not one row of probabilities an item: {error.found}."
            ) from None
    with using_threads(None):
        return VoteModel(_checked(votes), aggregator).posterior(proba)


def voter_report(votes: Votes, confidence: Any = None) -> pd.DataFrame:
    """Estimate how good each voter is, without true labels.

    Parameters
    ----------
    votes : Votes
        They must say who cast them.
    confidence : array-like of shape (n, q), optional
        The resolved labels, such as a fitted model's `confidence_`. By default, `aggregate(votes)`.

    Returns
    -------
    DataFrame
        A row a voter, the most accurate first: `voter`, `votes`, `accuracy`, its 95% interval from
        `low` to `high`, the commonest mistake in `confuses` and its share of their votes in
        `confusion_share`, the share of the items voted on in `coverage`, and in `chance` the
        accuracy of the same answers given blindly. `echoes` names a voter whose mistakes this one
        repeats, and `advice` is "keep", "drop", "reversed" or "repeats X".

    Examples
    --------
    >>> table = pd.DataFrame({"ann": list("abab"), "bo": list("abaa"), "cy": list("abab")})
    >>> voter_report(Votes.from_wide(table))["voter"].tolist()
    ['ann', 'cy', 'bo']
    """
    require_voters(votes)
    confidence = aggregate(votes) if confidence is None else np.asarray(confidence)
    if confidence.shape != votes.shape:
        raise InputError(
            f"The confidence has shape {confidence.shape}, and the votes {votes.shape}."
        )
    return rate_voters(votes, confidence)


def rate_voters(
    votes: Votes, confidence: FloatArray, skills: FloatArray | None = None
) -> pd.DataFrame:
    ballots = votes.ballots
    uses, tally = ballots.counts.sum(axis=0), ballots.counts.T @ confidence
    cast = ballots.by_voter(uses)
    right = ballots.by_voter((tally * ballots.answer).sum(axis=1))
    accuracy = (right + _PULL * right.sum() / cast.sum()) / (cast + _PULL)
    # Louis (1982): a vote tells of its voter only as far as its item's label is known.
    known = (cast - _doubt(ballots, confidence) / (accuracy * (1 - accuracy)).clip(1e-9)).clip(0)
    low, high = stats.beta.interval(0.95, accuracy * known + 1, (1 - accuracy) * known + 1)
    classes = votes.voted @ confidence / votes.voted.sum()
    confuses, mistakes = _commonest_mistakes(votes, tally)
    report = {
        "voter": votes.voters,
        "votes": cast.astype(int),
        "accuracy": accuracy,
        "low": np.minimum(low, accuracy),
        "high": np.maximum(high, accuracy),
        "confuses": confuses,
        "confusion_share": mistakes / cast.clip(1),
        "coverage": cast / len(votes),
        "chance": ballots.by_voter(uses * (ballots.answer @ classes)) / cast.clip(1),
    }
    table = pd.DataFrame(report).round(dict.fromkeys([*report][2:5] + [*report][6:], 4))
    order = np.argsort(-table["accuracy"].to_numpy(), kind="stable")
    table["echoes"] = np.append(votes.voters.astype(object), [None])[
        ballots.agreement.echoed(order)
    ]
    table["advice"] = _advice(table)
    if skills is not None:
        table["skill"] = skills.round(4)
    return table.iloc[order[cast[order] > 0]].reset_index(drop=True)


def _advice(report: Any) -> Any:
    """A voter is dropped only if the interval, too, says that they add little."""
    chance, room = report["chance"], 1 - report["chance"]
    poor = (report["accuracy"] < chance + 0.05 * room) & (report["high"] < chance + 0.3 * room)
    backwards = (report["high"] < 0.8 * chance) & (report["accuracy"] < 0.6 * chance)
    repeats = [f"repeats {name}" for name in report["echoes"]]
    cases = [backwards, poor, report["echoes"].notna()]
    return np.select(cases, ["reversed", "drop", repeats], "keep").astype(object)


def _checked(votes: Any) -> Votes:
    if not isinstance(votes, Votes):
        raise InputError(
            "These labels are not votes. In a file, name votes with --item or --annotators; in "
            "Python, make them with plframe.Votes."
        )
    return votes


def require_voters(votes: Any) -> Votes:
    if not len(_checked(votes).voters):
        raise InputError(
            "The votes do not say who cast them. If a column does, name it with --voter."
        )
    return _checked(votes)


def _doubt(ballots: Ballots, confidence: FloatArray) -> FloatArray:
    """Each voter's sum of p(1 − p), where p is a vote's chance of being right."""
    doubt, answers = np.zeros(len(ballots.voter)), sparse.csr_array(ballots.answer)
    per_item = max(ballots.counts.nnz // len(confidence), 1)
    for block in row_blocks(len(confidence), 2**21 // (per_item * confidence.shape[1])):
        item, ballot = ballots.counts[block].tocoo().coords
        vote, named = answers[ballot].tocoo().coords
        right = np.bincount(vote, confidence[block][item[vote], named], len(item))
        np.add.at(doubt, ballot, right * (1 - right))
    return ballots.by_voter(doubt)


def _commonest_mistakes(votes: Votes, tally: FloatArray) -> tuple[LabelArray, FloatArray]:
    """Each voter's, as `true class as their answer`, and how often it is expected to be made."""
    ballots = votes.ballots
    wrong = tally * ~ballots.answer
    words, counts = np.full(ballots.n_voters, None), np.zeros(ballots.n_voters)
    for voter, ballot in pd.Series(wrong.max(axis=1)).groupby(ballots.voter).idxmax().items():
        if wrong[ballot].max() >= 1:
            said = "|".join(map(str, votes.classes[ballots.answer[ballot]]))
            words[voter] = f"{votes.classes[wrong[ballot].argmax()]} as {said}"
            counts[voter] = wrong[ballot].max()
    return words, counts


def _agree_by_chance(ballots: Ballots) -> bool:
    """Whether Fleiss's kappa, over the votes for one class, is small and could well be zero.

    Voters who always give the same answer are left out: they hide how well the others agree.
    """
    uses = ballots.counts.sum(axis=0)
    constant = (uses == ballots.by_voter(uses)[ballots.voter]) & (uses >= _ENOUGH_OVERLAP)
    counts = single_votes(replace(ballots, answer=ballots.answer & ~constant[:, None]))
    others = (counts.sum(axis=1) - 1).clip(0)
    if (pairs := counts.sum(axis=1) @ others) < 2 * _ENOUGH_OVERLAP:
        return False
    shares = others @ counts / pairs
    if (room := (spread := shares * (1 - shares)).sum()) < 0.001:
        return False
    kappa = 1 - (1 - counts.data @ (counts.data - 1) / pairs) / room
    # Its standard error if the votes are random (Fleiss, Nee & Landis, 1979)
    error = np.sqrt(2 / pairs * max(1 - spread @ (1 - 2 * shares) / room**2, 0))
    # Reversed voters bring kappa down, and yet they disagree far beyond chance.
    return bool(kappa < min(0.2, 2.5 * error)) and not ballots.agreement.is_beyond_chance


def tell_voter_doubts(data: Dataset, confidence: FloatArray) -> None:
    if data.y.ballots:
        for finding in _doubts(_checked(data.y), confidence, bool(data.X.shape[1])):
            tell(finding, Notice if finding.kind == "echoes" else PlframeWarning)


def _doubts(votes: Votes, confidence: FloatArray, has_features: bool) -> Iterator[Finding]:
    """What the user should know of the voters before trusting the labels."""
    yield from unheard_classes(votes)
    overlap = int((votes.ballots.counts.sum(axis=1) > 1).sum())
    if overlap < _ENOUGH_OVERLAP and not has_features:
        cause = (
            "There is one voter"
            if len(votes.voters) == 1
            else "Two or more votes fall on only {n:#item}"
        )
        basis = "an assumed accuracy" if votes.ballots.stated is None else "what the voter stated"
        wording = f", so no one can be checked against others. The confidence rests on {basis}: "
        wording += "do not read it as a probability."
        yield Finding("no-overlap", cause + wording, n=overlap)
    elif overlap >= _ENOUGH_OVERLAP and _agree_by_chance(votes.ballots):
        wording = (
            "The voters agree with each other no more than chance would have it, so the votes may "
            "say nothing. Do not trust the labels or their confidence."
        )
        yield Finding("no-agreement", wording)
    elif len(votes.voters):
        yield from _of_voters(voter_report(votes, confidence).sort_values("votes", ascending=False))


def _of_voters(report: Any) -> Iterator[Finding]:
    if len(poor := report[report["advice"] == "drop"]):
        wording = (
            "{n:#voter} did no better than chance, in {share:.0%} of the votes: {names:*5}. "
            "--voter-report has the figures."
        )
        share = poor["votes"].sum() / report["votes"].sum()
        yield Finding("at-chance", wording, n=len(poor), share=share, names=[*poor["voter"]])
    if len(backwards := report[report["advice"] == "reversed"]):
        wording = (
            "{n:#voter} did far worse than chance, as if their labels were reversed: {names:*5}. "
            "Check how their answers were recorded."
        )
        yield Finding("reversed", wording, n=len(backwards), names=[*backwards["voter"]])
    if len(copies := report[report["advice"].str.startswith("repeats ")]):
        wording = "Some voters repeat another's mistakes: {names:*5}. --voter-report says whose."
        yield Finding("echoes", wording, names=[*copies["voter"]])

"""New rows' own labels, joined with what a fitted model says of their features.

A model that was fitted on votes keeps them. New votes are aggregated together with those, so each
voter is trusted as the fit learned, with any aggregator.
"""

from dataclasses import replace
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse

from plframe.arrays import FloatArray, LabelArray
from plframe.confidence.combine import combine
from plframe.confidence.vote_model import VoteModel
from plframe.data import Ballots, CandidateSets, Votes
from plframe.data.ballots import count_ballots, of_items
from plframe.data.ids import id_key
from plframe.data.spellings import class_key
from plframe.errors import InputError, note

NOT_KEPT = False
"""The `votes_` of a model from a file that is too old to have them."""
_MOST_ITEMS = 50_000
_UNSEEN = 0.02  # of the probability, for the classes that the model does not know


class TrainingVotes(NamedTuple):
    ballots: Ballots
    voters: LabelArray
    rows: Any
    """Their places among the training rows."""

    @classmethod
    def of(cls, y: CandidateSets) -> Self | None:
        if not y.ballots:
            return None
        rows = np.sort(np.random.default_rng(0).permutation(np.flatnonzero(y.voted))[:_MOST_ITEMS])
        return cls(of_items(y.ballots, rows), y.voters.astype(str), rows)

    def table(self) -> dict[str, Any]:
        ballots = {name: getattr(self.ballots, name) for name in Ballots.__dataclass_fields__}
        return ballots | {"voters": self.voters, "rows": self.rows}

    @classmethod
    def from_table(cls, table: dict[str, Any]) -> Self:
        values = dict(table)
        voters, rows = values.pop("voters"), values.pop("rows")
        return cls(Ballots(**values), voters, rows)


def with_labels(model: Any, proba: FloatArray, y: CandidateSets) -> tuple[LabelArray, FloatArray]:
    """The classes, with any new ones last, and each row's confidence in them."""
    known = {id_key(name): place for place, name in enumerate(model.classes_.tolist())}
    spelt = {class_key(name): place for name, place in known.items()}
    if len(spelt) == len(known):  # New replies may spell a class in another way.
        keys = map(id_key, y.classes.tolist())
        known = {key: spelt[class_key(key)] for key in keys if class_key(key) in spelt} | known
    new = [name for name in y.classes.tolist() if id_key(name) not in known]
    if len(new) == len(y.classes):
        raise InputError("The new rows' labels name none of the model's classes.")
    if new:
        note(
            "new-classes",
            "The model does not know {names:*5}. Only the labels speak for them.",
            names=new,
        )
    known |= {id_key(name): place for place, name in enumerate(new, len(model.classes_))}
    # Multiplying by this puts columns of the new rows' classes in the order of all.
    places = [known[id_key(name)] for name in y.classes.tolist()]
    spread = np.eye(len(model.classes_) + len(new), dtype=bool)[places]
    classes, proba = np.array([*model.classes_.tolist(), *new], object), _widened(proba, len(new))
    noise = model.label_noise_ and model.label_noise_.for_classes(len(new))
    if not y.ballots:
        blank = y.mask.all(axis=1, keepdims=True) & (len(y.classes) > 1)
        sets = CandidateSets.from_votes(np.where(blank, 1, y.prior @ spread), classes)
        return classes, combine(proba, sets, noise)
    if model.votes_ is NOT_KEPT:
        raise InputError(
            "This model was saved before plframe kept what it learned of the voters. Fit it again."
        )
    votes, earlier = _together(model.votes_, y, spread, classes), proba[:0]
    if kept := model.votes_:
        # A composition has no held-out view of its rows. Their votes still judge the voters.
        usual = np.broadcast_to(model.confidence_.mean(axis=0), model.confidence_.shape)
        earlier = _widened(getattr(model, "out_of_fold_proba_", usual)[kept.rows], len(new))
    voters = VoteModel(votes, model.aggregator, model.miss_rate == 0)
    posterior = combine(np.vstack([earlier, proba]) + 1e-9, voters, noise)
    return classes, np.where(
        y.voted[:, None] | ~y.possible.all(axis=1, keepdims=True), posterior[len(earlier) :], proba
    )


def _widened(proba: FloatArray, more: int) -> FloatArray:
    return (
        np.hstack([proba * (1 - _UNSEEN), np.full((len(proba), more), _UNSEEN / more)])
        if more
        else proba
    )


def _together(kept: TrainingVotes | None, y: Any, spread: Any, classes: LabelArray) -> Votes:
    """The training votes, and after them the new ones."""
    parts = [(y.ballots, y.voters, spread)]
    if kept:
        parts.insert(
            0,
            (
                kept.ballots,
                kept.voters,
                np.eye(kept.ballots.answer.shape[1], len(classes), dtype=bool),
            ),
        )
    voters: dict[str, int] = {}
    cast, answers, allowed, stated, n, b = [], [], [], [], 0, 0
    for ballots, names, places in parts:
        numbers = np.array(
            [voters.setdefault(id_key(name), len(voters)) for name in names.tolist() or [""]]
        )
        counts, size = sparse.coo_array(ballots.counts), ballots.counts.shape[0]
        item, ballot = counts.coords
        cast.append((item + n, numbers[ballots.voter[ballot]], ballot + b, counts.data))
        answers.append(ballots.answer @ places)
        allowed.append(
            np.ones((size, len(classes)), bool)
            if ballots.allowed is None
            else ~(~ballots.allowed @ places)
        )
        plain = ballots.counts @ (ballots.answer / ballots.answer.sum(axis=1, keepdims=True))
        stated.append((plain if ballots.stated is None else ballots.stated) @ places)
        n, b = n + size, b + len(ballots.voter)
    item, voter, said, weight = map(np.concatenate, zip(*cast, strict=True))
    ballots = count_ballots(item, voter, said, np.vstack(answers), (n, len(voters)), weight)
    if y.ballots.stated is not None:
        ballots = replace(ballots, stated=np.vstack(stated))
    possible = np.vstack(allowed)
    return Votes.of(ballots, classes, np.arange(n), [*voters], None if possible.all() else possible)

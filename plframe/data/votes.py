"""Labels that remember who gave them."""

from __future__ import annotations

from copy import copy
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from plframe.arrays import BoolArray, FloatArray, IntArray, LabelArray
from plframe.data.agreement import krippendorff_alpha
from plframe.data.ballots import Ballots, count_ballots, merge_repeats, of_items
from plframe.data.blocks import is_prose
from plframe.data.candidates import CandidateSets, merging_matrix, widened
from plframe.data.ids import id_key, locate_ids, number_ids
from plframe.data.rows import as_pandas, is_frame, take_rows
from plframe.data.stated import Where, as_probabilities, stated_ballots
from plframe.errors import InputError, listing, warn

_COLLECTIONS = (set, frozenset, list, tuple, np.ndarray)
VOTER_NAMES = ("annotator", "worker", "rater", "performer", "rule", "voter", "labeler", "labeller")
_FEW_PHRASES = 5
ITEM_NAMES = ("item", "task")


class Votes(CandidateSets):
    """Who gave which label to which item. A voter is an annotator, a rule or another model.

    It has one row an item, can be indexed by rows, and is accepted as `y` wherever candidate sets
    are. As those, an item's set is the classes voted for, or every class if it has no vote.

    Parameters
    ----------
    item, voter, label : array-like of shape (v,)
        One entry a vote. A label is a class or a set of classes, and None or NaN abstains. A
        voter's several votes on one item count as one, for all the classes named.
    items : sequence, optional
        All the items, in the order of the rows of `X`; some may have no vote. By default, those
        of `item` as they first appear, or in order if they are the numbers 0 to n − 1.
    classes : sequence, optional
        The classes, in order. By default, the sorted labels.
    probability : array-like of shape (v,), optional
        How sure the voter was of each label, or NaN. A voter's several labels for one item are
        then a distribution, and what they leave over is spread on the other classes.

    Attributes
    ----------
    items : ndarray of shape (n,)
        Each row's item.
    voters : ndarray of shape (m,)
        The voters. It is empty if the votes do not say who cast them.
    ballots : Ballots
        The votes by number, as an aggregator gets them.

    Examples
    --------
    >>> votes = Votes(["x", "x", "y"], ["ann", "bo", "ann"], ["cat", {"cat", "dog"}, "dog"])
    >>> votes.items.tolist(), votes.prior.tolist()
    (['x', 'y'], [[0.75, 0.25], [0.0, 1.0]])
    """

    ballots: Ballots
    holds_truth = False
    index: Any = None
    """That of the frame which had a row for each item."""
    order_is_assumed = False
    has_ids = True  # If not, `items` are only the rows' places in a file.

    def __init__(
        self,
        item: Any,
        voter: Any,
        label: Any,
        *,
        items: Any = None,
        classes: Any = None,
        probability: Any = None,
    ) -> None:
        if not len(item) == len(voter) == len(label):
            sizes = listing([len(item), len(voter), len(label)])
            raise InputError(f"item, voter and label must have one length, not {sizes}.")
        (rows, ids), (who, voters) = _numbered(item, "item"), _numbered(voter, "voter")
        if items is None and set(ids.tolist()) == set(range(len(ids))):
            items = np.arange(len(ids))
        if items is not None:
            items = np.asarray(items)
            rows, ids = locate_ids(ids.tolist(), items.tolist(), "`items`")[rows], items
        said, sets = _answers(label, classes)
        cast = rows[said >= 0], who[said >= 0], said[said >= 0]
        if probability is None:
            ballots = ballots_of(*cast, sets.mask, np.zeros(len(sets), bool), ids, voters)
        else:
            values, where = _probabilities(probability, said >= 0)
            ballots = stated_ballots(*cast, sets.mask, values, (ids, voters), where)
        self._hold(ballots, sets.classes, ids, voters)
        self.order_is_assumed = items is None and not pd.Index(ids).is_monotonic_increasing

    @classmethod
    def from_long(
        cls,
        frame: Any,
        item: str | None = None,
        voter: str | None = None,
        label: str = "label",
        *,
        items: Any = None,
        classes: Any = None,
        probability: str | None = None,
    ) -> Votes:
        """From a data frame with one vote a row.

        Parameters
        ----------
        frame : DataFrame
            pandas', Polars' or Arrow's.
        item, voter, label : str
            The columns. By default, the item's is named `item` or `task`, and the voter's
            `annotator`, `worker`, `rater`, `performer`, `rule` or the like.
        items, classes : sequence, optional
            As for `Votes`.
        probability : str, optional
            The column that says how sure the voter was.

        Examples
        --------
        >>> frame = pd.DataFrame({"task": [0, 0], "worker": ["ann", "bo"], "label": ["cat", "dog"]})
        >>> Votes.from_long(frame, items=[0, 1]).mask.shape
        (2, 2)
        """
        frame = pd.DataFrame(as_pandas(frame))
        wanted = {"item": (item, ITEM_NAMES), "voter": (voter, VOTER_NAMES), "label": (label, ())}
        wanted |= {} if probability is None else {"probability": (probability, ())}
        columns = []
        for role, (name, usual) in wanted.items():
            found = [
                c for c in frame if (c == name if name is not None else str(c).lower() in usual)
            ]
            if len(found) != 1:
                raise InputError(
                    f"Which column holds the {role}? Name one of {listing(frame)} with `{role}=`."
                )
            columns.append(frame[found[0]])
        stated = None if probability is None else columns.pop()
        return cls(*columns, items=items, classes=classes, probability=stated)

    @classmethod
    def from_wide(cls, frame: Any, *, classes: Any = None) -> Votes:
        """From a data frame with a row an item and a column a voter. A missing cell abstains.

        Examples
        --------
        >>> Votes.from_wide(pd.DataFrame({"ann": ["cat", None], "bo": ["cat", "dog"]})).votes
        array([[2., 0.],
               [0., 1.]])
        """
        frame = pd.DataFrame(as_pandas(frame))
        if frame.columns.has_duplicates:
            raise InputError(
                f"Two columns name the voter {frame.columns[frame.columns.duplicated()][0]!r}."
            )
        if ids := [name for name in frame if str(name).lower() in (*ITEM_NAMES, "id")]:
            raise InputError(f"Each column is a voter. Make {ids[0]!r} the index, or drop it.")
        for name, cells in frame.items():
            if (
                cells.dtype.kind == "O"
                and is_prose(cells)
                and len({*map(str, cells.dropna())}) > _FEW_PHRASES
            ):
                raise InputError(
                    f"Each column is a voter, but {name!r} holds free text. Drop it, or give the "
                    "whole frame to `plframe.resolve` with --annotators and --text."
                )
        rows, who = np.nonzero(frame.notna().to_numpy())
        said, sets = _answers(frame.to_numpy()[rows, who], classes)
        if classes is None and abstains_by_number(sets.classes):
            wording = "-1 is read as a class. If it means no vote, use `Votes.from_matrix`."
            warn("blank-class", wording)
        cast = rows[said >= 0], who[said >= 0], said[said >= 0]
        ballots = count_ballots(*cast, sets.mask, frame.shape)
        votes = cls.of(ballots, sets.classes, frame.index.to_numpy(), frame.columns.to_numpy())
        votes.index = frame.index
        return votes

    @classmethod
    def from_matrix(cls, matrix: Any, *, abstain: Any = -1, classes: Any = None) -> Votes:
        """From a label matrix, as Snorkel's: a row an item, and a column a rule.

        Parameters
        ----------
        matrix : array-like of shape (n, m)
            The labels.
        abstain : object
            The label that means no vote.
        classes : sequence, optional
            All the classes, as the matrix writes them.

        Examples
        --------
        >>> Votes.from_matrix([[0, -1, 0], [-1, -1, -1], [-1, 1, 0]]).prior.tolist()
        [[1.0, 0.0], [0.5, 0.5], [0.5, 0.5]]
        """
        if sparse.issparse(matrix):
            raise InputError("A sparse matrix cannot tell the class 0 from no vote. Make it dense.")
        frame = pd.DataFrame(as_pandas(matrix))
        return cls.from_wide(frame.where(frame != abstain), classes=classes)

    @classmethod
    def of(
        cls, ballots: Ballots, classes: Any, items: Any, voters: Any, allowed: Any = None
    ) -> Votes:
        """From votes that are already numbered. `allowed` (n, q) is what is not ruled out."""
        votes = object.__new__(cls)
        cls._hold(votes, ballots, classes, items, voters, allowed)
        return votes

    def _hold(
        self, ballots: Ballots, classes: Any, items: Any, voters: Any, allowed: Any = None
    ) -> None:
        self.ballots, self.allowed = replace(ballots, allowed=allowed), allowed
        self.classes = np.asarray(classes)
        self.items, self.voters = np.asarray(items), np.asarray(voters)
        allowed = True if allowed is None else allowed
        named = (ballots.counts.astype(bool) @ ballots.answer) & allowed
        self.mask = np.where(named.any(axis=1, keepdims=True), named, allowed)
        self.mask.flags.writeable = False

    @property
    def votes(self) -> FloatArray:  # type: ignore[override]
        """Votes (n, q) for each class. A vote for a set is shared among its classes."""
        answer = self.ballots.answer
        counts: FloatArray = self.ballots.counts @ (answer / answer.sum(axis=1, keepdims=True))
        counts *= self.mask
        silent = ~counts.any(axis=1)
        counts[silent] = self.mask[silent] / len(self.classes)
        return counts

    @property
    def voted(self) -> BoolArray:
        """Whether each item has a vote."""
        return np.asarray(np.diff(self.ballots.counts.indptr) > 0)

    @property
    def possible(self) -> BoolArray:
        """The classes (n, q) that are not ruled out. A lack of votes rules out nothing."""
        return np.broadcast_to(True, self.shape) if self.allowed is None else self.allowed

    @property
    def informative(self) -> BoolArray:
        """Whether anything is known of each item: it has a vote, or a class is ruled out."""
        return self.voted if self.allowed is None else self.voted | ~self.allowed.all(axis=1)

    def within(self, allowed: BoolArray) -> Votes:
        """The aggregator is not told: given only corrections, it would think voters reversed."""
        votes = copy(self)
        Votes._hold(votes, self.ballots, self.classes, self.items, self.voters, allowed)
        votes.ballots = self.ballots
        return votes

    def with_classes(self, names: Any) -> Votes:
        votes, ballots, more = copy(self), self.ballots, len(names)
        stated = None if ballots.stated is None else widened(ballots.stated, more, 0)
        ballots = replace(ballots, answer=widened(ballots.answer, more, False), stated=stated)
        allowed = None if self.allowed is None else widened(self.allowed, more, True)
        Votes._hold(votes, ballots, self._classes_with(names), self.items, self.voters, allowed)
        return votes

    def renamed(self, names: Any) -> Votes:
        (classes, into), votes, ballots = merging_matrix(names), copy(self), self.ballots
        stated = None if ballots.stated is None else ballots.stated @ into
        cast = ballots.counts.tocoo()
        item, ballot = cast.coords
        shape = len(self), ballots.n_voters
        merged = count_ballots(
            item, ballots.voter[ballot], ballot, ballots.answer @ into, shape, cast.data
        )
        allowed = None if self.allowed is None else self.allowed @ into
        if len(merged.voter) == len(ballots.voter):  # No two ballots have become one.
            merged = replace(ballots, answer=ballots.answer @ into, stated=stated)
        Votes._hold(votes, merged, classes, self.items, self.voters, allowed)
        return votes

    def tally(self) -> dict[str, Any]:
        cast, items = round(self.ballots.counts.sum()), int(self.voted.sum())
        alpha = krippendorff_alpha(self.ballots)
        alpha = None if alpha is None else round(alpha, 12)
        return {"votes": cast, "voters": len(self.voters) or None, "items": items, "alpha": alpha}

    def check_order(self, X: Any) -> None:
        if not self.has_ids:
            return
        index = X.index if is_frame(X) and not isinstance(X.index, pd.RangeIndex) else pd.Index([])
        if len(index) and index.isin(self.items).all() and pd.Index(self.items).isin(index).all():
            if (index != self.items).any():
                raise InputError(
                    "X and the votes have the same items in another order. Make the votes with "
                    "`items=X.index`, or pass `X.loc[votes.items]`."
                )
        elif self.order_is_assumed:
            wording = (
                "The rows of X are taken to follow `votes.items`, which is the order in which the "
                "items first got a vote. Make the votes with `items=` to state the order of X."
            )
            warn("assumed-order", wording)

    def _rows(self, rows: Any) -> Votes:
        rows = np.arange(len(self))[rows]
        ballots = of_items(self.ballots, rows)
        part = self.of(ballots, self.classes, self.items[rows], self.voters, ballots.allowed)
        part.order_is_assumed, part.has_ids = self.order_is_assumed, self.has_ids
        part.index = take_rows(self.index, rows)
        if self.allowed is not self.ballots.allowed:
            return part.within(take_rows(self.allowed, rows))
        return part

    def __repr__(self) -> str:
        sizes = f"{self.ballots.counts.sum():.0f} votes on {len(self)} items"
        return f"<Votes: {sizes}, {len(self.voters)} voters, {len(self.classes)} classes>"


def abstains_by_number(classes: Any) -> bool:
    """Whether -1 stands beside class numbers, as in a label matrix, and not just beside 1."""
    names = {id_key(name) for name in classes}
    return "-1" in names and not names <= {"-1", "1"} and all(map(str.isdecimal, names - {"-1"}))


def ballots_of(
    item: IntArray,
    voter: IntArray,
    said: IntArray,
    answers: BoolArray,
    denials: BoolArray,
    items: LabelArray,
    voters: LabelArray,
    repeats_are_meant: bool = False,
) -> Ballots:
    """Count votes whose voters are known, each voter once an item."""
    keep, said, answers = merge_repeats(item, voter, said, answers, denials)
    if not (keep.all() or repeats_are_meant):
        wording = (
            "{voter!r} votes more than once on the item {item!r} ({n:#repeat} in all). A voter "
            "counts once an item, for all the classes that they named."
        )
        first = keep.argmin()
        pair = {"voter": str(voters[voter[first]]), "item": str(items[item[first]])}
        warn("repeated-votes", wording, n=int((~keep).sum()), **pair)
    if not keep.all():
        item, voter, said = item[keep], voter[keep], said[keep]
    return count_ballots(item, voter, said, answers, (len(items), len(voters)))


def _probabilities(given: Any, cast: BoolArray) -> tuple[FloatArray, Where]:
    """Those of the votes that were cast, and how to name one of them."""
    if len(given) != len(cast):
        raise InputError(f"There are {len(cast):,} labels, but {len(given):,} probabilities.")

    def where(vote: int) -> str:
        return f"The probability of vote {np.flatnonzero(cast)[vote]} (counting from 0)"

    cells = pd.Series(given)[cast]
    values = pd.to_numeric(cells, errors="coerce").to_numpy(float, na_value=np.nan)
    if (words := np.isnan(values) & cells.notna().to_numpy()).any():
        raise InputError(f"{where(int(words.argmax()))} is no number: {cells[words].iloc[0]!r}.")
    return as_probabilities(values, np.zeros(len(values), bool), where), where


def _numbered(values: Any, what: str) -> tuple[IntArray, LabelArray]:
    codes, spellings = pd.factorize(pd.Series(values))
    if (codes < 0).any():
        raise InputError(f"Vote {codes.argmin()} (counting from 0) has no {what}.")
    codes, firsts = number_ids(codes, spellings.tolist(), what)
    return codes, np.asarray(spellings)[firsts]


def _answers(labels: Any, classes: Any) -> tuple[IntArray, CandidateSets]:
    """The distinct answers, and each vote's place among them: -1 if it abstains."""
    cells = pd.Series(labels if hasattr(labels, "dtype") else list(labels))
    if cells.dtype == object:
        cells = cells.map(lambda c: frozenset(c) or None if isinstance(c, _COLLECTIONS) else c)
    said, distinct = pd.factorize(cells.where(cells.ne("").fillna(False)))
    if not len(distinct):
        raise InputError("There is no vote at all.")
    # A column with a gap in it holds its whole numbers as floats.
    plain = [int(c) if isinstance(c, float) and c.is_integer() else c for c in distinct.tolist()]
    return said, CandidateSets(plain, classes)

"""What the review page shows, as plain values: a card for each row, and the classes."""

import json
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from plframe.arrays import BoolArray, FloatArray, IntArray
from plframe.confidence.pooled import PooledConfidence
from plframe.data import Dataset
from plframe.data.answers import DrawnRow
from plframe.data.fingerprints import short_hash
from plframe.data.identity import Identity
from plframe.io.answers import id_column
from plframe.review.queue import Queue, offered_again
from plframe.review.rows import RowView
from plframe.review.sheets import PAGE_ROWS
from plframe.runtime import parallel_map

_KEYS = 10
_SIMILAR = 4
_MOST_OPTIONS, _MOST_VOTES = 60, 60
_SURE = 0.9
_SAMPLE, _SAMPLED_ROWS = 30, 5_000


def class_list(data: Dataset) -> dict[str, Any]:
    """The classes, and the taxonomy's names with their classes, the smallest first."""
    names = [str(name) for name in data.y.classes.tolist()]
    groups = data.taxonomy.groups(data.y.classes) if data.taxonomy else {}
    return {
        "classes": names,
        "groups": [[name, [names[c] for c in held]] for name, held in groups.items()],
    }


class Cards:
    def __init__(
        self,
        data: Dataset,
        pooled: PooledConfidence,
        outside: IntArray | None,
        view: RowView,
        identity: Identity,
    ) -> None:
        self._data, self._pooled, self._outside = data, pooled, outside
        self._view, self._identity = view, identity
        self._names = np.array(class_list(data)["classes"], object)

    def of(
        self, rows: IntArray, drawn: Mapping[int, DrawnRow], hidden: Iterable[int] = ()
    ) -> dict[str, Any]:
        """`rows`, and the `examples` that they refer to. Those in `drawn` are an audit's.

        No example gives away the guess of one of them, or of a `hidden` row.
        """
        pooled, audit = self._pooled, np.isin(rows, [*drawn])
        risk, answered = pooled.risk, pooled.answers.settled
        settled = answered | (risk <= min(1 - _SURE, float(np.median(risk))))
        settled[[*drawn, *hidden]] = False
        similar: dict[int, list[int]] = {}
        if (similarity := pooled.fit.similarity) and not audit.all() and settled.sum() > 1:
            nearest = similarity.nearest(rows[~audit], np.flatnonzero(settled), _SIMILAR)
            similar = dict(zip(rows[~audit].tolist(), nearest.tolist(), strict=True))

        def card(place: int) -> dict[str, Any]:
            row = int(rows[place])
            return self._card(row, drawn.get(row)) | {"similar": similar.get(row, [])}

        def example(row: int) -> tuple[str, dict[str, Any]]:
            label = {"label": self._names[pooled.labels[row]], "answered": bool(answered[row])}
            return str(row), self._view.brief(row) | label

        return {
            "rows": list(parallel_map(card, range(len(rows)), "Making the page")),
            "examples": dict(
                parallel_map(example, sorted({r for each in similar.values() for r in each}))
            ),
        }

    def _card(self, row: int, line: DrawnRow | None) -> dict[str, Any]:
        """An audited row's card holds nothing of the model's guess, or of the votes behind it."""
        sets, pooled = self._data.y, self._pooled
        mask, facts = sets.mask[row], sets.holds_truth and 1 < sets.mask[row].sum() < sets.shape[1]
        card = self._view.whole(row) | {
            "key": self._identity.keys[row],
            "check": line.check if line else self._identity.fingerprint(row),
            "slot": slot_of(self._identity, row),
            "drawnFrom": line and line.population,
            "candidates": self._names[mask].tolist() if facts else None,
            "before": self._said(pooled.given.allowed[row]),
        }
        if line:
            shown = np.ones(len(mask), bool) if len(mask) <= _KEYS else mask & facts
            return card | {"options": [[n, None, None] for n in self._names[shown][:_MOST_OPTIONS]]}
        remarks = (
            {} if self._outside is None else {int(self._outside[row]): "outside the candidates"}
        )
        if sets.holds_truth and mask.sum() == 1:
            remarks = dict.fromkeys(remarks, "suggested") | {int(mask.argmax()): "given label"}
        remarks |= {int(pooled.labels[row]): "signed off"} if pooled.signed[row] else {}
        confidence = pooled.confidence[row]
        shares = confidence.round(3).tolist() if np.ptp(confidence) else [None] * len(mask)
        order = _options(confidence, mask & (not mask.all()), [*remarks])
        options = [[self._names[c], shares[c], remarks.get(c)] for c in order]
        return card | {"options": options, "votes": self._votes(row)}

    def _said(self, allowed: BoolArray) -> dict[str, list[str]] | None:
        if allowed.all():
            return None
        denies = allowed.sum() > max(1, len(allowed) / 2)
        return {"named": [], "denied": []} | {
            "denied" if denies else "named": self._names[allowed ^ denies].tolist()
        }

    def _votes(self, row: int) -> list[list[Any]]:
        """Each vote's voter, or else its count, and what it said."""
        sets = self._data.y
        if not (ballots := sets.ballots):
            return []
        cast = ballots.counts[[row]]
        return [
            [
                str(sets.voters[ballots.voter[ballot]]) if len(sets.voters) else f"{count:g} ×",
                self._said(ballots.answer[ballot]),
            ]
            for ballot, count in [*zip(cast.indices, cast.data, strict=True)][:_MOST_VOTES]
        ]

    def earlier_answers(self) -> list[dict[str, Any]]:
        """Those given so far. The page's download holds them too, so that it is the only file."""
        given, ids = self._pooled.given, self._data.ids
        is_audited = given.audit | given.skipped
        lines = {each.row: each for each in given.drawn if each.row >= 0 and is_audited[each.row]}
        return [
            {
                "row": int(self._identity.places[row]) + 1,
                "slot": slot_of(self._identity, row),
                "id": None if ids is None else str(ids[row]),
                "check": offered_again(lines[row], self._identity).check
                if row in lines
                else self._identity.fingerprint(row),
                "drawnFrom": lines[row].population if row in lines else None,
                "said": self._said(given.allowed[row]),
            }
            for row in np.flatnonzero(given.given).tolist()
        ]


def slot_of(identity: Identity, row: int) -> str:
    """A name for the row that outlasts changes to the other rows."""
    marks = identity.content.of(row)
    is_enough = identity.content.tells_rows_apart
    key = "" if is_enough and not identity.has_ids else identity.keys[row]
    return short_hash(repr((key, marks, "" if is_enough else identity.labels.of(row))), 16)


def _options(confidence: FloatArray, candidates: BoolArray, remarked: list[int]) -> list[int]:
    """Few classes keep their order, and so their keys. Of many, the likeliest come first."""
    if (q := len(confidence)) <= _KEYS:
        return list(range(q))
    marked = np.isin(np.arange(q), remarked)
    wanted = (confidence >= 0.005) & (confidence > confidence.min()) | candidates | marked
    order = np.lexsort((~candidates, -np.where(marked, confidence.clip(0.1), confidence)))
    return [*order[wanted[order]][:_MOST_OPTIONS].tolist()]


def page_content(
    data: Dataset, pooled: PooledConfidence, queue: Queue, outside: IntArray | None, has_store: bool
) -> dict[str, Any]:
    """All that a page in a file holds."""
    rows, identity = queue.rows[~queue.is_copy][:PAGE_ROWS], Identity(data)
    cards = Cards(data, pooled, outside, RowView(data), identity)
    # The browser keeps answers by this key, and by a sample that tells data sets of one name apart.
    about = [data.name, id_column(data), *sorted(class_list(data)["classes"])]
    slots = (slot_of(identity, row) for row in range(min(len(data.y), _SAMPLED_ROWS)))
    return {
        "name": data.name,
        "key": short_hash(json.dumps(about), 16),
        "sample": sorted({*slots})[:_SAMPLE],
        "hasStore": has_store,
        "idColumn": id_column(data),
        "open": int((~queue.is_copy).sum()),
        "earlier": [] if has_store else cards.earlier_answers(),
        **class_list(data),
        **cards.of(rows, {each.row: each for each in queue.lines}),
    }

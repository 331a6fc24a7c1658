"""Whose row is it? Each fingerprint is held against the data by itself."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from plframe.arrays import BoolArray
from plframe.data.fingerprints import Fingerprint
from plframe.data.identity import Identity
from plframe.errors import InputError

ABSENT = -1
_FEWEST_TO_JUDGE = 3
_MOST_SHIFT = 10
_OWN_STORE = "Give each data set its own."
_BY_ID_ALONE = (
    " If these are the same rows with new values, use the old values, or start a new store: give "
    "it a file of the answers without its column `row_check`, and sign off again."
)
_RESTORE = (
    "With no ids and no text or numbers, rows are known only by their places. Put them back as "
    "they were, and add new ones at the end. An id column prevents this."
)


@dataclass(frozen=True)
class Matching:
    rows: list[int]
    """The row of each fingerprint, or `ABSENT`."""
    identity: Identity
    by_labels: bool = False
    """Whether the features are new embeddings of the same rows, and so say nothing."""

    def is_edited(self, row: int, fingerprint: str, answer: BoolArray | None) -> bool:
        """Whether the row no longer holds what it did. Its labels may change if it has content to
        be known by, and they may always come to say what its `answer` says."""
        marks, identity = Fingerprint.parse(fingerprint), self.identity
        if identity.fits(row, marks, self.by_labels) is not False:
            return False
        same_content = self.by_labels or identity.content.fits(row, marks) is not False
        return not (same_content and answer is not None and identity.labels.say(row, answer))


def match_rows(
    identity: Identity,
    rows: Sequence[int],
    marks: list[Fingerprint],
    source: str,
    name: str,
    by_id: bool,
) -> Matching:
    """`rows` are those that the ids or numbers point to. Refuses another data set's answers."""
    by_labels = _has_new_embeddings(identity, rows, marks)
    fits = [
        None if row == ABSENT else identity.fits(row, each, by_labels)
        for row, each in zip(rows, marks, strict=True)
    ]
    has_content = identity.content.tells_rows_apart and any(each.content for each in marks)
    if by_labels or not has_content:
        _check_by_labels(
            identity, rows, marks, fits, f"{source} is from another data set", name, by_id
        )
        return Matching([*rows], identity, by_labels)

    lost = [
        line
        for line, fit in enumerate(fits)
        if fit is False or (rows[line] == ABSENT and not by_id)
    ]
    found = _relocated(identity, rows, marks, lost, by_id)
    if by_id and (absent := [line for line, row in enumerate(rows) if row == ABSENT]):
        # A few of another batch's rows may have copies here. If most do, the ids have changed.
        followed = _relocated(identity, rows, marks, lost + absent, by_id)
        found = followed if 2 * len(followed) > len(lost + absent) else found
    n_edited, n_same = len({*lost} - found.keys()), fits.count(True) + len(found)
    # Without ids, a row that was deleted cannot be told from one that differs.
    if n_edited >= _FEWEST_TO_JUDGE and n_same <= (n_edited if by_id else n_edited // 10):
        raise InputError(
            f"{source} is from another data set: {n_edited:,} of the {n_edited + n_same:,} rows "
            f"that it speaks of hold other values in {name}. {_OWN_STORE}"
            + (_BY_ID_ALONE if by_id else "")
        )
    matched = [found.get(line, row) for line, row in enumerate(rows)]
    _place_edited(
        identity, rows, matched, marks, [line for line in lost if line not in found], by_id
    )
    return Matching(matched, identity)


def _has_new_embeddings(identity: Identity, rows: Sequence[int], marks: list[Fingerprint]) -> bool:
    pairs = [
        (row, m) for row, m in zip(rows, marks, strict=True) if row >= 0 and m.is_of_embeddings
    ]
    labels = [identity.labels.fit(*pair) for pair in pairs]
    changed = sum(identity.content.fits(*pair) is False for pair in pairs)
    return changed > 0.9 * len(pairs) and labels.count(True) >= max(10, 0.9 * len(pairs))


def _check_by_labels(
    identity: Identity,
    rows: Sequence[int],
    marks: list[Fingerprint],
    fits: list[bool | None],
    verdict: str,
    name: str,
    by_id: bool,
) -> None:
    """Most rows may have the same votes in any data set, so the unusual ones decide."""
    patterns = [(each.tally, each.old_labels) for each in marks]
    commonest = Counter(patterns).most_common(1)
    unusual = {
        row: fit
        for row, fit, pattern in zip(rows, fits, patterns, strict=True)
        if pattern != commonest[0][0]
    }
    if not any(each.witness for each in marks):
        unusual |= {row: False for row, fit in zip(rows, fits, strict=True) if fit is False}
    for key, tally in {each.witness for each in marks if each.witness}:
        if (row := identity.row_of_hash(key)) >= 0:
            unusual.setdefault(row, identity.labels.fit(row, Fingerprint(tally=tally)))
    n_other, n_same = (list(unusual.values()).count(each) for each in (False, True))
    # With no witnesses, a few rows that were edited must not outweigh many that are as they were.
    needed = _FEWEST_TO_JUDGE
    if not any(each.witness for each in marks):
        needed = max(needed, fits.count(True) // 20)
    if n_other > n_same and n_other >= needed:
        counts = f"{n_other:,} of the {n_other + n_same:,} telling rows hold other labels in {name}"
        raise InputError(f"{verdict}: {counts}. {_OWN_STORE + _BY_ID_ALONE if by_id else _RESTORE}")
    if by_id and _have_shifted(identity, rows, marks, fits):
        raise InputError(
            f"In {name}, the ids no longer mean the same rows: their votes have moved by a few "
            "places. Rows with nothing but votes cannot be followed, so give them their old ids."
        )
    has_shrunk = any((each.n_rows or 0) > identity.n_rows for each in marks)
    if not by_id and (n_other or has_shrunk or False in fits):
        raise InputError(f"Rows of {name} have been edited, moved or deleted. {_RESTORE}")


def _have_shifted(
    identity: Identity, rows: Sequence[int], marks: list[Fingerprint], fits: list[bool | None]
) -> bool:
    """As when a row is deleted, and the others are numbered anew."""
    misfits = [(row, m) for row, m, fit in zip(rows, marks, fits, strict=True) if fit is False]
    if len(misfits) < _FEWEST_TO_JUDGE or len({(m.tally, m.old_labels) for _, m in misfits}) < 2:
        return False
    places = range(len(identity.keys))
    for shift in range(-_MOST_SHIFT, _MOST_SHIFT + 1):
        there = [
            row + shift in places and identity.fits(row + shift, m) for row, m in misfits[:200]
        ]
        if there.count(True) >= max(0.9 * len(there), 2 * _FEWEST_TO_JUDGE):
            return True
    return False


def _relocated(
    identity: Identity, rows: Sequence[int], marks: list[Fingerprint], lost: list[int], by_id: bool
) -> dict[int, int]:
    """The present rows of the `lost` lines whose content stands elsewhere."""
    missing = {*lost}
    owner = {row: marks[line].key for line, row in enumerate(rows) if line not in missing}
    found = {}
    for line in lost:
        own = marks[line]
        alike = identity.content.rows_fitting(own)
        free = [row for row in alike if owner.get(row, own.key) == own.key]
        if free:  # Of copies, the one with the same labels, and then the nearest.
            found[line] = min(
                free,
                key=lambda r: (
                    r not in owner,
                    identity.labels.fit(r, own) is False,
                    abs(r - rows[line]),
                ),
            )
            owner[found[line]] = own.key
    # One row that has been given another's values has not moved. Renumbered ids move many.
    return {} if by_id and len(found) < _FEWEST_TO_JUDGE else found


def _place_edited(
    identity: Identity,
    rows: Sequence[int],
    matched: list[int],
    marks: list[Fingerprint],
    edited: list[int],
    by_id: bool,
) -> None:
    """Give each edited line the row that is left of it, if any, in `matched`."""
    missing = {*edited}
    shifts = {
        rows[line]: row - rows[line] for line, row in enumerate(matched) if line not in missing
    }
    taken = {row for line, row in enumerate(matched) if line not in missing}
    for line in edited:
        own, row = marks[line], rows[line]
        if not by_id:
            alike = identity.content.rows_sharing(own).most_common(1)
            row += shifts.get(row - 1, 0) if row > 0 else 0
            if alike and 2 * alike[0][1] >= len(own.content):
                row = alike[0][0]
            elif len(own.content) > 2 or not 0 <= row < len(identity.keys):
                row = ABSENT
        matched[line] = ABSENT if row in taken else row

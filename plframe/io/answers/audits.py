"""From the rows that audits drew, to those that they have judged and those that were skipped."""

from collections import defaultdict
from collections.abc import Callable, Sequence

import numpy as np

from plframe.arrays import BoolArray
from plframe.data import Answers, CandidateSets
from plframe.data.answers import AsDrawn, Draw, DrawnRow
from plframe.data.fingerprints import Fingerprint
from plframe.data.identity import Identity
from plframe.errors import warn

_FEWEST_AWAY, _SHARE_AWAY = 3, 0.02

FrameOf = Callable[[str, BoolArray], BoolArray | None]
"""The rows that an audit could have drawn, from their name and from those that it did draw."""


def with_audits(
    allowed: BoolArray,
    drawn: Sequence[DrawnRow],
    sets: CandidateSets,
    identity: Identity,
    frame_of: FrameOf,
) -> Answers:
    """Any start of a draw is a random sample. So a draw counts down to its last blind answer, and a
    row above that which has no clear answer was skipped."""
    n = len(allowed)
    answers = Answers(allowed, np.zeros(n, bool), drawn=tuple(drawn))
    if not drawn:
        return answers
    is_decided = answers.decided(sets)
    in_audit: list[DrawnRow] = []
    reached: dict[str, BoolArray] = defaultdict(lambda: np.zeros(n, bool))
    missing = defaultdict[str, int](int)
    sequences: dict[str, list[DrawnRow]] = defaultdict(list)
    for each in drawn:
        sequences[each.sequence].append(each)
    for lines in sequences.values():
        last = max((each.place for each in lines if each.is_answered_blind), default=-1)
        lines = [each for each in lines if each.place <= last]
        known = {each.place for each in lines if each.row >= 0 or each.was_right}
        if lines:
            missing[lines[0].population] += last + 1 - len(known)
        for each in (each for each in lines if each.row >= 0):
            reached[each.population][each.row] = True
            in_audit.append(each)
    decided = [each for each in in_audit if is_decided[each.row]]
    as_drawn, unclear = _as_drawn(decided, answers.within_sets(sets), identity, bool(sets.ballots))
    # An answer such as "not a cat" may be enough to show a label wrong, but never to show it right.
    judged = is_decided & ~unclear
    draws = {
        name: Draw(rows & judged, frame_of(name, rows), rows & ~judged, missing[name])
        for name, rows in reached.items()
    }
    audit = np.any([answers.audit, *(draw.rows for draw in draws.values())], axis=0)
    if n_unclear := int(unclear.sum()):
        wording = (
            "The labels of {n:#audited row} have changed since the audit, and what they were is "
            "not known. They widen its interval. Draw a new audit with --audit."
        )
        warn("changed-audit", wording, n=n_unclear)
    return Answers(allowed, audit, draws, drawn=tuple(drawn), as_drawn=as_drawn)


def _as_drawn(
    lines: list[DrawnRow], answers: Answers, identity: Identity, are_votes: bool
) -> tuple[AsDrawn | None, BoolArray]:
    """The old confidence of the rows whose answers have been copied into their labels since the
    draw; and the rows among those for which it is not known."""
    labels, unclear = identity.labels, np.zeros(len(answers.allowed), bool)
    marks = {each.row: Fingerprint.parse(each.check) for each in lines}
    changed = [row for row in marks if labels.fit(row, marks[row], exactly=True) is False]
    copied = [row for row in changed if labels.moved_towards(row, marks[row], answers.allowed[row])]
    # Votes that go against the answers were cast without them, as by a new voter on all the rows.
    if are_votes and len(changed) - len(copied) >= max(_FEWEST_AWAY, _SHARE_AWAY * len(changed)):
        return None, unclear
    then = {row: labels.confidence_when_drawn(marks[row]) for row in copied}
    known = {row: confidence for row, confidence in then.items() if confidence is not None}
    unclear[[*then.keys() - known.keys()]] = True
    if not known:
        return None, unclear
    masks = [labels.mask_when_drawn(marks[row]) for row in known]
    return AsDrawn(np.array([*known]), np.array([*known.values()]), np.array(masks)), unclear

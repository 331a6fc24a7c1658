"""What was read, and what looks wrong. True labels are counted, never used to judge features."""

import difflib
import re
from collections.abc import Iterator
from typing import Any, Unpack

import numpy as np
import pandas as pd
from scipy import sparse

from plframe.data import NO_CANDIDATES, CandidateSets, Dataset, twins
from plframe.data.rows import flat
from plframe.datasets.loading import requested_data
from plframe.errors import Finding, holding_warnings, tell
from plframe.keywords import DataKeywords, DataSource, Request
from plframe.labelling.inspection_text import inspection_text
from plframe.summary import Summary

_MOST_ROWS = 20_000
ALL_CLASSES = (
    "Every set holds every class, so there is nothing to learn, and any prediction is covered."
)


def inspect_data(data: DataSource, **options: Unpack[DataKeywords]) -> Summary:
    """Summarise what was read, and say what looks wrong, as `plframe inspect` does.

    Parameters
    ----------
    data, **options
        As for `resolve`.

    Returns
    -------
    Summary
        Plain values: sizes, `roles`, `classes`, `set_sizes`, `notes` and `warnings`.

    Examples
    --------
    >>> inspect_data(Dataset([[0.0], [1.0]], [{"cat", "dog"}, {"dog"}]))["set_sizes"]
    {1: 1, 2: 1}
    """
    with holding_warnings() as held:  # Here the reader's warnings are part of the result.
        rows = requested_data(Request.of(data, options))
    values = _inspected(rows)
    values["warnings"][:0] = dict.fromkeys(
        str(each) for each in held if str(each) not in rows.notes
    )
    return Summary(values, inspection_text(values))


def _inspected(data: Dataset) -> dict[str, Any]:
    sets, (n, d) = data.candidates, flat(data.X).shape
    frame = (
        pd.DataFrame(index=range(n))
        if sparse.issparse(data.X)
        else pd.DataFrame(flat(data.X), copy=False)
    )
    mask = np.zeros((0, 0), bool) if sets is None else sets.mask
    sizes = mask.sum(axis=1)
    counts = zip(
        sets.classes if sets else (), mask.sum(axis=0), mask[sizes == 1].sum(axis=0), strict=True
    )
    return {
        "name": data.name,
        "rows": n,
        "features": d,
        "test_rows": None if data.test is None else data.test.X.shape[0],
        "roles": data.roles,
        "classes": {str(c): {"candidate": int(m), "alone": int(a)} for c, m, a in counts},
        "set_sizes": {size: int(m) for size, m in enumerate(np.bincount(sizes)) if m},
        "votes": sets.tally() if sets else None,
        "notes": data.notes,
        "warnings": [
            str(finding)
            for finding in (*_problems(frame, sets, data.truth), *_test_problems(data.test))
        ],
    }


def _problems(frame: Any, sets: CandidateSets | None, truth: Any) -> Iterator[Finding]:
    if constant := [name for name in frame if frame[name].nunique() <= 1]:
        wording = "These features are constant, and so carry nothing: {columns:*}."
        yield Finding("constant", wording, columns=constant)
    if sets is None:
        yield Finding("no-candidates", NO_CANDIDATES)
        return
    # A row that allows every class says nothing of any of them.
    informative = np.flatnonzero(~sets.mask.all(axis=1) | (len(sets.classes) == 1))
    if not len(informative) and not np.ptp(sets.prior, axis=1).any():
        yield Finding("all-classes", ALL_CLASSES)
        return
    sample = np.random.default_rng(0).permutation(informative)[:_MOST_ROWS]
    ruling = CandidateSets(sets)[informative]
    yield from (*_class_problems(ruling), *_typos(ruling))
    yield from unheard_classes(sets)
    yield from _giveaways(frame.iloc[sample], sets[sample])
    yield from _spelt_out(frame.iloc[sample], sets[sample])
    yield from missed_truth(sets, truth)


def _test_problems(test: Dataset | None) -> Iterator[Finding]:
    if test is not None and test.candidates is not None:
        yield from missed_truth(test.candidates, test.truth)


def missed_truth(sets: CandidateSets, truth: Any) -> Iterator[Finding]:
    if truth is None or not (known := pd.notna(truth)).any():
        return
    missed = int((~sets.contains(truth) & known).sum())
    if missed > known.sum() / 2:
        wording = (
            "The true label is not a candidate in {share:.0%} of the rows. Do the true labels "
            "count from another number than the classes, or belong to other rows?"
        )
        yield Finding("foreign-truth", wording, share=missed / known.sum())
    elif missed and sets.holds_truth:  # Votes often miss it, and may.
        wording = "The true label is not a candidate in {n:#row}. See --miss-rate."
        yield Finding("missed-truth", wording, n=missed)


def tell_blind_spots(data: Dataset) -> None:
    """Warn of what no fit could learn from these labels."""
    tell_futility(data)
    for finding in inseparable(data.y):
        tell(finding)


def tell_futility(data: Dataset) -> None:
    """Warn of what would make any score of this data meaningless."""
    if data.y.say_nothing:
        tell(Finding("all-classes", ALL_CLASSES))
    for finding in missed_truth(data.y, data.truth):
        if finding.kind == "foreign-truth":
            tell(finding)


def _class_problems(sets: CandidateSets) -> Iterator[Finding]:
    if len(sets.classes) == 1:
        yield Finding("one-class", "There is only one class.")
    if len(unseen := sets.classes[~sets.mask.any(axis=0)]):
        wording = "No row singles out {names:*} as a candidate: it cannot be learnt."
        yield Finding("unseen-class", wording, names=unseen)
    yield from inseparable(sets)


def inseparable(sets: CandidateSets) -> Iterator[Finding]:
    for group in twins(sets):
        wording = "{names:*} always appear together, so they cannot be told apart."
        yield Finding("inseparable", wording, names=sets.classes[group])
    if pairs := [f"{str(a)!r} only beside {str(b)!r}" for a, b in _shadowed(sets)]:
        wording = (
            "Some classes never occur without another: {pairs}. No row shows which of the two it "
            "is, so the confidence between them is a guess. Label a few such rows exactly."
        )
        shown = ", ".join(pairs[:4]) + (f" and {len(pairs) - 4} more" if len(pairs) > 4 else "")
        yield Finding("never-alone", wording, pairs=shown)


def _shadowed(sets: CandidateSets) -> Iterator[tuple[Any, Any]]:
    """Each class of ten rows or more, if another, commoner one is in all its sets."""
    if sets.ballots or sets.votes is not None:
        return
    mask = sets.mask[~sets.mask.all(axis=1)]
    counts = mask.sum(axis=0)
    for index in np.flatnonzero(counts >= 10):
        beside = mask[mask[:, index]].all(axis=0) & (counts > counts[index])
        if beside.any():
            yield sets.classes[index], sets.classes[beside.argmax()]


def _typos(sets: CandidateSets) -> Iterator[Finding]:
    counts = dict(zip(map(str, sets.classes), sets.mask.sum(axis=0).tolist(), strict=True))
    rare = [name for name, n in counts.items() if 0 < n <= max(3, len(sets) // 200)]
    for name in rare[:200]:
        common = [other for other, n in counts.items() if n >= 4 * counts[name]]
        close = difflib.get_close_matches(name, common, n=3, cutoff=0.65)
        if other := next((each for each in close if _near(name, each)), None):
            wording = "{name!r} ({n:#row}) looks like a typo of {other!r} ({m:#row})."
            yield Finding("typo", wording, name=name, n=counts[name], other=other, m=counts[other])


def _near(name: str, other: str) -> bool:
    """A slip changes a letter or two of one word. `Rock Warbler` is no `Reed Warbler`."""
    if len(words := name.split()) == len(others := other.split()) > 1:
        differing = [pair for pair in zip(words, others, strict=True) if pair[0] != pair[1]]
        return len(differing) == 1 and min(map(len, differing[0])) > 2 and _near(*differing[0])
    matched = sum(b.size for b in difflib.SequenceMatcher(None, name, other).get_matching_blocks())
    # `class 10` is no misspelling of `class 1`.
    alike = re.findall(r"[1-9]\d*", name) == re.findall(r"[1-9]\d*", other)
    return alike and max(len(name), len(other)) - matched <= 1 + len(other) // 8


def _giveaways(frame: Any, sets: CandidateSets) -> Iterator[Finding]:
    """Features that alone, on rows held out, nearly always pick one of the candidates."""
    half = len(sets) // 2
    if half < 10:
        return
    chance = sets.mask.mean(axis=0).max()
    prior, mask = sets.prior[:half], sets.mask[half:]
    for name in frame.columns[:2000] if chance < 0.9 else ():
        column = frame[name]
        if column.dtype.kind in "fiu" and column.nunique() > 2 * len(sets.classes):
            column = _nearest_value(column.to_numpy(), half, len(sets.classes))
        codes = pd.factorize(column)[0] + 1
        votes = np.zeros((codes.max() + 1, prior.shape[1]))
        np.add.at(votes, codes[:half], prior)
        hits = mask[np.arange(len(mask)), votes.argmax(axis=1)[codes[half:]]].mean()
        if 1 - hits <= 0.04 * (1 - chance):
            wording = (
                "The feature {column!r} gives the label away: alone, it picks a candidate in "
                "{share:.0%} of rows. If it was made from the label, leave it out with --ignore."
            )
            yield Finding("giveaway", wording, column=name, share=hits)


def _spelt_out(frame: Any, sets: CandidateSets) -> Iterator[Finding]:
    """Features of two values that each mark one class, as a one-hot copy of the label does."""
    if len(sets) < 20:
        return
    alone, marked = sets.mask & (sets.mask.sum(axis=1, keepdims=True) == 1), {}
    for name in frame.columns[:2000]:
        codes, values = pd.factorize(frame[name])
        for rows in (codes == 0, codes == 1) if len(values) == 2 else ():
            fits = sets.mask[rows].all(axis=0) & ~alone[~rows].any(axis=0) & (alone.sum(axis=0) > 2)
            if (same := (sets.mask == rows[:, None]).all(axis=0) | fits).any() and rows.sum() > 2:
                marked[name] = same.argmax()
    if len(set(marked.values())) >= max(2, len(sets.classes) / 2):
        wording = (
            "The features {columns:*} spell out the label: each marks one class. If they were made "
            "from it, leave them out with --ignore."
        )
        yield Finding("spelt-out", wording, columns=list(marked))


def _nearest_value(values: Any, half: int, n_classes: int) -> Any:
    """Bins of a few training rows each, cut midway between neighbouring values."""
    known = np.sort(values[:half])
    step = max(half // (40 * n_classes), 1)
    return np.searchsorted(((known[1:] + known[:-1]) / 2)[::step], values)


def unheard_classes(votes: CandidateSets) -> Iterator[Finding]:
    if not votes.ballots:
        return
    answer = votes.ballots.answer[votes.ballots.counts.sum(axis=0) > 0]
    alone = answer[answer.sum(axis=1) == 1].any(axis=0)
    if not alone.all():
        wording = (
            "No vote singles out {names:*}, so few items can get such a label, and those that "
            "should may be confidently wrong. Add a rule, or some votes, for it."
        )
        yield Finding("unheard-class", wording, names=votes.classes[~alone])

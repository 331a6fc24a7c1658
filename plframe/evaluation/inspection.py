"""What was read, and what looks wrong. True labels are counted, never used to judge features."""

import difflib
import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from plframe.candidates import CandidateSets, twins
from plframe.errors import counted, listing
from plframe.io.dataset import NO_CANDIDATES, Dataset

_MOST_ROWS = 20_000


def inspect_data(data: Dataset) -> dict[str, Any]:
    """A summary of plain values: `roles`, `classes`, `set_sizes`, `notes` and `warnings`."""
    frame = pd.DataFrame(data.X, copy=False)
    summary: dict[str, Any] = {
        "name": data.name,
        "rows": len(frame),
        "features": frame.shape[1],
        "test_rows": None if data.test is None else len(data.test.X),
        "roles": data.roles,
        "classes": {},
        "set_sizes": {},
        "notes": data.notes,
        "warnings": list(_constant_features(frame)),
    }
    sets = data.candidates
    if sets is None:
        summary["warnings"].append(NO_CANDIDATES)
        return summary
    sizes = sets.mask.sum(axis=1)
    counts = zip(
        sets.classes, sets.mask.sum(axis=0), sets.mask[sizes == 1].sum(axis=0), strict=True
    )
    summary["classes"] = {str(c): {"candidate": int(n), "alone": int(a)} for c, n, a in counts}
    summary["set_sizes"] = {size: int(n) for size, n in enumerate(np.bincount(sizes)) if n}
    # A row that allows every class says nothing of any of them.
    telling = np.flatnonzero((sizes < len(sets.classes)) | (len(sets.classes) == 1))
    summary["warnings"] += [*_class_problems(sets[telling]), *_typos(sets[telling])]
    sample = np.random.default_rng(0).permutation(telling)[:_MOST_ROWS]
    summary["warnings"] += _giveaways(frame.iloc[sample], sets[sample])
    if data.truth is not None:
        known = pd.notna(data.truth)
        if missed := int((~sets.contains(data.truth) & known).sum()):
            summary["warnings"].append(
                f"The true label is not a candidate in {counted(missed, 'row')}. See --miss-rate."
            )
    return summary


def _constant_features(frame: Any) -> Iterator[str]:
    if constant := [name for name in frame if frame[name].nunique() <= 1]:
        yield f"These features are constant, and so carry nothing: {listing(constant)}."


def _class_problems(sets: CandidateSets) -> Iterator[str]:
    if len(sets.classes) == 1:
        yield "There is only one class."
    if len(unseen := sets.classes[~sets.mask.any(axis=0)]):
        yield f"No row singles out {listing(unseen)} as a candidate: it cannot be learnt."
    yield from inseparable(sets)


def inseparable(sets: CandidateSets) -> Iterator[str]:
    for group in twins(sets):
        names = listing(sets.classes[group])
        yield f"{names} always appear together, so they cannot be told apart."


def _typos(sets: CandidateSets) -> Iterator[str]:
    counts = dict(zip(map(str, sets.classes), sets.mask.sum(axis=0).tolist(), strict=True))
    rare = [name for name, n in counts.items() if 0 < n <= max(3, len(sets) // 200)]
    for name in rare[:200]:
        common = [other for other, n in counts.items() if n >= 4 * counts[name]]
        for other in difflib.get_close_matches(name, common, n=3, cutoff=0.65):
            # `class 10` is no misspelling of `class 1`.
            if re.findall(r"[1-9]\d*", name) == re.findall(r"[1-9]\d*", other) and _near(
                name, other
            ):
                yield (
                    f"{name!r} ({counted(counts[name], 'row')}) looks like a typo of "
                    f"{other!r} ({counted(counts[other], 'row')})."
                )
                break


def _near(name: str, other: str) -> bool:
    matched = sum(b.size for b in difflib.SequenceMatcher(None, name, other).get_matching_blocks())
    return max(len(name), len(other)) - matched <= 1 + len(other) // 6


def _giveaways(frame: Any, sets: CandidateSets) -> Iterator[str]:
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
            yield (
                f"The feature {name!r} gives the label away: alone, it picks a candidate in "
                f"{hits:.0%} of rows. If it was made from the label, leave it out with --ignore."
            )


def _nearest_value(values: Any, half: int, n_classes: int) -> Any:
    """Bins of a few training rows each, cut midway between neighbouring values."""
    known = np.sort(values[:half])
    step = max(half // (40 * n_classes), 1)
    return np.searchsorted(((known[1:] + known[:-1]) / 2)[::step], values)

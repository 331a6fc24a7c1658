"""The marks of a fingerprint that say how a row is labelled."""

from collections import Counter
from collections.abc import Mapping
from functools import cached_property

import numpy as np
import pandas as pd

from plframe.arrays import BoolArray, FloatArray, IntArray
from plframe.data.candidates import CandidateSets
from plframe.data.fingerprints import NAME_LENGTH, Fingerprint, short_hash

_MOST_TALLIED = 8
_SAMPLE = 2_000


class LabelMarks:
    """Of the rows' candidates or votes."""

    def __init__(self, sets: CandidateSets, renamed: Mapping[str, str]) -> None:
        self._sets = sets
        self._names = [str(name) for name in sets.classes.tolist()]
        self.renamed = renamed
        self._new_token = {_token(old): _token(new) for old, new in renamed.items()}

    def of(self, row: int) -> str:
        return ".".join(f"{token}{count}" for token, count in sorted(self._tally(row).items()))

    def fit(self, row: int, marks: Fingerprint, exactly: bool = False) -> bool | None:
        """None if there is nothing to compare. Unless `exactly`, a row may have gained votes, or
        lost some."""
        if marks.tally is None:
            return self._fit_format_1(row, marks.old_labels)
        now = self._tally(row)
        for then in self._readings(marks.tally):
            if not self._sets.ballots:
                fits = then.keys() == now.keys()
            elif exactly:
                fits = then == now
            elif not (then and now):
                return None
            else:
                fits = then <= now or now <= then
            if fits:
                return True
        return False

    def _readings(self, tally: str) -> list[Counter[str]]:
        """It may be from before classes were renamed, or from after."""
        renamed, as_written = Counter[str](), Counter[str]()
        for part in filter(None, tally.split(".")):
            token, count = part[:3], int(part[3:12]) if part[3:].isdecimal() else 1
            renamed[self._new_token.get(token, token)] += count
            as_written[token] += count
        return [renamed, as_written]

    def moved_towards(self, row: int, marks: Fingerprint, answer: BoolArray) -> bool:
        """Whether each change to the row's labels is one that its answer would have made."""
        if marks.tally is None:
            return bool(self._sets.ballots) or self.say(row, answer)
        then, now = self._readings(marks.tally)[0], self._tally(row)
        allowed = {self._tokens[each] for each in np.flatnonzero(answer)}
        return (now - then).keys() <= allowed and not (then.keys() - now.keys()) & allowed

    def say(self, row: int, answer: BoolArray) -> bool:
        """Whether the row's labels are just this answer."""
        return bool((self._sets.mask[row] == answer).all())

    def mask_when_drawn(self, marks: Fingerprint) -> BoolArray:
        """The classes that the row's label held. If they cannot be told, all."""
        held = np.isin(self._tokens, [*self._readings(marks.tally or "")[0]])
        return np.asarray(held | ~held.any())

    def confidence_when_drawn(self, marks: Fingerprint) -> FloatArray | None:
        """Of an audited row: its guess had so much, and its other candidates share the rest."""
        names = self._places_by_any_name
        guess = next((place for name, place in names.items() if marks.has_guessed(name)), None)
        if guess is None or marks.guess is None:
            return None
        others = self.mask_when_drawn(marks)
        others[guess] = False
        if self._sets.ballots or not others.any():
            others = np.arange(len(others)) != guess
        sure = min(max(marks.guess[1] / 1000, 1.01 / (others.sum() + 1)), 0.999)
        confidence = (1 - sure) * others / max(others.sum(), 1)
        confidence[guess] = sure
        return np.asarray(confidence)

    @cached_property
    def _places_by_any_name(self) -> dict[str, int]:
        places = {name.casefold(): place for place, name in enumerate(self._names)}
        older = ((old, new.casefold()) for old, new in self.renamed.items())
        return {o.casefold(): places[new] for o, new in older if new in places} | places

    @cached_property
    def unusual_rows(self) -> IntArray:
        """Some whose labels are not the commonest."""
        rows = np.arange(0, len(self._sets), len(self._sets) // _SAMPLE + 1)
        tallies = pd.Series([self.of(row) for row in rows.tolist()])
        return np.asarray(rows[(tallies != tallies.mode()[0]) & (tallies != "")])

    def _tally(self, row: int) -> Counter[str]:
        if not (ballots := self._sets.ballots):
            mask = self._sets.mask[row]
            tokens = [] if mask.all() else sorted(self._tokens[c] for c in np.flatnonzero(mask))
            return Counter(tokens if len(tokens) <= _MOST_TALLIED else [_token("".join(tokens))])
        found, cast = Counter[str](), slice(*ballots.counts.indptr[row : row + 2])
        counts = ballots.counts.data[cast].tolist()
        for ballot, count in zip(ballots.counts.indices[cast].tolist(), counts, strict=True):
            if (named := self._named_by[ballot]) >= 0:
                found[self._tokens[named]] += round(count)
        return +found

    @cached_property
    def _tokens(self) -> list[str]:
        return [*map(_token, self._names)]

    @cached_property
    def _named_by(self) -> list[int]:
        """Each ballot's class. "Not a cat" has none: it would change with every new class."""
        assert self._sets.ballots is not None
        answer = self._sets.ballots.answer
        return list(np.where(answer.sum(axis=1) == 1, answer.argmax(axis=1), -1).tolist())

    def _fit_format_1(self, row: int, marks: tuple[str, ...]) -> bool | None:
        """Those hashed the names as they were spelt, and each voter's too."""
        sets, ballots = self._sets, self._sets.ballots
        if not marks or sets.mask[row].all():
            return None
        if not (ballots and len(sets.voters)):
            return marks[0][NAME_LENGTH:] in self._spellings(
                np.flatnonzero(sets.mask[row]).tolist()
            )
        by_voter = {
            "v" + short_hash(str(sets.voters[ballots.voter[ballot]]), 3): self._spellings([named])
            for ballot in ballots.counts.indices[slice(*ballots.counts.indptr[row : row + 2])]
            if (named := self._named_by[ballot]) >= 0
        }
        anyone = set().union(*by_voter.values())
        return all(mark[NAME_LENGTH:] in by_voter.get(mark[:NAME_LENGTH], anyone) for mark in marks)

    def _spellings(self, classes: list[int]) -> set[str]:
        old_name = {new: old for old, new in self.renamed.items()}
        names = [self._names[each] for each in classes]
        ways = [names, [old_name.get(name, name) for name in names]]
        ways += [[*map(case, names)] for case in (str.lower, str.upper, str.capitalize)]
        return {short_hash("|".join(sorted(way)), 4) for way in ways}


def _token(name: str) -> str:
    return short_hash(name.casefold(), 3)

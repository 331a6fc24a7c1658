"""A row's fingerprint: short hashes of its key, its content and its labels.

It is text, with marks between hyphens. Each mark starts with a letter that says what it is of.

| mark | of |
|---|---|
| `k` | the row's key |
| `f`, `e` | a named column, or one of the embeddings: a hash of its name, and of its value |
| `w` | all the features together, in the same way. It is of use while the columns stay the same. |
| `p` | a picture or a recording: its sketch, as `sketches.py` makes it |
| `t` | the candidates, or how many votes each class has. It knows no voter, and no letter's case. |
| `v` | in store format 1, in place of `t`: the candidates, or one voter's vote |
| `x` | a *witness*: the key and the `t` of an unusual row, as bare votes are often alike |
| `n` | the number of rows, where there is nothing but their order to know them by |
| `g` | for an audit: the label that plframe gave the row when it was drawn, and how sure it was |
| `d` | for an audit: its draw, and the row's place in that |
"""

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from functools import cached_property, lru_cache
from pathlib import PurePath
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from scipy import sparse

from plframe.arrays import BoolArray, FloatArray, IntArray
from plframe.data.blocks import block_of
from plframe.data.candidates import CandidateSets
from plframe.data.dataset import Dataset
from plframe.data.media import MEDIA, media_in
from plframe.data.rows import flat
from plframe.data.sketches import Cell, is_among, sketch_of

_NAMED, _EMBEDDED, _WHOLE = "f", "e", "w"
_ANY = "*"
_NAME = 4  # The length of a mark's letter and name.
_MOST_COLUMNS = 64
_MOST_TALLIED = 8
_SAMPLE = 2_000


@lru_cache(2**12)
def short_hash(text: str, length: int) -> str:
    return hashlib.blake2b(text.encode(errors="replace"), digest_size=8).hexdigest()[:length]


def key_hash(key: str) -> str:
    return short_hash(key, 10)


def guess_hash(hashed_key: str, name: str) -> str:
    """It differs from row to row, so that a reviewer cannot read the guess from it."""
    return short_hash(f"{hashed_key} {name.casefold()}", 5)


class Fingerprint(NamedTuple):
    key: str = ""
    content: tuple[str, ...] = ()
    tally: str | None = None
    old_labels: tuple[str, ...] = ()
    witness: tuple[str, str] | None = None
    n_rows: int | None = None
    guess: tuple[str, int] | None = None
    """Its hash, and the confidence in thousandths."""
    draw: tuple[str, int] | None = None
    sketches: tuple[str, ...] = ()

    @classmethod
    def parse(cls, text: str) -> Self:
        """A mark that cannot be read is passed over."""
        marks = [mark for mark in text.split("-") if mark]
        one = {mark[0]: mark[1:] for mark in marks}

        def numbered(letter: str) -> tuple[str, int] | None:
            name, _, number = one.get(letter, "").partition(".")
            return (name, int(number)) if number.isdecimal() and len(number) < 10 else None

        witness, size = one.get("x"), one.get("n", "")
        return cls(
            one.get("k", ""),
            tuple(mark for mark in marks if mark[0] in (_NAMED, _EMBEDDED, _WHOLE)),
            one.get("t"),
            tuple(mark for mark in marks if mark[0] == "v"),
            (witness[:10], witness[10:]) if witness else None,
            int(size) if size.isdecimal() and len(size) < 13 else None,
            numbered("g"),
            numbered("d"),
            tuple(mark[1:] for mark in marks if re.fullmatch("p[0-9a-f]+", mark)),
        )

    def __str__(self) -> str:
        single = {
            "t": self.tally,
            "x": self.witness and "".join(self.witness),
            "n": self.n_rows,
            "g": self.guess and "{}.{}".format(*self.guess),
            "d": self.draw and "{}.{}".format(*self.draw),
        }
        others = (f"{letter}{value}" for letter, value in single.items() if value is not None)
        sketches = (f"p{sketch}" for sketch in self.sketches)
        return "-".join([f"k{self.key}", *self.content, *sketches, *self.old_labels, *others])

    def has_guessed(self, name: str) -> bool:
        return self.guess is not None and self.guess[0] == guess_hash(self.key, name)

    @property
    def old_label_hashes(self) -> list[str]:
        return [mark[_NAME:] for mark in self.old_labels]

    @property
    def is_of_embeddings(self) -> bool:
        return any(mark[0] == _EMBEDDED for mark in self.content)


def _plain(value: Any) -> str:
    """What stays of a value when its file is saved again."""
    try:
        return "" if pd.isna(value) else f"{float(value):.4g}"
    except ValueError:
        return "".join(filter(str.isalnum, value[:400]))


class ContentMarks:
    """Of the rows' features, text and pictures."""

    def __init__(self, data: Dataset) -> None:
        self._data = data

    def of(self, row: int) -> tuple[str, ...]:
        return tuple(name + self._values(name, row)[0] for name in self._chosen)

    def fits(self, row: int, marks: Fingerprint) -> bool | None:
        """None if there is nothing to compare."""
        compared = [m[_NAME:] in self._values(name, row) for name, m in self._comparable(marks)]
        if not compared:
            return None
        return all(compared) and self._holds_files(row, marks)

    def sketches(self, row: int) -> tuple[str, ...]:
        return tuple(filter(None, map(sketch_of, self._files_of(row))))

    def _holds_files(self, row: int, marks: Fingerprint) -> bool:
        files = self._files_of(row) if marks.sketches else []
        return not files or all(is_among(sketch, files) for sketch in marks.sketches)

    def _files_of(self, row: int) -> list[Cell]:
        cells = ((role, paths[row]) for role, paths in self._paths.values())
        return [(role, path) for role, path in cells if path and isinstance(path, str)]

    @cached_property
    def _paths(self) -> dict[str, tuple[str, Any]]:
        """The columns of pictures and of recordings, each with its role."""
        X = self._data.X
        media = {name: (each.role, X[name].to_numpy()) for name, each in media_in(X).items()}
        every = media | self._data.context
        return {name: each for name, each in every.items() if MEDIA[each[0]].in_files}

    def _comparable(self, marks: Fingerprint) -> list[tuple[str, str]]:
        """Each such mark, after the name of its column. If all the columns have other names now, a
        value may stand in any of them."""
        known = (
            m for m in marks.content if m[:_NAME] in self._columns or m[:_NAME] == self._whole_name
        )
        if found := [(mark[:_NAME], mark) for mark in known]:
            return found
        return [(_ANY, mark) for mark in marks.content if mark[0] == _NAMED and self._has_named]

    def _lists(self, marks: Fingerprint) -> list[Sequence[int]]:
        """For each mark, the rows that have it. A mark that many rows have is left out."""
        found = (self._rows_with(name).get(m[_NAME:], ()) for name, m in self._comparable(marks))
        return [rows for rows in found if len(rows) <= _SAMPLE]

    def rows_fitting(self, marks: Fingerprint) -> list[int]:
        return [
            row for row in min(self._lists(marks), key=len, default=()) if self.fits(row, marks)
        ]

    def rows_sharing(self, marks: Fingerprint) -> Counter[int]:
        """The rows that have any of the marks, and how many."""
        return Counter(row for rows in self._lists(marks) for row in rows)

    def rows_holding(self, contents: list[list[str]]) -> BoolArray | None:
        """A row for each of these sets of marks, if there is one. None if none can be compared."""
        names = [mark[:_NAME] for mark in contents[0] if self._values(mark[:_NAME], 0)]
        if not names:
            return None
        wanted = Counter(tuple(m[_NAME:] for m in each if m[:_NAME] in names) for each in contents)
        found = np.zeros(self._data.X.shape[0], bool)
        for row in range(len(found)):
            own = tuple(self._values(name, row)[0] for name in names)
            found[row] = wanted[own] > 0
            wanted[own] -= 1
        return found

    def _rows_with(self, name: str) -> dict[str, list[int]]:
        if name not in self._indexes:
            self._indexes[name] = defaultdict(list)
            for row in range(self._data.X.shape[0]):
                for value in {*self._values(name, row)}:
                    self._indexes[name][value].append(row)
        return self._indexes[name]

    @cached_property
    def _indexes(self) -> dict[str, dict[str, list[int]]]:
        return {}

    @cached_property
    def tells_rows_apart(self) -> bool:
        """False where there are no features, or only a few categories."""
        n = self._data.X.shape[0]
        rows = range(0, n, n // 200 + 1)
        return bool(self._chosen) and 2 * len({*map(self.of, rows)}) > len(rows)

    def _values(self, name: str, row: int) -> list[str]:
        if name == _ANY:
            columns = [*self._features.values()][:_MOST_COLUMNS]
            return [short_hash(_plain(values[row]), 5) for values in columns]
        if name == self._whole_name:
            numbers, others = self._whole
            texts = [_plain(values[row]) for values in others]
            rounded = ("%.4g," * numbers.shape[1]) % tuple(numbers[row].tolist())
            return [short_hash(rounded + ",".join(texts), 8)]
        return [short_hash(_plain(values[row]), 5) for values in self._columns.get(name, ())]

    @cached_property
    def _features(self) -> dict[str, Any]:
        """The named features and contents; or else a few columns of the embeddings."""
        data = self._data
        frame = (
            pd.DataFrame() if sparse.issparse(data.X) else pd.DataFrame(flat(data.X), copy=False)
        )
        named = [n for n in frame if isinstance(n, str) and not block_of(n)]
        columns = {n: frame[n].to_numpy() for n in named if not n.startswith("embedding ")}
        columns |= {name: values for name, (_, values) in data.context.items()}
        for name, (_, paths) in self._paths.items():
            columns[name] = [path and PurePath(path).name for path in paths]
        columns.pop(data.id_name, None)
        if columns or not frame.shape[1]:
            return {_NAMED + name: values for name, values in columns.items()}
        places = {frame.shape[1] // 3, frame.shape[1] // 2, frame.shape[1] - 1}
        return {f"{_EMBEDDED}{place}": frame.iloc[:, place].to_numpy() for place in places}

    @cached_property
    def _has_named(self) -> bool:
        return any(name.startswith(_NAMED) for name in self._features)

    @cached_property
    def _columns(self) -> dict[str, list[Any]]:
        """By the start of their marks. One that is no longer a feature can still be compared."""
        others = {_NAMED + name: values for name, values in self._data.columns.items()}
        found = defaultdict(list)
        for name, values in (*self._features.items(), *others.items()):
            found[name[0] + short_hash(name[1:], 3)].append(values)
        return found

    @cached_property
    def _whole_name(self) -> str:
        return _WHOLE + short_hash("|".join(sorted(self._features)), 3)

    @cached_property
    def _whole(self) -> tuple[Any, list[Any]]:
        """The numbers as one matrix, which is quicker to write out; and the other columns."""
        columns = [self._features[name] for name in sorted(self._features)[:_MOST_COLUMNS]]
        numeric = [getattr(each, "dtype", np.dtype(object)).kind in "fiu" for each in columns]
        numbers = np.empty((self._data.X.shape[0], sum(numeric)))
        for place, values in enumerate(
            c for c, is_so in zip(columns, numeric, strict=True) if is_so
        ):
            numbers[:, place] = values
        return numbers, [c for c, is_so in zip(columns, numeric, strict=True) if not is_so]

    @cached_property
    def _chosen(self) -> list[str]:
        """The three columns that tell rows apart best; and the whole, if there is more."""
        some = [*self._features.items()][:200]
        variety = {name: len({*map(_plain, values[:200])}) for name, values in some}
        best = sorted(variety, key=lambda name: (-variety[name], name))[:3]
        whole = [self._whole_name] if len(self._features) > len(best) else []
        return [name[0] + short_hash(name[1:], 3) for name in best] + whole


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
            return marks[0][_NAME:] in self._spellings(np.flatnonzero(sets.mask[row]).tolist())
        by_voter = {
            "v" + short_hash(str(sets.voters[ballots.voter[ballot]]), 3): self._spellings([named])
            for ballot in ballots.counts.indices[slice(*ballots.counts.indptr[row : row + 2])]
            if (named := self._named_by[ballot]) >= 0
        }
        anyone = set().union(*by_voter.values())
        return all(mark[_NAME:] in by_voter.get(mark[:_NAME], anyone) for mark in marks)

    def _spellings(self, classes: list[int]) -> set[str]:
        old_name = {new: old for old, new in self.renamed.items()}
        names = [self._names[each] for each in classes]
        ways = [names, [old_name.get(name, name) for name in names]]
        ways += [[*map(case, names)] for case in (str.lower, str.upper, str.capitalize)]
        return {short_hash("|".join(sorted(way)), 4) for way in ways}


def _token(name: str) -> str:
    return short_hash(name.casefold(), 3)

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
from functools import lru_cache
from typing import NamedTuple, Self

NAMED, EMBEDDED, WHOLE = "f", "e", "w"
NAME_LENGTH = 4  # The length of a mark's letter and name.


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
            tuple(mark for mark in marks if mark[0] in (NAMED, EMBEDDED, WHOLE)),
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
        return [mark[NAME_LENGTH:] for mark in self.old_labels]

    @property
    def is_of_embeddings(self) -> bool:
        return any(mark[0] == EMBEDDED for mark in self.content)

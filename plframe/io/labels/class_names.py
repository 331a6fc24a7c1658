"""Warnings about class names that were read literally but may have been meant otherwise."""

import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import islice, product

from plframe.errors import Finding
from plframe.io.labels.replies import ReplyReader
from plframe.io.tables import tidy

_NO_ANSWER = ("na", "n/a", "nan", "null", "?", "-", "unknown", "#n/a")


def doubts(classes: list[str], encoding_is_guessed: bool) -> Iterator[Finding]:
    """At most one warning of each kind."""
    if blanks := [name for name in classes if name.lower() in _NO_ANSWER]:
        wording = "{names:*} is read as a class. If it means no answer, name it in --blank."
        yield Finding("blank-class", wording, names=blanks)
    for check in (
        _replies,
        _negations,
        _joined,
        _coarse,
        _twins,
        _garbled,
        *([_foreign] if encoding_is_guessed else []),
    ):
        yield from islice(check(dict.fromkeys(classes)), 1)


def _replies(classes: Collection[str]) -> Iterator[Finding]:
    wording = (
        "{name!r} is read as a class. If it is a model's reply, list the --classes: a reply then "
        "counts only if it plainly gives one."
    )
    short = [name for name in classes if len(name.split()) <= 2][:100]
    reader = ReplyReader(short) if short else None
    for name in classes:
        is_refusal = re.match(r"(I|I['’]m|Sorry,?|As an AI,?) \w+.* \w", name)
        if is_refusal or (reader and name not in short and reader.class_in(name)):
            yield Finding("wordy-class", wording, name=name[:80])


def _negations(classes: Collection[str]) -> Iterator[Finding]:
    wording = (
        "{name!r} is read as a class of its own. If it rules a class out, pass --negation {mark!r}."
    )
    for name, prefix in product(classes, ("not ", "Not ", "!", "~")):
        if name.startswith(prefix) and name[len(prefix) :] in classes:
            yield Finding("negated-class", wording, name=name, mark=prefix.strip())


def _joined(classes: Collection[str]) -> Iterator[Finding]:
    wording = "{name!r} is read as one class. If not, pass --label-separator {mark!r}."
    for name, mark in product(classes, ("\n", ";", ",", "#", "/", " or ", "+", "&", " ")):
        # Some marks are common inside one name, and count only if every part is a class.
        test = any if mark in "\n;,#" else all
        if mark in name.strip(mark) and test(tidy(part) in classes for part in name.split(mark)):
            word = {"\n": "newline", " ": "space"}.get(mark, mark)
            yield Finding("joined-class", wording, name=name, mark=word)


def _coarse(classes: Collection[str]) -> Iterator[Finding]:
    """As field guides write them: `duck sp.`, `Greater/Lesser Scaup`, and `Parus` by `Parus
    major`."""
    names = []
    genera = {
        found[1]
        for name in classes
        if (found := re.match(r"([A-Z][a-z]+) [a-z-]+($| [a-z])", name))
    }
    for name in classes:
        first, slash, rest = name.partition("/")
        shared = (
            slash
            and " " in rest
            and (rest in classes or f"{first} {rest.partition(' ')[2]}" in classes)
        )
        if shared or name in genera or re.search(r"\w spp?\.(\s*\(.*\))?$", name):
            names.append(name)
    if names:
        wording = "Read as classes: {names:*5}. If they stand for several, give a --taxonomy."
        yield Finding("coarse-class", wording, names=names)


def _foreign(classes: Collection[str]) -> Iterator[Finding]:
    """Western words have an accent here and there, but no run of them, and no signs inside."""
    wording = (
        "Read as Windows-1252, a class is named {name!r}. If that is garbled, give the file's "
        "--encoding, such as cp1251 for Cyrillic."
    )
    for name in classes:
        if re.search(
            r"[^\x00-\x7f]{3}|^[^\x00-\x7f]{2}$|[a-z][¹³¾¿¼¥£±¶]|[¹³¾¼][a-z]|[a-z]\w*[¿¡]", name
        ):
            yield Finding("foreign-class", wording, name=name)


def _twins(classes: Collection[str]) -> Iterator[Finding]:
    wording = "{first!r} and {name!r} are read as two classes. If not, spell them alike."
    seen: dict[str | float, str] = {}
    for name in classes:
        key: str | float = " ".join(name.split())
        with suppress(ValueError):
            key = float({"true": "1", "false": "0"}.get(name.lower(), name))
        if seen.setdefault(key, name) != name:
            yield Finding("twin-classes", wording, first=seen[key], name=name)


def _garbled(classes: Collection[str]) -> Iterator[Finding]:
    wording = "{name!r} looks like {meant!r} garbled: the file mixes UTF-8 with another encoding."
    for name in classes:
        with suppress(UnicodeError):
            if (meant := name.encode("cp1252").decode()) != name:
                yield Finding("garbled-class", wording, name=name, meant=meant)

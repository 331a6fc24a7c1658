"""Warnings about class names that were read literally but may have been meant otherwise."""

from collections.abc import Iterator
from contextlib import suppress

from plframe.errors import listing
from plframe.io.table import tidy

_NO_ANSWER = ("na", "n/a", "nan", "null", "?", "-", "unknown", "#n/a", "#ref!", "#value!")


def doubts(classes: list[str]) -> Iterator[str]:
    """At most one warning of each kind."""
    known = set(classes)
    if blanks := [name for name in classes if name.lower() in _NO_ANSWER]:
        yield f"{listing(blanks)} is read as a class. If it means no answer, name it in --blank."
    for found in (_negations(classes, known), _joined(classes, known), _twins(classes)):
        if message := next(found, None):
            yield message


def _negations(classes: list[str], known: set[str]) -> Iterator[str]:
    for name in classes:
        for prefix in ("not ", "Not ", "!", "~"):
            if name.startswith(prefix) and name[len(prefix) :] in known:
                hint = f"If it rules a class out, pass --negation {prefix.strip()!r}."
                yield f"{name!r} is read as a class of its own. {hint}"


def _joined(classes: list[str], known: set[str]) -> Iterator[str]:
    for name in classes:
        for mark in ("\n", ";", ",", "/", " or ", "+", "&", " "):
            # Some marks are common inside one name, and count only if every part is a class.
            test = any if mark in "\n;," else all
            if mark in name and test(tidy(part) in known for part in name.split(mark)):
                word = {"\n": "newline", " ": "space"}.get(mark, repr(mark))
                yield f"{name!r} is read as one class. If not, pass --label-separator {word}."


def _twins(classes: list[str]) -> Iterator[str]:
    seen: dict[str | float, str] = {}
    for name in classes:
        key: str | float = " ".join(name.split())
        with suppress(ValueError):
            key = float(name)
        if seen.setdefault(key, name) != name:
            yield f"{seen[key]!r} and {name!r} are read as two classes. If not, spell them alike."

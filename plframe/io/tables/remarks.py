"""Columns in which voters explain themselves. As features, they would give the votes away."""

import re

from plframe.arrays import IntArray
from plframe.data import Role
from plframe.data.blocks import is_prose
from plframe.io.tables.numbers import read_column
from plframe.io.tables.table import Table, name_key, tidy

_REASON = "remark|reason|reasoning|rationale|explanation|justification|evidence|thinking|thought"
_REASONS = re.compile(rf"({_REASON}|why|raw(response|output|reply))s?\d*$")
_COMMENTS = re.compile(r"(comment|note|feedback)s?\d*$")  # These may also be what was labelled.
_ANYWHERE = re.compile(rf"(?<![a-z])({_REASON}|comment|note)s?(?![a-z])")
_MEASURES = re.compile(r"latency|tokens$|^(cost|costusd|timestamp|createdat|annotatedat)$")


def named_like_reasons(name: str) -> bool:
    return bool(_REASONS.search(name_key(name)))


def named_like_remarks(name: str) -> bool:
    return named_like_reasons(name) or bool(_COMMENTS.search(name_key(name)))


def may_describe_vote(name: str) -> bool:
    """By its name: as `reason_gpt`, `Notes (optional)` and `latency_ms` may."""
    is_measure = bool(_MEASURES.search(name_key(name)))
    return is_measure or named_like_remarks(name) or bool(_ANYWHERE.search(name.lower()))


def is_same_within(table: Table, name: str, items: IntArray, first: IntArray) -> bool:
    """Whether each row repeats what its item's first row has."""
    codes = table.codes(name)[0]
    return bool((codes == codes[first][items]).all())


def leave_out_remarks(
    table: Table, roles: dict[str, Role], items: IntArray, first: IntArray
) -> None:
    """In a table of votes, give them a role, so that they become no features."""
    free = [name for name in table.columns if name not in roles]
    voters = [name_key(name) for name, role in roles.items() if role == Role.ANNOTATOR]
    others = [name for name in free if not may_describe_vote(name)]
    for name in filter(may_describe_vote, free):
        if len(first) < len(table):
            describes_item = is_same_within(table, name, items, first)
        elif named_like_reasons(name) or any(len(v) > 2 and v in name_key(name) for v in voters):
            describes_item = False
        else:
            is_text = Role.TEXT not in roles.values() and _is_only_text(table, name, others)
            reading = read_column(table, name)
            describes_item = is_text or (reading.is_numeric and any(table.text(name)))
        if not describes_item:
            roles[name] = Role.REMARKS
            wording = (
                "The column {column!r} is about the votes, so it is not a feature. If it describes "
                "the item, name it in --text or --features."
            )
            table.note("remarks", wording, column=name)


def _is_only_text(table: Table, name: str, others: list[str]) -> bool:
    cells = table.text(name)
    is_filled = sum(bool(tidy(cell)) for cell in cells) >= 0.9 * len(cells)
    return is_filled and is_prose(cells) and not any(is_prose(table.text(n)) for n in others)

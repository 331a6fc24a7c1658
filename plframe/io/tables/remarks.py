"""Columns in which voters explain themselves. As features, they would give the votes away."""

import re

from plframe.arrays import IntArray
from plframe.data import Role
from plframe.data.blocks import is_prose
from plframe.io.tables.table import Table, name_key, tidy

_REASONS = re.compile(
    r"(remarks?|reasons?|reasoning|rationale|explanation|justification|thinking|thoughts?|why)\d*$"
)
_COMMENTS = re.compile(r"(comments?|notes?|feedback)\d*$")  # These may also be what was labelled.


def named_like_reasons(name: str) -> bool:
    return bool(_REASONS.search(name_key(name)))


def named_like_remarks(name: str) -> bool:
    return named_like_reasons(name) or bool(_COMMENTS.search(name_key(name)))


def is_same_within(table: Table, name: str, items: IntArray, first: IntArray) -> bool:
    """Whether each row repeats what its item's first row has."""
    codes = table.codes(name)[0]
    return bool((codes == codes[first][items]).all())


def leave_out_remarks(
    table: Table, roles: dict[str, Role], items: IntArray, first: IntArray
) -> None:
    """In a table of votes, give them a role, so that they become no features."""
    free = [name for name in table.columns if name not in roles]
    for name in filter(named_like_remarks, free):
        others = [other for other in free if not named_like_remarks(other)]
        if len(first) < len(table):
            describes_item = is_same_within(table, name, items, first)
        else:
            describes_item = Role.TEXT not in roles.values() and _is_only_text(table, name, others)
        if named_like_reasons(name) or not describes_item:
            roles[name] = Role.REMARKS
            wording = (
                "The column {column!r} holds remarks on the votes, so it is not a feature. If it "
                "describes the item, name it in --text."
            )
            table.note("remarks", wording, column=name)


def _is_only_text(table: Table, name: str, others: list[str]) -> bool:
    cells = table.text(name)
    is_filled = sum(bool(tidy(cell)) for cell in cells) >= 0.9 * len(cells)
    return is_filled and is_prose(cells) and not any(is_prose(table.text(n)) for n in others)

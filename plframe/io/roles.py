"""Which of a table's columns are labels and ids. The rest may be features."""

import re
from dataclasses import dataclass, field

import numpy as np

from plframe.errors import InputError, listing, warn
from plframe.io.options import LAYOUTS, ReadOptions
from plframe.io.table import CANDIDATE_NAMES, LABEL_NAMES, TRUTH_NAMES, UNNAMED, Table, name_key

_ID_NAME = re.compile(
    rf"(?i:(.*[\s_.-])?(id|uuid|guid)|id[\s_.-].*|index|idx|row|row[\s_]?(no|number|names?)|#"
    rf"|file[\s_]?(name)?|{UNNAMED} \d+)|.*[a-z]I[dD]"
)
_VOTER_NAMES = ("annotator", "worker", "rater", "labeler", "labeller", "user", "judge", "coder")


@dataclass
class Roles:
    label_cells: list[str] = field(default_factory=list)
    class_columns: dict[str, str] = field(default_factory=dict)
    exclusions: str | None = None
    truth: str | None = None
    id: str | None = None
    groups: str | None = None
    of: dict[str, str] = field(default_factory=dict)
    """Each column that has a role so far, and the role in words."""

    def claim(self, column: str, role: str) -> str:
        if self.of.setdefault(column, role) != role:
            raise InputError(f"The column {column!r} cannot be both {self.of[column]} and {role}.")
        return column


def named_like_id(name: str) -> bool:
    return bool(_ID_NAME.fullmatch(name))


def stated_roles(table: Table, options: ReadOptions) -> Roles:
    """The roles that the user gave."""
    roles = Roles()
    if options.item and options.id and table.find(options.item) != table.find(options.id):
        raise InputError("In long format the --item column is the id. Leave out --id.")
    if name := options.item or options.id:
        roles.id = roles.claim(table.find(name), "id")
    if options.candidates:
        roles.label_cells = [roles.claim(table.find(options.candidates), "candidates")]
    if options.truth:
        roles.truth = roles.claim(table.find(options.truth), "true label")
    if options.exclusions:
        roles.exclusions = roles.claim(table.find(options.exclusions), "exclusions")
    if options.groups:
        roles.groups = table.find(options.groups)
        roles.of.setdefault(roles.groups, "groups")
    for column in table.find_all(options.annotators):
        roles.label_cells.append(roles.claim(column, "annotator"))
    for column, name in table.find_all(options.indicators or options.votes).items():
        roles.class_columns[roles.claim(column, "votes" if options.votes else "indicator")] = name
    for column in table.find_all(options.ignore):
        roles.claim(column, "ignored")
    for column in table.find_all(options.features):
        if column not in roles.of or not any("*" in pattern for pattern in options.features):
            roles.claim(column, "feature")
    return roles


def guess_labels(table: Table, roles: Roles, options: ReadOptions, truth_only: bool) -> None:
    """Give the label roles that the user left open to columns with the usual names."""

    def free(names: tuple[str, ...]) -> list[str]:
        return [c for c in table.columns if c not in roles.of and name_key(c) in names]

    def labels() -> list[str]:
        """Beside a `label`, or full of decimals, a `y` is a coordinate."""
        found = free(LABEL_NAMES)
        others = [column for column in found if name_key(column) != "y"]
        return others or [column for column in found if not _has_decimals(table, column)]

    def only(found: list[str], what: str, flag: str) -> str:
        if len(found) != 1:
            reason = f"{listing(found)} could each be it" if found else "none has a usual name"
            raise InputError(
                f"{table.source}: which column holds the {what}? {reason.capitalize()}. Name it "
                f"with {flag}. The columns are {listing(table.columns, 30)}."
            )
        table.notes.append(f"The {what} are in the column {found[0]!r}.")
        return found[0]

    if not roles.truth and (found := free(TRUTH_NAMES) or truth_only * labels()):
        roles.truth = roles.claim(only(found, "true labels", "--truth"), "true label")
    if not any(getattr(options, layout) for layout in LAYOUTS):
        found = free(CANDIDATE_NAMES) or labels()
        if found or not (roles.exclusions or roles.truth):
            flags = "--truth" if truth_only else "--candidates, --indicators or --annotators"
            column = only(found, "true labels" if truth_only else "candidate labels", flags)
            roles.label_cells = [roles.claim(column, "candidates")]
    has_x = any(name_key(column) == "x" for column in table.columns)
    for column in free(LABEL_NAMES + TRUTH_NAMES + CANDIDATE_NAMES):
        if name_key(column) != "y" or not (has_x or _has_decimals(table, column)):
            roles.claim(column, "left out: named like a label")
            warn(
                f"The column {column!r} is named like a label, so it is not a feature. "
                "Name it in --truth to score against it, or in --features to use it."
            )
    for column in free((*_VOTER_NAMES, *(name + "id" for name in _VOTER_NAMES), "leadtime")):
        roles.claim(column, "left out: describes the vote")
        table.notes.append(f"The column {column!r} describes the vote, so it is not a feature.")


def _has_decimals(table: Table, column: str) -> bool:
    cells = set(table.text(column)[:100])
    return sum(bool(re.fullmatch(r"\s*-?\d+\.\d*[1-9]\d*", c)) for c in cells) > len(cells) / 2


def item_numbers(table: Table, column: str | None) -> tuple[np.ndarray, np.ndarray]:
    """Each row's item, numbered by first appearance, and each item's first row."""
    if column is None:
        return np.arange(len(table)), np.arange(len(table))
    numbers: dict[str, int] = {}
    cells = [cell.strip() for cell in table.text(column)]
    if "" in cells:
        raise InputError(f"{table.where(cells.index(''), column)} is empty: which item is it?")
    items = np.array([numbers.setdefault(cell, len(numbers)) for cell in cells])
    return items, np.unique(items, return_index=True)[1]

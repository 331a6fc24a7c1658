"""Which of a table's columns are labels and ids. The rest may be features."""

import re
from dataclasses import dataclass, field

import numpy as np

from plframe.data import Role, Schema
from plframe.errors import InputError, listing, warn
from plframe.io.tables.table import (
    CANDIDATE_NAMES,
    LABEL_NAMES,
    LABELLED_NAMES,
    TRUTH_NAMES,
    UNNAMED,
    Table,
    name_key,
)
from plframe.options import LAYOUTS, ReadOptions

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
    voter: str | None = None
    of: dict[str, Role] = field(default_factory=dict)
    """Each column that has a role so far."""
    expected: dict[str, tuple[str, str]] = field(default_factory=dict)
    """The columns that a model needs, each with its name and role in the model's schema."""

    def claim(self, column: str, role: Role) -> str:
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
        roles.id = roles.claim(table.find(name), Role.ID)
    if options.candidates:
        roles.label_cells = [roles.claim(table.find(options.candidates), Role.CANDIDATES)]
    if options.truth:
        roles.truth = roles.claim(table.find(options.truth), Role.TRUTH)
    if options.exclusions:
        roles.exclusions = roles.claim(table.find(options.exclusions), Role.EXCLUSIONS)
    if options.groups:
        roles.groups = table.find(options.groups)
        roles.of.setdefault(roles.groups, Role.GROUPS)
    for column in table.find_all(options.annotators):
        roles.label_cells.append(roles.claim(column, Role.ANNOTATOR))
    for column, name in table.find_all(options.indicators or options.votes).items():
        roles.claim(column, Role.VOTES if options.votes else Role.INDICATOR)
        roles.class_columns[column] = name
    for column in table.find_all(options.ignore):
        roles.claim(column, Role.IGNORED)
    for column in table.find_all(options.features):
        if column not in roles.of or not any("*" in pattern for pattern in options.features):
            roles.claim(column, Role.FEATURE)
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
        table.note("labels", "The {what} are in the column {column!r}.", what=what, column=found[0])
        return found[0]

    if not roles.truth and (found := free(TRUTH_NAMES) or truth_only * labels()):
        roles.truth = roles.claim(only(found, "true labels", "--truth"), Role.TRUTH)
    if not any(getattr(options, layout) for layout in LAYOUTS):
        found = free(CANDIDATE_NAMES) or labels()
        if found or not (roles.exclusions or roles.truth):
            flags = "--truth" if truth_only else "--candidates, --indicators or --annotators"
            column = only(found, "true labels" if truth_only else "candidate labels", flags)
            roles.label_cells = [roles.claim(column, Role.CANDIDATES)]
    has_x = any(name_key(column) == "x" for column in table.columns)
    for column in free(LABELLED_NAMES + TRUTH_NAMES):
        if name_key(column) != "y" or not (has_x or _has_decimals(table, column)):
            roles.claim(column, Role.LIKE_LABEL)
            wording = (
                "The column {column!r} is named like a label, so it is not a feature. "
                "Name it in --truth to score against it, or in --features to use it."
            )
            warn("spare-label", wording, column=column)
    voters = free((*_VOTER_NAMES, *(name + "id" for name in _VOTER_NAMES)))
    roles.voter = voters[0] if voters and options.item else None
    for column in voters + free(("leadtime",)):
        roles.claim(column, Role.OF_VOTE)
        wording = "The column {column!r} describes the vote, so it is not a feature."
        table.note("of-vote", wording, column=column)


def expect_features(table: Table, roles: Roles, schema: Schema, options: ReadOptions) -> Roles:
    """Give new rows' columns the roles that they had in training. Labels among them are unused."""
    found = {name: table.lookup(name) for name in schema.features}
    if missing := [name for name, column in found.items() if column is None]:
        raise InputError(
            f"{table.source} lacks columns that the model needs: {listing(missing)}. "
            f"It has {listing(table.columns)}."
        )
    roles.expected = {c: (name, schema.features[name]) for name, c in found.items() if c}
    if len(roles.expected) < len(found):
        raise InputError(f"{table.source} has one column for two of the model's {listing(found)}.")
    roles.of = dict.fromkeys(roles.expected, Role.FEATURE) | roles.of
    if not roles.id and schema.id and (known := table.lookup(schema.id)) and known not in roles.of:
        roles.id = roles.claim(known, Role.ID)
    complete = roles.id and (found or options.embeddings)
    for column in table.columns:
        if complete or name_key(column) in LABELLED_NAMES + TRUTH_NAMES:
            roles.of.setdefault(column, Role.UNUSED)
    return Roles(id=roles.id, of=roles.of, expected=roles.expected)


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

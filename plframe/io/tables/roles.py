"""Which of a table's columns are labels and ids. The rest may be features."""

import re
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from plframe.arrays import IntArray
from plframe.data import MEDIA, Role, Schema
from plframe.data.ids import number_ids
from plframe.data.votes import VOTER_NAMES
from plframe.errors import InputError, listing, warn
from plframe.io.tables.remarks import named_like_remarks
from plframe.io.tables.table import (
    CANDIDATE_NAMES,
    LABEL_NAMES,
    LABELLED_NAMES,
    TRUTH_NAMES,
    UNNAMED,
    Table,
    first_rows,
    name_key,
)
from plframe.options import LAYOUTS, ReadOptions

_ID_NAME = re.compile(
    rf"(?i:(.*[\s_.-])?(id|uuid|guid)|id[\s_.-].*|index|idx|row|row[\s_]?(no|number|names?)|#"
    rf"|file[\s_]?(name)?|{UNNAMED} \d+)|.*[a-z]I[dD]"
)
_ROUNDED = re.compile(r"\d([.,]\d{1,6})?[eE]\+\d\d")
# These are never features. In long format, the rest of `VOTER_NAMES` can name the voter too.
SURE_VOTERS = ("annotator", "worker", "rater", "labeler", "labeller")
_PEOPLE = (*SURE_VOTERS, "user", "judge", "coder")
_OF_VOTE = (*_PEOPLE, *(name + "id" for name in _PEOPLE), "leadtime")
VOTER_COLUMNS = tuple(
    name + end
    for name in dict.fromkeys((*_PEOPLE, *VOTER_NAMES, "llm", "model"))
    for end in ("", "id", "name")
)
PROBABILITY_NAMES = (
    "probability",
    "prob",
    "proba",
    "confidence",
    "conf",
    "logprob",
    "logprobability",
    "certainty",
)


@dataclass
class Roles:
    label_cells: list[str] = field(default_factory=list)
    class_columns: dict[str, str] = field(default_factory=dict)
    exclusions: str | None = None
    truth: str | None = None
    id: str | None = None
    groups: str | None = None
    voter: str | None = None
    probability: str | None = None
    kept: list[str] = field(default_factory=list)
    of_votes: set[str] = field(default_factory=set)
    """In long format, the columns that are not known to be alike in all of an item's rows."""
    of: dict[str, Role] = field(default_factory=dict)
    """Each column that has a role so far."""
    expected: dict[str, tuple[str, str]] = field(default_factory=dict)
    """The columns that a model needs, each with its name and role in the model's schema."""
    encoded: dict[str, Role] = field(default_factory=dict)
    """The columns of text and of pictures."""
    elsewhere: dict[str, Role] = field(default_factory=dict)
    """The roles in the file of labels, if this is the table that it was joined to."""

    def free(self, table: Table, names: tuple[str, ...]) -> list[str]:
        """The columns with one of these names and no role yet."""
        return [c for c in table.columns if c not in self.of and name_key(c) in names]

    def claim(self, column: str, role: Role) -> str:
        if self.of.setdefault(column, role) != role:
            raise InputError(f"The column {column!r} cannot be both {self.of[column]} and {role}.")
        return column


def named_like_id(name: str) -> bool:
    return bool(_ID_NAME.fullmatch(name))


def stated_roles(table: Table, options: ReadOptions) -> Roles:
    """The roles that the user gave."""
    roles = Roles(kept=[*table.find_all(options.keep)])
    if options.item and options.id and table.find(options.item) != table.find(options.id):
        raise InputError("In long format the --item column is the id. Leave out --id.")
    if name := options.item or options.id:
        roles.id = roles.claim(table.find(name), Role.ID)
    if options.voter:
        roles.voter = roles.claim(table.find(options.voter), Role.VOTER)
    if options.probability:
        roles.probability = roles.claim(table.find(options.probability), Role.PROBABILITY)
    if options.candidates:
        roles.label_cells = [roles.claim(table.find(options.candidates), Role.CANDIDATES)]
    if options.truth:
        roles.truth = roles.claim(table.find(options.truth), Role.TRUTH)
    if options.exclusions:
        roles.exclusions = roles.claim(table.find(options.exclusions), Role.EXCLUSIONS)
    if options.groups:
        roles.groups = table.find(options.groups)
        roles.of.setdefault(roles.groups, Role.GROUPS)
    for name in filter(None, (options.start, options.end)):
        roles.claim(table.find(name), Role.STRETCH)
    if options.fold and options.fold.isdecimal() and not table.lookup(options.fold):
        raise InputError(
            "--fold names a column. "
            f"For {options.fold} folds, compose takes --folds {options.fold}."
        )
    if options.fold:
        roles.claim(table.find(options.fold), Role.FOLD)
    for column in table.find_all(options.annotators):
        # `model_*` also finds `model_1_reason`.
        if not named_like_remarks(column) or column in ",".join(options.annotators).split(","):
            roles.label_cells.append(roles.claim(column, Role.ANNOTATOR))
    for column, name in table.find_all(options.indicators or options.votes).items():
        roles.claim(column, Role.VOTES if options.votes else Role.INDICATOR)
        roles.class_columns[column] = name
    for column in table.find_all(options.ignore):
        roles.claim(column, Role.IGNORED)
    for medium in MEDIA.values():
        for column in table.find_all(getattr(options, medium.name)):
            roles.encoded[column] = role = medium.role
            if column == roles.groups:  # A recording's path may well name its group,
                roles.of[column] = role
            elif column != roles.id:  # and a picture's its row.
                roles.claim(column, role)
    for column in (each for each in table.find_all(options.features) if each not in roles.encoded):
        if column not in roles.of or not any("*" in pattern for pattern in options.features):
            roles.claim(column, Role.FEATURE)
    for column in table.bookkeeping or ():
        roles.of.setdefault(column, Role.BOOKKEEPING)
    return roles


def guess_labels(
    table: Table, roles: Roles, options: ReadOptions, truth_only: bool, optional: bool = False
) -> None:
    """Give the label roles that the user left open to columns with the usual names."""

    free = partial(roles.free, table)

    def labels() -> list[str]:
        """Beside a `label`, or full of decimals, a `y` is a coordinate."""
        found = free(LABEL_NAMES)
        others = [column for column in found if name_key(column) != "y"]
        return others or [column for column in found if not _has_decimals(table, column)]

    def only(found: list[str], what: str, flag: str) -> str:
        if not found and table.unit == "file":
            raise InputError(
                f"{table.source} has no subfolder for each class. If a table has its labels, give "
                "that table. If there are none yet, start with `plframe review` and --classes."
            )
        if len(found) != 1:
            reason = f"{listing(found)} could each be it" if found else "none has a usual name"
            message = (
                f"{table.source}: which column holds the {what}? {reason.capitalize()}. Name it "
                f"with {flag}. The columns are {listing(table.columns, 30)}."
            )
            if not found and flag != "--truth":
                message += " If there are no labels yet, start with `plframe review`."
            raise InputError(message)
        table.note("labels", "The {what} are in the column {column!r}.", what=what, column=found[0])
        return found[0]

    if not roles.truth and (found := free(TRUTH_NAMES) or truth_only * labels()):
        roles.truth = roles.claim(only(found, "true labels", "--truth"), Role.TRUTH)
    if not any(getattr(options, layout) for layout in LAYOUTS):
        found = free(CANDIDATE_NAMES) or labels()
        if found or not (roles.exclusions or roles.truth or optional or options.classes):
            flags = "--truth" if truth_only else "--candidates, --indicators or --annotators"
            column = only(found, "true labels" if truth_only else "candidate labels", flags)
            roles.label_cells = [roles.claim(column, Role.CANDIDATES)]
    if options.item and not (roles.voter or options.annotators or options.votes):
        roles.voter = _voter(table, free(VOTER_COLUMNS), table.find(options.item))
    if roles.voter:
        roles.claim(roles.voter, Role.VOTER)
    for column in free(PROBABILITY_NAMES) if options.item else ():
        roles.claim(column, Role.OF_VOTE)
        wording = (
            "The column {column!r} is not used. If it says how sure each voter was, pass "
            "--probability {column}."
        )
        if not roles.probability:
            table.note("like-probability", wording, column=column)
    if not table.matrix:
        leave_out_labels(table, roles)


def _voter(table: Table, found: list[str], item: str) -> str | None:
    def describes_item(column: str) -> bool:
        """A `user` may have written a text, and a `performer` sung a song: all its rows agree."""
        items, who = table.codes(item)[0], table.codes(column)[0]
        first = np.unique(items, return_index=True)[1]
        return len(first) < len(items) and bool((who == who[first][items]).all())

    found = [c for c in found if name_key(c).startswith(SURE_VOTERS) or not describes_item(c)]
    found.sort(key=lambda column: not name_key(column).startswith(SURE_VOTERS))
    # As `worker_id` beside `worker_name` do, several may well agree.
    if any((table.codes(found[0])[0] != table.codes(other)[0]).any() for other in found[1:]):
        wording = "{columns:*} could each be the voter. Taking the first; --voter names another."
        warn("which-voter", wording, columns=found)
    if found:
        table.note("voter", "The voters are in the column {column!r}.", column=found[0])
    else:
        table.note("no-voter", "No column names the voter, so all count alike. --voter names one.")
    return found[0] if found else None


def leave_out_labels(table: Table, roles: Roles) -> None:
    """Keep what is named like a label or a voter from becoming a feature."""
    free = partial(roles.free, table)
    has_x = any(name_key(column) == "x" for column in table.columns)
    for column in free(LABELLED_NAMES + TRUTH_NAMES):
        if name_key(column) != "y" or not (has_x or _has_decimals(table, column)):
            roles.claim(column, Role.LIKE_LABEL)
            wording = (
                "The column {column!r} is named like a label, so it is not a feature. "
                "Name it in --truth to score against it, or in --features to use it."
            )
            warn("spare-label", wording, column=column)
    for column in free(_OF_VOTE):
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
    stated = {name: role for name, role in roles.of.items() if role != Role.BOOKKEEPING}
    roles.of |= dict.fromkeys(roles.expected, Role.FEATURE) | stated
    if (
        not roles.id
        and schema.id
        and (known := table.lookup(schema.id))
        and roles.of.get(known) in (None, Role.FEATURE)
    ):
        roles.id = known
        roles.of.setdefault(known, Role.ID)
    complete = roles.id and (found or options.embeddings)
    for column in table.columns:
        if complete or name_key(column) in LABELLED_NAMES + TRUTH_NAMES:
            roles.of.setdefault(column, Role.UNUSED)
    encoded = {c: Role(role) for c, (_, role) in roles.expected.items() if role in MEDIA}
    return Roles(
        id=roles.id,
        kept=roles.kept,
        elsewhere=roles.elsewhere,
        of=roles.of | encoded,
        expected=roles.expected,
        encoded=encoded,
    )


def _has_decimals(table: Table, column: str) -> bool:
    cells = set(table.text(column, slice(100)))
    return sum(bool(re.fullmatch(r"\s*-?\d+\.\d*[1-9]\d*", c)) for c in cells) > len(cells) / 2


def warn_of_rounded(table: Table, column: str, ids: list[str]) -> None:
    if rounded := next(filter(_ROUNDED.fullmatch, ids), None):
        wording = (
            "{file}, column {column!r} has ids such as {id!r}. A spreadsheet has rounded them, so "
            "different ones may now count as one. Export the file again, with that column as text."
        )
        warn("rounded-ids", wording, file=table.source, column=column, id=rounded)


def number_rows(
    table: Table, column: str | None, what: str, options: ReadOptions, voting: Any = True
) -> tuple[IntArray, IntArray]:
    """Each row's item or voter, numbered by first appearance, and the first row of each."""
    if column is None:
        return np.arange(len(table)), np.arange(len(table))
    codes, cells = table.codes(column)
    for place in (place for place, cell in enumerate(cells) if not cell.strip()):
        if what == "item":
            raise InputError(
                f"{table.where(np.argmax(codes == place), column)} is empty: which item is it?"
            )
        if not (unnamed := (codes == place) & voting).any():
            continue
        wording = "{place} is empty. Votes with no voter count as one unnamed voter's."
        warn("blank-voter", wording, place=table.where(np.argmax(unnamed), column))
    warn_of_rounded(table, column, cells)
    numbers = number_ids(codes, cells, what, options.case_sensitive)[0]
    return numbers, first_rows(numbers)

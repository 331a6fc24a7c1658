"""The last step of reading: a table with its roles, features and labels becomes a `Dataset`."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from plframe.arrays import LabelArray
from plframe.data import MEDIA, Dataset, Role, Schema
from plframe.errors import InputError, listing, warn
from plframe.io.labels.columns import read_truth
from plframe.io.side_files import read_descriptions
from plframe.io.tables import (
    Table,
    tidy,
)
from plframe.io.tables.contents import unused_content
from plframe.io.tables.roles import (
    Roles,
    warn_of_rounded,
)
from plframe.options import (
    LABEL_OPTIONS,
    LAYOUTS,
    ReadOptions,
)

_FEATURES = (Role.NUMERIC, Role.CATEGORICAL, *MEDIA)
_MOST_KEPT_CELLS = 2**22


def as_dataset(
    table: Table,
    roles: Roles,
    options: ReadOptions,
    X: Any,
    sets: Any,
    taxonomy: Any,
    spelt: list[str] | None,
    labelled: bool,
) -> Dataset:
    """`spelt` is the id column's text, if it has been read already."""
    if not X.shape[1] and not (sets and sets.ballots):
        found = listing(f"{column}: {role}" for column, role in roles.of.items())
        advice = "Add some, or give a .npy with --embeddings."
        if Role.OF_VOTE in roles.of.values():
            advice += " If the rows are votes, name their item with --item."
        raise InputError(f"{table.source} has no feature columns: {found}. {advice}")
    truth = read_truth(table, roles.truth, options, sets) if roles.truth else None
    groups, folds = _parts(table, roles.groups, "group"), _parts(table, options.fold, "fold")
    ids = _ids(table, roles, spelt, labelled)
    data = Dataset(
        X, sets, truth, table.source, ids, roles.id or "id", groups, taxonomy=taxonomy, folds=folds
    )
    used = {name: str(roles.of.get(name, Role.UNUSED)) for name in table.columns}
    large = len(table) * len(table.columns) > _MOST_KEPT_CELLS
    file = options.class_descriptions
    described = read_descriptions(Path(file), sets.classes) if file and sets else {}
    features = {k: role for k, role in (used | roles.encoded).items() if role in _FEATURES}
    matrix = (table.matrix.name, table.matrix.variables) if table.matrix else ()
    labels = {name: value for name in LABEL_OPTIONS if (value := getattr(options, name))}
    if len(roles.label_cells) == 1 and not (labels.keys() & LAYOUTS or options.group_labels):
        labels["candidates"] = roles.label_cells[0]
    stretch = [options.start, options.end] if options.start or options.end else []
    schema = Schema(roles.id, features, table.detected.get("decimal", "."), *matrix)
    schema = replace(schema, labels=labels, stretch=stretch)
    schema.attach(X)
    return replace(
        data,
        roles={k: str(v) for k, v in roles.elsewhere.items()} | used,
        schema=schema,
        batches=_batch_names(table),
        context=unused_content(table, roles.of, roles.id) if labelled else {},
        columns={
            name: values
            for name, values in table.columns.items()
            if name in roles.kept
            or not ((large and used[name] == Role.NUMERIC) or name in roles.of_votes)
        },
        kept=roles.kept,
        group_rule=options.group_rule,
        descriptions=None if options.no_class_names else described,
        findings=table.findings,
        index=None if table.index is None else table.index[table.lines - 1],
        label_separator=table.detected.get("label_separator"),
    )


def _parts(table: Table, column: str | None, what: str) -> Any:
    if column is None:
        return None
    column = table.find(column)
    cells = np.array([*map(tidy, table.text(column))])
    if (cells == "").any():
        raise InputError(f"{table.where(np.argmax(cells == ''), column)} has no {what}.")
    return cells


def _ids(table: Table, roles: Roles, spelt: list[str] | None, labelled: bool) -> Any:
    if not roles.id:
        if not table.batches and table.skips_rows():
            wording = "Empty rows are skipped, so results will not line up with the file."
            table.note("empty-rows", wording)
        return None
    ids = spelt or table.text(roles.id)
    warn_of_rounded(table, roles.id, ids)
    if labelled and (repeats := len(ids) - len(set(ids))):
        wording = (
            "The id column {column!r} repeats itself in {n:#row}. "
            "If rows with one id are votes on one item, name the column with --item."
        )
        warn("repeated-ids", wording, column=roles.id, n=repeats)
    return np.array(ids, dtype=object)


def _batch_names(table: Table) -> LabelArray | None:
    if not table.batches:
        return None
    names = np.array([each.source for each in table.batches.tables], object)
    return np.asarray(names[table.batches.of_rows()])

"""The way in for every data file."""

import sys
import tempfile
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from plframe.arrays import IntArray
from plframe.data import MEDIA, Dataset, Role, Schema, is_frame
from plframe.data.rows import LONE, flat
from plframe.errors import InputError, NoRows, counted, note, warn
from plframe.io.assembly import as_dataset
from plframe.io.batches import distinct_paths, stacked, with_file_in_ids, without_repeats
from plframe.io.blocks import Block
from plframe.io.contents import as_model_names_them, with_own_recording, with_recordings
from plframe.io.embeddings import EMBEDDING, with_embeddings, with_matrix
from plframe.io.folders.listing import check_parquet_folders
from plframe.io.formats.arrays import is_sparse_file, load_matrix
from plframe.io.formats.frames import table_in_memory
from plframe.io.formats.text import format_of
from plframe.io.joining import item_roles, match_items, split_options
from plframe.io.labels.columns import read_candidates
from plframe.io.labels.voting import Items
from plframe.io.matrices import read_matrices
from plframe.io.opening import opening
from plframe.io.readers import STANDARD_INPUT, chosen_reader, read_table, unpacked, with_assumed
from plframe.io.side_files import with_group_labels
from plframe.io.tables import (
    LABELLED_NAMES,
    Table,
    choose_features,
    expand_vectors,
    name_key,
    one_row_an_item,
    tidy,
)
from plframe.io.tables.echoes import leave_out_echoes
from plframe.io.tables.like_votes import with_item
from plframe.io.tables.remarks import leave_out_remarks
from plframe.io.tables.roles import (
    Roles,
    expect_features,
    guess_labels,
    number_rows,
    stated_roles,
)
from plframe.keywords import ReadKeywords, TableSource
from plframe.options import (
    LABEL_OPTIONS,
    LAYOUTS,
    InMemory,
    ReadOptions,
    is_in_memory,
    make_options,
    refuse_others,
)
from plframe.runtime import require_file

_MATRICES = (".mat", ".npz")
_FRAME = "the frame"


def read_data(path: TableSource, **options: Unpack[ReadKeywords]) -> Dataset:
    """Read features and labels from a table, a matrix file or a data frame.

    What was assumed is in the result's `notes`; what looks wrong is a warning; what is ambiguous
    is an `InputError`.

    Parameters
    ----------
    path : str or path, a list of them, or a data frame
        The file or folder. A file's suffix names its format. Several are batches of one data set.
        A pandas or Polars frame is read as its file would be, and pandas' index is kept.
    **options
        The fields of `ReadOptions`.

    Examples
    --------
    >>> _ = Path("pets.csv").write_text("id,mass,labels\\na,4.5,cat|dog\\nb,30,dog\\n")
    >>> data = read_data("pets.csv")
    >>> list(data.X), data.y.classes.tolist(), data.ids.tolist()
    (['mass'], ['cat', 'dog'], ['a', 'b'])
    """
    return read_file(path, make_options(options))


def read_features(
    path: TableSource, model: Any, *, use_labels: bool = False, **options: Unpack[ReadKeywords]
) -> Dataset:
    """Read the columns that a fitted model needs, by name and in any order, and any ids.

    Parameters
    ----------
    path : str or path, a list of them, or a data frame
        A table, a matrix file or a `.npy`; or "-" for a table on standard input.
    model : classifier
        It knows its columns, and how its training file was read.
    use_labels : bool
        Read the rows' own votes or candidates too, for `predict` with `use_labels`.
    **options
        The fields of `ReadOptions`.

    Examples
    --------
    >>> import pandas as pd
    >>> from plframe import PartialLabelClassifier
    >>> model = PartialLabelClassifier().fit(pd.DataFrame({"mass": [4.5, 30]}), ["cat", "dog"])
    >>> _ = Path("new.csv").write_text("note,mass\\nshy,5\\n")
    >>> read_features("new.csv", model).X.to_dict("list")
    {'mass': [5.0]}
    """
    names, schema = [*getattr(model, "feature_names_in_", ())], getattr(model, "schema_", Schema())
    chosen = make_options(options)
    if names == [LONE]:  # The model was fitted on a plain list.
        return _read_lone_column(path, chosen, schema, use_labels)
    named = [name for name in names if not (chosen.embeddings and name.startswith(EMBEDDING))]
    features = {name: schema.features.get(name, Role.FEATURE) for name in named}
    with _as_file(path) as file:
        data = read_file(file, chosen, replace(schema, features=features), use_labels=use_labels)
    if not (names and is_frame(data.X)):
        if (width := flat(data.X).shape[1]) != model.n_features_in_:
            raise InputError(
                f"{data.name} has {counted(width, 'feature')}, but the model was fitted "
                f"on {model.n_features_in_}."
            )
        if names or is_frame(data.X):
            wording = "Only one of {file} and the model has column names: matching by position."
            warn("by-position", wording, file=data.name)
    return data


def _read_lone_column(
    path: TableSource, options: ReadOptions, schema: Schema, use_labels: bool
) -> Dataset:
    role = schema.features[LONE]
    named = [column for medium in MEDIA.values() for column in getattr(options, medium.name)]
    name = [*named, *options.features, MEDIA[role].name][0]
    with _as_file(path) as file:
        data = read_file(
            file, options, replace(schema, features={name: role}), use_labels=use_labels
        )
    return replace(data, X=data.X.set_axis([LONE], axis=1))


@contextmanager
def _as_file(path: TableSource) -> Iterator[TableSource]:
    """`-` is standard input: JSON if it starts like it, and otherwise CSV or TSV."""
    if is_in_memory(path) or path not in ("-", ["-"]):
        yield path
        return
    content = sys.stdin.buffer.read()
    suffix = ".json" if content.lstrip(b"\xef\xbb\xbf \r\n\t")[:1] in (b"{", b"[") else ""
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, STANDARD_INPUT + suffix)
        file.write_bytes(content)
        yield file


def read_file(
    files: TableSource,
    options: ReadOptions,
    schema: Schema | None = None,
    truth_only: bool = False,
    use_labels: bool = False,
    labels_are_optional: bool = False,
) -> Dataset:
    """With a model's `schema`, the rows are new ones, whose labels are read only with `use_labels`.

    With `truth_only`, the caller will make candidate sets, and a lone label is the truth.
    """
    paths = [] if is_in_memory(files) else distinct_paths(files)
    labelled, suffix = schema is None or use_labels, None
    if not isinstance(files, Block):
        check_parquet_folders(files)
    for path in (path for path in paths if not path.is_dir()):
        with opening(path):
            reader, suffix = chosen_reader(path, options), format_of(path)
            if not reader and (suffix in _MATRICES or (schema and suffix == ".npy")):
                return _read_matrix(path, len(paths), options, schema, labelled, truth_only)
    if schema and schema.matrix and suffix == ".h5ad" and not options.features:
        options = replace(options, features=[schema.matrix])
    if schema and options.join and not labelled:
        _tell_unused_labels(paths[0].name if paths else _FRAME)
        plain = replace(options, join=None, item=None, id=options.id or options.item)
        return read_file(options.join, plain, schema)
    expected = [*schema.features][:50] if schema and not options.join else []
    table = (
        files.table
        if isinstance(files, Block)
        else _read_tables(files, options, expected, labelled)
    )
    if not options.join:
        table, options = with_recordings(table, options)
    if schema and not options.join:
        table, options = as_model_names_them(table, options, schema)
    if options.group_labels:
        if not options.groups:
            raise InputError(
                "--group-labels needs the column of the groups. Name it with --groups."
            )
        table, options = with_group_labels(table, options)
    if truth_only and "candidates" in table.assumed:
        table.assumed["truth"] = table.assumed.pop("candidates")
    if schema and labelled:
        options = _as_in_training(options, table, schema)
    options = with_assumed(table, options, labelled)
    if labelled:
        options = with_item(table, options)
    elif schema and _has_labels(table, schema):
        _tell_unused_labels(table.source)
    table = table if options.item else without_repeats(table, options.id)
    items: IntArray
    first: IntArray
    if options.join:
        table, roles, options, sets, taxonomy = _read_joined(table, options)
        roles = _expecting(table, roles, schema, options) if schema else roles
        items = first = np.arange(len(table))
        spelt = None
    else:
        roles = voting = stated_roles(table, options)
        if labelled:
            features = (table.lookup(name) for name in (schema.features if schema else ()))
            roles.of |= {name: Role.FEATURE for name in features if name and name not in roles.of}
            guess_labels(table, roles, options, truth_only, labels_are_optional)
            if labels_are_optional and not (
                options.classes or any(any(map(tidy, table.text(c))) for c in roles.label_cells)
            ):
                roles.label_cells = []
        if schema:
            roles = _expecting(table, roles, schema, options)
        items, first = number_rows(table, roles.id if options.item else None, "item", options)
        if roles.id and options.item:
            codes, cells = table.codes(roles.id)
            spelt = [cells[code] for code in codes[first].tolist()]
        else:
            spelt = table.text(roles.id) if roles.id else None
        ids = first if spelt is None else np.array(spelt, dtype=object)
        if labelled and (options.item or options.annotators or options.votes):
            leave_out_remarks(table, roles.of, items, first)
        with _reading_taxonomy(options):
            sets, taxonomy = (
                read_candidates(table, voting, options, Items(items, ids))
                if labelled
                else (None, None)
            )
    whole = table = replace(
        table, commas_likely=table.commas_likely or bool(schema and schema.decimal == ",")
    )
    if options.item and not options.join:
        table = one_row_an_item(
            table, roles, items, first, bool(options.features or options.embeddings)
        )
        if table.index is not None and len(table) < len(np.unique(whole.lines)):
            # The frame's rows were votes.
            table = replace(table, index=None)
    if not (schema or options.features or options.embeddings):
        leave_out_echoes(table, roles, sets)
    X = with_embeddings(choose_features(table, roles, options), options, whole, items, first)
    if table.matrix:
        X = with_matrix(X, table, first, schema)
    return as_dataset(table, roles, options, X, sets, taxonomy, spelt, labelled=schema is None)


def _reading_taxonomy(options: ReadOptions) -> AbstractContextManager[None]:
    return opening(Path(options.taxonomy)) if options.taxonomy else nullcontext()


def _read_matrix(
    path: Path,
    n_files: int,
    options: ReadOptions,
    schema: Schema | None,
    labelled: bool,
    truth_only: bool,
) -> Dataset:
    if n_files > 1:
        raise InputError(f"{path.name} holds a matrix. Only tables can be read as batches.")
    if format_of(path) == ".npy":
        refuse_others(options, (), "a .npy file")
    if format_of(path) == ".npy" or (schema and format_of(path) == ".npz" and is_sparse_file(path)):
        return Dataset(load_matrix(path, or_pictures=True), name=path.name)
    return read_matrices(path, options, labelled, truth_only)


def _read_tables(
    source: Any, options: ReadOptions, expected: list[str], labelled: bool, name: str = _FRAME
) -> Table:
    if is_in_memory(source):
        table = table_in_memory(source.value if isinstance(source, InMemory) else source, name)
        return table if options.reader else unpacked(table, options, labelled)
    paths = distinct_paths(source)
    for path in (path for path in paths if not path.is_dir()):
        require_file(path)
    tables, empty = [], []
    for place, path in enumerate(paths):
        try:
            table = read_table(path, options, chosen_reader(path, options), expected, labelled)
        except NoRows:
            empty.append(path.name)
            if len(empty) == len(paths):
                raise
            continue
        table = with_own_recording(table, options, place, len(paths))
        tables.append(with_file_in_ids(table, path, paths))
    if empty:
        tables[0].note("empty-files", "No rows in {files:*5}.", files=empty)
    return stacked(tables, options)


def _expecting(table: Table, roles: Roles, schema: Schema, options: ReadOptions) -> Roles:
    vectors = (table.lookup(name[:-3]) for name in schema.features if name.endswith("[0]"))
    expand_vectors(table, [name for name in vectors if name])
    return expect_features(table, roles, schema, options)


def _as_in_training(options: ReadOptions, table: Table, schema: Schema) -> ReadOptions:
    """Unless the user or an export says where the labels are, they are where they were in the
    fit."""
    if any(getattr(options, layout) or layout in table.assumed for layout in LAYOUTS):
        return options
    columns = *LAYOUTS, "item", "voter", "probability", "exclusions"
    remembered = {
        name: value
        for name, value in schema.labels.items()
        if not getattr(options, name) and (name not in columns or table.has(value))
    }
    return replace(options, **remembered)


def _has_labels(table: Table, schema: Schema) -> bool:
    usual = [n for n in table.columns if name_key(n) in LABELLED_NAMES and n not in schema.features]
    return bool(usual) or any(table.has(schema.labels.get(each, ())) for each in LAYOUTS)


def _tell_unused_labels(source: str) -> None:
    wording = (
        "The labels in {file} are not used. With --use-labels, they count beside the features."
    )
    note("unused-labels", wording, file=source)


def _read_joined(labels: Table, options: ReadOptions) -> tuple[Table, Roles, ReadOptions, Any, Any]:
    """The items' table, roles and options, with the labels that the other file gives them."""
    # Two files need not have been saved alike, so a delimiter or encoding is the first one's.
    unset: dict[str, Any] = dict.fromkeys(
        ("reader", "delimiter", "encoding", "sheet", "candidates")
    )
    plain = replace(options, annotators=(), **unset)
    table = _read_tables(options.join, plain, [], labelled=False, name="the joined frame")
    if table.matrix:
        options = replace(
            options,
            features=(),
            id=options.id or table.assumed["id"] if options.item else options.id,
        )
    theirs, ours = split_options(labels, table, options)
    table = without_repeats(table, ours.id)
    voting, roles = stated_roles(labels, theirs), item_roles(table, ours)
    guess_labels(labels, voting, theirs, truth_only=False)
    assert voting.id is not None
    items = match_items(labels, voting.id, table, roles, theirs)
    with _reading_taxonomy(options):
        sets, taxonomy = read_candidates(labels, voting, theirs, items)
    if unused := [name for name in labels.columns if voting.of.get(name, Role.TRUTH) == Role.TRUTH]:
        wording = "Only {items} describes the items, so {columns:*} of {labels} go unused."
        labels.note("unused", wording, items=table.source, labels=labels.source, columns=unused)
    roles.elsewhere = {name: role for name, role in voting.of.items() if name not in unused}
    told = [each for each in labels.findings if each.fields.get("what") != "true labels"]
    table = replace(
        table, findings=told + table.findings, detected=labels.detected | table.detected
    )
    labelling = {name: getattr(theirs, name) for name in LABEL_OPTIONS if name != "exclusions"}
    return table, roles, replace(ours, **labelling), sets, taxonomy

"""A table of text: its header, the roles of its columns, its numbers and its features."""

from plframe.io.tables.features import choose_features, expand_vectors
from plframe.io.tables.header import SAMPLE, assemble_table, find_header
from plframe.io.tables.long_format import one_row_an_item
from plframe.io.tables.numbers import read_column, settle
from plframe.io.tables.roles import Roles, expect_features, guess_labels, number_rows, stated_roles
from plframe.io.tables.rows import from_rows
from plframe.io.tables.table import (
    LABELLED_NAMES,
    TEXT,
    Record,
    Table,
    cell_text,
    is_blank,
    name_key,
    text_column,
    tidy,
)

__all__ = [
    "LABELLED_NAMES",
    "SAMPLE",
    "TEXT",
    "Record",
    "Roles",
    "Table",
    "assemble_table",
    "cell_text",
    "choose_features",
    "expand_vectors",
    "expect_features",
    "find_header",
    "from_rows",
    "guess_labels",
    "is_blank",
    "name_key",
    "number_rows",
    "one_row_an_item",
    "read_column",
    "settle",
    "stated_roles",
    "text_column",
    "tidy",
]

"""doccano: a text a line, and in the zip that it offers, a file for each annotator."""

import tempfile
import zipfile
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from plframe.errors import InputError
from plframe.io.exports.base import (
    Export,
    parsing,
    with_columns,
)
from plframe.io.formats import format_for
from plframe.io.tables import Table
from plframe.options import ReadOptions
from plframe.runtime import limits

_CONTENTS = ("text", "data", "filename")
_OWN = (
    "Comments",
    "meta",
    "metadata",
    "annotation_approver",
    "annotations",
    "entities",
    "relations",
)


class Doccano(Export):
    """doccano's JSON Lines or CSV, or its zip with a file for each annotator."""

    tool = "doccano"
    separator = None
    sample_rows: ClassVar[list[dict[str, Any]]] = [
        {"id": 1, "text": "It purrs.", "label": ["cat"], "Comments": []}
    ]

    def opens(self, path: Path) -> bool:
        if path.suffix.lower() != ".zip" or not zipfile.is_zipfile(path):
            return False
        with zipfile.ZipFile(path) as archive:
            return {Path(name).suffix for name in _members(archive)} in (
                {".jsonl"},
                {".json"},
                {".csv"},
            )

    def load(self, path: Path, options: ReadOptions) -> Table:
        if not self.opens(path):
            return super().load(path, options)
        limits.check_archive(path)
        rows, lines = [], []
        with zipfile.ZipFile(path) as archive:
            for name in _members(archive):
                part = _table_in(name, archive.read(name), options)
                if not {"id", "Comments"} & part.columns.keys():
                    raise InputError(f"{path.name} is a zip archive, but not doccano's. Unpack it.")
                cells = zip(*map(part.text, part.columns), strict=True)
                own = {"user": Path(name).stem, "Comments": ""}
                rows += [dict(zip(part.columns, row, strict=True)) | own for row in cells]
                lines += part.lines.tolist()
        return with_columns(Table(path.name, {}, np.array(lines)), rows)

    def recognises(self, table: Table) -> bool:
        if not ("id" in table.columns and table.columns.keys() & {*_CONTENTS}):
            return False
        if {"annotations", "annotation_approver"} <= table.columns.keys():
            return True
        label = next((n for n in ("label", "cats", "entities") if n in table.columns), None)
        content = str(table.columns[_content(table)][0])
        if label is None or content.startswith(("[", "{")):
            return False
        if "user" in table.columns and table.columns.keys() <= {
            "id",
            "user",
            label,
            *_CONTENTS,
            *_OWN,
        }:
            return "Comments" in table.columns or str(table.columns[label][0]).startswith("[")
        if "Comments" in table.columns:  # doccano's are lists or words, and never counts.
            return not any(map(str.isdecimal, table.text("Comments")))
        return str(table.columns[label][0]).startswith("[") and list(table.columns) == [
            "id",
            "data",
            label,
        ]

    def unpack(self, table: Table, options: ReadOptions, labelled: bool) -> Table:
        if "annotations" in table.columns:
            table = _flattened(table)
        questions = [name for name in ("label", "cats", "entities") if name in table.columns][:1]
        cells = table.codes(questions[0])[1] if questions else []
        joined = any("#" in cell[1:-1] and not cell.startswith("[") for cell in cells)
        return self.describe(
            table,
            options,
            labelled,
            questions,
            _OWN,
            item="id",
            voter="user" in table.columns and "user",
            label_separator=joined and not any(cell.endswith("#") for cell in cells) and "#",
            text=_content(table) != "filename" and _content(table),
            shown=["filename"] if _content(table) == "filename" else [],
        )


def _members(archive: zipfile.ZipFile) -> list[str]:
    return [
        each.filename
        for each in archive.infolist()
        if each.file_size and "__MACOSX" not in each.filename
    ]


def _table_in(name: str, content: bytes, options: ReadOptions) -> Table:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, Path(name).name)
        path.write_bytes(content)
        table: Table = format_for(path).read(path, options)
        return table


def _content(table: Table) -> str:
    return next(name for name in _CONTENTS if name in table.columns)


def _flattened(table: Table) -> Table:
    """Before version 1.3, each text listed its annotations, with numbers for labels and users."""
    texts, rows = [], []
    for text in range(len(table)):
        by_user: dict[Any, list[Any]] = {}
        with parsing(table, text, "annotations") as annotations:
            for each in annotations or ():
                label = {"start": 0} if "start_offset" in each else each["label"]
                by_user.setdefault(each.get("user"), []).append(label)
        rows += [{"user": user, "label": labels} for user, labels in by_user.items()] or [
            {"label": ""}
        ]
        texts += [text] * max(len(by_user), 1)
    return with_columns(table.take(np.array(texts)), rows)

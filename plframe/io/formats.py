"""Tables in typed formats: xlsx, Parquet, JSON Lines and ARFF."""

import json
import re
import warnings
import zipfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from plframe import limits
from plframe.errors import InputError, listing, require, unknown, warn
from plframe.io.header import assemble
from plframe.io.options import ReadOptions
from plframe.io.table import (
    CANDIDATE_NAMES,
    LABEL_NAMES,
    TEXT,
    Record,
    Table,
    from_rows,
    is_blank,
    name_key,
    number_text,
    tidy,
)
from plframe.io.text import open_text


def cell_text(value: Any) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    return "" if value is None else number_text(value)


def check_archive(path: Path) -> None:
    with zipfile.ZipFile(path) as archive:
        limits.check_unpacked(sum(member.file_size for member in archive.infolist()), path.name)


def read_excel(path: Path, options: ReadOptions, hints: list[str]) -> Table:
    openpyxl = require("openpyxl", "openpyxl", "Reading a workbook")
    check_archive(path)
    with path.open("rb") as stream, path.open("rb") as again, warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="openpyxl")  # about styles that it drops
        book = openpyxl.load_workbook(stream, read_only=True, data_only=True)
        formulas = openpyxl.load_workbook(again, read_only=True)
        name = _choose_sheet(path.name, book, options.sheet, hints)
        rows = _sheet_records(path.name, book[name], formulas[name])
        table = assemble(path.name, rows, hints, "row", ragged=True)
    _warn_of_merged_rows(path)
    if len(book.sheetnames) > 1:
        table.notes.append(f"Read the sheet {name!r}. --sheet picks another.")
    return table


def _warn_of_merged_rows(path: Path) -> None:
    """openpyxl's streaming reader does not report merged cells."""
    with zipfile.ZipFile(path) as archive:
        for name in archive.namelist():
            content = archive.read(name) if name.startswith("xl/worksheets/sheet") else b""
            for span in re.finditer(rb'mergeCell ref="([A-Z]+(\d+):[A-Z]+(\d+))"', content):
                if span[2] != span[3]:
                    return warn(
                        f"{path.name} has cells merged across rows, as {span[1].decode()}. Only "
                        "the first row holds the value, and the rest are read as empty."
                    )
    return None


def _choose_sheet(source: str, book: Any, wanted: str | None, hints: list[str]) -> str:
    if wanted is not None:
        if wanted not in book.sheetnames:
            raise InputError(f"{source}: {unknown('sheet', wanted, book.sheetnames)}")
        return wanted
    known = {*CANDIDATE_NAMES, *LABEL_NAMES, *map(name_key, hints)}
    tops: dict[str, list[Any]] = {}
    for sheet in book.worksheets:
        sheet.reset_dimensions()
        rows = sheet.iter_rows(max_row=30, values_only=True)
        tops[sheet.title] = [cell for row in rows for cell in row if cell is not None]
    filled = [name for name, cells in tops.items() if cells]
    likely = [name for name in filled if any(name_key(str(c)) in known for c in tops[name])]
    if not filled:
        raise InputError(f"{source} is empty.")
    if len(likely or filled) > 1:
        raise InputError(f"{source} has the sheets {listing(filled)}. Pick one with --sheet.")
    return (likely or filled)[0]


def _sheet_records(source: str, values: Any, formulas: Any) -> Iterator[Record]:
    for sheet in (values, formulas):
        sheet.reset_dimensions()  # Some writers state a size that cuts rows off.
    written = enumerate(formulas.iter_rows(), 1)
    for number, row in enumerate(values.iter_rows(), 1):
        # A formula that no spreadsheet program has worked out reads as an empty cell.
        blank = [i for i, cell in enumerate(row) if cell.value is None and hasattr(cell, "row")]
        if blank:
            twin = next(cells for line, cells in written if line == number)
            for index in blank:
                if twin[index].data_type == "f" and row[index].data_type == "n":
                    raise InputError(
                        f"{source}, cell {twin[index].coordinate} is a formula with no stored "
                        "result. Open the workbook in a spreadsheet program and save it."
                    )
        cells = [_shown(cell) for cell in row]
        if not is_blank(cells):
            yield number, cells


def _shown(cell: Any) -> str:
    """The cell as text. A format such as `000` or `0.00` is kept where it loses nothing."""
    value = cell.value
    if type(value) in (int, float) and (form := re.fullmatch(r"(0+)(\.0+)?", cell.number_format)):
        padded = f"{value:0{len(form[0])}.{max(len(form[2] or '') - 1, 0)}f}"
        if float(padded) == value:
            return padded
    return cell_text(value)


def read_parquet(path: Path, options: ReadOptions, hints: list[str]) -> Table:
    arrow = require("pyarrow", "pyarrow", "Reading Parquet")
    with require("pyarrow.parquet", "pyarrow", "Reading Parquet").ParquetFile(path) as file:
        size = 8 * file.metadata.num_rows * file.metadata.num_columns
        groups = map(file.metadata.row_group, range(file.metadata.num_row_groups))
        limits.check_unpacked(max(size, sum(g.total_byte_size for g in groups)), path.name)
        data = file.read()
    if not data.num_rows:
        raise InputError(f"{path.name} has no rows.")
    columns, nominal = {}, set()
    for written, column in zip(data.column_names, data.columns, strict=True):
        name = tidy(written).replace("__index_level_0__", "index")
        if name in columns:
            raise InputError(f"{path.name} has two columns named {name!r}. Rename one.")
        whole = arrow.types.is_integer(column.type) and not column.null_count
        if whole or arrow.types.is_floating(column.type):
            columns[name] = column.to_numpy()
        else:
            columns[name] = np.array([cell_text(v) for v in column.to_pylist()], dtype=TEXT)
        if arrow.types.is_dictionary(column.type):
            nominal.add(name)
    lines = np.arange(1, data.num_rows + 1)
    return Table(path.name, columns, lines, "row", nominal=frozenset(nominal))


def read_json_lines(path: Path, options: ReadOptions, hints: list[str]) -> Table:
    notes: list[str] = []
    # Two passes, as a key may first appear on the last line.
    with open_text(path, options.encoding, notes) as stream:
        is_array = stream.read(4096).lstrip().startswith("[")
        keys = list({key: None for _, row in _objects(path.name, stream, is_array) for key in row})
        if not keys:
            raise InputError(f"{path.name} is empty.")
        spellings = {name_key(key): key for key in keys}
        if len(spellings) < len(keys):
            twin = next(key for key in keys if spellings[name_key(key)] != key)
            raise InputError(
                f"{path.name} spells one key both {twin!r} and {spellings[name_key(twin)]!r}."
            )
        rows = (
            (line, [cell_text(row.get(key)) for key in keys])
            for line, row in _objects(path.name, stream, is_array)
        )
        table = from_rows(path.name, keys, rows, "record" if is_array else "line")
    return replace(table, notes=notes)


def _objects(source: str, stream: Any, is_array: bool) -> Iterator[tuple[int, dict[str, Any]]]:
    stream.seek(0)
    for number, line in enumerate([stream.read()] if is_array else stream, 1):
        if not line.strip():
            continue
        try:
            # Numbers stay as written, so that the label 1.10 does not become 1.1.
            parsed = json.loads(line, parse_float=str, parse_int=str)
        except json.JSONDecodeError as error:
            place = number + error.lineno - 1 if is_array else number
            raise InputError(f"{source}, line {place} is not valid JSON: {error.msg}.") from error
        for place, row in enumerate(parsed, 1) if is_array else [(number, parsed)]:
            if not isinstance(row, dict):
                raise InputError(f"{source}, record {place} is not a JSON object.")
            yield place, row


def read_arff(path: Path, options: ReadOptions, hints: list[str]) -> Table:
    arff = require("arff", "liac-arff", "Reading ARFF")
    notes: list[str] = []
    with open_text(path, options.encoding, notes) as stream:
        data = arff.load(line.rstrip("\r\n") for line in stream)
    names = [name for name, _ in data["attributes"]]
    rows = ((number, list(map(cell_text, row))) for number, row in enumerate(data["data"], 1))
    nominal = frozenset(tidy(name) for name, kind in data["attributes"] if isinstance(kind, list))
    return replace(from_rows(path.name, names, rows, "row"), nominal=nominal, notes=notes)

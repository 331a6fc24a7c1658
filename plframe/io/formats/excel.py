"""Workbooks."""

import re
import warnings
import zipfile
from collections.abc import Iterator, Sequence
from functools import reduce
from pathlib import Path
from typing import Any

from plframe.errors import InputError, listing, require, unknown, warn
from plframe.io.formats.base import SAMPLE_ROWS, Format, hints_from
from plframe.io.tables import assemble_table
from plframe.io.tables.table import LABELLED_NAMES, Record, Table, cell_text, is_blank, name_key
from plframe.options import ReadOptions
from plframe.runtime import limits

_ESCAPE = re.compile(r"_x(000[9AD]|FFF[EF])_", re.IGNORECASE)


class Excel(Format):
    """A workbook's sheet: the one with a label column, or that of `--sheet`."""

    suffixes = (".xlsx", ".xlsm")

    def read(self, path: Path, options: ReadOptions, expected: Sequence[str] = ()) -> Table:
        return read_excel(path, options, hints_from(options, expected))

    def sample(self, folder: Path) -> Path:
        path = folder / "sample.xlsx"
        SAMPLE_ROWS.to_excel(path, index=False)
        return path


def read_excel(path: Path, options: ReadOptions, hints: list[str]) -> Table:
    openpyxl = require("openpyxl", "openpyxl", "Reading a workbook")
    limits.check_archive(path)
    with path.open("rb") as stream, path.open("rb") as again, warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="openpyxl")  # about styles that it drops
        book = openpyxl.load_workbook(stream, read_only=True, data_only=True)
        formulas = openpyxl.load_workbook(again, read_only=True)
        width = _survey(path)
        name = _choose_sheet(path.name, book, options.sheet, hints, width)
        rows = _sheet_records(path.name, book[name], formulas[name], width)
        table = assemble_table(path.name, rows, hints, "row", ragged=True)
    if len(book.sheetnames) > 1:
        table.note("sheet", "Read the sheet {sheet!r}. --sheet picks another.", sheet=name)
    return table


def _survey(path: Path) -> int:
    """The last column that holds anything, and warnings of what openpyxl's streaming reader hides.

    Without that bound, it would fill each row out to the farthest cell that has a mere format.
    """
    with zipfile.ZipFile(path) as archive:
        sheets = [name for name in archive.namelist() if re.fullmatch(r"xl/worksheets/[^/]+", name)]
        content = b"".join(map(archive.read, sheets))
    merged = re.finditer(rb'mergeCell ref="([A-Z]+(\d+):[A-Z]+(\d+))"', content)
    if span := next((span for span in merged if span[2] != span[3]), None):
        wording = (
            "{file} has cells merged across rows, as {cells}. Only the first row "
            "holds the value, and the rest are read as empty."
        )
        warn("merged-cells", wording, file=path.name, cells=span[1].decode())
    results = re.findall(rb"(?:</f>|<f [^>]*/>)<v>([^<]*)</v>", content)
    if set(results) == {b"0"} and (len(results) > 9 or b'fullCalcOnLoad="1"' in _book(path)):
        wording = (
            "Every formula in {file} has the result 0, as when formulas were never calculated. "
            "Open it in a spreadsheet program, recalculate, and save it."
        )
        warn("uncalculated", wording, file=path.name)
    cells = set(re.findall(rb'<(?:\w+:)?c(?: r="([A-Z]+)\d+")?(?: [^>]*)?(?<!/)>', content))
    if not cells or b"" in cells:  # Its cells do not say where they stand.
        return 0
    last = max(cells, key=lambda letters: (len(letters), letters))
    return reduce(lambda number, letter: 26 * number + letter - 64, last, 0)


def _book(path: Path) -> bytes:
    with zipfile.ZipFile(path) as archive:
        return b"".join(archive.read(n) for n in archive.namelist() if n.endswith("workbook.xml"))


def _choose_sheet(source: str, book: Any, wanted: str | None, hints: list[str], width: int) -> str:
    if wanted is not None:
        if wanted not in book.sheetnames:
            raise InputError(f"{source}: {unknown('sheet', wanted, book.sheetnames)}")
        return wanted
    known = {*LABELLED_NAMES, *map(name_key, hints)}
    tops: dict[str, list[Any]] = {}
    for sheet in book.worksheets:
        sheet.reset_dimensions()
        rows = sheet.iter_rows(max_row=30, max_col=width or None, values_only=True)
        tops[sheet.title] = [cell for row in rows for cell in row if cell is not None]
    filled = [name for name, cells in tops.items() if cells]
    filled = [name for name in filled if book[name].sheet_state == "visible"] or filled
    likely = [name for name in filled if any(name_key(str(c)) in known for c in tops[name])]
    if not filled:
        raise InputError(f"{source} is empty.")
    if len(likely or filled) > 1:
        raise InputError(f"{source} has the sheets {listing(filled)}. Pick one with --sheet.")
    return (likely or filled)[0]


def _sheet_records(source: str, values: Any, formulas: Any, width: int) -> Iterator[Record]:
    for sheet in (values, formulas):
        sheet.reset_dimensions()  # Some writers state a size that cuts rows off.
    written = enumerate(formulas.iter_rows(max_col=width or None), 1)
    for number, row in enumerate(values.iter_rows(max_col=width or None), 1):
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
        while cells and not cells[-1]:
            cells.pop()
        if not is_blank(cells):
            yield number, cells


def _shown(cell: Any) -> str:
    """The cell as text. A format such as `000` or `0.00` is kept where it loses nothing."""
    value = cell.value
    if type(value) in (int, float) and (form := re.fullmatch(r"(0+)(\.0+)?", cell.number_format)):
        padded = f"{value:0{len(form[0])}.{max(len(form[2] or '') - 1, 0)}f}"
        if float(padded) == value:
            return padded
    # What XML cannot hold stands as `_x000D_`, which openpyxl leaves as it is.
    return _ESCAPE.sub(lambda found: chr(int(found[1], 16)), cell_text(value))

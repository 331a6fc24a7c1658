"""Writing a workbook in which text stays text."""

import gc
import io
import sys
from typing import IO, Any

from plframe.errors import InputError

_SHEET_ROWS = 1_048_575
_CELL_LENGTH = 32_767
_NOT_XML = {code: f"_x{code:04X}_" for code in (0xFFFE, 0xFFFF, *range(0xD800, 0xE000))}


def write_excel(
    header: list[Any], rows: list[list[Any]], stream: IO[bytes], choices: dict[str, list[str]]
) -> None:
    from openpyxl import Workbook

    if len(rows) > _SHEET_ROWS:
        raise InputError(f"A sheet holds {_SHEET_ROWS:,} rows, not {len(rows):,}. Write CSV.")
    book = Workbook()
    _fill(book.active, [header, *rows])
    for name, values in choices.items():
        _add_drop_down(book, header.index(name) + 1, len(rows), values)
    stream.write(_saved(book))


def _saved(book: Any) -> bytes:
    """On a full disk, openpyxl leaves files open, which complain as they are collected."""
    try:
        buffer = io.BytesIO()
        book.save(buffer)
    except OSError as error:
        failure = OSError(error.errno, error.strerror)
        hook, sys.unraisablehook = sys.unraisablehook, lambda _: None
    else:
        return buffer.getvalue()
    gc.collect()
    sys.unraisablehook = hook
    raise failure


def _fill(sheet: Any, rows: list[list[Any]]) -> None:
    from openpyxl.utils.exceptions import IllegalCharacterError

    for number, row in enumerate(rows, 1):
        for place, given in enumerate(row, 1):
            value = given.translate(_NOT_XML) if isinstance(given, str) else given
            try:
                cell = sheet.cell(number, place, value)
            except IllegalCharacterError:
                raise InputError(f"xlsx cannot hold the text {value!r:.80}. Write CSV.") from None
            if isinstance(value, str):
                cell.data_type = "s"
                if len(value) > _CELL_LENGTH:
                    raise InputError(f"An xlsx cell holds {_CELL_LENGTH:,} characters. Write CSV.")


def _add_drop_down(book: Any, column: int, n_rows: int, values: list[str]) -> None:
    """The list stands on a hidden sheet: written into the rule, it could hold 255 characters."""
    from openpyxl.utils import get_column_letter
    from openpyxl.worksheet.datavalidation import DataValidation

    sheet, lists, letter = book.active, book.create_sheet("choices"), get_column_letter(column)
    _fill(lists, [[value] for value in values])
    lists.sheet_state = "hidden"
    # Other entries, such as `not cat`, are allowed.
    rule = DataValidation(
        "list", f"choices!$A$1:$A${len(values)}", allow_blank=True, showErrorMessage=False
    )
    rule.add(f"{letter}2:{letter}{max(n_rows, 1) + 1}")
    sheet.add_data_validation(rule)
    sheet.freeze_panes = "B2"
    sheet.column_dimensions[letter].width = min(max(map(len, values)) + 6, 40)
    for number in range(2, n_rows + 2):
        sheet.cell(number, column).number_format = "@"  # Or Excel would take `1-2` for a date.

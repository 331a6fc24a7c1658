"""Writing result tables."""

import csv
import gzip
import io
import os
import re
import shutil
import stat
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from itertools import chain
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import Any, TextIO

import pandas as pd
import pyarrow as pa

from plframe.errors import InputError, PlframeError, note, require
from plframe.io.formats.excel_writing import write_excel
from plframe.io.formats.text import format_of
from plframe.messages import printable
from plframe.runtime import replacing, row_blocks

_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@]")
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")
_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]|\r(?!\n)")
_SUSPECT = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f=+\-@]")  # Whatever either may match holds one.
_UNWRITTEN = ".xls", ".ods", ".mat", ".npz", ".npy", ".arff", ".zip", ".h5ad"


def check_table_format(path: Path) -> None:
    suffix = format_of(path)
    packed = suffix != path.suffix.lower()
    if suffix == ".xlsx" and not packed:
        require("openpyxl", "openpyxl", "Writing .xlsx")
    elif suffix in _UNWRITTEN or (packed and suffix in (".xlsx", ".parquet")):
        raise InputError(f"plframe cannot write {path.name}. Use .csv, .tsv, .xlsx or .parquet.")


def write_table(
    table: pd.DataFrame, path: str | os.PathLike[str], *, escape_formulas: bool = True
) -> None:
    """Write a data frame atomically: CSV, or by suffix TSV, xlsx, Parquet, JSON or JSON Lines.

    Parameters
    ----------
    table : DataFrame
        Its index is not written.
    path : str or path
        The file; with `.gz` at the end, compressed.
    escape_formulas : bool
        In CSV and TSV, text that a spreadsheet would run, such as `=1+1`, gets a leading
        apostrophe. In xlsx it is stored as text and needs none.

    Examples
    --------
    >>> import pandas as pd
    >>> write_table(pd.DataFrame({"label": ["cat"]}), "labels.csv")
    >>> Path("labels.csv").read_text().split()
    ['label', 'cat']
    """
    write_frames([table], Path(path), escape_formulas)


def write_to_stream(frames: Iterable[Any], output: TextIO, escape_formulas: bool) -> None:
    """As CSV, and only once all of it is made."""
    with SpooledTemporaryFile(2**24) as draft:
        write_delimited(frames, draft, ",", escape_formulas, shown=not _is_file(output))
        draft.seek(0)
        try:
            if hasattr(output, "buffer"):
                output.flush()
                shutil.copyfileobj(draft, output.buffer)
            else:
                output.write(draft.read().decode())
            output.flush()
        except BrokenPipeError:  # as in `plframe ... | head`
            raise
        except OSError as error:
            raise PlframeError(f"Writing to standard output failed: {error.strerror}.") from error


def _is_file(stream: TextIO) -> bool:
    """A terminal is not, and a pipe may end in one."""
    with suppress(OSError):
        return stat.S_ISREG(os.fstat(stream.fileno()).st_mode)
    return False


def write_frames(
    frames: Iterable[Any],
    path: Path,
    escape_formulas: bool,
    choices: dict[str, list[str]] | None = None,
    metadata: dict[str, str] | None = None,
) -> None:
    """One below the other. In xlsx, each column of `choices` gets a drop-down."""
    check_table_format(path)
    suffix = format_of(path)
    with replacing(path) as file, ExitStack() as stack:
        stream: Any = file
        if path.suffix.lower() == ".gz":
            stream = stack.enter_context(gzip.GzipFile("", "wb", fileobj=file, mtime=0))
        if suffix == ".xlsx":
            table = pd.concat(frames)
            write_excel(table.columns.tolist(), _rows(table), stream, choices or {})
        elif suffix == ".parquet":
            _write_parquet(frames, stream, metadata or {})
        elif suffix in (".json", ".jsonl"):
            for table in frames if (lines := suffix == ".jsonl") else [pd.concat(frames)]:
                stream.write(
                    table.to_json(orient="records", lines=lines, force_ascii=False).encode()
                )
        else:
            write_delimited(frames, stream, "\t" if suffix == ".tsv" else ",", escape_formulas)


def _write_parquet(frames: Iterable[Any], stream: Any, metadata: dict[str, str]) -> None:
    from pyarrow import parquet

    parts = (pa.Table.from_pandas(frame, preserve_index=False) for frame in frames)
    first = next(parts)
    # A column that starts empty may hold text further down.
    fields = [f.with_type(pa.string()) if f.type == pa.null() else f for f in first.schema]
    schema = pa.schema(fields, (first.schema.metadata or {}) | metadata)
    with parquet.ParquetWriter(stream, schema) as writer:
        for part in chain([first], parts):
            writer.write_table(part.cast(schema))


def write_delimited(
    frames: Iterable[Any], stream: Any, delimiter: str, escape_formulas: bool, shown: bool = False
) -> None:
    """What may be `shown` in a terminal also has its control characters written as escapes."""
    escaped = controls = 0

    def guarded(cell: Any) -> Any:
        nonlocal escaped, controls
        if shown and isinstance(cell, str) and _CONTROL.search(cell):
            controls, cell = controls + 1, printable(cell)
        risky = isinstance(cell, str) and _FORMULA.match(cell) and not _NUMBER.fullmatch(cell)
        if risky and escape_formulas:
            escaped += 1
            return "'" + cell
        return cell

    def cells(column: Any) -> list[Any]:
        values = column.astype(object).where(column.notna(), None).tolist()
        if column.dtype.kind in "fiub":
            return list(values)
        whole = "\n".join(cell for cell in values if isinstance(cell, str))
        return [*map(guarded, values)] if _SUSPECT.search(whole) else values

    def write(rows: Any) -> None:
        text = io.StringIO()
        # With CRLF as the line end, the writer quotes a cell that holds either character.
        csv.writer(text, delimiter=delimiter).writerows(rows)
        stream.write(text.getvalue().encode(errors="replace"))

    for place, table in enumerate(frames):
        write([] if place else [map(guarded, table.columns)])
        for block in row_blocks(len(table), 2**14):
            write(zip(*(cells(column) for _, column in table.iloc[block].items()), strict=True))
    if controls:
        wording = "Control characters in {n:#cell} are shown as text. -o writes them as they are."
        note("controls", wording, n=controls)
    if escaped:
        wording = (
            "Put an apostrophe before {n:#cell} that a spreadsheet would run as a formula. "
            "--no-escape-formulas writes them as they are."
        )
        note("escaped", wording, n=escaped)


def _rows(table: Any) -> Any:
    return table.astype(object).where(table.notna(), None).to_numpy().tolist()

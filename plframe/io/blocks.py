"""A large table in blocks of rows, each read as a file of its own would be.

Some things can be judged only from a whole file: a title, a footer, a tool's export, which column
is the id. Whenever a block shows one, or differs from the first, `NotInBlocks` says so.
"""

import io
import os
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO

from plframe.errors import Finding, InputError
from plframe.io import exports
from plframe.io.formats import own_readers
from plframe.io.formats.base import hints_from
from plframe.io.formats.delimited import delimited_table
from plframe.io.formats.json_lines import table_of
from plframe.io.formats.parquet import Parquet, parquet_blocks
from plframe.io.formats.text import decoded, lines_of
from plframe.io.opening import opening
from plframe.io.readers import chosen_reader
from plframe.io.tables import Table
from plframe.options import ReadOptions

BLOCK_BYTES, BLOCK_ROWS = 2**23, 2**15
_DELIMITED, _JSON_LINES = (".csv", ".tsv", ".txt"), (".jsonl", ".ndjson")
_OF_ANY_BLOCK = "delimiter", "encoding"


class NotInBlocks(InputError):
    """The whole file may still be readable."""


@dataclass(frozen=True)
class Block(os.PathLike[str]):
    """It stands for its file wherever one is read."""

    path: Path
    table: Table

    def __fspath__(self) -> str:
        return str(self.path)


def comes_in_blocks(path: Path, options: ReadOptions) -> bool:
    """Whether it is of a format that can be cut."""
    suffix = path.suffix.lower()
    if not path.is_file() or chosen_reader(path, options):
        return False
    large = path.stat().st_size > BLOCK_BYTES / 4
    return suffix in Parquet.suffixes or (large and suffix in (*_DELIMITED, *_JSON_LINES))


def blocks_of(path: Path, options: ReadOptions, expected: list[str]) -> Iterator[Block]:
    tools, first = own_readers(exports.__name__), None
    for table in _tables(path, options, expected):
        if any(tool.recognises(tool.respelt(table)) for tool in tools):
            raise NotInBlocks(f"{path.name} is a tool's export.")
        if odd := [each for each in table.findings if each.kind not in _OF_ANY_BLOCK]:
            raise NotInBlocks(f"{path.name}: {odd[0]}")
        first = first or [*table.columns]
        if path.suffix.lower() in _DELIMITED and [*table.columns] != first:
            raise NotInBlocks(f"The columns of {path.name} change from line {table.lines[0]} on.")
        yield Block(path, replace(table, folder=path.parent))


def _tables(path: Path, options: ReadOptions, expected: list[str]) -> Iterator[Table]:
    with opening(path):
        if path.suffix.lower() in Parquet.suffixes:
            yield from parquet_blocks(path, BLOCK_ROWS, BLOCK_BYTES)
            return
        delimited, skipped = path.suffix.lower() in _DELIMITED, 0

        def parsed(content: bytes) -> Table:
            notes: list[Finding] = []
            content = decoded(content, path.name, options.encoding, notes).encode()
            if delimited:
                table = delimited_table(path.name, content, options, hints_from(options, expected))
            else:
                table = table_of(path.name, lines_of(content))
            return replace(table, findings=notes + table.findings)

        with io.BufferedReader(io.FileIO(path), 2**20) as stream:
            if b"\0" in stream.peek():
                raise NotInBlocks(f"{path.name} is not UTF-8 or the like.")
            header = stream.readline() if delimited else b""
            if (
                b"\r" in header.rstrip(b"\r\n")
                or header.count(b'"') % 2
                or not stream.peek().strip()
            ):
                raise NotInBlocks(f"The first line of {path.name} is no plain header above rows.")
            while (rows := _next_rows(stream, quoted=delimited)).strip():
                try:
                    table = parsed(header + rows)
                except InputError:  # Again with each line at its place, for the error to name.
                    parsed(header + b"\n" * skipped + rows)
                    raise
                yield replace(table, lines=table.lines + skipped)
                skipped += rows.count(b"\n")


def _next_rows(stream: IO[bytes], quoted: bool) -> bytes:
    """Whole lines, which end neither inside a quoted cell nor with a blank one."""
    lines, size, quotes = [], 0, 0
    for line in stream:
        lines.append(line)
        size, quotes = size + len(line), quotes + quoted * line.count(b'"')
        full = size >= BLOCK_BYTES or len(lines) >= BLOCK_ROWS
        if full and not quotes % 2 and line.strip():
            break
    return b"".join(lines)

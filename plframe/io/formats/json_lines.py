"""JSON Lines, and a JSON array of objects."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

from plframe.errors import Finding, InputError, NoRows
from plframe.io.formats.base import SAMPLE_ROWS, Format
from plframe.io.formats.text import open_text
from plframe.io.tables import Table, cell_text, from_rows, name_key
from plframe.options import ReadOptions
from plframe.runtime import limits


class JsonLines(Format):
    """JSON Lines, or an array of objects. Numbers stay as they are written."""

    suffixes = (".jsonl", ".ndjson", ".json", ".manifest")

    def read(self, path: Path, options: ReadOptions, expected: Sequence[str] = ()) -> Table:
        return read_json(path, options)

    def sample(self, folder: Path) -> Path:
        path = folder / "sample.jsonl"
        SAMPLE_ROWS.to_json(path, orient="records", lines=True)
        return path


def read_json(path: Path, options: ReadOptions) -> Table:
    notes: list[Finding] = []
    with open_text(path, options.encoding, notes) as stream:
        return replace(table_of(path.name, stream), findings=notes)


def table_of(source: str, stream: IO[str]) -> Table:
    # Two passes, as a key may first appear on the last line.
    start = stream.read(4096).lstrip()
    is_array = start.startswith("[") or bool(re.match(r"\{\s*\n", start) and "\n{" not in start)
    keys = list({key: None for _, row in _objects(source, stream, is_array) for key in row})
    if not keys:
        raise NoRows(f"{source} is empty.")
    spellings = {name_key(key): key for key in keys}
    # `id` and `_id` are two keys to the programs that write both.
    for key in keys:
        if (twin := spellings[name_key(key)]) != key and twin.lstrip("_") != key.lstrip("_"):
            raise InputError(f"{source} spells one key both {key!r} and {twin!r}.")
    rows = (
        (line, [cell_text(row.get(key)) for key in keys])
        for line, row in _objects(source, stream, is_array)
    )
    return from_rows(source, keys, rows, "record" if is_array else "line")


def parse_json(text: str, source: str, line: int | None = None) -> Any:
    """Numbers stay as written, so that the label 1.10 does not become 1.1."""
    try:
        parsed = json.loads(text, parse_float=str, parse_int=str)
    except json.JSONDecodeError as error:
        place = line or error.lineno
        raise InputError(f"{source}, line {place} is not valid JSON: {error.msg}.") from error
    except RecursionError:
        raise limits.too_deep(source) from None
    if text.count("[") + text.count("{") > limits.MAX_DEPTH:
        limits.check_depth(parsed, source)
    return parsed


def _objects(source: str, stream: Any, is_array: bool) -> Iterator[tuple[int, dict[str, Any]]]:
    stream.seek(0)
    for number, line in enumerate([stream.read()] if is_array else stream, 1):
        if not line.strip():
            continue
        parsed = parse_json(line, source, None if is_array else number)
        many = is_array and isinstance(parsed, list)
        for place, row in enumerate(parsed, 1) if many else [(number, parsed)]:
            if not isinstance(row, dict):
                raise InputError(f"{source}, record {place} is not a JSON object.")
            yield place, row

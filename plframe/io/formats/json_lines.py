"""JSON Lines, and a JSON array of objects."""

import json
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from plframe.errors import Finding, InputError
from plframe.io.formats.text import open_text
from plframe.io.tables import Table, cell_text, from_rows, name_key
from plframe.options import ReadOptions


def read_json_lines(path: Path, options: ReadOptions, hints: list[str]) -> Table:
    notes: list[Finding] = []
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
    return replace(table, findings=notes)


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

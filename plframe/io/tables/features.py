"""From a table's remaining columns to features: numbers, categories, or left out with a reason."""

import re
from collections import Counter
from typing import Any

import numpy as np
import pandas as pd

from plframe.data import MEDIA, Role
from plframe.data.votes import ITEM_NAMES
from plframe.errors import InputError, counted, warn
from plframe.io.tables.contents import kind_of_content, kind_of_paths, read_content
from plframe.io.tables.numbers import Reading, read_column, settle
from plframe.io.tables.roles import Roles, named_like_id
from plframe.io.tables.table import TEXT, UNNAMED, Table, name_key, tidy
from plframe.options import ReadOptions
from plframe.runtime import limits

_DATE = re.compile(r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{2,4}|\d\d?:\d\d")
_QUANTITY = re.compile(r"([^\w\s]?\s?)[-+]?\d[\d.,]*(\s?\D{0,8})")
_VECTOR = re.compile(r'\[[-+\d\s.,eE"]*\d[-+\d\s.,eE"]*\]')
_ADVICE = {medium.unused_role: f"name it in --{medium.name}" for medium in MEDIA.values()}
_IN_FILES = [medium.role for medium in MEDIA.values() if medium.in_files]
_GUESSES = (Role.LIKE_ID, Role.LIKE_DATE, Role.LIKE_TEXT, Role.EMPTY, *_ADVICE)


def choose_features(table: Table, roles: Roles, options: ReadOptions) -> Any:
    """A data frame of the feature columns. Every other free column is given its reason."""
    stated = bool(options.features or options.embeddings or roles.expected or table.matrix)
    expected = {column: role for column, (_, role) in roles.expected.items()}
    forced = {column for column, role in expected.items() if role == Role.CATEGORICAL}
    forced |= set(table.find_all(options.categorical))
    idle, spare = (Role.UNUSED, None) if stated else (None, Role.FEATURE)
    free = [c for c in table.columns if roles.of.get(c, spare) == Role.FEATURE and c not in forced]
    for name, parts in expand_vectors(table, free).items():
        roles.of.pop(name, None)
        roles.of |= dict.fromkeys(parts, Role.FEATURE)
    readings: dict[str, Reading | None] = {}
    for name in table.columns:
        if name in roles.encoded or (
            roles.of.get(name, Role.FEATURE) != Role.FEATURE and name not in expected
        ):
            continue
        wanted = name in roles.of or name in forced
        if not wanted and named_like_id(name):
            roles.of[name] = kind_of_paths(table, name) or Role.LIKE_ID
            continue
        reading = read_column(table, name)
        reason = None if wanted else _reason_to_leave_out(table, name, reading) or idle
        nominal = name in forced or name in table.nominal
        if reason:
            roles.of[name] = (
                Role.UNUSED if stated and reason not in (Role.LIKE_ID, *_ADVICE) else reason
            )
        elif expected.get(name) != Role.NUMERIC and (nominal or not reading.is_numeric):
            readings[name], roles.of[name] = None, Role.CATEGORICAL
            _check_categories(table, name, nominal)
        else:
            readings[name], roles.of[name] = reading, Role.NUMERIC
    if not stated:
        _take_lone_text(table, roles, readings)
    _choose_id(table, roles)
    for name, role in roles.of.items() if not stated else ():
        if role in _GUESSES and not name.startswith(UNNAMED):
            advice = _ADVICE.get(role, "list the columns in --features")
            # An export holds whatever its task was given. Text or a picture is what was labelled.
            (warn if table.bookkeeping is None or role in _ADVICE else table.note)(
                "left-out",
                "The column {column!r} is {role}. To use it, " + advice + ".",
                column=name,
                role=role,
            )
    numbers = settle(table, {n: r for n, r in readings.items() if r is not None}, options.decimal)
    for name in readings.keys() - numbers:
        numbers[name] = pd.Categorical([tidy(cell) or None for cell in table.text(name)])
    ends = _clip_ends(table, roles, options)
    numbers |= {name: read_content(table, name, role, ends) for name, role in roles.encoded.items()}
    names = {c: name for c, (name, _) in roles.expected.items()} or {
        c: c for c in table.columns if c in numbers
    }
    frame = pd.DataFrame({name: numbers[c] for c, name in names.items()}, index=range(len(table)))
    _report(table, frame.select_dtypes(exclude=object), new_rows=bool(expected))
    return frame


def _clip_ends(table: Table, roles: Roles, options: ReadOptions) -> list[Any]:
    """Each clip's start, end and channel, with NaN for the recording's own."""
    names = [name and table.find(name) for name in (options.start, options.end)]
    if not any(names):
        return []
    if Role.AUDIO not in roles.encoded.values():
        raise InputError(
            "--start and --end cut clips from recordings. Name their column with --audio."
        )
    names = [*(table.clips.in_file.get(name or "", name) for name in names), table.clips.channel]
    numbers = settle(table, {n: read_column(table, n) for n in names if n}, options.decimal)
    return [numbers[name] if name else np.full(len(table), np.nan) for name in names]


def expand_vectors(table: Table, names: list[str]) -> dict[str, list[str]]:
    """Turn each of these columns that holds lists of numbers into `name[0]`, `name[1]`, ..."""
    expanded = {}
    for name in names:
        if not _VECTOR.fullmatch(str(table.columns[name][0])):
            continue
        rows = [re.findall(r'[^\s,"\[\]]+', cell) for cell in table.text(name)]
        for row, vector in enumerate(rows):
            if len(vector) != len(rows[0]):
                raise InputError(
                    f"{table.where(row, name)} has {counted(len(vector), 'number')}, but the first "
                    f"row has {len(rows[0])}. Correct it, or name the column in --ignore."
                )
        expanded[name] = [f"{name}[{index}]" for index in range(len(rows[0]))]
        del table.columns[name]
        table.columns.update(zip(expanded[name], np.array(rows, dtype=TEXT).T, strict=True))
        wording = "The column {column!r} holds vectors of {n} numbers."
        table.note("vectors", wording, column=name, n=len(rows[0]))
    return expanded


def _take_lone_text(table: Table, roles: Roles, readings: dict[str, Reading | None]) -> None:
    """Beside text or pictures, a serial number is no measurement. And lone text is the feature."""
    if not (roles.encoded or Role.PROSE in roles.of.values()):
        return
    serials = [name for name, reading in readings.items() if _is_serial(table, name, reading)]
    for name in serials if roles.encoded or len(serials) == len(readings) else ():
        roles.of[name] = Role.LIKE_ID
        del readings[name]
    if not (readings or roles.encoded):
        for name in [name for name, role in roles.of.items() if role == Role.PROSE]:
            roles.of[name] = roles.encoded[name] = Role.TEXT
            table.note(
                "text", "The column {column!r} is free text, and is encoded as such.", column=name
            )


def _is_serial(table: Table, name: str, reading: Reading | None) -> bool:
    if name_key(name) in ITEM_NAMES:
        return len(table.codes(name)[1]) == len(table)
    values = reading.values.get(".", np.zeros(1)) if reading else np.zeros(1)
    distinct = len(np.unique(values)) == len(table) > 3
    return bool(distinct and (values % 1 == 0).all() and values.min() >= 1e6)


def _choose_id(table: Table, roles: Roles) -> None:
    """Without --id, the id is the likeliest of the columns that look like one."""

    def unlikeliness(name: str) -> tuple[bool, ...]:
        repeats = len(set(table.text(name))) < len(table)
        return name.startswith(UNNAMED), repeats, name.lower() != "id", not named_like_id(name)

    found = [
        name
        for name, role in roles.of.items()
        if role == Role.LIKE_ID
        or (role in (*_ADVICE, *_IN_FILES) and len(table.codes(name)[1]) == len(table) > 3)
    ]
    found = [name for name in found if name not in table.unpacked]
    if not found and roles.id is None:  # Beside embeddings, it is no feature and has no other use.
        idle = (name for name, role in roles.of.items() if role == Role.UNUSED)
        found = [
            n for n in idle if name_key(n) in ITEM_NAMES and len(table.codes(n)[1]) == len(table)
        ]
        roles.of |= dict.fromkeys(found[:1], Role.LIKE_ID)
    found.sort(key=lambda name: roles.of[name] in _IN_FILES)
    if roles.id is None and found:
        roles.id = min(found, key=unlikeliness)
        if roles.of[roles.id] != Role.LIKE_ID:  # It names the rows, and keeps its own role.
            return
        roles.of[roles.id] = Role.ID
        wording = "The column {column!r} looks like an id, so it is not a feature."
        if _only_rises(table, roles.id):
            advice = (
                " It may only be sorted: if so, list the columns in --features. If not, pass --id."
            )
            warn("sorted-as-id", wording + advice, column=roles.id)
        else:
            table.note("id", wording, column=roles.id)


def _only_rises(table: Table, name: str) -> bool:
    """Whether its numbers rise by leaps, and nothing else says that it is an id."""
    if named_like_id(name) or name_key(name) in ITEM_NAMES or _is_padded(table, name):
        return False
    reading = read_column(table, name)
    return reading.is_numeric and bool((np.diff(np.sort(reading.values["."])) != 1).mean() > 0.2)


def _is_padded(table: Table, name: str) -> bool:
    """Whether one of its first numbers starts with a 0, as 007 does."""
    cells = table.columns[name][:1000]
    return cells.dtype == TEXT and any(re.fullmatch(r"0\d+", cell) for cell in cells.tolist())


def _reason_to_leave_out(table: Table, name: str, reading: Reading) -> Role | None:
    if reading.is_numeric:
        values = reading.values["."]
        if not reading.words and all(np.isnan(v).all() for v in reading.values.values()):
            return Role.EMPTY
        if len(values) < 12 or not np.isfinite(values).all():
            return None
        if not (padded := _is_padded(table, name)) and values[0] % 1:
            return None
        steps = np.diff(np.sort(values))
        if padded and steps.all():
            return Role.LIKE_ID
        rising = (np.diff(values) > 0).all() and (values % 1 == 0).all() and len(values) >= 30
        return Role.LIKE_ID if rising or ((steps == 1).all() and values[0] % 1 == 0) else None
    cells = [cell for cell in map(tidy, table.text(name)) if cell]
    distinct = set(cells)
    if 2 * sum(bool(_DATE.match(cell)) for cell in distinct) > len(distinct):
        return Role.LIKE_DATE
    if _is_quantity(cells) and not kind_of_paths(table, name):
        return None
    if len(distinct) == len(table) > 3:
        return kind_of_content(table, name) or Role.LIKE_ID
    many = len(distinct) > limits.MAX_CATEGORIES or len(distinct) > max(20, len(cells) / 2)
    return kind_of_content(table, name) or Role.LIKE_TEXT if many else None


def _is_quantity(cells: list[str]) -> bool:
    """Whether most cells are numbers with one unit, as `12 kg` and `$5` are."""
    units = Counter(m.groups() for cell in cells[:1000] if (m := _QUANTITY.fullmatch(cell)))
    unit, count = units.most_common(1)[0] if units else (("", ""), 0)
    return any(unit) and 2 * count > len(cells[:1000]) and not re.fullmatch(r"[._]\w+", unit[1])


def _check_categories(table: Table, name: str, stated: bool) -> None:
    cells = [tidy(cell) for cell in table.text(name)]
    if not stated and _is_quantity([cell for cell in cells if cell]):
        row = next(
            i for i, c in enumerate(cells) if (m := _QUANTITY.fullmatch(c)) and any(m.groups())
        )
        raise InputError(
            f"{table.where(row, name)}: {cells[row]!r} looks like a number with a unit or sign. "
            "Leave only the numbers, or name the column in --categorical or --ignore."
        )
    spellings = Counter(cell.lower() for cell in set(cells))
    twins = sorted(cell for cell in set(cells) if spellings[cell.lower()] > 1)
    if twins:
        wording = "In the column {column!r}, these count as different categories: {names:*6}."
        warn("twin-categories", wording, column=name, names=twins)


def _report(table: Table, frame: Any, new_rows: bool) -> None:
    if len(missing := frame.isna().sum().loc[lambda counts: counts > 0]):
        wording = (
            "{n:#missing value} in {columns:*5}. "
            "Numbers are imputed with the median of the training rows."
        )
        table.note("gaps", wording, n=int(missing.sum()), columns=list(missing.index))
    if (names := list(frame.select_dtypes("category"))) and not new_rows:
        table.note("one-hot", "One-hot encoded, as fitted on training rows: {of:*}.", of=names)

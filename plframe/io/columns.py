"""From a table's remaining columns to features: numbers, categories, or left out with a reason."""

import re
from collections import Counter
from typing import Any

import numpy as np
import pandas as pd

from plframe import limits
from plframe.errors import InputError, counted, listing, warn
from plframe.io.numbers import Reading, read_column, settle
from plframe.io.options import ReadOptions
from plframe.io.roles import Roles, named_like_id
from plframe.io.table import TEXT, UNNAMED, Table, tidy
from plframe.protocols import IntArray

_DATE = re.compile(r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{2,4}|\d\d?:\d\d")
_QUANTITY = re.compile(r"([^\w\s]?\s?)[-+]?\d[\d.,]*(\s?\D{0,8})")
_VECTOR = re.compile(r'\[[-+\d\s.,eE"]*\d[-+\d\s.,eE"]*\]')
_ID = "left out: looks like an id"


def choose_features(table: Table, roles: Roles, options: ReadOptions) -> Any:
    """A data frame of the feature columns. Every other free column is given its reason."""
    stated = bool(options.features or options.embeddings)
    forced = set(table.find_all(options.categorical))
    free = [c for c in table.columns if roles.of.get(c, None if stated else "feature") == "feature"]
    for name, parts in expand_vectors(table, [c for c in free if c not in forced]).items():
        roles.of.pop(name, None)
        roles.of |= dict.fromkeys(parts, "feature")
    kinds: dict[str, Reading | None] = {}
    for name in table.columns:
        if roles.of.get(name, "feature") != "feature":
            continue
        reading = read_column(table, name)
        wanted = name in roles.of or name in forced
        reason = None if wanted else _reason_to_leave_out(table, name, reading)
        if reason or (stated and not wanted):
            roles.of[name] = reason if reason == _ID or (reason and not stated) else "not used"
        elif name in forced or name in table.nominal or not reading.is_numeric:
            kinds[name], roles.of[name] = None, "categorical feature"
            _check_categories(table, name, name in forced or name in table.nominal)
        else:
            kinds[name], roles.of[name] = reading, "numeric feature"
    choose_id(table, roles)
    for name, role in roles.of.items():
        if role.startswith("left out: looks") and not stated and not name.startswith(UNNAMED):
            warn(f"The column {name!r} is {role}. To use it, list the columns in --features.")
    frame = make_frame(table, kinds, options.decimal)
    _report(table, frame)
    return frame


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
        table.notes.append(f"The column {name!r} holds vectors of {len(rows[0])} numbers.")
    return expanded


def choose_id(table: Table, roles: Roles) -> None:
    """Without --id, the id is the likeliest of the columns that look like one."""
    found = [name for name, role in roles.of.items() if role == _ID]
    if roles.id is None and found:
        roles.id = min(
            found,
            key=lambda name: (
                name.startswith(UNNAMED),
                len(set(table.text(name))) < len(table),
                name.lower() != "id",
                not named_like_id(name),
            ),
        )
        roles.of[roles.id] = "id"
        table.notes.append(f"The column {roles.id!r} looks like an id, so it is not a feature.")


def spot_ids(table: Table, roles: Roles) -> None:
    for name in table.columns:
        if name not in roles.of:
            is_id = _reason_to_leave_out(table, name, read_column(table, name)) == _ID
            roles.of[name] = _ID if is_id else "not used"


def _reason_to_leave_out(table: Table, name: str, reading: Reading) -> str | None:
    if named_like_id(name):
        return _ID
    if reading.is_numeric:
        values = reading.values["."]
        if not reading.words and all(np.isnan(v).all() for v in reading.values.values()):
            return "left out: looks empty"
        if len(values) < 12 or not np.isfinite(values).all():
            return None
        steps = np.diff(np.sort(values))
        if steps.all() and any(re.fullmatch(r"0\d+", cell) for cell in table.text(name)[:1000]):
            return _ID
        rising = (np.diff(values) > 0).all() and (values % 1 == 0).all() and len(values) >= 30
        return _ID if rising or ((steps == 1).all() and values[0] % 1 == 0) else None
    cells = [cell for cell in map(tidy, table.text(name)) if cell]
    distinct = set(cells)
    if 2 * sum(bool(_DATE.match(cell)) for cell in distinct) > len(distinct):
        return "left out: looks like a date or time"
    if _is_quantity(cells):
        return None
    if len(distinct) == len(table) > 3:
        return _ID
    many = len(distinct) > limits.MAX_CATEGORIES or len(distinct) > max(20, len(cells) / 2)
    return "left out: looks like free text or ids" if many else None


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
        warn(f"In the column {name!r}, these count as different categories: {listing(twins, 6)}.")


def make_frame(table: Table, kinds: dict[str, Reading | None], decimal: str | None) -> Any:
    """Columns with a reading become numbers, and those with None become categories."""
    numbers = settle(table, {n: r for n, r in kinds.items() if r is not None}, decimal)
    columns = {
        name: numbers[name]
        if name in numbers
        else pd.Categorical([tidy(cell) or None for cell in table.text(name)])
        for name in kinds
    }
    return pd.DataFrame(columns, index=range(len(table)))


def _report(table: Table, frame: Any) -> None:
    missing = frame.isna().sum()
    if missing.any():
        gapped = listing(missing[missing > 0].index, 5)
        table.notes.append(
            f"{counted(int(missing.sum()), 'missing value')} in {gapped}. "
            "Numbers are imputed with the median of the training rows."
        )
    categorical = list(frame.select_dtypes("category"))
    if categorical:
        table.notes.append(f"One-hot encoded, as fitted on training rows: {listing(categorical)}.")


def one_row_an_item(table: Table, roles: Roles, items: IntArray, first: IntArray) -> Table:
    """Collapse long format. What describes an item must agree among its rows, blanks aside."""
    collapsed = table.take(first)
    for name, values in table.columns.items():
        role = roles.of.get(name, "feature")
        if role not in ("feature", "true label", "groups"):
            continue
        cells = np.array([tidy(cell) for cell in table.text(name)], dtype=object)
        reading = read_column(table, name)
        numbers = reading.values["."]
        numeric = role == "feature" and not (reading.words or reading.only[","])
        keys = numbers if numeric else cells
        filled = np.flatnonzero(~np.isnan(numbers) if numeric else cells != "")
        source = first.copy()
        having, earliest = np.unique(items[filled], return_index=True)
        source[having] = filled[earliest]
        clashes = filled[keys[filled] != keys[source[items[filled]]]]
        if not len(clashes):
            collapsed.columns[name] = values[source]
        elif name in roles.of or (reading.is_numeric and not named_like_id(name)):
            other = source[items[clashes[0]]]
            raise InputError(
                f"{table.where(clashes[0], name)} says {cells[clashes[0]]!r}, but {table.unit} "
                f"{table.lines[other]} says {cells[other]!r} of the same item. Correct it, or, "
                "if the column describes the vote, name it in --ignore."
            )
        else:
            roles.of[name] = "left out: differs within an item"
            warn(f"{table.where(clashes[0], name)} differs within an item, so it is not a feature.")
    return collapsed

"""Which row each answer is for, also after a spreadsheet has changed its id."""

import re
from collections import defaultdict
from functools import cached_property

from plframe.data import Dataset
from plframe.data.identity import Identity
from plframe.errors import InputError, listing
from plframe.io.answers.matching import ABSENT
from plframe.io.answers.spreadsheets import as_saved, is_lossy, may_become
from plframe.io.tables import Table, cell_text, tidy


def column_of(table: Table, name: str) -> list[str]:
    """Its cells, or blanks if there is no such column."""
    column = table.lookup(name)
    return [tidy(cell) for cell in table.text(column)] if column else [""] * len(table)


class Rows:
    """Finds rows by id. `row_check` or `input_row` helps where ids repeat or have been changed."""

    def __init__(self, data: Dataset, identity: Identity) -> None:
        self._data, self._identity = data, identity
        self._ids = (
            [] if data.ids is None else [tidy(cell_text(each)) for each in data.ids.tolist()]
        )
        self._exact = defaultdict(list)
        for row, name in enumerate(self._ids):
            self._exact[name].append(row)

    @cached_property
    def _loose(self) -> dict[str, list[int]]:
        found = defaultdict(list)
        for row, name in enumerate(self._ids):
            found[as_saved(name)].append(row)
        return found

    def id_column(self, table: Table) -> str | None:
        name = self._data.id_name
        column = (table.lookup(f"id:{name}") or table.lookup(name)) if self._ids else None
        if not (column or table.lookup("input_row")):
            wanted = f"{name!r} or 'input_row'" if self._ids else "'input_row', counting from 1,"
            raise InputError(
                f"{table.source} needs a column {wanted} to say which row each answer is for. "
                f"It has {listing(table.columns)}."
            )
        return column

    def locate(self, table: Table, from_file: bool) -> list[int]:
        """Each answer's row, or `ABSENT` for an id that no row has."""
        column, rows = self.id_column(table), []
        ids = column_of(table, column or "input_row")
        # If one id has kept its leading zeros, no spreadsheet has touched the others.
        touched = from_file and not any(re.match(r"0\d+$", each) for each in ids)
        cells = zip(ids, column_of(table, "input_row"), column_of(table, "row_check"), strict=True)
        for line, (written, number, check) in enumerate(cells):
            found = re.fullmatch(r"(\d{1,12})(\.0*)?", number)
            place = self._numbered(int(found[1])) if found else ABSENT
            if column:
                checked = self._by_check(written, check)
                where = table.where(line)
                place = self._by_id(written, place, touched, where) if checked is None else checked
            elif check and self._ids and self._identity.row_of(check) >= 0:
                place = self._identity.row_of(check)
            elif place == ABSENT and not check:
                last = f"from 1 to {self._identity.n_rows:,}"
                raise InputError(f"{table.where(line)}: {number!r} is no row number {last}.")
            rows.append(place)
        return rows

    def _numbered(self, number: int) -> int:
        places = self._identity.places
        row = int(places.searchsorted(number - 1))
        return row if row < len(places) and places[row] == number - 1 else ABSENT

    def _by_check(self, written: str, check: str) -> int | None:
        """None if there is no check, or if someone has typed another row's id beside it."""
        if not check:
            return None
        row, exact = self._identity.row_of(check), self._exact.get(written, [])
        if row == ABSENT:
            return None if exact and not is_lossy(written) else ABSENT
        return row if not exact or row in exact or may_become(self._ids[row], written) else None

    def _by_id(self, written: str, place: int, touched: bool, where: str) -> int:
        if place != ABSENT and may_become(self._ids[place], written):
            return place
        found = self._exact.get(written, [])
        if touched or not found:
            alike = self._loose.get(as_saved(written), [])
            alike = [row for row in alike if may_become(self._ids[row], written)]
            # `1.2E+17` has lost the digits that would say which id it was.
            found = found if re.search(r"\d[eE]\+\d", written) else alike
            exact = self._exact.get(written)
            found = exact if exact and not written[0].isdigit() else found
        if len(found) > 1:
            ids = listing(dict.fromkeys(self._ids[row] for row in found), 3)
            raise InputError(
                f"{where}: the id {written!r} could be any of {len(found)} rows ({ids}). Keep the "
                "review's columns `input_row` and `row_check`, which tell them apart."
            )
        return found[0] if found else ABSENT

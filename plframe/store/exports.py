"""A store's answers as tables."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from plframe.data.fingerprints import Fingerprint
from plframe.io.answers.cells import answer_cell
from plframe.store.ledger import Ledger
from plframe.store.records import Answer, Record, agreed, first_answers, in_force, verdict

_COLUMNS = "answer", "audit", "reviewer", "answered_at", "row_check", "drawn_from"


def answers_table(ledger: Ledger) -> pd.DataFrame:
    """One line for each row that has an answer in force."""
    records = ledger.records()
    first = first_answers(records)
    standing = {row: _fresh(current) for row, current in in_force(records).items()}
    table = _table(ledger, [_merged(current, first[row]) for row, current in standing.items()])
    is_disputed = [not agreed(current) for current in standing.values()]
    return table.assign(disputed=is_disputed) if any(is_disputed) else table


def _fresh(current: list[Record]) -> list[Record]:
    """Less those from before the row was edited. The latest comes last."""
    current = sorted(current, key=lambda each: each.time)
    content = Fingerprint.parse(current[-1].fingerprint).content
    return [each for each in current if Fingerprint.parse(each.fingerprint).content == content]


def _merged(current: list[Record], first: Record) -> Record:
    latest = current[-1]
    content = Fingerprint.parse(latest.fingerprint).content
    then = Fingerprint.parse(first.fingerprint)
    check = latest.fingerprint
    if first.drawn_from and then.content == content:
        check = first.fingerprint  # It holds the row's labels as they were when it was drawn.
    elif first.drawn_from and then.draw:
        check = str(Fingerprint.parse(check)._replace(draw=then.draw))
    return latest._replace(
        said=verdict(current),
        reviewer=", ".join(dict.fromkeys(each.reviewer for each in current)),
        drawn_from=first.drawn_from,
        fingerprint=check,
    )


def history_table(ledger: Ledger) -> pd.DataFrame:
    """Every answer as it was given. A renaming has no row, and its new name as its answer."""
    standing = {each.number for row in in_force(ledger.records()).values() for each in row}
    entries = [(each, each.number in standing) for each in ledger.records_as_given()]
    for rename in ledger.renames_as_given():
        for old, new in rename.names.items():
            entry = Record("", Answer((new,)), reviewer=rename.reviewer, at=rename.at)
            source = f"the class {old!r}, renamed"
            entries.append((entry._replace(source=source, number=rename.last_answer), True))
    entries.sort(key=lambda entry: entry[0].number)
    return _table(ledger, [record for record, _ in entries]).assign(
        source=[record.source for record, _ in entries],
        in_force=[stands for _, stands in entries],
    )


def _table(ledger: Ledger, records: Sequence[Record]) -> pd.DataFrame:
    names = {n.lower() for r in records if r.said for n in (*r.said.named, *r.said.denied)}
    moved = ledger.setting("moved_rows") or {}

    def line(record: Record) -> tuple[Any, ...]:
        return (
            moved.get(record.row, record.row),
            answer_cell(*record.said, names) if record.said else "",
            record.drawn_from is not None,
            record.reviewer,
            record.at,
            record.fingerprint,
            record.drawn_from,
        )

    id_name = ledger.setting("id_name") or "input_row"
    id_name = f"id:{id_name}" if id_name in _COLUMNS else id_name
    return pd.DataFrame([*map(line, records)], columns=[id_name, *_COLUMNS])

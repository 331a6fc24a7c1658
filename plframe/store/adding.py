"""From files, frames and mappings of answers to a store's records."""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from plframe.arrays import BoolArray
from plframe.data.answers import BY_HAND
from plframe.data.fingerprints import Fingerprint
from plframe.data.identity import Identity
from plframe.data.ids import id_key
from plframe.errors import InputError, holding_warnings
from plframe.io.answers.draws import frame_of
from plframe.io.answers.matching import ABSENT
from plframe.io.answers.reading import Entry, listed, narrow, read_entries
from plframe.io.answers.spreadsheets import is_lossy
from plframe.store.dataset_store import DatasetStore
from plframe.store.ledger import Ledger
from plframe.store.merging import Incoming, Outcome, as_import, earlier_lines, merge
from plframe.store.records import Answer, Record, StoredDraw, present_names, time_text
from plframe.store.stored_audits import drawn_rows
from plframe.store.stored_rows import key_by_content


def add_answers(dataset_store: DatasetStore, sources: Any) -> None:
    """Add all of them, or after an error none."""
    if not listed(sources):
        return
    with dataset_store.store.reading() as ledger:
        identity = Identity(dataset_store.data, renamed=present_names(ledger.renames()))
    read = [
        (source, _checked_entries(dataset_store, source, identity)) for source in listed(sources)
    ]
    outcome = Outcome()
    with dataset_store.store.writing() as ledger:
        for source, entries in read:
            name, lines, earlier = "", _lines(entries), {}
            if isinstance(source, str | os.PathLike):
                name = Path(source).name
                file = as_import(Path(source), dataset_store.store.path, lines)
                earlier = earlier_lines(file, ledger.imports(), any(e.check for e in entries))
                ledger.add_import(file)
            repeated = {key for key, text in lines.items() if earlier.get(key) == text}
            # A bare line that is known must add no audit either: its id may now be another row's.
            entries = [
                each._replace(drawn=None)
                if id_key(each.id) in repeated and not each.check
                else each
                for each in entries
            ]
            entries = _with_audit_stored(dataset_store, ledger, entries)
            incoming = _incoming(dataset_store, entries, name, repeated, earlier.keys() - repeated)
            merge(dataset_store, ledger, list(incoming), outcome)
    outcome.tell(dataset_store.rows.moved)


def _checked_entries(dataset_store: DatasetStore, source: Any, identity: Identity) -> list[Entry]:
    entries = [*read_entries(source, dataset_store.data, identity)]
    n_classes = dataset_store.data.y.shape[1]
    allowed: dict[int, BoolArray] = defaultdict(lambda: np.ones(n_classes, bool))
    places: dict[int, str] = {}
    for entry in (each for each in entries if each.text):
        if entry.row != ABSENT:
            narrow(allowed[entry.row], entry, places)
        elif not _can_be_found_later(entry, dataset_store.rows.by_id):
            raise InputError(
                f"{entry.place}: {dataset_store.data.name} has no row with the id {entry.id!r}."
            )
    return entries


def _can_be_found_later(entry: Entry, by_id: bool) -> bool:
    """Whether the store could know this answer's row in another batch."""
    return not is_lossy(entry.id) if by_id else bool(Fingerprint.parse(entry.check).content)


def _lines(entries: Sequence[Entry]) -> dict[str, str]:
    found = defaultdict(list)
    for entry in (each for each in entries if each.text):
        found[id_key(entry.id)].append(entry.text)
    return {key: "|".join(texts) for key, texts in found.items()}


def _key(dataset_store: DatasetStore, entry: Entry) -> str:
    if entry.row != ABSENT:
        return dataset_store.identity.keys[entry.row]
    if dataset_store.rows.by_id:
        return id_key(entry.id)
    return key_by_content(Fingerprint.parse(entry.check).content)


def _incoming(
    dataset_store: DatasetStore,
    entries: Sequence[Entry],
    source: str,
    repeated: set[str],
    revised: set[str],
) -> Iterator[Incoming]:
    """One for each answered row. The file had the `repeated` and the `revised` ids before."""
    by_key = defaultdict(list)
    for entry in (each for each in entries if each.text):
        by_key[_key(dataset_store, entry)].append(entry)
    for key, lines in by_key.items():
        first, said = lines[0], Answer()
        for entry in lines:
            own = (
                Answer((entry.text,))
                if entry.allowed is None
                else dataset_store.said(entry.allowed)
            )
            said = said.and_(own) or own
        check = first.check
        if first.drawn:
            check = first.drawn.check
        elif first.row != ABSENT and not first.is_edited:
            check = dataset_store.identity.fingerprint(first.row)
        record = Record(
            key,
            said,
            reviewer=first.reviewer,
            at=time_text(first.at) if first.at else "",
            drawn_from=first.drawn and first.drawn.population,
            fingerprint=check,
            source=source,
        )
        written = id_key(first.id)
        yield Incoming(record, first.is_edited, written in repeated, written in revised)


def _with_audit_stored(
    dataset_store: DatasetStore, ledger: Ledger, entries: list[Entry]
) -> list[Entry]:
    """Store what is new of the source's audits: their populations, and the rows that were skipped.

    Gives the entries, with each audited one's draw as the store knows it.
    """
    if not any(entry.drawn for entry in entries):
        return entries
    records = ledger.records()
    stored = drawn_rows(ledger.draws(), records, dataset_store.rows.places)
    by_key, known = dict(stored), {(key, line.sequence) for key, line in stored}
    answered = {each.row for each in records}
    result, new = [*entries], defaultdict(list)
    for place, entry in enumerate(entries):
        if (line := entry.drawn) is None:
            continue
        key = _key(dataset_store, entry)
        if key in by_key and not Fingerprint.parse(line.check).draw:
            line = by_key[key]._replace(check=line.check or by_key[key].check)
        elif line.population == BY_HAND and key in answered:
            result[place] = entry._replace(drawn=None)  # Its reviewer has seen it before.
            continue
        if not line.check and entry.row != ABSENT:
            line = line._replace(check=dataset_store.identity.fingerprint(entry.row))
        result[place] = entry._replace(drawn=line._replace(check=line.placed_check))
        if (key, line.sequence) not in known:
            new[line.population].append(place)
    for name, places in new.items():
        keys = [_key(dataset_store, result[place]) for place in places]
        lines = [line for place in places if (line := result[place].drawn)]
        population = _stored_population(dataset_store, ledger, name, keys)
        ledger.add_draw(StoredDraw(population, keys, [line.check for line in lines]))
        for place, line in zip(places, lines, strict=True):
            result[place] = result[place]._replace(drawn=line._replace(population=population))
    return result


def _stored_population(
    dataset_store: DatasetStore, ledger: Ledger, name: str, keys: list[str]
) -> str:
    """Its name in the store. One that can be found in the data is added, if it is new."""
    drawn = dataset_store.rows.mask(keys)
    lacks_some = name == BY_HAND and drawn.sum() < len({*keys})
    if name in ledger.population_names() or lacks_some or not drawn.any():
        return name
    with holding_warnings():  # `DatasetStore.answers` warns in every run.
        frame = frame_of(name, drawn, Identity(dataset_store.data))
    return name if frame is None else dataset_store.add_population(ledger, frame)

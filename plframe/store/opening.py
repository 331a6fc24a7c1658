"""Opening a store for a data set: whether it is the store's, and what has changed in it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from plframe.data import Dataset
from plframe.data.fingerprints import Fingerprint, short_hash
from plframe.data.identity import row_keys
from plframe.errors import InputError, note
from plframe.store.class_changes import with_aliases
from plframe.store.records import (
    PAGE,
    Record,
    Signature,
    StoredDraw,
    in_force,
    present_names,
)
from plframe.store.store import Store
from plframe.store.stored_classes import (
    ClassCheck,
    apparent_renames,
    classes_of,
    labels_of,
    respelt,
    with_classes,
    with_no_labels,
)
from plframe.store.stored_rows import StoredRows


def open_for(store: Store, data: Dataset, is_live: bool) -> tuple[Dataset, StoredRows]:
    """The data with the store's classes, and its rows' keys. A refusal changes nothing."""
    with store.reading() as ledger:
        records, signatures = ledger.records(), ledger.signatures()
        checks = _latest_checks(records, signatures, ledger.draws())
        renamed, stored_names = present_names(ledger.renames()), ledger.class_names()
        names = "id_name", "classes", "moved_rows", "sample", "labels", "renamed_away"
        settings = {name: ledger.setting(name) for name in names}
        data = with_aliases(data, ledger.aliases())
    if checks and settings["id_name"] and data.ids is None:
        raise InputError(
            f"{store.path.name} knows its rows by {settings['id_name']!r}. Name that column with "
            "--id."
        )
    # A store that began without ids goes on by the rows' numbers.
    by_id = bool(settings["id_name"]) if checks else data.ids is not None
    keyed = data if by_id else replace(data, ids=None)
    moved = settings["moved_rows"] or {}

    present = classes_of(data)
    new_case = respelt(stored_names, present)
    is_of_format_1 = settings["classes"] is None
    before = _classes_of_format_1(records, signatures) if is_of_format_1 else settings["classes"]
    before = {new_case.get(name, name): is_used for name, is_used in before.items()}
    decided = _decided_classes(records, signatures)
    keyed = with_no_labels(keyed, []) if data.candidates is None else keyed

    def check_classes(places: Mapping[str, int]) -> set[str]:
        """Gives those that the decisions on these rows need."""
        needed = {new_case.get(name, name) for key, name, _ in decided if key in places}
        if needed and not data.X.shape[1] and present.keys() - before.keys():
            needed |= before.keys()  # With no features, the rows are known by their labels.
        seen = {places[k]: each for k, each in (settings["labels"] or {}).items() if k in places}
        then = [[new_case.get(name, name) for name in each] for each in seen.values()]
        apparent = apparent_renames(then, labels_of(keyed, seen))
        check = ClassCheck(_as_typed(store), data.name, before, present, apparent)
        check.none_has_stayed(settings["renamed_away"] or ())
        check.none_has_left(needed)
        if needed:
            check.none_has_swapped()
        return needed

    sample = (settings["sample"] or {}) if checks else {}
    try:
        rows = StoredRows.find(keyed, sample | checks, moved, renamed, store.path.name)
    except InputError:
        if not data.X.shape[1]:  # Renamed classes may be the cause.
            check_classes({key: row for row, key in enumerate(row_keys(keyed))})
        raise
    needed = check_classes(rows.places)
    # In the order of their first use, so that each keeps its key on the page.
    named = (name for key, name, is_named in decided if is_named and key in rows.places)
    extended = with_classes(data, [*dict.fromkeys(new_case.get(n, n) for n in named)], is_live)
    if extended is not data:
        rows = rows.for_data(replace(extended, ids=keyed.ids), renamed)
    if is_of_format_1 and present and (added := classes_of(extended).keys() - present.keys()):
        wording = (
            "{store} adds {names:*5} to the classes of {name}. If a class was renamed, rename "
            "it in the store too."
        )
        note("added-classes", wording, store=store.path.name, names=sorted(added), name=data.name)

    elsewhere = {name for _, name, _ in decided} - needed
    classes = {name: is_used for name, is_used in before.items() if name in elsewhere} | present
    id_name = (settings["id_name"] if checks else data.id_name) if by_id else None
    some = rows.sampled_rows
    labels = dict(zip(rows.identity.keys[:: some.step], labels_of(keyed, some), strict=True))
    values: tuple[Any, ...] = id_name, classes, rows.moved, rows.sample(), labels, []
    changed = dict(zip(names, values, strict=True))
    if new_case or changed != settings:
        with store.writing() as ledger:
            if new_case:
                ledger.rename(new_case)
            for name, value in changed.items():
                ledger.set(name, value)
    if new_case and checks:
        wording = "{store} now spells {n:#class} as the data does: {names:*5}."
        note("new-case", wording, store=store.path.name, n=len(new_case), names=new_case.values())
    return extended, rows


def _latest_checks(
    records: Sequence[Record], signatures: Mapping[str, Signature], draws: Sequence[StoredDraw]
) -> dict[str, str]:
    """For each key in use, its row's fingerprint as the store last saw it."""
    checks: dict[str, str] = {}
    for draw in draws:
        checks |= zip(draw.rows, draw.checks or [""] * len(draw.rows), strict=True)
    standing: list[Record | Signature] = [*signatures.values()]
    standing += [each for current in in_force(records).values() for each in current]
    for each in (*records, *sorted(standing, key=lambda each: each.at)):
        checks[each.row] = each.fingerprint or checks.get(each.row, "")
    return checks


def _decided_classes(
    records: Sequence[Record], signatures: Mapping[str, Signature]
) -> list[tuple[str, str, bool]]:
    """Each decision's row and class, and whether it names the class rather than rules it out."""
    standing = {each.number for current in in_force(records).values() for each in current}
    found = []
    for record in records:
        if record.said and record.number in standing:
            found += [(record.row, name, True) for name in record.said.named]
            found += [(record.row, name, False) for name in record.said.denied]
    return found + [(key, each.label, True) for key, each in signatures.items()]


def _classes_of_format_1(
    records: Sequence[Record], signatures: Mapping[str, Signature]
) -> dict[str, bool]:
    """It kept no list of the data's classes. They are taken to be those that it names, less any
    that a reviewer may have added on the page."""
    named = [(each.source, name) for each in records if each.said for name in each.said.named]
    named += [("", each.label) for each in signatures.values()]
    on_the_page = {name for source, name in named if source == PAGE}
    stored: list[Record | Signature] = [*records, *signatures.values()]
    labels = {m for each in stored for m in Fingerprint.parse(each.fingerprint).old_label_hashes}
    was_label = {name: short_hash(name, 4) in labels for _, name in named}
    return {name: is_so for name, is_so in was_label.items() if is_so or name not in on_the_page}


def _as_typed(store: Store) -> str:
    path = store.path
    return str(path.relative_to(path.cwd()) if path.is_relative_to(path.cwd()) else path)

"""Argilla 2: a record an item, nested as `to_json` writes it, or flat as `to_datasets` does."""

from collections import defaultdict
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from plframe.errors import warn
from plframe.io.exports.base import Export, flagged, parsing, with_columns
from plframe.io.tables import Table
from plframe.options import ReadOptions

Response = tuple[str, Any, str | None, Any]
"""The question, the user, the status if it is known, and the value."""

_USERS = ".responses.users"
_OWN = ("id", "status", "_server_id", "inserted_at", "updated_at", "user")


class Argilla(Export):
    """Argilla's records. Only submitted responses count, and suggestions are no votes."""

    tool = "Argilla"
    sample_rows: ClassVar[list[dict[str, Any]]] = [
        {
            "id": "r1",
            "fields": {"mass": 4.5},
            "responses": {"pet": [{"value": "cat", "user_id": "u1"}]},
        }
    ]

    def recognises(self, table: Table) -> bool:
        nested = {"id", "fields", "responses"} <= table.columns.keys()
        nested = nested and str(table.columns["fields"][0]).startswith("{")
        return nested or any(name.endswith(_USERS) for name in table.columns)

    def unpack(self, table: Table, options: ReadOptions, labelled: bool) -> Table:
        flat = [name.removesuffix(_USERS) for name in table.columns if name.endswith(_USERS)]
        records, rows, skipped = [], [], 0
        questions: dict[str, None] = {}
        every = [
            ({}, _flat(table, record, flat)) if flat else _nested(table, record)
            for record in range(len(table))
        ]
        drafts = _likely_drafts(table, [responses for _, responses in every])
        for record, (fields, responses) in enumerate(every):
            by_user: dict[Any, dict[str, Any]] = defaultdict(dict)
            for question, user, status, value in responses:
                questions[question] = None
                if status == "submitted" or not (status or record in drafts):
                    by_user[user][question] = value
                elif status:
                    skipped += 1
            rows += [fields | {"user": user} | said for user, said in by_user.items()] or [fields]
            records += [record] * max(len(by_user), 1)
        if skipped:
            table.note("dropped-votes", "Skipped {n:#discarded or draft response}.", n=skipped)
        whole = [name for name in table.columns if flat or name in _OWN]
        own = [n for n in whole if n in _OWN or ".suggestion" in n or ".responses." in n]
        table = replace(table, columns={name: table.columns[name] for name in whole})
        blank = dict.fromkeys(("user", *questions))
        table = with_columns(table.take(np.array(records)), [blank | row for row in rows])
        shown = [name for name in table.columns if name not in (*own, *blank)]
        return self.describe(
            table, options, labelled, [*questions], own, item="id", voter="user", shown=shown
        )


def _likely_drafts(table: Table, responses: list[list[Response]]) -> set[int]:
    """The records whose responses have no status, and cannot all have been submitted.

    A record stays pending until it has as many submitted responses as the data set asks for.
    """
    pending = flagged(table, "status", "pending")
    voters = [len({user for _, user, status, _ in each if not status}) for each in responses]
    needed = min(
        (n for n, waits in zip(voters, pending, strict=True) if n and not waits), default=0
    )
    unsure = [record for record, n in enumerate(voters) if n and pending[record]]
    drafts = {record for record in unsure if 0 < needed <= voters[record]}
    if drafts:
        wording = (
            "Left out the responses on {n:#pending record}, first {place}. They would have "
            "completed it, had they been submitted. `to_datasets` saves each response's status."
        )
        warn("drafts", wording, n=len(drafts), place=table.where(min(drafts)))
    if kept := [record for record in unsure if record not in drafts]:
        wording = (
            "The responses on {n:#pending record} count, but may be drafts: first {place}. "
            "`to_datasets` saves each response's status."
        )
        warn("maybe-drafts", wording, n=len(kept), place=table.where(kept[0]))
    return drafts


def _flat(table: Table, row: int, questions: list[str]) -> list[Response]:
    found: list[Response] = []
    for name in (f"{question}.responses" for question in questions):
        with parsing(table, row, name) as values, parsing(table, row, f"{name}.users") as users:
            statuses = [None] * len(users or ())
            if f"{name}.status" in table.columns:
                with parsing(table, row, f"{name}.status") as listed:
                    statuses = listed or statuses
            found += [
                (name, *each) for each in zip(users or (), statuses, values or (), strict=True)
            ]
    return found


def _nested(table: Table, row: int) -> tuple[dict[str, Any], list[Response]]:
    with parsing(table, row, "fields") as fields, parsing(table, row, "responses") as responses:
        return {
            f"fields.{k}" if k in (*_OWN, *(responses or ())) else k: v for k, v in fields.items()
        }, [
            (question, each["user_id"], each.get("status"), each["value"])
            for question, listed in (responses or {}).items()
            for each in listed
        ]

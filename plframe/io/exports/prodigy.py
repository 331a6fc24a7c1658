"""Prodigy's `db-out`: a decision a line, on a choice among options or on one proposed label."""

from dataclasses import replace
from typing import Any, ClassVar

from plframe.errors import InputError
from plframe.io.exports.base import (
    Export,
    flagged,
    without_votes,
)
from plframe.io.labels.objects import SPANS
from plframe.io.tables import Table, text_column
from plframe.options import ReadOptions

_OWN = (
    "answer",
    "accept",
    "label",
    "options",
    "meta",
    "config",
    "score",
    "priority",
    "spans",
    "tokens",
    "html",
    "versions",
    "view_id",
    "sessions",
    "flagged",
)


class Prodigy(Export):
    """Prodigy's JSON Lines. A rejected label is a vote against it; ignored tasks are skipped."""

    tool = "Prodigy"
    sample_rows: ClassVar[list[dict[str, Any]]] = [
        {"text": "It purrs.", "_input_hash": 1, "accept": ["cat"], "answer": "accept"}
    ]

    def recognises(self, table: Table) -> bool:
        return {"_input_hash", "answer"} <= table.columns.keys()

    def unpack(self, table: Table, options: ReadOptions, labelled: bool) -> Table:
        questions = [name for name in ("accept", "label") if name in table.columns]
        of_spans = any(
            flagged(table, "_view_id", "ner", "ner_manual", "spans_manual", "image_manual")
        )
        if labelled and (of_spans or (not questions and "spans" in table.columns)):
            raise InputError(f"{table.source}: {SPANS}")
        accepted, rejected = (flagged(table, "answer", word) for word in ("accept", "reject"))
        negation = None
        if len(questions) == 2 and any(flagged(table, "accept", "")):
            raise InputError(f"{table.source} mixes choices with single labels. Export them apart.")
        if questions == ["label"]:
            labels = table.text("label")
            # With one label in all, there is no other class for a rejection to point to.
            negation = (
                (options.negation or "not")
                if len(set(labels) - {""}) > 1 and any(rejected)
                else None
            )
            said = (
                ([f"{negation} {label}"] if negation else "other") if no and label else label
                for label, no in zip(labels, rejected, strict=True)
            )
            table = replace(table, columns=table.columns | {"label": text_column(said)})
            accepted = flagged(table, "answer", "accept", "reject")
        table = without_votes(
            table, [not each for each in accepted], questions, "ignored and rejected tasks"
        )
        table = replace(table, ticks=questions == ["label"])
        return self.describe(
            table,
            options,
            labelled,
            questions[:1],
            [name for name in table.columns if name.startswith("_") or name in _OWN],
            item="_input_hash",
            voter=next(
                (n for n in ("_annotator_id", "_session_id") if not all(flagged(table, n, ""))),
                None,
            ),
            negation=negation,
            text="text" in table.columns and "text",
        )

"""Mechanical Turk's batch results: an assignment a row, with `Input.*` and `Answer.*` columns."""

from collections import defaultdict
from dataclasses import replace
from typing import Any, ClassVar

from plframe.errors import warn
from plframe.io.exports.base import (
    Export,
    flagged,
    input_roles,
    parsing,
    with_columns,
    without_votes,
)
from plframe.io.tables import Table, text_column
from plframe.options import ReadOptions

_NESTED = "Answer.taskAnswers"


class MTurk(Export):
    """Mechanical Turk's batch results. The HIT is the item. Rejected assignments are skipped."""

    tool = "Mechanical Turk"
    names = ("HITId", "WorkerId", "AssignmentStatus", "Reject", "Input.", "Answer.")
    sample_rows: ClassVar[list[dict[str, Any]]] = [
        {"HITId": "H1", "WorkerId": "W1", "Input.mass": 4.5, "Answer.pet": "cat"}
    ]

    def recognises(self, table: Table) -> bool:
        return "HITId" in table.columns and any(n.startswith("Answer.") for n in table.columns)

    def unpack(self, table: Table, options: ReadOptions, labelled: bool) -> Table:
        if _NESTED in table.columns:
            table = with_columns(table, [_nested(table, row) for row in range(len(table))])
        table, ticks = _grouped(table, options)
        questions = [
            n for n in table.columns if n.startswith("Answer.") and n not in (_NESTED, *ticks)
        ]
        marked = [not blank for blank in flagged(table, "Reject", "")]
        rejected = [
            a or b
            for a, b in zip(flagged(table, "AssignmentStatus", "rejected"), marked, strict=True)
        ]
        table = without_votes(table, rejected, [*questions, *ticks], "rejected assignments")
        truth, labels = input_roles(table.columns, "Input.")
        bookkeeping = [name for name in table.columns if not name.startswith("Input.")] + labels
        voter = "WorkerId" in table.columns and "WorkerId"
        return self.describe(
            table, options, labelled, questions, bookkeeping, item="HITId", voter=voter, truth=truth
        )


def _nested(table: Table, row: int) -> dict[str, Any]:
    """Crowd HTML Elements put all of a form's answers into one cell."""
    found: dict[str, Any] = {}
    with parsing(table, row, _NESTED) as forms:
        for name, value in (pair for form in forms or () for pair in form.items()):
            if isinstance(value, dict) and value.keys() & {"label", "labels"}:
                value = value.get("label", value.get("labels"))
            elif isinstance(value, dict) and all(isinstance(v, bool) for v in value.values()):
                found |= {f"Answer.{name}.{option}": mark for option, mark in value.items()}
                continue
            found[f"Answer.{name}"] = value
    return found


def _grouped(table: Table, options: ReadOptions) -> tuple[Table, list[str]]:
    """Buttons and boxes are written as `Answer.question.option`, true or false."""
    groups, ticks = defaultdict(list), []
    for name in (name for name in table.columns if name.startswith("Answer.")):
        if name.count(".") > 1 and all(flagged(table, name, "true", "false", "")):
            _, question, option = name.split(".", 2)
            # A lone box has no question: it is `Answer.option.on`, or repeats its own name.
            alone = option in ("on", question)
            if alone and all(flagged(table, name, "true")):  # A box that all must tick.
                ticks.append(name)
                continue
            groups["Answer" if alone else f"Answer.{question}"].append(
                (name, question if alone else option.removesuffix(".on"))
            )
    columns = dict(table.columns)
    for question, members in groups.items():
        if len(members) > 1 and question not in columns:
            marks = zip(*(flagged(table, name, "true") for name, _ in members), strict=True)
            columns["Answer.boxes" if question == "Answer" else question] = text_column(
                [option for (_, option), mark in zip(members, row, strict=True) if mark]
                for row in marks
            )
            ticks += [name for name, _ in members]
            if question == "Answer":
                wording = (
                    "The boxes {names:*} belong to no question, and are taken as the classes "
                    "of one. "
                    "If a box is no class, leave it out with --blank NAME."
                )
                blanks = {
                    name.strip().lower() for text in options.blank for name in text.split(",")
                }
                if not blanks & {option.lower() for _, option in members}:
                    warn("lone-boxes", wording, names=[option for _, option in members])
    return replace(table, columns=columns), ticks

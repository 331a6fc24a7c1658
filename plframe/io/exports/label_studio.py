"""Label Studio: JSON has a task a record, and JSON-MIN and CSV an annotation a row."""

import re
from collections import defaultdict
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from plframe.errors import InputError
from plframe.io.exports.base import (
    Export,
    likely_questions,
    parsing,
    with_columns,
)
from plframe.io.labels.cells import parse_cell
from plframe.io.tables import Table, text_column, tidy
from plframe.options import ReadOptions

_NAMES = ("id", "annotator", "annotation_id", "created_at", "updated_at", "lead_time", "agreement")
_OWN = re.compile("|".join([*_NAMES[1:], "_data_.*", "reviews", "reviewer", "was_cancelled"]))
_OF_ROWS = ("choices", "taxonomy", "rating")
_OF_REGIONS = {"start", "x", "points", "startOffset"}
_ANSWER = re.compile(r'\s*\[?\s*\{.*"(choices|taxonomy|rating|\w*labels)"\s*:', re.DOTALL)


class LabelStudio(Export):
    """Label Studio's JSON, JSON-MIN and CSV. The task is the item, and each control a question."""

    tool = "Label Studio"
    names = _NAMES
    sample_rows: ClassVar[list[dict[str, Any]]] = [
        {
            "id": 1,
            "data": {"mass": 4.5},
            "annotations": [
                {"completed_by": 1, "result": [{"from_name": "pet", "value": {"choices": ["cat"]}}]}
            ],
        }
    ]

    def recognises(self, table: Table) -> bool:
        return (
            bool(_annotations(table))
            or {"id", "annotator", "annotation_id"} <= table.columns.keys()
        )

    def unpack(self, table: Table, options: ReadOptions, labelled: bool) -> Table:
        if column := _annotations(table):
            table, questions = _flattened(table, column)
        else:
            free = [name for name in table.columns if name != "id" and not _OWN.fullmatch(name)]
            known = [n for n in free if any(map(_ANSWER.match, table.codes(n)[1]))]
            questions = likely_questions(table, "id", free, known)
        spans = [name for name in questions if _has_spans(table, name)]
        questions = [name for name in questions if name not in spans] or spans
        table = replace(table, columns=table.columns | {n: _leaves(table, n) for n in questions})
        own = [
            n for n in table.columns if (n.startswith("_data_") if column else _OWN.fullmatch(n))
        ]
        bookkeeping = [*own, "annotator", *spans]
        text = "text" in table.columns and "text" not in questions and "text"
        return self.describe(
            table,
            options,
            labelled,
            questions,
            bookkeeping,
            item="id",
            voter="annotator",
            text=text,
        )


def answers_in(table: Table) -> Table:
    """If this is the export of a review's tasks, the same as a sheet. Otherwise the table
    itself."""
    if column := _annotations(table):
        table = _flattened(table, column)[0]
        table.columns.setdefault("answer", text_column([""] * len(table)))
    elif not {"annotator", "annotation_id", "answer", "row_check"} <= table.columns.keys():
        return table
    cells = [
        "|".join(said) if len(said := parse_cell(c, None)) < 2 else said
        for c in table.text("answer")
    ]
    # Its tasks come back in any order, so a gap among the audited ones shows nothing.
    order = np.argsort([not cell for cell in cells], kind="stable")
    own = {"answer": text_column(cells), "reviewer": table.columns["annotator"]}
    columns = {name: values for name, values in table.columns.items() if name != "id"}
    return replace(table, columns=columns | own).take(order)


def _annotations(table: Table) -> str | None:
    if not ("data" in table.columns and str(table.columns["data"][0]).startswith("{")):
        return None
    names = (name for name in ("annotations", "completions") if name in table.columns)
    return next(
        (n for n in names if any(c == "[]" or '"result"' in c for c in table.text(n))), None
    )


def _flattened(table: Table, column: str) -> tuple[Table, list[str]]:
    """As its CSV would be. A task that no one has labelled keeps one row."""
    votes: list[tuple[Any, dict[str, Any]]] = []
    tasks, cancelled = [], 0
    for task in range(len(table)):
        with parsing(table, task, column) as annotations:
            kept = [
                a for a in annotations or () if not (a.get("was_cancelled") or a.get("skipped"))
            ]
            cancelled += len(annotations or ()) - len(kept)
            found = [(_who(each.get("completed_by")), _answers(each)) for each in kept]
        votes += found or [(None, {})]
        tasks += [task] * max(len(found), 1)
    questions = list(dict.fromkeys(name for _, answers in votes for name in answers))
    if clash := {"id", "annotator"} & set(questions):
        raise InputError(f"{table.source} has a question named {clash.pop()!r}. Rename it.")
    inputs = []
    for task in range(len(table)):
        with parsing(table, task, "data") as data:
            taken = ("id", "annotator", *questions)
            inputs.append({"_data_" * (tidy(k) in taken) + k: value for k, value in data.items()})
    ids = table.text("id") if "id" in table.columns else range(1, len(table) + 1)
    rows = [
        {"id": ids[task], "annotator": who, **inputs[task], **answers}
        for task, (who, answers) in zip(tasks, votes, strict=True)
    ]
    if cancelled:
        table.note("dropped-votes", "Skipped {n:#cancelled annotation}.", n=cancelled)
    flat = with_columns(replace(table, columns={}).take(np.array(tasks)), rows)
    return flat, questions


def _who(user: Any) -> Any:
    return user.get("email") or user.get("id") if isinstance(user, dict) else user


def _answers(annotation: dict[str, Any]) -> dict[str, list[Any]]:
    """What is said of a region is kept too, to be refused by name if it is asked for."""
    answers = defaultdict(list)
    for result in annotation.get("result") or ():
        value = result.get("value", {})  # A relation has none.
        if value.keys() & _OF_REGIONS:
            answers[tidy(result["from_name"])].append({"start": 0, "labels": []})
        elif kind := next((kind for kind in _OF_ROWS if kind in value), None):
            answers[tidy(result["from_name"])].append({kind: value[kind]})
    return answers


def _has_spans(table: Table, name: str) -> bool:
    marks = [f'"{key}":' for key in _OF_REGIONS]
    return any(
        _ANSWER.match(cell) and any(m in cell for m in marks) for cell in table.codes(name)[1]
    )


def _leaves(table: Table, name: str) -> Any:
    """A taxonomy's paths as classes. One that stops early stands for the leaves seen below it."""
    codes, cells = table.codes(name)
    chosen: dict[int, list[tuple[str, ...]]] = {}
    for place, row in enumerate(np.unique(codes, return_index=True)[1]):
        if '"taxonomy"' in cells[place] and not any(
            f'"{key}":' in cells[place] for key in _OF_REGIONS
        ):
            with parsing(table, row, name) as answers:
                each = answers if isinstance(answers, list) else [answers]
                chosen[place] = [
                    tuple(map(str, path)) for a in each for path in a["taxonomy"] if path
                ]
    paths = {path for each in chosen.values() for path in each}
    leaves = paths - {path[:end] for path in paths for end in range(len(path))}
    below, named = defaultdict(list), defaultdict(list)
    for leaf in sorted(leaves):
        named[leaf[-1].lower()].append(leaf)
    for leaf in sorted(leaves):
        for end in range(1, len(leaf) + 1):  # Two leaves of one name keep their paths.
            below[leaf[:end]].append(
                leaf[-1] if len(named[leaf[-1].lower()]) == 1 else " > ".join(leaf)
            )
    if not chosen:
        return table.columns[name]
    labels = {place: [c for path in each for c in below[path]] for place, each in chosen.items()}
    return text_column(labels.get(place, cell) for place, cell in enumerate(cells))[codes]

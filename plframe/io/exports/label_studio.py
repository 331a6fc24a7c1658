"""Label Studio: JSON has a task a record, and JSON-MIN and CSV an annotation a row."""

import re
from collections import defaultdict
from dataclasses import replace
from typing import Any, ClassVar
from urllib.parse import unquote

import numpy as np

from plframe.errors import InputError
from plframe.io.exports.base import (
    Export,
    flagged,
    likely_questions,
    parsing,
    with_columns,
    with_gold,
    without_votes,
)
from plframe.io.labels.cells import parse_cell
from plframe.io.tables import Table, cell_text, text_column, tidy
from plframe.options import ReadOptions

_NAMES = ("id", "annotator", "annotation_id", "created_at", "updated_at", "lead_time", "agreement")
_OWN = re.compile(
    "|".join(
        [
            *_NAMES[1:],
            "_data_.*",
            "reviews",
            "reviewer",
            "was_cancelled",
            "last_action",
            "ground_truth",
        ]
    )
)
_OF_ROWS = ("choices", "taxonomy", "rating")
_OF_REGIONS = {"start", "x", "points", "startOffset", "ranges", "rle", "sequence"}
_ADDRESS = re.compile(r"(https?://[^/]+)?/data/(local-files/?\?d=|(?=upload/))")
_GOLD = "ground_truth"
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
            table, questions, targets = _flattened(table, column)
        else:
            free = [name for name in table.columns if name != "id" and not _OWN.fullmatch(name)]
            known = [n for n in free if any(map(_ANSWER.match, table.codes(n)[1]))]
            questions, targets = likely_questions(table, "id", free, known), set()
            rejected = [_row_is_rejected(table, row) for row in range(len(table))]
            table = without_votes(table, rejected, questions, "rejected annotations")
        spans = [name for name in questions if _has_spans(table, name)]
        questions = [name for name in questions if name not in spans] or spans
        table = replace(table, columns=table.columns | {n: _leaves(table, n) for n in questions})
        own = [
            n for n in table.columns if (n.startswith("_data_") if column else _OWN.fullmatch(n))
        ]
        # In a task's own data, or as anything but a mark, `ground_truth` holds the true label.
        marks = f"_{_GOLD}" if column else _GOLD
        own = [
            name for name in own if name != _GOLD or all(flagged(table, _GOLD, "true", "false", ""))
        ]
        bookkeeping = [*own, "annotator", f"_{_GOLD}", *spans]
        inputs = [name for name in table.columns if name not in (*bookkeeping, *questions, "id")]
        for name in (
            name for name in inputs if any(map(_ADDRESS.match, table.codes(name)[1][:20]))
        ):
            table.columns[name] = text_column(
                unquote(_ADDRESS.sub("", c, 1)) for c in table.text(name)
            )
        gold = flagged(table, marks, "true") if marks in bookkeeping else []
        table, truths = with_gold(table, gold, "id", questions)
        table.columns.pop(f"_{_GOLD}", None)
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
            shown=[name for name in inputs if name in targets] or inputs,
            truths=truths,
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


def _is_rejected(annotation: dict[str, Any]) -> bool:
    """By its latest review. One that the reviewer mended counts as accepted."""
    reviews = sorted(annotation.get("reviews") or (), key=lambda each: each.get("created_at") or "")
    if action := annotation.get("last_action"):
        return bool(action == "rejected")
    return bool(reviews) and reviews[-1].get("accepted") is False


def _row_is_rejected(table: Table, row: int) -> bool:
    action = "last_action" in table.columns and str(table.columns["last_action"][row])
    if "reviews" not in table.columns or not str(table.columns["reviews"][row]).startswith('[{"'):
        return action == "rejected"
    with parsing(table, row, "reviews") as reviews:
        return _is_rejected({"reviews": reviews, "last_action": action})


def _flattened(table: Table, column: str) -> tuple[Table, list[str], set[str]]:
    """As its CSV would be, with its questions and what they are about. A task that no one has
    labelled keeps one row."""
    votes: list[tuple[dict[str, Any], dict[str, Any]]] = []
    tasks, cancelled, targets = [], 0, set()
    for task in range(len(table)):
        with parsing(table, task, column) as annotations:
            kept = [
                a
                for a in annotations or ()
                if not (a.get("was_cancelled") or a.get("skipped") or _is_rejected(a))
            ]
            cancelled += len(annotations or ()) - len(kept)
            found = [
                ({"annotator": _who(a.get("completed_by")), f"_{_GOLD}": a.get(_GOLD)}, _answers(a))
                for a in kept
            ]
            targets |= {
                result.get("to_name") for each in kept for result in each.get("result") or ()
            }
        votes += found or [({"annotator": None}, {})]
        tasks += [task] * max(len(found), 1)
    questions = list(dict.fromkeys(name for _, answers in votes for name in answers))
    if clash := {"id", "annotator"} & set(questions):
        raise InputError(f"{table.source} has a question named {clash.pop()!r}. Rename it.")
    inputs = []
    for task in range(len(table)):
        with parsing(table, task, "data") as data:
            taken = ("id", "annotator", *questions)
            inputs.append({f"_data_{k}" if tidy(k) in taken else k: v for k, v in data.items()})
    ids = table.text("id") if "id" in table.columns else range(1, len(table) + 1)
    rows = [
        {"id": ids[task], **who, **inputs[task], **answers}
        for task, (who, answers) in zip(tasks, votes, strict=True)
    ]
    if cancelled:
        table.note("dropped-votes", "Skipped {n:#cancelled or rejected annotation}.", n=cancelled)
    flat = with_columns(replace(table, columns={}).take(np.array(tasks)), rows)
    return flat, questions, targets


def _who(user: Any) -> Any:
    return user.get("email") or user.get("id") if isinstance(user, dict) else user


def _answers(annotation: dict[str, Any]) -> dict[str, list[Any]]:
    """What is said of a region is kept too, to be refused by name if it is asked for."""
    answers = defaultdict(list)
    for result in annotation.get("result") or ():
        value = result.get("value", {})  # A relation has none.
        if value.keys() & _OF_REGIONS or "item_index" in result:
            answers[tidy(result["from_name"])].append({"start": 0, "labels": []})
        elif any(isinstance(choice, list) for choice in value.get("choices") or ()):
            paths = [each if isinstance(each, list) else [each] for each in value["choices"]]
            answers[tidy(result["from_name"])].append({"taxonomy": paths})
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
    # Nested choices are paths too.
    nested = [re.sub(r'"choices"(?=:\s*\[\s*\[)', '"taxonomy"', cell) for cell in cells]
    # The flat formats write one path as a bare list, and a set as `{"choices": [...]}`.
    lists = {
        place: parse_cell(c, None)
        for place, c in enumerate(cells)
        if re.fullmatch(r'\["[^\[\]{}]*"\]', c)
    }
    steps = {(*each[:end],) for each in lists.values() for end in range(1, len(each) + 1)}
    if any(len(step) > 1 for step in steps) and len({step[-1] for step in steps}) == len(steps):
        nested = [
            cell_text({"taxonomy": [lists[p]]}) if p in lists else c for p, c in enumerate(nested)
        ]
    if nested != cells:
        table, cells = replace(table, columns={name: text_column(nested)[codes]}), nested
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

"""Zooniverse's classifications: a row for each, with all its tasks as JSON in `annotations`."""

import difflib
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, ClassVar

from plframe.errors import warn
from plframe.io.exports.base import (
    Export,
    flagged,
    parsing,
    with_columns,
    with_gold,
)
from plframe.io.tables import Table, tidy
from plframe.options import ReadOptions


class Zooniverse(Export):
    """Zooniverse's classifications. Each question, survey or dropdown task is a question."""

    tool = "Zooniverse"
    names = ("classification_id", "annotations", "subject_ids", "user_name", "workflow_id")
    sample_rows: ClassVar[list[dict[str, Any]]] = [
        {
            "classification_id": 1,
            "user_name": "u1",
            "annotations": [{"task": "T0", "value": "cat"}],
            "subject_ids": 7,
        }
    ]

    def recognises(self, table: Table) -> bool:
        return {"classification_id", "annotations", "subject_ids"} <= table.columns.keys()

    def unpack(self, table: Table, options: ReadOptions, labelled: bool) -> Table:
        # Each workflow numbers its tasks from T0, and a later version may ask something else there.
        flows, versions = (
            table.text(n) if n in table.columns else [""] * len(table)
            for n in ("workflow_id", "workflow_version")
        )
        several, found = len(set(flows)) > 1, []
        wordings: dict[str, dict[str, str]] = defaultdict(dict)
        for row, flow in enumerate(flows):
            with parsing(table, row, "annotations") as annotations:
                for task in _tasks(annotations or []):
                    name = tidy(f"{flow}/" + task["task"] if several else task["task"])
                    title = _wording(
                        wordings[name], str(task.get("task_label") or ""), versions[row]
                    )
                    found.append(
                        (row, name, title, _menus(task.get("value")), _labels(task.get("value")))
                    )
        rows: list[dict[str, list[str]]] = [{} for _ in flows]
        titles: dict[str, str] = {}
        independent = _independent_menus(found)
        for row, key, title, menus, labels in found:
            name = key + (f"@{wordings[key][title]}" if len(wordings[key]) > 1 else "")
            parts = (
                {f"{name}/{menu}": [label] for menu, label in menus.items()}
                if key in independent
                else {name: labels}
            )
            rows[row] |= parts
            titles |= dict.fromkeys(parts, title)
        if any(
            '"selection"' in cell and '"label"' not in cell
            for cell in table.text("annotations")[:100]
        ):
            wording = (
                "{file} has only the numbers of a dropdown's options, so those are the classes."
            )
            warn("option-numbers", wording, file=table.source)
        questions = [name for name in titles if any(row.get(name) for row in rows)]
        if len(questions) == 1 and options.candidates != questions[0]:
            rows, questions = (
                [{"annotations": row.get(questions[0], [])} for row in rows],
                ["annotations"],
            )
        table = with_columns(
            table, [{name: row.get(name) or "" for name in questions} for row in rows]
        )
        if questions != ["annotations"]:
            del table.columns["annotations"]
        voter = next((name for name in ("user_name", "user_id") if name in table.columns), None)
        table, truths = with_gold(
            table, flagged(table, "gold_standard", "true"), "subject_ids", questions
        )
        return self.describe(
            table,
            options,
            labelled,
            questions,
            table.columns,
            titles,
            item="subject_ids",
            voter=voter,
            truths=truths,
        )


def _wording(known: dict[str, str], title: str, version: str) -> str:
    """The task's wording, or an earlier one of which it is a small edit. `known` has their
    versions."""
    title = " ".join(title.split())
    close = [title] if title in known else difflib.get_close_matches(title, known, 1, 0.9)
    if not close and (title or not known):
        known[title] = version if version not in known.values() else f"{version}-{len(known) + 1}"
        return title
    return close[0] if close else next(iter(known))


def _menus(value: Any) -> dict[str, str]:
    """A dropdown task's choice in each of its menus."""
    menus = (
        [each for each in value if isinstance(each, dict) and "select_label" in each]
        if isinstance(value, list)
        else []
    )
    return {tidy(each["select_label"]): labels[0] for each in menus if (labels := _labels(each))}


def _independent_menus(found: list[tuple[int, str, str, dict[str, str], list[str]]]) -> set[str]:
    """The tasks whose menus are no cascade: their last choice does not settle the earlier ones."""
    before = defaultdict(set)
    for _, task, _, menus, _ in found:
        if len(chosen := [*menus.values()]) > 1:
            before[task, chosen[-1]].add(tuple(chosen[:-1]))
    return {task for (task, _), earlier in before.items() if len(earlier) > 1}


def _tasks(annotations: list[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    """A combo task holds others."""
    for task in annotations:
        value = task.get("value")
        nested = (
            isinstance(value, list)
            and value
            and all(isinstance(v, dict) and "task" in v for v in value)
        )
        yield from _tasks(task["value"]) if nested else [task]


def _labels(value: Any) -> list[str]:
    """Nothing for a drawing, whose marks have coordinates."""
    if isinstance(value, list):
        if value and all(isinstance(each, dict) and "option" in each for each in value):
            return [label for each in value for label in _labels(each)][-1:]  # Dropdowns cascade.
        return [label for member in value for label in _labels(member)]
    if isinstance(value, dict):
        return (
            _labels(
                value.get("choice")
                or value.get("label")
                or value.get("value")
                or value.get("selection")
            )
            if "tool" not in value
            else []
        )
    return [] if value is None else [str(value)]

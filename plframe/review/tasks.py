"""A review as Label Studio's tasks, with their labelling configuration beside them."""

import json
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from plframe.data import Dataset
from plframe.errors import note
from plframe.io.answers import id_column
from plframe.review.queue import Queue
from plframe.review.rows import RowView
from plframe.runtime import write_text

_CONTROL, _SHOWN = "answer", "shown"
_CARRIED = "input_row", "audit", "row_check", "drawn_from"


def is_tasks(path: Path) -> bool:
    return path.suffix.lower() == ".json"


def config_path(path: Path) -> Path:
    return path.with_suffix(".xml")


def write_tasks(review: Any, data: Dataset, queue: Queue, path: Path) -> None:
    """A task also holds its row of the review as a table, where Label Studio does not look."""
    view, tasks, n_pictures, n_sounds = RowView(data), [], 0, 0
    records = json.loads(review.to_json(orient="records"))
    for row, record, audit, is_copy in zip(
        queue.rows, records, queue.audit, queue.is_copy, strict=True
    ):
        if is_copy:
            continue
        shown = view.whole(int(row))
        lines = [f"{name}: {text}" for name, text in (*shown["texts"], *shown["features"])]
        if record.get("candidates") and not data.y.mask[row].all():
            lines.append(f"candidates: {record['candidates']}")
        fields = {name: record.get(name) or "" for name in _CARRIED}
        fields[_SHOWN] = "\n".join(lines) or f"{data.id_name}: {shown['id'] or shown['row']}"
        if name := id_column(data):  # Label Studio's own `id` would take a plain one's place.
            fields[f"id:{data.id_name}"] = record[name]
        sources = [picture["src"] or "" for picture in shown["pictures"]]
        fields |= {f"picture{place}": source for place, source in enumerate(sources)}
        n_pictures = max(n_pictures, len(sources))
        clips = [clip["src"] or "" for clip in shown["sounds"]]
        fields |= {f"sound{place}": source for place, source in enumerate(clips)}
        n_sounds = max(n_sounds, len(clips))
        guessed = not audit and record["label"] is not None
        tasks.append(record | {"data": fields, "predictions": [_guess(record)] if guessed else []})
    media = {f"picture{place}": "Image" for place in range(n_pictures)}
    media |= {f"sound{place}": "Audio" for place in range(n_sounds)}
    for task in tasks:
        task["data"] = dict.fromkeys(media, "") | task["data"]
    write_text(path, json.dumps(tasks, indent=1))
    write_text(config_path(path), _config([str(c) for c in data.y.classes.tolist()], media))
    wording = "In Label Studio, use {config} as the labelling configuration, and import {tasks}."
    note("tasks", wording, config=config_path(path), tasks=path)


def _guess(record: dict[str, Any]) -> dict[str, Any]:
    result = {"from_name": _CONTROL, "to_name": _SHOWN, "type": "choices"}
    result_value = {"value": {"choices": [str(record["label"])]}}
    return {
        "model_version": "plframe",
        "score": record["confidence"],
        "result": [result | result_value],
    }


def _config(classes: list[str], media: dict[str, str]) -> str:
    root = ElementTree.Element("View")
    for name, tag in media.items():
        options = {"zoom": "true"} if tag == "Image" else {}
        ElementTree.SubElement(root, tag, {"name": name, "value": f"${name}"} | options)
    ElementTree.SubElement(root, "Text", name=_SHOWN, value=f"${_SHOWN}")
    choices = ElementTree.SubElement(root, "Choices", name=_CONTROL, toName=_SHOWN, choice="single")
    for name in classes:
        ElementTree.SubElement(choices, "Choice", value=name)
    ElementTree.indent(root)
    return ElementTree.tostring(root, encoding="unicode") + "\n"

"""What the package `datasets` adds to a Parquet or Arrow file: the names of its classes."""

import json
from typing import Any

from plframe.errors import InputError

_NO_LABEL = -1


def column_types(schema: Any) -> dict[str, Any]:
    """The description of each column that has classes somewhere within it."""
    described = json.loads((schema.metadata or {}).get(b"huggingface", "{}"))
    columns = (described.get("info") or {}).get("features") or {}
    return {name: kind for name, kind in columns.items() if '"ClassLabel"' in json.dumps(kind)}


def with_names(value: Any, kind: Any) -> Any:
    """A cell with its classes' names in place of their numbers, in lists and objects too."""
    if value is None:
        return None
    if isinstance(kind, list):
        kind = {"feature": kind[0], "_type": "List"}
    if kind.get("_type") == "ClassLabel":
        if value == _NO_LABEL:
            return None
        if not 0 <= value < len(kind["names"]):
            raise InputError(f"{value} is none of its {len(kind['names'])} classes' numbers.")
        return kind["names"][int(value)]
    if isinstance(value, list):
        return [with_names(each, kind.get("feature", kind)) for each in value]
    if isinstance(value, dict):
        fields = kind["feature"] if "_type" in kind and "feature" in kind else kind
        return {key: with_names(each, fields.get(key, {})) for key, each in value.items()}
    return value

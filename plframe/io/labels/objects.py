"""Labels that are written as JSON objects."""

from typing import Any

from plframe.data.spellings import LABEL_WORDS
from plframe.errors import InputError, listing

SPANS = (
    "These are spans, regions or masks, and not labels of a row. plframe labels whole rows: choose "
    "another question, or make each span a row."
)
_PLACES = {
    "start",
    "start_offset",
    "x",
    "points",
    "left",
    "boundingBoxes",
    "vertices",
    "rle",
    "ranges",
    "item_index",
}
_MARKS = {"1": True, "1.0": True, True: True, "0": False, "0.0": False, False: False}


def json_labels(value: Any) -> list[str]:
    """Of a list, of `{"choices": [...]}` and the like, or of `{"cat": 1, "dog": 0}`."""
    if value is None:
        return []
    if isinstance(value, list):
        if any(map(_is_span, value)):
            raise InputError(SPANS)
        return [label for member in value for label in json_labels(member)]
    if not isinstance(value, dict):
        return [str(value).lower() if isinstance(value, bool) else str(value)]
    marks = [_MARKS.get(mark) if isinstance(mark, str | bool) else None for mark in value.values()]
    if value.keys() & _PLACES and (None in marks or value.keys() <= _PLACES):
        raise InputError(SPANS)
    if isinstance(paths := value.get("taxonomy"), list):
        return json_labels([path[-1:] if isinstance(path, list) else path for path in paths])
    if "choices" in value or value.keys() == {"rating"}:
        return json_labels(value.get("choices", value.get("rating")))
    answers = [each for key, each in value.items() if key.lower() in LABEL_WORDS]
    if len(answers) == 1 and (None in marks or len(value) == 1):  # A language model's.
        return json_labels(answers[0])
    if None in marks:
        raise InputError(
            f'A JSON object in a label cell needs the key "label" or "choices", or 0 or 1 for each '
            f"class. This one has {listing(value, 5)}."
        )
    return [name for name, mark in zip(value, marks, strict=True) if mark]


def _is_span(member: Any) -> bool:
    """As `[0, 4, "fruit"]`. Numbers have been kept as text."""
    if not (isinstance(member, list) and len(member) == 3):
        return False
    return [str(part).isdecimal() for part in member] == [True, True, False]

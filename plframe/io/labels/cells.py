"""The labels in one cell: `cat|dog`, `['cat', 'dog']`, `{"choices": ["cat"]}` and the like."""

import json
import re
from collections import Counter
from collections.abc import Iterable

from plframe.data.spellings import class_key
from plframe.errors import InputError
from plframe.io.labels.objects import json_labels
from plframe.io.labels.replies import without_reasoning
from plframe.io.tables import tidy

SEPARATORS = "|;,"
SEPARATOR_WORDS = {"none": None, "space": " ", "tab": "\t", "newline": "\n"}
_BRACKETS = {"[": "]", "{": "}", "(": ")"}
_QUOTED = re.compile(r"""(?:np\.str_\()?(?:'((?:[^'\\]|\\.)*)'|"((?:[^"\\]|\\.)*)")\)?\s*,?\s*""")
_OPENS_LIST = re.compile(r"""[\[{]\s*['"{\[]|\(\s*['"]|\[np\.str_""")
_PYTHON_MARK = re.compile(r"'([^'\\]*)': ([01](?:\.0)?|True|False)")
_PYTHON_MARKS = re.compile(rf"\{{({_PYTHON_MARK.pattern}(, )?)+\}}")
_FENCED = re.compile(r"```\w*\s*([\[{].*[\]}])\s*```", re.DOTALL)
_STRAIGHT = str.maketrans("‘’“”", "''\"\"")


def parse_cell(cell: str, separator: str | None) -> list[str]:
    """The cell's labels, as literal text, each once."""
    cell = bare_cell(cell)
    labels = parse_list(cell)
    if labels is None:
        labels = cell.split(separator) if separator else [cell]
    whole = (label.encode(errors="replace").decode() for label in labels)
    return [label for label in dict.fromkeys(map(tidy, whole)) if label]


def bare_cell(cell: str) -> str:
    """Less a language model's reasoning, and the code fence around its JSON."""
    cell = tidy(without_reasoning(cell)).replace("｜", "|")
    return fenced[1] if (fenced := _FENCED.fullmatch(cell)) else cell


def parse_list(cell: str) -> list[str] | None:
    """The members of a bracketed list, or None if the cell is plain text such as `[red]`."""
    if cell == "set()":
        return []
    if cell[:1] not in _BRACKETS:
        return None
    if cell[1:2] in "‘“":
        cell = cell.translate(_STRAIGHT)
    try:
        return json_labels(json.loads(cell, parse_float=str, parse_int=str, parse_constant=str))
    except InputError:
        raise
    except (ValueError, RecursionError):
        pass
    closed, inside = cell.endswith(_BRACKETS[cell[0]]), cell[1:-1].strip()
    if choices := re.fullmatch(r"'choices':\s*(\[[^\[\]]*\])", inside):
        return parse_list(choices[1])
    if _PYTHON_MARKS.fullmatch(cell):  # pandas writes a dict as Python does.
        return [name for name, mark in _PYTHON_MARK.findall(cell) if mark[0] in "1T"]
    if _OPENS_LIST.match(cell):
        if not closed or (labels := _quoted_labels(inside)) is None:
            raise InputError(f"{cell[:80]!r} starts as a list but is not a well-formed one.")
        return labels
    if closed and not re.search(r"[\[\]{}()]", inside):
        if "," in inside or not inside:
            return inside.split(",")
        if cell[0] != "(" and re.fullmatch(r"[-\d.\s]+", inside):
            return inside.split()
    return None


def bare_brackets(cells: Iterable[str]) -> set[str]:
    """The brackets of lists such as `[cat, dog]`. Beside those, `[cat]` is a list too."""
    pairs = {cell[0] + cell[-1] for cell in cells if re.fullmatch(r"[\[{(][^'\"]*,[^'\"]*", cell)}
    return pairs & {"[]", "{}", "()"}


def is_multi_hot(cells: Iterable[str]) -> bool:
    """Whether every cell is a list such as `[1, 0, 1]`, too long to be a set of 0 and 1."""
    filled = [cell for cell in cells if cell.strip()]
    pattern = r'\s*\[("?[01](\.0?)?"?[,\s]*){3,}\]\s*'
    return bool(filled) and all(re.fullmatch(pattern, cell) for cell in filled)


def _quoted_labels(text: str) -> list[str] | None:
    """Python's and NumPy's way. `ast` would glue NumPy's `'cat' 'dog'` into one name."""
    labels, position = [], 0
    while position < len(text):
        match = _QUOTED.match(text, position)
        if match is None:
            return None
        labels.append(
            re.sub(r"\\(x[0-9a-f]{2}|u[0-9a-f]{4}|.)", _unescape, match[1] or match[2] or "")
        )
        position = match.end()
    return labels


def _unescape(match: re.Match[str]) -> str:
    code = match[1]
    return chr(int(code[1:], 16)) if len(code) > 1 else {"n": "\n", "t": "\t"}.get(code, code)


def find_separator(cells: Iterable[str]) -> str | None:
    """The separator of these distinct cells, where it is plain. Never a slash or a space."""
    plain = {cell for cell in map(bare_cell, cells) if cell and not _is_list(cell)}
    present = [mark for mark in SEPARATORS if any(mark in cell for cell in plain)]
    if not present:
        return None
    separator = present[0]
    pieces = [[*dict.fromkeys(map(class_key, parse_cell(c, separator)))] for c in sorted(plain)]
    uses = Counter(label for labels in pieces for label in labels)
    for other in present[1:]:
        for label in uses:
            if other in label and all(tidy(part) in uses for part in label.split(other)):
                raise InputError(
                    f"Labels are separated by {separator!r} in some cells and by {other!r} in "
                    f"{label!r}. Use one separator, or name it with --label-separator."
                )
    # `Sparrow, House` is one name. Real labels also turn up alone, or in several sets.
    joined = {label for labels in pieces if len(labels) > 1 for label in labels}
    alone = {labels[0] for labels in pieces if len(labels) == 1}
    recurring = sum(uses[label] > 1 for label in joined)
    pairs = [labels for labels in pieces if len(labels) > 1]
    inverted = all(len(p) == 2 for p in pairs) and not {p[0] for p in pairs} & {p[1] for p in pairs}
    unproven = joined and not joined & alone and (inverted or 2 * recurring <= len(joined))
    if separator == "," and unproven:
        example = min(cell for cell in plain if "," in cell)
        raise InputError(
            f"{example[:80]!r} could be one name or several. Say which with "
            "--label-separator , or --label-separator none. If it is a model's reply, list the "
            "--classes."
        )
    return separator


def _is_list(cell: str) -> bool:
    try:
        return parse_list(cell) is not None
    except InputError:
        return True  # Reported, with its line, when the cell is read.

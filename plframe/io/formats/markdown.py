"""A table as it is copied from a chat: inside a code fence, or drawn with bars."""

import re
from itertools import takewhile

from plframe.errors import Finding, InputError

_FENCE = re.compile(r"^ {0,3}(?:`{3,}|~{3,})[\w+-]*[ \t]*(?=\r?$)", re.MULTILINE)
_RULE = re.compile(r"^[ \t]*\|?( *:?-+:? *\|)+( *:?-+:? *)?[ \t]*\r?$", re.MULTILINE)
_BAR = re.compile(r"(?<!\\)\|")
_START = 2_000  # characters within which the table begins


def without_markdown(text: str, source: str, notes: list[Finding]) -> str:
    """Every line keeps its number."""
    text = _unfenced(text, source, notes)
    rule = _RULE.search(text, 0, _START)
    above = text[: rule.start()].rstrip().split("\n") if rule else [""]
    if not (rule and "|" in above[-1]) or len(above) > 6 or "".join(above[:-1]).count('"') % 2:
        return text
    below = text[rule.end() :].split("\n")[1:]
    rows = [*takewhile(lambda line: "|" in line, below)]
    if any("|" in line for line in below[len(rows) :]):
        raise InputError(f"{source} holds a Markdown table with a gap, or several. Keep one.")
    notes.append(Finding("fence", "Read the Markdown table, and no text around it."))
    return "\n" * (len(above) - 1) + "\n".join(map(_with_tabs, [above[-1], "", *rows])) + "\n"


def _unfenced(text: str, source: str, notes: list[Finding]) -> str:
    opening = _FENCE.search(text, 0, _START)
    if not opening or re.search(r'(^|[,;\t])"(?!.*"[^"\n]*$)', text[: opening.start()], re.M):
        return text  # None, or it stands in a quoted cell.
    before = text[: opening.start()]
    if before.count('"') % 2 or len(before.strip().splitlines()) > 5:
        return text
    fences = [*_FENCE.finditer(text, opening.end())]
    inner = text[opening.end() : fences[-1].start() if fences else len(text)]
    if any(text.count('"', opening.end(), each.start()) % 2 == 0 for each in fences[:-1]):
        raise InputError(f"{source} holds several Markdown code blocks. Keep the table's alone.")
    notes.append(Finding("fence", "Read the table inside the Markdown fence, and no more."))
    return "\n" * before.count("\n") + inner


def _with_tabs(line: str) -> str:
    cells = _BAR.split(line.strip().removeprefix("|").removesuffix("|"))
    plain = (cell.strip().replace("\\|", "|") for cell in cells)
    return "\t".join('"' + cell.replace('"', '""') + '"' if cell else "" for cell in plain)

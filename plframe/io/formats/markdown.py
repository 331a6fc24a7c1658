"""A table as it is copied from a chat: inside a code fence, or drawn with bars."""

import re

from plframe.errors import Finding, InputError

_FENCE = re.compile(r"^ {0,3}(?:`{3,}|~{3,})[\w+-]*[ \t]*(?=\r?$)", re.MULTILINE)
_RULE = re.compile(r"^[ \t]*\|?( *:?-+:? *\|)+( *:?-+:? *)?[ \t]*\r?$", re.MULTILINE)
_BAR = re.compile(r"(?<!\\)\|")
_START = 2_000  # characters within which the table begins


def without_markdown(text: str, source: str, notes: list[Finding]) -> str:
    """Every line keeps its number."""
    text = _unfenced(text, source, notes)
    rule = _RULE.search(text, 0, _START)
    if rule and text[: rule.start()].strip().count("\n") == 0 and "|" in text[: rule.start()]:
        lines = (text[: rule.start()] + text[rule.end() :]).split("\n")
        return "\n".join(map(_with_tabs, lines))
    return text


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

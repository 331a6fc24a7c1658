"""Messages are written once, with the command line's flags. In Python they name the keywords."""

import re
from contextvars import ContextVar

COMMAND: ContextVar[str | None] = ContextVar("command", default=None)
"""The command as it was typed, while one runs."""

_KEYWORDS = {"seed": "random_state", "jobs": "n_jobs", "score": "scores", "o": "output"}
_WHOLE = {
    "--no-class-names": "`no_class_names=True`",
    "--no-escape-formulas": "`escape_formulas=False`",
    "--decimal .": "`decimal='.'`",
    "--decimal ,": "`decimal=','`",
    "--use-labels": "`use_labels=True`",
    "--sign-off": "`sign_off=True`",
    "--case-sensitive": "`case_sensitive=True`",
    "`plframe review`": "`plframe.serve`",
    "`plframe answers --history`": "`Store.answers(history=True)`",
}
_VALUE = r"-?\d+(?:\.\d+)?\b|'[^']*'|\w+\.html|\w+=[\w=.,]*\w|(?:exact|sentence|none|ipal|X_pca)\b"
_PARTS = re.compile(
    r"(?<!\w)(?P<quoted>'[^']*'|\"[^\"]*\")"  # A user's text stays as it is.
    rf"|(?P<whole>{'|'.join(map(re.escape, _WHOLE))})"
    rf"|(?<![^\s(])`?(?:--(?P<flag>[a-z]+(?:-[a-z]+)*)|-(?P<short>o))\b(?!\.\w)"
    rf"(?: (?P<value>{_VALUE})| \{{(?P<field>\w+)(?:!r)?\}})?`?"
)


def printable(text: str) -> str:
    """Show control characters, which a terminal would obey, as escapes.

    Examples
    --------
    >>> print(printable("a" + chr(27) + "[31m"))
    a\\x1b[31m
    """
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", lambda match: repr(match[0])[1:-1], text)


def on_command_line() -> bool:
    return COMMAND.get() is not None


def for_this_user(message: str) -> str:
    """
    Examples
    --------
    >>> for_this_user("Name '--a' with --id, or pass --miss-rate 0.")
    "Name '--a' with `id=`, or pass `miss_rate=0`."
    """
    return message if on_command_line() else _PARTS.sub(_in_python, message)


def _in_python(part: re.Match[str]) -> str:
    if part["quoted"] or part["whole"]:
        return _WHOLE.get(part[0], part[0])
    name, value = part["flag"] or part["short"], part["value"] or ""
    is_number = re.fullmatch(r"-?[\d.]+", value) and name != "blank"
    if value and not is_number and not value.startswith("'"):
        value = repr(value)
    if part["field"]:  # of a `Finding`, which fills it in later
        value = f"{{{part['field']}!r}}"
    return f"`{_KEYWORDS.get(name, name.replace('-', '_'))}={value}`"

"""The errors and warnings that plframe raises, and the wording they share."""

import difflib
import importlib
import string
import sys
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from plframe.messages import for_this_user, on_command_line
from plframe.process_state import WhileInUse


class PlframeError(Exception):
    """Base of every error that plframe raises on purpose."""

    def __str__(self) -> str:
        return _shortened(for_this_user(super().__str__()))


class InputError(PlframeError, ValueError):
    """Data, a file or a setting that cannot be used. The message names the cause."""


class NoRows(InputError):
    """A file that is as it should be, but empty. Among several, it is passed over."""


class ComponentError(PlframeError, RuntimeError):
    """A component failed or broke its protocol. The message names it and its distribution."""


class Finding:
    """A note or a warning, as a value. Logic reads its kind and fields, and never its English.

    Examples
    --------
    >>> str(Finding("gaps", "{n:#row} lack {names:*1}.", n=2, names=["a", "b"]))
    "2 rows lack 'a' and 1 more."
    """

    def __init__(self, kind: str, wording: str, /, **fields: Any) -> None:
        self.kind, self.wording, self.fields = kind, wording, fields

    def __str__(self) -> str:
        return _shortened(_Wording().format(for_this_user(self.wording), **self.fields))


def _shortened(message: str) -> str:
    """A message may quote a cell, and a cell may be a whole document."""
    lines = message.split("\n")
    cut = (line if len(line) <= 1000 else f"{line[:550]} [...] {line[-350:]}" for line in lines)
    return "\n".join(cut) if len(lines) <= 60 else _shortened(" ".join(lines))


class _Wording(string.Formatter):
    """`{n:#row}` counts a noun, and `{names:*5}` lists up to five values."""

    def format_field(self, value: Any, format_spec: str) -> str:
        if format_spec.startswith("*"):
            return listing(value, int(format_spec[1:] or 12))
        noun = format_spec.partition("#")[2]
        return counted(value, noun) if noun else format(value, format_spec)


class PlframeWarning(UserWarning):
    """Something that may make a result wrong or useless."""

    finding: Finding | None = None

    def __init__(self, *args: object) -> None:
        super().__init__(*args)
        if (held := _HELD.get()) is not None:
            held[1].append(self)
        elif (recorded := _RECORDED.get()) is not None and not isinstance(self, Notice):
            recorded.append(str(self))


class Notice(PlframeWarning):
    """A choice made for the user, such as an approximation on large data."""

    @property
    def is_routine(self) -> bool:
        """Whether it only says that things went as usual. The command line keeps such notes for
        `--verbose`."""
        return self.finding is None or self.finding.kind in _ROUTINE


_ROUTINE = (
    *("labels", "separator", "delimiter", "item", "voter", "of-vote", "id", "text", "one-hot"),
    *("vectors", "expanded", "unlabelled", "assumed", "encoded", "votes-alone", "copies"),
    *("choice", "not-auto"),
)
_RECORDED: ContextVar[list[str] | None] = ContextVar("recorded", default=None)
_HELD: ContextVar[tuple[type[Warning], list[PlframeWarning]] | None] = ContextVar(
    "held", default=None
)


class _HeldHere(type):
    def __subclasscheck__(cls, category: type) -> bool:
        return (held := _HELD.get()) is not None and issubclass(category, (held[0], PlframeWarning))


class _Held(Warning, metaclass=_HeldHere):
    """As a filter's category, this matches only the warnings that the running call holds back."""


@contextmanager
def _filtering_held() -> Iterator[None]:
    try:
        yield
    finally:
        filters: Any = warnings.filters
        filters[:] = [each for each in filters if each[2] is not _Held]


_FILTER = WhileInUse(_filtering_held)


@contextmanager
def holding_warnings(also: type[Warning] = PlframeWarning) -> Iterator[list[PlframeWarning]]:
    """Collect this call's `PlframeWarning`s in place of showing them, and drop those of `also`.

    `warnings.catch_warnings` would silence every other thread too.
    """
    found: list[PlframeWarning] = []
    token = _HELD.set((also, found))
    try:
        with _FILTER:
            if not (warnings.filters and warnings.filters[0][2] is _Held):
                warnings.simplefilter("ignore", _Held)
            yield found
    finally:
        _HELD.reset(token)


@contextmanager
def recording_warnings() -> Iterator[list[str]]:
    """Keep the words of the warnings that are shown, for a report. Nested calls share one list."""
    recorded = _RECORDED.get()
    recorded = [] if recorded is None else recorded
    token = _RECORDED.set(recorded)
    try:
        yield recorded
    finally:
        _RECORDED.reset(token)


def tell(finding: Finding, category: type[PlframeWarning] = PlframeWarning) -> None:
    in_job_from_python = _RECORDED.get() is not None and not on_command_line()
    if category is Notice and finding.kind in _ROUTINE and in_job_from_python:
        return
    warning = category(str(finding))
    warning.finding = finding
    warnings.warn(warning, stacklevel=_depth_of_caller())


def _depth_of_caller() -> int:
    """So that a warning points to the user's own line."""
    frame: Any = sys._getframe(1)  # noqa: SLF001
    depth = 1
    while frame.f_back and frame.f_globals.get("__name__", "").startswith(_OURS):
        frame, depth = frame.f_back, depth + 1
    return depth


_OURS = "plframe.", "plframe_builtins.", "contextlib", "functools"


def tell_notes(findings: Iterable[Finding]) -> None:
    """In Python the routine ones are left out, since the result holds what they say."""
    for finding in findings:
        if on_command_line() or finding.kind not in _ROUTINE:
            tell(finding, Notice)


def warn(kind: str, wording: str, /, **fields: Any) -> None:
    tell(Finding(kind, wording, **fields))


def note(kind: str, wording: str, /, **fields: Any) -> None:
    tell(Finding(kind, wording, **fields), Notice)


def listing(values: Iterable[object], most: int = 12) -> str:
    """Quote a few values and count the rest."""
    texts = [str(value) for value in values]
    shown = ", ".join(repr(text if len(text) <= 60 else text[:57] + "...") for text in texts[:most])
    return shown + (f" and {len(texts) - most} more" if len(texts) > most else "")


def counted(number: int, noun: str) -> str:
    """`1 row`, `2 rows`, `3 classes`."""
    return f"{number:,} {noun}" + ("" if number == 1 else "es" if noun.endswith("s") else "s")


def unknown(what: str, name: object, choices: Iterable[object]) -> InputError:
    """The error for a mistyped name: the nearest match, then the valid choices."""
    names = {str(choice).lower(): str(choice) for choice in choices}
    nearest = difflib.get_close_matches(str(name).lower(), names, n=1, cutoff=0.5)
    hint = f" Did you mean {names[nearest[0]]!r}?" if nearest else ""
    valid = f"Valid choices: {listing(names.values(), 30)}." if names else "There are none."
    return InputError(f"Unknown {what} {name!r}.{hint} {valid}")


def require(module: str, package: str, purpose: str) -> Any:
    """Import an optional dependency, or say in one line how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise InputError(f"{purpose} needs {package}: pip install {package}") from error

"""Results go to standard output; progress, notes, warnings and errors to standard error."""

import json
import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from contextvars import ContextVar
from typing import Any, TextIO

import typer

from plframe import InputError, Notice, PlframeError, command_line, printable

results: ContextVar[TextIO] = ContextVar("results")
"""The real standard output. Whatever a plugin prints goes to standard error instead."""


def show(result: Any, as_json: bool = False) -> None:
    text = json.dumps(result, indent=2, default=str) if as_json else str(result)
    try:
        print(printable(text), file=results.get(), flush=True)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise PlframeError(f"Writing to standard output failed: {error.strerror}.") from error


def note(text: str) -> None:
    warnings.warn(text, _Remark, stacklevel=2)


class _Remark(Notice):
    is_routine = False


def _tell(kind: str, message: object) -> None:
    print(printable(f"{kind}: {message}"), file=sys.stderr, flush=True)


@contextmanager
def session(words: list[str], quiet: bool, verbose: bool) -> Iterator[None]:
    """Show each warning once, and turn every error into one message and an exit code."""
    seen: set[str] = set()

    def show_warning(message: Warning | str, *_: Any) -> None:
        is_note = isinstance(message, Notice)
        hidden = isinstance(message, Notice) and (quiet or (message.is_routine and not verbose))
        if str(message) not in seen and not hidden:
            seen.add(str(message))
            _tell("note" if is_note else "warning", message)

    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="backslashreplace")
    results.set(sys.stdout)
    bars = sys.stderr.isatty() and not quiet
    with (
        command_line(words, bars),
        _exiting(),
        warnings.catch_warnings(),
        redirect_stdout(sys.stderr),
    ):
        warnings.simplefilter("always", UserWarning)
        warnings.showwarning = show_warning  # type: ignore[assignment]
        yield


@contextmanager
def _exiting() -> Iterator[None]:
    try:
        yield
    except typer.Exit:
        raise
    except KeyboardInterrupt:
        _tell("error", "Interrupted.")
        raise typer.Exit(130) from None
    except BrokenPipeError:  # as in `plframe ... | head`
        raise typer.Exit(1) from None
    except MemoryError:
        _tell("error", "The work ran out of memory. Use fewer rows or features, or allow more.")
        raise typer.Exit(1) from None
    except Exception as error:
        if os.environ.get("PLFRAME_DEBUG"):
            raise
        unexpected = f"{error!r}. Set PLFRAME_DEBUG=1 to see where."
        _tell("error", error if isinstance(error, PlframeError) else unexpected)
        raise typer.Exit(2 if isinstance(error, InputError) else 1) from None
    finally:
        try:
            sys.stdout.flush()
        except OSError:  # Or Python would try to write the rest as it exits, and report that too.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())

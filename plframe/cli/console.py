"""Results go to standard output; progress, notes, warnings and errors to standard error."""

import json
import os
import stat
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout, suppress
from contextvars import ContextVar
from typing import Any, TextIO

import typer

from plframe.errors import InputError, Notice, PlframeError
from plframe.runtime import limits, printable, reporting, setting

# The kinds of note that say how things went when they went as usual. `--verbose` shows them.
_ROUTINE = (
    "labels separator delimiter item voter of-vote id text one-hot vectors expanded unlabelled "
    "assumed encoded votes-alone copies choice not-auto"
)

results: ContextVar[TextIO] = ContextVar("results")
"""The real standard output. Whatever a plugin prints goes to standard error instead."""


typed: ContextVar[list[str]] = ContextVar("typed")
"""The command, as it was given."""
warned: ContextVar[list[str]] = ContextVar("warned")
"""The warnings that this command has shown so far."""


@contextmanager
def writing_results() -> Iterator[TextIO]:
    output = results.get(sys.stdout)
    try:
        yield output
        output.flush()
    except OSError as error:
        # Or Python would try to write the rest as it exits, and report that as well.
        os.dup2(os.open(os.devnull, os.O_WRONLY), output.fileno())
        if isinstance(error, BrokenPipeError):  # as in `plframe ... | head`
            raise typer.Exit(1) from None
        raise PlframeError(f"Writing to standard output failed: {error.strerror}.") from error


def is_file(stream: TextIO) -> bool:
    """A terminal is not, and a pipe may end in one."""
    with suppress(OSError):
        return stat.S_ISREG(os.fstat(stream.fileno()).st_mode)
    return False


def show(text: str) -> None:
    with writing_results() as output:
        print(printable(text), file=output)


def show_json(value: Any) -> None:
    show(json.dumps(value, indent=2, default=str))


def _tell(kind: str, message: object) -> None:
    print(printable(f"{kind}: {message}"), file=sys.stderr, flush=True)


def _is_routine(notice: Any) -> bool:
    """A component's notes have no kind. They tell of its approximations."""
    return notice.finding is None or notice.finding.kind in _ROUTINE.split()


@contextmanager
def session(quiet: bool, verbose: bool) -> Iterator[None]:
    """Show each warning once, and turn every error into one message and an exit code."""
    seen: set[str] = set()
    shown: list[str] = []

    def show_warning(message: Warning | str, category: type[Warning], *_: Any) -> None:
        notice = issubclass(category, Notice)
        hidden = notice and (quiet or (not verbose and _is_routine(message)))
        if str(message) not in seen and not hidden:
            seen.add(str(message))
            shown.extend([] if notice else [str(message)])
            _tell("note" if notice else "warning", message)

    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="backslashreplace")
    try:
        with warnings.catch_warnings(), ExitStack() as stack:
            warnings.simplefilter("always", UserWarning)
            warnings.showwarning = show_warning  # type: ignore[assignment]
            stack.enter_context(setting(results, sys.stdout))
            stack.enter_context(setting(warned, shown))
            stack.enter_context(redirect_stdout(sys.stderr))
            if sys.stderr.isatty() and not quiet:
                stack.enter_context(reporting(_Bars().task))
            yield
    except typer.Exit:
        raise
    except KeyboardInterrupt:
        _tell("error", "Interrupted.")
        raise typer.Exit(130) from None
    except BrokenPipeError:
        raise typer.Exit(1) from None
    except MemoryError:
        _tell("error", limits.out_of_memory("The work"))
        raise typer.Exit(1) from None
    except Exception as error:
        if os.environ.get("PLFRAME_DEBUG"):
            raise
        unexpected = f"{error!r}. Set PLFRAME_DEBUG=1 to see where."
        _tell("error", error if isinstance(error, PlframeError) else unexpected)
        raise typer.Exit(2 if isinstance(error, InputError) else 1) from None


class _Bars:
    """Nested progress bars, on screen only while some task is open."""

    def __init__(self) -> None:
        from rich.console import Console
        from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn

        self._bars = Progress(
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            MofNCompleteColumn(),
            console=Console(stderr=True, markup=False, highlight=False),
            transient=True,
            redirect_stdout=False,
        )

    @contextmanager
    def task(self, description: str, total: int | None) -> Iterator[Callable[[], None]]:
        if not self._bars.task_ids:
            self._bars.start()
        task = self._bars.add_task(description, total=total)
        try:
            yield lambda: self._bars.advance(task)
        finally:
            self._bars.remove_task(task)
            if not self._bars.task_ids:
                self._bars.stop()

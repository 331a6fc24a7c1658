"""Progress, reported to whoever is watching."""

from collections.abc import Callable, Iterable, Iterator, Sized
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from typing import TypeAlias, TypeVar

from plframe.runtime.watching import NotebookBars, in_notebook

T = TypeVar("T")

# Given a description and a total, a reporter opens a task and yields the call that advances it.
Reporter: TypeAlias = Callable[[str, int | None], AbstractContextManager[Callable[[], None]]]

REPORTER: ContextVar[Reporter | None] = ContextVar("reporter")
_NOTEBOOK = NotebookBars()


@contextmanager
def setting(variable: ContextVar[T], value: T) -> Iterator[None]:
    token = variable.set(value)
    try:
        yield
    finally:
        variable.reset(token)


def reporting(reporter: Reporter | None) -> AbstractContextManager[None]:
    return setting(REPORTER, reporter)


def progress(items: Iterable[T], description: str, total: int | None = None) -> Iterator[T]:
    """Yield `items`, and show a progress bar in a notebook or on the command line.

    Parameters
    ----------
    items : iterable
        What the loop runs over.
    description : str
        The bar's title.
    total : int, optional
        How many there are, if `items` has no length.

    Examples
    --------
    >>> sum(step for step in progress(range(4), "Counting"))
    6
    """
    reporter = REPORTER.get(_NOTEBOOK.task if in_notebook() else None)
    if reporter is None:
        yield from items
        return
    if total is None and isinstance(items, Sized):
        total = len(items)
    with reporter(description, total) as advance:
        for item in items:
            yield item
            advance()

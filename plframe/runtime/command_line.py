"""Running the library's calls on behalf of a command."""

import shlex
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager

from plframe.messages import COMMAND
from plframe.runtime.reporters import reporting, setting
from plframe.runtime.watching import TerminalBars


@contextmanager
def command_line(words: Sequence[str], progress: bool = False) -> Iterator[None]:
    """Within this, plframe speaks as its command line does.

    Messages name flags in place of keywords, routine notes are given too, and a report records the
    command.

    Parameters
    ----------
    words : sequence of str
        The command, as it was typed.
    progress : bool
        Show progress bars on standard error.

    Examples
    --------
    >>> from plframe import InputError
    >>> with command_line(["plframe", "fit"]):
    ...     print(InputError("Name it with --id."))
    Name it with --id.
    """
    with setting(COMMAND, shlex.join(words)), ExitStack() as stack:
        if progress:
            stack.enter_context(reporting(TerminalBars().task))
        yield

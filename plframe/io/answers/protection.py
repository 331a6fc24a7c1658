"""No output replaces a file in which someone has answered."""

import re
from pathlib import Path

from plframe.errors import InputError, holding_warnings
from plframe.io.answers.reading import read_sheet
from plframe.io.tables import tidy
from plframe.runtime import check_output
from plframe.runtime.signatures import identify

_SQLITE = b"SQLiteformat3"


def check_outputs(outputs: list[Path | None], inputs: list[Path]) -> None:
    """Fail before the work if any of them cannot or must not be written."""
    paths = [path for path in outputs if path is not None]
    if len({path.resolve() for path in paths}) < len(paths):
        raise InputError("Two outputs have the same path. Give each its own.")
    for path in paths:
        check_output(path, inputs)
        protect_review(path)


def protect_answers(path: Path) -> None:
    """Refuse to replace a file in which someone has answered."""
    if not path.is_file():
        return
    try:
        with holding_warnings(Warning):
            table = read_sheet(path)
        # Results whose ids are named `answer` are no review.
        column = table.lookup("answer")
        column = (
            None if column == next(iter(table.columns)) and "runner_up" in table.columns else column
        )
        filled = column is not None and any(map(tidy, table.text(column)))
    except InputError:  # A review with a stray quote in it still holds someone's work.
        with path.open("rb") as stream:
            head = stream.read(2**16).replace(b"\0", b"").strip().splitlines()
        filled = len(head) > 1 and b"input_row" in head[0] and b"answer" in head[0]
    if filled:
        raise InputError(
            f"{path} holds answers, so it is not overwritten. Pass it to --answers, and give the "
            "new file another name."
        )


def protect_review(path: Path) -> None:
    """For any other output: refuse if it would replace a filled review. A glance mostly tells."""
    if path.is_file():
        with path.open("rb") as stream:
            head = stream.read(2**12).replace(b"\0", b"")
        if (kind := identify(path) or "").startswith(("a picture", "a recording")):
            raise InputError(f"The output {path} is {kind.partition(';')[0]}. Choose another name.")
        if head.replace(b" ", b"").startswith(_SQLITE):
            raise InputError(f"{path} may be a store of answers, so it is not overwritten.")
        if head.startswith((b"PK", b"[")) or re.search(
            rb"(?im)(^|[,;\t])\"?answer\"?\s*($|[,;\t])", head
        ):
            protect_answers(path)

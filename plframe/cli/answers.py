"""`plframe answers`"""

from pathlib import Path
from typing import Annotated

import typer

import plframe
from plframe.cli.console import results, show
from plframe.cli.options import (
    option,
)


def answers(
    store: Annotated[Path, typer.Argument(metavar="STORE", help="The file of --store.")],
    output: Annotated[
        Path | None,
        option("csv, xlsx, parquet or jsonl. Default: print CSV.", "FILE", "--output", "-o"),
    ] = None,
    history: Annotated[
        bool, option("Also those that were changed or taken back.", None, "--history")
    ] = False,
) -> None:
    """Write out a store's answers, as a file for --answers.

    \b
    Examples:
      plframe answers birds.db -o answers.csv
      plframe answers birds.db --history
    """
    summary = plframe.Store(store, create=False).write_answers(output or results.get(), history)
    if output:
        show(summary)

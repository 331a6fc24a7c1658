"""`plframe answers`"""

from pathlib import Path
from typing import Annotated

import typer

from plframe.cli.console import is_file, show, writing_results
from plframe.cli.options import option
from plframe.cli.outputs import check_outputs
from plframe.errors import counted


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
    from plframe.io.writing import write_delimited, write_table
    from plframe.store import Store

    frame = Store(store, create=False).answers(history)
    if output is None:
        with writing_results() as stream:
            write_delimited([frame], stream.buffer, ",", True, not is_file(stream))
        return
    check_outputs([output], [store])
    write_table(frame, output)
    show(f"Wrote {counted(len(frame), 'answer')} to {output}.")

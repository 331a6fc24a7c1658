"""`plframe answers`"""

from pathlib import Path
from typing import Annotated

import typer

import plframe
from plframe.cli.console import results, show
from plframe.cli.options import option


def answers(
    store: Annotated[Path, typer.Argument(metavar="STORE", help="The file of --store.")],
    output: Annotated[
        Path | None,
        option("csv, xlsx, parquet or jsonl. Default: print CSV.", "FILE", "--output", "-o"),
    ] = None,
    history: Annotated[
        bool, option("Also those that were changed or taken back.", None, "--history")
    ] = False,
    rename: Annotated[
        list[str] | None,
        option("Rename a class, or merge it into another. Repeatable.", "OLD=NEW", "--rename"),
    ] = None,
) -> None:
    """Export a review's stored answers, or rename a class.

    \b
    Examples:
      plframe answers birds.db -o answers.csv
      plframe answers birds.db --history
      plframe answers birds.db --rename wren="winter wren"
    """
    kept = plframe.Store(store, create=False)
    if rename:
        show(kept.rename(_pairs(rename, kept.class_names())))
        if not (output or history):
            return
    summary = kept.write_answers(output or results.get(), history)
    if output:
        show(summary)


def _pairs(given: list[str], classes: list[str]) -> dict[str, str]:
    names: dict[str, str] = {}
    for pair in given:
        if "=" not in pair:
            raise plframe.InputError(f"--rename takes OLD=NEW, not {pair!r}.")
        # A name may hold an equals sign itself, as `<=50K` does.
        starts = [name for name in classes if pair.startswith(f"{name}=")]
        old = max(starts, key=len) if starts else pair.partition("=")[0]
        if names.setdefault(old, pair[len(old) + 1 :]) != pair[len(old) + 1 :]:
            raise plframe.InputError(f"--rename gives the class {old!r} two new names.")
    return names

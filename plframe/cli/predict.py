"""`plframe predict`"""

from pathlib import Path
from typing import Annotated

import typer

import plframe
from plframe.cli.console import show
from plframe.cli.options import (
    Jobs,
    Json,
    NewRowOptions,
    Scheduler,
    Source,
    TableOptions,
    option,
)


def predict(
    model_file: Annotated[Path, typer.Argument(metavar="MODEL", help="From `plframe fit`.")],
    source: Source,
    table: TableOptions,
    *,
    use_labels: Annotated[
        bool, option("Let the new rows' own votes or candidates count.", None, "--use-labels")
    ] = False,
    unfamiliar: Annotated[
        bool, option("Flag rows unlike all the training rows.", None, "--unfamiliar")
    ] = False,
    options: NewRowOptions,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    as_json: Json = False,
) -> None:
    """Classify new rows with a saved model.

    Columns are matched by name, in any order, and extra ones are ignored. DATA can be -, for
    standard input, or a folder of Parquet files. Large files are read in blocks.

    \b
    Examples:
      plframe predict birds.plf new.csv -o predictions.csv
      plframe predict birds.plf votes.csv --join items.csv --use-labels -o labels.csv
      plframe predict photos.plf new.npy --min-confidence 0.8
    """
    summary = plframe.predict(
        model_file,
        [*map(Path, source)],
        use_labels=use_labels,
        unfamiliar=unfamiliar,
        n_jobs=jobs,
        scheduler=scheduler,
        **table.keywords(as_json),
        **options,
    )
    if table.output:
        show(summary, as_json)

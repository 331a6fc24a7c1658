"""`plframe predict`"""

from pathlib import Path
from typing import Annotated

import typer

from plframe.cli.options import (
    Jobs,
    Json,
    NewRowOptions,
    Scheduler,
    Source,
    TableOptions,
    noted,
    option,
)
from plframe.cli.outputs import check_contents, check_tables, deliver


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
    standard input.

    \b
    Examples:
      plframe predict birds.plf new.csv -o predictions.csv
      plframe predict birds.plf votes.csv --join items.csv --use-labels -o labels.csv
      plframe predict photos.plf new.npy --min-confidence 0.8
    """
    from plframe import labelling
    from plframe.datasets.loading import fetch, is_named
    from plframe.io import load_model, read_features

    check_tables(table, [], [model_file, *options.paths(source)], as_json)
    model = load_model(model_file).set_params(n_jobs=jobs)
    if is_named(source):
        data = fetch(source, options, truth_only=False)
    else:
        data = read_features(source, model, use_labels=use_labels, **options)
    check_contents([table.output], data)
    frame = labelling.predict(
        model,
        noted(data),
        unfamiliar=unfamiliar,
        use_labels=use_labels,
        scheduler=scheduler,
        **table.columns,
    )
    deliver(frame, table, as_json, {}, options.paths(source))

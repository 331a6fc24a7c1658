"""`plframe predict`"""

from functools import partial
from pathlib import Path
from typing import Annotated, Any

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
from plframe.cli.outputs import announce, check_contents, check_tables, deliver
from plframe.errors import InputError
from plframe.options import needing_all_rows, paths_of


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
    from plframe import labelling
    from plframe.datasets.loading import fetch, is_named
    from plframe.io import load_model, read_features
    from plframe.labelling.in_blocks import through_blocks

    inputs, columns = options.paths(source), {**table.columns, "unfamiliar": unfamiliar}
    is_folder = len(source) == 1 and paths_of(source) != [Path(source[0])]
    by_file = len(source) == 1 and not needing_all_rows(options | {"use_labels": use_labels})
    if is_folder and by_file and scheduler:
        from plframe.labelling.folders import predict_folder

        if not table.output or table.output.suffix:
            raise InputError("Each file gets its own result. Name a folder for them with -o.")
        model = load_model(model_file)
        rows = predict_folder(
            paths_of(source), table.output, model, model_file, dict(options), columns, scheduler
        )
        return announce({"rows": rows}, table, as_json, {})
    check_tables(table, [], [model_file, *inputs], as_json)
    model = load_model(model_file).set_params(n_jobs=jobs)

    def classify(data: Any) -> Any:
        check_contents([table.output], data)
        return labelling.predict(model, data, use_labels=use_labels, scheduler=scheduler, **columns)

    write = partial(deliver, table=table, inputs=inputs)
    if is_named(source):
        counts = write([classify(noted(fetch(source, options, truth_only=False)))])
    elif by_file and source != ["-"]:
        counts = through_blocks(paths_of(source), model, dict(options), classify, write)
    else:
        counts = write(
            [classify(noted(read_features(source, model, use_labels=use_labels, **options)))]
        )
    return announce(counts, table, as_json, {})

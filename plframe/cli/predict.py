"""`plframe predict`"""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from plframe.cli.options import FileOptions, Jobs, Json, Source, TableOptions, noted
from plframe.cli.outputs import check_tables, deliver


def predict(
    model_file: Annotated[Path, typer.Argument(metavar="MODEL", help="From `plframe fit`.")],
    source: Source,
    table: TableOptions,
    options: FileOptions,
    jobs: Jobs = None,
    as_json: Json = False,
) -> None:
    """Classify new rows with a saved model.

    Columns are matched by name, in any order, and extra ones are ignored.

    \b
    Examples:
      plframe predict birds.plf new.csv -o predictions.csv
      plframe predict photos.plf new.npy --min-confidence 0.8
    """
    from plframe.datasets.loading import fetch, is_named
    from plframe.evaluation import labelling
    from plframe.io import load_model, read_features

    check_tables(table, None, [model_file, *options.paths(source)], as_json)
    model = load_model(model_file).set_params(n_jobs=jobs)
    if is_named(source):
        data = fetch(source, asdict(options), truth_only=False)
    else:
        data = read_features(source, model, **asdict(options))
    frame = labelling.predict(
        model, noted(data), min_confidence=table.min_confidence, all_classes=table.all_classes
    )
    deliver(frame, table, as_json, {})

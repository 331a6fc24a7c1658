"""`plframe fit`"""

from pathlib import Path
from typing import Annotated

from plframe.cli.console import show, show_json
from plframe.cli.options import (
    Ambiguate,
    DataOptions,
    Jobs,
    Json,
    Scheduler,
    Seed,
    Source,
    Stages,
    option,
)
from plframe.cli.outputs import check_outputs, explain
from plframe.errors import counted


def fit(
    source: Source,
    output: Annotated[Path, option("The model file to write.", "MODEL", "--output", "-o")],
    *,
    options: DataOptions,
    ambiguate: Ambiguate = None,
    stages: Stages,
    seed: Seed = 0,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    as_json: Json = False,
) -> None:
    """Fit a classifier and save it.

    \b
    Examples:
      plframe fit birds.csv -o birds.plf
      plframe fit photos.csv --image path -o photos.plf
    """
    from plframe.io import save_model
    from plframe.labelling.voters import tell_voter_doubts
    from plframe.runtime.executors import on_cluster

    model = stages.model(seed, jobs)
    check_outputs([output], options.paths(source))
    data = options.load(source, ambiguate, seed)
    with on_cluster(scheduler):
        record = explain(model.fit_dataset(data), stages, data)
    tell_voter_doubts(data, model.confidence_)
    save_model(model, output)
    rows, classes = data.y.shape
    if as_json:
        show_json({"output": output, "rows": rows, "classes": model.classes_.tolist(), **record})
    else:
        show(f"Wrote {output}, fitted on {counted(rows, 'row')} and {counted(classes, 'class')}.")

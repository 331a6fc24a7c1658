"""`plframe fit`"""

import shlex
from pathlib import Path
from typing import Annotated

from plframe.cli.console import show, show_json
from plframe.cli.options import (
    Ambiguate,
    AnswerFiles,
    DataOptions,
    Jobs,
    Json,
    Scheduler,
    Seed,
    Source,
    Stages,
    option,
)
from plframe.cli.outputs import check_outputs, explain, tell_what_was_read
from plframe.errors import counted, note


def fit(
    source: Source,
    output: Annotated[Path, option("The model file to write.", "MODEL", "--output", "-o")],
    *,
    answers: AnswerFiles = None,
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
    from plframe import labelling
    from plframe.io import save_model

    model = stages.model(seed, jobs)
    check_outputs([output], [*options.paths(source), *(answers or ())])
    data = options.load(source, ambiguate, seed)
    tell_what_was_read(data)
    labelling.fit(data, model, answers=answers or None, scheduler=scheduler)
    record = explain(model, stages, data)
    save_model(model, output)
    rows, classes = data.y.shape
    if as_json:
        show_json({"output": output, "rows": rows, "classes": model.classes_.tolist(), **record})
    else:
        show(f"Wrote {output}, fitted on {counted(rows, 'row')} and {counted(classes, 'class')}.")
        note(
            "next",
            "To label new rows: plframe predict {model} NEW.csv",
            model=shlex.quote(str(output)),
        )

"""`plframe fit`"""

import shlex
from pathlib import Path
from typing import Annotated

from plframe.cli.console import show, show_json
from plframe.cli.options import (
    Ambiguate,
    AnswerFiles,
    DataOptions,
    FitRows,
    Jobs,
    Json,
    Scheduler,
    Seed,
    Source,
    Stages,
    StoreFile,
    option,
)
from plframe.cli.outputs import (
    check_contents,
    check_outputs,
    check_store,
    explain,
    tell_what_was_read,
)
from plframe.cli.sampled import open_large_data
from plframe.errors import counted, note


def fit(
    source: Source,
    output: Annotated[Path, option("The model file to write.", "MODEL", "--output", "-o")],
    *,
    answers: AnswerFiles = None,
    store: StoreFile = None,
    options: DataOptions,
    ambiguate: Ambiguate = None,
    stages: Stages,
    fit_rows: FitRows = None,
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
    from plframe.labelling.disambiguation import load_answers

    model = stages.model(seed, jobs)
    check_outputs([output], [*options.paths(source), *(answers or ())])
    check_store(store, [output])
    others = {"store": store, "ambiguate": ambiguate}
    if large := open_large_data(source, options, fit_rows, seed, answers, others):
        data, given, link, fit_rows = large.held, large.given, None, None
    else:
        optional = bool(store and store.exists())
        data = options.load(source, ambiguate, seed, labels_are_optional=optional)
        data, given, link = load_answers(data, answers or None, store)
    check_contents([output], data)
    tell_what_was_read(data)
    if large:
        large.tell()
    labelling.fit(data, model, answers=given, scheduler=scheduler, store=link, fit_rows=fit_rows)
    record = explain(model, stages, data)
    save_model(model, output)
    rows, classes = len(model.confidence_), len(model.classes_)
    if as_json:
        show_json({"output": output, "rows": rows, "classes": model.classes_.tolist(), **record})
    else:
        show(f"Wrote {output}, fitted on {counted(rows, 'row')} and {counted(classes, 'class')}.")
        note(
            "next",
            "To label new rows: plframe predict {model} NEW.csv",
            model=shlex.quote(str(output)),
        )

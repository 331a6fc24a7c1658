"""`plframe fit`"""

from pathlib import Path
from typing import Annotated

import plframe
from plframe.cli.console import show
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
    summary = plframe.fit(
        source,
        output=output,
        answers=answers,
        store=store,
        ambiguate=ambiguate,
        fit_rows=fit_rows,
        random_state=seed,
        n_jobs=jobs,
        scheduler=scheduler,
        **options,
        **vars(stages),
    )
    show(summary, as_json)

"""`plframe compose`"""

from typing import Annotated

import typer

from plframe.cli.console import show
from plframe.cli.options import (
    Ambiguate,
    DataOptions,
    Holdout,
    Jobs,
    Json,
    Report,
    Scheduler,
    Scores,
    Seed,
    Source,
    Stages,
    one_or_all,
)


def compose(
    source: Source,
    stages: Stages,
    *,
    folds: Annotated[int, typer.Option(metavar="N", help="Cross-validation folds.")] = 10,
    repeats: Annotated[int, typer.Option(metavar="N", help="Shuffles of the folds.")] = 1,
    holdout: Holdout = None,
    scores: Scores = None,
    ambiguate: Ambiguate = None,
    report: Report = None,
    options: DataOptions,
    seed: Seed = 0,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    as_json: Json = False,
) -> None:
    """Assemble a classifier and cross-validate it.

    \b
    Examples:
      plframe compose digits --preset ipal
      plframe compose lost --metric spfml --disambiguator ipal --predictor knn --solver qp
      plframe compose lost --metric lda --rounds 4 --predictor knn:n_neighbors=5
      plframe compose glass.csv --truth class --ambiguate p=0.3,r=1 --json
    """
    from plframe.evaluation import compose

    summary = compose(
        one_or_all(source),
        folds=folds,
        repeats=repeats,
        holdout=holdout,
        scores=scores,
        ambiguate=ambiguate,
        report=report,
        random_state=seed,
        n_jobs=jobs,
        scheduler=scheduler,
        **options,
        **vars(stages),
    )
    show(summary, as_json)

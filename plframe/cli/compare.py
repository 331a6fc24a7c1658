"""`plframe compare`"""

from pathlib import Path
from typing import Annotated

import typer

import plframe
from plframe.cli.console import show
from plframe.cli.options import (
    DataOptions,
    Holdout,
    Jobs,
    Json,
    Report,
    Scheduler,
    Scores,
    option,
)


def compare(
    sources: Annotated[
        list[str], typer.Argument(metavar="EXPERIMENT.toml | DATA...", help="What to run on.")
    ],
    *,
    preset: Annotated[
        list[str] | None, option("A method to compare. Give it for each.", "NAME")
    ] = None,
    encoder: Annotated[
        list[str] | None, option("The encoder that every method uses.", "SPEC")
    ] = None,
    ambiguate: Annotated[
        list[str] | None,
        option("Make synthetic sets, as in p=0.3,r=1. Can be repeated.", "SETTING"),
    ] = None,
    grid: Annotated[
        list[str] | None, option("Report each value: predictor.n_neighbors=5,10.", "KEY=LIST")
    ] = None,
    tune: Annotated[
        list[str] | None, option("Choose a value inside each fold.", "KEY=LIST")
    ] = None,
    tune_by: Annotated[str | None, option("The score to tune by.", "SCORE")] = None,
    baseline: Annotated[
        str | None, option("The method to test against. Default: the first.", "NAME")
    ] = None,
    folds: Annotated[int | None, option("The folds. Default: the file's, or 10.", "N")] = None,
    repeats: Annotated[
        int | None, option("Shuffles of the folds. Default: the file's, or 1.", "N")
    ] = None,
    holdout: Holdout = None,
    scores: Scores = None,
    seed: Annotated[int | None, option("The seed. Default: the file's, or 0.", "N")] = None,
    output: Annotated[
        list[Path] | None,
        option("Write the tables: csv, json, md or tex.", "FILE", "--output", "-o"),
    ] = None,
    report: Report = None,
    figures: Annotated[Path | None, option("Write each figure as PDF and SVG.", "FOLDER")] = None,
    predictions: Annotated[Path | None, option("Write each fold's predictions.", "FILE")] = None,
    cache: Annotated[
        Path, typer.Option(metavar="FOLDER", help="Where finished cells are kept.")
    ] = Path(".plframe-cache"),
    no_cache: Annotated[bool, option("Keep and reuse nothing.", None, "--no-cache")] = False,
    scheduler: Scheduler = None,
    options: DataOptions,
    jobs: Jobs = None,
    as_json: Json = False,
) -> None:
    """Compare systems on identical folds, with significance tests.

    Run it again to resume. It exits with 1 if any cell failed.

    \b
    Examples:
      plframe compare lost msrcv2 --preset ipal --preset pl-knn -o table.tex
      plframe compare digits --preset pl-knn --grid predictor.n_neighbors=1,5,25
      plframe compare experiment.toml --report report.html
    """
    from plframe.evaluation import compare

    result = compare(
        sources,
        preset=preset,
        encoder=encoder,
        ambiguate=ambiguate,
        grid=grid,
        tune=tune,
        tune_by=tune_by,
        baseline=baseline,
        folds=folds,
        repeats=repeats,
        holdout=holdout,
        scores=scores,
        random_state=seed,
        output=output,
        report=report,
        figures=figures,
        predictions=predictions,
        cache=None if no_cache else cache,
        n_jobs=-1 if jobs is None else jobs,
        scheduler=scheduler,
        **options,
    )
    show(result.to_dict() if as_json else result, as_json)
    if failed := sum(len(entry["errors"]) for entry in result.summary()):
        raise plframe.PlframeError(f"{failed} of the cells failed. They are in no average.")

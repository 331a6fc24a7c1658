"""`plframe disambiguate`"""

from pathlib import Path
from typing import Annotated

import typer

import plframe
from plframe.cli import options as shared
from plframe.cli.console import note, show


def disambiguate(
    source: shared.Source,
    table: shared.TableOptions,
    *,
    review: Annotated[
        Path | None, shared.option("Write the doubtful rows to check: html, csv or xlsx.", "FILE")
    ] = None,
    audit: Annotated[
        int,
        typer.Option(
            min=0, metavar="N", show_default=False, help="Add N random rows to the review."
        ),
    ] = 0,
    answers: shared.AnswerFiles = None,
    store: shared.StoreFile = None,
    sign_off: Annotated[
        bool, shared.option("With --store: make these labels final.", None, "--sign-off")
    ] = False,
    prevalence: Annotated[
        Path | None, shared.option("Each class's share, with an interval from the audit.", "FILE")
    ] = None,
    by: Annotated[str | None, shared.option("Split --prevalence by this column.", "COLUMN")] = None,
    voter_report: Annotated[
        Path | None, shared.option("Rate each voter: a table, or html.", "FILE")
    ] = None,
    report: shared.Report = None,
    check_outside: Annotated[
        bool, typer.Option(help="Flag rows whose features point outside their candidates.")
    ] = True,
    options: shared.DataOptions,
    ambiguate: shared.Ambiguate = None,
    stages: shared.Stages,
    fit_rows: shared.FitRows = None,
    seed: shared.Seed = 0,
    jobs: shared.Jobs = None,
    scheduler: shared.Scheduler = None,
    as_json: shared.Json = False,
) -> None:
    """Resolve every row's label.

    \b
    Examples:
      plframe disambiguate birds.csv -o labels.csv --review review.html --audit 100
      plframe disambiguate birds.csv -o labels.csv --answers answers.csv
      plframe disambiguate survey.xlsx --annotators 'rater*' -o labels.xlsx
      plframe disambiguate votes.csv --join items.csv -o labels.csv --voter-report voters.csv
    """
    summary = plframe.disambiguate(
        source,
        review=review,
        audit=audit,
        answers=answers,
        store=store,
        sign_off=sign_off,
        prevalence=prevalence,
        by=by,
        voter_report=voter_report,
        report=report,
        check_outside=check_outside,
        ambiguate=ambiguate,
        fit_rows=fit_rows,
        random_state=seed,
        n_jobs=jobs,
        scheduler=scheduler,
        **table.keywords(as_json),
        **options,
        **vars(stages),
    )
    if table.output:
        show(summary, as_json)
    else:  # Standard output holds the table.
        for line in str(summary).splitlines():
            note(line)

"""`plframe review`"""

import os
import shlex
import sys
from pathlib import Path
from typing import Annotated

import typer

import plframe
from plframe.cli import options as shared
from plframe.cli.console import note, show


def review(
    source: Annotated[
        list[str] | None,
        typer.Argument(metavar="[DATA]...", help="By default, the data that the store names."),
    ] = None,
    *,
    store: Annotated[
        Path | None, shared.option("The file that keeps the answers. Default: beside DATA.", "FILE")
    ] = None,
    target: Annotated[
        float | None, shared.option("Go on until an audit vouches for this accuracy.", "P")
    ] = None,
    audit: Annotated[
        int, typer.Option(min=0, metavar="N", show_default=False, help="Start with N random rows.")
    ] = 0,
    reviewer: Annotated[
        str | None, shared.option("Who answers. Default: the login name.", "NAME")
    ] = None,
    answers: shared.AnswerFiles = None,
    port: Annotated[
        int | None,
        typer.Option(min=0, max=65535, metavar="N", help="The port. Default: a free one."),
    ] = None,
    browser: Annotated[bool, typer.Option(help="Open the page.")] = True,
    check_outside: Annotated[
        bool, typer.Option(help="Flag rows whose features point outside their candidates.")
    ] = True,
    options: shared.DataOptions,
    ambiguate: shared.Ambiguate = None,
    stages: shared.Stages,
    seed: Annotated[
        int | None,
        typer.Option(
            min=0, max=2**32 - 1, metavar="N", help="The seed. Default: the store's, or 0."
        ),
    ] = None,
    jobs: shared.Jobs = None,
) -> None:
    """Check labels on a page that learns from each answer.

    \b
    Examples:
      plframe review birds.csv --target 0.95
      plframe review photos/
      plframe review votes.csv --join items.csv --audit 100
      plframe review photos.csv --image file --classes cat,dog
      plframe review --store birds.answers.db
    """
    server = plframe.serve(
        source or None,
        store=store,
        target=target,
        audit=audit,
        reviewer=reviewer,
        answers=answers or None,
        port=port,
        browser=browser,
        block=False,
        check_outside=check_outside,
        ambiguate=ambiguate,
        random_state=seed,
        n_jobs=jobs,
        **options,
        **vars(stages),
    )
    kept = str(store or os.path.relpath(server.store.path))
    note(f"Answers are kept in {kept}. Ctrl-C stops.")
    show(server.address)
    server.wait()
    note(f"To go on: plframe review --store {shlex.quote(kept)}")
    sys.stderr.flush()
    os._exit(0)  # Python would wait for a fit that is under way.

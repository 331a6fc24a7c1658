"""`plframe disambiguate`"""

from pathlib import Path
from typing import Annotated

import typer

from plframe.cli import options as shared
from plframe.cli.outputs import check_tables, deliver, explain
from plframe.errors import note


def disambiguate(
    source: shared.Source,
    table: shared.TableOptions,
    *,
    review: Annotated[Path | None, shared.option("Also list the doubtful rows.", "FILE")] = None,
    check_outside: Annotated[
        bool, typer.Option(help="Flag rows whose features point outside their candidates.")
    ] = True,
    options: shared.DataOptions,
    ambiguate: shared.Ambiguate = None,
    stages: shared.Stages,
    seed: shared.Seed = 0,
    jobs: shared.Jobs = None,
    as_json: shared.Json = False,
) -> None:
    """Resolve every row's label.

    \b
    Examples:
      plframe disambiguate birds.csv -o labels.csv --review review.csv
      plframe disambiguate survey.xlsx --annotators 'rater*' -o labels.xlsx
      plframe disambiguate votes.csv --item photo --candidates answer --min-confidence 0.8
    """
    from plframe import labelling
    from plframe.io import write_table

    model = stages.model(seed, jobs)
    check_tables(table, review, options.paths(source), as_json)
    data = options.load(source, ambiguate, seed)
    frame = labelling.disambiguate(data, model, check_outside=check_outside, **table.columns)
    record = explain(model, stages, data)
    if check_outside and (flagged := int(frame["outside"].notna().sum())):
        advice = "" if model.miss_rate else " --miss-rate lets a row leave its set."
        wording = "In {n:#row} the features point firmly outside the candidates: see the column "
        note("outside", wording + "`outside`." + advice, n=flagged)
    if review:
        write_table(labelling.review_list(frame), review, escape_formulas=table.escape_formulas)
    deliver(frame, table, as_json, record)

"""`plframe disambiguate`"""

from pathlib import Path
from typing import Annotated

import typer

from plframe.cli.options import (
    Ambiguate,
    DataOptions,
    Jobs,
    Json,
    Seed,
    Source,
    Stages,
    TableOptions,
    option,
)
from plframe.cli.outputs import check_tables, deliver, explain
from plframe.errors import Notice, counted, warn


def disambiguate(
    source: Source,
    table: TableOptions,
    *,
    review: Annotated[Path | None, option("Also list rows, least certain first.", "FILE")] = None,
    check_outside: Annotated[
        bool, typer.Option(help="Flag rows whose features point outside their candidates.")
    ] = True,
    options: DataOptions,
    ambiguate: Ambiguate = None,
    stages: Stages,
    seed: Seed = 0,
    jobs: Jobs = None,
    as_json: Json = False,
) -> None:
    """Resolve every row's label.

    \b
    Examples:
      plframe disambiguate birds.csv -o labels.csv --review review.csv
      plframe disambiguate survey.xlsx --annotators 'rater*' -o labels.xlsx
      plframe disambiguate votes.csv --item photo --candidates answer --min-confidence 0.8
    """
    from plframe.evaluation import labelling
    from plframe.io import write_table

    model = stages.model(seed, jobs)
    check_tables(table, review, options.paths(source), as_json)
    data = options.load(source, ambiguate, seed)
    frame = labelling.disambiguate(
        data,
        model,
        min_confidence=table.min_confidence,
        all_classes=table.all_classes,
        check_outside=check_outside,
    )
    record = explain(model, stages, data)
    if check_outside and (flagged := int(frame["outside"].notna().sum())):
        advice = "" if model.miss_rate else " --miss-rate lets a row leave its set."
        warn(
            f"In {counted(flagged, 'row')} the features point firmly outside the candidates: see "
            f"the column `outside`.{advice}",
            Notice,
        )
    if review:
        write_table(labelling.review_list(frame), review, escape_formulas=table.escape_formulas)
    deliver(frame, table, as_json, record)

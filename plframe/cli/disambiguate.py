"""`plframe disambiguate`"""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from plframe.cli import options as shared
from plframe.cli.console import show
from plframe.cli.outputs import check_outputs, check_report, check_tables, deliver, explain
from plframe.errors import Notice, note, tell, warn
from plframe.runtime import write_text

_OUTSIDE = "In {n:#row} the features point firmly outside the candidates: see the column `outside`."
_ADVICE = " --miss-rate lets a row leave its set."
_UNVOTED = (
    "{n:#item} got a class that no one voted for: see the column `outside`. --miss-rate 0 keeps "
    "each among the classes voted for."
)


def disambiguate(
    source: shared.Source,
    table: shared.TableOptions,
    *,
    review: Annotated[Path | None, shared.option("Also list the doubtful rows.", "FILE")] = None,
    voter_report: Annotated[Path | None, shared.option("Also rate each voter.", "FILE")] = None,
    report: shared.Report = None,
    check_outside: Annotated[
        bool, typer.Option(help="Flag rows whose features point outside their candidates.")
    ] = True,
    options: shared.DataOptions,
    ambiguate: shared.Ambiguate = None,
    stages: shared.Stages,
    seed: shared.Seed = 0,
    jobs: shared.Jobs = None,
    scheduler: shared.Scheduler = None,
    as_json: shared.Json = False,
) -> None:
    """Resolve every row's label.

    \b
    Examples:
      plframe disambiguate birds.csv -o labels.csv --review review.csv
      plframe disambiguate survey.xlsx --annotators 'rater*' -o labels.xlsx
      plframe disambiguate votes.csv --join items.csv -o labels.csv --voter-report voters.csv
    """
    from plframe.io import write_table
    from plframe.labelling import summary, voters
    from plframe.labelling.disambiguation import resolve
    from plframe.labelling.report import labels_page
    from plframe.labelling.results import review_list
    from plframe.runtime.executors import on_cluster

    model, tables = stages.model(seed, jobs), [review, voter_report]
    check_report(report)
    check_tables(table, tables, options.paths(source), as_json)
    check_outputs([table.output, *tables, report], options.paths(source))
    data = options.load(source, ambiguate, seed)
    if voter_report:
        voters.require_voters(data.y)
    if not (has_features := bool(data.X.shape[1])):
        model = _without_features(stages, seed, jobs)
    with on_cluster(scheduler):
        resolved = resolve(data, model, check_outside)
    record = explain(model, stages, data) if has_features else _record(model)
    frame = resolved.table(**table.columns)
    if check_outside and (flagged := int(frame["outside"].notna().sum())):
        wording = _UNVOTED if resolved.as_evidence else _OUTSIDE + _ADVICE * (not model.miss_rate)
        note("outside", wording, n=flagged)
    write = partial(write_table, escape_formulas=table.escape_formulas)
    if review:
        write(review_list(frame), review)
    if voter_report:
        write(voters.voter_report(data.y, resolved.confidence), voter_report)
    if report:
        write_text(report, labels_page(data, resolved.confidence, record["flags"]))
    scores = summary.summarise(data, resolved.confidence)
    deliver(frame, table, as_json, record | scores)
    for line in () if as_json else summary.in_words(scores):
        show(str(line)) if table.output else tell(line, Notice)


def _without_features(stages: shared.Stages, seed: int, jobs: int | None) -> Any:
    kept = shared.Stages(
        aggregator=stages.aggregator, miss_rate=stages.miss_rate, fence=stages.fence
    )
    if replace(stages, preset=None if stages.preset == "auto" else stages.preset) != kept:
        warn("idle-stages", "There are no features, so only the aggregator has any effect.")
    note("votes-alone", "There are no features, so the votes alone decide.")
    return kept.model(seed, jobs)


def _record(model: Any) -> dict[str, Any]:
    record: dict[str, Any] = model.record()
    return record | {"composition": {"aggregator": record["composition"]["aggregator"]}}

"""`plframe disambiguate`"""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from plframe.cli import options as shared
from plframe.cli.console import show
from plframe.cli.outputs import (
    announce,
    check_contents,
    check_outputs,
    check_report,
    check_store,
    check_tables,
    deliver,
    explain,
    provenance,
    tell_what_was_read,
)
from plframe.cli.remembered import remember
from plframe.cli.sampled import open_large_data
from plframe.errors import InputError, Notice, holding_warnings, note, tell, warn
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
    review: Annotated[
        Path | None, shared.option("Rows to check, best first: csv, xlsx, or an html page.", "FILE")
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
    by: Annotated[
        str | None, shared.option("Give the shares for each value of this.", "COLUMN")
    ] = None,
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
    from plframe.io import write_table
    from plframe.labelling import summary, voters
    from plframe.labelling.block_resolver import BlockResolver
    from plframe.labelling.disambiguation import choose_sample, resolve_rows
    from plframe.labelling.prevalence import group_values
    from plframe.labelling.report import labels_page, voters_page
    from plframe.review import sheets
    from plframe.review.tasks import config_path, is_tasks
    from plframe.runtime.executors import on_cluster

    model, inputs = stages.model(seed, jobs), [*options.paths(source), *(answers or ())]
    check_report(report)
    if sign_off and not store:
        raise InputError("Signed labels are kept in a store. Name one with --store.")
    outputs = [table.output, review, prevalence, voter_report, report]
    check_store(store, outputs)
    if review:
        sheets.check_review(review, audit)
    elif audit:
        raise InputError("--audit adds rows to a review. Name its file with --review.")
    if by and not (prevalence or report):
        raise InputError("--by splits the class shares. Name their file with --prevalence.")
    voter_page = voter_report if voter_report and sheets.is_page(voter_report) else None
    check_report(voter_page)
    check_tables(table, [prevalence, None if voter_page else voter_report], inputs, as_json)
    check_outputs([*outputs, config_path(review) if review and is_tasks(review) else None], inputs)
    columns, escape = table.columns, table.escape_formulas

    def conclude(counts: dict[str, int], record: dict[str, Any], scores: dict[str, Any]) -> None:
        announce(counts, table, as_json, record | scores)
        step = summary.next_step(scores, review, audit, counts["rows"])
        for line in () if as_json else [*summary.in_words(scores), step]:
            show(str(line)) if table.output else tell(line, Notice)

    others = {
        "store": store,
        "report": report,
        "voter_report": voter_report,
        "ambiguate": ambiguate,
    }
    if large := open_large_data(source, options, fit_rows, seed, answers, others, audit, model):
        if by:
            group_values(large.held, by)
        tell_what_was_read(large.held)
        large.tell()
        with on_cluster(scheduler):
            held = resolve_rows(
                large.held, model, large.given, None, check_outside, large.in_sample
            )
            record = explain(model, stages, large.held)
            blocks = BlockResolver(large, held, model.schema_, table.min_confidence, by)
            counts = deliver(
                blocks.tables(columns, partial(check_contents, outputs)), table, inputs
            )
            _explain_outside(blocks.n_outside, model, large.held, seed)
            if review:
                blocks.write_review(review, audit, seed, escape_formulas=escape, **columns)
        if prevalence:
            write_table(blocks.prevalence(), prevalence, escape_formulas=escape)
        return conclude(counts, record, blocks.summary())
    data = options.load(source, ambiguate, seed, labels_are_optional=bool(store and store.exists()))
    check_contents(outputs, data)
    data, given, link = _answers(answers, store, data, audit)
    groups = group_values(data, by) if by else None
    tell_what_was_read(data)
    if link:
        remember(link.store, source, options, stages, seed, ambiguate)
    if voter_report:
        voters.require_voters(data.y)
    if not (has_features := bool(data.X.shape[1])):
        model = without_features(stages, seed, jobs)
    with on_cluster(scheduler):
        sample = choose_sample(data, model, fit_rows)
        resolved = resolve_rows(data, model, given, link, check_outside, sample)
    resolved = resolved.sign_off(table.min_confidence) if sign_off else resolved
    record = explain(model, stages, data) if has_features else votes_record(model)
    frame = resolved.table(**columns)
    _explain_outside(summary.count_outside(frame), model, data, seed)
    if review:
        resolved.write_review(review, audit, seed, escape_formulas=escape, **columns)
    if prevalence:
        write_table(shares := resolved.prevalence(groups), prevalence, escape_formulas=escape)
    elif report:
        with holding_warnings():
            shares = resolved.prevalence(groups)
    if voter_page:
        write_text(voter_page, voters_page(data, resolved.voter_report()))
    elif voter_report:
        write_table(resolved.voter_report(), voter_report, escape_formulas=escape)
    scores = summary.of_resolution(resolved, table.min_confidence)
    if report:
        write_text(report, labels_page(resolved, shares, scores, provenance(record)))
    return conclude(deliver([frame], table, inputs), record, scores)


def _answers(files: list[Path] | None, store: Path | None, data: Any, audit: int) -> Any:
    """Read before the fit, so that a mistake in them, or too large an audit, costs no time."""
    from plframe.data.copies import originals
    from plframe.labelling.disambiguation import load_answers
    from plframe.review.queue import check_audit

    data, given, link = load_answers(data, files or None, store)
    settling = (
        given.with_copies(originals(data.X), data.y) if audit and given.given.any() else given
    )
    check_audit(audit, int((~settling.given).sum()))
    return data, given, link


def _explain_outside(n: int, model: Any, data: Any, seed: int) -> None:
    from plframe.confidence.vote_model import VoteModel

    if n:
        as_evidence = VoteModel.of(model, data.y, seed) and not model.fence
        note(
            "outside", _UNVOTED if as_evidence else _OUTSIDE + _ADVICE * (not model.miss_rate), n=n
        )


def without_features(stages: shared.Stages, seed: int, jobs: int | None) -> Any:
    kept = shared.Stages(
        aggregator=stages.aggregator, miss_rate=stages.miss_rate, fence=stages.fence
    )
    if replace(stages, preset=None if stages.preset == "auto" else stages.preset) != kept:
        warn("idle-stages", "There are no features, so only the aggregator has any effect.")
    note("votes-alone", "There are no features, so the votes alone decide.")
    return kept.model(seed, jobs)


def votes_record(model: Any) -> dict[str, Any]:
    from plframe.model import description

    record = description.record(model)
    return record | {"composition": {"aggregator": record["composition"]["aggregator"]}}

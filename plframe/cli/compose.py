"""`plframe compose`"""

from collections import Counter
from dataclasses import replace
from typing import Annotated, Any

import typer

from plframe.cli.console import show, show_json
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
)
from plframe.cli.outputs import check_outputs, check_report
from plframe.errors import Finding, warn
from plframe.runtime import aligned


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
    from plframe.evaluation import cross_validate
    from plframe.evaluation.experiments.protocol import Protocol
    from plframe.model import description
    from plframe.runtime.executors import on_cluster

    model = stages.model(seed, None)
    check_report(report)
    check_outputs([report], options.paths(source))
    data = options.load(source, ambiguate, seed)
    with on_cluster(scheduler):
        result = cross_validate(
            model,
            data,
            folds=folds,
            repeats=repeats,
            random_state=seed,
            n_jobs=jobs,
            holdout=holdout,
            scores=scores or (),
        )
    if stages.solver == "nnls" and not result.series[0].results[0]["solver_used"]:
        warn("idle-solver", "The solver 'nnls' has no effect: no stage calls it.")
    (found,), protocol = result.summary(), Protocol(folds, repeats, seed, holdout)
    sizes = {"rows": len(data.y), "features": data.X.shape[1], "classes": len(data.y.classes)}
    runs, split = len(found["folds"]), protocol.kind(data)
    each = {"file": 1, "holdout": 1, "given folds": runs // repeats}.get(split, folds)
    record = {
        **{key: found[key] for key in found if key not in _COMPARISON_ONLY},
        "data": {
            "source": source[0] if len(source) == 1 else source,
            **sizes,
            "ambiguate": ambiguate,
            "options": options,
        },
        "split": split,
        "folds": each,
        "repeats": runs // each,
        "holdout": holdout,
        "per_fold": found["folds"],
        **description.record(model),
    }
    try:
        show_json(record) if as_json else show(
            _table(record, replace(protocol, repeats=runs // each).in_words(data))
        )
    finally:  # A closed pipe must not cost the report.
        if report:
            result.save(report)


_SIZE = "{source}: {rows:#row}, {features:#feature}, {classes:#class}"
_COMPARISON_ONLY = ("setting", "system", "parameters", "test", "errors")


def _table(record: dict[str, Any], split: str) -> str:
    about: list[list[Any]] = [
        ["data", Finding("size", _SIZE, **record["data"])],
        ["composition", record["flags"]],
        ["evaluation", f"{split}, seed {record['seed']}"],
    ]
    rows, scored = [["score", "mean", "std", "rows"]], record["rows_scored"]
    for key in (
        "accuracy",
        "covering_rate",
        "disambiguation_accuracy",
        *record["scores"],
        "fit_seconds",
    ):
        if found := (record["scores"] | record)[key]:
            varies = found["std"] > 1e-12 or record["folds"] > 1
            values = f"{found['mean']:.3f}", f"{found['std']:.3f}" * varies
            rows.append(
                [key.replace("_", " "), *values, f"{scored[key]:,}" if key in scored else ""]
            )
    if (error := record["calibration_error"]) is not None:
        rows.insert(-1, ["calibration error", f"{error:.3f}", "", f"{scored['accuracy']:,}"])
    parts = [aligned(about, header=False), aligned(rows)]
    if record["accuracy"] is None:
        parts.append(
            "The covering rate is how often a prediction is among the row's candidates. "
            "Accuracy needs true labels."
        )
    if choices := Counter(fold["chosen"] for fold in record["per_fold"] if fold["chosen"]):
        parts.append(aligned([["folds", "auto chose"], *(c[::-1] for c in choices.most_common())]))
    return "\n\n".join(parts)

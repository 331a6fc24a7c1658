"""The job `compose`: assemble one classifier, and cross-validate it."""

from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any, Unpack

from plframe.data.rows import flat
from plframe.datasets.loading import requested_data
from plframe.errors import Finding, warn
from plframe.evaluation.experiments.protocol import Protocol
from plframe.evaluation.experiments.running import cross_validate
from plframe.io.answers.protection import check_outputs
from plframe.keywords import DataSource, FilePath, JobKeywords, Request
from plframe.model import assemble, description
from plframe.options import is_in_memory
from plframe.reports.page import check_report
from plframe.runtime import aligned
from plframe.runtime.executors import on_cluster
from plframe.summary import Summary

_SIZE = "{source}: {rows:#row}, {features:#feature}, {classes:#class}"
_COMPARISON_ONLY = ("setting", "system", "parameters", "test", "errors")


def compose(
    data: DataSource,
    *,
    folds: int = 10,
    repeats: int = 1,
    holdout: float | None = None,
    scores: Any = (),
    report: FilePath | None = None,
    scheduler: str | None = None,
    **options: Unpack[JobKeywords],
) -> Summary:
    """Assemble a classifier from keywords, and cross-validate it, as `plframe compose` does.

    Parameters
    ----------
    data, **options
        As for `resolve`. `n_jobs` is the number of worker processes.
    folds, repeats, holdout, scores
        As for `cross_validate`.
    report : path, optional
        Write a page with plots.
    scheduler : str, optional
        The address of a Dask scheduler to run on.

    Examples
    --------
    >>> compose("digits", predictor="knn", folds=2)["accuracy"]["mean"] > 0.9
    True
    """
    request, page = Request.of(data, options), None if report is None else Path(report)
    model, seed = assemble(request.method, request.seed), request.seed
    check_report(page)
    check_outputs([page], request.files)
    rows = requested_data(request)
    with on_cluster(scheduler):
        result = cross_validate(
            model,
            rows,
            folds=folds,
            repeats=repeats,
            random_state=seed,
            n_jobs=request.n_jobs,
            holdout=holdout,
            scores=scores or (),
        )
    if request.method.get("solver") == "nnls" and not result.series[0].results[0]["solver_used"]:
        warn("idle-solver", "The solver 'nnls' has no effect: no stage calls it.")
    if page:
        result.save(page)

    (found,), protocol = result.summary(), Protocol(folds, repeats, seed, holdout)
    runs, split = len(found["folds"]), protocol.kind(rows)
    each = {"file": 1, "holdout": 1, "given folds": runs // repeats}.get(split, folds)
    record = {
        **{key: found[key] for key in found if key not in _COMPARISON_ONLY},
        "data": {
            "source": rows.name if is_in_memory(data) else data,
            "rows": len(rows.y),
            "features": flat(rows.X).shape[1],
            "classes": len(rows.y.classes),
            "ambiguate": request.ambiguate,
            "options": request.reading,
        },
        "split": split,
        "folds": each,
        "repeats": runs // each,
        "holdout": holdout,
        "per_fold": found["folds"],
        **description.record(model),
    }
    return Summary(record, _table(record, replace(protocol, repeats=runs // each).in_words(rows)))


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
            values = f"{found['mean']:.3f}", f"{found['std']:.3f}" if varies else ""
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

"""What the commands that fit or label have in common."""

from pathlib import Path
from typing import Any

from plframe.cli.console import results, show, show_json
from plframe.cli.options import Stages, TableOptions
from plframe.errors import InputError, Notice, counted, warn
from plframe.layout import aligned


def check_outputs(outputs: list[Path | None], inputs: list[Path]) -> None:
    from plframe.io.atomic import check_output

    paths = [path for path in outputs if path is not None]
    if len({path.resolve() for path in paths}) < len(paths):
        raise InputError("Two outputs have the same path. Give each its own.")
    for path in paths:
        check_output(path, inputs)


def check_tables(
    table: TableOptions, extra: Path | None, inputs: list[Path], as_json: bool
) -> None:
    from plframe.evaluation.labelling import check_min_confidence
    from plframe.io.writing import check_table_format

    check_min_confidence(table.min_confidence)
    if as_json and table.output is None:
        raise InputError("--json prints a summary, so the table needs a file: give -o.")
    check_outputs([table.output, extra], inputs)
    for path in filter(None, (table.output, extra)):
        check_table_format(path)


def check_report(report: Path | None) -> None:
    from plframe.evaluation.comparison import check_format

    if report is not None:
        if report.suffix.lower() != ".html":
            raise InputError(f"The report {report} must end in .html.")
        check_format(report)


def deliver(frame: Any, table: TableOptions, as_json: bool, details: dict[str, Any]) -> None:
    from plframe.io.writing import write_delimited, write_table

    abstained = int(frame["label"].isna().sum())
    if abstained:
        warn(f"{counted(abstained, 'row')} below --min-confidence: left without a label.", Notice)
    if table.output is None:
        write_delimited(frame, results.get().buffer, ",", table.escape_formulas)
        results.get().buffer.flush()
        return
    write_table(frame, table.output, escape_formulas=table.escape_formulas)
    if as_json:
        show_json({"output": table.output, "rows": len(frame), "abstained": abstained, **details})
    else:
        show(f"Wrote {counted(len(frame), 'row')} to {table.output}.")


def explain(model: Any, stages: Stages, data: Any) -> dict[str, Any]:
    """Tell the user which method ran, and what it could not do. Returns the fit's record."""
    from plframe.classifier import idle_solver_message
    from plframe.composition import describe, flags, versions
    from plframe.evaluation.inspection import inseparable

    for message in inseparable(data.y):
        warn(message)
    record = {
        "composition": describe(model),
        "flags": flags(model),
        "seed": model.random_state,
        "versions": versions(model),
    }
    if hasattr(model, "trials_"):
        rows = [
            [
                trial["member"],
                *(_number(trial[key]) for key in ("covering_rate", "score")),
                trial["outcome"],
            ]
            for trial in model.trials_
        ]
        table = aligned([["member", "covering rate", "score", "outcome"], *rows])
        again = f"To repeat this choice: {record['flags']} --seed {model.random_state}"
        warn(f"auto tried these, out of fold:\n{table}\n{again}", Notice)
        return record | {"trials": model.trials_}
    if stages.preset is None:
        warn(f"These flags choose a composition in place of auto: {record['flags']}", Notice)
    if stages.solver and not model._calls_solver():
        warn(idle_solver_message(model))
    return record


def _number(value: float | None) -> str:
    return "" if value is None else f"{value:.3f}"

"""What the commands that fit or label have in common."""

import shlex
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import Any

from plframe.cli.console import is_file, show, show_json, typed, warned, writing_results
from plframe.cli.options import Stages, TableOptions
from plframe.errors import InputError, Notice, counted, note, tell, warn
from plframe.runtime import check_output
from plframe.runtime.files import written_as
from plframe.runtime.sounds import file_of


def check_outputs(outputs: list[Path | None], inputs: list[Path]) -> None:
    from plframe.io.answers.protection import protect_review

    paths = [path for path in outputs if path is not None]
    if len({path.resolve() for path in paths}) < len(paths):
        raise InputError("Two outputs have the same path. Give each its own.")
    for path in paths:
        check_output(path, inputs)
        protect_review(path)


def check_contents(outputs: list[Path | None], data: Any) -> None:
    """The pictures and recordings that a table names are inputs too."""
    from plframe.data import MEDIA
    from plframe.io.answers.moved_rows import contents

    columns = [values for role, values in contents(data).values() if MEDIA[role].in_files]
    for path in (path for path in outputs if path and path.exists()):
        check_output(
            path,
            (Path(file_of(cell)) for values in columns for cell in values if isinstance(cell, str)),
        )


def check_store(store: Path | None, outputs: list[Path | None]) -> None:
    """Before the long work, and without making it yet."""
    from plframe.store import Store

    if store and store.resolve() in [path.resolve() for path in outputs if path]:
        raise InputError(f"{store} is both the store and an output. Give each its own name.")
    if store and store.exists():
        Store(store)


def check_tables(
    table: TableOptions, extra: list[Path | None], inputs: list[Path], as_json: bool
) -> None:
    from plframe.confidence.prediction_sets import check_coverage
    from plframe.io.writing import check_table_format
    from plframe.labelling.results import check_min_confidence

    check_min_confidence(table.min_confidence)
    if table.coverage is not None:
        check_coverage(table.coverage)
    if as_json and table.output is None:
        raise InputError("--json prints a summary, so the table needs a file: give -o.")
    check_outputs([table.output, *extra], inputs)
    for path in filter(None, (table.output, *extra)):
        if path is table.output and _is_anndata(path):
            if not any(map(_is_anndata, inputs)):
                raise InputError(f"{path.name} would be a copy of the input, which is no .h5ad.")
            continue
        check_table_format(path)


def _is_anndata(path: Path) -> bool:
    return path.suffix.lower() == ".h5ad"


def check_report(report: Path | None) -> None:
    from plframe.evaluation.experiments.comparison import check_format

    if report is not None:
        if report.suffix.lower() != ".html":
            raise InputError(f"The report {report} must end in .html.")
        check_format(report)


def deliver(frames: Iterable[Any], table: TableOptions, inputs: list[Path]) -> dict[str, int]:
    """Write all of them or nothing. Gives the counts of rows."""
    import pandas as pd

    from plframe.io.formats.annotated import write_copy
    from plframe.io.writing import write_delimited, write_frames

    counts = {"rows": 0, "abstained": 0}

    def tallied() -> Iterator[Any]:
        for frame in frames:
            counts["rows"] += len(frame)
            counts["abstained"] += int(frame["label"].isna().sum())
            yield frame

    if table.output is None:
        with SpooledTemporaryFile(2**24) as draft, writing_results() as output:
            write_delimited(tallied(), draft, ",", table.escape_formulas, not is_file(output))
            draft.seek(0)
            shutil.copyfileobj(draft, output.buffer)
    elif _is_anndata(table.output):
        write_copy([*filter(_is_anndata, inputs)][-1], pd.concat(tallied()), table.output)
    else:
        write_frames(tallied(), table.output, table.escape_formulas)
    return counts


def announce(
    counts: dict[str, int], table: TableOptions, as_json: bool, details: dict[str, Any]
) -> None:
    if (abstained := counts.get("abstained")) and table.min_confidence:
        note("abstained", "{n:#row} below --min-confidence: left without a label.", n=abstained)
    if table.output and as_json:
        show_json({"output": written_as(table.output), **counts, **details})
    elif table.output:
        show(f"Wrote {counted(counts['rows'], 'row')} to {written_as(table.output)}.")


def tell_what_was_read(data: Any) -> None:
    """In one line, with the columns that were taken for labels: a misread should show at once."""
    from plframe.data import Role
    from plframe.data.identity import places_of

    tally, n, q = data.y.tally(), places_of(data)[1], len(data.y.classes)
    parts = [counted(n, "item" if tally else "row")]
    parts += [counted(data.X.shape[1], "feature")] if data.X.shape[1] else []
    if tally:
        by = f" by {counted(tally['voters'], 'voter')}" if tally["voters"] else ""
        parts.append(counted(tally["votes"], "vote") + by)
    labelling = Role.CANDIDATES, Role.ANNOTATOR, Role.INDICATOR, Role.VOTES
    columns = [name for name, role in data.roles.items() if role in labelling]
    wording = "Read {name}: {parts} and {q:#class}" + " in {columns:*3}" * bool(columns) + "."
    note("read", wording, name=data.name, parts=", ".join(parts), q=q, columns=columns)


def explain(model: Any, stages: Stages, data: Any) -> dict[str, Any]:
    """Tell the user which method ran, and what it could not do. Returns the fit's record."""
    from plframe.model.description import record

    if stages.aggregator and not data.y.ballots:
        warn("idle-aggregator", "--aggregator has no effect: these labels are sets, and not votes.")
    if choice := model.choice():
        tell(choice, Notice)
    elif stages.preset is None:
        wording = "These flags choose a composition in place of auto: {flags}"
        note("not-auto", wording, flags=model.flags())
    if stages.solver:
        model.report_idle_solver()
    return record(model)


def provenance(record: dict[str, Any]) -> dict[str, Any]:
    """What a report says of the run: the fit's record, the command, and its warnings."""
    return record | {"command": shlex.join(typed.get()), "warnings": warned.get()}

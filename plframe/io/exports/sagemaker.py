"""SageMaker Ground Truth's manifest: a class's number in `JOB`, and its name in `JOB-metadata`."""

from typing import Any, ClassVar

from plframe.errors import InputError
from plframe.io.exports.base import Export, parsing, with_columns
from plframe.io.labels.objects import SPANS
from plframe.io.tables import Table
from plframe.options import ReadOptions

_METADATA = "-metadata"
_SOURCES = ("source", "source-ref")


class SageMaker(Export):
    """Each labelling job is a question. A task that failed has no label."""

    tool = "SageMaker Ground Truth"
    sample_rows: ClassVar[list[dict[str, Any]]] = [
        {"source": "It purrs all day.", "pet": 0, "pet-metadata": {"class-name": "cat"}}
    ]

    def recognises(self, table: Table) -> bool:
        has_source = any(name in table.columns for name in _SOURCES)
        return has_source and any(name.endswith(_METADATA) for name in table.columns)

    def unpack(self, table: Table, options: ReadOptions, labelled: bool) -> Table:
        own = [name for name in table.columns if name.endswith(_METADATA)]
        jobs = [name.removesuffix(_METADATA) for name in own]
        rows = [{job: _classes(table, row, job) for job in jobs} for row in range(len(table))]
        table = with_columns(table, rows)
        if "source-ref" not in table.columns:
            return self.describe(table, options, labelled, jobs, own, text="source")
        # The files lie in a bucket. Copies are looked for beside the manifest.
        names = [{"file": address.rpartition("/")[2]} for address in table.text("source-ref")]
        are_distinct = len({each["file"] for each in names}) == len(table.codes("source-ref")[1])
        paths = [{"file": address.removeprefix("s3://")} for address in table.text("source-ref")]
        table = with_columns(table, names if are_distinct else paths)
        return self.describe(table, options, labelled, jobs, own, item="source-ref", shown=["file"])


def _classes(table: Table, row: int, job: str) -> list[str]:
    with parsing(table, row, job + _METADATA) as metadata:
        metadata = metadata or {}
        if "class-name" in metadata:
            return [metadata["class-name"]]
        if "failure-reason" in metadata or not metadata:
            return []
        if "classification" not in metadata.get("type", "classification"):
            raise InputError(SPANS)
        return [*metadata["class-map"].values()]

"""Arrow files: Feather, and the stream in which Hugging Face saves a data set."""

from collections.abc import Sequence
from pathlib import Path

import pyarrow as pa

from plframe.io.formats.base import SAMPLE_ROWS, Format
from plframe.io.formats.parquet import arrow_table
from plframe.io.tables import Table
from plframe.options import ReadOptions
from plframe.runtime import limits


class Arrow(Format):
    """It is read as its Parquet file would be."""

    suffixes = (".arrow", ".feather")

    def read(self, path: Path, options: ReadOptions, expected: Sequence[str] = ()) -> Table:
        with path.open("rb") as stream:
            if stream.peek().startswith(b"ARROW1"):
                reader = pa.ipc.open_file(stream)
                every = map(reader.get_batch, range(reader.num_record_batches))
            else:
                every = reader = pa.ipc.open_stream(stream)
            batches, size = [], 0
            for batch in every:
                batch.validate(full=True)
                batches.append(batch)
                size += batch.nbytes
                limits.check_unpacked(size, path.name)
            data = pa.Table.from_batches(batches, reader.schema)
        return arrow_table(path.name, data, 0, data.num_rows)

    def sample(self, folder: Path) -> Path:
        path = folder / "sample.arrow"
        SAMPLE_ROWS.to_feather(path, compression="uncompressed")
        return path

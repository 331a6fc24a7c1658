"""The rules for a reader, tried on its own sample file, whole and damaged."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from plframe.errors import InputError
from plframe.io.readers import read_with
from plframe.options import ReadOptions
from plframe.registry import fresh
from plframe.registry.contracts import BrokenRule


@dataclass
class ReaderCase:
    """The sample, with `inserted` in place of its bytes from `start` to `stop`, in hundredths."""

    start: int
    stop: int
    inserted: bytes

    def __str__(self) -> str:
        return f"    its sample; or that with {self.inserted!r} from {self.start}% to {self.stop}%"


@contextmanager
def _sample(reader: Any) -> Iterator[Path]:
    if not hasattr(reader, "sample"):
        raise BrokenRule("sample", "to be checked, a reader needs `sample(folder) -> Path`")
    with tempfile.TemporaryDirectory() as folder:
        yield Path(reader.sample(Path(folder)))


def _cells(reader: Any, path: Path) -> dict[str, list[str]]:
    table = read_with(fresh(reader), path, ReadOptions())
    return {name: table.text(name) for name in table.columns}


def reads_its_sample(reader: Any, case: Any) -> None:
    with _sample(reader) as path:
        before = path.read_bytes()
        if not reader.accepts(path):
            raise BrokenRule("accepts", "it must accept its own sample")
        if _cells(reader, path) != _cells(reader, path):
            raise BrokenRule("repeatable", "two readings of one file must agree")
        if path.read_bytes() != before:
            raise BrokenRule("inputs unchanged", "it must not write to the file")


def leaves_other_files(reader: Any, case: Any) -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "other.csv")
        path.write_bytes(b"width,label\n1.5,cat\n" + case.inserted)
        if reader.accepts(path) and not getattr(reader, "takes_any_text", False):
            raise BrokenRule("own files only", "it must not accept an ordinary CSV")


def fails_well(reader: Any, case: Any) -> None:
    with _sample(reader) as path:
        content = path.read_bytes()
        start, stop = (len(content) * share // 100 for share in (case.start, case.stop))
        path.write_bytes(content[:start] + case.inserted + content[stop:])
        try:
            reader.accepts(path)
            _cells(reader, path)
        except InputError:
            return


RULES: dict[str, Callable[[Any, Any], None]] = {
    "reads its sample": reads_its_sample,
    "leaves other files": leaves_other_files,
    "a damaged file gives a table or an InputError": fails_well,
}

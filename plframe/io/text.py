"""Opening a text file, whatever its encoding or compression."""

import codecs
import gzip
from pathlib import Path
from typing import IO, Any

from plframe import limits
from plframe.errors import InputError

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8-sig"),
)
_MOST_PACKING = 500  # Tables shrink about tenfold; a run of one byte shrinks a thousandfold.


def format_of(path: Path) -> str:
    """The suffix, in lower case and before any `.gz`."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def open_text(path: Path, encoding: str | None, notes: list[str]) -> IO[str]:
    """Open with line ends untouched, having checked that the whole file decodes."""
    with _opener(path)(path, "rb") as stream:
        head = stream.read(4096)
    if encoding is None:
        encoding = next((name for mark, name in _MARKS if head.startswith(mark)), None)
    if encoding is None and head.count(0) > len(head) // 4:
        encoding = "utf-16-le" if head[1::2].count(0) > head[::2].count(0) else "utf-16-be"
    problem = _decoding_problem(path, encoding or "utf-8")
    if problem and encoding is None and not _decoding_problem(path, "cp1252"):
        if _has_utf8_letters(path):
            raise InputError(f"{path.name} mixes UTF-8 with another encoding: {problem}.")
        encoding, problem = "cp1252", None
        notes.append("Read as Windows-1252, since it is not UTF-8. --encoding sets another.")
    if problem:
        raise InputError(f"{path.name} cannot be read as text: {problem}. Try --encoding.")
    name = "utf-8-sig" if codecs.lookup(encoding or "utf-8").name == "utf-8" else encoding
    text: IO[str] = _opener(path)(path, "rt", encoding=name, newline="")
    return text


def _opener(path: Path) -> Any:
    with path.open("rb") as stream:
        return gzip.open if stream.read(2) == b"\x1f\x8b" else open


def _decoding_problem(path: Path, encoding: str) -> str | None:
    try:
        "".encode(encoding)
    except LookupError:
        raise InputError(f"Unknown encoding {encoding!r}. Try utf-8, utf-16 or cp1252.") from None
    decoder = codecs.getincrementaldecoder(encoding)()
    size, line, packed = 0, 1, path.stat().st_size
    with _opener(path)(path, "rb") as stream:
        while True:
            chunk = stream.read(2**22)
            size += len(chunk)
            limits.check_unpacked(size, path.name)
            if size > max(2**28, _MOST_PACKING * packed):
                raise InputError(
                    f"{path.name} unpacks to over {_MOST_PACKING} times its size, which is the "
                    "limit. If it really is a table, unpack it first."
                )
            try:
                text = decoder.decode(chunk, final=not chunk)
            except UnicodeError as error:
                line += chunk[: getattr(error, "start", 0)].count(b"\n")
                return f"line {line} is not {encoding}"
            if "\0" in text:
                line += text.count("\n", 0, text.index("\0"))
                return f"line {line} holds a NUL byte, as binary and damaged files do"
            line += text.count("\n")
            if not chunk:
                return None


def _has_utf8_letters(path: Path) -> bool:
    """Whether much of the text beyond ASCII is valid UTF-8, which is no accident."""
    with _opener(path)(path, "rt", encoding="utf-8", errors="replace") as stream:
        text: str = stream.read(2**24)
    beyond = len(text) - len(text.encode("ascii", "ignore"))
    return 5 * (beyond - text.count("\ufffd")) > beyond

"""Opening a text file, whatever its encoding or compression."""

import gzip
import io
from pathlib import Path
from typing import IO, Any

import chardet

from plframe.errors import Finding, InputError
from plframe.io.formats.markdown import without_markdown
from plframe.runtime import limits
from plframe.runtime.signatures import identify

# Unrestricted, a detector takes Windows-1252 for its neighbours.
_DETECTION: dict[str, Any] = {
    "include_encodings": [
        "utf-8",
        "utf-8-sig",
        "ascii",
        "cp1252",
        "utf-16",
        "utf-16-le",
        "utf-16-be",
        "utf-32",
    ],
    "no_match_encoding": "utf-8",
    "compat_names": False,
}
_MOST_PACKING = 500  # Tables shrink about tenfold; a run of one byte shrinks a thousandfold.
_WINDOWS = "Read as Windows-1252, since it is not UTF-8. --encoding sets another."


def format_of(path: Path) -> str:
    """The suffix, in lower case and before any `.gz`."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def open_text(path: Path, encoding: str | None, notes: list[Finding]) -> IO[str]:
    """Open with line ends untouched, having checked that the whole file decodes."""
    return lines_of(utf8_of(path, encoding, notes))


def lines_of(content: bytes) -> IO[str]:
    return io.TextIOWrapper(io.BytesIO(content), "utf-8", newline="")


def utf8_of(path: Path, encoding: str | None, notes: list[Finding]) -> bytes:
    content = _unpacked(path)
    if kind := identify(path, content[:64]):
        raise InputError(f"{path.name} is not a table of text. It is {kind}.")
    return without_markdown(decoded(content, path.name, encoding, notes), path.name, notes).encode()


def decoded(content: bytes, source: str, encoding: str | None, notes: list[Finding]) -> str:
    limits.check_memory(3 * len(content), f"Reading {source}", "Split it, or use Parquet.")
    if encoding is None:
        encoding = chardet.detect(content, **_DETECTION, max_bytes=len(content) or 1)["encoding"]
        if encoding == "cp1252":
            notes.append(Finding("encoding", _WINDOWS))
    encoding = encoding or "utf-8"  # It is no text. Reading it says where that shows.
    try:
        text, problem = content.decode(encoding), "holds a NUL byte, as binary and damaged files do"
    except LookupError:
        raise InputError(f"Unknown encoding {encoding!r}. Try utf-8, utf-16 or cp1252.") from None
    except UnicodeDecodeError as error:
        text, problem = content[: error.start].decode(encoding) + "\0", f"is not {encoding}"
    if (place := text.find("\0")) >= 0:
        line = text.count("\n", 0, place) + 1
        raise InputError(f"{source} cannot be read as text: line {line} {problem}. Try --encoding.")
    return text.removeprefix("\ufeff")


def _unpacked(path: Path) -> bytes:
    limits.check_unpacked(path.stat().st_size, path.name)
    if not (packed := path.read_bytes()).startswith(b"\x1f\x8b"):
        return packed
    with gzip.open(io.BytesIO(packed)) as stream, io.BytesIO() as content:
        while content.write(stream.read(2**22)):
            limits.check_unpacked(content.tell(), path.name)
            if content.tell() > max(2**28, _MOST_PACKING * len(packed)):
                raise InputError(
                    f"{path.name} unpacks to over {_MOST_PACKING} times its size, which is the "
                    "limit. If it really is a table, unpack it first."
                )
        return content.getvalue()

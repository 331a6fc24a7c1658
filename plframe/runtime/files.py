"""Checking paths, and writing a file so that it is either whole or untouched."""

import os
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import IO

from plframe.errors import InputError, PlframeError, warn
from plframe.options import PARQUET_SUFFIXES

_READ_IN_FOLDERS = (*PARQUET_SUFFIXES, ".txt", ".md")
_INSTEAD: dict[Path, Path] = {}


def cache_folder() -> Path:
    """Where downloads and embeddings are kept."""
    from pooch import os_cache

    return Path(os.environ.get("PLFRAME_CACHE") or os_cache("plframe"))


def make_private(folder: Path) -> None:
    """Make a folder of the cache, for its owner alone: what it holds comes from users' data."""
    folder.mkdir(0o700, parents=True, exist_ok=True)
    with suppress(OSError):  # Some file systems have no permissions.
        folder.chmod(0o700)


def require_file(path: Path) -> None:
    if not path.is_file():
        raise InputError(f"{path} is not a file." if path.exists() else f"{path} does not exist.")


def check_output(path: Path, inputs: Iterable[Path] = ()) -> None:
    """Fail now, not after the long work, if `path` cannot or must not be written."""
    inputs = [*inputs] if path.exists() or path.suffix.lower() in _READ_IN_FOLDERS else []
    try:
        if path.suffix.lower() in _READ_IN_FOLDERS:
            for folder in (each for each in inputs if each.is_dir()):
                if path.resolve().is_relative_to(folder.resolve()):
                    raise InputError(
                        f"The output {path} would be data in {folder}. Put it outside."
                    )
        if path.exists():
            if not path.is_file():
                raise InputError(f"The output {path} is a folder or a device. Name a file.")
            if any(source.exists() and path.samefile(source) for source in inputs):
                raise InputError(f"The output {path} is also an input. Choose another name.")
            if not os.access(path, os.W_OK):
                raise InputError(f"The output {path} is read-only.")
        if not path.resolve().parent.is_dir():
            raise InputError(f"The output {path} cannot be written: its folder does not exist.")
        probe = _beside(path.resolve())
        probe.touch(exist_ok=False)
        probe.unlink()
    except OSError as error:
        raise InputError(f"The output {path} cannot be written: {error.strerror}.") from error


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """Write beside `path`, and move into place only if all went well."""
    check_output(path)
    target = path.resolve()
    draft = _beside(target)
    try:
        with draft.open("x+b") as stream:
            if target.exists():
                shutil.copymode(target, draft)
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        _move(draft, target, path)
    except OSError as error:
        raise PlframeError(
            f"Writing {path} failed: {error.strerror or error}. Any earlier file there is intact."
        ) from error
    finally:
        draft.unlink(missing_ok=True)


def _move(draft: Path, target: Path, path: Path) -> None:
    """Windows does not let a file be replaced while it is open, as in Excel."""
    _INSTEAD.pop(path, None)
    try:
        draft.replace(target)
    except PermissionError:
        stem, dot, suffixes = target.name.partition(".")
        names = (target.with_name(f"{stem}-{number}{dot}{suffixes}") for number in count(2))
        _INSTEAD[path] = draft.rename(next(name for name in names if not name.exists()))
        wording = (
            "{path} cannot be replaced: it may be open in another program. Wrote {other} instead."
        )
        warn("locked-output", wording, path=path, other=_INSTEAD[path])


def written_as(path: Path) -> Path:
    """Where the last output that was meant for `path` went."""
    return _INSTEAD.get(path, path)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as stream:
        stream.write(text.encode())


def _beside(target: Path) -> Path:
    return target.with_name(f".{target.name[:64]}.{secrets.token_hex(4)}.part")

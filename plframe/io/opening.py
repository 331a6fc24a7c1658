"""Whatever goes wrong while a file is read becomes an error that names the file and the cause."""

import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from plframe.errors import InputError, PlframeError
from plframe.io.formats.text import format_of
from plframe.runtime import limits, require_file
from plframe.runtime.signatures import identify


@contextmanager
def opening(path: Path) -> Iterator[None]:
    require_file(path)
    try:
        yield
    except (PlframeError, Warning):
        raise
    except MemoryError:
        raise limits.out_of_memory(f"Reading {path.name}") from None
    except RecursionError:
        raise limits.too_deep(path.name) from None
    except Exception as error:
        if isinstance(error, OSError) and error.errno:
            raise InputError(f"{path} cannot be read: {error.strerror}") from error
        kind = None
        with suppress(OSError, zipfile.BadZipFile):
            kind = identify(path)
        if kind and f"({format_of(path)})" not in kind:
            raise InputError(f"{path.name} is {kind}.") from error
        raise InputError(
            f"{path.name} is damaged, or is not what its name says: {type(error).__name__}: {error}"
        ) from error

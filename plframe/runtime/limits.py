"""Sizes past which plframe refuses at once, since the likelier cause is a mistake in the input."""

import os
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any

from plframe.errors import InputError

MAX_CLASSES = 5_000
MAX_FEATURES = 100_000
MAX_DENSE_CELLS = 2**25
"""A larger sparse matrix is reduced, and never made dense."""
MAX_CATEGORIES = 1_000
MAX_FILES = 2_000_000
MAX_DEPTH = 200
MAX_RANKS = 1_000
MAX_UNPACKED_BYTES = 16 * 2**30


def check_classes(count: int, where: str) -> None:
    if count > MAX_CLASSES:
        raise InputError(
            f"{where} has {count:,} classes, and the limit is {MAX_CLASSES:,}. "
            "Was a free-text, id or measurement column chosen as the label?"
        )


def check_features(count: int, where: str) -> None:
    if count > MAX_FEATURES:
        raise InputError(
            f"{where} has {count:,} features, and the limit is {MAX_FEATURES:,}. "
            "Are rows and columns swapped? If not, reduce the features first, as with PCA."
        )


def check_files(count: int, where: str) -> None:
    if count > MAX_FILES:
        raise InputError(
            f"{where} holds more than {MAX_FILES:,} files, which is the limit. Is it the right one?"
        )


def too_deep(where: str, limit: int = MAX_DEPTH) -> InputError:
    return InputError(f"{where} is nested more than {limit:,} levels deep, which is the limit.")


def check_depth(value: Any, where: str) -> None:
    """Of parsed JSON or TOML. Python's own limit differs between its versions."""
    level = [value]
    for _ in range(MAX_DEPTH + 1):
        inner = (
            v.values() if isinstance(v, dict) else v for v in level if isinstance(v, dict | list)
        )
        if not (level := list(chain.from_iterable(inner))):
            return
    raise too_deep(where)


def out_of_memory(what: str) -> InputError:
    return InputError(
        f"{what} ran out of memory, of which there is {_memory() / 2**30:.3g} GB. Use fewer rows "
        "or features, or allow more."
    )


def check_unpacked(size: int, where: str) -> None:
    limit = min(MAX_UNPACKED_BYTES, _memory())
    if size > limit:
        raise InputError(
            f"{where} unpacks to more than {limit / 2**30:.3g} GB, which is the limit. "
            "Split it, or allow more memory."
        )


def check_archive(path: Path) -> None:
    with zipfile.ZipFile(path) as archive:
        check_unpacked(sum(member.file_size for member in archive.infolist()), path.name)


def fits(size: float) -> bool:
    return size <= _memory()


def check_memory(size: float, what: str, advice: str) -> None:
    if size > _memory():
        raise InputError(
            f"{what} needs about {size / 2**30:.3g} GB of memory, and there is "
            f"{_memory() / 2**30:.3g} GB (PLFRAME_MEMORY_GB overrides that). {advice}"
        )


def _memory() -> float:
    stated = os.environ.get("PLFRAME_MEMORY_GB")
    try:
        return float(stated) * 2**30 if stated else _allowed()
    except ValueError:
        raise InputError(f"PLFRAME_MEMORY_GB is {stated!r}, which is not a number.") from None


@cache
def _allowed() -> float:
    """The least of the machine's memory, a container's cap, and what `ulimit` leaves."""
    import psutil

    caps, process = [psutil.virtual_memory().total, *cgroup_caps(Path("/"))], psutil.Process()
    if hasattr(process, "rlimit"):
        used = process.memory_info()
        for kind, taken in (
            (psutil.RLIMIT_AS, used.vms),
            (psutil.RLIMIT_DATA, getattr(used, "data", 0)),
        ):
            if (cap := process.rlimit(kind)[0]) != psutil.RLIM_INFINITY:
                caps.append(max(cap - taken, cap / 20))
    return float(min(caps))


def cgroup_caps(root: Path) -> Iterator[int]:
    """Of this process's control groups and those above them, in version 1 or 2."""
    groups = ["::/"]
    with suppress(OSError):
        groups += (root / "proc/self/cgroup").read_text().splitlines()
    for group in groups:
        own = Path(group.split(":", 2)[-1].lstrip("/"))
        for folder in (own, *own.parents):
            for file in (f"{folder}/memory.max", f"memory/{folder}/memory.limit_in_bytes"):
                with suppress(OSError, ValueError):  # No such file, or "max".
                    yield int((root / "sys/fs/cgroup" / file).read_text())

"""Sizes past which plframe refuses at once, since the likelier cause is a mistake in the input."""

import os
import zipfile
from pathlib import Path

from plframe.errors import InputError

MAX_CLASSES = 5_000
MAX_FEATURES = 100_000
MAX_CATEGORIES = 1_000
MAX_DEPTH = 100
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


def too_deep(where: str) -> InputError:
    return InputError(f"{where} is nested over {MAX_DEPTH} levels deep, which is the limit.")


def check_unpacked(size: int, where: str) -> None:
    limit = min(MAX_UNPACKED_BYTES, _memory())
    if size > limit:
        raise InputError(
            f"{where} unpacks to more than {limit / 2**30:.3g} GB, which is the limit. "
            "The file may be damaged; if not, split it."
        )


def check_archive(path: Path) -> None:
    with zipfile.ZipFile(path) as archive:
        check_unpacked(sum(member.file_size for member in archive.infolist()), path.name)


def check_memory(size: float, what: str, advice: str) -> None:
    if size > _memory():
        raise InputError(
            f"{what} needs about {size / 2**30:.3g} GB of memory, and there is "
            f"{_memory() / 2**30:.3g} GB (PLFRAME_MEMORY_GB overrides that). {advice}"
        )


def fits_memory(size: float) -> bool:
    return size <= _memory()


def _memory() -> float:
    import psutil

    stated = os.environ.get("PLFRAME_MEMORY_GB")
    try:
        return float(stated) * 2**30 if stated else float(psutil.virtual_memory().total)
    except ValueError:
        raise InputError(f"PLFRAME_MEMORY_GB is {stated!r}, which is not a number.") from None

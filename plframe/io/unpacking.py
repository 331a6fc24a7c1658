"""Pictures and sound that come inside another file, laid out in the cache to be opened by path."""

import hashlib
import re
import shutil
import tempfile
import zipfile
from dataclasses import replace
from pathlib import Path
from typing import Any

from plframe.data.media import medium_like
from plframe.errors import InputError
from plframe.io.tables import Table
from plframe.runtime import limits
from plframe.runtime.files import cache_folder, make_private

_SUFFIXES = {
    rb"\x89PNG": ".png",
    rb"\xff\xd8\xff": ".jpg",
    rb"GIF8[79]a": ".gif",
    rb"RIFF....WEBP": ".webp",
    rb"BM....\0\0\0\0": ".bmp",
    rb"II\*\0|MM\0\*": ".tif",
    rb"RIFF....WAVE": ".wav",
    rb"fLaC": ".flac",
    rb"OggS\0": ".ogg",
    rb"FORM....AIF": ".aiff",
    rb"ID3[\x02-\x04]|\xff[\xe2\xe3\xf2\xf3\xfa\xfb]": ".mp3",
}
_MOST_PACKING = 100  # Pictures and sound hardly shrink.


def _folder() -> Path:
    folder = cache_folder() / "unpacked"
    make_private(folder)
    return folder


def _suffix(content: Any) -> str | None:
    if not isinstance(content, bytes):
        return None
    return next((end for start, end in _SUFFIXES.items() if re.match(start, content, re.S)), None)


def _is_file_cell(cell: Any) -> bool:
    return isinstance(cell, dict) and cell.keys() == {"bytes", "path"}


def holds_files(cells: list[Any]) -> bool:
    """Whether these are files' bytes: bare, or in Hugging Face's `{"bytes": ..., "path": ...}`."""
    first = next((cell for cell in cells if cell is not None), None)
    return _is_file_cell(first) or _suffix(first) is not None


def paths_of_cells(cells: list[Any]) -> list[str | None]:
    """A file is named by its content, so that a row keeps its path from run to run."""
    folder, paths = _folder(), []
    for cell in cells:
        content, named = (cell["bytes"], cell["path"]) if _is_file_cell(cell) else (cell, None)
        if not isinstance(content, bytes):
            paths.append(named)
            continue
        path = folder / (hashlib.sha256(content).hexdigest()[:32] + (_suffix(content) or ""))
        if not path.is_file() or path.stat().st_size != len(content):
            with tempfile.NamedTemporaryFile(dir=folder, delete=False) as draft:
                draft.write(content)
            Path(draft.name).replace(path)
        paths.append(str(path))
    return paths


def with_files(table: Table, columns: set[str]) -> Table:
    """These columns have the paths that `paths_of_cells` gave. They are features."""
    for name in sorted(columns):
        if medium := medium_like(table.text(name, slice(1000))):
            table.assumed.setdefault(medium.name, []).append(name)
    return replace(table, unpacked=frozenset(columns))


def unzipped(path: Path) -> Path:
    """The folder with the archive's files. It is unpacked once."""
    with zipfile.ZipFile(path) as archive:
        members = archive.infolist()
        size = sum(each.file_size for each in members)
        limits.check_files(len(members), path.name)
        limits.check_unpacked(size, path.name)
        if size > max(2**28, _MOST_PACKING * path.stat().st_size):
            raise InputError(
                f"{path.name} unpacks to over {_MOST_PACKING} times its size, which is the limit. "
                "If you trust it, unpack it, and give the folder."
            )
        listed = repr([(each.filename, each.file_size, each.CRC) for each in members])
        target = _folder() / hashlib.sha256(listed.encode(errors="replace")).hexdigest()[:32]
        if not target.is_dir():
            draft = Path(tempfile.mkdtemp(dir=target.parent))
            try:
                archive.extractall(draft)  # It keeps every path inside, and makes no links.
                if not target.is_dir():
                    draft.rename(target)
            finally:
                shutil.rmtree(draft, ignore_errors=True)
    return target

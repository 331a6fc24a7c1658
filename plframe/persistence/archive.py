"""The container of a model file: a zip of one JSON manifest and `.npy` members."""

import hashlib
import json
import math
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from plframe import __version__
from plframe.errors import InputError
from plframe.persistence.migrations import VERSION, upgraded
from plframe.runtime import limits, replacing

FORMAT = "plframe-model"
_MANIFEST = "model.json"
_MOST_MANIFEST = 2**28


class Writer:
    def __init__(self) -> None:
        self.arrays: dict[str, Any] = {}
        self._names: dict[tuple[Any, ...], str] = {}

    def store(self, array: Any) -> str:
        """Equal arrays are kept once: the members of `auto` often share their training points."""
        key = array.dtype.str, array.shape, hashlib.sha256(array.ravel().view(np.uint8)).digest()
        name = self._names.setdefault(key, f"arrays/{len(self._names)}.npy")
        self.arrays[name] = array
        return name

    def write(self, path: Path, model: dict[str, Any]) -> None:
        manifest = {"format": FORMAT, "version": VERSION, "plframe": __version__, "model": model}
        with replacing(path) as stream, zipfile.ZipFile(stream, "w") as archive:
            text = json.dumps(manifest, indent=1, allow_nan=False)
            archive.writestr(zipfile.ZipInfo(_MANIFEST), text, zipfile.ZIP_DEFLATED)
            for name, array in self.arrays.items():
                member = zipfile.ZipInfo(name)
                # Measured numbers barely shrink; labels, trees and confidence do.
                dense = array.dtype.kind == "f" and 2 * np.count_nonzero(array) > array.size
                member.compress_type = zipfile.ZIP_STORED if dense else zipfile.ZIP_DEFLATED
                with archive.open(member, "w", force_zip64=True) as target:
                    np.lib.format.write_array(target, array, allow_pickle=False)


class Reader:
    def __init__(self, archive: zipfile.ZipFile, source: str) -> None:
        self._archive = archive
        if archive.getinfo(_MANIFEST).file_size > _MOST_MANIFEST:
            raise InputError(
                f"{source} has a manifest of over {_MOST_MANIFEST >> 20} MB, which is the limit."
            )
        limits.check_memory(10 * archive.getinfo(_MANIFEST).file_size, f"Loading {source}", "")
        manifest = json.loads(archive.read(_MANIFEST))
        limits.check_depth(manifest, source)
        if manifest["format"] != FORMAT or manifest["version"] < 1:
            raise ValueError("its manifest is not a model's")
        if manifest["version"] > VERSION:
            raise InputError(
                f"{source} is in model format {manifest['version']}, from plframe "
                f"{manifest.get('plframe')}. This plframe reads up to format {VERSION}: upgrade it."
            )
        self.model = upgraded(manifest["model"], manifest["version"])

    def fetch(self, name: str) -> Any:
        with self._archive.open(name) as member:
            # A header can claim any size, and NumPy would allocate it before reading.
            old, npy = np.lib.format.read_magic(member) == (1, 0), np.lib.format
            read = npy.read_array_header_1_0 if old else npy.read_array_header_2_0
            shape, _, dtype = read(member)
            size = member.tell() + math.prod(shape) * dtype.itemsize
            if dtype.hasobject or size != self._archive.getinfo(name).file_size:
                raise ValueError(f"{name} is not a plain array of the size that it states")
            member.seek(0)
            return np.lib.format.read_array(member, allow_pickle=False)


@contextmanager
def reading(path: Path) -> Iterator[Reader]:
    limits.check_archive(path)
    with zipfile.ZipFile(path) as archive:
        yield Reader(archive, path.name)

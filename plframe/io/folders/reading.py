"""Which kind of folder it is. A zip archive of one is read as the folder."""

import zipfile
from dataclasses import replace
from pathlib import Path, PurePath

from plframe.errors import InputError
from plframe.io.exports.cvat import ANNOTATIONS, Cvat
from plframe.io.folders.classes import MEDIUM_OF, main_medium, read_classes
from plframe.io.folders.listing import list_files
from plframe.io.folders.parts import parquet_parts, read_partitions, read_saved, saved_data_sets
from plframe.io.opening import opening
from plframe.io.tables import Table
from plframe.io.unpacking import unzipped
from plframe.options import ReadOptions


def is_zipped_folder(path: Path) -> bool:
    if path.suffix.lower() != ".zip" or not zipfile.is_zipfile(path):
        return False
    with zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if "__MACOSX" not in name]
    n_media = sum(PurePath(name).suffix.lower() in MEDIUM_OF for name in names)
    return ANNOTATIONS in (PurePath(name).name for name in names) or n_media > 1


def read_folder(path: Path, options: ReadOptions, labelled: bool) -> Table:
    folder, name = (path if path.is_dir() else unzipped(path)), path.resolve().name
    listing = list_files(folder)
    exports = [folder / each for each in listing.files if each.name == ANNOTATIONS]
    if len(exports) > 1:
        raise InputError(f"{name} holds several exports of CVAT. Name each {ANNOTATIONS}.")
    if exports:
        with opening(exports[0]):
            return replace(Cvat().read(exports[0], options, labelled), source=name)
    if saved_data_sets(listing):
        return read_saved(listing, name, options)
    parts = parquet_parts(listing)
    media = [each for each in listing.files if each.suffix.lower() in MEDIUM_OF]
    if parts and len(media) <= len(parts) + 1:
        return read_partitions(listing, name, options)
    if not (medium := main_medium([*listing.files])):
        raise InputError(
            f"{path} holds no pictures, recordings, texts or Parquet files. To read tables of "
            f"another format together, name the files, as in {path / '*.csv'}."
        )
    return replace(read_classes(listing, name, medium, options), folder=folder)

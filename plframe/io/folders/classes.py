"""A subfolder for each class, of pictures, recordings or text files. The id is the path within."""

import re
from collections import Counter
from pathlib import PurePath, PurePosixPath

import numpy as np

from plframe.arrays import LabelArray
from plframe.data.media import PICTURE, SOUND, TEXT, Medium
from plframe.errors import InputError, warn
from plframe.io.folders.levels import places_of
from plframe.io.folders.listing import Listing, tell_passed_over
from plframe.io.formats.text import decoded
from plframe.io.opening import opening
from plframe.io.tables import Table, text_column
from plframe.options import ReadOptions
from plframe.runtime import limits, pictures, progress, sounds

UNIT = "file"
MEDIUM_OF = (
    dict.fromkeys(pictures.SUFFIXES, PICTURE)
    | dict.fromkeys(sounds.SUFFIXES, SOUND)
    | dict.fromkeys((".txt", ".md"), TEXT)
)
_ABOUT_THE_DATA = re.compile(r"(readme|licen[cs]e)(\.|$)", re.IGNORECASE)


def main_medium(files: list[PurePath]) -> Medium | None:
    """Text files beside as many pictures or recordings are captions or annotations."""
    counts = Counter(MEDIUM_OF.get(path.suffix.lower()) for path in files)
    counts[TEXT] -= counts[TEXT] // 2
    medium = max(PICTURE, SOUND, TEXT, key=counts.__getitem__)
    return medium if counts[medium] else None


def read_classes(listing: Listing, name: str, medium: Medium, options: ReadOptions) -> Table:
    files = [path for path in listing.files if MEDIUM_OF.get(path.suffix.lower()) is medium]
    files = [path for path in files if not (medium is TEXT and _ABOUT_THE_DATA.match(path.name))]
    if not files:
        raise InputError(f"{name} holds no pictures, recordings, texts or Parquet files.")
    splits, classes, within = places_of([path.parent.parts for path in files])
    if medium is TEXT and any(classes):  # A text beside the classes' folders says what they are.
        above = {parent for path in files for parent in path.parent.parents}
        rows = [row for row, path in enumerate(files) if classes[row] or path.parent not in above]
        files = [files[row] for row in rows]
        splits, classes = [splits[row] for row in rows], [classes[row] for row in rows]
    paths = text_column(map(str, files))
    table = Table(name, {"id": paths}, np.arange(1, len(files) + 1), UNIT, own_ids="id")
    table.columns[medium.name] = _texts(listing, files, options) if medium is TEXT else paths
    table.assumed.update({"id": "id", medium.name: [medium.name]})
    if any(classes):
        # As a list, a name is never cut at a comma.
        table.columns["label"] = text_column(each and [each] for each in classes)
        table.assumed["candidates"] = "label"
    if any(splits):
        table.columns["split"] = text_column(splits)
        table.assumed["ignore"] = ["split"] if options.fold != "split" != options.groups else []
        wording = "The folders {names:*} are no classes. The column 'split' has their names."
        table.note("splits", wording, names=sorted({*splits} - {""}))
    _tell_deeper(table, within)
    tell_passed_over(table, sorted({*listing.files} - {*files}), listing.n_hidden)
    return table


def _tell_deeper(table: Table, within: dict[str, set[str]]) -> None:
    inner = [names for names in within.values() if names]
    if len(inner) > 1 and len(shared := set.intersection(*inner)) > 1:
        wording = (
            "The classes are {classes:*3}, and each has the folders {names:*3}. If those are the "
            "classes, give the outer folders one by one."
        )
        warn("two-levels", wording, classes=sorted(within), names=sorted(shared))
    elif inner:
        table.note("deeper-folders", "A folder within a class's folder is part of that class.")


def _texts(listing: Listing, files: list[PurePosixPath], options: ReadOptions) -> LabelArray:
    texts, size = [], 0
    for path in progress(files, "Reading texts"):
        file = listing.folder / path
        with opening(file):
            size += file.stat().st_size
            limits.check_unpacked(3 * size, str(listing.folder))
            text = decoded(file.read_bytes(), str(path), options.encoding, [])
        texts.append(text.replace("\r\n", "\n").strip())
    return text_column(texts)

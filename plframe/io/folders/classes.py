"""A subfolder for each class, of pictures, recordings or text files. The id is the path within."""

import re
from collections import Counter
from pathlib import PurePath, PurePosixPath

import numpy as np

from plframe.arrays import LabelArray
from plframe.data.media import PICTURE, SOUND, TEXT, Medium
from plframe.errors import InputError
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
_SPLIT = re.compile(
    r"([a-z]+[_-])?(train(ing)?|val(id(ation)?)?|test(ing)?|dev|eval)"
    r"([_ -]?(set|data|images|\d+))?",
    re.IGNORECASE,
)
_NO_CLASS = ("unlabeled", "unlabelled", "unsorted", "unsup")
_CONTAINERS = ("images", "imgs", "audio", "data", "files")
_ABOUT_THE_DATA = re.compile(r"(readme|licen[cs]e)(\.|$)", re.IGNORECASE)


def main_medium(files: list[PurePath]) -> Medium | None:
    """Text files beside as many pictures or recordings are captions or annotations."""
    counts = Counter(MEDIUM_OF.get(path.suffix.lower()) for path in files)
    counts[TEXT] -= counts[TEXT] // 2
    medium = max(PICTURE, SOUND, TEXT, key=counts.__getitem__)
    return medium if counts[medium] else None


def read_classes(listing: Listing, name: str, medium: Medium, options: ReadOptions) -> Table:
    files = [path for path in listing.files if MEDIUM_OF.get(path.suffix.lower()) is medium]
    if medium is TEXT:  # One that lies beside the classes' folders says what they are.
        above = {parent for path in files for parent in path.parent.parents}
        files = [p for p in files if p.parent not in above and not _ABOUT_THE_DATA.match(p.name)]
    if not files:
        raise InputError(f"{name} holds no pictures, recordings, texts or Parquet files.")
    splits, classes, is_deeper = _places([path.parent.parts for path in files])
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
    if is_deeper:
        table.note("deeper-folders", "A folder within a class's folder is part of that class.")
    tell_passed_over(table, sorted({*listing.files} - {*files}), listing.n_hidden)
    return table


def _places(folders: list[tuple[str, ...]]) -> tuple[list[str], list[str], bool]:
    """Each file's split and class, or ""; and whether any class has folders of its own."""
    splits, classes, is_deeper = [""] * len(folders), [""] * len(folders), False
    n_levels = max(map(len, folders))
    for depth in range(n_levels):
        level = {row: parts[depth] for row, parts in enumerate(folders) if len(parts) > depth}
        names = {*level.values()}
        n_splits = sum(bool(_SPLIT.fullmatch(name)) for name in names)
        # A lone `train` among other names is a vehicle, and `night_train` another.
        is_split = n_splits == len(names) or (n_splits >= 2 and len(names) <= n_splits + 1)
        if len(names) == 1 and len(level) == len(folders) and not is_split and depth < n_levels - 1:
            continue  # It only wraps the others, as an unpacked archive's folder does.
        for row, name in level.items():
            if is_split:
                splits[row] = splits[row] or name
            elif classes[row]:
                is_deeper = True
            elif name.lower() not in _CONTAINERS or (len(names) > 1 and not splits[row]):
                classes[row] = name
    return splits, ["" if each.lower() in _NO_CLASS else each for each in classes], is_deeper


def _texts(listing: Listing, files: list[PurePosixPath], options: ReadOptions) -> LabelArray:
    texts, size = [], 0
    for path in progress(files, "Reading texts"):
        with opening(file := listing.folder / path):
            size += file.stat().st_size
            limits.check_unpacked(3 * size, str(listing.folder))
            text = decoded(file.read_bytes(), str(path), options.encoding, [])
        texts.append(text.replace("\r\n", "\n").strip())
    return text_column(texts)

"""The field's benchmark sets. Their terms forbid bundling them, so they are fetched on demand."""

import os
from dataclasses import dataclass, replace
from pathlib import Path

from plframe.data import Dataset
from plframe.errors import Finding, InputError, note, warn
from plframe.io import read_data
from plframe.runtime.files import cache_folder

TERMS = "Published by Min-Ling Zhang's group, for academic use only."
TIMEOUT, RETRIES = 15, 2  # seconds of silence, and further tries
_GITHUB = "https://raw.githubusercontent.com"
_ROBUST_PLL = (
    f"{_GITHUB}/mathefuchs/robust-pll/398659255438af55e163e0e9e1697c2d423ee97d"
    "/external/realworld-datasets"
)
_PLCP = f"{_GITHUB}/SJTU-DeepVisionLab/PLCP/17bdffcaad1ce636e18c0dc4e66b75275565d5f4/dataset"


@dataclass(frozen=True)
class Published:
    file: str
    credit: str
    url: str
    sha256: str


PUBLISHED = {
    "lost": Published(
        "lost.mat",
        "Cour, Sapp & Taskar (2011)",
        f"{_ROBUST_PLL}/lost.mat",
        "42a8cc43e05578087e7b8ca194647829ec535dc4d0a86cf47f357c5eb3146e4f",
    ),
    "msrcv2": Published(
        "MSRCv2.mat",
        "Liu & Dietterich (2012)",
        f"{_ROBUST_PLL}/msrc-v2.mat",
        "948e4d443a5450308f05aa689bc82d9bcc7af699a113a6a81c40ef337a20c393",
    ),
    "birdsong": Published(
        "BirdSong.mat",
        "Briggs, Fern & Raich (2012)",
        f"{_ROBUST_PLL}/bird-song.mat",
        "2170d46765a151ac80623d9a1242e0299802236e5574442bdb596bef90f50743",
    ),
    "fg-net": Published(
        "FG-NET.mat",
        "Zhang, Zhou & Liu (2016)",
        f"{_PLCP}/FG-NET.mat",
        "5b8d43e40cee007f6438a7a74d600b5cf67ac596754a322ce91b0fc6811f45db",
    ),
}


def data_folder() -> Path | None:
    folder = os.environ.get("PLFRAME_DATA")
    return Path(folder).expanduser() if folder else None


def load_published(name: str) -> Dataset:
    entry = PUBLISHED[name]
    data = read_data(locate(entry))
    credit = Finding("credit", "{name}: {credit}. " + TERMS, name=name, credit=entry.credit)
    return replace(data, name=name, findings=[credit], notes=[])


def locate(entry: Published) -> Path:
    import pooch

    folder = data_folder()
    for name in (entry.file, entry.url.rpartition("/")[2]):
        if folder and (folder / name).is_file():
            if pooch.file_hash(str(folder / name)) != entry.sha256:
                wording = "{path} differs from the published copy, so results may too."
                warn("other-copy", wording, path=folder / name)
            return folder / name
    cache = cache_folder()
    if not (cache / entry.file).is_file():
        wording = "Downloading {file} to {folder}. Credit: {credit}. " + TERMS
        note("download", wording, folder=cache, **vars(entry))
    pooch.get_logger().setLevel("WARNING")
    try:
        files, urls = {entry.file: f"sha256:{entry.sha256}"}, {entry.file: entry.url}
        store = pooch.Pooch(cache, "", files, urls, retry_if_failed=RETRIES)
        return Path(store.fetch(entry.file, downloader=pooch.HTTPDownloader(timeout=TIMEOUT)))
    except (OSError, ValueError) as error:
        reason = "its checksum is wrong" if "hash" in str(error) else type(error).__name__
        raise InputError(
            f"{entry.file} could not be downloaded ({reason}). Fetch {entry.url} and save it as "
            f"{(folder or cache) / entry.file}, or in a folder that PLFRAME_DATA names."
        ) from error

"""Fashion-MNIST, from a folder that has it or else by download."""

import gzip
import hashlib
import zlib
from pathlib import Path

import numpy as np

from plframe.data import Dataset
from plframe.datasets.ambiguity import Setting
from plframe.datasets.published import RETRIES, TIMEOUT, data_folder
from plframe.errors import Finding, InputError, note
from plframe.runtime.files import cache_folder

NAME = "fashion-mnist"
URL = "https://raw.githubusercontent.com/zalandoresearch/fashion-mnist/master/data/fashion/"
SYSTEM_FOLDER = Path("/usr/share/datasets", NAME)  # of Debian's package dataset-fashion-mnist
# Of the unpacked content, since each distributor packs it anew.
SHA256 = {
    "train-images-idx3-ubyte": "c59f468a2f672dc815687fe0f83887768d799fd8a3f3276145d20f83aa44d888",
    "train-labels-idx1-ubyte": "bad3541b69d912435c50bb6ba87bec294ff4f6a2e1246121d8633921760443d9",
    "t10k-images-idx3-ubyte": "5b4141f0afbad91edebe8549f8fcffe087ea10ca49f1dbef5c9a5cd8815ce37b",
    "t10k-labels-idx1-ubyte": "0402a96d92fd2663957122ceb108a494c5af83dab82d92729df917d7dec38c34",
}
_CLASSES = (
    *("T-shirt/top", "Trouser", "Pullover", "Dress", "Coat"),
    *("Sandal", "Shirt", "Sneaker", "Bag", "Ankle boot"),
)
_LARGEST = 2**26  # bytes


def fashion_mnist() -> Dataset:
    """Pictures (n, 1, 28, 28) of bytes, with the published test rows."""

    def part(prefix: str) -> tuple[np.ndarray, np.ndarray]:
        pixels = np.frombuffer(_content(f"{prefix}-images-idx3-ubyte"), np.uint8, offset=16)
        numbers = np.frombuffer(_content(f"{prefix}-labels-idx1-ubyte"), np.uint8, offset=8)
        return pixels.reshape(-1, 1, 28, 28).copy(), np.array(_CLASSES)[numbers]

    (X, truth), (new, new_truth) = part("train"), part("t10k")
    wording = (
        "{name}: Xiao, Rasul & Vollgraf (2017), under the MIT licence. Its candidate sets are "
        "synthetic, as in Feng et al. (2020)."
    )
    sets = Setting.parse("plframe/subsets").candidates(truth, X, 0)
    test = Dataset(new, None, new_truth, NAME)
    return Dataset(
        X, sets, truth, NAME, test=test, findings=[Finding("credit", wording, name=NAME)]
    )


def _content(stem: str) -> bytes:
    own, cache = data_folder(), cache_folder() / NAME
    folders = [*([own / NAME, own] if own else []), SYSTEM_FOLDER, cache]
    paths = (folder / name for folder in folders for name in (f"{stem}.gz", stem))
    path = next((each for each in paths if each.is_file()), None) or _download(f"{stem}.gz", cache)
    try:
        with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as stream:
            content = stream.read(_LARGEST)
    except (OSError, EOFError, zlib.error):
        content = b""
    if hashlib.sha256(content).hexdigest() != SHA256[stem]:
        if path.parent == cache:
            path.unlink()  # The next run downloads it again.
        raise InputError(f"{path} is not Fashion-MNIST's file: its checksum is wrong.")
    return content


def _download(name: str, cache: Path) -> Path:
    import pooch

    note("download", "Downloading {file} to {folder}.", file=name, folder=cache)
    pooch.get_logger().setLevel("WARNING")
    try:
        store = pooch.Pooch(cache, URL, {name: None}, retry_if_failed=RETRIES)
        return Path(store.fetch(name, downloader=pooch.HTTPDownloader(timeout=TIMEOUT)))
    except (OSError, ValueError) as error:
        raise InputError(
            f"{name} could not be downloaded ({type(error).__name__}). Fetch it from {URL}, and "
            f"save it in {cache}, or in a folder that PLFRAME_DATA names."
        ) from error

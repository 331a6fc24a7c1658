"""Opening pictures, so that each encoder sees upright RGB whatever the file holds."""

import hashlib
import io
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

from plframe.errors import InputError, PlframeError, holding_warnings, require
from plframe.runtime.reporters import progress

MAX_PIXELS = 80_000_000
SUFFIXES = (".jpg", ".jpeg", ".png", ".webp", ".bmp", ".gif", ".tif", ".tiff")
_KINDS = "JPEG, PNG, WebP, BMP, GIF or TIFF"
_ORIENTATION = 0x112
_TURNS = {2: 0, 3: 3, 4: 1, 5: 5, 6: 4, 7: 6, 8: 2}  # from its values to Pillow's `Transpose`
_FORMATS = ("JPEG", "PNG", "WEBP", "BMP", "GIF", "TIFF")


class Pictures(Sequence[Any]):
    """Paths or files' contents, each opened when it is asked for."""

    def __init__(self, sources: Sequence[str | bytes], least_side: int | None = None) -> None:
        """With `least_side`, a JPEG may be opened at a part of its size, which is quicker."""
        self._sources, self._least_side = sources, least_side

    def __len__(self) -> int:
        return len(self._sources)

    def __getitem__(self, index: Any) -> Any:
        found = self._sources[index]
        if not isinstance(found, str | bytes):
            return Pictures(found, self._least_side)
        try:
            return _clean(found, self._least_side)
        except (PlframeError, MemoryError):
            raise
        except Exception as error:
            name = found if isinstance(found, str) else "that was sent to a worker"
            raise InputError(f"The picture {name} cannot be read: {error!r}.") from error


def _opened(source: str | bytes) -> Any:
    pillow = require("PIL.Image", "pillow", "Reading pictures")
    with holding_warnings(Warning):  # of its size, and of odd tags
        try:
            picture = pillow.open(
                source if isinstance(source, str) else io.BytesIO(source), formats=_FORMATS
            )
        except pillow.DecompressionBombError:
            picture = None
    if picture is None or picture.width * picture.height > MAX_PIXELS:
        raise OverflowError
    return picture


def _clean(source: str | bytes, least_side: int | None) -> Any:
    from PIL import Image

    # From bytes: Pillow maps an uncompressed TIFF's file into memory, and then turns it wrongly.
    with _opened(source if isinstance(source, bytes) else Path(source).read_bytes()) as stored:
        if least_side:
            stored.draft(None, (least_side, least_side))
        picture, turn = stored.copy(), None
        with suppress(Exception), holding_warnings(Warning):  # EXIF is often damaged.
            turn = (
                None if stored.format == "TIFF" else _TURNS.get(stored.getexif().get(_ORIENTATION))
            )
    if turn is not None:  # A TIFF was turned as it was loaded.
        picture = picture.transpose(turn)
    if picture.mode[0] in "IF":  # `convert` would clip these to 8 bits.
        picture = Image.fromarray(_in_eight_bits(picture))
    if picture.has_transparency_data:
        picture = Image.alpha_composite(
            Image.new("RGBA", picture.size, "white"), picture.convert("RGBA")
        )
    return picture.convert("RGB")


def _in_eight_bits(picture: Any) -> Any:
    """Instruments use a part of the range, so the darkest pixel is black and the brightest
    white."""
    import numpy as np

    values = np.asarray(picture, np.float32)
    finite = values[np.isfinite(values)]
    low, high = (float(finite.min()), float(finite.max())) if finite.size else (0, 0)
    full = 1 if picture.mode == "F" else 2**16 - 1
    if low == high or (picture.mode != "F" and low >= 0 and high <= full and high - low > full / 2):
        low, high = 0, full
    return np.nan_to_num((values - low) / (high - low) * 255).round().clip(0, 255).astype(np.uint8)


def as_jpeg(path: str, side: int) -> bytes | None:
    """Encoded anew, so that nothing of the file but its pixels gets out. None if it cannot be
    read."""
    try:
        picture = Pictures([path])[0]
    except InputError:  # Beside embeddings, no one has needed it yet.
        return None
    picture.thumbnail((side, side))
    buffer = io.BytesIO()
    picture.save(buffer, "JPEG", quality=82)
    return buffer.getvalue()


def shades(path: str) -> Any:
    """The greys of a grid of 6 × 6, from 0 for the darkest. Faint differences stay faint."""
    import numpy as np

    grey = Pictures([path], least_side=128)[0].convert("L")
    values = np.asarray(grey.resize((6, 6)), float).ravel()
    return (values - values.min()) / max(np.ptp(values), 48)


def noise_picture(seed: str) -> Any:
    import numpy as np

    rng = np.random.default_rng([*seed[:20].encode()])
    pixels = rng.integers(256, size=(*rng.choice([3, 20, 48], 2), 3), dtype=np.uint8)
    return require("PIL.Image", "pillow", "Checking an encoder of pictures").fromarray(pixels)


def check_pictures(paths: Sequence[str | None], where: Callable[[int], str]) -> list[bytes | None]:
    """A digest of each file, once it is known to open. `where` names a row for an error."""

    def digest(row: int) -> bytes | None:
        if not (path := paths[row]):
            return None
        try:
            found = Path(path).stat()
            return _digest(path, found.st_size, found.st_mtime_ns)
        except PlframeError:
            raise
        except FileNotFoundError:
            problem = "does not exist"
        except OverflowError:
            problem = f"has over {MAX_PIXELS:,} pixels, which is the limit. Shrink it"
        except Exception as error:
            reason = getattr(error, "strerror", None)
            problem = f"cannot be read: {reason}" if reason else f"is damaged, or is not {_KINDS}"
        raise InputError(f"{where(row)}: the picture {path} {problem}.")

    return list(map(digest, progress(range(len(paths)), "Checking pictures")))


@lru_cache(maxsize=2**20)
def _digest(path: str, *_: int) -> bytes:
    if not Path(path).is_file():
        raise OSError(0, "it is not a file")
    with _opened(path) as picture:
        picture.draft(None, (64, 64))  # A JPEG is still read to its end, at an eighth of the size.
        picture.load()
    with Path(path).open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").digest()

"""Opening pictures, so that each encoder sees upright RGB whatever the file holds."""

import hashlib
import io
import warnings
from collections.abc import Callable, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

from plframe.errors import InputError, PlframeError, require
from plframe.runtime.reporters import progress

MAX_PIXELS = 80_000_000
SUFFIXES = (".jpg", ".jpeg", ".png", ".webp", ".bmp", ".gif", ".tif", ".tiff")
_KINDS = "JPEG, PNG, WebP, BMP, GIF or TIFF"
_FORMATS = ("JPEG", "PNG", "WEBP", "BMP", "GIF", "TIFF")


class Pictures(Sequence[Any]):
    """Paths or files' contents, each opened when it is asked for."""

    def __init__(self, sources: Sequence[str | bytes]) -> None:
        self._sources = sources

    def __len__(self) -> int:
        return len(self._sources)

    def __getitem__(self, index: Any) -> Any:
        found = self._sources[index]
        return _clean(found) if isinstance(found, str | bytes) else Pictures(found)


def _opened(source: str | bytes) -> Any:
    pillow = require("PIL.Image", "pillow", "Reading pictures")
    with warnings.catch_warnings(action="ignore", category=pillow.DecompressionBombWarning):
        try:
            picture = pillow.open(
                source if isinstance(source, str) else io.BytesIO(source), formats=_FORMATS
            )
        except pillow.DecompressionBombError:
            picture = None
    if picture is None or picture.width * picture.height > MAX_PIXELS:
        raise OverflowError
    return picture


def _clean(source: str | bytes) -> Any:
    import numpy as np
    from PIL import Image, ImageOps

    with _opened(source) as stored:
        picture = ImageOps.exif_transpose(stored)
    if picture.mode.startswith("I"):  # 16 bits, which `convert` would clip to 8
        picture = Image.fromarray((np.asarray(picture) / 257).round().clip(0, 255).astype(np.uint8))
    if picture.has_transparency_data:
        picture = Image.alpha_composite(
            Image.new("RGBA", picture.size, "white"), picture.convert("RGBA")
        )
    return picture.convert("RGB")


def as_jpeg(path: str, side: int) -> bytes | None:
    """Encoded anew, so that nothing of the file but its pixels gets out. None if it cannot be
    read."""
    try:
        picture = _clean(path)
    except (OSError, OverflowError, ValueError):  # Beside embeddings, no one has needed it yet.
        return None
    picture.thumbnail((side, side))
    picture.save(buffer := io.BytesIO(), "JPEG", quality=82)
    return buffer.getvalue()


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

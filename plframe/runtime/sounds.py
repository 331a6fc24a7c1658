"""Opening recordings, so that each encoder gets one channel whatever the file holds.

A stretch of a recording is written `path#t=START,END`, in seconds. Only that stretch is read.
"""

import hashlib
import io
import re
from collections.abc import Callable, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from plframe.errors import InputError, PlframeError, require
from plframe.runtime.reporters import progress

MAX_SECONDS = 300
SUFFIXES = (".wav", ".flac", ".ogg", ".oga", ".opus", ".mp3", ".aif", ".aiff")
_STRETCH = re.compile(r"(.*)#t=([\d.e+-]*),([\d.e+-]*)", re.DOTALL)
_SLACK = 0.05  # seconds by which a rounded end may pass the recording's


class Clip(NamedTuple):
    """What an encoder of sound gets."""

    samples: Any
    """float32 (n,): the mean of the channels."""
    rate: int


def stretch(path: str, start: float, end: float) -> str:
    """NaN is the recording's own start or end."""
    ends = ["" if each != each else repr(float(each)) for each in (start, end)]
    return f"{path}#t={','.join(ends)}" if any(ends) else path


def file_of(cell: str) -> str:
    return found[1] if (found := _STRETCH.fullmatch(cell)) else cell


def start_of(cell: str) -> float | None:
    """In seconds, if it is a stretch of a recording."""
    return float(found[2] or 0) if (found := _STRETCH.fullmatch(cell)) else None


class _BadClip(Exception):
    pass


def _read(source: str | bytes) -> Clip:
    import numpy as np

    library = require("soundfile", "soundfile", "Reading sound")
    found = _STRETCH.fullmatch(source) if isinstance(source, str) else None
    if isinstance(source, str) and not Path(file_of(source)).is_file():
        raise _BadClip("does not exist")
    with library.SoundFile(
        file_of(source) if isinstance(source, str) else io.BytesIO(source)
    ) as file:
        rate, length = file.samplerate, file.frames / file.samplerate
        start, end = (float(found[2] or 0), float(found[3] or length)) if found else (0, length)
        if not file.frames:
            raise _BadClip("is empty")
        if start >= length or end > length + _SLACK:
            raise _BadClip(
                f"is {length:.2f} s long, but the stretch is from {start:g} to {end:g} s"
            )
        if not 0 <= start < end:
            raise _BadClip(f"has no stretch from {start:g} to {end:g} s")
        if end - start > MAX_SECONDS:
            raise _BadClip(
                f"runs for {end - start:.0f} s, and a clip's limit is {MAX_SECONDS}. Give "
                "--start and --end"
            )
        file.seek(round(start * rate))
        wanted = min(round((end - start) * rate), file.frames - file.tell())
        channels = file.read(wanted, "float32", always_2d=True)
    if len(channels) < 0.9 * wanted or not np.isfinite(channels).all():
        raise _BadClip("is damaged or cut short")
    if not len(channels) or not np.ptp(channels, axis=0).any():
        raise _BadClip("is silent there" if found else "is silent")
    mean = channels.mean(axis=1)
    # Channels of opposite sign would cancel.
    loudest = channels[:, channels.std(axis=0).argmax()]
    return Clip(mean if mean.std() > 0.1 * loudest.std() else loudest, rate)


def _opened(source: str | bytes, place: str = "") -> Clip:
    try:
        return _read(source)
    except (PlframeError, MemoryError):
        raise
    except Exception as error:
        problem = (
            str(error)
            if isinstance(error, _BadClip)
            else "is damaged, or is not WAV, FLAC, Ogg or MP3"
        )
        name = file_of(source) if isinstance(source, str) else "that was sent to a worker"
        raise InputError(
            f"{place + ': the' if place else 'The'} recording {name} {problem}."
        ) from error


class Clips(Sequence[Any]):
    """Paths, stretches or files' contents, each read when it is asked for."""

    def __init__(self, sources: Sequence[str | bytes]) -> None:
        self._sources = sources

    def __len__(self) -> int:
        return len(self._sources)

    def __getitem__(self, index: Any) -> Any:
        found = self._sources[index]
        return _opened(found) if isinstance(found, str | bytes) else Clips(found)


def check_clips(cells: Sequence[str | None], where: Callable[[int], str]) -> list[bytes | None]:
    """A digest of each clip, once it is known to hold a sound. `where` names a row for an error."""

    def digest(row: int) -> bytes | None:
        if not (cell := cells[row]):
            return None
        try:
            found = Path(file_of(cell)).stat()
            return _digest(cell, found.st_size, found.st_mtime_ns)
        except (OSError, InputError):
            _opened(cell, where(row))
            raise

    return list(map(digest, progress(range(len(cells)), "Checking recordings")))


@lru_cache(maxsize=2**20)
def _digest(cell: str, *_: int) -> bytes:
    samples, rate = _opened(cell)
    return hashlib.sha256(str(rate).encode() + samples.tobytes()).digest()


def as_wav(cell: str) -> bytes:
    """The clip alone, exactly."""
    return _encoded(_opened(cell), "WAV", "FLOAT")


def to_play(cell: str, most_seconds: int = MAX_SECONDS) -> bytes | None:
    """As MP3 at full volume. None if it cannot be read."""
    try:
        samples, rate = _opened(cell)
    except InputError:
        return None
    from scipy.signal import resample_poly

    samples = resample_poly(samples[: most_seconds * rate], 32_000, rate)
    return _encoded(
        Clip(0.9 * samples / abs(samples).max().clip(1e-9), 32_000), "MP3", "MPEG_LAYER_III"
    )


def _encoded(clip: Clip, kind: str, subtype: str) -> bytes:
    require("soundfile", "soundfile", "Reading sound").write(
        buffer := io.BytesIO(), *clip, subtype, format=kind
    )
    return buffer.getvalue()


def spectrogram(cell: str) -> dict[str, Any] | None:
    """Bytes (height, width) with the highest frequency on top."""
    import base64

    import numpy as np
    from scipy.signal import stft

    try:
        samples, rate = _opened(cell)
    except InputError:
        return None
    samples = np.pad(samples, (0, max(512 - len(samples), 0)))
    power = (
        np.abs(stft(samples, nperseg=256, noverlap=192 if len(samples) < 50_000 else 0)[2][1:]) ** 2
    )
    power = np.maximum.reduceat(
        power, np.arange(0, power.shape[1], -(-power.shape[1] // 200)), axis=1
    )
    decibels = 10 * np.log10(power[::-1] / power.max().clip(1e-30) + 1e-7)
    pixels = (255 * (1 + decibels / 70)).clip(0, 255).astype(np.uint8)
    shape = {"height": len(pixels), "width": pixels.shape[1], "seconds": len(samples) / rate}
    return shape | {"hertz": rate / 2, "pixels": base64.b64encode(pixels.tobytes()).decode()}


def noise_clip(seed: str) -> Clip:
    import numpy as np

    rng = np.random.default_rng([*seed[:20].encode()])
    samples = rng.normal(0, 0.1, rng.choice([5, 900, 9_000])).astype(np.float32)
    return Clip(samples, int(rng.choice([8_000, 44_100])))

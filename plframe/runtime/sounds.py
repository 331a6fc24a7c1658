"""Opening recordings, so that each encoder gets one channel whatever the file holds.

A stretch of a recording is written `path#t=START,END`, in seconds. Only that stretch is read.
With `&channel=2` after it, it is that channel's alone.
"""

import hashlib
import io
import math
import re
from collections.abc import Callable, Sequence
from functools import lru_cache
from pathlib import Path
from typing import IO, Any, NamedTuple

from plframe.errors import InputError, PlframeError, require
from plframe.runtime.reporters import progress

MAX_SECONDS = 300
SUFFIXES = (".wav", ".flac", ".ogg", ".oga", ".opus", ".mp3", ".aif", ".aiff")
_STRETCH = re.compile(r"(.*)#t=([\d.e+-]*),([\d.e+-]*)(?:&channel=(\d+))?", re.DOTALL)
_RUN_UP = 1.5  # seconds. An MP3's frame draws on those before it, which a seek passes over.
_NO_LENGTH = "is an MP3 that states no length, so its end cannot be found. Save it as FLAC or WAV"
_SLACK = 0.05  # seconds by which a rounded end may pass the recording's


class Clip(NamedTuple):
    """What an encoder of sound gets."""

    samples: Any
    """float32 (n,): the mean of the channels, or the one that was asked for."""
    rate: int


def stretch(path: str, start: float, end: float, channel: float = math.nan) -> str:
    """NaN is the recording's own start or end, or all its channels. Those count from 1."""
    ends = ["" if math.isnan(each) else repr(float(each)) for each in (start, end)]
    own = "" if math.isnan(channel) else f"&channel={channel:.0f}"
    return f"{path}#t={','.join(ends)}{own}" if any(ends) else path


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
        to_the_end = not (found and found[3])
        is_unsure = file.format == "MP3" and not _states_length(source)
        if is_unsure and (to_the_end or end > length) and _goes_on(source):
            raise _BadClip(_NO_LENGTH)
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
        first = round(start * rate)
        wanted = min(round((end - start) * rate), file.frames - first)
        run_up = min(first, round(_RUN_UP * rate)) if file.format == "MP3" else 0
        file.seek(first - run_up)
        # In one call: the library seeks again after each.
        channels = file.read(run_up + wanted, "float32", always_2d=True)[run_up:]
    if len(channels) < 0.9 * wanted and not (is_unsure and to_the_end):
        raise _BadClip("ends before the stretch does" if is_unsure else "is damaged or cut short")
    if not np.isfinite(channels).all():
        raise _BadClip("is damaged or cut short")
    if found and found[4]:
        if not 1 <= int(found[4]) <= channels.shape[1]:
            raise _BadClip(f"has no channel {found[4]}")
        channels = channels[:, [int(found[4]) - 1]]
    if not len(channels) or not np.ptp(channels, axis=0).any():
        raise _BadClip("is silent there" if found else "is silent")
    mean = channels.mean(axis=1)
    # Channels of opposite sign would cancel.
    loudest = channels[:, channels.std(axis=0).argmax()]
    return Clip(mean if mean.std() > 0.1 * loudest.std() else loudest, rate)


def _stream(source: str | bytes) -> IO[bytes]:
    return Path(file_of(source)).open("rb") if isinstance(source, str) else io.BytesIO(source)


def _states_length(source: str | bytes) -> bool:
    """Whether an MP3's first frame counts the others. If not, its length is only estimated."""
    with _stream(source) as stream:
        head = stream.read(10)
        if head.startswith(b"ID3"):  # A tag, which gives its size in seven bits a byte.
            stream.seek(sum(byte << 7 * place for place, byte in enumerate(head[:5:-1])), 1)
        return re.search(b"Xing|Info", stream.read(200)) is not None


def _goes_on(source: str | bytes) -> bool:
    """Whether much of an MP3 is left where the library takes it to end."""
    library = require("soundfile", "soundfile", "Reading sound")
    with _stream(source) as stream, library.SoundFile(stream) as file:
        file.seek(file.frames - 1)
        reached = stream.tell()
        size = stream.seek(0, io.SEEK_END)
    return size - reached > 4096 + size / 100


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


def envelope(cell: str) -> Any:
    """The loudness of 36 equal parts of a clip, with 1 for the loudest."""
    import numpy as np

    samples = _opened(cell).samples
    parts = np.array_split(np.resize(samples, max(len(samples), 36)), 36)
    loudness = np.array([part.std() for part in parts])
    return loudness / (loudness.max() or 1)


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
    buffer = io.BytesIO()
    require("soundfile", "soundfile", "Reading sound").write(buffer, *clip, subtype, format=kind)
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
        power, np.arange(0, power.shape[1], math.ceil(power.shape[1] / 200)), axis=1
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

"""Running an encoder on one column."""

import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from plframe.arrays import FloatArray
from plframe.errors import InputError, note
from plframe.model.encoding.cache import EmbeddingCache
from plframe.registry import contracts, registry
from plframe.registry.contracts import blaming
from plframe.runtime import progress, row_blocks
from plframe.runtime.executors import CLUSTER, in_batches
from plframe.runtime.pictures import Pictures, check_pictures

_BATCHES = {False: 256, True: 32}  # texts, pictures


def takes_pictures(encoder: Any) -> bool:
    return getattr(encoder, "takes", "text") == "image"


def is_frozen(encoder: Any) -> bool:
    return hasattr(encoder, "fingerprint")


class Column:
    """A column's texts or paths. Blank ones are missing, and pictures are checked at once."""

    def __init__(self, series: Any, pictures: bool) -> None:
        cells = [
            None if gap or not str(cell).strip() else str(cell)
            for cell, gap in zip(series, series.isna(), strict=True)
        ]
        self.name, self.present = series.name, np.array([cell is not None for cell in cells])
        self._values, self._pictures = [cell for cell in cells if cell is not None], pictures
        if pictures:
            digests = check_pictures(
                cells, lambda row: f"Row {series.index[row]}, column {self.name!r}"
            )
            self._digests = [digest for digest in digests if digest]

    def fit(self, encoder: Any) -> Any:
        if not self._values:
            raise InputError(f"The column {self.name!r} is empty, so there is nothing to encode.")
        with blaming("encoder", encoder):
            encoder.fit([] if is_frozen(encoder) else _taken(encoder, self._values))
        return encoder

    def encode(self, encoder: Any, width: int | None = None) -> FloatArray:
        """Features (n, d) in float32, with NaN for the missing rows."""
        if not self._values:
            found = np.zeros((0, width or 0))
        elif is_frozen(encoder):
            found = self._through_cache(encoder)
        else:
            blocks = row_blocks(len(self._values), 16 * _BATCHES[self._pictures])
            parts = dict(
                in_batches(_encode, encoder, (self._sendable(self._values[b]) for b in blocks))
            )
            found = np.vstack([parts[index][0] for index in range(len(blocks))])
        if found.shape[1] != (width or found.shape[1]):
            title, now = registry().title("encoder", encoder), found.shape[1]
            raise InputError(
                f"The {title} now gives {now} features for {self.name!r}, but gave {width} in "
                "training. It is another model: fit again."
            )
        features = np.full((len(self.present), found.shape[1]), np.nan, dtype=np.float32)
        features[self.present] = found
        return features

    def _through_cache(self, encoder: Any) -> FloatArray:
        with blaming("encoder", encoder):
            cache = EmbeddingCache(
                f"{registry().title('encoder', encoder)} {encoder.fingerprint()}"
            )
        keys = (
            self._digests
            if self._pictures
            else [hashlib.sha256(text.encode(errors="replace")).digest() for text in self._values]
        )
        values = dict(zip(keys, self._values, strict=True))
        known = cache.get(values)
        # Texts of one length go together, so that few are padded.
        wanted = sorted(
            (key for key in values if key not in known), key=lambda key: -len(values[key])
        )
        batches = [wanted[block] for block in row_blocks(len(wanted), _BATCHES[self._pictures])]
        results = in_batches(
            _encode, encoder, (self._sendable([values[k] for k in b]) for b in batches)
        )
        for index, (vectors, cut) in progress(results, f"Encoding {self.name}", len(batches)):
            done = dict(zip(batches[index], zip(vectors, cut, strict=True), strict=True))
            cache.put(done)
            known |= done
        if n := sum(known[key][1] for key in keys):
            wording = (
                "{n:#text} in {column!r} ran past the model's length, and only the start counts."
            )
            note("cut-texts", wording, n=n, column=self.name)
        return np.stack([known[key][0] for key in keys])

    def _sendable(self, values: list[str]) -> list[Any]:
        """A cluster's workers may not see our files."""
        remote = self._pictures and CLUSTER.get()
        return [Path(path).read_bytes() for path in values] if remote else values


def _taken(encoder: Any, values: list[Any]) -> Sequence[Any]:
    return Pictures(values) if takes_pictures(encoder) else list(values)


def _encode(values: list[Any], encoder: Any) -> tuple[FloatArray, list[bool]]:
    with blaming("encoder", encoder):
        features = contracts.checked_points(encoder.encode(_taken(encoder, values)), len(values))
        cut = encoder.too_long(values) if hasattr(encoder, "too_long") else [False] * len(values)
        return features.astype(np.float32, copy=False), [bool(each) for each in cut]

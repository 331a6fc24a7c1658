"""Running an encoder on one column."""

from typing import Any

import numpy as np

from plframe.arrays import FloatArray
from plframe.data.media import Medium
from plframe.errors import InputError, note
from plframe.model.encoding.cache import EmbeddingCache
from plframe.registry import contracts, registry
from plframe.registry.contracts import blaming
from plframe.registry.sources import code_of
from plframe.runtime import progress, row_blocks
from plframe.runtime.executors import CLUSTER, in_batches


def is_frozen(encoder: Any) -> bool:
    return hasattr(encoder, "fingerprint")


class Column:
    """A column's texts or paths. Blank ones are missing, and pictures are checked at once."""

    def __init__(self, series: Any, medium: Medium) -> None:
        cells = [
            None if gap or not str(cell).strip() else str(cell)
            for cell, gap in zip(series, series.isna(), strict=True)
        ]
        self.name, self.present = series.name, np.array([cell is not None for cell in cells])
        self._values, self._medium = [cell for cell in cells if cell is not None], medium
        digests = medium.digests(
            cells, lambda row: f"Row {series.index[row]}, column {self.name!r}"
        )
        self._digests = [digest for digest in digests if digest]

    def fit(self, encoder: Any) -> Any:
        if not self._values:
            raise InputError(f"The column {self.name!r} is empty, so there is nothing to encode.")
        with blaming("encoder", encoder):
            encoder.fit([] if is_frozen(encoder) else self._medium.opened(self._values))
        return encoder

    def encode(self, encoder: Any, width: int | None = None) -> FloatArray:
        """Features (n, d) in float32, with NaN for the missing rows."""
        found: FloatArray
        if not self._values:
            found = np.zeros((0, width or 0))
        elif is_frozen(encoder):
            found = self._through_cache(encoder)
        else:
            blocks = row_blocks(len(self._values), 16 * self._medium.batch)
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
            identity = f"{registry().title('encoder', encoder)} {encoder.fingerprint()}"
        is_ours = type(encoder).__module__.startswith("plframe_builtins.")
        cache = EmbeddingCache(identity if is_ours else identity + code_of(encoder))
        keys = self._digests
        values = dict(zip(keys, self._values, strict=True))
        known = cache.get(values)
        # Texts of one length go together, so that few are padded.
        wanted = sorted(
            (key for key in values if key not in known), key=lambda key: -len(values[key])
        )
        batches = [wanted[block] for block in row_blocks(len(wanted), self._medium.batch)]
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
        return [*map(self._medium.packed, values)] if CLUSTER.get() else values


def _encode(values: list[Any], encoder: Any) -> tuple[FloatArray, list[bool]]:
    with blaming("encoder", encoder):
        opened = contracts.medium_of(encoder).opened(values)
        features = contracts.checked_points(encoder.encode(opened), len(values))
        cut = encoder.too_long(values) if hasattr(encoder, "too_long") else [False] * len(values)
        return features.astype(np.float32, copy=False), [bool(each) for each in cut]

"""The first step of every model: all that is not a plain column becomes a block of them."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils.extmath import randomized_svd

from plframe.arrays import FloatArray
from plframe.data import Role, is_frame
from plframe.data.blocks import ARRAY, block_names, block_of
from plframe.data.rows import LONE
from plframe.errors import InputError, listing, note, warn
from plframe.model.encoding.columns import Column, is_frozen
from plframe.registry.contracts import blaming, medium_of
from plframe.runtime import limits, using_threads

_SPARSE_WIDTH = 128


@dataclass
class Encoding:
    """Fitted on the training rows. With nothing to encode, it passes X on as it is."""

    encoders: dict[str, Any] = field(default_factory=dict)
    widths: dict[str, int] = field(default_factory=dict)
    fingerprints: dict[str, str] = field(default_factory=dict)
    directions: FloatArray | None = None
    """For a matrix too large to make dense: its leading right singular vectors (d, k)."""

    def fit_transform(self, X: Any, seed: int) -> Any:
        if sparse.issparse(X):
            return self._fit_sparse(X.astype(np.float32, copy=False), seed)
        columns, blocks = self._columns(X), {}
        for name, column in columns.items():
            encoder = column.fit(self.encoders[name])
            blocks[name] = column.encode(encoder)
            self.widths[name] = blocks[name].shape[1]
            if is_frozen(encoder):
                self.fingerprints[name] = encoder.fingerprint()
        return self._with_blocks(X, blocks)

    def _fit_sparse(self, X: Any, seed: int) -> Any:
        width = min(_SPARSE_WIDTH, *X.shape)
        what = f"Reducing a sparse X of {X.shape[0]:,} × {X.shape[1]:,}"
        limits.check_memory(24.0 * width * max(X.shape), what, "Use fewer rows or columns.")
        wording = (
            "The sparse X is too large to make dense, so a truncated SVD reduces it to {n:#column}."
        )
        note("reduced", wording, n=width)
        with using_threads(None):
            self.directions = np.ascontiguousarray(
                randomized_svd(X, width, n_iter=4, random_state=seed)[2].T
            )
        return self.transform(X)

    def transform(self, X: Any) -> Any:
        """Columns that are blocks already stay so."""
        if self.directions is not None and not (is_frame(X) and block_of(X.columns[0])):
            if X.shape[1] != len(self.directions):
                raise InputError(
                    f"X has {X.shape[1]} features, but the model expects {len(self.directions)}."
                )
            reduced = (np.asarray(X) if is_frame(X) else X).astype(np.float32) @ self.directions
            return pd.DataFrame(reduced, columns=block_names("X", reduced.shape[1]), copy=False)
        if not self.encoders:
            return X
        if not is_frame(X):
            raise InputError(
                f"The model encodes {listing(self.encoders)}, so X must be a data frame or texts."
            )
        if X.shape[1] == len(self.encoders) == 1 and LONE in (X.columns[0], *self.encoders):
            X = X.set_axis(list(self.encoders), axis=1)
        blocks = {}
        for name, column in self._columns(X).items():
            self._report_change(name)
            blocks[name] = column.encode(self.encoders[name], self.widths[name])
        return self._with_blocks(X, blocks)

    def _columns(self, X: Any) -> dict[str, Column]:
        """All are checked before the long work on any."""
        done = {*map(block_of, X.columns)} if self.encoders else ()
        wanted = [name for name in self.encoders if name not in done]
        if missing := [name for name in wanted if name not in X.columns]:
            raise InputError(f"X lacks columns that the model needs: {listing(missing)}.")
        return {name: Column(X[name], medium_of(self.encoders[name])) for name in wanted}

    def _report_change(self, name: str) -> None:
        if name not in self.fingerprints:
            return
        with blaming("encoder", self.encoders[name]):
            now = self.encoders[name].fingerprint()
        if now != self.fingerprints[name]:
            wording = (
                "The column {column!r} was encoded by {then} in training, but that is now {now}. "
                "Predictions may be wrong: restore that revision, or fit again."
            )
            warn("other-revision", wording, column=name, then=self.fingerprints[name], now=now)

    def features(self, scaled: dict[str, Role]) -> dict[str, Role]:
        """The model's own columns, given those that its scaler gets."""
        if self.directions is not None or block_of(next(iter(scaled), None)) == ARRAY:
            return {}
        plain = {name: role for name, role in scaled.items() if block_of(name) not in self.encoders}
        return plain | {name: medium_of(each).role for name, each in self.encoders.items()}

    def n_inputs(self, n_scaled: int) -> int:
        if self.directions is not None:
            return len(self.directions)
        return n_scaled - sum(self.widths.values()) + len(self.widths)

    def _with_blocks(self, X: Any, blocks: dict[str, FloatArray]) -> Any:
        if not blocks:
            return X
        parts = []
        for name, block in blocks.items():
            names = block_names(name, block.shape[1], getattr(self.encoders[name], "shape", ()))
            parts.append(pd.DataFrame(block, X.index, names, copy=False))
        joined = pd.concat([X.drop(columns=list(blocks)), *parts], axis=1)
        joined.attrs = X.attrs
        return joined

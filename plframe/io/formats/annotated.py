"""AnnData's `.h5ad`: reading it, and writing a copy with results."""

import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from shutil import copyfileobj
from typing import Any

import numpy as np
import pandas as pd

from plframe.errors import InputError, holding_warnings, listing, note, require
from plframe.io.formats.arrays import as_features
from plframe.io.formats.base import SAMPLE_ROWS, Format
from plframe.io.formats.frames import from_frame
from plframe.io.tables import LABELLED_NAMES, Table, name_key, text_column
from plframe.io.tables.table import Matrix
from plframe.options import ReadOptions
from plframe.runtime import limits, replacing

_LABELS = ("celltype", "celltypes", "annotation")
_MANY_GENES = 5_000


class AnnData(Format):
    """Labels come from `obs`. Features are `X`, or the layer or `obsm` that `--features` names."""

    suffixes = (".h5ad",)

    def read(self, path: Path, options: ReadOptions, expected: Sequence[str] = ()) -> Table:
        data = _load(path)
        table = from_frame(path.name, data.obs.reset_index(drop=True).assign(**{_ids(data): ""}))
        table.columns[_ids(data)] = text_column(data.obs_names)
        assumed: dict[str, Any] = {"id": _ids(data)}
        keys = {name_key(name): name for name in table.columns}
        if (
            len(found := [keys[k] for k in _LABELS if k in keys]) == 1
            and not keys.keys() & LABELLED_NAMES
        ):
            assumed["candidates"] = found[0]
        table = replace(table, assumed=assumed, bookkeeping=frozenset())
        if options.embeddings or not (name := _chosen(data, table, options.features)):
            return table
        values, variables = _matrices(data)[name]
        if not (options.features or expected):
            many = len(variables) > _MANY_GENES and "X_pca" in data.obsm
            advice = (
                "--features X_pca is far quicker." if many else "--features picks a layer or obsm."
            )
            table.note("matrix", "The features are the matrix {name}. " + advice, name=name)
        values = as_features(
            np.asarray(values) if isinstance(values, pd.DataFrame) else values,
            f"{path.name}, {name}",
        )
        return replace(table, matrix=Matrix(name, values, [*map(str, variables)]))

    def sample(self, folder: Path) -> Path:
        obs = SAMPLE_ROWS[["label"]].rename(index=str).astype(object)
        _save(_anndata().AnnData(np.eye(3), obs=obs), path := folder / "sample.h5ad")
        return path


def _anndata() -> Any:
    return require("anndata", "anndata", "AnnData")


def _load(path: Path) -> Any:
    anndata, sizes = _anndata(), []
    with require("h5py", "h5py", "AnnData").File(path, "r") as file:
        if "obs" not in file:
            raise InputError(f"{path.name} is an HDF5 file, but not AnnData: it has no `obs`.")
        file.visititems(lambda _, member: sizes.append(getattr(member, "nbytes", 0)))
    limits.check_unpacked(sum(sizes), path.name)
    with holding_warnings(Warning):  # It tells of every older layout.
        return anndata.read_h5ad(path)


def _save(data: Any, path: Path) -> None:
    with holding_warnings(Warning), _anndata().settings.override(allow_write_nullable_strings=True):
        data.write_h5ad(path, convert_strings_to_categoricals=False)


def _ids(data: Any) -> str:
    name = data.obs.index.name or "index"
    return "obs_names" if name in data.obs else str(name)


def _matrices(data: Any) -> dict[str, tuple[Any, Any]]:
    """Each with the names of its columns, if it has any."""
    found = {} if data.X is None else {"X": (data.X, data.var_names)}
    found |= {f"layers/{key}": (each, data.var_names) for key, each in data.layers.items() if key}
    found |= {
        f"obsm/{key}": (each, getattr(each, "columns", ())) for key, each in data.obsm.items()
    }
    return found | ({} if data.raw is None else {"raw": (data.raw.X, data.raw.var_names)})


def _chosen(data: Any, table: Table, features: Sequence[str]) -> str | None:
    """The matrix that `--features` names, unless it names columns of `obs`."""
    matrices, wanted = _matrices(data), ",".join(features) or "X"
    key = wanted.replace(":", "/").replace("layer/", "layers/")
    found = [name for name in matrices if key in (name, name.partition("/")[2])]
    if key in found or len(found) == 1:
        return key if key in found else found[0]
    if not found and features and all("*" in n or table.lookup(n) for n in wanted.split(",")):
        return None
    raise InputError(
        f"{table.source}: which are the features? Give --features one of {listing(matrices, 30)}, "
        "or columns of obs."
    )


def write_copy(source: Path, results: Any, path: Path) -> None:
    """`results` has the ids first. None of the source's columns is replaced."""
    data, renamed = _load(source), []
    if len(results) != data.n_obs:
        raise InputError(f"{path.name} needs a result for each row of {source.name}. Write CSV.")
    for written in results.columns[1:]:
        name, column = written.replace("/", "_"), results[written]  # HDF5 has no / in a name.
        while name in data.obs:
            renamed.append(name := f"plframe_{name}")
        data.obs[name] = (
            column.to_numpy() if column.dtype.kind in "fiub" else pd.Categorical(column)
        )
    if renamed:
        note(
            "renamed", "obs had such columns already, so the results are {names:*}.", names=renamed
        )
    with (
        replacing(path) as stream,
        tempfile.TemporaryDirectory(dir=path.resolve().parent) as folder,
    ):
        _save(data, draft := Path(folder, "draft.h5ad"))
        with draft.open("rb") as content:
            copyfileobj(content, stream)

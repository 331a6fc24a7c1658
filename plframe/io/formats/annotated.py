"""AnnData's `.h5ad`: reading it, and writing a copy with results."""

import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from shutil import copyfile, copyfileobj
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from plframe.errors import InputError, holding_warnings, listing, note, require, warn
from plframe.io.formats.arrays import as_features
from plframe.io.formats.base import SAMPLE_ROWS, Format
from plframe.io.formats.frames import from_frame
from plframe.io.tables import LABELLED_NAMES, Table, name_key, text_column
from plframe.io.tables.table import Matrix
from plframe.options import ReadOptions
from plframe.runtime import limits, replacing

_LABELS = ("celltype", "celltypes", "annotation")
_MANY_GENES = 5_000

Matrices = dict[str, Callable[[], Any]]
"""By name: what reads each, with the names of its columns."""


class AnnData(Format):
    """Labels come from `obs`. Features are `X`, or the layer or `obsm` that `--features` names."""

    suffixes = (".h5ad",)

    def read(self, path: Path, options: ReadOptions, expected: Sequence[str] = ()) -> Table:
        with _opened(path) as (obs, matrices):
            return self._read(path, options, expected, obs, matrices)

    def _read(
        self,
        path: Path,
        options: ReadOptions,
        expected: Sequence[str],
        obs: Any,
        matrices: Matrices,
    ) -> Table:
        table = from_frame(path.name, obs.reset_index(drop=True).assign(**{_ids(obs): ""}))
        table.columns[_ids(obs)] = text_column(obs.index)
        assumed: dict[str, Any] = {"id": _ids(obs)}
        keys = {name_key(name): name for name in table.columns}
        if (
            len(found := [keys[k] for k in _LABELS if k in keys]) == 1
            and not keys.keys() & LABELLED_NAMES
        ):
            assumed["candidates"] = found[0]
        table = replace(table, assumed=assumed, bookkeeping=frozenset())
        if options.embeddings or not (name := _chosen(matrices, table, options.features)):
            return table
        values, variables = matrices[name]()
        if not (options.features or expected):
            many = len(variables) > _MANY_GENES and "obsm/X_pca" in matrices
            advice = (
                "--features X_pca is far quicker." if many else "--features picks a layer or obsm."
            )
            table.note("matrix", "The features are the matrix {name}. " + advice, name=name)
        values = as_features(
            np.asarray(values) if isinstance(values, pd.DataFrame) else values,
            f"{path.name}, {name}",
        )
        if _are_counts(values):
            wording = (
                "{name} of {file} holds raw counts, so the cells with most counts will seem alike. "
                "Normalise and take logarithms first, or name another matrix in --features: "
                "{all:*}."
            )
            warn("raw-counts", wording, name=name, file=path.name, all=[*matrices])
        return replace(table, matrix=Matrix(name, values, [*map(str, variables)]))

    def sample(self, folder: Path) -> Path:
        obs = SAMPLE_ROWS[["label"]].rename(index=str).astype(object)
        path = folder / "sample.h5ad"
        _save(_anndata().AnnData(np.eye(3), obs=obs), path)
        return path


def _anndata() -> Any:
    return require("anndata", "anndata", "AnnData")


def _load(path: Path) -> Any:
    with require("h5py", "h5py", "AnnData").File(path, "r") as file:
        limits.check_unpacked(_size(file), path.name)
    with holding_warnings(Warning):  # It tells of every older layout.
        return _anndata().read_h5ad(path)


@contextmanager
def _writing() -> Iterator[None]:
    with holding_warnings(Warning), _anndata().settings.override(allow_write_nullable_strings=True):
        yield


def _save(data: Any, path: Path, compression: str | None = None) -> None:
    with _writing():
        data.write_h5ad(path, convert_strings_to_categoricals=False, compression=compression)


def _copy_with(source: Path, obs: Any, path: Path) -> None:
    """All but `obs` stays byte for byte, and so keeps its compression."""
    h5py, methods = require("h5py", "h5py", "AnnData"), set()
    with h5py.File(source, "r") as file:
        file.visititems(lambda _, member: methods.add(getattr(member, "compression", None)))
        compression, is_old = next(filter(None, methods), None), _is_old(file)
    if is_old:
        data = _load(source)
        data.obs = obs
        _save(data, path, compression)
        return
    copyfile(source, path)
    with h5py.File(path, "r+") as file, _writing():
        _anndata().io.write_elem(file, "obs", obs, dataset_kwargs={"compression": compression})


def _ids(obs: Any) -> str:
    name = obs.index.name or "index"
    return "obs_names" if name in obs else str(name)


def _are_counts(values: Any) -> bool:
    some = values[:200].data if sparse.issparse(values) else values[:200]
    return bool(some.size and (some % 1 == 0).all() and some.min() >= 0 and some.max() > 2)


@contextmanager
def _opened(path: Path) -> Iterator[tuple[Any, Matrices]]:
    """`obs`, and the matrices. Only the one that is asked for is read."""
    with require("h5py", "h5py", "AnnData").File(path, "r") as file:
        if "obs" not in file:
            raise InputError(f"{path.name} is an HDF5 file, but not AnnData: it has no `obs`.")

        def element(name: str) -> Any:
            limits.check_unpacked(_size(file[name]), path.name)
            with holding_warnings(Warning):
                return _anndata().io.read_elem(file[name])

        def matrix(name: str, variables: str | None) -> tuple[Any, Any]:
            values = element(name)
            return values, element(variables).index if variables else getattr(values, "columns", ())

        if _is_old(file):
            data = _load(path)
            found: Matrices = {name: partial(tuple, each) for name, each in _matrices(data).items()}
        else:
            places: dict[str, str | None] = dict.fromkeys(
                ["X", *(f"layers/{k}" for k in file.get("layers", ()))], "var"
            )
            places |= dict.fromkeys(f"obsm/{key}" for key in file.get("obsm", ())) | {
                "raw/X": "raw/var"
            }
            found = {
                n.removesuffix("/X") if n == "raw/X" else n: partial(matrix, n, v)
                for n, v in places.items()
                if n in file
            }
        obs = data.obs if _is_old(file) else element("obs")
        yield obs, found


def _is_old(file: Any) -> bool:
    """Before AnnData 0.7, `obs` was one array, and the parts could not be read alone."""
    return "encoding-type" not in file["obs"].attrs


def _size(member: Any) -> int:
    return sum(map(_size, member.values())) if hasattr(member, "values") else int(member.nbytes)


def _matrices(data: Any) -> dict[str, tuple[Any, Any]]:
    """Each with the names of its columns, if it has any."""
    found = {} if data.X is None else {"X": (data.X, data.var_names)}
    found |= {f"layers/{key}": (each, data.var_names) for key, each in data.layers.items() if key}
    found |= {
        f"obsm/{key}": (each, getattr(each, "columns", ())) for key, each in data.obsm.items()
    }
    return found | ({} if data.raw is None else {"raw": (data.raw.X, data.raw.var_names)})


def _chosen(matrices: Matrices, table: Table, features: Sequence[str]) -> str | None:
    """The matrix that `--features` names, unless it names columns of `obs`."""
    wanted = ",".join(features) or "X"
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
    with _opened(source) as (obs, _):
        renamed = []
    if len(results) != len(obs):
        raise InputError(f"{path.name} needs a result for each row of {source.name}. Write CSV.")
    for written in results.columns[1:]:
        name, column = written.replace("/", "_"), results[written]  # HDF5 has no / in a name.
        while name in obs:
            name = f"plframe_{name}"
            renamed.append(name)
        obs[name] = column.to_numpy() if column.dtype.kind in "fiub" else pd.Categorical(column)
    if renamed:
        note(
            "renamed", "obs had such columns already, so the results are {names:*}.", names=renamed
        )
    with (
        replacing(path) as stream,
        tempfile.TemporaryDirectory(dir=path.resolve().parent) as folder,
    ):
        draft = Path(folder, "draft.h5ad")
        _copy_with(source, obs, draft)
        with draft.open("rb") as content:
            copyfileobj(content, stream)

"""The numeric variables of a `.mat`, `.npz` or `.npy` file, by name."""

import math
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import scipy.io
from scipy import sparse

from plframe.arrays import FloatArray
from plframe.data.rows import checked_sparse, flat, stays_sparse
from plframe.errors import InputError, require
from plframe.runtime import limits
from plframe.runtime.signatures import identify


def load_variables(path: Path) -> dict[str, Any]:
    """Arrays and sparse matrices. A struct's fields are named `struct.field`."""
    with path.open("rb") as stream:
        head = stream.read(516)
    kind = identify(path, head)
    if kind and not any(suffix in kind for suffix in ("(.mat)", "(.npz)", "damaged")):
        raise InputError(f"{path.name} is {kind}.")
    if head.startswith(b"PK"):
        limits.check_archive(path)
        with np.load(path, allow_pickle=False) as archive:
            return {name: _npz_member(path, archive, name) for name in archive.files}
    if b"\x89HDF" in (head[:4], head[512:]):
        h5py = require("h5py", "h5py", "Reading a MATLAB v7.3 file")
        with h5py.File(path, "r") as file:
            return dict(_hdf5_members(path, h5py, file, ""))
    # SciPy can neither list nor read MATLAB's objects, such as strings, but skips them.
    with suppress(TypeError):
        shapes = [shape for _, shape, kind in scipy.io.whosmat(path) if kind != "sparse"]
        limits.check_unpacked(sum(8 * math.prod(shape) for shape in shapes), path.name)
    with warnings.catch_warnings(action="ignore", category=scipy.io.matlab.MatReadWarning):
        members = scipy.io.loadmat(path, struct_as_record=True, spmatrix=False)
    return dict(_mat_members(members, ""))


def is_sparse_file(path: Path) -> bool:
    if not zipfile.is_zipfile(path):
        return False
    with zipfile.ZipFile(path) as archive:
        return {"format.npy", "shape.npy", "data.npy"} <= set(archive.namelist())


def load_matrix(path: Path, or_pictures: bool = False) -> Any:
    """A `.npy` of features, or a sparse matrix as SciPy saves it."""
    if is_sparse_file(path):
        limits.check_archive(path)
        matrix = sparse.load_npz(path).tocsr()
        matrix.check_format(full_check=True)
        return as_features(matrix if stays_sparse(matrix) else dense(matrix, path.name), path.name)
    with path.open("rb") as stream:
        if stream.read(6) != b"\x93NUMPY":
            raise InputError(
                f"{path.name} is not a .npy file. It is {identify(path) or 'something else'}."
            )
    mapped = np.load(path, mmap_mode="r", allow_pickle=False)
    limits.check_unpacked(mapped.nbytes, path.name)
    return as_features(np.load(path, allow_pickle=False), path.name, or_pictures)


def dense(value: Any, where: str) -> FloatArray:
    if not sparse.issparse(value):
        return np.asarray(value)
    limits.check_memory(16.0 * math.prod(value.shape), f"Making {where} dense", "Reduce it first.")
    value.check_format(full_check=True)
    array: FloatArray = value.toarray()
    return array


def as_features(array: Any, where: str, or_pictures: bool = False) -> Any:
    if or_pictures and array.ndim == 4:  # Bytes stay bytes.
        rows = as_features(flat(array)[: 1 if array.dtype.kind in "iub" else None], where)
        return rows.reshape(array.shape) if array.dtype.kind == "f" else array
    if sparse.issparse(array):
        return checked_sparse(array, where)
    if array.ndim != 2 or array.dtype.kind not in "fiub" or 0 in array.shape:
        raise InputError(
            f"{where} must be a table of numbers, not {array.dtype} of shape {array.shape}."
        )
    limits.check_features(array.shape[1], where)
    if not np.isfinite(array).all():
        row, column = np.argwhere(~np.isfinite(array))[0]
        found = "NaN" if np.isnan(array[row, column]) else "infinity"
        raise InputError(f"{where} holds {found} in row {row}, column {column} (counting from 0).")
    single = array.dtype in (np.float16, np.float32)
    return np.ascontiguousarray(array, dtype=np.float32 if single else np.float64)


def _npz_member(path: Path, archive: Any, name: str) -> Any:
    try:
        return archive[name]
    except ValueError as error:
        if "allow_pickle" not in str(error):
            raise
        raise InputError(
            f"{path.name}: {name!r} holds Python objects, which are not safe to load. Save "
            "numbers, booleans or text: for candidates, a 0/1 array of rows by classes."
        ) from error


def _mat_members(members: dict[str, Any], prefix: str) -> Iterator[tuple[str, Any]]:
    for name, value in members.items():
        if name.startswith("__") or isinstance(value, scipy.io.matlab.MatlabOpaque):
            continue
        if sparse.issparse(value):
            yield prefix + name, value.tocsc()
        elif value.dtype.names and value.size == 1:
            fields = {field: value[field].item() for field in value.dtype.names}
            yield from _mat_members(fields, f"{prefix}{name}.")
        elif value.dtype == object and all(np.shape(cell) == (1,) for cell in value.flat):
            yield prefix + name, np.array([str(cell[0]) for cell in value.flat])  # a cell of names
        else:
            yield prefix + name, value


def _hdf5_members(path: Path, h5py: Any, group: Any, prefix: str) -> Iterator[tuple[str, Any]]:
    for name in group:
        # Links and external storage would read other files than the one the user named.
        if name.startswith("#") or not isinstance(group.get(name, getlink=True), h5py.HardLink):
            continue
        member = group[name]
        if isinstance(member, h5py.Dataset):
            limits.check_unpacked(member.nbytes, path.name)
            if member.external or member.is_virtual:
                continue
            if (names := _hdf5_names(h5py, member)) is not None:
                yield prefix + name, names
            elif member.dtype.kind in "fiub":
                yield prefix + name, np.asarray(member).T  # MATLAB stores by columns.
        elif "MATLAB_sparse" in member.attrs:
            parts = dict(_hdf5_members(path, h5py, member, ""))
            starts = parts["jc"].ravel()
            content = parts.get("data", np.zeros(0)).ravel(), parts.get("ir", starts[:0]).ravel()
            shape = int(member.attrs["MATLAB_sparse"]), len(starts) - 1
            yield prefix + name, sparse.csc_array((*content, starts), shape=shape)
        else:
            yield from _hdf5_members(path, h5py, member, f"{prefix}{name}.")


def _hdf5_names(h5py: Any, member: Any) -> Any:
    """A matrix of characters, or a cell of them. MATLAB writes each as a UTF-16 code."""

    def texts(item: Any) -> list[str]:
        if item.attrs.get("MATLAB_class") != b"char" or item.external or item.is_virtual:
            return []
        limits.check_unpacked(item.nbytes, "A name")
        return [row.tobytes().decode("utf-16-le", "replace") for row in np.asarray(item, "<u2").T]

    if h5py.check_ref_dtype(member.dtype) and member.size <= limits.MAX_CLASSES:
        cells = [texts(member.file[reference]) for reference in np.asarray(member).T.flat]
        return np.array([cell[0] for cell in cells]) if all(cells) else None
    return np.array(names) if (names := texts(member)) else None

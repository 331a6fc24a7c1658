"""Parameters and fitted state as JSON and arrays. Decoding calls nothing that the file names."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from scipy import sparse

from plframe.errors import InputError
from plframe.persistence.networks import decode_torch, encode_torch

_SEQUENCES = {"tuple": tuple, "set": set}
_SPARSE = ("csr", "csc", "coo")


class Unsavable(Exception):
    """A value that a model file cannot hold."""


class AbsentCode:
    """Stands for a user's function, of which a file has only the name. A loss is never missed."""

    def __init__(self, name: str) -> None:
        self.__name__ = name

    def __call__(self, *arguments: Any) -> Any:
        raise InputError(f"A model file holds no code. To fit again, give it {self.__name__} anew.")


def encode(value: Any, store: Callable[[Any], str], estimators: bool = False) -> Any:
    """`store` keeps an array and returns its name. Anything but a list or scalar is tagged."""

    def inner(item: Any) -> Any:
        return encode(item, store, estimators)

    if isinstance(value, np.ndarray | np.generic):
        if value.dtype.kind in "OT":
            return {"objects": inner(value.ravel().tolist()), "shape": list(value.shape)}
        return {"scalar" if isinstance(value, np.generic) else "array": store(np.asarray(value))}
    if isinstance(value, float) and not np.isfinite(value):
        return {"float": repr(value)}
    if value is None or type(value) in (bool, int, float, str):
        return value
    if type(value) is list:
        return [inner(item) for item in value]
    if type(value) in _SEQUENCES.values():
        return {type(value).__name__: [inner(item) for item in value]}
    if type(value) is dict:
        return {"dict": [[inner(key), inner(item)] for key, item in value.items()]}
    if sparse.issparse(value) and value.format in _SPARSE:
        entries = value.tocoo()
        kind = value.format + ("_matrix" if sparse.isspmatrix(value) else "_array")
        return {"sparse": kind, "parts": inner([entries.data, entries.coords, value.shape])}
    if estimators and hasattr(value, "get_params"):
        parameters = value.get_params(deep=False)
        if _estimators().get(type(value).__name__) is type(value) and not parameters.get("memory"):
            return {"estimator": type(value).__name__, "parameters": inner(parameters)}
    if (network := encode_torch(value, inner)) is not None:
        return network
    raise Unsavable(f"{type(value).__module__}.{type(value).__qualname__}")


def decode(value: Any, fetch: Callable[[str], Any]) -> Any:
    if isinstance(value, list):
        return [decode(item, fetch) for item in value]
    if not isinstance(value, dict):
        return value
    match value:
        case {"array": name}:
            return fetch(name)
        case {"scalar": name}:
            return fetch(name)[()]
        case {"float": text}:
            return float(text)
        case {"objects": items, "shape": shape}:
            return np.fromiter(decode(items, fetch), object, len(items)).reshape(shape)
        case {"tuple": items} | {"set": items}:
            return _SEQUENCES[next(iter(value))](decode(items, fetch))
        case {"dict": pairs}:
            return dict(decode(pairs, fetch))
        case {"sparse": kind, "parts": parts} if kind.partition("_")[0] in _SPARSE:
            data, coords, shape = decode(parts, fetch)
            maker = sparse.coo_matrix if kind.endswith("_matrix") else sparse.coo_array
            return maker((data, coords), shape=shape).asformat(kind[:3])
        case {"tensor": _} | {"module": _} | {"activation": _}:
            return decode_torch(value, lambda item: decode(item, fetch))
        case {"own_code": str(name)}:
            return AbsentCode(name)
        case {"estimator": name, "parameters": encoded}:
            if name not in _estimators():
                raise InputError(f"The model needs {name!r}, which this scikit-learn lacks.")
            parameters = decode(encoded, fetch)
            if parameters.get("memory"):  # A pipeline's cache is a folder of pickles.
                raise ValueError("a pipeline names a cache")
            return _estimators()[name](**parameters)
    raise ValueError(f"unknown kind of value {sorted(value)}")


@cache
def _estimators() -> dict[str, Any]:
    from sklearn.utils import all_estimators

    return dict(all_estimators())

"""Saving and loading fitted classifiers, without pickle."""

import os
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from plframe.auto import AutoPartialLabelClassifier
from plframe.classifier import PartialLabelClassifier
from plframe.errors import ComponentError, InputError, Notice
from plframe.features import FeatureEncoder
from plframe.io import archive
from plframe.io.reading import require_file
from plframe.io.state import Unsavable, decode, encode, fitted_state, is_fitted_name
from plframe.registry.discovery import registry
from plframe.registry.hooks import KINDS
from plframe.registry.parameters import fresh, values_of
from plframe.registry.specs import instantiate
from plframe.runtime import using_threads
from plframe.space import Space

Store = Callable[[Any], str]
Fetch = Callable[[str], Any]

_RESULTS = (
    "classes_",
    "confidence_",
    "transduction_",
    "n_features_in_",
    "feature_names_in_",
    "reading_",
)
_AUTO_RESULTS = (*_RESULTS, "weights_", "calibration_", "trials_", "out_of_fold_proba_")


class _Unavailable(InputError):
    """The file is sound, but needs something that is not installed."""


def save_model(model: Any, path: str | os.PathLike[str]) -> None:
    """Write a fitted classifier atomically, having checked that it would load as it is now.

    The file holds the training rows, as the metric left them.
    """
    if not isinstance(model, PartialLabelClassifier | AutoPartialLabelClassifier):
        raise InputError(f"Only plframe's classifiers can be saved, not {type(model).__name__}.")
    if not hasattr(model, "classes_"):
        raise InputError("The model is not fitted yet.")
    writer = archive.Writer()
    packed = _pack(model, writer.store)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for original, copy in zip(
            _parts(model), _parts(_unpack(packed, writer.arrays.get)), strict=True
        ):
            _check_copy(original, copy)
    writer.write(Path(path), packed)


def load_model(path: str | os.PathLike[str]) -> Any:
    """Read a model file. Nothing in it is run: it can only name installed components."""
    path = Path(path)
    require_file(path)
    try:
        with archive.reading(path) as reader:
            try:
                model = _unpack(reader.model, reader.fetch)
                _check_whole(model)
            except _Unavailable:
                raise
            except InputError as error:
                raise ValueError(error) from error
    except InputError:
        raise
    except Exception as error:
        raise InputError(
            f"{path.name} is damaged, or is not a plframe model: {type(error).__name__}: {error}"
        ) from error
    return model


def _parts(model: Any) -> list[PartialLabelClassifier]:
    return list(model.members_.values()) if hasattr(model, "members_") else [model]


def _probe(model: PartialLabelClassifier) -> Any:
    """Probabilities for a few made-up rows. This also readies the neighbour search."""
    rows = np.random.default_rng(0).normal(size=(4, model._encoder.width))
    with using_threads(model.n_jobs):
        return model._proba(model._map(rows))


def _check_copy(original: PartialLabelClassifier, copy: PartialLabelClassifier) -> None:
    expected, cause = _probe(original), "its probabilities change"
    try:
        if np.allclose(_probe(copy), expected, atol=1e-9):
            return
    except ComponentError as error:
        cause = str(error)
    stages = " or ".join(registry().title(k, getattr(original, f"{k}_")) for k in KINDS[::2])
    raise ComponentError(
        f"The model would not survive saving ({cause}). The {stages} must keep all its fitted "
        "state in attributes that end in '_'."
    )


def _check_whole(model: Any) -> None:
    q = len(model.classes_)
    if model.classes_.ndim != 1 or model.confidence_.shape != (len(model.transduction_), q):
        raise ValueError("its classes and its confidence do not match")
    for part in _parts(model):
        part._encoder.check()
        if part._encoder.n_inputs_ != model.n_features_in_ or len(part.classes_) != q:
            raise ValueError("its parts do not match")
        with np.errstate(all="ignore"):
            probabilities = _probe(part)
    if hasattr(model, "members_"):
        blend = model._blend(dict.fromkeys(model.members_, probabilities))
        if not np.allclose(blend.sum(axis=1), 1):
            raise ValueError("its weights or its calibration are not valid")


def _pack(model: Any, store: Store) -> dict[str, Any]:
    def table(values: dict[str, Any]) -> dict[str, Any]:
        return {name: encode(value, store) for name, value in values.items()}

    settings = {k: v for k, v in model.get_params(deep=False).items() if k not in KINDS}
    del settings["n_jobs"]  # That belongs to the machine.
    if isinstance(settings["random_state"], np.random.RandomState):
        settings["random_state"] = None
    is_auto = isinstance(model, AutoPartialLabelClassifier)
    results = {
        k: v for k, v in vars(model).items() if k in (_AUTO_RESULTS if is_auto else _RESULTS)
    }
    packed = {"settings": table(settings), "results": table(results)}
    if is_auto:
        members = {name: _pack(member, store) for name, member in model.members_.items()}
        return {"type": "auto", **packed, "members": members}
    space = {
        "points": model.space_.points,
        "search": model.space_._search,
        "index": model.space_._layout,
    }
    return {
        "type": "composition",
        **packed,
        "encoder": table(fitted_state(model._encoder)),
        "space": table(space),
        "stages": {kind: pack_stage(kind, getattr(model, f"{kind}_"), store) for kind in KINDS},
    }


def pack_state(component: object, store: Store) -> dict[str, Any]:
    packed: dict[str, Any] = {"parameters": {}, "state": {}}
    for part, values in (("parameters", values_of(component)), ("state", fitted_state(component))):
        for name, value in values.items():
            try:
                packed[part][name] = encode(value, store, estimators=part == "parameters")
            except Unsavable as error:
                raise Unsavable(
                    f"{name!r} holds a {error}, and a model file takes only arrays and plain values"
                ) from None
    return packed


def pack_stage(kind: str, component: object, store: Store) -> dict[str, Any]:
    entry = registry().entry_of(kind, component)
    if entry is None:
        raise InputError(
            f"The {registry().title(kind, component)} is not registered, and a model file names "
            "components by their registry name. `plframe plugins new` makes a plugin for it."
        )
    try:
        packed = pack_state(component, store)
    except Unsavable as error:
        raise InputError(f"The {entry} cannot be saved: {error}.") from error
    return {
        "name": entry.name,
        "distribution": entry.distribution,
        "version": entry.version,
        **packed,
    }


def _values(packed: dict[str, Any], fetch: Fetch) -> dict[str, Any]:
    return {name: decode(value, fetch) for name, value in packed.items()}


def restore(target: Any, packed: dict[str, Any], fetch: Fetch) -> Any:
    if not all(map(is_fitted_name, packed)):
        raise ValueError("fitted state must have names that end in '_'")
    vars(target).update(_values(packed, fetch))
    return target


def _unpack(packed: dict[str, Any], fetch: Any) -> Any:
    settings = _values(packed["settings"], fetch)
    if packed["type"] == "auto":
        auto = restore(AutoPartialLabelClassifier(**settings), packed["results"], fetch)
        auto.members_ = {name: _unpack(each, fetch) for name, each in packed["members"].items()}
        return auto
    if packed["type"] != "composition":
        raise ValueError(f"unknown type {packed['type']!r}")
    stages = {kind: _unpack_stage(kind, packed["stages"][kind], fetch) for kind in KINDS}
    model = PartialLabelClassifier(**{k: fresh(stage) for k, stage in stages.items()}, **settings)
    restore(model, packed["results"], fetch)
    model.__dict__.update({f"{kind}_": stage for kind, stage in stages.items()})
    model._encoder = restore(FeatureEncoder(model.scale, model.impute), packed["encoder"], fetch)
    space = _values(packed["space"], fetch)
    if space["search"] == "approximate" and not _has_faiss():
        message = (
            "faiss-cpu is not installed, so this model's neighbour search is exact and slower."
        )
        warnings.warn(message, Notice, stacklevel=2)
        space["search"] = "exact"
    model.space_ = Space(space["points"], model.geometry, model.solver_, space["search"])
    model.space_._layout = space["index"]
    return model


def _has_faiss() -> bool:
    try:
        import faiss  # noqa: F401
    except ImportError:
        return False
    return True


def _unpack_stage(kind: str, packed: dict[str, Any], fetch: Fetch) -> Any:
    name, provider, version = packed["name"], packed["distribution"], packed["version"]
    try:
        entry = registry().find(kind, f"{provider}/{name}")
        entry.load()
    except (InputError, ComponentError) as error:
        raise _Unavailable(
            f"The model needs the {kind} {name!r} from {provider} {version}, which is not "
            "installed, is switched off or fails to load. See `plframe plugins list`."
        ) from error
    try:
        component = instantiate(entry, _values(packed["parameters"], fetch))
    except InputError as error:
        raise _Unavailable(f"The model's {kind} is from {provider} {version}. {error}") from error
    return restore(component, packed["state"], fetch)

"""Saving and loading fitted classifiers, without pickle."""

import os
import zipfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from plframe.errors import ComponentError, InputError, holding_warnings
from plframe.model import AutoPartialLabelClassifier, Model, PartialLabelClassifier
from plframe.model.encoding.columns import is_frozen
from plframe.model.uncertainty import uncertainty_of
from plframe.persistence import archive
from plframe.persistence.migrations import STORED_STAGES
from plframe.persistence.state import State, from_state, state_of
from plframe.persistence.values import AbsentCode, Unsavable, decode, encode
from plframe.registry import fitted_state, instantiate, registry, restore, values_of
from plframe.registry.contracts import medium_of
from plframe.registry.specs import function_name
from plframe.runtime import limits, require_file
from plframe.runtime.signatures import identify

Store = Callable[[Any], str]
Fetch = Callable[[str], Any]

_TYPES = {"composition": PartialLabelClassifier, "auto": AutoPartialLabelClassifier}


class _Unavailable(InputError):
    """The file is sound, but needs something that is not installed."""


def save_model(model: Any, path: str | os.PathLike[str]) -> None:
    """Write a fitted classifier atomically, having checked that it would load as it is now.

    The file holds the training rows, as the metric left them.

    Parameters
    ----------
    model : PartialLabelClassifier or AutoPartialLabelClassifier
        A fitted classifier of registered components.
    path : str or path
        The file, by custom ending in `.plf`.

    Examples
    --------
    >>> save_model(PartialLabelClassifier().fit([[0.0], [1.0]], ["a", "b"]), "model.plf")
    >>> load_model("model.plf").classes_.tolist()
    ['a', 'b']
    """
    if not isinstance(model, Model):
        raise InputError(f"Only plframe's classifiers can be saved, not {type(model).__name__}.")
    if not hasattr(model, "classes_"):
        raise InputError("The model is not fitted yet.")
    if model.uncertainty_ is not None:
        uncertainty_of(model)
    writer = archive.Writer()
    packed = _pack(model, writer.store)
    with holding_warnings(Warning):
        for part in model.parts():
            _check_copy(part, writer)
        for name, each in model.encoding_.encoders.items():
            _check_encoder(
                each, _unpack_stage("encoder", packed["encoders"][name], writer.arrays.__getitem__)
            )
    writer.write(Path(path), packed)


def load_model(path: str | os.PathLike[str], network: Callable[..., Any] | None = None) -> Model:
    """Read a model file. Nothing in it is run: it can only name installed components.

    Parameters
    ----------
    path : str or path
        A file from `save_model` or `plframe fit`, of this release or any earlier one.
    network : function, optional
        If the model was trained with a `network` function of your own, that function. The file has
        its weights, and never its code.

    Returns
    -------
    PartialLabelClassifier or AutoPartialLabelClassifier
    """
    path = Path(path)
    require_file(path)
    try:
        with archive.reading(path) as reader:
            try:
                model = _unpack(reader.model, reader.fetch, _networks(network))
                for part in model.parts():
                    part.probe()
            except _Unavailable:
                raise
            except InputError as error:
                if network or isinstance(_first_cause(error), ImportError):
                    raise
                raise ValueError(error) from error
    except InputError:
        raise
    except MemoryError:
        raise limits.out_of_memory(f"Loading {path.name}") from None
    except RecursionError:
        raise limits.too_deep(path.name) from None
    except PermissionError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}") from error
    except Exception as error:
        if other := _other_kind(path):
            raise InputError(f"{path.name} is not a plframe model. It is {other}.") from error
        raise InputError(
            f"{path.name} is damaged, or is not a plframe model: {type(error).__name__}: {error}"
        ) from error
    assert isinstance(model, Model)
    return model


def _networks(network: Any) -> dict[str, Any]:
    """By the kind of stage. A dict gives a metric and a predictor each their own."""
    return network if isinstance(network, dict) else dict.fromkeys(STORED_STAGES, network)


def _first_cause(error: BaseException) -> BaseException:
    return _first_cause(error.__cause__) if error.__cause__ else error


def _other_kind(path: Path) -> str | None:
    with suppress(OSError, zipfile.BadZipFile):
        if kind := identify(path):
            return None if "model file" in kind or "damaged" in kind else kind
        with path.open("rb") as stream:
            head = stream.read(1024)
        if len(head) > 8 and b"\0" not in head:
            return "text. The model goes first, and the data after it"
    return None


def _check_copy(part: PartialLabelClassifier, writer: archive.Writer) -> None:
    expected, cause = part.probe(), "its probabilities change"
    try:
        networks = {k: getattr(getattr(part, f"{k}_"), "network", None) for k in STORED_STAGES}
        copy = _unpack(_pack(part, writer.store), writer.arrays.__getitem__, networks)
        if np.allclose(copy.probe(), expected, atol=1e-9):
            return
    except ComponentError as error:
        cause = str(error)
    suspects = (registry().title(k, getattr(part, f"{k}_")) for k in ("metric", "predictor"))
    raise ComponentError(
        f"The model would not survive saving ({cause}). The {' or '.join(suspects)} must "
        "keep all its fitted state in attributes that end in '_'."
    )


def _check_encoder(original: Any, copy: Any) -> None:
    if is_frozen(original):
        return
    sample = [medium_of(original).example("a sample of the text")]
    with suppress(Exception):
        if np.allclose(copy.encode(sample), original.encode(sample)):
            return
    raise ComponentError(
        f"The model would not survive saving. The {registry().title('encoder', original)} must "
        "keep all its fitted state in attributes that end in '_'."
    )


def _pack(model: Model, store: Store) -> dict[str, Any]:
    tables, stages, members, encoders = state_of(model)
    return {
        "type": next(name for name, cls in _TYPES.items() if isinstance(model, cls)),
        **{key: {k: encode(v, store) for k, v in table.items()} for key, table in tables.items()},
        "stages": {kind: _pack_stage(kind, stage, store) for kind, stage in stages.items()},
        "members": {name: _pack(member, store) for name, member in members.items()},
        "encoders": {name: _pack_stage("encoder", each, store) for name, each in encoders.items()},
    }


def pack_state(component: object, store: Store) -> dict[str, Any]:
    packed: dict[str, Any] = {"parameters": {}, "state": {}}
    for part, values in (("parameters", values_of(component)), ("state", fitted_state(component))):
        for name, value in values.items():
            if name in getattr(component, "own_code", ()) and callable(value):
                packed[part][name] = {"own_code": function_name(value)}
                continue
            try:
                packed[part][name] = encode(value, store, estimators=part == "parameters")
            except Unsavable as error:
                raise Unsavable(
                    f"{name!r} holds a {error}, and a model file takes only arrays and plain values"
                ) from None
    return packed


def _pack_stage(kind: str, component: object, store: Store) -> dict[str, Any]:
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
    return {key: getattr(entry, key) for key in ("name", "distribution", "version")} | packed


def unpack_values(packed: dict[str, Any], fetch: Fetch) -> dict[str, Any]:
    return {name: decode(value, fetch) for name, value in packed.items()}


def _unpack(packed: dict[str, Any], fetch: Fetch, networks: dict[str, Any]) -> Any:
    tables = dict(packed)
    cls: Any = _TYPES[tables.pop("type")]
    stages, members = tables.pop("stages", {}), tables.pop("members", {})
    encoders = tables.pop("encoders", {})
    state = State(
        {key: unpack_values(table, fetch) for key, table in tables.items()},
        {
            kind: _unpack_stage(kind, stages[kind], fetch, networks.get(kind))
            for kind in STORED_STAGES
            if stages
        },
        {name: _unpack(member, fetch, networks) for name, member in members.items()},
        {name: _unpack_stage("encoder", each, fetch) for name, each in encoders.items()},
    )
    return from_state(cls, state)


def _unpack_stage(kind: str, packed: dict[str, Any], fetch: Fetch, network: Any = None) -> Any:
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
        values = unpack_values(packed["parameters"], fetch)
        if isinstance(own := values.get("network"), AbsentCode):
            if network is None:
                raise InputError(
                    f"It needs your function {own.__name__}, since a file holds no code. Load it "
                    f"in Python, with plframe.load_model(path, network={own.__name__})."
                )
            values["network"] = network
        component = instantiate(entry, values)
    except InputError as error:
        raise _Unavailable(f"The model's {kind} is from {provider} {version}. {error}") from error
    return restore(component, unpack_values(packed["state"], fetch))

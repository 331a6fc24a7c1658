"""What a model file keeps of each classifier, and making the classifier again from that."""

from dataclasses import asdict, replace
from typing import Any, NamedTuple

import numpy as np

from plframe.confidence.label_noise import LabelNoise
from plframe.data import Schema
from plframe.errors import note
from plframe.model import AutoPartialLabelClassifier, FeatureScaler, Model, PartialLabelClassifier
from plframe.model.base import RESULTS
from plframe.model.description import aggregator_spec, encoder_specs
from plframe.model.encoding.step import Encoding
from plframe.model.training_votes import NOT_KEPT, TrainingVotes
from plframe.model.uncertainty import Uncertainty
from plframe.registry import STAGES, fitted_state, fresh, restore
from plframe.space import Space, has_faiss

_NO_FAISS = "faiss-cpu is not installed, so this model's neighbour search is exact and slower."


class State(NamedTuple):
    """Tables of arrays and plain values, components, and other models."""

    tables: dict[str, dict[str, Any]]
    stages: dict[str, Any]
    members: dict[str, Any]
    encoders: dict[str, Any]


def state_of(model: Model) -> State:
    settings = {k: v for k, v in model.get_params(deep=False).items() if k not in STAGES}
    if not isinstance(model.aggregator, str):  # Predicting needs no aggregator.
        settings["aggregator"] = aggregator_spec(model)
    if model.encoder is not None and not isinstance(model.encoder, str):
        settings["encoder"] = encoder_specs(model)
    settings.pop("n_jobs", None)  # That belongs to the machine.
    if isinstance(model.random_state, np.random.RandomState):
        settings["random_state"] = None
    encoding = dict(vars(model.encoding_))
    encoders = encoding.pop("encoders")
    tables = {
        "settings": settings,
        "results": {name: value for name, value in vars(model).items() if name in RESULTS},
        "schema": asdict(replace(model.schema_, features={})),
        "encoding": encoding,
    }
    if model.votes_ is not NOT_KEPT:
        tables["votes"] = {"kept": model.votes_ and model.votes_.table()}
    if model.label_noise_:
        tables["noise"] = dict(vars(model.label_noise_))
    if isinstance(model.uncertainty_, Uncertainty):
        tables["assurance"] = model.uncertainty_.table()
    if isinstance(model, AutoPartialLabelClassifier):
        return State(tables, {}, dict(model.members_), encoders)
    space = model.space_
    tables["scaler"] = fitted_state(model.scaler_)
    tables["space"] = {"points": space.points, "search": space.search, "index": space.layout}
    return State(tables, {kind: getattr(model, f"{kind}_") for kind in STAGES}, {}, encoders)


def from_state(cls: Any, state: State) -> Any:
    """Raises if the state, as read from a file, does not hold together."""
    stages = {kind: fresh(stage) for kind, stage in state.stages.items()}
    model = restore(cls(**stages, **state.tables["settings"]), state.tables["results"])
    model.encoding_ = Encoding(state.encoders, **state.tables["encoding"])
    (_restore_stages if cls is PartialLabelClassifier else _restore_members)(model, state)
    table = state.tables.get("assurance")
    model.uncertainty_ = Uncertainty.from_table(table, len(model.classes_)) if table else None
    model.label_noise_, model.noise_proba_ = _label_noise(model, state), None
    model.votes_ = NOT_KEPT
    if table := state.tables.get("votes"):
        model.votes_ = table["kept"] and TrainingVotes.from_table(table["kept"])
    features = model.encoding_.features(model.scaler_.columns)
    model.schema_ = replace(Schema(**state.tables["schema"]), features=features)
    shape = len(model.transduction_), len(model.classes_)
    if model.classes_.ndim != 1 or model.confidence_.shape != shape:
        raise ValueError("its classes and its confidence do not match")
    for part in model.parts():
        n_inputs = model.encoding_.n_inputs(part.scaler_.n_inputs_)
        if (n_inputs, len(part.classes_)) != (model.n_features_in_, shape[1]):
            raise ValueError("its parts do not match")
    return model


def _label_noise(model: Model, state: State) -> LabelNoise | None:
    if table := state.tables.get("noise"):
        return LabelNoise.from_table(table, len(model.classes_))
    if model.miss_rate and not state.tables.get("votes", {}).get("kept"):
        return LabelNoise.at_rate(model.confidence_ > 0.05, model.miss_rate)  # before format 4
    return None


def _restore_stages(model: PartialLabelClassifier, state: State) -> None:
    for kind, stage in state.stages.items():
        setattr(model, f"{kind}_", stage)
    model.scaler_ = restore(FeatureScaler(model.scale, model.impute), state.tables["scaler"])
    model.scaler_.check()
    points, search, index = (state.tables["space"][k] for k in ("points", "search", "index"))
    if search == "approximate" and not has_faiss():
        search = "exact"
        if index is not None:
            note("no-faiss", _NO_FAISS)
    model.space_ = Space(points, model.geometry, model.solver_, search)
    model.space_.layout = index


def _restore_members(model: AutoPartialLabelClassifier, state: State) -> None:
    model.members_ = state.members
    model.scaler_ = model.parts()[0].scaler_
    blend = model.blended({name: member.probe() for name, member in model.members_.items()})
    if not np.allclose(blend.sum(axis=1), 1):
        raise ValueError("its weights or its calibration are not valid")

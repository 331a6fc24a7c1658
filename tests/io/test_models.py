import io
import json
import shutil
import zipfile
from contextlib import suppress
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

from helpers import ROOT, blobs, builtin, case, quick, write
from plframe import ComponentError, InputError, PartialLabelClassifier
from plframe.io import load_model, read_data, read_features, save_model
from plframe.labelling import disambiguate
from plframe.registry import KINDS, STAGES
from plframe.registry.kinds import Kind
from plframe.space.exact import ExactSearch

X, SETS, _ = blobs(40)
FIXTURES = ROOT / "tests/fixtures/models-v1"
COMPONENTS = [(kind, name) for kind in STAGES for name in builtin(kind)]
SAMPLE = FIXTURES / "metric-lda.plf"


@pytest.mark.parametrize(
    "settings",
    [
        *(case(name, {kind: quick(kind, name)}) for kind, name in COMPONENTS),
        {"predictor": make_pipeline(StandardScaler(), DecisionTreeClassifier())},
        {"search": "approximate", "random_state": None},
    ],
    ids=str,
)
def test_saving_changes_nothing(settings):
    model = PartialLabelClassifier(**settings).fit(X, SETS)
    save_model(model, "m.plf")
    loaded = load_model("m.plf")
    np.testing.assert_array_equal(loaded.predict_proba(X + 1), model.predict_proba(X + 1))
    np.testing.assert_array_equal(loaded.confidence_, model.confidence_)
    assert loaded.fit(X, SETS).score(X, SETS) > 0.5


def test_every_component_has_a_stored_model():
    """A new one gets its file from `fixtures/make_models.py`."""
    stored = {path.stem for path in FIXTURES.parent.glob("models-v*/*.plf")}
    assert {f"{kind}-{name}" for kind, name in COMPONENTS} <= stored


def test_a_loaded_model_does_not_prepare_its_search_again(monkeypatch):
    model = load_model(SAMPLE)
    rows = read_features(FIXTURES / "rows.csv", model).X
    monkeypatch.delattr(ExactSearch, "__init__")
    assert len(model.predict(rows[:1])) == 1


@cache
def members(path=SAMPLE):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def rewritten(changes, path=SAMPLE):
    with zipfile.ZipFile("m.plf", "w") as archive:
        for name, content in (members(path) | changes).items():
            archive.writestr(name, content)
    return "m.plf"


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"version": 1,', '"version": 99,', "format 99.*upgrade"),
        ('"distribution": "plframe"', '"distribution": "gone"', "from gone .*not installed"),
        ('"name": "lda"', '"name": "os:system"', "not installed"),
        ('"components_"', '"transform"', "damaged"),
        ('"components_"', '"other_"', "damaged"),
    ],
)
def test_a_file_that_cannot_be_used(old, new, message):
    manifest = members()["model.json"].decode()
    with pytest.raises(InputError, match=message):
        load_model(rewritten({"model.json": manifest.replace(old, new)}))


def test_loading_runs_no_pickle():
    class Trap:
        def __reduce__(self):
            return Path.touch, (Path("ran"),)

    buffer = io.BytesIO()
    np.save(buffer, np.array([Trap()]), allow_pickle=True)
    with pytest.raises(InputError, match="damaged"):
        load_model(rewritten({"arrays/0.npy": buffer.getvalue()}))
    assert not Path("ran").exists()


def test_what_would_not_load_is_not_saved():
    shutil.copy(SAMPLE, "m.plf")

    class Homemade(DecisionTreeClassifier):
        pass

    with pytest.raises(InputError, match=r"cannot be saved.*Homemade"):
        save_model(PartialLabelClassifier(predictor=Homemade()).fit(X, SETS), "m.plf")
    model = PartialLabelClassifier(predictor="knn").fit(X, SETS)
    model.predictor_.predict_proba = lambda space, queries: np.full((len(queries), 3), 1 / 3)
    with pytest.raises(ComponentError, match="would not survive"):
        save_model(model, "m.plf")
    assert Path("m.plf").read_bytes() == SAMPLE.read_bytes()


@settings(max_examples=5 * settings().max_examples)
@given(st.data())
def test_damaged_bytes_give_the_same_model_or_our_error(data):
    content = bytearray(SAMPLE.read_bytes())
    place = data.draw(st.integers(0, len(content) - 1))
    content[place : data.draw(st.sampled_from([place + 1, None]))] = data.draw(
        st.binary(max_size=1)
    )
    Path("m.plf").write_bytes(content)
    with suppress(InputError):
        np.testing.assert_array_equal(
            load_model("m.plf").space_.points, load_model(SAMPLE).space_.points
        )


def slots(node):
    for key in range(len(node)) if isinstance(node, list) else node:
        yield node, key
        if isinstance(node[key], list | dict):
            yield from slots(node[key])


@settings(max_examples=5 * settings().max_examples)
@given(st.data(), st.sampled_from([SAMPLE, FIXTURES / "auto.plf"]))
def test_any_manifest_gives_a_model_or_our_error(data, path):
    manifest = json.loads(members(path)["model.json"])
    found = list(slots(manifest))
    node, key = found[data.draw(st.integers(0, len(found) - 1))]
    junk = [None, -1, 0, 2.5, "", "x", [], {}, [[]], {"array": "arrays/1.npy"}, {"estimator": "x"}]
    node[key] = data.draw(st.sampled_from(junk))
    with suppress(InputError):
        assert len(load_model(rewritten({"model.json": json.dumps(manifest)}, path)).classes_) == 3


@pytest.mark.parametrize(
    "fit",
    [
        lambda model, data: model.fit(data.X[:2], data.y[:2]),
        lambda model, data: disambiguate(data, model),
    ],
)
def test_a_model_saved_from_python_remembers_how_its_file_was_read(fit):
    data = read_data(
        write("t.csv", "tag;mass;len;label\n7;1.900;2,05;dog\n9;1.000;1,5;cat\n"), id="tag"
    )
    fit(model := PartialLabelClassifier(), data)
    save_model(model, "m.plf")
    write("new.csv", "tag,mass,len\n5,1.900,2\n")
    with pytest.raises(InputError, match="`decimal=','`"):
        read_features("new.csv", load_model("m.plf"))
    assert read_features("new.csv", load_model("m.plf"), decimal=",").ids.tolist() == ["5"]
    data.X.to_parquet("features.parquet")  # What the frame carries does not get in its way.


def test_a_new_kind_of_plugin_leaves_stored_models_alone(monkeypatch):
    monkeypatch.setitem(KINDS, "oracle", Kind(("ask",)))
    save_model(load_model(SAMPLE), "m.plf")
    assert len(load_model("m.plf").classes_) == 3

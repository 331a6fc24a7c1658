"""What every model does alike: frames, weights, groups, pipelines and large data."""

import sys

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from helpers import blobs, expecting
from plframe import AutoPartialLabelClassifier, InputError, PartialLabelClassifier
from plframe.evaluation import compare, cross_validate
from plframe.io import Dataset
from plframe.labelling import disambiguate, predict
from plframe_builtins.metrics.lda import LDA

X, SETS, TRUTH = blobs(d=3)
FRAME = pd.DataFrame(X, columns=list("abc")).assign(coat=["fur", "scale", None] * 30)
MODELS = [PartialLabelClassifier(), AutoPartialLabelClassifier(["ipal", "pl-knn"])]
CONTAINERS = {
    "polars": pl.from_pandas,
    "polars categories": lambda frame: pl.from_pandas(frame).cast({"coat": pl.Categorical}),
    "arrow": pa.Table.from_pandas,
    "pandas on arrow": lambda frame: frame.convert_dtypes(dtype_backend="pyarrow"),
}


@pytest.mark.parametrize("container", CONTAINERS)
def test_any_frame_is_matched_by_name(container):
    convert, expected = CONTAINERS[container], PartialLabelClassifier().fit(FRAME, SETS)
    model = PartialLabelClassifier().fit(convert(FRAME), SETS)
    proba = model.predict_proba(convert(FRAME[["coat", "c", "a", "b"]]))
    np.testing.assert_array_equal(proba, expected.predict_proba(FRAME))


@pytest.mark.parametrize("convert", [pl.from_pandas, pa.Table.from_pandas])
def test_any_frame_of_indicators_names_the_classes(convert):
    y = convert(pd.DataFrame(SETS.mask, columns=SETS.classes))
    assert (PartialLabelClassifier().fit(X, y).transduction_ == TRUTH).mean() > 0.95


def test_predict_takes_plain_rows():
    model = PartialLabelClassifier().fit(X, SETS)
    assert predict(model, X)["label"].tolist() == model.predict(X).tolist()


@pytest.mark.parametrize(
    "model",
    [PartialLabelClassifier(predictor="kernel"), AutoPartialLabelClassifier(["clpl"])],
    ids=type,
)
@pytest.mark.parametrize("heavy", [8, 7.5, 1e6])
@expecting("cannot be trusted")
def test_weights_move_the_boundary(model, heavy):
    noisy, sets, truth = blobs(300, d=3, spread=4)
    weights = np.where(truth == "cat", heavy, 1)
    plain, weighted = (clone(model).fit(noisy, sets, sample_weight=w) for w in (None, weights))
    new = blobs(300, d=3, spread=4, seed=1)[0]
    assert weighted.confidence_.shape == (300, 3) and sets.contains(weighted.transduction_).all()
    assert (weighted.predict(new) == "cat").mean() > (plain.predict(new) == "cat").mean() + 0.05


def test_rows_of_no_weight_teach_nothing_and_copies_do_not_vouch_for_each_other():
    weights = np.append(np.random.default_rng(0).integers(2, 5, 60), np.zeros(30))
    spoiled = [*SETS[:60], *[{"cat"}] * 15, *SETS[75:]]
    model = PartialLabelClassifier().fit(X, spoiled, sample_weight=weights)
    alone = PartialLabelClassifier().fit(X[:60], SETS[:60], sample_weight=weights[:60])
    np.testing.assert_array_equal(model.predict_proba(X), alone.predict_proba(X))
    assert (np.delete(model.transduction_ == TRUTH, range(60, 75))).mean() > 0.95


@pytest.mark.parametrize("weights", [[1, 2], [-1] * 90, [np.nan] * 90, [0] * 90])
def test_wrong_weights(weights):
    with pytest.raises(InputError, match="sample_weight"):
        PartialLabelClassifier().fit(X, SETS, sample_weight=weights)


def test_a_group_cannot_talk_its_own_rows_out_of_their_set():
    """One tight group has its own class, but for one row. Only its neighbours say otherwise."""
    rows = np.vstack([X, 30 + 0.01 * X[:10]])
    y, groups = [*SETS, *[{"wolf"}] * 9, {"cat"}], np.minimum(np.arange(100), 90)
    model = PartialLabelClassifier(predictor="knn:n_neighbors=5", miss_rate=0.3)
    assert model.fit(rows, y).transduction_[-1] == "wolf"
    assert disambiguate(Dataset(rows, y, groups=groups), model)["label"].iloc[-1] != "wolf"


def test_a_pipeline_as_the_metric():
    metric = make_pipeline(PCA(2, svd_solver="randomized"), LDA())
    model = PartialLabelClassifier(metric, random_state=3).set_params(metric__pca__n_components=3)
    assert (model.fit(X, SETS).predict(X) == TRUTH).mean() > 0.95
    assert model.space_.points.shape[1] == 3 and model.metric_[0].random_state == 3
    assert metric[0].n_components == 2 and not hasattr(metric[0], "components_")
    assert (
        cross_validate(model, Dataset(X, SETS), folds=2).summary()[0]["covering_rate"]["mean"] > 0.9
    )


@pytest.mark.parametrize("model", MODELS, ids=type)
@expecting("cannot be trusted")
def test_a_pipeline_as_the_model(model):
    gapped = np.where(np.eye(90, 3), np.nan, X)
    data = Dataset(gapped, SETS, TRUTH, groups=np.arange(90) // 3)
    pipeline = make_pipeline(SimpleImputer(), StandardScaler(), clone(model))
    assert (disambiguate(data, pipeline)["label"] == TRUTH).mean() > 0.95
    assert (predict(pipeline, gapped)["label"] == TRUTH).mean() > 0.95
    system = {"model": pipeline, "grid": {"simpleimputer.strategy": ["mean", "median"]}}
    result = compare({"data": data, "folds": 2, "systems": system}, cache="c", n_jobs=2)
    assert [entry["accuracy"]["mean"] > 0.85 for entry in result.summary()] == [True, True]
    result.save("r.html")


@pytest.mark.parametrize("preset", ["clpl", "pl-knn", "ipal"])
def test_faiss_is_asked_for_only_by_a_method_that_searches(preset, monkeypatch):
    monkeypatch.setitem(sys.modules, "faiss", None)
    big, sets, truth = blobs(200_000, d=3)
    model = PartialLabelClassifier.from_preset(preset)
    if preset == "clpl":
        assert (model.fit(big, sets).predict(big[:99]) == truth[:99]).mean() > 0.95
    else:
        with pytest.raises(InputError, match=r"search='exact'.*pip install faiss-cpu"):
            model.fit(big, sets)

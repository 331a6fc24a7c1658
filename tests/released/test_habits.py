"""Files and programs that worked with 0.1.0, and that votes and encoders could disturb."""

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.model_selection import GroupKFold, cross_val_score

from plframe import CandidateSets, PartialLabelClassifier
from plframe.evaluation import cross_validate
from plframe.io import Dataset, read_data
from plframe.model import assemble

pytestmark = pytest.mark.filterwarnings("ignore")
X = np.random.default_rng(0).normal(size=(24, 2)) + np.tile([[0], [6]], (12, 1))
LABELS = ["a", "b"] * 12


def read(tmp_path, columns, **options):
    pd.DataFrame(columns).to_csv(path := tmp_path / "data.csv", index=False)
    return read_data(path, **options)


def test_a_performer_who_describes_the_item_is_a_feature(tmp_path):
    songs = {"song": list("sssttt"), "performer": list("pppqqq"), "label": list("aabbba")}
    data = read(tmp_path, songs, item="song")
    assert list(data.X) == ["performer"]
    np.testing.assert_allclose(data.y.prior[0], [2 / 3, 1 / 3])


def test_a_large_count_beside_unused_prose_is_a_feature(tmp_path):
    people = 10**6 + 37 * np.random.default_rng(0).permutation(24)
    notes = [f"a long remark on the town number {i}" for i in range(24)]
    data = read(tmp_path, {"u": X[:, 0], "population": people, "note": notes, "labels": LABELS})
    assert list(data.X) == ["u", "population"]


def test_unique_paths_are_a_better_id_than_one_that_repeats(tmp_path):
    paths = [f"img/{i}a.jpg" for i in range(24)]
    columns = {"path": paths, "site_id": list("xyz") * 8, "u": X[:, 0], "labels": LABELS}
    assert read(tmp_path, columns).id_name == "path"


def test_scale_none_leaves_embeddings_alone():
    frame = pd.DataFrame({"embedding 0": X[:, 0] * 99, "w": X[:, 1]})
    model = PartialLabelClassifier(scale="none").fit(frame, LABELS)
    np.testing.assert_array_equal(model.scaler_.transform(frame), frame)


@pytest.mark.parametrize("miss_rate", [None, 0])
def test_recorded_settings_make_the_same_model(miss_rate):
    described = PartialLabelClassifier(aggregator="blend", miss_rate=miss_rate).describe()
    assert assemble(described).miss_rate == miss_rate


def test_routed_groups_go_to_the_splitter():
    with sklearn.config_context(enable_metadata_routing=True):
        scores = cross_val_score(
            PartialLabelClassifier(),
            X,
            CandidateSets(LABELS),
            cv=GroupKFold(2),
            params={"groups": np.arange(24) // 4},
        )
    assert scores.min() > 0.8


def test_annotators_rows_can_be_shuffled_and_renumbered(tmp_path):
    data = read(tmp_path, {"u": X[:, 0], "r1": LABELS, "r2": LABELS}, annotators="r*")
    order = np.random.default_rng(0).permutation(24)
    shuffled = Dataset(data.X.iloc[order].reset_index(drop=True), data.y[order])
    assert cross_validate(PartialLabelClassifier(), shuffled, folds=2).summary()

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from helpers import blobs
from plframe import (
    CandidateSets,
    ComponentError,
    InputError,
    PartialLabelClassifier,
    PlframeWarning,
)
from plframe.evaluation import ShuffledKFold, covering_rate, log_likelihood, out_of_fold_proba

X, SETS, TRUTH = blobs()
FORMS = {
    "CandidateSets": SETS,
    "sets": list(SETS),
    "lists": [sorted(row) for row in SETS],
    "series of sets": pd.Series(list(SETS)),
    "booleans": SETS.mask,
    "integers": SETS.mask.astype(int),
    "frame": pd.DataFrame(SETS.mask, columns=SETS.classes),
    "labels": TRUTH,
}


@parametrize_with_checks(
    [
        PartialLabelClassifier(),
        PartialLabelClassifier("lda", predictor="knn", rounds=2, impute=True),
    ]
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("scoring", [None, covering_rate, log_likelihood])
@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_y_in_a_grid_search(form, scoring):
    knn = PartialLabelClassifier(predictor="knn:weights=uniform")
    pipeline, cv = make_pipeline(StandardScaler(), knn), ShuffledKFold(3)
    # A vote of all 60 rows ignores the features. It comes first, where a tie would choose it.
    name, choices = "partiallabelclassifier__predictor__n_neighbors", [60, 5]
    search = GridSearchCV(pipeline, {name: choices}, cv=cv, scoring=scoring, error_score="raise")
    search.fit(X, FORMS[form])
    assert search.best_params_ == {name: 5}

    mask = TRUTH[:, None] == SETS.classes if form == "labels" else SETS.mask
    for fold, (train, test) in enumerate(cv.split(X)):
        for k, found in zip(choices, search.cv_results_[f"split{fold}_test_score"], strict=True):
            model = clone(pipeline).set_params(**{name: k}).fit(X[train], mask[train])
            proba = model.predict_proba(X[test])
            if scoring is log_likelihood:
                expected = np.log((proba * mask[test]).sum(axis=1).clip(1e-12))
            else:
                expected = mask[test, proba.argmax(axis=1)]
            assert found == pytest.approx(expected.mean())
    assert (search.predict_proba(X).argmax(axis=1) == np.arange(90) % 3).mean() > 0.95


def test_candidate_sets_keep_their_classes_and_votes_in_a_fold():
    part = CandidateSets.from_votes([[3, 1, 0], [0, 0, 2]], ["a", "b", "c"])[np.array([0]), ...]
    assert part.classes.tolist() == ["a", "b", "c"] and part.prior.tolist() == [[0.75, 0.25, 0]]


def test_out_of_fold_columns_keep_their_meaning():
    y = [{"aardvark"}, *SETS[1:]]
    proba = out_of_fold_proba(PartialLabelClassifier(), X, y)
    assert proba[0, 0] == 0 and (CandidateSets(y).classes[proba.argmax(1)] == TRUTH).mean() > 0.9


def spoiled(value):
    copy = X.copy()
    copy[7, 2] = value
    return copy


@pytest.mark.parametrize(
    ("features", "y", "message"),
    [
        (X[:3], [{"a"}, set(), {"b"}], "row 1 .*empty"),
        (X[:2], np.array([[1, 0], [0, 0]]), "row 1 .*empty"),
        (spoiled(np.nan), SETS, "NaN in row 7, column 2"),
        (spoiled(-np.inf), SETS, "infinity in row 7, column 2"),
        (pd.DataFrame(spoiled(np.nan), columns=list("abcde")), SETS, "row 7, column 'c'"),
        (pd.DataFrame({"a": [1, "oops", 3]}), [0, 1, 0], "'a'.*row 1 has 'oops'"),
        (X, SETS[:80], "90 rows but y has 80"),
        (X[:2], [[0, 1], [1, 0]], "ambiguous"),
        (X[:2], pd.Series([[0, 1], [1, 0]]), "ambiguous"),
        (X[:2], np.array([[1, 0], [2, 1]]), "row 1, column 0"),
        (X[:2], [1.0, np.nan], "NaN.*row 1"),
        (X[:2], ["a", None], "row 1"),
        (X[:2], [{"a"}, {1}], "mixes"),
    ],
)
def test_bad_input_is_named(features, y, message):
    with pytest.raises(InputError, match=message):
        PartialLabelClassifier().fit(features, y)


@pytest.mark.parametrize("metric", ["identity", "lda", "gmml"])
def test_permuting_rows_and_renaming_classes_permutes_the_result(metric):
    order = np.random.default_rng(0).permutation(90)
    noisy, sets, _ = blobs(d=12, spread=3)
    first = PartialLabelClassifier(metric).fit(noisy, sets.mask)
    second = PartialLabelClassifier(metric).fit(noisy[order], sets.mask[order, ::-1])
    np.testing.assert_allclose(second.confidence_, first.confidence_[order, ::-1], atol=1e-6)


@pytest.mark.parametrize("stage", ["ipal", "kernel", "forest"])
def test_the_result_does_not_depend_on_the_threads(stage):
    big, sets, _ = blobs(1100, d=20, spread=3)
    predictor = "knn" if stage == "ipal" else stage
    one, three = (
        PartialLabelClassifier("spfml:max_iter=8", stage, predictor, n_jobs=jobs).fit(big, sets)
        for jobs in (1, 3)
    )
    np.testing.assert_array_equal(one.confidence_, three.confidence_)
    np.testing.assert_array_equal(one.predict_proba(big[:50]), three.predict_proba(big[:50]))


def test_each_round_learns_from_the_last_confidence_and_disambiguates_from_the_prior():
    seen = {"metric": [], "prior": [], "out": []}

    class Metric:
        def fit(self, X, confidence):
            seen["metric"].append(confidence)
            self.factor_ = len(seen["metric"])
            return self

        def transform(self, X):
            return X * self.factor_

    class Sharpen:
        def disambiguate(self, space, prior):
            seen["prior"].append(prior)
            weights = prior * (1 + len(seen["prior"]) * np.arange(3))
            seen["out"].append(weights / weights.sum(axis=1, keepdims=True))
            return seen["out"][-1]

    PartialLabelClassifier(Metric(), Sharpen(), rounds=3).fit(X, SETS)
    np.testing.assert_allclose(seen["metric"], [SETS.prior, *seen["out"][:2]])
    np.testing.assert_allclose(seen["prior"], [SETS.prior] * 3)


@pytest.mark.parametrize(
    "settings",
    [
        {"rounds": 3},
        {"metric": "lda", "disambiguator": "none", "rounds": 2},
        {"disambiguator": "none", "predictor": "knn", "solver": "qp"},
    ],
)
def test_a_stage_without_effect_is_reported(settings):
    with pytest.warns(PlframeWarning, match="no effect"):
        PartialLabelClassifier(**settings).fit(X, SETS)


@pytest.mark.filterwarnings("error")
def test_a_solver_that_only_the_predictor_calls_is_not_reported():
    assert (
        PartialLabelClassifier(disambiguator="none", solver="qp").fit(X, SETS).score(X, SETS) > 0.9
    )


def test_a_broken_stage_is_named():
    class Leaky:
        def disambiguate(self, space, prior):
            return np.full(prior.shape, 1 / 3)

    with pytest.raises(ComponentError, match=r"disambiguator .*Leaky.*outside the candidates"):
        PartialLabelClassifier(disambiguator=Leaky()).fit(X, SETS)


def test_frames_are_matched_by_name_and_encoded_on_training_rows():
    frame = pd.DataFrame({"size": [1, 2, 9, np.nan], "coat": ["fur", "fur", "scale", "scale"]})
    model = PartialLabelClassifier(impute=True, predictor="knn:n_neighbors=1").fit(
        frame, list("aabb")
    )
    assert model.feature_names_in_.tolist() == ["size", "coat"]
    new = pd.DataFrame({"extra": 0, "coat": ["scale", "scale", "fur"], "size": [np.nan, 2, 900]})
    assert model.predict(new)[:2].tolist() == ["b", "b"]
    assert model.scaler_.transform(new[["size", "coat"]])[0, 0] == pytest.approx(-1.5 / 10.25**0.5)
    with pytest.raises(InputError, match=r"lacks.*'coat'"):
        model.predict(new[["size"]])
    with pytest.warns(PlframeWarning, match="feather"):
        model.predict(new.assign(coat="feather"))


def test_sparse_input():
    dense, thin = (PartialLabelClassifier().fit(each, SETS) for each in (X, sparse.csr_array(X)))
    np.testing.assert_array_equal(thin.confidence_, dense.confidence_)


def test_a_row_can_leave_its_set_only_when_allowed():
    wrong = [{"dog", "lynx"}, *SETS[1:]]
    assert PartialLabelClassifier().fit(X, wrong).transduction_[0] != "cat"
    assert PartialLabelClassifier(miss_rate=0.1).fit(X, wrong).transduction_[0] == "cat"


def test_labels_that_were_probably_misread():
    with pytest.warns(PlframeWarning, match="taken as one class"):
        PartialLabelClassifier().fit(X, ["|".join(sorted(labels)) for labels in SETS])
    with pytest.raises(InputError, match="one side is text"):
        PartialLabelClassifier().fit(X, SETS.mask).score(X, list(SETS))


def peak(function):
    tracemalloc.start()
    try:
        function()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.slow
@pytest.mark.parametrize("metric", ["spfml:max_iter=1,batch_size=none", "gmml", "lda"])
def test_no_stage_holds_an_n_by_n_array(metric):
    big, sets, _ = blobs(9000)
    model = PartialLabelClassifier(metric, n_jobs=1)
    assert peak(lambda: model.fit(big, sets).predict(big)) < 9000**2 / 2


@pytest.mark.slow
def test_float32_is_not_copied_to_float64_whole():
    big, sets, _ = blobs(8000, d=1000)
    big = big.astype(np.float32)
    model = PartialLabelClassifier(n_jobs=1)
    # The scaled rows and the search table are one float32 copy each. A float64 one would be two.
    assert peak(lambda: model.fit(big, sets)) < 3.9 * big.nbytes
    assert model.space_.points.dtype == np.float32


def test_whole_number_categories_with_a_gap():
    frame = pd.DataFrame({"kind": pd.Categorical([None, *(np.arange(1, 90) % 3)])})
    model = PartialLabelClassifier().fit(frame, SETS)
    assert model.predict(pd.DataFrame({"kind": [0, 1, 2]})).tolist() == ["cat", "dog", "lynx"]


def test_bare_indicators_score_as_the_fitted_classes():
    model = PartialLabelClassifier().fit(X, SETS)
    for y in (SETS.mask, sparse.csr_array(SETS.mask), pd.DataFrame(SETS.mask)):
        assert model.score(X, y) == model.score(X, SETS) > 0.9


def test_a_bad_value_is_named_by_its_row_in_the_whole_data():
    with pytest.raises(InputError, match="row 7"):
        PartialLabelClassifier(miss_rate=0.1).fit(spoiled(np.nan), SETS)


def test_reordering_classes_keeps_the_votes():
    sets = CandidateSets(CandidateSets.from_votes([[9, 1]], ["a", "b"]), ["b", "c", "a"])
    assert sets.prior.tolist() == [[0.1, 0, 0.9]]

from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import check_estimator

from helpers import NEED_TORCH, blobs, builtin, case, expecting, quick
from plframe import CandidateSets, InputError, Notice, PartialLabelClassifier, Space
from plframe.registry import STAGES
from plframe.registry.specs import build
from plframe.testing import check_component, strategies
from plframe_builtins._ridge import KernelRidge, gaussian
from plframe_builtins.predictors.scikit import ScikitLearn

COMPONENTS = [case(name, kind, name) for kind in STAGES for name in builtin(kind)]
COMPOSITIONS = [
    {kind: quick(kind, name) for kind, name in zip(STAGES, names, strict=True)}
    for names in product(*map(builtin, STAGES))
    if set(names).isdisjoint(NEED_TORCH)
]
WITH_TORCH = [
    case(name, {kind: quick(kind, name), "disambiguator": disambiguator})
    for kind in STAGES
    for name in builtin(kind)
    for disambiguator in ("none", "ipal")
    if name in NEED_TORCH
]
pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def assert_sound(stages, X, sets, **settings):
    model = PartialLabelClassifier(**stages, **settings, n_jobs=1).fit(X, sets)
    proba = model.predict_proba(np.vstack([X[:3], -2 * X[:2]]))
    assert np.isfinite(proba).all() and (proba >= 0).all()
    np.testing.assert_allclose(proba.sum(axis=1), 1)
    assert sets.contains(model.transduction_).all()
    assert not proba[:, ~sets.mask.any(axis=0)].round(9).any()


@pytest.mark.slow
@pytest.mark.parametrize(("kind", "name"), COMPONENTS)
def test_conformance(kind, name):
    check_component(quick(kind, name), kind, examples=settings().max_examples // 2)


@pytest.mark.parametrize(
    "stages", COMPOSITIONS + WITH_TORCH, ids=lambda s: "+".join(v.split(":")[0] for v in s.values())
)
@expecting("has no effect")
def test_every_composition_on_degenerate_data(stages):
    # More features than rows, fewer rows than k, repeats, and constant and collinear features.
    X = np.random.default_rng(0).normal(size=(8, 10))
    X[5:], X[:, 0], X[:, 1] = X[0], 7, 2 * X[:, 2]
    sets = CandidateSets([{0}, {1}, {2}, {0, 1}, {0, 1, 2}, {1, 2}, {0}, {2}], classes=range(4))
    assert_sound(stages, X, sets)
    assert_sound(stages, 1e8 * X[:, :3], sets, scale="none", geometry="euclidean")
    assert_sound(stages, 1e-8 * X, CandidateSets(np.ones((8, 3))), scale="none")


@settings(max_examples=10 * settings().max_examples)
@given(
    st.sampled_from(COMPOSITIONS),
    strategies.problems(),
    st.sampled_from(["standard", "minmax", "none"]),
    st.sampled_from(["cosine", "euclidean"]),
    st.integers(1, 2),
    st.sampled_from([np.float64, np.float32]),
)
@expecting("")
def test_any_composition_on_any_data(stages, problem, scale, geometry, rounds, dtype):
    X, sets = problem[0].astype(dtype), CandidateSets.from_votes(problem[1])
    assert_sound(stages, X, sets, scale=scale, geometry=geometry, rounds=rounds)


def accuracy_alone(X, sets, truth, **stage):
    """Accuracy on the second half of the rows, with no other stage to do this one's work."""
    half, stages = len(X) // 2, {"disambiguator": "none", "predictor": "knn"} | stage
    model = PartialLabelClassifier(**stages, geometry="euclidean").fit(X[:half], sets[:half])
    return (model.predict(X[half:]) == truth[half:]).mean()


@pytest.mark.parametrize(
    "name", [case(n) for n in builtin("metric") if n not in ("identity", "rank")]
)
def test_learned_metrics_see_through_noise_features(name):
    X, sets, truth = blobs(900, d=60, spread=1.2, p=0.5)
    name += ":noise=1" * (name == "deep-spfml")  # The manual's advice for such data.
    plain, learned = (accuracy_alone(X, sets, truth, metric=m) for m in ("identity", name))
    assert learned > max(0.9, plain + 0.08)


@expecting("lie far beyond")
def test_rank_sees_through_heavy_tails():
    X, sets, truth = blobs(400, p=0.5)
    X = np.exp(4 * X)
    plain, ranked = (accuracy_alone(X, sets, truth, metric=m) for m in ("identity", "rank"))
    assert ranked > max(0.9, plain + 0.15)


def test_identity_and_none_change_nothing():
    X, sets, _ = blobs()
    model = PartialLabelClassifier("identity", "none", scale="none").fit(X, sets, resolve=False)
    np.testing.assert_array_equal(model.space_.points, X)
    np.testing.assert_allclose(model.confidence_, sets.prior)


@pytest.mark.parametrize("predictor", ["knn", "clpl", "pl-svm", "network"])
def test_with_no_disambiguator_a_row_takes_the_predictors_best_candidate(predictor):
    X, sets, truth = blobs(180, p=1)
    model = PartialLabelClassifier(disambiguator="none", predictor=predictor).fit(X, sets)
    best = np.where(sets.mask, model.predict_proba(X), -1).argmax(axis=1)
    assert model.transduction_.tolist() == sets.classes[best].tolist()
    assert (model.transduction_ == truth).mean() > 0.9


@pytest.mark.parametrize("name", [n for n in builtin("disambiguator") if n != "none"])
def test_disambiguators_beat_the_prior(name):
    X, sets, truth = blobs(180, p=1)
    true = truth[:, None] == sets.classes
    model = PartialLabelClassifier(disambiguator=name).fit(X, sets)
    assert (sets.prior[true] == 0.5).all()
    assert model.confidence_[true].mean() > 0.8 and (model.transduction_ == truth).mean() > 0.95


@pytest.mark.parametrize("name", [case(n) for n in builtin("predictor")])
def test_predictors_learn_without_a_disambiguator(name):
    # These two keep one label a row, so they need most rows to have only one.
    X, sets, truth = blobs(360, p=0.2 if name in ("reconstruction", "sklearn") else 0.9)
    assert accuracy_alone(X, sets, truth, predictor=name) > 0.9


@pytest.mark.parametrize("name", builtin("solver"))
def test_solvers_recover_the_weights_that_made_a_query(name):
    rng = np.random.default_rng(0)
    points, made = rng.normal(size=(6, 9)), rng.normal(size=(20, 6)).clip(0)
    neighbours, weights = Space(points, "euclidean", name).weights(6, made @ points)
    np.testing.assert_allclose(weights, np.take_along_axis(made, neighbours, axis=1), atol=1e-6)


@pytest.mark.parametrize("name", [case(n) for n in builtin("metric")])
def test_metrics_are_transformers(name):
    check_estimator(build("metric", quick("metric", name)), on_skip=None)


@pytest.mark.parametrize("name", ["spfml", "gmml", "lda"])
def test_reduction_keeps_the_directions_that_separate(name):
    X, sets, _ = blobs(300, d=8)
    metric = build("metric", f"{name}:n_components=2").fit(X, list(sets))
    assert metric.transform(X).shape == (300, 2)
    assert (metric.components_[:, :3] ** 2).sum() > 0.8 * (metric.components_**2).sum()


@pytest.mark.parametrize("name", builtin("solver"))
@given(strategies.solver_problems())
def test_solvers_meet_the_kkt_conditions(name, problem):
    gram, rhs = problem
    weights = build("solver", name).solve(gram, rhs)
    slope = rhs - np.einsum("bij,bj->bi", gram, weights)
    tolerance = 1e-7 * np.abs(rhs).max(axis=1, keepdims=True) + 1e-12
    assert (weights >= 0).all() and (slope <= tolerance).all()
    assert (np.abs(slope * weights) <= tolerance * (1 + weights)).all()


@pytest.mark.parametrize("landmarks", [None, 59])
def test_the_kernels_shortcut_is_leave_one_out(landmarks):
    X, sets, _ = blobs(60, d=3)
    ridge = KernelRidge(Space(X, "euclidean"), 1.0, 0.1, landmarks, 0)
    K, mean = gaussian(X, X, ridge.bandwidth), sets.prior.mean(axis=0)
    rest = np.arange(1, 60)
    weights = np.linalg.solve(K[np.ix_(rest, rest)] + 0.1 * np.eye(59), sets.prior[rest] - mean)
    np.testing.assert_allclose(
        ridge.held_out(sets.prior)[0], K[0, rest] @ weights + mean, atol=2e-3
    )


@pytest.mark.parametrize(
    ("stages", "rows", "notice"),
    [
        ({"predictor": "kernel:regularization=1"}, 2600, "Nyström"),
        ({"metric": "spfml:max_iter=3"}, 10_000, "batches"),
    ],
)
def test_approximations_are_announced(stages, rows, notice):
    X, sets, truth = blobs(rows)
    with pytest.warns(Notice, match=notice):
        model = PartialLabelClassifier(**stages).fit(X, sets)
    assert (model.predict(X[:500]) == truth[:500]).mean() > 0.97


@pytest.mark.parametrize(
    "predictor",
    [
        "sklearn:estimator=SVC,C=10",
        "sklearn:estimator=sklearn.naive_bayes.GaussianNB",
        "sklearn:estimator=MLPClassifier,hidden_layer_sizes=(8,8),max_iter=600",
        ScikitLearn(make_pipeline(StandardScaler(), SVC())),
        SVC(),
    ],
)
def test_any_scikit_learn_classifier(predictor):
    X, sets, truth = blobs()
    assert (
        PartialLabelClassifier(predictor=predictor).fit(X, sets).predict(X) == truth
    ).mean() > 0.9


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("estimator=SVM", "SVC"),
        ("estimator=os.system", "no classifier"),
        ("estimator=SVC,c=1", "'c'"),
    ],
)
def test_a_wrong_scikit_learn_classifier(options, message):
    with pytest.raises(InputError, match=message):
        PartialLabelClassifier(predictor=f"sklearn:{options}").fit(*blobs()[:2])

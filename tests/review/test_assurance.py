"""Prediction sets, coarser names and unfamiliar rows."""

import numpy as np
import pandas as pd
import pytest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from helpers import ROOT, blobs, cli, expecting, reviews, write, write_blobs
from plframe import AutoPartialLabelClassifier, InputError, Notice, PartialLabelClassifier
from plframe.confidence.prediction_sets import Thresholds
from plframe.io import Dataset, load_model, save_model
from plframe.labelling import disambiguate, fit, predict, resolve, results


def covered(sets, truth):
    return np.mean([label in each for label, each in zip(truth, sets, strict=True)])


def audit_of(truth, n):
    return pd.DataFrame({"input_row": range(1, n + 1), "answer": truth[:n], "audit": True})


def test_estimated_sets_cover_and_are_saved():
    (X, sets, _), (new, _, truth) = blobs(600, spread=4), blobs(2000, spread=4, seed=1)
    model = AutoPartialLabelClassifier(["kernel"]).fit(X, sets)
    save_model(model, "m.plf")
    for coverage in (0.9, 0.95):
        with pytest.warns(Notice, match="an estimate"):
            found = model.predict_sets(new, coverage)
        assert coverage - 0.02 < covered(found, truth) < coverage + 0.045
        assert load_model("m.plf").predict_sets(new, coverage) == found


def test_conformal_thresholds_cover_however_wrong_the_probabilities():
    rng, rates = np.random.default_rng(0), []
    for _ in range(300):
        proba, truth = rng.dirichlet(np.full(6, 0.3), 360), rng.integers(6, size=360)
        thresholds = Thresholds.estimate(proba, proba).with_audit(proba[:60], truth[:60])
        rates.append(thresholds.members(proba, 0.9)[np.arange(60, 360), truth[60:]].mean())
    assert np.mean(rates) == pytest.approx(55 / 61, abs=0.007)


@expecting("no random sample")
def test_an_audit_makes_the_sets_conformal_where_the_candidates_mislead():
    (X, _, truth), (new, _, new_truth) = blobs(900), blobs(900, seed=1)
    data = Dataset(X, [*np.where(truth == "lynx", "cat", truth)[:-1], "lynx"])
    model = PartialLabelClassifier(disambiguator="none", predictor="kernel")
    assert covered(fit(data, model).predict_sets(new), new_truth) < 0.75
    with pytest.warns(Notice, match="conformal, from 150"):
        table = disambiguate(data, model, answers=audit_of(truth, 150), coverage=0.9)
    assert covered(table["set"].str.split("|"), truth) > 0.87
    save_model(fit(data, model, answers=audit_of(truth, 150)), "m.plf")
    with pytest.warns(Notice, match="conformal, from 150"):
        assert covered(load_model("m.plf").predict_sets(new), new_truth) > 0.85


def test_the_commands_add_their_columns_last():
    write_blobs()
    cli("fit", "pets.csv", "--preset", "ipal", "-o", "m.plf")
    done = cli("predict", "m.plf", "pets.csv", "--coverage", 0.9, "--unfamiliar", "--all-classes")
    assert done.stdout.splitlines()[0].endswith("confidence:lynx,set,unfamiliar")
    assert "an estimate" in done.stderr
    assert "below 1" in cli("predict", "m.plf", "pets.csv", "--coverage", 90, code=2).output


def test_an_older_model_says_what_to_do():
    model = load_model(ROOT / "tests/fixtures/models-v1/auto.plf")
    with pytest.raises(InputError, match="Fit it again"):
        model.predict_sets(np.zeros((1, model.n_features_in_)))
    save_model(model, "again.plf")


def test_fallback_is_the_most_specific_sure_name():
    rng, truth = np.random.default_rng(0), np.tile(["wren", "tit", "duck", "pike"], 60)
    X = 9 * np.column_stack([truth == "duck", truth == "pike"]) + rng.normal(size=(240, 2))
    labels = np.where((np.arange(240) >= 120) & (truth != "pike"), "Bird", truth)
    labels = np.r_[labels[:-4], ["wren|pike"] + [""] * 3]
    pd.DataFrame({"u": X[:, 0], "v": X[:, 1], "label": labels}).to_csv("birds.csv", index=False)
    write("tree.csv", "coarse,classes\nAnimal,Bird|pike\nBird,Songbird|duck\nSongbird,wren|tit\n")
    shared = ["birds.csv", "--taxonomy", "tree.csv", "--members", "kernel"]
    cli("disambiguate", *shared, "--min-confidence", 0.9, "-o", "labels.csv")
    found = pd.read_csv("labels.csv")["fallback"]
    assert (found[:120] == truth[:120]).all() and found[236] == "wren"
    assert found[120:124].tolist() == ["Songbird", "Songbird", "duck", "pike"]
    cli("disambiguate", *shared, "--min-confidence", 1, "-o", "labels.csv")
    assert not (pd.read_csv("labels.csv")["fallback"][:237] == "Animal").any()
    cli("fit", *shared, "-o", "m.plf")
    cli(
        "predict",
        "m.plf",
        write("new.csv", "u,v\n0,0\n9,0\n"),
        "--min-confidence",
        0.9,
        "-o",
        "p.csv",
    )
    assert pd.read_csv("p.csv")["fallback"].tolist() == ["Songbird", "duck"]


@pytest.mark.parametrize("copies", [1, 3])
def test_unfamiliar_rows(copies):
    def embeddings(n, seed, used=slice(0, 20)):
        rng, rows = np.random.default_rng(seed), np.zeros((n, 40))
        rows[:, used] = rng.normal(size=(n, 20))
        rows += 0.2 * rng.normal(size=rows.shape)
        return rows / np.linalg.norm(rows, axis=1, keepdims=True)

    X = np.tile(embeddings(500, 0), (copies, 1))
    model = PartialLabelClassifier(metric="lda").fit(X, X[:, 0] > 0)
    save_model(model, "m.plf")
    for each in (model, load_model("m.plf")):
        assert each.unfamiliar(embeddings(1000, 1)).mean() < 0.06
        assert each.unfamiliar(embeddings(100, 2, slice(10, 30))).all()
        assert each.unfamiliar(np.zeros((1, 40))).all()


def test_the_gap_between_clusters_is_unfamiliar_through_a_pipeline_too():
    X, sets, _ = blobs(300, d=2, q=2, spread=0.2)
    model = make_pipeline(StandardScaler(), PartialLabelClassifier()).fit(X, sets)
    table = predict(model, [[2.5, 2.5], [5, 0]], unfamiliar=True, coverage=0.9)
    assert table["unfamiliar"].tolist() == [True, False] and table["set"][1] == "cat"


def test_predicting_in_blocks_changes_nothing(monkeypatch):
    X, sets, _ = blobs()
    model = PartialLabelClassifier().fit(X, sets)
    whole = predict(model, X, coverage=0.9, all_classes=True)
    monkeypatch.setattr(results, "_BLOCK_CELLS", 60)
    pd.testing.assert_frame_equal(predict(model, X, coverage=0.9, all_classes=True), whole)
    X[77, 1] = np.nan
    with pytest.raises(InputError, match="row 77"):
        predict(model, X)


def test_a_fitted_encoder_knows_its_own_kind_of_text():
    (texts, sets, _), new = reviews(400), reviews(300, seed=1)[0]
    model = PartialLabelClassifier().fit(texts, sets)
    assert model.unfamiliar(new).mean() < 0.08
    assert model.unfamiliar(["quarterly revenue exceeded forecasts", "雨が降っています"]).all()


@expecting("no random sample")
def test_the_audit_sets_the_models_thresholds_without_the_outside_check():
    X, sets, truth = blobs(300, spread=3)
    answers = {"input_row": range(1, 61), "answer": truth[:60], "audit": True}
    model = PartialLabelClassifier()
    resolve(Dataset(X, sets), model, answers=pd.DataFrame(answers), check_outside=False)
    with pytest.warns(Notice, match="conformal"):
        predict(model, X, coverage=0.9)

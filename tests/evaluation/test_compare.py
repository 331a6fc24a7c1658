import json
import subprocess
import time
from dataclasses import replace
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from helpers import ROOT, blobs, cli, cli_json, expecting, spawn, write, write_blobs
from plframe import AutoPartialLabelClassifier, InputError, PartialLabelClassifier, PlframeWarning
from plframe.evaluation import (
    ShuffledKFold,
    approximated_accuracy,
    compare,
    covering_rate,
    log_likelihood,
)
from plframe.evaluation.experiments.definition import read_experiment
from plframe.evaluation.statistics import paired_p_value
from plframe.io import Dataset
from plframe_builtins.metrics.spfml import SPFML

DATA = Dataset(*blobs(spread=2.5), name="blobs")
K = {"predictor.n_neighbors": [1, 5, 15]}


def without_times(entries):
    return [[{**fold, "fit_seconds": 0} for fold in entry["folds"]] for entry in entries]


def test_scorers_match_classes_by_name():
    class Fixed:
        classes_ = np.array(["a", "b", "c"])

        def predict_proba(self, X):
            return np.array([[0.5, 0.3, 0.2], [0.1, 0.2, 0.7]])

        def predict(self, X):
            return np.array(["a", "c"])

    y = [{"a", "b"}, {"b", "new"}]
    assert covering_rate(Fixed(), None, y) == 0.5
    assert approximated_accuracy(Fixed(), None, y) == pytest.approx(0.5 / 0.8 / 2)
    assert log_likelihood(Fixed(), None, y) == pytest.approx(np.log([0.8, 0.2]).mean())


def test_groups_stay_together():
    groups = np.arange(90) // 7
    folds = list(ShuffledKFold(4, 2).split(DATA.X, groups=groups))
    assert all(not set(groups[train]) & set(groups[test]) for train, test in folds)
    assert sorted(np.concatenate([test for _, test in folds[:4]])) == list(range(90))
    # Each group has its own class, so only a leak could predict it.
    write("t.csv", "site,x,label\n" + "".join(f"s{i // 5},{i // 5},c{i // 5}\n" for i in range(30)))
    common = (
        "compose",
        "t.csv",
        "--predictor",
        "knn:n_neighbors=1",
        "--geometry",
        "euclidean",
        "--folds",
        3,
    )
    assert cli_json(*common, "--groups", "site")["covering_rate"]["mean"] == 0
    assert cli_json(*common)["covering_rate"]["mean"] > 0.5


def test_the_t_tests():
    first, second = np.random.default_rng(0).normal([[0.5], [0]], size=(2, 10))
    plain = stats.ttest_rel(first, second)
    assert paired_p_value(first, second) == pytest.approx(plain.pvalue)
    corrected = 2 * stats.t.sf(abs(plain.statistic) / np.sqrt(1 + 10 / 9), 9)
    assert paired_p_value(first, second, 1 / 9) == pytest.approx(corrected)


def test_systems_meet_on_identical_folds():
    poor = {"name": "poor", "preset": "pl-knn", "predictor": "knn:n_neighbors=90,weights=uniform"}
    twin = {"name": "twin", "model": PartialLabelClassifier()}
    result = compare(
        {"data": DATA, "ambiguate": {"p": [0.2, 0.5]}, "systems": ["ipal", twin, poor]}
    )
    assert result.win_tie_loss() == {"twin": (0, 2, 0), "poor": (2, 0, 0)}
    assert result.summary()[0]["accuracy"] == result.summary()[1]["accuracy"]


@pytest.mark.parametrize(("key", "fits"), [("grid", 3), ("tune", 3 * (3 + 1))])
def test_a_grid_over_k_does_not_refit_the_metric(key, fits, monkeypatch):
    calls, original = [], SPFML._components
    monkeypatch.setattr(SPFML, "_components", lambda *args: calls.append(1) or original(*args))
    shared = compare(
        {"data": DATA, "folds": 3, "systems": {"preset": "spfml-knn", key: K}}
    ).summary()
    assert len(calls) == fits
    if key == "grid":
        alone = {"preset": "spfml-knn", "predictor": "knn:n_neighbors=5"}
        expected = compare({"data": DATA, "folds": 3, "systems": alone}).summary()
        assert without_times(shared)[1:2] == without_times(expected)


@expecting("cannot be trusted", "true label is not a candidate")
def test_scrambled_true_labels_change_no_model_and_no_choice(monkeypatch):
    def record(cls):
        def fit(self, *args, **kwargs):
            original(self, *args, **kwargs)
            fitted.append((self.confidence_.tobytes(), self.predict_proba(DATA.X).tobytes()))
            return self

        original = cls.fit
        monkeypatch.setattr(cls, "fit", fit)

    record(PartialLabelClassifier)
    record(AutoPartialLabelClassifier)
    systems = [{"preset": "spfml-knn", "tune": K}, {"preset": "auto", "members": "ipal,kernel"}]
    runs = []
    for truth in (DATA.truth, np.random.default_rng(0).permutation(DATA.truth)):
        fitted = []
        summary = compare(
            {"data": replace(DATA, truth=truth), "folds": 2, "systems": systems}, n_jobs=1
        ).summary()
        chosen = [fold["chosen"] for entry in summary for fold in entry["folds"]]
        runs.append((fitted, chosen, summary[0]["accuracy"]["mean"]))
    assert runs[0][:2] == runs[1][:2] and len(runs[0][0]) > 20 and all(runs[0][1])
    assert runs[0][2] > runs[1][2] + 0.2


def test_cells_are_keyed_by_data_composition_seed_and_version(monkeypatch):
    def cells(data=DATA, predictor="knn", seed=0):
        compare(
            {"data": data, "folds": 2, "seed": seed, "systems": {"predictor": predictor}}, cache="c"
        )
        return len(list(Path("c").iterdir()))

    assert [cells(), cells(predictor="knn:n_neighbors=10")] == [2, 2]
    assert [
        cells(seed=1),
        cells(predictor="knn:n_neighbors=9"),
        cells(replace(DATA, X=DATA.X + 1)),
    ] == [4, 6, 8]
    monkeypatch.setattr("plframe.model.description.__version__", "99")
    assert cells() == 10


def test_a_failing_cell_is_reported_and_never_averaged():
    class Fussy:
        def disambiguate(self, space, prior):
            assert len(prior) % 2 == 0  # Folds of 89 rows differ in size.
            return prior

    fussy = {"name": "fussy", "model": PartialLabelClassifier(disambiguator=Fussy())}
    result = compare(
        {"data": Dataset(DATA.X[1:], DATA.y[1:]), "folds": 5, "systems": ["ipal", fussy]}, cache="c"
    )
    good, bad = result.summary()
    assert 0 < len(bad["errors"]) < 5 and bad["covering_rate"] is None and bad["test"] is None
    assert good["covering_rate"] and "failed" in str(result)
    assert len(list(Path("c").iterdir())) == 10 - len(bad["errors"])
    write_blobs()
    cli(
        "compare",
        "pets.csv",
        "--preset",
        "lda-knn",
        "--grid",
        "metric.n_components=2,99",
        "-j",
        1,
        code=1,
    )


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def stored():
    return {path: path.stat().st_mtime_ns for path in Path(".plframe-cache").glob("*.json")}


LONG = "compare", "digits", "--preset", "ipal", "--preset", "pl-knn", "--repeats", 3


@pytest.mark.slow
def test_a_killed_run_resumes():
    process = spawn(*LONG, "--jobs", 1, stdout=subprocess.DEVNULL)
    wait_for(lambda: len(stored()) >= 3)
    process.kill()
    process.wait()
    before = stored()
    resumed = cli_json(*LONG, "--jobs", 2)["results"]
    assert len(before) < len(stored()) == 60 and before.items() <= stored().items()
    assert without_times(resumed) == without_times(
        cli_json(*LONG, "--no-cache", "-j", 1)["results"]
    )


@pytest.mark.slow
def test_a_dask_cluster_that_loses_a_worker(cluster):
    address, workers = cluster()
    process = spawn(*LONG, "--scheduler", address, "--json", stdout=subprocess.PIPE)
    try:
        wait_for(lambda: len(stored()) >= 6)
        workers[0].kill()
        assert len(stored()) < 60
        remote = json.loads(process.communicate(timeout=180)[0])["results"]
    finally:
        process.kill()
    assert without_times(remote) == without_times(cli_json(*LONG, "--no-cache", "-j", 1)["results"])


def test_every_output_and_names_stay_text():
    name = "<script>$a_b&%</script>"
    frame = (
        pd.DataFrame(DATA.X)
        .add_prefix("x")
        .assign(label=np.where(DATA.truth == "cat", name, DATA.truth))
    )
    frame.to_csv("t.csv", index=False)
    write(
        "e.toml",
        f"""folds = 2
        data = [{{source = "t.csv", name = "{name}", ambiguate = {{p = [0.2, 0.6]}}}}]
        systems = ["ipal", {{preset = "spfml-knn", grid.predictor.n_neighbors = [1, 5]}}]""",
    )
    cli(
        "compare",
        "e.toml",
        "-j",
        1,
        "--report",
        "r.html",
        *(f"-or.{s}" for s in ("csv", "json", "md", "tex")),
    )
    means = [
        entry["accuracy"]["mean"] for entry in json.loads(Path("r.json").read_text())["results"]
    ]
    assert (
        pd.read_csv("r.csv")["accuracy_mean"].tolist() == pytest.approx(means) and len(means) == 6
    )
    assert r"\textless{}script\textgreater{}\$a\_b\&\%" in Path("r.tex").read_text()
    assert f"{means[0]:.3f} ±" in Path("r.md").read_text("utf-8")

    class Page(HTMLParser):
        def handle_starttag(self, tag, attributes):
            assert tag not in ("script", "link")
            assert all(
                v.startswith(("#", "data:")) for k, v in attributes if k.endswith(("href", "src"))
            )

        def handle_data(self, data):
            texts.append(data)

    texts = []
    Page().feed(Path("r.html").read_text("utf-8"))
    headings = {
        "Against ambiguity",
        "Parameter sensitivity",
        "Convergence",
        "Confusion",
        "Reliability",
    }
    assert {name, "after the metric", *headings} <= set(texts)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("data = [", "e.toml"),
        ('data = "digits"', "systems"),
        ('data = "digits"\nsystems = "ipal"\nfold = 3', "Did you mean 'folds'"),
        ('data = "digits"\nsystems = ["ipal", "ipal"]', "both called"),
        (
            'data = "digits"\nsystems = {preset = "ipal", grid = {"predictor.k" = [1]}}',
            "n_neighbors",
        ),
        ("data = 'digits'\nsystems = {rounds = 1, tune.rounds = [1], tune_by = 'x'}", "covering"),
        ("data = 'digits'\n[[systems]]\nname = 'ipal'", "no `preset` and no stage"),
        ("data = 'digits'\n[[systems]]\npreset = 'ipal'\nfolds = 5", "above the first"),
        ("data = 'digits'\nsystems = {preset = 'ipal', tune_folds = 5}", "without `tune`"),
        ("data = 'digits'\nsystems = {preset = 'auto', grid.rounds = [1]}", "its own stages"),
        ("systems = 'ipal'\ndata = {source = 'a.csv', case_sensitive = 'false'}", "true or false"),
        ("systems = 'ipal'\ndata = {source = 'a.csv', ignore = 5}", "'ignore' must be text"),
    ],
)
def test_a_wrong_experiment(text, message):
    with pytest.raises(InputError, match=message):
        compare(write("e.toml", text))


@pytest.mark.slow
def test_the_papers_experiment_files_are_valid(real_data):
    if not (real_data / "letter.csv").exists():
        pytest.skip("needs the UCI data sets")
    files = sorted((ROOT / "docs/experiments").glob("*.toml"))
    assert len(files) >= 10 and all(read_experiment(path, {}).problems for path in files)


def test_unregistered_code_is_never_mistaken_for_other_code():
    def keeping(columns):
        class Metric:
            def fit(self, X, confidence):
                return self

            def transform(self, X):
                return X[:, columns]

        return {"name": str(columns), "model": PartialLabelClassifier(Metric())}

    for systems in ([keeping([0, 1, 2]), keeping([3, 4])], [keeping([3, 4]), keeping([0, 1, 2])]):
        summary = compare({"data": DATA, "folds": 3, "systems": systems}, cache="c").summary()
        found = {entry["system"]: entry["accuracy"]["mean"] for entry in summary}
        assert found["[0, 1, 2]"] > 0.7 > 0.5 > found["[3, 4]"]


@expecting("true label is not a candidate")
def test_a_data_set_made_by_hand():
    gapped = pd.Series(DATA.truth).where(np.arange(90) % 2 == 0)
    (entry,) = compare({"data": Dataset(DATA.X, list(DATA.y), gapped), "systems": "ipal"}).summary()
    assert entry["accuracy"]["mean"] > 0.7
    with pytest.raises(InputError, match="No true label"):
        compare({"data": Dataset(DATA.X, DATA.y.mask, DATA.truth), "systems": "ipal"})


def test_none_is_a_name_in_a_grid_of_stages():
    write_blobs()
    result = cli_json(
        "compare", "pets.csv", "--preset", "ipal", "--grid", "disambiguator=none,ipal", "-j", 1
    )
    assert [entry["parameters"]["disambiguator"] for entry in result["results"]] == ["none", "ipal"]


def test_repeats_that_give_the_same_folds_count_once():
    grouped = replace(DATA, groups=np.arange(90) // 15)
    experiment = {"data": grouped, "folds": 6, "systems": ["ipal", "pl-knn"]}
    with pytest.warns(PlframeWarning, match="20 repeats gave only 1 way"):
        repeated = compare(experiment | {"repeats": 20}).summary()
    assert repeated[1]["test"] == compare(experiment).summary()[1]["test"]
    assert len(compare(experiment | {"folds": 2, "repeats": 2}).summary()[0]["folds"]) == 4


def test_the_table_says_what_tuning_chose():
    tuned = {"preset": "pl-knn", "tune": {"predictor.n_neighbors": [60, 5]}}
    result = compare({"data": DATA, "folds": 3, "systems": tuned})
    assert "predictor.n_neighbors=5 (3 of 3 folds)" in str(result)

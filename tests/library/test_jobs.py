"""Whatever the command line does, Python does, with the same defaults and no side effects."""

import csv
import inspect
import io
import json
import urllib.request
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import plframe
from helpers import ROOT, cli, cli_json, expecting, reviews, write, write_blobs
from plframe import InputError, Notice, PlframeWarning
from plframe.cli.options import Stages
from plframe.evaluation import compare, compose
from plframe.keywords import MethodKeywords, ReadKeywords, Request
from plframe.options import OPTIONS
from plframe.store.runs import recalled
from reviewers import answers

QUICK = {"members": "pl-knn,kernel"}
FLAGS = "--members", "pl-knn,kernel"


def as_json(summary):
    return json.loads(json.dumps(summary, default=str))


def test_each_command_gives_what_its_call_gives():
    write_blobs(truth=True)
    assert as_json(plframe.inspect_data("pets.csv")) == cli_json("inspect", "pets.csv")

    printed = cli_json("disambiguate", "pets.csv", *FLAGS, "-o", "a.csv")
    assert as_json(plframe.disambiguate("pets.csv", output="b.csv", **QUICK)) == printed | {
        "output": "b.csv"
    }
    labels = plframe.resolve("pets.csv", **QUICK)
    assert as_json(labels.summary()) | {"output": "a.csv"} == printed
    assert Path("a.csv").read_text() == Path("b.csv").read_text()

    cli("fit", "pets.csv", *FLAGS, "-o", "m.plf")
    stream = io.StringIO()
    assert plframe.predict(labels.model, "pets.csv", output=stream)["rows"] == 90
    assert stream.getvalue().splitlines() == cli("predict", "m.plf", "pets.csv").stdout.splitlines()

    composed = compose("pets.csv", preset="pl-knn", folds=3)["accuracy"]
    assert composed == cli_json("compose", "pets.csv", "--preset=pl-knn", "--folds=3")["accuracy"]
    compared = compare(pd.read_csv("pets.csv"), preset="pl-knn", folds=3)
    assert compared.summary()[0]["accuracy"] == composed and "<table" in compared._repr_html_()


def test_the_model_of_a_resolution_is_what_fit_gives():
    truth = write_blobs(spread=3)
    given = answers(np.arange(0, 90, 3), truth)
    labels = plframe.resolve("pets.csv", **QUICK)
    X = labels.data.X
    taught = labels.update(given).model.predict_proba(X)
    np.testing.assert_allclose(
        taught, plframe.fit("pets.csv", answers=given, **QUICK).predict_proba(X)
    )
    assert not np.allclose(taught, labels.model.predict_proba(X))


def test_the_keywords_are_the_options():
    assert [*ReadKeywords.__annotations__] == [*OPTIONS]
    assert [*MethodKeywords.__annotations__] == [*Stages.__annotations__]
    write_blobs()
    with pytest.raises(InputError, match="Did you mean 'annotators'"):
        plframe.resolve("pets.csv", anotators="r*")
    with pytest.raises(InputError, match="not both"):
        plframe.resolve("pets.csv", plframe.PartialLabelClassifier(), preset="ipal")


def test_no_public_job_returns_any():
    classes = plframe.Resolution, plframe.Store, plframe.ReviewServer
    methods = [each for cls in classes for each in vars(cls).values() if inspect.isfunction(each)]
    functions = [getattr(plframe, name) for name in plframe.__all__]
    for each in filter(inspect.isfunction, functions + methods):
        if each.__doc__ and each.__name__ != "hookimpl":
            assert "Any" not in str(each.__annotations__["return"])[:10], each


def test_a_message_names_the_flag_or_the_keyword():
    write("t.csv", "x,--bird\n1,a\n2,b\n")
    assert "--candidates" in cli("inspect", "t.csv", code=2).stderr
    with pytest.raises(InputError, match=r"`candidates=`.*'--bird'"):
        plframe.resolve("t.csv")
    with pytest.warns(PlframeWarning, match="pass `negation='not'`"):
        plframe.read_data(write("t.csv", "x,labels\n1,cat\n2,dog\n3,not cat\n"))


@pytest.mark.parametrize("store", [(), ("--store", "pets.answrs.db")])
def test_a_reviews_answers_that_go_unused_are_pointed_to(store):
    write_blobs()
    fit = "fit", "pets.csv", "--preset", "pl-knn", "-o", "m.plf"
    assert "are not used" not in cli(*fit).stderr
    plframe.resolve("pets.csv", preset="pl-knn", store="pets.answers.db", answers={"001": "dog"})
    assert "pass --store pets.answers.db" in cli(*fit, *store).stderr
    assert "are not used" not in cli(*fit, "--store", "pets.answers.db").stderr


def test_parameters_that_a_spec_drops_from_its_preset_are_named():
    write_blobs()
    fit = "fit", "pets.csv", "--preset", "lda-ipal", "-o", "m.plf", "--predictor"
    assert "'weights' go back to their defaults" in cli(*fit, "knn:n_neighbors=5").stderr
    assert "their defaults" not in cli(*fit, "clpl").stderr


def test_a_warning_points_to_the_users_line():
    frame = pd.DataFrame({"x": [1.0, 2.0], "labels": ["cat", "NA"]})
    with pytest.warns(PlframeWarning) as caught:
        plframe.read_data(frame)
    assert caught[0].filename == __file__


def test_a_call_leaves_the_process_as_it_found_it():
    write_blobs()
    write("long.csv", "x,note,labels\n1," + "a" * 200_000 + ",cat\n2,b,dog\n")
    plframe.resolve("pets.csv", **QUICK).write_report("first.html")  # Imports add filters.
    before = [*warnings.filters], csv.field_size_limit()
    plframe.resolve("pets.csv", **QUICK).write_report("second.html")
    assert plframe.inspect_data("long.csv")["rows"] == 2
    assert ([*warnings.filters], csv.field_size_limit()) == before


def test_results_show_a_few_lines_and_text_stays_text():
    write_blobs()
    frame = pd.read_csv("pets.csv").replace("cat", "<b>$cat$\x1b", regex=True)
    labels = plframe.resolve(frame, **QUICK)
    for shown in (labels, labels.data):
        assert len(repr(shown)) < 500 and "90 rows" in repr(shown) and "\x1b" not in repr(shown)
        assert "&lt;b&gt;$cat$" in shown._repr_html_() and "<b>" not in shown._repr_html_()


def post(server, route, **body):
    request = urllib.request.Request(server.address + route, json.dumps(body).encode())
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as response:
        return json.load(response)


def test_a_review_is_served_beside_the_caller_and_can_be_stopped():
    write_blobs()
    labels = plframe.resolve(pd.read_csv("pets.csv"), answers={"3": "dog"}, **QUICK)
    with pytest.raises(InputError, match="`store=`"):
        labels.serve(browser=False, block=False)
    server = labels.serve(store="s.db", browser=False, block=False)
    (card,) = post(server, "next", tab="t", n=1)["rows"]
    sent = {name: card[name] for name in ("key", "check", "drawnFrom")}
    said = {"named": ["wolf"], "denied": []}
    post(server, "answer", **sent, said=said, replaces=[], reviewer="r", receipt="1")
    server.stop()
    table = server.labels().table().set_index("id")
    assert table["label"][table["answered"]].to_dict() == {"3": "dog", card["key"]: "wolf"}
    assert "stopped" in repr(server) and [each.name for each in Path().glob("s.db*")] == ["s.db"]
    with pytest.raises(OSError, match="refused"):
        post(server, "state", tab="t")


def test_a_seed_of_0_overrides_the_stored_one():
    write_blobs()
    cli("disambiguate", "pets.csv", "--preset", "pl-knn", "--seed", 7, "--store", "s.db")
    seeds = [recalled(plframe.Store("s.db"), Request(None, random_state=s)).seed for s in (None, 0)]
    assert seeds == [7, 0]


@expecting("no more often", "--encoder", "encoder=")
def test_fit_says_how_good_the_classifier_is_on_audited_rows():
    texts, _, truth = reviews(120)
    for is_telling in (True, False):
        order = np.arange(120) if is_telling else np.random.default_rng(0).permutation(120)
        frame = pd.DataFrame({"text": np.array(texts)[order], "label": truth})
        audit = answers(np.random.default_rng(0).permutation(120)[:60], truth, audit=True)
        with pytest.warns(PlframeWarning) as caught:
            found = plframe.fit(frame, answers=audit, output="m.plf", **QUICK)["held_out"]
        told = {each.message.finding.kind: each.category for each in caught}
        assert told["held-out"] is Notice and ("poor-tfidf" in told) != is_telling
        assert found["rows"] == 60
        assert found["low"] > 0.8 if is_telling else found["low"] < 1 / 3 < found["high"]


@pytest.mark.slow
def test_the_tutorial_notebook_runs_on_a_real_kernel(monkeypatch):
    nbformat, nbclient = pytest.importorskip("nbformat"), pytest.importorskip("nbclient")
    for sample in (ROOT / "docs").glob("*.csv"):
        Path(sample.name).write_bytes(sample.read_bytes())
    monkeypatch.setenv("BROWSER", "true")
    notebook = nbformat.read(ROOT / "docs/tutorial.ipynb", as_version=4)
    nbclient.NotebookClient(notebook, timeout=300, kernel_name="python3").execute()
    outputs = [each for cell in notebook.cells for each in cell.get("outputs", [])]
    shown = "".join(each.get("data", {}).get("text/html", "") for each in outputs)
    assert "Audit: the labels are" in shown and "Open the review" in shown
    assert any(each.output_type == "display_data" for each in outputs)  # a progress bar, cleared
    assert " --" not in "".join(each.get("text", "") for each in outputs)
    assert len(plframe.load_model("tickets.plf").classes_) == 4

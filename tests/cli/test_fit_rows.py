"""`--fit-rows` fits on a sample, and still speaks of all the rows, in memory or in blocks."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers import blobs, cli, cli_json, crowd
from plframe import PartialLabelClassifier, Votes, labelling
from plframe.data import Dataset
from plframe.errors import InputError, Notice
from plframe.io import blocks, load_model, read_data
from plframe.io.set_cells import set_cells
from plframe.labelling import block_resolver, large_data
from plframe.model.sampling import Sampler

N, RARE = 1200, [700, 701, 1190]
QUICK = "--fit-rows", 200, "--preset", "kernel"


@pytest.fixture
def rows():
    """Sorted by class, with a class of three rows, blank labels, gaps, and sets that miss."""
    X, sets, truth = blobs(N, spread=2.2, p=0.8)
    table = pd.DataFrame(X.round(4)).add_prefix("x")
    table = table.assign(labels=set_cells(sets.mask, sets.classes), truth=truth)
    table = table.sort_values("truth", kind="stable", ignore_index=True)
    table.loc[RARE, ["x4", "labels", "truth"]] = 30.0, "owl", "owl"
    table.loc[100:160, "labels"] = ""
    table.loc[[5, 900], "x1"] = np.nan
    table.loc[[20, 30], ["x0", "x1", "x2", "labels"]] = 9.0, -2.0, -2.0, "dog"
    table.insert(0, "id", [f"{row:05}" for row in range(N)])
    table["site"] = np.where(np.arange(N) % 4, "pond", "mill")
    table.to_parquet("rows.parquet")
    return table


@pytest.fixture
def in_blocks(monkeypatch):
    """Sets the blocks' size, and gives the sizes of all that is then read."""
    sizes, read = [], large_data.read_file

    def watched(*arguments, **options):
        sizes.append(len((data := read(*arguments, **options)).X))
        return data

    def use(size):
        sizes.clear()
        monkeypatch.setattr(large_data, "FEWEST_ROWS", 0)
        monkeypatch.setattr(block_resolver, "QUEUE_ROWS", 150)
        monkeypatch.setattr(large_data, "read_file", watched)
        monkeypatch.setattr(blocks, "BLOCK_ROWS", size)
        monkeypatch.setattr(blocks, "BLOCK_BYTES", 2**16)
        return sizes

    return use


def read(name):
    return pd.read_csv(name, dtype={"id": str})


def answer(rows, n, name="answers.csv"):
    review = read("review.csv")[:n]
    review.assign(answer=rows["truth"].to_numpy()[review["input_row"] - 1]).to_csv(
        name, index=False
    )
    return review


@given(st.lists(st.integers(0, 300), max_size=5), st.integers(10, 400), st.integers(0, 9))
def test_the_sample_has_its_size_and_every_class_whatever_the_blocks(cuts, size, seed):
    named = np.random.default_rng(seed).random((300, 4)) < [0.5, 0.3, 0.02, 0.005]
    whole, parts = Sampler(size, seed), Sampler(size, seed)
    whole.add([*"abcd"], named)
    for block in np.split(named, sorted(cuts)):
        parts.add([*"dcba"], block[:, ::-1])
    chosen = whole.rows()
    assert chosen.tolist() == parts.rows().tolist() and len(chosen) == min(size, 300)
    assert (named[chosen].any(axis=0) == named.any(axis=0)).all()
    assert named[chosen].any(axis=1).sum() == min(size, named.any(axis=1).sum())


@pytest.mark.parametrize("form", ["parquet", "csv", "folder"])
def test_blocks_of_any_size_give_what_memory_gives(rows, in_blocks, form):
    rows.to_csv("rows.csv", index=False)
    Path("rows.folder").mkdir()
    for place, part in enumerate((rows[:500], rows[500:])):
        part.to_parquet(f"rows.folder/{place}.parquet", index=False)
    command = "disambiguate", f"rows.{form}", *QUICK, "--all-classes", "--keep", "site", "-v"
    told = cli(*command, "-o", "whole.csv")
    whole = read("whole.csv")
    assert "sample of 200 of the 1,200 rows" in told.stderr
    assert whole["label"][RARE].tolist() == ["owl"] * 3
    assert whole["outside"][30] == "cat"
    assert all(a in b.split("|") for a, b in zip(whole["label"], whole["candidates"], strict=True))
    for size in (50, 333):
        sizes = in_blocks(size)
        again = cli(*command, "-o", "parts.csv")
        assert max(sizes) <= max(size, 200) and sum(sizes) >= N
        pd.testing.assert_frame_equal(read("parts.csv"), whole, atol=1e-5, rtol=0)
        assert again.stdout.replace("parts", "whole") == told.stdout
        for phrase in ("61 rows with no label", "2 missing values", "1,200 rows, 6 features"):
            assert again.stderr.count(phrase) == 1 and phrase in told.stderr


@pytest.mark.parametrize("ids", [True, False])
def test_the_queue_the_audit_and_the_shares_speak_of_all_the_rows(rows, in_blocks, ids):
    (rows if ids else rows.drop(columns="id")).to_parquet("rows.parquet")
    command = "disambiguate", "rows.parquet", *QUICK, "-o", "out.csv"
    shares = "--prevalence", "shares.csv", "--by", "site"
    cli(*command, "--review", "whole.csv", "--audit", 80)
    sizes = in_blocks(170)
    cli(*command, "--review", "review.csv", "--audit", 80, *shares)
    labels, review, whole = read("out.csv"), answer(rows, 120), read("whole.csv")
    same = ["input_row", "audit", "drawn_from", "label"]
    pd.testing.assert_frame_equal(review[same], whole[same][:120])
    counted = read("shares.csv").set_index(["group", "class"])["counted"]
    for key, share in labels.groupby(rows["site"])["label"].value_counts(normalize=True).items():
        assert counted[key] == pytest.approx(share, abs=2e-6)

    answered = *command, "--answers", "answers.csv", *shares, "--coverage", 0.9
    found = cli_json(*answered, "--review", "next.csv")
    after, parts = read("out.csv"), read("shares.csv")
    assert max(sizes) < 400
    places = review["input_row"] - 1
    assert np.flatnonzero(after["answered"]).tolist() == sorted(places)
    assert (after["label"] == rows["truth"])[places].all() and after["set"].notna().all()
    assert not set(read("next.csv")["input_row"]) & set(review["input_row"])
    right, audit = (after["label"] == rows["truth"]).mean(), found["audit"]
    assert found["accuracy"] == {"value": pytest.approx(right), "rows": N}
    assert (audit["of"], audit["rows"]) == (N, 80) and audit["low"] < right < audit["high"]

    expected = cli_json(*answered, "--store", "all.db")["audit"]  # A store reads all at once.
    assert audit == pytest.approx(expected, abs=0.01)
    pd.testing.assert_frame_equal(parts, read("shares.csv"), atol=0.015, rtol=0)
    pd.testing.assert_frame_equal(after, read("out.csv"), atol=1e-4, rtol=0)


def test_answered_rows_join_the_sample_of_a_classifier_alone(rows):
    command = "disambiguate", "rows.parquet", *QUICK, "-o", "out.csv"
    cli(*command, "--review", "review.csv", "--audit", 50)
    answer(rows, 70)
    data, model = read_data("rows.parquet"), PartialLabelClassifier(impute=True)
    labelling.resolve(data, model, answers="answers.csv", fit_rows=200)
    assert len(model.confidence_) == 200
    labelling.fit(data, model, answers="answers.csv", fit_rows=200)
    assert 250 < len(model.confidence_) <= 270


def test_a_page_names_rows_as_the_file_does(rows, in_blocks):
    in_blocks(170)
    command = "disambiguate", "rows.parquet", *QUICK, "-o", "out.csv"
    cli(*command, "--review", "review.csv", "--audit", 20)
    review = answer(rows, 30)
    cli(*command, "--answers", "answers.csv", "--review", "page.html", "--audit", 5)
    page = Path("page.html").read_text("utf-8")
    content = json.loads(re.search(r'type="application/json"[^>]*>(.*?)</script>', page, re.S)[1])
    assert all(int(each["id"]) + 1 == each["row"] for each in content["rows"] + content["earlier"])
    earlier = {each["row"]: each["drawnFrom"] or "" for each in content["earlier"]}
    assert earlier == dict(review.set_index("input_row")["drawn_from"].fillna(""))
    assert {each["drawnFrom"] for each in content["rows"][:5]} == {review["drawn_from"][0]}


def test_typed_answers_find_their_rows_outside_the_sample(rows, in_blocks):
    sizes = in_blocks(170)
    Path("typed.csv").write_text("id,answer\n120,lynx\n00130,not cat\n")
    cli("disambiguate", "rows.parquet", *QUICK, "--answers", "typed.csv", "-o", "out.csv")
    found = read("out.csv")
    assert found["label"][120] == "lynx" and found["label"][130] != "cat" and max(sizes) == 202


def test_a_bad_last_row_names_its_line_and_leaves_the_earlier_output(rows, in_blocks):
    in_blocks(170)
    rows.astype({"x3": str}).replace({"x3": {str(rows["x3"][N - 1]): "oops"}}).to_csv(
        "rows.csv", index=False
    )
    Path("out.csv").write_text("earlier")
    result = cli("disambiguate", "rows.csv", *QUICK, "-o", "out.csv", code=2)
    assert f"line {N + 1}, column 'x3'" in result.stderr
    assert Path("out.csv").read_text() == "earlier"


def test_what_needs_all_the_rows_is_refused_if_they_do_not_fit(rows, in_blocks, monkeypatch):
    monkeypatch.setenv("PLFRAME_MEMORY_GB", "0.0002")
    result = cli("disambiguate", "rows.parquet", *QUICK, "--store", "s.db", code=2)
    assert "--store needs all the rows at once" in result.stderr


def test_fit_saves_the_same_model_from_blocks(rows, in_blocks):
    assert "fitted on 200 rows" in cli("fit", "rows.parquet", *QUICK, "-o", "whole.plf").stdout
    sizes = in_blocks(170)
    assert "of the 1,200 rows" in cli("fit", "rows.parquet", *QUICK, "-o", "parts.plf").stderr
    whole, parts = (load_model(name).predict_proba(rows) for name in ("whole.plf", "parts.plf"))
    assert sizes == [200] and whole.shape == (N, 4) and np.allclose(whole, parts)


def test_votes_outside_the_sample_count_by_their_voters():
    said, truth = crowd(900, q=3)
    X = blobs(900, spread=3.0)[0]
    data, model = Dataset(X, Votes.from_matrix(said)), PartialLabelClassifier.from_preset("kernel")
    with pytest.warns(Notice, match="sample of 150 of the 900"):
        labels = labelling.disambiguate(data, model, fit_rows=150)["label"]
    majority = (data.y.prior.argmax(axis=1) == truth).mean()
    assert len(model.confidence_) == 150 and (labels == truth).mean() > majority + 0.03


def test_a_sample_of_all_the_rows_changes_nothing_and_a_tiny_one_is_refused():
    data, model = Dataset(*blobs()[:2]), PartialLabelClassifier()
    whole = labelling.disambiguate(data, model)
    assert whole.equals(labelling.disambiguate(data, model, fit_rows=90))
    with pytest.raises(InputError, match="10 or more, not 3"):
        labelling.disambiguate(data, model, fit_rows=3)
    Path("unread.parquet").write_text("not a table")
    assert "10 or more" in cli("fit", "unread.parquet", "--fit-rows", 3, "-o", "m", code=2).output

"""A data frame is read as its file would be, and its rows stay its own."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import plframe
from helpers import NAMES, blobs, crowd, reviews
from plframe import Dataset, InputError, PartialLabelClassifier, PlframeWarning, Votes
from plframe.errors import holding_warnings

pytestmark = pytest.mark.filterwarnings("ignore::plframe.errors.PlframeWarning")


@st.composite
def tables(draw):
    """Columns of plain values, and the options to read them with."""
    n, seed = draw(st.integers(12, 40)), draw(st.integers(0, 999))
    rng, (X, sets, _) = np.random.default_rng(seed), blobs(n, seed=seed)
    gaps = rng.random(n) < draw(st.sampled_from([0, 0.2]))

    def gappy(values):
        return [None if gap else each for gap, each in zip(gaps, list(values), strict=True)]

    extras = {
        "id": [f"{row:03}" for row in rng.permutation(n)],
        "mass": gappy(X[:, 1].round(3).tolist()),
        "legs": gappy(rng.integers(5, size=n).tolist()),
        "coat": gappy(rng.choice(["fur", "Fur ", "bare"], n).tolist()),
        "tame": gappy((X[:, 2] > 1).tolist()),
        "remark": reviews(n, seed)[0],
        "truth": NAMES[np.arange(n) % 3].tolist(),
    }
    columns = {"size": X[:, 0].round(3).tolist()}
    columns |= {name: extras[name] for name in sorted(draw(st.sets(st.sampled_from([*extras]))))}
    layout = draw(st.sampled_from(["sets", "annotators", "numbers"]))
    if layout == "sets":
        return columns | {"labels": gappy("|".join(sorted(each)) for each in sets)}, {}
    said = crowd(n, (0.9, 0.8, 0.7), q=3, share=0.8, seed=seed)[0]
    names = [*NAMES[:3].tolist(), None] if layout == "annotators" else [0, 1, 2, None]
    votes = {f"rater_{voter}": [names[each] for each in said[:, voter]] for voter in range(3)}
    return columns | votes, {"annotators": "rater_*"}


def outcome(source, options):
    try:
        with holding_warnings() as held:
            resolved = plframe.resolve(source, preset="pl-knn", check_outside=False, **options)
    except InputError:
        return "refused", None
    data = resolved.data
    return (data.roles, {each.finding.kind for each in held}), resolved.table(all_classes=True)


@settings(max_examples=max(settings.default.max_examples * 3 // 4, 1))
@given(tables())
def test_pandas_and_polars_frames_give_what_their_files_give(table):
    columns, options = table
    frame = pd.DataFrame(columns)
    frame.convert_dtypes().to_csv("t.csv", index=False)
    frame.to_parquet("t.parquet")
    reading, expected = outcome("t.csv", options)
    for source in (frame, frame.convert_dtypes(), pl.DataFrame(columns), "t.parquet"):
        found, result = outcome(source, options)
        assert found == reading
        if expected is not None:
            pd.testing.assert_frame_equal(result, expected)


@pytest.fixture
def shuffled():
    said, truth = crowd(90, (0.9, 0.5, 0.5), q=3)
    frame = pd.DataFrame(NAMES[said]).add_prefix("llm_")
    frame = frame.assign(message=reviews()[0], right=NAMES[truth])
    return frame.sample(frac=1, random_state=0)


def resolved(frame, **more):
    options = {"annotators": "llm_*", "text": "message", "ignore": "right", "members": "pl-knn"}
    return plframe.resolve(frame, **options | more)


def test_every_table_of_the_rows_has_the_frames_index(shuffled):
    labels = resolved(shuffled)
    assert (shuffled.assign(label=labels.table().label).eval("label == right")).mean() > 0.85
    assert plframe.predict(labels.model, shuffled[:7]).index.equals(shuffled.index[:7])
    review = labels.review(audit=5)
    assert review["message"].tolist() == shuffled.loc[review.index, "message"].tolist()


@pytest.mark.parametrize("form", ["Series", "mapping", "column", "review", "older review"])
def test_answers_are_matched_by_the_index(shuffled, form):
    labels = resolved(shuffled)
    review = (resolved(shuffled[::-1]) if form == "older review" else labels).review()[:20]
    wanted = pd.Series("wolf", review.index).where(review.index % 2 == 0, "cat")
    answers = {"Series": wanted, "mapping": wanted.to_dict(), "column": wanted.to_frame("answer")}
    labels = resolved(shuffled, classes=NAMES.tolist())
    table = labels.update(answers.get(form, review.assign(answer=wanted))).table()
    assert set(table.index[table["answered"]]) == set(wanted.index)
    assert table["label"][wanted.index].tolist() == wanted.tolist()


def test_a_key_that_could_mean_two_rows_is_an_error(shuffled):
    with_ids = resolved(shuffled.assign(id=range(90)))
    with pytest.raises(InputError, match="2 rows, by the frame's index or by its id"):
        with_ids.update({5: "cat"})
    assert with_ids.update({"5": "cat"}).table().query("answered")["id"].tolist() == ["5"]
    by_hand = Dataset(shuffled[["message"]], Votes.from_wide(shuffled.filter(like="llm_")))
    labels = plframe.resolve(by_hand, members="pl-knn")
    with pytest.raises(InputError, match="index or by its place"):
        labels.update({5: "cat"})
    assert labels.update(pd.Series({5: "cat"})).table().query("answered").index.tolist() == [5]
    assert "message" in labels.review()
    with pytest.raises(InputError, match="could be for 2 rows"):
        resolved(shuffled.set_axis(np.arange(90) // 2)).update(pd.Series({5: "cat"}))
    with pytest.raises(InputError, match="no such row"):
        resolved(shuffled).update({90: "cat"})


def test_a_named_index_is_the_id_and_a_joined_frame_gives_its_index(shuffled):
    items = shuffled.set_axis(pd.Index([f"t{row}" for row in shuffled.index], name="item"))
    assert resolved(items).table()["item"].tolist() == items.index.tolist()
    long = items.filter(like="llm_").stack().rename_axis(["item", "annotator"]).rename("label")
    embeddings = np.random.default_rng(0).normal(size=(90, 3))
    joined = plframe.resolve(
        long.reset_index()[::-1], join=items[["message"]], embeddings=embeddings, members="pl-knn"
    )
    assert joined.table().index.equals(items.index) and joined.data.X.shape == (90, 3)
    assert plframe.resolve(long.reset_index()).table().index.equals(pd.RangeIndex(90))


def test_a_frame_that_lost_its_attrs_is_fitted_alike():
    texts, sets, _ = reviews(120)
    frame = pd.DataFrame({"body": texts, "size": np.arange(120) % 7, "labels": [*sets]})
    data = plframe.read_data(frame, text="body")
    merged = data.X.merge(pd.DataFrame({"size": np.arange(7.0)}), how="left")
    assert not merged.attrs
    fits = [PartialLabelClassifier().fit(X, data.y).predict_proba(X) for X in (data.X, merged)]
    np.testing.assert_allclose(*fits)


def test_strings_that_nearly_all_differ_are_no_categories():
    X, sets, _ = blobs()
    frame = pd.DataFrame(X).add_prefix("x")
    tagged = frame.assign(tag=[f"k{row}" for row in range(90)])
    with pytest.warns(PlframeWarning, match="'tag' is left out.*`text=`"):
        model = PartialLabelClassifier().fit(tagged, sets)
    plframe.save_model(model, "m.plf")
    expected = PartialLabelClassifier().fit(frame, sets).predict_proba(frame)
    np.testing.assert_allclose(plframe.load_model("m.plf").predict_proba(tagged), expected)


def test_free_text_is_no_voter(shuffled):
    with pytest.raises(InputError, match="'message' holds free text"):
        Votes.from_wide(shuffled)

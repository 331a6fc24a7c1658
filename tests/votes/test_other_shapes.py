"""Votes under other names, nested in a row, or with remarks beside them."""

import json

import pandas as pd
import pytest

import plframe
from helpers import expecting, write
from plframe import InputError, PlframeWarning
from plframe.io import read_data

N = 12
TEXTS = [f"The animal in pen {item} has slept all day" for item in range(N)]
LONG = pd.DataFrame(
    [
        (item, voter, ["cat", "dog"][(item + (voter == "c")) % 2])
        for item in range(N)
        for voter in "abc"
    ],
    columns=["item", "voter", "label"],
)
REMARKS = [f"I looked at it for {seconds} whole seconds" for seconds in range(3 * N)]
COUNTS = [[2, 1], [1, 2]] * (N // 2)


def check(data, features=()):
    assert data.y.votes.tolist() == COUNTS and data.y.voters.tolist() == ["a", "b", "c"]
    assert list(data.X) == [*features]


@pytest.mark.parametrize("item", ["item", "id", "question_id"])
@pytest.mark.parametrize("voter", ["model", "Model Name", "annotator"])
def test_long_format_needs_no_flag(item, voter):
    frame = LONG.assign(text=LONG.item.map(TEXTS.__getitem__), reasoning_text=REMARKS)
    frame = frame.rename(columns={"item": item, "voter": voter})
    check(read_data(frame[[item, voter, "label"]]))
    check(read_data(frame.assign(latency_ms=range(3 * N))), ["text"])


@pytest.mark.parametrize("name", ["notes", "comment", "Remarks", "Notes (optional)"])
def test_remarks_are_no_features(name):
    check(read_data(LONG.assign(**{name: REMARKS})))
    check(read_data(LONG.assign(**{name: pd.Series(REMARKS)[::3]})))
    wide = LONG.pivot(index="item", columns="voter", values="label").reset_index()
    check(read_data(wide.assign(**{name: pd.Series(REMARKS)[::2]}), annotators="a,b,c"))
    both = wide.assign(text=TEXTS, **{name: REMARKS[:N]})
    check(read_data(both, annotators="a,b,c"), ["text"])


def test_reasons_show_that_the_rows_are_votes():
    check(read_data(LONG.rename(columns={"item": "ticket"}).assign(reason=REMARKS)))


def test_a_comment_that_was_labelled_is_the_text():
    check(read_data(LONG.assign(comment=LONG.item.map(TEXTS.__getitem__))), ["comment"])
    wide = LONG.pivot(index="item", columns="voter", values="label").add_prefix("m_")
    data = read_data(wide.assign(comment=TEXTS, m_a_reason=REMARKS[:N]), annotators="m_*")
    assert list(data.X) == ["comment"] and len(data.y.voters) == 3


@expecting("Each row is read as an item", "looks like free text")
@pytest.mark.parametrize(("voter", "content"), [("user", "comment"), ("model", "response")])
def test_rows_with_their_own_content_are_items(voter, content):
    frame = LONG.rename(columns={"voter": voter}).assign(**{content: REMARKS})
    assert len(read_data(frame).y) == 3 * N


def nested(shape):
    groups = [group for _, group in LONG.rename(columns={"voter": "user"}).groupby("item")]
    cells = {
        "records": lambda group: group[["user", "label"]].to_dict("records"),
        "lists": lambda group: group[["user", "label"]].to_dict("list"),
        "by voter": lambda group: dict(zip(group.user, group.label, strict=True)),
    }[shape]
    return pd.DataFrame({"text": TEXTS, "annotations": [*map(cells, groups)]})


@pytest.mark.parametrize("shape", ["records", "lists", "by voter"])
def test_votes_nested_in_a_row(shape):
    frame = nested(shape)
    frame.to_json("t.jsonl", orient="records", lines=True)
    frame.to_csv("t.csv", index=False)
    frame.to_parquet("t.parquet")
    for source in ("t.jsonl", "t.csv", "t.parquet", frame):
        check(read_data(source), ["text"])
    check(read_data(frame, candidates="annotations"), ["text"])
    assert len(read_data(["t.jsonl", "t.csv"]).y) == 2 * N


@expecting("cannot be trusted", "than chance")
def test_nested_votes_keep_the_index_and_never_become_features():
    frame = nested("records").set_axis(range(N, 0, -1))
    assert plframe.resolve(frame).table().index.equals(frame.index)
    own = read_data(frame.assign(label=["cat", "dog"] * (N // 2)), candidates="label")
    assert list(own.X) == ["text"] and not own.y.ballots
    with pytest.raises(InputError, match=r"row 12.*no list of annotations"):
        read_data(frame.assign(annotations=[*frame.annotations[:-1], "cat"]))


def test_other_objects_in_a_row_are_no_votes():
    counts = [[{"label": "cat", "count": 9}, {"label": "dog", "count": 0}]] * N
    with pytest.raises(InputError, match="which column holds"):
        read_data(pd.DataFrame({"text": TEXTS, "votes": counts}))
    survey = {"responses": [{"q1": "yes"}] * N, "label": ["cat", "dog"] * (N // 2)}
    assert read_data(pd.DataFrame(survey)).y.classes.tolist() == ["cat", "dog"]


def lines(name, rows):
    return write(name, "".join(json.dumps(row) + "\n" for row in rows))


def test_sagemakers_manifest():
    metadata = [
        {"class-name": "cat", "confidence": 0.9},
        {
            "class-map": {"0": "cat", "1": "dog"},
            "type": "groundtruth/text-classification-multilabel",
        },
        {"class-name": "lynx"},
        {"failure-reason": "ClientError"},
    ]
    rows = [{"source": TEXTS[i], "pet": i, "pet-metadata": each} for i, each in enumerate(metadata)]
    data = read_data(lines("output.manifest", rows))
    assert data.y.mask.tolist() == [[1, 0, 0], [1, 1, 0], [0, 0, 1], [1, 1, 1]]
    assert list(data.X) == ["source"]
    boxes = {"class-map": {"0": "cat"}, "type": "groundtruth/object-detection"}
    with pytest.raises(InputError, match="regions"):
        read_data(lines("output.manifest", [{"source-ref": "s3://b/1.png", "b-metadata": boxes}]))


def test_argillas_pending_records():
    def record(number, status, *users):
        responses = {"pet": [{"value": ["cat", "dog"][number % 2], "user_id": u} for u in users]}
        return {"id": number, "fields": {"x": number / 3}, "responses": responses, "status": status}

    rows = [
        record(0, "completed", "a", "b"),
        record(1, "pending", "a", "b"),
        record(3, "pending", "a"),
    ]
    with pytest.warns(PlframeWarning) as told:
        assert read_data(lines("t.jsonl", rows)).y.voted.tolist() == [True, False, True]
    left_out, named = (str(each.message) for each in told)
    assert "Left out" in left_out and "line 2" in left_out and "line 3" in named

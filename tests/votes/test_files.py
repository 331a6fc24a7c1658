"""Votes in files, and on the command line."""

import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from helpers import blobs, cli, cli_json, crowd, expecting, write
from plframe import InputError, PlframeWarning
from plframe.io import read_data
from plframe.labelling import aggregate

VOTES = "item,worker,label\n7,ann,cat\n7,bo,dog\n8,ann,dog\n"
ITEMS = "item,x,truth\n9,0.5,cat\n8,1.5,dog\n7,2.5,\n"
QUICK = "--members", "pl-knn"


def joined(votes=VOTES, items=ITEMS, **options):
    return read_data(write("votes.csv", votes), join=write("items.csv", items), **options)


def write_crowd(**options):
    matrix, truth = crowd(**options)
    names = np.array(["cat", "dog", "lynx", "<b>wolf"])
    rows = [(f"i{i}", f"<v{j}>", names[matrix[i, j]]) for i, j in np.argwhere(matrix >= 0)]
    pd.DataFrame(rows, columns=["item", "annotator", "label"]).to_csv("votes.csv", index=False)
    items = pd.DataFrame(blobs(len(truth), q=4, spread=2)[0]).add_prefix("x")
    items = items.assign(
        item=[f"i{i}" for i in items.index], truth=np.where(items.index < 50, names[truth], "")
    )
    items[::-1].to_csv("items.csv", index=False)
    return names[truth][::-1]


@pytest.mark.filterwarnings("error", "ignore::plframe.Notice")
@pytest.mark.parametrize(
    ("votes", "items", "options"),
    [
        (VOTES, ITEMS, {}),
        (VOTES.replace("7,bo", "7.0,bo").replace("8,", " 8 ,"), ITEMS.replace(",", ";"), {}),
        (VOTES, ITEMS.replace("\n8,", "\n8.0,"), {}),
        (
            VOTES.replace("item,worker", "pic,who"),
            ITEMS.replace("item", "key"),
            {"item": "pic", "voter": "who", "id": "key"},
        ),
        ("item,ann,bo\n7,cat,dog\n8,dog,\n", ITEMS, {"annotators": "ann,bo"}),
        (
            "item,worker,seconds,label\n7,ann,3,cat\n7,bo,9,dog\n8,ann,4,dog\n",
            ITEMS,
            {"ignore": "seconds"},
        ),
        ("item,rule,cat,dog\n7,ann,1,0\n7,bo,0,1\n8,ann,0,1\n", ITEMS, {"indicators": "cat,dog"}),
    ],
)
def test_rows_follow_the_items_table(votes, items, options):
    data = joined(votes, items, **options)
    assert data.X.to_dict("list") == {"x": [0.5, 1.5, 2.5]} and data.ids[0] == "9"
    assert data.y.votes.tolist() == [[0.5, 0.5], [0, 1], [1, 1]] and data.y.voted.tolist() == [
        0,
        1,
        1,
    ]
    assert data.y.voters.tolist() == ["ann", "bo"] and data.truth.tolist() == ["cat", "dog", None]


def test_embeddings_follow_the_items_table():
    np.save("e.npy", np.eye(3))
    assert joined(embeddings="e.npy").X.tolist() == np.eye(3).tolist()
    np.save("e.npy", np.eye(2))
    with pytest.raises(InputError, match="2 rows, but the table has 3"):
        joined(embeddings="e.npy")


@pytest.mark.parametrize(
    ("votes", "items", "message"),
    [
        (VOTES + "5,bo,cat\n", ITEMS, r"items.csv lacks 1 item with votes: '5'\.$"),
        (VOTES + "A,bo,cat\n", ITEMS + "a,1,cat\n", "'A'.*'a', which differs only in case"),
        (VOTES, ITEMS.replace("\n7,", "\n007,"), "'007'.*leading zeros"),
        (VOTES, ITEMS + "7.0,1,cat\n", "lists the item '7' twice"),
        (VOTES, ITEMS + ",1,cat\n", "line 5, column 'item' is empty"),
        (VOTES, ITEMS.replace("item", "key"), "no column 'item' to join on.*id="),
        (VOTES.replace("item", "pic"), ITEMS, "item="),
    ],
)
def test_what_does_not_join_is_named(votes, items, message):
    with pytest.raises(InputError, match=message):
        joined(votes, items)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("8,Ann,cat", "'ann', 'Ann' differ only in case.*voters"),
        ("a,bo,cat\nA,bo,cat", "'a', 'A' differ only in case.*items"),
        ("8,ann,dog", "'ann' votes more than once on the item '8'"),
        ("8,,dog", "line 5, column 'worker' is empty"),
    ],
)
def test_doubtful_votes_are_reported(row, message):
    with pytest.warns(PlframeWarning, match=message):
        read_data(write("votes.csv", f"{VOTES}{row}\n"))


def test_the_author_of_an_item_is_not_its_voter():
    text = "item,user,label\n1,ann,cat\n1,ann,cat\n1,ann,dog\n2,bo,dog\n"
    votes = read_data(write("votes.csv", text), item="item").y
    assert votes.votes.tolist() == [[2, 1], [0, 1]] and not len(votes.voters)


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (
            "item,rater,label\n1,a,cat\n1,b,cat\n1,c,cat\n1,d,not cat\n2,d,not dog\n2,d,not cat\n",
            {"negation": "not"},
        ),
        (
            "item,rater,label,no\n1,a,cat,\n1,b,cat,\n1,c,cat,\n1,d,,cat\n2,d,,dog|cat\n",
            {"exclusions": "no", "item": "item"},
        ),
        (
            "a,b,c,d\ncat,cat,cat,not cat\n,,,not dog|not cat\n",
            {"negation": "not", "annotators": "*"},
        ),
    ],
)
@expecting("more than once")
def test_a_voters_exclusion_is_one_vote(text, options):
    votes = read_data(write("votes.csv", text), classes="cat,dog,lynx", **options).y
    assert votes.votes.tolist() == [[3, 0.5, 0.5], [0, 0, 1]]
    assert aggregate(votes).argmax(axis=1).tolist() == [0, 2] and aggregate(votes).min() > 0


def test_an_items_own_exclusion_is_final():
    items = "item,x,no\n9,0.5,\n8,1.5,dog\n7,2.5,\n"
    wide = read_data(
        write("t.csv", "r1,r2,no\ncat,dog,\ndog,dog,dog\n"), annotators="r*", exclusions="no"
    )
    for data in (joined(items=items, exclusions="no"), wide):
        assert aggregate(data.y)[1].tolist() == [1, 0]


def test_counts_are_votes_of_no_one_in_particular():
    write(
        "t.csv",
        "id,cat,dog\n"
        + "".join(f"a{i},{i % 2},{1 - i % 2}\nb{i},{i % 6},{5 - i % 6}\n" for i in range(30)),
    )
    cli("disambiguate", "t.csv", "--votes", "cat,dog", "-o", "out.csv")
    confidence = pd.read_csv("out.csv", index_col="id")["confidence"]
    assert confidence["a0"] < confidence["b0"] < 1
    assert (
        "--voter"
        in cli(
            "disambiguate", "t.csv", "--votes", "cat,dog", "--voter-report", "v.csv", code=2
        ).stderr
    )


def test_votes_alone_need_no_flag_and_fit_says_why_it_cannot():
    write_crowd()
    result = cli(
        "disambiguate",
        "votes.csv",
        "-o",
        "out.csv",
        "--voter-report",
        "v.csv",
        "--report",
        "r.html",
    )
    assert "of 400 labels differ from the majority's" in result.stdout
    assert (
        "2 voters did no better than chance" in result.stderr
        and result.stderr.count("warning") == 1
    )
    report = pd.read_csv("v.csv")
    assert list(report)[:5] == ["voter", "votes", "accuracy", "low", "high"]
    assert report["voter"].tolist()[:4] == ["<v0>", "<v1>", "<v2>", "<v3>"]
    page = Path("r.html").read_text("utf-8")
    assert (
        page.count("<svg") == 4
        and "&lt;v0&gt;" in page
        and "<v0>" not in page
        and "<b>" not in page
    )
    for command in (["fit", "-o", "m.plf"], ["compose"], ["compare", "--preset", "ipal"]):
        assert "votes but no features" in cli(command[0], "votes.csv", *command[1:], code=2).stderr
    assert "2,400 votes by 6 voters on 400 items" in cli("inspect", "votes.csv").stdout
    shares = cli_json("disambiguate", "votes.csv", "--aggregator", "shares", "-o", "out.csv")
    assert shares["votes"]["differ_from_majority"] == 0 and shares["composition"] == {
        "aggregator": "shares"
    }


def test_from_votes_and_items_to_labels_and_a_model():
    truth, common = write_crowd(share=0.3), ("votes.csv", "--join", "items.csv")
    record = cli_json("disambiguate", *common, *QUICK, "-o", "out.csv")
    out, voted = pd.read_csv("out.csv"), set(pd.read_csv("votes.csv")["item"])
    assert out["item"][0] == "i399" and (out["label"] == truth).mean() > 0.85
    scored = (
        out[-50:].assign(right=lambda rows: rows["label"] == truth[-50:]).query("item in @voted")
    )
    assert record["accuracy"] == {"value": scored["right"].mean(), "rows": len(scored)}
    assert record["unvoted_accuracy"]["rows"] == 50 - len(scored) and record["votes"][
        "items"
    ] == len(voted)
    assert record["majority_accuracy"]["value"] < record["accuracy"]["value"] - 0.1
    assert out["outside"].notna().sum() > 10
    fenced = cli_json("disambiguate", *common, *QUICK, "--miss-rate", 0, "-o", "a.csv")
    rows = pd.read_csv("a.csv")
    assert all(
        label in cell.split("|")
        for label, cell in zip(rows["label"], rows["candidates"], strict=True)
    )
    cli("disambiguate", *common, *shlex.split(fenced["flags"]), "-o", "b.csv")
    assert Path("a.csv").read_text() == Path("b.csv").read_text()
    cli("fit", *common, *QUICK, "-o", "m.plf")
    cli("predict", "m.plf", "items.csv", "-o", "new.csv")
    assert (pd.read_csv("new.csv")["label"] == truth).mean() > 0.8
    shown = cli("compose", *common, "--preset", "pl-knn", "--folds", 2, "--report", "r.html").stdout
    assert next(line for line in shown.splitlines() if line.startswith("accuracy")).endswith(" 50")
    assert "Voters of" in Path("r.html").read_text("utf-8")


def test_scrambled_true_labels_change_no_label():
    write_crowd(share=0.3)
    first = cli("disambiguate", "votes.csv", "--join", "items.csv", *QUICK)
    pd.read_csv("items.csv").assign(truth="cat").to_csv("items.csv", index=False)
    second = cli("disambiguate", "votes.csv", "--join", "items.csv", *QUICK)
    assert first.stdout == second.stdout and first.stderr != second.stderr


def test_ties_share_the_majoritys_credit():
    write("t.csv", "r1,r2,truth\ncat,dog,cat\ncat,cat,cat\ndog,dog,cat\ndog,,\n")
    record = cli_json("disambiguate", "t.csv", "--annotators", "r*", "-o", "out.csv")
    assert record["majority_accuracy"] == {"value": 0.5, "rows": 3} and record["votes"]["ties"] == 1


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("1,ann,cat\n2,ann,dog\n", "There is one voter.*do not read it as a probability"),
        ("1,ann,cat\n2,bo,dog\n", "Two or more votes fall on only 0 items"),
        ("1,a,cat\n2,b,dog|lynx\n3,c,dog\n", "No vote singles out 'lynx'"),
    ],
)
def test_what_the_votes_cannot_show_is_said(rows, message):
    assert re.search(
        message, cli("disambiguate", write("v.csv", "item,rule,label\n" + rows)).stderr
    )

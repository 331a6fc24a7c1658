"""Several files as one data set, and new rows with labels of their own."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from helpers import NAMES, ROOT, blobs, cli, crowd, write, write_blobs
from plframe import InputError, PartialLabelClassifier, PlframeWarning, Votes, labelling
from plframe.io import Dataset, load_model, read_data, read_features
from plframe.labelling import predict

RUN = "--preset", "ipal", "-q"


def write_months(n=240):
    """The second has its columns in another order, a new voter and a new class."""
    matrix, truth = crowd(n, (0.9, 0.2, 0.2, 0.6), q=3)
    X = blobs(n, spread=4)[0].round(3)
    items = pd.DataFrame(X).add_prefix("x").assign(item=[f"i{i}" for i in range(n)])
    votes = pd.DataFrame(NAMES[matrix], items["item"], list("pqrs")).stack().reset_index()
    votes.columns = ["item", "annotator", "label"]
    late = votes["item"].isin(items["item"][n // 2 :])
    votes.loc[votes.index[-1], "label"] = "wolf"
    votes, late = (
        votes[late | (votes["annotator"] != "s")],
        late[late | (votes["annotator"] != "s")],
    )
    for name, table, second in (("votes", votes, late), ("items", items, items.index >= n // 2)):
        table.to_csv(f"{name}.csv", index=False)
        table[~second].to_csv(f"{name}1.csv", index=False)
        table[second].iloc[:, ::-1].rename(columns=str.upper).to_csv(
            f"{name}2.tsv", index=False, sep="\t"
        )
    return NAMES[truth]


def test_batches_give_the_labels_of_one_file():
    write_months()
    whole = cli("disambiguate", "votes.csv", "--join", "items.csv", *RUN).stdout
    joins = "--join", "items1.csv", "--join", "items2.tsv"
    assert cli("disambiguate", "votes1.csv", "votes2.tsv", *joins, *RUN).stdout == whole


def test_a_row_in_two_batches_counts_once_and_its_embedding_too():
    write("a.csv", "id,r1,r2\n1,cat,cat\n2,dog,\n")
    write("b.csv", "r3,id,r1\ndog,2,dog\ncat,3,lynx\n")
    np.save("a.npy", [[1.0], [2.0]])
    np.save("b.npy", [[2.0], [3.0]])
    data = read_data(["a.csv", "b.csv"], annotators="r*", embeddings=["a.npy", "b.npy"])
    assert data.ids.tolist() == ["1", "2", "3"] and data.X.ravel().tolist() == [1, 2, 3]
    assert data.y.votes.tolist() == [[2, 0, 0], [0, 2, 0], [1, 0, 1]]


@pytest.mark.parametrize("options", [{}, {"id": "id"}, {"item": "id"}])
def test_an_id_with_other_features_names_both_files(options):
    write("a.csv", "id,x,labels\n1,0.5,cat\n2,0.7,dog\n")
    write("b.csv", "id,x,labels\n3,0.1,cat\n2,0.9,dog\n")
    with pytest.raises(InputError, match=r"(?=.*a\.csv, line 3)(?=.*b\.csv, line 3)"):
        read_data(["a.csv", "b.csv"], **options)


def test_errors_and_pictures_go_by_each_rows_own_file():
    image = pytest.importorskip("PIL.Image")
    for folder in "ab":
        Path(folder).mkdir()
        image.new("RGB", (4, 4)).save(f"{folder}/1.png")
        write(f"{folder}/t.csv", "photo,x,labels\n1.png,1,cat\n")
    data = read_data(["a/t.csv", "b/t.csv"], image="photo")
    assert [Path(path).parent.name for path in data.X["photo"]] == ["a", "b"]
    write("c.csv", "photo,labels\na/1.png,#REF!\n")
    with (
        pytest.warns(PlframeWarning, match=r"c\.csv lacks 'x'"),
        pytest.raises(InputError, match=r"c\.csv, line 2"),
    ):
        read_data(["a/t.csv", "c.csv"], image="photo")


def test_new_rows_own_votes_count_with_the_voters_trusted_as_learnt():
    truth = write_months()[120:]
    cli("fit", "votes1.csv", "--join", "items1.csv", "--members", "kernel", "-o", "m.plf")
    new = "predict", "m.plf", "votes2.tsv", "--join", "items2.tsv", "-o"
    assert "--use-labels" in cli(*new, "plain.csv").stderr
    assert "'wolf'" in cli(*new, "used.csv", "--use-labels", "--coverage", 0.9).stderr
    plain, used = (
        (pd.read_csv(f"{name}.csv")["label"] == truth).mean() for name in ("plain", "used")
    )
    assert plain < 0.8 and used > 0.88 and pd.read_csv("used.csv").columns[0].lower() == "item"


def test_new_rows_own_candidates_count():
    write_blobs(spread=4)
    table = pd.read_csv("pets.csv", dtype=str).rename(columns={"candidates": "maybe"})
    table.to_csv("pets.csv", index=False)
    cli("fit", "pets.csv", "--candidates", "maybe", *RUN, "-o", "m.plf")
    table.assign(maybe=["dog", "", "cat|lynx"] * 30).to_csv("new.csv", index=False)
    assert "--use-labels" in cli("predict", "m.plf", "new.csv", "-o", "plain.csv").stderr
    cli("predict", "m.plf", "new.csv", "--use-labels", "-o", "used.csv")
    plain, used = (pd.read_csv(f"{name}.csv")["label"] for name in ("plain", "used"))
    assert (
        set(used[::3]) == {"dog"}
        and used[1::3].equals(plain[1::3])
        and "dog" not in set(used[2::3])
    )


def test_an_older_model_says_that_votes_need_a_refit():
    model = load_model(path := ROOT / "tests/fixtures/release-0.2.0/votes.plf")
    X = read_features(path.with_name("votes-rows.csv"), model).X[:1]
    with pytest.raises(InputError, match="Fit it again"):
        predict(model, Dataset(X, Votes(["x"], ["ann"], [model.classes_[0]])), use_labels=True)
    sets = Dataset(X, [{model.classes_[1]}])
    assert predict(model, sets, use_labels=True)["label"][0] == model.classes_[1]


@pytest.mark.parametrize("miss_rate", [0, 0.2])
@pytest.mark.filterwarnings("ignore::plframe.errors.PlframeWarning")
def test_use_labels_resolves_new_rows_as_a_sample_does(miss_rate):
    X, sets, truth = blobs(300)
    sets = [
        {"dog"} if name == "cat" and row % 5 == 0 else sets[row] for row, name in enumerate(truth)
    ]
    data = Dataset(X, sets)
    model = PartialLabelClassifier.from_preset("kernel", miss_rate=miss_rate)
    sampled = labelling.resolve(data, model, fit_rows=100)
    others = ~sampled.pooled.fit.in_sample
    predicted = labelling.predict(model, data, use_labels=True)
    columns = ["label", "confidence"]
    pd.testing.assert_frame_equal(predicted[columns][others], sampled.table()[columns][others])
    recovered = (predicted["label"] == truth)[others & ~data.y.contains(truth)].mean()
    assert recovered > 0.5 if miss_rate else recovered == 0

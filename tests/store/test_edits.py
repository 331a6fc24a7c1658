"""People edit their data between runs. Each decision stays with its own row, or is questioned."""

import ast
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from helpers import blobs, cli, crowd, expecting, write_blobs
from plframe import InputError, PlframeWarning, Store, Votes, resolve
from plframe.io import Dataset

QUICK = {"preset": "pl-knn", "check_outside": False}


def pets(n=120, seed=0, ids=True):
    X, sets, truth = blobs(n, d=3, spread=5, seed=seed)
    frame = pd.DataFrame(X.round(3), columns=[*"xyz"])
    frame = frame.assign(labels=["|".join(sorted(each)) for each in sets], truth=truth)
    return frame.assign(item=[f"p{row}" for row in range(n)]) if ids else frame


def run(frame, store="s.db", **options):
    return resolve(frame.reset_index(drop=True), truth="truth", store=store, **QUICK, **options)


def audit_sheet(resolved, n=50, seed=0):
    review = resolved.review(n, seed)[:n]
    return review.assign(answer=resolved.data.truth[review["input_row"] - 1])


def audited(frame, store="s.db", n=50):
    first = run(frame, store)
    return first.update(sheet := audit_sheet(first, n)), sheet


def comments(seed, voters="abc", classes=("ok", "toxic")):
    """Nine rows in ten have the same votes."""
    rng = np.random.default_rng(seed)
    said = (rng.random((300, 1)) < 0.1) ^ (rng.random((300, 3)) < 0.01)
    votes = {"item": np.repeat(range(300), 3), "annotator": [*voters] * 300}
    return pd.DataFrame(votes).assign(label=np.array(classes)[said.ravel().astype(int)])


@pytest.mark.parametrize("signed", [False, True])
def test_another_months_votes_with_the_same_ids_are_refused(signed):
    may = resolve(comments(0), store="s.db")
    may = may.update(may.review(20)[:20].assign(answer="ok"))
    if signed:
        may.sign_off()
    before = Path("s.db").read_bytes()
    with pytest.raises(InputError, match="another data set"):
        resolve(comments(1), store="s.db")
    assert Path("s.db").read_bytes() == before


def test_renamed_voters_and_another_case_are_the_same_data():
    signed = resolve(comments(0), store="s.db").update({"3": "toxic"}).sign_off().table()
    table = resolve(comments(0, "xyz", ("OK", "Toxic")), store="s.db").table()
    assert table["signed_off"].all() and table["answered"].sum() == 1
    assert table["label"].str.lower().equals(signed["label"])


@pytest.mark.parametrize("ids", [True, False])
def test_an_edited_row_alone_is_questioned_until_it_is_answered(ids):
    frame = pets(ids=ids)
    run(frame).update({7: "lynx", 8: "lynx"}).sign_off()
    frame.loc[[7, 30], "y"] = 9.5, 8.5
    with pytest.warns(PlframeWarning, match="Edited since.*2 rows"):
        later = run(frame)
    table = later.table()
    assert np.flatnonzero(~table["signed_off"]).tolist() == [7, 30]
    assert np.flatnonzero(table["answered"]).tolist() == [8]
    review = later.review()[:2]
    assert set(review["input_row"]) == {8, 31}
    assert later.update(review.assign(answer="lynx")).table()["answered"].sum() == 3


def test_to_mend_each_of_a_few_answered_rows_is_not_to_bring_other_data():
    frame = pets()
    run(frame).update(dict.fromkeys(range(4), "cat"))
    frame.loc[:3, ["x", "y", "z"]] += 1
    with pytest.warns(PlframeWarning, match="Edited since.*4 rows"):
        run(frame)


@expecting("cannot be found")  # With no store, an audit does not outlive its ids.
@pytest.mark.parametrize("ids", ["none", "kept", "renumbered", "all new"])
def test_rows_that_move_take_their_answers_labels_and_audit_along(ids):
    frame = pets(ids=ids != "none")
    first = audited(frame)[0].sign_off()
    order = np.random.default_rng(0).permutation(len(frame))
    moved = frame.iloc[order]
    if ids == "renumbered":
        moved = moved.assign(item=frame["item"].to_numpy())
    if ids == "all new":
        moved = moved.assign(item=moved["item"].str.upper())
    for _ in range(2):
        later, columns = run(moved), ["label", "answered", "signed_off"]
        assert (later.table()[columns].values == first.table()[columns].values[order]).all()
        assert later.audit()["rows"] == 50 and later.audit()["of"] == 120
    exported = run(moved, store=None, answers=Store("s.db").answers())
    assert exported.table()["answered"].equals(later.table()["answered"])


def test_after_a_deletion_and_new_numbers_an_old_typed_file_adds_nothing():
    frame = pets()
    sheet = audit_sheet(run(frame, None))
    sheet[["item", "answer", "audit"]].to_csv("a.csv", index=False)
    first = run(frame, answers="a.csv").table()
    gone = first.index[~first["answered"]][0]
    later = run(frame.drop(gone).assign(item=frame["item"].to_numpy()[:-1]), answers="a.csv")
    assert later.table()["answered"].tolist() == first["answered"].drop(gone).tolist()
    assert (later.audit()["rows"], later.audit()["of"]) == (50, 119)


def test_bare_votes_that_have_shifted_under_their_ids_are_refused():
    matrix = crowd(300, (0.8,) * 3)[0]
    data = Dataset(None, Votes.from_matrix(matrix), ids=np.arange(300))
    resolve(data, store="s.db").sign_off()
    shifted = Dataset(None, Votes.from_matrix(np.delete(matrix, 250, 0)), ids=np.arange(299))
    with pytest.raises(InputError, match="old ids"):
        resolve(shifted, store="s.db")


def test_columns_with_new_names_are_the_same_data():
    frame = pets()
    run(frame).sign_off()
    assert run(frame.rename(columns=dict(zip("xyz", "UVW", strict=True)))).pooled.signed.all()


@pytest.mark.parametrize("names", [("dog", "cat", "lynx"), ("dog", "lynx", "wolf")])
def test_classes_that_take_each_others_names(names):
    frame, new = pets(), dict(zip(["cat", "dog", "lynx"], names, strict=True))
    first, sheet = audited(frame)
    sheet.to_csv("r.csv", index=False)
    first.update("r.csv")
    renamed = frame.assign(
        labels=["|".join(map(new.get, each.split("|"))) for each in frame["labels"]],
        truth=frame["truth"].map(new),
    )
    with pytest.raises(InputError) as refusal:
        run(renamed)
    Store("s.db").rename(ast.literal_eval(re.search(r"\{.*?\}", str(refusal.value))[0]))
    table = run(renamed).table()
    assert (table["label"] == renamed["truth"])[table["answered"]].tolist() == [True] * 50


def test_a_merge_that_the_data_lacks_is_refused_and_can_be_taken_back():
    first = audited(pets())[0]
    Store("s.db").rename({"lynx": "cat"})
    with pytest.raises(InputError, match="still a label"):
        run(pets())
    cli("answers", "s.db", "--rename", "lynx=lynx")
    assert run(pets()).table().equals(first.table())


def test_with_no_ids_a_batch_in_front_is_not_vouched_for():
    may, june = pets(ids=False), pets(seed=1, ids=False)
    sheet, both = audited(may)[1], pd.concat([june, may])
    later = run(both)
    assert later.pooled.answers.covered.tolist() == [False] * 120 + [True] * 120
    second = audit_sheet(later, 30)
    assert second["input_row"].max() <= 120
    assert later.update(second).audit()["of"] == 240
    with pytest.warns(PlframeWarning, match="cannot be found"):
        assert run(both, store=None, answers=sheet).audit() is None


def test_bare_votes_with_no_ids_must_stay_in_place():
    matrix = crowd(200, (0.8,) * 3)[0]
    resolve(Dataset(None, Votes.from_matrix(matrix)), store="s.db").sign_off()
    with pytest.raises(InputError, match="known only by their places"):
        resolve(Dataset(None, Votes.from_matrix(np.delete(matrix, 190, 0))), store="s.db")


def test_a_renamed_class_is_refused_until_the_store_is_told():
    frame = pets()
    first, sheet = audited(frame)
    first = first.sign_off()
    renamed = frame.replace("cat", "kitten", regex=True)
    with pytest.raises(InputError, match=r"\.rename\({'cat': 'kitten'}\)"):
        run(renamed)
    assert "Renamed 'cat' to 'kitten'" in cli("answers", "s.db", "--rename", "cat=kitten").output
    later = run(renamed, answers=sheet)  # An old file still has the old name.
    assert later.table()["label"].equals(first.table()["label"].replace("cat", "kitten"))
    assert later.table()["signed_off"].all()
    assert later.audit()["accuracy"] == pytest.approx(first.audit()["accuracy"], abs=0.01)
    history = Store("s.db").answers(history=True)
    assert len(history) == 51 and history["source"].iloc[-1] == "the class 'cat', renamed"
    assert "cat" in set(history["answer"]) and "cat" not in set(Store("s.db").answers()["answer"])


def test_after_a_merge_to_rule_out_one_part_rules_out_nothing():
    run(pets()).update({0: "not cat", 1: "cat", 2: "lynx", 3: "not dog"})
    Store("s.db").rename({"cat": "lynx"})
    assert Store("s.db").answers()["answer"].tolist() == ["lynx", "lynx", "not dog"]


@pytest.mark.parametrize(
    ("pair", "message"), [("cot=x", "Did you mean 'cat'"), ("cat", "OLD=NEW"), ("cat= ", "blank")]
)
def test_a_bad_renaming_changes_nothing(pair, message):
    write_blobs()
    resolve("pets.csv", store="s.db", answers={"000": "cat"}, **QUICK)
    assert message in cli("answers", "s.db", "--rename", pair, code=2).output
    assert len(Store("s.db").answers(history=True)) == 1


def test_the_copies_of_a_corrected_row_leave_their_signed_label():
    frame = pets().assign(labels=lambda f: f["labels"].where(f.index > 0, "cat|dog"))
    frame = pd.concat([frame, frame[:1].assign(item="copy")])
    signed = run(frame).sign_off()
    other = min({"cat", "dog"} - {signed.table()["label"][0]})
    assert signed.update({"p0": other}).table()["label"].iloc[[0, -1]].tolist() == [other] * 2


@pytest.mark.slow
@pytest.mark.parametrize("copied", ["the answers", "all the labels"])
@pytest.mark.parametrize("store", ["s.db", None])
def test_fixes_that_are_copied_into_the_source_do_not_flatter_the_audit(store, copied):
    frame = pets(600)
    first, sheet = audited(frame, store, 150)
    rows = sheet["input_row"] - 1 if copied == "the answers" else frame.index
    frame.loc[rows, "labels"] = first.table()["label"][rows]
    later = run(frame, store, answers=None if store else sheet)
    audit, accuracy = later.audit(), (later.table()["label"] == frame["truth"]).mean()
    assert audit["accuracy"] == pytest.approx(first.audit()["accuracy"], abs=0.02)
    assert audit["low"] < accuracy < audit["high"] < 0.97
    assert later.prevalence().eval("low < 1 / 3 < high").all()


def test_without_the_old_guesses_copied_fixes_only_widen_the_audit():
    frame = pets(300)
    bare = audit_sheet(run(frame, None), 90)[["item", "answer", "audit"]]
    first = run(frame, answers=bare).audit()
    frame.loc[frame["item"].isin(bare["item"]), "labels"] = frame["truth"]
    with pytest.warns(PlframeWarning, match="changed since the audit"):
        assert run(frame).audit()["low"] < first["low"]


@expecting("chance")
def test_a_new_voter_on_all_the_rows_is_judged_as_the_labels_now_are():
    matrix, truth = crowd(1000, (0.4, 0.4, 0.9))
    weak, strong = (Dataset(None, Votes.from_matrix(m), truth) for m in (matrix[:, :2], matrix))
    first = resolve(weak, store="s.db")
    first = first.update(sheet := audit_sheet(first, 150))
    later = resolve(strong, store="s.db")
    accuracy = (later.table()["label"] == truth).mean()
    assert first.audit()["high"] < accuracy
    assert later.audit() == resolve(strong, answers=sheet[["input_row", "answer", "audit"]]).audit()


@pytest.mark.parametrize("store", ["s.db", None])
def test_to_delete_the_rows_that_an_audit_found_wrong_does_not_flatter_it(store):
    frame = pets(300)
    guesses = run(frame, None).table()["label"]
    first, sheet = audited(frame, store, 90)
    wrong = [row for row in sheet["input_row"] - 1 if guesses[row] != frame["truth"][row]]
    if store:
        assert run(frame.drop(wrong)).audit()["low"] < first.audit()["low"] + 0.02
    else:
        with pytest.warns(PlframeWarning, match="cannot be found"):
            assert run(frame.drop(wrong), None, answers=sheet).audit() is None


@pytest.mark.slow
@pytest.mark.parametrize("how", ["blank", "deleted", "sorted"])
@pytest.mark.parametrize("store", ["s.db", None])
def test_skipped_rows_widen_the_interval_until_they_are_answered(store, how):
    first = run(pets(300), store)
    sheet = audit_sheet(first, 80)
    is_hard = (first.table()["label"][sheet["input_row"] - 1].to_numpy() != sheet["answer"]) & (
        sheet.index < 79
    )
    given = {
        "blank": sheet.assign(answer=sheet["answer"].mask(is_hard)),
        "deleted": sheet[~is_hard],
        "sorted": sheet.assign(answer=sheet["answer"].mask(is_hard)).sort_values("answer"),
    }[how]
    kind = first.update(given)
    kind = run(pets(300)) if store else kind
    assert kind.audit()["skipped"] == is_hard.sum() > 3
    assert "no clear answer" in str(kind.summary()) and "no clear answer" in kind.report_page()
    whole = first.update(sheet) if store is None else run(pets(300), None, answers=sheet)
    assert kind.audit()["low"] < whole.audit()["accuracy"] < kind.audit()["high"]
    if store or how != "deleted":
        again = kind.review()[: is_hard.sum()]
        assert set(again["item"]) == set(sheet["item"][is_hard])
        assert again["audit"].all() and again["label"].isna().all()
        done = kind.update(again.assign(answer=first.data.truth[again["input_row"] - 1]))
        assert done.audit() == whole.audit()


def test_a_row_that_is_settled_by_ruling_out_counts_like_any_other():
    first = run(pets(300), None)
    sheet = audit_sheet(first, 80)
    others = [
        "|".join(f"not {name}" for name in candidates.split("|") if name != answer) or answer
        for candidates, answer in zip(
            sheet["candidates"].fillna(sheet["answer"]), sheet["answer"], strict=True
        )
    ]
    assert first.update(sheet.assign(answer=others)).audit() == first.update(sheet).audit()

import csv
import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers import blobs, cli, cli_json, crowd, expecting, reviews, write, write_blobs
from plframe import (
    AutoPartialLabelClassifier,
    InputError,
    PartialLabelClassifier,
    PlframeWarning,
    Votes,
)
from plframe.data.rows import LONE
from plframe.io import Dataset, load_model
from plframe.io.answers import read_answers
from plframe.labelling import resolve, voter_report
from plframe.model import calibration_error

PETS = ["disambiguate", "pets.csv", "--preset", "ipal", "-o", "labels.csv"]
MODELS = {
    "ipal": PartialLabelClassifier(),
    "leaving": PartialLabelClassifier(miss_rate=0.3),
    "auto": AutoPartialLabelClassifier(["kernel", "ipal"]),
}


def pets(ids=None, classes=("cat", "dog", "lynx")):
    n = 6 if ids is None else len(ids)
    return Dataset(np.arange(n)[:, None], [set(classes)] * n, ids=ids)


def said(answers, data):
    allowed = read_answers(answers, data).allowed
    return {r: data.y.classes[row].tolist() for r, row in enumerate(allowed) if not row.all()}


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("votes", [False, True])
def test_answers_are_final_against_all_the_evidence(name, votes):
    X, sets, truth = blobs()
    y = Votes.from_wide(pd.DataFrame(dict.fromkeys("abc", truth))) if votes else sets
    answers = {0: "dog", 3: "not cat", 6: {"dog", "lynx"}}  # All three are cats.
    table = resolve(Dataset(X, y), MODELS[name], answers=answers).table(all_classes=True)
    assert (table["label"][0], table["confidence"][0]) == ("dog", 1)
    assert table["confidence:cat"][[0, 3, 6]].tolist() == [0, 0, 0]
    # After the last two answers, these sets leave one class, and the votes leave two.
    assert np.flatnonzero(table["answered"]).tolist() == ([0] if votes else [0, 3, 6])
    assert np.flatnonzero(table.get("narrowed", [])).tolist() == ([3, 6] if votes else [])
    assert "cat" in table["candidates"][0]


@pytest.mark.parametrize("name", ["ipal", "auto"])
@expecting("cannot be trusted")
def test_answers_teach_the_other_rows(name):
    X, _, truth = blobs(q=2)
    data = Dataset(X, [{"cat", "dog"}] * 90)
    table = resolve(data, MODELS[name], answers=dict(enumerate(truth[:12]))).table()
    assert (table["label"] == truth).mean() > 0.95


def test_an_audit_shows_which_voter_is_right():
    matrix, truth = crowd(300, skills=(0.95, 0.95, 0.95))
    matrix[:, [0, 2]] = np.where(truth < 2, 1 - truth, truth)[:, None]  # Two share a mistake.
    votes = Votes.from_matrix(matrix)
    plain = resolve(votes)
    audit = plain.review(60)[:60]
    helped = plain.update(audit.assign(answer=truth[audit["input_row"] - 1]))
    others = ~helped.table()["answered"]
    rest = [(each.table()["label"] == truth)[others].mean() for each in (plain, helped)]
    assert rest[0] < 0.8 < 0.9 < rest[1]
    assert voter_report(votes, helped.confidence)["voter"][0] == 1


@expecting("no random sample")
def test_audited_answers_recalibrate_the_confidence():
    X, sets, truth = blobs(900, spread=9, p=1)
    data, model = Dataset(X, sets), PartialLabelClassifier(disambiguator="kernel")
    answers = pd.DataFrame({"input_row": range(1, 151), "answer": truth[:150], "audit": True})
    errors = []
    for each in (None, answers):
        rest = resolve(data, model, answers=each, check_outside=False).table()[150:]
        right = (rest["label"] == truth[150:]).to_numpy()
        errors.append(calibration_error(rest["confidence"].to_numpy(), right))
    assert errors[1] < 0.6 * errors[0]


@expecting("cannot be trusted")
def test_rows_picked_for_being_wrong_do_not_lower_the_others_confidence():
    X, sets, truth = blobs(900, spread=9, p=1)
    data, model = Dataset(X, sets), PartialLabelClassifier(disambiguator="kernel", calibrate=True)
    first = resolve(data, model, check_outside=False).table()
    order = np.argsort(first["confidence"].to_numpy())
    wrong = (first["label"] != truth).to_numpy()
    later = order[60:300][wrong[order[60:300]]]
    means = []
    for rows in (order[:60], np.r_[order[:60], later]):
        answers = pd.DataFrame({"input_row": rows + 1, "answer": truth[rows]})
        table = resolve(data, model, answers=answers, check_outside=False).table()
        means.append(table["confidence"][order[60:300][~wrong[order[60:300]]]].mean())
    assert len(later) > 30
    assert means[1] > means[0] - 0.02


@pytest.mark.parametrize(
    ("cell", "left"),
    [
        ("CAT ", ["cat"]),
        ("cat|dog", ["cat", "dog"]),
        ("cat, dog", ["cat", "dog"]),
        ("Not cat", ["dog", "lynx"]),
        ("not cat|!dog", ["lynx"]),
        ('["not cat","not dog"]', ["lynx"]),
    ],
)
def test_forms_of_an_answer(cell, left):
    assert said({2: cell}, pets()) == {2: left}


def test_a_class_name_comes_before_any_syntax():
    data = pets(classes=("spam", "not spam", "a|b", "=1+1", "007"))
    answers = {0: "not spam", 1: "a|b", 2: "'=1+1", 3: "7"}
    assert said(answers, data) == {0: ["not spam"], 1: ["a|b"], 2: ["=1+1"], 3: ["007"]}


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ("id,answer\na,cat\nzz,dog", "line 3: .* no row with the id 'zz'"),
        ("id,answer\na,cot", "line 2: Unknown class 'cot'. Did you mean 'cat'"),
        ("id,answer\na,cat\nb,dog\na,not cat", "line 4: .* conflicts with 'cat' .* line 2"),
        ("id,answer\na,not cat|dog", "line 2: .* ambiguous"),
        ("id,answer,audit\na,cat,perhaps", "line 2, column 'audit'"),
        ("id,label\na,cat", "Unknown column 'answer'"),
        ("name,answer\na,cat", "needs a column 'id'"),
        ("input_row,answer\n3,cat", "line 2: '3' is no row number"),
    ],
)
def test_errors_name_the_line(lines, message):
    with pytest.raises(InputError, match=message):
        read_answers(write("answers.csv", lines), pets(["a", "b"]))


def test_ids_that_a_spreadsheet_has_changed():
    data = pets(["007", "7", "123456789012345678", "2020-01-05", "=x", "1.50", "0099"])
    saved = ["7;1", "7;2", "1,23457E+17;3", "05.01.2020;4", "'=x;5", "1,5;6"]
    lines = [f"{each};cat;WAHR" for each in saved] + ["99;;cat;FALSCH"]
    file = write("a.csv", "\r\n".join(["id;input_row;answer;audit", *lines]), "cp1252")
    answers = read_answers(file, data)
    assert answers.settled.all() and answers.audit.tolist() == [True] * 6 + [False]
    with pytest.raises(InputError, match="no row with the id"):
        read_answers(write("b.csv", "id,answer\n1.23457E+17,cat"), data)


def test_the_id_wins_over_a_row_number_from_another_order():
    assert said(write("a.csv", "id,input_row,answer\n3-4,1,cat"), pets(["1-2", "3-4"])) == {
        1: ["cat"]
    }


@pytest.mark.parametrize(
    "ids", [("R-0003", "R-0004"), ("2020-01-05", "2020-01-06"), ("1-2", "2-1")]
)
def test_an_unknown_id_is_not_saved_by_its_row_number(ids):
    with pytest.raises(InputError, match="no row with the id"):
        read_answers(write("a.csv", f"id,input_row,answer\n{ids[0]},1,cat"), pets([ids[1], "z"]))


@pytest.mark.parametrize("text", [False, True])
def test_rows_without_ids_that_have_moved_since_the_review(text):
    X, sets, truth = reviews() if text else blobs()
    data = Dataset(X, sets)
    review = resolve(data, MODELS["ipal"]).review(audit=5)[:20]
    review = review.assign(answer=np.asarray(truth)[review["input_row"] - 1])
    edited = review.assign(**{LONE: review[LONE] + " (sic)"}) if text else review
    with warnings.catch_warnings(action="error"):
        assert read_answers(edited, data).given.sum() == 20
    moved = data.take(np.arange(len(sets))[::-1])
    np.testing.assert_array_equal(
        read_answers(review, moved).allowed, read_answers(review, data).allowed[::-1]
    )
    if text:  # With no fingerprints, the text shows that the numbers are out of date.
        with pytest.raises(InputError, match="sorted"):
            read_answers(review[["input_row", LONE, "answer"]], moved)


def test_no_output_replaces_answers_of_any_form():
    write_blobs()
    write("a.csv", "id,answer\n000,cat\n")
    for command in ("disambiguate", "fit"):
        assert "holds answers" in cli(command, "pets.csv", "-o", "a.csv", code=2).output


def test_skipped_audit_rows_and_empty_files_are_reported():
    file = write("a.csv", "id,answer,audit\na,,true\nb,cat,true\nc,,true")
    assert read_answers(file, pets(["a", "b", "c"])).skipped.tolist() == [True, False, False]
    with pytest.warns(PlframeWarning, match="is empty"):
        read_answers(write("a.csv", "id,answer\na,\nb,"), pets(["a", "b"]))


@given(st.text("catdogn !|,;[]\"'0.e-", max_size=12), st.text("01e+.,-'", max_size=6))
@expecting("is empty")
def test_any_answer_is_read_or_refused(cell, name):
    try:
        assert read_answers({name: cell}, pets(["0", "1"])).allowed.any(axis=1).all()
    except InputError as error:
        assert "entry 1" in str(error)


def fill_csv(truth):
    with open("review.csv", newline="") as file:  # noqa: PTH123
        rows = list(csv.DictReader(file))
    for row in rows[:30]:
        row |= {"answer": truth[int(row["input_row"]) - 1], "id": int(row["id"])}
    pd.DataFrame(rows).to_csv("review.csv", sep=";", index=False, encoding="utf-8-sig")


def fill_xlsx(truth):
    book = pytest.importorskip("openpyxl").load_workbook("review.xlsx")
    sheet, header = book.active, [cell.value for cell in book.active[1]]
    (rule,) = sheet.data_validations.dataValidation
    assert sheet.cell(2, header.index("answer") + 1).coordinate in rule.sqref
    name, cells = rule.formula1.split("!")
    assert [row[0].value for row in book[name][cells]] == ["cat", "dog", "lynx"]
    for row in sheet[2:31]:
        row[header.index("answer")].value = str(truth[row[header.index("input_row")].value - 1])
    book.save("review.xlsx")


@pytest.mark.parametrize(("review", "fill"), [("review.csv", fill_csv), ("review.xlsx", fill_xlsx)])
def test_a_filled_review_goes_back_in_and_is_never_overwritten(review, fill, tmp_path):
    truth = write_blobs(spread=4)
    for _ in range(2):  # An empty review may be replaced.
        cli(*PETS, "--review", review, "--audit", 10)
    fill(truth)
    filled = (tmp_path / review).read_bytes()
    for flag in ("--review", "-o"):
        assert "holds answers" in cli(*PETS, flag, review, code=2).output
    assert (tmp_path / review).read_bytes() == filled
    assert cli_json(*PETS, "--answers", review, "--review", "next.csv")["audit"]["rows"] == 10
    labels, following = pd.read_csv("labels.csv"), pd.read_csv("next.csv")
    answered = labels["answered"]
    assert answered.sum() == 30 and (labels["label"] == truth)[answered].all()
    assert set(following["id"]) == set(labels["id"][~answered])


def test_fit_takes_answers():
    write_blobs()
    write("a.csv", "id,answer\n000,lynx\n")
    cli("fit", "pets.csv", "--preset", "ipal", "--answers", "a.csv", "-o", "m.plf")
    assert load_model("m.plf").transduction_[0] == "lynx"

"""Labelling tools' exports, made up in the shapes that their makers document."""

import json
import warnings
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers import cli, cli_json, expecting, write
from plframe import InputError, PlframeWarning, Votes
from plframe.io import read_data
from plframe.labelling import inspect_data

PETS = ["cat", "dog", "lynx"]
MASS = np.random.default_rng(0).uniform(1, 40, 15).round(2).tolist()
# Item, voter and label. The third voter errs on every fifth item.
VOTES = [(i, v, PETS[(i + (v == 2 and i % 5 == 0)) % 3]) for i in range(15) for v in range(3)]
COUNTS = Votes(*zip(*VOTES, strict=True)).votes


def story(i):
    return f"A walker saw animal number {i} near the old mill"


def save(name, rows):
    frame = pd.DataFrame(rows)
    if name.endswith(".json"):
        return write(name, json.dumps(rows, indent=1))
    if name.endswith(".jsonl"):
        return write(name, "".join(json.dumps(row) + "\n" for row in rows))
    frame = frame.map(lambda cell: json.dumps(cell) if isinstance(cell, list | dict) else cell)
    frame.to_csv(name, sep="\t" if name.endswith(".tsv") else ",", index=False)
    return name


def result(name, kind, value):
    return {"from_name": name, "to_name": "text", "type": kind, "value": {kind: value}}


def studio_tasks(results=lambda label: [result("pet", "choices", [label])]):
    return [
        {
            "id": 100 + i,
            "data": {"mass": MASS[i], "pet": "given"},
            "predictions": [{"result": results("wolf")}],
            "annotations": [
                {"completed_by": {"id": v, "email": f"v{v}@example.org"}, "result": results(label)}
                for item, v, label in VOTES
                if item == i
            ]
            + [{"completed_by": 9, "was_cancelled": True, "result": results("wolf")}],
        }
        for i in range(15)
    ]


def studio_rows():
    stamp = "2026-01-01T10:00:00Z"
    return [
        {"id": i, "mass": MASS[i], "pet": label, "annotator": v, "annotation_id": n}
        | {"lead_time": 1.5 + n, "created_at": stamp, "agreement": 50 + i}
        for n, (i, v, label) in enumerate(VOTES)
    ]


def turk(answer):
    rows = [
        {
            "HITId": f"H{i}",
            "RequesterAnnotation": "BatchId:1;Template:9;",
            "Reward": "$0.05",
            "WorkerId": f"W{v}",
        }
        | {"AssignmentStatus": "Rejected" if v == 9 else "Approved", "WorkTimeInSeconds": 9 + v}
        | {"Input.mass": MASS[i], **answer(label), "Answer.comments": "ok" * (i == 2)}
        for i, v, label in [*VOTES, (0, 9, "dog")]
    ]
    return rows


def toloka():
    return [
        {"INPUT:mass": MASS[i], "OUTPUT:pet": label, "GOLDEN:pet": PETS[i % 3] * (i < 3)}
        | {"HINT:text": "", "ASSIGNMENT:worker_id": f"w{v}", "ASSIGNMENT:assignment_id": f"a{v}"}
        | {"ASSIGNMENT:status": "REJECTED" if v == 9 else "APPROVED"}
        for i, v, label in [*VOTES, (0, 9, "dog")]
    ]


def appen():
    return [
        {"_unit_id": 700 + i, "_id": n, "_tainted": str(v == 9).lower(), "_trust": 0.9 - v / 10}
        | {"_worker_id": v, "_country": "ABC"[v % 3], "pet": label, "mass": MASS[i]}
        | {"pet_gold": ["cat", "dog\nlynx", ""][min(i, 2)]}
        for n, (i, v, label) in enumerate([*VOTES, (0, 9, "dog")])
    ]


def zooniverse(tasks):
    return [
        {"classification_id": n, "user_name": f"u{v}", "user_id": v, "workflow_id": 5}
        | {"metadata": {"session": n}, "annotations": tasks(label), "subject_ids": 40 + i}
        for n, (i, v, label) in enumerate(VOTES)
    ]


def prodigy():
    return [
        {"text": story(i), "_input_hash": -7 * i, "_task_hash": n, "_annotator_id": f"pets-{v}"}
        | {"options": [{"id": p} for p in PETS], "accept": [label], "_timestamp": 10**9 + n}
        | {"answer": "ignore" if v == 9 else "accept"}
        for n, (i, v, label) in enumerate([*VOTES, (0, 9, "dog")])
    ]


def doccano_zip():
    with zipfile.ZipFile("export.zip", "w") as archive:
        for voter in range(3):
            rows = [
                {"id": i, "text": story(i), "label": [label], "Comments": []}
                for i, v, label in VOTES
                if v == voter
            ]
            archive.write(save(f"user{voter}.jsonl", rows))
    return "export.zip"


def old_doccano():
    said = [
        [{"label": label, "user": v} for item, v, label in VOTES if item == i] for i in range(15)
    ]
    return [
        {"id": i, "text": story(i), "annotations": said[i], "meta": {}, "annotation_approver": None}
        for i in range(15)
    ]


def ticks(label):
    return {pet: pet == label for pet in PETS}


DRAWN = {"task": "T1", "value": [{"x": 1, "y": 2, "tool": 0}]}
MAKERS = {
    "studio": (lambda: save("a.json", studio_tasks()), ["mass"]),
    "studio min": (lambda: save("a.json", studio_rows()), ["mass"]),
    "studio csv": (lambda: save("a.csv", studio_rows()), ["mass"]),
    "studio taxonomy": (
        lambda: save("a.json", studio_tasks(lambda p: [result("pet", "taxonomy", [["pets", p]])])),
        ["mass"],
    ),
    "mturk": (lambda: save("a.csv", turk(lambda p: {"Answer.pet": p})), ["Input.mass"]),
    "mturk buttons": (
        lambda: save("a.csv", turk(lambda p: {f"Answer.pet.{k}": v for k, v in ticks(p).items()})),
        ["Input.mass"],
    ),
    "mturk form": (
        lambda: save("a.csv", turk(lambda p: {"Answer.taskAnswers": [{"pet": {"label": p}}]})),
        ["Input.mass"],
    ),
    "toloka": (lambda: save("a.tsv", toloka()), ["INPUT:mass"]),
    "appen": (lambda: save("a.csv", appen()), ["mass"]),
    "zooniverse": (
        lambda: save("a.csv", zooniverse(lambda p: [{"task": "T0", "value": p}, DRAWN])),
        [],
    ),
    "zooniverse survey": (
        lambda: save("a.csv", zooniverse(lambda p: [{"task": "T0", "value": [{"choice": p}]}])),
        [],
    ),
    "prodigy": (lambda: save("a.jsonl", prodigy()), ["text"]),
    "doccano": (doccano_zip, ["text"]),
    "old doccano": (lambda: save("a.jsonl", old_doccano()), ["text"]),
}


@pytest.mark.parametrize("name", MAKERS)
def test_an_export_is_read_with_no_flag_and_no_warning(name):
    make, features = MAKERS[name]
    with warnings.catch_warnings(action="error", category=PlframeWarning):
        data = read_data(make())
    assert list(data.X) == features and data.y.classes.tolist() == PETS
    np.testing.assert_array_equal(data.y.votes, COUNTS)
    assert (data.y.ballots.by_voter(data.y.ballots.counts.sum(axis=0)) > 0).sum() == 3
    assert {"export", "assumed"} <= {finding.kind for finding in data.findings}
    assert inspect_data(data)["warnings"] == []


def test_control_tasks_give_the_truth():
    assert read_data(save("a.tsv", toloka())).truth[:4].tolist() == [*PETS, None]
    assert read_data(save("a.csv", appen())).truth[:3].tolist() == ["cat", None, None]


def two(label):
    return "big" if label == "lynx" else "small"


@pytest.mark.parametrize(
    ("rows", "names"),
    [
        (
            studio_tasks(
                lambda p: [result("pet", "choices", [p]), result("size", "choices", [two(p)])]
            ),
            ("pet", "size"),
        ),
        ([row | {"size": two(row["pet"])} for row in studio_rows()], ("pet", "size")),
        (turk(lambda p: {"Answer.pet": p, "Answer.size": two(p)}), ("Answer.pet", "Answer.size")),
        (
            zooniverse(lambda p: [{"task": "T0", "value": p}, {"task": "T1", "value": two(p)}]),
            ("T0", "T1"),
        ),
    ],
)
def test_several_questions_are_listed_and_none_becomes_a_feature(rows, names):
    with pytest.raises(
        InputError, match=rf"'{names[0]}', '{names[1]}'\. Name one with `candidates="
    ):
        read_data(file := save("a.json", rows))
    data = read_data(file, candidates=names[1])
    assert data.y.classes.tolist() == ["big", "small"] and names[0] not in data.X


def test_a_taxonomy_path_that_stops_early_is_a_set():
    paths = [["felid", "cat"], ["felid", "other"], ["canid", "other"], ["felid"]]
    rows = [row | {"pet": [{"taxonomy": [paths[row["id"] % 4]]}]} for row in studio_rows()]
    sets = read_data(save("a.csv", rows)).y
    assert sets.classes.tolist() == ["canid > other", "cat", "felid > other"]
    assert sets[3] == {"cat", "felid > other"}


def test_an_unlabelled_task_stays_and_one_persons_choices_are_a_set():
    tasks = studio_tasks(lambda p: [result("pet", "choices", [p, "fox"])])
    for task in tasks:
        del task["annotations"][task["id"] != 100 :]
    sets = read_data(save("a.json", tasks)).y
    assert not isinstance(sets, Votes) and (len(sets[0]), sets[1]) == (4, {"dog", "fox"})


def test_spans_are_refused_by_name():
    span = {"from_name": "ner", "value": {"start": 0, "end": 4, "labels": ["cat"]}}
    doccano = [{"id": 1, "text": "a cat", "label": [[2, 5, "pet"]], "Comments": []}]
    for rows in (studio_tasks(lambda _: [span]), doccano):
        with pytest.raises(InputError, match="not labels of a row"):
            read_data(save("a.json", rows))


def test_prodigys_rejections_are_votes_against():
    rows = [
        {
            "text": story(i),
            "_input_hash": i,
            "label": PETS[j],
            "answer": "accept" if j == i % 3 else "reject",
        }
        for i in range(9)
        for j in (0, 1)
    ] + [{"text": story(9), "_input_hash": 9, "label": "lynx", "answer": "accept"}]
    data = read_data(save("a.jsonl", rows))
    assert data.y.classes[data.y.prior.argmax(axis=1)].tolist() == [*PETS * 3, "lynx"]


def test_one_annotators_export_with_two_likely_columns_asks():
    rows = [r | {"source": "ab"[r["id"] % 2]} for r in studio_rows() if r["annotator"] == 0]
    with pytest.raises(InputError, match="'pet', 'source'"):
        read_data(save("a.csv", rows))


def test_names_with_commas_respelt_headers_and_inputs_named_like_bookkeeping():
    rows = [
        r | {"pet": r["pet"].replace("lynx", "cat, wild"), "review_count": r["id"] ** 2 % 7}
        for r in studio_rows()
    ]
    data = read_data(save("a.csv", [{k.upper(): v for k, v in row.items()} for row in rows]))
    assert data.y.classes.tolist() == ["cat", "cat, wild", "dog"]
    assert list(data.X) == ["MASS", "REVIEW_COUNT"] and len(data.y) == 15


def test_a_batch_whose_rows_end_early():
    frame = pd.DataFrame(turk(lambda p: {"Answer.pet": p})).assign(Approve="", Reject="")
    write(
        "a.csv", "".join(line.rstrip(",") + "\n" for line in frame.to_csv(index=False).splitlines())
    )
    np.testing.assert_array_equal(read_data("a.csv").y.votes, COUNTS)


@pytest.mark.parametrize(
    "row",
    [
        {"id": 1, "data": [3.1, 7.5], "label": ["a", "b"]},
        {"id": 1, "text": "hi", "label": "a", "Comments": 3},
        {"data": {"k": 1}, "annotations": ["a"], "w": 1, "label": "a"},
    ],
)
@expecting("repeats itself")
def test_an_ordinary_table_is_no_export(row):
    assert "export" not in [each.kind for each in read_data(save("a.jsonl", [row] * 3)).findings]


def test_a_label_matrix():
    matrix = np.array([[0, -1, 0], [-1, -1, -1], [-1, 1, 2]] * 4)
    np.save("L.npy", matrix)
    pd.DataFrame(matrix).add_prefix("lf_").to_csv("L.csv", index=False)
    for file in ("L.npy", "L.csv"):
        np.testing.assert_allclose(read_data(file).y.prior, Votes.from_matrix(matrix).prior)
    with pytest.warns(PlframeWarning, match="blank=.-1"):
        read_data("L.csv", annotators="lf_*")
    with pytest.warns(PlframeWarning, match="from_matrix"):
        Votes.from_wide(pd.DataFrame(matrix))
    with warnings.catch_warnings(action="error"):
        Votes.from_wide(pd.DataFrame([[-1, 1], [1, 1]]))


@expecting("is left out")
def test_flags_come_before_the_format():
    file = save("a.csv", studio_rows())
    assert list(read_data(file, features=["mass", "agreement"]).X) == ["mass", "agreement"]
    assert len(read_data(file, reader="csv", candidates="pet", id="annotation_id").y) == 45
    with pytest.raises(InputError, match="no export of Toloka"):
        read_data(file, reader="toloka")


def test_a_model_reads_a_later_export():
    file = save("a.json", studio_tasks())
    cli("fit", file, "--preset", "ipal", "-o", "m.plf")
    save("new.json", [task | {"annotations": []} for task in studio_tasks()])
    assert cli_json("predict", "m.plf", "new.json", "-o", "p.csv")["rows"] == 15
    assert pd.read_csv("p.csv")["id"].tolist() == list(range(100, 115))


PLUGIN = """
from plframe import Component, hookimpl

class Lines:
    def accepts(self, path):
        return path.suffix == ".lines"
    def read(self, path, options):
        return dict(zip("abc", zip(*(line.split() for line in path.read_text().splitlines()))))
    def assume(self, columns):
        return {"item": "a", "voter": "b", "candidates": "c"}

class Broken(Lines):
    def accepts(self, path):
        raise KeyError("oops")

@hookimpl
def plframe_components():
    return [Component("reader", n.lower(), f"{__name__}:{n}") for n in ("Lines", "Broken")]
"""


def test_a_plugins_reader_and_a_broken_one_beside_it(install_plugin):
    install_plugin("my-readers", PLUGIN)
    write("a.lines", "".join(f"{i} v{v} {label}\n" for i, v, label in VOTES))
    with pytest.warns(PlframeWarning, match="'broken'.*passed over"):
        np.testing.assert_array_equal(read_data("a.lines").y.votes, COUNTS)


KEYS = st.sampled_from(
    ["result", "value", "choices", "taxonomy", "task", "label", "from_name", "start"]
)
JSON = st.recursive(
    st.none() | st.booleans() | st.integers(-1, 2) | st.sampled_from(["", "cat", "[", "\ud800"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=8,
)


def test_a_question_without_a_name_is_the_fault_of_its_task():
    tasks = studio_tasks()[:2]
    tasks[1]["annotations"][0]["result"][0]["from_name"] = None
    Path("a.json").write_text(json.dumps(tasks))
    with pytest.raises(InputError, match="is not as the tool writes it"):
        read_data("a.json")


def nodes(value):
    keys = (
        value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    )
    return [pair for key in keys for pair in [(value, key), *nodes(value[key])]]


@pytest.mark.parametrize(
    "rows",
    [
        studio_tasks()[:2],
        studio_rows()[:4],
        turk(lambda p: {"Answer.taskAnswers": [{"pet": ticks(p)}]})[:4],
        toloka()[:4],
        appen()[:4],
        zooniverse(lambda p: [{"task": "T0", "value": [{"choice": p}]}])[:4],
        prodigy()[:4],
        old_doccano()[:2],
    ],
)
@given(st.data())
@expecting("")
def test_any_change_to_an_export_gives_a_result_or_an_input_error(rows, data):
    rows = json.loads(json.dumps(rows))
    for _ in range(2):
        holder, key = data.draw(st.sampled_from(nodes(rows)))
        holder[key] = data.draw(JSON)
    Path("a.json").write_text(json.dumps(rows))
    try:
        assert read_data("a.json").y.mask.any(axis=1).all()
    except InputError as error:
        assert "damaged" not in str(error)


@given(st.one_of(JSON.map(json.dumps), st.text("ab|,;\n\"'[]{} ", max_size=30)))
@expecting("")
def test_any_label_cell_or_taxonomy_gives_a_result_or_an_input_error(text):
    Path("tree.txt").write_text(text)
    pd.DataFrame({"x": [1, 2], "label": ["a", text]}).to_csv("a.csv", index=False)
    for options in ({}, {"taxonomy": "tree.txt"}):
        try:
            assert read_data("a.csv", **options).y.mask.any(axis=1).all()
        except InputError as error:
            assert "damaged" not in str(error)

"""Work that a tool rejected or marks as gold, what is no label of a row, and five more tools."""

import json
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from helpers import ROOT, cli_json, expecting, write
from plframe import InputError, PlframeWarning
from plframe.io import read_data

PETS = ["cat", "dog", "lynx"]
STORIES = [f"A walker saw animal number {i} by the mill" for i in range(6)]
# Item, voter and label. The last voter always says the next class.
VOTES = [(i, v, PETS[(i + (v == 2)) % 3]) for i in range(6) for v in range(3)]
COUNTS = [np.roll([2, 1, 0], i).tolist() for i in range(6)]
WITHOUT_THE_LAST = [np.roll([2, 0, 0], i).tolist() for i in range(6)]


def lines(name, records):
    return write(name, "".join(json.dumps(each) + "\n" for each in records))


def table(name, rows, **options):
    pd.DataFrame(rows).to_csv(name, index=False, **options)
    return name


def counts(file, **options):
    return read_data(file, **options).y.votes.tolist()


def studio(last=None, value=None, data=None, target="story"):
    def annotation(voter, label):
        result = {
            "from_name": "pet",
            "to_name": target,
            "value": {"choices": [label]} | (value or {}),
        }
        return {"completed_by": voter, "result": [result]} | ((last or {}) if voter == 2 else {})

    tasks = [
        {"id": i, "data": data(i) if data else {"story": STORIES[i], "likes": i % 2}}
        | {"annotations": [annotation(v, label) for item, v, label in VOTES if item == i]}
        for i in range(6)
    ]
    return write("studio.json", json.dumps(tasks))


@pytest.mark.parametrize(
    "path", sorted((ROOT / "tests/fixtures/label-studio").iterdir()), ids=lambda p: p.name
)
def test_what_the_real_label_studio_exports(path):
    # Only full JSON tells a question from a column of the task's own.
    data = read_data(path, candidates="pet")
    sets = [{"cat", "lynx"}] + [{PETS[i % 3]} for i in range(1, 9)]
    assert list(data.y) == sets and set(data.X) - {"likes"} == {"story"}


@pytest.mark.parametrize("mark", [{"last_action": "rejected"}, {"reviews": [{"accepted": False}]}])
def test_rejected_annotations_are_no_votes(mark):
    assert counts(studio(mark)) == WITHOUT_THE_LAST
    assert counts(studio({"reviews": [{"accepted": False}, {"accepted": True}]})) == COUNTS


def test_gold_is_the_truth_and_says_how_to_learn_from_it():
    data = read_data(studio({"ground_truth": True}))
    assert data.y.votes.tolist() == WITHOUT_THE_LAST and data.truth[:2].tolist() == ["dog", "lynx"]
    assert any("only score" in note and "answers=" in note for note in data.notes)


@pytest.mark.parametrize("value", [{"ranges": [{"start": 1, "end": 5}]}, {"rle": [0, 1]}])
def test_stretches_and_masks_are_refused(value):
    with pytest.raises(InputError, match="not labels of a row"):
        read_data(studio(value=value))


def test_pictures_are_found_beside_the_export_or_their_loss_is_a_warning():
    file = studio(
        data=lambda i: {"photo": f"/data/local-files/?d=my%20pets/{i}.png"}, target="photo"
    )
    with pytest.warns(PlframeWarning, match=r"'my pets/0\.png'"):
        assert counts(file) == COUNTS
    Path("my pets").mkdir()
    for i in range(6):
        pytest.importorskip("PIL.Image").new("RGB", (4, 4)).save(f"my pets/{i}.png")
    assert read_data(file).roles["photo"] == "picture"


def zooniverse(tasks, **more):
    rows = [
        {
            "classification_id": n,
            "user_name": f"v{v}",
            "workflow_version": f"{1 + i // 3}.1",
            "subject_ids": i,
        }
        | {"annotations": json.dumps(tasks(i, label))}
        | {name: value * (v == 2) for name, value in more.items()}
        for n, (i, v, label) in enumerate(VOTES)
    ]
    return table("zoo.csv", rows)


def test_zooniverse_gold_versions_and_menus():
    def asking(first, second):
        return lambda i, label: [
            {"task": "T0", "task_label": (first, second)[i // 3], "value": label}
        ]

    def menus(i, label):
        chosen = {"Pet": label, "Age": "old"}.items()
        return [
            {
                "task": "T0",
                "value": [{"select_label": k, "option": True, "label": v} for k, v in chosen],
            }
        ]

    edited = asking("Which animal is this?", "Which animal is this ?")
    assert counts(zooniverse(edited, gold_standard="true")) == WITHOUT_THE_LAST
    with pytest.raises(InputError, match=r"'T0@1\.1' \(Any animal\?\), 'T0@2\.1'"):
        read_data(zooniverse(asking("Any animal?", "Which is it?")))
    with pytest.raises(InputError, match="'T0/Pet', 'T0/Age'"):
        read_data(zooniverse(menus))
    assert counts("zoo.csv", candidates="T0/Pet") == COUNTS
    with pytest.warns(PlframeWarning, match="only the numbers"):
        assert (
            counts(zooniverse(lambda i, c: [{"task": "T0", "value": {"selection": PETS.index(c)}}]))
            == COUNTS
        )


def test_tolokas_verdicts_and_arrays():
    rows = [
        {
            "INPUT:story": STORIES[i],
            "OUTPUT:pet": label,
            "ASSIGNMENT:worker_id": v,
            "ACCEPT:verdict": "++-"[v],
        }
        for i, v, label in VOTES
    ]
    rows[0]["OUTPUT:pet"] = "cat,dog"
    assert counts(table("t.tsv", rows, sep="\t")) == [[1.5, 0.5, 0], *WITHOUT_THE_LAST[1:]]


def test_appens_lists_of_judgments_and_other_languages():
    said = ["\n".join(label for item, _, label in VOTES if item == i) for i in range(6)]
    assert (
        counts(
            table(
                "a.csv",
                {"_unit_id": range(6), "_trusted_judgments": 3, "pet": said, "pet_gold": ""},
            )
        )
        == COUNTS
    )
    rows = [
        {"_unit_id": i, "_worker_id": v, "_tainted": "VRAI" if v == 2 else "FAUX", "pet": c}
        for i, v, c in VOTES
    ]
    assert counts(table("b.csv", rows, sep=";")) == WITHOUT_THE_LAST


def test_mturks_boxes():
    def boxes(name, options):
        return table(
            "m.csv",
            [
                {"HITId": i, "WorkerId": v} | {name.format(o): o == c for o in options}
                for i, v, c in VOTES
            ],
        )

    assert read_data(boxes("Answer.pet.{}.on", PETS)).y.classes.tolist() == PETS
    with pytest.warns(PlframeWarning, match="'dark' .* .blank="):
        read_data(boxes("Answer.{}.on", [*PETS, "dark"]))


@pytest.mark.parametrize("suffix", ["csv", "jsonl"])
@expecting("not in the folder")
def test_doccanos_zips(suffix):
    with zipfile.ZipFile("d.zip", "w") as archive:
        for voter in range(3):
            own = [(i, label) for i, v, label in VOTES if v == voter]
            if suffix == "csv":
                table(
                    "part",
                    [{"id": i, "text": STORIES[i], "label": c, "Comments": ""} for i, c in own],
                )
            else:
                lines(
                    "part",
                    [
                        {"id": i, "filename": f"{i}.png", "label": [c], "Comments": []}
                        for i, c in own
                    ],
                )
            archive.write("part", f"v{voter}.{suffix}")
    assert counts("d.zip") == COUNTS


def test_doccanos_user_is_the_voter():
    records = [{"id": i, "text": STORIES[i], "label": [c], "user": f"v{v}"} for i, v, c in VOTES]
    assert read_data(lines("d.jsonl", records)).y.voters.tolist() == ["v0", "v1", "v2"]


def test_argilla_flat_and_nested():
    said = [[label for item, _, label in VOTES if item == i] for i in range(6)]
    flat = [
        {"id": i, "text": STORIES[i], "pet.responses": said[i], "pet.responses.users": list("abc")}
        | {"pet.responses.status": ["submitted", "submitted", "discarded"], "pet.suggestion": "cat"}
        for i in range(6)
    ]
    data = read_data(lines("flat.jsonl", flat))
    assert data.y.votes.tolist() == WITHOUT_THE_LAST and list(data.X) == ["text"]
    nested = [
        {"id": i, "fields": {"text": STORIES[i]}, "metadata": {"n": i}}
        | {
            "responses": {
                "pet": [{"value": c, "user_id": u} for u, c in zip("abc", said[i], strict=True)]
            }
        }
        for i in range(6)
    ]
    assert counts(write("nested.json", json.dumps(nested))) == COUNTS


def test_openais_batches_are_votes_of_their_models():
    def reply(i, voter, label):
        text = [
            label,
            json.dumps({"reasoning": STORIES[i], "pet": label}),
            f'```json\n{{"pet": "{label}"}}\n```',
        ][voter]
        body = {
            "model": f"m{voter}",
            "choices": [{"message": {"content": text}, "finish_reason": "stop"}],
        }
        return {
            "id": "x",
            "custom_id": f"r{i}",
            "response": {"status_code": 200, "body": body},
            "error": None,
        }

    files = [
        lines(f"{voter}.jsonl", [reply(*vote) for vote in VOTES if vote[1] == voter])
        for voter in range(3)
    ]
    assert counts(files) == COUNTS
    failed = {"custom_id": "r9", "response": None, "error": {"code": "expired"}}
    with pytest.warns(PlframeWarning, match="1 request failed.*line 2"):
        assert read_data(lines("f.jsonl", [reply(0, 0, "cat"), failed])).y.voted.tolist() == [
            True,
            False,
        ]


@pytest.mark.parametrize("by_item", [False, True])
@pytest.mark.parametrize("options", [{}, {"annotators": "v*"}])
def test_json_keyed_by_voter_or_by_item(by_item, options):
    frame = pd.DataFrame([(f"i{i}", f"v{v}", c) for i, v, c in VOTES]).pivot(
        index=0, columns=1, values=2
    )
    assert counts(write("k.json", (frame.T if by_item else frame).to_json()), **options) == COUNTS


@expecting("not in the folder")
def test_cvats_tags_and_shapes():
    def export(element):
        pictures = "".join(
            f'<image name="{i}.jpg"><{element} label="{PETS[i % 3]}"/></image>' for i in range(6)
        )
        return write("c.xml", f"<annotations>{pictures}</annotations>")

    assert list(read_data(export("tag")).y) == [{name} for name in PETS * 2]
    with pytest.raises(InputError, match="not labels of a row"):
        read_data(export("box"))


def test_signed_votes_name_both_readings():
    np.save("signed.npy", np.array([[0, 0, 1], [-1, 0, 0], [0, 1, 1], [0, -1, 0]]))
    assert any("--blank 0" in each for each in cli_json("inspect", "signed.npy")["warnings"])
    assert read_data("signed.npy", blank="0").y.classes.tolist() == ["-1", "1"]


def test_ravens_selections_count_once():
    rows = [
        {
            "Selection": i + 1,
            "View": view,
            "Begin Time (s)": i,
            "End Time (s)": i + 0.5,
            "Species": PETS[i % 3],
        }
        | {"Peak Freq (Hz)": 900.5 - i if view[0] == "S" else None}
        for i in range(6)
        for view in ("Waveform 1", "Spectrogram 1")
    ]
    data = read_data(table("r.txt", rows, sep="\t"))
    assert data.X.to_dict("list") == {"Peak Freq (Hz)": [900.5 - i for i in range(6)]}

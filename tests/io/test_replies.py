"""Language models' replies, in tables and in the providers' batches."""

import json

import pandas as pd
import pytest

import plframe
from helpers import ROOT, cli, cli_json, expecting, write
from plframe import InputError, PlframeWarning
from plframe.data.spellings import class_key
from plframe.io import read_data
from plframe.io.labels.replies import ReplyReader

BATCHES = ROOT / "tests/fixtures/batches"
MOODS = ["positive", "negative", "neutral"]


def votes_of(replies, **options):
    frame = pd.DataFrame({"model_a": replies, "model_b": [""] * len(replies)})
    frame.to_csv("t.csv", index_label="id")
    return read_data("t.csv", annotators="model_*", **options).y


def named(y):
    return [sorted(y[row]) if y.voted[row] else None for row in range(len(y))]


@pytest.mark.parametrize(
    "spelling",
    [
        *("Positive.", "**positive**", "**Positive.**", "*positive*.", '"positive"', "`positive`"),
        *("Category: positive", "**Label:** Positive", "**Answer: positive**", "Positive!"),
        *("<label>positive</label>", "ｐｏｓｉｔｉｖｅ。", "- positive", "```\npositive\n```"),
        *('{"label": "positive", "reason": "It is glad."}', "<think>Hm, no.</think> positive"),
    ],
)
def test_a_decorated_reply_is_its_class(spelling):
    y = votes_of([spelling, spelling, "positive", "negative"])
    assert named(y) == [["positive"]] * 3 + [["negative"]]


def test_signs_are_part_of_a_name():
    names = ["C", "C++", "C#", "A", "A+", "A-", "A*", "e4", "e4!", "x2", "x²", "1", "-1", "1.10"]
    names += ["1.1", ".NET", "NET", "LOC:city", "city", "*", "**", "...", "?"]
    assert len({*map(class_key, names)}) == len(names)


def test_a_name_with_one_spelling_stays_as_written():
    assert votes_of(["Acme Inc.", "U.S."]).classes.tolist() == ["Acme Inc.", "U.S."]
    assert votes_of(["Yes.", "**Yes**", "No"]).classes.tolist() == ["No", "Yes"]
    assert len(votes_of(["A", "A."], case_sensitive=True).classes) == 2
    assert named(votes_of(["A", "A."], classes="A,A.")) == [["A"], ["A."]]


@pytest.mark.parametrize(
    "reply",
    [
        "The sentiment of this review is positive.",
        "I would classify it as **Positive**, because the buyer does not complain.",
        "Positive - the buyer likes it.",
        "Positive\n\nThere are some negative remarks, but they are few.",
        "It has negative and neutral parts. Final answer: positive",
        "This is a positive review.",
        "Emotion: positive",
        "[THINK]\nnegative\n[/THINK]The review is positive.",
        "It is glad. <answer>positive</answer>",
    ],
)
def test_a_longer_reply_that_plainly_gives_a_class(reply):
    assert named(votes_of([reply, "negative"], classes=MOODS)) == [["positive"], ["negative"]]


@pytest.mark.parametrize(
    "reply",
    [
        "not positive",
        "It isn't positive.",
        "I don't think it is positive.",
        "The review is anything but positive.",
        "It is far from positive.",
        "It is non-positive.",
        "Positive or negative, I would say.",
        "Is it positive?",
        "Positive is the wrong word.",
        "The review is less than positive.",
        "I'm sorry, I cannot say whether it is positive.",
        "I can't help with that.",
        "positive\nnegative",
        "## Positive\n- fast\n\n## Overall\nThe review is negative.",
        "I can't classify this. As an AI, I have to be neutral.",
        "It would be a mistake to classify this as positive.",
        "The sentiment is mixed.\nRuled out: positive",
        "Positive: 0%",
        "<think>It is positive.",
    ],
)
def test_any_other_reply_is_no_vote(reply):
    assert ReplyReader(MOODS).class_in(reply) is None
    with pytest.warns(PlframeWarning, match="in 4 cells|in 2 cells"):
        y = votes_of([reply, reply, "No idea.", "No idea.", "negative"], classes=MOODS)
    assert named(y) == [None] * 4 + [["negative"]]


def test_the_longest_name_in_a_reply_is_meant():
    reader = ReplyReader(["C", "C++", "A", "A+", "good", "very good"])
    replies = ["The code is C++.", "The grade is A+.", "It is very good.", "It is a C.", "It is a."]
    assert [*map(reader.class_in, replies)] == ["C++", "A+", "very good", "C", None]
    assert ReplyReader(["sparrow"]).class_in("It is a house sparrow.") is None


def test_sets_negations_and_slips_are_no_replies():
    y = votes_of(
        ["positive|neutral", "not positive", "It is neutral."], classes=MOODS, negation="not"
    )
    assert named(y) == [["neutral", "positive"], ["negative", "neutral"], ["neutral"]]
    with pytest.raises(InputError, match="'postive' is not among"):
        votes_of(["postive", "negative"], classes=MOODS)


@pytest.mark.parametrize("reply", ["The review is positive.", "I cannot help with that."])
def test_a_sentence_as_a_class_asks_for_the_classes(reply):
    with pytest.warns(PlframeWarning, match="list the `classes"):
        votes_of([reply, "positive", "negative"])


def test_answers_and_a_store_follow_the_spelling():
    rows = "".join(f"{i},{a},{a}\n" for i, a in enumerate(["cat", "dog", "Cat.", "dog"] * 3))
    write("t.csv", "id,m1,m2\n" + rows)
    write("a.csv", "id,answer\n1,Cat.\n")
    job = "disambiguate", "t.csv", "--annotators", "m*", "--store", "s.db", "-o", "out.csv"
    cli(*job, "--case-sensitive", "--answers", "a.csv")
    cli_json(*job, "--answers", write("b.csv", "id,answer\n0,ｄｏｇ\n"))
    assert pd.read_csv("out.csv").label.tolist()[:3] == ["dog", "cat", "cat"]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("t.csv", '```csv\nid,x,label\n1,2.5,cat\n2,3,"dog"\n```\n'),
        (
            "t.txt",
            'Here is the "table":\r\n\r\n```\r\nid,x,label\r\n1,2.5,cat\r\n2,3,dog\r\n```\r\nBye!',
        ),
        (
            "t.md",
            "```\n| id | x | label |\n|---|--:|:---|\n| 1 | 2.5 | cat |\n| 2 | 3 | dog |\n```",
        ),
        ("t.md", "Here:\nid | x | label\n--- | --- | ---\n1 | 2.5 | cat\n2 | 3 | dog\n\nBye!"),
        ("t.json", '```json\n[{"id":1,"x":2.5,"label":"cat"},{"id":2,"x":3,"label":"dog"}]\n```'),
    ],
)
def test_a_table_from_a_chat(name, text):
    data = read_data(write(name, text))
    assert (data.ids.tolist(), data.X.x.tolist()) == (["1", "2"], [2.5, 3])
    assert named(data.y) == [["cat"], ["dog"]]


def test_a_fence_in_a_cell_is_text_and_two_tables_are_refused():
    code = "See this:\n```python\nprint(1)\n```\nIt fails."
    pd.DataFrame({"text": [code, "No code"], "label": ["bug", "other"]}).to_csv(
        "t.csv", index=False
    )
    assert read_data("t.csv", text="text").X.text[0] == code
    with pytest.raises(InputError, match="several Markdown code blocks"):
        read_data(write("t.csv", "```\nx,label\n1,cat\n```\n```\nx,label\n2,dog\n```\n"))


@pytest.mark.parametrize("name", ["chat", "responses", "anthropic", "gemini"])
def test_a_providers_batch(name):
    with pytest.warns(PlframeWarning, match="3 requests failed.*line 4"):
        data = read_data(BATCHES / f"{name}.jsonl")
    assert named(data.y) == [["cat"], ["dog"], ["lynx"], None, None, None]
    assert len(data.y.voters) == 1 and data.X.shape[1] == 0


@expecting("requests failed")
def test_the_providers_together_are_voters():
    data = plframe.read_data(sorted(BATCHES.glob("*.jsonl")))
    assert sorted(data.y.voters) == ["chat", "claude", "gem", "responses"]
    assert data.y.votes[:3].tolist() == [[4, 0, 0], [0, 4, 0], [0, 0, 4]]


@expecting("failed")
def test_openais_file_of_errors_joins_its_results():
    errors = write("e.jsonl", '{"custom_id": "r9", "response": null, "error": {"code": "x"}}\n')
    assert read_data([BATCHES / "chat.jsonl", errors]).y.voted.tolist() == [1, 1, 1, 0, 0, 0, 0]


def test_replies_of_one_token_count():
    def line(number, text):
        choice = {"message": {"content": text}, "finish_reason": "length"}
        response = {"status_code": 200, "body": {"choices": [choice]}}
        return json.dumps({"custom_id": number, "response": response}) + "\n"

    data = read_data(write("b.jsonl", "".join(map(line, range(3), "ABA"))))
    assert named(data.y) == [["A"], ["B"], ["A"]]

"""The results of language models' batch APIs: a request a line, with the reply deep inside."""

import json
import re
from abc import abstractmethod
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any, ClassVar, NamedTuple

from plframe.data.spellings import LABEL_WORDS, class_key, undecorated
from plframe.errors import warn
from plframe.io.exports.base import Export, is_comment, parsing, with_columns
from plframe.io.labels.cells import bare_cell
from plframe.io.tables import Table, name_key, text_column
from plframe.io.tables.remarks import named_like_remarks
from plframe.io.tables.roles import PROBABILITY_NAMES
from plframe.options import ReadOptions

_ITEM, _ANSWER = "custom_id", "response"


class Reply(NamedTuple):
    model: str | None = None
    text: str = ""
    """Without any reasoning. For a call of a tool, its arguments as JSON."""
    is_cut: bool = False
    """Whether it ended at the limit of tokens."""


class ModelBatch(Export):
    """The model is the voter, and a request that failed has no label."""

    column: ClassVar[str]
    """The one that holds the reply."""

    @abstractmethod
    def reply(self, result: Mapping[str, Any]) -> Reply: ...

    def items(self, table: Table) -> list[str]:
        return table.text(_ITEM)

    def unpack(self, table: Table, options: ReadOptions, labelled: bool) -> Table:
        replies = []
        for row in range(len(table)):
            with parsing(table, row, self.column) as result:
                reply = self.reply(result) if result else Reply()
                replies.append(reply._replace(text=bare_cell(reply.text)))
        answers = [_fields(text) for text in _whole_texts(replies)]
        if failed := [row for row, answer in enumerate(answers) if not answer]:
            wording = (
                "{n:#request} failed, was refused or was cut off, and gave no label: first {place}."
            )
            warn("failed-requests", wording, n=len(failed), place=table.where(failed[0]))
        usual = Counter(reply.model for reply in replies if reply.model).most_common(1)
        models = [reply.model or (usual[0][0] if usual else "model") for reply in replies]
        own = {_ITEM: text_column(self.items(table)), "model": text_column(models)}
        table = with_columns(replace(table, columns=own, always_votes=True), answers)
        questions = _questions(table)
        only = questions[0] if len(questions) == 1 else None
        roles: dict[str, Any] = {"item": _ITEM, "voter": "model", "candidates": only}
        return self.describe(table, options, labelled, questions, table.columns, **roles)


def _whole_texts(replies: list[Reply]) -> list[str]:
    """A reply that was cut off is no answer, unless the limit was set to get one word."""
    whole = {class_key(each.text) for each in replies if each.text and not each.is_cut}
    words = [
        each.text
        for each in replies
        if each.is_cut and re.fullmatch(r"\w+", undecorated(each.text))
    ]
    on_purpose = 2 * len(words) > sum(bool(each.text) for each in replies)

    def counts(word: str) -> bool:
        key = class_key(word)
        return key in whole or (on_purpose and not any(each.startswith(key) for each in whole))

    kept = {*filter(counts, {*words})}
    return [each.text if not each.is_cut or each.text in kept else "" for each in replies]


def _fields(text: str) -> dict[str, Any]:
    """The text; or each key of the JSON object that the model wrote, as `response.KEY`."""
    with suppress(ValueError, RecursionError):
        if isinstance(parsed := json.loads(text, parse_float=str, parse_int=str), dict):
            return {f"{_ANSWER}.{key.lower()}": v for key, v in parsed.items() if key != "error"}
        return {_ANSWER: parsed}
    return {_ANSWER: text} if text else {}


def _questions(table: Table) -> list[str]:
    """If one key answers, it becomes the column `response`, beside the plain replies."""
    keys = {n: n.partition(".")[2] for n in table.columns if n.startswith(_ANSWER + ".")}
    answering = [
        name
        for name, key in keys.items()
        if name_key(key) not in PROBABILITY_NAMES and not named_like_remarks(key)
    ]
    usual = [name for name in answering if keys[name].lower() in LABEL_WORDS]
    closed = [name for name in answering if name in usual or not is_comment(table, name)]
    if len(closed) > 1:
        return closed
    plain = table.text(_ANSWER) if _ANSWER in table.columns else [""] * len(table)
    keyed = table.text((closed or answering)[0]) if answering else plain
    table.columns[_ANSWER] = text_column(a or b for a, b in zip(keyed, plain, strict=True))
    return [_ANSWER]


def _called(name: str, arguments: Any) -> str:
    """With a tool for each class, the tool's name is the answer."""
    text = arguments if isinstance(arguments, str) else json.dumps(arguments or {})
    return name if text.strip() in ("", "{}") else text


def _has(table: Table, column: str, *marks: str) -> bool:
    cells = table.columns.get(column, ())
    return any(mark in str(cell) for cell in cells[:1000] for mark in marks)


class OpenAiBatch(ModelBatch):
    """Chat completions, and the Responses API."""

    tool, column = "OpenAI's batch API", "response"
    sample_rows: ClassVar[list[dict[str, Any]]] = [
        {
            _ITEM: "r1",
            "response": {
                "status_code": 200,
                "body": {"choices": [{"message": {"content": "cat"}}]},
            },
        }
    ]

    def recognises(self, table: Table) -> bool:
        if not {_ITEM, self.column} <= table.columns.keys():
            return False
        only_errors = "error" in table.columns and not any(table.text(self.column))
        return only_errors or _has(table, self.column, '"status_code"')

    def reply(self, result: Mapping[str, Any]) -> Reply:
        body = result.get("body") or {}
        if choices := body.get("choices"):
            message, ending = choices[0]["message"], choices[0].get("finish_reason")
            functions = [each.get("function") for each in message.get("tool_calls") or ()]
            calls = [*filter(None, [*functions, message.get("function_call")])]
            parts = message.get("content") or ""
            is_cut, is_stopped = ending == "length", ending == "content_filter"
        else:
            output = body.get("output") or ()
            calls = [each for each in output if each.get("type") == "function_call"]
            said = [each for each in output if each.get("type", "message") == "message"]
            final = [each for each in said if each.get("phase") != "commentary"]
            parts = final[-1]["content"] if final else ""
            is_cut = body.get("status") == "incomplete"
            is_stopped = (body.get("incomplete_details") or {}).get("reason") == "content_filter"
        if calls:
            text = _called(calls[0]["name"], calls[0]["arguments"])
        elif isinstance(parts, str):
            text = parts
        else:
            text = "".join(each.get("text") or "" for each in parts)
        return Reply(body.get("model"), "" if is_stopped else text, is_cut)


class AnthropicBatch(ModelBatch):
    """The results of a batch of messages."""

    tool, column = "Anthropic's batch API", "result"
    sample_rows: ClassVar[list[dict[str, Any]]] = [
        {
            _ITEM: "r1",
            "result": {
                "type": "succeeded",
                "message": {"content": [{"type": "text", "text": "cat"}]},
            },
        }
    ]

    def recognises(self, table: Table) -> bool:
        return _ITEM in table.columns and _has(table, self.column, '"succeeded"', '"errored"')

    def reply(self, result: Mapping[str, Any]) -> Reply:
        message = result.get("message") or {}
        blocks, ending = message.get("content") or (), message.get("stop_reason")
        calls = [_called(b["name"], b["input"]) for b in blocks if b["type"] == "tool_use"]
        text = (
            calls[0] if calls else "".join(b["text"] or "" for b in blocks if b["type"] == "text")
        )
        is_usable = ending in (None, "end_turn", "stop_sequence", "tool_use", "max_tokens")
        return Reply(message.get("model"), text if is_usable else "", ending == "max_tokens")


class GeminiBatch(ModelBatch):
    """As the API writes its keys, or as its Python package does."""

    tool, column = "Gemini's batch API", "response"
    sample_rows: ClassVar[list[dict[str, Any]]] = [
        {"key": "r1", "response": {"candidates": [{"content": {"parts": [{"text": "cat"}]}}]}}
    ]

    def recognises(self, table: Table) -> bool:
        return _has(table, self.column, '"candidates"') and _has(table, self.column, '"parts"')

    def items(self, table: Table) -> list[str]:
        """A request's key; or its place, for requests that were sent inline without one."""
        if "key" in table.columns:
            return table.text("key")
        keys = [str(row + 1) for row in range(len(table))]
        for row in range(len(table)) if "metadata" in table.columns else ():
            with parsing(table, row, "metadata") as metadata:
                keys[row] = (metadata or {}).get("key", keys[row])
        if "request" in table.columns:
            warn("no-keys", "{file} has no keys, so items are numbered by line.", file=table.source)
        return keys

    def reply(self, result: Mapping[str, Any]) -> Reply:
        candidate = (result.get("candidates") or [{}])[0]
        parts = (candidate.get("content") or {}).get("parts") or ()
        ending = candidate.get("finishReason") or candidate.get("finish_reason")
        calls = [*filter(None, (p.get("functionCall") or p.get("function_call") for p in parts))]
        text = "".join(p.get("text") or "" for p in parts if not p.get("thought"))
        if calls:
            text = _called(calls[0]["name"], calls[0].get("args"))
        model = result.get("modelVersion") or result.get("model_version")
        is_usable = ending in (None, "STOP", "MAX_TOKENS")
        return Reply(model, text if is_usable else "", ending == "MAX_TOKENS")

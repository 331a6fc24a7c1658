"""The output of OpenAI's batch API: a request a line, with the model's reply deep in `response`."""

import json
import re
from contextlib import suppress
from dataclasses import replace
from typing import Any, ClassVar

from plframe.errors import warn
from plframe.io.exports.base import Export, is_comment, parsing, with_columns
from plframe.io.tables import Table, name_key
from plframe.io.tables.roles import PROBABILITY_NAMES
from plframe.options import ReadOptions

_FENCED = re.compile(r"```\w*\s*(.*?)\s*```", re.DOTALL)


class OpenAiBatch(Export):
    """A batch's output. The model is the voter, and a request that failed has no label."""

    tool = "OpenAI's batch API"
    sample_rows: ClassVar[list[dict[str, Any]]] = [
        {
            "custom_id": "r1",
            "response": {
                "status_code": 200,
                "body": {"choices": [{"message": {"content": "cat"}}]},
            },
        }
    ]

    def recognises(self, table: Table) -> bool:
        has_columns = {"custom_id", "response"} <= table.columns.keys()
        return has_columns and any('"status_code"' in cell for cell in table.text("response"))

    def unpack(self, table: Table, options: ReadOptions, labelled: bool) -> Table:
        rows = [_reply(table, row) for row in range(len(table))]
        if failed := [row for row, reply in enumerate(rows) if len(reply) == 1]:
            wording = (
                "{n:#request} failed, was refused or was cut off, and gave no label: first {place}."
            )
            warn("failed-requests", wording, n=len(failed), place=table.where(failed[0]))
        table = with_columns(
            replace(table, columns={"custom_id": table.columns["custom_id"]}), rows
        )
        fields = [name for name in table.columns if name.startswith("response")]
        closed = [n for n in fields if name_key(n.partition(".")[2]) not in PROBABILITY_NAMES]
        questions = [name for name in closed if not is_comment(table, name)] or closed
        if len(questions) == 1:
            table.columns["response"], questions = table.columns[questions[0]], ["response"]
        table = replace(table, always_votes=True)
        return self.describe(
            table, options, labelled, questions, table.columns, item="custom_id", voter="model"
        )


def _reply(table: Table, row: int) -> dict[str, Any]:
    """The model, and its text; or each key of the JSON object that it wrote, as `response.KEY`."""
    with parsing(table, row, "response") as response:
        body = (response or {}).get("body") or {}
        found = {"model": body.get("model") or "model"}
        whole = [each for each in body.get("choices", ()) if each.get("finish_reason") != "length"]
        texts = [each["message"].get("content") for each in whole]
        if body.get("status") != "incomplete":  # The Responses API has another shape.
            texts += [
                p.get("text") for each in body.get("output", ()) for p in each.get("content") or ()
            ]
        if not (text := next(filter(None, texts), "").strip()):
            return found
    text = fenced[1] if (fenced := _FENCED.fullmatch(text)) else text
    with suppress(ValueError, RecursionError):
        if isinstance(parsed := json.loads(text, parse_float=str, parse_int=str), dict):
            return found | {f"response.{key}": value for key, value in parsed.items()}
        return found | {"response": parsed}
    return found | {"response": text}

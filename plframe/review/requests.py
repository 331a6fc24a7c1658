"""What the live page may send. Anything else is a malformed request."""

from collections.abc import Mapping
from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from plframe.store.records import Answer

Text = Annotated[
    str,
    Field(min_length=1, max_length=2_000),
    AfterValidator(lambda text: text.encode(errors="replace").decode()),
]
Number = Annotated[int, Field(ge=0, lt=2**53)]


class Sent(BaseModel):
    model_config = ConfigDict(strict=True)


class FromTab(Sent):
    tab: Text
    idle: float = Field(0, ge=0, allow_inf_nan=False)
    """Seconds since its reviewer last did anything."""
    n: Number = 0


class FromReviewer(Sent):
    reviewer: Text


class Classes(Sent):
    named: list[Text] = Field(max_length=5_000)
    denied: list[Text] = Field(max_length=5_000)

    def as_answer(self, renamed: Mapping[str, str]) -> Answer | None:
        named = tuple(dict.fromkeys(renamed.get(name, name) for name in self.named))
        return Answer(named, tuple(self.denied)) if named or self.denied else None


class Step(FromReviewer):
    receipt: Text
    adds: list[Text] = []
    """The classes that the tab has just added."""


class SentAnswer(Step):
    key: Text
    check: Text
    said: Classes | None
    drawn_from: Text | None = Field(alias="drawnFrom")
    replaces: list[Number | Text]
    """The numbers or the receipts of the answers that were in view."""


class Undo(FromReviewer):
    undoes: Text
    """The receipt of an answer, or of several that were given in one step."""


class ManyAnswers(Step):
    labels: dict[Text, list[Number]]
    """For each class, the numbers of its rows."""
    seen: Number
    """The number of the store's last answer when the rows were shown."""


class ClassChange(FromReviewer):
    old: Text
    new: Text | None
    """None removes it."""

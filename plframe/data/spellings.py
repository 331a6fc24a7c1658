"""When two spellings name one class: `Positive.`, `**positive**` and `Category: positive` do."""

import re
import unicodedata

LABEL_WORDS = (
    *("label", "labels", "class", "category", "classification", "answer", "final answer"),
    *("sentiment", "intent", "topic", "result", "output", "prediction", "verdict", "response"),
)
"""What a language model writes before its answer, or names it in JSON."""

_WORD = "|".join(word.replace(" ", "[ _]") for word in LABEL_WORDS)
_AS_FLOAT = re.compile(r"-?(0|[1-9]\d*)\.0")
_OTHER_WIDTHS = re.compile("[\u3000\uff00-\uffef]+")
_DECORATED = [
    re.compile(pattern, re.IGNORECASE | re.DOTALL)
    for pattern in (
        r"```(?:\w*\n)?(?P<name>.*\w.*)```",
        r"(\*{1,3}|_{1,2}|`|\"|')(?P<name>(?:(?!\1).)*\w(?:(?!\1).)*)\1",
        r"[“‘「](?P<name>[^“”‘’「」]*)[”’」]",
        rf"<({_WORD})>(?P<name>[^<]*)</\1>",
        rf"\**(?:{_WORD})\**:(?:\*\*(?=\s))?(?P<name>.*\w.*)",
        r"(?:#{1,6}|[-*•]) (?P<name>[^\W\d].*|\*.*)",
        r"(?P<name>.*[^.\s])[.。]",
        r"(?P<name>.*[^\W\d]{3}\**)!",  # `e4!` is another move than `e4`.
    )
]
_LONGEST = 200  # characters. What is longer is no name.


def as_whole(name: str) -> str:
    """pandas writes the whole numbers of a column with a gap as `2.0`. `007` and `1.10` stay."""
    return name[:-2] if _AS_FLOAT.fullmatch(name) else name


def in_usual_width(text: str) -> str:
    """With `Ａ` as `A`. Unicode's full normalisation would also make `x²` and `x2` one."""
    return _OTHER_WIDTHS.sub(lambda found: unicodedata.normalize("NFKC", found[0]), text)


def undecorated(name: str) -> str:
    """Less emphasis, quotes, a heading and a full stop. Signs stay: `C++` and `A+` are names."""
    name = in_usual_width(name).strip()
    if len(name) <= _LONGEST:
        for pattern in _DECORATED:
            if (found := pattern.fullmatch(name)) and found["name"].strip():
                return undecorated(found["name"])
    return name


def class_key(name: str) -> str:
    """It is equal for all the spellings of a class."""
    return as_whole(undecorated(name)).lower()


def exact_key(name: str) -> str:
    """The same, under --case-sensitive."""
    return as_whole(in_usual_width(name))

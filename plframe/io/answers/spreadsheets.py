"""What a spreadsheet makes of the text in a cell when it opens a file and saves it again."""

import re
from collections import Counter
from datetime import date
from decimal import ROUND_DOWN, ROUND_HALF_UP, Context, Decimal

from plframe.io.tables import tidy

_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d{1,3})?")
_MONTH = "(?:jan|feb|m[aä]r|apr|ma[iy]|jun|jul|aug|sep|o[ck]t|nov|de[cz])[a-z]*"
_DATE = re.compile(rf"(\d{{1,4}}|{_MONTH})([-/.] ?(\d{{1,4}}|{_MONTH})){{1,2}}", re.IGNORECASE)
_MIDNIGHT = re.compile(r"(?<=\d)[ T](0?0:00(:00)?|12:00(:00)? AM)$")
_DIGITS = 15  # A spreadsheet keeps no more of a number.


def as_saved(text: str) -> str:
    """One spelling for all that a spreadsheet makes of a text: `007` and `7`, `'=a` and `=a`."""
    text = _MIDNIGHT.sub("", tidy(text).removeprefix("'"))
    if _NUMBER.fullmatch(text):
        return str(Decimal(text.replace(",", ".")).normalize(Context(_DIGITS, ROUND_DOWN)))
    return text.casefold()


def is_lossy(saved: str) -> bool:
    """Whether it may be a number that has lost digits, such as `1.2E+17`."""
    return bool(re.search(r"\d[eE]\+\d", saved) or re.fullmatch(r"-?[1-9]\d{14}0+", saved))


def may_become(own: str, saved: str) -> bool:
    """Whether a spreadsheet could have shown, and so saved, `own` as `saved`."""
    own, saved = (_MIDNIGHT.sub("", tidy(text).removeprefix("'")) for text in (own, saved))
    if _NUMBER.fullmatch(own) and _NUMBER.fullmatch(saved):
        exact, shown = (Decimal(text.replace(",", ".")) for text in (own, saved))
        if re.match(r"[-+]?0\d", saved):  # It would not have left the zeros.
            return own == saved
        # A program that reads the number as a float keeps 16 or 17 digits.
        digits = len(shown.as_tuple().digits) if "e" in saved.lower() else _DIGITS
        kept = (Context(digits, how).plus(exact) for how in (ROUND_DOWN, ROUND_HALF_UP))
        return shown in (exact, *kept) or (abs(exact) < 1e300 and shown == Decimal(float(exact)))
    if _DATE.fullmatch(own) and _DATE.fullmatch(saved):
        # Its numbers stay, in some order. A year may be added or shortened, and a month named.
        before, after = (_date_parts(text) for text in (own, saved))
        return (before <= after and not _is_formed_alike(own, saved)) or own == saved
    return as_saved(own) == as_saved(saved) or _day_number(own) == saved


def _day_number(text: str) -> str | None:
    try:
        return str((date.fromisoformat(text) - date(1899, 12, 30)).days) if "-" in text else None
    except ValueError:
        return None


def _date_parts(text: str) -> Counter[int]:
    months = re.findall("...", "janfebmaraprmayjunjulaugsepoctnovdec")
    numbers = dict(zip(months, range(1, 13), strict=True)) | {
        "mär": 3,
        "mai": 5,
        "okt": 10,
        "dez": 12,
    }
    parts = re.findall(r"\d+|[^\W\d]+", text.lower())
    return Counter(
        int(part) % 100 if part.isdecimal() else numbers.get(part[:3], 0) for part in parts
    )


def _is_formed_alike(own: str, saved: str) -> bool:
    """Then it was not rewritten, and is just another id."""
    return re.sub(r"\d", "0", own) == re.sub(r"\d", "0", saved)

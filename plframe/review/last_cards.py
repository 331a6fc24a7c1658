"""The rows that a live review had ready, kept so that it starts again at once."""

import hashlib
import json
from contextlib import suppress
from pathlib import Path

from plframe import __version__
from plframe.errors import PlframeError
from plframe.keywords import Request
from plframe.review.session import CardBatch
from plframe.runtime import write_text
from plframe.runtime.files import cache_folder, make_private
from plframe.store.runs import run_settings
from plframe.store.store import Store


def cards_signature(store: Store, request: Request, target: float | None) -> str | None:
    """What a batch of cards depends on, beside the store. None if the data is not all in files."""
    settings = run_settings(store.path, request)
    if settings is None:
        return None
    files = [
        (each.stat().st_size, each.stat().st_mtime_ns) for each in request.files if each.exists()
    ]
    described = [__version__, str(store.path), settings | {"name": ""}, files, target]
    return hashlib.sha256(json.dumps(described, sort_keys=True).encode()).hexdigest()


def _file(key: str) -> Path:
    return cache_folder() / "reviews" / f"{key}.json"


def keep_cards(key: str, signature: str, card_batch: CardBatch, last_change: int) -> None:
    rows = [card | {"handed": False} for card in card_batch["rows"]]
    with suppress(OSError, PlframeError):
        make_private(_file(key).parent)
        write_text(_file(key), json.dumps([signature, last_change, card_batch | {"rows": rows}]))


def last_cards(store: Store, signature: str) -> CardBatch | None:
    """That of the last sitting, if the data has not changed, less the rows answered since."""
    with store.reading() as ledger:
        key, last_change = ledger.setting("key"), ledger.last_change()
        answered = {each.row for each in ledger.records()}
        drawn = {row for draw in ledger.draws() for row in draw.rows}
    try:
        found, then, card_batch = json.loads(_file(key).read_bytes())
    except (OSError, ValueError):
        return None
    if found != signature or then > last_change:
        return None
    rows = [
        card
        for card in card_batch["rows"]
        if card["key"] not in answered and (card["drawnFrom"] or card["key"] not in drawn)
    ]
    state = card_batch["state"] | {"disputes": []}  # They may have been settled since.
    return card_batch | {"rows": rows, "state": state} if rows and "lastAnswer" in state else None

"""Starting and stopping a live review. It loads none of the numerics."""

import html
import secrets
import tempfile
import webbrowser
from collections.abc import Callable
from contextlib import suppress
from contextvars import copy_context
from pathlib import Path
from socket import socket
from threading import Event, Thread
from typing import TYPE_CHECKING, Any

from plframe.errors import InputError
from plframe.review import server
from plframe.review.session import CardBatch, ReviewSession
from plframe.runtime import reporting
from plframe.runtime.watching import in_notebook
from plframe.store.records import login_name
from plframe.store.store import Store

if TYPE_CHECKING:
    from plframe.labelling import Resolution


class ReviewServer:
    """A live review, as `serve` returns it. In a notebook it shows as a link to its page."""

    def __init__(self, session: ReviewSession, listener: socket, key: str) -> None:
        self._session, self._listener, self._ended = session, listener, Event()
        self._address, self._server = server.make_server(session, {"key": key}, listener)
        self._folder = tempfile.TemporaryDirectory(prefix="plframe-")

    @property
    def address(self) -> str:
        """The page's. It lets in anyone on this machine who knows it."""
        return self._address

    @property
    def store(self) -> Store:
        """Where the answers are kept."""
        return self._session.store

    def start(self, browser: bool) -> None:
        _in_background(self._serve)
        if browser:
            _in_background(self._open_browser)

    def _serve(self) -> None:
        try:
            self._server.run([self._listener])
        finally:
            self._listener.close()
            self._session.close()
            self._folder.cleanup()
            self._ended.set()

    def _open_browser(self) -> None:
        """Through a private file, since any user can read a program's command line."""
        page = Path(self._folder.name, "review.html")
        address = html.escape(self.address)
        page.write_text(
            f'<!doctype html><meta http-equiv="refresh" content="0;url={address}">'
            f'<a href="{address}">Open the review</a>'
        )
        webbrowser.open(page.as_uri())

    def labels(self) -> "Resolution":
        """The labels with all the answers so far. It also works after `stop`."""
        resolved: Resolution = self._session.job("labels")
        return resolved

    def wait(self) -> None:
        """Serve until Ctrl-C, and then stop."""
        with suppress(KeyboardInterrupt):
            while not self._ended.wait(1):  # On Windows, Ctrl-C cannot end a wait with no limit.
                pass
        self.stop()

    def stop(self) -> None:
        """Close the page's server. Every answer that the page showed as saved is in the store."""
        self._server.should_exit = True
        self._ended.wait()

    def __repr__(self) -> str:
        return "<The review has stopped>" if self._ended.is_set() else f"<Review at {self.address}>"

    def _repr_html_(self) -> str:
        kept = f"Answers are kept in <code>{html.escape(self.store.path.name)}</code>."
        if self._ended.is_set():
            return f"The review has stopped. {kept}"
        link = f'<a href="{self.address}" target="_blank" rel="noreferrer">Open the review</a>'
        calls = "<code>.labels()</code> has the result, and <code>.stop()</code> ends it."
        return f"{link}. {kept} {calls}"


def check_target(target: float | None) -> None:
    if target is not None and not 0 < target < 1:
        raise InputError(
            f"The target is a share between 0 and 1, such as 0.95, and not {target:g}."
        )


def host_review(
    store: Store,
    begin: Callable[[ReviewSession], None],
    target: float | None,
    reviewer: str | None,
    port: int | None,
    browser: bool,
    block: bool | None,
    last_cards: CardBatch | None = None,
) -> ReviewServer:
    """`begin` starts the learner. With `last_cards`, the page opens before that is done."""
    with store.reading() as ledger:
        last_port, key = ledger.setting("port"), ledger.setting("key") or secrets.token_hex(12)
    listener = server.listen(port, last_port)
    session = ReviewSession(store, (reviewer or login_name()).strip()[:80], key)

    def begin_and_remember() -> None:
        begin(session)
        with store.writing() as ledger:
            ledger.set("key", key)
            ledger.set("port", listener.getsockname()[1])
            ledger.set("target", target)

    def behind() -> None:
        try:
            begin_and_remember()
        except Exception as error:
            session.trouble = f"The data could not be fitted: {error}"
        session.ready.set()

    try:
        if last_cards:
            session.publish(last_cards)
            _in_background(behind)
        else:
            begin_and_remember()
            session.ready.set()
    except BaseException:
        listener.close()
        session.close()
        raise
    review = ReviewServer(session, listener, key)
    review.start(browser)
    if block is None:
        block = not in_notebook()
    if block:
        print(review.address, flush=True)
        review.wait()
    return review


def _in_background(work: Callable[[], Any]) -> None:
    def quietly() -> None:
        with reporting(None):
            work()

    Thread(target=copy_context().run, args=[quietly], daemon=True).start()

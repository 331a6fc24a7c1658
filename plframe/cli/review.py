"""`plframe review`"""

import hashlib
import json
import os
import secrets
import sys
import webbrowser
from collections.abc import Callable
from contextlib import suppress
from contextvars import copy_context
from pathlib import Path
from threading import Thread
from typing import Annotated, Any, NamedTuple

import typer

from plframe import __version__
from plframe.cli import options as shared
from plframe.cli.console import show
from plframe.cli.disambiguate import votes_record, without_features
from plframe.cli.outputs import check_report, provenance, tell_what_was_read
from plframe.cli.remembered import recalled, remember, run_settings
from plframe.errors import InputError, PlframeError, holding_warnings, note
from plframe.runtime import reporting, write_text
from plframe.runtime.files import cache_folder


class Run(NamedTuple):
    source: list[str]
    options: shared.DataOptions
    stages: shared.Stages
    seed: int
    ambiguate: str | None


def review(
    source: Annotated[
        list[str] | None,
        typer.Argument(metavar="[DATA]...", help="By default, the data that the store names."),
    ] = None,
    *,
    store: Annotated[
        Path | None, shared.option("Keeps the answers. Default: beside DATA.", "FILE")
    ] = None,
    target: Annotated[
        float | None, shared.option("Go on until an audit vouches for this accuracy.", "P")
    ] = None,
    audit: Annotated[
        int, typer.Option(min=0, metavar="N", show_default=False, help="Start with N random rows.")
    ] = 0,
    reviewer: Annotated[
        str | None, shared.option("Who answers. Default: the login name.", "NAME")
    ] = None,
    answers: shared.AnswerFiles = None,
    port: Annotated[
        int | None, typer.Option(min=0, max=65535, metavar="N", help="Default: a free one.")
    ] = None,
    browser: Annotated[bool, typer.Option(help="Open the page.")] = True,
    check_outside: Annotated[
        bool, typer.Option(help="Put rows first whose set seems to miss.")
    ] = True,
    options: shared.DataOptions,
    ambiguate: shared.Ambiguate = None,
    stages: shared.Stages,
    seed: shared.Seed = 0,
    jobs: shared.Jobs = None,
) -> None:
    """Check labels in a browser, on a page that learns from each answer.

    \b
    Examples:
      plframe review birds.csv --target 0.95
      plframe review votes.csv --join items.csv --audit 100
      plframe review photos.csv --image file --classes cat,dog
      plframe review --store birds.answers.db
    """
    from plframe.review import server
    from plframe.review.desk import Desk
    from plframe.store.store import Store, login_name

    if target is not None and not 0 < target < 1:
        raise InputError(
            f"The target is a share between 0 and 1, such as 0.95, and not {target:g}."
        )
    run = Run(source or [], options, stages, seed, ambiguate)
    path = store or _beside(run)
    # A new store is made only once the data is known to be sound.
    data = None if path.exists() or not source else _read(run, jobs)
    kept = Store(path, create=bool(source))
    run = run if source else _with_changes(Run(*recalled(kept)), run)
    with kept.reading() as ledger:
        last_port, key, last = ledger.setting("port"), ledger.setting("key"), ledger.last_change()
        target = target or (None if source else ledger.setting("target"))
    listener, key = server.listen(port, last_port), key or secrets.token_hex(12)
    cache, signature = cache_folder() / "reviews" / f"{key}.json", _signature(kept, run, target)
    desk = Desk(kept, (reviewer or login_name()).strip()[:80])

    def begin() -> None:
        learner = _learner(desk, data or _read(run, jobs), run, jobs, check_outside, target, keep)
        learner.link.add(answers or None)
        remember(kept, *run)
        with kept.writing() as ledger:
            for name, value in {
                "key": key,
                "port": listener.getsockname()[1],
                "target": target,
            }.items():
                ledger.set(name, value)
        if answers:  # They may have brought a class.
            learner = _learner(desk, learner.link.data, run, jobs, check_outside, target, keep)
        learner.begin(audit)
        learner.run()

    def keep(deck: dict[str, Any], last: int) -> None:
        with suppress(OSError, PlframeError):
            cache.parent.mkdir(0o700, parents=True, exist_ok=True)
            rows = [card | {"handed": False} for card in deck["rows"]]
            write_text(cache, json.dumps([signature, last, deck | {"rows": rows}]))

    def announce(address: str) -> None:
        note("store", "Answers are kept in {store}. Ctrl-C stops.", store=path)
        show(address)
        if browser:
            Thread(target=webbrowser.open, args=[address], daemon=True).start()

    try:
        if not (answers or audit) and (deck := _last_deck(cache, signature, last, kept)):
            desk.publish(deck)
            Thread(target=copy_context().run, args=[_behind, desk, begin], daemon=True).start()
        else:
            begin()
            desk.ready.set()
        with suppress(KeyboardInterrupt):
            server.serve(desk, {"key": key}, listener, announce)
    finally:
        listener.close()
        desk.leases.close()
    note("resume", "To go on: plframe review --store {store}", store=path)
    sys.stderr.flush()
    os._exit(0)  # Python would wait for a fit that is under way.


def _beside(run: Run) -> Path:
    if not run.source:
        raise InputError("Name the data to review, or with --store a store that knows it.")
    first = Path(run.source[0])
    return first.with_name(first.name.partition(".")[0] + ".answers.db")


def _with_changes(stored: Run, given: Run) -> Run:
    stages = stored.stages if given.stages == shared.Stages() else given.stages
    options = shared.DataOptions(stored.options | given.options)
    return Run(
        stored.source,
        options,
        stages,
        given.seed or stored.seed,
        given.ambiguate or stored.ambiguate,
    )


def _read(run: Run, jobs: int | None) -> Any:
    run.stages.model(run.seed, jobs)
    return run.options.load(run.source, run.ambiguate, run.seed, labels_are_optional=True)


def _signature(store: Any, run: Run, target: float | None) -> str:
    """What a deck depends on, beside the store."""
    files = [
        (found.st_size, found.st_mtime_ns)
        for path in run.options.paths(run.source)
        if path.exists() and (found := path.stat())
    ]
    described = [
        __version__,
        str(store.path),
        run_settings(store.path, *run) | {"name": ""},
        files,
        target,
    ]
    return hashlib.sha256(json.dumps(described, default=str, sort_keys=True).encode()).hexdigest()


def _last_deck(cache: Path, signature: str, last: int, store: Any) -> dict[str, Any] | None:
    """That of the last sitting, if the data has not changed, less the rows answered since."""
    try:
        found, then, deck = json.loads(cache.read_bytes())
    except (OSError, ValueError):
        return None
    if found != signature or then > last:
        return None
    with store.reading() as ledger:
        answered = {each.row for each in ledger.records()}
        drawn = {row for _, rows in ledger.draws() for row in rows}
    rows = [
        c
        for c in deck["rows"]
        if c["key"] not in answered and (c["drawnFrom"] or c["key"] not in drawn)
    ]
    return deck | {"rows": rows} if rows else None


def _behind(desk: Any, begin: Callable[[], None]) -> None:
    try:
        with reporting(None):
            begin()
    except Exception as error:
        desk.trouble = f"The data could not be fitted: {error}"
        print(f"error: {desk.trouble!r}", file=sys.stderr)
    desk.ready.set()


def _learner(
    desk: Any,
    data: Any,
    run: Run,
    jobs: int | None,
    check_outside: bool,
    target: float | None,
    keep: Any,
) -> Any:
    from plframe.labelling import summary
    from plframe.labelling.disambiguation import resolve_rows
    from plframe.labelling.live import Learner
    from plframe.labelling.report import labels_page
    from plframe.model import description

    has_features, made = bool(data.X.shape[1]), provenance({})

    def fit(link: Any, given: Any) -> Any:
        model = (
            run.stages.model(run.seed, jobs)
            if has_features
            else without_features(run.stages, run.seed, jobs)
        )
        resolved = resolve_rows(link.data, model, given, link, check_outside)
        made.update(description.record(model) if has_features else votes_record(model))
        return resolved

    def report(resolved: Any) -> str:
        check_report(Path("report.html"))
        with holding_warnings():
            return labels_page(
                resolved, resolved.prevalence(), summary.of_resolution(resolved), made
            )

    learner = Learner(desk, data, fit, report, keep, target, run.seed)
    tell_what_was_read(learner.link.data)
    return learner

"""The job `serve`: a live review. One that goes on shows its page before NumPy has loaded."""

from functools import partial
from pathlib import Path
from typing import Any, Unpack

from plframe.keywords import AnswerSources, DataSource, FilePath, JobKeywords, Request
from plframe.review.hosting import ReviewServer, check_target, host_review
from plframe.review.last_cards import cards_signature, keep_cards, last_cards
from plframe.review.session import ReviewSession
from plframe.store.runs import recalled, remember, store_beside
from plframe.store.store import Store


def serve(
    data: "DataSource | None" = None,
    *,
    store: FilePath | Store | None = None,
    target: float | None = None,
    audit: int = 0,
    reviewer: str | None = None,
    answers: AnswerSources = None,
    port: int | None = None,
    browser: bool = True,
    block: bool | None = None,
    check_outside: bool = True,
    **options: Unpack[JobKeywords],
) -> ReviewServer:
    """Check labels in a browser, on a page that learns from each answer, as `plframe review` does.

    Parameters
    ----------
    data : data frame, path, Dataset or Votes, optional
        The rows, which need no labels. By default, the files that the `store` was last used with.
    store : path or Store, optional
        Keeps the answers. By default it lies beside the data's file.
    target : float, optional
        Go on until an audit vouches for this accuracy.
    audit : int
        Start with this many random rows.
    reviewer : str, optional
        Who answers. By default, the login name.
    port : int, optional
        By default, a free one.
    browser : bool
        Whether to open the page.
    block : bool, optional
        Print the address, and return only after Ctrl-C. By default, except in a notebook.
    answers, check_outside, **options
        As for `resolve`.
    """
    check_target(target)
    request = Request.of(data, options)
    path = store.path if isinstance(store, Store) else Path(store or store_beside(request))
    # A new store is made only once the data is known to be sound.
    read = None if path.exists() or data is None else _read(request, check_outside)
    kept = Store(path, create=data is not None)
    if data is None:
        request = recalled(kept, request)
        with kept.reading() as ledger:
            target = target or ledger.setting("target")
    signature = cards_signature(kept, request, target)

    def begin(session: ReviewSession) -> None:
        from plframe.labelling.inputs import tell_what_was_read
        from plframe.labelling.live import Learner
        from plframe.labelling.resolution import resolve_inputs
        from plframe.store.adding import add_answers
        from plframe.store.dataset_store import DatasetStore

        method, rows = read or _read(request, check_outside)
        dataset_store = DatasetStore.open(kept, rows, live=True)
        tell_what_was_read(dataset_store.data)
        add_answers(dataset_store, answers)
        remember(kept, request)

        def fit(dataset_store: DatasetStore, given: Any) -> Any:
            return resolve_inputs(method, dataset_store.data, given, dataset_store)

        keep = partial(keep_cards, session.key, signature) if signature else None
        Learner(session, rows, fit, keep, target, request.seed).start(audit)

    is_new_work = answers is not None or audit
    card_batch = last_cards(kept, signature) if signature and not is_new_work else None
    return host_review(kept, begin, target, reviewer, port, browser, block, card_batch)


def _read(request: Request, check_outside: bool) -> Any:
    from plframe.datasets.loading import requested_data
    from plframe.labelling.method import Method

    method = Method.of(None, request, check_outside)
    return method, requested_data(request, labels_are_optional=True)

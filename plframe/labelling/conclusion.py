"""The opening of a report: what was written, how far it is checked, and what to do next."""

import shlex
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from plframe.errors import counted, listing
from plframe.labelling.summary import audit_size, in_words
from plframe.messages import on_command_line
from plframe.review.goal import progress_to

if TYPE_CHECKING:
    from plframe.labelling.resolution import Resolution


def conclusion(resolved: "Resolution", min_confidence: float, warnings: list[str]) -> Iterator[str]:
    """Its paragraphs."""
    (n, q), answered = resolved.confidence.shape, int(resolved.pooled.answers.given.sum())
    if not len(resolved.rows.labelled(0)):
        yield f"{resolved.data.name} has {counted(n, 'row')}, and none of them has a label yet."
        yield "Next: answer some rows in a review. The others are labelled from those answers."
        return
    yield (
        f"{resolved.data.name} has {counted(n, 'row')} in {counted(q, 'class')}. People have "
        f"answered {f'{answered:,}' if answered else 'none'} of them, and the other labels "
        "are estimates."
    )
    if n_blank := n - len(resolved.rows.labelled(min_confidence)):
        yield (
            f"Left blank: {n_blank:,} of {counted(n, 'label')}, for a confidence below "
            f"{min_confidence:g}. An audit's figure is about the other {n - n_blank:,} alone."
        )
    scores = resolved.scores(min_confidence)
    yield _accuracy(scores)
    target = _stored(resolved, "target")
    is_short = bool(target) and not progress_to(target, resolved.pooled).vouched
    if target:
        verdict = "do not yet vouch" if is_short else "vouch"
        yield f"The target is {target:.1%} of all the labels, and the answers {verdict} for it."
    if disputed := resolved.dataset_store.disputed() if resolved.dataset_store else []:
        yield f"Reviewers disagree on {counted(len(disputed), 'row')}: {listing(disputed)}."
    yield from (f"Warning: {each}" for each in warnings) if warnings else ["Nothing was warned of."]
    yield f"Next: {_next_step(resolved, scores, is_short, bool(disputed))}"


def _accuracy(scores: dict[str, Any]) -> str:
    lines = sorted(
        in_words(scores), key=lambda line: line.kind not in ("audit", "skipped-audit", "unaudited")
    )
    if "audit" not in scores:
        unchecked = "There is no audit, so how accurate the labels are is not known."
        return " ".join([unchecked, *map(str, lines)])
    return " ".join(map(str, lines))


def _stored(resolved: "Resolution", setting: str) -> Any:
    if not resolved.dataset_store:
        return None
    with resolved.dataset_store.store.reading() as ledger:
        return ledger.setting(setting)


def _next_step(
    resolved: "Resolution", scores: dict[str, Any], is_short: bool, is_disputed: bool
) -> str:
    signed = scores.get("signed_off", {})
    if "audit" not in scores or "unaudited" in scores:
        return f"audit the unchecked rows before anyone relies on them: {_how_to_audit(resolved)}"
    if "skipped" in scores["audit"]:
        return "answer the audit's skipped rows, which come first in the next review."
    if is_disputed:
        return "review the rows on which reviewers disagree. They stay open until someone chooses."
    if signed.get("doubted"):
        return "review the signed labels that the model now doubts. They come first in the queue."
    if signed.get("rows") == len(resolved.confidence):
        return "nothing. All the labels are signed off."
    if is_short:
        return "go on with the review until it vouches for the target."
    if resolved.dataset_store and resolved.dataset_store.is_live:
        how = "under Finish on the review page"
    else:
        how = "with --store and --sign-off" if on_command_line() else "with a store and sign_off()"
    return (
        f"if {scores['audit']['low']:.1%}, the interval's low end, is good enough, sign the labels "
        f"off {how}. If not, review more rows."
    )


def _how_to_audit(resolved: "Resolution") -> str:
    size, dataset_store = audit_size(len(resolved.confidence)), resolved.dataset_store
    if not on_command_line():
        return f"answer the first rows of review(audit={size})."
    if dataset_store and dataset_store.is_live and _stored(resolved, "run"):
        return f"plframe review --store {shlex.quote(str(dataset_store.store.path))} --audit {size}"
    return f"add --review review.html --audit {size} to the command below, and answer those rows."

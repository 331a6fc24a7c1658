"""What a user should know before trusting resolved labels."""

from dataclasses import replace

from plframe.confidence.pooled import PooledConfidence
from plframe.data import NO_LABELS, Answers, Dataset
from plframe.errors import note, warn
from plframe.labelling.inspection import tell_blind_spots
from plframe.labelling.voters import tell_voter_doubts


def tell_doubts(data: Dataset, pooled: PooledConfidence, is_live: bool) -> None:
    fit, has_answers = pooled.fit, pooled.given.given.any()
    tell_settled_copies(pooled.given, pooled.answers)
    tell_broken_groups(pooled)
    if not fit.from_nothing:
        if not fit.by_names:  # Names tell apart what the sets do not.
            tell_blind_spots(replace(data, candidates=pooled.answers.applied(data.y)))
        tell_voter_doubts(data, pooled.confidence)
    elif fit.by_names and not has_answers:
        wording = "The labels rest on the classes' names alone, so their confidence is unchecked."
        warn("names-alone", wording)
    elif not (has_answers or is_live):
        warn("no-labels", NO_LABELS)
    if n := int(pooled.doubted.sum()):
        wording = "The model now doubts {n:#signed label}. They stand, and come first in a review."
        note("doubted", wording, n=n)


def tell_settled_copies(given: Answers, with_copies: Answers) -> None:
    if n := int(with_copies.given.sum() - given.given.sum()):
        note("answered-copies", "The answers also settle {n:#row} with the same features.", n=n)


def tell_broken_groups(pooled: PooledConfidence) -> None:
    rule, broken = pooled.fit.rule, pooled.broken_groups
    if rule and len(broken):
        wording = (
            "{n:#group} cannot obey the rule {rule!r}, by their rows' candidates and answers, and "
            "are resolved without it: {names:*5}."
        )
        warn("broken-groups", wording, n=len(broken), rule=rule.rule, names=broken)


def tell_unvoted_labels(pooled: PooledConfidence) -> None:
    if pooled.fit.errors or not pooled.fit.shows_outside:
        return
    if n := int(((pooled.outside >= 0) & ~pooled.answers.given).sum()):
        wording = (
            "{n:#item} got a class that no one voted for: see the column `outside`. --miss-rate 0 "
            "keeps each among the classes voted for."
        )
        note("outside", wording, n=n)

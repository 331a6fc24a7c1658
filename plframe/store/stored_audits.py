"""From a store's draws and audited answers to the lines of its audits."""

from collections import Counter
from collections.abc import Mapping, Sequence

from plframe.data.answers import DrawnRow
from plframe.data.fingerprints import Fingerprint
from plframe.io.answers.matching import ABSENT
from plframe.store.records import Record, StoredDraw, first_answers, in_force, verdict


def drawn_rows(
    draws: Sequence[StoredDraw], records: Sequence[Record], places: Mapping[str, int]
) -> list[tuple[str, DrawnRow]]:
    """Each with its key, in the order in which they were drawn."""
    blind = {key: each for key, each in first_answers(records).items() if each.drawn_from}
    lines: dict[tuple[str, str], DrawnRow] = {}
    for number, draw in enumerate(draws):
        checks = draw.checks or [""] * len(draw.rows)
        for place, (key, check) in enumerate(zip(draw.rows, checks, strict=True)):
            sequence, place = Fingerprint.parse(check).draw or (f"draw{number}", place)
            row = places.get(key, ABSENT)
            lines[key, sequence] = DrawnRow(row, draw.population, sequence, place, check, False)

    # Format 1 did not say for which draw an answer was given: it is the most answered of them.
    n_answered = Counter(sequence for key, sequence in lines if key in blind)
    by_answers = sorted(lines.items(), key=lambda item: n_answered[item[1].sequence])
    likeliest = {key: (line.sequence, line.place) for (key, _), line in by_answers}
    current = in_force(records)
    for key, record in blind.items():
        marks = Fingerprint.parse(record.fingerprint)
        sequence, place = marks.draw or likeliest.get(key, (f"answer{record.number}", 0))
        named = verdict(current.get(key, [])).named
        was_right = len(named) == 1 and marks.has_guessed(named[0])
        row, population = places.get(key, ABSENT), str(record.drawn_from)
        lines[key, sequence] = DrawnRow(
            row, population, sequence, place, record.fingerprint, key in current, was_right
        )
    return [(key, line) for (key, _), line in lines.items()]

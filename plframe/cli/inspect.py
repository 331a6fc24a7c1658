"""`plframe inspect`"""

import plframe
from plframe.cli.console import show
from plframe.cli.options import Ambiguate, DataOptions, Json, Seed, Source


def inspect(
    source: Source,
    options: DataOptions,
    ambiguate: Ambiguate = None,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Show what was read, and what looks wrong.

    \b
    Examples:
      plframe inspect birds.csv
      plframe inspect survey.xlsx --annotators 'rater*' --id photo
    """
    show(plframe.inspect_data(source, ambiguate=ambiguate, random_state=seed, **options), as_json)

"""Sets the models' scores against the journal's, and adds those that are new."""

from collections import defaultdict

import numpy as np
import pandas as pd

from ....wording import Message
from ..journal.database import Journal
from ..journal.notices import days_named
from ..journal.scores import DayScores, add_scores, as_table, by_day, given_scores

_TOLERANCE = 1e-5
"""As a share of the day's largest score."""


def record_scores(
    journal: Journal, table: pd.DataFrame, today: np.datetime64, new_from: np.datetime64
) -> tuple[pd.DataFrame, list[Message]]:
    """Adds the scores from `new_from` on.

    Scores stand as they were given, but for the last evening's, which is decided afresh.
    Returns the journal's scores, and the days on which a model now disagrees with them.
    """
    given, fresh, moved = given_scores(journal), by_day(table), defaultdict(list)
    added = {}
    for (model, day), scores in fresh.items():
        if _are_same(given.get((model, day)), scores):
            continue
        if day >= min(new_from, today):
            added[model, day] = scores
        else:
            moved[model].append(day)
    add_scores(journal, added)
    notices = [
        Message.of("paper.other_scores", model=model, days=days_named(np.sort(days)))
        for model, days in moved.items()
    ]
    return as_table(given | added), notices


def _are_same(given: DayScores | None, fresh: DayScores) -> bool:
    if given is None or given.symbols != fresh.symbols:
        return False
    return np.abs(fresh.scores - given.scores).max() <= _TOLERANCE * np.abs(given.scores).max()

"""A paper account's scores as they were given. A row of the journal is one model's day."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from ...forecasting.score_table import no_scores
from .database import Journal

_SEPARATOR = "\n"


class DayScores(NamedTuple):
    symbols: list[str]
    scores: np.ndarray


ScoresByDay = dict[tuple[str, np.datetime64], DayScores]
"""By model and date."""


def given_scores(journal: Journal) -> ScoresByDay:
    """An evening that was decided afresh has its latest."""
    return {
        (row.model, np.datetime64(row.date)): DayScores(
            row.symbols.split(_SEPARATOR), np.frombuffer(row.scores)
        )
        for row in journal.rows("scores")
    }


def add_scores(journal: Journal, scores: ScoresByDay) -> None:
    rows = (
        {
            "model": model,
            "date": day,
            "symbols": _SEPARATOR.join(day_scores.symbols),
            "scores": day_scores.scores.tobytes(),
        }
        for (model, day), day_scores in scores.items()
    )
    journal.extend("scores", rows)


def by_day(table: pd.DataFrame) -> ScoresByDay:
    """From a table of scores."""
    symbols, scores = table["symbol"].to_numpy(object), table["score"].to_numpy(float)
    return {
        (model, np.datetime64(day, "D")): DayScores(symbols[rows].tolist(), scores[rows])
        for model, day, rows in _groups(table)
    }


def as_table(scores: ScoresByDay) -> pd.DataFrame:
    """`model, date, symbol, score`, in that order."""
    if not scores:
        return no_scores()
    models = [*dict.fromkeys(model for model, _ in scores)]
    keys = sorted(scores, key=lambda key: (models.index(key[0]), key[1]))
    places = np.repeat(np.arange(len(keys)), [len(scores[key].symbols) for key in keys])
    return pd.DataFrame(
        {
            "model": pd.array([model for model, _ in keys], "str").take(places),
            "date": np.array([day for _, day in keys], "datetime64[ms]")[places],
            "symbol": pd.array([name for key in keys for name in scores[key].symbols], "str"),
            "score": np.concatenate([scores[key].scores for key in keys]),
        }
    )


def _groups(table: pd.DataFrame) -> Iterator[tuple[str, pd.Timestamp, np.ndarray]]:
    groups: dict = table.groupby(["model", "date"], sort=False).indices
    return ((model, day, rows) for (model, day), rows in groups.items())

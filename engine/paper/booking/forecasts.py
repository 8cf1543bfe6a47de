"""Sets the models' forecasts against the journal's, and adds those that are new."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from ....wording import Message
from ...forecasting.forecast_table import ModelTables
from ..journal.database import Journal
from ..journal.forecasts import (
    BOUNDS,
    FORECAST_KEY,
    OUTCOME_KEY,
    given_forecasts,
    known_outcomes,
    latest,
    with_outcomes,
)
from ..journal.notices import days_named

_TOLERANCE, _SAME_PRICE = 1e-6, 1e-12
# Less than this reads as 0.000%.
_SHOWN = 5e-6


def record_forecasts(
    journal: Journal, tables: ModelTables, today: np.datetime64, new_from: np.datetime64
) -> tuple[pd.DataFrame, list[Message]]:
    """Adds the forecasts from `new_from` on, and the outcomes that are new or corrected.

    Forecasts stand as they were given, but for the last evening's, which is decided afresh.
    Returns the journal's forecasts, and where the models now disagree with them.
    """
    fresh, given, known = tables.forecasts, given_forecasts(journal), known_outcomes(journal)
    moved = _moved(given, fresh[fresh["origin"] < new_from])
    is_tonights = moved["origin"] == today
    matured = fresh.dropna(subset="actual").drop_duplicates(OUTCOME_KEY)
    had = matured[OUTCOME_KEY].merge(known, "left", OUTCOME_KEY)["actual"]
    matured = matured[~np.isclose(had, matured["actual"], _SAME_PRICE, 0)]

    def new(rows: pd.DataFrame) -> pd.DataFrame:
        is_again = (rows["origin"] == today) & rows["model"].isin(moved["model"][is_tonights])
        return rows[(rows["origin"] >= new_from) | is_again]

    journal.append("forecasts", added := new(fresh))
    journal.append("outcomes", matured)
    journal.append("details", new(tables.details))
    given = latest(pd.concat([given, added]), FORECAST_KEY)
    forecasts = with_outcomes(given, latest(pd.concat([known, matured]), OUTCOME_KEY))
    return forecasts, [*_disagreements(moved[~is_tonights])]


def _moved(written: pd.DataFrame, fresh: pd.DataFrame) -> pd.DataFrame:
    both = written.merge(fresh, "left", FORECAST_KEY, suffixes=("", "_now"))
    columns = ["forecast", *BOUNDS]
    old, new = both[columns].to_numpy(), both[[f"{name}_now" for name in columns]].to_numpy()
    is_same = np.isclose(new, old, _TOLERANCE, 0, equal_nan=True).all(axis=1)
    return both.iloc[np.flatnonzero(~is_same)]


def _disagreements(moved: pd.DataFrame) -> Iterator[Message]:
    for model, rows in moved.groupby("model", sort=False):
        days = days_named(np.unique(rows["origin"].to_numpy("datetime64[D]")))
        apart = (rows["forecast_now"] / rows["forecast"] - 1).abs().fillna(0).max()
        code = "paper.other_forecasts" if apart >= _SHOWN else "paper.other_intervals"
        yield Message.of(code, model=model, days=days, apart=apart)

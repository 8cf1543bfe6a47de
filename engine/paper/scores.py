"""A paper account's matured forecasts, beside those of the backtest that came before it."""

import numpy as np
import pandas as pd

from ...models import BASELINE
from ...wording import Message
from ..setup.config import Config
from .journal.database import Journal
from .journal.forecasts import journal_forecasts

# The latest forecasts are compared with every run of as many in the backtest.
_MOST, _FEWEST = 60, 20
_BACKTEST_RUNS = 4
_COLUMNS = [
    *("model", "horizon", "matured", "recent"),
    *("mae_ratio", "mae_ratio_low", "mae_ratio_high"),
    *("coverage80", "coverage80_low", "coverage80_high"),
]


def forecast_scores(forecasts: pd.DataFrame, config: Config) -> pd.DataFrame:
    """One row for each model and horizon of the spot, once a forecast since the start has matured.

    `mae_ratio` is the mean absolute error over no-change's, and `coverage80` the share inside the
    80% interval, both of the `recent` latest. `_low` and `_high` are the backtest's range, or NaN
    while there are too few forecasts on either side.
    """
    models = [name for name in config.models if name != BASELINE]
    rows = forecasts[forecasts["model"].isin(models) & (forecasts["subject"] == config.spot)]
    scores = []
    for (model, horizon), matured in rows.dropna(subset="actual").groupby(["model", "horizon"]):
        earlier = int(
            (matured["origin"] < pd.Timestamp(config.start or config.forecast_from)).sum()
        )
        if not (recent := min(len(matured) - earlier, _MOST)):
            continue
        row = [model, horizon, len(matured) - earlier, recent]
        for figure in _rolling(matured, recent):
            backtest = figure.iloc[:earlier].dropna()
            enough = recent >= _FEWEST and len(backtest) > (_BACKTEST_RUNS - 1) * recent
            row += [figure.iloc[-1], *(backtest.agg(["min", "max"]) if enough else [np.nan] * 2)]
        scores.append(row)
    return pd.DataFrame(scores, columns=_COLUMNS)


def drift_warnings(forecasts: pd.DataFrame, config: Config) -> list[Message]:
    """Errors above all that the backtest saw, and coverage above or below it."""
    scores = forecast_scores(forecasts, config)
    drifts = {
        "paper.errors_larger": scores["mae_ratio"] - scores["mae_ratio_high"],
        "paper.covers_less": scores["coverage80_low"] - scores["coverage80"],
        "paper.covers_more": scores["coverage80"] - scores["coverage80_high"],
    }
    return [
        Message.of(code, model=model, horizons=[*rows["horizon"]])
        for code, excess in drifts.items()
        for model, rows in scores[excess > 1e-9].groupby("model")
    ]


def journal_drift(journal: Journal, config: Config) -> list[Message]:
    if {*config.models} <= {BASELINE}:
        return []
    return drift_warnings(journal_forecasts(journal, subject=config.spot), config)


def _rolling(rows: pd.DataFrame, count: int) -> tuple[pd.Series, pd.Series]:
    actual = rows["actual"]
    model_error, naive = (
        (rows[k] / actual - 1).abs().rolling(count).sum() for k in ("forecast", "last")
    )
    inside = actual.between(rows["lo80"], rows["hi80"]).astype(float).where(rows["lo80"].notna())
    return model_error / naive.where(naive > 0), inside.rolling(count).mean()

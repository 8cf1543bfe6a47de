"""Detects forecast drift: a paper account's recent accuracy against its backtest's range."""

import numpy as np
import pandas as pd

from ...models import BASELINE
from ...wording import Message
from ..setup.config import Config
from .journal.database import Journal
from .journal.forecasts import journal_forecasts

# In forecasts. The latest window is compared with every backtest window of the same length.
_MAX_WINDOW, _MIN_WINDOW = 60, 20
# The backtest must span this many non-overlapping windows.
_MIN_BACKTEST_WINDOWS = 4
_COLUMNS = [
    *("model", "horizon", "matured", "recent"),
    *("mae_ratio", "mae_ratio_low", "mae_ratio_high"),
    *("coverage80", "coverage80_low", "coverage80_high"),
]


def forecast_scores(forecasts: pd.DataFrame, config: Config) -> pd.DataFrame:
    """One row for each model and horizon of the spot, once a forecast since the start has matured.

    A forecast has matured when its outcome is known. Over the last `recent` of them, `mae_ratio`
    is the model's mean absolute percentage error divided by the random walk's, and `coverage80`
    is the share of outcomes inside the 80% interval. `_low` and `_high` are the extremes of the
    same rolling metric in the backtest, or NaN while either period has too few forecasts.
    """
    models = [name for name in config.models if name != BASELINE]
    rows = forecasts[forecasts["model"].isin(models) & (forecasts["subject"] == config.spot)]
    scores = []
    for (model, horizon), matured in rows.dropna(subset="actual").groupby(["model", "horizon"]):
        in_backtest = int(
            (matured["origin"] < pd.Timestamp(config.start or config.forecast_from)).sum()
        )
        if not (recent := min(len(matured) - in_backtest, _MAX_WINDOW)):
            continue
        row = [model, horizon, len(matured) - in_backtest, recent]
        for metric in _rolling_mae_ratio_and_coverage(matured, recent):
            backtest = metric.iloc[:in_backtest].dropna()
            enough = recent >= _MIN_WINDOW and len(backtest) > (_MIN_BACKTEST_WINDOWS - 1) * recent
            row += [metric.iloc[-1], *(backtest.agg(["min", "max"]) if enough else [np.nan] * 2)]
        scores.append(row)
    return pd.DataFrame(scores, columns=_COLUMNS)


def drift_warnings(forecasts: pd.DataFrame, config: Config) -> list[Message]:
    """Warns of an MAE ratio above the backtest's range, and of coverage outside its range."""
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


def _rolling_mae_ratio_and_coverage(rows: pd.DataFrame, count: int) -> tuple[pd.Series, pd.Series]:
    actual = rows["actual"]
    model_error, baseline_error = (
        (rows[k] / actual - 1).abs().rolling(count).sum() for k in ("forecast", "last")
    )
    inside = actual.between(rows["lo80"], rows["hi80"]).astype(float).where(rows["lo80"].notna())
    return model_error / baseline_error.where(baseline_error > 0), inside.rolling(count).mean()

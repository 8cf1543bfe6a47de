"""Lays a model's daily results out as rows of the forecast table, beside their outcomes."""

from dataclasses import dataclass
from itertools import product

import numpy as np
import pandas as pd

from ..data import InputError, Market
from ..models import Forecaster
from .intervals import intervals


@dataclass(frozen=True)
class ModelTables:
    forecasts: pd.DataFrame
    details: pd.DataFrame
    """`model, origin, name, value`."""
    notes: list[str]


def tabulate(
    name: str, model: Forecaster, results: np.ndarray, market: Market, since: np.datetime64
) -> ModelTables:
    """`results` has a row for each of `market.days`; forecasts begin on `since`."""
    pairs, results = (
        list(product(model.subjects, model.horizons)),
        results.reshape(len(results), -1),
    )
    if results.shape[1] != len(pairs) + len(model.details):
        raise InputError(
            f"'{name}' must predict one price for each of {', '.join(model.subjects)} and each "
            f"horizon {list(model.horizons)}: {len(pairs)} values, not {results.shape[1]}."
        )
    frames = [
        _rows(name, subject, horizon, results[:, column], market)
        for column, (subject, horizon) in enumerate(pairs)
    ]
    forecasts, origins = pd.concat(frames, ignore_index=True), market.days >= since
    details = pd.DataFrame(
        results[origins, len(pairs) :],
        index=pd.DatetimeIndex(market.days[origins], name="origin").as_unit("ms"),
        columns=pd.Index(model.details, dtype=str, name="name"),
    )
    notes = model.remarks(details)
    if missing := int(origins.sum()) - forecasts["origin"].nunique():
        notes.append(f"no forecast on {missing:,} of {origins.sum():,} days")
    long = details.melt(ignore_index=False).reset_index().assign(model=name)
    long = long[["model", "origin", "name", "value"]].astype({"value": float, "name": str})
    return ModelTables(forecasts, long, [f"{name}: {note}" for note in notes])


def _rows(
    model: str, subject: str, horizon: int, forecast: np.ndarray, market: Market
) -> pd.DataFrame:
    bars = market.bars(subject)
    made = np.isfinite(forecast) & np.isfinite(bars["last"])
    if (forecast[made] <= 0).any():
        raise InputError(f"'{model}' forecast a price of 0 or less. Predict prices, not returns.")
    forecast = np.where(made, forecast, np.nan)
    actual = np.append(bars["close"], np.full(horizon, np.nan))[horizon:]
    rows = pd.DataFrame(
        {
            "model": model,
            "subject": subject,
            "origin": market.days.astype("datetime64[ms]"),
            "horizon": horizon,
            "target_date": market.calendar.shift(market.days, horizon).astype("datetime64[ms]"),
            "last": bars["last"],
            "forecast": forecast,
            "actual": actual,
            **intervals(forecast, actual, bars, horizon),
        }
    )
    return rows[made]

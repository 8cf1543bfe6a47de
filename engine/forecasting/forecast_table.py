"""Lays a model's daily results out as rows of the forecast table, beside their outcomes."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from ...data import InputError, Market
from ...data.market.splits import without_splits
from ...models import Column, Forecaster, Ranker, volatility_forecast
from ...models.forecaster import remarks_on
from ...models.volatility import closure_scale, with_options
from ...wording import Message
from .intervals import LEVELS, conformal_multipliers, normal_multipliers
from .loss_table import loss_table
from .score_table import no_scores, score_table


@dataclass(frozen=True)
class ModelTables:
    forecasts: pd.DataFrame
    details: pd.DataFrame
    """`model, origin, name, value`."""
    notes: list[Message]
    scores: pd.DataFrame = field(default_factory=no_scores)
    """`model, date, symbol, score`."""
    losses: pd.DataFrame = field(default_factory=loss_table)


def tabulate(
    name: str, model: Forecaster, results: np.ndarray, market: Market, since: np.datetime64
) -> ModelTables:
    """`results` has a row for each of `market.days`; forecasts begin on `since`."""
    if isinstance(model, Ranker):
        return ModelTables(
            pd.DataFrame(), pd.DataFrame(), [], score_table(name, results, market, since)
        )
    columns, results = model.columns, results.reshape(len(results), -1)
    if results.shape[1] != len(columns) + len(model.details):
        raise InputError(
            f"'{name}' must predict one price for each of {', '.join(model.subjects)} and each "
            f"horizon {list(model.horizons)}: {len(columns)} values, not {results.shape[1]}."
        )
    origins = np.flatnonzero(market.days >= since)
    details = pd.DataFrame(
        results[origins, len(columns) :],
        index=pd.DatetimeIndex(market.days[origins], name="origin").as_unit("ms"),
        columns=pd.Index(model.details, dtype=str, name="name"),
    )
    prices = results[origins, : len(columns)]
    forecasts = _rows(name, model, prices, details, market, origins)
    made = details.index.to_series().isin(forecasts["origin"][forecasts["model"] == name])
    remarks = [*model.remarks(details), *remarks_on({Message.of("models.no_forecast"): ~made})]
    if made.any() and (unmade := sorted({*model.subjects} - {*forecasts["subject"].unique()})):
        remarks.append(Message.of("models.no_subjects", subjects=unmade))
    notes = [
        Message.of("names.about", subject=name, text=Message.given(remark)) for remark in remarks
    ]
    long = details.melt(ignore_index=False).reset_index().assign(model=name)
    long = long[["model", "origin", "name", "value"]].astype({"value": float, "name": str})
    return ModelTables(forecasts, long, notes)


def _rows(
    name: str,
    model: Forecaster,
    forecast: np.ndarray,
    details: pd.DataFrame,
    market: Market,
    origins: np.ndarray,
) -> pd.DataFrame:
    """All arrays here are origin by column."""
    columns, days = model.columns, market.days[origins]
    # Models see prices without splits. The table has them for the units of each origin.
    units = np.column_stack([_units(market, column)[origins] for column in columns])
    market = without_splits(market)
    horizons = np.array([column.horizon for column in columns])
    subjects, last, actual = _outcomes(market, columns, origins)
    made = np.isfinite(forecast) & np.isfinite(last)
    if (forecast[made] <= 0).any():
        raise InputError(f"'{name}' forecast a price of 0 or less. Predict prices, not returns.")
    forecast = np.where(made, forecast, np.nan)

    stated = [_deviation_name(column, details.columns) for column in columns]
    if set(stated) <= set(details.columns):
        widths = normal_multipliers() * details[stated].to_numpy()
    else:
        deviations = _deviations(model, details, market, origins)
        scores = np.abs(np.log(actual / forecast)) / deviations
        widths = conformal_multipliers(scores, horizons) * deviations

    column, row = np.nonzero(made.T)
    names = [f"{name}/{column.variant}".removesuffix("/") for column in columns]
    bounds = {
        f"{side}{level}": (forecast * np.exp(sign * width) / units)[row, column]
        for level, width in zip(LEVELS, widths, strict=True)
        for side, sign in (("lo", -1), ("hi", 1))
    }
    return pd.DataFrame(
        {
            "model": pd.array(names, dtype="str").take(column),
            "subject": pd.array(subjects[row, column], dtype="str"),
            "origin": days[row].astype("datetime64[ms]"),
            "horizon": horizons[column],
            "target_date": market.calendar.shift(days[row], horizons[column]).astype(
                "datetime64[ms]"
            ),
            "last": (last / units)[row, column],
            "forecast": (forecast / units)[row, column],
            "actual": (actual / units)[row, column],
            **bounds,
        }
    )


def _deviation_name(column: Column, details: pd.Index) -> str:
    name = f"deviation_{column.horizon}"
    return f"{name}/{column.subject}" if f"{name}/{column.subject}" in details else name


def _deviations(
    model: Forecaster, details: pd.DataFrame, market: Market, origins: np.ndarray
) -> np.ndarray:
    """What intervals are scaled by: the model's volatility forecast, or else each subject's own."""
    columns, target = model.columns, model.target
    horizons, sizes = np.array([c.horizon for c in columns]), [c.size for c in columns]
    underlyings = np.array([target.underlying(column.subject) for column in columns])
    deviations = np.full((len(market.days), len(columns)), np.nan)
    if all(sizes):
        deviations[origins] = details[sizes].to_numpy()
        # The options of a product that it only serves to a strategy have not been checked.
        at = underlyings == target.spot
        deviations[:, at] = with_options(market, target.spot, deviations[:, at], horizons[at])
        return deviations[origins]
    for symbol in np.unique(underlyings).tolist():
        at = underlyings == symbol
        deviations[:, at] = volatility_forecast(market, symbol, horizons[at])
    return (deviations * closure_scale(market, horizons))[origins]


def _units(market: Market, column: Column) -> np.ndarray:
    """For each day, the units that one of the first day's has become."""
    source = market.source_of(column.subject)
    if column.tenor is not None or source.table == "main" or not market.has(source):
        return np.ones(len(market.days))
    return np.cumprod(market.rows(source)["split"])


def _outcomes(
    market: Market, columns: Sequence[Column], origins: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each forecast's subject, its close at the origin, and its close on the target date."""
    subjects = np.empty((len(origins), len(columns)), object)
    last, actual = np.full((2, *subjects.shape), np.nan)
    for i, column in enumerate(columns):
        source = market.source_of(column.subject)
        # One of several products may not be listed yet.
        if column.size and not (market.has(source) and len(market.rows(source.stored))):
            continue
        if column.tenor is not None:
            subjects[:, i], last[:, i], actual[:, i] = _contract_outcomes(market, column, origins)
            continue
        bars = market.bars(column.subject)
        closes = np.append(bars["close"], np.full(column.horizon, np.nan))
        subjects[:, i], last[:, i] = column.subject, bars["last"][origins]
        actual[:, i] = closes[origins + column.horizon]
    return subjects, last, actual


def _contract_outcomes(
    market: Market, column: Column, origins: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For the contract in the column's place on each day, if it lasts until the target date."""
    rows, days = market.futures(column.subject), market.days[origins]
    targets = market.calendar.shift(days, column.horizon)
    places = rows["date"].searchsorted(days) + (column.tenor or 0)
    listed = rows[np.minimum(places, len(rows) - 1)]
    lasts = (places < len(rows)) & (listed["date"] == days) & (listed["expiry"] >= targets)
    keys, wanted = _key(rows["date"], rows["expiry"]), _key(targets, listed["expiry"])
    later = np.minimum(keys.searchsorted(wanted), len(rows) - 1)
    actual = np.where(keys[later] == wanted, rows["close"][later], np.nan)
    return listed["contract"], np.where(lasts, listed["close"], np.nan), actual


def _key(dates: np.ndarray, expiries: np.ndarray) -> np.ndarray:
    """One number that sorts as the futures' rows do."""
    return dates.astype(np.int64) * 1_000_000 + expiries.astype(np.int64)

"""The trials of a sweep with no strategies: a model's squared errors, or a ranker's IC."""

from collections.abc import Sequence

import pandas as pd

from ...data import InputError, Market
from ..forecasting.daily_ic import daily_ic
from ..forecasting.forecast_table import ModelTables
from ..setup.config import Config
from .grid import model_of
from .results import Errors, ForecastSweep, RankingSweep, Trials

Losses = dict[str, pd.DataFrame]
"""One trial's `spot` and `basis` errors, or its `ic`."""

_KEYS = ["horizon", "origin"]
_PRICES = ["last", "forecast", "actual"]


def measure_model(config: Config, market: Market, tables: ModelTables) -> Losses:
    model, since = model_of(config), pd.Timestamp(config.start or config.forecast_from)
    if len(scores := tables.scores[tables.scores["model"] == model]):
        return {"ic": daily_ic(scores[scores["date"] >= since], market)}
    rows = tables.forecasts
    rows = rows[(rows["model"] == model) & (rows["origin"] >= since)].set_index(_KEYS)
    spot = rows.loc[rows["subject"] == config.spot, _PRICES]
    contracts = rows.loc[~rows["subject"].isin([config.spot, config.product]), _PRICES]
    basis = contracts - spot.reindex(contracts.index).to_numpy()
    return {"spot": _squared_errors(spot), "basis": _squared_errors(basis)}


def model_sweep(common: Trials, measured: Sequence[Losses]) -> ForecastSweep | RankingSweep:
    model = model_of(common.config)

    def by_trial(table: str, column: str) -> pd.DataFrame:
        parts = [losses[table][column] for losses in measured]
        return pd.concat(parts, axis="columns", join="inner").set_axis(
            common.settings.index, axis=1
        )

    def errors(table: str) -> Errors:
        trials = by_trial(table, "forecast")
        return Errors(trials, measured[0][table]["last"].reindex(trials.index))

    if all("ic" in losses for losses in measured) and len(ic := by_trial("ic", "ic")):
        return RankingSweep(**vars(common), model=model, ic=ic, rank_ic=by_trial("ic", "rank_ic"))
    if all("spot" in losses for losses in measured) and len((spot := errors("spot")).trials):
        return ForecastSweep(**vars(common), model=model, spot=spot, basis=errors("basis"))
    raise InputError(
        f"The trials of '{model}' share no forecast of {common.config.spot}, and no day's scores, "
        "whose outcome is known, so they cannot be ranked. Take a longer span, or run each by "
        "itself."
    )


def _squared_errors(prices: pd.DataFrame) -> pd.DataFrame:
    """Those of `forecast`, and of `last`, which is the random walk's forecast."""
    errors = prices[["forecast", "last"]].sub(prices["actual"].to_numpy(), axis="index")
    return (errors.dropna() ** 2).groupby(_KEYS).sum()

"""A sweep with no strategies: one model's squared errors at each point of the grid."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from ...data import InputError, Market
from ..forecasting.walk_forward import Progress
from ..inputs.notes import data_notes
from ..run_folder import Messages, Noted
from ..runner import make_forecasts
from ..setup.config import Config
from ..setup.experiment import Experiment
from .grid import model_of, settings_of
from .markets import warnings_of

_WHEN = ["horizon", "origin"]
_PRICES = ["last", "forecast", "actual"]


@dataclass(frozen=True)
class Errors:
    """Squared errors by horizon and origin, on the matured origins that every trial forecast."""

    trials: pd.DataFrame
    """A column a trial."""
    no_change: pd.Series


@dataclass(frozen=True)
class ForecastSweep(Noted):
    """Trials are numbered from 1."""

    config: Config
    settings: pd.DataFrame
    """A row a trial, and a column for each of the grid's keys."""
    model: str
    spot: Errors
    basis: Errors
    """Of each listed contract less the spot, summed. Empty unless all forecast the contracts."""
    synthetic: bool
    note_messages: Messages
    warning_messages: Messages


def sweep_forecasts(
    config: Config,
    trials: Sequence[Experiment],
    markets: Sequence[Market],
    jobs: int | None,
    cache: str | Path | None,
    progress: Progress,
) -> ForecastSweep:
    """One trial after another, each with its refits on all cores."""
    model, spots, bases, notes = model_of(config), [], [], []
    since = pd.Timestamp(config.start or config.forecast_from)
    progress("trials", 0, len(trials))
    for trial, market in zip(trials, markets, strict=True):
        rows = make_forecasts(trial, market, jobs, cache).forecasts
        rows = rows[(rows["model"] == model) & (rows["origin"] >= since)].set_index(_WHEN)
        spot = rows.loc[rows["subject"] == config.spot, _PRICES]
        contracts = rows.loc[~rows["subject"].isin([config.spot, config.product]), _PRICES]
        spots.append(_squares(spot))
        bases.append(_squares(contracts - spot.reindex(contracts.index).to_numpy()))
        notes += data_notes(trial, market)
        progress("trials", len(spots), len(trials))
    numbers = pd.RangeIndex(1, len(trials) + 1, name="trial")
    if (shared := _shared(spots, numbers)).trials.empty:
        raise InputError(
            f"The trials of '{model}' share no forecast of {config.spot} whose outcome is known, "
            "so they cannot be ranked. Take a longer span, or run each by itself."
        )
    return ForecastSweep(
        config,
        pd.DataFrame(settings_of(config), index=numbers, dtype=object),
        model,
        shared,
        _shared(bases, numbers),
        markets[0].synthetic,
        list(dict.fromkeys(notes)),
        warnings_of(trials, markets),
    )


def _squares(prices: pd.DataFrame) -> pd.DataFrame:
    """Those of `forecast`, and of `last`, which is no-change's forecast."""
    errors = prices[["forecast", "last"]].sub(prices["actual"].to_numpy(), axis="index")
    return (errors.dropna() ** 2).groupby(_WHEN).sum()


def _shared(squares: Sequence[pd.DataFrame], numbers: pd.Index) -> Errors:
    own = pd.concat([one["forecast"] for one in squares], axis="columns", join="inner")
    return Errors(own.set_axis(numbers, axis="columns"), squares[0]["last"].reindex(own.index))

"""What a sweep returns. Trials are numbered from 1, and a daily table has a column for each."""

from dataclasses import dataclass

import pandas as pd

from ..run_folder import Messages, Noted
from ..setup.config import Config


@dataclass(frozen=True)
class Trials(Noted):
    """What every sweep has."""

    config: Config
    settings: pd.DataFrame
    """A row for each trial, and a column for each of the grid's keys."""
    synthetic: bool
    note_messages: Messages
    warning_messages: Messages


@dataclass(frozen=True)
class Accounts:
    """One strategy in every trial."""

    equity: pd.DataFrame
    risk_free: pd.DataFrame
    counts: pd.DataFrame
    """A row a trial: its `fills`, and the orders `refused` in whole or in part."""


@dataclass(frozen=True)
class HedgeBooks:
    """A hedge in every trial, by day, in cash."""

    holding_value: pd.DataFrame
    profit: pd.DataFrame
    """Of the holding and the hedge, before interest."""
    cost: pd.DataFrame
    """What the basis, fees and slippage took of that."""
    is_timed: bool
    """Some trial sizes its hedge by a forecast, and so aims to earn rather than to cost little."""


@dataclass(frozen=True)
class Sweep(Trials):
    """The backtests of a sweep over a strategy. Trials are numbered from 1.

    Examples
    --------
    >>> grid = {"strategies.hedge.share": [0.5, 1]}
    >>> swept = sweep(Config(**dict(config) | {"sweep": grid}), "store", jobs=1)
    >>> bool(swept.strategy.equity[2].std() < swept.strategy.equity[1].std())
    True
    """

    strategy: Accounts
    """Its `equity` has a row for each day and a column for each trial."""
    benchmark: Accounts | None
    """The same for the benchmark. None if the config has no other strategy."""
    sessions_a_year: int
    valued: pd.DatetimeIndex
    """The days on which every portfolio that is traded has a value."""
    strategy_valued: pd.DatetimeIndex
    """The same, for the strategy alone."""
    hedge: HedgeBooks | None
    """Each trial's daily `holding_value`, `profit` and `cost`, if all trials are hedges."""
    lacks_dividends: bool
    """The benchmark holds a price index, and the store has no total return for it."""


@dataclass(frozen=True)
class Errors:
    """Squared errors by horizon and origin, on the matured origins that every trial forecast."""

    trials: pd.DataFrame
    no_change: pd.Series


@dataclass(frozen=True)
class ForecastSweep(Trials):
    """The squared errors of a sweep over a model's settings, with no strategies.

    Examples
    --------
    >>> sample = {"prices": "arch:sp500", "spot": "SPX", "forecast_from": "2018-10-01"}
    >>> grid = Config(**sample, models={"ridge": {}}, sweep={"window_days": [500, 1000]})
    >>> sweep(grid, jobs=1).spot.trials.mean().index.tolist()  # each trial's MSE
    [1, 2]
    """

    model: str
    spot: Errors
    """Its `trials` has the squared errors on the spot, and its `no_change` the random walk's."""
    basis: Errors
    """The same for the basis, summed over the contracts. Empty unless all trials forecast those."""


@dataclass(frozen=True)
class RankingSweep(Trials):
    """The daily IC of a sweep over a ranker's settings, on the days that every trial scored.

    Examples
    --------
    >>> sample = {"spot": "000300", "forecast_from": "2023-12-01", "models": {"ridge": {}}}
    >>> shares = {"start": "2022-06-01", "members": 20}
    >>> grid = Config(**sample, synthetic=shares, sweep={"models.ridge.penalty": [0.1, 1]})
    >>> sweep(grid, jobs=1).rank_ic.mean().index.tolist()  # each trial's mean rank IC
    [1, 2]
    """

    model: str
    ic: pd.DataFrame
    """The information coefficient, with a row for each day and a column for each trial."""
    rank_ic: pd.DataFrame
    """The same, with Spearman's correlation."""

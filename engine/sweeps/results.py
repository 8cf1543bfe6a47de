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
    """A row a trial, and a column for each of the grid's keys."""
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
    """A strategy's backtests, as in `swept.strategy.equity[1]` for the first trial's equity."""

    strategy: Accounts
    benchmark: Accounts | None
    """None if the config has no other strategy, so that the benchmark is cash."""
    sessions_a_year: int
    valued: pd.DatetimeIndex
    """The days on which every portfolio that is traded has a value."""
    strategy_valued: pd.DatetimeIndex
    """The same, for the strategy alone."""
    hedge: HedgeBooks | None
    """None unless the strategy is a hedge in every trial."""
    lacks_dividends: bool
    """The benchmark holds a price index, and the store has no total return for it."""


@dataclass(frozen=True)
class Errors:
    """Squared errors by horizon and origin, on the matured origins that every trial forecast."""

    trials: pd.DataFrame
    no_change: pd.Series


@dataclass(frozen=True)
class ForecastSweep(Trials):
    """A model's squared errors, as in `swept.spot.trials.mean()` for each trial's MSE."""

    model: str
    spot: Errors
    basis: Errors
    """Of each listed contract less the spot, summed. Empty unless all forecast the contracts."""


@dataclass(frozen=True)
class RankingSweep(Trials):
    """A ranker's daily IC, on the days that every trial scored, as in `swept.rank_ic.mean()`."""

    model: str
    ic: pd.DataFrame
    rank_ic: pd.DataFrame

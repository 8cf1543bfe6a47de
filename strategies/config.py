"""A strategy's settings, which say what it trades and which forecasts it reads."""

import math
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Self

import numpy as np
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt

from ..data import Market, Settings, Source
from ..data.exchange.rules import Rules
from ..data.market.volatility import VOLATILITY_DAYS, trailing_volatility
from ..data.settings import A_PERCENTAGE, A_SHARE, sensible
from .market_cache import cached_per_market

CASH_MODEL = "sf-transformer"
# What a control has in place of forecasts: for a contract's carry, and for the index's move.
LINEAR_DECAY, NO_CHANGE = "run-off", "no-change"

# With a band of 1, the whole position is too little to trade.
Band = Annotated[NonNegativeFloat, sensible(0, 0.99, A_SHARE)]
Multiple = Annotated[NonNegativeFloat, sensible(0, 10, A_SHARE)]
Deviations = Annotated[PositiveFloat, sensible(0, 100, "It is in standard deviations")]
Percentage = Annotated[NonNegativeFloat, sensible(0, 100, A_PERCENTAGE)]


class ForecastFeed(Settings):
    """One row of the forecast table a day, as a feed named `model/subject/horizon`."""

    model: str
    """The model's name under `[models]`."""
    subject: str
    """The symbol or product that is forecast."""
    horizon: PositiveInt = 1
    """The forecast's horizon, in sessions."""


class StrategyConfig(Settings):
    """The strategy's feeds are its `instruments`, then its `forecasts`."""

    @abstractmethod
    def instruments(self) -> Sequence[str]:
        """Spot symbols, and products for their main contracts."""

    @abstractmethod
    def strategy(self) -> tuple[type, dict[str, Any]]:
        """A `backtrader.Strategy` subclass and its arguments."""

    def within(self, market: Market, since: np.datetime64) -> Self:
        """Less the products that it can do without, where `market` has no price from `since` on.

        If that would leave it none, it keeps them all.
        """
        return self

    def forecasts(self) -> Sequence[ForecastFeed]:
        return ()

    def ranked_by(self) -> Sequence[str]:
        """The models whose scores it cannot do without."""
        return ()

    def carry_forecasts(self) -> Sequence[ForecastFeed]:
        """Forecasts of a product's listed contracts that it reads, where the run has them."""
        return ()

    def contract_forecasts(self) -> Sequence[ForecastFeed]:
        """Those of them that the user asked it to read. The run must have at least one."""
        return ()

    def controls(self) -> Mapping[str, "StrategyConfig"]:
        """The same rule without a kind of forecast that it reads, by what stands in for that."""
        return {}

    def replaces(self, rules: Rules) -> str | None:
        """The total-return index that it is held in place of."""
        return None

    def may_read(self, model: str) -> bool:
        """Whether that model's forecasts can change what it does."""
        return any(feed.model == model for feed in (*self.forecasts(), *self.carry_forecasts()))

    def cash_at_risk_model(self) -> str:
        """The model whose intervals size the cash that its futures need, where the run has it."""
        return CASH_MODEL

    def rolls_before_expiry(self) -> int:
        """How many sessions before its last trading day it is out of a contract, at the latest."""
        return 0

    def chooses_contracts(self) -> bool:
        """Whether it is known to name and roll its contracts. If not, they follow the main one."""
        return False

    def requires(self, rules: Rules) -> Sequence[Source]:
        """Series that it needs besides its instruments."""
        return ()


def signal_strength(
    feed: Any, history: Market, forecast: ForecastFeed, full_signal: float
) -> float:
    """The forecast move from -1 to 1, where 1 is a rise of `full_signal` deviations. May be NaN."""
    deviation = _volatility(history, forecast.subject) * math.sqrt(forecast.horizon)
    view = (feed.forecast[0] / feed.last[0] - 1) / deviation / full_signal
    return view if math.isnan(view) else min(max(view, -1), 1)


@cached_per_market
def _volatility(history: Market, subject: str) -> float:
    return trailing_volatility(history.spot(subject)["last"][-VOLATILITY_DAYS - 1 :]).item(-1)

"""Long or short the main contract as the forecast says, sized to a volatility target."""

import math
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal

from pydantic import Field, PositiveFloat, PositiveInt

from ..data.market.volatility import VOLATILITY_DAYS, trailing_volatility
from ..data.settings import sensible
from ..wording import Message
from .base import BaseStrategy
from .config import (
    NO_CHANGE,
    Band,
    Deviations,
    ForecastFeed,
    Percentage,
    StrategyConfig,
    signal_strength,
)


class LongShort(StrategyConfig):
    """It reads the forecast of the index, since the main contract's includes jumps at rolls."""

    product: str
    """The future whose main contract it trades. By default it is the config's `product`."""
    model: str = "sf-transformer"
    """The model whose forecast it reads."""
    subject: str
    """The symbol whose forecast it reads. By default it is the config's `spot`."""
    horizon: PositiveInt = 21
    """The forecast's horizon, in sessions."""
    full_signal: Deviations = 0.25
    """The forecast move at which it takes the full position, in standard deviations over the
    horizon."""
    target_volatility_pct: Percentage = Field(default=10, gt=0)
    """The volatility of the full position, in percent a year."""
    max_leverage: Annotated[PositiveFloat, sensible(0, 20)] = 2
    """The most that the full position may be worth, as a multiple of equity."""
    band: Band = 0.1
    """It trades when the position is off by more than this fraction of the full position."""
    at: Literal["open", "close"] = "open"
    """When in the next session it trades."""

    def instruments(self) -> Sequence[str]:
        return (self.product,)

    def forecasts(self) -> Sequence[ForecastFeed]:
        return (ForecastFeed(model=self.model, subject=self.subject, horizon=self.horizon),)

    def controls(self) -> Mapping[str, StrategyConfig]:
        plain = self.model_copy(update={"model": NO_CHANGE})
        return {} if self.model == NO_CHANGE else {NO_CHANGE: plain}

    def strategy(self) -> tuple[type, dict[str, Any]]:
        return LongShortStrategy, {"settings": self}


class LongShortStrategy(BaseStrategy):
    settings: LongShort

    def next(self) -> None:
        settings, history, (future, forecast) = self.settings, self.broker.history, self.datas
        main = history.main(settings.product)[-VOLATILITY_DAYS - 1 :]
        daily = trailing_volatility(main["last"] * main["factor"])[-1]
        volatility = daily * history.calendar.sessions_a_year**0.5
        view = signal_strength(forecast, history, settings.forecasts()[0], settings.full_signal)
        if math.isnan(view * volatility):
            self.broker.note(settings.product, Message.of("events.no_forecast"))
            return
        leverage = min(settings.target_volatility_pct / 100 / volatility, settings.max_leverage)
        full = self.units(future, leverage * self.broker.getvalue())
        wanted, held = round(view * full), self.held(future)
        if wanted != held and (abs(wanted - held) > settings.band * full or wanted == 0):
            reason = Message.of("events.conviction", view=round(view, 2))
            self.trade(future, wanted - held, reason, settings.at)

"""`kind = "hedge"`: one class for each value of `ratio`, with the settings that only it reads."""

from collections.abc import Callable, Mapping, Sequence
from typing import Annotated, Any, Self

import numpy as np
from pydantic import PositiveInt, ValidationInfo, model_validator

from ...data import Market
from ...data.settings import sensible
from ..config import (
    NO_CHANGE,
    Deviations,
    ForecastFeed,
    Percentage,
    StrategyConfig,
    signal_strength,
)
from .covariance import Covariance
from .settings import HedgeSettings
from .strategy import HedgeStrategy


class Hedge(HedgeSettings):
    """A holding with short futures against it. Parsing gives the subclass for its `ratio`.

    Examples
    --------
    >>> table = {"holding": "510300", "product": "IF", "subject": "000300"}
    >>> Hedge.parse(table | {"ratio": "target-beta", "target_beta": 0.2}).target_beta
    0.2
    """

    _ignored: tuple[str, ...] = ()
    """The settings of other ratios that were changed from their defaults."""

    @model_validator(mode="wrap")
    @classmethod
    def _by_ratio(cls, table: Any, validate: Callable[[Any], Self], info: ValidationInfo) -> Any:
        """A saved config may list every ratio's settings, and a sweep may vary the ratio."""
        if cls is not Hedge or not isinstance(table, Mapping):
            return validate(table)
        kind = RATIOS.get(str(table.get("ratio", "fixed")), FixedHedge)
        others = {
            name: field.default
            for other in RATIOS.values()
            for name, field in other.model_fields.items()
            if name in table and name not in kind.model_fields
        }
        settings = {name: value for name, value in table.items() if name not in others}
        hedge = kind.model_validate(settings, context=info.context)
        hedge._ignored = tuple(name for name, default in others.items() if table[name] != default)
        return hedge

    @classmethod
    def setting_names(cls) -> list[str]:
        return [*{name: None for kind in RATIOS.values() for name in kind.model_fields}]

    def unread_settings(self) -> dict[str, str]:
        ignored = dict.fromkeys(self._ignored, f'ratio is "{self.ratio}"')
        return super().unread_settings() | ignored

    def strategy(self) -> tuple[type, dict[str, Any]]:
        return HedgeStrategy, {"settings": self}


class FixedHedge(Hedge):
    """The ratio is `share`."""

    is_sized_by_beta = False

    def unread_settings(self) -> dict[str, str]:
        unread = super().unread_settings()
        if not self.floor <= self.share <= self.cap:
            unread["share"] = f"floor and cap keep the ratio from {self.floor:g} to {self.cap:g}"
        return unread


class MinVarianceHedge(Hedge):
    """The ratio is the holding's beta to the futures."""


class CheapestHedge(Hedge):
    """The minimum-variance exposure, in the products and contracts with the least carry."""

    extra_tracking_error_pct: Percentage = 1
    """If `ratio = "cheapest"`: the tracking error allowed above the minimum-variance hedge's, in
    percentage points a year."""

    @property
    def goes_by_carry(self) -> bool:
        return True

    @property
    def tracking_allowance(self) -> float:
        return self.extra_tracking_error_pct / 100

    def unread_settings(self) -> dict[str, str]:
        unread = super().unread_settings()
        if self.contract != "carry":
            unread["contract"] = 'ratio is "cheapest", which chooses contracts by their carry'
        return unread


class TargetBetaHedge(Hedge):
    """The ratio is the holding's beta less `target_beta`."""

    target_beta: Annotated[float, sensible(-5, 5)] = 0
    """If `ratio = "target-beta"`: the beta that the hedged holding keeps. 0 is market-neutral."""

    @property
    def goes_by_index(self) -> bool:
        return self.beta_to != "future"

    def ratio_from_beta(self, returns: Covariance, mix: np.ndarray) -> float:
        return returns.beta(mix) - self.target_beta


class TargetVolatilityHedge(Hedge):
    """The least ratio that brings the hedged holding down to a yearly volatility."""

    target_volatility_pct: Percentage = 10
    """If `ratio = "target-volatility"`: the hedged holding's volatility, in percent a year."""

    def ratio_from_beta(self, returns: Covariance, mix: np.ndarray) -> float:
        return returns.ratio_for(mix, self.target_volatility_pct / 100)


class ForecastHedge(Hedge):
    """The ratio runs from 0 to `share`, as the forecast runs from a rise to a fall."""

    is_sized_by_beta = False

    model: str = "sf-transformer"
    """If `ratio = "forecast"`: the model whose forecast of the index it reads."""
    horizon: PositiveInt = 21
    """If `ratio = "forecast"`: that forecast's horizon, in sessions."""
    full_signal: Deviations = 0.25
    """If `ratio = "forecast"`: the forecast fall, in standard deviations over the horizon, at which
    the ratio reaches `share`. A rise of that size takes it to 0."""

    @property
    def _forecast(self) -> ForecastFeed:
        return ForecastFeed(model=self.model, subject=self.subject, horizon=self.horizon)

    def ratio_without_beta(self, history: Market, forecast_feeds: Sequence[Any]) -> float:
        signal = signal_strength(forecast_feeds[0], history, self._forecast, self.full_signal)
        return self.share * ((1 - signal) / 2)

    def forecasts(self) -> Sequence[ForecastFeed]:
        return (*dict.fromkeys([self._forecast, *super().forecasts()]),)

    def controls(self) -> Mapping[str, StrategyConfig]:
        plain = self.model_copy(update={"model": NO_CHANGE})
        return {**super().controls(), **({} if self.model == NO_CHANGE else {NO_CHANGE: plain})}


RATIOS: dict[str, type[Hedge]] = {
    "fixed": FixedHedge,
    "min-variance": MinVarianceHedge,
    "cheapest": CheapestHedge,
    "target-beta": TargetBetaHedge,
    "target-volatility": TargetVolatilityHedge,
    "forecast": ForecastHedge,
}

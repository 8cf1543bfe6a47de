"""A hedge's settings."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, NonNegativeInt, PositiveInt, model_validator

from ...data import Market, Source
from ...data.settings import DISTINCT, sensible
from ..config import NO_CHANGE, Band, Deviations, ForecastFeed, Multiple, Percentage, StrategyConfig
from ..hold import Hold
from ..months.settings import RolledFutures
from .strategy import HedgeStrategy

Ratio = Literal["fixed", "min-variance", "cheapest", "target-beta", "target-volatility", "forecast"]

_READ_BY_RATIO = {
    "extra_tracking_error_pct": "cheapest",
    "target_beta": "target-beta",
    "target_volatility_pct": "target-volatility",
    **dict.fromkeys(("model", "horizon", "full_signal"), "forecast"),
}
_READ_BY_BETA = ("beta_days", "half_life", "beta_to")


class Hedge(Hold, RolledFutures):
    """The ratio is the index value of the short futures over the value of the holding."""

    product: str | None = None
    products: Annotated[tuple[str, ...], DISTINCT] = ()
    """In place of `product`. Each is used from the day that it has prices."""
    holding_share: float = Field(default=0.7, gt=0, le=1)
    rebalance_band: float = Field(default=0.05, ge=0, le=1)
    ratio: Ratio = "fixed"
    share: Multiple = 1
    """The fixed ratio; also the forecast's fullest hedge, and the ratio while beta is unknown."""
    beta_days: Annotated[int, sensible(10, 5000)] = Field(default=120, ge=10)
    half_life: Annotated[NonNegativeInt, sensible(0, 5000)] = 30
    """A return's weight halves with every so many later ones; with 0, all weigh the same."""
    beta_to: Literal["index", "future"] | None = None
    """By default the index for `target-beta`, and else the future."""
    extra_tracking_error_pct: Percentage = 1
    target_beta: Annotated[float, sensible(-5, 5)] = 0
    target_volatility_pct: Percentage = 10
    model: str = "sf-transformer"
    horizon: PositiveInt = 21
    full_signal: Deviations = 0.25
    """A forecast fall of this many deviations hedges fully, and such a rise not at all."""
    floor: Multiple = 0
    cap: Multiple = 2
    band: Band = 0.03
    """The hedge is resized only when a ratio is further than this from the wanted one."""

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        if self.floor > self.cap:
            raise ValueError("floor must not exceed cap")
        if not self.traded:
            raise ValueError('it has no future. Set product = "IF", or products = ["IF", "IC"]')
        if 0 < self.half_life < 5:
            raise ValueError("half_life is a number of returns: 5 or more, or 0 for equal weights")
        return self

    @property
    def traded(self) -> tuple[str, ...]:
        return self.products or ((self.product,) if self.product else ())

    @property
    def goes_by_carry(self) -> bool:
        return self.ratio == "cheapest" or super().goes_by_carry

    @property
    def goes_by_index(self) -> bool:
        return self.beta_to == "index" if self.beta_to else self.ratio == "target-beta"

    @property
    def is_sized_by_beta(self) -> bool:
        return self.ratio not in ("fixed", "forecast")

    def unread_settings(self) -> dict[str, str]:
        ratio = f'ratio is "{self.ratio}"'
        unread = {name: ratio for name, reader in _READ_BY_RATIO.items() if reader != self.ratio}
        if not self.is_sized_by_beta and len(self.traded) == 1:
            unread |= dict.fromkeys(_READ_BY_BETA, ratio)
        if self.ratio == "fixed" and not self.floor <= self.share <= self.cap:
            unread["share"] = f"floor and cap keep the ratio from {self.floor:g} to {self.cap:g}"
        if self.ratio == "cheapest" and self.contract != "carry":
            unread["contract"] = f"{ratio}, which chooses the months by their carry"
        if self.product not in self.traded:
            unread["product"] = "products takes its place"
        return unread | super().unread_settings()

    def within(self, market: Market, since: np.datetime64) -> Self:
        days = market.days >= min(since, market.today)
        known = [code for code in self.products if market.has(Source("main", code))]
        priced = tuple(
            code for code in known if np.isfinite(market.main(code)["close"][days]).any()
        )
        return self.model_copy(update={"products": priced}) if priced else self

    def instruments(self) -> Sequence[str]:
        return self.holding, *self.traded

    @property
    def view(self) -> ForecastFeed:
        """What a `forecast` ratio reads."""
        return ForecastFeed(model=self.model, subject=self.subject, horizon=self.horizon)

    def forecasts(self) -> Sequence[ForecastFeed]:
        for_ratio = [self.view] if self.ratio == "forecast" else []
        return (*dict.fromkeys([*for_ratio, *super().forecasts()]),)

    def controls(self) -> Mapping[str, StrategyConfig]:
        has_view = self.ratio == "forecast" and self.model != NO_CHANGE
        plain = {NO_CHANGE: self.model_copy(update={"model": NO_CHANGE})} if has_view else {}
        return {**super().controls(), **plain}

    def strategy(self) -> tuple[type, dict[str, Any]]:
        return HedgeStrategy, {"settings": self}

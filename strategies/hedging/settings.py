"""The settings that every hedge has, whatever sets its ratio."""

from collections.abc import Sequence
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, NonNegativeInt, model_validator

from ...data import Market, Source
from ...data.settings import DISTINCT, sensible
from ..config import Band, Multiple
from ..contracts.settings import RolledFutures
from ..hold import Hold
from .covariance import Covariance

Ratio = Literal["fixed", "min-variance", "cheapest", "target-beta", "target-volatility", "forecast"]

_BETA_SETTINGS = ("beta_days", "half_life", "beta_to")


class HedgeSettings(Hold, RolledFutures):
    """The hedge ratio is the index value of the short futures over the value of the holding."""

    is_sized_by_beta: ClassVar[bool] = True

    product: str | None = None
    """The future that it sells short. By default it is the config's `product`."""
    products: Annotated[tuple[str, ...], DISTINCT] = ()
    """Several futures, in place of `product`. Each is used from the day that it has prices."""
    holding_share: float = Field(default=0.7, gt=0, le=1)
    """The holding's value, as a fraction of equity. The rest is cash for margin."""
    rebalance_band: float = Field(default=0.05, ge=0, le=1)
    """It trades back to `holding_share` once it is off by this fraction of equity."""
    ratio: Ratio = "fixed"
    """How it sets the hedge ratio, which is the value of the short futures at the index's level
    over the value of the holding."""
    share: Multiple = 1
    """The hedge ratio if `ratio = "fixed"`, and its upper end if `ratio = "forecast"`. The other
    ratios use it until beta can be measured."""
    beta_days: Annotated[int, sensible(10, 5000)] = Field(default=120, ge=10)
    """The number of sessions of returns from which beta is measured."""
    half_life: Annotated[NonNegativeInt, sensible(0, 5000)] = 30
    """The half-life of the weights on those returns, in sessions. With 0 all weigh the same."""
    beta_to: Literal["index", "future"] | None = None
    """What beta is measured against. By default it is the index if `ratio = "target-beta"`, and
    otherwise the future."""
    floor: Multiple = 0
    """The lowest hedge ratio."""
    cap: Multiple = 2
    """The highest hedge ratio."""
    band: Band = 0.03
    """The hedge is resized only when its ratio is further than this from the target."""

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
    def goes_by_index(self) -> bool:
        return self.beta_to == "index"

    @property
    def tracking_allowance(self) -> float | None:
        """The yearly tracking error that it may add for a cheaper mix. None if it seeks none."""
        return None

    def ratio_without_beta(self, history: Market, forecast_feeds: Sequence[Any]) -> float:
        """Tonight's ratio, unless beta sets it. NaN if that cannot be known."""
        return self.share

    def ratio_from_beta(self, returns: Covariance, mix: np.ndarray) -> float:
        """Tonight's ratio, for a `mix` of products that adds up to 1."""
        return returns.beta(mix)

    def unread_settings(self) -> dict[str, str]:
        unread = super().unread_settings()
        if not self.is_sized_by_beta and len(self.traded) == 1:
            unread |= dict.fromkeys(_BETA_SETTINGS, f'ratio is "{self.ratio}"')
        if self.product not in self.traded:
            unread["product"] = "products takes its place"
        return unread

    def within(self, market: Market, since: np.datetime64) -> Self:
        days = market.days >= min(since, market.today)
        known = [code for code in self.products if market.has(Source("main", code))]
        priced = tuple(
            code for code in known if np.isfinite(market.main(code)["close"][days]).any()
        )
        return self.model_copy(update={"products": priced}) if priced else self

    def instruments(self) -> Sequence[str]:
        return self.holding, *self.traded

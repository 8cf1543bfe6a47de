"""The terms between the trader and the broker."""

from typing import Literal

import numpy as np
from pydantic import Field, NonNegativeFloat, NonNegativeInt

from ..data import AccountKind, Market, Settings

_INTEREST_YEAR = np.timedelta64(360, "D")


class Terms(Settings):
    """The `[account]` table of a config."""

    cash: float = Field(default=100_000_000, gt=0, le=1e13)
    kind: AccountKind = "speculative"
    """A hedge account pays the lower margin, and has no daily opening limit."""
    margin_add_on_pct: NonNegativeFloat = 2
    fee_multiple: NonNegativeFloat = 1
    """What the broker charges on futures, as a multiple of the exchange's fees."""
    slippage_ticks: NonNegativeInt = 1
    max_volume_share: float = Field(default=0.1, gt=0)
    """The most of an instrument's volume that the account trades in a day."""
    unfilled: Literal["carry", "lapse"] = "carry"
    """What happens to the part of an order that the market could not take."""
    margin_call: Literal["sell-holding", "cut-futures"] = "sell-holding"
    interest_share: NonNegativeFloat = 1
    """The share of the risk-free rate that free cash earns."""
    rate_pct: float | None = None
    """A fixed risk-free rate, in place of the store's `rates`."""

    def risk_free(self, market: Market) -> np.ndarray:
        """What cash earns into each day, at the rate of the day before. NaN if that is unknown."""
        fixed = self.rate_pct
        rate = market.rate() if fixed is None else np.full(len(market.days), fixed / 100)
        return np.append(0, rate[:-1] * (np.diff(market.days) / _INTEREST_YEAR))

"""The terms between the trader and the broker."""

from typing import Annotated, Literal

import numpy as np
from pydantic import Field, NonNegativeFloat, NonNegativeInt

from ...data import Market, Settings, Source
from ...data.exchange.rules import AccountKind
from ...data.settings import A_PERCENTAGE, A_SHARE, sensible

_INTEREST_YEAR = np.timedelta64(360, "D")


class AccountConfig(Settings):
    """The `[account]` table of a config."""

    cash: Annotated[float, sensible(100, 10**13, "It is in the market's currency")] = Field(
        default=100_000_000, gt=0, le=1e13
    )
    """The cash at the start, in the market's currency."""
    kind: AccountKind = "speculative"
    """A `"hedge"` account pays the exchange's hedge margin, and has no daily opening limit or
    position limit. A `"speculative"` account has both limits."""
    margin_add_on_pct: Annotated[NonNegativeFloat, sensible(0, 100, A_PERCENTAGE)] = 2
    """What the broker adds to the exchange's margin, in percentage points of contract value. With
    12% at the exchange, 2 makes it 14%."""
    fee_multiple: Annotated[NonNegativeFloat, sensible(0, 1000)] = 1
    """The broker's fees on futures, as a multiple of the exchange's."""
    slippage_ticks: Annotated[NonNegativeInt, sensible(0, 1000)] = 1
    """How much worse a fill is than the bar's price, in ticks."""
    max_volume_share: Annotated[float, sensible(0, 1, A_SHARE)] = Field(default=0.1, gt=0)
    """The most that the account may trade in a day, as a fraction of the instrument's volume."""
    unfilled: Literal["carry", "lapse"] = "carry"
    """What happens to the part of an order that the market could not take. With `"carry"` it is
    tried again in the next session, and with `"lapse"` it is dropped."""
    margin_call: Literal["cut-futures", "sell-holding"] = "cut-futures"
    """What the broker does about a margin call that is not met by the open. `"cut-futures"` closes
    futures. `"sell-holding"` sells the holding, and waits one session for the proceeds."""
    interest_share: Annotated[NonNegativeFloat, sensible(0, 2, A_SHARE)] = 1
    """The fraction of the overnight rate that free cash earns."""
    rate_pct: Annotated[float, sensible(-10, 50, A_PERCENTAGE)] | None = None
    """A fixed risk-free rate, in percent a year, in place of the data's `rates` table. With
    neither, the rate is 0, and a strategy that trades futures is refused."""

    def risk_free(self, market: Market) -> np.ndarray:
        """What cash earns into each day, at the rate of the day before. NaN if that is unknown."""
        fixed = self.rate_pct if market.has(Source("rates")) else self.rate_pct or 0
        rate = market.rate() if fixed is None else np.full(len(market.days), fixed / 100)
        return np.append(0, rate[:-1] * (np.diff(market.days) / _INTEREST_YEAR))

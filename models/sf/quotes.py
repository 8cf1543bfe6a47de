"""One day's prices of each product, with the basis split into dividends and a remainder."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...data import Market, Source
from ...data.market.dividends import dividend_sources, expected_dividends
from ..forecaster import LISTED_CONTRACTS, Target
from ..sources import Pooled
from ..volatility import daily_variance
from .structured import blank, layout, numbers_of

_CONTRACTS = (LISTED_CONTRACTS,)
QUOTE = layout(
    # By listed contract. All but `left`, in calendar days, and `volume` are logs of price ratios.
    **dict.fromkeys(("left", "remainder", "dividends", "settle", "range", "open"), _CONTRACTS),
    volume=_CONTRACTS,
    # Of the main contract, the index and the rates.
    **dict.fromkeys(("main_left", "main_basis", "main_price", "open_interest"), ()),
    **dict.fromkeys(("move", "variance", "gap", "close_place", "rate", "payout"), ()),
)


def sources_of(target: Target) -> tuple[Source, ...]:
    dividends = dividend_sources(target.spot, target.spec) if target.product else ()
    return *target.prices, *target.contracts, *target.carry, *dividends


@dataclass(frozen=True)
class Quotes:
    """A `QUOTE` for each of `forecast`, and then of `pooled`. It is NaN where there is none."""

    forecast: tuple[Target, ...]
    pooled: tuple[Target, ...]
    name: str = "quotes"

    @property
    def lookback(self) -> int:
        """Expected dividends are the mean of three earlier years'."""
        return 3 * self.forecast[0].spec.sessions_a_year + 20

    @property
    def reads(self) -> Sequence[Source]:
        required = [source for target in self.forecast for source in sources_of(target)]
        return *required, *(
            Pooled(*source) for target in self.pooled for source in sources_of(target)
        )

    def compute(self, history: Market) -> np.ndarray:
        quotes = blank(QUOTE, len(self.forecast) + len(self.pooled))
        for quote, target in zip(quotes, (*self.forecast, *self.pooled), strict=True):
            if history.has(target.prices[0]) and len(history.days) > 1:
                _of_index(quote, history, target)
                # Without a yield, dividends are unknown and stay in the remainder. That is good
                # enough for the config's product, but no sample for the pooled fit.
                is_usable = target == self.forecast[0] or history.has(target.carry[1])
                if target.product and history.has(target.contracts[0]) and is_usable:
                    _of_futures(quote, history, target)
        return numbers_of(quotes)


def _of_index(quote: np.void, history: Market, target: Target) -> None:
    before, bar = bars = history.spot(target.spot)[-2:]
    quote["move"] = np.log(bar["last"] / before["last"])
    quote["variance"] = daily_variance(bars)[-1]
    quote["gap"] = np.log(bar["open"] / before["last"])
    quote["close_place"] = np.log(bar["close"] ** 2 / bar["high"] / bar["low"])
    for name, source in zip(("rate", "payout"), target.carry, strict=True):
        quote[name] = history.rows(source)["last"][-1] if history.has(source) else np.nan


def _of_futures(quote: np.void, history: Market, target: Target) -> None:
    product, today = target.product or "", history.today
    rows, index = history.listed(product)[:LISTED_CONTRACTS], history.spot(target.spot)[-1]
    if not len(rows):
        return
    close, main, day = rows["close"], history.main(product)[-1], np.timedelta64(1, "D")
    left, basis = (rows["expiry"] - today) / day, np.log(close / index["last"])
    dividends = expected_dividends(history, target.spot, rows["expiry"])
    by_contract = {
        "remainder": basis + dividends,
        "dividends": dividends,
        "settle": np.log(rows["settle"] / close),
        "range": np.log(rows["high"] * rows["low"] / index["high"] / index["low"]) / 2 - basis,
        "open": np.log(rows["open"] / index["open"]) - basis,
        "volume": rows["volume"],
    }
    for name, values in {"left": left, **by_contract}.items():
        quote[name][: len(rows)] = np.where(left > 0, values, np.nan)
    quote["main_left"] = (main["expiry"] - today) / day
    quote["main_basis"] = np.log(main["last"] / index["last"])
    quote["main_price"] = np.log(main["last"] * main["factor"])
    quote["open_interest"] = np.log1p(rows["open_interest"].sum())

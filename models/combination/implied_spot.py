"""Combination method, stage 1: the spot price that five kinds of call imply (equation 1)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...data import Market, Source
from ...data.exchange.contracts import years_between
from ...data.market.black_scholes import call_price

OPTION_SOURCES = ("atm", "itm-volume", "itm-interest", "otm-volume", "otm-interest")
IMPLIED_SOURCES = (*OPTION_SOURCES, "futures")


@dataclass(frozen=True)
class ImpliedSpot:
    """For each of `IMPLIED_SOURCES`, today's implied spot over the close; NaN if there is none."""

    spot: str
    product: str | None
    sources: tuple[str, ...]
    volatility_days: int
    min_days_left: int
    name: str = "implied"

    @property
    def reads(self) -> Sequence[Source]:
        required = [Source(table, self.spot) for table in ("spot", "options", "dividend_yields")]
        future = [Source("main", self.product or "")] if "futures" in self.sources else []
        return Source("rates"), *required, *future

    @property
    def lookback(self) -> int:
        return self.volatility_days + 1

    def compute(self, history: Market) -> np.ndarray:
        # A fund has no yield series: its options are adjusted for what it pays out. Nor does one
        # count that begins later, or its being there would leak the future.
        source = Source("dividend_yields", self.spot)
        pays = history.has(source) and np.isfinite(history.dividend_yield(self.spot)).any()
        payout = history.dividend_yield(self.spot)[-1] if pays else 0.0
        rate = history.rate()[-1] if history.has(Source("rates")) else 0.0
        ratios = np.append(self._from_calls(history, rate, payout), np.nan)
        if self.product and "futures" in self.sources:
            main = history.main(self.product)[-1]
            carry = np.exp((rate - payout) * years_between(history.today, main["expiry"]))
            ratios[-1] = main["close"] / carry / history.spot(self.spot)["last"][-1]
        return np.where(np.isin(IMPLIED_SOURCES, self.sources), ratios, np.nan)

    def _from_calls(self, history: Market, rate: float, payout: float) -> np.ndarray:
        ratios = np.full(len(OPTION_SOURCES), np.nan)
        if not history.has(Source("options", self.spot)) or len(history.days) < self.lookback:
            return ratios
        chain, closes = history.chain(self.spot), history.spot(self.spot)["last"]
        volatility = np.diff(np.log(closes)).std(ddof=1) * np.sqrt(history.spec.sessions_a_year)
        if not (len(chain) and volatility > 0 and np.isfinite(rate + payout)):
            return ratios
        earliest = history.today + self.min_days_left
        for source, call in enumerate(pick_calls(chain, closes[-1], earliest)):
            if call is not None:
                years = float(years_between(history.today, call["expiry"]))
                terms = (call["strike"], years, rate, payout, volatility)
                ratios[source] = implied_spot(call["close"], *terms) / closes[-1]
        return ratios


def pick_calls(chain: np.ndarray, spot: float, earliest: np.datetime64) -> list[np.void | None]:
    """One call for each of `OPTION_SOURCES`, of those that traded and last until `earliest`."""
    traded = (chain["volume"] > 0) & (chain["close"] > 0) & (chain["strike"] > 0)
    calls = chain[chain["call"] & traded & (chain["expiry"] >= earliest)]
    calls = calls[np.lexsort((calls["strike"], np.abs(calls["strike"] - spot), calls["expiry"]))]
    picks = [calls[0] if len(calls) else None]
    for side in (calls[calls["strike"] < spot], calls[calls["strike"] > spot]):
        for measure in ("volume", "open_interest"):
            counted = side[side[measure] > 0]
            picks.append(counted[counted[measure].argmax()] if len(counted) else None)
    return picks


def implied_spot(
    price: float, strike: float, years: float, rate: float, payout: float, volatility: float
) -> float:
    """The spot at which Black-Scholes gives `price`."""
    from scipy.optimize import brentq

    def excess(spot: float) -> float:
        return float(call_price(spot, strike, years, rate, payout, volatility)) - price

    # A call is worth less than the spot, and more than the spot less the strike.
    low, high = price / 2, 2 * (price + strike) * np.exp((abs(rate) + payout) * years)
    return float(np.asarray(brentq(excess, low, high)))

"""An index's dividends, read from its total-return index: those paid, and those to expect."""

import numpy as np

from ...wording import Message
from ..exchange.contracts import years_between
from ..exchange.spec import MarketSpec
from .market import Market, Source

_SEASONS = 3
_A_YEAR = np.timedelta64(365, "D")


class Borrowed(Source):
    """A series of the market's benchmark, which is read only if an index lacks a total return."""


def trailing_yield(days: np.ndarray, total: np.ndarray, price: np.ndarray) -> np.ndarray:
    """What the total return gained on the price in the year to each day. NaN in the first year."""
    accrued = np.log(total / price)
    year_ago = days.searchsorted(days - _A_YEAR, "right") - 1
    return np.where(year_ago >= 0, np.maximum(accrued - accrued[year_ago], 0), np.nan)


def dividend_sources(index: str, spec: MarketSpec) -> tuple[Source, ...]:
    """All that `expected_dividends` may read."""
    return Source("announced", index), *(
        source if symbol == index else Borrowed(*source)
        for symbol in dict.fromkeys((index, spec.indices.benchmark or index))
        for source in (
            Source("spot", symbol),
            Source("spot", spec.total_return_symbol(symbol)),
            Source("dividend_yields", symbol),
        )
    )


def borrowed_sources(market: Market, index: str) -> set[Source]:
    """Those of `dividend_sources` that an index with its own total return has no use for."""
    if not market.has(Source("spot", market.spec.total_return_symbol(index))):
        return set()
    return {
        source for source in dividend_sources(index, market.spec) if isinstance(source, Borrowed)
    }


def dividend_warnings(market: Market, index: str) -> list[Message]:
    """Says so if the season of an index's dividends is not its own."""
    if market.has(Source("spot", total := market.spec.total_return_symbol(index))):
        return []
    return [Message.of("inputs.no_total_return", total=total, index=index)]


def expected_dividends(history: Market, index: str, through: np.ndarray) -> np.ndarray:
    """Dividends after today and up to each date in `through`, as a share of the index.

    Dividends are seasonal (in China, mostly from May to August), so this is the mean of the same
    calendar span in up to three earlier years, read from the total-return index. An index without
    one takes the benchmark's season, scaled by their yields; failing that, its yield, spread
    evenly; and with no yield, 0. Announced dividends are a floor, since more may be announced.
    """
    expected, source = _from_history(history, index, through), Source("announced", index)
    if not history.has(source):
        return expected
    known = history.rows(source)
    due = (known["ex_date"] > history.today) & (known["ex_date"] <= through[:, None])
    return np.maximum(expected, due @ known["points"] / history.spot(index)["last"][-1])


def _from_history(history: Market, index: str, through: np.ndarray) -> np.ndarray:
    seasonal, benchmark = _seasonal(history, index, through), history.spec.indices.benchmark
    if seasonal is not None:
        return seasonal
    if not history.has(Source("dividend_yields", index)):
        return np.zeros(len(through))
    payout = history.dividend_yield(index)[-1]
    borrowed = _seasonal(history, benchmark, through)
    if borrowed is not None and history.has(Source("dividend_yields", benchmark)):
        benchmark_payout = history.dividend_yield(benchmark)[-1]
        if benchmark_payout > 0:
            return borrowed * payout / benchmark_payout
    return payout * years_between(history.today, through)


def _seasonal(history: Market, index: str, through: np.ndarray) -> np.ndarray | None:
    symbols = (history.spec.total_return_symbol(index), index)
    if not all(history.has(Source("spot", symbol)) for symbol in symbols):
        return None
    back = np.round(365.25 * np.arange(1, _SEASONS + 1)).astype("timedelta64[D]")[:, None]
    rows = history.days.searchsorted(np.append(history.today, through) - back, "right") - 1
    total, price = (history.spot(symbol)["last"][rows] for symbol in symbols)
    accrued = np.log(total / price)
    known = (rows >= 0).all(axis=1) & np.isfinite(accrued).all(axis=1)
    if not known.any():
        return None
    return np.maximum((accrued[known, 1:] - accrued[known, :1]).mean(axis=0), 0)

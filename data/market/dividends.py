"""An index's dividends, read from its total-return index: those paid, and those to expect."""

import numpy as np

from ...wording import Message
from ..exchange.contracts import years_between
from .market import Market, Source

_SEASONS = 3
_A_YEAR = np.timedelta64(365, "D")
_BORROWED_FROM = "000300"


class Borrowed(Source):
    """One of the CSI 300's series, which is read only if an index lacks a total return."""


def total_return_symbol(index: str) -> str:
    """`H00300` for `000300`."""
    return "H" + index[1:]


def trailing_yield(days: np.ndarray, total: np.ndarray, price: np.ndarray) -> np.ndarray:
    """What the total return gained on the price in the year to each day. NaN in the first year."""
    accrued = np.log(total / price)
    year_ago = days.searchsorted(days - _A_YEAR, "right") - 1
    return np.where(year_ago >= 0, np.maximum(accrued - accrued[year_ago], 0), np.nan)


def dividend_sources(index: str) -> tuple[Source, ...]:
    """All that `expected_dividends` may read."""
    return Source("announced", index), *(
        source if symbol == index else Borrowed(*source)
        for symbol in dict.fromkeys((index, _BORROWED_FROM))
        for source in (
            Source("spot", symbol),
            Source("spot", total_return_symbol(symbol)),
            Source("dividend_yields", symbol),
        )
    )


def borrowed_sources(market: Market, index: str) -> set[Source]:
    """Those of `dividend_sources` that an index with its own total return has no use for."""
    if index == _BORROWED_FROM or not market.has(Source("spot", total_return_symbol(index))):
        return set()
    return set(dividend_sources(_BORROWED_FROM)[1:])


def dividend_warnings(market: Market, index: str) -> list[Message]:
    """Says so if the season of an index's dividends is not its own."""
    if market.has(Source("spot", total := total_return_symbol(index))):
        return []
    return [Message.of("inputs.no_total_return", total=total, index=index)]


def expected_dividends(history: Market, index: str, through: np.ndarray) -> np.ndarray:
    """Dividends after today and up to each date in `through`, as a share of the index.

    Chinese companies pay mostly from May to August, so this is the mean of the same calendar span
    in up to three earlier years, read from the total-return index. An index without one takes
    the CSI 300's season, scaled by their yields; failing that, its own yield, spread evenly.
    With no yield either, it is 0.
    Dividends already announced are a floor, since others may be announced yet.
    """
    usual, source = _usual(history, index, through), Source("announced", index)
    if not history.has(source):
        return usual
    known = history.rows(source)
    due = (known["ex_date"] > history.today) & (known["ex_date"] <= through[:, None])
    return np.maximum(usual, due @ known["points"] / history.spot(index)["last"][-1])


def _usual(history: Market, index: str, through: np.ndarray) -> np.ndarray:
    own = _seasonal(history, index, through)
    if own is not None:
        return own
    if not history.has(Source("dividend_yields", index)):
        return np.zeros(len(through))
    payout = history.dividend_yield(index)[-1]
    borrowed = _seasonal(history, _BORROWED_FROM, through)
    if borrowed is not None and history.has(Source("dividend_yields", _BORROWED_FROM)):
        theirs = history.dividend_yield(_BORROWED_FROM)[-1]
        if theirs > 0:
            return borrowed * payout / theirs
    return payout * years_between(history.today, through)


def _seasonal(history: Market, index: str, through: np.ndarray) -> np.ndarray | None:
    symbols = (total_return_symbol(index), index)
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

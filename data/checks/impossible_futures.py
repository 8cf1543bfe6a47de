"""The figures that a futures contract or an option cannot have had."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from ..exchange.contracts import years_between
from ..exchange.rules import Product, Rules
from ..market.market import Market, Source
from .tolerances import (
    BAR,
    RANGE_SLACK,
    Flag,
    columns,
    copied,
    farthest,
    outside_range,
    tolerance,
    unit_jump,
)

_PRICES = (*BAR, "settle")
# In the crash of 2015, near contracts stood 13% below the index and far ones 25%.
_BASIS, _BASIS_A_YEAR = 0.15, 0.3
_BASIS_TOLERANCE, _AMONG_CONTRACTS = 0.02, 0.6
_THIN_SHARE = 0.05
_INTEREST_JUMP, _ROLL_WEEK = 4, np.timedelta64(7, "D")
# As shares of the underlying. A thin option's last trade may be hours before the close.
_MOST_TIME_VALUE, _BELOW_EXERCISE = 0.3, 0.1


def futures_flags(market: Market, product: str, rules: Rules) -> Iterator[Flag]:
    rows = market.futures(product)
    last, follows = _previous_rows(market, rows)
    traded = rows["volume"] != 0
    what = "a price or a settlement outside the day's high and low"
    yield Flag("impossible bar", what, traded & _outside_bar(market, rows))
    priced = np.isfinite(rows["close"]) & traded
    yield Flag("expired", "a trade after its last day", priced & (rows["date"] > rows["expiry"]))

    marks = np.where(np.isnan(last["settle"]), last["close"], last["settle"])
    prices = columns(rows, _PRICES)
    prices[~traded, : len(BAR)] = np.nan
    low, high = farthest(prices, marks)
    yield unit_jump(low, high)
    yield copied(rows, last, rules.products[product].tick if product in rules.products else np.inf)

    sizes = np.sort([rows["open_interest"], last["open_interest"]], axis=0)
    unexplained = (sizes[1] > _INTEREST_JUMP * sizes[0]) & (sizes[1] - sizes[0] > rows["volume"])
    unexplained &= follows & (sizes[0] > 0) & (rows["expiry"] - rows["date"] > _ROLL_WEEK)
    if market.spec.checks.open_interest:
        what = "open interest that changed by more than was traded"
        yield Flag("open interest", what, unexplained)
    if product not in rules.products:
        return
    terms = rules.products[product]
    past = np.fmax(high - 1, 1 - low) > _limits(rows, terms) + RANGE_SLACK
    yield Flag("limit", "a price beyond the day's limit", past & follows & (last["settle"] > 0))
    if market.has(Source("spot", terms.index)):
        yield from _beside_index(market, product, terms.index)


def option_flags(market: Market, underlying: str) -> Iterator[Flag]:
    series = market.series_of(Source("options", underlying))
    rows, dates = series.rows, series.dates
    traded = np.isfinite(rows["close"]) & (rows["volume"] != 0)
    yield Flag("expired", "a trade after its last day", traded & (dates > rows["expiry"]))
    if not market.has(Source("spot", underlying)):
        return
    level = market.spot(underlying)["close"][market.days.searchsorted(dates)]
    worth = np.maximum(np.where(rows["call"], 1, -1) * (level - rows["strike"]), 0)
    time_value = (rows["close"] - worth) / level
    discount = _BELOW_EXERCISE + _BASIS_A_YEAR * years_between(dates, rows["expiry"])
    absurd = traded & ((time_value > _MOST_TIME_VALUE) | (time_value < -discount))
    absurd |= rows["close"] > np.where(rows["call"], level, rows["strike"])
    what = f"a price that its strike and the close of {underlying} rule out"
    yield Flag("impossible price", what, absurd, beside=underlying)


def basis_moves(
    market: Market, product: str, index: str
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each row's log gain on the index in a session; each day's median; and how far it may go."""
    rows, bars = market.futures(product), market.spot(index)
    last, follows = _previous_rows(market, rows)
    day, level = market.days.searchsorted(rows["date"]), bars["close"]
    moves = np.log(rows["close"] / last["close"] * level[day - 1] / level[day])
    moves[~follows | (rows["volume"] == 0) | (last["volume"] == 0)] = np.nan
    daily = pd.Series(moves).groupby(day)
    typical, widest = (
        figure.reindex(range(len(level))).to_numpy()
        for figure in (daily.median(), pd.Series(np.abs(moves)).groupby(day).max())
    )
    return moves, typical, tolerance(widest, bars, _BASIS_TOLERANCE)


def _outside_bar(market: Market, rows: np.ndarray) -> np.ndarray:
    """Some settlements are not set by the contract's own trades, and may lie outside its range."""
    contracts, day = market.spec.contracts, market.days.searchsorted(rows["date"])
    volumes = np.nan_to_num(rows["volume"])
    is_thin = volumes < _THIN_SHARE * np.bincount(day, volumes)[day]
    is_derived = is_thin & contracts.extended_hours
    is_derived |= (rows["date"] == rows["expiry"]) & (contracts.expires_at == "open")
    return np.where(is_derived, outside_range(rows, BAR[:3]), outside_range(rows, _PRICES))


def _beside_index(market: Market, product: str, index: str) -> Iterator[Flag]:
    rows = market.futures(product)
    day, traded = market.days.searchsorted(rows["date"]), rows["volume"] != 0
    years = np.maximum(years_between(rows["date"], rows["expiry"]), 0)
    basis = np.abs(rows["close"] / market.spot(index)["close"][day] - 1)
    far = traded & (basis > _BASIS + _BASIS_A_YEAR * years)
    yield Flag("basis", f"a close that is too far from {index}'s", far, beside=index)
    moves, typical, allowed = basis_moves(market, product, index)
    parted = np.abs(moves) > allowed[day]
    yield Flag("basis", f"a move that {index} does not share", parted, beside=index)
    # On its last day a contract closes at the index's mean, and not at its close.
    among = (np.bincount(day, np.isfinite(moves))[day] > 2) & (years > 0)
    alone = among & (np.abs(moves - typical[day]) > _AMONG_CONTRACTS * allowed[day])
    yield Flag("basis", "a move that the other contracts do not share", alone)
    apart = traded & (np.abs(np.log(rows["settle"] / rows["close"])) > allowed[day])
    yield Flag("basis", "a settlement that is too far from the close", apart)


def _previous_rows(market: Market, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each contract's row before, with NaN for its first, and whether that was the last session."""
    order = np.lexsort((rows["date"], rows["expiry"]))
    last = rows.copy()
    last[order[1:]] = rows[order[:-1]]
    is_first = (last["expiry"] != rows["expiry"]) | (last["date"] == rows["date"])
    for name in (*_PRICES, "volume", "open_interest"):
        last[name][is_first] = np.nan
    sessions = market.days.searchsorted(rows["date"]) - market.days.searchsorted(last["date"])
    return last, ~is_first & (sessions == 1)


def _limits(rows: np.ndarray, rules: Product) -> np.ndarray:
    days = zip(rows["date"].tolist(), rows["expiry"].tolist(), strict=True)
    return np.array([rules.limit_on(day, expiry) for day, expiry in days], float) / 100

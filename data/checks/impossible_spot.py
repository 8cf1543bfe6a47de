"""The figures that an index, a fund or a share cannot have had."""

import re
import warnings
from collections.abc import Iterator

import numpy as np
import pandas as pd

from ..exchange.calendar import SHANGHAI
from ..exchange.codes import is_continuous, is_index, is_share
from ..exchange.rules import Rules
from ..market.dividends import total_return_symbol
from ..market.market import Market, Source
from .impossible_futures import basis_moves
from .suspects import (
    BAR,
    Flag,
    before,
    columns,
    copied,
    farthest,
    leeway,
    log_growth,
    outside_range,
    unit_jump,
)

TRACKED = {
    **dict.fromkeys(("510300", "510310", "510330", "159919"), "000300"),
    **dict.fromkeys(("510500", "159922"), "000905"),
    **dict.fromkeys(("512100", "159845"), "000852"),
    "510050": "000016",
}
"""The large funds on the futures' indices."""

# Some boards allow 20% a day and one 30%. The indices of the futures have never moved 15%.
_WIDEST_FUND, _WIDEST_SHARE, _BROAD_INDEX, _LIMIT_SLACK = 0.2, 0.3, 0.15, 0.01
_DAYS_WITHOUT_LIMIT = 5
PLAIN_SPLIT = 1.5
"""A smaller split cannot be told from a day's move."""
# A day's dividends are never negative, and seldom half a percent of an index.
LEAST_ACCRUAL, _MOST_ACCRUAL, _ACCRUAL_A_SESSION = -0.005, 0.015, 0.0005
# More than an ordinary distribution that the store lacks.
_FUND_LEEWAY = 0.03
_PAYOUT_LEEWAY, _USUAL_DAYS = 0.005, 20


def spot_flags(market: Market, symbol: str, rules: Rules) -> Iterator[Flag]:
    bars = market.spot(symbol)
    yield Flag("impossible bar", "a price outside the day's high and low", outside_range(bars, BAR))
    units = np.cumprod(bars["split"])
    owed = bars["distribution"] * units / bars["split"]
    low, high = farthest(columns(bars, BAR), (before(bars["close"] * units) - owed) / units)
    yield unit_jump(low, high)
    if market.calendar.name == SHANGHAI and (limit := _limit(symbol, rules)):
        priced = np.isfinite(bars["close"])
        bound = np.append(False, priced[:-1])
        may_be_unlimited = limit == _WIDEST_SHARE
        if may_be_unlimited:
            bound &= priced.cumsum() > _DAYS_WITHOUT_LIMIT
        past = bound & (np.fmax(high - 1, 1 - low) > limit + _LIMIT_SLACK)
        what = f"a move of over {limit:.0%} in a day"
        yield Flag("limit", what, past, certain=not may_be_unlimited)
    last = np.roll(bars, 1)
    last["close"][0] = np.nan
    ratio, move = np.log(bars["split"]), np.log(bars["close"] / last["close"])
    unseen = (np.abs(ratio) >= np.log(PLAIN_SPLIT)) & (np.abs(move + ratio) > np.abs(move))
    yield Flag(
        "split", "a split, or a step in its factor, at which the price does not jump", unseen
    )
    # Among thousands of shares, even a wide bar recurs by chance.
    tick = np.inf if is_share(symbol) else rules.spot(symbol).tick or np.inf
    yield copied(bars, last, 0 if is_index(symbol) else tick)
    yield from _beside_relatives(market, symbol, rules)


def price_index_of(symbol: str) -> str | None:
    """`000300` for `H00300`."""
    return "0" + symbol[1:] if re.fullmatch(r"H00\d{3}", symbol) else None


def _limit(symbol: str, rules: Rules) -> float | None:
    futures_indices = {product.index for product in rules.products.values()}
    if (price_index_of(symbol) or symbol) in futures_indices:
        return _BROAD_INDEX
    own = (rules.spot(symbol).limit_pct or 0) / 100
    if symbol in TRACKED:
        return own
    if own or is_index(symbol) or is_continuous(symbol):
        return max(own, _WIDEST_FUND)
    return _WIDEST_SHARE if re.fullmatch(r"\d{6}(?:\.SZ)?", symbol) else None


def _beside_relatives(market: Market, symbol: str, rules: Rules) -> Iterator[Flag]:
    """Where an index and its total return disagree, its futures and funds say which is wrong."""
    index = TRACKED.get(symbol) or price_index_of(symbol) or symbol
    if not (is_index(index) and market.has(Source("spot", index))):
        return
    if symbol in TRACKED:
        what = f"a move that {index} does not share"
        yield Flag("tracking", what, _fund_moves(market, symbol)[1], certain=False, beside=index)
        return
    total = total_return_symbol(index)
    accrual, wrong = _accruals(market, index, total)
    witness, parted = _witness(market, index, rules)
    if symbol == total:
        what = f"a return that {index} and dividends cannot explain"
        yield Flag("total return", what, wrong & ~(np.abs(witness - accrual) < np.abs(witness)))
    else:
        locate_user_error = wrong & ~(np.abs(witness) < np.abs(witness - accrual))
        yield Flag("total return", f"a move that {total} does not share", locate_user_error)
        what = "a move that its futures and funds do not share"
        yield Flag("basis", what, parted & np.isnan(accrual))


def _accruals(market: Market, index: str, total: str) -> tuple[np.ndarray, np.ndarray]:
    """What the total return gained on the index since they last both closed, and if it cannot."""
    steps = np.full(len(market.days), np.nan)
    if total == index or not market.has(Source("spot", total)):
        return steps, steps > 0
    accrued = np.log(market.spot(total)["close"] / market.spot(index)["close"])
    sessions = np.arange(len(steps))
    since = sessions - before(np.where(np.isnan(accrued), np.nan, sessions))
    steps = accrued - before(accrued)
    return steps, (steps < LEAST_ACCRUAL) | (steps > _MOST_ACCRUAL + _ACCRUAL_A_SESSION * since)


def _fund_moves(market: Market, fund: str) -> tuple[np.ndarray, np.ndarray]:
    index = market.spot(TRACKED[fund])
    gaps = log_growth(market.spot(fund)) - log_growth(index)
    apart = np.abs(gaps) > leeway(gaps, index, _FUND_LEEWAY)
    # That leeway would excuse any wrong distribution of about the usual size.
    usual = pd.Series(np.abs(gaps)).rolling(_USUAL_DAYS).max().shift().to_numpy()
    misstated = np.abs(gaps) > _PAYOUT_LEEWAY + usual + np.abs(log_growth(index)) / 4
    return gaps, apart | (misstated & (market.spot(fund)["distribution"] > 0))


def _witness(market: Market, index: str, rules: Rules) -> tuple[np.ndarray, np.ndarray]:
    """What its futures and funds typically gained on an index each day, and if all parted from it.

    One fund alone is no witness against its index, since it may have paid out.
    """
    gaps, parted = [], []
    for name, product in rules.products.items():
        if product.index == index and market.has(Source("futures", name)):
            typical, allowed = basis_moves(market, name, index)[1:]
            gaps.append(typical)
            parted.append(np.where(np.isnan(typical), np.nan, np.abs(typical) > allowed))
    unknown = np.full(len(market.days), np.nan)
    all_parted = np.fmin.reduce([unknown, *parted]) == 1
    for fund in (fund for fund in TRACKED if TRACKED[fund] == index):
        if market.has(Source("spot", fund)):
            own, apart = _fund_moves(market, fund)
            gaps.append(own)
            all_parted &= apart | np.isnan(own)
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # Days with no witness.
        return np.nanmedian([unknown, *gaps], axis=0), all_parted

"""The figures that an index, a fund or a share cannot have had."""

import datetime as dt
import re
import warnings
from collections.abc import Iterator

import numpy as np
import pandas as pd

from ..exchange.calendar import to_day
from ..exchange.codes import is_continuous
from ..exchange.rules import Rules
from ..market.market import Market, Source
from .impossible_futures import basis_moves
from .tolerances import (
    BAR,
    Flag,
    before,
    columns,
    copied,
    farthest,
    log_growth,
    outside_range,
    tolerance,
    unit_jump,
)

_LIMIT_SLACK = 0.01
_DAYS_WITHOUT_LIMIT = 5
PLAIN_SPLIT = 1.5
"""A smaller split looks like an ordinary day's move."""
# A day's dividends are never negative, and seldom half a percent of an index.
LEAST_ACCRUAL, _MOST_ACCRUAL, _ACCRUAL_A_SESSION = -0.005, 0.015, 0.0005
# More than an ordinary distribution that the store lacks.
_FUND_TOLERANCE = 0.03
_PAYOUT_TOLERANCE, _USUAL_DAYS = 0.005, 20


def spot_flags(market: Market, symbol: str, rules: Rules) -> Iterator[Flag]:
    bars = market.spot(symbol)
    yield Flag("impossible bar", "a price outside the day's high and low", outside_range(bars, BAR))
    units = np.cumprod(bars["split"])
    owed = bars["distribution"] * units / bars["split"]
    low, high = farthest(columns(bars, BAR), (before(bars["close"] * units) - owed) / units)
    yield unit_jump(low, high)
    limit_pct, may_be_unlimited = _limit(symbol, rules)
    if limit_pct:
        priced = np.isfinite(bars["close"])
        bound = np.append(False, priced[:-1])
        if may_be_unlimited:
            bound &= priced.cumsum() > _DAYS_WITHOUT_LIMIT
        moves = np.where(bound, np.fmax(high - 1, 1 - low) - _LIMIT_SLACK, 0)
        what = f"a move of over {limit_pct:g}% in a day"
        yield Flag("limit", what, moves > limit_pct / 100, certain=not may_be_unlimited)
        if may_be_unlimited:
            past = moves > _board_limits(market, symbol, rules)
            yield Flag("limit", "a move beyond its price limit", past, certain=False)
    last = bars.take(np.arange(len(bars)) - 1)
    last["close"][0] = np.nan
    ratio, move = np.log(bars["split"]), np.log(bars["close"] / last["close"])
    unseen = (np.abs(ratio) >= np.log(PLAIN_SPLIT)) & (np.abs(move + ratio) > np.abs(move))
    yield Flag(
        "split", "a split, or a step in its factor, at which the price does not jump", unseen
    )
    # Among thousands of shares, even a wide bar recurs by chance.
    tick = np.inf if (terms := rules.spot(symbol)).codes else terms.tick or np.inf
    yield copied(bars, last, 0 if rules.spec.is_index(symbol) else tick)
    yield from _beside_relatives(market, symbol, rules)


def _limit(symbol: str, rules: Rules) -> tuple[float | None, bool]:
    """The largest daily move in percent, if there is one, and whether it is a share's."""
    spec, checks, terms = rules.spec, rules.spec.checks, rules.spot(symbol)
    futures_indices = {product.index for product in rules.products.values()}
    if (spec.price_index_of(symbol) or symbol) in futures_indices:
        return checks.index_move_pct, False
    if spec.index_tracked_by(symbol):
        return terms.limit_pct, False
    is_fund = terms.limit_pct and not terms.codes
    if checks.fund_move_pct and (is_fund or spec.is_index(symbol) or is_continuous(symbol)):
        return max(terms.limit_pct or 0, checks.fund_move_pct), False
    is_share = terms.codes or re.fullmatch(r"\d{6}(?:\.SZ)?", symbol)
    return checks.share_move_pct if is_share else None, True


def _board_limits(market: Market, symbol: str, rules: Rules) -> np.ndarray:
    """A share's limit on each day, as a fraction, and NaN where a larger move may be true.

    That is so until the store shows that it has the share's corporate actions, and after a day
    without trades, which is how some vendors write a suspension.
    """
    bars, terms = market.spot(symbol), rules.spot(symbol)
    dates, percents = zip(*sorted(terms.limits_of(symbol).items()), strict=True)
    latest = np.array(dates, "datetime64[D]").searchsorted(market.days, "right") - 1
    limits = np.array(percents)[latest.clip(0)] / 100 + terms.tick / before(bars["close"])
    applies = np.logical_or.accumulate((bars["split"] != 1) | (bars["distribution"] > 0))
    applies &= np.append(False, bars["volume"][:-1] != 0)
    applies &= market.days >= to_day(rules.spec.checks.share_limits_from or dt.date.max)
    return np.where(applies, limits, np.nan)


def _beside_relatives(market: Market, symbol: str, rules: Rules) -> Iterator[Flag]:
    """Where an index and its total return disagree, its futures and funds say which is wrong."""
    spec, tracked = rules.spec, rules.spec.index_tracked_by(symbol)
    index = tracked or spec.price_index_of(symbol) or symbol
    if not (spec.is_index(index) and market.has(Source("spot", index))):
        return
    if tracked:
        what, apart = f"a move that {index} does not share", _fund_moves(market, symbol, index)[1]
        yield Flag("tracking", what, apart, certain=False, beside=index)
        return
    total = spec.total_return_symbol(index)
    accrual, wrong = _accruals(market, index, total)
    peers, parted = _peer_moves(market, index, rules)
    if symbol == total:
        what = f"a return that {index} and dividends cannot explain"
        yield Flag("total return", what, wrong & ~(np.abs(peers - accrual) < np.abs(peers)))
    else:
        index_is_wrong = wrong & ~(np.abs(peers) < np.abs(peers - accrual))
        yield Flag("total return", f"a move that {total} does not share", index_is_wrong)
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


def _fund_moves(market: Market, fund: str, tracked: str) -> tuple[np.ndarray, np.ndarray]:
    index = market.spot(tracked)
    gaps = log_growth(market.spot(fund)) - log_growth(index)
    apart = np.abs(gaps) > tolerance(gaps, index, _FUND_TOLERANCE)
    # That leeway would excuse any wrong distribution of about the usual size.
    usual = pd.Series(np.abs(gaps)).rolling(_USUAL_DAYS).max().shift().to_numpy()
    misstated = np.abs(gaps) > _PAYOUT_TOLERANCE + usual + np.abs(log_growth(index)) / 4
    return gaps, apart | (misstated & (market.spot(fund)["distribution"] > 0))


def _peer_moves(market: Market, index: str, rules: Rules) -> tuple[np.ndarray, np.ndarray]:
    """What its futures and funds typically gained on an index each day, and if all parted from it.

    One fund alone is no evidence against its index, since it may have paid out.
    """
    gaps, parted = [], []
    for name, product in rules.products.items():
        if product.index == index and market.has(Source("futures", name)):
            typical, allowed = basis_moves(market, name, index)[1:]
            gaps.append(typical)
            parted.append(np.where(np.isnan(typical), np.nan, np.abs(typical) > allowed))
    unknown = np.full(len(market.days), np.nan)
    all_parted = np.fmin.reduce([unknown, *parted]) == 1
    for fund in rules.spec.indices.funds.get(index, ()):
        if market.has(Source("spot", fund)):
            gap, apart = _fund_moves(market, fund, index)
            gaps.append(gap)
            all_parted &= apart | np.isnan(gap)
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # Days with no peer.
        return np.nanmedian([unknown, *gaps], axis=0), all_parted

"""What a universe's recent returns say of its members' risk, and of a basket of them."""

import numpy as np

from ...data.market.series import rows_of

_FEWEST_RETURNS = 10
_WINSOR_LIMIT = 3


def standard_exposures(bars: np.ndarray, days: int) -> np.ndarray:
    """Each symbol's beta and volatility, as z-scores across today's members.

    Parameters
    ----------
    bars
        `Market.universe()`, through today.
    days
        How many daily returns to use. Beta is to the equal-weighted mean of today's members.

    Returns
    -------
    numpy.ndarray
        Symbol by (beta, volatility), within 3 of zero. 0 for a non-member or too short a history.
    """
    members = np.flatnonzero(bars["member"][-1])
    returns, known = _returns(bars, members, days)
    counts = known.sum(axis=0)
    enough, exposures = counts >= _FEWEST_RETURNS, np.zeros((bars.shape[1], 2))
    if enough.sum() < 2:
        return exposures
    market = returns.sum(axis=1) / np.maximum(known.sum(axis=1), 1)
    returns, known, counts = returns[:, enough], known[:, enough], counts[enough]
    centred = (returns - returns.sum(axis=0) / counts) * known
    market_squares = market**2 @ known - (market @ known) ** 2 / counts
    beta = market @ centred / np.where(market_squares > 0, market_squares, np.inf)
    raw = np.column_stack([beta, np.sqrt((centred**2).sum(axis=0) / (counts - 1))])
    scores = (raw - raw.mean(axis=0)) / np.where((spread := raw.std(axis=0)) > 0, spread, np.inf)
    exposures[members[enough]] = scores.clip(-_WINSOR_LIMIT, _WINSOR_LIMIT)
    return exposures


def basket_rows(bars: np.ndarray, values: dict[int, float], days: int) -> np.ndarray:
    """What a basket with these `values` by column would have done, in rows as of `Market.spot`.

    Each of the last `days` returns is the weighted mean over the shares that traded then.
    """
    returns, known = _returns(bars, np.array([*values], int), days)
    weights = np.array([*values.values()])
    present = known @ weights
    growth = 1 + returns @ weights / np.where(present > 0, present, np.inf)
    # A day with no return has no level, but for the eve of the first return.
    is_valued = np.append(False, present > 0) | np.append(present > 0, False)
    close = np.where(is_valued, np.cumprod(np.append(1, growth)), np.nan)
    unit = np.ones(len(close))
    return rows_of({"close": close, "split": unit, "distribution": 0 * unit})


def _returns(bars: np.ndarray, columns: np.ndarray, days: int) -> tuple[np.ndarray, np.ndarray]:
    """Day by column, with 0 in and just after a suspension; and 1 where a return is known."""
    closes = bars["close"][-days - 1 :, columns].astype(float)
    returns = closes[1:] / closes[:-1] - 1
    known = np.isfinite(returns)
    return np.where(known, returns, 0), known.astype(float)

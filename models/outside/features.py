"""What a regressor sees of each day: the spot's recent moves, the future's basis, the inputs."""

from collections.abc import Sequence

import numpy as np

from ...data import Market
from ...data.market.volatility import VOLATILITY_DAYS, trailing_volatility
from ..forecaster import Target

LOOKBACK = VOLATILITY_DAYS + 1

_MOVE_DAYS = np.array([1, 5, 21, 60])
_RECENT_DAYS = (5, 21)
_BASIS_DAYS = np.array([1, 5])
_USUAL_DAYS = 21


def feature_rows(
    history: Market, target: Target, inputs: Sequence[str], origins: np.ndarray
) -> np.ndarray:
    """Origin by feature, each from the `LOOKBACK` sessions to its origin. NaN is not known."""
    closes = history.spot(target.spot)["last"]
    volatility = trailing_volatility(closes)[origins]
    columns = [past_moves(closes, origins, volatility, _MOVE_DAYS), np.log(volatility)]
    columns += [np.log(trailing_volatility(closes, n)[origins] / volatility) for n in _RECENT_DAYS]
    if target.product:
        main = history.main(target.product)
        left = (main["expiry"] - history.days)[origins] / np.timedelta64(1, "D")
        hedged = main["last"] * main["factor"] / closes
        columns += [np.log(main["last"] / closes)[origins] / volatility, left]
        columns += [past_moves(hedged, origins, volatility, _BASIS_DAYS)]
    for name in inputs:
        recent = history.input(name)[origins[:, None] - np.arange(_USUAL_DAYS)]
        usual = np.nansum(recent, axis=1) / np.maximum(np.isfinite(recent).sum(axis=1), 1)
        columns += [recent[:, 0], recent[:, 0] - usual]
    return np.column_stack(columns)


def past_moves(
    prices: np.ndarray, origins: np.ndarray, volatility: np.ndarray, days: np.ndarray
) -> np.ndarray:
    """Origin by each of `days`: the log move over that many sessions, in deviations."""
    moves = np.log(prices[origins, None] / prices[origins[:, None] - days])
    return moves / volatility[:, None] / np.sqrt(days)

"""How far each index may move in the next session, by the run's forecasts where it has them."""

from collections.abc import Callable
from functools import cache

import numpy as np
import pandas as pd

from ...data import Market, Source
from ...models import BASELINE, volatility_forecast
from ...models.volatility import closure_scale
from ..accounting.adverse_move import AdverseMoves
from ..accounting.instruments import Instruments
from ..forecasting.intervals import LEVELS, conformal_multipliers


def adverse_moves(
    stated_by: Callable[[str, str], pd.Series], instruments: Instruments, model: str
) -> AdverseMoves:
    """On each day they take the interval of `model`, the random walk's, or past volatility.

    A stated interval counts tomorrow's weekend or holiday, which is taken out again.
    """
    market = instruments.market

    @cache
    def reach(index: str) -> np.ndarray:
        days, sizes = pd.DatetimeIndex(market.days), _from_prices(market, index)
        closures = closure_scale(market, np.array([1]))[:, 0]
        for name in (BASELINE, model):
            stated = stated_by(name, index).reindex(days).to_numpy(float)
            sizes = np.where(np.isfinite(stated) & (stated > 0), stated / closures, sizes)
        return sizes

    return AdverseMoves(instruments, reach)


def _from_prices(market: Market, index: str) -> np.ndarray:
    """The random walk's interval. It leaves out the options, which nobody has checked."""
    closes, one_day = market.spot(index)["close"], np.array([1])
    deviations = volatility_forecast(market.only([Source("spot", index)]), index, one_day)
    moves = np.abs(np.diff(np.log(closes), append=np.nan))[:, None]
    return (conformal_multipliers(moves / deviations, one_day)[LEVELS.index(95)] * deviations)[:, 0]

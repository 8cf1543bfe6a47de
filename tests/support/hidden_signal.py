"""The most that anyone could make of the synthetic market's planted signal."""

import numpy as np
import pandas as pd

from basisline.data.exchange.calendar import shanghai_calendar
from basisline.data.market.synthetic import _OVERNIGHT_SHARE, _paths


def best_forecasts(settings):
    """By origin, the index's expected next close, given the hidden signal and volatility."""
    index_rng = np.random.default_rng(settings.seed).spawn(1)[0]
    paths = _paths(shanghai_calendar().between(settings.start, settings.end), settings, index_rng)
    strength = np.sqrt(settings.predictability * (1 - _OVERNIGHT_SHARE))
    move = strength * paths.volatility * paths.signal
    return pd.Series(paths.close * (1 + move), pd.DatetimeIndex(paths.days))

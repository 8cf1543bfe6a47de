"""80% and 95% intervals from the errors that have matured."""

import numpy as np
import pandas as pd

from ..data import trailing_volatility

_LEVELS = (80, 95)
_ERRORS_KEPT, _ERRORS_NEEDED = 500, 60


def intervals(
    forecast: np.ndarray, actual: np.ndarray, bars: np.ndarray, horizon: int
) -> dict[str, np.ndarray]:
    """Daily bounds, from quantiles of past log errors in units of their day's volatility."""
    prices = bars["last"] * (bars["factor"] if "factor" in (bars.dtype.names or ()) else 1)
    volatility = trailing_volatility(prices)
    matured = pd.Series(np.abs(np.log(actual / forecast)) / volatility).shift(horizon)
    bounds = {}
    for level in _LEVELS:
        scores = matured.rolling(_ERRORS_KEPT, _ERRORS_NEEDED).quantile(level / 100, "higher")
        reach = np.exp(scores.to_numpy() * volatility)
        bounds |= {f"lo{level}": forecast / reach, f"hi{level}": forecast * reach}
    return bounds

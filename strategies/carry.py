"""What it costs to be short a future against its index."""

import numpy as np

from ..data import Market, expected_dividends, years_between


def run_off(history: Market, index: str, contracts: np.ndarray) -> np.ndarray:
    """Each of today's `contracts`' log gain on the index, if its basis goes to zero."""
    return np.log(history.spot(index)["close"][-1] / contracts["close"])


def yearly_carry(history: Market, index: str, gains: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """What a short loses a year against the index with dividends, given log `gains` by `ends`."""
    return (gains - expected_dividends(history, index, ends)) / years_between(history.today, ends)

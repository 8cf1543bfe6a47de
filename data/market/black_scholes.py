"""The Black-Scholes price of a European call."""

import numpy as np
import scipy

Number = float | np.ndarray


def call_price(
    spot: Number, strike: Number, years: Number, rate: Number, payout: Number, volatility: Number
) -> np.ndarray:
    """`rate`, `payout` (the dividend yield) and `volatility` are fractions a year."""
    deviation = volatility * np.sqrt(years)
    forward = spot * np.exp((rate - payout) * years)
    d1 = np.log(forward / strike) / deviation + deviation / 2
    return np.exp(-rate * years) * (
        forward * scipy.special.ndtr(d1) - strike * scipy.special.ndtr(d1 - deviation)
    )

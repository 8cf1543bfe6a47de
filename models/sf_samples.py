"""The SF-Transformer's inputs and labels. Training and forecasting build them with one code."""

from dataclasses import dataclass

import numpy as np

from ..data import VOLATILITY_DAYS, Market, trailing_volatility, years_between
from .forecaster import Target
from .parity import carry_rate, next_expiry, parity_path

INPUTS, CALENDAR_INPUTS, OUTPUTS = 4, 6, 2


@dataclass(frozen=True)
class Samples:
    """One row an origin. The two outputs are the index, and the main contract over the index."""

    inputs: np.ndarray
    """Step by input: the log index, the main contract's log gap to parity, r and q.

    They carry the same information as the paper's log F, log S, r and q. The index is measured
    from its last close, in units of volatility, so that all years look alike.
    """
    calendar: np.ndarray
    """Step by calendar input, for the past steps and then the future ones."""
    parity: np.ndarray
    """Subject by future step: the path that the network departs from."""
    scale: np.ndarray
    """Each output's trailing daily volatility."""

    def complete(self) -> np.ndarray:
        arrays = (self.inputs, self.parity, self.scale)
        return np.all([np.isfinite(a).reshape(len(a), -1).all(axis=1) for a in arrays], axis=0)

    def path(self, outputs: np.ndarray) -> np.ndarray:
        """Daily outputs (origin by step by output) as each subject's log change so far."""
        departures = (outputs * self.scale[:, None]).cumsum(axis=1).cumsum(axis=2)
        return self.parity + departures.transpose(0, 2, 1)

    def outputs(self, path: np.ndarray) -> np.ndarray:
        """The inverse of `path`."""
        departures = (path - self.parity).transpose(0, 2, 1)
        daily = np.diff(np.diff(departures, axis=1, prepend=0), axis=2, prepend=0)
        return daily / self.scale[:, None]


def lookback_for(past_steps: int) -> int:
    return max(past_steps, VOLATILITY_DAYS + 1)


def build_samples(
    history: Market, target: Target, origins: np.ndarray, past_steps: int, future_steps: int
) -> Samples:
    """`origins` are positions in `history.days`, with `past_steps` sessions up to each."""
    spot, main = (history.rows(source) for source in target.prices)
    index, ratio = spot["last"], main["last"] / spot["last"]
    gap = np.log(ratio) - carry_rate(history, target) * years_between(history.days, main["expiry"])
    daily = np.stack([np.log(index), gap, history.rate(), history.dividend_yield(target.spot)], 1)
    scale = np.stack([trailing_volatility(index), trailing_volatility(ratio)], axis=1)[origins]

    steps = origins[:, None] + np.arange(1 - past_steps, future_steps + 1)
    inputs = daily[steps[:, :past_steps]]
    inputs[..., 0] = (inputs[..., 0] - inputs[:, -1:, 0]) / scale[:, :1]
    days = history.calendar.shift(history.days[0], np.arange(len(history.days) + future_steps))
    parity = parity_path(history, target, origins, future_steps)
    return Samples(inputs, _calendar_inputs(history, days)[steps], parity, scale)


def outcome_paths(history: Market, target: Target, origins: np.ndarray, steps: int) -> np.ndarray:
    """What followed each origin, as `Samples.path` gives it."""
    prices = np.log([history.rows(source)["last"] for source in target.prices])
    later = prices[:, origins[:, None] + np.arange(1, steps + 1)]
    return (later - prices[:, origins, None]).transpose(1, 0, 2)


def _calendar_inputs(history: Market, days: np.ndarray) -> np.ndarray:
    season = 2 * np.pi * years_between(days.astype("datetime64[Y]").astype(days.dtype), days)
    weekday = (days.astype(int) + 3) % 7
    monthday = (days - days.astype("datetime64[M]")).astype(int)
    closed_before = (days - history.calendar.shift(days, -1)).astype(int) - 1
    to_expiry = (next_expiry(history, days) - days).astype(int)
    columns = [np.sin(season), np.cos(season), weekday / 2 - 1, monthday / 15 - 1]
    return np.stack([*columns, np.log1p(closed_before), to_expiry / 15 - 1], axis=1)

"""The days ahead, cut into a few spans that the model forecasts one figure for."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...data import Calendar
from ..volatility import session_variances

_ENDS = (1, 5, 21, 63)


@dataclass(frozen=True)
class Spans:
    """Tomorrow, then the rest of a week, of a month and of a quarter, up to the last horizon.

    Nine horizons would mostly repeat each other. Spans share no day, so each is validated alone.
    """

    horizons: tuple[int, ...]

    @cached_property
    def ends(self) -> np.ndarray:
        last = max(self.horizons)
        return np.array([*(end for end in _ENDS if end < last), last])

    @cached_property
    def lengths(self) -> np.ndarray:
        return np.diff(self.ends, prepend=0)

    @cached_property
    def starts(self) -> np.ndarray:
        return self.ends - self.lengths

    @cached_property
    def shares(self) -> np.ndarray:
        """Span by horizon: how much of the span lies within the horizon."""
        return self._shares(np.ones(self.ends[-1]))

    def variance_shares(self, calendar: Calendar, day: np.datetime64) -> np.ndarray:
        """As `shares`, where a session that follows a closure counts for more."""
        days = calendar.shift(day, np.arange(self.ends[-1] + 1))
        return self._shares(session_variances(days))

    def sums(self, daily: np.ndarray) -> np.ndarray:
        """For each day, the sum over each span after it, as a last axis. NaN past the last day."""
        later = np.concatenate([daily[1:], np.full((self.ends[-1], *daily.shape[1:]), np.nan)])
        windows = np.lib.stride_tricks.sliding_window_view(later, self.ends[-1], axis=0)
        return np.add.reduceat(windows, self.starts, axis=-1)

    def closures(self, calendar: Calendar, days: np.ndarray) -> np.ndarray:
        """Day by span by two: its weekends beyond the usual, and its holidays, for each session."""
        ahead = calendar.shift(days[:, None], np.arange(self.ends[-1] + 1))
        gaps = np.diff(ahead).astype(float)
        daily = np.stack([(gaps == 3) - 0.2, np.log(gaps) * (gaps > 3)], axis=-1)
        return np.add.reduceat(daily, self.starts, axis=1) / self.lengths[:, None]

    def _shares(self, weights: np.ndarray) -> np.ndarray:
        clock = np.append(0, weights.cumsum())
        start, end = clock[self.starts, None], clock[self.ends, None]
        return np.clip((clock[list(self.horizons)] - start) / (end - start), 0, 1)

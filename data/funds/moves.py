"""Which moves in a fund's values cannot be true, and which look like payouts or splits."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

# Sizes are log changes. A move over several sessions is divided by the root of their number.
_IMPOSSIBLE = np.log(1.8)
_IMPOSSIBLE_IF_LAST = np.log(1.25)
_BEYOND_LIMITS = 0.125
_LEAST_SPIKE = 0.02
MATERIAL = 0.005
_NEAR = 20
_FEWEST_MOVES = 4


@dataclass(frozen=True)
class NavMoves:
    """The changes of a series, without the days on which it stood still."""

    log_returns: pd.Series
    sessions: pd.Series

    @classmethod
    def of(cls, values: pd.Series, sessions: pd.Series) -> Self:
        log_returns, clock = pd.Series(np.log(values)).diff().fillna(1), sessions.cumsum()
        log_returns = log_returns[log_returns.abs() > 1e-12]
        return cls(log_returns.iloc[1:], clock[log_returns.index].diff().iloc[1:].clip(lower=1))

    @property
    def daily(self) -> pd.Series:
        return self.log_returns / self.sessions**0.5

    @property
    def deviation(self) -> float:
        """A day's, from the median, so that a few wild values do not move it."""
        return (
            1.48 * self.daily.abs().median() if len(self.log_returns) >= _FEWEST_MOVES else np.inf
        )

    def beyond(self, deviations: float) -> pd.Series:
        return self.daily.abs() > deviations * self.deviation

    def impossible(self) -> pd.Series:
        return self.log_returns.abs() > _IMPOSSIBLE * (self.sessions**0.5).clip(upper=2)

    def unlikely(self) -> pd.Series:
        """Past the exchanges' daily limits, and far past the series' usual moves."""
        return (self.daily.abs() > _BEYOND_LIMITS) & self.beyond(8)

    def spikes(self) -> pd.Series:
        """Moves that dwarf those around them, and that the next undoes. The last has no next."""
        size = self.log_returns.abs()
        before = size.shift().rolling(_NEAR, 1).max()
        after = size[::-1].shift(2).rolling(_NEAR, 1).max()[::-1]
        around = np.fmax(before, after)
        undone = (self.log_returns + self.log_returns.shift(-1)).abs() < size / 3
        # A week's crash and the next week's recovery are commoner than a day's.
        stands_out = (size > np.where(self.sessions > 1, 5, 2.5) * around) | self.unlikely()
        found = undone & stands_out & (size > _LEAST_SPIKE) & (len(size) > _FEWEST_MOVES)
        last = (self.daily.abs() > _IMPOSSIBLE_IF_LAST) & self.beyond(8)
        return found | (last & (size.index == size.index.max()))

    def like_payouts(self) -> pd.Series:
        """Falls that dwarf the rises around them. A crash has large rises near it."""
        fall = -self.daily
        rise = self.daily.rolling(2 * _NEAR + 1, 1, center=True).max()
        alone = (fall > 4 * rise) & self.beyond(4) & (-self.log_returns > MATERIAL)
        return alone | self.like_splits()

    def like_payouts_so_far(self) -> pd.Series:
        """The same, by the moves before each one alone."""
        fall, rise = -self.daily, self.daily.rolling(_NEAR + 1, 1).max()
        usual = 1.48 * self.daily.abs().expanding(_FEWEST_MOVES).median()
        alone = (fall > 4 * rise) & (fall > 4 * usual) & (-self.log_returns > MATERIAL)
        return alone | (fall > self.daily.cummax().clip(lower=_BEYOND_LIMITS))

    def like_splits(self) -> pd.Series:
        return -self.daily > max(_BEYOND_LIMITS, self.daily.max())

"""A universe as samples: one for each member with a price on each day."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from ...data import Market
from .features import TOKENS, ShareFeatures, bounded
from .ranker import forward_returns

PLAIN_DAYS = 5
"""The recent days whose tokens are also ordinary inputs."""
_LABEL_LIMIT = 4
# So few that their arrays stay in the processor's cache.
_SYMBOLS_AT_ONCE = 32


@dataclass(frozen=True)
class RankingSamples:
    """In order of day, then of symbol. Both are positions in the history."""

    day: np.ndarray
    symbol: np.ndarray
    ranks: np.ndarray
    """Sample by characteristic."""
    state: np.ndarray
    """Day by what all members share."""
    tokens: np.ndarray
    """Day by symbol by token."""

    @classmethod
    def of(
        cls,
        history: Market,
        spot: str,
        state: Sequence[np.ndarray],
        extra: Iterable[np.ndarray] = (),
        first: int = 0,
    ) -> "RankingSamples":
        """From the day at the position `first`. `extra` are more characteristics, day by symbol."""
        from .ranks import centred_ranks

        bars = history.universe()
        scored = (bars["member"] & np.isfinite(bars["close"]))[first:]
        day, symbol = np.nonzero(scored)
        day += first
        index, extra = history.spot(spot)["last"], [*extra]
        ranks, tokens = np.empty(0), np.empty((*bars.shape, len(TOKENS)), np.float32)
        for start in range(0, bars.shape[1], _SYMBOLS_AT_ONCE):
            block = np.s_[:, start : start + _SYMBOLS_AT_ONCE]
            features = ShareFeatures(bars[block], index)
            rows = np.flatnonzero((symbol >= start) & (symbol < start + _SYMBOLS_AT_ONCE))
            cells = day[rows] * features.last.shape[1] + symbol[rows] - start
            wide = chain(features.characteristics(), (values[block] for values in extra))
            columns = np.array([values.take(cells) for values in wide], np.float32)
            if not start:
                ranks = np.empty((len(day), len(columns)), np.float32)
            ranks[rows], tokens[block] = columns.T, features.tokens()
        for members in np.split(ranks, np.flatnonzero(np.diff(day)) + 1):
            members[:] = centred_ranks(members.T).T
        shared = bounded(np.column_stack(state)).astype(np.float32)
        return cls(day, symbol, ranks, shared, tokens)

    def recent(self, rows: np.ndarray, days: int) -> np.ndarray:
        """The tokens of those samples' last `days`, the latest first: row by day by token."""
        _, symbols, width = self.tokens.shape
        earlier = np.maximum(self.day[rows][..., None] - np.arange(days), 0)
        cells = earlier * symbols + self.symbol[rows][..., None]
        return self.tokens.reshape(-1, width).take(cells, axis=0)

    def inputs(self, rows: np.ndarray) -> np.ndarray:
        """Row by feature: the ranks, the market's state and the last days' tokens."""
        plain = self.recent(rows, PLAIN_DAYS).reshape(
            *rows.shape, PLAIN_DAYS * self.tokens.shape[2]
        )
        parts = self.ranks.take(rows, axis=0), self.state.take(self.day[rows], axis=0), plain
        return np.concatenate(parts, axis=-1)

    def labels(self, history: Market, weights: dict[int, float]) -> tuple[np.ndarray, float]:
        """Each sample's standardised returns, weighted by horizon; NaN if one is not known yet.

        Also the usual deviation of a day's returns across the members, which is a label's unit.
        """
        labels, unit = np.zeros(len(self.day)), 0.0
        for horizon, weight in weights.items():
            returns = forward_returns(history, horizon)[self.day, self.symbol].astype(float)
            excess = returns - self._daily_mean(returns)
            deviation = np.sqrt(self._daily_mean(excess**2))
            labels += weight * (excess / deviation).clip(-_LABEL_LIMIT, _LABEL_LIMIT)
            if (known := deviation[np.isfinite(deviation)]).size:
                unit += weight * np.median(known) / np.sqrt(horizon)
        return labels.astype(np.float32), unit

    def _daily_mean(self, values: np.ndarray) -> np.ndarray:
        known = np.isfinite(values)
        sums, counts = (np.bincount(self.day, w) for w in (np.where(known, values, 0), known))
        return (sums / counts)[self.day]

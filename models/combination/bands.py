"""Combination method, stage 2: modes grouped by entropy into three bands (equation 6)."""

from dataclasses import dataclass
from itertools import combinations, pairwise

import numpy as np

from ..emd.decomposition import Backend, ceemdan

BANDS = ("high", "medium", "low")
HIGH, MEDIUM, LOW = range(len(BANDS))


@dataclass(frozen=True)
class Banding:
    """Splits trailing windows of `window` values."""

    window: int
    trials: int
    noise: float
    backend: Backend
    seed: int = 0

    def edge(self, values: np.ndarray) -> np.ndarray:
        """Each band's newest value, in the window that ends `values`. NaN if that has a gap."""
        window = values[-self.window :]
        if len(window) < self.window or np.isnan(window).any():
            return np.full(len(BANDS), np.nan)
        return self.split(window)[:, -1]

    def split(self, signal: np.ndarray) -> np.ndarray:
        """Band by time. The bands add up to `signal`, and the low one holds its trend."""
        modes, _, members = self.analyse(signal)
        return np.array([modes[members == band].sum(axis=0) for band in range(len(BANDS))])

    def analyse(self, signal: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The modes, their entropies, and the band that each belongs to."""
        from ..emd.entropy import sample_entropy

        modes = ceemdan(signal, self.trials, self.seed, self.noise, self.backend)
        entropies = np.array([sample_entropy(mode) for mode in modes])
        members = cluster(entropies)
        members[-1] = LOW
        return modes, entropies, members


def cluster(entropies: np.ndarray) -> np.ndarray:
    """Each mode's band, by exact k-means: in one dimension the best groups are runs in order."""
    count, order = len(entropies), np.argsort(-entropies, kind="stable")
    members = np.full(count, LOW)
    if count < len(BANDS):
        members[order[:-1]] = HIGH
        return members
    sums = [0.0, *np.cumsum(entropies[order]).tolist()]

    def explained(cuts: tuple[int, ...]) -> float:
        return sum((sums[b] - sums[a]) ** 2 / (b - a) for a, b in pairwise((0, *cuts, count)))

    first, second = max(combinations(range(1, count), 2), key=explained)
    members[order[:first]], members[order[first:second]] = HIGH, MEDIUM
    return members

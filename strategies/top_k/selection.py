"""Which members to drop and which to add, one at a time, within the limits on exposure."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

# Stands for the missing half of a swap, with a score and exposures of zero.
_NOBODY = -1


class Selection(NamedTuple):
    """Columns of the universe, in the order in which they were chosen."""

    dropped: list[int]
    added: list[int]


class Selector(NamedTuple):
    """For one side of a portfolio on one evening."""

    scores: np.ndarray
    """By symbol. Higher is better."""
    exposures: np.ndarray
    """Symbol by factor."""
    limits: np.ndarray
    """By factor, on the size of the mean exposure."""
    size: int
    """How many symbols to hold."""
    swaps: int
    """The most to drop."""

    def select(
        self,
        held: Sequence[int],
        droppable: Sequence[int],
        candidates: Sequence[int],
        can_add: Callable[[int], bool],
    ) -> Selection:
        """Brings the count to `size`, and then swaps while that pays.

        Each step is the one that gains the most score, of those that leave the least breach of
        the limits. A swap is made only if it gains score or lessens a breach.
        """
        scores = np.append(self.scores, 0)
        exposures = np.vstack([self.exposures, np.zeros(len(self.limits))])
        leavers, joiners = np.array(droppable, int), np.array(candidates, int)
        chosen, nobody = Selection([], []), np.array([_NOBODY])
        count, total = len(held), exposures[[*held]].sum(axis=0)
        while count < self.size or len(chosen.dropped) < self.swaps:
            outs = leavers if count >= self.size else nobody
            ins = joiners if count <= self.size else nobody
            if not (len(outs) and len(ins)):
                break
            gains, least, now = scores[ins] - scores[outs][:, None], 0, 0
            if len(self.limits):
                breaches = self._breach((total - exposures[outs])[:, None] + exposures[ins])
                least, now = breaches.min(), self._breach(total)
                gains[breaches != least] = -np.inf
            row, column = divmod(int(gains.argmax()), len(ins))
            if count == self.size and (least, -gains[row, column]) >= (now, 0):
                break
            out, new = int(outs[row]), int(ins[column])
            if new != _NOBODY:
                joiners = joiners[joiners != new]
                if not can_add(new):
                    continue
                chosen.added.append(new)
            if out != _NOBODY:
                leavers = leavers[leavers != out]
                chosen.dropped.append(out)
            count += (new != _NOBODY) - (out != _NOBODY)
            total = total + exposures[new] - exposures[out]
        return chosen

    def _breach(self, totals: np.ndarray) -> np.ndarray:
        """By how much the factors' totals exceed their limits, summed along the last axis."""
        return np.maximum(np.abs(totals) - self.size * self.limits, 0).sum(axis=-1)

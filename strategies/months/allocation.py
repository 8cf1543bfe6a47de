"""Spreads a position over the listed months: cheapest first, within what each can carry."""

import math
from collections.abc import Sequence
from typing import NamedTuple

# New lots stop short of the limit, so that a small fall in volume forces no trade.
_HEADROOM = 0.8
# Nor does a small rise: a month draws lots from dearer ones once it has room for this share.
SMALLEST_MOVE = 0.1


class Month(NamedTuple):
    """One contract as a place for a position. Lots are counted without sign."""

    contract: str
    cost: float
    """Lower is better. Only the order matters, and the gaps against the switching cost."""
    held: int
    capacity: float
    keep: int | None = None
    """If it is being left, or is about to be, the lots that stay for another day."""
    limit: float = math.inf
    """The position limit."""

    @property
    def most(self) -> float:
        return min(self.capacity, self.limit) if self.keep is None else self.keep

    @property
    def comfortable(self) -> float:
        """The size that new lots may take it to."""
        return min(_HEADROOM * self.capacity, self.limit) if self.keep is None else self.keep

    @property
    def staying(self) -> float:
        """How many of the lots that are held may stay."""
        return max(self.held, 0) if self.held <= self.most else self.comfortable


def allocate(lots: int, months: Sequence[Month], switching_cost: float) -> dict[str, int]:
    """Lots for each contract. They add up to less than `lots` only if capacity runs out.

    Lots already held move only to a month that is cheaper by more than `switching_cost`.
    """
    places: list[tuple[int, float, str, float]] = []
    for month in months:
        if month.keep is not None:
            places.append((0, month.cost, month.contract, month.keep))
            continue
        contract, cost = month.contract, month.cost
        staying, comfortable = month.staying, month.comfortable
        worth_moving = comfortable - staying >= SMALLEST_MOVE * lots
        places += [
            (1, cost - switching_cost, contract, staying),
            (1 if worth_moving else 2, cost, contract, comfortable),
            (3, cost, contract, month.most),
        ]
    allocation = dict.fromkeys((month.contract for month in months), 0)
    for _, _, contract, limit in sorted(places):
        if not lots:
            break
        taken = int(max(min(lots, limit - allocation[contract]), 0))
        allocation[contract] += taken
        lots -= taken
    return allocation

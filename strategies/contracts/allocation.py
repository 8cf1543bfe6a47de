"""Spreads a position over the listed contracts: cheapest first, within what each can carry."""

import math
from collections.abc import Sequence
from typing import NamedTuple

# New lots stop short of the limit, so that a small fall in volume forces no trade.
_HEADROOM = 0.8
# Nor does a small rise: a contract draws lots from costlier ones once it can take this share.
MIN_SWITCH_SHARE = 0.1


class Candidate(NamedTuple):
    """One contract that can take part of a position. Lots are counted without sign."""

    code: str
    cost: float
    """Lower is better. Only the order matters, and the gaps against the switching cost."""
    held: int
    capacity: float
    keep: int | None = None
    """If it is being left, or is about to be, the lots that stay for another day."""
    limit: float = math.inf
    """The position limit."""

    @property
    def hard_limit(self) -> float:
        return min(self.capacity, self.limit) if self.keep is None else self.keep

    @property
    def soft_limit(self) -> float:
        """The size that new lots may take it to."""
        return min(_HEADROOM * self.capacity, self.limit) if self.keep is None else self.keep

    @property
    def retained(self) -> float:
        """How many of the lots that are held may stay."""
        return max(self.held, 0) if self.held <= self.hard_limit else self.soft_limit


def allocate(lots: int, contracts: Sequence[Candidate], switching_cost: float) -> dict[str, int]:
    """Lots for each contract. They add up to less than `lots` only if capacity runs out.

    Lots already held move only to a contract that is cheaper by more than `switching_cost`.
    """
    # Each tier is filled before the next: (tier, cost, contract, the size that it fills it to).
    steps: list[tuple[int, float, str, float]] = []
    for contract in contracts:
        if contract.keep is not None:
            steps.append((0, contract.cost, contract.code, contract.keep))
            continue
        worth_moving = contract.soft_limit - contract.retained >= MIN_SWITCH_SHARE * lots
        steps += [
            (1, contract.cost - switching_cost, contract.code, contract.retained),
            (1 if worth_moving else 2, contract.cost, contract.code, contract.soft_limit),
            (3, contract.cost, contract.code, contract.hard_limit),
        ]
    allocation = {contract.code: 0 for contract in contracts}
    for _, _, code, limit in sorted(steps):
        if not lots:
            break
        taken = int(max(min(lots, limit - allocation[code]), 0))
        allocation[code] += taken
        lots -= taken
    return allocation

"""How large each position is: near an equal weight, with as few trades as that allows."""

from collections.abc import Iterable, Mapping

# New positions lean this far from an equal weight, to bring the total back with no extra trade.
_LEAN = 0.25


def entry_value(gap: float, entries: int, equal: float) -> float:
    """For each of so many new positions, when the rest fall short of their total by `gap`."""
    return min(max(gap / max(entries, 1), (1 - _LEAN) * equal), (1 + _LEAN) * equal)


def rebalancing(
    values: Mapping[int, float], tradable: Iterable[int], gap: float, equal: float
) -> dict[int, float]:
    """Changes of value that add up to at most `gap`, none of which passes the `equal` weight.

    The smallest positions are raised first, or the largest cut. Values are without sign.
    """
    side, changes = 1 if gap > 0 else -1, {}
    for column in sorted(tradable, key=lambda column: side * values[column]):
        if (size := min(side * (equal - values[column]), side * gap)) <= 0:
            break
        changes[column] = side * size
        gap -= side * size
    return changes

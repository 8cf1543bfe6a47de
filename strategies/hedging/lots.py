"""From exact sizes to whole lots, with no trade that is too small to matter.

Lots are by product or by contract, and `values` has the worth of one lot of each.
"""

import math
from collections.abc import Mapping

Lots = Mapping[str, float]


def whole_lots(lots: Lots, values: Lots) -> dict[str, int]:
    """Each is rounded up or down, so that the total is within half a lot of the exact one."""
    whole = {code: math.floor(round(size, 6)) for code, size in lots.items()}
    parts = {code: round(size - whole[code], 6) for code, size in lots.items()}
    lacking = sum(part * values[code] for code, part in parts.items())
    for code in sorted(parts, key=lambda code: -parts[code]):
        if parts[code] and lacking > values[code] / 2:
            whole[code] += 1
            lacking -= values[code]
    return whole


def is_off(lots: Lots, held: Lots, values: Lots, band: float, part_band: float) -> bool:
    """Whether `held` is further from `lots` than these values, in all or in one part.

    A gap that rounding alone could make does not count.
    """
    gaps = {code: (size - held.get(code, 0)) * values[code] for code, size in lots.items()}
    largest = max((values[code] for code, gap in gaps.items() if gap), default=0)
    in_all = abs(sum(gaps.values())) > max(band, largest / 2)
    return in_all or any(abs(gap) > max(part_band, values[code]) for code, gap in gaps.items())

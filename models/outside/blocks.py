"""Makes many days' forecasts in one call, each with the bits that it would have had alone."""

from collections.abc import Callable, Sequence

import numpy as np

from ...data import Market


def session_numbers(histories: Sequence[Market]) -> np.ndarray:
    """Each one's last day, as its position in the calendar."""
    return np.array(
        [history.calendar.sessions.searchsorted(history.today) for history in histories]
    )


def in_blocks(
    forecast: Callable[[np.ndarray], np.ndarray], rows: np.ndarray, sessions: np.ndarray, size: int
) -> np.ndarray:
    """`forecast` of `rows`, whose `sessions` rise. It must work out each row from that row alone.

    Rounding can depend on a block's size and on a row's place in it. So every block has `size`
    rows, and a row's place is set by its session.
    """
    blocks, places = np.divmod(sessions, size)
    results = []
    for in_block in (blocks == block for block in np.unique(blocks)):
        block = np.ones((size, *rows.shape[1:]))
        block[places[in_block]] = rows[in_block]
        results.append(forecast(block)[places[in_block]])
    return np.concatenate(results)

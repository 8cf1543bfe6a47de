"""Cache keys for a stage's days, each a hash of all that the stage sees on that day."""

import hashlib

import numpy as np

from ...data import Market
from ...data.market.market import CALENDAR_REACH
from .tasks import Days, span

_BYTES = 16


class DayKeys:
    """Each day's rows are hashed once, and a day's key is made from the hashes in its window."""

    def __init__(self, market: Market, lookback: int | None, days: np.ndarray) -> None:
        self._market = span(market, [days[0], days[-1]], lookback) if len(days) else market
        self._lookback = lookback
        self._hashes = memoryview(_daily_hashes(self._market) if len(days) else b"")

    def under(self, prefix: str, days: np.ndarray) -> Days:
        sessions, keyed = self._market.calendar.sessions, {}
        ahead = sessions.searchsorted(days), sessions.searchsorted(days + CALENDAR_REACH, "right")
        stops = self._market.days.searchsorted(days, "right").tolist()
        for day, stop, today, end in zip(days, stops, *ahead, strict=True):
            start = max(stop - self._lookback, 0) if self._lookback else 0
            key = hashlib.sha256(f"{prefix} {stop - start}".encode())
            key.update(self._hashes[start * _BYTES : stop * _BYTES])
            key.update(sessions[today:end].view(np.uint8).data)
            keyed[key.hexdigest()] = day
        return keyed


def _daily_hashes(market: Market) -> bytes:
    """A row that is dated between two sessions goes with the later one."""
    hashes = [hashlib.sha256(str(day).encode()) for day in market.days.astype(int).tolist()]
    for source, series in sorted(market.series.items()):
        if not series.rows.size:
            continue
        name = repr((source, series.layout)).encode()
        parts = [np.ascontiguousarray(part) for part in (series.dates, series.rows)]
        rows = np.hstack([part.view(np.uint8).reshape(len(part), -1) for part in parts])
        content, start = rows.reshape(-1).data, 0
        stops = series.dates.searchsorted(market.days, "right") * rows.shape[1]
        for daily, stop in zip(hashes, stops.tolist(), strict=True):
            if stop > start:
                daily.update(name)
                daily.update(content[start:stop])
            start = stop
    return b"".join(daily.digest()[:_BYTES] for daily in hashes)

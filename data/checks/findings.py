"""What a check of the store reports, and how runs of days are written."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from ..exchange.calendar import Calendar
from ..text import some

Level = Literal["fault", "note"]


class Finding(NamedTuple):
    """A `fault` is data that is wrong or missing. A `note` is a limit that is worth knowing."""

    level: Level
    kind: str
    table: str
    series: str
    rows: int
    what: str
    days: list[str]
    """Single days and runs of sessions, such as `2015-04-16 to 2018-12-28`."""
    stops: bool = False
    """Whether it cannot be true, so that commands which read the series stop."""

    def __str__(self) -> str:
        series = f"{self.table} {self.series}".strip()
        return f"{series}: {self.what}" + (f" ({self.rows:,}): {some(self.days)}" * bool(self.days))


@dataclass(frozen=True)
class CheckedSeries:
    """One series' rows on sessions, in date order."""

    table: str
    name: str
    rows: pd.DataFrame
    calendar: Calendar

    def flag(
        self, kind: str, bad: pd.Series, what: str, level: Level = "fault"
    ) -> Iterator[Finding]:
        """A finding if any of the rows is `bad`. It names their contracts, if they are few."""
        found = self.rows[bad]
        if "contract" in found and 0 < found["contract"].nunique() <= 3:
            what += f", in {', '.join(found['contract'].unique())}"
        return self.flag_days(kind, found["date"].to_numpy("datetime64[D]"), what, level)

    def flag_days(
        self, kind: str, dates: np.ndarray, what: str, level: Level = "fault"
    ) -> Iterator[Finding]:
        if len(dates):
            yield Finding(level, kind, self.table, self.name, len(dates), what, self._runs(dates))

    def _runs(self, dates: np.ndarray) -> list[str]:
        days = np.unique(dates)
        breaks = np.flatnonzero(np.diff(self.calendar.sessions.searchsorted(days)) > 1) + 1
        runs = np.split(days, breaks)
        return [f"{run[0]} to {run[-1]}" if len(run) > 1 else str(run[0]) for run in runs]

"""A fund's file or an account's sheet once it is read: numbers by date, in columns by role."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

import pandas as pd

from ...wording import Message
from .roles import EVENTS

Unit = Literal["value", "fraction", "percent"]


@dataclass(frozen=True)
class NavTable:
    """`rows` has a row for each date and a column for each role that the file has.

    `roles.py` defines the roles, such as `unit` for the NAV of one unit and `cash` for a
    distribution. There are two more. `total` is an account's worth, and `number` is a column of no
    known role, which may hold values or returns.
    """

    source: str
    """The file, as messages name it."""
    rows: pd.DataFrame
    headings: dict[str, str]
    """By role, the file's heading."""
    lines: pd.Series | None = None
    """By date, the line of the file. None for a Series."""
    in_percent: Collection[str] = ()
    """The roles whose numbers have percent signs."""
    symbol: str | None = None
    """The code of the series, if the file gives one."""

    def headings_of(self, role: str) -> list[str]:
        """Distributions and splits, the `events`, may be listed in several columns."""
        roles = EVENTS if role == "events" else (role,)
        return [*dict.fromkeys(self.headings[name] for name in roles if name in self.headings)]

    def place(self, day: Any) -> Message:
        """Where a date's row is, for a message."""
        if self.lines is None:
            return Message.of("funds.place", file=self.source, day=day)
        return Message.of("funds.line", file=self.source, line=self.lines[day], day=day)

    def only(self, role: str, values: pd.Series, heading: str) -> Self:
        """With these values, which were worked out from its columns, in their place."""
        return replace(self, rows=values.to_frame(role), headings={role: heading}, in_percent=())

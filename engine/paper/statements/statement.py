"""A futures broker's statement of a day or a month, whatever file it came in."""

import datetime as dt
import math
from collections import defaultdict
from typing import Literal, NamedTuple

from pydantic import BaseModel, ConfigDict

from ....wording import Message

_SHORTEST_NUMBER = 6


class BrokerTrade(NamedTuple):
    date: dt.date
    contract: str
    lots: int
    """Negative for a sale."""
    price: float
    fee: float


class Movement(NamedTuple):
    """Cash that came in, or went out if negative, apart from the trades and their fees."""

    date: dt.date
    kind: Literal["transfer", "fee", "interest"]
    amount: float


class Statement(BaseModel):
    """Journals keep it as JSON, so a new field needs a default."""

    model_config = ConfigDict(frozen=True)

    file: str
    client: str
    first: dt.date
    last: dt.date
    opening: float | None
    """The equity at the start. One that is marked by trade does not give it."""
    equity: float
    margin: float | None
    trades: tuple[BrokerTrade, ...]
    movements: tuple[Movement, ...]
    positions: dict[str, int]
    """Long less short, by contract."""
    settles: dict[str, float]

    @property
    def period(self) -> tuple[dt.date, dt.date]:
        return self.first, self.last

    @property
    def when(self) -> Message:
        code = "book.day" if self.first == self.last else "book.period"
        return Message.of(code, first=self.first, last=self.last)

    def total(self, kind: str) -> float:
        return round(math.fsum(m.amount for m in self.movements if m.kind == kind), 2)

    def agrees_with(self, other: "Statement") -> bool:
        """Whether they say the same, though one may list trades that the other adds up."""
        return self.is_of_client(other.client) and self._substance() == other._substance()

    def is_of_client(self, client: str) -> bool:
        """A spreadsheet drops leading zeros, and some put the broker's number first."""
        short, long = sorted((number.lstrip("0") for number in (self.client, client)), key=len)
        return short in ("", long) or (len(short) >= _SHORTEST_NUMBER and long.endswith(short))

    def _substance(self) -> tuple:
        sums: dict[tuple, float] = defaultdict(float)
        for date, contract, lots, price, fee in self.trades:
            sums[date, contract, lots > 0, "lots"] += lots
            sums[date, contract, lots > 0, "points"] += lots * price
            sums[date, "fee"] -= fee
        for date, kind, amount in self.movements:
            sums[date, kind] += amount
        figures = {key: round(value, 2) for key, value in sums.items() if round(value, 2)}
        return self.period, self.equity, self.margin, self.positions, figures

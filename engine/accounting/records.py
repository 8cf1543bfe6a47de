"""The rows that a backtest writes, which become the run folder's tables."""

import datetime as dt
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, Literal, NamedTuple, get_args

import numpy as np
import pandas as pd

from ...wording import Message

Phase = Literal["open", "close", "delivery"]
EventKind = Literal[
    "refused", "partial", "lapsed", "margin call", "forced", "data", "fallback", "split"
]


class Fill(NamedTuple):
    date: dt.date
    instrument: str
    phase: Phase
    quantity: int
    price: float
    fee: float
    reason: Message


class Event(NamedTuple):
    date: dt.date
    instrument: str
    kind: EventKind
    quantity: int
    reason: Message


class Balance(NamedTuple):
    date: dt.date
    equity: float
    cash: float
    margin: float
    interest: float
    distributions: float
    share_cash: float
    futures_cash: float
    """The two make up `cash`. A real book's is its broker's balance. Otherwise, while futures are
    held, their account has all that can reach it.
    """


class ProfitSplit(NamedTuple):
    """One day's change in equity, by cause. Costs are negative."""

    date: dt.date
    holding: float = 0
    index_move: float = 0
    basis: float = 0
    fees: float = 0
    slippage: float = 0
    interest: float = 0
    distributions: float = 0


class Exposure(NamedTuple):
    date: dt.date
    holding_value: float
    futures_value: float
    limit_move_cash: float
    """The loss, and the rise in margin, if the futures moved against it by the limit tomorrow."""
    cash_needed: float
    """What the futures' margin and losses stay under until a top-up could arrive, at 99%."""
    cash_overrun: float
    """What the futures of two nights ago took beyond that night's `cash_needed`.

    Above 0, the figure was breached. NaN if there were no futures.
    """


class PositionRow(NamedTuple):
    date: dt.date
    instrument: str
    quantity: int
    price: float


@dataclass
class Records:
    """One strategy's rows. The fields are named as the run folder's files."""

    fills: list[Fill] = field(default_factory=list)
    events: list[Event] = field(default_factory=list)
    equity: list[Balance] = field(default_factory=list)
    profit: list[ProfitSplit] = field(default_factory=list)
    exposure: list[Exposure] = field(default_factory=list)
    positions: list[PositionRow] = field(default_factory=list)


ROW_TYPES: dict[str, type] = {table.name: get_args(table.type)[0] for table in fields(Records)}
_COLUMN_TYPES = {
    dt.date: "datetime64[ms]",
    int: "int64",
    float: "float64",
    bool: "bool",
    bytes: "object",
}


def tables_of(records: Mapping[str, Records]) -> dict[str, pd.DataFrame]:
    """Each kind of row for all strategies, with a `strategy` column first."""
    return {
        table: frame_of(row_type, {k: getattr(r, table) for k, r in records.items()})
        for table, row_type in ROW_TYPES.items()
    }


def frame_of(row_type: type, rows: Mapping[str, Sequence[tuple]]) -> pd.DataFrame:
    """Each strategy's rows of one named tuple. A reason is in English, and a `message` in JSON."""
    cells: list[Any] = [(name, *row) for name, records in rows.items() for row in records]
    if "reason" in (names := ["strategy", *row_type.__annotations__]):
        at = names.index("reason")
        cells = [(*row[:at], str(row[at]), *row[at + 1 :], row[at].to_json()) for row in cells]
    return typed_rows(cells, columns_of(row_type))


def columns_of(row_type: type) -> dict[str, Any]:
    columns = {"strategy": str, **row_type.__annotations__}
    return columns | {"message": str} if "reason" in columns else columns


def typed_rows(rows: Sequence[Sequence[Any]], columns: Mapping[str, Any]) -> pd.DataFrame:
    """A frame with the pandas type for each column's Python one."""
    cells = zip(*rows, strict=True) if rows else [()] * len(columns)
    arrays = {}
    for (name, kind), values in zip(columns.items(), cells, strict=True):
        make: Any = np.array if kind in (int, float, bool, bytes) else pd.array
        arrays[name] = make(values, _COLUMN_TYPES.get(kind, "str"))
    return pd.DataFrame(arrays, copy=False)

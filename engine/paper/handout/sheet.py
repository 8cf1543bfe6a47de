"""The orders that stand for the next session, each with its id."""

import datetime as dt
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from ....data import Message, to_day
from ....data.table_formats import PRICE_DECIMALS, as_json
from ..journal.database import Journal
from ..journal.market import journal_calendar
from .files import spare_of

COLUMNS = [
    *("strategy", "date", "session", "instrument", "side", "effect", "lots", "type", "limit"),
    *("reason", "written_at", "stop_price", "order_id", "exchange", "flag", "price", "amount"),
    "linked",
]
_TRADE = ["strategy", "instrument", "side", "effect", "lots", "type", "stop_price", "price"]
_CONDITIONS = ("events.follows_entry", "events.linked")

Row = Mapping[str, Any]
"""One of `StandingOrders.rows`."""


@dataclass(frozen=True)
class StandingOrders:
    """One evening's orders, for all strategies. There may be none."""

    date: dt.date
    session: dt.date
    orders: pd.DataFrame
    """The sheet's columns."""
    entry: int
    """The journal entry that last changed them."""
    path: Path
    reasons: list[Message]
    """Each order's, to be worded in any language."""
    warnings: list[Message]
    """Orders that the exchange would refuse, and files that are not as they should be."""
    tables: list[Path] = field(default_factory=list)
    """For the user's terminals. Only a command that writes them lists them, or the `brief`."""
    brief: Path | None = None

    def rows(self) -> list[Row]:
        """With None for a blank, and each `reason` as a message."""
        rows = as_json(self.orders, decimals=PRICE_DECIMALS)
        return [row | {"reason": why} for row, why in zip(rows, self.reasons, strict=True)]


def waits(order: Row) -> bool:
    """Whether it hangs on a stop price, or on what becomes of another order."""
    reason = order["reason"]
    while isinstance(reason, Message) and reason.code not in _CONDITIONS:
        reason = reason.values.get("reason")
    return isinstance(reason, Message) or order["type"] in ("stop", "stop-limit")


def standing_orders(journal: Journal, folder: Path) -> StandingOrders | None:
    """None before the first step."""
    if not (last := journal.last("days")):
        return None
    date, entry = dt.date.fromisoformat(last["date"]), journal.last("decisions")["entry"]
    session = journal_calendar(journal).shift(to_day(date), 1).item()
    given = _with_ids(journal.read_ever("orders", date=last["date"]), session)
    counts = journal.read("decisions", date=last["date"])[["strategy", "entry"]]
    rows = given.merge(counts)
    sendable, refused = rows[rows["lots"] > 0].reset_index(drop=True), rows[rows["lots"] == 0]
    warnings = [
        Message.of("names.about", subject=strategy, text=Message.from_json(message))
        for strategy, message in refused[["strategy", "message"]].to_numpy()
    ]
    orders = journal.timed(sendable)[COLUMNS]
    blanks = {name: orders[name].where(orders[name] != "") for name in COLUMNS[-5:]}
    path = folder / "orders" / f"{session}.csv"
    path = spare if (spare := spare_of(path, entry)).is_file() else path
    reasons = [*map(Message.from_json, sendable["message"])]
    return StandingOrders(date, session, orders.assign(**blanks), entry, path, reasons, warnings)


def _with_ids(given: pd.DataFrame, session: dt.date) -> pd.DataFrame:
    """Where a list replaces another, the same trade keeps its id, and no id is used again."""
    ids, linked, known = list[str](), list[str](), dict[tuple, str]()
    keys = given[_TRADE].fillna(0)
    repeats = keys.assign(entry=given["entry"]).groupby(["entry", *_TRADE]).cumcount()
    for key, lots in zip(keys.assign(n=repeats).itertuples(False), given["lots"], strict=True):
        ids.append(known.setdefault(key, f"{session:%Y%m%d}-{len(known) + 1:03}") if lots else "")
    lists = given.groupby(["entry", "strategy"]).indices
    for entry, strategy, places in given[["entry", "strategy", "linked"]].fillna("").to_numpy():
        linked.append(" ".join(ids[lists[entry, strategy][int(at)]] for at in places.split()))
    return given.assign(order_id=pd.array(ids, "str"), linked=pd.array(linked, "str"))

"""The order lists that an account has issued, each order with its id."""

import datetime as dt
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, NamedTuple, get_args

import pandas as pd

from ....data.exchange.calendar import to_day
from ....data.exchange.contracts import exchange_code, is_contract_code
from ....data.exchange.spec import MarketSpec
from ....data.table_formats import PRICE_DECIMALS, as_json, in_time_zone
from ....wording import Message
from ...accounting.records import typed_rows
from ...execution.assumed_fills import SentOrder
from ...execution.order_sheet import Order
from ..journal.database import Journal
from ..journal.market import journal_calendar

COLUMNS = [
    *("strategy", "date", "session", "instrument", "side", "effect", "lots", "type", "limit"),
    *("reason", "written_at", "stop_price", "order_id", "exchange", "flag", "price", "amount"),
    "linked",
]
_TYPES = Order.__annotations__ | {"written_at": dt.date}
_TRADE = ("strategy", "instrument", "side", "effect", "lots", "type", "limit", "stop_price")
_WHOLE_ROW = ("strategy", *Order._fields)

Row = Mapping[str, Any]
"""One of `StandingOrders.rows`."""
Action = Literal["cancel", "keep", "reprice", "new"]


class Change(NamedTuple):
    """What a list that replaces another does with one order."""

    action: Action
    order_id: str
    strategy: str
    instrument: str
    side: str
    effect: str
    lots: int
    price: float


@dataclass(frozen=True)
class StandingOrders:
    """An order sheet: one evening's orders, for all strategies. There may be none.

    Examples
    --------
    >>> sheet = paper_status("practice").sheet
    >>> str(sheet.date), str(sheet.session), sheet.path.name
    ('2023-11-14', '2023-11-15', '2023-11-15.csv')
    """

    date: dt.date
    """The evening on which the orders were decided."""
    session: dt.date
    """The day on which to send them."""
    orders: pd.DataFrame
    """The rows of the sheet, which docs/reference/order-files.md describes."""
    entry: int
    """The list's number, which is its journal entry."""
    path: Path
    """The sheet's CSV file."""
    reasons: list[Message]
    """Each order's reason, which can be put in any language."""
    warnings: list[Message]
    """Orders that the exchange would refuse, and files that are not as they should be."""
    changes: list[Change]
    """How it differs from earlier sheets for the same session. Empty if it is the first."""
    is_withdrawn: bool
    """Whether it only cancels the earlier lists, since the account does not reconcile."""
    spec: MarketSpec
    tables: list[Path] = field(default_factory=list)
    """The files that were written in your trading terminals' formats."""
    brief: Path | None = None
    """The evening's one-page summary, as an HTML file."""

    def rows(self) -> list[Row]:
        """With None for a blank, `reason` as a message, and `code` as the exchange writes it."""
        return self._rows

    @cached_property
    def _rows(self) -> list[Row]:
        rows = as_json(self.orders, decimals=PRICE_DECIMALS) if self.reasons else []
        for row, reason in zip(rows, self.reasons, strict=True):
            code = row["instrument"]
            # Only the store needs a suffix, to tell a Shenzhen share from a Shanghai index.
            listed = code.removesuffix(".SZ")
            row["code"] = exchange_code(code, self.spec) if is_contract_code(code) else listed
            row["reason"] = reason
        return rows

    def change_table(self) -> pd.DataFrame:
        return pd.DataFrame(self.changes, columns=Change._fields)

    def change_texts(self) -> Iterator[Message]:
        for action in get_args(Action):
            if ids := [change.order_id for change in self.changes if change.action == action]:
                yield Message.of(f"sheet.to_{action}", ids=ids)


def is_given(journal: Journal, evening: dt.date) -> bool:
    """Whether a list of that evening stands."""
    return journal.last("lists", "date = :day", day=str(evening)).get("is_withdrawn") == 0


def record_list(journal: Journal, evening: dt.date, is_withdrawn: bool) -> None:
    """Issues the strategies' orders as a new list, unless the current list is the same.

    An order keeps its id while it is the same trade, whatever its protective price.
    """
    earlier = lists_of(journal, evening)
    previous = [*earlier.values()][-1] if earlier else []
    decided = [] if is_withdrawn else journal.rows("orders", date=evening)
    is_same = sorted(_cells(row, _WHOLE_ROW) for row in decided) == sorted(
        _cells(row, _WHOLE_ROW) for row in previous
    )
    if is_same and is_given(journal, evening) and not is_withdrawn:
        return
    kept, rows = defaultdict[str, list[int]](list), []
    for row in previous:
        kept[_cells(row, _TRADE)].append(row.number)
    used = max((row.number for listed in earlier.values() for row in listed), default=0)
    for row in decided:
        if same := kept[_cells(row, _TRADE)]:
            number = same.pop(0)
        else:
            number = (used := used + 1) if row.lots else 0
        rows.append(vars(row) | {"number": number, "decided_in": row.entry})
    journal.add("lists", date=evening, is_withdrawn=is_withdrawn)
    journal.extend("sent_orders", rows)


def lists_of(journal: Journal, evening: dt.date) -> dict[int, list[Any]]:
    """Each list's rows of `sent_orders`, by its entry, earliest first."""
    lists = {row.entry: [] for row in journal.rows("lists", date=evening)}
    for row in journal.rows("sent_orders", date=evening):
        lists[row.entry].append(row)
    return lists


def sent_sheets(journal: Journal, strategy: str, since: dt.date) -> dict[dt.date, list[SentOrder]]:
    """By evening from that one on, the strategy's orders in its last list."""
    last = "entry IN (SELECT MAX(entry) FROM lists GROUP BY date)"
    where = f"strategy = :strategy AND date >= :since AND lots > 0 AND {last}"
    sheets = defaultdict[dt.date, list[SentOrder]](list)
    for row in journal.rows("sent_orders", where, strategy=strategy, since=since):
        quantity = row.lots if row.side == "buy" else -row.lots
        sheets[row.date].append(SentOrder(row.instrument, quantity, row.type))
    return dict(sheets)


def changes_of(lists: list[list[Any]], session: dt.date) -> list[Change]:
    """What the last of an evening's lists does. It repeats what earlier ones have cancelled."""
    *earlier, rows = ({row.number: row for row in listed if row.lots} for listed in lists)
    given = {number: row for listed in earlier for number, row in listed.items()}
    actions: dict[int, Action] = {number: "cancel" for number in given if number not in rows}
    for number, row in rows.items() if earlier else ():
        is_same = number in given and _cells(row, ["price"]) == _cells(given[number], ["price"])
        actions[number] = "keep" if is_same else "reprice" if number in given else "new"
    return [
        Change(
            action, _id(session, k), *(getattr((given | rows)[k], f) for f in Change._fields[2:])
        )
        for k, action in actions.items()
    ]


def standing_orders(journal: Journal, folder: Path) -> StandingOrders | None:
    """The last booked evening's latest list. None if it has had none."""
    date = dt.date.fromisoformat(journal.last("days")["date"])
    if not (lists := lists_of(journal, date)):
        return None
    entry, rows = [*lists.items()][-1]
    session = journal_calendar(journal).shift(to_day(date), 1).item()
    return StandingOrders(
        date=date,
        session=session,
        orders=order_table(journal, rows, session),
        entry=entry,
        path=folder / "orders" / f"{session}.csv",
        reasons=[row.reason for row in rows if row.lots],
        warnings=[
            Message.of("names.about", subject=row.strategy, text=row.reason)
            for row in rows
            if not row.lots
        ],
        changes=changes_of([*lists.values()], session),
        is_withdrawn=not is_given(journal, date),
        spec=journal.spec,
    )


def order_table(journal: Journal, rows: list[Any], session: dt.date) -> pd.DataFrame:
    """One list's rows as the sheet's columns, without those that the exchange would refuse."""
    ids, cells = defaultdict[str, list[str]](list), []
    for row in rows:
        ids[row.strategy].append(_id(session, row.number))
    for row in (row for row in rows if row.lots):
        linked = " ".join(ids[row.strategy][int(place)] for place in (row.linked or "").split())
        derived = {
            "order_id": _id(session, row.number),
            "linked": linked,
            "reason": str(row.reason),
        }
        derived["written_at"] = journal.written_at(row.decided_in).isoformat()
        values = vars(row) | derived
        cells.append([None if values[name] == "" else values[name] for name in COLUMNS])
    table = typed_rows(cells, {name: _TYPES.get(name, str) for name in COLUMNS})
    return in_time_zone(table, journal.spec)


def _id(session: dt.date, number: int) -> str:
    return f"{session:%Y%m%d}-{number:03}"


def _cells(row: Any, names: Any) -> str:
    """As text, in which NaN equals itself."""
    return repr([getattr(row, name) for name in names])

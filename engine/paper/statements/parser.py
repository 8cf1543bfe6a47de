"""Reads statements from CTP's text and from CFMMC's workbooks."""

import datetime as dt
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from ....data import InputError
from ....data.reading.dates_numbers import date_of, month_end
from ..file_rows import Row, total_in
from .layout import Layout, StatementTable, layouts_in
from .movements import OPENING, PLEDGE, read_movements
from .statement import BrokerTrade, Statement

_EXPECTED = "Give a CTP 交易结算单 as text, or a CFMMC 客户交易结算日报 or 月报."
_AGAIN = "Save or download it again."
_CLIENT = ("客户号", "客户期货期权内部资金账户", "客户内部资金账户", "资金账号", "资金账户", "账户")


def read_statements(path: Path) -> list[Statement]:
    """Those in a file, or in each file of a folder."""
    if path.is_dir():
        files = [
            entry for entry in sorted(path.iterdir()) if not entry.name.startswith((".", "~$"))
        ]
        if not (files := [*filter(Path.is_file, files)]):
            raise InputError(f"The folder {path} has no file. {_EXPECTED}")
        return [statement for file in files for statement in read_statements(file)]
    if not (layouts := layouts_in(path)):
        raise InputError(f"{path} is not a futures broker's statement. {_EXPECTED}")
    return [_statement(path, layout) for layout in layouts]


def _statement(path: Path, layout: Layout) -> Statement:
    is_by_trade = "逐笔" in layout.title or (
        "盯市" not in layout.title and layout.label("浮动盈亏") is not None
    )
    equity = layout.figure("客户权益", *(() if is_by_trade else ("期末结存", "当日结存")))
    if equity is None:
        raise InputError(f"{layout.source} gives no equity (客户权益). {_EXPECTED}")
    first, last = _period(layout)
    margin, held = layout.figure("保证金占用"), _tables(layout, "positions")
    if margin != 0 and not held:
        raise InputError(f"{layout.source} is cut short before its positions (持仓汇总). {_AGAIN}")
    trades = tuple(_trades(_tables(layout, "trades"), first, last))
    positions, settles = _positions(held, last)
    return Statement(
        file=path.name,
        client=(layout.label(*_CLIENT) or "").partition(" ")[0].upper().lstrip("'"),
        first=first,
        last=last,
        opening=None if is_by_trade or layout.figure(*PLEDGE) else layout.figure(*OPENING),
        equity=equity,
        margin=margin,
        trades=trades,
        movements=read_movements(layout, trades, last, is_by_trade),
        positions=positions,
        settles=settles,
    )


def _period(layout: Layout) -> tuple[dt.date, dt.date]:
    text = layout.label("交易日期", "结算日期", "日期", "交易日", "交易月份", "月份") or ""
    ends = [*map(date_of, re.findall(r"\d{4}[-/.]?\d\d?[-/.]?\d\d?", text))]
    if day := date_of(text):
        return day, day
    if month := month_end(text):
        made = date_of(layout.label("制表时间", "查询时间") or "")
        # One that was made within its month goes only that far.
        if made and made.replace(day=1) == month.replace(day=1) and made < month:
            return month.replace(day=1), made
        return month.replace(day=1), month
    if len(ends) == 2 and ends[0] and ends[1] and ends[0] <= ends[1]:
        return ends[0], ends[1]
    raise InputError(f"{layout.source} does not say which day it is for (日期). {_EXPECTED}")


def _tables(layout: Layout, kind: str) -> list[StatementTable]:
    """A summary and its details say the same, so those under one title are taken.

    That is done for futures and for options apart.
    """
    chosen = []
    for are_options in (False, True):
        tables = [t for t in layout.tables if t.kind == kind and ("期权" in t.title) == are_options]
        if kind == "trades":
            tables.sort(key=lambda table: "date" not in table.columns)
        else:
            tables.sort(key=lambda table: "汇总" not in table.title)
        chosen += [table for table in tables if table.title == tables[0].title]
    for table in chosen:
        _check_totals(table)
    return chosen


def _check_totals(table: StatementTable) -> None:
    if (total := table.total) is None:
        raise InputError(f"{table.heading}: the table has no total, so it is cut short. {_AGAIN}")
    counted = total_in(total.line)
    if counted and counted[1]:
        stated, listed, unit = int(counted[1]), len(table.rows), "rows"
    elif table.kind == "trades" and total.text("lots"):
        stated, unit = total.whole("lots"), "lots"
        listed = sum(row.whole("lots") for row in table.rows)
    else:
        return
    if stated != listed:
        raise InputError(
            f"{total.line}: the total is {stated:,} {unit}, and the table has {listed:,}. {_AGAIN}"
        )


def _trades(
    tables: Sequence[StatementTable], first: dt.date, last: dt.date
) -> Iterator[BrokerTrade]:
    for row in (row for table in tables for row in table.rows):
        if first < last and "date" not in row.columns:
            raise InputError(
                f"{row.line}: the trades of a month need their dates. Save the whole workbook, "
                "with its sheet 成交明细, or import each day's statement."
            )
        # A night session's trade is dated the evening before its trading day.
        if not first <= (date := row.date(last) if first < last else last) <= last:
            raise row.fault("date", f"from {first} to {last}")
        if (lots := row.whole("lots")) <= 0:
            raise row.fault("lots", "above 0")
        price, fee = row.number("price"), row.number("fee", 0 if "fee" in row.columns else None)
        yield BrokerTrade(date, row.code("contract"), row.side() * lots, price, fee)


def _positions(
    tables: Sequence[StatementTable], last: dt.date
) -> tuple[dict[str, int], dict[str, float]]:
    rows, lots, settles = [row for table in tables for row in table.rows], Counter[str](), {}
    latest = max((row.date(last) for row in rows if "date" in row.columns), default=last)
    for row in rows:
        if row.date(latest) == latest:
            lots[code := row.code("contract")] += _net_lots(row)
            settles[code] = row.number("settle", 0)
    return {k: n for k, n in lots.items() if n}, {k: p for k, p in settles.items() if p}


def _net_lots(row: Row) -> int:
    if "long" in row.columns:
        return row.whole("long", 0) - row.whole("short", 0)
    return row.side() * row.whole("lots")

"""Statements as people save them."""
# ruff: noqa: RUF001

import csv
import datetime as dt
import re
import zipfile
from decimal import Decimal

import pytest
from futures_broker import Period, cfmmc_sheets, ctp_text, month_of, save_ctp, save_workbook

from basisline.data import InputError
from basisline.engine.paper.statements.parser import read_statements

DATE = dt.date(2024, 9, 2)
DAY = Period(
    date="2024-09-02",
    opening=Decimal("30000000"),
    equity=Decimal("31234567.89"),
    margin=Decimal("7654321.5"),
    trades=[
        ("2024-09-02", "IF2409", -3, Decimal("3270.2"), Decimal("73.58")),
        ("2024-09-02", "IF2410", 2, Decimal("3265"), Decimal("48.98")),
    ],
    cash=[("2024-09-02", "银期转账", Decimal(10**6)), ("2024-09-02", "中金所申报费", Decimal(-2))],
    delivery_fee=Decimal(0),
    held={"IF2409": -53, "IF2410": 2},
    settles={"IF2409": Decimal("3262.4"), "IF2410": Decimal("3260")},
)
TEXT = ctp_text(DAY)


def assert_is_the_day(path, opening=30_000_000):
    (read,) = read_statements(path)
    assert read.is_of_client("00880123") and not read.is_of_client("00880124")
    assert (read.period, read.opening) == ((DATE, DATE), opening)
    assert (read.equity, read.margin) == (31_234_567.89, 7_654_321.5)
    assert read.trades == ((DATE, "IF2409", -3, 3270.2, 73.58), (DATE, "IF2410", 2, 3265, 48.98))
    assert sorted(read.movements) == [(DATE, "fee", -2), (DATE, "transfer", 1_000_000)]
    assert read.positions == {"IF2409": -53, "IF2410": 2}
    assert read.settles == {"IF2409": 3262.4, "IF2410": 3260}


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        *((TEXT, encoding) for encoding in ("gbk", "utf-8", "utf-8-sig", "utf-16")),
        *((TEXT.replace("\r\n", end), "gbk") for end in ("\n", "\r", "\r\r\n", "  \n\n")),
        (TEXT.replace("：", ":").replace("(盯市)", "（盯市）"), "gbk"),
        (re.sub(r" [A-Z][A-Za-z /.]+：", "：", TEXT), "gbk"),
        (TEXT.replace("31234567.89", "31,234,567.89").replace("IF24", "if24"), "gbk"),
        (TEXT.replace("Date：20240902", "Date：2024年09月02日"), "gbk"),
        (TEXT[: TEXT.index("持仓汇总")], "gbk"),
        (TEXT + "\x1a", "gbk"),
        (TEXT.replace("测试账户\r\n", "测试账户    ").replace("出 入 金", "出   入   金"), "gbk"),
        (TEXT.replace("999998.00", "0.00"), "gbk"),
        (
            TEXT.replace("999998.00", "1000000.00").replace(
                "行权手续费", "申报费：2.00 行权手续费"
            ),
            "gbk",
        ),
        (TEXT.replace("今结算", "今日结算价"), "gbk"),
        (TEXT.replace("今结算", "当日结算价"), "gbk"),
    ],
    ids=range(19),
)
def test_ctp_text_reads_the_same_however_it_was_saved(tmp_path, text, encoding):
    (tmp_path / "day.txt").write_bytes(text.encode(encoding))
    assert_is_the_day(tmp_path / "day.txt")


def as_excel_saves(cell):
    typed = {"2024-09-02": dt.datetime(2024, 9, 2), "00880123": 880123}
    return f"{cell:,.2f}" if isinstance(cell, Decimal) else typed.get(cell, cell)


def test_a_workbook_reads_the_same_however_it_was_saved(tmp_path):
    sheets = cfmmc_sheets(DAY)
    assert_is_the_day(save_workbook(tmp_path / "day.xls", sheets))
    assert_is_the_day(save_workbook(tmp_path / "trade.xls", cfmmc_sheets(DAY, True)), None)
    main = [[*map(as_excel_saves, row)] for row in sheets["客户交易结算日报"]]
    assert_is_the_day(save_workbook(tmp_path / "typed.xlsx", {"Sheet1": main}))
    assert_is_the_day(save_workbook(tmp_path / "untitled.xlsx", {"客户交易结算日报": main[1:]}))
    with (tmp_path / "day.csv").open("w", encoding="gbk", newline="") as file:
        csv.writer(file).writerows(row + [None] * (10 - len(row)) for row in main)
    assert_is_the_day(tmp_path / "day.csv")
    for name in ("day.xls", save_ctp(tmp_path / "day.txt", DAY).name):
        with zipfile.ZipFile(tmp_path / "days.zip", "w") as archive:
            archive.write(tmp_path / name, name)
        assert_is_the_day(tmp_path / "days.zip")


@pytest.mark.parametrize("by_trade", [False, True])
def test_other_items_that_repeat_the_trades_fees_are_no_second_charge(tmp_path, by_trade):
    sheets = cfmmc_sheets(DAY, by_trade)
    main = sheets["客户交易结算日报"]
    at = main.index(["发生日期", "交易所", "类型", "金额", "备注"]) + 1
    main.insert(at, [DAY.date, None, "交易手续费", -DAY.trade_fees])
    assert_is_the_day(save_workbook(tmp_path / "day.xls", sheets), None if by_trade else 30e6)


def test_the_equity_decides_whether_an_order_fee_is_within_the_total_of_fees(tmp_path):
    text = ctp_text(Period(**vars(DAY) | {"cash": []}))
    text = text.replace("122.56", "125.56").replace("行权手续费", "申报费：2.00 行权手续费")
    for closing, fees in (("31234564.89", -3), ("31234562.89", -5)):
        (tmp_path / "day.txt").write_text(text.replace("31234567.89", closing), "utf-8")
        assert read_statements(tmp_path / "day.txt")[0].movements == ((DATE, "fee", fees),)


def test_a_month_has_each_trade_on_its_day_and_a_file_may_hold_several_days(tmp_path):
    later = Period(**vars(DAY) | {"date": "2024-09-03", "cash": [], "delivery_fee": Decimal(300)})
    later = Period(**vars(later) | {"trades": [("2024-09-03", *DAY.trades[0][1:])]})
    month = month_of([DAY, later])
    (text,) = read_statements(save_ctp(tmp_path / "month.txt", month))
    (book,) = read_statements(save_workbook(tmp_path / "month.xls", cfmmc_sheets(month)))
    assert text.period == (dt.date(2024, 9, 1), dt.date(2024, 9, 30))
    assert [trade.date.day for trade in text.trades] == [2, 2, 3]
    assert (text.total("fee"), text.total("transfer")) == (-302, 1_000_000)
    assert text.agrees_with(book)

    (tmp_path / "both.txt").write_text(TEXT + ctp_text(later), "utf-8")
    assert [len(one.trades) for one in read_statements(tmp_path / "both.txt")] == [2, 1]
    assert len(read_statements(tmp_path)) == 4


def test_a_file_cut_at_any_line_is_refused_or_whole(tmp_path):
    lines, whole = TEXT.splitlines(), 0
    for count in range(len(lines)):
        (tmp_path / "cut.txt").write_text("\n".join(lines[:count]), "utf-8")
        try:
            assert_is_the_day(tmp_path / "cut.txt")
            whole += 1
        except InputError:
            pass
    assert 0 < whole < 20


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("3270.2", "32x0.2", "line 35: .*price.*'32x0.2'"),
        ("  卖|", "  借|", "side.*'借'"),
        ("共   2条|" + "          |" * 13, "共   3条|", " 3 rows.* 2"),
        ("122.56", "100.00", "fees are 22.56 more"),
        ("Date：20240902", "Date：", "which day"),
        ("31234567.89", "####", "no number"),
        ("30000000.00", "29999900.00", "closing equity.*100.00"),
        (TEXT, "date,close\n2024-09-02,1\n", "CTP 交易结算单"),
        (TEXT, "", "CTP 交易结算单"),
    ],
    ids=range(9),
)
def test_a_faulty_statement_is_refused_with_its_cause(tmp_path, old, new, message):
    assert old in TEXT
    (tmp_path / "day.txt").write_text(TEXT.replace(old, new), "utf-8", newline="")
    with pytest.raises(InputError, match=message):
        read_statements(tmp_path / "day.txt")

"""Volumes, adjusted prices, dividends and splits in vendors' files. All figures are made up."""

import re

import numpy as np
import pandas as pd
import pytest

from basisline.data import InputError, Store, import_files
from basisline.data.importing.row_routing import read_sheet
from basisline.data.reading.dates_numbers import FormatHints
from basisline.data.reading.sheets import sheet_of, sheets_in

DAYS = pd.bdate_range("2023-03-01", periods=20)
UNITS = np.arange(500_000_000, 520_000_000, 1_000_000) + 123_400


def read(content, name="file.csv", **hints):
    is_text = isinstance(content, str)
    sheet = next(sheets_in(name, content.encode())) if is_text else sheet_of(name, content)
    return read_sheet(sheet, FormatHints(**hints))


def rows_in(reading, table):
    return next((rows for to, rows in reading.parts if to.name == table), pd.DataFrame())


def lines_in(reading, table):
    return rows_in(reading, table).to_csv(index=False, header=False).split()


def fund(code="510300", **columns):
    bar = {"open": 4.0, "high": 4.05, "low": 3.99, "close": 4.04}
    return pd.DataFrame({"date": DAYS, "code": code, **bar, **columns})


@pytest.mark.parametrize(
    ("size", "yuan"), [(1, 1), (100, 1), (100, 1e3), (100, 1e4), (1, 1e4), (1, 1e6), (1e4, 1)]
)
def test_a_funds_turnover_shows_the_unit_of_its_volume(size, yuan):
    reading = read(fund(成交量=UNITS / size, 成交额=UNITS * 4.02 / yuan))
    assert rows_in(reading, "spot")["volume"].tolist() == UNITS.tolist()


@pytest.mark.parametrize("share_price", [6, 13, 27, 60])
@pytest.mark.parametrize(("size", "yuan"), [(1, 1), (100, 1), (1, 1e8), (1e6, 1e8), (1e4, 1e4)])
def test_an_indexs_turnover_shows_the_unit_of_its_volume(size, yuan, share_price):
    shares = UNITS * 20
    reading = read(fund("000300", vol=shares / size, amount=shares * share_price / yuan))
    assert rows_in(reading, "spot")["volume"].tolist() == shares.tolist()


@pytest.mark.parametrize(
    ("heading", "size"),
    [
        ("成交量(手)", 100),
        ("成交量/万手", 1e6),
        ("成交量(亿份)", 1e8),
        ("成交量\n[单位] 万股", 1e4),
        ("Volume (lots)", 100),
        ("Volume (millions of shares)", 1e6),
    ],
)
def test_a_heading_gives_the_unit(heading, size):
    reading = read(fund(**{heading: UNITS / size}))
    assert rows_in(reading, "spot")["volume"].tolist() == UNITS.tolist()


def test_turnover_comes_before_a_vendors_habit_and_disputes_a_heading():
    eastmoney = fund(成交量=UNITS, 成交额=UNITS * 4.02, 振幅=1, 涨跌额=0, 换手率=2)
    assert rows_in(read(eastmoney), "spot")["volume"].tolist() == UNITS.tolist()
    with pytest.raises(InputError, match=r" 100 .*heading.* 1 .*turnover"):
        read(fund(**{"成交量(手)": UNITS, "成交额(元)": UNITS * 4.02}))


def test_an_unknown_unit_is_told_of_and_a_hint_settles_it():
    lots = fund(成交量=UNITS / 100, turnover=np.linspace(0.5, 9, 20))
    assert "volumes='lots'" in read(lots).notes[0]
    assert rows_in(read(lots, volumes="lots"), "spot")["volume"].tolist() == UNITS.tolist()
    assert not read(fund(volume=UNITS).rename(columns={"code": "symbol"})).notes
    assert not read(fund("SPY", volume=UNITS)).notes


def test_rows_in_another_unit_than_the_rest_lose_their_volume():
    reading = read(fund(volume=np.r_[UNITS[:-2], UNITS[-2:] / 100], amount=UNITS * 4.02))
    assert rows_in(reading, "spot")["volume"].isna().tolist() == [False] * 18 + [True] * 2
    assert "line 20, 21" in reading.skipped[-1]


def test_the_real_index_volumes_agree_across_vendors_without_their_signs(real_data):
    shares = rows_in(read((real_data / "vendor/baostock_sh.000300.csv").read_text()), "spot")
    text = (real_data / "vendor/tongdaxin_SH000300.txt").read_text("gbk").replace("通达信", "")
    both = shares.merge(rows_in(read(text), "spot"), on="date")
    assert len(both) > 1800
    assert (both["volume_x"] / both["volume_y"]).between(0.8, 1.25).all()


def table_of(code, title="", **columns):
    return title + fund(code, **columns).to_csv(index=False)


EARLY = np.arange(20) < 8
ADJUSTED = {
    "turnover": lambda code: table_of(code, volume=UNITS, amount=UNITS * np.where(EARLY, 4.1, 4)),
    "title": lambda code: table_of(code, f"{code} 名称 日线 后复权\n"),
    "footer": lambda code: table_of(code) + "复权方式:前复权\n",
    "heading": lambda code: table_of(code).replace("close", "收盘价(前复权)"),
    "adjustflag": lambda code: table_of(code, adjustflag=2),
    "a column of words": lambda code: table_of(code, 复权类型="qfq"),
    "adj close alone": lambda code: table_of(code).replace("close", "Adj Close"),
    "tick": lambda code: table_of(code, close=np.where(EARLY, 4.0123, 4.04)),
    "yfinance": lambda code: table_of(code, Dividends=np.eye(20)[5] / 10, Stock_Splits=0).replace(
        "_", " "
    ),
    "a split and no jump": lambda code: table_of(code, split=np.eye(20)[5] * 5),
}


@pytest.mark.parametrize("sign", ADJUSTED)
def test_adjusted_prices_are_refused_for_a_fund_but_not_for_an_index(sign):
    with pytest.raises(InputError, match=r"510300's prices are adjusted.*不复权.*adjusted=True"):
        read(ADJUSTED[sign]("510300"))
    for index in ("000300", "H00300", "931052", "万得全A", "^GSPC"):
        assert len(rows_in(read(ADJUSTED[sign](index)), "spot")) == 20


@pytest.mark.parametrize("sign", ADJUSTED)
def test_adjusted_prices_taken_on_purpose_bring_no_split_to_count_twice(sign):
    reading = read(ADJUSTED[sign]("510300"), adjusted="yes")
    assert [table.name for table, _ in reading.parts] == ["spot", "adjusted"]


def test_a_files_name_and_a_negative_price_give_adjustment_away():
    with pytest.raises(InputError, match="adjusted"):
        read(fund(), "510300_qfq.csv")
    with pytest.raises(InputError, match="export them unadjusted"):
        read(fund(low=-0.1))


@pytest.mark.parametrize(
    "content",
    [
        table_of("510300", "510300 名称 日线 不复权\n", adjustflag=3),
        table_of("510300", "Unadjusted prices, not adjusted for dividends\n"),
        table_of("510300", "Close is as traded; Adj Close is adjusted\n", **{"Adj Close": 3.91234}),
        fund(前复权收盘价=3.9, adj_factor=1.2),
        fund(**{"Adj Close": 3.91234, "Dividends": np.eye(20)[5] / 10, "Stock Splits": 0}),
        fund(close=np.float32(4.037).item()),
        fund(volume=UNITS, amount=UNITS * np.where(np.arange(20) == 3, 3.8, 4.02)),
        fund(**{"成交量(亿份)": 0.02, "成交额(亿元)": 0.09}),
        fund(volume="0.2亿", amount="0.9亿"),
        fund(volume=0, amount=0),
        fund(split=np.where(EARLY, "train", "test")),
        fund("163406", close=4.0123),
        "日期,510300:收盘价,000300:收盘价\n复权方式,不复权,前复权\n"
        + "".join(f"{day:%F},4,4000\n" for day in DAYS),
    ],
    ids=range(13),
)
def test_prices_as_traded_raise_no_alarm(content):
    assert rows_in(read(content), "spot")["date"].nunique() == 20


def test_the_real_funds_are_refused_once_they_are_adjusted(real_data):
    spot = pd.read_csv(real_data / "market/spot.csv", dtype={"symbol": str})
    real = spot[spot["symbol"] == "510300"].reset_index(drop=True)
    real["amount"] = (real["volume"] * (real["high"] + real["low"]) / 2).round()
    assert rows_in(read(real), "spot")["volume"].tolist() == real["volume"].tolist()
    bar = ["open", "high", "low", "close"]
    real.loc[real["date"] < "2023-01-16", bar] = (real[bar] - 0.064).round(3)
    with pytest.raises(InputError, match="turnover over volume"):
        read(real[real["date"] > "2023"])


def test_a_running_total_is_not_a_payment():
    reading = read("日期,累计分红\n2021-01-18,0.5\n2022-01-19,0.57\n2023-01-16,0.63\n", symbol="A")
    assert lines_in(reading, "distributions") == ["2022-01-19,A,0.07", "2023-01-16,A,0.06"]
    assert re.search(r"cumulative.*line 2\b", reading.skipped[0])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("日期,累计分红\n2021-01-18,0.5", "cumulative.*line 2"),
        ("日期,累计分红\n2021-01-18,0.5\n2022-01-19,0.1", "line 3: .* no less than"),
        ("日期,累计分红,折算比例\n2021-01-18,0,5\n2022-01-19,0.1,", "cumulative.*split"),
        ("date,split\n2021-01-18,5\n2021-01-19,5", "ex-date only"),
        ("Date,Dividends,Stock Splits\n2021-01-18,0,4", "count twice"),
        *(
            (f"date,split\n2021-01-18,{ratio}", "line 2.* 1:5 ")
            for ratio in ("5:1", "2:3", "1/5", "1:05", "01:05:00", "0", "-2", "20%", "1:0", "inf")
        ),
    ],
)
def test_doubtful_dividends_and_splits_are_refused(text, message):
    with pytest.raises(InputError, match=message):
        read(text, symbol="510500")


@pytest.mark.parametrize("heading", ["split", "Split Ratio", "折算比例", "份额折算比例(1:X)"])
@pytest.mark.parametrize(
    ("text", "ratio"),
    [
        *((text, 5) for text in ("5", "1:5", "1\uff1a5.0000", "1拆5", "10份折算为50份", "5-for-1")),
        ("1:0.2803", 0.2803),
        ("4合1", 0.25),
    ],
)
def test_a_split_is_new_units_for_each_old_one(heading, text, ratio):
    reading = read(f"date,symbol,{heading}\n2023-03-06,510500,{text}\n")
    assert rows_in(reading, "splits").to_numpy().tolist() == [[DAYS[3], "510500", ratio]]


def test_splits_beside_cash_go_to_their_own_table(tmp_path):
    days = {"ex_date": DAYS[[0, 9]], "symbol": "510500"}
    import_files(pd.DataFrame({**days, "cash": [0.1, None], "split": [1, "1:2"]}), tmp_path)
    store = Store(tmp_path)
    assert store.table("distributions").to_numpy().tolist() == [[DAYS[0], "510500", 0.1]]
    assert store.table("splits").to_numpy().tolist() == [[DAYS[9], "510500", 2]]


def test_the_ex_date_is_the_session_after_the_day_of_conversion():
    text = "年份,拆分折算日,拆分类型,拆分折算比例\n2023年,2023-03-03,份额分拆,1:1.25\n"
    assert lines_in(read(text, symbol="510500"), "splits") == ["2023-03-06,510500,1.25"]


@pytest.mark.parametrize(
    ("day", "previous", "close", "splits"),
    [
        ("2023-03-06", 1.001, 1.02, ["2023-03-06,510500,5.0"]),
        ("2023-03-08", 17.849, 17.5, ["2023-03-08,510500,0.2803"]),
        ("2023-03-06", 4.4, 4.41, []),  # may be a payout
        ("2023-03-06", 0.5, 5.01, []),  # a slip in the previous close
        ("2023-09-06", 2.5, 2.51, []),  # months are missing
    ],
)
def test_a_previous_close_far_from_the_last_close_is_a_split(day, previous, close, splits):
    text = f"date,pre_close,close\n{day},{previous},{close}\n2023-03-03,5.01,5.003\n"
    assert lines_in(read(text, symbol="510500"), "splits") == splits


def test_a_split_beside_prices_that_jump_is_stored():
    text = "date,close,split\n2023-03-03,5,0\n2023-03-06,1.01,5\n2023-03-07,1.02,0\n"
    assert lines_in(read(text, symbol="510500"), "splits") == ["2023-03-06,510500,5.0"]

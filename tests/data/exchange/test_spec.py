"""Markets' specifications: their indices, contract cycles and codes, and users' own files."""

import datetime as dt
import math

import numpy as np
import pandas as pd
import pytest

from basisline.data import InputError, Store, import_files, set_calendar
from basisline.data.exchange.calendar import calendar_from_dates, load_calendar
from basisline.data.exchange.contracts import (
    contract_code,
    exchange_code,
    expiry_of,
    listed_months,
    stored_code,
)
from basisline.data.exchange.rules import load_rules
from basisline.data.exchange.spec import load_spec

OWN = 'name = "XOWN"\ncurrency = "EUR"\n'


@pytest.mark.parametrize(
    ("market", "index", "total"),
    [("XSHG", "000852", "H00852"), ("XNYS", "SPX", "SPXT"), ("XNYS", "^GSPC", "^SP500TR")],
)
def test_an_index_and_its_total_return_name_each_other(market, index, total):
    spec = load_spec(market)
    assert [spec.total_return_symbol(code) for code in (index, total)] == [total, total]
    assert [spec.price_index_of(code) for code in (index, total)] == [None, index]
    assert spec.is_index(index) and spec.is_index(total)
    assert not any(map(spec.is_index, ["SPY", "510300", "000001.SZ", "HPX", ""]))


@pytest.mark.parametrize("market", ["XSHG", "XNYS"])
def test_a_bundled_year_is_its_calendars_mean(market):
    decade = load_calendar(market).between("2012-01-01", "2021-12-31")
    assert load_spec(market).sessions_a_year == round(len(decade) / 10)


def test_a_calendar_with_no_specification_has_its_hours_and_no_other_markets_rules():
    spec = load_spec("lse")
    assert (spec.name, spec.time_zone, spec.closes) == ("XLON", "Europe/London", dt.time(16, 30))
    rules = load_rules(spec=spec)
    assert not rules.products and not spec.currency
    assert not rules.spot("VOD").t_plus_one and set(rules.spot("VOD").stamp_duty_bp.values()) == {0}


@pytest.mark.parametrize(
    ("month", "expiry"),
    # Good Friday, and Juneteenth, close the third Friday.
    [("2020-03", "2020-03-20"), ("2008-03", "2008-03-20"), ("2026-06", "2026-06-18")],
)
def test_cme_expires_on_the_third_friday_or_the_session_before(month, expiry):
    assert str(expiry_of(np.datetime64(month), load_calendar("XNYS"))) == expiry


@pytest.mark.parametrize(
    ("market", "today", "listed"),
    [
        ("XNYS", "2020-01-02", "2003 2006 2009 2012"),
        ("XNYS", "2020-03-20", "2003 2006 2009 2012"),
        ("XNYS", "2020-03-23", "2006 2009 2012 2103"),
        ("XNYS", "1999-12-20", "0003 0006 0009 0012"),
        (OWN + "contracts = { serial = 1, quarterly = 1 }", "2020-02-03", "2002 2003"),
        (OWN + "contracts = { serial = 1, quarterly = 1 }", "2020-03-02", "2003 2006"),
        # The last Friday of May is closed, so May's contract trades into June.
        (
            OWN + "holidays = [2024-05-31]\n[contracts]\n"
            'serial = 2\nquarterly = 0\nexpiry_week = -1\nexpiry_on_holiday = "next"',
            "2024-06-03",
            "2405 2406",
        ),
    ],
)
def test_the_listed_months_follow_the_markets_cycle(market, today, listed):
    months = listed_months(np.datetime64(today), load_calendar(market))
    assert [contract_code("", month) for month in months] == listed.split()


def test_a_product_inherits_from_its_own_market_alone():
    day, us = dt.date(2015, 9, 7), load_spec("XNYS")
    added = {"index": "RUT", "multiplier": 50, "margin_per_contract": 7000}
    rules = load_rules({"products": {"RTY": added}}, spec=us)
    for product in map(rules.product, ["ES", "MES", "NQ", "RTY"]):
        assert math.isnan(product.limit_on(day, day)) and product.stress_on(day, day) == 20
        assert set(product.product_opening_lots.values()) == {math.inf}
        assert (product.exchange, product.tick) == ("CME", 0.25)
    assert [rules.product(code).multiplier for code in ("ES", "MES", "NQ")] == [50, 5, 20]
    with pytest.raises(InputError, match=r"ES .*XNYS.*XSHG"):
        load_rules().product("ES")


def test_a_percentage_margin_replaces_the_bundled_amounts():
    day = dt.date(2020, 3, 19)
    margins = [
        load_rules({"products": {"ES": changes}}, spec=load_spec("XNYS"))
        .product("ES")
        .margin_on(day, day)
        for changes in ({}, {"margin_pct": 8})
    ]
    assert [(one.hedge, one.per_contract) for one in margins] == [(0, 13_200), (8, 0)]


def test_a_share_is_told_from_an_index_and_from_a_portfolio():
    china, us = load_rules(), load_rules(spec=load_spec("XNYS"))
    assert [china.spot(code).lot for code in ("000001.SZ", "000001", "600000")] == [100, 1, 100]
    assert [us.spot(code).short_sales for code in ("BRK.B", "SPX", "SPXT")] == [True, False, False]
    assert us.spot("FUND").tick == 0.01
    assert us.model_copy(update={"portfolios": ("FUND",)}).spot("FUND").tick == 0


@pytest.mark.parametrize(
    ("code", "day", "stored"),
    [
        ("ESZ9", "1999-11-01", "ES9912"),
        ("ESH0", "1999-11-01", "ES0003"),
        ("ESZ9", "2019-12-20", "ES1912"),
        ("ESH2012", "2011-12-01", "ES1203"),
        ("IH2012", "2020-10-09", "IH2012"),
        ("IF2001", "2019-12-02", "IF2001"),
    ],
)
def test_a_codes_year_is_read_by_the_day_that_it_was_written_on(code, day, stored):
    assert stored_code(code, day) == stored


def test_each_exchange_writes_its_own_codes():
    assert exchange_code("ES2003", load_spec("XNYS")) == "ESH20"
    assert exchange_code("IF2003", load_spec("XSHG")) == "IF2003"


def test_every_spelling_imports_as_one_contract_into_its_own_market(tmp_path):
    spellings = [
        *("NQ2003", "NQH20", "nqh0", "NQH2020", "NQH20.CME", "/NQH0", "@NQH20", "NQH0 Index"),
        *("CME_MINI:NQH2020", "CME/NQH2020", "NQ 03-20", "NQ-2020H", "NQ202003", "NQ H20"),
    ]
    days = load_calendar("XNYS").between("2020-01-02", "2020-02-28")[: len(spellings)]
    rows = pd.DataFrame({"date": days, "symbol": spellings, "close": 9000.0 + np.arange(len(days))})
    import_files(pd.concat([rows, rows[:1].assign(symbol="DAX40")]), tmp_path)
    store = Store(tmp_path)
    assert store.table("futures").contract.tolist() == ["NQ2003"] * len(spellings)
    assert store.table("spot").symbol.tolist() == ["DAX40"]
    assert store.market().spec.currency == "USD"


def test_a_store_refuses_another_markets_futures(tmp_path):
    import_files(
        pd.DataFrame({"date": ["2020-01-02"], "contract": "IF2003", "close": 4e3}), tmp_path
    )
    with pytest.raises(InputError, match=r"XSHG.*XNYS"):
        import_files(
            pd.DataFrame({"date": ["2020-01-02"], "contract": "ESH0", "close": 3e3}), tmp_path
        )


def test_a_store_keeps_a_copy_of_a_users_market_and_its_holidays_outlast_a_new_copy(tmp_path):
    file, store, holidays = tmp_path / "own.toml", tmp_path / "store", tmp_path / "holidays.txt"
    file.write_text(OWN, "utf-16")
    holidays.write_text("2024-03-04\n")
    set_calendar(store, str(file), holidays)
    file.write_text(OWN.replace("EUR", "GBP"))
    assert Store(store).calendar_settings().spec.currency == "EUR"
    calendar = set_calendar(store, str(file))
    assert calendar.spec.currency == "GBP" and not len(calendar.between("2024-03-04", "2024-03-04"))


@pytest.mark.parametrize(
    ("text", "named"),
    [
        (OWN + 'time_zone = "Mars/Olympus"', "Mars/Olympus"),
        (OWN + 'calendar = "XNYZ"', "XNYZ"),
        (OWN + "[contracts]\nquartely = 2", "quarterly"),
        (OWN + "[contracts]\nquarterly = 0", "serial"),
        (OWN + '[contracts]\ncode = "{product.__class__}"', "contracts.code"),
        (OWN + '[indices]\ncodes = "("', "indices.codes"),
        (OWN + "[rules.products.XX]\nindex = 'X'\nmultiplier = 1\ntick = 1", "margin_pct"),
        (OWN + "[rules.products.XX]\nmultiplier = 1\ntick = 1\nmargin_pct = 5", "index"),
        (
            OWN + "[rules.products.FDAXX]\nindex = 'X'\nmultiplier = 1\ntick = 1\nmargin_pct = 5",
            "FDAXX",
        ),
        (OWN + "[rules]\nproducts = 3", "rules.products"),
        ("name = ", "line 1"),
    ],
)
def test_a_faulty_market_file_is_refused_before_a_store_is_made(tmp_path, text, named):
    (file := tmp_path / "own.toml").write_text(text)
    rows = pd.DataFrame({"date": ["2020-01-02"], "symbol": "X", "close": 1.0})
    with pytest.raises(InputError, match=named):
        import_files(rows, tmp_path / "store", calendar=str(file))
    with pytest.raises(InputError, match=named):
        set_calendar(tmp_path / "store", str(file))
    assert not Store(tmp_path / "store").exists()


def test_dates_alone_show_a_bundled_market_or_become_the_sessions():
    for market in ("XSHG", "XNYS"):
        days = load_calendar(market).between("2019-01-01", "2020-12-31")
        assert calendar_from_dates(days).name == market
    london = load_calendar("XLON").between("2018-01-01", "2020-12-31")
    calendar = calendar_from_dates(london)
    assert calendar.between("2018-01-01", "2020-12-31").tolist() == london.tolist()
    assert (calendar.spec.currency, calendar.sessions_a_year) == ("", 253)
    every_day = np.arange("2020-01-01", "2022-01-01", dtype="datetime64[D]")
    assert calendar_from_dates(every_day).sessions_a_year == 365


@pytest.mark.parametrize(("symbol", "market"), [("AAPL", "XNYS"), ("600000", "XSHG")])
def test_a_stores_first_prices_settle_its_market_even_after_its_rates(tmp_path, symbol, market):
    days = load_calendar("XNYS").between("2020-01-02", "2020-06-30")
    import_files(pd.DataFrame({"date": days, "rate_pct": 1.5}), tmp_path)
    import_files(pd.DataFrame({"date": days, "symbol": symbol, "close": 300.0}), tmp_path)
    assert Store(tmp_path).calendar_settings().name == market

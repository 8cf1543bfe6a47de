"""Other markets, continuous series, a user's holidays, and dates past the published calendar."""

import datetime as dt

import numpy as np
import pandas as pd
import pytest
from arch.data import sp500
from experiments import plain_config

from basisline.data import InputError, Store, check_store, import_files, set_calendar
from basisline.data.exchange.calendar import shanghai_calendar as shanghai
from basisline.engine import run

day = np.datetime64


def series(symbol, days):
    return pd.DataFrame({"date": days, "symbol": symbol, "close": 100.0 + np.arange(len(days))})


def holding(symbol, **changes):
    strategies = {"hold": {"holding": symbol}}
    tables = {"spot": symbol, "product": None, "account": {"rate_pct": 0}, "strategies": strategies}
    return plain_config(**tables | changes)


def test_one_series_from_another_market_is_enough_to_run(tmp_path):
    prices = sp500.load()
    assert not import_files(prices, tmp_path, "SPX", calendar="nyse").notes
    result = check_store(tmp_path)
    assert result.coverage.to_numpy().tolist() == [
        ["spot", "SPX", "1999-01-04", "2018-12-31", len(prices), 0]
    ]
    assert not result.faults

    free = {"spots": {"us": {"prefixes": ["SPX"]}}}
    ran = run(holding("SPX", forecast_from="2018-10-01", rules=free), tmp_path, jobs=1)
    last_quarter = prices.loc["2018-10-01":]
    assert ran.equity.date.tolist() == last_quarter.index.tolist()
    assert ran.equity.equity.diff().iloc[-1] == pytest.approx(
        ran.fills.quantity.sum() * last_quarter.Close.diff().iloc[-1], abs=0.02
    )
    assert ran.manifest.sessions_a_year == 252


def test_another_markets_days_are_noticed_and_a_store_keeps_its_calendar(tmp_path):
    golden_week = series("AAPL", ["2018-10-01"])
    assert "name its calendar" in import_files(golden_week, tmp_path).notes[0]
    with pytest.raises(InputError, match=r"XSHG.*XNYS"):
        import_files(golden_week, tmp_path, calendar="XNYS")
    with pytest.raises(InputError, match="Did you mean 'XNYS'"):
        set_calendar(tmp_path, "XNYSS")
    set_calendar(tmp_path, "XNYS")
    assert Store(tmp_path).market().today == day("2018-10-01")


def test_a_continuous_series_is_forecast_and_never_traded(tmp_path):
    import_files(series("IF888", shanghai().between("2022-03-01", "2022-04-30")), tmp_path)
    assert len(run(holding("IF888", strategies={}), tmp_path, jobs=1).forecasts)
    with pytest.raises(InputError, match="IF888, a continuous series"):
        run(holding("IF888"), tmp_path, jobs=1)


def test_dates_past_the_published_calendar_run_and_are_marked(tmp_path):
    last = shanghai().published_through
    days = shanghai().between(last - 120, last + 20)
    assert "provisional" in import_files(series("A", days), tmp_path).notes[0]
    assert [f.rows for f in check_store(tmp_path).findings if f.kind == "provisional"] == [
        np.count_nonzero(days > last)
    ]
    for end, marked in ((last - 10, False), (last, True), (last + 20, True)):
        config = holding("A", forecast_from=str(last - 30), end=str(end))
        notes = run(config, tmp_path, jobs=1).manifest.notes
        assert any("provisional" in note for note in notes) == marked


def test_provisional_sessions_leave_out_the_statutory_holidays():
    # The lunar year 2035 begins on Thursday, 8 February.
    sessions = shanghai().between("2035-02-05", "2035-02-12")
    assert sessions.astype(str).tolist() == ["2035-02-05", "2035-02-06", "2035-02-12"]


def test_a_holiday_file_overrides_the_calendar_and_moves_expiries(tmp_path):
    store, file = tmp_path / "store", tmp_path / "holidays.csv"
    rows = pd.DataFrame({"date": "2021-03-01", "contract": ["IF2103", "IO2103-C-5000"], "close": 9})
    import_files(rows, store)
    file.write_text("# ours\n2021/3/19 typhoon\n2021-03-06 open\n2035-02-12\n")
    calendar = set_calendar(store, holidays=file)
    assert calendar.shift(day("2021-03-05"), 1) == day("2021-03-06")
    assert calendar.is_provisional(day("2035-02-13"))
    market = Store(store).market()
    assert market.listed("IF")["expiry"] == market.chain("000300")["expiry"] == day("2021-03-22")

    calendar = set_calendar(store, through=dt.date(2035, 12, 31))
    assert not calendar.is_provisional(day("2035-02-13"))
    assert calendar.shift(day("2035-02-09"), 1) == day("2035-02-13")
    file.write_text("date\n2021-03-32\n")
    with pytest.raises(InputError, match="line 2"):
        set_calendar(store, holidays=file)

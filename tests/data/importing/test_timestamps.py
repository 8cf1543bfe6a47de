"""Unix time, time zones and intraday rows."""

import numpy as np
import pandas as pd
import pytest

from basisline.data import InputError, Store, import_files
from basisline.data.exchange.calendar import shanghai_calendar
from basisline.data.exchange.spec import load_spec
from basisline.data.funds.net_values import net_values_of, read_net_values
from basisline.data.signals.inputs import InputFile

DAYS = pd.DatetimeIndex(shanghai_calendar().between("2023-03-01", "2023-04-28")).as_unit("ns")
CLOSES = (100 + np.sin(np.arange(len(DAYS)))).round(2)


def saved(tmp_path, stamps, heading="time"):
    table = pd.DataFrame({heading: stamps, "close": CLOSES[: len(stamps)]})
    table.to_csv(tmp_path / "prices.csv", index=False)
    return tmp_path / "prices.csv"


def imported(tmp_path, path, **options):
    import_files(path, tmp_path / "store", symbol="ABC", **options)
    return Store(tmp_path / "store").table("spot")["date"].tolist()


def moments(zone, clock):
    return (DAYS + pd.Timedelta(clock)).tz_localize(zone).tz_convert("UTC")


SPELLINGS = {
    "seconds": lambda times: times.asi8 // 10**9,
    "milliseconds": lambda times: times.asi8 // 10**6,
    "microseconds": lambda times: times.asi8 // 10**3,
    "nanoseconds": lambda times: times.asi8,
    "a float": lambda times: times.asi8 / 10**9,
    "+00:00": lambda times: times,
    "Z": lambda times: times.strftime("%Y-%m-%dT%H:%M:%S.000Z"),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
@pytest.mark.parametrize(
    ("zone", "clock"),
    [
        ("UTC", "0h"),
        ("Asia/Shanghai", "0h"),
        ("Asia/Shanghai", "9.5h"),
        ("Asia/Kolkata", "0h"),
        ("Europe/London", "0h"),
        ("America/New_York", "9.5h"),
        ("America/New_York", "16h"),
    ],
)
def test_a_moment_is_dated_by_its_session(tmp_path, spelling, zone, clock):
    path = saved(tmp_path, SPELLINGS[spelling](moments(zone, clock)))
    assert imported(tmp_path, path) == DAYS.tolist()
    assert read_net_values(path).price.index.tolist() == DAYS.tolist()


def test_unix_time_in_the_first_column_needs_no_heading(tmp_path):
    path = saved(tmp_path, moments("UTC", "0h").asi8 // 10**6, heading="")
    assert imported(tmp_path, path) == DAYS.tolist()


def test_a_series_in_utc_is_dated_by_its_sessions():
    series = pd.Series(CLOSES, moments("Asia/Shanghai", "0h"), name="nav")
    assert net_values_of(series, "The fund").price.index.tolist() == DAYS.tolist()
    with pytest.raises(InputError, match="a day early"):
        net_values_of(series.tz_convert(None), "The fund")


def test_unix_time_that_may_be_on_either_day_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"line 2.* Unix time"):
        imported(tmp_path, saved(tmp_path, moments("Asia/Shanghai", "0h").asi8[:3] // 10**9))


@pytest.mark.parametrize(
    ("stamps", "fault"),
    [
        (moments("Asia/Shanghai", "0h").tz_convert(None), "early"),
        (moments("Asia/Shanghai", "0h").tz_convert(None)[:5], "early"),
        (moments("Asia/Shanghai", "0h").date, "early"),
        (moments("Asia/Shanghai", "0h").tz_convert("America/New_York"), "early"),
        (DAYS[:15].append(DAYS[15:] - pd.Timedelta("1D"))[1:].drop_duplicates(), "early"),
        (moments("America/New_York", "16h").tz_convert("Asia/Shanghai"), "late"),
    ],
)
def test_dates_that_a_time_zone_moved_are_refused(tmp_path, stamps, fault):
    path = saved(tmp_path, stamps)
    for read in (read_net_values, lambda path: imported(tmp_path, path)):
        with pytest.raises(InputError, match=f"a day {fault}"):
            read(path)
    assert not Store(tmp_path / "store").exists()


@pytest.mark.parametrize(
    "stamps",
    [
        DAYS + pd.Timedelta("16h"),
        pd.date_range("2023-01-01", periods=30, freq="W-SUN"),
        pd.date_range("2023-01-01", periods=30, freq="D"),
        pd.date_range("2023-04-01", periods=5, freq="ME"),
    ],
)
def test_afternoons_week_ends_and_month_ends_are_left_alone(tmp_path, stamps):
    assert read_net_values(saved(tmp_path, stamps)).price.index.tolist() == [*stamps.normalize()]


def test_a_market_that_trades_on_sundays_may_have_them(tmp_path):
    days = pd.date_range("2023-05-07", periods=14)
    days = days[~days.day_of_week.isin([4, 5])]
    assert imported(tmp_path, saved(tmp_path, days), calendar="XTAE") == days.tolist()


def test_an_input_in_unix_time_keeps_its_hour_and_one_a_day_early_is_refused(tmp_path):
    late = moments("Asia/Shanghai", "17h")
    rows = InputFile(path=str(saved(tmp_path, late.asi8 // 10**6))).read("close", load_spec())
    assert rows["moment"].tolist() == [*(DAYS + pd.Timedelta("17h"))]
    early = saved(tmp_path, moments("Asia/Shanghai", "0h").tz_convert(None))
    with pytest.raises(InputError, match="a day early"):
        InputFile(path=str(early)).read("close", load_spec())


HOURS = (DAYS[:3].to_numpy()[:, None] + pd.to_timedelta([10, 11, 14, 15], "h").to_numpy()).ravel()
HOURS = pd.DatetimeIndex(HOURS)


@pytest.mark.parametrize(
    "stamps",
    [
        {"datetime": HOURS},
        {"datetime": HOURS[::2]},
        {"time": HOURS.tz_localize("Asia/Shanghai").as_unit("ms").asi8},
        {"stime": HOURS.strftime("%Y%m%d%H%M%S")},
        {"date": HOURS.date[::2], "UpdateTime": HOURS.strftime("%H:%M:%S")[::2]},
        {"日期": HOURS.date, "时间": HOURS.strftime("%H%M")},
    ],
)
def test_intraday_rows_are_refused_in_one_line(tmp_path, stamps):
    table = pd.DataFrame(stamps)
    table.assign(close=CLOSES[: len(table)]).to_csv(tmp_path / "bars.csv", index=False)
    for read in (read_net_values, lambda path: imported(tmp_path, path, replace=True)):
        with pytest.raises(InputError, match=r"^.* 2023-03-01.* intraday .* daily .*$"):
            read(tmp_path / "bars.csv")

import numpy as np
import pandas as pd
import pytest

from basisline.data import InputError, Synthetic, build_market, synthetic_market
from basisline.data.signals.inputs import InputFile, with_input

MARKET = synthetic_market(Synthetic(start="2022-01-01", end="2023-12-31"))


@pytest.fixture
def known(tmp_path):
    def read(text, encoding="utf-8", market=MARKET, **settings):
        (tmp_path / "in.csv").write_text(text, encoding)
        file = InputFile(path=str(tmp_path / "in.csv"), **settings)
        market = with_input(market, "x", file.read("x", market.spec), file.lag_days)
        return pd.Series(market.input("x"), pd.DatetimeIndex(market.days))

    return read


def every(dates):
    return "date,value\n" + "".join(f"{day:%Y-%m-%d},{n}\n" for n, day in enumerate(dates))


@pytest.mark.parametrize(
    ("dated", "lag", "first"),
    [
        ("2023-03-02", 0, "2023-03-02"),
        ("2023-03-02", 1, "2023-03-03"),
        ("2023-03-03", 1, "2023-03-06"),
        ("2023-03-04", 0, "2023-03-06"),
        ("2023-03-04", 1, "2023-03-06"),
        ("2023-03-04", 2, "2023-03-07"),
        ("2023-01-20", 1, "2023-01-30"),
        ("2023-02", 1, "2023-03-01"),
        ("2023-03-02 15:00:00", 0, "2023-03-02"),
        ("2023-03-02 15:30", 0, "2023-03-03"),
        ("2023-03-02 9:30 PM", 0, "2023-03-03"),
        ("2023-03-02 21:30", 1, "2023-03-03"),
        ("2023-03-02T09:00:00-05:00", 0, "2023-03-03"),
    ],
)
def test_a_value_is_first_used_its_lag_after_its_date(known, dated, lag, first):
    values = known(f"date,value\n{dated},-1.5\n", lag_days=lag)
    assert values.first_valid_index() == pd.Timestamp(first) and values[first] == -1.5


def test_the_latest_of_a_weekends_values_serves_on_monday(known):
    values = known("date,value\n2023-03-05,3\n2023-03-03,1\n2023-03-04,2\n2023-03-06,0\n")
    assert values["2023-03-06":"2023-03-07"].tolist() == [3, 0]


@pytest.mark.parametrize(("spacing", "low", "high"), [("D", 5, 5), ("W", 10, 10), ("ME", 40, 46)])
def test_a_series_is_carried_between_its_values_and_not_long_after_its_end(
    known, spacing, low, high
):
    values = known(every(pd.date_range("2020-01-01", "2023-06-30", freq=spacing)))
    assert values[:"2023-06-30"].notna().all()
    assert low <= (values == values.max()).sum() - 1 <= high


def test_later_rows_change_nothing_before_them(known):
    dates = pd.Timestamp("2022-01-01") + pd.to_timedelta(
        np.random.default_rng(0).geometric(0.08, 50).cumsum(), "D"
    )
    whole = known(every(dates))
    for count in (1, 2, 7, 30):
        last = dates[count]
        pd.testing.assert_series_equal(known(every(dates[:count]))[:last], whole[:last])


@pytest.mark.parametrize(
    ("text", "settings"),
    [
        ("日期,北向净流入(亿元)\n2023年3月2日,-1200.5\n", {"encoding": "gb18030"}),
        ("Flows\n\nDate;Net\n14.03.2023;\n02.03.2023;-1.200,5\n", {}),
        (',date,value\n0,20230302,"(1,200.5)"\n', {}),
        ("date,buy,Net\n2023-03-02,7,-1200.5\n", {"column": "net"}),
        ("date,x,y\n2023-03-02,-1200.5,3\n2023-03-02,-1200.5,3\n", {}),
        ("date,source,score\n2023-03-02,wire,-1200.5\n", {}),
    ],
)
def test_a_file_is_read_as_people_save_it(known, text, settings):
    assert known(text, **settings).dropna()[:1].to_dict() == {pd.Timestamp("2023-03-03"): -1200.5}


@pytest.mark.parametrize(
    ("text", "settings", "told"),
    [
        ("date,buy,sell\n2023-03-02,1,2\n", {}, "buy, sell.*column = "),
        ("date,net\n2023-03-02,1\n", {"column": "nett"}, "Did you mean 'net'"),
        ("date,value\n2023-03-02,1\n2023-03-02,2\n", {}, "line 3: 2023-03-02 has another"),
        ("date,value\n2023-03-02,1\n2023-03-03,up\n", {}, "line 3: 'value' is 'up'"),
        ("date,value\n2023-03-02,1\n2023-03-03,inf\n", {}, "line 3: 'value' is 'inf'"),
        ("date,value\n2023-03-02,1%\n2023-03-03,0.02\n", {}, "line 3.*in percent"),
        ("date,value\n2023-03-02,\n", {}, "has no value"),
    ],
)
def test_a_file_that_is_unclear_is_refused(known, text, settings, told):
    with pytest.raises(InputError, match=told):
        known(text, **settings)


@pytest.mark.parametrize(
    ("dated", "first"),
    [
        ("2023-03-02 15:30", "2023-03-02"),
        ("2023-03-02 16:01", "2023-03-03"),
        # 20:30 in UTC is 15:30 in New York's winter, and 16:30 in its summer.
        ("2023-03-02T20:30:00Z", "2023-03-02"),
        ("2023-06-01T20:30:00Z", "2023-06-02"),
        ("2023-03-03 04:30+08:00", "2023-03-02"),
        ("2023-03-02 13:30-08:00", "2023-03-03"),
    ],
)
def test_a_time_is_set_against_its_own_markets_close(known, dated, first):
    spot = pd.DataFrame({"date": pd.bdate_range("2023-02-27", "2023-06-09"), "close": 4000.0})
    market = build_market({"spot": spot.assign(symbol="SPX")})
    values = known(f"date,value\n{dated},1\n", market=market, lag_days=0)
    assert values.first_valid_index() == pd.Timestamp(first)

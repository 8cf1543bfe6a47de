import numpy as np
import pandas as pd
import pytest
from experiments import cut, quick_tables, scrambled
from message_codes import pattern
from scenario import bar, tiny_market

from basisline.data import InputError, Source, build_market
from basisline.data.market.dividends import expected_dividends
from basisline.data.market.gaps import fill_forward
from basisline.data.market.volatility import trailing_volatility


@pytest.fixture(scope="module")
def tables():
    return quick_tables(end="2021-06-30")


@pytest.mark.parametrize("day", ["2021-01-05", "2021-03-17", "2021-03-19", "2021-05-06"])
def test_a_view_is_the_market_that_never_had_later_data(tables, day):
    view = build_market(tables).as_of(day)
    assert view.digest() == build_market(cut(tables, day)).digest()
    assert view.digest() == build_market(scrambled(tables, day)).as_of(day).digest()
    assert max(series.dates[-1] for series in view.series.values()) == np.datetime64(day)


def test_the_digest_notices_any_table(tables):
    digests = {build_market(tables).digest()}
    for name in ("spot", "futures", "options", "rates", "dividend_yields"):
        digests.add(build_market(tables | scrambled({name: tables[name]}, "2021-06-29")).digest())
    assert len(digests) == 6


def test_a_view_cannot_be_written_to(tables):
    with pytest.raises(ValueError, match="read-only"):
        build_market(tables).as_of("2021-03-01").spot("000300")["close"][0] = 1


def test_gaps_fill_forward_only_and_not_for_long():
    nan = np.nan
    filled = fill_forward(np.array([nan, 1, nan, nan, nan, 2]), max_age=2)
    np.testing.assert_array_equal(filled, [nan, 1, 1, 1, nan, 2])


def test_rows_on_holidays_are_left_out_and_counted():
    spot = pd.DataFrame(
        {"date": pd.to_datetime(["2018-06-15", "2018-06-18", "2018-06-19"]), "symbol": "600000"}
    )
    market = build_market({"spot": spot.assign(close=[1.0, 9.0, 2.0])})
    assert market.spot("600000")["close"].tolist() == [1, 2]
    assert market.closed_day_rows[Source("spot", "600000")].tolist() == [
        pd.Timestamp("2018-06-18").date()
    ]


def test_a_missing_series_is_named(tables):
    with pytest.raises(InputError, match=pattern("names.futures", name="IC") + r" \(.*IF\)"):
        build_market(tables).main("IC")


def held(prices, interests):
    return [bar(price, open_interest=n) for price, n in zip(prices, interests, strict=True)]


def test_the_main_contract_follows_yesterdays_open_interest_and_never_moves_back():
    bars = {"IF2103": held([100] * 4, [9, 1, 9, 9]), "IF2104": held([80] * 4, [5, 5, 5, 5])}
    assert tiny_market(bars).main("IF")["contract"][1:].tolist() == ["IF2103"] * 2 + ["IF2104"] * 2


def test_the_jump_at_a_roll_is_not_a_return():
    bars = {"IF2103": held([100, 100, 110], [9, 1, 1]), "IF2104": held([80, 80, 84], [5, 5, 5])}
    main = tiny_market(bars).main("IF")[1:]
    assert main["last"].tolist() == [100, 100, 84]
    assert (main["last"] * main["factor"]).tolist() == pytest.approx([100, 100, 105])


def test_a_contract_is_not_the_main_one_on_its_last_day():
    bars = {"IF2103": held([100] * 2, [9, 9]), "IF2104": held([80] * 2, [1, 1])}
    assert tiny_market(bars, "2021-03-18").main("IF")["contract"][1:].tolist() == [
        "IF2103",
        "IF2104",
    ]


def test_trailing_volatility_is_the_root_mean_square_of_log_returns():
    volatility = trailing_volatility(np.exp([0, 0.03, -0.01, -0.01]), days=2)
    np.testing.assert_allclose(volatility, [np.nan, np.nan, 0.05 / 2**0.5, 0.04 / 2**0.5])


def test_expected_dividends_repeat_the_season_of_earlier_years():
    days = pd.bdate_range("2019-01-01", "2022-05-31")
    paid = np.select(
        [days == "2019-07-10", days == "2020-07-10", days == "2021-07-09"], [0.01, 0.02, 0.06]
    )
    index = pd.DataFrame({"date": days, "symbol": "000300", "close": 100.0})
    total = index.assign(symbol="H00300", close=100 * np.exp(paid.cumsum()))
    other = index.assign(symbol="000016")
    yields = pd.concat([index.assign(yield_pct=2.0), other.assign(yield_pct=3.0)])
    market = build_market({"spot": pd.concat([index, total, other]), "dividend_yields": yields})
    through = np.array(["2022-06-17", "2022-07-15"], "datetime64[D]")
    assert expected_dividends(market, "000300", through) == pytest.approx([0, 0.03])
    assert expected_dividends(market, "000016", through) == pytest.approx([0, 0.045])
    alone = market.only([Source("dividend_yields", "000016")])
    assert expected_dividends(alone, "000016", through) == pytest.approx(
        [0.03 * 17 / 365, 0.03 * 45 / 365]
    )

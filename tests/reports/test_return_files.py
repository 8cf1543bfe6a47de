import numpy as np
import pandas as pd
import pytest
from scipy import stats

from basisline.data import InputError, shanghai_calendar
from basisline.reports import read_returns, return_blocks, returns_tearsheet

DAYS = pd.DatetimeIndex(shanghai_calendar().between("2021-01-01", "2022-12-31"), name="date")
_RNG = np.random.default_rng(0)
MARKET = pd.Series(_RNG.normal(0.0003, 0.012, len(DAYS)), DAYS, name="market").round(6)
OWN = (0.4 * MARKET + _RNG.normal(0.0002, 0.004, len(DAYS))).round(6).rename("own")
NAV, INDEX = (1 + OWN).cumprod(), 4000 * (1 + MARKET).cumprod()


@pytest.fixture(autouse=True)
def no_pictures(monkeypatch):
    monkeypatch.setattr(return_blocks, "quantstats_sheet", lambda *_: None)


@pytest.fixture
def saved(tmp_path):
    def save(table, **options):
        table.to_csv(tmp_path / "fund.csv", **options)
        return tmp_path / "fund.csv"

    return save


@pytest.mark.parametrize(
    ("table", "options"),
    [
        (OWN.rename("return"), {}),
        (OWN.rename("0"), {"index_label": ""}),
        (100 * OWN.rename("return_pct"), {"sep": ";", "decimal": ","}),
        (100 * OWN.rename("涨跌幅(%)"), {"index_label": "日期", "encoding": "gb18030"}),
        (OWN.map("{:.4%}".format), {"encoding": "utf-8-sig"}),
        (NAV.rename("单位净值")[::-1], {"index_label": "净值日期", "date_format": "%Y/%m/%d"}),
        (NAV.rename("My Fund"), {"sep": "\t", "encoding": "utf-16"}),
        ((1e8 * NAV).map("{:,.2f}".format).rename("Equity"), {}),
        (pd.concat([NAV, NAV[5:9]]).rename("nav"), {}),
        (pd.DataFrame({"code": "000300", "close": NAV, "pct_chg": (100 * OWN).round(2)}), {}),
    ],
)
def test_a_file_as_users_save_it_gives_the_same_returns(saved, table, options):
    returns = read_returns(saved(table, **options)).values
    assert returns.index.tolist() == DAYS.tolist()
    np.testing.assert_allclose(returns[1:], OWN[1:], atol=1e-9)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (100 * OWN.rename("return"), "in percent or in fractions"),
        (20 * OWN.rename("pct_chg"), "in percent or in fractions"),
        ((0.008 + OWN / 100).rename("return"), "in percent or in fractions"),
        (NAV.rename("return"), "looks like values"),
        ((NAV - 1).rename("return"), "cumulative"),
        ((NAV - 1).map("{:.2%}".format).rename("累计收益率"), "cumulative"),
        (OWN.rename("nav"), "must be above 0"),
        (pd.DataFrame({"own": OWN, "market": MARKET}), "--column"),
        (pd.concat([NAV, 2 * NAV[5:6]]).rename("nav"), "another number"),
        (OWN.astype(object).mask(DAYS[9] == DAYS, "1.2x"), "line 11"),
        (OWN.astype(object).mask(DAYS[9] == DAYS, "1%"), "percent signs"),
        (NAV[:2].rename("nav"), "too few"),
    ],
)
def test_what_is_unclear_or_wrong_is_refused_with_its_cause(saved, table, message):
    with pytest.raises(InputError, match=message):
        read_returns(saved(table))


def test_a_column_and_a_unit_settle_it(saved):
    path = saved(pd.DataFrame({"Own": 100 * OWN, "Market": MARKET}))
    np.testing.assert_allclose(read_returns(path, "OWN", "percent").values, OWN)


def test_a_sheet_of_several_indices_needs_one_named(tmp_path):
    rows = pd.concat([INDEX, 900 * NAV], axis="columns", sort=True).to_csv(header=False)
    (tmp_path / "wide.csv").write_text(",收盘价,\n时间,沪深300,中证500\n" + rows, "utf-8")
    with pytest.raises(InputError, match="沪深300, 中证500"):
        read_returns(tmp_path / "wide.csv")
    np.testing.assert_allclose(read_returns(tmp_path / "wide.csv", "中证500").values[1:], OWN[1:])


def test_a_value_that_only_falls_from_one_is_not_taken_for_returns():
    falling = pd.Series(0.999 ** np.arange(len(DAYS)), DAYS)
    figures = returns_tearsheet(falling).findings.iloc[0]
    assert figures.max_drawdown == pytest.approx(0.999 ** (len(DAYS) - 1) - 1)


def test_a_longer_benchmark_of_prices_in_another_time_zone_lines_up():
    own = OWN[100:400].tz_localize("Asia/Shanghai").shift(15, freq="h")
    figures = returns_tearsheet(own, INDEX, rate_pct=2).findings
    rate = 1.02 ** (1 / 243) - 1
    line = stats.linregress(MARKET[100:400] - rate, OWN[100:400] - rate)
    assert figures.loc["own", ["alpha", "beta"]].tolist() == pytest.approx(
        [243 * line.intercept, line.slope]
    )
    assert figures.loc["market", "total_return"] == pytest.approx(
        INDEX.iloc[399] / INDEX.iloc[99] - 1
    )


def test_gaps_lose_no_return_and_are_counted():
    report = returns_tearsheet(NAV.mask(DAYS[50] == DAYS), INDEX.drop(DAYS[[70, 71]]))
    totals = [series.iloc[-1] / series.iloc[0] - 1 for series in (NAV, INDEX)]
    assert report.findings["total_return"].tolist() == pytest.approx(totals)
    notes = " ".join(report.metrics["notes"])
    assert ("no change: 1." in notes, "last value stands: 2." in notes) == (True, True)


@pytest.mark.parametrize(("period", "periods"), [("W", 52), ("ME", 12)])
def test_a_weekly_or_monthly_fund_meets_a_daily_benchmark(period, periods):
    fund, index = (series.resample(period).last().dropna() for series in (NAV, INDEX))
    figures = returns_tearsheet(fund, INDEX).findings
    assert figures["volatility"].tolist() == pytest.approx(
        [series.pct_change().std() * periods**0.5 for series in (fund, index)]
    )


def test_left_out_flat_days_and_unshared_dates_are_refused():
    with pytest.raises(InputError, match="0 for a flat day"):
        returns_tearsheet(OWN[MARKET > -0.004])
    with pytest.raises(InputError, match="too few dates"):
        returns_tearsheet(OWN[:100], MARKET[200:])

import re

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from basisline.data import InputError
from basisline.data.exchange.calendar import shanghai_calendar
from basisline.reports import read_returns, returns_tearsheet
from basisline.reports.pages import return_blocks
from basisline.reports.statistics.returns import Track, by_year, rolling_year
from basisline.reports.statistics.spacing import spans_of

DAYS = pd.DatetimeIndex(shanghai_calendar().between("2021-01-01", "2022-12-31"), name="date")
_RNG = np.random.default_rng(0)
MARKET = pd.Series(_RNG.normal(0.0003, 0.012, len(DAYS)), DAYS, name="market").round(6)
OWN = (0.4 * MARKET + _RNG.normal(0.0002, 0.004, len(DAYS))).round(6).rename("own")
NAV, INDEX = (1 + OWN).cumprod(), 4000 * (1 + MARKET).cumprod()


def years_of(series):
    return (series.index[-1] - series.index[0]).days / 365.25


@pytest.fixture(autouse=True)
def no_quantstats(monkeypatch):
    monkeypatch.setattr(return_blocks, "quantstats_figures", lambda *_: None)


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
        ((NAV - 1).map("{:.10%}".format).rename("累计收益率"), {}),
        ((100 * NAV - 100).rename("Cumulative Return (%)"), {}),
        (np.log1p(OWN).rename("log_return"), {}),
        (
            pd.DataFrame({"日期_Date": DAYS, "股票代码_Stkcd": 1, "收盘价_Clpr": NAV}),
            {"index": False},
        ),
        (NAV.rename("沪深300全收益"), {}),
        (NAV.rename("Total Return Index"), {}),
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
        (100 * OWN.rename("return"), "`unit='percent'`"),
        (20 * OWN.rename("pct_chg"), "`unit='percent'`"),
        ((0.008 + OWN / 100).rename("return"), "`unit='percent'`"),
        (NAV.rename("return"), "looks like values"),
        ((NAV - 1).rename("return"), "cumulative"),
        ((NAV - 1).map("{:.2%}".format).rename("收益率"), "cumulative"),
        ((100 * NAV - 100)[:25].rename("return"), "cumulative"),
        ((2 + OWN).rename("七日年化收益率(%)"), "is a yield"),
        (OWN.rename("nav"), "must be above 0"),
        (pd.DataFrame({"own": OWN, "market": MARKET}), "`column=`"),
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


WIND = {
    "two rows": ",收盘价,\n时间,沪深300,中证500\n{wide}",
    "names and codes": "收盘价\n名称,沪深300,中证500\n代码,000300.SH,000905.SH\n{wide}",
    "codes": "日期,000300.SH,000905.SH\n{wide}",
    "names": "日期,沪深300,中证500\n{wide}",
    "indicators": "指标名称,沪深300:收盘价,中证500:收盘价\n频率,日,日\n{wide}数据来源:Wind\n",
    "listed": "日期,代码,名称,收盘价(元)\n{long}",
}


@pytest.mark.parametrize("layout", WIND)
def test_one_of_a_sheets_indices_is_named_by_any_spelling_of_its_code(tmp_path, layout):
    closes = {("000300.SH", "沪深300"): INDEX, ("000905.SH", "中证500"): 900 * NAV}
    wide = pd.concat(closes, axis="columns", sort=True).to_csv(header=False)
    long = pd.concat(closes).reorder_levels([2, 0, 1]).to_csv(header=False)
    (path := tmp_path / "wind.csv").write_text(WIND[layout].format(wide=wide, long=long), "utf-8")
    for name in ("中证500", "000905", "000905.SH"):
        found = read_returns(path, name)
        np.testing.assert_allclose(found.values[1:], OWN[1:])
        assert found.symbol == "000905"
    with pytest.raises(InputError, match="column="):
        read_returns(path)
    with pytest.raises(InputError, match="no column 'H00905'"):
        read_returns(path, "H00905")


@pytest.mark.parametrize("heading", ["累计收益率", "cum_return", "return", "策略收益"])
@pytest.mark.parametrize("scale", [1, 100])
@pytest.mark.parametrize("start", [0, 0.3])
def test_no_unit_that_a_refusal_offers_misreads_cumulative_returns(saved, heading, scale, start):
    path = saved((scale * ((1 + start) * NAV / NAV.iloc[0] - 1)).rename(heading))
    with pytest.raises(InputError, match="cumulative") as refusal:
        read_returns(path)
    offered = re.findall(r"unit='(\w+)'", str(refusal.value))
    assert len(offered) == (heading in ("累计收益率", "cum_return"))
    for unit in offered:
        np.testing.assert_allclose(read_returns(path, unit=unit).values[1:], OWN[1:], atol=1e-9)
    if not offered:
        with pytest.raises(InputError, match="cumulative"):
            read_returns(path, unit="percent" if scale == 100 else "fraction")


def test_the_growth_of_one_under_a_heading_of_cumulative_returns_is_a_value(saved):
    path = saved(NAV.rename("cum_return"))
    with pytest.raises(InputError, match="unit='value'"):
        read_returns(path)
    np.testing.assert_allclose(read_returns(path, unit="value").values[1:], OWN[1:], atol=1e-9)


def test_a_unit_does_not_turn_a_days_return_into_a_weeks(saved):
    with pytest.raises(InputError, match="a day's return"):
        read_returns(saved((100 * OWN[::5]).rename("日收益率")), unit="percent")


@pytest.mark.parametrize(
    ("series", "options"), [(OWN, {}), (NAV, {}), (OWN.tz_localize("UTC"), {"sep": "\t"})]
)
def test_the_headings_that_a_refusal_advises_give_the_right_returns(saved, series, options):
    path = saved(series, header=False, **options)
    with pytest.raises(InputError, match="no headings") as refusal:
        read_returns(path)
    advised = str(refusal.value).split()[-1].replace(",", options.get("sep", ","))
    path.write_text(f"{advised}\n{path.read_text()}")
    np.testing.assert_allclose(read_returns(path).values[1:], OWN[1:], atol=1e-9)


def test_a_custodians_valuation_sheet_is_named_as_one(tmp_path):
    (tmp_path / "sheet.csv").write_text(
        "某基金估值表\n日期:2022-06-30,,,单位净值:1.2340\n科目代码,科目名称,成本,市值\n1002,存款,5,5\n",
        "utf-8",
    )
    with pytest.raises(InputError, match=r"one day's valuation \(2022-06-30, 1.2340\)"):
        read_returns(tmp_path / "sheet.csv")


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
    assert ("no change: 1." in notes, "next shared date: 2." in notes) == (True, True)


@pytest.mark.parametrize("period", ["W", "ME"])
def test_a_weekly_or_monthly_fund_meets_a_daily_benchmark(period):
    fund, index = (series.resample(period).last().dropna() for series in (NAV, INDEX))
    periods = (len(fund) - 1) / years_of(fund)
    figures = returns_tearsheet(fund, INDEX).findings
    assert figures["volatility"].tolist() == pytest.approx(
        [series.pct_change().std() * periods**0.5 for series in (fund, index)]
    )


def test_left_out_flat_days_and_unshared_dates_are_refused():
    with pytest.raises(InputError, match="0 for a flat day"):
        returns_tearsheet(OWN[MARKET > -0.004])
    with pytest.raises(InputError, match="too few dates"):
        returns_tearsheet(OWN[:100], MARKET[200:])


FRIDAYS = NAV.groupby(DAYS.to_period("W")).tail(1)
MONTH_ENDS = NAV.resample("ME").last()
SPACINGS = {
    "daily": NAV,
    "weekly": FRIDAYS,
    "weekly with month ends": FRIDAYS.combine_first(MONTH_ENDS),
    "monthly, then weekly": pd.concat([MONTH_ENDS[:"2021-09"], FRIDAYS["2021-10":]]),
    "weekly, then daily": pd.concat([FRIDAYS[:"2022-03"], NAV["2022-04":]]),
    "filled down": FRIDAYS.reindex(DAYS).ffill().dropna(),
    "filled down, then daily": FRIDAYS.combine_first(NAV["2022-04":])
    .reindex(DAYS)
    .ffill()
    .dropna(),
    "blank between weeks": FRIDAYS.reindex(DAYS),
}


@pytest.mark.parametrize("spacing", SPACINGS)
def test_any_spacing_is_annualised_by_time_and_measured_between_real_values(spacing):
    fund = SPACINGS[spacing].rename("nav")
    known = fund.dropna()
    alone = returns_tearsheet(fund).findings.iloc[0]
    assert alone.cagr == pytest.approx(
        (known.iloc[-1] / known.iloc[0]) ** (1 / years_of(known)) - 1
    )
    assert alone.volatility == pytest.approx(OWN.std() * 243**0.5, rel=0.15)
    # Half of the fund's log return is exactly a benchmark, so its beta is 2 at any spacing.
    beside = returns_tearsheet(fund, (NAV**0.5).rename("index")).findings.iloc[0]
    assert beside.beta == pytest.approx(2, abs=0.02)


@pytest.mark.parametrize("spacing", ["weekly, then daily", "filled down"])
def test_a_stale_benchmark_does_not_lower_beta(spacing):
    figures = returns_tearsheet((NAV**0.5).rename("nav"), SPACINGS[spacing].rename("index"))
    assert figures.findings["beta"].iloc[0] == pytest.approx(0.5, abs=0.005)


@pytest.mark.parametrize(
    "is_in", [np.arange(len(DAYS)) // 40 % 2 == 0, _RNG.random(len(DAYS)) < 0.2]
)
def test_days_in_cash_are_not_taken_for_values_filled_down(is_in):
    own = (MARKET * is_in).rename("own")
    beta = returns_tearsheet(own, MARKET).findings["beta"].iloc[0]
    assert beta == pytest.approx(stats.linregress(MARKET, own).slope)


def test_another_markets_daily_returns_have_their_own_year():
    days = pd.bdate_range("2021-01-04", periods=len(OWN))
    report = returns_tearsheet(OWN.set_axis(days))
    assert report.metrics["sessions_a_year"] == 261
    assert report.findings["volatility"].iloc[0] == pytest.approx(OWN.std() * 261**0.5, rel=1e-3)


def test_months_are_whole_periods(tmp_path):
    (tmp_path / "m.csv").write_text("month,return\n2023-01,0.02\n2023-02,-0.01\n2023-03,0.01\n")
    figures = returns_tearsheet(tmp_path / "m.csv").findings.iloc[0]
    assert figures.total_return == pytest.approx(1.02 * 0.99 * 1.01 - 1)
    assert figures.cagr == pytest.approx((1.02 * 0.99 * 1.01) ** 4 - 1, rel=0.04)


def test_a_years_sharpe_and_the_rolling_figures_follow_a_change_of_frequency():
    fund = pd.concat([FRIDAYS[:"2021"], NAV["2022":]]).pct_change()[1:].to_frame("own")
    spans = spans_of(fund.index.insert(0, FRIDAYS.index[0]))
    track = Track(fund, fund, "own", None, spans)
    daily = OWN["2022":]
    assert by_year(track)["sharpe"][2022] == pytest.approx(daily.mean() / daily.std() * 243**0.5)
    volatility = rolling_year(track)["volatility"]["own"]
    assert volatility.iloc[-1] == pytest.approx(daily.std() * 243**0.5, rel=0.01)
    assert volatility.iloc[0] == pytest.approx(fund["own"][:"2021"].std() * 51**0.5, rel=0.03)


def test_daily_rolling_figures_equal_quantstats():
    import quantstats

    table = pd.DataFrame({"own": OWN, "market": MARKET})
    ours = rolling_year(Track(table, table, "own", "market", pd.Series(1 / 243, DAYS)))
    window = {"rolling_period": 243, "periods_per_year": 243}
    np.testing.assert_allclose(
        ours["sharpe"]["own"], quantstats.stats.rolling_sharpe(OWN, **window)[242:]
    )
    np.testing.assert_allclose(
        ours["beta"]["own"], quantstats.stats.rolling_greeks(OWN, MARKET, 243)["beta"][242:]
    )


def test_the_page_says_how_a_fund_was_read_and_warns_first(saved):
    unit = NAV.mask(DAYS > "2022-03-01", NAV - 0.1).round(4).rename("单位净值")
    told = returns_tearsheet(saved(pd.DataFrame({"单位净值": unit, "累计净值": NAV.round(4)})))
    assert "as told by '累计净值': 1." in told.metrics["notes"][1]
    assert told.metrics["warnings"] == []
    vouched = returns_tearsheet(read_returns(saved(unit), unit="value"), language="zh")
    assert "疑似分红或份额折算" in vouched.metrics["warnings"][0]

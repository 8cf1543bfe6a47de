"""A benchmark has its dividends, is the index itself, and changes no figure of the lead's own."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from command_line import basisline
from experiments import plain_config, quick_tables
from message_codes import worded
from sample_pages import FEES, enhanced, market

from basisline.data import Store, build_market
from basisline.data.exchange.calendar import shanghai_calendar
from basisline.engine import run, sweep
from basisline.reports import performance, read_returns, returns_tearsheet, sweep_report, tearsheet

DAYS = pd.DatetimeIndex(shanghai_calendar().between("2019-01-01", "2022-12-31"), name="date")
_MOVES = np.random.default_rng(0).normal(0, [0.012, 0.0003], (len(DAYS), 2))
PRICE = pd.Series(4000 * np.cumprod(1 + _MOVES[:, 0]), DAYS, name="close").round(2)
TOTAL = PRICE * 1.025 ** (np.arange(len(DAYS)) / 243)
TRACKER = (TOTAL / 4000 * (1 + _MOVES[:, 1])).rename("fund")
OWN = ["total_return", "cagr", "volatility", "max_drawdown", "sharpe", "sharpe_low"]


def lead(report):
    return report.findings.iloc[0]


@pytest.mark.parametrize("sign", [1, -1])
def test_no_alpha_is_claimed_that_a_price_indexs_dividends_could_explain(sign):
    fund = (1 + sign * TRACKER.pct_change().fillna(0)).cumprod()
    report = returns_tearsheet(fund, PRICE)
    assert sign * lead(report).alpha == pytest.approx(0.025, abs=0.003)
    assert np.isnan(lead(report).alpha_p) and "alpha_dividends" in report.page.answers[0].codes
    assert lead(report).alpha_from_dividends == pytest.approx(sign * 0.05, abs=0.001)
    handout = returns_tearsheet(fund, PRICE, audience="investor")
    assert handout.page.sections[1].content.rows[1][2] == worded("say.may_be_dividends")


def test_an_alpha_beyond_any_dividends_or_against_a_total_return_is_claimed():
    def outcome(gain, benchmark, **options):
        fund = TRACKER * (1 + gain) ** (np.arange(len(DAYS)) / 243)
        return returns_tearsheet(fund, benchmark, **options).page.answers[0].codes[-1]

    assert outcome(0.05, PRICE) == outcome(0.02, TOTAL, benchmark_yield_pct=0) == "alpha_better"
    assert {
        outcome(0.02, TOTAL.rename(k)) for k in ("H00300", "沪深300全收益", "单位净值", "SPXT")
    } == {"alpha_better"}
    assert {outcome(0, PRICE.rename(k)) for k in ("Adj Close", "基准净值", "H30269")} == {
        "alpha_dividends"
    }


def test_the_total_return_is_taken_from_the_same_file_a_store_or_a_given_yield(tmp_path):
    levels = pd.concat({"沪深300": PRICE, "沪深300全收益": TOTAL}, axis="columns")
    rows = levels.to_csv(header=False)
    (tmp_path / "wide.csv").write_text(",收盘价,\n时间,沪深300,沪深300全收益\n" + rows, "utf-8")
    spot = levels.set_axis(["000300", "H00300"], axis="columns").stack().rename("close")
    Store(tmp_path / "store").write({"spot": spot.rename_axis(["date", "symbol"]).reset_index()})
    longer = pd.concat([PRICE[:3].shift(-60, freq="D"), PRICE])
    for report in (
        returns_tearsheet(TRACKER, read_returns(tmp_path / "wide.csv", "沪深300")),
        returns_tearsheet(TRACKER, PRICE, store=tmp_path / "store"),
        returns_tearsheet(TRACKER, PRICE.pct_change()[5:].rename("x"), store=tmp_path / "store"),
        returns_tearsheet(TRACKER[9:], longer, store=tmp_path / "store"),
        returns_tearsheet(TRACKER, PRICE, benchmark_yield_pct=2.5),
    ):
        assert abs(lead(report).alpha) < 0.002 and lead(report).alpha_p > 0.05
        assert "only repeat" not in report.html
    other = returns_tearsheet(TRACKER, PRICE**0.9, store=tmp_path / "store")
    assert other.findings["total_return"].iloc[1] == pytest.approx(
        (PRICE.iloc[-1] / PRICE.iloc[0]) ** 0.9 - 1
    )


@pytest.mark.parametrize(
    "index",
    [PRICE.resample("ME").last(), PRICE[:"2021-06"], PRICE["2020-03":], PRICE.drop(DAYS[9::7])],
    ids=["monthly", "ends early", "starts late", "gaps"],
)
def test_a_funds_own_figures_do_not_depend_on_its_benchmark(index):
    alone, beside = returns_tearsheet(TRACKER), returns_tearsheet(TRACKER, index)
    assert lead(beside)[OWN].tolist() == lead(alone)[OWN].tolist()
    assert lead(beside).beta == pytest.approx(1, abs=0.01)
    ours, theirs = (one.metrics["tearsheet"] for one in (alone, beside))
    assert ours["drawdowns"] == theirs["drawdowns"]
    assert ours["figures"]["fund"] == theirs["figures"]["fund"]
    for year, row in beside.metrics["years"].items():
        assert row["total_return"] == alone.metrics["years"][year]["total_return"]
        assert row["difference"] is None or 0.01 < row["difference"] < 0.04
    alone, beside = (returns_tearsheet(TRACKER, one, audience=FEES) for one in (None, index))
    assert lead(beside)[OWN].tolist() == lead(alone)[OWN].tolist()
    assert (beside.metrics["months"], beside.page.subtitle) == (
        alone.metrics["months"],
        alone.page.subtitle,
    )
    assert lead(beside).alpha < 0.012


def test_the_verdict_compares_returns_over_the_shared_dates():
    late_gain = TRACKER * 1.01 ** np.maximum(np.arange(len(DAYS)) - 900, 0)
    report = returns_tearsheet(late_gain, (TOTAL * 1.0002 ** np.arange(len(DAYS)))[:"2021"])
    assert lead(report).cagr > report.findings["cagr"].iloc[1] > lead(report).shared_cagr
    assert report.page.answers[0].codes[-2:] == ["against_shared", "alpha_worse"]


def index_return(symbol, result):
    closes = pd.Series(market().spot(symbol)["close"], market().days)
    return closes.iloc[-1] / closes[result.equity["date"].min()] - 1


def test_an_enhanced_index_has_one_index_one_yearly_excess_and_parts_that_add_up():
    report = tearsheet(enhanced())
    found, own = report.findings, report.findings.enhancements.loc["enhance"]
    index = found.strategies.loc["index"]
    assert index.total_return == pytest.approx(index_return("H00300", enhanced()))
    assert found.profit["total"]["index"] == pytest.approx(5e7 * index.total_return)
    assert (own.cagr, own.index_cagr) == pytest.approx(
        (found.strategies["cagr"]["enhance"], index.cagr)
    )
    assert own.excess == pytest.approx(own.cagr - own.index_cagr)
    assert own.excess == pytest.approx(own.discount_earned + own.interest_earned + own.other_excess)
    assert own.excess_low < own.excess < own.excess_high
    years = found.enhancement_years.query("strategy == 'enhance'")["excess"].tolist()
    assert years == pytest.approx([row["difference"] for row in report.metrics["years"].values()])


def test_an_older_folder_finds_the_index_under_the_strategy_that_replaces_it():
    older = replace(enhanced(), controls=enhanced().controls.query("strategy != 'index'"))
    pd.testing.assert_frame_equal(performance(older), performance(enhanced()))


def tracker_config(benchmark, **tables):
    strategies = {"own": {"kind": "hold", "holding": "510300"}, "hold": {"holding": benchmark}}
    return plain_config(forecast_from="2021-01-04", strategies=strategies, **tables)


def test_a_runs_price_index_is_credited_with_its_dividends():
    price, total = (run(tracker_config(k), market(), jobs=1) for k in ("000300", "H00300"))
    figures, right = (tearsheet(one).findings.strategies for one in (price, total))
    assert figures["alpha"]["own"] == pytest.approx(right["alpha"]["own"], abs=5e-4)
    assert figures["cagr"]["hold"] == pytest.approx(right["cagr"]["hold"], abs=5e-4)
    assert tearsheet(price).page.warnings == tearsheet(total).page.warnings
    grid = {"strategies.own.holding_share": [0.9, 0.99]}
    board = sweep_report(sweep(tracker_config("000300", sweep=grid), market(), jobs=1))
    assert board.findings.leaderboard["alpha"][2] == pytest.approx(figures["alpha"]["own"])


def test_without_a_total_return_a_run_or_a_sweep_claims_no_alpha_of_dividends():
    tables = quick_tables(start="2020-06-01")
    spot = tables["spot"].query("symbol != '510300'").replace({"symbol": {"H00300": "510300"}})
    lacking = build_market(tables | {"spot": spot, "distributions": tables["distributions"][:0]})
    lacking = replace(lacking, synthetic=True)
    own = performance(run(tracker_config("000300"), lacking, jobs=1)).loc["own"]
    assert own.alpha_low > 0 and np.isnan(own.alpha_p)
    config = tracker_config("000300", sweep={"strategies.own.holding_share": [0.9, 0.99]})
    swept = sweep(config, lacking, jobs=1)
    assert not sweep_report(swept).metrics["best_is_beyond_luck"]
    assert sweep_report(replace(swept, lacks_dividends=False)).metrics["best_is_beyond_luck"]


def test_the_command_finds_the_default_store_and_names_the_option_for_a_file(
    tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    TRACKER.to_csv("fund.csv")
    PRICE.to_csv("index.csv")
    refused = basisline(monkeypatch, capsys, "report", "fund.csv")
    assert (refused.status, refused.err.count("\n")) == (
        2,
        1,
    ) and "--returns fund.csv" in refused.err
    files = ("report", "--returns", "fund.csv", "--benchmark", "index.csv", "--json")

    def alpha(*options):
        shown = basisline(monkeypatch, capsys, *files, *options).out
        return json.loads(shown)["strategies"]["fund"]["alpha"]

    assert [alpha(), alpha("--benchmark-yield-pct", 2.5)] == pytest.approx([0.025, 0], abs=0.003)
    spot = pd.concat({"000300": PRICE, "H00300": TOTAL}, names=["symbol"]).reset_index()
    Store("store").write({"spot": spot})
    assert alpha() == pytest.approx(0, abs=0.003)

"""The investor's page: its benchmark, its description and its trailing returns."""

import json
import re
from dataclasses import replace
from functools import partial
from html import unescape

import numpy as np
import pandas as pd
import pytest
from command_line import basisline
from experiments import quick_tables
from message_codes import says
from sample_pages import FEES, hedges, led_by, market

from basisline.data import InputError, Store
from basisline.reports import returns_tearsheet, tearsheet


def index_returns(symbol):
    closes = pd.Series(market().spot(symbol)["close"], market().days)
    return closes[hedges().equity["date"].min() :].pct_change().dropna()


def text_of(report):
    return unescape(re.sub(r"(?s)<(script|style).*?</\1>|<[^>]*>", "", report.html))


def test_a_hedge_is_set_against_its_index_whatever_the_configs_benchmark():
    result = led_by(hedges(), "carry")
    report = result.config.report.model_copy(update={"benchmark": "front-month"})
    sheet = tearsheet(
        replace(result, config=result.config.model_copy(update={"report": report})),
        audience="investor",
    )
    lead = result.equity.query("strategy == 'carry'")["equity"].pct_change().dropna().to_numpy()
    index, row = index_returns("H00300").to_numpy(), sheet.findings.loc["carry"]
    assert sheet.metrics["benchmark"] == "H00300"
    assert (
        row["beta"] == pytest.approx(np.polyfit(index, lead, 1)[0], abs=1e-3)
        and abs(row["beta"]) < 0.25
    )
    annual = [np.prod(1 + returns) ** (243 / len(returns)) for returns in (lead, index)]
    ratio = np.mean(lead - index) / np.std(lead - index, ddof=1) * 243**0.5
    assert [row["excess"], row["information_ratio"]] == pytest.approx(
        [annual[0] - annual[1], ratio]
    )
    last_year = (1 + index_returns("H00300")["2022"]).prod() - 1
    assert sheet.page.sections[2].content.rows[-1][-2] == f"{100 * last_year:.1f}"
    text = text_of(sheet)
    assert "CSI 300 total return" in text and says(text, "say.benchmark_pays_nothing")
    assert not re.search("front-month|unhedged|H00300|parity|carry:", text)


def test_the_benchmark_pays_no_fees():
    gross, net = (tearsheet(hedges(), audience=k).findings["cagr"] for k in ("investor", FEES))
    assert net["H00300"] == gross["H00300"] and net["forecast"] < gross["forecast"]


@pytest.mark.parametrize("name", ["H00300", "000300", "沪深300", "CSI 300"])
def test_an_index_is_a_benchmark_on_the_desks_page_by_any_of_its_names(name):
    figures = tearsheet(hedges(), benchmark=name).findings.strategies
    assert figures["total_return"]["H00300"] == pytest.approx(
        (1 + index_returns("H00300")).prod() - 1
    )
    assert figures["beta"]["unhedged"] == pytest.approx(0.99, abs=0.01)


def test_another_index_comes_from_a_store_and_an_older_run_falls_back_on_buy_and_hold(tmp_path):
    older = replace(hedges(), controls=hedges().controls.query("control != 'market'"))
    assert tearsheet(older, audience="investor").metrics["benchmark"] == "unhedged"
    closes = quick_tables(start="2020-06-01")["spot"].query("symbol == 'H00300'")[
        ["date", "symbol", "close"]
    ]
    Store(tmp_path).write({"spot": closes.assign(symbol="H00905")})
    real = replace(older, manifest=older.manifest.model_copy(update={"synthetic": False}))
    sheet = tearsheet(real, audience="investor", benchmark="中证500", store=tmp_path)
    assert sheet.findings["total_return"]["H00905"] == pytest.approx(
        (1 + index_returns("H00300")).prod() - 1
    )
    with pytest.raises(InputError, match=r"000852.*carry, front-month, unhedged"):
        tearsheet(real, benchmark="000852", store=tmp_path)


def test_the_command_takes_a_benchmark_and_a_description(monkeypatch, capsys, tmp_path):
    monkeypatch.chdir(tmp_path)
    hedges().save("run")
    report = partial(basisline, monkeypatch, capsys, "report", "run", "--audience", "investor")
    metrics = json.loads(report("--benchmark", "carry", "--description", "Ours <b>", "--json").out)
    assert (metrics["benchmark"], metrics["description"][0]) == ("carry", "Ours <b>")
    assert "Ours &lt;b&gt;" in (tmp_path / "run-investor/report.html").read_text("utf-8")
    assert "own benchmark" in report("--benchmark", "forecast").err
    assert "1,000" in report("--description", "字" * 501).err


def test_trailing_returns_reach_back_to_months_ends_and_are_annualised_beyond_a_year():
    days = pd.bdate_range("2020-12-31", "2024-04-30")
    steps = np.random.default_rng(0).normal(0.0004, 0.01, (len(days), 2))
    fund, index = (pd.Series(np.exp(one.cumsum()), days) for one in steps.T)
    sheet = returns_tearsheet(
        fund.rename("fund"), index["2022":].rename("index"), audience="investor"
    )
    trailing = pd.DataFrame(sheet.metrics["trailing"]).T.astype(float)
    starts = {"one_month": "2024-03-29", "year_to_date": "2023-12-29", "one_year": "2023-04-28"}
    for period, start in starts.items():
        expected = [series.iloc[-1] / series[start] - 1 for series in (fund, index)]
        assert trailing.loc[period, ["lead", "benchmark"]].tolist() == pytest.approx(expected)
    assert trailing["lead"]["three_years"] == pytest.approx(
        (fund.iloc[-1] / fund["2021-04-30"]) ** (1 / 3) - 1
    )
    assert trailing["lead"]["since_start"] == pytest.approx(sheet.findings["cagr"]["fund"])
    assert "five_years" not in trailing.index and trailing["benchmark"].isna().sum() == 2


@pytest.mark.parametrize("audience", ["desk", "investor"])
def test_a_real_fund_is_not_called_a_strategy_nor_warned_of_picked_settings(audience):
    days = pd.bdate_range("2021-01-04", periods=400)
    fund = pd.Series(np.exp(np.random.default_rng(0).normal(0.002, 0.005, 400).cumsum()), days)
    report = returns_tearsheet(fund.rename("Fund 1"), audience=audience)
    assert report.page.answers[0].codes[0] == "gain"
    assert not re.search("(?i)strateg|setting|backtest", text_of(report))

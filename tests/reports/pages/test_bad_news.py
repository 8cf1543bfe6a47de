"""A headline leaves out no forced sale, no debt and no other cause of a saving."""

from dataclasses import replace

import numpy as np
import pytest
from experiments import plain_config
from message_codes import says
from sample_pages import hedges, market, swept, swept_hedge
from three_products import market_of, three_tables

from basisline.engine import run
from basisline.reports import compare, hedge_figures, sweep_report, tearsheet
from basisline.reports.rendering.words import Words


def test_a_sale_to_raise_cash_is_counted_and_sized_on_the_first_screen():
    hedge = {"holding": "H00300", "holding_share": 0.82}
    result = run(plain_config(strategies={"hedge": hedge}), market(), jobs=1)
    report, sales = tearsheet(result), result.fills[result.fills["message"].str.contains("raise_")]
    sales = sales.query("instrument == 'H00300'").set_index("date")["quantity"]
    units = result.positions.query("instrument == 'H00300'").set_index("date")["quantity"]
    shares = (-sales / units.shift()).dropna()
    assert len(shares) == report.metrics["margin_calls"]["hedge"]["cash_raising_days"] > 0
    assert report.findings.cash_raising["holding_sold"].tolist() == pytest.approx(shares.tolist())
    answer = report.page.answers[2]
    assert (answer.outcome, answer.codes[0]) == ("alarm", "forced_selling")
    assert f"{shares.max():.0%}" in answer.lines[0] and f"{len(shares)} day" in answer.lines[0]
    assert str(shares.idxmax().date()) in answer.lines[0]


@pytest.mark.parametrize("language", ["en", "zh"])
def test_an_account_that_ends_in_debt_says_how_much_on_every_page(language):
    equity = hedges().equity
    is_late = (equity["strategy"] == "forecast") & (equity["date"] >= "2022-09-01")
    ruined = replace(hedges(), equity=equity.assign(equity=equity["equity"].mask(is_late, -14.8e6)))
    for report in (
        tearsheet(ruined, language=language),
        tearsheet(ruined, language=language, audience="investor"),
        compare({"a": ruined, "b": hedges()}, language=language),
    ):
        assert all(k in report.page.warnings[-1] for k in ("2022-09-01", "14,800,000", "174%"))
    assert tearsheet(ruined).metrics["strategies"]["forecast"]["final_equity"] == -14.8e6
    trials = swept(True).strategy
    equity = trials.equity.copy()
    equity.iloc[-9:, 1] = -925_015
    report = sweep_report(
        replace(swept(True), strategy=replace(trials, equity=equity)), None, language
    )
    assert "925,015" in report.page.warnings[-1]


def test_hedges_in_several_products_show_their_mixes():
    mix = {"kind": "hedge", "holding": "H00300", "products": ["IF", "IC"], "beta_days": 20}
    strategies = {"own": mix | {"ratio": "cheapest"}, "front": mix | {"ratio": "min-variance"}}
    config = plain_config(forecast_from="2022-08-01", end="2022-09-30", strategies=strategies)
    report = tearsheet(run(config, market_of(three_tables()), jobs=1))
    blocks = [one for tab in report.page.tabs if tab for one in tab.content]
    (table,) = (one.content for one in blocks if says(one.title, "titles.mixes"))
    totals = [sum(map(float, row[1:])) for row in table.rows]
    assert sorted(table.headings[1:]) == ["IC", "IF"]
    assert totals == pytest.approx(report.findings.hedges["hedge_ratio"].tolist(), abs=0.02)


def test_a_sweep_of_hedges_puts_the_cheapest_first_with_a_runs_cost_and_tracking_error():
    report = sweep_report(swept_hedge())
    board = report.findings.leaderboard
    assert board["yearly_cost"].is_monotonic_increasing and board["yearly_cost"].nunique() == 4
    assert {*map(Words().heading, ("yearly_cost", "tracking_error"))} < {
        *report.page.brief[0].content.headings
    }
    share, contract = board.iloc[0, :2]
    hedge = {"hedge": {"holding": "H00300", "share": share, "contract": contract}}
    alone = run(plain_config(forecast_from="2021-07-01", strategies=hedge), market(), jobs=1)
    columns = ["yearly_cost", "tracking_error"]
    np.testing.assert_allclose(board[columns].iloc[0], hedge_figures(alone)[columns].iloc[0])

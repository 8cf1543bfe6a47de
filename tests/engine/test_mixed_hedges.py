"""A hedge in several products, through the engine's other doors."""

import backtrader as bt
import pandas as pd
import pytest
from accounts import assert_equals_run, step
from experiments import cut
from message_codes import says
from three_products import fund_config, fund_values, hedge_fund, three_tables

from basisline.data import Store, build_market
from basisline.engine import audit, paper_init, run, sweep
from basisline.reports import hedge_figures, hedge_years, sweep_report, tearsheet
from basisline.reports.statistics.hedging import product_ratios

WEIGHTS, TABLES = (0.3, 0.2, 0.4), three_tables((0.02, 0.06, 0.1))
MIXES = {"cheapest": {"ratio": "cheapest"}, "tightest": {}}
SUMMER = {"forecast_from": "2022-07-18", "end": "2022-08-19"}


def test_a_paper_account_that_began_before_a_listing_equals_one_run(tmp_path):
    config = fund_config(tmp_path, fund_values(WEIGHTS), MIXES, **SUMMER)
    Store(tmp_path / "store").write(cut(TABLES, "2022-07-18"))
    paper_init(tmp_path / "account", config.model_copy(update={"start": None}), tmp_path / "store")
    orders = []
    for day in ("07-18", "07-21", "07-22", "07-25", "07-26", "08-16", "08-19"):
        done = step(tmp_path / "account", f"2022-{day}", cut(TABLES, f"2022-{day}"))
        assert done.missing == []
        orders.append(done.sheet.orders)
    assert_equals_run(tmp_path / "account", run(config, build_market(TABLES), jobs=1))
    assert {*pd.concat(orders).instrument.str[:2]} == {"fu", "IF", "IC", "IM"}


def test_the_audit_finds_no_look_ahead_in_a_mix(tmp_path):
    found = audit(fund_config(tmp_path, fund_values(WEIGHTS), MIXES, **SUMMER), TABLES, jobs=1)
    assert len(found.checks) and found.passed, found.checks


def test_a_sweep_of_the_slack_gives_each_trial_its_own_mix(tmp_path):
    grid = {"strategies.cheapest.extra_tracking_error_pct": [0, 2]}
    config = fund_config(tmp_path, fund_values(WEIGHTS), MIXES, sweep=grid, **SUMMER)
    board = sweep_report(sweep(config, build_market(TABLES), jobs=1)).findings.leaderboard
    assert board.volatility.nunique() == 2


class ThreeShorts(bt.Strategy):
    def next(self):
        if len(self) == 1:
            self.buy(self.datas[0], size=200_000_000, exectype=bt.Order.Close)
            for feed, lots in zip(self.datas[1:], (50, 50, 100), strict=True):
                self.sell(feed, size=lots, exectype=bt.Order.Close)


def test_a_users_own_strategy_gets_the_hedge_figures(tmp_path):
    own = {"kind": ThreeShorts, "feeds": ["fund", "IF", "IC", "IM"]}
    span = {"forecast_from": "2022-08-01", "end": "2022-08-16"}
    result = hedge_fund(tmp_path, WEIGHTS, {"own": own, "tightest": {}}, TABLES, **span)
    figures, ratios = hedge_figures(result).loc["own"], product_ratios(result, "own").mean()
    # Each short pays its planted carry, over 14 days that hold 10 sessions.
    carry = ratios[["IF", "IC", "IM"]] @ [0.02, 0.06, 0.1] * 14 / 365 * 243 / 10
    assert figures.yearly_cost == pytest.approx(carry, abs=0.003)
    assert figures[["tracking_error", "cash_weekly", "cash_99"]].between(0.01, 0.3).all()
    assert [*hedge_years(result).strategy] == ["own", "tightest"]
    titles = [
        block.title for tab in tearsheet(result).page.tabs if tab for block in tab.content if block
    ]
    assert says(titles, "titles.cost_and_tightness") and says(titles, "titles.mix", lead="own")

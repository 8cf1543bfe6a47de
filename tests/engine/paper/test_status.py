import numpy as np
import pandas as pd
import pytest
from accounts import HEDGE, assert_equals_run, backtest, step
from experiments import plain_config
from message_codes import says, worded

from basisline.cli.paper.status import print_status
from basisline.engine import paper_cash, paper_init
from basisline.engine.paper.scores import drift_warnings, forecast_scores
from basisline.engine.paper.status import paper_status


def test_status_names_the_coming_roll(account):
    (roll,) = paper_status(account).rolls.itertuples()
    # The third Friday is the 15th. Two sessions before it is the 13th, four after the 7th.
    assert (roll.instrument, roll.expiry.day, roll.roll_by.day, roll.sessions_left) == (
        "IF2204",
        15,
        13,
        4,
    )


@pytest.mark.parametrize(("language", "lacking"), [("en", "less cash than"), ("zh", "资金缺口")])
def test_status_says_what_cash_is_lacking_and_the_sheet_raises_it(
    store, tmp_path, capsys, language, lacking
):
    config = plain_config(
        start="2022-04-06", strategies={"hedge": HEDGE}, report={"language": language}
    )
    paper_init(tmp_path, config, store)
    step(tmp_path, "2022-04-11")
    before = paper_status(tmp_path)
    (cash,) = before.cash.itertuples()
    assert (cash.cash_lacking, cash.cash_nights, before.warnings) == (0, 1, [])
    assert cash.futures_cash > cash.cash_needed > before.balances.margin.item()

    sheet = paper_cash(tmp_path, cash.cash_needed - cash.futures_cash - 1000)
    after = paper_status(tmp_path)
    assert after.cash.cash_lacking.item() == pytest.approx(1000, abs=0.01)
    assert sheet.orders.reason[0] == worded(
        "events.in_step", reason=worded("cash.raise_cash"), others="IF2204"
    )
    assert says(sheet.orders.reason[1], "events.in_step", others="H00300")
    print_status(after)
    assert lacking in capsys.readouterr().out


def test_a_thin_hedge_books_its_calls_and_its_raising_of_cash_as_a_backtest_does(
    market, store, tmp_path
):
    thin = {**HEDGE, "holding_share": 0.88}
    strategies = {"raises": thin, "called": {**thin, "raise_cash": False}}
    config = plain_config(start="2022-04-06", strategies=strategies)
    paper_init(tmp_path, config, store)
    days = pd.date_range("2022-04-06", "2022-06-30", freq="9D").strftime("%Y-%m-%d")
    assert not any(step(tmp_path, day).notices for day in days)
    result = backtest(config, market, days[-1])
    assert {worded("cash.raise_cash"), worded("events.margin_call")} < set(result.fills.reason)
    assert_equals_run(tmp_path, result)


def test_linked_orders_that_the_record_puts_back_are_still_linked(store, tmp_path):
    """Had the deposit been known, the orders of the 6th would have been larger."""
    terms = {"max_volume_share": 1e-4}
    config = plain_config(start="2022-04-06", strategies={"hedge": HEDGE}, account=terms)
    paper_init(tmp_path, config, store)
    step(tmp_path, "2022-04-07")
    before = paper_status(tmp_path)
    assert "partial" in set(before.run.events.kind)
    paper_cash(tmp_path, 5e7, "2022-04-06")
    pd.testing.assert_frame_equal(paper_status(tmp_path).positions, before.positions)


@pytest.mark.parametrize(("miss", "warnings"), [(1, 0), (3, 2)])
def test_drift_out_of_the_backtests_range_is_a_warning(miss, warnings):
    # No-change always misses by 2. The model misses by 1, until the account starts.
    days = pd.bdate_range("2022-01-03", periods=120)
    forecast = 102 + np.where(np.arange(120) < 100, 1, miss)
    prices = {
        "last": 100,
        "actual": 102,
        "forecast": forecast,
        "lo80": forecast - 2,
        "hi80": forecast + 2,
    }
    rows = pd.DataFrame({"model": "m", "subject": "000300", "horizon": 1, "origin": days, **prices})
    config = plain_config(start=days[100].date(), models={"m": {}})
    (score,) = forecast_scores(rows, config).itertuples()
    assert (score.matured, score.mae_ratio, score.mae_ratio_high) == pytest.approx(
        (20, miss / 2, 0.5)
    )
    assert len(drift_warnings(rows, config)) == warnings

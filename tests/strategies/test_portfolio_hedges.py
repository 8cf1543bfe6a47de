from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from experiments import plain_config, quick_tables
from message_codes import says, worded

from basisline.data import build_market
from basisline.data.funds.portfolio import with_portfolio
from basisline.engine import run, sweep
from basisline.reports import hedge_figures, performance, sweep_report
from basisline.reports.statistics.summary import between
from basisline.strategies.hedging.covariance import Covariance

TABLES = quick_tables(predictability=0)
MARKET = build_market(TABLES)
DAYS = pd.DatetimeIndex(MARKET.days, name="date")
_MAIN = MARKET.main("IF")
FUTURE = pd.Series(_MAIN["close"] * _MAIN["factor"] / 4000, DAYS, name="value")
WEEKLY = FUTURE.groupby(DAYS.to_period("W")).tail(1)
SPACINGS = {
    "weekly": WEEKLY,
    "filled down": WEEKLY.reindex(DAYS).ffill().dropna(),
    "on Sundays": FUTURE.resample("W").last().dropna(),
    "with month ends": WEEKLY.combine_first(FUTURE.resample("ME").last()),
    "monthly": FUTURE.resample("ME").last(),
}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "book.csv"


def hedged(path, values, **settings):
    values.to_csv(path)
    strategies = {"hedge": {"holding": "book", **settings}, "hold": {"holding": "H00300"}}
    return run(plain_config(portfolios={"book": str(path)}, strategies=strategies), MARKET, jobs=1)


@pytest.mark.parametrize("spacing", SPACINGS)
def test_beta_is_measured_between_real_values(path, spacing):
    SPACINGS[spacing].to_csv(path)
    market = with_portfolio(MARKET, "book", path)
    for day in DAYS[-30:]:
        history = market.as_of(day)
        moves = Covariance.measure(
            history, history.spot("book"), {"IF": FUTURE[:day].values}, 200, 0
        )
        assert moves.beta(np.ones(1)) == pytest.approx(1)
    if spacing != "monthly":
        yearly = FUTURE.pct_change()[-200:].std() * 243**0.5
        assert moves.volatility(np.zeros(1)) == pytest.approx(yearly, rel=0.3)


def test_a_value_on_a_closed_day_counts_from_the_next_session_and_no_sooner(path):
    path.write_text("date,value\n2022-04-01,2\n2022-04-30,2.1\n2022-05-08,2.2\n2022-05-09,2.3\n")
    rows = pd.DataFrame(with_portfolio(MARKET, "book", path).spot("book"), DAYS)
    assert rows["last"]["2022-04-29":"2022-05-09"].tolist() == [2, 2.1, 2.1, 2.3]
    assert rows["age"]["2022-04-29":"2022-05-09"].tolist() == [0, 1, 0, 0]


@pytest.mark.parametrize("spacing", ["weekly", "on Sundays", "with month ends"])
def test_a_runs_risk_on_weekly_values_is_near_that_on_daily_ones(path, spacing):
    runs = [hedged(path, values, band=0.3) for values in (FUTURE, SPACINGS[spacing])]
    # The hedge starts a day after the holding is bought.
    runs = [between(one, pd.Timestamp("2022-04-22"), DAYS[-1]) for one in runs]
    daily, weekly = (hedge_figures(one).loc["hedge"] for one in runs)
    assert weekly.tracking_error < daily.tracking_error + 0.01
    betas = [performance(one).beta["hedge"] for one in runs]
    assert betas[1] == pytest.approx(betas[0], abs=0.04)
    unhedged = [performance(hedged(path, v, share=0)) for v in (FUTURE, SPACINGS[spacing])]
    assert unhedged[1].beta["hedge"] == pytest.approx(unhedged[0].beta["hedge"], abs=0.05)
    # The last Sunday is past the data, so that run is a week shorter.
    assert spacing == "on Sundays" or unhedged[1].loc["hold"].equals(unhedged[0].loc["hold"])


def test_values_filled_down_give_the_run_of_the_weekly_values(path):
    weekly, filled = (hedged(path, SPACINGS[name]) for name in ("weekly", "filled down"))
    pd.testing.assert_frame_equal(weekly.equity, filled.equity)


def test_a_books_worth_in_yuan_is_held_as_finely_as_a_units_value(path):
    equities = [hedged(path, scale * FUTURE).equity["equity"] for scale in (1, 3e8)]
    np.testing.assert_allclose(*equities, rtol=1e-6)


def test_payouts_and_splits_leave_a_run_as_the_adjusted_values_would(path):
    unit = FUTURE / np.where(DAYS > "2022-06-01", 1.1, 1) / np.where(DAYS > "2022-09-01", 3, 1)
    told = pd.DataFrame({"单位净值": unit, "日增长率": 100 * FUTURE.pct_change()})
    equities = [hedged(path, v, ratio="min-variance").equity["equity"] for v in (FUTURE, told)]
    np.testing.assert_allclose(*equities, rtol=1e-6)


def test_yearly_figures_count_the_calendars_own_sessions(path):
    ours = hedged(path, FUTURE, share=0.5)
    theirs = replace(ours, manifest=ours.manifest.model_copy(update={"sessions_a_year": 252}))
    for figures, name, power in (
        (performance, "alpha", 1),
        (performance, "volatility", 0.5),
        (hedge_figures, "yearly_cost", 1),
        (hedge_figures, "tracking_error", 0.5),
    ):
        ratio = figures(theirs).loc["hedge", name] / figures(ours).loc["hedge", name]
        assert ratio == pytest.approx((252 / 243) ** power)


def test_a_weekly_holding_is_hedged_once_held_and_not_resized_on_stale_values(path):
    result = hedged(path, WEEKLY)
    exposure = result.exposure.query("strategy == 'hedge'")
    assert not exposure.futures_value[exposure.holding_value == 0].any()
    sizings = result.fills[result.fills.reason.str.startswith("hedge ratio")]
    assert (sizings.date.dt.day_of_week == 0).mean() > 0.7


def test_a_sweep_measures_a_weekly_portfolio_as_its_run_does(path):
    result = hedged(path, WEEKLY, share=0.5)
    grid = result.config.model_copy(update={"sweep": {"strategies.hedge.share": [0.5, 1]}})
    board = sweep_report(sweep(grid, MARKET, jobs=1)).findings.leaderboard
    assert board.volatility[1] == pytest.approx(performance(result).volatility["hedge"], rel=0.05)


def test_a_run_says_how_its_portfolio_was_read(path):
    manifest = hedged(path, FUTURE.rename("单位净值")).manifest
    assert worded("funds.read_as_value", file="book.csv", column="单位净值") in manifest.notes
    assert says(manifest.warnings, "funds.payouts_unknown")

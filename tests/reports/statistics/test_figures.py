from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from experiments import plain_config, quick_tables
from scipy import stats

from basisline.data import build_market
from basisline.engine import run
from basisline.reports import forecast_errors, hedge_figures, performance
from basisline.reports.statistics.inference import mean_test
from basisline.reports.statistics.returns import (
    Track,
    by_year,
    performance_stats,
    probabilistic_sharpe,
    track_of,
)
from basisline.reports.statistics.trading import rolls

EXAMPLES = Path(__file__).parents[3] / "examples"
SIGNAL = f"{EXAMPLES / 'own_forecaster.py'}:BasisSignal"
FOLLOW = f"{EXAMPLES / 'forecast_strategy.py'}:FollowTheForecast"


@pytest.fixture(scope="module")
def tables():
    return quick_tables(predictability=0)


@pytest.fixture(scope="module")
def result(tables):
    strategies = {
        "hedge": {"holding": "H00300", "share": 0.6},
        "idle": {"kind": "buy-signal", "instrument": "510300", "model": "no-change", "errors": 50},
        "hold": {"holding": "510300"},
    }
    return run(plain_config(strategies=strategies), build_market(tables), jobs=1)


def test_sharpe_alpha_and_beta_are_on_excess_returns_with_243_days(result, tables):
    equity = result.equity.pivot(index="date", columns="strategy", values="equity")
    rate = tables["rates"].set_index("date").rate_pct.reindex(equity.index).shift()
    excess = (
        equity.pct_change()
        .sub(rate / 36000 * equity.index.to_series().diff().dt.days, axis=0)
        .dropna()
    )
    line, figures = (
        stats.linregress(excess["hold"], excess["hedge"]),
        performance(result).loc["hedge"],
    )
    assert figures.sharpe == pytest.approx(
        excess["hedge"].mean() / excess["hedge"].std() * 243**0.5
    )
    assert (figures.alpha, figures.beta) == pytest.approx((243 * line.intercept, line.slope))
    assert figures.cagr == pytest.approx(
        (equity["hedge"].iloc[-1] / 1e8) ** (243 / len(excess)) - 1
    )
    assert figures.max_drawdown == pytest.approx(
        (equity["hedge"] / equity["hedge"].cummax()).min() - 1
    )
    assert figures.sharpe_low < figures.sharpe < figures.sharpe_high


def test_alphas_t_is_the_sandwich_of_the_slowest_cosines_by_hand():
    market, noise = np.random.default_rng(1).normal(0.001, 0.01, (2, 183))
    # With no positive autocorrelation in the errors, the cosines weigh the same.
    own = 0.5 * market + noise - 0.4 * np.roll(noise, 1)
    design = np.column_stack([np.ones(183), market])
    solver = np.linalg.pinv(design)
    line, leverage = solver @ own, np.diag(design @ solver) - 1 / 183
    scores = solver[0] * (own - design @ line) / (1 - leverage)
    # 183 days give 12 cosines.
    cosines = 2**0.5 * np.cos(np.pi * np.outer(range(1, 13), np.arange(183) + 0.5) / 183)
    error = np.mean((cosines @ scores) ** 2) ** 0.5
    returns = pd.DataFrame({"own": own, "market": market})
    figures = performance_stats(
        Track(returns, returns, "own", "market", pd.Series([1 / 243] * 183))
    ).iloc[0]
    assert figures.alpha_t == pytest.approx(line[0] / error)
    assert figures.alpha_high == pytest.approx(243 * (line[0] + stats.t.isf(0.025, 12) * error))


def test_on_independent_returns_probabilistic_sharpe_is_near_quantstats():
    import quantstats

    samples = np.random.default_rng(0).standard_t(5, (20, 2000)) / 100 + 0.0003
    theirs = [quantstats.stats.probabilistic_sharpe_ratio(pd.Series(own)) for own in samples]
    assert np.abs(np.subtract([*map(probabilistic_sharpe, samples)], theirs)).mean() < 0.02


def test_charging_the_break_even_cost_in_a_real_backtest_leaves_no_alpha():
    def figures(fee_multiple):
        own = {"kind": FOLLOW, "feeds": ["IF"], "forecast_feeds": [{"model": "m", "subject": "IF"}]}
        config = plain_config(
            models={"m": {"kind": SIGNAL}},
            account={"kind": "hedge", "fee_multiple": fee_multiple},
            strategies={"own": own, "hold": {"holding": "H00300"}},
        )
        return performance(run(config, build_market(quick_tables()), jobs=1)).loc["own"]

    cheap = figures(1)
    # The exchange takes 0.23 basis points of a trade.
    dear = figures(1 + (cheap.break_even_bp - cheap.cost_bp) / 0.23)
    assert dear.cost_bp == pytest.approx(cheap.break_even_bp, rel=0.02)
    assert cheap.alpha > 0.1
    assert abs(dear.alpha) < 0.03 * cheap.alpha


def test_the_years_compound_to_the_whole(tables):
    config = plain_config(forecast_from="2021-07-01", strategies={"hold": {"holding": "H00300"}})
    result = run(config, build_market(tables), jobs=1)
    equity = result.equity.set_index("date")["equity"]
    ends = equity[["2021-07-01", "2021-12-31", "2022-12-30"]]
    years = by_year(track_of(result))["total_return"]
    assert years.to_dict() == pytest.approx(
        dict(zip([2021, 2022], ends.pct_change()[1:], strict=True))
    )


def test_each_roll_pairs_a_month_with_the_next(result):
    moved = rolls(result.fills)
    assert moved["old"].tolist() == [f"IF22{month:02}" for month in range(4, 13)]
    assert moved["new"].tolist() == [*moved["old"][1:], "IF2301"]
    assert (moved["lots"] < 0).all()


def test_an_account_that_lost_everything_stays_at_a_total_loss(result):
    equity = result.equity
    ruined = equity["equity"].mask(
        (equity["strategy"] == "hedge") & (equity["date"] == "2022-09-01"), -5
    )
    figures = performance(replace(result, equity=equity.assign(equity=ruined))).loc["hedge"]
    assert figures[["total_return", "cagr", "max_drawdown"]].tolist() == [-1, -1, -1]


def test_cash_that_never_traded_has_no_sharpe_and_no_alpha(result):
    idle = performance(result).loc["idle"]
    assert (idle.fills, idle.time_in_market, idle.total_return > 0) == (0, 0, True)
    assert idle[["sharpe", "alpha", "beta"]].isna().all()


def test_errors_by_hand_over_the_origins_that_all_models_share():
    rows = [
        ("no-change", 1, 100, 100, 110),
        ("no-change", 2, 110, 110, 100),
        ("no-change", 3, 100, 100, 500),
        ("model", 1, 100, 104, 110),
        ("model", 2, 110, 108, 100),
        ("model", 4, 100, 100, np.nan),
    ]
    table = pd.DataFrame(rows, columns=["model", "origin", "last", "forecast", "actual"])
    table = table.assign(subject="X", horizon=1, lo80=105.0, hi80=115.0, lo95=95.0, hi95=115.0)
    errors = forecast_errors(table).set_index("model")
    assert errors.loc["model", ["origins", "mse", "mae", "mse_ratio"]].tolist() == [2, 50, 7, 0.5]
    assert errors.mape.tolist() == pytest.approx([(10 / 110 + 0.1) / 2, (6 / 110 + 0.08) / 2])
    assert errors.loc["model", ["coverage80", "coverage95"]].tolist() == [0.5, 1]


@pytest.mark.parametrize("overlap", [1, 5, 21, 42])
def test_the_mean_test_rejects_about_one_time_in_twenty_when_there_is_nothing(overlap):
    rng = np.random.default_rng(overlap)
    series = [np.convolve(rng.standard_t(5, 750), np.ones(overlap), "valid") for _ in range(1000)]
    assert 0.03 < np.mean([mean_test(values, overlap) < 0.05 for values in series]) < 0.07
    assert np.mean([mean_test(values + 0.3 * overlap, overlap) < 0.05 for values in series]) > 0.9


def test_hedge_cost_and_cash_needed_by_hand(result):
    # Thursday to Tuesday; the book is 100 throughout, and margin 10. A week spans the weekend.
    base = {
        "strategy": "hedge",
        "date": pd.to_datetime(
            ["2022-06-08", "2022-06-09", "2022-06-10", "2022-06-13", "2022-06-14"]
        ),
    }
    moves = {
        "holding": [0, 4, 3, 5, -2],
        "index_move": [0, -4, -3, -5, 2],
        "basis": [0, 0, 0, 0, -1],
    }
    costs = dict.fromkeys(["fees", "slippage", "interest", "distributions"], 0)
    made_up = replace(
        result,
        profit=pd.DataFrame(base | moves | costs),
        exposure=pd.DataFrame(
            base | {"holding_value": 100, "futures_value": -100, "limit_move_cash": 11}
        ).assign(cash_needed=[0, 14, 14, 16, 20], cash_overrun=[np.nan, np.nan, np.nan, 7, -1]),
        equity=pd.DataFrame(base | {"equity": 130, "cash": [30, 26, 23, 18, 19], "margin": 10}),
    )
    figures = hedge_figures(made_up).loc["hedge"]
    assert figures[["cash_daily", "cash_weekly", "cash_monthly"]].tolist() == [0.15, 0.22, 0.22]
    assert figures.yearly_cost == -figures.book_return == pytest.approx(0.01 / 4 * 243)
    assert (figures.limit_move_call, figures.worst_limit_move_call) == (2, 3)
    assert (figures.cash_99, figures.cash_breaches) == (pytest.approx(0.16), 1)


def test_a_limit_move_costs_a_short_its_loss_and_more_margin(result):
    last = result.exposure.query("strategy == 'hedge'").iloc[-1]
    assert last.limit_move_cash == pytest.approx(-last.futures_value * 0.1 * (1 + 0.14))

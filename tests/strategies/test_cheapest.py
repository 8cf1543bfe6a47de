"""The cheapest mix: the solver by hand, and the strategy on planted carries."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from message_codes import says
from scenario import trade
from scipy.optimize import OptimizeResult
from three_products import CALENDAR, hedge_fund, market_of, three_tables

from basisline.data.exchange.contracts import expiry_of
from basisline.reports import hedge_figures
from basisline.reports.statistics.hedging import hedge_ratios, product_ratios
from basisline.strategies import Hedge
from basisline.strategies.hedging.cheapest import CheapestMix
from basisline.strategies.hedging.covariance import Covariance

WEIGHTS, CARRIES = (0, 0.5, 0.5), (0.02, 0.08, 0.12)
CHEAPEST = {"ratio": "cheapest"}
AUTUMN = {"forecast_from": "2022-08-01"}
# Both move 20% with the market, and 5% in opposite ways. The holding is the second, with 3% of its
# own. So a share x in the first leaves a tracking error of the root of 0.03² + (0.1x)².
TWO = CheapestMix(
    Covariance(np.array([0.2, 0.05, 0.03]), np.array([[0.2, 0.2], [-0.05, 0.05], [0, 0]]), ()),
    cost=np.array([0.02, 0.10]),
    retained=np.zeros(2),
    spare=np.full(2, 9.0),
    reference=np.array([0, 1.0]),
    allowance=0.02 / 0.9,
    switching_cost=0.02,
    bounds=(0, 2),
)


@pytest.mark.parametrize(
    ("changes", "first"),
    [
        # A new mix takes nine tenths of the slack: an error of 5%.
        ({}, 0.4),
        ({"allowance": 0.5}, 1),
        ({"allowance": 0}, 0.025),
        ({"spare": np.array([0.1, 9])}, 0.1),
        ({"cost": np.array([0.11, 0.10])}, 0),
        ({"cost": np.array([0.09, 0.10])}, 0.4),
        ({"cost": np.array([0.09, 0.10]), "retained": np.array([0, 1.0])}, 0),
        ({"cost": np.array([0.07, 0.10]), "retained": np.array([0, 1.0])}, 0.4),
    ],
)
def test_the_cheapest_of_two_by_hand(changes, first):
    assert replace(TWO, **changes).solve() == pytest.approx([first, 1 - first], abs=0.003)


@pytest.mark.parametrize("seed", range(20))
def test_no_mix_within_the_limits_is_cheaper(seed):
    rng = np.random.default_rng(seed)
    hedges = rng.normal(0, 0.02, (60, 1)) * rng.uniform(0.8, 1.3, 4) + rng.normal(0, 0.01, (60, 4))
    moves = Covariance(hedges @ rng.dirichlet(np.ones(4)) + rng.normal(0, 0.005, 60), hedges, ())
    room, cost = rng.uniform(0.5, 1, 4), rng.uniform(-0.02, 0.15, 4)
    tightest = np.linalg.lstsq(hedges, moves.holding)[0].clip(0, room)
    found = CheapestMix(moves, cost, np.zeros(4), room, tightest, 0.01, 0.02, (0, 2)).solve()

    betas = np.polyfit(hedges.mean(axis=1), hedges, 1)[0]
    assert betas @ found == pytest.approx(betas @ tightest, abs=0.01)
    assert moves.volatility(found) <= moves.volatility(tightest) + 0.01
    assert ((found >= 0) & (found <= room)).all()
    rivals = rng.uniform(0, room, (20_000, 4))
    rivals *= (betas @ found / (rivals @ betas))[:, None]
    errors = np.linalg.norm(moves.holding - rivals @ hedges.T, axis=1)
    allowed = (rivals <= room).all(axis=1) & (errors <= moves.volatility(found))
    assert (rivals[allowed] @ cost).min(initial=np.inf) >= found @ cost - 2e-4


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    slacks = {f"slack {n}": CHEAPEST | {"extra_tracking_error_pct": n} for n in (0, 1, 20)}
    folder = tmp_path_factory.mktemp("planted")
    return hedge_fund(folder, WEIGHTS, {"tightest": {}, **slacks}, three_tables(CARRIES), **AUTUMN)


def test_more_slack_buys_a_lower_cost_at_the_same_exposure(planted):
    figures = hedge_figures(planted)
    costs, errors = figures.yearly_cost, figures.tracking_error
    assert costs["tightest"] == pytest.approx(0.10, abs=0.015)
    assert costs["slack 20"] == pytest.approx(0.02, abs=0.005)
    assert costs["slack 20"] + 0.01 < costs["slack 1"] < costs["slack 0"] - 0.01
    assert errors["slack 1"] - errors["tightest"] == pytest.approx(0.01, abs=0.005)
    assert [*product_ratios(planted, "slack 20")] == ["IF"]
    # By the contracts' own prices, though the far months are 5% under the index.
    ratios = hedge_ratios(planted).mean()
    assert ratios.tolist() == pytest.approx([ratios["tightest"]] * 4, abs=0.025)


def futures_fills(result, strategy):
    return result.fills.query("strategy == @strategy and instrument != 'fund'")


def test_it_trades_less_than_a_hedge_that_rolls_each_month(planted):
    lots = {k: futures_fills(planted, k).quantity.abs().sum() for k in ("tightest", "slack 1")}
    assert lots["slack 1"] < 0.5 * lots["tightest"]


def noisy(tables, size):
    """Each contract has a mispricing that lasts one day, which near expiry is a huge carry."""
    futures = tables["futures"].copy()
    noise = np.random.default_rng(0).normal(1, size, len(futures))
    for price in ("open", "high", "low", "close", "settle"):
        futures[price] = (5 * futures[price] * noise).round() / 5
    return tables | {"futures": futures}


def test_small_differences_in_carry_move_nothing(tmp_path):
    strategies = {"calm": CHEAPEST, "eager": CHEAPEST | {"switch_threshold_pct": 0}}
    result = hedge_fund(tmp_path, WEIGHTS, strategies, noisy(three_tables(), 0.0005), **AUTUMN)
    calm, eager = (futures_fills(result, name).date.nunique() for name in strategies)
    assert calm <= 15 and eager >= 2 * calm


def test_one_odd_close_moves_nothing_and_a_lasting_gap_does(tmp_path):
    def traded(last):
        futures = three_tables()["futures"].copy()
        is_dear = (futures.contract == "IF2212") & futures.date.between("2022-08-10", last)
        futures.loc[is_dear, ["open", "high", "low", "close", "settle"]] += 60
        tables, strategies = three_tables() | {"futures": futures}, {"it": CHEAPEST}
        result = hedge_fund(tmp_path, (1, 0, 0), strategies, tables, **AUTUMN, end="2022-08-19")
        fills = futures_fills(result, "it").query("instrument == 'IF2212'")
        return -fills.quantity.clip(upper=0).sum()

    assert traded("2022-08-10") < 20 and traded("2022-08-19") > 100


@pytest.mark.parametrize("settings", [CHEAPEST, {"contract": "carry"}])
def test_it_never_moves_into_a_month_that_it_must_leave_the_next_day(tmp_path, settings):
    # August's contracts are left on the 17th. At the close of the 15th they are far too dear.
    tables = three_tables((0, 0, 0))
    futures = tables["futures"].copy()
    is_august, days = futures.contract.str.endswith("2208"), futures.date
    gap = np.select([days < "2022-08-15", days == "2022-08-15"], [-60, 100], 0) * is_august
    for price in ("open", "high", "low", "close", "settle"):
        futures[price] += gap
    span = {"forecast_from": "2022-08-10", "end": "2022-08-24"}
    result = hedge_fund(tmp_path, WEIGHTS, {"it": settings}, tables | {"futures": futures}, **span)
    fills = futures_fills(result, "it")
    assert len(fills) and not fills.instrument.str.endswith("2208").any()


def test_every_sale_has_at_least_two_nights_before_its_roll(tmp_path):
    result = hedge_fund(tmp_path, WEIGHTS, {"it": CHEAPEST}, noisy(three_tables(), 0.005), **AUTUMN)
    sales = futures_fills(result, "it").query("quantity < 0")
    months = pd.to_datetime(sales.instrument.str[2:], format="%y%m").to_numpy("datetime64[M]")
    left = CALENDAR.count(sales.date.to_numpy("datetime64[D]"), expiry_of(months, CALENDAR))
    assert 4 <= left.min() < 15


def test_no_month_holds_more_than_its_share_of_the_volume(tmp_path):
    tables = three_tables(CARRIES, volumes=(500, 1e5, 1e5))
    loose = CHEAPEST | {"extra_tracking_error_pct": 20}
    result = hedge_fund(tmp_path, WEIGHTS, {"it": loose}, tables, **AUTUMN)
    held = result.positions[result.positions.instrument.str.startswith("IF")]
    # Four fifths of 5% of 500 lots.
    assert held.quantity.min() == -20
    assert hedge_ratios(result).it.mean() == pytest.approx(1, abs=0.05)


def test_no_month_holds_more_than_the_position_limit(tmp_path):
    loose = CHEAPEST | {"extra_tracking_error_pct": 20}
    terms = {"account": {"cash": 3e8}, "rules": {"products": {"IF": {"position_lots": 50}}}}
    result = hedge_fund(tmp_path, WEIGHTS, {"it": loose}, three_tables(CARRIES), **terms, **AUTUMN)
    assert result.positions[result.positions.instrument.str.startswith("IF")].quantity.min() == -50
    assert "refused" not in {*result.events.kind}
    assert hedge_ratios(result).it.mean() == pytest.approx(1, abs=0.05)


def test_a_forecast_of_one_contract_moves_the_mix_to_its_product_and_month():
    market, day = market_of(three_tables(CARRIES)).as_of("2022-08-02"), pd.Timestamp("2022-08-01")
    rows = pd.DataFrame({"subject": ["000852", "IM2212"], "last": 100, "forecast": [100, 99]})
    rows = rows.assign(model="sf-transformer", horizon=21, origin=day, lo95=90, hi95=110)
    terms = {"products": ["IF", "IC", "IM"], "extra_tracking_error_pct": 20, "subject": "000300"}
    plan, first = Hedge.parse(dict(holding="H00905", **CHEAPEST, **terms)), len(market.days) - 2
    plain, informed = (trade(plan, market, one, first, cash=1e8).fills[1:] for one in (None, rows))
    assert {fill.instrument[:2] for fill in plain} == {"IF"}
    assert [fill.instrument for fill in informed] == ["IM2212"]


def test_a_solver_that_fails_leaves_the_tightest_mix_and_says_so(tmp_path, monkeypatch):
    monkeypatch.setattr(
        "scipy.optimize.minimize", lambda _, x, **__: OptimizeResult(x=x, success=False)
    )
    span = {"forecast_from": "2022-08-01", "end": "2022-08-05"}
    result = hedge_fund(tmp_path, WEIGHTS, {"it": CHEAPEST, "tightest": {}}, **span)
    pd.testing.assert_frame_equal(
        *(product_ratios(result, k) for k in ("it", "tightest")), atol=0.01
    )
    assert says(result.events.reason, "mix.no_cheapest")

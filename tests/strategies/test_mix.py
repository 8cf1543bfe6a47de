"""A hedge in several products: the tightest mix, and how it is sized."""

import numpy as np
import pandas as pd
import pytest
from experiments import assert_same_until, cut, scrambled_market
from message_codes import says
from plain_ledger import assert_reconciles
from sklearn.linear_model import LinearRegression
from three_products import (
    DAYS,
    INDICES,
    RETURNS,
    fund_config,
    fund_values,
    hedge_fund,
    market_of,
    three_tables,
    with_fund,
)

from basisline.data import InputError
from basisline.data.funds.portfolio import with_portfolio
from basisline.engine import run
from basisline.reports import hedge_figures
from basisline.reports.statistics.hedging import hedge_ratios, product_ratios
from basisline.strategies.hedging.covariance import Covariance
from basisline.strategies.hedging.lots import is_off, whole_lots

WEIGHTS = (0.3, 0.2, 0.4)
SUMMER = {"forecast_from": "2022-07-01", "end": "2022-08-31"}


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    singles = {code: {"products": [code]} for code in ("IF", "IC")}
    strategies = {"mix": {}, "cheapest": {"ratio": "cheapest"}, **singles}
    tables = three_tables((0.02, 0.06, 0.1))
    return hedge_fund(tmp_path_factory.mktemp("mix"), WEIGHTS, strategies, tables), tables


@pytest.mark.parametrize("weights", [WEIGHTS, (1.2, -0.4, 0.1), (0, 0, 0.7)])
@pytest.mark.parametrize("half_life", [0, 30])
def test_the_tightest_mix_is_scikit_learns_weighted_positive_fit(tmp_path, weights, half_life):
    values, prices = fund_values(weights), (1 + RETURNS).cumprod()
    values.to_csv(tmp_path / "fund.csv")
    market = with_portfolio(market_of(three_tables()), "fund", tmp_path / "fund.csv")
    moves = Covariance.measure(
        market, market.spot("fund"), {k: prices[k].values for k in prices}, 120, half_life
    )
    shares = moves.min_variance_mix(np.full(3, np.inf))

    recency = 0.5 ** (np.arange(120)[::-1] / half_life) if half_life else None
    fit = LinearRegression(positive=True).fit(RETURNS[-120:], values.pct_change()[-120:], recency)
    assert moves.beta(shares) * shares == pytest.approx(fit.coef_, abs=1e-6)


def test_a_product_that_is_full_leaves_the_rest_to_the_others():
    # The second is the first's move, and as much again of its own.
    moves = Covariance(np.array([0.2, 0]), np.array([[0.2, 0.2], [0, 0.2]]), ("IF", "IC"))
    assert moves.min_variance_mix(np.array([9, 9])) == pytest.approx([1, 0])
    # What is left, 0.4 of the first, has a beta of 0.2 to the second.
    assert moves.min_variance_mix(np.array([0.6, 9])) == pytest.approx([0.75, 0.25])


def test_the_mix_finds_the_funds_weights_and_is_tighter_than_any_one_product(mixed):
    result, _ = mixed
    assert product_ratios(result, "mix")["2022-08":].mean().tolist() == pytest.approx(
        WEIGHTS, abs=0.06
    )
    errors = hedge_figures(result).tracking_error
    assert errors["mix"] < 0.9 * errors[["IF", "IC"]].min()


def test_a_product_joins_on_the_session_after_it_has_a_main_contract(mixed):
    result, _ = mixed
    first = (
        result.fills[result.fills.instrument.str.startswith("IM")].groupby("strategy").date.min()
    )
    assert first.to_dict() == dict.fromkeys(["cheapest", "mix"], pd.Timestamp("2022-07-26"))
    assert says(result.manifest.notes, "mix.joins", product="IM", day="2022-07-25")


def test_a_mix_equals_the_plain_ledger(mixed):
    result, tables = mixed
    assert_reconciles(result, with_fund(tables, fund_values(WEIGHTS)))


def test_a_run_that_ends_before_a_listing_is_the_start_of_a_longer_one(tmp_path):
    strategies, tables = {"mix": {}, "cheapest": {"ratio": "cheapest"}}, three_tables((0.1, 0, 0))
    config = fund_config(tmp_path, fund_values(WEIGHTS), strategies, **SUMMER)
    whole = run(config, market_of(tables), jobs=1)
    short = run(config, market_of(cut(tables, "2022-07-20")), jobs=1)
    assert_same_until(whole, short, "2022-07-20")
    assert says(short.manifest.notes, "mix.unlisted", product="IM")
    assert_same_until(whole, run(config, scrambled_market(tables, "2022-08-10")), "2022-08-10")


def test_a_listed_product_that_the_data_lacks_is_left_out_with_a_warning(tmp_path):
    tables = three_tables()
    futures = tables["futures"][~tables["futures"].contract.str.startswith("IC")]
    result = hedge_fund(tmp_path, WEIGHTS, {"mix": {}}, tables | {"futures": futures}, **SUMMER)
    assert [*product_ratios(result, "mix")] == ["IF", "IM"]
    assert "no prices of IC" in " ".join(result.manifest.warnings)


def test_target_beta_is_to_the_index_unless_it_is_told_to_go_by_the_future(tmp_path):
    # The future has noise of its own, as large as the index's moves. So a book whose beta to the
    # index is 0.8 has one of about 0.4 to the future.
    tables = three_tables()
    noise = pd.Series(np.random.default_rng(1).normal(1, 0.0076, len(DAYS)), DAYS)
    futures = tables["futures"].copy()
    for price in ("open", "high", "low", "close", "settle"):
        futures[price] = (futures[price] * futures.date.map(noise)).round()
    hedge = {"products": ["IF"], "ratio": "target-beta"}
    strategies = {"index": hedge, "future": hedge | {"beta_to": "future"}}
    strategies["half"] = hedge | {"target_beta": 0.5}
    config = fund_config(tmp_path, fund_values((0.8, 0, 0), own=0), strategies, **SUMMER)
    ratios = hedge_ratios(run(config, market_of(tables | {"futures": futures}), jobs=1)).mean()
    assert ratios[["index", "half"]].tolist() == pytest.approx([0.8, 0.3], abs=0.02)
    assert ratios["future"] == pytest.approx(0.4, abs=0.1)


def test_a_fixed_ratio_is_shared_out_as_the_tightest_mix_is(tmp_path):
    strategies = {"mix": {"ratio": "fixed", "share": 0.5}}
    ratios = product_ratios(hedge_fund(tmp_path, (0.6, 0, 0.6), strategies, **SUMMER), "mix")
    assert ratios.iloc[-1][[*INDICES]].tolist() == pytest.approx([0.25, 0, 0.25], abs=0.04)


def test_lots_are_rounded_so_that_their_errors_do_not_add_up():
    values = dict.fromkeys("abc", 1e6)
    assert whole_lots({"a": 1.4, "b": 1.45, "c": 1.3}, values) == {"a": 1, "b": 2, "c": 1}
    assert not is_off({"a": 1.4, "b": 1.0}, {"a": 1, "b": 1}, values, 0, 0)
    assert is_off({"a": 13, "b": 7}, {"a": 10, "b": 10}, values, 9e6, 2e6)
    assert not is_off({"a": 13, "b": 7}, {"a": 10, "b": 10}, values, 1e6, 4e6)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"product": "IH"}, "products takes its place"),
        ({"products": ["IF", "IX"]}, "IX"),
        ({"extra_tracking_error_pct": 2}, 'ratio is "min-variance"'),
        ({"ratio": "cheapest", "contract": "farthest"}, "strategies.mix.contract"),
        ({"half_life": 1}, "5 or more"),
        ({"products": ["IM"]}, "Start on 2022-07-25"),
    ],
)
def test_a_mix_that_cannot_be_is_refused(tmp_path, settings, message):
    with pytest.raises(InputError, match=message):
        hedge_fund(tmp_path, WEIGHTS, {"mix": settings}, **SUMMER)

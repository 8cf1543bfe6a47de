from itertools import combinations, product

import numpy as np
import pytest
from experiments import SMALL_COMBINATION, cut, plain_config, quick_tables
from message_codes import says

from basisline.data import build_market
from basisline.data.market.black_scholes import call_price
from basisline.engine import run
from basisline.models.combination.bands import Banding, cluster
from basisline.models.combination.error_adjustment import matured_errors
from basisline.models.combination.implied_spot import ImpliedSpot, implied_spot, pick_calls
from basisline.models.combination.price_bands import band_inputs
from basisline.models.combination.weighting import source_weights
from basisline.models.emd.entropy import sample_entropy

nan = np.nan


def test_black_scholes_matches_a_textbook_and_inverts():
    # Hull's index option: two months, 930 against 900, r 8%, q 3%, volatility 20%.
    assert call_price(930, 900, 2 / 12, 0.08, 0.03, 0.2) == pytest.approx(51.83, abs=0.005)
    assert implied_spot(51.83, 900, 2 / 12, 0.08, 0.03, 0.2) == pytest.approx(930, abs=0.01)


def test_the_five_calls_skip_puts_untraded_contracts_and_the_expiring_month():
    names = ["expiry", "call", "strike", "close", "volume", "open_interest"]
    rows = [
        ("2021-03-02", True, 100, 1, 999, 999),
        ("2021-04-16", False, 100, 1, 999, 999),
        ("2021-04-16", True, 100, 1, 0, 999),
        ("2021-04-16", True, 99, 0, 999, 999),
        ("2021-04-16", True, 102, 1, 1, 1),
        ("2021-05-21", True, 101, 1, 2, 2),
        ("2021-04-16", True, 95, 1, 50, 5),
        ("2021-04-16", True, 90, 1, 5, 50),
        ("2021-04-16", True, 105, 1, 60, 6),
        ("2021-05-21", True, 110, 1, 6, 60),
    ]
    chain = np.array(rows, list(zip(names, ["M8[D]", bool, *[float] * 4], strict=True)))
    earliest = np.datetime64("2021-03-06")
    assert [call["strike"] for call in pick_calls(chain, 100.2, earliest)] == [
        102,
        95,
        90,
        105,
        110,
    ]
    chain["open_interest"] = nan
    assert [call is None for call in pick_calls(chain, 100.2, earliest)] == [0, 0, 1, 0, 1]


def test_sample_entropy_equals_its_definition():
    series = np.random.default_rng(0).normal(size=120)

    def matches(length):
        runs = [series[i : i + length] for i in range(len(series) - 2)]
        return sum(np.abs(a - b).max() <= 0.2 * series.std() for a, b in combinations(runs, 2))

    assert sample_entropy(series) == pytest.approx(np.log(matches(2) / matches(3)))
    assert np.isfinite(sample_entropy(np.array([1.0, 5, 2, 9, 4, 0])))


def test_clustering_puts_irregular_modes_in_the_high_band():
    entropies = np.array([1.893, 1.851, 2.104, 1.116, 0.581, 0.441, 0.182, 0.069, 0.019, 0.007])
    # The paper's k-means stopped at a worse grouping, with IMF4 alone in the middle.
    assert cluster(entropies).tolist() == [0, 0, 0, 1, 1, 2, 2, 2, 2, 2]
    assert cluster(np.array([1.0, 0.1])).tolist() == [0, 2]
    assert cluster(np.array([0.1])).tolist() == [2]


def test_clustering_is_the_best_of_all_groupings():
    def spread(values, members):
        return sum(values[members == k].var() * (members == k).sum() for k in set(members))

    for values in np.random.default_rng(0).random((5, 6)):
        best = min(spread(values, np.array(m)) for m in product(range(3), repeat=6))
        assert spread(values, cluster(values)) == pytest.approx(best)


def test_bands_add_up_to_the_window_and_the_low_one_holds_the_level():
    prices = 4000 + 30 * np.random.default_rng(1).normal(size=128).cumsum()
    high, medium, low = Banding(128, 5, 0.005, "numba").split(prices)
    np.testing.assert_allclose(high + medium + low, prices)
    assert abs(low.mean() - prices.mean()) < prices.std()


def test_each_network_gets_the_indexs_own_band_and_the_options_three():
    inputs = band_inputs(np.array([[[1.0, 2, 3], [4, 5, 6]]]))[:, 0]
    assert inputs[0].tolist() == [[1, 0, 0, 0], [2, 0, 0, 0], [3, 0, 0, 0]]
    assert inputs[1].tolist() == [[1, 4, 5, 6], [2, 4, 5, 6], [3, 4, 5, 6]]


def test_an_error_belongs_to_the_day_on_which_it_is_known():
    errors = matured_errors(np.array([100.0, 110, 99]), np.array([[100.0], [90], [1]]))
    np.testing.assert_allclose(errors[:, 0], [nan, 0.1, 0.1])


def test_weights_are_the_running_mean_of_inverse_errors():
    errors, both = np.array([[0.01, -0.03], [0.02, 0.02]]), np.array([True, True])
    assert source_weights(errors, both) == pytest.approx([(0.75 + 0.5) / 2, (0.25 + 0.5) / 2])
    assert source_weights(errors, np.array([False, True])).tolist() == [0, 1]
    assert source_weights(np.array([[0.0, 0.01]]), both) == pytest.approx([1, 0], abs=1e-3)
    assert source_weights(np.array([[nan, nan]]), both).tolist() == [0.5, 0.5]


def details_of(tables):
    result = run(
        plain_config(models={"combination": SMALL_COMBINATION}), build_market(tables), jobs=1
    )
    return result, result.details.pivot(index="origin", columns="name", values="value")


def test_stages_and_sources_switch_on_and_off_and_say_so():
    tables = quick_tables(end="2022-08-31")
    options = tables["options"].assign(open_interest=nan)
    result, details = details_of(tables | {"options": options[options.date != "2022-05-10"]})
    assert (details.filter(like="interest") == 0).all().all()
    assert details.filter(like="weight").sum(axis=1).to_numpy() == pytest.approx(1)
    assert details.index[details.weight_spot == 1].astype(str).tolist() == ["2022-05-10"]
    assert str(details.index[details.error_adjusted > 0][0].date()) == "2022-07-01"
    assert says(result.manifest.notes, "models.source_left_out", source="itm-interest")


def test_with_no_chain_the_spot_only_form_runs():
    tables = quick_tables(end="2022-04-30")
    del tables["options"]
    result, details = details_of(tables)
    assert (details.weight_spot == 1).all()
    assert (result.forecasts.model == "combination").sum() == len(details)


def test_a_yield_series_that_begins_later_changes_no_earlier_implied_spot():
    tables = quick_tables(end="2021-12-31")
    tables["spot"] = tables["spot"].query("symbol == '000300'")
    tables["dividend_yields"] = tables["dividend_yields"].query("date >= '2021-10-01'")
    stage, day = ImpliedSpot("000300", None, ("atm",), 90, 5), "2021-09-01"
    markets = (build_market(tables), build_market(cut(tables, day)))
    whole, early = (stage.compute(market.as_of(day, stage.lookback))[0] for market in markets)
    assert whole == early

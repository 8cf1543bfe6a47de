import numpy as np
import pandas as pd
import pytest
from statsmodels.api import OLS, add_constant

from basisline.reports.statistics.fees import after_fees
from basisline.reports.statistics.history import by_month, net_values, worst_drawdowns
from basisline.reports.statistics.returns import Track, performance_stats

HALVES = pd.date_range("2020-12-31", periods=7, freq="6ME")


def half_yearly(*gains):
    """With a benchmark that earns the same, and a risk-free 1% a half."""
    returns = pd.DataFrame({"fund": gains, "index": gains}, HALVES[1 : len(gains) + 1])
    spans = pd.Series(0.5, returns.index)
    return Track(returns, returns - 0.01, "fund", "index", spans, began=HALVES[0])


def test_a_management_fee_takes_its_share_of_the_assets_for_the_time_elapsed():
    track = after_fees(half_yearly(0.1, -0.2), 0.02, 0)
    values = net_values(track)
    assert values["fund"].tolist() == pytest.approx([1, 1.089, 0.862488])
    assert values["index"].tolist() == pytest.approx([1, 1.1, 0.88])
    assert track.excess["fund"].tolist() == pytest.approx([0.079, -0.218])


def test_a_performance_fee_is_given_back_within_a_year_and_never_paid_twice():
    track = after_fees(half_yearly(0.5, -0.2, -0.5, 0.5, 0.2, 0.25), 0, 0.2)
    assert net_values(track)["fund"].tolist() == pytest.approx(
        [
            1,
            1.5 - 0.2 * 0.5,
            1.2 - 0.2 * 0.2,  # paid, so the mark is 1.16
            0.58,
            0.87,  # a losing year leaves the mark where it was
            1.044,  # up on the year, but under the mark
            1.305 - 0.2 * (1.305 - 1.16),
        ]
    )


def test_the_performance_fee_is_on_what_the_management_fee_leaves():
    values = net_values(after_fees(half_yearly(0.1, 0.1, 0.0), 0.02, 0.2))["fund"]
    assert values.tolist() == pytest.approx([1, 1.0712, 1.1487368, 1.1487368 * 0.99])


def test_a_drawdown_has_a_peak_and_a_low_and_an_end_only_if_it_recovered():
    values = pd.Series([1, 0.9, 0.8, 1, 1.2, 0.6, 0.9], pd.date_range("2024-01-01", periods=7))
    falls = worst_drawdowns(values)
    days = falls[["start", "low", "end"]].apply(lambda column: column.dt.day).fillna(0)
    assert days.to_numpy().tolist() == [[5, 6, 0], [1, 3, 4]]
    assert falls["depth"].tolist() == pytest.approx([-0.5, -0.2])
    assert falls["days"].tolist() == [2, 3]
    assert worst_drawdowns(values.cummax()).empty


def test_months_compound_and_those_before_the_first_and_after_the_last_are_blank():
    days = pd.to_datetime(["2023-11-17", "2023-11-24", "2023-12-01", "2024-01-05"])
    months = by_month(pd.Series([0.1, 0.1, 0.0, -0.05], days))
    assert months.shape == (2, 12)
    assert months.stack().dropna().to_dict() == pytest.approx(
        {(2023, 11): 0.21, (2023, 12): 0, (2024, 1): -0.05}
    )


def test_betas_interval_is_near_the_textbooks_when_returns_are_independent():
    index, noise = np.random.default_rng(0).normal(0, 0.01, (2, 2000))
    returns = pd.DataFrame({"fund": 0.5 * index + noise, "index": index})
    figures = performance_stats(
        Track(returns, returns, "fund", "index", pd.Series([1 / 250] * 2000)), "fund"
    )
    textbook = OLS(returns["fund"], add_constant(index)).fit().conf_int().iloc[1].tolist()
    assert figures[["beta_low", "beta_high"]].iloc[0].tolist() == pytest.approx(textbook, abs=0.005)

"""The IC, quintiles and factor model on plain arrays, against scipy, pandas and hand arithmetic."""

import doctest

import numpy as np
import pandas as pd
import pytest
from scipy import signal, stats

from basisline.reports.statistics.ranking import factors, information, quintiles
from basisline.reports.statistics.ranking.factors import regress, residuals, standardize
from basisline.reports.statistics.ranking.information import (
    correlations,
    daily_mean,
    forward_returns,
    ranks,
)


def patchy(seed, days=12, symbols=23):
    rng = np.random.default_rng(seed)
    return np.where(rng.random((days, symbols)) < 0.2, np.nan, rng.normal(size=(days, symbols)))


@pytest.mark.parametrize("module", [factors, information, quintiles])
def test_the_examples_in_the_docstrings_hold(module):
    failed, tried = doctest.testmod(module)
    assert tried and not failed


def test_a_return_runs_from_the_next_close_and_needs_a_price_to_buy_at():
    price = np.array([[1, 1], [10, 20], [11, 20], [22, 30], [33, 30.0]])
    traded = np.array([[1, 1], [1, 1], [1, 0], [1, 1], [1, 1]], bool)
    nan = np.nan
    one = [[0.1, 0], [1, nan], [0.5, 0], [nan, nan], [nan, nan]]
    np.testing.assert_allclose(forward_returns(price, traded, 1), one)
    np.testing.assert_allclose(forward_returns(price, traded, 2)[:2], [[1.2, 0.5], [2, nan]])
    assert np.isnan(forward_returns(price, traded, 21)).all()


def test_the_daily_ic_is_scipys_on_the_symbols_that_have_both_values():
    scores, returns = patchy(0) * 1e-4 + 5, patchy(1).round(1)
    both = np.isfinite(scores + returns)
    pairs = [(x[known], y[known]) for x, y, known in zip(scores, returns, both, strict=True)]
    expected = [stats.pearsonr(*pair).statistic for pair in pairs]
    np.testing.assert_allclose(correlations(scores, returns), expected, atol=1e-9)
    ranked = (ranks(np.where(both, one, np.nan)) for one in (scores, returns))
    expected = [stats.spearmanr(*pair).statistic for pair in pairs]
    np.testing.assert_allclose(correlations(*ranked), expected, atol=1e-12)


def test_equal_scores_and_two_members_have_no_ic():
    scores = np.array([[0.1, 0.1, 0.1], [1, 2, np.nan], [np.nan] * 3])
    assert np.isnan(correlations(scores, np.array([[1.0, 3, 2]] * 3))).all()


def test_quintiles_are_cut_where_pandas_cuts_them():
    scores = patchy(2, days=60)
    expected = [np.nan_to_num(pd.qcut(row, 5, labels=False) + 1) for row in scores]
    np.testing.assert_array_equal(quintiles.quintiles(ranks(scores)), expected)
    assert not quintiles.quintiles(ranks(scores[:, :4])).any()


def test_quintile_returns_are_over_the_mean_of_those_scored():
    groups = np.array([[1, 1, 2, 3, 4, 5, 0]])
    returns = np.array([[-3, -1, 1, 2, 3, 4, 100.0]])
    np.testing.assert_allclose(quintiles.quintile_returns(groups, returns), [[-3, 0, 1, 2, 3]])


def test_turnover_counts_the_names_that_are_new_since_the_last_rebalancing():
    held = np.array([[1, 1, 0, 0], [1, 0, 1, 0], [0, 0, 1, 1], [0, 0, 0, 0], [1, 1, 0, 0]], bool)
    np.testing.assert_array_equal(quintiles.turnover(held, 1), [np.nan, 0.5, 0.5, np.nan, np.nan])
    np.testing.assert_array_equal(quintiles.turnover(held, 2), [np.nan, np.nan, 1, np.nan, 1])


def test_each_days_regression_is_least_squares_on_the_known_values():
    values, member = patchy(3), np.ones((12, 23), bool)
    styles = [standardize(patchy(seed), member) for seed in (4, 5)]
    loadings = np.stack([np.ones(values.shape), *styles], axis=1)
    for day, found in enumerate(regress(values, loadings)):
        known = np.isfinite(values[day])
        expected = np.linalg.lstsq(loadings[day].T[known], values[day, known])[0]
        np.testing.assert_allclose(found, expected, atol=1e-12)
    assert np.abs(correlations(residuals(values, loadings), styles[0])).max() < 1e-12


def test_a_few_members_are_not_explained_away_by_as_many_factors():
    loadings = np.array([[[1.0, 1, 1], [-1, 0, 1], [1, -2, 1]]])
    np.testing.assert_allclose(regress(np.array([[1.0, 2, 6]]), loadings), [[3, 0, 0]])


@pytest.mark.parametrize("horizon", [1, 5, 21])
def test_the_interval_of_a_worthless_score_covers_zero_95_times_in_100(horizon):
    """Scores persist and lean on a fat-tailed style, so the daily ICs overlap and are skewed."""
    rng, days, symbols, samples = np.random.default_rng(horizon), 500, 12, 500
    covered, naive = 0, 0
    for _ in range(samples):
        style = rng.normal(size=symbols)
        scores = style + signal.lfilter([0.2], [1, -0.98], rng.normal(size=(days, symbols)), axis=0)
        moves = rng.standard_t(4, (days, 1)) * style + rng.normal(size=(days, symbols))
        price = np.cumprod(1 + 0.005 * moves, axis=0)
        daily = correlations(scores, forward_returns(price, price > 0, horizon))
        estimate = daily_mean(daily, horizon)
        covered += estimate.low < 0 < estimate.high
        naive += abs(estimate.value) < 1.96 * stats.sem(daily[np.isfinite(daily)])
    assert 0.92 <= covered / samples <= 0.98
    assert horizon == 1 or naive / samples < 0.7

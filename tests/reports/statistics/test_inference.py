"""Intervals cover, on a small share of the samples in benchmarks/interval_coverage.py."""

import doctest

import numpy as np
import pandas as pd
import pytest
from scipy import signal

from basisline.reports import forecast_errors
from basisline.reports.statistics import inference, multiple_testing
from basisline.reports.statistics.cash import coverage_test
from basisline.reports.statistics.inference import mean_estimate, mean_test, ratio_interval
from basisline.reports.statistics.multiple_testing import (
    Sample,
    confidence_set,
    family_p_values,
    spa_p_values,
)
from basisline.reports.statistics.returns import coefficient_series, sharpe_estimate


def noise(rows, columns, rho=0.0, samples=1500):
    """Student's t(4) through an AR(1), with variance 1."""
    shocks = np.random.default_rng(rows).standard_t(4, (samples, rows + 30, columns))
    return signal.lfilter([((1 - rho**2) / 2) ** 0.5], [1, -rho], shocks, axis=1)[:, 30:]


def overlapping(rows, columns, overlap, samples=1500):
    daily = noise(rows + overlap, columns, samples=samples)
    return signal.lfilter(np.ones(overlap), [1], daily, axis=1)[:, overlap:]


ESTIMATES = {
    "mean": lambda x, _: (mean_estimate(x), 0),
    "sharpe": lambda x, _: (sharpe_estimate(x + 0.06), 0.06),
    "alpha": lambda x, market: (mean_estimate(coefficient_series(x + market, market)[0]), 0),
    "beta": lambda x, market: (mean_estimate(coefficient_series(x + market, market)[1]), 1),
}


@pytest.mark.parametrize("name", ESTIMATES)
@pytest.mark.parametrize(("count", "rho"), [(40, 0), (40, 0.3), (243, 0.5)])
def test_an_interval_misses_one_time_in_twenty_and_agrees_with_its_test(name, count, rho):
    found = [ESTIMATES[name](*sample.T) for sample in noise(count, 2, rho)]
    assert 0.03 < np.mean([not one.low <= truth <= one.high for one, truth in found]) < 0.07
    assert all((one.p_value < 0.05) == (one.low > 0 or one.high < 0) for one, _ in found)


def test_a_mean_is_covered_on_a_very_persistent_series():
    assert 0.03 < np.mean([mean_test(x[:, 0]) < 0.05 for x in noise(120, 1, 0.8)]) < 0.07


@pytest.mark.parametrize(("count", "horizon"), [(40, 1), (120, 5), (243, 28)])
def test_a_loss_ratios_interval_covers_and_agrees_with_diebold_mariano(count, horizon):
    misses = []
    for move, error in overlapping(count, 2, horizon).transpose(0, 2, 1):
        own, baseline = (move + 0.3 * error) ** 2, move**2
        low, high = ratio_interval(own, baseline, horizon)
        misses.append(not low <= 1.09 <= high)
        assert low <= own.sum() / baseline.sum() <= high
        assert (mean_test(baseline - own, horizon) < 0.05) == (not low <= 1 <= high)
    assert 0.03 < np.mean(misses) < 0.07


def test_too_few_independent_or_differing_values_give_no_interval():
    values = noise(100, 1, samples=1)[0, :, 0]
    for one in (
        mean_estimate(values[:29]),
        mean_estimate(values, 21),
        mean_estimate(0 * values + 2),
    ):
        assert np.isfinite(one.value) and np.isnan(one[1:]).all()


@pytest.mark.parametrize(("count", "overlap"), [(40, 1), (243, 5)])
def test_the_confidence_set_drops_one_of_equal_models_one_time_in_twenty(count, overlap):
    errors = overlapping(count, 4, overlap, 800)
    losses = (errors[..., :1] + 0.3 * errors[..., 1:]) ** 2
    assert 0.03 < np.mean([not confidence_set(own, overlap).all() for own in losses]) < 0.07


def test_the_confidence_set_drops_a_worse_model_and_keeps_twins():
    losses = noise(700, 2, samples=1)[0] ** 2 * [1, 2]
    assert confidence_set(losses[:, [0, 1, 0]]).tolist() == [True, False, True]


@pytest.mark.parametrize("shared", [0, 3])
def test_the_best_of_useless_trials_is_significant_one_time_in_twenty(shared):
    gains = noise(40, 11, 0.3, 1000)
    gains = gains[..., 1:] + shared * gains[..., :1]
    assert 0.03 < np.mean([spa_p_values(own).min() < 0.05 for own in gains]) < 0.07


def test_one_real_gain_among_noisier_trials_is_found_about_as_often_as_by_arch():
    from arch.bootstrap import SPA

    samples = np.random.default_rng(0).normal([0.21] + [0] * 9, [1] + [8] * 9, (40, 500, 10))
    theirs = [SPA(np.zeros(500), -gains, reps=100, seed=0) for gains in samples]
    for test in theirs:
        test.compute()
    found = sum(spa_p_values(gains)[0] < 0.05 for gains in samples)
    assert found >= max(36, sum(test.pvalues["consistent"] < 0.05 for test in theirs) - 2)


def test_with_one_trial_hansens_test_is_the_one_sided_t_test():
    gains = noise(243, 1, samples=1)[0]
    gains += 0.1 - gains.mean()
    assert spa_p_values(gains)[0] == pytest.approx(mean_test(gains[:, 0]) / 2, abs=0.01)


def test_a_family_counts_unrelated_tests_in_full_and_twins_once():
    values, days = noise(1000, 4, samples=1)[0], np.arange(1000)
    values += [0.055, 0, 0, 0] - values.mean(axis=0)
    alone, unrelated = mean_test(values[:, 0]), [Sample(days, own, 1) for own in values.T]
    assert family_p_values(unrelated)[0] == pytest.approx(1 - (1 - alone) ** 4, rel=0.2)
    assert family_p_values(unrelated[:1] * 4) == pytest.approx([alone] * 4, rel=0.3)


def test_kupiecs_test_allows_for_nights_that_share_a_session():
    losses = overlapping(1500, 1, 2)[..., 0]
    breached = losses > np.quantile(losses, 0.99)
    assert 0.03 < np.mean([coverage_test(own) < 0.05 for own in breached]) < 0.07
    assert coverage_test(losses[0] > np.quantile(losses, 0.97)) < 0.01


@pytest.mark.parametrize("module", [inference, multiple_testing])
def test_the_docstrings_examples_hold(module):
    failed, tried = doctest.testmod(module)
    assert tried and not failed


def test_hit_rate_and_a_variants_gaps_leave_the_models_origins_alone():
    base = pd.DataFrame({"origin": range(4), "last": 100.0, "actual": [101.0, 99, 101, 101]})
    models = {
        "no-change": base.assign(forecast=100.0),
        "model": base.assign(forecast=[102.0, 102, 102, 100 - 1e-12]),
    }
    models["model/step"] = models["model"][:2]
    table = pd.concat(models, names=["model"]).reset_index(0).assign(subject="X", horizon=1)
    table = table.assign(**dict.fromkeys(["lo80", "hi80", "lo95", "hi95"], np.nan))
    errors = forecast_errors(table).set_index("model")
    assert errors.origins.tolist() == [4, 4, 2]
    assert errors.hit_rate.tolist()[1:] == pytest.approx([2 / 3, 1 / 2])
    assert errors.hit_count.tolist() == [0, 3, 2]
    assert errors.rmse["model"] == pytest.approx(3**0.5)

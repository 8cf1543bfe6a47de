from itertools import combinations

import numpy as np
import pytest
from scipy import stats

from basisline.reports.statistics.overfitting import (
    best_before,
    expected_max_sharpe,
    overfitting_probability,
    without_market,
)
from basisline.reports.statistics.returns import probabilistic_sharpe, sharpe


def trials(seed, days=800, count=30):
    """Each holds its own share of a rising market, and has noise but no skill."""
    rng = np.random.default_rng(seed)
    market = np.tile(rng.normal(0.002, 0.01, (days, 1)), count)
    return market * rng.uniform(0, 1, count) + rng.normal(0, 0.004, (days, count)), market


def edge(own, market):
    line = stats.linregress(market, own)
    return line.intercept / np.std(own - line.slope * market, ddof=1)


def deflated(excess, market):
    active = without_market(excess, market).T
    edges = np.array([sharpe(own, 1) for own in active])
    return probabilistic_sharpe(active[edges.argmax()], expected_max_sharpe(edges))


def test_the_hurdle_is_the_mean_of_the_largest_of_as_many_normal_draws():
    draws = np.random.default_rng(0).normal(0, 0.03, (4000, 200))
    hurdles = [expected_max_sharpe(row) for row in draws[:200]]
    assert np.mean(hurdles) == pytest.approx(draws.max(axis=1).mean(), rel=0.02)


def test_the_best_of_200_without_skill_is_luck_and_one_with_skill_is_not():
    samples = [trials(seed, count=200) for seed in range(20)]
    assert max(deflated(*sample) for sample in samples) < 0.95
    excess, market = samples[0]
    assert probabilistic_sharpe(excess[:, excess.mean(axis=0).argmax()]) > 0.99
    excess[:, 7] += 0.001
    assert deflated(excess, market) > 0.95


def test_the_overfitting_probability_equals_a_plain_count_over_every_split():
    excess, market = trials(1, days=243, count=9)
    pieces, failures = np.array_split(np.arange(243), 6), []
    for half in combinations(range(6), 3):
        seen = np.isin(np.arange(243), np.concatenate([pieces[i] for i in half]))
        inside, outside = (
            [edge(excess[days, i], market[days, i]) for i in range(9)] for days in (seen, ~seen)
        )
        gap = outside[np.argmax(inside)] - np.median(outside)
        failures.append(0.5 if gap == 0 else gap < 0)
    assert 0 < np.mean(failures) < 1
    assert overfitting_probability(excess, market, 6) == pytest.approx(np.mean(failures))


def test_overfitting_is_even_odds_on_noise_and_rare_with_skill():
    chances = [overfitting_probability(*trials(seed), 8) for seed in range(60)]
    assert np.mean(chances) == pytest.approx(0.5, abs=0.08)
    excess, market = trials(0)
    excess[:, 3] += 0.001
    assert overfitting_probability(excess, market) < 0.01


def test_a_walk_forward_choice_sees_nothing_after_two_sessions_before():
    (excess, market), starts = trials(2), np.array([300, 500])
    expected = [
        np.argmax([edge(excess[: day - 1, i], market[: day - 1, i]) for i in range(30)])
        for day in starts
    ]
    assert best_before(excess, market, starts).tolist() == expected
    worst = without_market(excess[:299], market[:299]).mean(axis=0).argmin()
    excess[299:, worst] += 0.02
    excess[299, expected[0]] = -0.9
    assert best_before(excess, market, starts).tolist() == [expected[0], worst]

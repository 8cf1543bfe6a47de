"""How often each 95% interval misses the truth, and each 5% test rejects it, on seeded noise.

python benchmarks/interval_coverage.py [SAMPLES]
"""

import sys
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from measuring import print_table
from scipy import signal

from basisline.reports.statistics.cash import coverage_test
from basisline.reports.statistics.inference import (
    LEVEL,
    Estimate,
    cosine_count,
    mean_estimate,
    mean_test,
    ratio_interval,
)
from basisline.reports.statistics.multiple_testing import (
    Sample,
    confidence_set,
    family_p_values,
    spa_p_values,
)
from basisline.reports.statistics.returns import coefficient_series, sharpe_estimate

Draw = Callable[[int, int], np.ndarray]
"""That many periods of that many series, with mean 0 and variance 1."""

_LENGTHS = (40, 120, 243, 1000)
_HORIZONS = (1, 3, 5, 7, 10, 14, 21, 28, 42)
_BURN_IN = 60
_SHARPE = 1 / 243**0.5


def _student(rng: np.random.Generator, df: int, rho: float, rows: int, columns: int) -> np.ndarray:
    shocks = rng.standard_t(df, (rows + _BURN_IN, columns)) * ((1 - 2 / df) * (1 - rho**2)) ** 0.5
    return signal.lfilter([1], [1, -rho], shocks, axis=0)[_BURN_IN:]


def _garch(rng: np.random.Generator, rows: int, columns: int) -> np.ndarray:
    """GARCH(1,1) with t(8) shocks. The series share the first one's volatility, as markets do."""
    shocks, variances = _student(rng, 8, 0, rows, columns), [1.0]
    for shock in [*_student(rng, 8, 0, _BURN_IN, 1)[:, 0], *shocks[:-1, 0].tolist()]:
        variances.append(0.03 + (0.08 * shock**2 + 0.89) * variances[-1])
    return shocks * np.sqrt(variances[_BURN_IN:])[:, None]


def _noises(rng: np.random.Generator, is_autocorrelated: bool) -> dict[str, Draw]:
    plain = {
        "normal": lambda rows, columns: rng.normal(size=(rows, columns)),
        "t(3)": partial(_student, rng, 3, 0),
        "GARCH": partial(_garch, rng),
    }
    related = {f"AR({rho})": partial(_student, rng, 4, rho) for rho in (-0.3, 0.3, 0.5)}
    return plain | related if is_autocorrelated else plain


def _misses(estimate: Estimate, truth: float) -> bool:
    return not estimate.low <= truth <= estimate.high


def _coefficient(which: int, draw: Draw, count: int) -> bool:
    market, noise = draw(count, 2).T
    series = coefficient_series(0.02 + 0.8 * (market + 0.03) + 0.5 * noise, market + 0.03)
    return _misses(mean_estimate(series[which]), (0.02, 0.8)[which])


def _errors(daily: np.ndarray, horizon: int, count: int) -> np.ndarray:
    """Overlapping sums, as the errors of daily forecasts are."""
    return signal.lfilter(np.ones(horizon), [1], daily, axis=0)[-count:]


def _loss_ratio(horizon: int, draw: Draw, count: int) -> bool:
    move, noise = _errors(draw(count + horizon, 2), horizon, count).T
    low, high = ratio_interval((move + 0.3 * noise) ** 2, move**2, horizon)
    return not low <= 1.09 <= high


def _equal_losses(daily: np.ndarray, horizon: int, count: int) -> np.ndarray:
    """Models that miss the same move, each with as much noise of its own."""
    errors = _errors(daily, horizon, count)
    return (errors[:, :1] + 0.3 * errors[:, 1:]) ** 2


def _diebold_mariano(horizons: tuple[int, ...], draw: Draw, count: int) -> bool:
    daily = draw(count + max(horizons), 3)
    days = np.arange(count)
    family = [Sample(days, np.subtract(*_equal_losses(daily, h, count).T), h) for h in horizons]
    # No adjusted p is below the test's own, so most samples need no more work.
    is_possible = any(mean_test(*one[1:]) < LEVEL for one in family)
    return is_possible and bool((family_p_values(family) < LEVEL).any())


def _model_dropped(horizon: int, draw: Draw, count: int) -> bool:
    losses = _equal_losses(draw(count + horizon, 4), horizon, count)
    return not confidence_set(losses, horizon).all()


def _forecast_sweep(horizon: int, draw: Draw, count: int) -> bool:
    losses = _equal_losses(draw(count + horizon, 12), horizon, count)
    return bool(spa_p_values(losses[:, :1] - losses[:, 1:], horizon).min() < LEVEL)


def _strategy_sweep(draw: Draw, count: int) -> bool:
    market, shared, *own = draw(count, 12).T
    alphas = [coefficient_series(0.5 * market + shared + one, market)[0] for one in own]
    return bool(spa_p_values(np.transpose(alphas)).min() < LEVEL)


def _best_run(draw: Draw, count: int) -> bool:
    """Two of three runs tie for first place, which is the hardest case."""
    growth = draw(count, 3) - [0, 0, 3]
    best = growth.mean(axis=0).argmax()
    return all(mean_test(growth[:, best] - growth[:, k]) < LEVEL for k in {0, 1, 2} - {best})


# Each with the overlap of its observations, or None where they are returns.
_CASES: dict[str, tuple[Callable[[Draw, int], bool], int | None]] = {
    "Mean: a saving, an excess": (
        lambda draw, n: _misses(mean_estimate(draw(n, 1)[:, 0]), 0),
        None,
    ),
    "Sharpe, of 1 a year": (
        lambda draw, n: _misses(sharpe_estimate(draw(n, 1)[:, 0] + _SHARPE), _SHARPE),
        None,
    ),
    "Alpha": (partial(_coefficient, 0), None),
    "Beta": (partial(_coefficient, 1), None),
    "The better run": (_best_run, None),
    "The best of 10 strategies": (_strategy_sweep, None),
    **{f"Loss ratio, horizon {h}": (partial(_loss_ratio, h), h) for h in (1, 5, 28)},
    **{f"Diebold-Mariano, horizon {h}": (partial(_diebold_mariano, (h,)), h) for h in (1, 5, 28)},
    "The same, at any of nine horizons": (partial(_diebold_mariano, _HORIZONS), 1),
    **{f"Confidence set, horizon {h}": (partial(_model_dropped, h), h) for h in (1, 21)},
    **{f"The best of 10 models, horizon {h}": (partial(_forecast_sweep, h), h) for h in (1, 21)},
}


def _span(rates: list[float]) -> str:
    return f"{100 * min(rates):.1f} to {100 * max(rates):.1f}"


def _rows(samples: int) -> Iterator[tuple]:
    for seed, (name, (is_wrong, overlap)) in enumerate(_CASES.items()):
        draws = _noises(np.random.default_rng(seed), overlap in (None, 1)).values()
        cells = (
            _span([np.mean([is_wrong(draw, n) for _ in range(samples)]) for draw in draws])
            if cosine_count(n, overlap or 1)
            else "no test"
            for n in _LENGTHS
        )
        yield name, *cells


def _kupiec(samples: int, nights: int) -> str:
    """A night's loss is over two sessions, and its limit is the true 99% quantile."""
    rng, rates = np.random.default_rng(nights), []
    for df in (3, 4, 100):
        moves = _student(rng, df, 0, nights + 1, samples)
        losses = moves[1:] + moves[:-1]
        breached = losses > np.quantile(losses, 0.99)
        rates.append(np.mean([coverage_test(own) < LEVEL for own in breached.T]))
    return _span(rates)


def coverage(samples: int = 4000) -> None:
    title = "Percent of samples that miss, from the least to the most over the kinds of noise"
    print_table(title, ["Observations", *map(str, _LENGTHS)], _rows(samples))
    nights = (600, 750, 1000, 1500, 2200)
    row = ("Kupiec's test", *(_kupiec(samples, count) for count in nights))
    print_table(title, ["Nights", *map(str, nights)], [row])


if __name__ == "__main__":
    coverage(*map(int, sys.argv[1:]))

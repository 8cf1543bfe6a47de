"""All of a sweep's figures."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ...engine import Sweep
from ...engine.sweeps.sweeper import Accounts
from .benchmarks import MAX_DIVIDEND_YIELD
from .hedge_sweep import CostWalk, cost_figures, cost_walk, daily_costs
from .inference import loss_saved
from .multiple_testing import spa_p_values
from .overfitting import (
    best_before,
    expected_max_sharpe,
    overfitting_of_means,
    overfitting_probability,
    without_market,
)
from .returns import (
    Track,
    coefficient_series,
    compounded,
    growth_figures,
    performance_stats,
    periods_of,
    probabilistic_sharpe,
    returns_of,
    sharpe,
    spans_between,
)

WALKED, HINDSIGHT, PASSIVE = "walk-forward", "hindsight", "benchmark"
# Under a year of sessions, so that a year with many holidays still counts as one.
_FIRST_CHOICE_YEARS = 0.95

_Pair = tuple[pd.DataFrame, pd.DataFrame]


@dataclass(frozen=True)
class Walk:
    """Each quarter, from the second year on, takes the trial with the best edge until then."""

    choices: pd.Series
    """The trial, by the first day that it was held."""
    track: Track
    """Beside the best trial in hindsight and the benchmark, over the same days."""
    figures: pd.DataFrame


@dataclass(frozen=True)
class SweepFindings:
    sweep: Sweep
    leaderboard: pd.DataFrame
    """By trial, from the best edge or the lowest cost. `edge` and `sharpe` are yearly."""
    expected_max_sharpe: float
    """The yearly edge that the best trial would be expected to show by luck alone."""
    overfitting: float
    walk: Walk | CostWalk | None
    """None if the sweep is too short."""

    @property
    def luck(self) -> float:
        """The chance of as clear a gain in any trial if none has a true one."""
        return float(self.leaderboard["spa_p"].min())


def sweep_findings(sweep: Sweep) -> SweepFindings:
    returns, rates = _returns_and_rates(sweep.strategy, sweep.valued)
    excess, passive, passive_rates = returns - rates, 0 * returns, rates
    if sweep.benchmark:
        passive, passive_rates = _returns_and_rates(sweep.benchmark, sweep.valued)
        passive = passive - passive_rates
    spans = _spans(sweep, sweep.valued)
    active = without_market(excess.to_numpy(), passive.to_numpy()).T
    edges = np.array([sharpe(own, 1) for own in active])
    hurdle, year = expected_max_sharpe(edges), periods_of(spans)
    board = sweep.settings.join(_own_figures(sweep)).assign(
        alpha=active.mean(axis=1) * year,
        edge=edges * year**0.5,
        deflated_sharpe=[probabilistic_sharpe(own, hurdle) for own in active],
    )
    board = board.join(sweep.strategy.counts)
    if sweep.hedge:
        board = board.join(cost_figures(sweep, sweep.hedge))
        if is_ranked_by_cost(sweep):
            return _by_cost(sweep, board, daily_costs(sweep.hedge), hurdle * year**0.5)
    gains = [_alphas(excess[k], passive[k], _missing_yield(sweep) / year) for k in excess]
    board = board.assign(spa_p=spa_p_values(np.transpose(gains)))
    board = board.sort_values("edge", ascending=False, kind="stable")
    differ = board["edge"].nunique(dropna=False) > 1
    return SweepFindings(
        sweep,
        board,
        hurdle * year**0.5,
        overfitting_probability(excess.to_numpy(), passive.to_numpy()) if differ else np.nan,
        _walk(sweep, (excess, rates), (passive, passive_rates), spans, int(board.index[0])),
    )


def is_ranked_by_cost(sweep: Sweep) -> bool:
    """It is of a hedge that does not time the market."""
    return bool(sweep.hedge and not sweep.hedge.is_timed and len(daily_costs(sweep.hedge)))


def _by_cost(
    sweep: Sweep, board: pd.DataFrame, costs: pd.DataFrame, hurdle: float
) -> SweepFindings:
    """Each trial is set against the average one, since the benchmark need not be a hedge."""
    saved = loss_saved(costs.to_numpy(), costs.mean(axis="columns").to_numpy()[:, None])
    board = board.assign(spa_p=spa_p_values(saved))
    board = board.sort_values(["yearly_cost", "tracking_error"], kind="stable")
    days, year = pd.DatetimeIndex(costs.index), sweep.sessions_a_year
    starts = choice_days(days, np.arange(1, len(days) + 1) / year)
    walk = cost_walk(pd.DataFrame(saved, days), starts, year) if len(starts) else None
    overfitting = overfitting_of_means(saved) if saved.any() else np.nan
    return SweepFindings(sweep, board, hurdle, overfitting, walk)


def _own_figures(sweep: Sweep) -> pd.DataFrame:
    returns, rates = _returns_and_rates(sweep.strategy, sweep.own_valued)
    year, excess = periods_of(_spans(sweep, sweep.own_valued)), returns - rates
    return pd.DataFrame(
        [growth_figures(returns[k], excess[k], year) for k in returns], returns.columns
    )


def _spans(sweep: Sweep, days: pd.DatetimeIndex) -> pd.Series:
    return spans_between(days, sweep.strategy.equity.index, sweep.sessions_a_year)


def _missing_yield(sweep: Sweep) -> float:
    return MAX_DIVIDEND_YIELD * sweep.lacks_dividends


def _alphas(excess: pd.Series, passive: pd.Series, missing_yield: float) -> np.ndarray:
    """A series whose mean is alpha, less all that the benchmark's dividends could explain."""
    alphas, betas = coefficient_series(excess.to_numpy(), passive.to_numpy())
    return alphas - max(betas.mean(), 0) * missing_yield


def choice_days(days: pd.DatetimeIndex, years: np.ndarray) -> np.ndarray:
    """The position of each quarter's first day, from the second of the `years` that have passed."""
    starts = np.flatnonzero(~days.to_period("Q").duplicated())
    return starts[(years[starts] >= _FIRST_CHOICE_YEARS) & (starts > 2)]


def _returns_and_rates(accounts: Accounts, days: pd.DatetimeIndex) -> _Pair:
    return compounded(returns_of(accounts.equity), days), compounded(accounts.risk_free, days)


def _walk(sweep: Sweep, own: _Pair, theirs: _Pair, spans: pd.Series, best: int) -> Walk | None:
    """`own` and `theirs` are excess returns, with the rates that they are in excess of."""
    excess, passive, days = own[0], theirs[0], pd.DatetimeIndex(spans.index)
    if not len(starts := choice_days(days, spans.cumsum().to_numpy())):
        return None
    picks = best_before(excess.to_numpy(), passive.to_numpy(), starts)
    rows, held = np.arange(starts[0], len(days)), picks.repeat(np.diff(starts, append=len(days)))
    parts = {
        WALKED: (*own, held),
        HINDSIGHT: (*own, best - 1),
        **({PASSIVE: (*theirs, held)} if sweep.benchmark else {}),
    }
    surplus, rates = pd.DataFrame(index=days[rows]), pd.DataFrame(index=days[rows])
    for name, (table, free, columns) in parts.items():
        surplus[name] = table.to_numpy()[rows, columns]
        rates[name] = free.to_numpy()[rows, columns]
    spans = spans.iloc[starts[0] :]
    track = Track(
        surplus + rates,
        surplus,
        WALKED,
        PASSIVE if sweep.benchmark else None,
        spans,
        missing_yield=_missing_yield(sweep),
    )
    return Walk(pd.Series(picks + 1, days[starts], name="trial"), track, performance_stats(track))

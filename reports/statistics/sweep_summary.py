"""A sweep's leaderboard, its probability of overfitting, and its walk-forward selection."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd

from ...engine.sweeps.results import Accounts, ForecastSweep, RankingSweep, Sweep, Trials
from .benchmarks import MAX_DIVIDEND_YIELD
from .inference import Estimate, loss_saved, mean_estimate, mean_test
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
    periods_of,
    probabilistic_sharpe,
    returns_of,
    sharpe,
    spans_between,
)
from .sweep_losses import cost_figures, daily_costs, error_gains, error_ratios, errors_among

Objective = Literal["edge", "yearly_cost", "mse_ratio", "rank_ic"]
WALK_FORWARD, HINDSIGHT, PASSIVE = "walk-forward", "hindsight", "benchmark"
# Under a year of sessions, so that a year with many holidays still counts as one.
_FIRST_CHOICE_YEARS = 0.95
# A day's return needs an order two sessions before, and a day's IC is known two sessions later.
_LAG = 2

_Pair = tuple[pd.DataFrame, pd.DataFrame]


@dataclass(frozen=True)
class Walk:
    """Each quarter, from the second year on, takes the trial that was best until then."""

    choices: pd.Series
    """The trial, by the first day that it served."""
    gains: pd.DataFrame
    """By day, its gain in the objective, and that of the best trial in hindsight."""
    mean: Estimate
    track: Track | None = None
    """For the edge: the returns of those two and of the benchmark."""


@dataclass(frozen=True)
class SweepFindings:
    sweep: Trials
    objective: Objective
    """The leaderboard's column that ranks the trials."""
    leaderboard: pd.DataFrame
    """By trial, the best first. `edge` and `sharpe` are annualised."""
    overfitting: float
    walk: Walk | None
    """None if the sweep is too short."""
    expected_max_sharpe: float = np.nan
    """The edge that the best backtest would be expected to show by luck alone."""

    @property
    def luck(self) -> float:
        """The p-value of Hansen's test that some trial has a true gain."""
        return float(self.leaderboard["spa_p"].min())


def sweep_findings(sweep: Sweep | ForecastSweep | RankingSweep) -> SweepFindings:
    if isinstance(sweep, ForecastSweep):
        return _by_error(sweep)
    return _by_rank_ic(sweep) if isinstance(sweep, RankingSweep) else _by_edge(sweep)


def _by_edge(sweep: Sweep) -> SweepFindings:
    """Or by cost, for a hedge that does not time the market."""
    returns, rates = _returns_and_rates(sweep.strategy, sweep.valued)
    excess, passive, passive_rates = returns - rates, 0 * returns, rates
    if sweep.benchmark:
        passive, passive_rates = _returns_and_rates(sweep.benchmark, sweep.valued)
        passive = passive - passive_rates
    spans = _spans(sweep, sweep.valued)
    active = without_market(excess.to_numpy(), passive.to_numpy()).T
    edges = np.array([sharpe(trial, 1) for trial in active])
    hurdle, year = expected_max_sharpe(edges), periods_of(spans)
    board = sweep.settings.join(_growth_figures(sweep)).assign(
        alpha=active.mean(axis=1) * year,
        edge=edges * year**0.5,
        deflated_sharpe=[probabilistic_sharpe(trial, hurdle) for trial in active],
    )
    board, hurdle = board.join(sweep.strategy.counts), hurdle * year**0.5
    if sweep.hedge:
        board, costs = board.join(cost_figures(sweep, sweep.hedge)), daily_costs(sweep.hedge)
        if len(costs) and not sweep.hedge.is_timed:
            return _by_cost(sweep, board, costs, hurdle)
    gains = [_alphas(excess[k], passive[k], _missing_yield(sweep) / year) for k in excess]
    board = board.assign(spa_p=spa_p_values(np.transpose(gains)))
    board = board.sort_values("edge", ascending=False, kind="stable")
    differ = board["edge"].nunique(dropna=False) > 1
    overfitting = (
        overfitting_probability(excess.to_numpy(), passive.to_numpy()) if differ else np.nan
    )
    walk = _edge_walk(sweep, (excess, rates), (passive, passive_rates), spans, int(board.index[0]))
    return SweepFindings(sweep, "edge", board, overfitting, walk, hurdle)


def _by_cost(
    sweep: Sweep, board: pd.DataFrame, costs: pd.DataFrame, hurdle: float
) -> SweepFindings:
    """Each trial is set against the average one, since the benchmark need not be a hedge."""
    saved = loss_saved(costs.to_numpy(), costs.mean(axis="columns").to_numpy()[:, None])
    board = board.assign(spa_p=spa_p_values(saved))
    board = board.sort_values(["yearly_cost", "tracking_error"], kind="stable")
    year = sweep.sessions_a_year
    gains = pd.DataFrame(saved * year, costs.index, costs.columns)
    walk = _mean_walk(gains, board, np.arange(1, len(costs) + 1) / year)
    return SweepFindings(sweep, "yearly_cost", board, _overfitting(saved), walk, hurdle)


def _by_rank_ic(sweep: RankingSweep) -> SweepFindings:
    daily = sweep.rank_ic
    board = sweep.settings.assign(
        rank_ic=daily.mean(),
        p_value=[mean_test(trial) for trial in daily.to_numpy().T],
        spa_p=spa_p_values(daily.to_numpy()),
        rank_icir=daily.mean() / daily.std(),
        ic=sweep.ic.mean(),
    )
    board = board.sort_values("rank_ic", ascending=False, kind="stable")
    walk = _mean_walk(daily, board, _years(daily.index))
    return SweepFindings(sweep, "rank_ic", board, _overfitting(daily.to_numpy()), walk)


def _by_error(sweep: ForecastSweep) -> SweepFindings:
    errors = sweep.spot
    ratios, gains = error_ratios(errors), error_gains(errors)
    overlap = int(ratios.index.max())
    board = sweep.settings.assign(
        mse_ratio=ratios.mean(),
        p_value=[mean_test(trial, overlap) for trial in gains.to_numpy().T],
        spa_p=spa_p_values(gains.to_numpy(), overlap),
        **{f"mse_ratio_{horizon}": by_trial for horizon, by_trial in ratios.iterrows()},
        **({"basis_ratio": error_ratios(sweep.basis).mean()} if len(sweep.basis.trials) else {}),
    )
    board = board.sort_values("mse_ratio", kind="stable")
    days, walk = gains.index, None
    if len(starts := _choice_days(days, _years(days), overlap)):
        horizons, origins = map(errors.trials.index.get_level_values, ("horizon", "origin"))
        # A choice uses only the outcomes that are known by the close of its first origin.
        matures = days.get_indexer(origins) + horizons.to_numpy()
        picks = [error_ratios(errors_among(errors, matures <= at)).mean().argmin() for at in starts]
        later = error_gains(errors_among(errors, origins >= days[starts[0]]))
        walk = _walk(later, starts, np.array(picks), int(board.index[0]), overlap)
    return SweepFindings(sweep, "mse_ratio", board, _overfitting(gains.to_numpy()), walk)


def _overfitting(gains: np.ndarray) -> float:
    return overfitting_of_means(gains) if np.ptp(gains, axis=1).any() else np.nan


def _years(days: pd.Index) -> np.ndarray:
    return ((days - days[0]) / pd.Timedelta(days=365)).to_numpy()


def _choice_days(days: pd.Index, years: np.ndarray, overlap: int = 1) -> np.ndarray:
    """The position of each quarter's first day, from the second of the `years` that have passed."""
    starts = np.flatnonzero(~pd.DatetimeIndex(days).to_period("Q").duplicated())
    return starts[(years[starts] >= _FIRST_CHOICE_YEARS) & (starts > _LAG) & (starts >= overlap)]


def _mean_walk(gains: pd.DataFrame, board: pd.DataFrame, years: np.ndarray) -> Walk | None:
    """Picks the trial with the highest mean gain."""
    if not len(starts := _choice_days(gains.index, years)):
        return None
    picks = gains.to_numpy().cumsum(axis=0)[starts - _LAG].argmax(axis=1)
    return _walk(gains.iloc[starts[0] :], starts, picks, int(board.index[0]))


def _walk(
    gains: pd.DataFrame, starts: np.ndarray, picks: np.ndarray, best: int, overlap: int = 1
) -> Walk:
    """`gains` is day by trial, from the first of `starts`. `picks` are positions of trials."""
    starts = starts - starts[0]
    held = picks.repeat(np.diff(starts, append=len(gains)))
    walked = gains.to_numpy()[np.arange(len(gains)), held]
    choices = pd.Series(picks + 1, gains.index[starts].rename("date"), name="trial")
    both = pd.DataFrame({WALK_FORWARD: walked, HINDSIGHT: gains[best]})
    return Walk(choices, both, mean_estimate(walked, overlap))


def _edge_walk(
    sweep: Sweep, strategy: _Pair, benchmark: _Pair, spans: pd.Series, best: int
) -> Walk | None:
    """Each pair is the excess returns, and the rates that they are in excess of."""
    if not len(starts := _choice_days(spans.index, spans.cumsum().to_numpy())):
        return None
    picks = best_before(strategy[0].to_numpy(), benchmark[0].to_numpy(), starts)
    walks = [_walk(t.iloc[starts[0] :], starts, picks, best) for t in (*strategy, *benchmark)]
    excess, rates, passive, passive_rates = (walk.gains for walk in walks)
    if sweep.benchmark:
        excess = excess.assign(**{PASSIVE: passive[WALK_FORWARD]})
        rates = rates.assign(**{PASSIVE: passive_rates[WALK_FORWARD]})
    track = Track(
        excess + rates,
        excess,
        WALK_FORWARD,
        PASSIVE if sweep.benchmark else None,
        spans.iloc[starts[0] :],
        missing_yield=_missing_yield(sweep),
    )
    return replace(walks[0], track=track)


def _growth_figures(sweep: Sweep) -> pd.DataFrame:
    returns, rates = _returns_and_rates(sweep.strategy, sweep.strategy_valued)
    year, excess = periods_of(_spans(sweep, sweep.strategy_valued)), returns - rates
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


def _returns_and_rates(accounts: Accounts, days: pd.DatetimeIndex) -> _Pair:
    return compounded(returns_of(accounts.equity), days), compounded(accounts.risk_free, days)

"""All of a sweep's figures."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ...engine import Sweep
from ...engine.sweeps.sweeper import Accounts
from .multiple_testing import spa_p_values
from .overfitting import best_before, luck_hurdle, overfitting_probability, without_market
from .returns import (
    Track,
    coefficient_series,
    compounded,
    growth_figures,
    judged,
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
    """By trial, from the best edge to the worst. `edge` and `sharpe` are yearly."""
    luck_hurdle: float
    """The yearly edge that the best trial would be expected to show by luck alone."""
    overfitting: float
    walk: Walk | None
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
    spans = spans_between(sweep.valued, sweep.strategy.equity.index, sweep.sessions_a_year)
    active = without_market(excess.to_numpy(), passive.to_numpy()).T
    edges = np.array([sharpe(own, 1) for own in active])
    alphas = [coefficient_series(excess[k].to_numpy(), passive[k].to_numpy())[0] for k in excess]
    hurdle, year = luck_hurdle(edges), periods_of(spans)
    figures = pd.DataFrame(
        [growth_figures(returns[trial], excess[trial], year) for trial in returns], returns.columns
    ).assign(
        alpha=active.mean(axis=1) * year,
        edge=edges * year**0.5,
        deflated_sharpe=[probabilistic_sharpe(own, hurdle) for own in active],
        spa_p=spa_p_values(np.transpose(alphas)),
    )
    board = sweep.settings.join([figures, sweep.strategy.counts])
    board = board.sort_values("edge", ascending=False, kind="stable")
    differ = board["edge"].nunique(dropna=False) > 1
    return SweepFindings(
        sweep,
        board,
        hurdle * year**0.5,
        overfitting_probability(excess.to_numpy(), passive.to_numpy()) if differ else np.nan,
        _walk(sweep, (excess, rates), (passive, passive_rates), spans, int(board.index[0])),
    )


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
    track = Track(surplus + rates, surplus, WALKED, PASSIVE if sweep.benchmark else None, spans)
    return Walk(pd.Series(picks + 1, days[starts], name="trial"), track, judged(track))

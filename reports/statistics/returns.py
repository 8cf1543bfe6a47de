"""Return and risk, beside a passive alternative."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import stats

from ...engine import Run
from .inference import BLOCK_DAYS, MIN_DAYS, bootstrap_interval
from .valuations import as_valued, valued_days

# Below this deviation, daily excess returns are only the rounding of interest to the fen.
FLAT = 1e-8
_REGRESSION: tuple[str, ...] = (
    *("alpha", "alpha_low", "alpha_high", "alpha_t", "alpha_p"),
    *("beta", "beta_low", "beta_high"),
)


@dataclass(frozen=True)
class Track:
    """Simple returns on the same dates, a column a strategy, and the same less the risk-free rate.

    `lead` is judged against `benchmark`, or against cash if that is None.
    """

    returns: pd.DataFrame
    excess: pd.DataFrame
    lead: str
    benchmark: str | None
    spans: pd.Series
    """The part of a year that each return covers."""
    elapsed: float | None = None
    """The years in all, where the dates decide that and not the spans."""
    began: pd.Timestamp | None = None
    """The day from which the first return counts."""

    @property
    def periods(self) -> float:
        """In a year."""
        return periods_of(self.spans)

    @property
    def years(self) -> float:
        return self.elapsed or float(self.spans.sum())

    @property
    def pair(self) -> list[str]:
        return [self.lead] if self.benchmark is None else [self.lead, self.benchmark]

    @property
    def passive(self) -> np.ndarray | None:
        """The benchmark's excess returns."""
        return None if self.benchmark is None else self.excess[self.benchmark].to_numpy()


def periods_of(spans: pd.Series) -> float:
    """How many of these make a year."""
    return round(len(spans) / spans.sum(), 6) if spans.any() else np.nan


def spans_between(ends: pd.Index, sessions: pd.Index, sessions_a_year: int) -> pd.Series:
    """The part of a year from each of `ends`, which are among `sessions`, to the next."""
    return pd.Series(np.diff(sessions.get_indexer(ends)) / sessions_a_year, ends[1:])


def compounded(daily: pd.DataFrame, ends: pd.Index) -> pd.DataFrame:
    """Returns from each of `ends` to the next."""
    daily = daily.loc[ends[0] : ends[-1]].drop(ends[0], errors="ignore")
    if len(daily) == len(ends) - 1:
        return daily
    return (1 + daily).groupby(ends[ends.searchsorted(daily.index)]).prod() - 1


def by_strategy(table: pd.DataFrame, column: str) -> pd.DataFrame:
    """A run table's column, with a row a day and a column a strategy."""
    wide = table.pivot(index="date", columns="strategy", values=column)
    return wide[list(table["strategy"].unique())]


def returns_of(equity: pd.DataFrame) -> pd.DataFrame:
    """Simple returns. An account that has lost everything stays at zero."""
    equity = equity.where((equity > 0).cummin(), 0)
    return (equity / equity.shift() - 1).iloc[1:].fillna(0)


def daily_returns(run: Run) -> pd.DataFrame:
    """A row a day and a column a strategy."""
    return returns_of(by_strategy(run.equity, "equity"))


def track_of(run: Run, lead: str | None = None) -> Track:
    """Between the days on which `lead`, by default the report's, and its benchmark were valued."""
    run = as_valued(run)
    focus, equity = run.config.report, by_strategy(run.equity, "equity")
    lead, benchmark = lead or str(focus.strategy), focus.passive
    days = valued_days(run, lead, benchmark)
    returns = compounded(returns_of(equity), days)
    excess = returns - compounded(by_strategy(run.risk_free, "risk_free"), days)
    spans = spans_between(days, equity.index, run.manifest.sessions_a_year)
    return Track(returns, excess, lead, benchmark, spans, began=days[0])


def sharpe(excess: np.ndarray, periods: float) -> np.ndarray:
    deviation = excess.std(ddof=1) if len(excess) > 1 else 0
    return np.array(excess.mean() / deviation * periods**0.5 if deviation > FLAT else np.nan)


def probabilistic_sharpe(excess: np.ndarray, hurdle: float = 0) -> float:
    """The confidence that the true Sharpe ratio of one period is above `hurdle`.

    Bailey and López de Prado's, which allows for skew and fat tails.
    """
    ratio = float(sharpe(excess, 1))
    if np.isnan(ratio) or len(excess) < MIN_DAYS:
        return np.nan
    skew, kurtosis = stats.skew(excess, bias=False), stats.kurtosis(excess, bias=False) + 3
    variance = (1 - skew * ratio + (kurtosis - 1) / 4 * ratio**2) / (len(excess) - 1)
    return float(stats.norm.cdf((ratio - hurdle) / variance**0.5)) if variance > 0 else np.nan


def drawdowns(returns: pd.Series) -> pd.Series:
    """The fall from the highest value so far, the starting one included."""
    growth = (1 + returns).cumprod()
    return growth / growth.cummax().clip(lower=1) - 1


def growth_figures(
    returns: pd.Series, excess: pd.Series, periods: float, years: float | None = None
) -> dict[str, float]:
    """The figures that need no resampling and no benchmark."""
    growth = float(np.prod(1 + returns.to_numpy()))
    return {
        "total_return": growth - 1,
        "cagr": growth ** (1 / years if years else periods / len(returns)) - 1,
        "volatility": returns.std() * periods**0.5,
        "max_drawdown": drawdowns(returns).min(),
        "sharpe": float(sharpe(excess.to_numpy(), periods)),
    }


def judged(track: Track, *names: str) -> pd.DataFrame:
    """One row for each of `names`, or for all. Alpha and beta are on excess returns."""
    rows, periods = {}, track.periods
    # Runs of 21 weekly returns would leave a year too few of them to tell anything from.
    run = round(periods / 12) if periods < 200 else BLOCK_DAYS
    for name, own in track.returns[[*(names or track.returns)]].items():
        figures = growth_figures(own, track.excess[name], periods, track.years)
        excess, low, high = track.excess[name].to_numpy(), np.nan, np.nan
        if not np.isnan(figures["sharpe"]):
            low, high = bootstrap_interval(lambda draw: sharpe(draw, periods), excess, run=run)
        itself = dict.fromkeys(_REGRESSION, np.nan) | {"alpha": 0.0, "beta": 1.0}
        rows[name] = {
            **figures,
            "sharpe_low": low,
            "sharpe_high": high,
            "probabilistic_sharpe": probabilistic_sharpe(excess),
            **(itself if name == track.benchmark else regression(excess, track)),
        }
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("strategy")


def regression(excess: np.ndarray, track: Track) -> dict[str, float]:
    """Yearly alpha on `track`'s benchmark, with Newey-West errors, and beta."""
    from statsmodels.regression.linear_model import OLS

    figures = dict.fromkeys(_REGRESSION, np.nan)
    if len(excess) < MIN_DAYS or excess.std() <= FLAT:
        return figures
    moves = [] if track.passive is None or track.passive.std() <= FLAT else [track.passive]
    design = np.column_stack([np.ones(len(excess)), *moves])
    lags = int(4 * (len(excess) / 100) ** (2 / 9))
    fitted = OLS(excess, design).fit(cov_type="HAC", cov_kwds={"maxlags": lags})
    figures["alpha"] = fitted.params[0] * track.periods
    if moves:
        figures["beta"] = fitted.params[1]
    if fitted.resid.std() > FLAT:
        figures["alpha_low"], figures["alpha_high"] = fitted.conf_int()[0] * track.periods
        figures["alpha_t"], figures["alpha_p"] = fitted.tvalues[0], fitted.pvalues[0]
        if moves:
            figures["beta_low"], figures["beta_high"] = fitted.conf_int()[1]
    return figures


def by_year(track: Track) -> pd.DataFrame:
    """The lead in each calendar year. A part of a year is not annualised."""
    rows = {}
    for year, returns in track.returns.groupby(pd.DatetimeIndex(track.returns.index).year):
        excess, periods = track.excess.loc[returns.index], periods_of(track.spans[returns.index])
        own, *passive = (growth_figures(returns[k], excess[k], periods) for k in track.pair)
        other = passive[0]["total_return"] if passive else np.nan
        rows[year] = {
            "periods": len(returns),
            "total_return": own["total_return"],
            "benchmark_return": other,
            "difference": own["total_return"] - other,
            "max_drawdown": own["max_drawdown"],
            "sharpe": own["sharpe"],
        }
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("year")


def rolling_year(track: Track) -> dict[str, pd.DataFrame]:
    """Sharpe, volatility and beta over each trailing year, however many returns it has."""
    clock, slack = track.spans.cumsum(), track.spans.median() / 2
    if (is_full := (clock > 1 - slack).to_numpy()).sum() < 2:
        return {}
    # pandas takes a window of uneven rows only as a time, so a day stands for a year.
    times, year = pd.to_timedelta(clock.to_numpy(), "D"), pd.Timedelta(days=1 - slack)
    returns, excess = (table[track.pair].set_axis(times) for table in (track.returns, track.excess))
    spans = track.spans.set_axis(times).rolling(year)
    root, deviation = (spans.count() / spans.sum()) ** 0.5, excess.rolling(year).std()
    ratio = excess.rolling(year).mean() / deviation.where(deviation > FLAT)
    rolling = {
        "sharpe": ratio.mul(root.to_numpy(), axis="index"),
        "volatility": returns.rolling(year).std().mul(root.to_numpy(), axis="index"),
    }
    if track.benchmark:
        own, passive = (excess[name].to_numpy() for name in track.pair)
        moments = pd.DataFrame(np.column_stack([own * passive, passive**2, own, passive]), times)
        cross, square, own, passive = moments.rolling(year).mean().to_numpy().T
        variance = np.where(square - passive**2 > FLAT**2, square - passive**2, np.nan)
        rolling["beta"] = pd.DataFrame({track.lead: (cross - own * passive) / variance})
    return {name: table.set_axis(clock.index)[is_full] for name, table in rolling.items()}

"""Return and risk, beside a passive alternative."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ...engine import Run
from .benchmarks import MAX_DIVIDEND_YIELD, index_treatment, with_index_returns
from .inference import MIN_OBSERVATIONS, Estimate, mean_estimate, ratio_estimate
from .valuations import as_valued, valued_days

# Below this deviation, daily excess returns are only the rounding of interest to the cent.
FLAT = 1e-8


@dataclass(frozen=True)
class Track:
    """Simple returns on the same dates, a column a strategy, and the same less the risk-free rate.

    `lead` is compared with `benchmark`, or against cash if that is None.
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
    full_history: "Track | None" = None
    """The lead alone on all of its dates, where the benchmark lacks some of them."""
    missing_yield: float = 0
    """The most that the benchmark may leave out in dividends, a year."""

    @property
    def whole(self) -> "Track":
        """What the lead's own figures come from."""
        return self.full_history or self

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
    """Each strategy's simple returns, as fractions, with a row for each day.

    Parameters
    ----------
    run : Run
        A run with strategies.

    Examples
    --------
    >>> daily_returns(result).columns.tolist()
    ['hedge', 'hold']
    """
    return returns_of(by_strategy(run.equity, "equity"))


def track_of(run: Run, lead: str | None = None) -> Track:
    """Between the days on which `lead`, by default the report's, and its benchmark were valued."""
    return tracks_of(run, lead or str(run.config.report.strategy))[0]


def tracks_of(run: Run, *leads: str) -> list[Track]:
    """`track_of` for each."""
    run, benchmark = with_index_returns(as_valued(run)), run.config.report.passive
    daily, rates = daily_returns(run), by_strategy(run.risk_free, "risk_free")
    sessions = pd.DatetimeIndex(run.equity["date"].unique())
    is_lacking = index_treatment(run).get(str(benchmark)) == "lacking"

    def between(days: pd.DatetimeIndex, lead: str, benchmark: str | None) -> Track:
        returns = compounded(daily, days)
        spans = spans_between(days, sessions, run.manifest.sessions_a_year)
        return Track(
            returns, returns - compounded(rates, days), lead, benchmark, spans, began=days[0]
        )

    tracks = []
    for lead in leads:
        shared, days = valued_days(run, lead, benchmark), valued_days(run, lead)
        full = None if days.equals(shared) else between(days, lead, None)
        track = between(shared, lead, benchmark)
        tracks.append(
            replace(track, full_history=full, missing_yield=MAX_DIVIDEND_YIELD * is_lacking)
        )
    return tracks


def sharpe(excess: np.ndarray, periods: float) -> np.ndarray:
    deviation = excess.std(ddof=1) if len(excess) > 1 else 0
    return np.array(excess.mean() / deviation * periods**0.5 if deviation > FLAT else np.nan)


def sharpe_estimate(excess: np.ndarray, periods: float = 1, hurdle: float = 0) -> Estimate:
    """The Sharpe ratio over that many `periods`, less `hurdle`. Its test of 0 is the mean's."""
    if np.isnan(sharpe(excess, 1)):
        return Estimate(np.nan)
    deviation, count = excess.std(ddof=1), len(excess)
    # The deviation plus each return's influence on it, so that Sharpe is a ratio of two means.
    risk = (deviation + (excess - excess.mean()) ** 2 / deviation * count / (count - 1)) / 2
    return ratio_estimate(excess * periods**0.5 - hurdle * risk, risk)


def probabilistic_sharpe(excess: np.ndarray, hurdle: float = 0) -> float:
    """The confidence that the true Sharpe ratio of one period is above `hurdle`.

    Bailey and López de Prado's, but allowing for autocorrelation as well as skew and fat tails.
    """
    above = sharpe_estimate(excess, 1, hurdle)
    return 1 - above.p_value / 2 if above.value > 0 else above.p_value / 2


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


def performance_stats(track: Track, *names: str) -> pd.DataFrame:
    """One row for each of `names`, or for all. Alpha and beta are on excess returns.

    The lead's own figures are on all of its dates, which span `years`. Its `shared_cagr` and
    `shared_total_return` are on the benchmark's. Where an alpha is significant only if the
    benchmark has its dividends, `alpha_p` is NaN, and `alpha_from_dividends` is as much as those
    could explain.
    """
    rows = {}
    for name in names or track.returns:
        whole, excess = track.whole if name == track.lead else track, track.excess[name]
        ratio = sharpe_estimate(whole.excess[name].to_numpy(), whole.periods)
        is_bounded = np.isfinite(ratio.high - ratio.low)
        alpha, beta = Estimate(0.0), Estimate(1.0)
        if name != track.benchmark:
            alpha, beta = regression(excess.to_numpy(), track)
        dividends = beta.value * track.missing_yield
        is_ambiguous = 0 < alpha.low <= dividends or dividends <= alpha.high < 0
        shared = growth_figures(track.returns[name], excess, track.periods, track.years)
        rows[name] = {
            **growth_figures(whole.returns[name], whole.excess[name], whole.periods, whole.years),
            **(ratio if is_bounded else Estimate(ratio.value)).named("sharpe"),
            "probabilistic_sharpe": probabilistic_sharpe(whole.excess[name].to_numpy()),
            **alpha.named("alpha"),
            "alpha_t": np.nan if is_ambiguous else alpha.t,
            "alpha_p": np.nan if is_ambiguous else alpha.p_value,
            "alpha_from_dividends": dividends if is_ambiguous else np.nan,
            **beta.named("beta"),
            "shared_cagr": shared["cagr"],
            "shared_total_return": shared["total_return"],
            "years": whole.years,
        }
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("strategy")


def headline_return(years: float) -> str:
    """The figure to quote for a record of that length: one under a year is not annualised."""
    return "cagr" if years >= 1 else "total_return"


def regression(excess: np.ndarray, track: Track) -> tuple[Estimate, Estimate]:
    """Yearly alpha and beta on `track`'s benchmark. With none, alpha is the mean."""
    if len(excess) < MIN_OBSERVATIONS or excess.std() <= FLAT:
        return Estimate(np.nan), Estimate(np.nan)
    if track.passive is None or track.passive.std() <= FLAT:
        return mean_estimate(excess * track.periods), Estimate(np.nan)
    alphas, betas = coefficient_series(excess, track.passive)
    return mean_estimate(alphas * track.periods), mean_estimate(betas)


def coefficient_series(excess: np.ndarray, passive: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The least-squares alpha and beta, each plus every period's influence on it.

    Residuals are scaled up by their leverage (HC3), or a crash would count as well fitted.
    """
    moves = passive - passive.mean()
    weights = moves / moves.var() if moves.std() > FLAT else 0 * moves
    beta = np.mean(weights * excess)
    alpha = excess.mean() - beta * passive.mean()
    residuals, leverage = excess - alpha - beta * passive, weights * moves / len(moves)
    residuals = residuals / (1 - leverage) * (residuals.std() > FLAT)
    on_alpha, on_beta = (1 - passive.mean() * weights) * residuals, weights * residuals
    return alpha + on_alpha - on_alpha.mean(), beta + on_beta - on_beta.mean()


def by_year(track: Track) -> pd.DataFrame:
    """The lead in each calendar year. A part of a year is not annualised.

    The benchmark's return is given where it covers the same part, to within a week.
    """
    rows, whole, lead = {}, track.whole, track.lead
    full_years, shared_years = _years_covered(whole), _years_covered(track)
    is_alike = ((full_years - shared_years).abs() <= pd.Timedelta(days=7)).all(axis="columns")
    passive = (1 + track.returns[track.pair[-1]]).groupby(_year_of(track)).prod() - 1
    for year, returns in whole.returns[lead].groupby(_year_of(whole)):
        excess, spans = whole.excess[lead][returns.index], whole.spans[returns.index]
        figures = growth_figures(returns, excess, periods_of(spans))
        other = passive[year] if track.benchmark and is_alike[year] else np.nan
        rows[year] = {
            "periods": len(returns),
            "total_return": figures["total_return"],
            "benchmark_return": other,
            "difference": figures["total_return"] - other,
            "max_drawdown": figures["max_drawdown"],
            "sharpe": figures["sharpe"],
        }
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("year")


def _year_of(track: Track) -> pd.Index:
    return pd.DatetimeIndex(track.returns.index).year


def _years_covered(track: Track) -> pd.DataFrame:
    """By year, when its first return began and its last one ended."""
    ends = track.returns.index.to_series()
    spans = pd.DataFrame(
        {"first": ends.shift(fill_value=track.began or ends.iloc[0]), "last": ends}
    )
    return spans.groupby(_year_of(track)).agg({"first": "min", "last": "max"})


def rolling_year(track: Track) -> dict[str, pd.DataFrame]:
    """Sharpe, volatility and beta over each trailing year, however many returns it has."""
    tables = _rolling_year(track)
    for name, figures in _rolling_year(track.full_history).items() if track.full_history else ():
        others = tables.get(name, figures).drop(columns=track.lead)
        tables[name] = figures.join(others, how="outer").ffill(limit_area="inside")
    return tables


def _rolling_year(track: Track) -> dict[str, pd.DataFrame]:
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
        strategy, passive = (excess[name].to_numpy() for name in track.pair)
        moments = pd.DataFrame(
            np.column_stack([strategy * passive, passive**2, strategy, passive]), times
        )
        cross, square, strategy, passive = moments.rolling(year).mean().to_numpy().T
        variance = np.where(square - passive**2 > FLAT**2, square - passive**2, np.nan)
        rolling["beta"] = pd.DataFrame({track.lead: (cross - strategy * passive) / variance})
    return {name: table.set_axis(clock.index)[is_full] for name, table in rolling.items()}

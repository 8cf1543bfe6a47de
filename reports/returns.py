"""Each strategy's return and risk, beside its passive alternative."""

import numpy as np
import pandas as pd

from ..data import SESSIONS_A_YEAR
from ..engine import Run
from .inference import MIN_DAYS, bootstrap_interval

# Below this deviation, daily excess returns are only the rounding of interest to the fen.
_FLAT = 1e-8


def by_strategy(table: pd.DataFrame, column: str) -> pd.DataFrame:
    """A run table's column, with a row a day and a column a strategy."""
    wide = table.pivot(index="date", columns="strategy", values=column)
    return wide[list(table["strategy"].unique())]


def daily_returns(run: Run) -> pd.DataFrame:
    """Simple returns. An account that has lost everything stays at zero."""
    equity = by_strategy(run.equity, "equity")
    equity = equity.where((equity > 0).cummin(), 0)
    return (equity / equity.shift() - 1).iloc[1:].fillna(0)


def excess_returns(run: Run) -> pd.DataFrame:
    return daily_returns(run) - by_strategy(run.risk_free, "risk_free")


def sharpe(excess: np.ndarray) -> np.ndarray:
    deviation = excess.std(ddof=1) if len(excess) > 1 else 0
    return np.array(
        excess.mean() / deviation * SESSIONS_A_YEAR**0.5 if deviation > _FLAT else np.nan
    )


def drawdowns(returns: pd.Series) -> pd.Series:
    """The fall from the highest value so far, the starting one included."""
    growth = (1 + returns).cumprod()
    return growth / growth.cummax().clip(lower=1) - 1


def performance(run: Run) -> pd.DataFrame:
    """One row a strategy. Alpha and beta are on excess returns, against the run's benchmark."""
    if run.equity.empty:
        return pd.DataFrame()
    returns, excess, rows = daily_returns(run), excess_returns(run), {}
    benchmark = str(run.config.report.benchmark)
    for name in returns:
        own, fills = returns[name], run.fills[run.fills["strategy"] == name]
        growth, surplus = float(np.prod(1 + own.to_numpy())), excess[name].to_numpy()
        ratio = float(sharpe(surplus))
        low, high = (np.nan, np.nan) if np.isnan(ratio) else bootstrap_interval(sharpe, surplus)
        rows[name] = {
            "total_return": growth - 1,
            "cagr": growth ** (SESSIONS_A_YEAR / len(own)) - 1,
            "volatility": own.std() * SESSIONS_A_YEAR**0.5,
            "sharpe": ratio,
            "sharpe_low": low,
            "sharpe_high": high,
            "max_drawdown": drawdowns(own).min(),
            **_regression(surplus, excess[benchmark].to_numpy(), name == benchmark),
            "fills": len(fills),
            "fees": fills["fee"].sum(),
        }
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("strategy")


def _regression(excess: np.ndarray, benchmark: np.ndarray, is_benchmark: bool) -> dict[str, float]:
    """Yearly alpha with a Newey-West t-statistic, and beta."""
    from statsmodels.regression.linear_model import OLS

    if is_benchmark:
        return {"alpha": 0, "alpha_t": np.nan, "beta": 1}
    if len(excess) < MIN_DAYS or min(excess.std(), benchmark.std()) <= _FLAT:
        return dict.fromkeys(("alpha", "alpha_t", "beta"), np.nan)
    lags = int(4 * (len(excess) / 100) ** (2 / 9))
    design = np.column_stack([np.ones(len(excess)), benchmark])
    fitted = OLS(excess, design).fit(cov_type="HAC", cov_kwds={"maxlags": lags})
    alpha, beta = fitted.params
    t = fitted.tvalues[0] if fitted.resid.std() > _FLAT else np.nan
    return {"alpha": alpha * SESSIONS_A_YEAR, "alpha_t": t, "beta": beta}

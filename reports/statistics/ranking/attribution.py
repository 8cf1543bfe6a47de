"""Where a portfolio of members earned its return, day by day."""

import numpy as np
import pandas as pd

from ....data.exchange.contracts import product_of
from ....engine import Run
from ....engine.member_table import EXPOSURES
from .factors import regress
from .panel import ScorePanel

PARTS = ("selection", "exposures", "basis", "trading_costs", "interest")
"""They add up to the account's return."""
FACTORS = ("market", "universe", *EXPOSURES)
"""They add up to `exposures`."""


def factor_returns(panel: ScorePanel) -> np.ndarray:
    """Estimate what each factor paid from each close to the next.

    Each member's return, less its beta times the index's, is regressed on the loadings that were
    known the evening before.

    Returns
    -------
    ndarray
        Day by factor, without the last day. The constant's is the members' mean.
    """
    returns = panel.price[1:] / panel.price[:-1] - 1 - _market_returns(panel)
    return regress(
        np.where(panel.member[:-1] & panel.traded[1:], returns, np.nan), panel.loadings[:-1]
    )


def attributions(run: Run, panel: ScorePanel) -> dict[str, pd.DataFrame]:
    """Split the daily return of each strategy whose holdings were all members of the universe.

    Returns
    -------
    dict of DataFrame
        A row a day. The `PARTS` and the `FACTORS` are shares of the previous evening's equity,
        which is `growth` times the first. `held_beta` and the like are that evening's holdings'
        mean exposures, in standard deviations. `net_beta` is the account's, futures included.
    """
    positions = run.positions.assign(value=run.positions["quantity"] * run.positions["price"])
    products = run.config.trading_rules().products
    futures = [code for code in positions["instrument"].unique() if product_of(code) in products]
    positions = positions[~positions["instrument"].isin(futures)]
    others = positions["strategy"][~positions["instrument"].isin(panel.symbols)]
    positions = positions[~positions["strategy"].isin(others.unique())]
    if positions.empty:
        return {}
    paid, found = factor_returns(panel), {}
    for name, held in positions.groupby("strategy", sort=False):
        balance, profit, exposure = (
            table[table["strategy"] == name].set_index("date").reindex(panel.days)
            for table in (run.equity, run.profit, run.exposure)
        )
        values = np.nan_to_num(panel.wide(held["date"], held["instrument"], held["value"]))
        # After a deposit, a paper account's books are those of its first stake.
        total, booked = values.sum(axis=1), exposure["holding_value"].fillna(0).to_numpy()
        values *= (booked / np.where(total, total, 1))[:, None]
        found[str(name)] = _split(panel, paid, values[:-1], balance, profit, exposure)
    return found


def _split(
    panel: ScorePanel,
    paid: np.ndarray,
    values: np.ndarray,
    balance: pd.DataFrame,
    profit: pd.DataFrame,
    exposure: pd.DataFrame,
) -> pd.DataFrame:
    equity, profit = balance["equity"].shift().iloc[1:], profit.iloc[1:]
    # A suspended share earns no factor's return.
    exposed = values * panel.traded[1:]
    styles = np.einsum("ds,dfs->df", exposed, panel.loadings[:-1]) * paid
    money = pd.DataFrame(styles, equity.index, FACTORS[1:])
    money.insert(0, "market", (exposed * _market_returns(panel)).sum(axis=1) + profit["index_move"])
    explained = money.sum(axis="columns")
    money = money.assign(
        selection=profit["holding"] + profit["distributions"] + profit["index_move"] - explained,
        exposures=explained,
        basis=profit["basis"],
        trading_costs=profit["fees"] + profit["slippage"],
        interest=profit["interest"],
        net_beta=(values * panel.beta[:-1]).sum(axis=1) + exposure["futures_value"].to_numpy()[:-1],
    )
    tilts, total = np.einsum("ds,dfs->fd", values, panel.loadings[:-1, 1:]), values.sum(axis=1)
    tilts /= np.where(total > 0, total, np.nan)
    days = money.div(equity, axis="index").assign(
        growth=equity / equity.dropna().iloc[0],
        **{f"held_{name}": tilt for name, tilt in zip(EXPOSURES, tilts, strict=True)},
    )
    return days[equity > 0]


def _market_returns(panel: ScorePanel) -> np.ndarray:
    """What each symbol's beta of the evening before earned."""
    return panel.beta[:-1] * panel.index_return[1:, None]

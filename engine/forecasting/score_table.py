"""Lays a ranker's daily results out as rows of the table of scores."""

import numpy as np
import pandas as pd

from ...data import InputError, Market
from ...models.ranking.ranker import SCORES


def no_scores() -> pd.DataFrame:
    kinds = {"model": str, "date": "datetime64[ms]", "symbol": str, "score": float}
    return pd.DataFrame({name: pd.Series(dtype=kind) for name, kind in kinds.items()})


def score_table(
    name: str, results: np.ndarray, market: Market, since: np.datetime64
) -> pd.DataFrame:
    """`results` is day by symbol. Only members with a close that day keep their score."""
    bars = market.universe()
    if results.shape != bars.shape:
        raise InputError(
            f"'{name}' must predict one score for each of history.symbols, and not an array of "
            f"the shape {results.shape[1:]}."
        )
    scored = bars["member"] & np.isfinite(bars["close"]) & np.isfinite(results)
    day, column = np.nonzero(scored & (market.days >= since)[:, None])
    return pd.DataFrame(
        {
            "model": pd.array([name.removesuffix(SCORES)], dtype="str").take(0 * day),
            "date": market.days[day].astype("datetime64[ms]"),
            "symbol": pd.array(market.symbols, dtype="str").take(column),
            "score": results[day, column],
        }
    )

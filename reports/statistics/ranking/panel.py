"""A run's table of members, as arrays of day by symbol."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from ....engine.member_table import EXPOSURES
from .factors import standardize

# These are skewed, so they are standardised as logarithms.
_LOGGED = ("volatility", "liquidity")


@dataclass(frozen=True)
class ScorePanel:
    """`Run.members` as arrays. Each row holds what was known at that day's close."""

    days: pd.DatetimeIndex
    symbols: pd.Index
    member: np.ndarray
    traded: np.ndarray
    price: np.ndarray
    beta: np.ndarray
    """To the index. It is 1 where it is unknown."""
    index_return: np.ndarray
    """Into each day."""
    loadings: np.ndarray
    """Day by factor by symbol: 1, and then the standardised `EXPOSURES`."""

    @classmethod
    def of(cls, members: pd.DataFrame) -> Self:
        rows, days = pd.factorize(members["date"], sort=True)
        columns, symbols = pd.factorize(members["symbol"])

        def wide(name: str, blank: float = np.nan) -> np.ndarray:
            values = np.full((len(days), len(symbols)), blank)
            values[rows, columns] = members[name]
            return values

        member, index_return = wide("member", False), np.zeros(len(days))
        index_return[rows] = members["index_return"].fillna(0)
        loadings = np.ones((len(days), 1 + len(EXPOSURES), len(symbols)))
        for at, name in enumerate(EXPOSURES, 1):
            values = wide(name)
            values = np.log(np.where(values > 0, values, np.nan)) if name in _LOGGED else values
            loadings[:, at] = standardize(values, member)
        return cls(
            pd.DatetimeIndex(days),
            pd.Index(symbols),
            member,
            wide("traded", False),
            wide("price"),
            np.nan_to_num(wide("beta"), nan=1),
            index_return,
            loadings,
        )

    def wide(self, dates: pd.Series, symbols: pd.Series, values: pd.Series) -> np.ndarray:
        """Long rows as day by symbol. NaN where there is none; others' rows are left out."""
        codes, names = pd.factorize(symbols)
        rows = self.days.get_indexer(pd.Index(dates))
        columns = self.symbols.get_indexer(names)[codes]
        known, table = (rows >= 0) & (columns >= 0), np.full(self.price.shape, np.nan)
        table[rows[known], columns[known]] = values.to_numpy()[known]
        return table

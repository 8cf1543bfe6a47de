"""A store's shares and funds, left in their files until something reads them."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from .exchange.calendar import Calendar
from .market.builder import build_market
from .market.market import Market, Source
from .market.series import Series
from .table_files import TableFile


@dataclass(frozen=True, eq=False)
class LazyFileSeries:
    """`files` are the tables that have a column of symbols."""

    files: Mapping[str, TableFile]
    calendar: Calendar
    days: np.ndarray
    taken: dict[Source, Series] = field(default_factory=dict)

    @cached_property
    def sources(self) -> frozenset[Source]:
        spots, yields = (self.files[name].symbols for name in ("spot", "dividend_yields"))
        spec = self.calendar.spec
        derivable = {
            index
            for index in filter(spec.is_index, spots)
            if (total := spec.total_return_symbol(index)) in spots and total != index
        }
        return frozenset(
            [Source("spot", name) for name in spots]
            + [Source("options", name) for name in self.files["options"].symbols]
            + [Source("dividend_yields", name) for name in yields | derivable]
        )

    def tables(self, symbols: Collection[str]) -> dict[str, pd.DataFrame]:
        """Their rows, and those of the total-return indices from which a yield is derived."""
        spec = self.calendar.spec
        wanted = {*symbols, *map(spec.total_return_symbol, filter(spec.is_index, symbols))}
        return {name: file.rows(wanted) for name, file in self.files.items()}

    def market(self, symbols: Collection[str]) -> Market:
        return build_market(self.tables(symbols), self.calendar, self.days)

    def take(self, source: Source) -> Series:
        if source not in self.taken:
            self.taken[source] = self.market([source.name]).series[source]
        return self.taken[source]

    def on(self, days: np.ndarray) -> Self:
        return replace(self, days=days, taken={})

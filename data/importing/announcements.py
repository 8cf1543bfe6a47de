"""Dividends that a user knows of ahead of time, each dated by the day it became known."""

from dataclasses import replace

import numpy as np

from ..errors import InputError
from ..market.market import Market, Source
from ..market.series import Series, rows_of
from ..reading.columns import parse_column, read_table, refuse_months
from ..reading.sheets import Tabular
from ..tables import TABLES

# The store's column of the same kind as each of the file's.
_COLUMNS = {"known": "date", "ex_date": "date", "points": "cash"}


def with_announced_dividends(market: Market, index: str, source: Tabular) -> Market:
    """Rows add up, so a payment is one row: `known`, `ex_date`, and its size in index `points`."""
    table = read_table(source)
    path = table.name
    if missing := [name for name in _COLUMNS if name not in table.columns]:
        raise InputError(f"{path} needs the columns {', '.join(_COLUMNS)}. Add {missing[0]}.")
    refuse_months(path, table.cells("ex_date"), "it decides which contracts the dividend falls in")
    known, ex_dates, points = (
        parse_column(path, table.cells(name).rename(like), TABLES["distributions"]).to_numpy()
        for name, like in _COLUMNS.items()
    )
    if (bad := np.isnan(points) | (known > ex_dates)).any():
        raise InputError(
            f"{path}, line {table.body.index[bad][0]}: a dividend needs its points, "
            "and must be known by its ex_date."
        )
    rows = rows_of({"ex_date": ex_dates.astype("datetime64[D]"), "points": points.astype(float)})
    # What is published on a closed day is first acted on at the next session.
    dates = market.calendar.shift(known.astype("datetime64[D]"), 0)
    order = np.lexsort((points, ex_dates, dates))
    series = Series(dates[order], rows[order]).between(market.days[0], market.today)
    return replace(market, series={**market.series, Source("announced", index): series})

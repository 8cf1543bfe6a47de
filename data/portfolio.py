"""A user's own portfolio, from a file of daily values."""

from dataclasses import replace
from pathlib import Path

from .errors import InputError
from .market import Market, Source
from .market_builder import spot_series
from .reader import parse_column, read_frame
from .tables import TABLES

_VALUE_COLUMNS = ("value", "close")


def with_portfolio(market: Market, name: str, path: Path) -> Market:
    """`market` with a spot series called `name`, which starts at 1 so that units are small."""
    file, table = read_frame(path), TABLES["spot"]
    found = [column for column in _VALUE_COLUMNS if column in file.columns]
    if "date" not in file.columns or not found:
        raise InputError(f"{path} needs a 'date' column and one named value, nav or close.")
    if market.has(Source("spot", name)) or market.has(Source("main", name)):
        raise InputError(f"The portfolio's name '{name}' is a symbol in the data. Choose another.")
    rows = parse_column(path, file.cells("date"), table).to_frame("date")
    rows["close"] = parse_column(path, file.cells(found[0]), table)
    rows = rows[rows["close"] > 0].drop_duplicates().sort_values("date")
    if rows.empty:
        raise InputError(f"{path} holds no value above 0.")
    if (repeated := rows["date"].duplicated()).any():
        raise InputError(
            f"{path}, line {repeated.idxmax()}: a second value for the same date. Keep one."
        )
    rows["close"] /= rows["close"].iloc[0]
    series = spot_series(market.days, table.typed(rows), TABLES["distributions"].empty())
    return replace(market, series={**market.series, Source("spot", name): series})

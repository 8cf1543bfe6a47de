"""Adjustment factors, from a column of them or from adjusted closes beside the traded ones.

A vendor rescales the whole history at each dividend, so only the steps from one row to the next
are facts. The `factors` table keeps those, with each file's first and last row.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ..errors import InputError
from ..exchange.codes import is_continuous, is_index
from ..market.factors import PRECISION, ex_factors, steps_in
from ..reading.dates_numbers import rounding_of
from ..reading.table_finder import RawTable
from ..reading.vendor_headings import field_of
from ..tables import TABLES
from ..text import some
from .parsed_sheet import ParsedSheet

Offered = Sequence[tuple[str, pd.DataFrame]]

_CENT = 0.01
_MANY_FALLS, _SHARE_OF_ROWS = 3, 0.02
_MATERIAL = 0.005
_A_YEAR = pd.Timedelta(days=366)
_KEY = ["symbol", "date"]


def factor_rows(table: RawTable, rows: pd.DataFrame, parsed: ParsedSheet) -> pd.DataFrame:
    """Rows for the `factors` table, from those of a sheet that has any of its columns."""
    if "ex_factor" in rows and (is_step := rows["ex_factor"] > 0).any():
        return rows[is_step & (rows["ex_factor"] != 1)] if "close" in rows else rows
    field = next((name for name in ("factor", "adjusted_close") if name in rows), None)
    closes = (table.headings[at] for at in table.columns.get("close", []))
    if field is None or any(field_of(heading) == "adjusted_close" for heading in closes):
        return rows[:0]
    heading, rows = table.headings[table.columns[field][0]], _levels(rows, field)
    is_first = rows["symbol"] != rows["symbol"].shift()
    changes = rows[is_first | (rows["factor"] != rows["factor"].shift())]
    steps = steps_in(changes["factor"].tolist(), changes["error"].tolist(), is_first[changes.index])
    steps = pd.Series(steps, changes.index, float).reindex(rows.index, fill_value=1)
    rows = rows.assign(ex_factor=steps.mask(is_first))
    rows = _without_drifting(rows, heading, parsed)
    rows = rows[(rows["ex_factor"] != 1) | (rows["symbol"] != rows["symbol"].shift(-1))]
    _refuse_undone(table, rows, heading)
    stepped = rows.loc[rows["ex_factor"].fillna(1) != 1, "symbol"]
    if moving := {*stepped}:
        parsed.notes.append(
            f"{some(sorted(moving))}: '{heading}' shows {len(stepped):,} dividends or splits, "
            "which are booked as more units"
        )
    # Vendors give an index a factor too, which never moves.
    spans = rows.groupby("symbol")["date"].max() - rows.groupby("symbol")["date"].min()
    ignored = {*filter(is_index, spans.index)}
    ignored |= {*spans.index[spans > _A_YEAR]} if field == "adjusted_close" else set()
    return rows[~rows["symbol"].isin((ignored - moving) | {*filter(is_continuous, moving)})]


def _levels(rows: pd.DataFrame, field: str) -> pd.DataFrame:
    """Each row's `factor` and its relative `error`, in order of symbol and date."""
    rows = rows[rows[field] > 0].sort_values(_KEY, kind="stable")
    if field == "factor":
        return rows[[*_KEY, "factor"]].assign(error=PRECISION)
    rows = rows[rows["close"] > 0]
    close, adjusted = rows["close"], rows[field]
    error = sum(rounding_of(p, _CENT, rows["symbol"]) / 2 / p for p in (close, adjusted))
    return rows[_KEY].assign(factor=adjusted / close, error=PRECISION + error)


def _without_drifting(rows: pd.DataFrame, heading: str, parsed: ParsedSheet) -> pd.DataFrame:
    """An alpha factor falls on many days. So do prices that were adjusted by subtraction."""
    falls = (rows["ex_factor"] < 1).groupby(rows["symbol"]).agg(["sum", "mean"])
    drifting = falls.index[(falls["sum"] >= _MANY_FALLS) & (falls["mean"] > _SHARE_OF_ROWS)]
    if not len(drifting):
        return rows
    parsed.skipped.append(
        f"'{heading}' for {some([*drifting])}, which gives no adjustment factor: it falls as well "
        "as rises. Import the dividends and splits by themselves"
    )
    # A column that is no factor for most symbols is none for the rest.
    return rows[:0] if len(drifting) > len(falls) / 2 else rows[~rows["symbol"].isin(drifting)]


def _refuse_undone(table: RawTable, rows: pd.DataFrame, heading: str) -> None:
    size = rows["ex_factor"].apply(np.log)
    undone = (size.abs() > _MATERIAL) & ((size + size.shift(-1)).abs() < size.abs() / 20)
    undone &= rows["date"].diff(-1).abs() < pd.Timedelta(days=30)
    if undone.any():
        line = undone.index[undone][0]
        raise InputError(
            f"{table.name}, line {line}: '{heading}' moves {rows['symbol'][line]}'s adjustment "
            f"factor by {np.expm1(size[line]):+.1%} and then back, as no dividend or split does. "
            f"That figure or the close is wrong. Correct the row, or leave '{heading}' blank."
        )


def aligned(stored: pd.DataFrame, offered: Offered) -> Offered:
    """The files' rows, with a step of 1 on each day that one covers and only others have a row for.

    They can then be merged row by row. A stored level stays, since the new one may be on another
    scale.
    """
    every = pd.concat(
        [stored.assign(part=-1), *(r.assign(part=k) for k, (_, r) in enumerate(offered))]
    )
    spans = every[every["part"] >= 0].groupby(["part", "symbol"])["date"].agg(["min", "max"])
    spans = spans[spans["max"] > spans["min"]].reset_index()
    days = every.loc[every["ex_factor"] != 1, _KEY].drop_duplicates().merge(spans, on="symbol")
    days = days[(days["date"] > days["min"]) & (days["date"] <= days["max"])]
    calm = days[["part", *_KEY]].assign(ex_factor=1.0).set_axis([0] * len(days))
    every = pd.concat([every, calm]).drop_duplicates(["part", *_KEY])
    every["factor"] = every["factor"].mask(every.duplicated(_KEY))
    # The store covers a file's first day if its next row has a step from the row before.
    later = every.reset_index(drop=True).sort_values([*_KEY, "part"])
    known = later["ex_factor"].notna().astype(float).where(later["part"] < 0)
    covered = known.groupby(later["symbol"]).bfill().sort_index().to_numpy() == 1
    covered &= (every["part"] >= 0).to_numpy() & ~every.duplicated(_KEY).to_numpy()
    every["ex_factor"] = every["ex_factor"].mask(covered & every["ex_factor"].isna().to_numpy(), 1)
    parts, table = dict([*every.groupby("part")]), TABLES["factors"]
    return [(name, table.conform(parts[k])) for k, (name, _) in enumerate(offered)]


def unlinked_files(merged: pd.DataFrame, stored: pd.DataFrame, restated: bool) -> list[str]:
    """A note of the days on which a new file meets another with no step known between them.

    An unchanged factor shows that nothing was paid, unless it is `restated` to end at 1.
    """
    merged = merged.sort_values(_KEY)
    is_same = np.isclose(merged["factor"], merged["factor"].shift(), rtol=2 * PRECISION)
    is_seam = (merged["symbol"] == merged["symbol"].shift()) & ex_factors(merged).isna()
    found = merged[is_seam & (restated | ~is_same)].set_index(_KEY).index
    if not len(found := found.difference(stored.set_index(_KEY).index)):
        return []
    places = some([f"{symbol} on {day:%Y-%m-%d}" for symbol, day in found])
    return [
        f"factors: two files share no day, so a dividend or a split of {places} would not be "
        "seen. Let each download begin on the last day of the one before"
    ]

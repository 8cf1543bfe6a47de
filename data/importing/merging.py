"""Lays new rows over stored ones, value by value."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from ..errors import InputError
from ..tables import PRICE_COLUMNS, Table

OnConflict = Literal["refuse", "replace", "keep"]

_EXAMPLES = 10
# Vendors round or cut index levels to two decimals, and keep volumes in single precision.
_ROUNDING_POINTS, _ROUNDING_SHARE, _PRECISION = 0.0101, 2e-5, 2e-7
# Some give a share's volume to the nearest lot.
_LOT = 100
# A split or a dividend that is read from rounded prices is this near the announced one.
_DERIVED_SPLIT = 1e-3


@dataclass(frozen=True)
class Merged:
    """`added` and `changed` count rows; `rounded` and `kept` count new values that gave way."""

    rows: pd.DataFrame
    added: int
    changed: int
    rounded: int
    kept: int


def merge_rows(
    table: Table,
    stored: pd.DataFrame,
    offered: Sequence[tuple[str, pd.DataFrame]],
    on_conflict: OnConflict,
) -> Merged:
    """`offered` holds each file's name and its rows, indexed by line."""
    both = pd.concat([stored, *(rows for _, rows in offered)])
    ids = both.groupby([*table.key]).ngroup().to_numpy()
    places, nowhere = np.arange(len(both)), len(both)
    is_new = places >= len(stored)
    ends = len(stored) + np.cumsum([len(rows) for _, rows in offered])

    def first(wanted: np.ndarray) -> np.ndarray:
        """For each key, the first place that is `wanted`."""
        found = np.full(ids.max() + 1, nowhere)
        np.minimum.at(found, ids[wanted], places[wanted])
        return found

    def listing(pairs: Mapping[str, np.ndarray]) -> str:
        lines = [
            f"  {' '.join(_shown(both[key].iloc[a]) for key in table.key)} {column}: "
            f"{_shown(both[column].iloc[a])}, {_shown(both[column].iloc[b])} "
            f"({' and '.join(origin(at) for at in (a, b) if is_new[at])})"
            for column, found in pairs.items()
            for a, b in found[:_EXAMPLES]
        ]
        counts = ", ".join(f"{len(found):,} in {column}" for column, found in pairs.items())
        return "\n".join([*lines, f"  In all: {counts}."])

    def origin(place: int) -> str:
        return f"{offered[int(ends.searchsorted(place, 'right'))][0]}, line {both.index[place]}"

    anywhere = first(places >= 0)
    was_stored = anywhere < len(stored)
    columns = {key: both[key].array.take(anywhere) for key in table.key}
    changed, rounded = np.zeros(len(anywhere), bool), 0
    among_files, with_store = {}, {}
    for column in (name for name in table.columns if name not in table.key):
        values, filled = _comparable(both[column]), both[column].notna().to_numpy()
        # A price of 0 stands for no price, so it gives way to any other.
        firm = filled & (values != 0) if column in PRICE_COLUMNS else filled
        old, new = first(firm & ~is_new), first(firm & is_new)
        given, shared = places[firm & is_new], (old < nowhere) & (new < nowhere)
        for clashes, pairs in (
            (among_files, np.column_stack([new[ids[given]], given])),
            (with_store, np.column_stack([old[shared], new[shared]])),
        ):
            pairs = pairs[values[pairs[:, 0]] != values[pairs[:, 1]]]
            close = _agree(column, values[pairs[:, 0]], values[pairs[:, 1]])
            if clashes is among_files or on_conflict != "replace":
                rounded += int(close.sum())
            if not close.all():
                clashes[column] = pairs[~close]
        chosen = anywhere
        for better in (first(filled), *((old, new) if on_conflict == "replace" else (new, old))):
            chosen = np.where(better < nowhere, better, chosen)
        changed |= was_stored & filled[chosen] & (values[chosen] != values[anywhere])
        columns[column] = both[column].array.take(chosen)

    if among_files:
        files = ends.searchsorted(np.concatenate([*among_files.values()]), "right")
        apart = ", or import the files one at a time, the best last, with `replace=True`"
        raise InputError(
            f"The files give two values for the same row of '{table.name}':\n"
            f"{listing(among_files)}\nNothing was imported. Keep the right one"
            f"{'' if (files[:, 0] == files[:, 1]).any() else apart}."
        )
    if with_store and on_conflict == "refuse":
        raise InputError(
            f"The files disagree with the stored '{table.name}' (stored, then new):\n"
            f"{listing(with_store)}\nNothing was imported. Add `replace=True` to take the new ones."
        )
    kept = sum(map(len, with_store.values())) if on_conflict == "keep" else 0
    rows = pd.DataFrame(columns, copy=False)
    return Merged(rows, int((~was_stored).sum()), int(changed.sum()), rounded, kept)


def _comparable(values: pd.Series) -> np.ndarray:
    return values.to_numpy() if values.dtype == float else values.factorize()[0]


def _agree(column: str, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    gap, size = np.abs(first - second), np.abs(first)
    if column in PRICE_COLUMNS:
        return gap <= np.maximum(
            np.minimum(_ROUNDING_POINTS, _ROUNDING_SHARE * size), _PRECISION * size
        )
    if column == "volume":
        in_lots = (first % _LOT == 0) | (second % _LOT == 0)
        gap = np.where(in_lots & (size > _LOT**2), gap - _LOT + 1, gap)
    return gap <= (_DERIVED_SPLIT if column in ("split", "ex_factor") else _PRECISION) * size


def _shown(value: object) -> str:
    return str(value).removesuffix(" 00:00:00")

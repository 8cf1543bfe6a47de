"""One table as a Parquet file, laid out so that a few symbols can be read without the rest."""

import io
from bisect import bisect_left, bisect_right
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from .tables import Table

# About eight symbols' ten years. Parquet notes the first and last symbol of each group.
_ROWS_A_GROUP = 20_000


@dataclass(frozen=True, eq=False)
class TableFile:
    """`content` is kept open, so it outlasts a later write to the store. None means no rows."""

    table: Table
    content: pa.NativeFile | pa.Buffer | None

    def __reduce__(self) -> tuple[type, tuple[Table, pa.Buffer | None]]:
        """Another process, perhaps on another machine, gets the bytes."""
        content = self.content
        if content is not None and not isinstance(content, pa.Buffer):
            content = pa.py_buffer(content.read_at(content.size(), 0))
        return TableFile, (self.table, content)

    def rows(self, symbols: Collection[str] | None = None) -> pd.DataFrame:
        """In no set order. `symbols` narrows a table that has such a column."""
        if self.content is None:
            return self.table.empty()
        file = pq.ParquetFile(self.content)
        if symbols is None or self.table.symbol is None:
            return file.read().to_pandas()
        wanted = sorted(symbols)
        places = [
            at
            for at, (first, last) in self._ranges(self.table.symbol).items()
            if bisect_left(wanted, first) < bisect_right(wanted, last)
        ]
        if not places:
            return self.table.empty()
        rows = file.read_row_groups(places)
        return rows.filter(self._among(rows, wanted)).to_pandas()

    def replacing(self, symbols: Collection[str], rows: pd.DataFrame) -> bytes:
        """A file with `rows` in place of those of `symbols`. The others pass through in groups."""
        table, file = self.table, io.BytesIO()
        order = sorted(table.key, key=lambda name: name != table.symbol)
        new = pa.Table.from_pandas(table.conform(rows).sort_values(order), preserve_index=False)
        with pq.ParquetWriter(file, new.schema) as writer:
            if self.content is not None:
                for group in pq.ParquetFile(self.content).iter_batches(_ROWS_A_GROUP):
                    if len(kept := group.filter(~self._among(group, symbols))):
                        writer.write_batch(kept.cast(new.schema))
            writer.write_table(new, _ROWS_A_GROUP)
        return file.getvalue()

    @cached_property
    def symbols(self) -> frozenset[str]:
        if self.content is None or (column := self.table.symbol) is None:
            return frozenset()
        file = pq.ParquetFile(self.content, read_dictionary=[column])
        groups = (file.read_row_group(at, [column]) for at in range(file.num_row_groups))
        parts = (part for group in groups for part in group[column].chunks)
        return frozenset(name for part in parts for name in part.dictionary.to_pylist())

    def ends(self) -> np.ndarray:
        """Dates among which are its first and its last."""
        return np.array([*self._ranges("date").values()], "datetime64[D]").ravel()

    def _ranges(self, column: str) -> dict[int, tuple[Any, Any]]:
        """The least and the greatest value in each group of rows, as the file's footer has them."""
        if self.content is None:
            return {}
        footer, place = pq.read_metadata(self.content), self.table.columns.index(column)
        groups = enumerate(map(footer.row_group, range(footer.num_row_groups)))
        noted = {at: group.column(place).statistics for at, group in groups if group.num_rows}
        return {at: (one.min, one.max) for at, one in noted.items()}

    def _among(self, rows: pa.Table | pa.RecordBatch, symbols: Collection[str]) -> np.ndarray:
        names = pc.SetLookupOptions(pa.array([*symbols], pa.large_string()))
        return np.asarray(pc.call_function("is_in", [rows[self.table.symbol]], names))

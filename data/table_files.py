"""One table as a Parquet file, laid out so that a few symbols can be read without the rest."""

import io
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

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
        """In key order. `symbols` narrows a table that has such a column."""
        if self.content is None:
            return self.table.empty()
        wanted = self._among(symbols) if self.table.symbol and symbols is not None else None
        found = pq.read_table(self.content, filters=wanted)
        return found.sort_by([(name, "ascending") for name in self.table.key]).to_pandas()

    def replacing(self, symbols: Collection[str], rows: pd.DataFrame) -> bytes:
        """A file with `rows` in place of those of `symbols`. The others pass through in groups."""
        table, file = self.table, io.BytesIO()
        order = sorted(table.key, key=lambda name: name != table.symbol)
        new = pa.Table.from_pandas(table.conform(rows).sort_values(order), preserve_index=False)
        with pq.ParquetWriter(file, new.schema) as writer:
            if self.content is not None:
                for group in pq.ParquetFile(self.content).iter_batches(_ROWS_A_GROUP):
                    if len(kept := group.filter(~self._among(symbols))):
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
        dates = []
        if self.content is not None:
            footer = pq.read_metadata(self.content)
            for group in map(footer.row_group, range(footer.num_row_groups)):
                noted = group.column(self.table.columns.index("date")).statistics
                dates += [noted.min, noted.max] if group.num_rows else []
        return np.array(dates, "datetime64[D]")

    def _among(self, symbols: Collection[str]) -> pc.Expression:
        return pc.field(self.table.symbol).isin(pa.array(symbols, pa.large_string()))

"""A DataFrame in a setting, in place of a file."""

import hashlib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import pandas as pd
from pydantic import PlainSerializer, PlainValidator

from .tables import TABLES


class Frame:
    """A copy of a DataFrame or a Series. Like a path, it has a short `repr` and can be compared."""

    def __init__(self, rows: pd.DataFrame | pd.Series) -> None:
        self.rows = rows.copy()
        headings = rows.name if isinstance(rows, pd.Series) else [*rows.columns]
        content = pd.util.hash_pandas_object(rows).to_numpy().tobytes() + repr(headings).encode()
        self._digest = hashlib.sha256(content).hexdigest()[:12]

    def __repr__(self) -> str:
        return f"<DataFrame of {len(self.rows):,} rows, {self._digest}>"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Frame) and self._digest == other._digest

    def __hash__(self) -> int:
        return hash(self._digest)


def tabular(file: str | Frame) -> Path | pd.DataFrame | pd.Series:
    """A `File` setting, as the readers take it."""
    return file.rows if isinstance(file, Frame) else Path(file)


def as_file(value: Any) -> str | Frame:
    if isinstance(value, pd.DataFrame | pd.Series):
        return Frame(value)
    if not isinstance(value, str | Path | Frame):
        raise ValueError(f"it takes a file's path or a DataFrame, not {type(value).__name__}")
    return str(value) if isinstance(value, Path) else value


def as_files(value: Any) -> str | Frame | tuple[str | Frame, ...]:
    """One, a list, or a dict of DataFrames by symbol or by the name of a store's table."""
    if isinstance(value, Mapping):
        value = [rows if key in TABLES else _named(rows, key) for key, rows in value.items()]
    if isinstance(value, list | tuple) and value:
        return tuple(map(as_file, value))
    return as_file(value)


def _named(rows: Any, symbol: str) -> pd.DataFrame:
    if not isinstance(rows, pd.DataFrame | pd.Series):
        raise ValueError(f"'{symbol}' must be a DataFrame or a Series. Give files as a list")
    return (rows.to_frame("close") if isinstance(rows, pd.Series) else rows).assign(symbol=symbol)


AS_IT_IS = PlainSerializer(lambda value: value, return_type=Any)
File = Annotated[str | Frame, PlainValidator(as_file), AS_IT_IS]
"""A setting that takes a path, or in Python a DataFrame or a Series."""
Files = Annotated[str | Frame | tuple[str | Frame, ...], PlainValidator(as_files), AS_IT_IS]

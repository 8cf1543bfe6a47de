"""Reads a CSV file that is laid out as one of the store's tables."""

import gzip
import io
import zlib
from dataclasses import dataclass
from pathlib import Path

import charset_normalizer
import numpy as np
import pandas as pd

from .contracts import CONTRACT_PATTERN
from .errors import InputError
from .tables import DATE_COLUMNS, TABLES, TEXT_COLUMNS, Table

SUFFIXES = (".csv", ".csv.gz")
MAX_BYTES = 2**30

_MISSING = ["", "--", "-", "NA", "N/A", "#N/A", "NaN", "nan", "null", "NULL", "None"]
_YEAR_FIRST = r"^(\d{4})(?:[-/.](\d\d?)[-/.](\d\d?)|(\d\d)(\d\d))(?:[ T]\d\d?:\d\d(?::\d\d)?)?$"
_MAY_BE_NEGATIVE = ("rate_pct",)
_PATTERNS = {
    ("futures", "contract"): (CONTRACT_PATTERN, "a contract such as IF2212"),
    ("options", "type"): ("[CP]", "C or P"),
}


@dataclass(frozen=True)
class Reading:
    """A file's rows, and the columns in it that the table has no place for."""

    table: Table
    rows: pd.DataFrame
    unused_columns: tuple[str, ...]


def read_table(path: Path, symbol: str | None = None) -> Reading:
    """Read `path` into the table that its header fits. `symbol` supplies a missing code column."""
    cells = read_cells(path)
    if symbol and not {"symbol", "contract"} & set(cells.columns):
        cells["symbol"] = symbol
    table = _table_for(path, set(cells.columns))
    present = [column for column in table.columns if column in cells]
    rows = pd.DataFrame({name: parse_column(path, cells[name], table) for name in present})
    unused = tuple(name for name in cells.columns if name not in table.columns)
    return Reading(table, table.typed(rows), unused)


def read_cells(path: Path) -> pd.DataFrame:
    """The file's cells as text under lower-case headings, indexed by line number."""
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            raw = file.read(MAX_BYTES + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"Cannot read {path}: {error}.") from None
    if len(raw) > MAX_BYTES:
        raise InputError(f"{path} is over {MAX_BYTES >> 20} MiB unpacked. Split it by year.")
    text = charset_normalizer.from_bytes(raw, cp_isolation=["utf_8", "gb18030", "utf_16"]).best()
    if text is None:
        raise InputError(f"{path} is not UTF-8, GB18030 or UTF-16 text. Save it as CSV (UTF-8).")
    try:
        cells = pd.read_csv(
            io.BytesIO(text.output()),
            header=None,
            dtype=str,
            na_filter=False,
            skip_blank_lines=False,
        )
    except (pd.errors.ParserError, pd.errors.EmptyDataError) as error:
        raise InputError(
            f"{path} is not a comma-separated table with its header on line 1: {error}".strip()
        ) from None
    cells = cells.apply(lambda column: column.str.strip())
    cells = cells.mask(cells.isin(_MISSING)).set_axis(cells.index + 1)
    cells = cells.loc[:, cells.iloc[0].notna()]
    header = cells.iloc[0].str.lower()
    if header.duplicated().any():
        raise InputError(f"{path} has two columns named '{header[header.duplicated()].iloc[0]}'.")
    return cells.iloc[1:].set_axis(list(header), axis="columns").dropna(how="all")


def parse_column(path: Path, cells: pd.Series, table: Table) -> pd.Series:
    """One column of `read_cells` as dates, codes or numbers."""
    name = str(cells.name)
    if name in DATE_COLUMNS:
        values, expected = _dates(cells), "a date with the year first, such as 2023-12-29"
    elif name in TEXT_COLUMNS:
        pattern, expected = _PATTERNS.get((table.name, name), (r"[\w.^-]{1,32}", "a code"))
        values = normal_codes(cells).where(lambda codes: codes.str.fullmatch(pattern))
    else:
        numbers = pd.to_numeric(cells, errors="coerce").astype(float)
        signed = name in _MAY_BE_NEGATIVE
        values = numbers.where(np.isfinite(numbers) & (signed | (numbers >= 0)))
        expected = "a plain number" if signed else "a plain number of 0 or more"
    needed = name in table.key or (name in table.required and name in ("expiry", "type", "strike"))
    bad = values.isna() & (needed | cells.notna())
    if bad.any():
        line, cell = bad.idxmax(), cells[bad].iloc[0]
        found = repr(cell) if pd.notna(cell) else "blank"
        raise InputError(
            f"{path}, line {line}: '{name}' is {found}, but must be {expected}. "
            f"Correct that ({bad.sum()} in all) and try again."
        )
    return values


def normal_codes(codes: pd.Series) -> pd.Series:
    """Upper case, with the leading zeros that a spreadsheet strips put back."""
    return codes.str.upper().mask(codes.str.isdigit(), codes.str.zfill(6))


def _dates(cells: pd.Series) -> pd.Series:
    spellings = pd.Series(cells.dropna().unique(), dtype=str)
    dated = spellings.str.match(_YEAR_FIRST)
    iso = spellings.str.replace(_YEAR_FIRST, r"\1-\2\4-\3\5", regex=True).where(dated)
    days = pd.to_datetime(iso, format="%Y-%m-%d", errors="coerce").set_axis(spellings)
    return days.reindex(cells).set_axis(cells.index)


def _table_for(path: Path, header: set[str]) -> Table:
    missing = {name: {*t.key, *t.required} - header for name, t in TABLES.items()}
    for name, columns in missing.items():
        if not columns and (name == "options" or "strike" not in header):
            return TABLES[name]
    nearest = max(
        TABLES, key=lambda n: (len(header & {*TABLES[n].columns}) - len(missing[n]), n == "spot")
    )
    remedy = " Or name the symbol with --symbol." if missing[nearest] == {"symbol"} else ""
    raise InputError(
        f"{path} fits none of the store's tables. The nearest is '{nearest}', which takes the "
        f"comma-separated columns {', '.join(TABLES[nearest].columns)}. "
        f"Add {', '.join(sorted(missing[nearest])) or 'the option terms'} to line 1.{remedy}"
    )

"""Opens a file of any supported kind as grids of text, within the size limits."""

import csv
import gzip
import io
import re
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, zip_longest
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from python_calamine import CalamineError, CalamineWorkbook

from ..errors import InputError
from ..files import decoded
from .vendor_headings import WORDS

Tabular = str | Path | pd.DataFrame | pd.Series
"""A file, or a table that is already in memory."""

SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".xlsm", ".xls", ".parquet", ".xml", ".zip", ".gz")
MAX_BYTES = 2**30
MAX_CELLS = 200_000_000
MAX_COLUMNS = 16_384

_ROWS_A_BLOCK = 20_000
_SAMPLE_LINES = 200
_ZIP, _GZIP, _PARQUET, _OLD_WORKBOOK = b"PK\x03\x04", b"\x1f\x8b", b"PAR1", b"\xd0\xcf\x11\xe0"
_FILLED_CELL = re.compile(rb'<c r="([A-Z]{1,3})(\d+)"[^<>]*(?<!/)>')
_MISSING = pa.array(WORDS["missing"], pa.large_string())
_UNREADABLE = (
    *(OSError, EOFError, RuntimeError, zlib.error, zipfile.BadZipFile),
    *(CalamineError, ElementTree.ParseError, pa.ArrowException),
)


@dataclass(frozen=True)
class Sheet:
    """Trimmed text by line number and column number. A missing-value mark is NaN."""

    name: str
    cells: pd.DataFrame
    widths: pd.Series | None = None
    """How many cells each line has, where lines can differ."""


def open_sheets(path: Path) -> Iterator[Sheet]:
    """The file's one grid, or one for each sheet of a workbook or member of a zip."""
    try:
        _limit(str(path), size=path.stat().st_size)
        with path.open("rb") as file:
            raw = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    return sheets_in(str(path), raw)


def sheets_in(name: str, raw: bytes, packed: bool = False) -> Iterator[Sheet]:
    """The content says what kind of file it is, since vendors call text files `.xls`."""
    _limit(name, size=len(raw))
    try:
        if raw.startswith(_GZIP) and not packed:
            with gzip.open(io.BytesIO(raw)) as file:
                _limit(name, size=file.seek(MAX_BYTES + 1))
            yield from sheets_in(name, gzip.decompress(raw), packed=True)
        elif raw.startswith(_ZIP):
            yield from _zipped(name, raw, packed)
        elif raw.startswith(_OLD_WORKBOOK):
            yield from _workbook(name, raw)
        elif raw.startswith(_PARQUET):
            yield _parquet(name, raw)
        else:
            yield _text(name, raw)
    except _UNREADABLE as error:
        raise InputError(f"Cannot read {name}: {error}. Save or download it again.") from None


def sheet_of(name: str, frame: pd.DataFrame) -> Sheet:
    """A frame as it would stand in a file, with its index unless that only numbers the rows."""
    levels = frame.columns.names
    if isinstance(frame.index, pd.DatetimeIndex) and frame.index.name is None:
        frame = frame.rename_axis("date")
    if any(frame.index.names) or not pd.api.types.is_integer_dtype(frame.index):
        repeated = [level for level in frame.index.names if level in frame.columns]
        frame = frame.drop(columns=repeated).reset_index()
    _limit(name, len(frame), frame.shape[1])
    columns = {}
    for at, (heading, values) in enumerate(frame.items()):
        headings = [*map(str, heading)] if isinstance(heading, tuple) else [str(heading)]
        if len(levels) > 1 and all(levels):
            # As pandas saves it: the levels' names stand over the index, and its own name below.
            is_index = not any(headings[1:])
            headings = [*map(str, levels), headings[0]] if is_index else [*headings, ""]
        top = _cleaned(pa.array(headings, pa.large_string()))
        columns[at] = pd.concat([top, _as_text(values)], ignore_index=True)
    cells = pd.DataFrame(columns)
    return Sheet(name, cells.set_axis(cells.index + 1))


def _as_text(values: pd.Series) -> pd.Series:
    """Each distinct value is written once, since dates, codes and prices recur."""
    which, distinct = (values.astype(str) if values.dtype == object else values).factorize()
    if distinct.dtype.kind == "f":
        numbers, sizes = pa.array(distinct), np.abs(np.asarray(distinct, float))
        is_whole = (sizes < 2**63).all() and (sizes % 1 == 0).all()
        texts = (numbers.cast(pa.int64(), safe=False) if is_whole else numbers).cast("large_string")
        return pd.Series(texts.take(pa.array(which, mask=which < 0)), dtype=str)
    texts = _cleaned(pa.array(distinct.astype(str), pa.large_string()))
    return pd.Series(texts.array.take(which, allow_fill=True))


def _limit(name: str, rows: int = 0, columns: int = 0, size: int = 0) -> None:
    if size > MAX_BYTES:
        raise InputError(f"{name} is over {MAX_BYTES >> 20:,} MiB unpacked. Split it by year.")
    if rows * columns > MAX_CELLS or columns > MAX_COLUMNS:
        raise InputError(
            f"{name} spans {rows:,} rows by {columns:,} columns, over the limit of {MAX_CELLS:,} "
            f"cells or {MAX_COLUMNS:,} columns. Split it, or clear stray cells far from the table."
        )


def _zipped(name: str, raw: bytes, packed: bool) -> Iterator[Sheet]:
    archive = zipfile.ZipFile(io.BytesIO(raw))
    _limit(name, size=sum(member.file_size for member in archive.infolist()))
    members = sorted(member.filename for member in archive.infolist() if not member.is_dir())
    if "[Content_Types].xml" in members:
        for member in members:
            if member.startswith("xl/worksheets/"):
                _limit(name, *_extent(archive.read(member)))
        yield from _workbook(name, raw)
    elif packed:
        raise InputError(f"{name} is an archive inside an archive. Unpack the outer one.")
    else:
        for member in members:
            if not Path(member).name.startswith("."):
                yield from sheets_in(f"{name}/{member}", archive.read(member), packed=True)


def _extent(worksheet: bytes) -> tuple[int, int]:
    """The last row and column in use. The workbook reader allocates the whole rectangle."""
    rows, letters = 0, set()
    for cell in _FILLED_CELL.finditer(worksheet):
        rows = max(rows, int(cell[2]))
        letters.add(cell[1])
    numbers = (sum((c - 64) * 26**at for at, c in enumerate(word[::-1])) for word in letters)
    return rows, max(numbers, default=0)


def _workbook(name: str, raw: bytes) -> Iterator[Sheet]:
    book = CalamineWorkbook.from_filelike(io.BytesIO(raw))
    for title in book.sheet_names:
        sheet = book.get_sheet_by_name(title, load_merged_cells=False)
        rows = sheet.to_python(skip_empty_area=False)
        label = f"{name} [{title}]" if len(book.sheet_names) > 1 else name
        yield _grid(label, ([str(cell).removesuffix(".0") for cell in row] for row in rows))


def _parquet(name: str, raw: bytes) -> Sheet:
    file = pq.ParquetFile(io.BytesIO(raw))
    about = file.metadata
    size = sum(about.row_group(group).total_byte_size for group in range(about.num_row_groups))
    _limit(name, about.num_rows, about.num_columns, size)
    return sheet_of(name, file.read().to_pandas(date_as_object=False))


def _text(name: str, raw: bytes) -> Sheet:
    text = decoded(name, raw)
    opening = text[:500].lstrip().lower()
    if opening.startswith("<") and ("<html" in opening or "<!doctype html" in opening):
        raise InputError(f"{name} is a web page, not data. Download it again, or save it as CSV.")
    if opening.startswith("<?xml") or opening.startswith("<dailydatas"):
        return _xml(name, text.strip())
    lines = io.TextIOWrapper(io.BytesIO(text.encode()), "utf-8")
    del text
    separator = _separator(list(islice(lines, _SAMPLE_LINES)))
    lines.seek(0)
    trimmed = (line.rstrip(" \n") + "\n" for line in lines)
    rows = csv.reader(trimmed, delimiter=separator, skipinitialspace=True, strict=True)
    try:
        return _grid(name, rows)
    except csv.Error as error:
        raise InputError(
            f"{name} has an unmatched quotation mark on or before line {rows.line_num}: {error}."
        ) from None


def _separator(lines: Sequence[str]) -> str:
    """The mark that most lines have equally often, outside quotes."""
    bare = [re.sub(r'"[^"]*"', "q", line) for line in lines]
    agreeing = {}
    for mark in "\t;|,\uff0c":
        counts = Counter(line.count(mark) for line in bare if mark in line)
        agreeing[mark] = max(counts.values(), default=0)
    best = max(agreeing, key=agreeing.__getitem__)
    return best if agreeing[best] else " "


def _xml(name: str, text: str) -> Sheet:
    records = [{cell.tag: cell.text for cell in row} for row in ElementTree.fromstring(text)]
    tags = dict.fromkeys(tag for record in records for tag in record)
    _limit(name, len(records), len(tags))
    return sheet_of(name, pd.DataFrame(records))


def _grid(name: str, rows: Iterable[Sequence[str]]) -> Sheet:
    rows, blocks, widths, width = iter(rows), [], [], 1
    while block := list(islice(rows, _ROWS_A_BLOCK)):
        widths += map(len, block)
        width = max(width, *widths[-len(block) :])
        _limit(name, len(widths), width)
        columns = [_cleaned(pa.array(texts, pa.large_string())) for texts in zip_longest(*block)]
        blocks.append(pd.DataFrame(dict(enumerate(columns)), index=range(len(block))))
    cells = pd.concat(blocks).astype(str) if blocks else pd.DataFrame()
    lines = range(1, len(widths) + 1)
    return Sheet(name, cells.set_axis(lines), pd.Series(widths, lines, "int32"))


def _cleaned(texts: pa.Array | pa.ChunkedArray) -> pd.Series:
    trimmed = pc.call_function("utf8_trim_whitespace", [texts])
    lower = pc.call_function("ascii_lower", [trimmed])
    missing = pc.call_function("is_in", [lower], pc.SetLookupOptions(_MISSING))
    return pd.Series(pc.call_function("if_else", [missing, None, trimmed]), dtype=str)

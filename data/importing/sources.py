"""Reads whatever an import is given: files, folders, qlib's data folders and DataFrames."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import pandas as pd

from ..errors import InputError
from ..exchange.codes import is_code
from ..reading.dates_numbers import FormatHints
from ..reading.sheets import SUFFIXES, Sheet, Tabular, open_sheets, sheet_of
from ..reading.table_finder import NoTable
from ..reading.vendor_headings import field_of
from ..store import Store
from .file_names import mostly_tickers, stem_of
from .parsed_sheet import ParsedSheet
from .qlib import is_qlib_folder, qlib_sheets
from .row_routing import read_sheet
from .shares import mostly_shares


def read_sources(
    sources: Tabular | Iterable[Tabular], hints: FormatHints
) -> tuple[list[ParsedSheet], list[str]]:
    """What each sheet holds, and a line for each file or sheet that was skipped."""
    is_one = isinstance(sources, str | Path | pd.DataFrame | pd.Series)
    parsed_sheets, skipped = [], []
    groups = [(source, _members(source, skipped)) for source in ([sources] if is_one else sources)]
    stems = [stem_of(item.name) for _, group in groups for item in group if isinstance(item, Path)]
    hints = replace(hints, among_shares=mostly_shares(stems), among_tickers=mostly_tickers(stems))
    for number, (source, group) in enumerate(groups, start=1):
        before, nothing = len(parsed_sheets), f"Nothing to import in '{source!s:.200}'."
        for sheet, settled in (found for item in group for found in _sheets(item, number, hints)):
            try:
                parsed_sheets.append(read_sheet(sheet, settled))
            except NoTable as error:
                skipped.append(f"{sheet.name}: no table in it")
                nothing = str(error)
            del sheet
        if len(parsed_sheets) == before:
            raise InputError(f"{nothing} These kinds of file are read: {', '.join(SUFFIXES)}.")
    if not any(parsed.parts for parsed in parsed_sheets):
        raise InputError(
            "Nothing to import: no row has a price, a rate, a yield, a distribution or a split."
        )
    return parsed_sheets, skipped


def _members(source: Tabular, skipped: list[str]) -> list[Path | pd.DataFrame | pd.Series]:
    """The files of a folder, or else the source itself."""
    if isinstance(source, pd.DataFrame | pd.Series):
        return [source]
    if not (path := Path(source)).exists():
        raise InputError(f"There is no file or folder '{path}'. Check the path.")
    if not path.is_dir() or is_qlib_folder(path):
        return [path]
    found = []
    for entry in sorted(path.iterdir()):
        if entry.name.startswith((".", "~$")):
            continue
        if entry.is_dir():
            found += [] if entry.is_symlink() else _members(entry, skipped)
        elif Store(path).holds(entry):
            skipped.append(f"{entry}: part of a store")
        elif entry.is_file() and entry.name.lower().endswith(SUFFIXES):
            found.append(entry)
        else:
            skipped.append(f"{entry}: not a kind of file that is read")
    return found


def _sheets(
    source: Path | pd.DataFrame | pd.Series, number: int, hints: FormatHints
) -> Iterator[tuple[Sheet, FormatHints]]:
    if not isinstance(source, Path):
        yield sheet_of(f"DataFrame {number}", _with_heading(source)), hints
    elif source.is_dir():
        yield from qlib_sheets(source, hints)
    else:
        yield from ((sheet, hints) for sheet in open_sheets(source))


def _with_heading(source: pd.DataFrame | pd.Series) -> pd.DataFrame:
    """A Series holds closes, unless its name is a heading. A name that is a code is its symbol."""
    if isinstance(source, pd.DataFrame):
        return source
    name = source.name
    is_heading = field_of(str(name)) not in (None, "value") or is_code(str(name))
    return source.to_frame(name if is_heading or isinstance(name, tuple) else "close")

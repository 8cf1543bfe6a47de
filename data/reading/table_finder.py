"""Finds the table in a sheet: its headings, and its rows without titles, totals or footers."""

import re
from dataclasses import dataclass, replace
from pathlib import PurePath

import pandas as pd

from ..errors import InputError
from ..exchange.codes import is_code, is_ticker
from ..text import normalize_text
from .dates_numbers import date_of, is_date, is_month, is_number, number_of, parse_dates
from .lines import Row, rows_of
from .sheets import Sheet
from .vendor_headings import (
    WORDS,
    Vendor,
    best_columns,
    code_and_heading,
    field_of,
    unit_of,
    vendor_of,
)

MEASURES = (
    *("close", "adjusted_close", "factor", "ex_factor", "rate_pct", "yield_pct"),
    *("cash", "cumulative_cash", "split", "value", "points", "is_adjusted"),
)

_HEAD_LINES = 100
_UNIX_TIME = re.compile(r"1\d{9}(?:\d{3}){0,3}")
_LARGEST_RETURN = 0.1


class NoTable(InputError):
    """The sheet holds nothing like a table, so one among several can be passed over."""


@dataclass(frozen=True)
class RawTable:
    """`columns` gives each field's columns in `body`. `other_lines` are titles and footers."""

    name: str
    headings: Row
    columns: dict[str, list[int]]
    body: pd.DataFrame
    other_lines: dict[int, Row]
    short_lines: list[int]
    """The rows of data that end before the last known heading."""
    vendor: Vendor | None = None

    @property
    def head(self) -> list[Row]:
        """The titles and further heading rows above the first row of data."""
        first = self.body.index[0] if len(self.body) else 0
        return [row for line, row in self.other_lines.items() if line < first]

    @property
    def words(self) -> str:
        """All the text that is not data."""
        rows = (self.headings, *self.other_lines.values())
        return "\n".join(" ".join(row.values()) for row in rows)

    def column(self, field: str) -> int:
        first, *others = self.columns[field]
        if others:
            raise InputError(
                f"{self.name} has two columns named '{self.headings[first]}'. Keep one."
            )
        return first

    def cells(self, field: str) -> pd.Series:
        return self.body[self.column(field)].rename(field)

    def unit(self, field: str) -> str:
        """From the heading, or from a row of units near it."""
        at = self.columns[field][0]
        near = [row[at] for row in self.head if at in row and len(row[at]) <= 4]
        return unit_of(self.headings.get(at, "")) or normalize_text("".join(near))


def find_table(sheet: Sheet) -> RawTable:
    cells = sheet.cells
    filled = cells.index[cells.notna().any(axis="columns")]
    head = rows_of(cells.loc[filled[:_HEAD_LINES]])
    _refuse_valuation(sheet.name, head)
    line = _heading_line(sheet.name, head)
    headings, below = head[line], cells.loc[line + 1 :]
    if len(headings) == 1 and _score(words := _words(headings))[1] > 1:
        headings = words
    columns = best_columns(headings)
    if "date" not in columns and (dates := _date_column(head, line, columns)) is not None:
        others = {at: text for at, text in headings.items() if at != dates}
        columns = {"date": [dates]} | best_columns(others)
    below = below.reindex(columns=sorted({*below.columns, *headings})).astype(str)
    others = _other_rows(below, columns)
    other_lines = {number: row for number, row in head.items() if number < line} | others
    is_data = below.index.isin(filled) & ~below.index.isin([*others])
    body = below[is_data]
    table = RawTable(sheet.name, headings, columns, body, other_lines, _short(sheet, body, columns))
    _refuse_overflow(table)
    codes = body[columns.get("symbol", [])][:1].fillna("").to_numpy().ravel()
    signs = "\n".join([table.words, *codes, PurePath(sheet.name).name])
    return replace(table, vendor=vendor_of(signs))


def _words(row: Row) -> Row:
    """Tongdaxin parts its headings with spaces even where it parts its rows with commas."""
    return dict(enumerate(" ".join(row.values()).split()))


def _score(row: Row) -> tuple[bool, int, int]:
    headings = ((code_and_heading(cell) or (cell,))[-1] for cell in row.values())
    fields = {field_of(normalize_text(text).rpartition(":")[2]) for text in headings} - {None}
    return not fields.isdisjoint(MEASURES), len(fields), len(row)


def _is_data(row: Row) -> bool:
    dates = [cell for cell in row.values() if is_date(cell) or is_month(cell)]
    return bool(dates) and any(is_number(cell) for cell in row.values() if cell != dates[0])


def _heading_line(name: str, head: dict[int, Row]) -> int:
    scores, symbols = {}, -1
    for line, row in head.items():
        # Under a heading of symbols, CASH and LOW are tickers.
        if is_ticker(cell := row.get(symbols, "")) and field_of(cell) not in ("date", "name"):
            break
        symbols = next(iter(best_columns(row).get("symbol", [])), symbols)
        if scores and max(scores.values())[1] > 1 and any(map(is_number, row.values())):
            break
        if not _is_data(row):
            words = _score(_words(row)) if len(row) == 1 else (False, 0, 0)
            scores[line] = words if words[1] > 2 or words[:2] == (True, 2) else _score(row)
    # A line of prose that happens to name fields gives way to real columns.
    columnar = [line for line in scores if len(head[line]) > 1 and scores[line][:2] >= (True, 2)]
    best = max(columnar or scores, key=scores.__getitem__, default=0)
    if best and scores[best][1] > 1:
        return best
    first = next((line for line, row in head.items() if _is_data(row)), None)
    if first is None:
        if best and scores[best][1]:
            return best
        raise NoTable(f"{name} holds no table of dates and numbers under a row of headings.")
    if not (above := [line for line in scores if line < first]):
        raise InputError(f"{name} has no headings. Add a first line{_likely_headings(head)}")
    return max(reversed(above), key=scores.__getitem__)


def _likely_headings(head: dict[int, Row]) -> str:
    rows = [[*row.values()] for row in head.values() if _is_data(row)]
    if len(rows[0]) != 2:
        return f" that names its {len(rows[0])} columns, with words such as date, open and close."
    numbers = pd.Series([number_of(cell, "point") for row in rows for cell in row])
    if numbers.min() < 0 or numbers.median() < _LARGEST_RETURN:
        return ". The numbers lie around zero, so if each is a period's return: date,return"
    return ", such as: date,close"


def _refuse_valuation(name: str, head: dict[int, Row]) -> None:
    """A custodian's 估值表 lists one day's ledger accounts, under the date and the unit's value."""
    cells = [normalize_text(cell) for row in head.values() for cell in row.values()]
    if {"科目代码", "科目编码", "科目名称"}.isdisjoint(cells):
        return
    text = " ".join(cells)
    dates = map(date_of, re.findall(r"\d{4}[-/.年]?\d\d?[-/.月]?\d\d?", text))
    found = [*filter(None, dates)][:1] + re.findall(r"单位净值[: ]+(\d+\.?\d*)", text)[:1]
    shown = f" ({', '.join(map(str, found))})" if found else ""
    raise InputError(
        f"{name} is one day's valuation{shown}, and a value for each date is needed. "
        "Export the history of net asset values (净值日期, 单位净值, 累计净值)."
    )


def _date_column(head: dict[int, Row], line: int, columns: dict[str, list[int]]) -> int | None:
    """The column headed as dates in the next line, or else the first with dates or months."""
    if "date" in (second := best_columns(head.get(line + 1, {}))):
        return second["date"][0]
    first = next((row for at, row in head.items() if at > line and _is_data(row)), {})
    leftmost = [row.get(0, "") for at, row in head.items() if at > line]
    if not first and leftmost and all(map(_UNIX_TIME.fullmatch, leftmost)):
        return 0
    taken = [at for field in ("expiry", "ex_date", "known") for at in columns.get(field, [])]
    taken += [at for ats in columns.values() for at in ats if is_number(first.get(at, ""))]
    free = {at: cell for at, cell in first.items() if at not in taken}
    found = [at for test in (is_date, is_month) for at, cell in free.items() if test(cell)]
    return next(iter(found if found or "contract" in columns else columns.get("month", [])), None)


def _other_rows(below: pd.DataFrame, columns: dict[str, list[int]]) -> dict[int, Row]:
    """Totals, comments and text. A row of numbers with a bad date stays, to be refused."""
    dates = next((columns[f][0] for f in ("date", "ex_date") if f in columns), None)
    codes = [columns[field][0] for field in ("contract", "symbol") if field in columns]
    if dates is None and not codes:
        return {}
    label = codes[0] if dates is None else dates
    is_valid = below[label].str.fullmatch(
        r"[A-Za-z]+\d[-\w.]*" if dates is None else r"[\d/.-]{8,}"
    )
    if dates is not None and not is_valid.all():
        is_valid |= parse_dates("", below[dates].mask(is_valid), "dmy", months=False).notna()
    if dates is None and "contract" not in columns:
        written = below[label].dropna().unique()
        is_valid |= below[label].isin([text for text in written if is_code(text.upper())])
    for at in codes:
        is_valid &= ~below[at].str.lower().isin(WORDS["totals"])
    first = is_valid.index[is_valid][0] if is_valid.any() else 0

    def is_other(line: int, row: Row) -> bool:
        texts = [normalize_text(cell).rstrip(":") for cell in row.values()]
        label_cell = row.get(label, "")
        is_comment = texts[0].startswith("#") and texts[0].strip("#")
        if is_comment or any(text.replace(" ", "") in WORDS["totals"] for text in texts):
            return True
        start, *rest = re.split(r"[,;|\s]+", label_cell)
        if is_date(label_cell) or (is_date(start) and any(map(is_number, rest))):
            return False
        is_label = (
            field_of(label_cell)
            or label_cell.endswith(":")
            or re.fullmatch(r"[^ -~]\D*", label_cell)
        )
        return bool(line < first and is_label) or not any(map(is_number, texts))

    suspect = rows_of(below[~is_valid].dropna(how="all"))
    return {line: row for line, row in suspect.items() if is_other(line, row)}


def _short(sheet: Sheet, body: pd.DataFrame, columns: dict[str, list[int]]) -> list[int]:
    """Some programs leave off blanks at the end of a line, but not of the last line alone."""
    if sheet.widths is None or not columns:
        return []
    short = body.index[sheet.widths[body.index] <= max(map(max, columns.values()))].tolist()
    if len(body) > 1 and short == [sheet.cells.index[-1]]:
        raise InputError(
            f"{sheet.name}, line {short[0]}: the last line is shorter than the others, so the file "
            "may be cut off. Download it again, or complete or delete that line."
        )
    return short


def _refuse_overflow(table: RawTable) -> None:
    """Unquoted thousands separators push a row's numbers under the wrong headings."""
    last = max(at for row in (table.headings, *table.head) for at in row)
    for line, row in rows_of(table.body.loc[:, last + 1 :].dropna(how="all")).items():
        if any(map(is_number, row.values())):
            raise InputError(
                f"{table.name}, line {line}: more numbers than headings. "
                "Add the heading, or put quotes round numbers that contain the separator."
            )

"""Sheets with a column for each series, as Wind, Choice, yfinance and tqsdk save them."""

from collections.abc import Iterator
from dataclasses import replace

from ..exchange.codes import is_code, is_known_code, normal_code
from ..text import normalize_text
from .lines import Row
from .table_finder import MEASURES, RawTable
from .vendor_headings import best_columns, code_and_heading, field_of

_LABELS = ("date", "month", "ex_date", "symbol", "contract", "name")


def side_by_side(table: RawTable) -> Iterator[tuple[str, RawTable]]:
    """The name and table of each series with a known measure; none for other kinds of sheet."""
    if "date" not in table.columns:
        return
    dates = table.column("date")
    if any(table.columns.get(field, [dates]) != [dates] for field in ("contract", "symbol")):
        return
    filled = [at for at in table.body.dropna(axis="columns", how="all").columns if at != dates]
    names, headings = _two_rows(table, dates, [*map(int, filled)]) or _one_row(table, dates)
    for name in dict.fromkeys(names.values()):
        series_headings = {at: headings.get(at, "") for at in names if names[at] == name}
        if not (columns := best_columns(series_headings)).keys().isdisjoint(MEASURES):
            yield (
                name,
                replace(table, headings=series_headings, columns=columns | {"date": [dates]}),
            )


def as_closes(table: RawTable) -> RawTable:
    """With a lone column beside the dates taken as closes, as in FRED's `DATE,SP500`."""
    dates = table.columns.get("date", [])
    others = [at for at in table.headings if at not in dates]
    if not dates or len(others) != 1 or table.columns.keys() - {"date", "value"}:
        return table
    return replace(table, columns={"date": dates, "close": others})


def _two_rows(table: RawTable, dates: int, filled: list[int]) -> tuple[Row, Row] | None:
    """One row names the series and another the measure, which may span merged cells."""
    has_measure = any(field_of(text) in MEASURES for text in table.headings.values())
    repeats = len(table.columns.get("close", [])) > 1
    candidates = []
    for row in table.head:
        names = {at: cell for at, cell in row.items() if at != dates}
        known = sum(map(is_known_code, names.values()))
        label = field_of(row.get(dates, ""))
        labelled = label in ("date", "symbol") and field_of(table.headings.get(dates, "")) != "date"
        # A row that is labelled as codes may have LOW or OPEN among them.
        are_names = label == "symbol" or not any(map(field_of, names.values()))
        complete = filled and names.keys() >= {*filled} and are_names
        if complete and (known or repeats or (labelled and has_measure)):
            candidates.append((known, names))
    if not candidates:
        return None
    names = max(candidates, key=lambda candidate: candidate[0])[1]
    if not has_measure:
        return names, dict.fromkeys(names, _unnamed_measure(table, dates))
    return names, _spread(table.headings, names)


def _spread(headings: Row, names: Row) -> Row:
    """A heading covers the columns to its right, and those to its left that lack any.

    A name that comes round again starts another measure's columns, so no heading reaches past it.
    """
    blocks: list[dict[str, int]] = [{}]
    for at, name in names.items():
        if name in blocks[-1]:
            blocks.append({})
        blocks[-1][name] = at
    spread, starts = {}, sorted(headings)
    for block in blocks:
        columns = [*block.values()]
        reach = min(columns) if len(blocks) > 1 else 0
        candidates = [start for start in starts if reach <= start <= max(columns)]
        for at in columns if candidates else []:
            spread[at] = headings[
                max((start for start in candidates if start <= at), default=candidates[0])
            ]
    return spread


def _unnamed_measure(table: RawTable, dates: int) -> str:
    """Bare codes stand over closes, unless another heading may be saying otherwise."""
    if field_of(corner := table.headings.get(dates, "")) not in (None, *_LABELS):
        return corner
    rows = [[row[at] for at in row if at != dates] for row in (table.headings, *table.head)]
    return "close" if all(any(map(is_code, row)) for row in rows if row) else ""


def _is_a_matrix(headings: Row) -> bool:
    """Whether each is a code. Among many tickers a few are also words, as LOW and CASH are."""
    fields = [field_of(text) for text in headings.values()]
    codes, measures = fields.count(None), sum(field in MEASURES for field in fields)
    return all(map(is_code, headings.values())) and codes > max(4 * measures, len(fields) / 3)


def _one_row(table: RawTable, dates: int) -> tuple[Row, Row]:
    """Headings such as `沪深300:收盘价` and `CFFEX.IF2303.close`, or bare codes."""
    names, headings, unnamed = {}, {}, _unnamed_measure(table, dates)
    others = {at: text for at, text in table.headings.items() if at != dates}
    if _is_a_matrix(others):
        return others, dict.fromkeys(others, unnamed)
    if not table.columns.keys().isdisjoint(MEASURES):
        return {}, {}
    joined = {at: code_and_heading(text) for at, text in table.headings.items()}
    for at, text in table.headings.items():
        name, *measure = joined[at] or normalize_text(text).split(":", maxsplit=1)
        is_remarks = not (is_known_code(name) or table.body[at].str.contains(r"\d").any())
        if at != dates and not is_remarks and normal_code(name):
            names[at], headings[at] = name.upper(), measure[0] if measure else unnamed
    if any(joined.values()):
        names = {
            at: name
            for at, name in names.items()
            if joined[at] or ":" in normalize_text(table.headings[at])
        }
    is_coded = any(joined.values()) or any(map(is_known_code, names.values()))
    return (names, headings) if is_coded else ({}, {})

"""A table of text as rows of dates, codes and numbers, ready to be sorted."""

import re
from dataclasses import replace
from pathlib import PurePath

import numpy as np
import pandas as pd

from ..errors import InputError
from ..exchange.codes import normal_code, option_terms
from ..reading.columns import parse_column, refuse_months
from ..reading.dates_numbers import FormatHints, decimal_mark, parse_numbers
from ..reading.table_finder import RawTable
from ..reading.timestamps import refuse_intraday
from ..reading.vendor_headings import WORDS
from ..tables import DATE_COLUMNS, TABLES, TEXT_COLUMNS
from ..text import normalize_text, some
from .actions import parse_splits
from .file_names import code_in_name
from .parsed_sheet import ParsedSheet
from .shares import with_share_codes
from .units import as_percent, count_multiple

OPTION_TERMS = ("underlying", "expiry", "type", "strike")
_WITH_A_CLOSE = (
    *("open", "high", "low", "close", "settle", "final_settle", "volume", "open_interest"),
    *(*OPTION_TERMS, "yield_pct"),
)
_ALONE = ("is_adjusted", "yield_pct", "cash", "cumulative_cash", "rate_pct")
_FACTORS = ("factor", "ex_factor")
# Read beside a share's or a fund's closes, as far as they are numbers.
_BESIDE_PRICES = ("turnover", "previous_close", "adjusted_close", "cash", *_FACTORS)
_GROUPED = r"[1-9]\d{0,2}(?:\.\d{3})+"
_TITLE_CODE = re.compile(r"^(\S+) .*日线|^\S+ ?\(([A-Z]*\d[A-Z\d]{3,})\)$", re.MULTILINE)
_A_DAY = re.compile(r"(?<!\d)(20\d\d)-?(\d\d)-?(\d\d)(?!\d)")


def parse_rows(
    table: RawTable, code: str | None, hints: FormatHints, parsed: ParsedSheet
) -> pd.DataFrame:
    """The fields that will be stored or checked by, with `date` and, but for rates, `symbol`."""
    fields = _fields(table)
    if fields == ["rate_pct"] and "tenor" in table.columns:
        table = _overnight(table, parsed)
    cells = {name: table.cells(name) for name in fields}
    numeric = [cells[name] for name in fields if name not in DATE_COLUMNS + TEXT_COLUMNS]
    if not hints.decimal:
        _refuse_grouping_points(table, numeric)
    hints = replace(hints, decimal=(mark := hints.decimal or decimal_mark(table.name, numeric)))
    if mark == "comma":
        parsed.notes.append("read the comma as the decimal mark")
    if "volume" in cells and (negative := cells["volume"].str.match(r"-\d")).any():
        parsed.skipped.append(f"negative volumes on line {some([*negative.index[negative]])}")
        cells["volume"] = cells["volume"].mask(negative)
    cells["date"], used = _dates(table)
    if fields not in (["rate_pct"], ["yield_pct"]):
        why = "prices are kept by the day" if "close" in fields else "it is booked on its ex-date"
        refuse_months(table.name, cells["date"], why)
    if "expiry" in cells:
        refuse_months(table.name, cells["expiry"], "a contract ends within its month")
    if fields != ["rate_pct"]:
        cells["symbol"], named_by = _codes(table, code, hints, parsed)
        used += named_by
    cells.pop("split", None)
    rows = pd.DataFrame(
        {name: parse_column(table.name, cells[name], TABLES["spot"], hints) for name in cells}
    )
    for name in fields:
        if name in ("rate_pct", "yield_pct"):
            rows[name] = as_percent(table, rows[name], hints.rates, parsed.notes)
        elif name == "split":
            rows[name] = parse_splits(table, mark, alone=len(fields) == 1)
    if "close" in fields:
        refuse_intraday(table.name, table.body.assign(date=cells["date"]), rows[["date", "symbol"]])
    kept = {table.column(name) for name in (*fields, *used)}
    for name in _BESIDE_PRICES if "close" in fields and "settle" not in fields else ():
        if name in table.columns:
            numbers = parse_numbers(table.body[table.columns[name][0]], mark)
            rows[name] = numbers.where(np.isfinite(numbers))
            kept |= {*table.columns[name]} if name not in ("turnover", "previous_close") else set()
    if unused := [" ".join(text.split()) for at, text in table.headings.items() if at not in kept]:
        parsed.skipped.append(f"the columns {', '.join(unused)}")
    blank = _blank(table, rows, [name for name in fields if name not in OPTION_TERMS], bool(code))
    if blank.any():
        lines = f"rows with no values, on line {some([*rows.index[blank]])}"
        parsed.skipped.append("the days on which a series is blank or 0" if code else lines)
    rows = rows[~blank]
    if "symbol" not in rows or "contract" in table.columns or "strike" in rows:
        return rows
    return with_share_codes(rows, cells["symbol"][~blank], hints, parsed)


def _fields(table: RawTable) -> list[str]:
    """Those that will be stored."""
    if "close" in table.columns:
        fields = [name for name in _WITH_A_CLOSE if name in table.columns]
    else:
        fields = [name for name in _ALONE if name in table.columns][:1]
        fields = fields or [name for name in _FACTORS if name in table.columns]
    # A column of words named `split` parts a model's training days from its test days.
    if "split" in table.columns and (not fields or table.cells("split").str.contains(r"\d").any()):
        fields.append("split")
    if not fields:
        raise InputError(
            f"{table.name} has no column of closes, overnight rates, yields, distributions, "
            f"splits or factors among: {some([*table.headings.values()])}. "
            "Name it close, rate_pct, yield_pct, cash, split or factor. In a matrix of closes, "
            "head each column with its code, such as SPY or 600519."
        )
    return [name for name in fields if name != "type" or "strike" in fields]


def _refuse_grouping_points(table: RawTable, numeric: list[pd.Series]) -> None:
    """Counts are whole, so `30.000` lots casts doubt on a price of `7.040`."""
    counts = [cells for cells in numeric if cells.name in ("volume", "open_interest")]
    for cells in (c for c in counts if count_multiple(table.unit(str(c.name))) == 1):
        grouped = cells[cells.str.fullmatch(_GROUPED)]
        if len(grouped) and all(
            c.dropna().str.fullmatch(rf"\d+|{_GROUPED}").all() for c in numeric
        ):
            raise InputError(
                f"{table.name}, line {grouped.index[0]}: the point in '{grouped.iloc[0]}' may mark "
                "thousands. Add `decimal='comma'` if it does, or else `decimal='point'`."
            )


def _overnight(table: RawTable, parsed: ParsedSheet) -> RawTable:
    """The overnight rows of a file with a row for each tenor."""
    tenors = table.cells("tenor").fillna("").map(normalize_text)
    wanted = tenors.str.split("(").str[0].isin(WORDS["overnight"])
    if not wanted.any():
        raise InputError(f"{table.name} has no overnight rate among: {some([*tenors.unique()])}.")
    if not wanted.all():
        parsed.skipped.append(f"the tenors {some([*tenors[~wanted].unique()])}")
    return replace(table, body=table.body[wanted])


def _blank(table: RawTable, rows: pd.DataFrame, fields: list[str], is_wide: bool) -> pd.Series:
    """Vendors fill a sheet with zeros where a series was not listed. An option may be worth 0."""
    blank = rows[fields].isna().all(axis="columns")
    if not (is_wide or ("close" in fields and len(fields) > 1 and "strike" not in table.columns)):
        return blank
    zeros = rows.index[(rows[fields].fillna(0) == 0).all(axis="columns")]
    padding = [
        at for at, code in rows.loc[zeros, "symbol"].items() if is_wide or not option_terms(code)
    ]
    return blank | rows.index.isin(padding)


def _same(table: RawTable, name: str, text: str) -> pd.Series:
    return pd.Series(text, table.body.index, str, name)


def _dates(table: RawTable) -> tuple[pd.Series, list[str]]:
    """A column's dates, or the one in the name of CFFEX's file or the heading of Wind's sheet."""
    for name in (
        ("ex_date", "conversion_date", "date") if "close" not in table.columns else ("date",)
    ):
        if name in table.columns:
            return table.cells(name).rename("date"), [name]
    file = PurePath(table.name).name if "contract" in table.columns else ""
    if len(days := set(_A_DAY.findall(" ".join([file, *table.headings.values()])))) == 1:
        return _same(table, "date", "-".join(days.pop())), []
    raise InputError(
        f"{table.name} has no column of dates. Add one named date or, for a daily file from "
        "CFFEX, keep the day in its name, as in 20240102_1.csv."
    )


def _codes(
    table: RawTable, code: str | None, hints: FormatHints, parsed: ParsedSheet
) -> tuple[pd.Series, list[str]]:
    """What the file itself says comes before `symbol`, that before the file's name, and
    that before a column of names.
    """
    columns = [name for name in ("contract", "symbol") if name in table.columns and not code]
    columns = [name for name in columns if table.cells(name).notna().any()][:1]
    title = _TITLE_CODE.search(normalize_text(table.words).upper())
    saved_as = re.match(r"(?:S[HZ]|\d\d)#\w+", PurePath(table.name).name)
    code = code or (title and (title[1] or title[2])) or (saved_as and saved_as[0])
    if hints.symbol and (columns or code):
        parsed.notes.append("kept the file's own codes; `symbol=` is for files that have none")
    code = code or hints.symbol
    if not (columns or code):
        has_several = "name" in table.columns and _dates(table)[0].duplicated().any()
        code = None if has_several else code_in_name(table.name, hints.among_tickers)
    if not (columns or code) and "name" in table.columns:
        columns = ["name"]
    if columns:
        cells = table.cells(columns[0]).rename("symbol")
        # CSMAR and RESSET add no suffix, and Shenzhen's shares are numbered like the indices.
        shares = re.search("stkcd|^scode", normalize_text(table.headings[table.column(columns[0])]))
        return cells.str.zfill(6) + ".SZ" if shares else cells, columns
    if not (code := code or hints.unnamed):
        raise InputError(
            f"{table.name} does not say which symbol it is for. Name the code with `symbol=`, "
            "as in `symbol='000300'`."
        )
    if not normal_code(code):
        raise InputError(f"'{code}' cannot be the code for {table.name}. Use letters and digits.")
    return _same(table, "symbol", code), []

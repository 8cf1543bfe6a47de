"""Sorts the rows of a sheet into the store's tables, in the store's units."""

import re
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd

from ..errors import InputError
from ..exchange.calendar import LAST_YEAR, shanghai_calendar
from ..exchange.codes import (
    CODES,
    is_bundled_future,
    is_continuous,
    is_etf_option,
    is_holding,
    is_index,
    option_terms,
)
from ..exchange.contracts import LETTER_PATTERN, expiry_of, is_contract_code, month_of, stored_code
from ..reading.columns import refuse_any
from ..reading.dates_numbers import FormatHints
from ..reading.sheets import Sheet
from ..reading.table_finder import RawTable, find_table
from ..reading.vendor_headings import field_of
from ..reading.wide import as_closes, side_by_side
from ..tables import TABLES
from ..text import some
from .actions import cash_beside_prices, given_splits, payments, quoted_splits
from .adjusted import signs_of_adjustment
from .factors import factor_rows
from .parsed_sheet import ParsedSheet
from .parsing import OPTION_TERMS, parse_rows
from .shares import mostly_shares
from .units import count_multiple
from .volumes import spot_volume
from .yahoo import as_traded, has_yahoo_splits, is_auto_adjusted, is_yahoo


def read_sheet(sheet: Sheet, hints: FormatHints) -> ParsedSheet:
    table, parsed = find_table(sheet), ParsedSheet(sheet.name)
    parsed.restates = is_yahoo(table)
    if table.body.empty:
        raise InputError(f"{sheet.name} has headings but no rows of data.")
    if table.other_lines:
        parsed.skipped.append(f"titles, totals or footers on line {some([*table.other_lines])}")
    if table.short_lines:
        parsed.notes.append(f"took the missing cells as blank on line {some(table.short_lines)}")
    if is_auto_adjusted(table):
        hints = replace(hints, adjusted="yes")
    series = dict(side_by_side(table))
    if hints.are_prices and not series and (priced := as_closes(table)) is not table:
        table, heading = priced, priced.headings[priced.column("close")]
        parsed.notes.append(f"read '{heading}' as closes")
        if re.fullmatch(r"[A-Z][A-Z\d]+", heading) and not field_of(heading):
            hints = replace(hints, symbol=hints.symbol or heading)
    hints = replace(hints, among_shares=hints.among_shares or mostly_shares(series))
    if measures := sorted({name for part in series.values() for name in part.columns} - {"date"}):
        parsed.notes.append(f"read {', '.join(measures)} for each of {some([*series])}")
    for code, part in series.items() or [(None, table)]:
        rows = parse_rows(part, code, hints, parsed)
        _sort(part, rows, hints, parsed)
    return parsed.tidied()


def _sort(table: RawTable, rows: pd.DataFrame, hints: FormatHints, parsed: ParsedSheet) -> None:
    if "split" in rows and "close" not in rows:
        if has_yahoo_splits(table) and (split := rows["split"].notna()).any():
            raise InputError(
                f"{table.name}, line {split.idxmax()}: Yahoo's prices and dividends are already "
                "divided by its splits, which would count twice. Import the prices with their Adj "
                "Close, which holds the dividends. If your prices and dividends are as they were "
                "on the day, name this column split."
            )
        parsed.add("splits", given_splits(table, rows, parsed))
    if "cumulative_cash" in rows:
        rows = payments(table, rows, parsed)
    for name in ("rates", "dividend_yields", "distributions", "adjusted"):
        if (measure := TABLES[name].columns[-1]) in rows and (
            measure != "cash" or "close" not in rows
        ):
            parsed.add(name, rows.dropna(subset=measure))
    if "close" not in rows:
        parsed.add("factors", factor_rows(table, rows, parsed))
        return
    if "final_settle" in rows:
        final = rows["final_settle"]
        rows = rows.assign(settle=final.where(final > 0, rows.get("settle", np.nan)))
    rows = rows.assign(symbol=(stored := _stored_codes(table, rows)), contract=stored)
    kinds: dict[str, list[str]] = {}
    first_year = rows["date"].min().year
    for code in rows["symbol"].unique():
        kinds.setdefault(_kind(table, code, first_year), []).append(code)
    for kind, codes in kinds.items():
        selected = rows[rows["symbol"].isin(codes)] if len(kinds) > 1 else rows
        if kind in ("options", "futures"):
            counts = [name for name in ("volume", "open_interest") if name in selected]
            selected = selected.assign(
                **{k: selected[k] * count_multiple(table.unit(k)) for k in counts}
            )
        if kind == "bonds":
            parsed.skipped.append(f"{len(selected):,} rows of bond futures")
        elif kind == "unknown":
            refuse_any(table.name, selected["contract"], True, "a contract such as IF2212 or ESH20")
        elif kind == "options":
            parsed.add(kind, _with_terms(table, selected))
        elif kind == "futures":
            parsed.add(kind, selected)
        else:
            _spot(table, selected, hints, parsed)


def _is_headed_as_futures(table: RawTable) -> bool:
    return not table.columns.keys().isdisjoint(("contract", "settle", "open_interest"))


def _stored_codes(table: RawTable, rows: pd.DataFrame) -> pd.Series:
    """`ES2003` for `ESH20`. Among other prices, `DAX40` is no contract of November 2040."""
    spelt = [code for code in rows["symbol"].unique() if re.fullmatch(LETTER_PATTERN, code)]
    spelt = spelt if _is_headed_as_futures(table) else [*filter(is_bundled_future, spelt)]
    chosen, read = rows[rows["symbol"].isin(spelt)], cache(stored_code)
    months = chosen["date"].to_numpy("datetime64[M]")
    stored = pd.Series([*map(read, chosen["symbol"], months)], chosen.index, str)
    return rows["symbol"].mask(rows["symbol"].isin(spelt), stored) if spelt else rows["symbol"]


def _kind(table: RawTable, code: str, first_year: int) -> str:
    if "strike" in table.columns or option_terms(code) or is_etf_option(code):
        if "strike" in table.columns and is_bundled_future(code):
            return "futures"
        return "options"
    if is_continuous(code):
        return "spot"
    headed_as_futures = _is_headed_as_futures(table)
    months = rf"\d{{4}}|{CODES['continuous']}|" if headed_as_futures else r"\d{4}"
    if re.fullmatch(rf"(?:{'|'.join(CODES['bond_futures'])})(?:{months})", code):
        return "bonds"
    index_future = is_bundled_future(code)
    if is_contract_code(code) and (headed_as_futures or index_future):
        is_plausible = min(first_year, 2000) <= int(str(month_of(code))[:4]) <= LAST_YEAR
        return "futures" if is_plausible else "unknown"
    return "unknown" if index_future or "contract" in table.columns else "spot"


def _with_terms(table: RawTable, rows: pd.DataFrame) -> pd.DataFrame:
    """Terms that the file leaves out are read from the contract's code."""
    which, codes = rows["contract"].factorize()
    known = [option_terms(code) or (None, None, None, np.nan) for code in codes]
    terms = pd.DataFrame(known, columns=[*OPTION_TERMS]).astype({"underlying": str, "type": str})
    months = np.array([month for _, month, _, _ in known], "datetime64[M]")
    expiries = np.full(len(months), np.datetime64("NaT", "ms"))
    expiries[~np.isnat(months)] = expiry_of(months[~np.isnat(months)], shanghai_calendar())
    terms["expiry"] = expiries
    for name in OPTION_TERMS:
        if name not in rows or rows[name].hasnans:
            derived = terms[name].take(which).set_axis(rows.index)
            rows = rows.assign(**{name: rows[name].fillna(derived) if name in rows else derived})
    if len(lacking := rows[rows[[*OPTION_TERMS]].isna().any(axis="columns")]):
        first = lacking.iloc[0]
        raise InputError(
            f"{table.name}, line {first.name}: {first['contract']} is an option, and neither the "
            f"file nor its code gives its {', '.join(k for k in OPTION_TERMS if pd.isna(first[k]))}"
            f". Give each option and day a row: date, contract, {', '.join(OPTION_TERMS)}, close."
        )
    return rows


def _spot(table: RawTable, rows: pd.DataFrame, hints: FormatHints, parsed: ParsedSheet) -> None:
    codes = [*rows["symbol"].unique()]
    if spliced := [code for code in codes if is_continuous(code)]:
        parsed.notes.append(
            f"{some(spliced)}: a continuous series, not a contract. It is kept in 'spot', where "
            "it can be forecast but not traded"
        )
    if dropped := [name for name in ("settle", "open_interest") if name in rows]:
        parsed.notes.append(
            f"{some(codes)}: left out {' and '.join(dropped)}, as 'spot' has no place"
        )
    held = rows[rows["symbol"].isin([*filter(is_holding, codes)])].sort_values(["symbol", "date"])
    is_restated = "split" in held and has_yahoo_splits(table)
    traded = as_traded(held) if is_restated else held
    is_adjusted = len(held) and _is_adjusted(table, traded, hints, parsed)
    if is_restated and not is_adjusted and not traded["close"].equals(held["close"]):
        parsed.notes.append("undid Yahoo's restatement of the prices before each split")
        rows = pd.concat([rows.drop(held.index), traded]).sort_index()
    if "volume" in rows:
        rows = rows.assign(volume=spot_volume(table, rows, hints.volumes, parsed))
    parsed.add("spot", rows[rows.columns.intersection([*TABLES["spot"].columns])])
    if is_adjusted:
        parsed.add("adjusted", held.assign(is_adjusted=1))
        return
    parsed.add("factors", factors := factor_rows(table, rows, parsed))
    if "cash" in rows:
        payers = rows[~rows["symbol"].isin([*filter(is_index, codes)])].sort_values(
            ["symbol", "date"]
        )
        # A factor holds every dividend but one on the file's first day.
        payers = payers[~(payers["symbol"].isin(factors["symbol"]) & payers["symbol"].duplicated())]
        parsed.add("distributions", cash_beside_prices(table, payers, parsed))
    if "split" in held:
        parsed.add("splits", given_splits(table, held, parsed))
    elif "previous_close" in held:
        parsed.add("splits", quoted_splits(held, parsed))


def _is_adjusted(
    table: RawTable, rows: pd.DataFrame, hints: FormatHints, parsed: ParsedSheet
) -> bool:
    """A close that stands beside an adjusted one is not itself adjusted, unless it shows so."""
    if hints.adjusted == "no":
        return False
    if hints.adjusted != "yes" or "adjusted_close" in rows:
        if not (sign := next(signs_of_adjustment(table, rows), None)):
            return False
        if hints.adjusted == "refuse":
            raise InputError(
                f"{table.name}, line {sign.line}: {rows['symbol'][sign.line]}'s prices are "
                f"adjusted, since {sign.reason}. Nothing traded at them. Export it unadjusted "
                "(不复权), or take it as it is with `adjusted=True`."
            )
    parsed.notes.append(
        f"{some([*rows['symbol'].unique()])}: took the prices as adjusted, so fills will not be at "
        "real ones, and no distribution, split or factor of those days is booked"
    )
    return True

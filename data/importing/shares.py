"""Tells Shenzhen's shares from Shanghai's indices, where a file gives only their six digits."""

from collections.abc import Iterable

import pandas as pd

from ..errors import InputError
from ..exchange.codes import CODES, is_ambiguous, is_index, is_share, normal_code
from ..reading.dates_numbers import FormatHints
from ..text import some
from .parsed_sheet import ParsedSheet

# The indices began at 100 or 1,000, and none of those shares has traded at 600 yuan.
_LOWEST_INDEX, _HIGHEST_SHARE = 90, 600
_PAID_OUT = ["cash", "cumulative_cash", "split", "ex_factor"]
# Total returns aside, the indices that are most often saved beside shares.
_BENCHMARKS = {*filter(is_index, CODES["aliases"].values())}
_NO_SUCH_SHARE = "000300"


def mostly_shares(codes: Iterable[str]) -> bool:
    """Whether the unambiguous codes are shares at least as often as indices."""
    plain = [normal_code(code) or "" for code in codes if not is_ambiguous(code)]
    return sum(map(is_share, plain)) >= max(1, sum(map(is_index, plain)))


def with_share_codes(
    rows: pd.DataFrame, written: pd.Series, hints: FormatHints, parsed: ParsedSheet
) -> pd.DataFrame:
    """`rows` with `.SZ` after each bare code that is a share's. `written` has the file's codes."""
    spellings = written.dropna().unique().tolist()
    bare = [code for code in filter(is_ambiguous, spellings) if normal_code(code) != _NO_SUCH_SHARE]
    if not bare or hints.codes == "indices":
        return rows
    ambiguous = rows[written.isin(bare)]
    groups = {str(code): group for code, group in ambiguous.groupby("symbol")}
    among_shares = hints.among_shares or mostly_shares(spellings)
    # A file that spells out one of the two leaves the bare code to the other.
    spelt = {normal_code(code) for code in spellings if code not in bare}
    shares = [
        code
        for code, group in groups.items()
        if hints.codes == "shares"
        or code in spelt
        or (f"{code}.SZ" not in spelt and _is_share(code, group, among_shares, hints, parsed.name))
    ]
    if shares:
        parsed.notes.append(f"{some(shares)}: read as Shenzhen shares, so stored with .SZ")
    if among_shares and (indices := [code for code in groups if code not in shares]):
        parsed.notes.append(f"{some(indices)}: read as indices, though they stand among shares")
    codes = ambiguous.loc[ambiguous["symbol"].isin(shares), "symbol"] + ".SZ"
    return rows.assign(symbol=rows["symbol"].mask(rows.index.isin(codes.index), codes))


def _is_share(
    code: str, rows: pd.DataFrame, among_shares: bool, hints: FormatHints, file: str
) -> bool:
    closes = rows["close"][rows["close"] > 0] if "close" in rows else pd.Series()
    if closes.empty:
        if "factor" in rows or "yield_pct" in rows:
            return _factor_moves(rows) or (among_shares and _unless_benchmark(code, file))
        return bool(rows.columns.isin(_PAID_OUT).any()) or among_shares
    if rows["date"].duplicated().any() and closes.min() < _LOWEST_INDEX < closes.max() / 5:
        raise _ambiguous(code, file, "it has rows for both")
    if closes.quantile(0.25) < _LOWEST_INDEX or _factor_moves(rows):
        return True
    if hints.adjusted == "yes" and among_shares:
        return _unless_benchmark(code, file)
    is_high = closes.median() > _HIGHEST_SHARE
    # Where adjusted prices are taken unasked, a share's may be of any size.
    if code in _BENCHMARKS or (is_high and not (among_shares and hints.adjusted == "if shown")):
        return False
    if among_shares and not is_high:
        return True
    raise _ambiguous(code, file, f"a close of {closes.iloc[0]:g} fits either")


def _factor_moves(rows: pd.DataFrame) -> bool:
    """An index pays nothing, so its factor is constant."""
    if "factor" in rows:
        factors = rows["factor"]
    elif "adjusted_close" in rows:
        factors = rows["adjusted_close"] / rows["close"]
    else:
        return False
    factors = factors[factors > 0]
    return bool(factors.max() > 1.001 * factors.min())


def _unless_benchmark(code: str, file: str) -> bool:
    if code in _BENCHMARKS:
        raise _ambiguous(code, file, "its figures fit either")
    return True


def _ambiguous(code: str, file: str, why: str) -> InputError:
    return InputError(
        f"{file}: {code} is both a Shenzhen share and a Shanghai index, and {why}. Write "
        f"{code}.SZ for the share and {code}.SH for the index, or add `codes='shares'` or "
        "`codes='indices'`."
    )

"""The code in the name of a file such as `AAPL.csv` or `sh600000.txt`."""

from collections.abc import Sequence
from pathlib import PurePath

from ..exchange.codes import is_code, is_holding, is_index, is_ticker, normal_code
from ..reading.sheets import SUFFIXES


def stem_of(name: str) -> str:
    """`BRK.B` for `prices/BRK.B.csv.gz`."""
    path = PurePath(name)
    while path.suffix.lower() in SUFFIXES:
        path = path.with_suffix("")
    return path.name


def mostly_tickers(stems: Sequence[str]) -> bool:
    """Whether files are named after tickers in lower case, which one by one could be words."""
    return sum(is_ticker(stem.upper()) for stem in stems) > max(2, 0.8 * len(stems))


def code_in_name(name: str, among_tickers: bool) -> str | None:
    """None for a word, and for six digits that may be a month."""
    stem = stem_of(name)
    code = normal_code(stem) or ""
    if code.isdigit() and not (is_holding(code) or is_index(code)):
        return None
    return stem if is_code(stem) or (among_tickers and is_ticker(stem.upper())) else None

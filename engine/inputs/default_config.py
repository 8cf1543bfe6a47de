"""Loads a config, or makes one for a price file or a DataFrame that has none."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ...data import InputError, Market, Source
from ...data.exchange.calendar import Period, to_day
from ...data.exchange.rules import load_rules
from ...data.files import decoded
from ...data.frames import Files
from ...data.reading.sheets import SUFFIXES
from ...data.text import some
from ..setup.config import Config, Table, read_config, with_typed_changes
from .prices import checked_files, price_market, price_tables

# In sessions. The combination method's usual window takes a longer history than the fewest.
_FEWEST_TRAINED, _ENOUGH_TRAINED, _MOST_TRAINED = 200, 320, 1500
_MOST_TESTED, _FEWEST_TESTED = 1260, 5
_LEAST_CASH, _UNITS_HELD = 1_000_000, 1000


def load_config(source: Any, changes: Mapping[str, Any] | None = None) -> Config:
    """Reads a config, or makes the default one for some prices.

    Parameters
    ----------
    source : str, Path, DataFrame or Series
        A TOML file or a bundled config's name. Or daily prices, in a file or in memory, which get
        both models, the buy signal and buy-and-hold.
    changes : dict, optional
        Settings by dotted key.

    Examples
    --------
    >>> load_config("sp500-signal", {"models.combination.trials": 20}).models["combination"]
    {'trials': 20}
    """
    if isinstance(source, str | Path) and not _is_price_file(Path(source)):
        return read_config(source, changes)
    return default_config(checked_files(source), changes or {})


def _is_price_file(path: Path) -> bool:
    """Vendors' exports end in .txt, and so does a config that Notepad has saved."""
    if not (path.is_file() and (suffix := path.suffix.lower()) in SUFFIXES):
        return False
    return suffix != ".txt" or not re.search(r"(?m)^\s*spot\s*=", decoded(path, path.read_bytes()))


def default_config(prices: Files, changes: Mapping[str, Any]) -> Config:
    """Both models, the buy signal and buy-and-hold, on up to five years of one series."""
    named = changes.get("spot")
    market = price_market(price_tables(prices, named and str(named)), changes.get("market"))
    subjects = default_subjects(market, named)
    spot = subjects["spot"]
    closes = market.spot(spot)["close"]
    days = market.days[np.isfinite(closes)]
    days = days[days <= _day(changes, "end", days[-1])]
    refit, first = _first_refit(market, spot, days)
    is_short = days.searchsorted(first) < _ENOUGH_TRAINED
    signal = {"kind": "buy-signal", "instrument": spot, "errors": 0.5}
    tables = {
        "title": Path(prices).name if isinstance(prices, str) else spot,
        "prices": prices,
        **subjects,
        "horizons": [1, 5],
        "forecast_from": str(min(first, _day(changes, "start", first))),
        "refit": refit,
        "window_days": _MOST_TRAINED,
        "models": {"sf-transformer": {}, "combination": {"window": 64} if is_short else {}},
        "account": {"cash": max(_LEAST_CASH, _UNITS_HELD * 10 ** int(np.log10(np.nanmax(closes))))},
        "strategies": {
            "signal": signal,
            "sf-signal": signal | {"model": "sf-transformer"},
            "no-change-signal": signal | {"model": "no-change"},
            "buy-and-hold": {"kind": "hold", "holding": spot},
        },
    }
    return Config.parse(with_typed_changes(tables, {**changes, "spot": spot}))


def default_subjects(market: Market, spot: object = None) -> Table:
    """`spot` and perhaps `product`: the one symbol, or the index of the one future."""
    symbols = [name for table, name in market.series if table == "spot"]
    rules = load_rules(spec=market.spec).products
    futures = {rules[code].index: code for code in rules if market.has(Source("futures", code))}
    choices = [index for index in futures if index in symbols] or symbols
    if len(symbols) == 1 and str(spot).upper() == symbols[0]:
        spot = None
    if not (market.has(Source("spot", str(spot))) if spot else len(choices) == 1):
        raise InputError(
            f"The prices have {some(symbols)}. Name the one to forecast as `spot`, as in "
            f"`changes={{'spot': {choices[0]!r}}}`."
        )
    chosen = str(spot or choices[0])
    return {"spot": chosen} | ({"product": futures[chosen]} if chosen in futures else {})


def _first_refit(market: Market, spot: str, days: np.ndarray) -> tuple[Period, np.datetime64]:
    """The later half of a short history is tested, and the last five years of a long one."""
    trained = max(
        _FEWEST_TRAINED, min(len(days) // 2, _MOST_TRAINED // 2), len(days) - _MOST_TESTED
    )
    tested = len(days) - trained
    refit: Period = "year" if tested > 750 else "quarter" if tested > 180 else "month"
    starts = market.calendar.period_starts(refit)
    first = starts[starts.searchsorted(days[min(trained, len(days) - 1)])] if len(days) else None
    if first is None or (days >= first).sum() < _FEWEST_TESTED:
        raise InputError(
            f"{spot} has {len(days):,} closes. The models need about a year of daily prices: "
            f"{_FEWEST_TRAINED} sessions to learn from, and a month more to be tested on."
        )
    return refit, to_day(str(first))


def _day(changes: Mapping[str, Any], key: str, default: np.datetime64) -> np.datetime64:
    """A value that is no date is left for `Config` to refuse."""
    try:
        return to_day(changes.get(key) or default)
    except ValueError:
        return default

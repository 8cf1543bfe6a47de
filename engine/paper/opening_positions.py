"""The positions that an account starts from, read from a user's file."""

import datetime as dt
import math
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from ...data import InputError, Market
from ...data.errors import suggest
from ...data.reading.dates_numbers import is_number
from ...data.reading.headings import ranking_of
from ...data.reading.lines import lines_of
from ...data.reading.sheets import open_sheets
from ...data.settings import merge
from ..accounting.amendments import Holding
from ..accounting.fill_checks import (
    cash_taken,
    check_known,
    is_contract,
    last_price,
    multiplier_of,
)
from ..accounting.instruments import Instruments
from ..setup.config import Config
from ..setup.experiment import Experiment, build_experiment
from .file_rows import Row, bare, first_columns, total_in
from .journal.real_book import CASH
from .typed_codes import instrument_code

_HEADINGS = {
    "instrument": (
        *("instrument", "contract", "symbol", "code", "ticker"),
        *("合约代码", "证券代码", "基金代码", "代码", "合约", "标的"),
    ),
    "quantity": (
        *("quantity", "qty", "lots", "units", "shares", "position"),
        *(
            "总持仓",
            "总仓",
            "持仓量",
            "持仓数量",
            "持仓",
            "股票余额",
            "证券数量",
            "数量",
            "手数",
            "份额",
        ),
    ),
    "amount": ("amount", "value", "marketvalue", "金额", "市值", "最新市值"),
    "side": ("side", "direction", "买卖", "多空", "方向", "持仓方向"),
    "long": ("long", "买持", "买持仓"),
    "short": ("short", "卖持", "卖持仓"),
    "strategy": ("strategy", "策略"),
}
_CASH_WORDS = ("cash", "现金", "资金")
_LAYOUT = "It needs the columns instrument and quantity, which is negative for a short."


def with_opening(
    experiment: Experiment, path: str | Path | None, market: Market, day: dt.date
) -> tuple[Experiment, pd.DataFrame]:
    """The journal's `opening` rows. Where they give the cash, that sets the account's worth."""
    if path is None:
        return experiment, pd.DataFrame()
    rows = _valued(Path(path), experiment, market, day)
    worths = {k: {"account": {"cash": v}} for k, v in _worths(rows, experiment, day).items()}
    tables = merge(experiment.config.model_dump(), {"strategies": worths})
    return build_experiment(Config.parse(tables)), rows


def _valued(path: Path, experiment: Experiment, market: Market, day: dt.date) -> pd.DataFrame:
    """`strategy, instrument, quantity, amount`, and each row's `value` as last known."""
    instruments, rows = Instruments(market, experiment.rules), []
    for (strategy, code), holding in _holdings(path, experiment, instruments, day).items():
        price = 1.0 if code == CASH else last_price(instruments, code, day)
        if holding.quantity < 0 and not is_contract(code, experiment.rules):
            raise InputError(f"{path} is short of {code}, and only futures can be held short.")
        if holding.quantity or code == CASH:
            units = holding.quantity * price * multiplier_of(code, experiment.rules)
            value = holding.amount if math.isnan(holding.quantity) else units
            rows.append((strategy, code, *holding, value))
    columns = ["strategy", "instrument", "quantity", "amount", "value"]
    return pd.DataFrame(rows, columns=columns)


def _worths(rows: pd.DataFrame, experiment: Experiment, day: dt.date) -> dict[str, float]:
    """By strategy whose cash is given. Raises for one that could not hold its positions."""
    rules, worths = experiment.rules, {}
    for name, strategy_rows in rows.groupby("strategy"):
        values = dict(
            zip(strategy_rows["instrument"], strategy_rows["value"].fillna(0), strict=True)
        )
        cash, sides = values.pop(CASH, None), [0.0, 0.0]
        holdings = sum(value for code, value in values.items() if not is_contract(code, rules))
        for code, lots in zip(strategy_rows["instrument"], strategy_rows["quantity"], strict=True):
            if is_contract(code, rules):
                sides[lots < 0] += cash_taken(rules, code, lots, values[code], day)
        worth = experiment.strategies[str(name)].terms.cash if cash is None else cash + holdings
        if holdings + max(sides) > worth:
            raise InputError(
                f"The holdings are worth {holdings:,.0f} and the futures take "
                f"{max(sides):,.0f} of margin, but '{name}' is worth {worth:,.0f} in all. Check "
                "the quantities, and give the cash in a row of its own, as in: cash,30000000"
            )
        worths |= {} if cash is None else {name: round(worth, 2)}
    return worths


def _holdings(
    path: Path, experiment: Experiment, instruments: Instruments, day: dt.date
) -> dict[tuple[str, str], Holding]:
    """Rows of one instrument add up, as a terminal lists today's lots apart from older ones."""
    parts: dict[tuple[str, str], list[Holding]] = defaultdict(list)
    config = experiment.config
    cash_words = (*_CASH_WORDS, instruments.market.calendar.spec.currency.lower() or "cash")
    for row in _rows(path):
        name, text = row.text("strategy") or str(config.report.strategy), row.text("instrument")
        if name not in experiment.strategies:
            raise row.fault(
                "strategy", f"one of the config's. {suggest(name, experiment.strategies)[:-1]}"
            )
        if text not in config.portfolios and bare(text) in cash_words:
            cash = row.number("amount" if row.text("amount") else "quantity")
            parts[name, CASH].append(Holding(math.nan, cash))
            continue
        if text not in config.portfolios:
            row.code("instrument")  # Raises for what cannot be a code.
        code = instrument_code(text, experiment, name, instruments.market, day)
        try:
            check_known(instruments, code, day)
        except InputError as error:
            raise InputError(f"{row.line}: {error}") from None
        parts[name, code].append(_holding(row, is_contract(code, experiment.rules)))
    if not parts:
        raise InputError(f"{path} lists no position. {_LAYOUT}")
    for (_, code), group in parts.items():
        if len({math.isnan(holding.quantity) for holding in group}) > 1:
            raise InputError(f"{path} gives {code} both in units and as an amount. Keep to one.")
    return {key: Holding(*map(sum, zip(*group, strict=True))) for key, group in parts.items()}


def _holding(row: Row, is_future: bool) -> Holding:
    if "quantity" not in row.columns and "long" in row.columns:
        return Holding(row.whole("long", 0) - row.whole("short", 0))
    if not (is_future or row.text("quantity")) and "amount" in row.columns:
        if (amount := row.number("amount")) <= 0:
            raise row.fault("amount", "above 0")
        return Holding(math.nan, amount)
    # A fund's units have decimals, which are worth next to nothing.
    size = row.whole("quantity") if is_future else round(row.number("quantity"))
    if row.text("side") and size < 0 < row.side():
        raise row.fault("quantity", "above 0 for a long position")
    return Holding(abs(size) * row.side() if row.text("side") else size)


def _rows(path: Path) -> Iterator[Row]:
    columns, width, ranking = None, 2, ranking_of(_HEADINGS, bare)
    for line in lines_of(open_sheets(path)):
        found = first_columns(line, ranking)
        if "instrument" in found and found.keys() & {"quantity", "amount", "long"}:
            columns, width = found, max(line.cells) + 1
            continue
        if columns is None and len(line.cells) > 1 and is_number(line.cells.get(1, "")):
            columns = {"instrument": 0, "quantity": 1}
        if columns and not total_in(line):
            if max(line.cells) >= width:
                raise InputError(
                    f"{line} has more cells than there are headings. Write numbers without commas."
                )
            yield Row(line, columns)
    if columns is None:
        raise InputError(f"{path} has no table of positions. {_LAYOUT}")

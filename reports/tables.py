"""Figures as tables of text, for the page and for the terminal."""

from collections.abc import Mapping
from dataclasses import dataclass

import pandas as pd

from .summary import Findings

Columns = Mapping[str, tuple[str, str]]
"""For each column: its heading, and its format. Text has the format ""."""

_STRATEGY = {"strategy": ("Strategy", "")}
PERFORMANCE: Columns = {
    **_STRATEGY,
    "total_return": ("Total return", ".1%"),
    "cagr": ("A year", ".1%"),
    "volatility": ("Volatility", ".1%"),
    "max_drawdown": ("Worst drawdown", ".1%"),
    "sharpe": ("Sharpe", ".2f"),
    "sharpe_low": ("95% from", ".2f"),
    "sharpe_high": ("to", ".2f"),
    "alpha": ("Alpha", ".2%"),
    "alpha_t": ("t", ".1f"),
    "beta": ("Beta", ".2f"),
    "fills": ("Fills", ",.0f"),
}
ERRORS: Columns = {
    "horizon": ("Days ahead", "d"),
    "model": ("Model", ""),
    "origins": ("Forecasts", ",d"),
    "mse": ("MSE", ",.6g"),
    "mae": ("MAE", ",.4g"),
    "mape": ("MAPE", ".3%"),
    "mse_ratio": ("MSE ratio", ".3f"),
    "mape_ratio": ("MAPE ratio", ".3f"),
    "p_value": ("p", ".3f"),
    "coverage80": ("In 80% band", ".0%"),
    "coverage95": ("In 95% band", ".0%"),
}
HEDGES: Columns = {
    **_STRATEGY,
    "yearly_cost": ("Yearly cost", ".2%"),
    "book_return": ("Book's return", ".2%"),
    "tracking_error": ("Tracking error", ".1%"),
    "book_drawdown": ("Book's drawdown", ".1%"),
    "cash_daily": ("Cash, daily top-ups", ".0%"),
    "cash_weekly": ("weekly", ".0%"),
    "cash_monthly": ("monthly", ".0%"),
    "limit_move_cash": ("Limit move tomorrow", ",.0f"),
    "limit_move_call": ("its call", ",.0f"),
    "worst_limit_move_call": ("worst past call", ",.0f"),
}
SAVINGS: Columns = {
    **_STRATEGY,
    "against": ("Against", ""),
    "saving": ("Saved a year", ".2%"),
    "saving_low": ("95% from", ".2%"),
    "saving_high": ("to", ".2%"),
}
PROFIT: Columns = {
    **_STRATEGY,
    "holding": ("Holding", ",.0f"),
    "index_move": ("Futures: index", ",.0f"),
    "basis": ("Futures: basis", ",.0f"),
    **{
        name: (name.capitalize(), ",.0f")
        for name in ("fees", "slippage", "interest", "distributions", "total")
    },
}
EVENTS: Columns = {
    **_STRATEGY,
    "kind": ("What", ""),
    "reason": ("Why", ""),
    "count": ("Times", ",d"),
    "first": ("First", ""),
}


@dataclass(frozen=True)
class TextTable:
    headings: list[str]
    numeric: list[bool]
    rows: list[list[str]]


def formatted(value: object, style: str) -> str:
    """An undefined figure is "n/a", and one that rounds to zero has no sign."""
    if isinstance(value, float) and pd.isna(value):
        return "n/a"
    return format(value, f"z{style}" if style and isinstance(value, float) else style)


def text_table(table: pd.DataFrame, columns: Columns, *only: str) -> TextTable:
    """`columns` of `table` and its index; or `only` some of them."""
    shown = {name: columns[name] for name in only or columns}
    rows = [
        [formatted(row[name], style) for name, (_, style) in shown.items()]
        for row in table.reset_index().to_dict("records")
    ]
    return TextTable([h for h, _ in shown.values()], [bool(s) for _, s in shown.values()], rows)


def summary_tables(found: Findings) -> dict[str, TextTable]:
    """The few figures that fit a terminal, by caption."""
    config, tables = found.run.config, {}
    errors = found.errors[found.errors["subject"] == config.spot]
    ratios = errors.pivot(index="horizon", columns="model", values="mse_ratio")
    names = [name for name in config.models if name in ratios and (ratios[name] != 1).any()]
    if names:
        ratios = ratios.set_axis([f"model {name}" for name in ratios], axis="columns")
        columns = {"horizon": ERRORS["horizon"], **{f"model {n}": (n, ".3f") for n in names}}
        caption = f"Squared error on {config.spot}, over no-change's (below 1 is better)"
        tables[caption] = text_table(ratios, columns)
    if len(found.strategies):
        brief = ("strategy", "cagr", "max_drawdown", "sharpe", "alpha", "alpha_t", "beta", "fills")
        caption = f"After costs; alpha and beta against {config.report.benchmark}"
        tables[caption] = text_table(found.strategies, PERFORMANCE, *brief)
    return tables

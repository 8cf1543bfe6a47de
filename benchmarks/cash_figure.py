"""How often the 99% cash at risk was exceeded, and its size against a fixed reserve's."""

from pathlib import Path
from typing import Any

import backtrader as bt
import numpy as np
from measuring import print_table

from basisline.data.exchange.rules import load_rules
from basisline.engine import Config, Run, load_config, run
from basisline.engine.accounting.adverse_move import SESSIONS_TO_TOP_UP
from basisline.reports import cash_figures

# The forecasts begin with the product, and are scored from the second day.
_PRODUCTS = {
    "IF": ("2010-04-19", "2016-01-04"),
    "IC": ("2015-04-17", "2016-01-04"),
    "IH": ("2015-04-17", "2016-01-04"),
    "IM": ("2022-07-25", "2022-07-25"),
}
_MIXES = {
    "IF": {"short IF and IC": {"IF": -10, "IC": -10}, "long IF, short IC": {"IF": 10, "IC": -10}}
}


class Standing(bt.Strategy):
    """Keeps the same lots of each product's main contract."""

    params: Any = (("lots", {}),)

    def next(self) -> None:
        for product, lots in self.params.lots.items():
            self.order_target_size(product, lots)


def standing_run(product: str, data: Any, cache: Path, /, **changes: Any) -> Run:
    books = {f"short {product}": {product: -10}, f"long {product}": {product: 10}}
    strategies = {
        name: {"kind": Standing, "feeds": [*lots], "params": {"lots": lots}}
        for name, lots in (books | _MIXES.get(product, {})).items()
    }
    tables = dict(zip(("forecast_from", "start"), _PRODUCTS[product], strict=True))
    tables |= {"spot": load_rules().product(product).index, "account": {"kind": "hedge"}}
    return run(Config.parse(tables | {"strategies": strategies} | changes), data, cache=cache)


def rows_of(result: Run) -> list[tuple]:
    """Amounts are in percent of the futures' value, both sides added up."""
    rows, rules = [], load_rules()
    for name, figures in cash_figures(result).iterrows():
        held = result.positions[result.positions["strategy"] == name]
        multipliers = [rules.product(code[:2]).multiplier for code in held["instrument"]]
        value = (held["quantity"].abs() * held["price"] * multipliers).groupby(held["date"]).sum()
        nights = result.exposure.merge(result.equity).set_index("date").query("strategy == @name")
        taken = nights["cash_needed"] + nights["cash_overrun"].shift(-SESSIONS_TO_TOP_UP)
        shares = nights[["cash_needed", "margin"]].assign(taken=taken).div(value, axis=0).dropna()
        breaches = int(figures["cash_breaches"])
        # The least reserves that, in hindsight, would have been breached no more often.
        in_all, over_margin = (
            np.sort(shares["taken"] - base)[-1 - breaches] for base in (0, shares["margin"])
        )
        amounts = shares["cash_needed"].mean(), in_all, shares["margin"].mean() + over_margin
        rows.append(
            (
                name,
                f"{shares.index[0]:%Y} to {shares.index[-1]:%Y}",
                f"{len(shares):,}",
                f"{breaches} ({figures['breach_rate']:.1%})",
                f"{figures['kupiec_p']:.2f}",
                *(f"{100 * amount:.1f}" for amount in amounts),
            )
        )
    return rows


def cash(store: Path, cache: Path) -> None:
    """The store should reach to 2024, and have IM."""
    amounts = ["Mean figure", "Fixed reserve", "Margin and a fixed reserve"]
    print_table(
        "Cash at risk, in percent of the futures' value",
        ["Position", "Years", "Nights", "Breaches", "Kupiec p", *amounts],
        (row for product in _PRODUCTS for row in rows_of(standing_run(product, store, cache))),
    )
    print_table(
        "The same, with the SF-Transformer's intervals",
        ["Position", "Years", "Nights", "Breaches", "Kupiec p", *amounts],
        (row for product in ("IF", "IC") for row in rows_of(_modelled_run(product, store, cache))),
    )


def _modelled_run(product: str, store: Path, cache: Path) -> Run:
    shared = {"product", "horizons", "forecast_from", "refit", "window_days", "models"}
    tables = load_config(f"{product.lower()}-hedge").model_dump(include=shared)
    return standing_run(product, store, cache, **tables, start=tables["forecast_from"])

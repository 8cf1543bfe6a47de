"""How orders, an account's status and the carry sheet look in a terminal."""

from typing import TYPE_CHECKING

from .terminal import print_table, say

if TYPE_CHECKING:
    import pandas as pd

    from ..data import Message
    from ..engine import StandingOrders, Status

_YUAN, _COUNT, _PRICE, _DATE = ",.0f", ",.0f", ",.7g", "%Y-%m-%d"
_ORDERS = {
    **dict.fromkeys(("id", "strategy", "instrument", "side", "effect"), ""),
    **{"lots": _COUNT, "yuan": _YUAN, "type": "", "price": _PRICE, "reason": ""},
}
_HELD = {"strategy": "", "instrument": "", "quantity": _COUNT}
_BALANCES = ("equity", "margin", "free_cash", "deposits", "profit_today", "profit")
_CASH = {
    "strategy": "",
    **dict.fromkeys(("futures_cash", "share_cash", "cash_needed", "cash_lacking"), _YUAN),
    **dict.fromkeys(("cash_nights", "cash_breaches"), _COUNT),
}
_FORECAST_PRICES = ("forecast", "lo80", "hi80", "lo95", "hi95")
_CARRY = {
    **{"contract": "", "days_left": _COUNT, "close": ",.1f", "basis": "+.1f"},
    **{"dividends_pct": ".2f", "carry_pct": "+.2f", "percentile": ".0f", "roll_spread": "+.1f"},
    **{"volume": _COUNT, "open_interest": _COUNT},
}
_HEADINGS = {
    **{"dividends_pct": "divi-\ndends %", "carry_pct": "carry %\na year"},
    **{"percentile": "per-\ncentile", "mae_ratio": "error over\nno-change"},
    **{"mae_ratio_low": "backtest\nlow", "mae_ratio_high": "high", "coverage80": "inside\n80%"},
    **{"coverage80_low": "backtest\nlow", "coverage80_high": "high"},
}


def print_sheet(sheet: "StandingOrders") -> None:
    caption = f"Orders for {sheet.session}, decided at the close of {sheet.date}"
    orders = sheet.orders
    is_basket = orders["exchange"].isna() & orders["amount"].notna()
    shown = orders.assign(
        id=orders["order_id"].str.partition("-").get(2),
        lots=orders["lots"].mask(is_basket),
        yuan=orders["amount"].where(orders["flag"].isna()),
        price=orders["price"].fillna(orders["limit"]),
        reason=orders["reason"].mask(
            orders["type"] == "stop",
            orders["reason"] + orders["stop_price"].map("; stop at {:.10g}".format).astype(str),
        ),
    )
    used = {k: style for k, style in _ORDERS.items() if k != "yuan" or shown[k].notna().any()}
    _print(caption, shown, used)
    say(f"File: {sheet.path}")
    for path in sheet.tables:
        say(f"For your terminal: {path}")
    if sheet.brief:
        say(f"Brief: {sheet.brief}")
    print_notices(sheet.warnings)


def print_status(status: "Status") -> None:
    config, evenings = status.run.config, status.evenings
    say(f"{config.title}: {status.start} to {status.sheet.date}", "bold")
    if status.run.manifest.synthetic:
        say("Synthetic market: made-up prices, which say nothing about real returns.", "yellow")
    say(
        f"{evenings['in_time'].sum():,} of {len(evenings):,} evenings were written before the "
        "next session. The rest were caught up afterwards."
    )
    _print("Balances", status.balances, {"strategy": "", **dict.fromkeys(_BALANCES, _YUAN)})
    _print_cash(status.cash, config.report.language)
    _print("Positions", status.positions, {**_HELD, "price": _PRICE, "value": _YUAN})
    rolls = {**_HELD, "expiry": _DATE, "roll_by": _DATE, "sessions_left": _COUNT}
    _print("Coming rolls", status.rolls, rolls)
    if len(status.shortfalls):
        amounts = {"simulated": _COUNT, "real": _COUNT, "shortfall": ",.2f"}
        layout = {"strategy": "", "date": _DATE, "instrument": "", **amounts}
        _print("Real fills against simulated ones", status.shortfalls, layout)
        amended = status.balances[status.balances["strategy"].isin(status.shortfalls["strategy"])]
        _print("Shortfall in all", amended, {"strategy": "", "shortfall": ",.2f"})

    own = status.forecasts[status.forecasts["model"].isin(config.models)]
    own = own[own["subject"] == config.spot]
    decimals = ",.3f" if own["last"].max() < 100 else ",.1f"
    layout = {"model": "", "horizon": _COUNT, "target_date": _DATE}
    _print(f"Forecasts of {config.spot}", own, layout | dict.fromkeys(_FORECAST_PRICES, decimals))
    layout = {"model": "", "horizon": _COUNT, "recent": _COUNT}
    for figure, style in (("mae_ratio", ".3f"), ("coverage80", ".0%")):
        layout |= dict.fromkeys((figure, f"{figure}_low", f"{figure}_high"), style)
    _print("The latest matured forecasts", status.scores, layout)
    print_sheet(status.sheet)
    print_notices([one.text(config.report.language) for one in status.notices + status.warnings])


def print_carry(sheet: "pd.DataFrame") -> None:
    for product, rows in sheet.groupby(sheet["contract"].str[:-4], sort=False):
        first = rows.iloc[0]
        _print(f"{product} on {first['date']:{_DATE}}, index {first['index']:,.2f}", rows, _CARRY)
    say("\nCarry is what a short expects to lose a year against the index with its dividends.")


def print_notices(notices: list["Message"] | list[str]) -> None:
    if notices:
        say("\n" + "\n".join(f"Note: {notice}" for notice in notices), "yellow")


def _print_cash(cash: "pd.DataFrame", language: str) -> None:
    from ..data import Message
    from ..data.table_formats import as_text

    if len(cash):
        words = {key: Message(f"cash.{key}").text(language) for key in ("caption", *_CASH)}
        columns = {key: (words[key], style) for key, style in _CASH.items()}
        print_table(words["caption"], as_text(cash, columns))


def _print(caption: str, rows: "pd.DataFrame", layout: dict[str, str]) -> None:
    """`layout` has each column that is shown, with its format."""
    from ..data.table_formats import as_text

    columns = {k: (_HEADINGS.get(k, k.replace("_", "\n")), style) for k, style in layout.items()}
    print_table(caption, as_text(rows, columns))

"""How orders and the carry sheet look in a terminal."""

from typing import TYPE_CHECKING

from .terminal import print_table, say

if TYPE_CHECKING:
    import pandas as pd

    from ..data import Message
    from ..engine import StandingOrders

_YUAN, _COUNT, _PRICE, _DATE = ",.0f", ",.0f", ",.7g", "%Y-%m-%d"
_ORDERS = {
    **dict.fromkeys(("id", "strategy", "instrument", "side", "effect"), ""),
    **{"lots": _COUNT, "yuan": _YUAN, "type": "", "price": _PRICE, "reason": ""},
}
_CARRY = {
    **{"contract": "", "days_left": _COUNT, "close": ",.1f", "basis": "+.1f"},
    **{"dividends_pct": ".2f", "carry_pct": "+.2f", "percentile": ".0f", "roll_spread": "+.1f"},
    **{"volume": _COUNT, "open_interest": _COUNT},
}
_HEADINGS = {
    "dividends_pct": "divi-\ndends %",
    "carry_pct": "carry %\na year",
    "percentile": "per-\ncentile",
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


def print_carry(sheet: "pd.DataFrame") -> None:
    for product, rows in sheet.groupby(sheet["contract"].str[:-4], sort=False):
        first = rows.iloc[0]
        _print(f"{product} on {first['date']:{_DATE}}, index {first['index']:,.2f}", rows, _CARRY)
    say("\nCarry is what a short expects to lose a year against the index with its dividends.")


def print_notices(notices: list["Message"] | list[str]) -> None:
    if notices:
        say("\n" + "\n".join(f"Note: {notice}" for notice in notices), "yellow")


def _print(caption: str, rows: "pd.DataFrame", layout: dict[str, str]) -> None:
    """`layout` has each column that is shown, with its format."""
    from ..data.table_formats import as_text

    columns = {k: (_HEADINGS.get(k, k.replace("_", "\n")), style) for k, style in layout.items()}
    print_table(caption, as_text(rows, columns))

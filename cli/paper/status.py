"""How an account's status looks in a terminal, in the account's language."""

from typing import TYPE_CHECKING

from ..terminal import say
from .screen import Screen

if TYPE_CHECKING:
    from ...engine import Status

_WHOLE, _PRICE, _DATE = ",.0f", ",.7g", "%Y-%m-%d"
_HELD = {"strategy": "", "instrument": "", "quantity": _WHOLE}
_BALANCES = ("equity", "margin", "free_cash", "deposits", "profit_today", "profit")
_CASH = (
    *("futures_cash", "share_cash", "cash_needed", "cash_lacking", "cash_nights", "cash_breaches"),
)
_FORECAST_PRICES = ("forecast", "lo80", "hi80", "lo95", "hi95")


def print_status(status: "Status") -> None:
    config, evenings = status.run.config, status.evenings
    page = Screen(config.report.language)
    say(page.words("span", title=status.name, start=status.start, day=status.date), "bold")
    if status.run.manifest.synthetic:
        say(page.words("synthetic"), "yellow")
    say(page.words("evenings", in_time=evenings["in_time"].sum(), total=len(evenings)))
    page.table("balances", status.balances, {"strategy": "", **dict.fromkeys(_BALANCES, _WHOLE)})
    if len(status.cash):
        layout = {"strategy": "", **dict.fromkeys(_CASH, _WHOLE)}
        Screen(page.language, "cash").table("caption", status.cash, layout)
    page.table("positions", status.positions, {**_HELD, "price": _PRICE, "value": _WHOLE})
    rolls = {**_HELD, "expiry": _DATE, "roll_by": _DATE, "sessions_left": _WHOLE}
    page.table("rolls", status.rolls, rolls)
    if len(status.shortfalls):
        amounts = {"simulated": _WHOLE, "real": _WHOLE, "shortfall": ",.2f"}
        layout = {"strategy": "", "date": _DATE, "instrument": "", **amounts}
        page.table("shortfalls", status.shortfalls, layout)
        amended = status.balances[status.balances["strategy"].isin(status.shortfalls["strategy"])]
        page.table("all_shortfall", amended, {"strategy": "", "shortfall": ",.2f"})

    forecasts = status.forecasts[status.forecasts["model"].isin(config.models)]
    forecasts = forecasts[forecasts["subject"] == config.spot]
    prices = dict.fromkeys(_FORECAST_PRICES, ",.3f" if forecasts["last"].max() < 100 else ",.1f")
    layout = {"model": "", "horizon": _WHOLE, "target_date": _DATE, **prices}
    page.table("forecasts", forecasts, layout, spot=config.spot)
    layout = {"model": "", "horizon": _WHOLE, "recent": _WHOLE}
    for figure, style in (("mae_ratio", ".3f"), ("coverage80", ".0%")):
        layout |= dict.fromkeys((figure, f"{figure}_low", f"{figure}_high"), style)
    page.table("scores", status.scores, layout)
    say()
    page.evening(status.evening)
    page.notes(status.notices)

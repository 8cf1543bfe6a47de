"""How an account's status looks in a terminal, in the account's language."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from .paper_tables import print_sheet
from .terminal import print_table, say

if TYPE_CHECKING:
    import pandas as pd

    from ..engine import StandingOrders, Status

_WHOLE, _PRICE, _DATE = ",.0f", ",.7g", "%Y-%m-%d"
_HELD = {"strategy": "", "instrument": "", "quantity": _WHOLE}
_BALANCES = ("equity", "margin", "free_cash", "deposits", "profit_today", "profit")
_CASH = (
    *("futures_cash", "share_cash", "cash_needed", "cash_lacking", "cash_nights", "cash_breaches"),
)
_FORECAST_PRICES = ("forecast", "lo80", "hi80", "lo95", "hi95")


def print_status(status: "Status") -> None:
    config, evenings = status.run.config, status.evenings
    page = _Page(config.report.language)
    say(page.words("span", title=config.title, start=status.start, day=status.sheet.date), "bold")
    if status.run.manifest.synthetic:
        say(page.words("synthetic"), "yellow")
    say(page.words("evenings", in_time=evenings["in_time"].sum(), total=len(evenings)))
    page.table("balances", status.balances, {"strategy": "", **dict.fromkeys(_BALANCES, _WHOLE)})
    if len(status.cash):
        layout = {"strategy": "", **dict.fromkeys(_CASH, _WHOLE)}
        _Page(page.language, "cash").table("caption", status.cash, layout)
    page.table("positions", status.positions, {**_HELD, "price": _PRICE, "value": _WHOLE})
    rolls = {**_HELD, "expiry": _DATE, "roll_by": _DATE, "sessions_left": _WHOLE}
    page.table("rolls", status.rolls, rolls)
    if len(status.shortfalls):
        amounts = {"simulated": _WHOLE, "real": _WHOLE, "shortfall": ",.2f"}
        layout = {"strategy": "", "date": _DATE, "instrument": "", **amounts}
        page.table("shortfalls", status.shortfalls, layout)
        amended = status.balances[status.balances["strategy"].isin(status.shortfalls["strategy"])]
        page.table("all_shortfall", amended, {"strategy": "", "shortfall": ",.2f"})

    own = status.forecasts[status.forecasts["model"].isin(config.models)]
    own = own[own["subject"] == config.spot]
    prices = dict.fromkeys(_FORECAST_PRICES, ",.3f" if own["last"].max() < 100 else ",.1f")
    layout = {"model": "", "horizon": _WHOLE, "target_date": _DATE, **prices}
    page.table("forecasts", own, layout, spot=config.spot)
    layout = {"model": "", "horizon": _WHOLE, "recent": _WHOLE}
    for figure, style in (("mae_ratio", ".3f"), ("coverage80", ".0%")):
        layout |= dict.fromkeys((figure, f"{figure}_low", f"{figure}_high"), style)
    page.table("scores", status.scores, layout)
    if page.language == "en":
        print_sheet(status.sheet)
    else:
        page.orders(status.sheet)
    if told := status.notices + status.warnings:
        say("\n" + "\n".join(page.words("note", text=one) for one in told), "yellow")


@dataclass(frozen=True)
class _Page:
    language: str
    topic: str = "status"

    def words(self, key: str, **values: Any) -> str:
        from ..data import Message

        return Message.of(f"{self.topic}.{key}", **values).text(self.language)

    def table(self, key: str, rows: "pd.DataFrame", layout: dict[str, str], **values: Any) -> None:
        """`layout` has each column that is shown, with its format."""
        from ..data.table_formats import as_text

        caption = self.words(key, **values)
        if rows.empty:
            say(f"\n{caption}", "bold")
            return say(self.words("none"))
        ranges = {k: k.rpartition("_")[2] for k in layout if k.endswith(("_low", "_high"))}
        columns = {k: (self.words(ranges.get(k, k)), style) for k, style in layout.items()}
        print_table(caption, as_text(rows, columns))

    def orders(self, sheet: "StandingOrders") -> None:
        """In words, as a message has them, since the sheet's own cells are English."""
        from ..engine.paper.handout.order_text import order_text

        say("\n" + self.words("orders", session=sheet.session, day=sheet.date), "bold")
        lines = [order_text(n, row).text(self.language) for n, row in enumerate(sheet.rows(), 1)]
        lines = [*(lines or [self.words("none")]), self.words("file", path=str(sheet.path))]
        say("\n".join(lines + [self.words("note", text=one) for one in sheet.warnings]))

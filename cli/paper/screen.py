"""What the paper commands print, in the account's language."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from ..terminal import print_table, say

if TYPE_CHECKING:
    import pandas as pd

    from ...engine import StandingOrders
    from ...engine.paper.evening import Evening
    from ...wording import Message

_ORDERS = {
    **dict.fromkeys(("id", "strategy", "instrument", "side", "effect"), ""),
    **{"lots": ",.0f", "amount": ",.0f", "type": "", "price": ",.7g", "reason": ""},
}


@dataclass(frozen=True)
class Screen:
    """Its sentences, captions and headings are in the catalogue's section `topic`."""

    language: str
    topic: str = "status"

    @classmethod
    def of(cls, account: Path) -> Self:
        from ...engine.paper.journal.database import language_of

        return cls(language_of(account))

    def standing(self, account: Path) -> None:
        """The account's evening, as a command has left it."""
        from ...engine.paper.orders import paper_evening

        if evening := paper_evening(account):
            self.evening(evening)

    def words(self, key: str, **values: Any) -> str:
        from ...wording import Message

        return Message.of(f"{self.topic}.{key}", **values).text(self.language)

    def print_text(self, key: str, style: str | None = None, **values: Any) -> None:
        say(self.words(key, **values), style)

    def notes(self, notes: Iterable["Message"]) -> None:
        if lines := [self.words("note", text=note) for note in notes]:
            say("\n" + "\n".join(lines), "yellow")

    def table(self, key: str, rows: "pd.DataFrame", layout: dict[str, str], **values: Any) -> None:
        """`layout` has each column that is shown, with its format."""
        from ...data.table_formats import as_text

        caption = self.words(key, **values)
        if rows.empty:
            say(f"\n{caption}", "bold")
            return self.print_text("none")
        ranges = {k: k.rpartition("_")[2] for k in layout if k.endswith(("_low", "_high"))}
        columns = {k: (self.words(ranges.get(k, k)), style) for k, style in layout.items()}
        print_table(caption, as_text(rows, columns))

    def evening(self, evening: "Evening") -> None:
        """What to do first, then the orders or that there are none, and then the other warnings."""
        if not evening.orders:
            self.print_text("no_orders", "bold red", session=evening.session)
        for alert in evening.alerts:
            say(alert.text(self.language), "bold red" if evening.missing else "bold yellow")
        if evening.orders:
            self.orders(evening.orders)
        self.notes(evening.notes)

    def orders(self, sheet: "StandingOrders") -> None:
        """The sheet's cells are English, so another language has them in words."""
        from ...engine.paper.briefs.order_text import order_text

        days = {"session": sheet.session, "day": sheet.date}
        if self.language == "en" or sheet.orders.empty:
            shown = _shown(sheet.orders)
            used = {k: f for k, f in _ORDERS.items() if k != "amount" or shown[k].notna().any()}
            self.table("orders", shown, used, **days)
        else:
            say("\n" + self.words("orders", **days), "bold")
            for number, row in enumerate(sheet.rows(), 1):
                say(order_text(number, row).text(self.language))
            say()
        if sheet.changes:
            say(self.words("replaces", entry=sheet.entry), "bold")
            say("\n".join(text.text(self.language) for text in sheet.change_texts()))
        self.print_text("file", path=str(sheet.path))
        for path in sheet.tables:
            self.print_text("terminal_table", path=str(path))
        if sheet.brief:
            self.print_text("brief", path=str(sheet.brief))
        self.notes(sheet.warnings)


def _shown(orders: "pd.DataFrame") -> "pd.DataFrame":
    is_basket = orders["exchange"].isna() & orders["amount"].notna()
    stops = orders["stop_price"].map("; stop at {:.10g}".format).astype(str)
    return orders.assign(
        id=orders["order_id"].str.partition("-").get(2),
        lots=orders["lots"].mask(is_basket),
        amount=orders["amount"].where(orders["flag"].isna()),
        price=orders["price"].fillna(orders["limit"]),
        reason=orders["reason"].mask(orders["type"] == "stop", orders["reason"] + stops),
    )

"""`basisline carry`."""

from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option, Typer

from .options import Json, StoreFolder, dated
from .terminal import print_json, print_table, say

if TYPE_CHECKING:
    import pandas as pd

app = Typer()

_CARRY = {
    **{"contract": "", "days_left": ",.0f", "close": ",.2f", "basis": "+.2f"},
    **{"dividends_pct": ".2f", "carry_pct": "+.2f", "percentile": ".0f", "roll_spread": "+.2f"},
    **{"volume": ",.0f", "open_interest": ",.0f"},
}
_HEADINGS = {
    "dividends_pct": "divi-\ndends %",
    "carry_pct": "carry %\na year",
    "percentile": "per-\ncentile",
}


@app.command()
def carry(
    date: Annotated[
        datetime | None, dated("The day whose closing prices to use.", "the data's last day")
    ] = None,
    product: Annotated[
        list[str] | None,
        Option(help="A futures product, such as IF. Repeatable.", show_default="all"),
    ] = None,
    store: StoreFolder = Path("store"),
    as_json: Json = False,
) -> None:
    """Show each futures contract's basis, annual cost to a short (carry) and liquidity."""
    from ..engine.carry_sheet import carry_sheet

    sheet = carry_sheet(store, date, product or ())
    if as_json:
        print_json({"contracts": sheet, "warnings": sheet.attrs["warnings"]})
    else:
        _print(sheet)


def _print(sheet: "pd.DataFrame") -> None:
    from ..data.exchange.contracts import products_of
    from ..data.table_formats import as_text

    columns = {k: (_HEADINGS.get(k, k.replace("_", "\n")), style) for k, style in _CARRY.items()}
    for product, rows in sheet.groupby(products_of(sheet["contract"]), sort=False):
        first = rows.iloc[0]
        caption = f"{product} on {first['date']:%Y-%m-%d}, index {first['index']:,.2f}"
        print_table(caption, as_text(rows, columns))
    say("\nCarry is what a short expects to lose a year against the index with its dividends.")
    if warnings := sheet.attrs["warnings"]:
        say("\n" + "\n".join(f"Note: {warning}" for warning in warnings), "yellow")

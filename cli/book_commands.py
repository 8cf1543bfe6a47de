"""The `basisline paper` commands that tell an account what really happened."""

from datetime import datetime
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

from .options import Json, dated
from .paper_commands import Account, order_fields
from .paper_tables import print_sheet
from .terminal import print_json, say

if TYPE_CHECKING:
    from ..engine import StandingOrders

app = Typer()

Strategy = Annotated[str | None, Option(help="Whose account.", show_default="the leading one")]
# Without this, a negative number would be read as an option.
_SIGNED = {"ignore_unknown_options": True}


@app.command(context_settings=_SIGNED)
def fill(
    account: Account,
    instrument: Annotated[str, Argument(help="A contract, or a holding's symbol.")],
    quantity: Annotated[int, Argument(help="Negative for a sale; 0 if nothing traded.")],
    date: Annotated[datetime, dated("The day of the trade.")],
    price: Annotated[float | None, Argument(help="The price paid or received.")] = None,
    fee: Annotated[float | None, Option(help="In yuan.", show_default="the usual one")] = None,
    strategy: Strategy = None,
    replace: Annotated[
        bool, Option("--replace", help="Void what was recorded for this instrument and day.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Record what you really traded, in place of the simulated fills."""
    from ..engine.paper.entries import paper_fill

    terms = {"fee": fee, "strategy": strategy, "replaces": replace}
    _recorded(paper_fill(account, date, instrument, quantity, price, **terms), as_json)


@app.command(context_settings=_SIGNED)
def cash(
    account: Account,
    amount: Annotated[float, Argument(help="Yuan paid in; negative for a redemption.")],
    date: Annotated[datetime | None, dated("Paid after this close.", "the last booked")] = None,
    strategy: Strategy = None,
    as_json: Json = False,
) -> None:
    """Record a subscription or a redemption."""
    from ..engine.paper.entries import paper_cash

    _recorded(paper_cash(account, amount, date, strategy=strategy), as_json)


def _recorded(sheet: "StandingOrders | None", as_json: bool) -> None:
    if as_json:
        print_json(order_fields(sheet))
    elif sheet:
        say("Recorded. These orders replace the earlier ones.")
        print_sheet(sheet)
    else:
        say("Recorded. It takes effect when a step books that day.")

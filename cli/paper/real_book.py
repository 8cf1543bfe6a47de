"""The `basisline paper` commands that record real fills, cash and statements."""

from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

from ..options import Json, dated
from ..terminal import print_json, say
from .evening import Account, order_fields
from .screen import Screen

if TYPE_CHECKING:
    from ...engine import Reconciliation, StandingOrders

app = Typer()

Strategy = Annotated[
    str | None, Option(help="The strategy that it belongs to.", show_default="the report's")
]
Again = Annotated[bool, Option("--again", help="Record it although an identical entry exists.")]
# Without this, a negative number would be read as an option.
_SIGNED = {"ignore_unknown_options": True}
_STATEMENTS = {
    **{"file": "", "last": "%Y-%m-%d", "outcome": "", "trades": ",.0f"},
    **dict.fromkeys(("fees", "transfers", "equity", "cash_elsewhere"), ",.2f"),
}


@app.command()
def statement(
    account: Account,
    files: Annotated[
        list[Path],
        Argument(
            metavar="FILE...",
            help="Statements from a CTP terminal or from CFMMC, or a folder of them.",
        ),
    ],
    strategy: Strategy = None,
    replace: Annotated[
        bool, Option("--replace", help="Use this statement even though a later one replaced it.")
    ] = False,
    new_broker: Annotated[
        bool, Option("--new-broker", help="Accept statements of a different broker account.")
    ] = False,
    adopt: Annotated[
        bool, Option("--adopt", help="Reset the futures positions to the latest statement's.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Import a futures broker's statements, and list where the account differs from them."""
    from ...engine.paper.statements.importing import paper_statement

    terms = {"strategy": strategy, "replaces": replace, "new_broker": new_broker, "adopt": adopt}
    done = paper_statement(account, *files, **terms)
    if as_json:
        fields = {name: getattr(done, name) for name in ("statements", "differences", "warnings")}
        print_json(fields | order_fields(done.sheet))
    else:
        _print_reconciliation(done, account)


@app.command(context_settings=_SIGNED)
def fill(
    account: Account,
    instrument: Annotated[str, Argument(help="A contract, or a holding's symbol.")],
    quantity: Annotated[
        int, Argument(help="Lots or shares. Negative for a sale; 0 if nothing traded.")
    ],
    date: Annotated[datetime, dated("The day of the trade.")],
    price: Annotated[float | None, Argument(help="The price paid or received.")] = None,
    fee: Annotated[
        float | None, Option(help="The total fee, in money.", show_default="the standard fee")
    ] = None,
    strategy: Strategy = None,
    replace: Annotated[
        bool,
        Option("--replace", help="Discard the fills already recorded for this instrument and day."),
    ] = False,
    again: Again = False,
    as_json: Json = False,
) -> None:
    """Record what you really traded, in place of the simulated fills."""
    from ...engine.paper.entries import paper_fill

    terms = {"fee": fee, "strategy": strategy, "replaces": replace, "again": again}
    _recorded(account, paper_fill(account, date, instrument, quantity, price, **terms), as_json)


@app.command(context_settings=_SIGNED)
def cash(
    account: Account,
    amount: Annotated[float, Argument(help="The cash paid in; negative for a redemption.")],
    date: Annotated[
        datetime | None,
        dated("It takes effect after this day's close.", "the latest session to have opened"),
    ] = None,
    strategy: Strategy = None,
    again: Again = False,
    as_json: Json = False,
) -> None:
    """Record a subscription or a redemption."""
    from ...engine.paper.entries import paper_cash

    _recorded(account, paper_cash(account, amount, date, strategy=strategy, again=again), as_json)


def _print_reconciliation(done: "Reconciliation", account: Path) -> None:
    screen, book = Screen(done.language), Screen(done.language, "book")
    rows = done.statements.assign(outcome=done.statements["outcome"].map(book.words))
    book.table("caption", rows, _STATEMENTS)
    is_compared = rows["is_reconciled"]
    if len(done.differences):
        book.print_text("differences", "bold yellow", count=len(done.differences))
    elif is_compared.any() and not done.warnings:
        book.print_text("agrees", "green")
    screen.notes(done.warnings)
    if not is_compared.all():
        book.print_text("waits", count=int((~is_compared).sum()))
    if done.sheet:
        say()
        screen.standing(account)


def _recorded(account: Path, sheet: "StandingOrders | None", as_json: bool) -> None:
    screen = Screen.of(account)
    if as_json:
        print_json(order_fields(sheet))
    elif sheet:
        screen.print_text("recorded")
        screen.standing(account)
    else:
        screen.print_text("recorded_ahead")

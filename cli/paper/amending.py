"""`basisline paper set`, `revise` and `history`: changes to an account that is running."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

from ..options import CacheFolder, Jobs, Json
from ..terminal import print_json, progress_bars, say
from .evening import Account, order_fields
from .screen import Screen

if TYPE_CHECKING:
    import pandas as pd

app = Typer()

_DATE, _FIGURE, _CASH, _TIME = "%Y-%m-%d", ",.10g", ",.2f", "%Y-%m-%d %H:%M"
_SETTINGS = {"date": _DATE, "key": "", "was": "", "now": ""}
_FIGURES = {"date": _DATE, "kind": "", "name": "", "field": "", "was": _FIGURE, "now": _FIGURE}
_EQUITY = {"strategy": "", "date": _DATE, "was": _CASH, "now": _CASH, "change": f"+{_CASH}"}
_ORDERS = {"list": ".0f", **dict.fromkeys(("order_id", "action", "strategy", "instrument"), "")}
_ORDERS |= {"side": "", "effect": "", "lots": ",.0f", "price": ",.7g", "written_at": _TIME}
_AT_EACH_END = 10


@app.command("set")
def set_(
    account: Account,
    changes: Annotated[
        list[str],
        Argument(
            metavar="KEY=VALUE...",
            help="Such as strategies.hedge.cap=0.5. KEY= alone restores the default.",
        ),
    ],
    tonight: Annotated[
        bool, Option("--tonight", help="Also replace the current order sheet.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Change an account's settings or file paths, from the next evening on."""
    from ...data import InputError
    from ...engine import paper_set, parse_changes

    for change in changes:
        if "=" not in change.strip()[1:]:
            raise InputError(f"Write each change as dotted.key=value, not '{change}'.")
    done = paper_set(account, parse_changes(changes), tonight=tonight)
    if as_json:
        print_json({"settings": done.settings, **order_fields(done.sheet), "notices": done.notices})
        return
    screen = Screen.of(account)
    if len(done.settings):
        _print(screen, "changed", done.settings, _SETTINGS)
    else:
        screen.print_text("unchanged")
    if done.sheet:
        screen.standing(account)
    elif done.settings["key"].str.startswith("strategies.").any():
        say("\n" + screen.words("too_late" if tonight else "orders_stand"))
    screen.notes(done.notices)


@app.command()
def revise(
    account: Account,
    store: Annotated[
        Path | None, Option(help="The folder of market data.", show_default="the account's")
    ] = None,
    jobs: Jobs = None,
    cache: CacheFolder = None,
    as_json: Json = False,
) -> None:
    """Accept corrected prices and fund values, and recalculate the account."""
    from ...engine import paper_revise

    with progress_bars() as progress:
        done = paper_revise(account, store, jobs=jobs, cache=cache, progress=progress)
    if as_json:
        fields = {name: getattr(done, name) for name in ("figures", "first", "equity", "notices")}
        print_json(fields | order_fields(done.sheet))
        return
    screen = Screen.of(account)
    if done.figures.empty:
        screen.print_text("agrees")
    else:
        screen.print_text("booked_again" if done.first else "none_again", day=done.first)
        _print(screen, "corrected", done.figures, _FIGURES)
        _print(screen, "new_equity", done.equity, _EQUITY)
        say()
        screen.standing(account)
    screen.notes(done.notices)


@app.command()
def history(account: Account, as_json: Json = False) -> None:
    """List changed settings, corrected figures and replaced orders, with their originals."""
    from ...engine import paper_history

    found = paper_history(account)
    if as_json:
        print_json(vars(found))
        return
    screen = Screen.of(account)
    _print(screen, "settings", found.settings, _SETTINGS | {"written_at": _TIME})
    _print(screen, "replaced_figures", found.figures, _FIGURES | {"written_at": _TIME})
    _print(screen, "first_equity", found.equity, _EQUITY)
    _print(screen, "replaced_orders", found.orders, _ORDERS)


def _print(screen: Screen, caption: str, rows: "pd.DataFrame", layout: dict[str, str]) -> None:
    hidden = rows.index[_AT_EACH_END:-_AT_EACH_END]
    screen.table(caption, rows.drop(hidden), layout)
    if len(hidden):
        screen.print_text("left_out", count=len(hidden))

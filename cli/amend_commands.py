"""`basisline paper set`, `revise` and `history`: changes to an account that is running."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

from .options import CacheFolder, Jobs, Json
from .paper_commands import Account, order_fields
from .paper_tables import print_notices, print_sheet
from .terminal import print_json, print_table, progress_bars, say

if TYPE_CHECKING:
    import pandas as pd

app = Typer()

_DATE, _FIGURE, _YUAN, _TIME = "%Y-%m-%d", ",.10g", ",.2f", "%Y-%m-%d %H:%M"
_SETTINGS = {"date": _DATE, "key": "", "was": "", "now": ""}
_FIGURES = {"date": _DATE, "kind": "", "name": "", "field": "", "was": _FIGURE, "now": _FIGURE}
_EQUITY = {"strategy": "", "date": _DATE, "was": _YUAN, "now": _YUAN, "change": f"+{_YUAN}"}
_ORDERS = {"date": _DATE, **dict.fromkeys(("strategy", "version", "instrument", "side"), "")}
_ORDERS |= {"effect": "", "lots": ",.0f", "type": "", "written_at": _TIME}
_AT_EACH_END = 10


@app.command("set")
def set_(
    account: Account,
    changes: Annotated[
        list[str],
        Argument(metavar="KEY=VALUE...", help="By dotted key. No value means the default."),
    ],
    tonight: Annotated[
        bool, Option("--tonight", help="Also replace the orders that stand.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Change a strategy's settings, or a path, from the next decision on."""
    from ..data import InputError
    from ..engine import paper_set, parse_changes

    for change in changes:
        if "=" not in change.strip()[1:]:
            raise InputError(f"Write each change as dotted.key=value, not '{change}'.")
    done = paper_set(account, parse_changes(changes), tonight=tonight)
    if as_json:
        print_json({"settings": done.settings, **order_fields(done.sheet), "notices": done.notices})
        return
    if len(done.settings):
        _print("Changed, from the evening of that date", done.settings, _SETTINGS)
    else:
        say("Those are the account's settings already.")
    if done.sheet:
        print_sheet(done.sheet)
    elif done.settings["key"].str.startswith("strategies.").any():
        say("\nOrders already given stand. To replace the last ones, repeat this with --tonight.")
    print_notices(done.notices)


@app.command()
def revise(
    account: Account,
    store: Annotated[Path | None, Option(help="The data store.", show_default="as at init")] = None,
    jobs: Jobs = None,
    cache: CacheFolder = None,
    as_json: Json = False,
) -> None:
    """Take up corrected prices and values, and book the later days again."""
    from ..engine import paper_revise

    with progress_bars() as progress:
        done = paper_revise(account, store, jobs=jobs, cache=cache, progress=progress)
    if as_json:
        told = {name: getattr(done, name) for name in ("figures", "first", "equity", "notices")}
        print_json(told | order_fields(done.sheet))
        return
    if done.figures.empty:
        say("The data agrees with the booked days, so nothing was changed.")
    else:
        say(f"Booked again from {done.first}." if done.first else "No booked day has changed.")
        _print("Corrected figures", done.figures, _FIGURES)
        _print("Equity", done.equity, _EQUITY)
        if done.sheet:
            say("\nThe last evening was decided again. Earlier orders stay as they were given.")
            print_sheet(done.sheet)
    print_notices(done.notices)


@app.command()
def history(account: Account, as_json: Json = False) -> None:
    """Show changed settings, and what was first seen, booked and ordered."""
    from ..engine import paper_history

    found = paper_history(account)
    if as_json:
        print_json(vars(found))
        return
    _print("Settings", found.settings, _SETTINGS | {"written_at": _TIME})
    _print("Figures that were replaced", found.figures, _FIGURES | {"written_at": _TIME})
    _print("Equity, as first booked and now", found.equity, _EQUITY)
    _print("Orders that were replaced", found.orders, _ORDERS)


def _print(caption: str, rows: "pd.DataFrame", layout: dict[str, str]) -> None:
    from ..data.table_formats import as_text

    hidden = rows.index[_AT_EACH_END:-_AT_EACH_END]
    columns = {key: (key.replace("_", " "), style) for key, style in layout.items()}
    print_table(caption, as_text(rows.drop(hidden), columns))
    if len(hidden):
        say(f"{len(hidden):,} rows in the middle are left out. --json has them all.")

"""`basisline data`: the store."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from .options import Json, StoreFolder
from .terminal import print_json, say

app = Typer(help="Put market data into a store, and get it out.", no_args_is_help=True)


@app.command("import")
def import_(
    paths: Annotated[list[Path], Argument(help="CSV files, or folders of them.")],
    store: StoreFolder = Path("store"),
    symbol: Annotated[str | None, Option(help="The code, for a file that has none.")] = None,
    replace: Annotated[bool, Option("--replace", help="Overwrite values that differ.")] = False,
    as_json: Json = False,
) -> None:
    """Add files to the store."""
    from ..data import import_files

    result = import_files(paths, store, symbol, replace)
    counts = result.tables.to_dict("index")
    if as_json:
        print_json({"tables": counts, "skipped": result.skipped})
        return
    for name, rows in counts.items():
        say(f"{name}: " + ", ".join(f"{count:,} {what}" for what, count in rows.items()))
    for skipped in result.skipped:
        say(f"Skipped {skipped}")
    say(f"Store: {store}")


@app.command()
def export(table: str, store: StoreFolder = Path("store")) -> None:
    """Print a table as CSV."""
    from ..data import Store

    Store(store).table(table).to_csv(sys.stdout, index=False, lineterminator="\n")

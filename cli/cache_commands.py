"""`basisline cache`."""

from typing import Annotated

from typer import Option, Typer

from .options import CacheFolder, Json
from .terminal import print_json, say

app = Typer(help="Manage the cache of features, fits and forecasts.", no_args_is_help=True)


@app.command()
def prune(
    cache: CacheFolder = None,
    keep_days: Annotated[int, Option(help="Keep the results used in the last N days.")] = 0,
    as_json: Json = False,
) -> None:
    """Delete cached results to free disk space. They are computed again when needed."""
    from ..engine import prune_cache

    pruned = prune_cache(cache, keep_days)
    if as_json:
        print_json(pruned._asdict() | {"file": str(pruned.file)})
    else:
        say(
            f"Freed {pruned.freed_bytes / 1e6:,.1f} MB. {pruned.file} keeps "
            f"{pruned.kept_entries:,} results in {pruned.kept_bytes / 1e6:,.1f} MB."
        )

"""The options that several commands share."""

from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, BadParameter, Context, Option

from .terminal import output_kept_for_json, say

if TYPE_CHECKING:
    from ..engine import Config

DATE_FORMATS = ["%Y-%m-%d", "%Y%m%d", "%Y/%m/%d"]


def dated(help: str, default: str | bool = False) -> Any:
    """An option that takes a date."""
    return Option(formats=DATE_FORMATS, metavar="DATE", help=help, show_default=default)


def _language(name: str) -> str:
    """Checked here, since the list of choices would make `--help` wait for pandas."""
    from ..wording import LANGUAGES

    if name not in LANGUAGES:
        raise BadParameter(f"Choose {' or '.join(LANGUAGES)}.")
    return name


def _json(context: Context, as_json: bool) -> bool:
    if as_json:
        context.find_root().with_resource(output_kept_for_json())
    return as_json


ConfigName = Annotated[
    str,
    Argument(
        metavar="CONFIG",
        help="A TOML file, a bundled config such as if-hedge, or a file of prices.",
    ),
]
StoreFolder = Annotated[Path, Option("--store", help="The folder of imported market data.")]
RunStore = Annotated[
    Path | None, Option("--store", help="The folder of imported market data.", show_default="store")
]
Out = Annotated[
    Path | None, Option("--out", help="The folder for the results.", show_default="runs/CONFIG")
]
Start = Annotated[datetime | None, dated("The first day to trade, and to score forecasts from.")]
End = Annotated[datetime | None, dated("The last day of data to use.")]
Jobs = Annotated[
    int | None, Option(min=1, help="The number of worker processes.", show_default="all cores")
]
CacheFolder = Annotated[
    Path | None,
    Option(
        "--cache",
        help="The folder where fits and forecasts are cached.",
        show_default="your user cache folder",
    ),
]
Cluster = Annotated[
    str | None,
    Option(
        "--cluster",
        metavar="tcp://HOST:8786",
        help="Run on the dask cluster that has this scheduler.",
    ),
]
Changes = Annotated[
    list[str] | None,
    Option(
        "--set", metavar="KEY=VALUE", help="Override a setting, as in account.cash=5e7. Repeatable."
    ),
]
Json = Annotated[bool, Option("--json", callback=_json, help="Print the result as JSON.")]
Lang = Annotated[
    str | None,
    Option(parser=_language, metavar="CODE", help="The report's language: en or zh."),
]


def settings_from(
    config: str, changes: list[str] | None, start: datetime | None, end: datetime | None
) -> "Config":
    """A config, with what the shared options change in it."""
    from ..engine import load_config, parse_changes

    dates = {key: day.date() for key, day in (("start", start), ("end", end)) if day}
    settings = load_config(config, parse_changes(changes or []) | dates)
    if settings.prices == str(Path(config).resolve()):
        say("# The config for this file. Save it as a .toml to change it.", "bold")
        say(settings.to_toml(defaults=False))
    return settings

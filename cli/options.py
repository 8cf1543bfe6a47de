"""The options that several commands share."""

from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option

if TYPE_CHECKING:
    from ..engine import Config

_DATES = ["%Y-%m-%d", "%Y%m%d", "%Y/%m/%d"]

ConfigName = Annotated[
    str, Argument(metavar="CONFIG", help="A TOML file, or a bundled config such as if-hedge.")
]
StoreFolder = Annotated[Path, Option("--store", help="The data store.")]
RunStore = Annotated[Path | None, Option("--store", help="The data store.", show_default="store")]
Out = Annotated[Path | None, Option("--out", help="The run folder.", show_default="runs/CONFIG")]
Start = Annotated[
    datetime | None, Option(formats=_DATES, metavar="DATE", help="The first day that is traded.")
]
End = Annotated[
    datetime | None, Option(formats=_DATES, metavar="DATE", help="The last day of data to use.")
]
Jobs = Annotated[int | None, Option(min=1, help="Worker processes.", show_default="all cores")]
CacheFolder = Annotated[
    Path | None, Option("--cache", help="Where results are kept.", show_default="your user cache")
]
Cluster = Annotated[
    str | None,
    Option("--cluster", metavar="tcp://HOST:8786", help="A dask scheduler, to do the work there."),
]
Changes = Annotated[
    list[str] | None, Option("--set", metavar="KEY=VALUE", help="Change a setting, by dotted key.")
]
Json = Annotated[bool, Option("--json", help="Print the result as JSON.")]
Lang = Annotated[
    Literal["en", "zh"] | None,
    Option("--lang", help="The report's language.", show_default="the config's, or en"),
]


def settings_from(
    config: str, changes: list[str] | None, start: datetime | None, end: datetime | None
) -> "Config":
    """A config, with what the shared options change in it."""
    from ..engine import load_config, parse_changes

    dates = {key: day.date() for key, day in (("start", start), ("end", end)) if day}
    return load_config(config, parse_changes(changes or []) | dates)

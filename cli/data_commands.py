"""`basisline data`: the store."""

import sys
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, BadParameter, Exit, Option, Typer

from .options import DATE_FORMATS, Json, StoreFolder, dated
from .terminal import print_json, print_list, progress_bars, say

if TYPE_CHECKING:
    import pandas as pd

    from ..data import ImportResult

FOUND_A_FAULT = 1

_LINES_SHOWN, _SERIES_SHOWN = 30, 12
_MARKETS = "XSHG (China), XNYS (US), another exchange's code, or a market's TOML file."

Replace = Annotated[bool, Option("--replace", help="Overwrite stored values that differ.")]
Mirror = Annotated[
    str | None, Option(metavar="URL", help="Download from this mirror of all the Chinese sites.")
]
CffexUrl = Annotated[
    str | None, Option(metavar="URL", help="Download CFFEX's files from this mirror.")
]

app = Typer(help="Import, download, check and export market data.", no_args_is_help=True)


@app.command("import")
def import_(
    paths: Annotated[list[Path], Argument(help="Files or folders, as your vendor saved them.")],
    store: StoreFolder = Path("store"),
    symbol: Annotated[str | None, Option(help="The symbol, for a file that names none.")] = None,
    dates: Annotated[
        Literal["dmy", "mdy", "ymd"] | None,
        Option(help="The order of day, month and year in dates like 01/02/2024."),
    ] = None,
    decimal: Annotated[
        Literal["point", "comma"] | None, Option(help="The decimal mark, for numbers like 1,234.")
    ] = None,
    rates: Annotated[
        Literal["percent", "fraction"] | None,
        Option(help="Whether a rate of 2% is written as 2 or as 0.02."),
    ] = None,
    volumes: Annotated[
        Literal["units", "lots"] | None,
        Option(help="The unit of volume, if the file does not show it."),
    ] = None,
    adjusted: Annotated[
        bool,
        Option(
            "--adjusted", help="Accept prices that are already adjusted for dividends or splits."
        ),
    ] = False,
    codes: Annotated[
        Literal["shares", "indices"] | None,
        Option(help="Whether a code like 000905 means a Shenzhen share or an index."),
    ] = None,
    calendar: Annotated[
        str | None, Option(help=f"A new store's market: {_MARKETS}", show_default="inferred")
    ] = None,
    replace: Replace = False,
    vouch: Annotated[
        bool, Option("--vouch", help="Accept rows that look impossible, and record them as true.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Import files of prices, rates or dividends into the store."""
    from ..data import import_files

    hints: dict[str, Any] = {"dates": dates, "decimal": decimal, "rates": rates}
    hints |= {"volumes": volumes, "adjusted": adjusted, "codes": codes}
    result = import_files(paths, store, symbol, replace, calendar=calendar, vouch=vouch, **hints)
    _print_import(result, store, as_json)


@app.command()
def fetch(
    symbols: Annotated[
        list[str] | None,
        Argument(help="The tickers to download, with --yahoo.", show_default=False),
    ] = None,
    store: StoreFolder = Path("store"),
    start: Annotated[datetime | None, dated("The first day to fetch.")] = None,
    end: Annotated[datetime | None, dated("The last day to fetch.")] = None,
    universe: Annotated[
        Path | None,
        Option(metavar="FILE", help="Also download the shares in this membership file."),
    ] = None,
    yahoo: Annotated[
        bool, Option("--yahoo", help="Download the tickers, or the universe, from Yahoo.")
    ] = False,
    only: Annotated[
        Literal["cffex", "akshare"] | None,
        Option(help="cffex: only futures and options. akshare: only indices, funds and the rate."),
    ] = None,
    mirror: Mirror = None,
    cffex_url: CffexUrl = None,
    replace: Replace = False,
    as_json: Json = False,
) -> None:
    """Download the days that the store lacks.

    By default it gets China's index futures, options, indices and overnight rate.
    To download stored days again, give both --replace and --start.
    """
    from .. import data

    which: dict[str, Any] = {"start": start, "end": end, "only": only, "replace": replace}
    if symbols and not yahoo:
        raise BadParameter("Add --yahoo to download symbols by name.")
    which |= {"universe": universe, "yahoo": (symbols or []) if yahoo else None}
    with progress_bars() as progress:
        result = data.fetch(store, progress, mirror=mirror, cffex_url=cffex_url, **which)
    _print_import(result, store, as_json)


@app.command()
def check(
    configs: Annotated[
        list[str] | None,
        Argument(help="The configs to check the data for.", show_default="the bundled ones"),
    ] = None,
    store: StoreFolder = Path("store"),
    as_json: Json = False,
) -> None:
    """Show what the store covers, what is wrong with it, and which configs can run."""
    from ..data import check_store
    from ..engine.runnable_dates import readiness

    result, verdicts = check_store(store), [*readiness(store, configs or [])]
    calendar = result.calendar
    if as_json:
        print_json(
            {
                "calendar": calendar.name,
                "published_through": str(calendar.published_through),
                "coverage": result.coverage.to_dict("records"),
                "findings": [finding._asdict() for finding in result.findings],
                "configs": [verdict._asdict() for verdict in verdicts],
            }
        )
    else:
        say(f"Coverage, by the {calendar.name} calendar", "bold")
        _print_coverage(result.coverage)
        sections = {
            "Impossible values, which stop the commands that read them": [
                *(fault for fault in result.faults if fault.stops),
                *(verdict for verdict in verdicts if verdict.has_impossible_data),
            ],
            "Faults that runs work around": [fault for fault in result.faults if not fault.stops],
            "Notes": [finding for finding in result.findings if finding.level == "note"],
            "Configs": [verdict for verdict in verdicts if not verdict.has_impossible_data],
        }
        for caption, lines in sections.items():
            if lines:
                print_list(caption, lines[:_LINES_SHOWN])
                _say_how_many_more(len(lines) - _LINES_SHOWN)
    if result.faults or any(v.has_impossible_data or (configs and not v.first) for v in verdicts):
        raise Exit(FOUND_A_FAULT)


@app.command()
def vouch(
    code: Annotated[str, Argument(help="A symbol, a contract, a product, or the word rates.")],
    days: Annotated[
        list[datetime],
        Argument(formats=DATE_FORMATS, metavar="DATE...", help="The dates of the rows."),
    ],
    why: Annotated[str, Option(help="Your reason, to keep on record.")] = "",
    config: Annotated[
        str | None, Option(help="The config, if the rows break only the limits that it sets.")
    ] = None,
    store: StoreFolder = Path("store"),
) -> None:
    """Confirm that prices flagged as impossible are true, so that runs accept them."""
    from .. import data, engine

    rules = engine.load_config(config).rules if config else None
    for row in data.vouch(store, code, days, why, rules=rules):
        say(f"Recorded as true: {row.code} on {row.day} ({row.figures}).")


@app.command()
def calendar(
    name: Annotated[str | None, Argument(help=f"The market to switch to: {_MARKETS}")] = None,
    store: StoreFolder = Path("store"),
    holidays: Annotated[Path | None, Option(help="A file of closed days, one a line.")] = None,
    through: Annotated[
        datetime | None, dated("The last day that the holiday file covers in full.")
    ] = None,
    clear_holidays: Annotated[
        bool, Option("--clear-holidays", help="Remove the holidays that you added.")
    ] = False,
) -> None:
    """Show or change the store's trading calendar."""
    from ..data import Store, set_calendar

    if name or holidays or through or clear_holidays:
        last = through.date() if through else None
        set_calendar(store, name, holidays, last, clear_holidays=clear_holidays)
    settings = Store(store).calendar_settings()
    say(f"{settings.spec.name}, known through {settings.build().published_through}")
    for state, days in (("closed", settings.closed), ("open", settings.open)):
        if days:
            say(f"Your own {state} days: {', '.join(map(str, days))}")


@app.command()
def export(
    table: Annotated[str, Argument(help="A table's name, such as spot or futures.")],
    store: StoreFolder = Path("store"),
) -> None:
    """Print one of the store's tables as CSV."""
    from ..data import Store

    rows = Store(store).table(table)
    rows.to_csv(sys.stdout.buffer, index=False, lineterminator="\n", encoding="utf-8")


def _say_how_many_more(count: int) -> None:
    if count > 0:
        say(f"... and {count:,} more, which --json lists.")


def _print_coverage(coverage: "pd.DataFrame") -> None:
    """The first series of each table, with indices and funds before shares."""
    from ..data.exchange.codes import is_share

    ordered = coverage.sort_values("series", key=lambda names: names.map(is_share), kind="stable")
    shown = ordered.groupby("table").head(_SERIES_SHOWN).sort_index()
    say(shown.to_string(index=False) if len(shown) else "Nothing yet.")
    _say_how_many_more(len(coverage) - len(shown))


def _print_import(result: "ImportResult", store: Path, as_json: bool) -> None:
    counts = result.tables.to_dict("index")
    lists = {"read": result.read, "skipped": result.skipped, "notes": result.notes}
    if as_json:
        print_json({"tables": counts, **lists})
        return
    for label, lines in zip(("Read", "Skipped", "Note:"), lists.values(), strict=True):
        for line in lines[:_LINES_SHOWN]:
            say(f"{label} {line}")
        _say_how_many_more(len(lines) - _LINES_SHOWN)
    for name, rows in counts.items():
        say(f"{name}: " + ", ".join(f"{count:,} {what}" for what, count in rows.items()))
    say(f"Store: {store}" if counts else f"The store '{store}' is up to date.")

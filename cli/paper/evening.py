"""`basisline paper`: opening an account, and the evening's work."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Exit, Option, Typer

from ..data_commands import CffexUrl, Mirror
from ..options import CacheFolder, Changes, ConfigName, Jobs, Json, RunStore, dated
from ..terminal import print_json, progress_bars, say
from .screen import Screen
from .status import print_status

if TYPE_CHECKING:
    from ...engine import StandingOrders, Step
    from ...engine.paper.evening import Evening

app = Typer(
    help="Paper trade a config: get orders every evening, and track the account.",
    no_args_is_help=True,
)

Account = Annotated[Path, Argument(metavar="ACCOUNT", help="The account's folder.")]
_STATUS_TABLES = (
    *("balances", "cash", "positions", "rolls", "shortfalls", "forecasts", "scores", "evenings"),
)


def _hook(suffix: str, metavar: str, help: str, default: str | bool = False) -> Any:
    """A webhook's setting, which may also come from the environment."""
    variable = f"BASISLINE_WEBHOOK{suffix}"
    return Option(metavar=metavar, envvar=variable, help=help, show_default=default)


@app.command()
def init(
    account: Account,
    config: ConfigName,
    store: RunStore = None,
    start: Annotated[
        datetime | None, dated("The evening of the first orders.", "the data's last day")
    ] = None,
    positions: Annotated[
        Path | None,
        Option(
            metavar="FILE", help="Positions already held, with the columns instrument and quantity."
        ),
    ] = None,
    changes: Changes = None,
    as_json: Json = False,
) -> None:
    """Open a paper account, which keeps its own copy of the config."""
    from ...engine import load_config, paper_init, parse_changes

    settings = load_config(config, parse_changes(changes or []))
    first = paper_init(account, settings, store, start, positions=positions)
    if as_json:
        print_json({"account": account, "start": first})
    else:
        screen = Screen(settings.report.language)
        screen.print_text("starts", day=first, account=str(account))
        if settings.end:
            screen.print_text("ends", "yellow", day=settings.end, account=str(account))


@app.command()
def step(
    account: Account,
    until: Annotated[datetime | None, dated("The last day to record.", "the last close")] = None,
    fetch: Annotated[bool, Option("--fetch", help="Download new data first.")] = False,
    mirror: Mirror = None,
    cffex_url: CffexUrl = None,
    accept_gaps: Annotated[
        bool,
        Option(
            "--accept-gaps",
            help="Go on even if the last day lacks some data or its broker statement.",
        ),
    ] = False,
    webhook: Annotated[
        str | None, _hook("", "URL", "Post the orders, or the reason for none, to this address.")
    ] = None,
    webhook_kind: Annotated[
        str | None,
        _hook("_KIND", "KIND", "json, wecom, dingtalk, feishu or slack.", "by the address"),
    ] = None,
    webhook_secret: Annotated[
        str | None, _hook("_SECRET", "TEXT", "Signs messages to DingTalk or Feishu.")
    ] = None,
    webhook_keyword: Annotated[
        str | None,
        _hook("_KEYWORD", "TEXT", "A keyword that the chat bot requires in each message."),
    ] = None,
    store: Annotated[
        Path | None, Option(help="The folder of market data.", show_default="the account's")
    ] = None,
    jobs: Jobs = None,
    cache: CacheFolder = None,
    as_json: Json = False,
) -> None:
    """Bring the account up to the latest close, and write the next session's orders."""
    from ...data import ImpossibleDataError
    from ...engine.paper.orders import paper_evening
    from ...engine.paper.step import paper_step

    options: dict[str, Any] = {"accept_gaps": accept_gaps, "jobs": jobs}
    options |= {"fetch": fetch, "mirror": mirror, "cffex_url": cffex_url}
    options |= {"webhook": webhook, "webhook_kind": webhook_kind}
    options |= {"webhook_secret": webhook_secret, "webhook_keyword": webhook_keyword}
    screen = Screen.of(account)
    try:
        with _showing_a_lost_alarm(), progress_bars() as progress:
            done = paper_step(account, until, store, cache=cache, progress=progress, **options)
    except ImpossibleDataError as error:
        evening = paper_evening(account)
        if as_json:
            fields = {**order_fields(None), **evening_fields(evening), "impossible": str(error)}
            print_json({"booked": [], **fields})
        else:
            screen.print_text("impossible", "red", error=str(error))
            screen.notes(
                w for w in (evening.warnings if evening else ()) if w.code != "paper.failed"
            )
        raise Exit(1) from None
    if as_json:
        fields = {
            **order_fields(done.sheet),
            **evening_fields(done.evening),
            "notices": done.notices,
        }
        print_json({"due": done.due, "booked": done.booked, **fields})
    else:
        _print_step(screen, done, account)
    if done.missing:
        raise Exit(1)


def _print_step(screen: Screen, done: "Step", account: Path) -> None:
    from ...engine.paper.briefs.order_text import MISSING_DATA
    from ...engine.paper.journal.notices import REVISED

    evening = done.evening
    # An assumption comes before the booking that rests on it.
    first = [warning for warning in done.warnings if warning.code == "book.assumed_filled"]
    for assumption in first:
        say(assumption.text(screen.language), "bold yellow")
    if len(done.booked) > 1:
        screen.print_text("booked_days", first=done.booked[0], last=done.booked[-1])
    elif done.booked:
        screen.print_text("booked_day", day=done.booked[0])
    else:
        screen.print_text("booked_none")
    if evening:
        screen.evening(replace(evening, sheet=done.sheet, alerts=evening.alerts[len(first) :]))
    else:
        screen.print_text("starts_later", day=done.due)
    if any(what.code in MISSING_DATA for what in done.missing):
        screen.print_text("step_again")
    screen.notes(done.notices)
    if any(notice.code in REVISED for notice in done.notices):
        screen.print_text("to_revise", account=str(account))


@app.command()
def status(
    account: Account,
    out: Annotated[
        Path | None, Option(help="Also save the account as a run folder, to report on.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Show positions, margin, profit, coming rolls and forecasts."""
    from ...engine.paper.status import paper_status

    found = paper_status(account, out)
    if as_json:
        fields = {name: getattr(found, name) for name in (*_STATUS_TABLES, "notices")}
        fields |= order_fields(found.sheet) | evening_fields(found.evening)
        print_json({"start": found.start, **fields, "date": found.date})
        return
    print_status(found)
    if out:
        say("\n" + Screen(found.run.config.report.language).words("wrote", out=str(out)))


@contextmanager
def _showing_a_lost_alarm() -> Iterator[None]:
    from ...engine.paper.webhook.messenger import NOT_NOTIFIED

    try:
        yield
    except Exception as error:
        for note in getattr(error, "__notes__", ()):
            if note.startswith(NOT_NOTIFIED):
                say(note, "red", stderr=True)
        raise


def order_fields(sheet: "StandingOrders | None") -> dict[str, Any]:
    if sheet is None:
        return {"date": None, "session": None, "orders": [], "file": None}
    days = {"date": sheet.date, "session": sheet.session}
    files = {"file": sheet.path, "tables": sheet.tables, "brief": sheet.brief}
    fields = {"order_warnings": sheet.warnings, "changes": sheet.change_table()}
    return {**days, "orders": sheet.orders, **files, **fields}


def evening_fields(evening: "Evening | None") -> dict[str, Any]:
    if evening is None:
        return {"missing": [], "warnings": [], "transfers": {}, "changes": []}
    fields = {name: getattr(evening, name) for name in ("missing", "warnings", "transfers")}
    return fields | {"changes": evening.sheet.change_table() if evening.sheet else []}

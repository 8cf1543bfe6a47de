"""`basisline paper`, and `basisline carry`: the evening's work."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Exit, Option, Typer

from .data_commands import CffexUrl, Mirror
from .options import CacheFolder, Changes, ConfigName, Jobs, Json, RunStore, StoreFolder, dated
from .paper_tables import print_carry, print_notices, print_sheet
from .status_tables import print_status
from .terminal import print_json, progress_bars, say

if TYPE_CHECKING:
    from ..engine import StandingOrders

app = Typer(help="Trade a config on paper, one evening at a time.", no_args_is_help=True)
carry_app = Typer()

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
    start: Annotated[datetime | None, dated("The first decision.", "the data's last day")] = None,
    positions: Annotated[
        Path | None, Option(metavar="FILE", help="What is already held: instrument, quantity.")
    ] = None,
    changes: Changes = None,
    as_json: Json = False,
) -> None:
    """Freeze a config and a start date in a new account."""
    from ..engine import load_config, paper_init, parse_changes

    settings = load_config(config, parse_changes(changes or []))
    first = paper_init(account, settings, store, start, positions=positions)
    if as_json:
        print_json({"account": account, "start": first})
    else:
        say(f"The account starts at the close of {first}.")
        say(f"Each evening, run: basisline paper step {account}")
        if settings.end:
            say(
                f"It ends on {settings.end}. To go on: basisline paper set {account} end=", "yellow"
            )


@app.command()
def step(
    account: Account,
    until: Annotated[datetime | None, dated("The last day to book.", "the last close")] = None,
    fetch: Annotated[bool, Option("--fetch", help="Download new data first.")] = False,
    mirror: Mirror = None,
    cffex_url: CffexUrl = None,
    accept_gaps: Annotated[
        bool, Option("--accept-gaps", help="Book the last day even if its data is partial.")
    ] = False,
    webhook: Annotated[str | None, _hook("", "URL", "Gets the orders, or the failure.")] = None,
    webhook_kind: Annotated[
        str | None,
        _hook("_KIND", "KIND", "json, wecom, dingtalk, feishu or slack.", "by the address"),
    ] = None,
    webhook_secret: Annotated[
        str | None, _hook("_SECRET", "TEXT", "Signs messages to DingTalk or Feishu.")
    ] = None,
    webhook_keyword: Annotated[
        str | None, _hook("_KEYWORD", "TEXT", "A word that the bot wants in each message.")
    ] = None,
    store: Annotated[Path | None, Option(help="The data store.", show_default="as at init")] = None,
    jobs: Jobs = None,
    cache: CacheFolder = None,
    as_json: Json = False,
) -> None:
    """Book the days since the last step, and write the next session's orders."""
    from ..data import ImpossibleDataError
    from ..engine.paper.journal.notices import REVISED
    from ..engine.paper.step import paper_step

    options: dict[str, Any] = {"accept_gaps": accept_gaps, "jobs": jobs}
    options |= {"fetch": fetch, "mirror": mirror, "cffex_url": cffex_url}
    options |= {"webhook": webhook, "webhook_kind": webhook_kind}
    options |= {"webhook_secret": webhook_secret, "webhook_keyword": webhook_keyword}
    try:
        with _showing_a_lost_alarm(), progress_bars() as progress:
            done = paper_step(account, until, store, cache=cache, progress=progress, **options)
    except ImpossibleDataError as error:
        if as_json:
            print_json({"booked": [], **order_fields(None), "impossible": str(error)})
        else:
            say(f"No day was booked, and there are no orders. {error}", "red")
        raise Exit(1) from None
    if as_json:
        told = {name: getattr(done, name) for name in ("missing", "notices", "warnings")}
        print_json({"due": done.due, "booked": done.booked, **order_fields(done.sheet), **told})
    else:
        days = " to ".join(dict.fromkeys(map(str, done.booked[:1] + done.booked[-1:])))
        say(f"Booked {days}." if days else "No new day was booked.")
        if done.sheet:
            print_sheet(done.sheet)
        elif done.missing and done.missing[-1].code == "paper.ended":
            say(f"No orders. {done.missing[-1]}", "red")
        elif done.missing:
            say(
                f"No orders, since {done.due} lacks:\n- " + "\n- ".join(map(str, done.missing)),
                "red",
            )
            say("Import or fetch that and step again, or see --until and --accept-gaps.")
        else:
            say(f"The account starts after {done.due}.")
        print_notices(done.notices + done.warnings)
        if any(notice.code in REVISED for notice in done.notices):
            say(f"To take the corrections up: basisline paper revise {account}")
    if done.missing:
        raise Exit(1)


@app.command()
def status(
    account: Account,
    out: Annotated[Path | None, Option(help="Also write the account as a run folder.")] = None,
    as_json: Json = False,
) -> None:
    """Show positions, margin, profit, coming rolls and forecasts."""
    from ..data import Message
    from ..engine.paper.status import paper_status

    found = paper_status(account, out)
    if as_json:
        told = {name: getattr(found, name) for name in (*_STATUS_TABLES, "notices", "warnings")}
        print_json({"start": found.start, **order_fields(found.sheet), **told})
        return
    print_status(found)
    if out:
        say("\n" + Message.of("status.wrote", out=str(out)).text(found.run.config.report.language))


@carry_app.command()
def carry(
    date: Annotated[datetime | None, dated("The evening.", "the data's last day")] = None,
    product: Annotated[list[str] | None, Option(help="Such as IF.", show_default="all")] = None,
    store: StoreFolder = Path("store"),
    as_json: Json = False,
) -> None:
    """Show each listed contract's basis, carry and liquidity."""
    from ..engine.carry_sheet import carry_sheet

    sheet = carry_sheet(store, date, product or ())
    if as_json:
        print_json({"contracts": sheet, "warnings": sheet.attrs["warnings"]})
    else:
        print_carry(sheet)
        print_notices(sheet.attrs["warnings"])


@contextmanager
def _showing_a_lost_alarm() -> Iterator[None]:
    from ..engine.paper.webhook.messenger import NOT_TOLD

    try:
        yield
    except Exception as error:
        for note in getattr(error, "__notes__", ()):
            if note.startswith(NOT_TOLD):
                say(note, "red", stderr=True)
        raise


def order_fields(sheet: "StandingOrders | None") -> dict[str, Any]:
    if sheet is None:
        return {"date": None, "session": None, "orders": [], "file": None}
    days = {"date": sheet.date, "session": sheet.session}
    files = {"file": sheet.path, "tables": sheet.tables, "brief": sheet.brief}
    return {**days, "orders": sheet.orders, **files, "order_warnings": sheet.warnings}

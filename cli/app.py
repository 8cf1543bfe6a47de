"""The `basisline` command."""

import atexit
import gc
import io
import sys
from importlib.metadata import version
from pathlib import Path
from typing import Annotated

from typer import Context, Exit, Option, Typer

from . import (
    audit_commands,
    cache_commands,
    carry_command,
    data_commands,
    init_command,
    paper,
    report_commands,
    reproduce_commands,
    signal_command,
)
from .options import (
    CacheFolder,
    Changes,
    Cluster,
    ConfigName,
    End,
    Jobs,
    Json,
    Lang,
    Out,
    RunStore,
    Start,
    settings_from,
)
from .terminal import print_report, progress_bars, say

BAD_INPUT = 2
# At Python's default, a fifth of a paper step goes on searching long-lived rows for cycles.
_OBJECTS_A_COLLECTION = 100_000

app = Typer(
    help="Retrain a model walk-forward, backtest its forecasts, and compare that with a benchmark.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.add_typer(init_command.app)
app.add_typer(data_commands.app, name="data")
app.add_typer(report_commands.app)
app.add_typer(paper.app, name="paper")
app.add_typer(signal_command.app)
app.add_typer(carry_command.app)
app.add_typer(cache_commands.app, name="cache")
app.add_typer(audit_commands.app)
app.add_typer(reproduce_commands.app)


def _print_version(asked: bool) -> None:
    if asked:
        say(f"basisline {version('basisline')}")
        raise Exit


@app.callback()
def options(
    _: Annotated[
        bool, Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    pass


@app.command()
def demo(
    context: Context,
    out: Out = None,
    start: Start = None,
    end: End = None,
    jobs: Jobs = None,
    cache: CacheFolder = None,
    changes: Changes = None,
    lang: Lang = None,
    address: Cluster = None,
    as_json: Json = False,
) -> None:
    """Run an example on synthetic prices. It needs no data."""
    run(context, "demo", None, out, start, end, jobs, cache, changes, lang, address, as_json)


@app.command("forecast", help="Train a config's models, and report their errors. No trading.")
@app.command("run", help="Train a config's models, backtest its strategies, and write a report.")
def run(
    context: Context,
    config: ConfigName,
    store: RunStore = None,
    out: Out = None,
    start: Start = None,
    end: End = None,
    jobs: Jobs = None,
    cache: CacheFolder = None,
    changes: Changes = None,
    lang: Lang = None,
    address: Cluster = None,
    as_json: Json = False,
) -> None:
    from .. import engine, reports

    settings = settings_from(config, changes, start, end)
    name = Path(config).stem
    if context.info_name == "forecast":
        settings, name = engine.without_strategies(settings), f"{name}-forecast"
    folder = out or Path("runs", name)
    with engine.cluster(address), progress_bars(lang or settings.report.language) as progress:
        result = engine.run(settings, store, folder, jobs=jobs, cache=cache, progress=progress)
    print_report(reports.tearsheet(result, folder, lang), folder, as_json)


def main() -> None:
    """A user's mistake, or the machine's, ends with a message and status 2, not a traceback."""
    gc.set_threshold(_OBJECTS_A_COLLECTION)
    atexit.register(_skip_last_collection)
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A redirected stream may have an encoding with no Chinese in it.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app()
    except Exception as error:
        if (message := _explained(error)) is None:
            raise
        say(f"Error: {message}", "red", stderr=True)
        sys.exit(BAD_INPUT)


def _skip_last_collection() -> None:
    """It takes up to a second. All that needs it is a file that a user's code has left open."""
    loader = sys.modules.get("basisline.engine.code.user_modules")
    if not (loader and loader.user_modules.code().files):
        gc.freeze()


def _explained(error: Exception) -> str | None:
    """None for a bug in Basisline, whose traceback is what a report of it needs."""
    from ..data import InputError
    from ..engine.code.user_errors import user_error_message

    if fault := user_error_message(error):
        return fault
    if isinstance(error, MemoryError):
        return "There is not enough memory. Try fewer --jobs, or smaller settings."
    return str(error) if isinstance(error, InputError | OSError) else None

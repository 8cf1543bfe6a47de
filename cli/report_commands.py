"""The commands that report on finished runs, files of returns and grids of settings."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, BadParameter, Option, Typer

from .options import (
    CacheFolder,
    Changes,
    Cluster,
    ConfigName,
    End,
    Jobs,
    Json,
    Lang,
    RunStore,
    Start,
    settings_from,
)
from .terminal import print_report, progress_bars

app = Typer()

_FILES = "A file of returns or values"
_INVESTORS = "With --audience investor"
_Unit = Literal["value", "fraction", "percent"] | None


def _file_option(help_text: str, default: bool | str = False) -> Any:
    return Option(help=help_text, show_default=default, rich_help_panel=_FILES)


def _investor_option(help_text: str, *flags: str) -> Any:
    return Option(*flags, help=help_text, show_default=False, rich_help_panel=_INVESTORS)


def _new_names(pairs: list[str]) -> dict[str, str]:
    names = {}
    for pair in pairs:
        old, equals, new = (part.strip() for part in pair.partition("="))
        if not equals or old in names:
            raise BadParameter(f"Give --name as OLD=NEW, once for each OLD, not as '{pair}'.")
        names[old] = new
    return names


def _read_benchmark(path: Path, column: str | None, unit: _Unit) -> Any:
    """Advice about this file names the benchmark's options."""
    from ..data import InputError
    from ..reports import read_returns

    if not path.is_file():
        raise InputError(f"With --returns, --benchmark takes a file, and there is no '{path}'.")
    try:
        return read_returns(path, column, unit)
    except InputError as error:
        raise InputError(re.sub("`(column|unit)=", r"`benchmark_\1=", str(error))) from None


@app.command()
def report(
    runs: Annotated[
        list[Path] | None, Argument(metavar="RUN", help="A run folder, or several to compare.")
    ] = None,
    out: Annotated[
        Path | None, Option(help="The folder for the report.", show_default="RUN, or under runs/")
    ] = None,
    lang: Lang = None,
    as_json: Json = False,
    title: Annotated[str | None, Option(help="The page's title.", show_default=False)] = None,
    name: Annotated[
        list[str] | None,
        Option(metavar="OLD=NEW", help="Relabel a strategy, model, run or series. Repeatable."),
    ] = None,
    description: Annotated[
        str | None,
        Option(
            metavar="TEXT",
            help="A sentence on what the strategy does.",
            show_default="written from its settings",
        ),
    ] = None,
    benchmark: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="For a run, another of its strategies or an index. With --returns, a file.",
            show_default=False,
        ),
    ] = None,
    store: Annotated[
        Path | None,
        Option(
            help="The store to read a benchmark index from.", show_default="store, if it exists"
        ),
    ] = None,
    audience: Annotated[
        Literal["desk", "investor"],
        Option(help="desk gives the full report, and investor a two-page fact sheet."),
    ] = "desk",
    logo: Annotated[Path | None, _investor_option("An image for the top of the page.")] = None,
    management_fee_pct: Annotated[
        float, _investor_option("A fee to deduct, in percent of assets a year.")
    ] = 0,
    performance_fee_pct: Annotated[
        float, _investor_option("A fee to deduct, in percent of gains above the high-water mark.")
    ] = 0,
    simulated: Annotated[
        bool,
        _investor_option("State that the --returns file comes from a backtest.", "--simulated"),
    ] = False,
    returns: Annotated[
        Path | None, _file_option("A file of dates with returns or net asset values.")
    ] = None,
    column: Annotated[
        str | None, _file_option("The column to read, if the file has several.")
    ] = None,
    unit: Annotated[
        _Unit, _file_option("Whether it holds values, or returns as fractions or in percent.")
    ] = None,
    benchmark_column: Annotated[
        str | None, _file_option("Like --column, for the benchmark's file.")
    ] = None,
    benchmark_unit: Annotated[_Unit, _file_option("Like --unit, for the benchmark's file.")] = None,
    benchmark_yield_pct: Annotated[
        float | None,
        _file_option(
            "Dividends to add to the benchmark, in percent a year; 0 if it includes them.",
            "unknown",
        ),
    ] = None,
    rate_pct: Annotated[
        float | None, _file_option("The risk-free rate, in percent a year.", "0")
    ] = None,
    periods: Annotated[
        int | None, _file_option("The number of returns in a year.", "from the dates")
    ] = None,
) -> None:
    """Write a report on a run, on several runs side by side, or on a file of returns."""
    if file := next((path for path in runs or [] if path.is_file()), None):
        from ..data import InputError

        raise InputError(f"'{file}' is a file, not a run folder. Give it as --returns {file}")
    for_files = (
        column,
        unit,
        benchmark_column,
        benchmark_unit,
        benchmark_yield_pct,
        rate_pct,
        periods,
    )
    if bool(runs) == bool(returns):
        raise BadParameter("Give either run folders, or a file with --returns.")
    if runs and any(option is not None for option in for_files):
        raise BadParameter("--column, --unit, --rate-pct and the like apply only with --returns.")
    if len(runs or []) > 1 and (benchmark or description or store):
        raise BadParameter("--benchmark, --description and --store are for one run.")
    if (
        returns
        and not benchmark
        and (benchmark_column or benchmark_unit or benchmark_yield_pct or store)
    ):
        raise BadParameter("Name the benchmark's file with --benchmark. It may be the same file.")
    terms = (logo, management_fee_pct, performance_fee_pct, simulated)
    if audience == "desk" and any(terms):
        raise BadParameter("A logo, fees and --simulated need --audience investor.")
    if audience == "investor" and len(runs or []) > 1:
        raise BadParameter("An investor's page is about one run. Name only that one.")
    labels: dict[str, Any] = {"title": title and title.strip(), "names": _new_names(name or [])}

    from .. import reports

    reader = reports.Investor(*terms) if audience == "investor" else audience
    store = store or (Path("store") if Path("store/store.json").is_file() else None)
    if returns:
        folder = out or Path("runs", f"{returns.stem}-{'report' if reader == 'desk' else audience}")
        series = reports.read_returns(returns, column, unit)
        benchmark_series = (
            _read_benchmark(Path(benchmark), benchmark_column, benchmark_unit)
            if benchmark
            else None
        )
        result = reports.returns_tearsheet(
            series,
            benchmark_series,
            folder,
            lang or "en",
            rate_pct=rate_pct or 0,
            periods=periods,
            audience=reader,
            benchmark_yield_pct=benchmark_yield_pct,
            store=store,
            description=description,
            **labels,
        )
    elif runs and len(runs) == 1:
        folder = out or (runs[0] if reader == "desk" else Path(f"{runs[0].resolve()}-investor"))
        result = reports.tearsheet(
            runs[0],
            folder,
            lang,
            audience=reader,
            benchmark=benchmark,
            description=description,
            store=store,
            **labels,
        )
    else:
        folder = out or Path("runs", "comparison")
        result = reports.compare(runs or [], folder, lang, **labels)
    print_report(result, folder, as_json)


@app.command()
def sweep(
    config: ConfigName,
    store: RunStore = None,
    out: Annotated[
        Path | None, Option(help="The folder for the report.", show_default="runs/CONFIG-sweep")
    ] = None,
    start: Start = None,
    end: End = None,
    jobs: Jobs = None,
    cache: CacheFolder = None,
    changes: Changes = None,
    address: Cluster = None,
    lang: Lang = None,
    as_json: Json = False,
) -> None:
    """Try a grid of settings, and test whether the best of them is significant."""
    from .. import engine, reports

    settings = settings_from(config, changes, start, end)
    folder = out or Path("runs", f"{Path(config).stem}-sweep")
    reports.check_report_folder(folder, is_sweep=True)
    with engine.cluster(address), progress_bars(lang or settings.report.language) as progress:
        result = engine.sweep(settings, store, jobs=jobs, cache=cache, progress=progress)
    print_report(reports.sweep_report(result, folder, lang), folder, as_json)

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

    try:
        return read_returns(path, column, unit)
    except InputError as error:
        raise InputError(re.sub("`(column|unit)=", r"`benchmark_\1=", str(error))) from None


@app.command()
def report(
    runs: Annotated[list[Path] | None, Argument(metavar="RUN", help="Run folders.")] = None,
    out: Annotated[
        Path | None, Option(help="Where to write it.", show_default="RUN, or under runs/")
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
        Option(metavar="TEXT", help="What the strategy does.", show_default="from its settings"),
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
        Option(help="A store with the benchmark's index.", show_default="store, if there"),
    ] = None,
    audience: Annotated[
        Literal["desk", "investor"], Option(help="An investor gets a two-page fact sheet.")
    ] = "desk",
    logo: Annotated[Path | None, _investor_option("A picture for the top of the page.")] = None,
    management_fee_pct: Annotated[float, _investor_option("Deduct this much a year.")] = 0,
    performance_fee_pct: Annotated[
        float, _investor_option("Deduct this much of the gains above the high-water mark.")
    ] = 0,
    simulated: Annotated[
        bool, _investor_option("The file is a backtest's. A run always is.", "--simulated")
    ] = False,
    returns: Annotated[Path | None, _file_option("Dates, and returns or net asset values.")] = None,
    column: Annotated[str | None, _file_option("Which column, if it has several.")] = None,
    unit: Annotated[_Unit, _file_option("What it holds, if that is unclear or suspect.")] = None,
    benchmark_column: Annotated[str | None, _file_option("As --column.")] = None,
    benchmark_unit: Annotated[_Unit, _file_option("As --unit.")] = None,
    benchmark_yield_pct: Annotated[
        float | None, _file_option("Yearly dividends to add to it; 0 if it has them.", "unknown")
    ] = None,
    rate_pct: Annotated[float | None, _file_option("The yearly risk-free rate.", "0")] = None,
    periods: Annotated[int | None, _file_option("Returns a year.", "from the dates")] = None,
) -> None:
    """Write the tearsheet of a run, of several side by side, or of any file of returns."""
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
        raise BadParameter("Name run folders, or else a file with --returns.")
    if runs and any(option is not None for option in for_files):
        raise BadParameter("A run brings its own returns and rates. Drop the options for files.")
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
        Path | None, Option(help="Where to write it.", show_default="runs/CONFIG-sweep")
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

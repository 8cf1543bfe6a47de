"""`basisline reproduce`: a paper's tables, beside the published figures."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option, Typer

from .options import CacheFolder, Jobs, Json, Lang, StoreFolder
from .terminal import print_json, print_report, progress_bars

app = Typer()


@app.command()
def reproduce(
    paper: Annotated[
        Literal["sf-transformer", "combination"], Argument(help="The model whose paper to repeat.")
    ],
    store: StoreFolder = Path("store"),
    out: Annotated[
        Path | None, Option(help="The folder for the results.", show_default="runs/reproduce-PAPER")
    ] = None,
    seeds: Annotated[
        int, Option(min=1, max=100, help="The number of random starts to train each network from.")
    ] = 3,
    jobs: Jobs = None,
    cache: CacheFolder = None,
    lang: Lang = None,
    as_json: Json = False,
) -> None:
    """Repeat the experiments of a model's research paper, and compare with its figures."""
    from ..data import Store
    from ..engine.reproductions.combination import reproduce_combination
    from ..engine.reproductions.sf import reproduce_sf
    from ..reports.pages.reproduce_combination import combination_reproduction
    from ..reports.pages.reproduce_sf import sf_reproduction

    market, folder = Store(store).market(), out or Path("runs", f"reproduce-{paper}")
    language = lang or "en"
    with progress_bars(language) as progress:
        if paper == "combination":
            results = reproduce_combination(market, seeds, jobs, cache, progress)
            report = combination_reproduction(results, language).save(folder)
        else:
            results = reproduce_sf(market, seeds, jobs, progress)
            report = sf_reproduction(results, language).save(folder)
    if as_json:
        tables = {name: folder / f"{name}.csv" for name in report.findings}
        print_json({"findings": report.page.verdicts, "tables": tables})
    else:
        print_report(report, folder, as_json)

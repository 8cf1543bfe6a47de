"""The commands that report on finished runs."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from .options import Json
from .terminal import print_report

app = Typer()


@app.command()
def report(
    folder: Annotated[Path, Argument(metavar="RUN", help="A run folder.")],
    out: Annotated[Path | None, Option(help="Where to write it.", show_default="RUN")] = None,
    as_json: Json = False,
) -> None:
    """Write the tearsheet of a finished run."""
    from ..reports import tearsheet

    print_report(tearsheet(folder, out or folder), out or folder, as_json)

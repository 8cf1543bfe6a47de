"""`basisline init`."""

from importlib import resources
from importlib.resources.abc import Traversable
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from .terminal import say

app = Typer()

_EXAMPLES = "examples"


@app.command()
def init(
    name: Annotated[
        str, Argument(help="A bundled config, such as if-hedge, or the word examples.")
    ],
    out: Annotated[
        Path | None, Option(help="The new file or folder.", show_default="NAME.toml")
    ] = None,
) -> None:
    """Copy a bundled config for you to edit, or the manual's example files."""
    from ..data import InputError
    from ..data.files import write_together
    from ..engine import bundled_text

    if name == _EXAMPLES:
        path, advice = out or Path(name), "Begin with tutorial.ipynb or quick_start.py."
        entries = resources.files("basisline.examples").iterdir()
        files = {path / one.name: one.read_bytes() for one in entries if _is_example(one)}
    else:
        path = out or Path(f"{name}.toml")
        files, advice = {path: bundled_text(name).encode()}, f"Run it with: basisline run {path}"
    if path.exists():
        raise InputError(f"'{path}' already exists. Name another with --out.")
    write_together(files)
    say(f"Wrote {path}. {advice}")


def _is_example(entry: Traversable) -> bool:
    return entry.is_file() and entry.name[0] not in "._"

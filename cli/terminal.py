"""Progress bars and summaries."""

import json
import os
import re
import sys
import textwrap
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, redirect_stdout
from contextvars import ContextVar
from itertools import accumulate
from math import ceil, inf
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO, cast

from rich import box, progress
from rich.cells import cell_len, chop_cells
from rich.console import Console
from rich.table import Column, Table

if TYPE_CHECKING:
    from ..data.table_formats import TextTable
    from ..engine import Progress
    from ..reports import Report
    from ..reports.rendering.page import Block

Line = tuple[str, str | None]
"""A text and its style."""

MAX_LINES = 30
_ANY_WIDTH, _HEADING_WIDTH = 10_000, 8
_JSON_STRING = re.compile(r'"(?:[^"\\]|\\.)*"')
_json_output: ContextVar[TextIO | None] = ContextVar("json_output", default=None)


def console(stderr: bool = False) -> Console:
    """Users' text is printed as it is, never read as markup."""
    return Console(stderr=stderr, markup=False, highlight=False, emoji=False)


def say(text: str = "", style: str | None = None, stderr: bool = False) -> None:
    from ..wording import for_shell

    console(stderr).print(for_shell(text), style=style, soft_wrap=True)


@contextmanager
def output_kept_for_json() -> Iterator[None]:
    """All else that is printed, by a user's class or a library, goes to standard error."""
    kept = sys.stdout
    if kept is sys.__stdout__:
        # Workers and C code write to the descriptor, and may do so as late as the exit.
        kept.flush()
        kept = os.fdopen(os.dup(kept.fileno()), "w")
        os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    token = _json_output.set(kept)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        _json_output.reset(token)


def print_json(result: Any) -> None:
    """Tables become lists of rows. Days, paths and messages become their text."""
    from pandas import DataFrame

    from ..data.table_formats import PRICE_DECIMALS, as_json
    from ..wording import for_shell

    def simple(value: object) -> Any:
        is_table = isinstance(value, DataFrame)
        return as_json(value, decimals=PRICE_DECIMALS) if is_table else str(value)

    def advice(string: re.Match[str]) -> str:
        return json.dumps(for_shell(json.loads(string[0]))) if "`" in string[0] else string[0]

    text = _JSON_STRING.sub(advice, json.dumps(result, indent=2, default=simple))
    print(text, file=_json_output.get(), flush=True)


@contextmanager
def progress_bars(language: str = "en") -> Iterator["Progress"]:
    """A bar for each step, with the time remaining, on standard error."""
    bars = progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeRemainingColumn(elapsed_when_finished=True),
        console=console(stderr=True),
        speed_estimate_period=600,
        transient=sys.stderr.isatty(),
        # Otherwise, what a strategy prints would never reach a file.
        redirect_stdout=sys.stdout.isatty(),
    )
    tasks: dict[str, progress.TaskID] = {}

    def update(step: str, done: int, total: int) -> None:
        if step not in tasks:
            bars.start()
            tasks[step] = bars.add_task(_step_label(step, language), total=total)
        bars.update(tasks[step], completed=done)

    try:
        yield update
    finally:
        if tasks:
            bars.stop()


def _step_label(step: str, language: str) -> str:
    if language == "en":
        return step
    from ..reports.rendering.words import Words

    return Words(language).step(step)


def print_list(caption: str, lines: Iterable[object]) -> None:
    say(f"\n{caption}", "bold")
    say("\n".join(f"- {line}" for line in lines) or "None.")


def _in_two(heading: str) -> str:
    """An English heading breaks at its first space, unless it has a line break of its own."""
    return heading.replace(" ", "\n", 1) if heading.isascii() and "\n" not in heading else heading


def _wrapped(heading: str) -> str:
    """A page's headings are longer. A Chinese one breaks anywhere."""
    if heading.isascii():
        return textwrap.fill(
            heading, _HEADING_WIDTH, break_long_words=False, break_on_hyphens=False
        )
    return "\n".join(chop_cells(heading, _HEADING_WIDTH))


def print_table(caption: str, text: "TextTable") -> None:
    say(f"\n{caption}", "bold")
    _wide_console().print(_table(text, _in_two) if text else "None.")


def _table(text: "TextTable", broken: Callable[[str], str]) -> Table:
    columns = [
        Column(broken(heading), justify="right" if numeric else "left")
        for heading, numeric in zip(text.headings, text.numeric, strict=True)
    ]
    table = Table(
        *columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True
    )
    for row in text.rows:
        table.add_row(*row)
    return table


def _wide_console() -> Console:
    """To fit a narrow screen, rich would cut digits off."""
    screen = console()
    screen.width = _ANY_WIDTH
    return screen


def print_report(report: "Report", folder: Path, as_json: bool) -> None:
    """A run's or a file's takes `MAX_LINES` at most: its tables and notes are cut to fit."""
    if as_json:
        print_json(report.metrics)
        return
    page, say_in = report.page, report.page.words
    lines: list[Line] = [("", None), (page.title, "bold"), (page.subtitle, "dim")]
    lines += [(warning, "yellow") for warning in page.warnings]
    lines += [(line, None) for line in page.description[:1]]
    for answer in page.answers:
        asked = say_in("answered", question=answer.question, headline=answer.headline)
        lines.append((asked, "bold yellow" if answer.outcome == "alarm" else "bold"))
        lines += [(f"  {line}", None) for line in answer.lines]
    saved = say_in("saved", path=folder / report.FILE)
    room = MAX_LINES - _height(saved, *(text for text, _ in lines)) if page.figures else inf
    for text, style in lines:
        say(text, style)
    blocks = [(block, _block_lines(block)) for block in page.brief if block]
    rest = [line for _, drawn in blocks for line in drawn]
    shown = rest if _height(*(text for text, _ in rest)) <= room else _fitted(rest, room - 1)
    for text, style in shown:
        say(text, style)
    if left_out := sum(bool(text) for text, _ in rest[len(shown) :]):
        say(say_in("more_in_report", count=left_out), "dim")
    say(saved)


def _fitted(lines: list[Line], room: float) -> list[Line]:
    """As many of the first as take no more than `room` rows."""
    heights = accumulate(_height(text) for text, _ in lines)
    return [line for line, height in zip(lines, heights, strict=True) if height <= room]


def _height(*lines: str) -> int:
    """The rows of the screen that these take."""
    return sum(max(ceil(cell_len(line) / console().width), 1) for line in lines)


def _block_lines(block: "Block") -> list[Line]:
    from ..data.table_formats import TextTable

    lines = [("", None), (block.title, "bold")] if block.title else []
    if isinstance(block.content, TextTable):
        screen = _wide_console()
        drawn = screen.render_lines(_table(block.content, _wrapped), pad=False)
        rows = ["".join(piece.text for piece in line).rstrip() for line in drawn]
        return [*(lines or [("", None)]), *((row, None) for row in rows)]
    return [*lines, *((f"- {line}", None) for line in cast(list, block.content))]

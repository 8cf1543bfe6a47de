"""Writes the files of the orders that stand: the sheet, each terminal's tables and the brief."""

import datetime as dt
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from ...data import LANGUAGES, InputError, Market, Message
from ...data.table_formats import as_csv
from .account import PaperAccount
from .estimates import estimate_warnings
from .handout.brief import Evening, evening_of
from .handout.brief_page import brief_page
from .handout.files import Files
from .handout.order_text import lack_text
from .handout.sheet import StandingOrders, standing_orders
from .handout.terminal import Terminal
from .scores import journal_drift

__all__ = ["StandingOrders", "issue_orders", "issue_stale_brief", "standing_orders"]


def issue_orders(
    paper: PaperAccount, folder: Path, warnings: Sequence[Message] | None = None
) -> StandingOrders | None:
    """Leaves alone a file that is there and right. A step gives its own `warnings`."""
    if not (sheet := standing_orders(paper.journal, folder)):
        return None
    if warnings is None:
        warnings = journal_drift(paper.journal, paper.experiment.config)
        warnings += estimate_warnings(paper.experiment, paper.seen) if paper.seen else ()
    files, orders, day = Files(sheet.entry), folder / "orders", sheet.session
    path = files.write(orders / f"{day}.csv", as_csv(sheet.orders))
    tables = _write_tables(paper, folder, sheet, files)
    files.remove_others(orders, f"{day}.list-", f"{day}.terminal")
    evening = evening_of(paper, sheet, [*files.warnings, *sheet.warnings, *warnings])
    brief = _write_briefs(paper, folder, evening, files)
    told = [*sheet.warnings, *files.warnings]
    return replace(sheet, path=path, tables=tables, brief=brief, warnings=told)


def issue_stale_brief(
    paper: PaperAccount,
    folder: Path,
    market: Market,
    day: np.datetime64,
    missing: list[Message],
    told: list[Message],
) -> None:
    """Says that the session after `day` has no orders, and why."""
    lacks = [lack_text(what) for what in missing]
    days = day.astype(dt.date), market.calendar.shift(day, 1).item()
    _write_briefs(
        paper, folder, Evening(paper.experiment.config.title, *days, lacks + told), Files(0)
    )


def _write_tables(
    paper: PaperAccount, folder: Path, sheet: StandingOrders, files: Files
) -> list[Path]:
    """A faulty description costs the user its tables, and not the evening's orders."""
    rows, language = sheet.rows(), paper.experiment.config.report.language
    paths, strategies, taken = [], set(), set()
    for source in sorted(folder.glob("terminal*.toml")):
        try:
            terminal = Terminal.read(source)
            strategy = paper.strategy(terminal.strategy)
            own = [row for row in rows if row["strategy"] == strategy and terminal.takes(row)]
            tables = terminal.tables(own, language)
        except (InputError, OSError) as error:
            cause = Message.of("sheet.no_terminal_table", name=source.name, cause=str(error))
            files.warnings.append(cause)
            continue
        strategies.add(strategy)
        taken |= {row["order_id"] for row in own}
        for time, content in tables.items():
            name = f"{sheet.session}.{source.stem}-{time}.{terminal.extension}"
            paths.append(files.write(folder / "orders" / name, content))
    ids = [row["order_id"] for row in rows if row["strategy"] in strategies]
    if left := [one for one in ids if one not in taken]:
        files.warnings.append(Message.of("sheet.by_hand", ids=left))
    return paths


def _write_briefs(paper: PaperAccount, folder: Path, evening: Evening, files: Files) -> Path:
    """In every language. Returns the one in the account's."""
    briefs = folder / "briefs"
    paths = {
        one: files.write(briefs / f"{evening.session}.{one}.html", brief_page(evening, one))
        for one in LANGUAGES
    }
    files.remove_others(briefs, *(f"{evening.session}.{one}.list-" for one in paths))
    return paths[paper.experiment.config.report.language]

"""Ends each command: hands out the evening's list, and commits the journal with its files."""

from dataclasses import replace
from pathlib import Path

from ...data import Calendar, InputError
from ...data.table_formats import as_csv
from ...wording import LANGUAGES, Message
from . import last_step
from .account import PaperAccount, open_account
from .briefs.brief import brief_pages
from .briefs.files import file_warnings, in_place, remove_stale, staged
from .briefs.sheet import StandingOrders, is_given, record_list
from .briefs.terminal_tables import Terminal
from .evening import Evening, evening_of, reconciliation_breaks
from .finality import is_final, is_missed

__all__ = ["StandingOrders", "commit_evening", "paper_evening", "standing_evening"]

Contents = dict[Path, bytes]


def commit_evening(
    paper: PaperAccount, may_give: bool = False, calendar: Calendar | None = None
) -> Evening | None:
    """Commits the command's rows and writes the evening's files: all of it, or nothing.

    A sheet that is not final is brought up to date, or withdrawn while there is a break. Only
    a step `may_give` one where none stands. Before the first booked day it needs a `calendar`, and
    without one there is no evening.
    """
    journal, day, breaks = paper.journal, paper.booked_through, reconciliation_breaks(paper)
    if not (calendar := calendar or (paper.seen and paper.seen.calendar)):
        journal.commit()
        return None
    if is_given(journal, day):
        if not is_final(paper):
            record_list(journal, day, is_withdrawn=bool(breaks))
    elif may_give and not (breaks or is_missed(paper)):
        record_list(journal, day, is_withdrawn=False)
    evening, contents = _with_tables(paper, evening_of(paper, calendar, breaks))
    contents |= _briefs(paper, evening)
    entry, state = evening.sheet.entry if evening.sheet else 0, paper.last_step.content(day)
    with staged(contents | {paper.folder / last_step.FILE: state}, entry):
        journal.commit()
    remove_stale(paper.folder, evening.session, contents, entry)
    found = _as_on_disk(paper, evening, contents)
    if found.sheet and evening.sheet and found.sheet.warnings != evening.sheet.warnings:
        with staged(_briefs(paper, found), entry):
            pass
    return found


def standing_evening(paper: PaperAccount) -> Evening | None:
    """As the last command left it. None before the first booked day."""
    if not paper.seen:
        return None
    evening = evening_of(paper, paper.seen.calendar, reconciliation_breaks(paper))
    evening, contents = _with_tables(paper, evening)
    briefs = (_brief_path(paper, evening, language) for language in LANGUAGES)
    return _as_on_disk(paper, evening, contents | dict.fromkeys(briefs, b""))


def paper_evening(account: str | Path) -> Evening | None:
    with open_account(account, "status") as paper:
        return standing_evening(paper)


def _with_tables(paper: PaperAccount, evening: Evening) -> tuple[Evening, Contents]:
    """The sheet's files. A faulty description costs a terminal its tables, and nothing else."""
    if not (sheet := evening.sheet):
        return evening, {}
    rows, language = sheet.rows(), paper.experiment.config.report.language
    tables, warnings, strategies, taken = {}, [*sheet.warnings], set(), set()
    for source in sorted(paper.folder.glob("terminal*.toml")):
        try:
            terminal = Terminal.read(source)
            strategy = paper.strategy(terminal.strategy)
            accepted = [row for row in rows if row["strategy"] == strategy and terminal.takes(row)]
            by_time = terminal.tables(accepted, language)
        except (InputError, OSError) as error:
            warnings.append(
                Message.of("sheet.no_terminal_table", name=source.name, cause=str(error))
            )
            continue
        strategies.add(strategy)
        taken |= {row["order_id"] for row in accepted}
        for time, content in by_time.items():
            tables[sheet.path.with_suffix(f".{source.stem}-{time}.{terminal.extension}")] = content
    ids = [row["order_id"] for row in rows if row["strategy"] in strategies]
    if left := [order_id for order_id in ids if order_id not in taken]:
        warnings.append(Message.of("sheet.by_hand", ids=left))
    contents = {sheet.path: as_csv(sheet.orders), **tables}
    if sheet.changes:
        contents[sheet.path.with_suffix(".changes.csv")] = as_csv(sheet.change_table())
    return replace(evening, sheet=replace(sheet, tables=[*tables], warnings=warnings)), contents


def _as_on_disk(paper: PaperAccount, evening: Evening, contents: Contents) -> Evening:
    """With the names that its files have, and those that another program has kept from changing."""
    if not (sheet := evening.sheet):
        return evening
    brief = _brief_path(paper, evening, paper.experiment.config.report.language)
    path, brief, *tables = (
        in_place(file, sheet.entry) for file in (sheet.path, brief, *sheet.tables)
    )
    warnings = sheet.warnings + file_warnings(paper.folder, sheet.session, contents, sheet.entry)
    sheet = replace(
        sheet, path=path, tables=tables, brief=brief if brief.is_file() else None, warnings=warnings
    )
    return replace(evening, sheet=sheet)


def _briefs(paper: PaperAccount, evening: Evening) -> Contents:
    pages = brief_pages(paper, evening)
    return {_brief_path(paper, evening, language): page for language, page in pages.items()}


def _brief_path(paper: PaperAccount, evening: Evening, language: str) -> Path:
    return paper.folder / "briefs" / f"{evening.session}.{language}.html"

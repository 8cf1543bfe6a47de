"""Downloads what a store lacks from one supplier: the newest days first, known holes last."""

from collections.abc import Callable, Container, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache

import numpy as np
import pandas as pd

from ...wording import Message
from ..errors import InputError
from ..importing.importer import ImportResult, add_parsed
from ..importing.merging import OnConflict
from ..importing.parsed_sheet import ParsedSheet
from ..store import Store
from ..tables import TABLES
from ..text import some
from .downloads import Blocked, Downloader, DownloadError
from .gap_log import Gaps
from .supplier import Outcome, Supplier, Tables

Progress = Callable[[str, int, int], None]

_READINGS_A_SAVE, _DAYS_LISTED = 240, 3
_SYMBOLS_A_SAVE = 50
_FAILURES_IN_A_ROW, _HOLES_IN_A_ROW = 10, 3
_NO_DAYS = np.array([], "datetime64[D]")


def tables_of(store: Store | None) -> Tables:
    """Each series is read once. With no store, they are empty."""

    @cache
    def table(name: str, series: str) -> pd.DataFrame:
        return store.table(name, [series]) if store and store.exists() else TABLES[name].empty()

    return table


@dataclass
class _Round:
    """One pass over some days."""

    answered: np.ndarray
    failed: np.ndarray
    reason: Message | None = None
    """Of the first failure."""
    blocked: bool = False
    """Whether a site has blocked this client, so that the failures say nothing about the days."""


@dataclass
class Collection:
    """One fetch. It collects what was `saved`, `notes` on permanent gaps, and the `faults`."""

    store: Store
    sessions: np.ndarray
    downloader: Downloader
    progress: Progress
    on_conflict: OnConflict
    again: bool
    """Whether to ask also for what the store holds."""
    unsettled_from: np.datetime64
    """A source may yet complete what it gives for this day and later ones."""
    saved: list[ImportResult] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    faults: list[Message] = field(default_factory=list)

    def take(self, supplier: Supplier) -> None:
        name, gaps = supplier.name, Gaps(self.store.folder, supplier.name)
        new, holes = self._plan(supplier, gaps)
        done, total = 0, len(new) + len(holes)

        def advance(count: int) -> None:
            nonlocal done
            self.progress(name, done := done + count, total)

        first = self._ask(supplier.read(new, self.downloader), _FAILURES_IN_A_ROW, advance)
        if len(first.failed):
            days = _named(first.failed)
            self.faults.append(
                Message.of("fetching.failed", name=name, days=days, why=first.reason)
            )
        if untried := len(new) - len(first.answered) - len(first.failed):
            self.faults.append(Message.of("fetching.gave_up", name=name, count=untried))
        # A site that has just given nothing would only be waited for again.
        is_down = len(first.failed) and not len(first.answered)
        retries = supplier.read(_NO_DAYS if is_down else holes, self.downloader.once())
        second = self._ask(retries, _HOLES_IN_A_ROW, advance)
        if second.blocked:
            days = _named(second.failed)
            self.faults.append(
                Message.of("fetching.failed", name=name, days=days, why=second.reason)
            )
        elif len(still := np.setdiff1d(holes, second.answered)):
            self.notes.append(
                f"{name}: still nothing for {some([*still])}, which an earlier fetch failed to get"
            )
        answered = np.union1d(first.answered, second.answered)
        if self.store.exists():
            failed = [done_round.failed for done_round in (first, second) if not done_round.blocked]
            gaps.count(np.concatenate([_NO_DAYS, *failed]), answered)
            self._note_gaps(supplier, gaps, answered[answered < self.unsettled_from])

    def take_each(
        self,
        symbols: Sequence[str],
        read: Callable[[str], list[ParsedSheet]],
        former: Container[str],
    ) -> None:
        """For series that come whole, one by one. A `former` member may be delisted and gone."""
        batch, in_a_row = list[ParsedSheet](), 0
        try:
            for done, symbol in enumerate(symbols, start=1):
                try:
                    batch += read(symbol)
                    in_a_row = 0
                except InputError as error:
                    why = error.reason if isinstance(error, DownloadError) else str(error)
                    fault = Message.of("names.about", subject=symbol, text=why)
                    if symbol in former:
                        self.notes.append(str(fault))
                    else:
                        self.faults.append(fault)
                    in_a_row += 1
                self.progress("symbols", done, len(symbols))
                if in_a_row == _FAILURES_IN_A_ROW and done < len(symbols):
                    self.faults.append(Message.of("fetching.untried", count=len(symbols) - done))
                    break
                if len(batch) >= _SYMBOLS_A_SAVE:
                    self._save(batch)
        finally:
            self._save(batch)

    def _plan(self, supplier: Supplier, gaps: Gaps) -> tuple[np.ndarray, np.ndarray]:
        """The days to request with retries, and the holes: days that failed while later ones came.

        The holes that were tried least come first, so that each has its turn.
        """
        due = supplier.missing_days(self.sessions, tables_of(None))
        if self.again:
            return due[::-1], _NO_DAYS
        missing = np.setdiff1d(supplier.missing_days(due, tables_of(self.store)), gaps.at_source())[
            ::-1
        ]
        held, failures = np.setdiff1d(due, missing), gaps.failures(missing)
        is_hole = (failures > 0) & (held.searchsorted(missing) < len(held))
        return missing[~is_hole], missing[is_hole][failures[is_hole].argsort(kind="stable")]

    def _ask(
        self, outcomes: Iterator[Outcome], most_failures: int, advance: Callable[[int], None]
    ) -> _Round:
        """Stops at that many failures in a row. What came is saved, even on an interrupt."""
        done, batch, in_a_row = _Round(_NO_DAYS, _NO_DAYS), list[ParsedSheet](), 0
        try:
            for days, answer in outcomes:
                if isinstance(answer, DownloadError):
                    done.failed = np.append(done.failed, days)
                    done.reason, in_a_row = done.reason or answer.reason, in_a_row + 1
                    done.blocked |= isinstance(answer, Blocked)
                else:
                    done.answered, in_a_row = np.append(done.answered, days), 0
                    batch += answer
                advance(len(days))
                if in_a_row == most_failures:
                    break
                if len(batch) >= _READINGS_A_SAVE:
                    self._save(batch)
        finally:
            self._save(batch)
        return done

    def _save(self, batch: list[ParsedSheet]) -> None:
        parsed_sheets = batch.copy()
        batch.clear()
        if parsed_sheets:
            self.saved.append(add_parsed(parsed_sheets, self.store, self.on_conflict))

    def _note_gaps(self, supplier: Supplier, gaps: Gaps, answered: np.ndarray) -> None:
        if len(answered) and len(absent := supplier.missing_days(answered, tables_of(self.store))):
            gaps.add_at_source(absent)
            self.notes.append(
                f"{supplier.name}: the source itself lacks rows on {some([*absent])}, and is not "
                "asked again"
            )


def _named(days: np.ndarray) -> Message | list[np.datetime64]:
    first, last = days.min(), days.max()
    span = Message.of("names.days", count=len(days), first=first, last=last)
    return span if len(days) > _DAYS_LISTED else sorted(days)

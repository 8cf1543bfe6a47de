"""One evening of a paper account: the backtest, a day longer."""

import datetime as dt
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ...data import Calendar, InputError, Market, Store
from ...data.exchange.calendar import Day, load_calendar, to_day
from ...wording import Message
from ..forecasting.walk_forward import Progress, no_progress
from ..inputs.needs import sources_read
from ..inputs.opening import Data
from ..inputs.validation import check_market
from .account import PaperAccount, latest_market, open_account
from .booking.days import book
from .briefs.sheet import is_given
from .completeness import Completeness
from .estimates import arrival_notes, with_estimates
from .evening import Evening, reconcilers_of
from .fetching import fetch_for
from .journal.corrections import corrections, late_values, revision_notices, with_late
from .journal.notices import record_notices
from .last_step import LastStep
from .orders import StandingOrders, commit_evening
from .statements.reconciling import Reconciler
from .webhook.address import Webhook
from .webhook.messenger import Messenger


@dataclass(frozen=True)
class Step:
    """What a step did. Either there is a `sheet`, or `missing` says why not.

    Examples
    --------
    >>> paper_step("practice", until="2023-11-15").booked
    [datetime.date(2023, 11, 15)]
    """

    due: dt.date
    """The session that it was to book through."""
    booked: list[dt.date]
    """The sessions that this step recorded."""
    notices: list[Message]
    """Revisions, upgrades and the differences that they make, each reported once."""
    evening: Evening | None
    """Where the account now stands. None while it has not started."""

    @property
    def sheet(self) -> StandingOrders | None:
        """The current order sheet."""
        return self.evening.orders if self.evening and not self.missing else None

    @property
    def missing(self) -> list[Message]:
        """Why there are no orders, such as missing data or a mismatch with the broker."""
        return self.evening.missing if self.evening else []

    @property
    def warnings(self) -> list[Message]:
        """Every current warning, as in `paper_status`."""
        return self.evening.warnings if self.evening else []


def paper_step(
    account: str | Path,
    until: Day | None = None,
    store: Data = None,
    *,
    fetch: bool = False,
    mirror: str | None = None,
    cffex_url: str | None = None,
    accept_gaps: bool = False,
    webhook: str | None = None,
    webhook_kind: str | None = None,
    webhook_secret: str | None = None,
    webhook_keyword: str | None = None,
    jobs: int | None = None,
    cache: str | Path | None = None,
    progress: Progress = no_progress,
) -> Step:
    """Book each session that has closed, and write the next one's orders.

    Parameters
    ----------
    account
        The account's folder.
    until
        The last day to book. By default, the last close.
    store
        A store's folder or a market, in place of the account's own.
    fetch, mirror, cffex_url
        Whether to download the new days first, and from where.
    accept_gaps
        Book the last day although its data is incomplete or its statement is missing.
    webhook, webhook_kind, webhook_secret, webhook_keyword
        Where to send the evening's message. See docs/reference/webhooks.md.
    jobs, cache, progress
        As for `run`.

    Returns
    -------
    Step
        Its `sheet` has the orders, or else `missing` says why there are none.

    Raises
    ------
    ImpossibleDataError
        For a figure that cannot be true. Nothing is then booked.

    Examples
    --------
    >>> step = paper_step("practice", until="2023-11-15")
    >>> str(step.sheet.session), step.missing
    ('2023-11-16', [])
    """
    if (mirror or cffex_url) and not fetch:
        raise InputError("A mirror is given, and nothing is downloaded. Add `fetch=True`.")
    hook = Webhook.parse(webhook, webhook_kind, webhook_secret, webhook_keyword)
    messenger = Messenger(hook, str(account))
    with messenger.reporting_failure(), open_account(account, "step") as paper:
        messenger.language = paper.experiment.config.report.language
        source, warnings = paper.store if store is None else store, []
        with _briefing_on_failure(paper, source, until, messenger):
            if fetch:
                mirrors = {"mirror": mirror, "cffex_url": cffex_url}
                coming = replace(paper, experiment=paper.coming)
                warnings = fetch_for(coming, source, until, accept_gaps, progress, mirrors)
            fresh = latest_market(paper.coming, source)
            due = _due(paper, fresh.calendar, until)
            check_market(paper.coming, fresh.as_of(max(to_day(due), fresh.days[0])))
            if due < paper.start and not paper.seen:
                return Step(due, [], [], None)
            if fresh.calendar.is_provisional(fresh.calendar.shift(to_day(due), 1)):
                warnings.append(Message.of("paper.may_be_holiday", caveat=fresh.calendar.caveat))
            found = LastStep(max(due, paper.booked_through), [], warnings)
            paper, days, notices = _advance(paper, fresh, found, accept_gaps, cache, jobs, progress)
            notices = record_notices(paper.journal, notices)
            evening = commit_evening(paper, paper.due == paper.booked_through, fresh.calendar)
        assert evening is not None
        messenger.post(paper.journal, evening, notices)
        return Step(due, days, notices, evening)


def _advance(
    paper: PaperAccount,
    fresh: Market,
    found: LastStep,
    accept_gaps: bool,
    cache: str | Path | None,
    jobs: int | None,
    progress: Progress,
) -> tuple[PaperAccount, list[dt.date], list[Message]]:
    """Books what can be. Returns the account as it then is, the new days, and the notices."""
    late, seen, notices, warnings = {}, paper.seen, [], [*found.warnings]
    if seen:
        seen = with_late(seen, late := late_values(seen, fresh))
        notices += revision_notices(
            seen, corrections(seen, fresh, sources_read(paper.coming, fresh))
        )
    last = min(found.due, paper.coming.config.end or dt.date.max)
    last = fresh.calendar.between(fresh.calendar.sessions[0], last)[-1]
    fresh = with_estimates(paper.coming, fresh, seen, last)
    coming = replace(paper, experiment=paper.coming, seen=seen)
    days, missing = _bookable(coming, fresh, last, accept_gaps)
    is_booking = len(days) or (late and found.due == paper.booked_through)
    if found.due == paper.last_step.due:
        warnings += (one for one in paper.last_step.warnings if one.code == "paper.value_came")
    if is_booking and paper.seen:
        warnings += arrival_notes(paper.seen, late)
    paper = replace(paper, last_step=LastStep(found.due, missing, warnings))
    if is_booking:
        paper = replace(paper, experiment=paper.coming) if len(days) else paper
        through = days[-1] if len(days) else max(part.dates[-1] for part in late.values())
        booked = book(paper, fresh.as_of(through), late, cache, jobs, progress)
        paper, notices = replace(paper, seen=booked.market), notices + booked.notices
    if accept_gaps and any([*one.gaps(paper.due)] for one in reconcilers_of(paper).values()):
        paper.journal.add("acceptances", through=paper.booked_through)
    return paper, days.tolist(), notices


@contextmanager
def _briefing_on_failure(
    paper: PaperAccount, source: Data, until: Day | None, messenger: Messenger
) -> Iterator[None]:
    """A step that fails books nothing, and the evening's brief says why there are no orders."""
    try:
        yield
    except Exception as error:
        paper.journal.roll_back()
        # The first error is the one to report.
        with suppress(InputError, OSError):
            known = paper.seen or source
            folder = known if isinstance(known, str | Path) else paper.store
            if isinstance(known, Market):
                calendar = known.calendar
            elif folder:
                calendar = Store(folder).calendar_settings().build()
            else:
                calendar = load_calendar(paper.experiment.config.spec.reference)
            due = max(_due(paper, calendar, until), paper.booked_through)
            if due >= paper.start and not is_given(paper.journal, due):
                failed = LastStep(due, [Message.of("paper.failed", error=str(error))])
                evening = commit_evening(replace(paper, last_step=failed), calendar=calendar)
                messenger.notes = (
                    [warning for warning in evening.warnings if warning not in failed.missing]
                    if evening
                    else []
                )
        raise


def _due(paper: PaperAccount, calendar: Calendar, until: Day | None) -> dt.date:
    """The last session that has closed."""
    config, sessions = paper.experiment.config, calendar.sessions
    closed = paper.journal.clock.last_closed_day()
    limits = (until, config.synthetic and config.synthetic.end, closed)
    last = min(to_day(day) for day in limits if day is not None)
    if last < sessions[0]:
        raise InputError(f"There is no session on or before {last}. Take a later `until=`.")
    return sessions[sessions <= last][-1].item()


def _bookable(
    paper: PaperAccount, fresh: Market, due: np.datetime64, accept_gaps: bool
) -> tuple[np.ndarray, list[Message]]:
    """The days through the latest complete one, and what the data lacks on `due`."""
    first = paper.seen.today + 1 if paper.seen else to_day(paper.start)
    days = fresh.days[(fresh.days >= first) & (fresh.days <= due)]
    if due < first:
        return days, []
    before = paper.seen or fresh.as_of(max(first - 1, fresh.days[0]))
    completeness = Completeness(paper.experiment, fresh, before)
    if not accept_gaps:
        books = [Reconciler(paper, name, fresh) for name in paper.experiment.strategies]
        while len(days) and (
            any(len(book.unstated(days[-1].item())) for book in books)
            or completeness.missing(days[-1])
        ):
            days = days[:-1]
    return days, [] if due in days else completeness.missing(due)

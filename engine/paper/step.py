"""One evening of a paper account: the backtest, a day longer."""

import datetime as dt
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from ...data import Day, InputError, Market, Message, to_day
from ..forecasting.walk_forward import Progress, no_progress
from ..inputs.gate import check_market
from ..inputs.needs import sources_read
from ..inputs.opening import Data
from .account import AUCTION, PaperAccount, last_closed_day, latest_market, open_account
from .booking.days import book
from .completeness import Completeness
from .downloads import fetch_for
from .estimates import arrival_notes, estimate_warnings, with_estimates
from .journal.corrections import corrections, late_values, told_of, with_late
from .journal.database import now
from .journal.notices import record_notices
from .orders import StandingOrders, issue_orders, issue_stale_brief
from .scores import journal_drift
from .statements.reconciling import statement_warnings
from .webhook.address import Webhook
from .webhook.messenger import Messenger


@dataclass(frozen=True)
class Step:
    """What a step did. Either there is a `sheet`, or `missing` says why not."""

    due: dt.date
    """The session that it was to book through."""
    booked: list[dt.date]
    sheet: StandingOrders | None
    """The orders that stand. None also while the account has not started."""
    missing: list[Message]
    """What the data lacks on the day that was due, or that the config has ended."""
    notices: list[Message]
    """Revisions, upgrades and the differences that they make, each told once."""
    warnings: list[Message]
    """A failed fetch, estimated values, a provisional calendar, and forecasts that drift."""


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
    """Books each session that has closed, through `until`, and writes the next one's orders.

    A day with incomplete data waits until a later one is complete, unless `accept_gaps` is set.
    A figure that cannot be true raises ImpossibleDataError, and nothing is booked.
    """
    if (mirror or cffex_url) and not fetch:
        raise InputError("A mirror is given, and nothing is downloaded. Add --fetch.")
    hook = Webhook.parse(webhook, webhook_kind, webhook_secret, webhook_keyword)
    messenger = Messenger(hook, str(account))
    with messenger.telling_of_failure(), open_account(account, "step") as paper:
        messenger.language = paper.experiment.config.report.language
        source = paper.store if store is None else store
        mirrors = {"mirror": mirror, "cffex_url": cffex_url}
        coming, warnings = replace(paper, experiment=paper.coming), [*paper.settings.warnings]
        if fetch:
            warnings += fetch_for(coming, source, until, accept_gaps, progress, mirrors)
        fresh = latest_market(coming.experiment, source)
        due, end = _due(paper, fresh, until)
        check_market(coming.experiment, fresh.as_of(max(due, fresh.days[0])))
        late, seen, notices = {}, paper.seen, []
        if seen:
            late = late_values(seen, fresh)
            seen = with_late(seen, late)
            read = sources_read(coming.experiment, fresh)
            notices += told_of(seen, corrections(seen, fresh, read))
        fresh = with_estimates(coming.experiment, fresh, seen, min(due, end))
        days, missing = _bookable(replace(coming, seen=seen), fresh, min(due, end), accept_gaps)
        if len(days) or (late and seen and _is_before_next_session(seen, due, until)):
            warnings += arrival_notes(paper.seen, late) if paper.seen else ()
            warnings += [] if len(days) else [Message.of("paper.decided_again")]
            paper = coming if len(days) else paper
            last = days[-1] if len(days) else max(part.dates[-1] for part in late.values())
            booked = book(paper, fresh.as_of(last), late, cache, jobs, progress)
            paper = replace(paper, seen=booked.market)
            notices, warnings = notices + booked.notices, warnings + booked.warnings
        elif paper.seen and not missing:
            warnings += journal_drift(paper.journal, paper.experiment.config)
        if paper.seen:
            warnings += estimate_warnings(paper.experiment, paper.seen)
        if due >= end:
            ended = Message.of("paper.ended", end=paper.experiment.config.end, account=str(account))
            (missing if due > end else warnings).append(ended)
        if len(days):
            warnings += statement_warnings(paper.journal, paper.experiment, fresh, days[0].item())
        if fresh.calendar.is_provisional(fresh.calendar.shift(due, 1)):
            warnings.append(Message.of("paper.may_be_holiday", caveat=fresh.calendar.caveat))
        notices = record_notices(paper.journal, notices)
        paper.journal.commit()

        # All that follows the commit can be done again, so a killed step is made good by the next.
        sheet = None if missing else issue_orders(paper, Path(account), warnings)
        if missing:
            issue_stale_brief(paper, Path(account), fresh, due, missing, notices + warnings)
            messenger.post_stale(due.astype(dt.date), missing, notices + warnings)
        elif sheet and messenger.owes(paper.journal, sheet):
            messenger.post_orders(paper.journal, sheet, warnings)
        return Step(due.astype(dt.date), days.tolist(), sheet, missing, notices, warnings)


def _due(paper: PaperAccount, market: Market, until: Day | None) -> tuple[Any, Any]:
    """The last session that has closed, and the last that the config's `end` allows."""
    config, sessions = paper.experiment.config, market.calendar.sessions
    limits = (until, config.synthetic and config.synthetic.end, last_closed_day())
    last = min(to_day(day) for day in limits if day is not None)
    if last < sessions[0]:
        raise InputError(f"There is no session on or before {last}. Take a later --until.")
    due, end = sessions[sessions <= last][-1], to_day(config.end or dt.date.max)
    return due, sessions[sessions <= end][-1] if end < sessions[-1] else end


def _is_before_next_session(seen: Market, due: np.datetime64, until: Day | None) -> bool:
    """Once that session has begun, its orders may have traded, and no step replaces them."""
    is_early = np.datetime64(now().replace(tzinfo=None)) < seen.tomorrow + AUCTION
    return bool(due <= seen.today and (until is not None or is_early))


def _bookable(
    paper: PaperAccount, fresh: Market, due: np.datetime64, accept_gaps: bool
) -> tuple[np.ndarray, list[Message]]:
    """The days through the latest complete one, and what `due` lacks if it is not among them."""
    first = paper.seen.today + 1 if paper.seen else to_day(paper.start)
    days = fresh.days[(fresh.days >= first) & (fresh.days <= due)]
    if due < first:
        return days, []
    before = paper.seen or fresh.as_of(max(first - 1, fresh.days[0]))
    completeness = Completeness(paper.experiment, fresh, before)
    while not accept_gaps and len(days) and completeness.missing(days[-1]):
        days = days[:-1]
    return days, [] if due in days else completeness.missing(due)

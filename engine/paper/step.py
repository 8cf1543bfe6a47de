"""One evening of a paper account: the backtest, a day longer."""

import datetime as dt
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ...data import Day, InputError, Market, Message, to_day
from ..cache import hash_of, open_cache
from ..code.versions import version_of
from ..forecasting.forecast_table import tabulate
from ..forecasting.walk_forward import Progress, model_version, no_progress
from ..inputs.gate import check_market
from ..inputs.needs import sources_read
from ..inputs.notes import data_notes, data_warnings
from ..inputs.opening import Data
from ..setup.experiment import Experiment
from ..trading.backtest import backtest
from .account import PaperAccount, last_closed_day, latest_market, open_account
from .completeness import Completeness
from .downloads import fetch_for
from .journal.books import book_days
from .journal.forecasts import journal_forecasts, record_forecasts, walk_on
from .journal.market import first_seen, record_market, record_series, revisions
from .journal.notices import record_notices, record_step
from .orders import StandingOrders, issue_orders, issue_stale_brief
from .scores import drift_warnings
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
    """What the data lacks on the day that was due."""
    notices: list[Message]
    """Revisions, upgrades and the differences that they make, each told once."""
    warnings: list[Message]
    """A failed fetch, a provisional calendar, and forecasts that have drifted."""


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
        warnings = fetch_for(paper, source, until, accept_gaps, progress, mirrors) if fetch else []
        fresh = latest_market(paper.experiment, source)
        due = _due(paper, fresh, until)
        check_market(paper.experiment, fresh.as_of(max(due, fresh.days[0])))
        days, missing = _bookable(paper, fresh, due, accept_gaps)
        notices = []
        if paper.seen:
            notices += revisions(paper.seen, fresh, sources_read(paper.experiment, fresh))
        if len(days):
            found, drift = _book(paper, fresh.as_of(days[-1]), cache, jobs, progress)
            notices, warnings = notices + found, warnings + drift
        elif paper.seen and not missing:
            warnings += drift_warnings(journal_forecasts(paper.journal), paper.experiment.config)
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


def _due(paper: PaperAccount, market: Market, until: Day | None) -> np.datetime64:
    config = paper.experiment.config
    limits = (until, config.end, config.synthetic and config.synthetic.end, last_closed_day())
    last = min(to_day(day) for day in limits if day is not None)
    sessions = market.calendar.between(market.calendar.sessions[0], last)
    if not len(sessions):
        raise InputError(f"There is no session on or before {last}. Take a later --until.")
    return sessions[-1]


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


def _book(
    paper: PaperAccount,
    fresh: Market,
    cache: str | Path | None,
    jobs: int | None,
    progress: Progress,
) -> tuple[list[Message], list[Message]]:
    """Appends the new days. Returns the notices and the warnings."""
    journal, experiment = paper.journal, paper.experiment
    new_from = paper.seen.today + 1 if paper.seen else fresh.days[0]
    record_market(journal, fresh, paper.seen)
    market = first_seen(journal)
    assert market is not None
    market = replace(market, shelf=fresh.shelf and fresh.shelf.on(market.days))
    with open_cache(cache) as results:
        walked = walk_on(journal, experiment, market, results, jobs, progress)
    forecasts, notes, notices = record_forecasts(journal, experiment, market, walked, new_from)
    departures, idle = book_days(journal, experiment, market, forecasts, new_from.astype(dt.date))
    notices += departures
    # What a user's strategy read without naming it is on record from now on.
    record_series(journal, market.shelf.taken if market.shelf else {})

    code = _code_version(experiment)
    if journal.last("steps").get("code", code) != code:
        notices.insert(0, Message.of("paper.code_changed", day=market.today))
    # The journal keeps no word of how its rows were read.
    told = replace(fresh, days=market.days, series=market.series)
    notices += data_warnings(experiment, told)
    record_step(journal, code, [*data_notes(experiment, told), *notes, *idle])
    return notices, drift_warnings(forecasts, experiment.config) + idle


def _code_version(experiment: Experiment) -> str:
    return hash_of(
        version_of(tabulate, backtest, [trader.plan for trader in experiment.traders.values()]),
        [model_version(model) for model in experiment.models.values()],
    )

"""Takes up corrected figures, and books the later days again."""

import datetime as dt
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from ....data import InputError, Source
from ....wording import Message
from ...forecasting.walk_forward import Progress, no_progress
from ...inputs.needs import sources_read
from ...inputs.opening import Data
from ...inputs.validation import check_market
from ..account import latest_market, open_account
from ..booking.days import book
from ..journal.corrections import changed_figures, corrections
from ..journal.notices import record_notices
from ..orders import StandingOrders, commit_evening
from .history import changed_equity


@dataclass(frozen=True)
class Revision:
    """The result of `paper_revise`.

    Examples
    --------
    >>> paper_revise("practice").figures.empty  # nothing has been corrected
    True
    """

    figures: pd.DataFrame
    """`date, kind, name, field, was, now`: the corrections. If there are none, nothing changed."""
    first: dt.date | None
    """The first day that was booked again."""
    equity: pd.DataFrame
    """`strategy, date, was, now, change`, on the days where it has changed."""
    sheet: StandingOrders | None
    """The current order sheet."""
    notices: list[Message]


def paper_revise(
    account: str | Path,
    store: Data = None,
    *,
    jobs: int | None = None,
    cache: str | Path | None = None,
    progress: Progress = no_progress,
) -> Revision:
    """Accept corrected prices and fund values for past days, and recalculate a paper account.

    The last evening is decided again, unless its sheet is final. Earlier forecasts and orders are
    kept, and so are real fills.

    Parameters
    ----------
    account : str or Path
        The account's folder.
    store : str, Path or Market, optional
        The data, in place of the account's own store.
    jobs, cache, progress
        As for `run`.

    Returns
    -------
    Revision
        The corrections, and their effect on equity.

    Raises
    ------
    ImpossibleDataError
        If a corrected figure cannot be true. Nothing is then changed.

    Examples
    --------
    >>> rate = pd.DataFrame({"date": ["2023-11-13"], "rate_pct": [2.5]})
    >>> imported = import_files([rate], "store", replace=True)
    >>> len(paper_revise("practice").figures)
    1
    """
    with open_account(account, "revise") as paper:
        journal, experiment, seen = paper.journal, paper.experiment, paper.seen
        if seen is None:
            raise InputError("The account has booked no day yet, so there is nothing to revise.")
        fresh = latest_market(experiment, paper.store if store is None else store)
        if fresh.days[0] > seen.today:
            raise InputError(f"The data begins on {fresh.days[0]}, after the last booked day.")
        fresh = fresh.as_of(min(seen.today, fresh.today))
        check_market(experiment, fresh)
        options = (Source("options", symbol) for symbol in experiment.underlyings)
        sources = [*sources_read(experiment, fresh), *options]
        found = corrections(seen, fresh, sources)
        before, first, notices = journal.read("equity"), None, []
        if found:
            booked = book(paper, fresh, found, cache, jobs, progress)
            first = booked.first if booked.first <= seen.days[-1].item() else None
            notices = record_notices(journal, booked.notices)
            paper = replace(paper, seen=booked.market)
        equity = changed_equity(before, journal.read("equity"))
        evening = commit_evening(paper)
        sheet = evening.sheet if evening else None
        return Revision(changed_figures(seen, found), first, equity, sheet, notices)

"""The saved states from which built-in strategies go on, and whether one can be trusted."""

import datetime as dt
from collections.abc import Callable, Iterable
from functools import cache

from ....data import Market
from ...cache import hash_of
from ...code.versions import is_keepable, version_of
from ...inputs.needs import start_of
from ...setup.experiment import STRATEGIES, Experiment, Trader
from ...setup.own_strategy import OwnStrategy
from ...trading.resuming import Resuming, SavedState
from .database import Journal

# A late value or statement books the last few days again.
_SAVED_EVENINGS = 5
_STILL_BOOKED = " ".join(
    f"AND NOT EXISTS (SELECT 1 FROM {table} WHERE strategy = :strategy"
    " AND entry > states.entry AND date <= states.date)"
    for table in ("equity", "decisions", "real_fills", "deposits", "stated_days")
)


def is_built_in(trader: Trader) -> bool:
    """Whether it runs no code of a user's, which may read anything and remember anything."""
    is_own = isinstance(trader.plan, OwnStrategy) or trader.analyzers
    return not is_own and is_keepable(trader.plan)


class States:
    """A state counts while no later entry has touched its days, and all that it rests on is equal.

    That is the code that `booker` reaches, the settings, the rules, and that day's market.
    """

    def __init__(
        self, journal: Journal, experiment: Experiment, market: Market, booker: Callable
    ) -> None:
        self._journal, self._experiment, self._market = journal, experiment, market
        traded = market.only(source for source in market.series if source.table != "options")
        self._digest = cache(lambda day: traded.as_of(day).digest())
        amended = journal.last("changes").get("entry"), journal.last_entry("revise")
        self._code = cache(lambda: version_of(booker, *STRATEGIES.values()))
        self._shared = amended, experiment.rules, market.calendar.sessions_a_year

    def resuming(self, strategy: str, first: dt.date) -> Resuming:
        """For booking the days from `first` on, and deciding the last evening afresh."""
        trader, days = self._experiment.traders[strategy], self._market.days.tolist()
        if not is_built_in(trader):
            return Resuming()
        wanted = {*days[-_SAVED_EVENINGS:], *[day for day in days if day < first][-1:]}
        where = f"strategy = :strategy AND date < :before {_STILL_BOOKED}"
        before = str(min(first, days[-1]))
        if row := self._journal.last("states", where, strategy=strategy, before=before):
            day = dt.date.fromisoformat(row["date"])
            if row["grounds"] == self._grounds(strategy, day):
                return Resuming(SavedState(day, row["memory"]), wanted)
        return Resuming(None, wanted)

    def save(self, strategy: str, states: Iterable[SavedState]) -> None:
        for day, text in states:
            grounds = self._grounds(strategy, day)
            self._journal.add("states", strategy=strategy, date=day, grounds=grounds, memory=text)

    def _grounds(self, strategy: str, day: dt.date) -> str:
        trader, start = self._experiment.traders[strategy], start_of(self._experiment)
        plan = trader.plan.within(self._market, start)
        return hash_of(self._code(), self._shared, start, plan, trader.terms, self._digest(day))

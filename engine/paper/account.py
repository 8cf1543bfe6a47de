"""Opening a paper account, and reading back what it froze."""

import datetime as dt
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from ...data import InputError, Market
from ...data.errors import suggest
from ...data.exchange.calendar import Day, to_day
from ...wording import call
from ..inputs.needs import first_trading_day
from ..inputs.opening import config_for
from ..inputs.signals import refuse_unserved_strategies
from ..inputs.validation import latest_market
from ..setup.config import Config
from ..setup.experiment import Experiment, build_experiment, resolve
from .journal.database import Journal, create_journal, open_journal
from .journal.market import first_seen
from .journal.real_book import with_holdings
from .journal.settings import Stored, frozen, in_force, stored_settings
from .last_step import LastStep
from .opening_positions import with_opening


@dataclass(frozen=True)
class PaperAccount:
    journal: Journal
    experiment: Experiment
    store: str | None
    seen: Market | None
    """The market through the last booked day; None before the first step."""
    coming: Experiment
    """For the evenings after that day. `experiment` lacks the changes that begin only then."""
    settings: Stored
    folder: Path
    """As the user named it."""
    last_step: LastStep

    @property
    def name(self) -> str:
        return self.settings.folder.name

    @property
    def title(self) -> str:
        """The config's, if it has one of its own."""
        title = self.experiment.config.title
        return "" if title == Config.model_fields["title"].default else title

    @property
    def booked_through(self) -> dt.date:
        return self.seen.days[-1].item() if self.seen else dt.date.min

    @property
    def due(self) -> dt.date:
        """The evening that it is at: the last booked day, or one that a step could not book."""
        return max(self.booked_through, self.last_step.due)

    @property
    def start(self) -> dt.date:
        config = self.experiment.config
        return config.start or config.forecast_from

    def strategy(self, name: str | None) -> str:
        """`name`, or else the strategy that the config leads with."""
        strategies = self.experiment.strategies
        if name is not None and name not in strategies:
            raise InputError(f"The account has no strategy '{name}'. {suggest(name, strategies)}")
        return name or str(self.experiment.config.report.strategy)

    def advice(self, function: str, *arguments: str, **keywords: object) -> str:
        """A call of one of the `paper_` functions on this account, for a message."""
        if keywords.get("strategy") == self.strategy(None):
            del keywords["strategy"]
        return call(function, str(self.folder), *arguments, **keywords)


def paper_init(
    account: str | Path,
    config: str | Path | Config,
    store: str | Path | None = None,
    start: Day | None = None,
    *,
    positions: str | Path | None = None,
) -> dt.date:
    """Open a paper account, which keeps its own copy of the config, with the defaults filled in.

    Parameters
    ----------
    account : str or Path
        The new account's folder.
    config : Config, str or Path
        As for `run`. It needs a strategy, and must name files and classes by their paths.
    store : str or Path, optional
        The store that each step reads. By default the config's `prices`, or else `store`.
    start : date or str, optional
        The evening of the first orders. By default the config's `start`, or the data's last day.
    positions : str or Path, optional
        A file of what is already held at that close, with the columns `instrument, quantity`.

    Returns
    -------
    datetime.date
        The evening of the first orders.

    Examples
    --------
    >>> paper_init("another", config, "store")
    datetime.date(2023, 12, 29)
    """
    config = config_for(config, store)
    if not config.strategies:
        raise InputError("The config has no strategy to trade. Add a [strategies.NAME] table.")
    tables = (*config.models.values(), *config.strategies.values())
    if any(isinstance(table.get("kind"), type) for table in tables):
        raise InputError(
            'An account reloads your classes each evening, so name them as "file.py:Class".'
        )
    has_store = not (config.prices or (config.synthetic and store is None))
    folder = Path(store or "store").resolve() if has_store else None
    market = latest_market(build_experiment(config), folder)
    first = market.calendar.shift(to_day(start or config.start or market.today), 0).item()
    experiment = build_experiment(Config.parse({**config.model_dump(), "start": first}))
    experiment, opening = with_opening(experiment, positions, market, first)
    refuse_unserved_strategies(experiment, market)
    if to_day(first) <= market.today:
        first_trading_day(experiment, market)
    create_journal(Path(account), frozen(experiment.config), str(folder or ""), opening)
    return first


@contextmanager
def open_account(folder: str | Path, command: str) -> Iterator[PaperAccount]:
    with open_journal(Path(folder), command) as journal:
        yield account_of(journal, stored_settings(journal, Path(folder)), Path(folder))


def account_of(journal: Journal, settings: Stored, folder: Path) -> PaperAccount:
    seen, tables = first_seen(journal), settings.tables
    coming = build_experiment(Config.parse(tables, stored=True), stored=True)
    coming = experiment = with_holdings(coming, journal)
    if seen and (earlier := in_force(journal, tables, seen.days[-1].item())) != tables:
        experiment = with_holdings(resolve(Config.parse(earlier, stored=True), True), journal)
    last_step = LastStep.read(folder, seen.days[-1].item() if seen else dt.date.min)
    return PaperAccount(
        journal, experiment, settings.store, seen, coming, settings, folder, last_step
    )
